#include <effcode/separator.h>

#include <math.h>

#include "audio/select.h"
#include "stats/speaking.h"
#include "support/scenes.h"
#include "support/scores.h"

#define RATE 8000

/* Chooses source 1 after `change_at` frames, which must be a multiple of `piece`. */
static EffcodeMatrix run(EffcodeMatrix sources, int choice, gboolean look_ahead, gsize piece,
                         gsize change_at)
{
    g_autoptr(EcWorkers) workers = ec_workers_new(1);
    EcStage *stage = ec_select_new(sources.rows, RATE, choice, look_ahead, workers);
    const EffcodeMatrix out = effcode_matrix_new(1 + sources.rows, sources.columns + stage->delay);
    gsize n_out = 0;

    for (gsize t = 0; t < sources.columns; t += piece) {
        const gsize n = MIN(piece, sources.columns - t);
        if (t == change_at)
            ec_select_choose(stage, 1);
        n_out += stage->class->process(stage, effcode_matrix_columns(sources, t, n),
                                       effcode_matrix_columns(out, n_out, n + stage->delay));
        g_assert_cmpuint(t + n - n_out, <=, stage->delay);
    }
    n_out += stage->class->drain(stage, effcode_matrix_columns(out, n_out, stage->delay));
    g_assert_cmpuint(n_out, ==, sources.columns);
    stage->class->free(stage);
    const EffcodeMatrix given = effcode_matrix_columns(out, 0, n_out);
    g_assert_cmpfloat(test_max_difference(effcode_matrix_rows(given, 1, sources.rows), sources), ==,
                      0);
    return effcode_matrix_rows(given, 0, 1);
}

static void assert_gives(EffcodeMatrix out, EffcodeMatrix sources, guint source, double from,
                         double to)
{
    const gsize first = (gsize)(from * RATE);
    const gsize n = (gsize)(to * RATE) - first;
    const EffcodeMatrix wanted = effcode_matrix_rows(sources, source, 1);
    g_assert_cmpfloat(test_max_difference(effcode_matrix_columns(out, first, n),
                                          effcode_matrix_columns(wanted, first, n)),
                      ==, 0);
}

static void test_change_fades(void)
{
    g_auto(EffcodeMatrix) sources = effcode_matrix_new(2, RATE);
    for (gsize t = 0; t < RATE; t++) {
        effcode_matrix_row(sources, 0)[t] = -1;
        effcode_matrix_row(sources, 1)[t] = 1;
    }
    g_auto(EffcodeMatrix) out = run(sources, 0, FALSE, 37, 3700);
    assert_gives(out, sources, 0, 0, 0.46);
    assert_gives(out, sources, 1, 0.52, 1);
    g_assert_cmpfloat(test_max_difference(effcode_matrix_columns(out, 0, RATE - 1),
                                          effcode_matrix_columns(out, 1, RATE - 1)),
                      <, 0.01);
}

/* For each second: source 1 speaks, nobody does, then 0 speaks, and 1 joins in about as loud. */
static const gboolean turns[][2] = {{0, 0}, {0, 1}, {0, 1}, {0, 0}, {0, 0}, {1, 0}, {1, 1}, {1, 1}};

/* Each talker leaks into the other at -14 dB. Source 2 is a fan, louder than both. */
static EffcodeMatrix new_conversation(void)
{
    const EffcodeMatrix sources = test_noise(3, G_N_ELEMENTS(turns) * RATE, 1e-3, 1);
    g_auto(EffcodeMatrix) talkers = test_talkers(2, sources.columns, RATE, 2);
    for (gsize t = 0; t < sources.columns; t++) {
        for (gsize talker = 0; talker < 2; talker++) {
            const float said = turns[t / RATE][talker] ? effcode_matrix_row(talkers, talker)[t] : 0;
            effcode_matrix_row(sources, talker)[t] += said;
            effcode_matrix_row(sources, 1 - talker)[t] += 0.2F * said;
        }
        effcode_matrix_row(sources, 2)[t] *= 60;
    }
    return sources;
}

static void test_who_speaks(void)
{
    g_auto(EffcodeMatrix) sources = new_conversation();
    EcSpeaking *detector = ec_speaking_new(RATE, sources.rows);
    for (gsize quarter = 0; quarter < 4 * G_N_ELEMENTS(turns); quarter++) {
        const guint32 speaking = ec_speaking_feed(
            detector, effcode_matrix_columns(sources, quarter * RATE / 4, RATE / 4));
        if (quarter % 4 == 3)
            g_assert_cmphex(speaking, ==, turns[quarter / 4][0] | turns[quarter / 4][1] << 1);
    }
    ec_speaking_free(detector);
}

static void test_follows_the_speaker(void)
{
    g_auto(EffcodeMatrix) sources = new_conversation();
    for (gboolean look_ahead = FALSE; look_ahead <= TRUE; look_ahead++) {
        const double lateness = look_ahead ? 0 : 0.2;
        g_auto(EffcodeMatrix) out =
            run(sources, EFFCODE_SELECT_SPEAKING, look_ahead, sources.columns, G_MAXSIZE);
        assert_gives(out, sources, 1, 1 + lateness, 4.8);
        assert_gives(out, sources, 0, 5 + lateness, 6);

        g_auto(EffcodeMatrix) again =
            run(sources, EFFCODE_SELECT_SPEAKING, look_ahead, 7, G_MAXSIZE);
        g_assert_cmpfloat(test_max_difference(again, out), ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/select/change-fades", test_change_fades);
    g_test_add_func("/select/follows-the-speaker", test_follows_the_speaker);
    g_test_add_func("/select/who-speaks", test_who_speaks);
    return g_test_run();
}
