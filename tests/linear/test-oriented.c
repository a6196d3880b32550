/* Oriented PCA, Fisher's discriminant and CCA against closed forms; matching; projections. */
#include <effcode/error.h>
#include <effcode/matching.h>
#include <effcode/oriented.h>
#include <math.h>

#include "core/model.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "support/matrices.h"

#define VIEW(rows, columns, ...)                                                                   \
    ((EffcodeMatrix64){(double[]){__VA_ARGS__}, rows, columns, columns})

static void assert_white(EffcodeMatrix64 filters, EffcodeMatrix64 covariance)
{
    g_auto(EffcodeMatrix64) outputs = ec_congruence(filters, covariance);
    g_assert_cmpfloat(test_distance_from_identity(outputs, 1), <, 1e-7);
}

static void test_both_routes_agree(void)
{
    g_auto(EffcodeMatrix64) a = test_random_covariance(12, 12, 1);
    for (gsize rank = 3; rank <= 12; rank += 9) {
        g_auto(EffcodeMatrix64) b = test_random_covariance(12, rank, 2);
        g_auto(EffcodeMatrix64) within_b = ec_congruence(b, a);
        g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, b);
        g_auto(EffcodeEigen) all = effcode_eigen_solve(within_b, &whitening);
        g_auto(EffcodeEigen) first =
            effcode_eigen_solve_first(within_b, b, 5, EFFCODE_USUAL_PRECISION);
        g_assert_cmpuint(first.filters.rows, ==, MIN(rank, 5));
        assert_white(first.filters, b);
        for (gsize i = 0; i < first.filters.rows; i++)
            g_assert_cmpfloat_with_epsilon(first.values[i] / all.values[i], 1, 1e-8);
    }
}

/* Independent sources with known ratios, mixed, in units that differ by a million. */
static void test_oriented_pca(void)
{
    g_auto(EffcodeMatrix64) mixing = test_random_matrix(3, 3, 3);
    ec_scale(effcode_matrix64_rows(mixing, 1, 1), 1e6);
    g_auto(EffcodeMatrix64) signal = ec_congruence(mixing, VIEW(3, 3, 8, 0, 0, 0, 1, 0, 0, 0, 3));
    g_auto(EffcodeMatrix64) noise = ec_congruence(mixing, VIEW(3, 3, 16, 0, 0, 0, .1, 0, 0, 0, 1));
    g_auto(EffcodeEigen) eigen = effcode_oriented_pca(signal, noise, 2, EFFCODE_USUAL_PRECISION);

    g_assert_cmpuint(eigen.filters.rows, ==, 2);
    g_assert_cmpfloat_with_epsilon(eigen.values[0], 10, 1e-7);
    g_assert_cmpfloat_with_epsilon(eigen.values[1], 3, 1e-7);
    assert_white(eigen.filters, noise);
}

static void test_noiseless_direction(void)
{
    g_auto(EffcodeEigen) eigen =
        effcode_oriented_pca(VIEW(3, 3, 5, 0, 0, 0, 1, 0, 0, 0, 0),
                             VIEW(3, 3, 1, 0, 0, 0, 0, 0, 0, 0, 0), 3, EFFCODE_USUAL_PRECISION);
    g_assert_cmpuint(eigen.filters.rows, ==, 2);
    g_assert_true(ec_all_finite(eigen.filters));
    g_assert_cmpfloat(eigen.values[0], >, 1e9);
    g_assert_cmpfloat_with_epsilon(eigen.values[1], 5, 1e-9);

    g_auto(EffcodeEigen) none =
        effcode_oriented_pca(VIEW(1, 1, NAN), VIEW(1, 1, 1), 1, EFFCODE_USUAL_PRECISION);
    g_assert_cmpuint(none.filters.rows, ==, 0);
}

/* For two classes w is along within^-1 (m1 - m0), and the value is p0 p1 times the squared
 * Mahalanobis distance. */
static void test_fisher(void)
{
    const EffcodeMatrix64 within = VIEW(2, 2, 2, 1, 1, 2);
    g_auto(EffcodeEigen) eigen = effcode_fisher_discriminant(
        VIEW(2, 2, 5, 7, 8, 7), (double[]){10, 30}, within, 2, EFFCODE_USUAL_PRECISION);
    g_assert_cmpuint(eigen.filters.rows, ==, 1);
    g_assert_cmpfloat_with_epsilon(eigen.filters.data[0] / eigen.filters.data[1], -2, 1e-9);
    g_assert_cmpfloat_with_epsilon(eigen.values[0], 0.25 * 0.75 * 6, 1e-9);
    assert_white(eigen.filters, within);
}

/* Sources 0 and 3 correlate by -0.6, and 1 and 2 by 0.9. Each view mixes its own. */
static void test_cca(void)
{
    g_auto(EffcodeMatrix64) sources = effcode_matrix64_identity(5);
    EC_AT(sources, 0, 3) = EC_AT(sources, 3, 0) = -0.6;
    EC_AT(sources, 1, 2) = EC_AT(sources, 2, 1) = 0.9;
    g_auto(EffcodeMatrix64) mixing = test_random_matrix(5, 5, 4);
    for (gsize r = 0; r < 2; r++)
        for (gsize c = 2; c < 5; c++)
            EC_AT(mixing, r, c) = EC_AT(mixing, c, r) = 0;
    g_auto(EffcodeMatrix64) covariance = ec_congruence(mixing, sources);
    g_auto(EffcodeEigen) pairs =
        effcode_canonical_correlation(covariance, 2, 5, EFFCODE_USUAL_PRECISION);

    g_assert_cmpuint(pairs.filters.rows, ==, 2);
    g_assert_cmpfloat_with_epsilon(pairs.values[0], 0.9, 1e-9);
    g_assert_cmpfloat_with_epsilon(pairs.values[1], 0.6, 1e-9);
    g_auto(EffcodeMatrix64) gains = ec_product(pairs.filters, mixing);
    g_assert_cmpfloat_with_epsilon(EC_AT(gains, 0, 1) * EC_AT(gains, 0, 2), 1, 1e-8);
    g_assert_cmpfloat_with_epsilon(EC_AT(gains, 1, 0) * EC_AT(gains, 1, 3), -1, 1e-8);
}

static void test_matching(void)
{
    /* The previous three were two mixtures of the new 0 and 1, and the negative of the new 3. */
    const EffcodeMatrix64 before = VIEW(3, 4, .6, .8, 0, 0, -.8, .6, 0, 0, 0, 0, 0, -1);
    g_auto(EffcodeMatrix64) near = effcode_match_in_order(before, (double[]){1, 1.05, 2, 2.1}, 0.1);
    g_assert_cmpfloat(test_distance(near, before), <, 1e-9);

    const double far[] = {1, 1.2, 2, 2.4};
    g_auto(EffcodeMatrix64) ordered = effcode_match_in_order(before, far, 0.1);
    g_assert_cmpfloat_with_epsilon(EC_AT(ordered, 0, 0), 1, 1e-9);
    g_assert_cmpfloat_with_epsilon(EC_AT(ordered, 1, 1), 1, 1e-9);
    g_assert_cmpfloat_with_epsilon(fabs(EC_AT(ordered, 2, 2)), 1, 1e-9);

    g_auto(EffcodeMatrix64) free = effcode_match_subspace(before, far, 0.1);
    g_assert_cmpfloat_with_epsilon(EC_AT(free, 1, 0), -0.8, 1e-9);
    g_assert_cmpfloat_with_epsilon(fabs(EC_AT(free, 2, 2)), 1, 1e-9);
}

static void test_projection(void)
{
    g_auto(EffcodeProjection) made =
        effcode_projection_from(VIEW(1, 2, 2, -1), 2, VIEW(2, 2, 1e6, 0, 0, 1));
    g_autoptr(EffcodeModel) model = ec_model_new("test");
    ec_projection_store(&made, model, "left.", EFFCODE_SHAPE(1, 2));

    g_autoptr(GError) error = NULL;
    g_auto(EffcodeProjection) loaded = {0};
    g_assert_false(effcode_projection_load(&loaded, model, "left.", 2, 3, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL);
    g_assert_true(effcode_projection_load(&loaded, model, "left.", EFFCODE_ANY_SIZE, 2, NULL));

    float outputs[6];
    effcode_projection_apply(&loaded, (EffcodeMatrix){outputs, 3, 2, 2},
                             (EffcodeMatrix){(float[]){1e6F + 1, 0.125F, 3, 5, 1e6F, 4}, 3, 2, 2});
    const float expected[] = {1.875F, 0, 2, 0, -4, 0};
    for (gsize i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpfloat(outputs[i], ==, expected[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/eigen/both-routes-agree", test_both_routes_agree);
    g_test_add_func("/oriented/pca", test_oriented_pca);
    g_test_add_func("/oriented/noiseless-direction", test_noiseless_direction);
    g_test_add_func("/oriented/fisher", test_fisher);
    g_test_add_func("/oriented/cca", test_cca);
    g_test_add_func("/matching/near-values", test_matching);
    g_test_add_func("/projection/store-load-apply", test_projection);
    return g_test_run();
}
