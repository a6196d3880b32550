#include <effcode/error.h>
#include <effcode/runtime.h>
#include <effcode/separator.h>

#include <math.h>

#include "support/files.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 8000
#define LENGTH (6 * RATE)

/* dB. Every method passes this on a mix without delay; the microphones score about 0. */
#define SEPARATED 15

typedef struct {
    EffcodeMatrix mics;
    EffcodeMatrix images; /* the sources at microphone 0 */
} Scene;

static Scene new_scene(guint n_mics, guint32 seed)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, LENGTH, RATE, seed);
    g_autoptr(EcFilterBank) mix = test_matrix_mix(n_mics, 2, 1);
    return (Scene){test_filter(mix, talkers), test_images(mix, talkers, 0)};
}

static void clear_scene(Scene *scene)
{
    effcode_matrix_clear(&scene->mics);
    effcode_matrix_clear(&scene->images);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, clear_scene)

static EffcodeSeparatorParams params_for(gconstpointer method)
{
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.method = GPOINTER_TO_UINT(method);
    params.reference = EFFCODE_REFERENCE_FIRST;
    params.stream.n_threads = 1;
    return params;
}

static EffcodeSeparator *new_separator(const EffcodeSeparatorParams *params, guint n_channels)
{
    g_autoptr(GError) error = NULL;
    EffcodeSeparator *separator = effcode_separator_new(
        params, (EffcodeAudioInput){.rate = RATE, .n_channels = n_channels}, &error);
    g_assert_no_error(error);
    return separator;
}

static EffcodeMatrix run(EffcodeSeparator *separator, EffcodeMatrix mics)
{
    return test_run_stream(effcode_separator_get_stream(separator), mics, 4000);
}

static EffcodeMatrix separate(const EffcodeSeparatorParams *params, EffcodeMatrix mics)
{
    g_autoptr(EffcodeSeparator) separator = new_separator(params, mics.rows);
    return run(separator, mics);
}

static void assert_separated(const Scene *scene, EffcodeMatrix output)
{
    g_assert_cmpfloat(test_best_si_sdr(scene->images, output, NULL), >, SEPARATED);
}

/* For every method */

static void test_separates(gconstpointer method)
{
    g_auto(Scene) scene = new_scene(2, 1);
    EffcodeSeparatorParams params = params_for(method);
    g_auto(EffcodeMatrix) output = separate(&params, scene.mics);
    assert_separated(&scene, output);

    /* Projected back, the sources add up to the microphone. */
    g_autoptr(EcFilterBank) adder =
        ec_filter_bank_new_from_matrix((EffcodeMatrix){(float[]){1, 1}, 1, 2, 2});
    g_auto(EffcodeMatrix) sum = test_filter(adder, output);
    const EffcodeMatrix first_mic = effcode_matrix_rows(scene.mics, 0, 1);
    g_assert_cmpfloat(test_max_difference(sum, first_mic), <, 0.2 * test_peak(first_mic));
}

static void test_reproducible(gconstpointer method)
{
    g_auto(Scene) scene = new_scene(3, 1);
    EffcodeSeparatorParams params = params_for(method);
    params.n_sources = 2;
    params.stream.latency = 3000;
    g_auto(EffcodeMatrix) output = separate(&params, scene.mics);

    params.stream.n_threads = 3;
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 3);
    EffcodeAudioStream *stream = effcode_separator_get_stream(separator);
    g_auto(EffcodeMatrix) again = test_run_stream(stream, scene.mics, 13);
    g_assert_cmpfloat(test_max_difference(again, output), ==, 0);

    effcode_audio_stream_reset(stream);
    g_assert_false(effcode_audio_stream_has_model(stream));
    g_auto(EffcodeMatrix) afresh = test_run_stream(stream, scene.mics, 0);
    g_assert_cmpfloat(test_max_difference(afresh, output), ==, 0);
}

static void test_saved_model(gconstpointer method)
{
    g_autofree char *path = test_path("model.safetensors");
    g_auto(Scene) scene = new_scene(3, 1);
    g_auto(Scene) other = new_scene(3, 2);
    EffcodeSeparatorParams params = params_for(method);
    params.n_sources = 2;
    g_autoptr(EffcodeSeparator) teacher = new_separator(&params, 3);
    g_auto(EffcodeMatrix) output = run(teacher, scene.mics);
    g_assert_true(effcode_audio_stream_save(effcode_separator_get_stream(teacher), path, NULL));
    guint order[2];
    test_best_si_sdr(scene.images, output, order);

    for (gboolean learn = FALSE; learn <= TRUE; learn++) {
        EffcodeSeparatorParams open = effcode_separator_defaults();
        open.model = path;
        open.stream.learn = learn;
        g_autoptr(EffcodeSeparator) pupil = new_separator(&open, 3);
        g_assert_cmpint(effcode_separator_get_status(pupil).method, ==,
                        effcode_separator_get_status(teacher).method);
        g_assert_true(learn || effcode_audio_stream_get_latency(
                                   effcode_separator_get_stream(pupil)) < 2 * RATE);

        g_auto(EffcodeMatrix) applied = run(pupil, other.mics);
        guint found[2];
        g_assert_cmpfloat(test_best_si_sdr(effcode_matrix_columns(other.images, 0, RATE),
                                           effcode_matrix_columns(applied, 0, RATE), found),
                          >, SEPARATED);
        g_assert_cmpmem(found, sizeof found, order, sizeof order);
    }
}

static void test_silence(gconstpointer method)
{
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(2, LENGTH);
    const EffcodeSeparatorParams params = params_for(method);
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 2);
    g_auto(EffcodeMatrix) output = run(separator, silence);
    g_assert_cmpfloat(test_peak(output), ==, 0);
    g_assert_false(effcode_audio_stream_has_model(effcode_separator_get_stream(separator)));
}

static void test_short(gconstpointer method)
{
    g_auto(Scene) scene = new_scene(2, 1);
    const EffcodeSeparatorParams params = params_for(method);
    for (gsize length = 0; length < RATE; length = 3 * length + 1) {
        const EffcodeMatrix mics = effcode_matrix_columns(scene.mics, 500, length);
        g_auto(EffcodeMatrix) output = separate(&params, mics);
        g_assert_cmpfloat(test_peak(output), <, 10);
    }
}

typedef float (*Spoiler)(float sample, gsize channel, gsize t);

static float mute(G_GNUC_UNUSED float sample, G_GNUC_UNUSED gsize channel, G_GNUC_UNUSED gsize t)
{
    return 0;
}

static float clip(float sample, G_GNUC_UNUSED gsize channel, G_GNUC_UNUSED gsize t)
{
    return CLAMP(sample, -0.15F, 0.15F);
}

static float offset(float sample, gsize channel, G_GNUC_UNUSED gsize t)
{
    return sample + (channel == 0 ? 0.4F : -0.1F);
}

static float corrupt(float sample, gsize channel, gsize t)
{
    const float bad[] = {NAN, INFINITY, -INFINITY, 1e30F};
    return (t + channel) % 9001 == 0 ? bad[t / 9001 % G_N_ELEMENTS(bad)] : sample;
}

static float destroy(G_GNUC_UNUSED float sample, G_GNUC_UNUSED gsize channel, G_GNUC_UNUSED gsize t)
{
    return NAN;
}

static EffcodeMatrix spoil(EffcodeMatrix signal, Spoiler spoiler)
{
    const EffcodeMatrix spoiled = effcode_matrix_new(signal.rows, signal.columns);
    for (gsize row = 0; row < signal.rows; row++) {
        for (gsize t = 0; t < signal.columns; t++)
            effcode_matrix_row(spoiled, row)[t] =
                spoiler(effcode_matrix_row(signal, row)[t], row, t);
    }
    return spoiled;
}

static void test_flawed_recordings(gconstpointer method)
{
    const Spoiler spoilers[] = {clip, offset, corrupt};
    const EffcodeSeparatorParams params = params_for(method);
    g_auto(Scene) scene = new_scene(2, 1);
    for (gsize i = 0; i < G_N_ELEMENTS(spoilers); i++) {
        g_auto(EffcodeMatrix) spoiled = spoil(scene.mics, spoilers[i]);
        g_auto(EffcodeMatrix) output = separate(&params, spoiled);
        assert_separated(&scene, output);
    }
}

static void test_model_survives(gconstpointer method)
{
    const Spoiler spoilers[] = {mute, destroy, offset, corrupt};
    const EffcodeSeparatorParams params = params_for(method);
    g_auto(Scene) scene = new_scene(2, 1);
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 2);
    g_auto(EffcodeMatrix) first = run(separator, scene.mics);

    for (gsize i = 0; i <= G_N_ELEMENTS(spoilers); i++) {
        g_auto(EffcodeMatrix) spoiled = i < G_N_ELEMENTS(spoilers) ? spoil(scene.mics, spoilers[i])
                                                                   : test_noise(2, 50, 0.05, 1);
        g_auto(EffcodeMatrix) output = run(separator, spoiled);
        g_assert_cmpfloat(test_peak(output), <, 10);
    }
    effcode_audio_stream_set_learn(effcode_separator_get_stream(separator), FALSE);
    g_auto(EffcodeMatrix) last = run(separator, scene.mics);
    assert_separated(&scene, last);
}

static void test_live(gconstpointer method)
{
    const EffcodeSeparatorParams params = params_for(method);
    g_auto(Scene) scene = new_scene(2, 1);
    g_auto(EffcodeMatrix) mics = spoil(scene.mics, offset);
    g_autoptr(EffcodeSeparator) separator =
        effcode_separator_new(&params, (EffcodeAudioInput){RATE, 2, .live = TRUE}, NULL);
    g_auto(EffcodeMatrix) output = run(separator, mics);

    g_assert_cmpuint(effcode_audio_stream_get_latency(effcode_separator_get_stream(separator)), <,
                     RATE / 2);
    g_assert_cmpfloat(test_best_si_sdr(effcode_matrix_columns(scene.images, 4 * RATE, 2 * RATE),
                                       effcode_matrix_columns(output, 4 * RATE, 2 * RATE), NULL),
                      >, 10);
}

/* What the methods share */

static void test_mics_and_select(void)
{
    g_auto(Scene) scene = new_scene(2, 1);
    g_auto(EffcodeMatrix) channels = test_noise(4, LENGTH, 0.1, 1);
    effcode_matrix_copy(effcode_matrix_rows(channels, 3, 1), effcode_matrix_rows(scene.mics, 0, 1));
    effcode_matrix_copy(effcode_matrix_rows(channels, 1, 1), effcode_matrix_rows(scene.mics, 1, 1));
    EffcodeSeparatorParams params = params_for(GUINT_TO_POINTER(EFFCODE_SEPARATOR_SOBI));
    g_auto(EffcodeMatrix) all = separate(&params, scene.mics);

    params.n_mics = 2;
    params.mics[0] = 3;
    params.mics[1] = 1;
    params.select = 1;
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 4);
    g_auto(EffcodeMatrix) one = run(separator, channels);
    g_assert_cmpfloat(test_max_difference(one, effcode_matrix_rows(all, 1, 1)), ==, 0);
    g_assert_cmpuint(effcode_separator_get_status(separator).heard_at[1], ==, 3);

    g_assert_false(effcode_separator_select(separator, 2, NULL));
    g_assert_false(effcode_separator_select(separator, EFFCODE_SELECT_ALL, NULL));
    g_assert_true(effcode_separator_select(separator, 0, NULL));
    g_auto(EffcodeMatrix) other = run(separator, channels);
    g_assert_cmpfloat(test_si_sdr(all.data, other.data, LENGTH), >, 30);
}

/* Channel 0 is dead, and each talker has one of the others, at very different gains. */
static void test_own_microphones(gconstpointer method)
{
    float gains[] = {0, 0, 0.2F, 0.03F, 0.6F, 3};
    g_autoptr(EcFilterBank) mix = ec_filter_bank_new_from_matrix((EffcodeMatrix){gains, 3, 2, 2});
    g_auto(EffcodeMatrix) talkers = test_talkers(2, LENGTH, RATE, 1);
    g_auto(EffcodeMatrix) mics = test_filter(mix, talkers);
    EffcodeSeparatorParams params = params_for(method);
    params.n_sources = 2;
    params.reference = EFFCODE_REFERENCE_AUTO;
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 3);
    g_auto(EffcodeMatrix) output = run(separator, mics);

    for (guint talker = 0; talker < 2; talker++) {
        g_auto(EffcodeMatrix) images = test_images(mix, talkers, 1 + talker);
        const EffcodeMatrix wanted = effcode_matrix_rows(images, talker, 1);
        g_assert_cmpuint(effcode_separator_get_status(separator).heard_at[talker], ==, 1 + talker);
        g_assert_cmpfloat(test_max_difference(effcode_matrix_rows(output, talker, 1), wanted), <,
                          0.2 * test_peak(wanted));
    }
}

static void test_passes_through_unlearned(void)
{
    g_auto(Scene) scene = new_scene(3, 1);
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.n_sources = 2;
    params.stream.learn = FALSE;
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 3);
    g_auto(EffcodeMatrix) output = run(separator, scene.mics);
    g_autofree char *path = test_path("nothing");

    g_assert_cmpfloat(test_max_difference(output, effcode_matrix_rows(scene.mics, 0, 2)), <, 1e-5);
    g_assert_false(effcode_audio_stream_save(effcode_separator_get_stream(separator), path, NULL));
    g_assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

/* Zero is a valid value of every setting but `memory`. */
static void assert_refused(EffcodeSeparatorParams params, guint rate, guint n_channels, int code,
                           const char *reason)
{
    g_autoptr(GError) error = NULL;
    if (params.stream.memory == 0)
        params.stream.memory = 60;
    g_assert_null(effcode_separator_new(
        &params, (EffcodeAudioInput){.rate = rate, .n_channels = n_channels}, &error));
    g_assert_error(error, EFFCODE_ERROR, code);
    test_assert_holds(error->message, reason);
}

static void test_refusals(void)
{
    typedef EffcodeSeparatorParams Params;
    const int input = EFFCODE_ERROR_INPUT;
    const int settings = EFFCODE_ERROR_SETTINGS;
    const int limit = EFFCODE_ERROR_LIMIT;
    const EffcodeSeparatorMethod sobi = EFFCODE_SEPARATOR_SOBI;

    assert_refused((Params){0}, RATE, 1, input, "mono");
    assert_refused((Params){0}, 0, 2, input, "rate");
    assert_refused((Params){0}, RATE, 33, limit, "33 channels");
    assert_refused((Params){0}, 768001, 2, limit, "resample");
    assert_refused((Params){.n_sources = 3}, RATE, 2, input, "3 sources cannot");
    assert_refused((Params){.n_mics = 1}, RATE, 2, settings, "mono");
    assert_refused((Params){.n_mics = 2, .mics = {0, 2}}, RATE, 2, input, "channel 2");
    assert_refused((Params){.n_mics = 2, .mics = {1, 1}}, RATE, 2, settings, "twice");
    assert_refused((Params){.n_mics = 33}, RATE, 2, limit, "mics");
    assert_refused((Params){.method = sobi, .n_lags = 1}, RATE, 2, settings, "lag of 0");
    assert_refused((Params){.method = sobi, .n_lags = 1, .lags = {G_MAXUINT}}, RATE, 2, settings,
                   "lag of");
    assert_refused((Params){.method = sobi, .n_lags = 2, .lags = {4, 4}}, RATE, 2, settings,
                   "twice");
    assert_refused((Params){.n_lags = 1, .lags = {4}}, RATE, 2, settings, "amuse and sobi");
    assert_refused((Params){.select = 2}, RATE, 2, settings, "select is 2");
    assert_refused((Params){.select = -3}, RATE, 2, settings, "select is -3");
    assert_refused((Params){.method = 99}, RATE, 2, settings, "method");
    assert_refused((Params){.stream.memory = NAN}, RATE, 2, settings, "memory");
    assert_refused((Params){.stream.latency = -0.5}, RATE, 2, settings, "latency");
    assert_refused((Params){.stream = {TRUE, .latency = 30000}, .method = sobi}, 768000, 32, limit,
                   "too much memory");
}

static void test_largest_input(void)
{
    const EffcodeSeparatorParams params = params_for(GUINT_TO_POINTER(EFFCODE_SEPARATOR_SOBI));
    const EffcodeAudioInput input = {.rate = EFFCODE_MAX_RATE, .n_channels = EFFCODE_MAX_CHANNELS};
    g_autoptr(EffcodeSeparator) separator = effcode_separator_new(&params, input, NULL);
    g_assert_cmpuint(effcode_audio_stream_get_latency(effcode_separator_get_stream(separator)), <,
                     input.rate);
}

static void test_model_must_fit(void)
{
    typedef EffcodeSeparatorParams Params;
    g_autofree char *path = test_path("model.safetensors");
    g_auto(Scene) scene = new_scene(2, 1);
    const Params params = params_for(GUINT_TO_POINTER(EFFCODE_SEPARATOR_SOBI));
    g_autoptr(EffcodeSeparator) separator = new_separator(&params, 2);
    g_auto(EffcodeMatrix) output = run(separator, scene.mics);
    g_assert_true(effcode_audio_stream_save(effcode_separator_get_stream(separator), path, NULL));

    assert_refused((Params){.model = path}, RATE, 4, EFFCODE_ERROR_MODEL,
                   "2 microphones to 2 sources, and this stream has 4 microphones");
    assert_refused((Params){.model = path, .n_sources = 1}, RATE, 2, EFFCODE_ERROR_MODEL,
                   "1 sources");
    assert_refused((Params){.model = path, .method = EFFCODE_SEPARATOR_ROOM}, RATE, 2,
                   EFFCODE_ERROR_MODEL, "sobi");
    g_assert_true(g_file_set_contents(path, "RIFF....WAVEfmt ", -1, NULL));
    assert_refused((Params){.model = path}, RATE, 2, EFFCODE_ERROR_MODEL, "not a safetensors file");
}

static void add_for_each_method(const char *name, GTestDataFunc test)
{
    for (guint method = 0; effcode_separator_method_name(method) != NULL; method++) {
        g_autofree char *path =
            g_strdup_printf("/separator/%s/%s", effcode_separator_method_name(method), name);
        g_test_add_data_func(path, GUINT_TO_POINTER(method), test);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    add_for_each_method("separates", test_separates);
    add_for_each_method("reproducible", test_reproducible);
    add_for_each_method("saved-model", test_saved_model);
    add_for_each_method("silence", test_silence);
    add_for_each_method("short", test_short);
    add_for_each_method("flawed-recordings", test_flawed_recordings);
    add_for_each_method("model-survives", test_model_survives);
    add_for_each_method("live", test_live);
    add_for_each_method("own-microphones", test_own_microphones);
    g_test_add_func("/separator/mics-and-select", test_mics_and_select);
    g_test_add_func("/separator/passes-through-unlearned", test_passes_through_unlearned);
    g_test_add_func("/separator/refusals", test_refusals);
    g_test_add_func("/separator/largest-input", test_largest_input);
    g_test_add_func("/separator/model-must-fit", test_model_must_fit);
    return g_test_run();
}
