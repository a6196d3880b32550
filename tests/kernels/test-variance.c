#include "kernels/variance.h"

#include <complex.h>
#include <math.h>

#include "support/levels.h"
#include "support/scenes.h"

#define N 32
#define AT(matrix, row, column) effcode_matrix_row(matrix, row)[column]

/* Spread over several decades. */
static EffcodeMatrix new_powers(gsize rows, gsize columns, guint32 seed)
{
    const EffcodeMatrix powers = test_noise(rows, columns, 2, seed);
    for (gsize i = 0; i < rows * columns; i++)
        AT(powers, i / columns, i % columns) = expf(AT(powers, i / columns, i % columns));
    return powers;
}

static void test_weigh(gconstpointer level)
{
    g_auto(EffcodeMatrix) p = new_powers(6, N, 1);
    const EcSliceVariance variance = {{&AT(p, 0, 0), &AT(p, 1, 0), &AT(p, 2, 0)},
                                      &AT(p, 3, 0),
                                      &AT(p, 4, 0),
                                      &AT(p, 5, 0),
                                      3,
                                      0.5F,
                                      0.85F};
    float weights[N];

    ec_variance_kernels_at(GPOINTER_TO_INT(level))->weigh(weights, &variance, N);
    for (gsize t = 0; t < N; t++) {
        const double sum =
            (AT(p, 0, t) + AT(p, 1, t) + AT(p, 2, t)) / 3 + 3 * AT(p, 3, t) + AT(p, 4, t) + 0.5;
        g_assert_cmpfloat_with_epsilon(weights[t] / (AT(p, 5, t) / 3 * pow(sum / 3, -0.85)), 1,
                                       0.07);
    }
}

static void test_contrast(gconstpointer level)
{
    g_auto(EffcodeMatrix) power = new_powers(2 * 3, N, 2);
    g_auto(EffcodeMatrix) gains = new_powers(2, 3, 3);
    g_auto(EffcodeMatrix) heard = new_powers(1, N, 4);
    g_auto(EffcodeMatrix) sums = effcode_matrix_new(3, N);

    ec_variance_kernels_at(GPOINTER_TO_INT(level))->contrast(power, gains, heard.data, sums);
    for (gsize t = 0; t < N; t++) {
        double near[2] = {0};
        for (gsize row = 0; row < power.rows; row++)
            near[row / 3] += AT(power, row, t);
        const double weight = heard.data[t] * sqrt(near[0] + near[1]);
        g_assert_cmpfloat_with_epsilon(AT(sums, 0, t) / weight, 1, 1e-5);
        for (gsize kind = 1; kind <= 2; kind++) {
            const double rest = fmin(near[0], near[1]) / (near[0] + near[1]);
            g_assert_cmpfloat_with_epsilon(AT(sums, kind, t) / weight, -10 * log10(rest + 1e-4),
                                           0.16);
            near[0] *= AT(gains, 0, 1);
            near[1] *= AT(gains, 1, 1);
        }
    }
}

/* Centres a series and brings it to unit length. */
static void standardise(double *series)
{
    double mean = 0, squares = 0;
    for (gsize t = 0; t < N; t++)
        mean += series[t] / N;
    for (gsize t = 0; t < N; t++)
        squares += pow(series[t] - mean, 2);
    for (gsize t = 0; t < N; t++)
        series[t] = (series[t] - mean) / sqrt(squares);
}

static void test_describe_timing(gconstpointer level)
{
    g_auto(EffcodeMatrix) power = new_powers(N * 2, 16, 5);
    g_auto(EffcodeMatrix) strengths = new_powers(1, 16 * 2, 6);
    g_auto(EffcodeMatrix) traits = effcode_matrix_new(16 * 2, 2 * N);
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(2, N * 2 * 16);

    ec_variance_kernels_at(GPOINTER_TO_INT(level))
        ->describe_timing(power, strengths.data, 0.7F, traits, scratch.data);
    for (gsize bin = 0; bin < 16; bin++) {
        const float *s = strengths.data + 2 * bin;
        double share[N], amplitudes[2][N];
        for (gsize t = 0; t < N; t++) {
            const double a = AT(power, 2 * t, bin), b = AT(power, 2 * t + 1, bin);
            share[t] = a * s[0] / (a * s[0] + b * s[1]);
            amplitudes[0][t] = sqrt(a);
            amplitudes[1][t] = sqrt(b);
        }
        standardise(share);
        standardise(amplitudes[0]);
        standardise(amplitudes[1]);
        for (gsize t = 0; t < N; t++) {
            const double lead = 0.7 * (s[0] * amplitudes[0][t] - s[1] * amplitudes[1][t]);
            g_assert_cmpfloat_with_epsilon(AT(traits, 2 * bin, t), share[t], 1e-4);
            g_assert_cmpfloat_with_epsilon(AT(traits, 2 * bin + 1, t), -share[t], 1e-4);
            g_assert_cmpfloat_with_epsilon(AT(traits, 2 * bin, N + t), lead, 1e-3);
        }
    }
}

/* The kernel blends; this is the Gaussian posterior of the error, written as such, or else the
 * part of the outputs that cancels. */
static void test_estimate(gconstpointer level)
{
    g_auto(EffcodeMatrix) before = test_noise(2, 2 * N, 1, 7);
    g_auto(EffcodeMatrix) spectra = test_noise(2, 2 * N, 1, 7);
    g_auto(EffcodeMatrix) guarded = new_powers(2, N + 2, 8);
    g_auto(EffcodeMatrix) leaks = new_powers(1, N, 9);
    g_auto(EffcodeMatrix) recent = effcode_matrix_new(1, N);
    g_auto(EffcodeMatrix) mic = new_powers(1, N + 2, 10);
    g_auto(EffcodeMatrix) last = new_powers(1, N, 11);
    g_auto(EffcodeMatrix) next = new_powers(1, N, 11);
    const EcWienerFrame frame = {
        spectra,  effcode_matrix_columns(guarded, 1, N), leaks, recent.data, 0.75F, mic.data + 1,
        next.data};
    guint n_cancelling = 0;

    for (gsize bin = 0; bin < N / 2; bin++) {
        mic.data[bin] /= 100;
        last.data[bin] = next.data[bin] /= 100;
    }
    ec_variance_kernels_at(GPOINTER_TO_INT(level))->estimate(&frame);
    for (gsize bin = 0; bin < N; bin++) {
        double v[2];
        float complex y[2];
        for (gsize i = 0; i < 2; i++) {
            v[i] = AT(guarded, i, bin + 1) + (AT(guarded, i, bin) + AT(guarded, i, bin + 2)) / 4;
            y[i] = ((float complex *)effcode_matrix_row(before, i))[bin];
        }
        g_assert_cmpfloat_with_epsilon(recent.data[bin] / (v[0] + v[1]), 0.25, 1e-5);
        const double e = leaks.data[bin] * recent.data[bin];
        const double complex error = (y[0] / v[0] - y[1] / v[1]) / (1 / v[0] + 1 / v[1] + 1 / e);

        const double heard = mic.data[bin + 1] + (mic.data[bin] + mic.data[bin + 2]) / 4;
        const double excess = 1 - 3 * fmax(heard, last.data[bin]) / (v[0] + v[1]);
        const double complex cancelled =
            fmax(excess, 0) * (y[0] - (y[0] + y[1]) * v[0] / (v[0] + v[1]));
        const gboolean cancels = cabs(cancelled) > cabs(error);
        n_cancelling += cancels;
        g_assert_cmpfloat_with_epsilon(next.data[bin] / heard, 1, 1e-5);
        g_assert_cmpfloat(
            cabs(((float complex *)spectra.data)[bin] - (y[0] - (cancels ? cancelled : error))), <,
            1e-3);
    }
    g_assert_true(n_cancelling > 0 && n_cancelling < N);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/variance/weigh", test_weigh);
    test_add_at_each_level("/variance/contrast", test_contrast);
    test_add_at_each_level("/variance/describe-timing", test_describe_timing);
    test_add_at_each_level("/variance/estimate", test_estimate);
    return g_test_run();
}
