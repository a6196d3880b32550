/* The base of all layers, through a kind that only counts. */
#include "video/layer.h"

#include <effcode/error.h>
#include <effcode/video-whitener.h>

#include "kinds.h"
#include "support/files.h"
#include "support/films.h"

#define SIDE 32
#define UPDATE_FRAMES 3

typedef struct {
    EffcodeLayerParams layer;
    guint size;
    double strength;
} Params;

typedef struct {
    EffcodeLayer layer;
    guint n_starts;
    guint n_interruptions;
    guint n_updates;
    guint n_adopted;
} Counter;

static const EffcodeLayerKind counter_kind;

static gboolean open_counter(EffcodeLayer *layer, G_GNUC_UNUSED GError **error)
{
    layer->delay = ec_layer_choose_delay(layer, 100, 5);
    ec_layer_publish(layer, ec_model_new("counter"));
    return TRUE;
}

static gboolean start(EffcodeLayer *layer, G_GNUC_UNUSED const EffcodeFrame *frame,
                      G_GNUC_UNUSED const EffcodeFeature *input, G_GNUC_UNUSED GError **error)
{
    ((Counter *)layer)->n_starts++;
    return TRUE;
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame,
                 G_GNUC_UNUSED const EffcodeFeature *input)
{
    EffcodeFeature *counts =
        ec_layer_new_feature(layer, "counts", effcode_layout_of_pixels(1, 1, 3));
    counts->data[0] = (float)((Counter *)layer)->n_adopted;
    counts->data[1] = (float)layer->signal.is_cut;
    counts->data[2] = (float)layer->signal.is_break;
    ec_layer_attach(layer, frame, counts, NULL);
    if (!ec_layer_is_updating(layer))
        ec_layer_begin_update(layer, (UPDATE_FRAMES - 0.5) / 30);
}

static void interrupt(EffcodeLayer *layer)
{
    ((Counter *)layer)->n_interruptions++;
}

static void update(EffcodeLayer *layer)
{
    ((Counter *)layer)->n_updates++;
}

static void adopt(EffcodeLayer *layer)
{
    ((Counter *)layer)->n_adopted = ((Counter *)layer)->n_updates;
}

static const EffcodeSetting settings[] = {
    {EC_SETTING(Params, size, COUNT, "size", ""), .least = 1, .most = 9,
     .flags = EFFCODE_SETTING_BINDING},
    {EC_SETTING(Params, strength, NUMBER, "strength", ""), .most = 1,
     .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {0},
};
static const Params defaults = {EC_LAYER_DEFAULTS(&counter_kind, 1), 2, 0.5};
static const EffcodeLayerKind counter_kind = {
    .name = "counter",
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .reads = (const char *const[]){EFFCODE_WHITENED, NULL},
    .fallback = &ec_video_whitener_kind,
    .on_frames = &(const EcLayerClass){.size = sizeof(Counter),
                                       .open = open_counter,
                                       .start = start,
                                       .feed = feed,
                                       .interrupt = interrupt,
                                       .update = update,
                                       .adopt = adopt},
};

static EffcodeMatrix new_film(gsize n_frames, guint32 seed)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(SIDE, SIDE, 3, 0.1, seed);
    return test_panning_film(image, n_frames, 1);
}

static void test_updates_keep_time(void)
{
    g_auto(EffcodeMatrix) film = new_film(12, 1);
    for (guint n_threads = 1; n_threads <= 2; n_threads++) {
        Params params = defaults;
        params.layer.n_threads = n_threads;
        g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
        g_autoptr(GPtrArray) frames = test_run_film(layer, film, SIDE);
        g_auto(EffcodeMatrix) counts = test_collect_feature(frames, "counts");
        for (gsize t = 0; t < film.rows; t++) {
            g_assert_cmpint(((EffcodeFrame *)frames->pdata[t])->time, ==, t * 1000000000 / 30);
            g_assert_cmpuint(effcode_matrix_row(counts, t)[0], ==, t / UPDATE_FRAMES);
        }
    }
}

static void test_delay_follows_latency(void)
{
    static const struct {
        gboolean live;
        double latency;
        guint delay;
    } cases[] = {{FALSE, -1, 5}, {TRUE, -1, 3}, {TRUE, 0, 0}, {FALSE, 70, 2}, {TRUE, 1e9, 5}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        Params params = defaults;
        params.layer.live = cases[i].live;
        params.layer.latency = cases[i].latency;
        g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
        g_assert_cmpuint(effcode_layer_get_delay(layer), ==, cases[i].delay);
    }
}

static void test_cuts_and_skips(void)
{
    g_auto(EffcodeMatrix) first = new_film(10, 1);
    g_auto(EffcodeMatrix) second = new_film(14, 2);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&defaults.layer, NULL);
    for (gsize t = 0; t < 14; t += t == 4 ? 2 : 1)
        g_assert_true(
            effcode_layer_push(layer, test_film_frame(t < 10 ? first : second, SIDE, t), NULL));
    g_assert_true(effcode_layer_drain(layer, NULL));
    for (gsize t = 0; t < 14; t += t == 4 ? 2 : 1) {
        g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
        const float *counts = effcode_frame_find(frame, "counts")->data;
        g_assert_cmpint(counts[1], ==, t == 0 || t == 10);
        g_assert_cmpint(counts[2], ==, t == 0 || t == 6 || t == 10);
    }
}

static guint drop_ready(EffcodeLayer *layer)
{
    guint count = 0;
    for (EffcodeFrame *frame; (frame = effcode_layer_pull(layer)) != NULL; count++)
        effcode_frame_free(frame);
    return count;
}

static void test_breaks(void)
{
    g_auto(EffcodeMatrix) film = new_film(2, 1);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&defaults.layer, NULL);
    const Counter *counter = (const Counter *)layer;
    effcode_layer_push(layer, test_film_frame(film, SIDE, 0), NULL);
    g_assert_cmpuint(drop_ready(layer), ==, 0);

    EffcodeFrame *late = test_film_frame(film, SIDE, 1);
    late->after_a_gap = TRUE;
    effcode_layer_push(layer, late, NULL);
    g_assert_cmpuint(drop_ready(layer), ==, 1);
    g_assert_cmpuint(counter->n_starts, ==, 1);

    effcode_layer_push(layer, test_film_frame(film, SIDE / 2, 1), NULL);
    g_assert_cmpuint(drop_ready(layer), ==, 1);
    g_assert_cmpuint(counter->n_starts, ==, 2);

    effcode_layer_flush(layer);
    g_assert_true(effcode_layer_drain(layer, NULL));
    g_assert_cmpuint(drop_ready(layer), ==, 0);
    g_assert_cmpuint(counter->n_interruptions, ==, 3);
}

static void assert_refused(const Params *params, const char *reason)
{
    g_auto(EffcodeMatrix) film = new_film(1, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params->layer, &error);
    g_assert_false(layer != NULL &&
                   effcode_layer_push(layer, test_film_frame(film, SIDE, 0), &error));
    test_assert_holds(error->message, reason);
}

static void test_bad_settings(void)
{
    Params params = defaults;
    params.size = 10;
    assert_refused(&params, "size must be a whole number from 1 to 9, not \"10\"");
    params = defaults;
    params.layer.input = "slow";
    assert_refused(&params, "\"slow\" is missing");
    params = defaults;
    params.layer.memory = 0;
    assert_refused(&params, "memory");
    params = defaults;
    params.layer.source = EFFCODE_SOURCE_SAMPLES;
    assert_refused(&params, "works on pictures");
}

/* With size=3 and strength=0.1, after a whitener with temporal=false. */
static EffcodeModel *learn_model(EffcodeMatrix film)
{
    EffcodeVideoWhitenerParams whitening = effcode_video_whitener_defaults();
    whitening.temporal = FALSE;
    g_autoptr(EffcodeLayer) whitener = effcode_layer_new(&whitening.layer, NULL);
    g_autoptr(EffcodeModel) after = effcode_layer_get_model(whitener);
    Params params = {defaults.layer, 3, 0.1};
    params.layer.after = after;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_ptr_array_unref(test_run_film(layer, film, SIDE));
    return effcode_layer_get_model(layer);
}

static void test_models_bring_their_settings(void)
{
    g_auto(EffcodeMatrix) film = new_film(1, 1);
    g_autoptr(EffcodeModel) model = learn_model(film);
    Params params = defaults;
    params.layer.model = model;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    const Params *settled = (const Params *)layer->params;
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, SIDE);
    const EffcodeModel *whitening = effcode_frame_find(frames->pdata[0], EFFCODE_WHITENED)->model;
    g_assert_cmpstr(effcode_model_get_string(whitening, "temporal", NULL), ==, "false");
    g_assert_null(effcode_layer_take_warning(layer));

    effcode_layer_update(layer, &params.layer);
    g_assert_true(settled->size == 3 && settled->strength == 0.1);
    effcode_layer_params_choose(&params.layer, &settings[1], defaults.strength);
    effcode_layer_update(layer, &params.layer);
    g_assert_cmpfloat(settled->strength, ==, defaults.strength);

    effcode_layer_params_choose(&params.layer, &settings[0], defaults.size);
    assert_refused(&params, "it has size=3, and 2 was asked for");
}

static void test_another_whitening_is_told_of(void)
{
    g_auto(EffcodeMatrix) film = new_film(1, 1);
    g_autoptr(EffcodeModel) model = learn_model(film);
    Params params = defaults;
    params.layer.model = model;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(EffcodeLayer) whitener = effcode_layer_new(ec_video_whitener_kind.defaults, NULL);
    effcode_layer_push(whitener, test_film_frame(film, SIDE, 0), NULL);
    g_assert_true(effcode_layer_push(layer, effcode_layer_pull(whitener), NULL));
    g_autofree char *warning = effcode_layer_take_warning(layer);
    test_assert_holds(warning, "temporal=false, not true");
    g_assert_null(effcode_layer_take_warning(layer));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/layer/updates-keep-time", test_updates_keep_time);
    g_test_add_func("/layer/delay-follows-latency", test_delay_follows_latency);
    g_test_add_func("/layer/cuts-and-skips", test_cuts_and_skips);
    g_test_add_func("/layer/breaks", test_breaks);
    g_test_add_func("/layer/bad-settings", test_bad_settings);
    g_test_add_func("/layer/models-bring-their-settings", test_models_bring_their_settings);
    g_test_add_func("/layer/another-whitening-is-told-of", test_another_whitening_is_told_of);
    return g_test_run();
}
