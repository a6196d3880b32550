#include <math.h>
#include <string.h>

#include "kernels/descent.h"
#include "kernels/fixed.h"
#include "support/levels.h"
#include "support/scenes.h"

#define DEPTH 96
#define N_VALUES 75 /* which ends within a vector */
#define WIDTH 64
#define N_ROWS 9 /* six, two and one */

static double dot(const float *a, const float *b, gsize n)
{
    double sum = 0;
    for (gsize i = 0; i < n; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void put_in_panel(void *panels, gsize panel, gsize k, const void *filter, gsize n_bytes)
{
    for (gsize i = 0; i < n_bytes; i++)
        ((guint8 *)panels)[k / panel * panel * n_bytes + (i / 4 * panel + k % panel) * 4 + i % 4] =
            ((const guint8 *)filter)[i];
}

/* Rows 0 and 1 are the hardest to round: flat, and a spike. */
static EffcodeMatrix make_vectors(gsize n, guint32 seed)
{
    const EffcodeMatrix vectors = test_noise(n, N_VALUES, 1, seed);
    for (gsize i = 0; i < N_VALUES; i++) {
        effcode_matrix_row(vectors, 0)[i] = 1;
        effcode_matrix_row(vectors, 1)[i] = i == 3 ? -2 : 0;
    }
    return vectors;
}

static void test_correlation(gconstpointer level)
{
    const EcFixedKernels *kernels = ec_fixed_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) filters = make_vectors(WIDTH, 1);
    g_auto(EffcodeMatrix) signals = make_vectors(N_ROWS, 2);
    gint16 panels[WIDTH * DEPTH], values[N_ROWS][DEPTH];
    gint8 rough_panels[WIDTH * DEPTH], bytes[N_ROWS][DEPTH];
    EcRoughScale scales[WIDTH / 8] = {0};
    float lengths[WIDTH], signal_lengths[N_ROWS], sums[2][N_ROWS][WIDTH] = {0};
    for (gsize k = 0; k < WIDTH; k++) {
        EcRoughScale *scale = &scales[k / kernels->panel];
        lengths[k] = kernels->quantise(values[0], effcode_matrix_row(filters, k), N_VALUES);
        scale->gains[k % kernels->panel] =
            kernels->narrow(bytes[0], values[0], DEPTH, EC_ROUGH_FILTER);
        for (gsize i = 0; i < DEPTH; i++)
            scale->sums[k % kernels->panel] += bytes[0][i];
        put_in_panel(panels, kernels->panel, k, values[0], sizeof values[0]);
        put_in_panel(rough_panels, kernels->panel, k, bytes[0], DEPTH);
    }
    EcFixedRow exact[N_ROWS], rough[N_ROWS];
    for (gsize r = 0; r < N_ROWS; r++) {
        signal_lengths[r] = kernels->quantise(values[r], effcode_matrix_row(signals, r), N_VALUES);
        const float unit = 1 / (EC_FIXED_LENGTH * EC_FIXED_LENGTH);
        const float gain = kernels->narrow(bytes[r], values[r], DEPTH, EC_ROUGH_SIGNAL);
        exact[r] = (EcFixedRow){values[r], unit, sums[0][r]};
        rough[r] = (EcFixedRow){bytes[r], unit * gain, sums[1][r]};
    }
    kernels->correlate(exact, N_ROWS, panels, DEPTH, WIDTH);
    if (kernels->correlate_roughly != NULL)
        kernels->correlate_roughly(rough, N_ROWS, rough_panels, DEPTH, WIDTH, scales);

    for (gsize r = 0; r < N_ROWS; r++) {
        for (gsize k = 0; k < WIDTH; k++) {
            const double cosine =
                dot(effcode_matrix_row(signals, r), effcode_matrix_row(filters, k), N_VALUES) /
                (signal_lengths[r] * lengths[k]);
            g_assert_cmpfloat_with_epsilon(sums[0][r][k], cosine, 3e-4);
            if (kernels->correlate_roughly != NULL)
                g_assert_cmpfloat_with_epsilon(sums[1][r][k], cosine, 0.01);
        }
    }
}

static void test_sums(gconstpointer level)
{
    enum {
        N = 160
    };
    const EcFixedKernels *kernels = ec_fixed_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) noise = test_noise(1, N, 1, 3);
    const float *floats = noise.data;
    gint16 fixed[N], blended[N];
    float sum[N] = {0}, peak = 0;
    kernels->blend(fixed, (EcTerm){0}, (EcTerm){floats, 20000}, N);
    kernels->blend(blended, (EcTerm){fixed, 0.25F}, (EcTerm){floats, -100}, N);
    kernels->add_fixed(sum, (EcTerm[]){{fixed, 1e-3F}, {blended, -2e-3F}}, 2, N);
    kernels->add_floats(sum, &(EcTerm){floats, 3}, 1, N);
    for (gsize i = 0; i < N; i++) {
        g_assert_cmpfloat_with_epsilon(fixed[i], CLAMP(floats[i] * 20000, -32768, 32767), 0.51);
        g_assert_cmpfloat_with_epsilon(blended[i], fixed[i] / 4.0 - 100 * floats[i], 0.51);
        g_assert_cmpfloat_with_epsilon(sum[i], 1e-3 * fixed[i] - 2e-3 * blended[i] + 3 * floats[i],
                                       1e-4);
        peak = fmaxf(peak, fabsf(floats[i]));
        sum[i] = i % 7 == 0 ? floats[i] : 0;
    }
    g_assert_cmpfloat(kernels->find_peak(floats, N), ==, peak);

    guint32 places[N];
    g_assert_cmpuint(kernels->list_active(places, sum, N - 6), ==, 22);
    for (guint i = 0; i < 22; i++)
        g_assert_cmpuint(places[i], ==, 7 * i);
}

/* More codes than a group of slopes at any level. Neighbours overlap by a half. */
#define N_CODES 544
#define PENALTY 2000
#define TOLERANCE 64

typedef struct {
    gint16 table[2 * N_CODES];
    guint32 rows[N_CODES];
    float inverses[N_CODES];
    EcGram gram;
} Chain;

typedef struct {
    float drives[N_CODES], codes[N_CODES];
    gint16 slopes[N_CODES], bonuses[N_CODES];
    EcDescent descent;
} Problem;

static Chain *make_chain(void)
{
    Chain *chain = g_new0(Chain, 1);
    chain->table[N_CODES] = G_MAXINT16;
    chain->table[N_CODES - 1] = chain->table[N_CODES + 1] = (gint16)(EC_GRAM_ONE / 2);
    for (guint i = 0; i < N_CODES; i++) {
        chain->rows[i] = N_CODES - i;
        chain->inverses[i] = 1;
    }
    chain->gram = (EcGram){chain->table, chain->rows, chain->inverses, N_CODES};
    return chain;
}

static void pose(Problem *problem, const Chain *chain, gsize lanes, gint16 penalty, guint32 seed)
{
    g_auto(EffcodeMatrix) noise = test_noise(1, N_CODES + 1, 900, seed);
    for (gsize i = 0; i < N_CODES; i++) {
        problem->drives[i] = problem->slopes[i] = (gint16)(noise.data[i] + noise.data[i + 1]);
        problem->bonuses[i] = (gint16)(i / lanes % EC_SLOPE_GRAIN);
    }
    problem->descent =
        (EcDescent){problem->codes,      problem->slopes, problem->bonuses,   penalty,
                    PENALTY + TOLERANCE, 10000,           .row = chain->table};
}

/* The lasso's: a slope is the penalty where the code is not zero, and no more elsewhere. */
static void assert_optimal(const Problem *problem)
{
    const float *codes = problem->codes;
    gsize n_active = 0;
    for (gsize i = 0; i < N_CODES; i++) {
        const float neighbours = (i > 0 ? codes[i - 1] : 0) + (i + 1 < N_CODES ? codes[i + 1] : 0);
        const float slope = problem->drives[i] - codes[i] - neighbours / 2;
        g_assert_cmpfloat(fabsf(slope), <, PENALTY + 2 * TOLERANCE);
        if (codes[i] != 0)
            g_assert_cmpfloat_with_epsilon(slope, copysignf(PENALTY, codes[i]), 2 * TOLERANCE);
        n_active += codes[i] != 0;
    }
    g_assert_cmpuint(n_active, >, 20);
}

static void test_descent(gconstpointer level)
{
    g_autofree Chain *chain = make_chain();
    g_autofree Problem *problems = g_new0(Problem, EC_DESCENTS);
    EcDescent *busy[EC_DESCENTS];
    for (guint p = 0; p < EC_DESCENTS; p++) {
        pose(&problems[p], chain, ec_fixed_kernels_at(GPOINTER_TO_INT(level))->panel, PENALTY, p);
        busy[p] = &problems[p].descent;
    }
    for (gsize n_busy = EC_DESCENTS; n_busy > 0;) {
        const guint done = ec_descent_kernels_at(GPOINTER_TO_INT(level))
                               ->descend(&chain->gram, busy, n_busy, 1.5F);
        for (gsize p = n_busy; p-- > 0;) {
            if (done >> p & 1)
                busy[p] = busy[--n_busy];
        }
    }
    for (guint p = 0; p < EC_DESCENTS; p++)
        assert_optimal(&problems[p]);
}

static void test_relaxation(gconstpointer level)
{
    const EcDynamics dynamics = {EC_NEURON_SOFT, PENALTY, 1, 0.25F, TOLERANCE / 2.0F};
    g_autofree Chain *chain = make_chain();
    g_autofree Problem *problem = g_new0(Problem, 1);
    float potentials[N_CODES] = {0};
    pose(problem, chain, 1, 0, 1);
    for (guint i = 0; i < 100; i++)
        ec_descent_kernels_at(GPOINTER_TO_INT(level))
            ->relax(&chain->gram, &problem->descent, potentials, &dynamics);
    assert_optimal(problem);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/sparse/correlation", test_correlation);
    test_add_at_each_level("/sparse/sums", test_sums);
    test_add_at_each_level("/sparse/descent", test_descent);
    test_add_at_each_level("/sparse/relaxation", test_relaxation);
    return g_test_run();
}
