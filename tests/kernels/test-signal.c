#include <complex.h>
#include <math.h>

#include "kernels/signal.h"
#include "support/levels.h"
#include "support/scenes.h"

#define LENGTH 67 /* four of the widest vectors, and an end */
#define STRIDE 3
#define UNTOUCHED 7.0F

static void test_gather_and_scatter(gconstpointer level)
{
    const EcSignalKernels *kernels = ec_signal_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) in = test_noise(1, STRIDE * LENGTH, 1, 1);
    const float bad[] = {NAN, INFINITY, -INFINITY, 1e30F, -2 * EC_LARGEST_SAMPLE};
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++)
        in.data[STRIDE * 14 * i] = bad[i];

    for (gsize n = 0; n < LENGTH; n++) {
        float planar[LENGTH];
        float back[STRIDE * LENGTH] = {0};
        planar[n] = UNTOUCHED;
        kernels->gather(planar, in.data, STRIDE, 0.25F, n);
        kernels->scatter(back, STRIDE, planar, n);
        g_assert_cmpfloat(planar[n], ==, UNTOUCHED);
        for (gsize i = 0; i < G_N_ELEMENTS(back); i++) {
            const gboolean kept = i % STRIDE == 0 && i / STRIDE < n && i / STRIDE % 14 != 0;
            g_assert_cmpfloat(back[i], ==, kept ? in.data[i] - 0.25F : 0);
        }
    }
}

/* Mixes and then fades the frames from `first` up to `end`. */
static void mix_and_fade(const EcSignalKernels *kernels, EffcodeMatrix in, float *to, gsize first,
                         gsize end)
{
    const EcMixTerm terms[] = {{effcode_matrix_row(in, 0) + first, 0.3F},
                               {effcode_matrix_row(in, 1) + first, -1.7F}};
    kernels->mix(to + first, terms, 2, end - first);
    kernels->fade(to + first, effcode_matrix_row(in, 2) + first, 10 + first, 100, end - first);
}

static void test_mix_and_fade(gconstpointer level)
{
    const EcSignalKernels *kernels = ec_signal_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) in = test_noise(3, LENGTH, 1, 2);
    float whole[LENGTH];
    mix_and_fade(kernels, in, whole, 0, LENGTH);
    for (gsize t = 0; t < LENGTH; t++) {
        const double mixed =
            0.3 * effcode_matrix_row(in, 0)[t] - 1.7 * effcode_matrix_row(in, 1)[t];
        const double weight = (10.5 + (double)t) / 100;
        g_assert_cmpfloat_with_epsilon(
            whole[t], (1 - weight) * mixed + weight * effcode_matrix_row(in, 2)[t], 1e-5);
    }
    for (gsize cut = 0; cut <= LENGTH; cut++) {
        float pieces[LENGTH];
        mix_and_fade(kernels, in, pieces, cut, LENGTH);
        mix_and_fade(kernels, in, pieces, 0, cut);
        g_assert_cmpmem(pieces, sizeof pieces, whole, sizeof whole);
    }
}

static void test_multiply_spectra(gconstpointer level)
{
    const EcSignalKernels *kernels = ec_signal_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) in = test_noise(6, 3 * EC_SPECTRUM_STEP, 1, 3);
    float complex sum[3 * EC_SPECTRUM_STEP / 2];
    EcSpectrumTerm terms[3];
    for (gsize i = 0; i < 3; i++)
        terms[i] = (EcSpectrumTerm){effcode_matrix_row(in, i), effcode_matrix_row(in, 3 + i)};

    kernels->multiply_spectra((float *)sum, terms, 3, in.columns);
    for (gsize bin = 0; bin < G_N_ELEMENTS(sum); bin++) {
        double complex expected = 0;
        for (gsize i = 0; i < 3; i++)
            expected += (terms[i].signal[2 * bin] + I * terms[i].signal[2 * bin + 1]) *
                        (terms[i].filter[2 * bin] + I * terms[i].filter[2 * bin + 1]);
        g_assert_cmpfloat(cabs(sum[bin] - expected), <, 1e-5);
    }
}

static void test_measure(gconstpointer level)
{
    const EcSignalKernels *kernels = ec_signal_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) in = test_noise(1, 3000, 1, 4);
    double sum = 0;
    double squares = 0;
    for (gsize n = 1; n <= in.columns; n++) {
        const EcLevel found = kernels->measure(in.data, n);
        sum += in.data[n - 1];
        squares += (double)in.data[n - 1] * in.data[n - 1];
        g_assert_cmpfloat_with_epsilon(found.mean, sum / (double)n, 1e-6);
        g_assert_cmpfloat_with_epsilon(found.mean_square, squares / (double)n, 1e-5);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/signal/gather-and-scatter", test_gather_and_scatter);
    test_add_at_each_level("/signal/mix-and-fade", test_mix_and_fade);
    test_add_at_each_level("/signal/multiply-spectra", test_multiply_spectra);
    test_add_at_each_level("/signal/measure", test_measure);
    return g_test_run();
}
