#include <effcode/ica.h>

#include <effcode/random.h>
#include <effcode/runtime.h>
#include <effcode/whitening.h>
#include <math.h>

#include "linear/algebra.h"
#include "stats/products.h"
#include "support/matrices.h"

typedef struct {
    EffcodeMatrix white;
    EffcodeMatrix64 mixing;   /* from the sources to `white` */
    EffcodeMatrix64 demixing; /* the identity at first */
} Problem;

static void problem_clear(Problem *problem)
{
    effcode_matrix_clear(&problem->white);
    effcode_matrix64_clear(&problem->mixing);
    effcode_matrix64_clear(&problem->demixing);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Problem, problem_clear)

/* Of unit variance: Laplace, uniform, binary, or spikes among zeros. */
static double draw(char kind, GRand *rand)
{
    switch (kind) {
    case 'l':
        return effcode_random_generalised_gaussian(rand, 1);
    case 'u':
        return g_rand_double_range(rand, -sqrt(3), sqrt(3));
    case 'b':
        return g_rand_boolean(rand) ? 1 : -1;
    default:
        return g_rand_double(rand) < 0.05 ? effcode_random_generalised_gaussian(rand, 1) * sqrt(20)
                                          : 0;
    }
}

/* One source for each letter of `kinds`. */
static Problem make_problem(const char *kinds, gsize n_samples)
{
    const gsize n = strlen(kinds);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_auto(EffcodeMatrix) sources = effcode_matrix_new(n, n_samples);

    for (gsize i = 0; i < n; i++)
        for (gsize t = 0; t < n_samples; t++)
            effcode_matrix_row(sources, i)[t] = (float)draw(kinds[i], rand);
    g_auto(EffcodeMatrix64) covariance = test_covariance(sources, 0, INFINITY);
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, covariance);
    g_auto(EffcodeMatrix64) gaussian = test_random_matrix(n, n, 2);
    g_auto(EffcodeMatrix64) rotation = ec_orthonormalised(gaussian);
    const Problem problem = {effcode_matrix_new(n, n_samples),
                             ec_product(rotation, whitening.filters), effcode_matrix64_identity(n)};
    g_auto(EffcodeMatrix) mixing = effcode_matrix64_to_floats(problem.mixing);
    ec_transform(mixing, sources, problem.white);
    return problem;
}

static double isolation(const Problem *problem)
{
    g_auto(EffcodeMatrix64) gains = ec_product(problem->demixing, problem->mixing);
    return test_isolation(gains);
}

static void test_heavy_and_flat_sources(void)
{
    g_auto(Problem) problem = make_problem("lllubu", 10001);
    double shapes[6];
    int n_heavy = 0, n_flat = 0;

    const EffcodeIcaOutcome outcome =
        effcode_ica_solve(NULL, problem.white, problem.demixing, shapes);
    g_assert_true(outcome.converged);
    g_assert_cmpuint(outcome.n_rounds, <, 60);
    g_assert_cmpfloat(isolation(&problem), >, 28);
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        n_heavy += shapes[i] > 0.1;
        n_flat += shapes[i] < -0.1;
    }
    g_assert_true(n_heavy == 3 && n_flat == 3);
}

/* Chance correlates these sources at -40 dB, which an orthogonal method could not get past. */
static void test_sparse_sources_come_back_exactly(void)
{
    g_auto(Problem) problem = make_problem("sssss", 10000);

    effcode_ica_solve(NULL, problem.white, problem.demixing, NULL);
    g_assert_cmpfloat(isolation(&problem), >, 65);
}

static void test_warm_start_stays(void)
{
    g_auto(Problem) problem = make_problem("llll", 10000);
    EffcodeIcaParams params = effcode_ica_defaults();

    effcode_ica_solve(&params, problem.white, problem.demixing, NULL);
    g_auto(EffcodeMatrix64) cold = effcode_matrix64_duplicate(problem.demixing);
    params.warm = TRUE;
    const EffcodeIcaOutcome outcome =
        effcode_ica_solve(&params, problem.white, problem.demixing, NULL);
    g_assert_true(outcome.converged);
    g_assert_cmpuint(outcome.n_rounds, <=, 6);
    g_assert_cmpfloat(test_distance(cold, problem.demixing), <, 0.005);
}

/* Enough dimensions for BLAS and for threads. */
static void test_many_sources_on_any_threads(void)
{
    g_autofree char *kinds = g_strnfill(34, 'l');
    g_auto(Problem) problem = make_problem(kinds, 6000);
    g_auto(EffcodeMatrix64) threaded = effcode_matrix64_identity(problem.white.rows);
    EffcodeIcaParams params = effcode_ica_defaults();

    params.n_threads = 1;
    effcode_ica_solve(&params, problem.white, problem.demixing, NULL);
    params.n_threads = 3;
    effcode_ica_solve(&params, problem.white, threaded, NULL);
    g_assert_cmpfloat(isolation(&problem), >, 17);
    g_assert_cmpfloat(test_distance(problem.demixing, threaded), ==, 0);
}

static void test_bad_samples(void)
{
    g_auto(Problem) problem = make_problem("lll", 100);

    for (gsize n = 0; n < 4; n++) {
        g_auto(EffcodeMatrix64) demixing = effcode_matrix64_identity(3);
        effcode_ica_solve(NULL, effcode_matrix_columns(problem.white, 0, n), demixing, NULL);
        g_assert_true(ec_all_finite(demixing));
    }
    problem.white.data[50] = NAN;
    g_assert_false(effcode_ica_solve(NULL, problem.white, problem.demixing, NULL).converged);
    g_assert_cmpfloat(test_distance_from_identity(problem.demixing, 1), <, 1e-12);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    g_test_add_func("/ica/heavy-and-flat-sources", test_heavy_and_flat_sources);
    g_test_add_func("/ica/sparse-sources-come-back-exactly", test_sparse_sources_come_back_exactly);
    g_test_add_func("/ica/warm-start-stays", test_warm_start_stays);
    g_test_add_func("/ica/many-sources-on-any-threads", test_many_sources_on_any_threads);
    g_test_add_func("/ica/bad-samples", test_bad_samples);
    return g_test_run();
}
