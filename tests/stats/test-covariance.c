#include <effcode/covariance.h>

#include <effcode/error.h>
#include <math.h>

#include "linear/algebra.h"
#include "support/matrices.h"
#include "support/scenes.h"

static const guint lags[] = {1, 7, 1500};

/* Each row follows the one before it by a sample, so lagged covariances are far from symmetric. */
static EffcodeMatrix make_signal(guint n_rows, gsize n, float offset)
{
    const EffcodeMatrix signal = test_noise(n_rows, n, 1, 1);

    for (gsize r = n_rows - 1; r > 0; r--)
        for (gsize t = 1; t < n; t++)
            effcode_matrix_row(signal, r)[t] += effcode_matrix_row(signal, r - 1)[t - 1];
    for (gsize i = 0; i < signal.rows * signal.stride; i++)
        signal.data[i] += offset;
    return signal;
}

static EffcodeCovariance *accumulate(EffcodeMatrix signal, double memory, gsize piece)
{
    const EffcodeCovarianceParams params = {memory, G_N_ELEMENTS(lags), lags};
    EffcodeCovariance *covariance = effcode_covariance_new(&params, signal.rows, NULL);

    for (gsize t = 0; t < signal.columns; t += piece)
        effcode_covariance_feed(covariance,
                                effcode_matrix_columns(signal, t, MIN(piece, signal.columns - t)));
    return covariance;
}

static void assert_matches(EffcodeMatrix signal, double memory, double tolerance)
{
    g_autoptr(EffcodeCovariance) covariance = accumulate(signal, memory, 777);
    g_auto(EffcodeMatrix64) got = effcode_covariance_get(covariance);
    g_auto(EffcodeMatrix64) wanted = test_covariance(signal, 0, memory);

    g_assert_cmpfloat(test_distance(got, wanted), <, tolerance);
    for (gsize i = 0; i < G_N_ELEMENTS(lags); i++) {
        ec_replace(&got, effcode_covariance_get_lagged(covariance, i));
        ec_replace(&wanted, test_covariance(signal, lags[i], memory));
        g_assert_cmpfloat(test_distance(got, wanted), <, tolerance);
    }
}

static void test_equals_definition(void)
{
    g_auto(EffcodeMatrix) few = make_signal(3, 9000, 0);
    g_auto(EffcodeMatrix) many = make_signal(37, 2000, 0); /* by BLAS */

    assert_matches(few, INFINITY, 5e-6);
    assert_matches(many, INFINITY, 5e-6);
}

static void test_large_offset(void)
{
    g_auto(EffcodeMatrix) signal = make_signal(3, 9000, 1e6F);
    g_autoptr(EffcodeCovariance) covariance = accumulate(signal, INFINITY, signal.columns);

    assert_matches(signal, INFINITY, 5e-6);
    g_assert_cmpfloat_with_epsilon(effcode_covariance_get_mean(covariance)[0], 1e6, 0.05);
}

static void test_forgets(void)
{
    g_auto(EffcodeMatrix) signal = make_signal(2, 9000, 0);

    for (gsize t = 0; t < 5000; t++)
        signal.data[t] = 3 * signal.data[t] + 2;
    assert_matches(signal, 2000, 0.01);

    g_autoptr(EffcodeCovariance) covariance = accumulate(signal, 2000, signal.columns);
    const double weight = effcode_covariance_get_weight(covariance);
    effcode_covariance_skip(covariance, 2000);
    effcode_covariance_forget(covariance, 0.5);
    g_assert_cmpfloat_with_epsilon(effcode_covariance_get_weight(covariance), weight / G_E / 2,
                                   1e-6);
    effcode_covariance_reset(covariance);
    g_auto(EffcodeMatrix64) nothing = effcode_covariance_get(covariance);
    g_assert_cmpfloat(test_distance_from_identity(nothing, 0), ==, 0);
}

static void test_cuts_make_no_difference(void)
{
    g_auto(EffcodeMatrix) signal = make_signal(3, 9000, 5);
    g_autoptr(EffcodeCovariance) whole = accumulate(signal, 4000, signal.columns);
    g_autoptr(EffcodeCovariance) singly = accumulate(signal, 4000, 1);
    g_auto(EffcodeMatrix64) a = effcode_covariance_get_lagged(whole, 2);
    g_auto(EffcodeMatrix64) b = effcode_covariance_get_lagged(singly, 2);

    g_assert_cmpfloat(test_distance(a, b), ==, 0);
}

/* The same stretch twice has the statistics of one, unless a lag reaches across the gap. */
static void test_no_lag_crosses_a_gap(void)
{
    g_auto(EffcodeMatrix) signal = make_signal(2, 30, 0);
    g_autoptr(EffcodeCovariance) covariance = accumulate(signal, INFINITY, signal.columns);

    effcode_covariance_skip(covariance, 0);
    effcode_covariance_feed(covariance, signal);
    g_auto(EffcodeMatrix64) got = effcode_covariance_get_lagged(covariance, 1);
    g_auto(EffcodeMatrix64) wanted = test_covariance(signal, lags[1], INFINITY);
    g_assert_cmpfloat(test_distance(got, wanted), <, 1e-6);
}

static void test_leaves_out_what_is_not_finite(void)
{
    g_auto(EffcodeMatrix) signal = make_signal(2, 20000, 0);

    signal.data[100] = NAN;
    signal.data[5000] = INFINITY;
    signal.data[9000] = 1e30F;
    g_autoptr(EffcodeCovariance) covariance = accumulate(signal, INFINITY, signal.columns);
    g_auto(EffcodeMatrix64) plain = effcode_covariance_get(covariance);
    g_auto(EffcodeMatrix64) lagged = effcode_covariance_get_lagged(covariance, 0);
    g_assert_cmpfloat_with_epsilon(EC_AT(plain, 0, 0), 1, 0.05);
    g_assert_cmpfloat_with_epsilon(EC_AT(lagged, 1, 0), 1, 0.05);
}

static void test_refuses_bad_settings(void)
{
    g_autoptr(GError) no_memory = NULL;
    g_autoptr(GError) too_large = NULL;

    g_assert_null(effcode_covariance_new(&(EffcodeCovarianceParams){.memory = NAN}, 2, &no_memory));
    g_assert_error(no_memory, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS);
    g_assert_null(effcode_covariance_new(NULL, 1000000, &too_large));
    g_assert_error(too_large, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT);
}

/* So many dimensions are kept as rows. The first block is spoilt. */
static void test_wide_in_either_layout(void)
{
    g_auto(EffcodeMatrix) signal = test_noise(40, 2500, 1, 1);
    g_auto(EffcodeMatrix) rows = effcode_matrix_new(signal.columns, signal.rows);
    for (gsize t = 0; t < signal.columns; t++)
        signal.data[t] += 1e5F;
    signal.data[5] = NAN;
    effcode_matrix_transpose(rows, signal);
    g_auto(EffcodeMatrix64) expected =
        test_covariance(effcode_matrix_columns(signal, 1024, 1476), 0, INFINITY);
    g_autoptr(EffcodeCovariance) covariance = effcode_covariance_new(NULL, signal.rows, NULL);
    effcode_covariance_feed(covariance, effcode_matrix_columns(signal, 0, 1500));
    effcode_covariance_feed_rows(covariance, effcode_matrix_rows(rows, 1500, 1000));
    g_auto(EffcodeMatrix64) found = effcode_covariance_get(covariance);
    g_assert_cmpfloat(test_distance(found, expected), <, 1e-5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/covariance/equals-definition", test_equals_definition);
    g_test_add_func("/covariance/large-offset", test_large_offset);
    g_test_add_func("/covariance/forgets", test_forgets);
    g_test_add_func("/covariance/cuts-make-no-difference", test_cuts_make_no_difference);
    g_test_add_func("/covariance/no-lag-crosses-a-gap", test_no_lag_crosses_a_gap);
    g_test_add_func("/covariance/leaves-out-what-is-not-finite",
                    test_leaves_out_what_is_not_finite);
    g_test_add_func("/covariance/refuses-bad-settings", test_refuses_bad_settings);
    g_test_add_func("/covariance/wide-in-either-layout", test_wide_in_either_layout);
    return g_test_run();
}
