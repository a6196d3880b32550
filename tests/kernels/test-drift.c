#include <complex.h>
#include <math.h>

#include "kernels/drift.h"
#include "support/levels.h"
#include "support/scenes.h"

#define MAX_FRAMES 41
#define FLOOR 0.05F

static double complex get(const EcComplexBins *bins, gsize lane)
{
    return bins->re[lane] + I * bins->im[lane];
}

static void test_flatten(gconstpointer level)
{
    const gsize n = (gsize)3 * EC_BINS;
    g_auto(EffcodeMatrix) in = test_noise(1, 2 * n, 1, 1);
    g_auto(EffcodeMatrix) out = test_noise(1, 2 * n, 1, 1);
    ec_drift_kernels_at(GPOINTER_TO_INT(level))->flatten(out.data, FLOOR, n);
    for (gsize i = 0; i < 2 * n; i++) {
        const double size = hypotf(in.data[i], in.data[i ^ 1U]);
        g_assert_cmpfloat_with_epsilon(out.data[i], in.data[i] / sqrt(size * size + FLOOR), 1e-5);
    }
}

/* One lane, with the second microphone turned. */
typedef struct {
    double complex x[MAX_FRAMES][2];
    gsize n_frames;
} Bin;

static double complex apply(const Bin *bin, const double complex *row, gsize t)
{
    return row[0] * bin->x[t][0] + row[1] * bin->x[t][1];
}

static double power(double complex z)
{
    return creal(z * conj(z));
}

/* `row` has unit power, and is uncorrelated with `other` under the weights that `old` gives. */
static void assert_projected(const Bin *bin, const double complex *row, const double complex *old,
                             const double complex *other)
{
    double complex product = 0;
    double energy = 0;
    for (gsize t = 0; t < bin->n_frames; t++) {
        product +=
            apply(bin, row, t) * conj(apply(bin, other, t)) / (power(apply(bin, old, t)) + FLOOR);
        energy += power(apply(bin, row, t));
    }
    g_assert_cmpfloat(cabs(product), <, 1e-2);
    g_assert_cmpfloat_with_epsilon(energy / (double)bin->n_frames, 1, 1e-4);
}

/* Adds to the slope, by a finite difference, and to the curvature. */
static void differentiate(const Bin *bin, const double complex *row, double *sums)
{
    const double angle = 1e-6;
    double weights[MAX_FRAMES];
    double total = 0;
    double centre = 0;
    for (gsize t = 0; t < bin->n_frames; t++) {
        weights[t] = power(row[1] * bin->x[t][1]) / (power(apply(bin, row, t)) + FLOOR);
        total += weights[t];
        centre += weights[t] * (double)t;
    }
    for (gsize t = 0; t < bin->n_frames; t++) {
        const double time = (double)t - centre / total;
        for (int side = -1; side <= 1; side += 2) {
            const double complex turned[] = {row[0], row[1] * cexp(I * (side * angle * time))};
            sums[0] += side * log(power(apply(bin, turned, t)) + FLOOR) / (4 * angle);
        }
        sums[1] += weights[t] * time * time;
    }
}

static void check_fit(const EcDriftKernels *kernels, gsize n_frames)
{
    g_auto(EffcodeMatrix) noise = test_noise(1, n_frames * 4 * EC_BINS, G_SQRT2 / 2, 2);
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(1, n_frames * 2 * EC_BINS);
    float floors[MAX_FRAMES];
    EcDriftTile tile = {
        .frames = (EcComplexBins *)noise.data, .floors = floors, .n_frames = n_frames};
    EcComplexBins turn;
    for (gsize t = 0; t < n_frames; t++)
        floors[t] = FLOOR;
    for (gsize lane = 0; lane < EC_BINS; lane++) {
        tile.demixing[0][0].re[lane] = tile.demixing[1][1].re[lane] = 1;
        turn.re[lane] = cosf(0.1F * (float)lane);
        turn.im[lane] = sinf(0.1F * (float)lane);
    }
    const EcDriftCost cost = kernels->fit(&tile, &turn, (EcComplexBins *)scratch.data);

    const double complex identity[2][2] = {{1, 0}, {0, 1}};
    const gsize middle = n_frames / 2;
    for (gsize lane = 0; lane < EC_BINS; lane++) {
        Bin bin = {.n_frames = n_frames};
        for (gsize t = 0; t < n_frames; t++) {
            bin.x[t][0] = get(&tile.frames[2 * t], lane);
            bin.x[t][1] = get(&tile.frames[2 * t + 1], lane) *
                          cpow(get(&turn, lane), (double)t - (double)middle);
        }
        double complex rows[2][2];
        double sums[2] = {0};
        for (gsize n = 0; n < 2; n++) {
            rows[n][0] = get(&tile.demixing[n][0], lane);
            rows[n][1] = get(&tile.demixing[n][1], lane);
            assert_projected(&bin, rows[n], identity[n], n == 0 ? identity[1] : rows[0]);
            differentiate(&bin, rows[n], sums);
        }
        g_assert_cmpfloat_with_epsilon(cost.slope[lane], sums[0], 0.02);
        g_assert_cmpfloat_with_epsilon(cost.curvature[lane] / sums[1], 1, 1e-3);
    }
}

static void test_fit(gconstpointer level)
{
    check_fit(ec_drift_kernels_at(GPOINTER_TO_INT(level)), MAX_FRAMES - 1);
    check_fit(ec_drift_kernels_at(GPOINTER_TO_INT(level)), MAX_FRAMES);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/drift/flatten", test_flatten);
    test_add_at_each_level("/drift/fit", test_fit);
    return g_test_run();
}
