#include <math.h>

#include "audio/reference.h"

#define N 3

/* `decibels` is [mic][source]. */
static void update(EcReference *reference, const double decibels[N][N], double seconds)
{
    g_auto(EffcodeMatrix) powers = effcode_matrix_new(N, reference->n_sources);
    for (gsize mic = 0; mic < N; mic++) {
        for (gsize source = 0; source < powers.columns; source++)
            effcode_matrix_row(powers, mic)[source] = (float)pow(10, decibels[mic][source] / 10);
    }
    ec_reference_update(reference, powers, seconds);
}

static void assert_three(const guint *found, guint a, guint b, guint c)
{
    g_assert_cmpuint(found[0], ==, a);
    g_assert_cmpuint(found[1], ==, b);
    g_assert_cmpuint(found[2], ==, c);
}

static const double own_mics[N][N] = {{-9, 0, -12}, {-10, -8, 0}, {0, -11, -9}};
static const double compact[N][N] = {{0, -1, 1}, {1, 0, -1}, {-1, 1, 0}};

static void test_rules(void)
{
    EcReference automatic = ec_reference_new(EFFCODE_REFERENCE_AUTO, N, N);
    update(&automatic, own_mics, 1);
    assert_three(automatic.mic, 2, 0, 1);
    assert_three(automatic.order, 1, 2, 0);

    EcReference first = ec_reference_new(EFFCODE_REFERENCE_FIRST, N, N);
    update(&first, own_mics, 1);
    assert_three(first.mic, 0, 0, 0);
    assert_three(first.order, 0, 1, 2);
}

static void test_gains_do_not_count(void)
{
    const double gains[N] = {-10, 20, 0};
    const double loudness[N] = {15, 0, -10};
    double scaled[2][N][N];
    for (gsize i = 0; i < N * N; i++) {
        scaled[0][i / N][i % N] = own_mics[i / N][i % N] + gains[i / N] + loudness[i % N];
        scaled[1][i / N][i % N] = compact[i / N][i % N] + gains[i / N] + loudness[i % N];
    }
    EcReference reference = ec_reference_new(EFFCODE_REFERENCE_AUTO, N, N);
    update(&reference, scaled[0], 1);
    assert_three(reference.mic, 2, 0, 1);
    update(&reference, scaled[1], 1);
    assert_three(reference.mic, 0, 0, 0);
}

static void test_dead_microphones(void)
{
    const double dead[N][N] = {{-70, -90}, {0, 1}, {1, 0}};
    const double silence[N][N] = {{-999, -999}, {-999, -999}, {-999, -999}};
    for (guint rule = 0; rule <= EFFCODE_REFERENCE_FIRST; rule++) {
        EcReference reference = ec_reference_new(rule, N, 2);
        update(&reference, dead, 1);
        update(&reference, silence, 1);
        g_assert_cmpuint(reference.mic[0], ==, 1);
        g_assert_cmpuint(reference.mic[1], ==, 1);
    }
}

static void test_stability(void)
{
    const double doubtful[N][N] = {{-3, 0, -3}, {-3, -3, 0}, {0, -3, -3}};
    const double moved[N][N] = {{0, -9, -9}, {-9, 0, -9}, {-9, -9, 0}};
    EcReference reference = ec_reference_new(EFFCODE_REFERENCE_AUTO, N, N);

    update(&reference, doubtful, 1);
    assert_three(reference.mic, 0, 0, 0);
    update(&reference, own_mics, 30);
    update(&reference, doubtful, 30);
    assert_three(reference.mic, 2, 0, 1);
    update(&reference, moved, 30);
    assert_three(reference.mic, 0, 1, 2);
    assert_three(reference.order, 1, 2, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reference/rules", test_rules);
    g_test_add_func("/reference/gains-do-not-count", test_gains_do_not_count);
    g_test_add_func("/reference/dead-microphones", test_dead_microphones);
    g_test_add_func("/reference/stability", test_stability);
    return g_test_run();
}
