/* The kernels of the estimators and of noise, against plain doubles. */
#include <math.h>

#include "kernels/noise.h"
#include "kernels/pixels.h"
#include "kernels/tally.h"
#include "support/levels.h"
#include "support/scenes.h"

#define N 203 /* whole blocks and a ragged end, at every level */

static void test_sums(gconstpointer level)
{
    const EcTallyKernels *kernels = ec_tally_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) noise = test_noise(2, N, 1, 1);
    const float *a = noise.data, *b = effcode_matrix_row(noise, 1);
    double powers[EC_N_POWERS], distance = kernels->distance(a, b, N);
    float pairs[EC_N_PAIR_SUMS];
    kernels->sum_powers(a, 0.25, powers, N);
    kernels->sum_pairs(a, b, pairs, N);

    double expected[EC_N_PAIR_SUMS] = {0};
    for (gsize i = 0; i < N; i++) {
        const double x = a[i], y = b[i];
        const double terms[] = {x, y, x * y, fabs(x), fabs(y), fabs(x * y), x * x, y * y};
        for (int k = 0; k < EC_N_POWERS; k++)
            powers[k] -= pow(x - 0.25, k + 1);
        for (int k = 0; k < EC_N_PAIR_SUMS; k++)
            expected[k] += terms[k];
        distance -= (x - y) * (x - y);
    }
    for (int k = 0; k < EC_N_POWERS; k++)
        g_assert_cmpfloat(fabs(powers[k]), <, 1e-9);
    for (int k = 0; k < EC_N_PAIR_SUMS; k++)
        g_assert_cmpfloat_with_epsilon(pairs[k], expected[k], 1e-3);
    g_assert_cmpfloat(fabs(distance), <, 1e-3);
}

static void test_maps(gconstpointer level)
{
    const EcTallyKernels *kernels = ec_tally_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) noise = test_noise(1, 2 * N, 0.6, 2);
    const float *x = noise.data, *y = x + N;
    float tapered[N], light[N], logarithms[N];
    guint32 bins[N];
    double powers[N] = {0};
    kernels->taper(tapered, x, 0.5F, y, 2, N);
    kernels->linearise(light, x, (EcLightCurve){0.04045F, 12.92F, 0.055F, 2.4F}, N);
    kernels->logarithm(logarithms, x, 0.001F, N);
    kernels->locate(bins, x, (EcBinning){8, 5, 9}, 0, N);
    kernels->locate(bins, y, (EcBinning){8, 5, 9}, 10, N);
    kernels->add_powers(powers, x, N);

    for (gsize i = 0; i < N; i++) {
        const double v = x[i], w = y[i];
        g_assert_cmpfloat_with_epsilon(tapered[i], (v - 0.5) * w * 2, 1e-5);
        g_assert_cmpfloat_with_epsilon(
            light[i], v > 0.04045 ? pow((v + 0.055) / 1.055, 2.4) : v / 12.92, 5e-6);
        g_assert_cmpfloat_with_epsilon(logarithms[i], log(fmax(v, 0) + 0.001), 2e-6);
        g_assert_cmpuint(bins[i], ==,
                         10 * (guint)CLAMP(v * 8 + 5, 0, 9) + (guint)CLAMP(w * 8 + 5, 0, 9));
        g_assert_cmpfloat_with_epsilon(powers[i], pow(x[2 * i], 2) + pow(x[2 * i + 1], 2), 1e-12);
    }
}

static void test_colours(gconstpointer level)
{
    const EcPixelKernels *kernels = ec_pixel_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) yuv = test_noise(3, N, 0.3, 3);
    g_auto(EffcodeMatrix) planes = effcode_matrix_new(3, N);
    float *u = effcode_matrix_row(planes, 1), *v = effcode_matrix_row(planes, 2), rgb[N][3];
    effcode_matrix_copy(planes, yuv);
    kernels->widen(u, N);
    kernels->convert_to_rgb(planes.data, u, v, (float[]){0.3F, 0.6F, 0.1F}, N);
    kernels->interleave((float *)rgb, planes.data, planes.stride, N);
    for (gsize i = 0; i < N; i++) {
        const double luma = 0.3 * rgb[i][0] + 0.6 * rgb[i][1] + 0.1 * rgb[i][2];
        g_assert_cmpfloat_with_epsilon(luma, yuv.data[i], 1e-6);
        g_assert_cmpfloat_with_epsilon((rgb[i][2] - luma) / 1.8, effcode_matrix_row(yuv, 1)[i / 2],
                                       1e-6);
        g_assert_cmpfloat_with_epsilon((rgb[i][0] - luma) / 1.4, effcode_matrix_row(yuv, 2)[i],
                                       1e-6);
    }
}

static void test_noise_kernels(gconstpointer level)
{
    const EcNoiseKernels *kernels = ec_noise_kernels_at(GPOINTER_TO_INT(level));
    const EcNoiseKey key = {12345, 678};
    guint32 bits[N + 1], plain_bits[N + 1];
    float normal[N];
    kernels->bits(bits, key, N + 1);
    kernels->normal(normal, key, N);
    ec_noise_kernels_at(EC_CPU_BASELINE)->bits(plain_bits, key, N + 1);

    g_assert_cmpmem(bits, sizeof bits, plain_bits, sizeof plain_bits);
    for (gsize i = 0; i < N; i++) {
        const double radius = sqrt(-2 * log(((bits[i & ~1U] >> 1) + 0.5) * 0x1p-31));
        const double angle = G_PI * 0x1p-31 * (gint32)bits[i | 1];
        g_assert_cmpfloat_with_epsilon(normal[i], radius * (i % 2 ? sin(angle) : cos(angle)), 2e-5);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/tally/sums", test_sums);
    test_add_at_each_level("/tally/maps", test_maps);
    test_add_at_each_level("/tally/colours", test_colours);
    test_add_at_each_level("/noise/draws", test_noise_kernels);
    return g_test_run();
}
