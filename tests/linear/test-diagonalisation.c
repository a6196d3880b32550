/* Of two matrices, by the generalised eigenproblem, and of many; and the matching of the results.
 */
#include <effcode/eigen.h>
#include <effcode/joint-diagonalisation.h>
#include <effcode/matching.h>
#include <math.h>

#include "linear/algebra.h"
#include "support/matrices.h"

#define SIZE 5
#define N_MATRICES 21

static void test_eigen_diagonalises_both(void)
{
    for (gsize rank = 1; rank <= SIZE; rank++) {
        g_auto(EffcodeMatrix64) a = test_random_matrix(SIZE, SIZE, 1);
        g_auto(EffcodeMatrix64) b = test_random_covariance(SIZE, rank, 2);
        g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, b);
        g_auto(EffcodeEigen) eigen = effcode_eigen_solve(a, &whitening);
        g_auto(EffcodeMatrix64) of_a = ec_congruence(eigen.filters, a);
        g_auto(EffcodeMatrix64) of_b = ec_congruence(eigen.filters, b);

        g_assert_cmpuint(eigen.filters.rows, ==, rank);
        for (gsize i = 0; i < rank; i++) {
            EC_AT(of_a, i, i) -= eigen.values[i];
            g_assert_true(i == 0 || eigen.values[i] < eigen.values[i - 1]);
        }
        g_assert_cmpfloat(test_distance_from_identity(of_a, 0), <, 1e-9);
        g_assert_cmpfloat(test_distance_from_identity(of_b, 1), <, 1e-9);
    }
}

/* For two classes whose means differ by d, the best filter is along within^-1 d. */
static void test_eigen_gives_fishers_discriminant(void)
{
    g_auto(EffcodeMatrix64) d = test_random_matrix(SIZE, 1, 3);
    g_auto(EffcodeMatrix64) between = ec_product_transposed(d, d);
    g_auto(EffcodeMatrix64) within = test_random_covariance(SIZE, 2 * SIZE, 4);
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, within);
    g_auto(EffcodeEigen) eigen = effcode_eigen_solve(between, &whitening);
    g_auto(EffcodeMatrix64) d_row = ec_transposed(d);
    g_auto(EffcodeMatrix64) wanted = ec_divided(d_row, within);

    g_assert_cmpfloat_with_epsilon(eigen.values[0], ec_inner(wanted, d_row), 1e-9);
    ec_normalise_rows(wanted);
    ec_normalise_rows(eigen.filters);
    const double cosine = ec_inner(wanted, effcode_matrix64_rows(eigen.filters, 0, 1));
    g_assert_cmpfloat_with_epsilon(fabs(cosine), 1, 1e-9);
}

/* mixing D mixing^T for random diagonal D, which are made positive by `power` 2. */
static EffcodeMatrix make_matrices(EffcodeMatrix64 mixing, double power)
{
    g_auto(EffcodeMatrix64) diagonals = test_random_matrix(N_MATRICES, mixing.columns, 5);
    const EffcodeMatrix matrices = effcode_matrix_new(SIZE * SIZE, N_MATRICES);

    for (gsize k = 0; k < N_MATRICES; k++)
        for (gsize e = 0; e < matrices.rows; e++)
            for (gsize s = 0; s < mixing.columns; s++)
                effcode_matrix_row(matrices, e)[k] +=
                    (float)(EC_AT(mixing, e / SIZE, s) * EC_AT(mixing, e % SIZE, s) *
                            pow(EC_AT(diagonals, k, s), power));
    return matrices;
}

static void test_squares_undo_a_rotation(void)
{
    g_auto(EffcodeMatrix64) draw = test_random_matrix(SIZE, SIZE, 6);
    g_auto(EffcodeMatrix64) mixing = ec_orthonormalised(draw);
    g_auto(EffcodeMatrix) matrices = make_matrices(mixing, 1);
    g_auto(EffcodeMatrix64) demixing = effcode_matrix64_identity(SIZE);

    g_assert_true(effcode_diagonalise_jointly(NULL, matrices, NULL, demixing));
    g_auto(EffcodeMatrix64) gains = ec_product(demixing, mixing);
    g_auto(EffcodeMatrix64) overlaps = ec_product_transposed(demixing, demixing);
    g_assert_cmpfloat(test_isolation(gains), >, 90);
    g_assert_cmpfloat(test_distance_from_identity(overlaps, 1), <, 1e-12);
}

/* From any start, and whatever a matrix of no weight holds. */
static void test_likelihood_undoes_any_mix(void)
{
    g_auto(EffcodeMatrix64) mixing = test_random_matrix(SIZE, SIZE, 7);
    g_auto(EffcodeMatrix) matrices = make_matrices(mixing, 2);
    g_auto(EffcodeMatrix64) demixing = test_random_matrix(SIZE, SIZE, 8);
    EffcodeJointParams params = effcode_joint_defaults();
    float weights[N_MATRICES];

    for (gsize k = 0; k < N_MATRICES; k++)
        weights[k] = (float)k;
    matrices.data[0] += 100;
    params.criterion = EFFCODE_JOINT_LIKELIHOOD;
    g_assert_true(effcode_diagonalise_jointly(&params, matrices, weights, demixing));
    g_auto(EffcodeMatrix64) gains = ec_product(demixing, mixing);
    g_assert_cmpfloat(test_isolation(gains), >, 70);
}

static void test_joint_survives_lack_of_rank(void)
{
    EffcodeJointParams params = effcode_joint_defaults();

    for (guint trial = 0; trial < 6; trial++) {
        g_auto(EffcodeMatrix64) mixing = test_random_matrix(SIZE, 1 + trial / 2, 9);
        g_auto(EffcodeMatrix) matrices = make_matrices(mixing, 2);
        g_auto(EffcodeMatrix64) demixing = effcode_matrix64_identity(SIZE);
        params.criterion = trial % 2;
        effcode_diagonalise_jointly(&params, matrices, NULL, demixing);
        g_assert_true(isfinite(ec_log_determinant(demixing)));
    }
}

static void test_match_restores_order_and_sign(void)
{
    /* Taking the largest first would give row 0 column 0, and row 1 nothing like it. */
    double similarity[] = {0.9, 0.1, -0.8, -0.8, 0.2, 0.1};
    double wanted[] = {0, 0, -1, -1, 0, 0};
    g_auto(EffcodeMatrix64) match = effcode_match((EffcodeMatrix64){similarity, 2, 3, 3});
    g_assert_cmpfloat(test_distance(match, (EffcodeMatrix64){wanted, 2, 3, 3}), ==, 0);

    double to_one[] = {0.1, -0.7};
    double wanted_of_one[] = {0, -1};
    ec_replace(&match, effcode_match((EffcodeMatrix64){to_one, 2, 1, 1}));
    g_assert_cmpfloat(test_distance(match, (EffcodeMatrix64){wanted_of_one, 2, 1, 1}), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/diagonalisation/eigen-diagonalises-both", test_eigen_diagonalises_both);
    g_test_add_func("/diagonalisation/eigen-gives-fishers-discriminant",
                    test_eigen_gives_fishers_discriminant);
    g_test_add_func("/diagonalisation/squares-undo-a-rotation", test_squares_undo_a_rotation);
    g_test_add_func("/diagonalisation/likelihood-undoes-any-mix", test_likelihood_undoes_any_mix);
    g_test_add_func("/diagonalisation/joint-survives-lack-of-rank",
                    test_joint_survives_lack_of_rank);
    g_test_add_func("/diagonalisation/match-restores-order-and-sign",
                    test_match_restores_order_and_sign);
    return g_test_run();
}
