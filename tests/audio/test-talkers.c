#include <effcode/talkers.h>

#include <effcode/error.h>

#include <math.h>
#include <string.h>

#include "support/scenes.h"
#include "support/streams.h"

#define RATE 8000
#define SECOND ((gsize)RATE)
#define RT60 0.3

static EffcodeTalkerCounter *new_counter(const EffcodeSeparatorParams *params, guint n_channels,
                                         guint rate)
{
    g_autoptr(GError) error = NULL;
    const EffcodeAudioInput input = {.rate = rate, .n_channels = n_channels};
    EffcodeTalkerCounter *counter = effcode_talker_counter_new(params, input, &error);
    g_assert_no_error(error);
    return counter;
}

static void feed(EffcodeTalkerCounter *counter, EffcodeMatrix signal, gsize piece)
{
    g_autofree float *frames = test_interleave(signal);
    for (gsize t = 0; t < signal.columns; t += piece)
        effcode_talker_counter_feed(counter, frames + t * signal.rows,
                                    MIN(piece, signal.columns - t));
}

static guint count(EffcodeMatrix signal, guint rate)
{
    g_autoptr(EffcodeTalkerCounter) counter = new_counter(NULL, signal.rows, rate);
    feed(counter, signal, signal.columns);
    return effcode_talker_counter_count(counter, NULL);
}

/* row = gain * row + offset */
static void adjust(EffcodeMatrix signal, gsize row, float gain, float offset)
{
    for (gsize t = 0; t < signal.columns; t++)
        effcode_matrix_row(signal, row)[t] = gain * effcode_matrix_row(signal, row)[t] + offset;
}

/* The sources in a room that depends on their number alone, with noise 34 dB under a talker. */
static EffcodeMatrix record(EffcodeMatrix sources, guint n_mics, guint rate, guint32 seed)
{
    g_autoptr(EcFilterBank) room = test_room_mix(n_mics, sources.rows, rate, RT60, 1);
    g_auto(EffcodeMatrix) noise = test_noise(n_mics, sources.columns, 1e-3, seed);
    const EffcodeMatrix mix = test_filter(room, sources);
    for (gsize mic = 0; mic < n_mics; mic++) {
        for (gsize t = 0; t < mix.columns; t++)
            effcode_matrix_row(mix, mic)[t] += effcode_matrix_row(noise, mic)[t];
    }
    return mix;
}

static EffcodeMatrix record_talkers(guint n_talkers, guint n_mics, guint rate)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(n_talkers, (gsize)12 * rate, rate, n_mics);
    return record(talkers, n_mics, rate, 2);
}

static void test_rooms(void)
{
    static const guint scenes[][3] = {{1, 2, RATE}, {2, 2, RATE},  {1, 6, RATE}, {2, 4, RATE},
                                      {3, 3, RATE}, {3, 5, 11025}, {2, 3, 44100}};
    for (gsize i = 0; i < G_N_ELEMENTS(scenes); i++) {
        g_auto(EffcodeMatrix) mix = record_talkers(scenes[i][0], scenes[i][1], scenes[i][2]);
        g_assert_cmpuint(count(mix, scenes[i][2]), ==, scenes[i][0]);
    }
}

static void test_flawless_mixes_without_delay(void)
{
    for (guint n_talkers = 2; n_talkers <= 6; n_talkers++) {
        g_auto(EffcodeMatrix) talkers = test_talkers(n_talkers, 8 * SECOND, RATE, 3);
        g_autoptr(EcFilterBank) matrix = test_matrix_mix(6, n_talkers, 4);
        g_auto(EffcodeMatrix) mix = test_filter(matrix, talkers);
        g_assert_cmpuint(count(mix, RATE), ==, n_talkers);
    }
}

static void test_a_quiet_talker(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, 10 * SECOND, RATE, 5);
    adjust(talkers, 1, 0.18F, 0);
    g_auto(EffcodeMatrix) mix = record(talkers, 4, RATE, 6);
    g_assert_cmpuint(count(mix, RATE), ==, 2);
}

static void test_turns(void)
{
    const gsize turn = 2 * SECOND;
    g_auto(EffcodeMatrix) talkers = test_talkers(3, 9 * turn, RATE, 7);
    for (gsize t = 0; t < talkers.columns; t++) {
        for (gsize talker = 0; talker < talkers.rows; talker++)
            effcode_matrix_row(talkers, talker)[t] *= t / turn % talkers.rows == talker ? 1 : 0;
    }
    g_auto(EffcodeMatrix) mix = record(talkers, 5, RATE, 8);
    g_assert_cmpuint(count(mix, RATE), ==, 3);
}

static void test_steady_noise_is_no_talker(void)
{
    g_auto(EffcodeMatrix) sources = test_talkers(2, 8 * SECOND, RATE, 9);
    g_auto(EffcodeMatrix) fan = test_noise(1, sources.columns, 0.03, 10);
    effcode_matrix_copy(effcode_matrix_rows(sources, 1, 1), fan);
    g_auto(EffcodeMatrix) mix = record(sources, 3, RATE, 11);
    g_assert_cmpuint(count(mix, RATE), ==, 1);
}

/* One talker speaks for four times as long as is kept, and the other only for 5 s near the end. */
static void test_a_late_talker(void)
{
    g_autoptr(EffcodeTalkerCounter) counter = new_counter(NULL, 3, RATE);
    for (guint part = 0; part < 32; part++) {
        g_auto(EffcodeMatrix) talkers = test_talkers(2, 5 * SECOND, RATE, part);
        adjust(talkers, part == 24 ? 0 : 1, 0, 0);
        g_auto(EffcodeMatrix) mix = record(talkers, 3, RATE, part);
        if (part == 24)
            g_assert_cmpuint(effcode_talker_counter_count(counter, NULL), ==, 1);
        feed(counter, mix, 1237);
    }
    g_assert_cmpuint(effcode_talker_counter_count(counter, NULL), ==, 2);
}

static void test_flaws_change_nothing(void)
{
    g_auto(EffcodeMatrix) mix = record_talkers(2, 4, RATE);
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(mix.rows, 60 * SECOND);
    g_autoptr(EffcodeTalkerCounter) counter = new_counter(NULL, mix.rows, RATE);

    adjust(mix, 0, -0.1F, 0);
    adjust(mix, 1, 1, 0.2F);
    effcode_matrix_row(mix, 2)[SECOND] = NAN;
    effcode_matrix_row(mix, 3)[2 * SECOND] = INFINITY;
    feed(counter, mix, 1);
    feed(counter, silence, silence.columns);
    g_assert_cmpuint(effcode_talker_counter_count(counter, NULL), ==, 2);
}

static void test_only_usable_microphones_count(void)
{
    g_auto(EffcodeMatrix) mix = record_talkers(4, 4, RATE);
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.n_mics = 3;
    memcpy(params.mics, (guint[]){3, 0, 2}, 3 * sizeof(guint));
    g_autoptr(EffcodeTalkerCounter) counter = new_counter(&params, mix.rows, RATE);
    feed(counter, mix, SECOND);
    g_assert_cmpuint(effcode_talker_counter_count(counter, NULL), ==, 3);

    /* At a rate that is not sound's, the count is that of the usable channels. */
    adjust(mix, 1, 0, 0);
    g_assert_cmpuint(count(mix, 250), ==, 3);
    effcode_matrix_copy(effcode_matrix_rows(mix, 2, 1), effcode_matrix_rows(mix, 0, 1));
    g_assert_cmpuint(count(mix, RATE), ==, 2);
}

static void test_nothing_to_count_by_loses_nothing(void)
{
    g_auto(EffcodeMatrix) mix = record_talkers(1, 3, RATE);
    g_auto(EffcodeMatrix) noises = test_noise(2, 8 * SECOND, 0.05, 12);
    g_auto(EffcodeMatrix) steady = record(noises, 3, RATE, 13);
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(3, 4 * SECOND);
    g_autoptr(EffcodeTalkerCounter) unfed = new_counter(NULL, 3, RATE);

    gboolean counted = TRUE;
    g_assert_cmpuint(effcode_talker_counter_count(unfed, &counted), ==, 3);
    g_assert_false(counted);
    g_assert_cmpuint(count(effcode_matrix_columns(mix, 0, SECOND), RATE), ==, 3);
    g_assert_cmpuint(count(steady, RATE), ==, 3);
    g_assert_cmpuint(count(silence, RATE), ==, 3);
    g_assert_cmpuint(count(effcode_matrix_rows(mix, 0, 1), RATE), ==, 1);
}

static void test_bad_settings(void)
{
    g_autoptr(GError) error = NULL;
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.n_mics = 2;
    params.mics[1] = 2;

    g_assert_null(effcode_talker_counter_new(
        &params, (EffcodeAudioInput){.rate = RATE, .n_channels = 2}, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT);
    g_assert_null(
        effcode_talker_counter_new(NULL, (EffcodeAudioInput){.rate = 0, .n_channels = 2}, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/talkers/rooms", test_rooms);
    g_test_add_func("/talkers/flawless-mixes-without-delay", test_flawless_mixes_without_delay);
    g_test_add_func("/talkers/a-quiet-talker", test_a_quiet_talker);
    g_test_add_func("/talkers/turns", test_turns);
    g_test_add_func("/talkers/steady-noise-is-no-talker", test_steady_noise_is_no_talker);
    g_test_add_func("/talkers/a-late-talker", test_a_late_talker);
    g_test_add_func("/talkers/flaws-change-nothing", test_flaws_change_nothing);
    g_test_add_func("/talkers/only-usable-microphones-count", test_only_usable_microphones_count);
    g_test_add_func("/talkers/nothing-to-count-by", test_nothing_to_count_by_loses_nothing);
    g_test_add_func("/talkers/bad-settings", test_bad_settings);
    return g_test_run();
}
