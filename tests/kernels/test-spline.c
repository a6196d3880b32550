#include "kernels/spline.h"

#include <complex.h>

#include "support/levels.h"
#include "support/scenes.h"

#define N_INTERVALS 5
#define N_KNOTS (N_INTERVALS + EC_SPLINE_TAPS - 1)
#define MOST_BINS (N_INTERVALS * EC_MAX_KNOT_SPACING)

static void check(const EcSplineKernels *kernels, gsize spacing)
{
    g_auto(EffcodeMatrix) noise = test_noise(4, 2 * MOST_BINS, 1, spacing);
    const float complex *a = (float complex *)effcode_matrix_row(noise, 0);
    const float complex *b = (float complex *)effcode_matrix_row(noise, 1);
    const float complex *knots = (float complex *)effcode_matrix_row(noise, 2);
    const float *weights = effcode_matrix_row(noise, 3);
    g_autofree float complex *filtered = g_memdup2(b, MOST_BINS * sizeof *b);
    float complex sums[N_KNOTS];
    EcSpline spline = {.spacing = spacing};

    for (gsize bin = 0; bin < spacing; bin++)
        ec_spline_set_weights(&spline, bin, weights + bin * EC_SPLINE_TAPS);
    kernels->filter(&spline, (float *)filtered, (const float *)a, (const float *)knots,
                    N_INTERVALS);
    kernels->correlate(&spline, (float *)sums, (const float *)a, (const float *)b, N_INTERVALS);

    for (gsize bin = 0; bin < N_INTERVALS * spacing; bin++) {
        float complex response = 0;
        for (gsize k = 0; k < EC_SPLINE_TAPS; k++) {
            const float weight = weights[bin % spacing * EC_SPLINE_TAPS + k];
            response += weight * knots[bin / spacing + k];
            sums[bin / spacing + k] -= weight * a[bin] * conjf(b[bin]);
        }
        g_assert_cmpfloat(cabsf(filtered[bin] - b[bin] - response * a[bin]), <, 1e-4);
    }
    for (gsize knot = 0; knot < N_KNOTS; knot++)
        g_assert_cmpfloat(cabsf(sums[knot]), <, 1e-4);
}

static void test_filter_and_correlate(gconstpointer level)
{
    check(ec_spline_kernels_at(GPOINTER_TO_INT(level)), 8);
    check(ec_spline_kernels_at(GPOINTER_TO_INT(level)), 16);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/spline/filter-and-correlate", test_filter_and_correlate);
    return g_test_run();
}
