#include <effcode/error.h>
#include <effcode/sync.h>
#include <math.h>
#include <string.h>

#include "support/scenes.h"
#include "support/scores.h"

#define RATE 16000
#define HALF_TAPS 24

/* One channel in memory. */
typedef struct {
    EffcodeMatrix samples;
    guint rate;
    gsize position;
    gsize n_left; /* frames that can be read before a failure; 0 is no limit */
} Tape;

static void tape_clear(Tape *self)
{
    effcode_matrix_clear(&self->samples);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tape, tape_clear)

static gssize read_tape(gpointer data, float *frames, gsize max_frames, GError **error)
{
    Tape *self = data;
    const gsize count = MIN(MIN(max_frames, 1000), self->samples.columns - self->position);
    if (self->n_left > 0 && self->n_left <= count) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "the tape tore");
        return -1;
    }
    self->n_left -= self->n_left > 0 ? count : 0;
    memcpy(frames, self->samples.data + self->position, count * sizeof(float));
    self->position += count;
    return (gssize)count;
}

static gboolean rewind_tape(gpointer data, GError **error G_GNUC_UNUSED)
{
    ((Tape *)data)->position = 0;
    return TRUE;
}

static EffcodeSync *synchronise(Tape **tapes, guint count, guint n_threads, GError **error)
{
    static const char *const names[] = {"a", "b", "c"};
    EffcodeRecording recordings[G_N_ELEMENTS(names)];
    for (guint i = 0; i < count; i++)
        recordings[i] = (EffcodeRecording){names[i],  tapes[i]->rate, 1,       FALSE,
                                           read_tape, rewind_tape,    tapes[i]};
    return effcode_sync_new(recordings, count, n_threads, error);
}

/* A signal between its samples, by a windowed sinc. */
static float interpolate(const float *signal, gsize length, double place)
{
    const gint64 nearest = llround(place);
    const double sine = sin(G_PI * (place - (double)nearest)) / G_PI;
    double sum = 0;
    for (gint64 i = MAX(nearest - HALF_TAPS + 1, 0); i < MIN(nearest + HALF_TAPS, (gint64)length);
         i++) {
        const double distance = place - (double)i;
        const double taper = 1 - distance * distance / (HALF_TAPS * HALF_TAPS);
        const double sinc = distance == 0 ? 1 : ((nearest - i) % 2 == 0 ? sine : -sine) / distance;
        sum += signal[i] * sinc * taper * taper * taper;
    }
    return (float)sum;
}

/* What a device with this clock hears of a microphone, up to the time `end`. */
static Tape record(EffcodeMatrix scene, guint mic, guint rate, EffcodeClock clock, double end)
{
    const double true_rate = rate * (1 + clock.drift * 1e-6);
    const Tape tape = {.samples = effcode_matrix_new(1, (gsize)((end - clock.offset) * true_rate)),
                       .rate = rate};
    for (gsize t = 0; t < tape.samples.columns; t++)
        tape.samples.data[t] = interpolate(effcode_matrix_row(scene, mic), scene.columns,
                                           clock.offset * RATE + (double)t * (RATE / true_rate));
    return tape;
}

static Tape record_plainly(EffcodeMatrix scene, guint mic)
{
    return record(scene, mic, RATE, (EffcodeClock){0}, (double)scene.columns / RATE);
}

/* Two talkers and three microphones. With `turns`, each talker has half of the time. */
static EffcodeMatrix make_scene(double seconds, double rt60, gboolean turns, guint32 seed)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, (gsize)(seconds * RATE), RATE, seed);
    const gsize half = talkers.columns / 2;
    for (gsize n = 0; n < 2 && turns; n++)
        memset(effcode_matrix_row(talkers, n) + n * half, 0, half * sizeof(float));
    g_autoptr(EcFilterBank) room = test_room_mix(3, 2, RATE, rt60, seed);
    return test_filter(room, talkers);
}

/* The offset may be out by the time that sound takes across the array. */
static void assert_clock(const EffcodeSync *sync, guint recording, EffcodeClock truth)
{
    const EffcodeClock found = effcode_sync_get_clock(sync, recording);
    g_assert_cmpfloat_with_epsilon(found.offset, truth.offset, 0.002);
    g_assert_cmpfloat_with_epsilon(found.drift, truth.drift, 0.1);
}

/* Allocates [channels, frames]. */
static EffcodeMatrix read_all(EffcodeSync *sync, guint n_channels)
{
    const gsize length = effcode_sync_get_length(sync);
    g_autofree float *frames = g_new(float, (length + 1) * n_channels);
    g_assert_cmpint(effcode_sync_read(sync, frames, length + 1, NULL), ==, length);
    const EffcodeMatrix all = effcode_matrix_new(n_channels, length);
    for (gsize i = 0; i < length * n_channels; i++)
        effcode_matrix_row(all, i % n_channels)[i / n_channels] = frames[i];
    return all;
}

static void test_devices(void)
{
    const EffcodeClock early = {-60, 100};
    const EffcodeClock late = {1.5, -73.3};
    g_auto(EffcodeMatrix) scene = make_scene(12, 0.1, FALSE, 1);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) b = record(scene, 1, 22050, early, 11);
    g_auto(Tape) c = record(scene, 2, RATE, late, 14);
    c.samples.data[100] = NAN;
    g_autoptr(EffcodeSync) sync = synchronise((Tape *[]){&a, &b, &c}, 3, 1, NULL);
    assert_clock(sync, 1, early);
    assert_clock(sync, 2, late);

    const EffcodeSpan shared = effcode_sync_get_shared(sync);
    g_assert_cmpfloat_with_epsilon((double)shared.first / RATE, 1.5, 0.002);
    g_assert_cmpfloat_with_epsilon((double)shared.end / RATE, 11, 0.002);
    g_auto(EffcodeMatrix) all = read_all(sync, 3);
    g_assert_cmpfloat(test_max_difference(effcode_matrix_rows(all, 0, 1), a.samples), ==, 0);
    g_assert_cmpfloat(test_peak(all), <, 2);

    g_autoptr(EffcodeSync) threaded = synchronise((Tape *[]){&a, &b}, 2, 3, NULL);
    g_assert_cmpfloat(effcode_sync_get_clock(threaded, 1).drift, ==,
                      effcode_sync_get_clock(sync, 1).drift);
}

/* With no way for the sound to go, the second recording must come back as the first. */
static void test_resampling(void)
{
    g_auto(EffcodeMatrix) scene = make_scene(8, 0.05, FALSE, 2);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) b = record(scene, 0, 24000, (EffcodeClock){0, 0.8}, 8);
    g_autoptr(EffcodeSync) sync = synchronise((Tape *[]){&a, &b}, 2, 1, NULL);
    assert_clock(sync, 1, (EffcodeClock){0, 0.8});
    g_auto(EffcodeMatrix) all = read_all(sync, 2);
    g_assert_cmpfloat(test_si_sdr(all.data, effcode_matrix_row(all, 1), all.columns), >, 30);
}

/* In a nearly dead room, the change of talker looks like a step of the clock. */
static void test_turns(void)
{
    const EffcodeClock clock = {-0.7, 20};
    g_auto(EffcodeMatrix) scene = make_scene(12, 0.003, TRUE, 3);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) b = record(scene, 2, RATE, clock, 12);
    g_autoptr(EffcodeSync) sync = synchronise((Tape *[]){&a, &b}, 2, 1, NULL);
    assert_clock(sync, 1, clock);
}

static void test_late_sound(void)
{
    const double silence = 150;
    g_auto(EffcodeMatrix) scene = make_scene(10, 0.1, FALSE, 4);
    g_auto(Tape) a = record(scene, 0, RATE, (EffcodeClock){-silence, 0}, 10);
    g_auto(Tape) b = record(scene, 1, RATE, (EffcodeClock){59 - silence, -90}, 10);
    g_autoptr(EffcodeSync) sync = synchronise((Tape *[]){&a, &b}, 2, 1, NULL);
    assert_clock(sync, 1, (EffcodeClock){59, -90});
}

/* Each talker is beside one device, 6 ms from the other. Neither one's delay is the offset. */
static void test_far_apart(void)
{
    const EffcodeClock clock = {-0.025, 0};
    g_auto(EffcodeMatrix) talkers = test_talkers(2, (gsize)8 * RATE, RATE, 9);
    g_autoptr(EcFilterBank) room = ec_filter_bank_new(2, 2, 100, 0);
    for (guint mic = 0; mic < 2; mic++) {
        ec_filter_bank_taps(room, mic, mic)[0] = 1;
        ec_filter_bank_taps(room, mic, 1 - mic)[96] = 0.4F;
    }
    g_auto(EffcodeMatrix) scene = test_filter(room, talkers);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) b = record(scene, 1, RATE, clock, 8);
    g_autoptr(EffcodeSync) sync = synchronise((Tape *[]){&a, &b}, 2, 1, NULL);
    g_assert_cmpfloat_with_epsilon(effcode_sync_get_clock(sync, 1).offset, clock.offset, 0.003);
}

/* The tracks are 3 m apart. A dead one among them, even the first, passes too. */
static void test_one_recorder(void)
{
    g_auto(EffcodeMatrix) scene = make_scene(6, 0.1, TRUE, 5);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) b = record(scene, 1, RATE, (EffcodeClock){-0.009, 0}, 6);
    g_auto(Tape) dead = {.samples = test_noise(1, scene.columns, 1e-4, 1), .rate = RATE};
    b.samples.columns = scene.columns;
    Tape *orders[][3] = {{&a, &dead, &b}, {&dead, &a, &b}};
    for (gsize i = 0; i < G_N_ELEMENTS(orders); i++) {
        g_autoptr(EffcodeSync) sync = synchronise(orders[i], 3, 1, NULL);
        g_auto(EffcodeMatrix) all = read_all(sync, 3);
        for (gsize c = 0; c < 3; c++)
            g_assert_cmpmem(effcode_matrix_row(all, c), all.columns * sizeof(float),
                            orders[i][c]->samples.data, scene.columns * sizeof(float));
        const EffcodeSpan shared = effcode_sync_get_shared(sync);
        g_assert_cmpuint(shared.end - shared.first, ==, scene.columns);
    }
}

static void assert_refused(Tape **tapes, guint count, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(synchronise(tapes, count, 1, &error));
    g_assert_true(g_str_has_prefix(error->message, message));
}

static void test_refusals(void)
{
    g_auto(EffcodeMatrix) scene = make_scene(8, 0.1, FALSE, 6);
    g_auto(EffcodeMatrix) elsewhere = make_scene(8, 0.1, FALSE, 7);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) stranger = record_plainly(elsewhere, 0);
    g_auto(Tape) silent = {.samples = effcode_matrix_new(1, scene.columns), .rate = RATE};
    g_auto(Tape) early = record(scene, 1, RATE, (EffcodeClock){0}, 3.5);
    g_auto(Tape) late = record(scene, 2, RATE, (EffcodeClock){4.5, 0}, 8);
    assert_refused((Tape *[]){&a, &stranger}, 2, "'a' and 'b' share no sound");
    assert_refused((Tape *[]){&a, &silent}, 2, "'a' and 'b' share no sound");
    assert_refused((Tape *[]){&a, &early, &stranger}, 3, "'a' and 'c' share no sound");
    assert_refused((Tape *[]){&a, &early, &late}, 3, "'b' ends before 'c' starts");
    g_auto(Tape) scrap = record(elsewhere, 0, RATE, (EffcodeClock){0.1, 0}, 0.11);
    assert_refused((Tape *[]){&scrap, &a}, 2, "'a' and 'b' share no sound");
    for (gsize pass = 0; pass < 4; pass++) {
        late.n_left = late.samples.columns * (2 * pass + 1) / 2;
        assert_refused((Tape *[]){&a, &late}, 2, "the tape tore");
    }
}

static void test_bypass_and_blend(void)
{
    g_auto(EffcodeMatrix) scene = make_scene(5, 0.05, FALSE, 8);
    g_auto(Tape) a = record_plainly(scene, 0);
    g_auto(Tape) b = record(scene, 1, RATE, (EffcodeClock){1, 0}, 6);
    g_autoptr(EffcodeSync) sync = synchronise((Tape *[]){&a, &b}, 2, 1, NULL);

    float parts[4];
    effcode_sync_bypass(sync, (float[]){1, 2, 3, NAN}, 1, parts, 2, 2);
    g_assert_cmpmem(parts, sizeof parts, ((float[]){1, 1, 0, 0}), sizeof parts);

    float sources[100][2];
    for (gsize t = 0; t < G_N_ELEMENTS(sources); t++)
        memcpy(sources[t], (float[]){1, 0}, sizeof sources[t]);
    effcode_sync_blend(sync, effcode_sync_get_shared(sync).first, *sources, 2, 100);
    for (gsize t = 0; t < G_N_ELEMENTS(sources); t++) {
        g_assert_cmpfloat_with_epsilon(sources[t][0] + sources[t][1], 1, 1e-6);
        g_assert_cmpfloat_with_epsilon(sources[t][0], t > 0 ? sources[t - 1][0] : 0.5, 0.02);
    }
    g_assert_cmpfloat(sources[99][0], ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sync/devices", test_devices);
    g_test_add_func("/sync/resampling", test_resampling);
    g_test_add_func("/sync/turns", test_turns);
    g_test_add_func("/sync/late-sound", test_late_sound);
    g_test_add_func("/sync/far-apart", test_far_apart);
    g_test_add_func("/sync/one-recorder", test_one_recorder);
    g_test_add_func("/sync/refusals", test_refusals);
    g_test_add_func("/sync/bypass-and-blend", test_bypass_and_blend);
    return g_test_run();
}
