/* The steps of the room method, each by itself. */
#include <math.h>
#include <string.h>

#include "audio/room/align.h"
#include "audio/room/causal.h"
#include "audio/room/places.h"
#include "audio/room/rates.h"
#include "audio/room/refine.h"
#include "audio/room/rough.h"
#include "audio/room/treble.h"
#include "audio/room/wiener.h"
#include "support/scenes.h"
#include "support/scores.h"

#define RATE 8000
#define LENGTH (8 * RATE)

static const guint first_mic[] = {0, 0, 0};

typedef struct {
    EcWorkers *workers;
    EffcodeMatrix mics;
    EffcodeMatrix images;
    EcScene *scene;
    EcBins *bins;
} Room;

static void set_up(Room *room, gconstpointer n_talkers)
{
    const guint n = GPOINTER_TO_UINT(n_talkers);
    g_auto(EffcodeMatrix) talkers = test_talkers(n, LENGTH, RATE, 1);
    g_autoptr(EcFilterBank) mix = test_room_mix(n, n, RATE, 0.2, 1);
    room->workers = ec_workers_new(2);
    room->mics = test_filter(mix, talkers);
    room->images = test_images(mix, talkers, 0);
    room->scene = ec_scene_new(room->mics, RATE, room->workers);
    room->bins = ec_separate_roughly(room->scene, n, NULL, TRUE);
}

static void tear_down(Room *room, G_GNUC_UNUSED gconstpointer data)
{
    ec_bins_free(room->bins);
    ec_scene_free(room->scene);
    effcode_matrix_clear(&room->mics);
    effcode_matrix_clear(&room->images);
    ec_workers_free(room->workers);
}

static double score(const Room *room, const EcFilterBank *filters)
{
    g_auto(EffcodeMatrix) output = test_filter(filters, room->mics);
    const double db = test_best_si_sdr(room->images, output, NULL);
    g_test_message("%.1f dB", db);
    return db;
}

static double score_bins(const Room *room)
{
    g_autoptr(EcFilterBank) filters = ec_bins_project_back(room->bins, first_mic);
    return score(room, filters);
}

/* Turns the order round in runs of 100 bins, and in single bins. */
static void test_align_mends_runs(Room *room, G_GNUC_UNUSED gconstpointer data)
{
    const guint n = room->bins->n_sources;
    const double aligned = score_bins(room);
    g_autofree guint8 *orders = g_new(guint8, room->bins->n_bins * n);
    for (gsize i = 0; i < room->bins->n_bins * n; i++)
        orders[i] = (i + i / n / 100 + (i / n % 7 == 0)) % n;

    ec_bins_reorder(room->bins, orders);
    g_assert_cmpfloat(score_bins(room), <, aligned - 8);
    ec_align(room->bins);
    g_assert_cmpfloat(score_bins(room), >, aligned - 1);
}

static void test_refine(Room *room, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(EcFilterBank) rough = ec_bins_project_back(room->bins, first_mic);
    g_auto(EcRefined) refined = ec_refine(
        room->scene, rough,
        &(EcRefinement){.mics = first_mic, .n_sources = 2, .most_rounds = 12, .reach = RATE});
    g_assert_cmpfloat(score(room, refined.filters), >, score(room, rough) + 2);
    g_assert_cmpfloat(refined.gain, >, 0.5);

    /* The outputs still sum to the microphone. */
    for (guint mic = 0; mic < 2; mic++) {
        for (gsize tap = 0; tap < refined.filters->taps.columns; tap++)
            g_assert_cmpfloat_with_epsilon(ec_filter_bank_taps(refined.filters, 0, mic)[tap] +
                                               ec_filter_bank_taps(refined.filters, 1, mic)[tap],
                                           mic == 0 && tap == refined.filters->lead, 2e-3);
    }
}

/* Row n is the place of talkers[n], with strengths[n] times its power. */
static EffcodeMatrix pick_places(EffcodeMatrix places, const guint *talkers, const float *strengths)
{
    const EffcodeMatrix picked = ec_order_places(places, talkers);
    for (gsize row = 0; row < picked.rows; row++) {
        for (gsize i = 0; i < picked.columns; i++)
            effcode_matrix_row(picked, row)[i] *= sqrtf(strengths[row]);
    }
    return picked;
}

static void test_places(Room *room, G_GNUC_UNUSED gconstpointer data)
{
    g_auto(EffcodeMatrix) powers = ec_bins_get_powers(room->bins);
    g_auto(EffcodeMatrix) all = ec_find_places(room->bins, powers);
    g_auto(EffcodeMatrix) known = {0};

    /* A talker's echoes take no output, however strong. */
    g_auto(EffcodeMatrix) alone = pick_places(all, (guint[]){0, 0, 0}, (float[]){1, 0.6F, 0.01F});
    ec_remember_places(&known, alone);
    g_assert_true(ec_has_place(known, 0));
    g_assert_false(ec_has_place(known, 1));

    /* So a newcomer finds a free one. */
    g_auto(EffcodeMatrix) next = pick_places(all, (guint[]){1, 1, 1}, (float[]){1, 0.02F, 0.01F});
    guint order[] = {0, 1, 2};
    ec_match_places(known, next, order);
    g_assert_cmpuint(order[0], !=, 0);

    /* A weaker sound on an absent talker's output leaves their place, and their first words find
     * it. */
    g_auto(EffcodeMatrix) stray = pick_places(all, (guint[]){0, 2, 0}, (float[]){1, 0.5F, 0});
    g_auto(EffcodeMatrix) back = pick_places(all, (guint[]){0, 0, 1}, (float[]){1, 0, 0.08F});
    ec_remember_places(&known, all);
    ec_remember_places(&known, stray);
    memcpy(order, (guint[]){0, 1, 2}, sizeof order);
    ec_match_places(known, back, order);
    g_assert_cmpuint(order[1], ==, 2);
}

static void test_judgements(Room *room, G_GNUC_UNUSED gconstpointer data)
{
    static const guint turned[] = {1, 2, 0};
    g_autoptr(EcFilterBank) filters = ec_bins_project_back(room->bins, first_mic);
    g_autoptr(EcFilterBank) reordered = ec_filter_bank_pick(filters, turned, 3, 3);
    g_autoptr(EcFilterBank) untouched = ec_filter_bank_new_identity(3, 3);
    g_auto(EcContrast) apart = ec_judge(room->scene, filters);
    g_auto(EcContrast) mixed = ec_judge(room->scene, untouched);
    guint order[3];

    g_assert_cmpfloat(ec_contrast_get(&apart, 0, LENGTH), >,
                      ec_contrast_get(&mixed, 0, LENGTH) + 5);
    g_assert_cmpfloat(ec_measure_coherence(room->scene, untouched, 3), >, 10);
    g_assert_cmpfloat(ec_match_outputs(room->scene, reordered, filters, 3, order), >, 0.9);
    g_assert_cmpmem(order, sizeof order, turned, sizeof turned);
}

static void test_causal_beats_cutting(Room *room, G_GNUC_UNUSED gconstpointer data)
{
    const gsize size = 8192;
    const gsize lead = 16;
    g_autoptr(EcFilterBank) ideal = ec_bins_project_back(room->bins, first_mic);
    g_autoptr(EcFilterBank) causal = ec_filter_bank_new(2, 2, ideal->lead + lead, lead);
    g_auto(EcSoundField) field = ec_sound_field_new(2, size);

    effcode_matrix_copy(causal->taps, effcode_matrix_columns(ideal->taps, ideal->lead - lead,
                                                             causal->taps.columns));
    const double cut = score(room, causal);
    ec_sound_field_add(&field, room->mics, room->scene->gain);
    ec_fit_causal(causal, &(EcCausalFit){ideal, &field, 0, first_mic, 20}, room->workers);
    g_assert_cmpfloat(score(room, causal), >, cut + 1);
}

/* The gain from input 0 to output 0 at a frequency in cycles per frame, less `wanted`. */
static double miss(const EcFilterBank *filters, double frequency, double wanted, double delay)
{
    double re = -wanted * cos(2 * G_PI * frequency * delay);
    double im = wanted * sin(2 * G_PI * frequency * delay);
    for (gsize tap = 0; tap < filters->taps.columns; tap++) {
        const double angle = 2 * G_PI * frequency * ((double)tap - (double)filters->lead);
        re += filters->taps.data[tap] * cos(angle);
        im -= filters->taps.data[tap] * sin(angle);
    }
    return hypot(re, im);
}

static void test_rates(void)
{
    g_autoptr(EcFilterBank) delay = ec_filter_bank_new(2, 2, 100, 10);
    delay->taps.data[10 + 7] = 2;
    g_autoptr(EcFilterBank) raised = ec_raise_rate(delay, 3, first_mic);
    g_autoptr(EcFilterBank) lowered = ec_lower_rate(raised, 3);

    g_assert_cmpfloat(miss(raised, 0.1, 2, 3 * 7), <, 0.02);
    g_assert_cmpfloat(miss(raised, 0.3, 0.5, 0), <, 0.02);
    g_assert_cmpfloat(miss(lowered, 0.3, 2, 7), <, 0.02);
}

static EffcodeMatrix run_wiener(EffcodeMatrix in, EffcodeMatrix errors)
{
    g_autoptr(EcWorkers) workers = ec_workers_new(1);
    EcStage *stage = ec_wiener_new(2, 2, RATE, workers);
    EffcodeMatrix out = effcode_matrix_new(2, in.columns + stage->delay);

    stage->class->flush(stage);
    ec_wiener_set_errors(stage, errors, 250);
    const gsize n = stage->class->process(stage, in, out);
    out.columns = n + stage->class->drain(stage, effcode_matrix_columns(out, n, stage->delay));
    stage->class->free(stage);
    return out;
}

static void test_wiener(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, 2 * RATE + 1, RATE, 1);
    g_autoptr(EcFilterBank) leak =
        ec_filter_bank_new_from_matrix((EffcodeMatrix){(float[]){0.8F, 0.2F, 0.2F, 0.8F}, 2, 2, 2});
    g_auto(EffcodeMatrix) leaky = test_filter(leak, talkers);
    g_auto(EffcodeMatrix) passed = run_wiener(leaky, (EffcodeMatrix){0});
    g_auto(EffcodeMatrix) cleaned =
        run_wiener(leaky, (EffcodeMatrix){(float[]){0.1F, 0.1F}, 2, 1, 1});

    g_assert_cmpuint(passed.columns, ==, leaky.columns);
    g_assert_cmpfloat(test_max_difference(passed, leaky), <, 1e-6);
    g_assert_cmpfloat(test_best_si_sdr(talkers, cleaned, NULL), >,
                      test_best_si_sdr(talkers, leaky, NULL) + 1);
}

/* Filters turn a click at the second microphone into a loud one that cancels between the outputs.
 */
static void test_wiener_removes_what_cancels(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, 2 * RATE, RATE, 1);
    g_auto(EffcodeMatrix) clicking = test_talkers(2, 2 * RATE, RATE, 1);
    effcode_matrix_row(clicking, 0)[RATE] += 30;
    effcode_matrix_row(clicking, 1)[RATE] -= 30;
    g_auto(EffcodeMatrix) passed = run_wiener(clicking, (EffcodeMatrix){0});
    g_auto(EffcodeMatrix) cleaned =
        run_wiener(clicking, (EffcodeMatrix){(float[]){1e-4F, 1e-4F}, 2, 1, 1});

    g_assert_cmpfloat(test_max_difference(passed, clicking), <, 1e-4);
    g_assert_cmpfloat(test_max_difference(cleaned, talkers), <, 3);
}

static EffcodeMatrix steer_treble(EffcodeMatrix sources, const guint *mics, gsize piece)
{
    EcStage *stage = ec_treble_new(sources.rows, 48000, 3);
    const EffcodeMatrix out = effcode_matrix_new(sources.rows, sources.columns + stage->delay);
    gsize n_done = 0;
    ec_treble_set_mics(stage, mics);
    for (gsize first = 0; first < sources.columns; first += piece)
        n_done += stage->class->process(
            stage, effcode_matrix_columns(sources, first, MIN(piece, sources.columns - first)),
            effcode_matrix_columns(out, n_done, out.columns - n_done));
    n_done += stage->class->drain(stage, effcode_matrix_columns(out, n_done, stage->delay));
    g_assert_cmpuint(n_done, ==, sources.columns);
    stage->class->free(stage);
    return effcode_matrix_columns(out, 0, n_done);
}

/* Steering only moves sound between the sources, and not at all until it is asked to. */
static void test_treble(void)
{
    g_auto(EffcodeMatrix) sources = test_talkers(2, 24000, 48000, 1);
    g_auto(EffcodeMatrix) passed = steer_treble(sources, NULL, 700);
    g_auto(EffcodeMatrix) steered = steer_treble(sources, first_mic, sources.columns);
    g_auto(EffcodeMatrix) in_pieces = steer_treble(sources, first_mic, 37);

    g_assert_cmpfloat(test_max_difference(passed, sources), ==, 0);
    g_assert_cmpfloat(test_max_difference(steered, in_pieces), ==, 0);
    g_assert_cmpfloat(test_max_difference(steered, sources), >, 1e-3);
    for (gsize t = 0; t < sources.columns; t++)
        g_assert_cmpfloat_with_epsilon(steered.data[t] + effcode_matrix_row(steered, 1)[t],
                                       sources.data[t] + effcode_matrix_row(sources, 1)[t], 1e-6);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/room/align", Room, GUINT_TO_POINTER(3), set_up, test_align_mends_runs, tear_down);
    g_test_add("/room/refine", Room, GUINT_TO_POINTER(2), set_up, test_refine, tear_down);
    g_test_add("/room/places", Room, GUINT_TO_POINTER(3), set_up, test_places, tear_down);
    g_test_add("/room/judge", Room, GUINT_TO_POINTER(3), set_up, test_judgements, tear_down);
    g_test_add("/room/causal", Room, GUINT_TO_POINTER(2), set_up, test_causal_beats_cutting,
               tear_down);
    g_test_add_func("/room/rates", test_rates);
    g_test_add_func("/room/treble", test_treble);
    g_test_add_func("/room/wiener", test_wiener);
    g_test_add_func("/room/wiener-removes-what-cancels", test_wiener_removes_what_cancels);
    return g_test_run();
}
