#include "specimens.h"

#include <effcode/separator.h>
#include <effcode/video-whitener.h>
#include <effcode/whitener.h>
#include <math.h>
#include <string.h>

#include "support/films.h"
#include "support/streams.h"

#define WIDTH 24
#define HEIGHT 12
#define N_APPLIED 3 /* frames */
#define N_TAUGHT 24
#define N_SAMPLES 24 /* in a frame */
#define N_DIMENSIONS 4
#define AUDIO_RATE 1000 /* so that a room has short filters */
#define AUDIO_FRAMES 600

/* Whichever of these a kind has. */
static const struct {
    const char *name;
    double value;
    gboolean is_for_pictures;
} small_settings[] = {
    {"atoms", 6, FALSE},    {"components", 2, FALSE}, {"steps", 30, FALSE},
    {"lambda", 0.2, FALSE}, {"patch-size", 4, TRUE},  {"patch-frames", 2, TRUE},
    {"reach", 1, TRUE},     {"scope", 1, TRUE},       {"reduce", 4, TRUE},
};

static gint compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *test_list_fixtures(void)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(FIXTURES, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        if (g_str_has_suffix(name, ".safetensors"))
            g_ptr_array_add(names, g_strndup(name, strrchr(name, '.') - name));
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

/* The input */

static float get_value(double t, double y, double x)
{
    const double u = x + 0.7 * t;
    return (float)(0.2 * sin(0.6 * u + 0.2 * y) + 0.2 * sin(0.011 * u * u - 0.9 * y) +
                   0.05 * sin(2.1 * u * y));
}

static EffcodeFrame *make_picture(gsize t)
{
    g_auto(EffcodeMatrix) film = effcode_matrix_new(t + 1, WIDTH * HEIGHT);
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            effcode_matrix_row(film, t)[y * WIDTH + x] = 0.5F + get_value((double)t, y, x);
    }
    return test_film_frame(film, WIDTH, t);
}

/* Each of `n_labels` columns sorts the samples into three classes. */
static EffcodeFrame *make_samples(gsize t, gsize n_labels)
{
    EffcodeFrame *frame = effcode_frame_new(1, N_SAMPLES);
    EffcodeFeature *samples = effcode_feature_new(
        EFFCODE_SAMPLES, effcode_layout_of_pixels(1, N_SAMPLES, N_DIMENSIONS), NULL);
    g_autoptr(EffcodeFeature) labels = effcode_feature_new(
        EFFCODE_PARTNER, effcode_layout_of_pixels(1, N_SAMPLES, MAX(n_labels, 1)), NULL);
    for (gsize i = 0; i < N_SAMPLES; i++) {
        const gsize classes[] = {i % 3, i / 3 % 3};
        for (gsize d = 0; d < N_DIMENSIONS; d++)
            samples->data[i * N_DIMENSIONS + d] =
                get_value((double)(t * N_SAMPLES + i), (double)d, 0) +
                4 * get_value((double)classes[1], (double)d, 3.0 * (double)classes[0]);
        for (gsize c = 0; c < n_labels; c++)
            labels->data[i * n_labels + c] = (float)classes[c];
    }
    if (n_labels > 0)
        effcode_frame_attach(frame, g_steal_pointer(&labels));
    effcode_frame_attach(frame, samples);
    return frame;
}

/* Layers */

static void choose(EffcodeLayerParams *params, const char *name, double value)
{
    for (const EffcodeSetting *setting = params->kind->settings; setting->name != NULL; setting++) {
        if (g_str_equal(setting->name, name))
            effcode_layer_params_choose(params, setting, value);
    }
}

static gboolean feed(EffcodeLayer *layer, EffcodeSource source, gsize n_frames, gsize n_labels,
                     GError **error)
{
    for (gsize t = 0; t < n_frames; t++) {
        EffcodeFrame *frame =
            source == EFFCODE_SOURCE_SAMPLES ? make_samples(t, n_labels) : make_picture(t);
        if (!effcode_layer_push(layer, frame, error))
            return FALSE;
    }
    return effcode_layer_drain(layer, error);
}

/* Fails if the kind needs another number of labels. */
static gboolean learn(const EffcodeLayerParams *params, gsize n_labels, EffcodeModel **model)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, &error);
    g_assert_no_error(error);
    while (feed(layer, params->source, N_TAUGHT, n_labels, &error) &&
           effcode_layer_wants_more(layer))
        effcode_layer_flush(layer);
    if (error != NULL)
        g_test_message("%s", error->message);
    else
        *model = effcode_layer_get_model(layer);
    return error == NULL;
}

EffcodeModel *test_learn_specimen(const EffcodeLayerKind *kind, EffcodeSource source)
{
    const gboolean has_pictures = source != EFFCODE_SOURCE_SAMPLES;
    if ((has_pictures ? kind->on_frames : kind->on_samples) == NULL)
        return NULL;
    g_autoptr(EffcodeModel) after =
        has_pictures && kind->fallback != NULL ? test_learn_specimen(kind->fallback, source) : NULL;
    g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
    params->source = source;
    params->batch = TRUE;
    params->after = after;
    for (gsize i = 0; i < G_N_ELEMENTS(small_settings); i++) {
        if (has_pictures || !small_settings[i].is_for_pictures)
            choose(params, small_settings[i].name, small_settings[i].value);
    }
    if (kind == effcode_video_whitener_defaults().layer.kind)
        choose(params, "method", EFFCODE_VIDEO_WHITENER_ZCA); /* whose filter is the smallest */
    EffcodeModel *model = NULL;
    g_assert_true(learn(params, 0, &model) || learn(params, 1, &model) || learn(params, 2, &model));
    return model;
}

static GArray *run_layer(const EffcodeModel *model, EffcodeSource source, gboolean learns,
                         GError **error)
{
    const EffcodeLayerKind *kind = effcode_layer_kind_find(effcode_model_get_kind(model));
    g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
    params->source = source;
    params->model = model;
    params->learn = learns;
    params->n_threads = 1;
    choose(params, "tolerance", 1e-3); /* so that codes do not depend on the path to them */
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, error);
    if (layer == NULL || !feed(layer, source, N_APPLIED, 0, error))
        return NULL;

    GArray *floats = g_array_new(FALSE, FALSE, sizeof(float));
    for (EffcodeFrame *frame; (frame = effcode_layer_pull(layer)) != NULL;) {
        const EffcodeFeature *feature = effcode_frame_find(frame, kind->attaches);
        g_assert_nonnull(feature);
        g_array_append_vals(floats, feature->data, effcode_layout_count(feature->layout));
        effcode_frame_free(frame);
    }
    return floats;
}

/* Audio */

static GArray *run_stream(EffcodeAudioStream *stream)
{
    g_auto(EffcodeMatrix) input = effcode_matrix_new(2, AUDIO_FRAMES);
    for (gsize c = 0; c < input.rows; c++) {
        for (gsize t = 0; t < input.columns; t++)
            effcode_matrix_row(input, c)[t] = get_value((double)t, (double)c, 0);
    }
    g_auto(EffcodeMatrix) output = test_run_stream(stream, input, 0);
    g_autofree float *frames = test_interleave(output);
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(float)), frames,
                               output.rows * output.columns);
}

static const EffcodeAudioInput stereo = {.rate = AUDIO_RATE, .n_channels = 2};

static GArray *run_separator(const char *path, gboolean learns, GError **error)
{
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.model = path;
    params.stream.learn = learns;
    if (!learns) /* the saved filters alone, without the post-filter, which is free to improve */
        params.stream.latency = 32;
    g_autoptr(EffcodeSeparator) separator = effcode_separator_new(&params, stereo, error);
    return separator != NULL ? run_stream(effcode_separator_get_stream(separator)) : NULL;
}

static GArray *run_whitener(const char *path, gboolean learns, GError **error)
{
    EffcodeWhitenerParams params = effcode_whitener_defaults();
    params.model = path;
    params.stream.learn = learns;
    g_autoptr(EffcodeWhitener) whitener = effcode_whitener_new(&params, stereo, error);
    return whitener != NULL ? run_stream(effcode_whitener_get_stream(whitener)) : NULL;
}

GArray *test_run_specimen(const char *path, gboolean learns, GError **error)
{
    g_autoptr(EffcodeModel) model = effcode_model_load(path, NULL, error);
    g_autofree char *name = g_path_get_basename(path);
    if (model == NULL)
        return NULL;
    if (g_str_equal(effcode_model_get_kind(model), "whitener"))
        return run_whitener(path, learns, error);
    if (effcode_layer_kind_find(effcode_model_get_kind(model)) == NULL)
        return run_separator(path, learns, error);
    return run_layer(
        model, strstr(name, "-samples") != NULL ? EFFCODE_SOURCE_SAMPLES : EFFCODE_SOURCE_VIDEO,
        learns, error);
}
