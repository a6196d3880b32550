#include "audio/gate.h"

#include "support/scenes.h"

#define RATE 8000
#define BLOCK 128

/* The seconds of `signal` that pass when it is multiplied by `gain`. Takes over the signal. */
static double admitted(EcGate *gate, EffcodeMatrix signal, float gain)
{
    double seconds = 0;

    for (gsize t = 0; t < signal.columns; t++)
        signal.data[t] *= gain;
    for (gsize t = 0; t + BLOCK <= signal.columns; t += BLOCK)
        if (ec_gate_admits(gate, effcode_matrix_columns(signal, t, BLOCK), BLOCK))
            seconds += (double)BLOCK / RATE;
    effcode_matrix_clear(&signal);
    return seconds;
}

static EffcodeMatrix speech(gsize seconds)
{
    return test_talkers(1, seconds * RATE, RATE, 1);
}

static EffcodeMatrix noise(gsize seconds)
{
    return test_noise(1, seconds * RATE, 0.05, 2);
}

static void test_passes_pauses_but_not_silence(void)
{
    EcGate gate = ec_gate_new(RATE);

    g_assert_cmpfloat(admitted(&gate, noise(2), 0), ==, 0);
    g_assert_cmpfloat(admitted(&gate, speech(10), 1), >, 9.5);
    g_assert_cmpfloat(admitted(&gate, noise(60), 1e-4F), <=, 1);
    g_assert_cmpfloat(admitted(&gate, noise(10), 0), ==, 0);
    g_assert_cmpfloat(admitted(&gate, speech(10), 1), >, 9.5);
}

static void test_follows_a_gain_turned_down(void)
{
    EcGate gate = ec_gate_new(RATE);

    admitted(&gate, speech(10), 1);
    g_assert_cmpfloat(admitted(&gate, speech(20), 1e-4F), >, 14);
}

static void test_a_click_shuts_nothing_out(void)
{
    EcGate gate = ec_gate_new(RATE);

    admitted(&gate, test_noise(1, BLOCK, 1, 3), 1);
    g_assert_cmpfloat(admitted(&gate, noise(10), 1e-3F), >, 9.9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gate/passes-pauses-but-not-silence", test_passes_pauses_but_not_silence);
    g_test_add_func("/gate/follows-a-gain-turned-down", test_follows_a_gain_turned_down);
    g_test_add_func("/gate/a-click-shuts-nothing-out", test_a_click_shuts_nothing_out);
    return g_test_run();
}
