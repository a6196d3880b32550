#include <effcode/activity.h>
#include <math.h>

#define RATE 8000

/* In tenths of the scene's length. The two talkers overlap. */
static const EffcodeTurn turns[] = {{1, 5}, {4, 8}};

/* Five harmonics, in syllables. */
static double voice(guint talker, double time, double tenth)
{
    if (time < turns[talker].start * tenth || time >= turns[talker].end * tenth)
        return 0;
    double sum = 0;
    for (int harmonic = 1; harmonic <= 5; harmonic++)
        sum += sin(2 * G_PI * harmonic * (talker == 0 ? 190 : 330) * time);
    return 0.1 * sum * (1 + 0.5 * sin(2 * G_PI * 4 * time));
}

/* A talker, a quieter talker, and background. Each has leakage from the others at -15 dB. */
static EffcodeSpectrogram *analyse_scene(double tenth)
{
    const double leak = 0.18;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    EffcodeSpectrogram *sources = effcode_spectrogram_new(RATE, 3);
    for (gsize t = 0; t < (gsize)(10 * tenth * RATE); t++) {
        const double loud = voice(0, (double)t / RATE, tenth);
        const double quiet = 0.4 * voice(1, (double)t / RATE, tenth);
        const double noise = g_rand_double_range(random, -0.02, 0.02);
        const float frame[] = {loud + leak * (quiet + noise), quiet + leak * (loud + noise),
                               noise + leak * (loud + quiet)};
        effcode_spectrogram_feed(sources, frame, 1);
    }
    effcode_spectrogram_finish(sources);
    return sources;
}

static void test_turns(gconstpointer seconds)
{
    const double tenth = GPOINTER_TO_UINT(seconds) / 10.0;
    g_autoptr(EffcodeSpectrogram) sources = analyse_scene(tenth);
    for (guint talker = 0; talker < 2; talker++) {
        g_autoptr(GArray) found = effcode_activity_find_turns(sources, talker);
        g_assert_cmpuint(found->len, ==, 1);
        const EffcodeTurn turn = g_array_index(found, EffcodeTurn, 0);
        g_assert_cmpfloat_with_epsilon(turn.start, turns[talker].start * tenth, 0.15);
        g_assert_cmpfloat_with_epsilon(turn.end, turns[talker].end * tenth, 0.15);
    }
    g_autoptr(GArray) background = effcode_activity_find_turns(sources, 2);
    g_assert_cmpuint(background->len, ==, 0);
}

/* The second channel has only the first's echo, at -10 dB, fading by 60 dB in a second. */
static void test_echo(void)
{
    g_autoptr(EffcodeSpectrogram) sources = effcode_spectrogram_new(RATE, 2);
    for (gsize t = 0; t < 3 * RATE; t++) {
        const double time = (double)t / RATE;
        const double tone = time < 1 ? 0 : 0.5 * sin(2 * G_PI * 400 * time);
        const float frame[] = {time < 2 ? tone : 0, 0.3 * tone * pow(10, -3 * fmax(time - 2, 0))};
        effcode_spectrogram_feed(sources, frame, 1);
    }
    effcode_spectrogram_finish(sources);
    for (guint channel = 0; channel < 2; channel++) {
        g_autoptr(GArray) found = effcode_activity_find_turns(sources, channel);
        g_assert_cmpuint(found->len, ==, channel == 0);
    }
}

static void test_empty(void)
{
    g_autoptr(EffcodeSpectrogram) sources = effcode_spectrogram_new(RATE, 2);
    effcode_spectrogram_finish(sources);
    g_autoptr(GArray) found = effcode_activity_find_turns(sources, 1);
    g_assert_cmpuint(found->len, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/activity/short", GUINT_TO_POINTER(5), test_turns);
    g_test_add_data_func("/activity/merged-columns", GUINT_TO_POINTER(90), test_turns);
    g_test_add_func("/activity/echo", test_echo);
    g_test_add_func("/activity/empty", test_empty);
    return g_test_run();
}
