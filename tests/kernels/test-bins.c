#include "kernels/bins.h"

#include <complex.h>
#include <math.h>

#include "support/levels.h"
#include "support/scenes.h"

#define N_FRAMES 400
#define MOST 6
#define FLOATS (sizeof(EcComplexBins) / sizeof(float))

static float complex at(const EcComplexBins *tile, gsize bin)
{
    return tile->re[bin] + I * tile->im[bin];
}

/* Sources that take turns, through a random matrix in each bin, with faint noise. */
typedef struct {
    EffcodeMatrix store;
    EcBinTile tile;
    EcComplexBins *mixing; /* [n_sources][n_mics] */
    EcComplexBins *mics;   /* [N_FRAMES][n_mics] */
    float variances[N_FRAMES * MOST];
} Problem;

static EcComplexBins *get_row(EffcodeMatrix store, gsize row)
{
    return (EcComplexBins *)effcode_matrix_row(store, row);
}

static void start_problem(Problem *self, guint n_mics, guint n_sources)
{
    self->store = test_noise(6, N_FRAMES * MOST * FLOATS, 1, n_mics);
    self->tile = (EcBinTile){get_row(self->store, 0),
                             get_row(self->store, 1),
                             get_row(self->store, 2),
                             N_FRAMES,
                             n_mics,
                             n_sources};
    self->mixing = get_row(self->store, 3);
    self->mics = get_row(self->store, 4);
    const EcComplexBins *sources = get_row(self->store, 5);

    for (gsize i = 0; i < (gsize)N_FRAMES * n_sources; i++)
        self->variances[i] = i / n_sources % n_sources == i % n_sources ? 1 : 1e-3F;
    for (gsize i = 0; i < (gsize)N_FRAMES * n_mics * EC_BINS; i++) {
        const gsize bin = i % EC_BINS, mic = i / EC_BINS % n_mics, t = i / EC_BINS / n_mics;
        float complex x = 0.01F * at(&self->mics[i / EC_BINS], bin);
        for (gsize n = 0; n < n_sources; n++)
            x += (at(&self->mixing[n * n_mics + mic], bin) + (n == mic ? 6 : 0)) *
                 at(&sources[t * n_sources + n], bin) * sqrtf(self->variances[t * n_sources + n]);
        self->mics[i / EC_BINS].re[bin] = self->tile.frames[i / EC_BINS].re[bin] = crealf(x);
        self->mics[i / EC_BINS].im[bin] = self->tile.frames[i / EC_BINS].im[bin] = cimagf(x);
    }
}

static void assert_white(EcBinTile tile)
{
    const gsize n = tile.n_mics;
    for (gsize i = 0; i < n * n * EC_BINS; i++) {
        const gsize bin = i % EC_BINS, a = i / EC_BINS % n, b = i / EC_BINS / n;
        double complex sum = 0;
        for (gsize t = 0; t < N_FRAMES; t++)
            sum += at(&tile.frames[t * n + a], bin) * conjf(at(&tile.frames[t * n + b], bin));
        g_assert_cmpfloat(cabs(sum / N_FRAMES - (a == b)), <, 0.1);
    }
}

/* Row n times the mixing of source k, projected back, must be that source's image, or nothing. */
static void assert_separated(const Problem *problem, const EcComplexBins *rows,
                             const EcComplexBins *images, gsize bin)
{
    const gsize n_mics = problem->tile.n_mics, n_sources = problem->tile.n_sources;
    for (gsize i = 0; i < n_sources * n_sources; i++) {
        const gsize n = i / n_sources, k = i % n_sources;
        float complex gain = 0;
        for (gsize mic = 0; mic < n_mics; mic++)
            gain += at(&rows[n * n_mics + mic], bin) *
                    (at(&problem->mixing[k * n_mics + mic], bin) + (k == mic ? 6 : 0));
        const float complex wanted = n == k ? at(&problem->mixing[k * n_mics + n], bin) + 6 : 0;
        g_assert_cmpfloat(cabsf(gain * at(&images[n * n_mics + n], bin) - wanted), <, 0.15);
    }
}

static void check_separation(const EcBinKernels *kernels, guint n_mics, guint n_sources)
{
    Problem problem;
    start_problem(&problem, n_mics, n_sources);
    g_auto(EffcodeMatrix) store = problem.store;
    g_auto(EffcodeMatrix) results = effcode_matrix_new(2, MOST * MOST * FLOATS);
    g_auto(EffcodeMatrix) guarded = effcode_matrix_new((gsize)N_FRAMES * n_sources, 3 * EC_BINS);
    g_auto(EffcodeMatrix) scratch =
        effcode_matrix_new(1, ec_bin_scratch_size(N_FRAMES, n_mics, n_sources));
    const EffcodeMatrix power = effcode_matrix_columns(guarded, EC_BINS, EC_BINS);
    EcComplexBins *rows = get_row(results, 0);

    kernels->whiten(problem.tile);
    assert_white(problem.tile);
    for (gsize i = 0; i < (gsize)n_sources * EC_BINS; i++)
        rows[i / EC_BINS * (n_mics + 1)].re[i % EC_BINS] = 1;
    kernels->seed(problem.tile, rows);
    for (guint round = 0; round < 6; round++) {
        kernels->project(problem.tile,
                         &(EcBinVariances){power, problem.variances, 0.01F, round < 3 ? 0.01F : 0},
                         scratch.data);
        kernels->measure(problem.tile, power);
    }
    kernels->unwhiten(problem.tile, rows, get_row(results, 1));

    for (gsize bin = 0; bin < EC_BINS; bin++) {
        assert_separated(&problem, rows, get_row(results, 1), bin);
        float complex y = 0;
        for (gsize mic = 0; mic < n_mics; mic++)
            y += at(&rows[mic], bin) * at(&problem.mics[mic], bin);
        g_assert_cmpfloat_with_epsilon(sqrtf(power.data[bin]), cabsf(y), 0.02);
    }
}

static void test_separates(gconstpointer level)
{
    static const guint shapes[][2] = {{2, 2}, {3, 3}, {4, 2}, {5, 5}, {6, 6}};
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++)
        check_separation(ec_bin_kernels_at(GPOINTER_TO_INT(level)), shapes[i][0], shapes[i][1]);
}

static void test_split(gconstpointer level)
{
    g_auto(EffcodeMatrix) spectrum = test_noise(1, 2 * FLOATS, 1, 1);
    g_auto(EffcodeMatrix) tiles = effcode_matrix_new(1, 4 * FLOATS);
    ec_bin_kernels_at(GPOINTER_TO_INT(level))->split(get_row(tiles, 0), 3, spectrum.data, 2);
    for (gsize bin = 0; bin < 2 * EC_BINS; bin++)
        g_assert_true(at(get_row(tiles, 0) + bin / EC_BINS * 3, bin % EC_BINS) ==
                      ((float complex *)spectrum.data)[bin]);
}

static void test_invert(gconstpointer level)
{
    const gsize n = 3;
    g_auto(EffcodeMatrix) vectors = test_noise(n, FLOATS, 1, 1);
    g_auto(EffcodeMatrix) matrices = effcode_matrix_new(n * n, FLOATS);
    g_auto(EffcodeMatrix) inverses = effcode_matrix_new(n * n, FLOATS);
#define AT(matrix, row) ((float complex *)effcode_matrix_row(matrix, row))[i % EC_BINS]
    for (gsize i = 0; i < n * n * EC_BINS; i++)
        AT(matrices, i / EC_BINS) =
            AT(vectors, i / EC_BINS / n) * conjf(AT(vectors, i / EC_BINS % n));

    ec_bin_kernels_at(GPOINTER_TO_INT(level))->invert(inverses, matrices, n, 0, 2);
    for (gsize i = 0; i < n * n * EC_BINS; i++) {
        const gsize row = i / EC_BINS / n, column = i / EC_BINS % n;
        float complex product = 2 * AT(inverses, row * n + column);
        for (gsize k = 0; k < n; k++)
            product += AT(matrices, row * n + k) * AT(inverses, k * n + column);
        g_assert_cmpfloat(cabsf(product - (row == column)), <, 1e-5);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/bins/separates", test_separates);
    test_add_at_each_level("/bins/split", test_split);
    test_add_at_each_level("/bins/invert", test_invert);
    return g_test_run();
}
