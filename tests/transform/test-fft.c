#include "transform/fft.h"

#include <complex.h>

#include "support/scenes.h"
#include "transform/window.h"

static void test_real(void)
{
    static const gsize sizes[] = {2, 4, 6, 30, 32, 34, 66, 160, 250};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const gsize n = sizes[i];
        g_auto(EffcodeMatrix) signal = test_noise(1, n, 1, n);
        g_auto(EffcodeMatrix) results = effcode_matrix_new(2, n + 2);
        float *back = effcode_matrix_row(results, 1);

        ec_fft_forward(ec_fft_get(n), signal.data, results.data);
        for (gsize bin = 0; bin <= n / 2; bin++) {
            double complex sum = 0;
            for (gsize t = 0; t < n; t++)
                sum += signal.data[t] * cexp(-2 * G_PI * I * (double)(bin * t) / (double)n);
            g_assert_cmpfloat(cabs(((float complex *)results.data)[bin] - sum), <, 1e-4);
        }
        ec_fft_inverse(ec_fft_get(n), results.data, back);
        for (gsize t = 0; t < n; t++)
            g_assert_cmpfloat_with_epsilon(back[t] / (float)n, signal.data[t], 1e-5);
    }
}

static void test_good_sizes(void)
{
    for (gsize least = 1; least < 5000; least++) {
        const gsize size = ec_fft_good_size(least);
        g_assert_cmpuint(size, >=, least);
        g_assert_cmpuint(3 * size, <=, 4 * least);
        g_assert_cmpuint(size >> __builtin_ctzl(size), <=, 5);
    }
}

static void test_near_sizes(void)
{
    g_assert_cmpuint(ec_fft_near_size(0.512 * 16000, 32), ==, 8192);
    g_assert_cmpuint(ec_fft_near_size(0.512 * 44100, 32), ==, 23040);
    g_assert_cmpuint(ec_fft_near_size(0, 32), ==, 32);
}

static void test_frames_add_up(void)
{
    const gsize hop = 16;
    g_auto(EffcodeMatrix) signal = test_noise(1, 5 * hop + 3, 1, 1);
    g_auto(EffcodeMatrix) window = ec_sine_window_new(2 * hop, 1, 1);
    float sum[8 * 16] = {0};
    float frame[2 * 16];

    for (gsize t = 0; t <= 6; t++) {
        ec_take_frame(frame, signal, t, window);
        for (gsize i = 0; i < 2 * hop; i++)
            sum[t * hop + i] += frame[i] * window.data[i];
    }
    for (gsize t = 0; t < G_N_ELEMENTS(sum); t++) {
        const gboolean is_inside = t >= hop && t < hop + signal.columns;
        g_assert_cmpfloat_with_epsilon(sum[t], is_inside ? signal.data[t - hop] : 0, 1e-6);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fft/real", test_real);
    g_test_add_func("/fft/good-sizes", test_good_sizes);
    g_test_add_func("/fft/near-sizes", test_near_sizes);
    g_test_add_func("/window/frames-add-up", test_frames_add_up);
    return g_test_run();
}
