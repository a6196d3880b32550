#include "kernels/contrast.h"

#include <math.h>

#include "support/levels.h"
#include "support/scenes.h"

#define N (5 * (gsize)EC_TILE_WIDTH)

static const EcPairTransform transform = {{{0.5F, -2}, {1.5F, 0.25F}}};

static double plain_g(EcDensity density, double y)
{
    return (density.tail * log1p(y * y) + density.bowl * y * y) / 2;
}

/* The derivatives are checked by differences, over values whose product no float could hold. */
static void test_score(gconstpointer level)
{
    const EcContrastKernels *kernels = ec_contrast_kernels_at(GPOINTER_TO_INT(level));
    const EcDensity density = {2, 0.01F};
    const double h = 1e-3;
    g_auto(EffcodeMatrix) y = test_noise(1, N, 1, 1);
    float score[N], slope[N], square[N];
    double sum = 0;

    for (gsize t = 0; t < N; t += 2)
        y.data[t] *= 300;
    const double got = kernels->score(density, y.data, (EcScoreRows){score, slope, square}, N);
    for (gsize t = 0; t < N; t++) {
        const double at = plain_g(density, y.data[t]);
        const double above = plain_g(density, y.data[t] + h);
        const double below = plain_g(density, y.data[t] - h);
        sum += at;
        g_assert_cmpfloat_with_epsilon(score[t], (above - below) / (2 * h), 1e-4);
        g_assert_cmpfloat_with_epsilon(slope[t], (above - 2 * at + below) / (h * h), 1e-4);
        g_assert_cmpfloat(square[t], ==, y.data[t] * y.data[t]);
    }
    g_assert_cmpfloat_with_epsilon(got, sum, 1e-6 * sum);
}

static void test_cosh_and_roots(gconstpointer level)
{
    const EcContrastKernels *kernels = ec_contrast_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) y = test_noise(1, N, 1, 2);
    float score[N], slope[N], square[N], roots[N];
    double sum = 0, sum_of_roots = 0;

    for (gsize t = 0; t < N; t += 4)
        y.data[t] *= 100;
    const double got = kernels->score_cosh(y.data, (EcScoreRows){score, slope, square}, N);
    kernels->multiply(roots, y.data, y.data, N);
    g_assert_cmpmem(roots, sizeof roots, square, sizeof square);
    const double got_roots = kernels->invert_roots(roots, N);
    for (gsize t = 0; t < N; t++) {
        const double value = y.data[t], root = sqrt(EC_POOL_FLOOR + value * value);
        sum += log(cosh(value));
        sum_of_roots += root - sqrtf(EC_POOL_FLOOR);
        g_assert_cmpfloat_with_epsilon(score[t], tanh(value), 1e-6);
        g_assert_cmpfloat_with_epsilon(slope[t], pow(cosh(value), -2), 1e-6);
        g_assert_cmpfloat_with_epsilon(roots[t] * root, 1, 1e-6);
    }
    g_assert_cmpfloat_with_epsilon(got, sum, 1e-6 * sum);
    g_assert_cmpfloat_with_epsilon(got_roots, sum_of_roots, 1e-6 * sum_of_roots);
}

static EcPairRows pair_rows(EffcodeMatrix rows)
{
    return (EcPairRows){effcode_matrix_row(rows, 0), effcode_matrix_row(rows, 1),
                        effcode_matrix_row(rows, 2)};
}

static void take_away(EcPairSum *sum, float weight, float pp, float pq, float qq)
{
    *sum = (EcPairSum){sum->pp - weight * pp, sum->pq - weight * pq, sum->qq - weight * qq};
}

static void test_sums(gconstpointer level)
{
    const EcContrastKernels *kernels = ec_contrast_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) noise = test_noise(4, N, 1, 2);
    const EcPairRows m = pair_rows(noise);
    const float *weights = effcode_matrix_row(noise, 3), floor = 0.5F;
    EcPairSum sums[3];

    kernels->sum_relative(m, weights, floor, N, sums);
    sums[2] = kernels->sum_spread(m, weights, N);
    for (gsize t = 0; t < N; t++) {
        const float along = m.pp[t] - m.qq[t], across = 2 * m.pq[t];
        take_away(&sums[0], weights[t] / (fmaxf(m.pp[t], 0) + floor), m.pp[t], m.pq[t], m.qq[t]);
        take_away(&sums[1], weights[t] / (fmaxf(m.qq[t], 0) + floor), m.pp[t], m.pq[t], m.qq[t]);
        take_away(&sums[2], weights[t], along * along, along * across, across * across);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(sums); i++)
        g_assert_cmpfloat(fabsf(sums[i].pp) + fabsf(sums[i].pq) + fabsf(sums[i].qq), <, 1e-3);
}

/* If M = v v^T, then T M T^T = (T v) (T v)^T. */
static void test_mixes(gconstpointer level)
{
    const EcContrastKernels *kernels = ec_contrast_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) before = test_noise(2, N, 1, 3);
    g_auto(EffcodeMatrix) after = test_noise(2, N, 1, 3);
    g_auto(EffcodeMatrix) products = effcode_matrix_new(3, N);
    const float *p = effcode_matrix_row(before, 0), *q = effcode_matrix_row(before, 1);
    float *new_p = effcode_matrix_row(after, 0), *new_q = effcode_matrix_row(after, 1);
    const EcPairRows m = pair_rows(products);

    for (gsize t = 0; t < N; t++) {
        m.pp[t] = p[t] * p[t];
        m.pq[t] = p[t] * q[t];
        m.qq[t] = q[t] * q[t];
    }
    kernels->mix(transform, new_p, new_q, N);
    kernels->mix_both_sides(transform, m, N);
    for (gsize t = 0; t < N; t++) {
        g_assert_cmpfloat_with_epsilon(new_p[t], 0.5 * p[t] - 2 * q[t], 1e-5);
        g_assert_cmpfloat_with_epsilon(new_q[t], 1.5 * p[t] + 0.25 * q[t], 1e-5);
        g_assert_cmpfloat_with_epsilon(m.pp[t], new_p[t] * new_p[t], 1e-4);
        g_assert_cmpfloat_with_epsilon(m.pq[t], new_p[t] * new_q[t], 1e-4);
        g_assert_cmpfloat_with_epsilon(m.qq[t], new_q[t] * new_q[t], 1e-4);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/contrast/score", test_score);
    test_add_at_each_level("/contrast/cosh-and-roots", test_cosh_and_roots);
    test_add_at_each_level("/contrast/sums", test_sums);
    test_add_at_each_level("/contrast/mixes", test_mixes);
    return g_test_run();
}
