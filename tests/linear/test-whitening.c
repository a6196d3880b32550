#include <effcode/whitening.h>

#include <math.h>

#include "linear/algebra.h"
#include "support/matrices.h"

#define SIZE 6
#define EXACT 1e-8

static EffcodeWhitening solve(EffcodeWhiteningMethod method, gsize n_components,
                              EffcodeMatrix64 covariance)
{
    EffcodeWhiteningParams params = effcode_whitening_defaults();

    params.method = method;
    params.n_components = n_components;
    return effcode_whitening_solve(&params, covariance);
}

/* The outputs' covariance is a projection of the right rank, which at full rank is the identity,
 * and the basis gives back the strongest components. */
static void check_whitens(EffcodeWhiteningMethod method, gsize rank, gsize n_components)
{
    g_auto(EffcodeMatrix64) covariance = test_random_covariance(SIZE, rank, 1);
    g_auto(EffcodeWhitening) whitening = solve(method, n_components, covariance);
    g_auto(EffcodeMatrix64) outputs = ec_congruence(whitening.filters, covariance);
    g_auto(EffcodeMatrix64) squared = ec_product(outputs, outputs);
    g_auto(EffcodeMatrix64) basis = ec_product_transposed(covariance, whitening.filters);
    double kept = 0;

    g_assert_cmpuint(whitening.rank, ==, MIN(rank, n_components));
    g_assert_cmpfloat(test_distance(squared, outputs), <, EXACT);
    g_assert_cmpfloat_with_epsilon(ec_inner(outputs, outputs), (double)whitening.rank, EXACT);
    g_assert_cmpfloat(test_distance(whitening.basis, basis), <, EXACT);
    for (gsize i = 0; i < whitening.rank; i++)
        kept += whitening.variances[i];
    g_assert_cmpfloat_with_epsilon(ec_inner(basis, basis), kept, EXACT);
}

static void test_every_method_whitens(void)
{
    for (int method = EFFCODE_WHITENING_PCA; method <= EFFCODE_WHITENING_RANDOM; method++)
        for (gsize rank = 1; rank <= SIZE; rank++)
            for (gsize n_components = 1; n_components <= SIZE; n_components++)
                check_whitens(method, rank, n_components);
}

static void test_each_has_its_form(void)
{
    g_auto(EffcodeMatrix64) covariance = test_random_covariance(SIZE, SIZE, 2);
    g_auto(EffcodeWhitening) pca = solve(EFFCODE_WHITENING_PCA, 0, covariance);
    g_auto(EffcodeWhitening) zca = solve(EFFCODE_WHITENING_ZCA, 0, covariance);
    g_auto(EffcodeWhitening) triangular = solve(EFFCODE_WHITENING_TRIANGULAR, 0, covariance);
    g_auto(EffcodeMatrix64) overlaps = ec_product_transposed(pca.filters, pca.filters);

    for (gsize r = 0; r < SIZE; r++) {
        g_assert_cmpfloat_with_epsilon(EC_AT(overlaps, r, r) * pca.variances[r], 1, EXACT);
        g_assert_cmpfloat(EC_AT(zca.filters, r, r), >, 0);
        g_assert_cmpfloat(EC_AT(triangular.filters, r, r), >, 0);
        for (gsize c = r + 1; c < SIZE; c++) {
            g_assert_cmpfloat(pca.variances[r], >, pca.variances[c]);
            g_assert_cmpfloat_with_epsilon(EC_AT(overlaps, r, c), 0, EXACT);
            g_assert_cmpfloat_with_epsilon(EC_AT(zca.filters, r, c), EC_AT(zca.filters, c, r),
                                           EXACT);
            g_assert_cmpfloat_with_epsilon(EC_AT(triangular.filters, r, c), 0, EXACT);
        }
    }
}

/* Between these two covariances the principal axes trade places. */
static void test_random_follows_seed_not_axes(void)
{
    g_auto(EffcodeMatrix64) covariance = effcode_matrix64_identity(2);
    EffcodeWhiteningParams params = {.method = EFFCODE_WHITENING_RANDOM};

    EC_AT(covariance, 0, 0) = 1.001;
    g_auto(EffcodeWhitening) first = effcode_whitening_solve(&params, covariance);
    EC_AT(covariance, 0, 0) = 0.999;
    g_auto(EffcodeWhitening) second = effcode_whitening_solve(&params, covariance);
    params.seed = 1;
    g_auto(EffcodeWhitening) other = effcode_whitening_solve(&params, covariance);

    g_assert_cmpfloat(test_distance(first.filters, second.filters), <, 0.002);
    g_assert_cmpfloat(test_distance(second.filters, other.filters), >, 0.1);
}

static void test_triangular_passes_over_a_dead_input(void)
{
    g_auto(EffcodeMatrix64) covariance = effcode_matrix64_identity(3);

    EC_AT(covariance, 0, 0) = 0;
    g_auto(EffcodeWhitening) all = solve(EFFCODE_WHITENING_TRIANGULAR, 3, covariance);
    g_auto(EffcodeWhitening) two = solve(EFFCODE_WHITENING_TRIANGULAR, 2, covariance);
    g_assert_cmpfloat(test_distance(all.filters, covariance), <, EXACT);
    g_assert_cmpfloat(test_distance(two.filters, effcode_matrix64_rows(covariance, 1, 2)), <,
                      EXACT);
}

static void test_nothing_to_whiten(void)
{
    const double values[] = {0, -1, NAN, INFINITY};

    for (int method = EFFCODE_WHITENING_PCA; method <= EFFCODE_WHITENING_RANDOM; method++) {
        for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
            g_auto(EffcodeMatrix64) covariance = effcode_matrix64_new(3, 3);
            EC_AT(covariance, 1, 1) = values[i];
            g_auto(EffcodeWhitening) whitening = solve(method, 2 + i % 2, covariance);
            g_assert_cmpuint(whitening.rank, ==, 0);
            g_assert_cmpfloat(ec_inner(whitening.filters, whitening.filters), ==, 0);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/whitening/every-method-whitens", test_every_method_whitens);
    g_test_add_func("/whitening/each-has-its-form", test_each_has_its_form);
    g_test_add_func("/whitening/random-follows-seed-not-axes", test_random_follows_seed_not_axes);
    g_test_add_func("/whitening/triangular-passes-over-a-dead-input",
                    test_triangular_passes_over_a_dead_input);
    g_test_add_func("/whitening/nothing-to-whiten", test_nothing_to_whiten);
    return g_test_run();
}
