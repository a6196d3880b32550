/* The room method through the separator, on synthetic talkers in synthetic rooms. */
#include <effcode/runtime.h>
#include <effcode/separator.h>

#include <math.h>
#include <string.h>

#include "support/files.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 8000
#define RT60 0.15

typedef struct {
    EffcodeMatrix mics;
    EffcodeMatrix images; /* the sources at microphone 0 */
} Scene;

static void clear_scene(Scene *scene)
{
    effcode_matrix_clear(&scene->mics);
    effcode_matrix_clear(&scene->images);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, clear_scene)

static Scene record(EffcodeMatrix talkers, const EcFilterBank *room)
{
    return (Scene){test_filter(room, talkers), test_images(room, talkers, 0)};
}

static Scene new_scene(guint n_mics, guint n_talkers, gsize seconds, guint32 seed)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(n_talkers, seconds * RATE, RATE, seed);
    g_autoptr(EcFilterBank) room = test_room_mix(n_mics, n_talkers, RATE, RT60, 1);
    return record(talkers, room);
}

static EffcodeMatrix during(EffcodeMatrix signal, gsize first_second, gsize end_second)
{
    return effcode_matrix_columns(signal, first_second * RATE, (end_second - first_second) * RATE);
}

static EffcodeSeparatorParams params_for(guint n_sources, double latency)
{
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.n_sources = n_sources;
    params.reference = EFFCODE_REFERENCE_FIRST;
    params.stream.latency = latency;
    return params;
}

/* Saves the model too, unless `path` is NULL. */
static EffcodeMatrix separate(EffcodeSeparatorParams params, EffcodeMatrix mics,
                              EffcodeSeparatorStatus *status, const char *path)
{
    g_autoptr(EffcodeSeparator) separator = effcode_separator_new(
        &params, (EffcodeAudioInput){.rate = RATE, .n_channels = mics.rows}, NULL);
    EffcodeAudioStream *stream = effcode_separator_get_stream(separator);
    const EffcodeMatrix output = test_run_stream(stream, mics, RATE);
    if (status != NULL)
        *status = effcode_separator_get_status(separator);
    g_assert_true(path == NULL || effcode_audio_stream_save(stream, path, NULL));
    return output;
}

static double score(const Scene *scene, EffcodeMatrix output, gsize first, gsize end, guint *order)
{
    const double db =
        test_best_si_sdr(during(scene->images, first, end), during(output, first, end), order);
    g_test_message("%zu to %zu s: %.1f dB", first, end, db);
    return db;
}

static void test_still_talkers(void)
{
    static const guint shapes[][2] = {{2, 2}, {3, 3}, {4, 2}};
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_auto(Scene) scene = new_scene(shapes[i][0], shapes[i][1], 10, 1);
        EffcodeSeparatorStatus status;
        g_auto(EffcodeMatrix) output =
            separate(params_for(shapes[i][1], -1), scene.mics, &status, NULL);
        g_assert_cmpfloat(score(&scene, output, 0, 10, NULL), >, 15);
        g_assert_cmpint(status.method, ==, EFFCODE_SEPARATOR_ROOM);
        g_assert_null(status.problem);
    }
}

static void test_one_talker_in_noise(void)
{
    g_auto(EffcodeMatrix) sources = test_noise(2, 8 * RATE, 0.04, 1);
    g_auto(EffcodeMatrix) talker = test_talkers(1, sources.columns, RATE, 1);
    g_autoptr(EcFilterBank) room = test_room_mix(2, 2, RATE, RT60, 1);
    effcode_matrix_copy(effcode_matrix_rows(sources, 1, 1), talker);
    g_auto(Scene) scene = record(sources, room);
    g_auto(EffcodeMatrix) output = separate(params_for(1, -1), scene.mics, NULL, NULL);

    g_assert_cmpfloat(test_si_sdr(effcode_matrix_row(scene.images, 1), output.data, output.columns),
                      >, 10);
}

/* Talker 0 changes place after 9 of 20 s. */
static Scene new_move(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, 20 * RATE, RATE, 1);
    g_autoptr(EcFilterBank) places = test_room_mix(2, 3, RATE, RT60, 1);
    g_auto(EffcodeMatrix) parts = effcode_matrix_new(3, talkers.columns);

    effcode_matrix_copy(effcode_matrix_rows(parts, 2, 1), effcode_matrix_rows(talkers, 1, 1));
    effcode_matrix_copy(during(effcode_matrix_rows(parts, 0, 1), 0, 9),
                        during(effcode_matrix_rows(talkers, 0, 1), 0, 9));
    effcode_matrix_copy(during(effcode_matrix_rows(parts, 1, 1), 9, 20),
                        during(effcode_matrix_rows(talkers, 0, 1), 9, 20));
    g_auto(EffcodeMatrix) images = test_images(places, parts, 0);
    g_autoptr(EcFilterBank) by_talker =
        ec_filter_bank_new_from_matrix((EffcodeMatrix){(float[]){1, 1, 0, 0, 0, 1}, 2, 3, 3});
    return (Scene){test_filter(places, parts), test_filter(by_talker, images)};
}

static void test_follows_a_move(gconstpointer latency)
{
    g_auto(Scene) scene = new_move();
    g_auto(EffcodeMatrix) output =
        separate(params_for(2, GPOINTER_TO_INT(latency)), scene.mics, NULL, NULL);
    guint before[2], after[2];

    g_assert_cmpfloat(score(&scene, output, 4, 7, before), >, 10);
    g_assert_cmpfloat(score(&scene, output, 15, 20, after), >, 10);
    g_assert_cmpmem(before, sizeof before, after, sizeof after);
}

/* All speak; then talker 0 alone for several lessons; then nobody; then all again. */
static void test_talkers_keep_their_channels(gconstpointer latency)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(3, 70 * RATE, RATE, 1);
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(3, talkers.columns);
    g_autoptr(EcFilterBank) room = test_room_mix(3, 3, RATE, RT60 / 2, 1);
    effcode_matrix_copy(during(effcode_matrix_rows(talkers, 1, 2), 16, 50),
                        during(effcode_matrix_rows(silence, 1, 2), 16, 50));
    effcode_matrix_copy(during(talkers, 50, 66), during(silence, 50, 66));
    g_auto(Scene) scene = record(talkers, room);
    g_auto(EffcodeMatrix) output =
        separate(params_for(3, GPOINTER_TO_INT(latency)), scene.mics, NULL, NULL);
    guint before[3], after[3];

    g_assert_cmpfloat(score(&scene, output, 12, 16, before), >, 10);
    g_assert_cmpfloat(score(&scene, output, 66, 70, after), >, 10);
    g_assert_cmpmem(before, sizeof before, after, sizeof after);
}

/* Three talkers, of whom turns[i] speaks alone in turn i. */
static Scene new_turns(const guint *turns, gsize n_turns, gsize turn, double rt60)
{
    g_auto(EffcodeMatrix) voices = test_talkers(3, n_turns * turn * RATE, RATE, 1);
    g_auto(EffcodeMatrix) talkers = effcode_matrix_new(3, voices.columns);
    g_autoptr(EcFilterBank) room = test_room_mix(3, 3, RATE, rt60, 1);
    for (gsize i = 0; i < n_turns; i++)
        effcode_matrix_copy(
            during(effcode_matrix_rows(talkers, turns[i], 1), i * turn, (i + 1) * turn),
            during(effcode_matrix_rows(voices, turns[i], 1), i * turn, (i + 1) * turn));
    return record(talkers, room);
}

/* Each speaks alone for longer than a lesson, so that the filters forget the others. */
static void test_long_turns(void)
{
    static const guint turns[] = {0, 1, 2, 0, 2, 1};
    const gsize turn = 14;
    g_auto(Scene) scene = new_turns(turns, G_N_ELEMENTS(turns), turn, RT60);
    g_auto(EffcodeMatrix) output = separate(params_for(3, 10000), scene.mics, NULL, NULL);
    guint first[3], second[3];

    g_assert_cmpfloat(score(&scene, output, 0, 3 * turn, first), >, 10);
    g_assert_cmpfloat(score(&scene, output, 3 * turn, 6 * turn, second), >, 10);
    g_assert_cmpmem(first, sizeof first, second, sizeof second);
}

/* Live, a talker who has been away needs a few seconds, so a turn's second half is scored. */
static void test_long_turns_live(void)
{
    static const guint turns[] = {0, 1, 2, 0, 1};
    const gsize turn = 24;
    g_auto(Scene) scene = new_turns(turns, G_N_ELEMENTS(turns), turn, 2 * RT60);
    g_auto(EffcodeMatrix) hiss = test_noise(3, scene.mics.columns, 2e-4, 1);
    for (gsize i = 0; i < hiss.rows * hiss.stride; i++)
        scene.mics.data[i] += hiss.data[i];
    g_auto(EffcodeMatrix) output = separate(params_for(3, 32), scene.mics, NULL, NULL);
    guint outputs[G_N_ELEMENTS(turns)];

    for (gsize i = 0; i < G_N_ELEMENTS(turns); i++) {
        const Scene alone = {.images = effcode_matrix_rows(scene.images, turns[i], 1)};
        g_assert_cmpfloat(score(&alone, output, i * turn + turn / 2, (i + 1) * turn, &outputs[i]),
                          >, 10);
        for (gsize j = 0; j < i; j++)
            g_assert_cmpint(outputs[i] == outputs[j], ==, turns[i] == turns[j]);
    }
}

/* Talker n has microphone n, and begins at starts[n] s. */
typedef struct {
    float bleed;
    gsize starts[3];
} Tracks;

static const Tracks bleeding_tracks = {0.45F, {0, 14, 14}};
static const Tracks tracks_with_one_dead = {0, {14, 0, 0}};

static void test_outputs_follow_the_mics(gconstpointer data)
{
    const Tracks *tracks = data;
    g_auto(EffcodeMatrix) talkers = test_talkers(3, 26 * RATE, RATE, 1);
    g_autoptr(EcFilterBank) room = test_room_mix(3, 3, RATE, RT60, 1);
    for (gsize row = 0; row < room->taps.rows; row++) {
        for (gsize tap = 0; tap < room->taps.columns && row / 3 != row % 3; tap++)
            effcode_matrix_row(room->taps, row)[tap] *= tracks->bleed;
    }
    for (gsize talker = 0; talker < 3; talker++)
        memset(effcode_matrix_row(talkers, talker), 0,
               tracks->starts[talker] * RATE * sizeof(float));
    g_auto(EffcodeMatrix) mics = test_filter(room, talkers);
    EffcodeSeparatorParams params = params_for(3, 32);
    params.reference = EFFCODE_REFERENCE_AUTO;
    g_auto(EffcodeMatrix) output = separate(params, mics, NULL, NULL);

    for (guint talker = 0; talker < 3; talker++) {
        g_auto(EffcodeMatrix) images = test_images(room, talkers, talker);
        const Scene own = {.images = effcode_matrix_rows(images, talker, 1)};
        guint found = 0;
        const double track = score(&own, effcode_matrix_rows(mics, talker, 1), 22, 26, NULL);
        g_assert_cmpfloat(score(&own, output, 22, 26, &found), >, fmin(track + 3, 30));
        g_assert_cmpuint(found, ==, talker);
    }
}

static void test_polarity_changes_nothing(gconstpointer latency)
{
    const EffcodeSeparatorParams params = params_for(2, GPOINTER_TO_INT(latency));
    g_auto(Scene) scene = new_scene(3, 2, 4, 1);
    g_auto(EffcodeMatrix) output = separate(params, scene.mics, NULL, NULL);
    for (gsize t = 0; t < scene.mics.columns; t++)
        effcode_matrix_row(scene.mics, 1)[t] *= -1;
    g_auto(EffcodeMatrix) inverted = separate(params, scene.mics, NULL, NULL);
    g_assert_cmpfloat(test_max_difference(output, inverted), <, 1e-6);
}

/* At 48 kHz the filters are learned up to 8 kHz. A second difference leaves little but the rest. */
static void test_treble_follows_its_talker(void)
{
    const guint rate = 48000;
    g_auto(EffcodeMatrix) talkers = test_talkers(2, 6 * rate, rate, 1);
    g_autoptr(EcFilterBank) room = test_room_mix(2, 2, rate, RT60 / 2, 1);
    g_autoptr(EcFilterBank) tilt = ec_filter_bank_new(2, 2, 3, 1);
    g_auto(Scene) scene = record(talkers, room);
    const EffcodeSeparatorParams params = params_for(2, 32);
    g_autoptr(EffcodeSeparator) separator =
        effcode_separator_new(&params, (EffcodeAudioInput){.rate = rate, .n_channels = 2}, NULL);
    EffcodeAudioStream *stream = effcode_separator_get_stream(separator);
    g_auto(EffcodeMatrix) output = test_run_stream(stream, scene.mics, 480);
    g_assert_cmpuint(effcode_audio_stream_get_latency(stream), ==, 32 * rate / 1000);

    for (guint row = 0; row < 2; row++)
        memcpy(ec_filter_bank_taps(tilt, row, row), (float[]){-1, 2, -1}, sizeof(float[3]));
    g_auto(EffcodeMatrix) wanted =
        test_filter(tilt, effcode_matrix_columns(scene.images, 3 * rate, 3 * rate));
    g_auto(EffcodeMatrix) got =
        test_filter(tilt, effcode_matrix_columns(output, 3 * rate, 3 * rate));
    g_assert_cmpfloat(test_best_si_sdr(wanted, got, NULL), >, 4); /* equal shares give 0 */
}

static void test_model_serves_any_latency(void)
{
    static const double latencies[] = {-1, 32};
    g_autofree char *path = test_path("room.safetensors");
    g_auto(Scene) scene = new_scene(2, 2, 20, 1);
    g_auto(Scene) other = new_scene(2, 2, 2, 2);

    for (gsize i = 0; i < 2; i++) {
        g_auto(EffcodeMatrix) output =
            separate(params_for(2, latencies[i]), scene.mics, NULL, path);
        guint order[2], found[2];
        g_assert_cmpfloat(score(&scene, output, 16, 20, order), >, 10);
        for (gsize j = 0; j < 4; j++) {
            EffcodeSeparatorParams params = params_for(0, latencies[j % 2]);
            params.model = path;
            params.stream.learn = j / 2;
            g_auto(EffcodeMatrix) applied = separate(params, other.mics, NULL, NULL);
            g_assert_cmpfloat(score(&other, applied, 0, 2, found), >, 10);
            g_assert_cmpmem(found, sizeof found, order, sizeof order);
        }
    }
}

static void assert_problem(EffcodeSeparatorMethod method, EffcodeMatrix mics, const char *text)
{
    EffcodeSeparatorParams params = params_for(2, -1);
    EffcodeSeparatorStatus status;
    params.method = method;
    g_auto(EffcodeMatrix) output = separate(params, mics, &status, NULL);
    g_assert_nonnull(status.problem);
    test_assert_holds(status.problem, text);
}

static void test_says_when_it_fails(void)
{
    g_auto(Scene) two = new_scene(2, 2, 6, 1);
    g_auto(Scene) one = new_scene(2, 1, 6, 1);
    g_auto(EffcodeMatrix) noises = test_noise(8, 6 * RATE, 0.05, 1);
    g_autoptr(EcFilterBank) room = test_room_mix(2, 8, RATE, RT60, 1);
    g_auto(EffcodeMatrix) din = test_filter(room, noises);

    assert_problem(EFFCODE_SEPARATOR_SOBI, two.mics, "cannot undo delays");
    assert_problem(EFFCODE_SEPARATOR_AUTO, one.mics, "only one source");
    assert_problem(EFFCODE_SEPARATOR_AUTO, din, "Separation has failed");
    assert_problem(EFFCODE_SEPARATOR_AUTO, effcode_matrix_rows(noises, 0, 2), "steady noise");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    g_test_add_func("/room/still-talkers", test_still_talkers);
    g_test_add_func("/room/one-talker-in-noise", test_one_talker_in_noise);
    g_test_add_data_func("/room/move/file", GINT_TO_POINTER(-1), test_follows_a_move);
    g_test_add_data_func("/room/move/short", GINT_TO_POINTER(32), test_follows_a_move);
    g_test_add_data_func("/room/channels/file", GINT_TO_POINTER(8000),
                         test_talkers_keep_their_channels);
    g_test_add_data_func("/room/channels/short", GINT_TO_POINTER(32),
                         test_talkers_keep_their_channels);
    g_test_add_func("/room/channels/long-turns", test_long_turns);
    g_test_add_func("/room/channels/long-turns-live", test_long_turns_live);
    g_test_add_data_func("/room/own-mics/bleed", &bleeding_tracks, test_outputs_follow_the_mics);
    g_test_add_data_func("/room/own-mics/dead", &tracks_with_one_dead,
                         test_outputs_follow_the_mics);
    g_test_add_data_func("/room/polarity/file", GINT_TO_POINTER(-1), test_polarity_changes_nothing);
    g_test_add_data_func("/room/polarity/short", GINT_TO_POINTER(32),
                         test_polarity_changes_nothing);
    g_test_add_func("/room/treble-follows-its-talker", test_treble_follows_its_talker);
    g_test_add_func("/room/model-serves-any-latency", test_model_serves_any_latency);
    g_test_add_func("/room/says-when-it-fails", test_says_when_it_fails);
    return g_test_run();
}
