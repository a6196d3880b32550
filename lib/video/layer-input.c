#include "video/layer-input.h"

#include <effcode/error.h>

static const char *get_wanted_name(const EffcodeLayerParams *params)
{
    if (params->source == EFFCODE_SOURCE_SAMPLES && params->input == NULL)
        return EFFCODE_SAMPLES;
    return params->input;
}

static const EffcodeFeature *find_input(const EffcodeLayerParams *params, const EffcodeFrame *frame)
{
    const char *const *reads = params->kind->reads;
    if (get_wanted_name(params) != NULL)
        return effcode_frame_find(frame, get_wanted_name(params));
    for (guint i = frame->features->len; reads != NULL && i-- > 0;) {
        const EffcodeFeature *feature = frame->features->pdata[i];
        if (g_strv_contains(reads, feature->name) ||
            (g_strv_contains(reads, "*") && !g_str_equal(feature->name, EFFCODE_NOISE)))
            return feature;
    }
    return NULL;
}

/* Whether the picture serves if the input is not among the features. */
static gboolean takes_pixels(const EffcodeLayerParams *params)
{
    const char *name = get_wanted_name(params);
    return name == NULL || g_str_equal(name, EFFCODE_PIXELS) || g_str_equal(name, EFFCODE_LUMA);
}

static const EffcodeModel *get_prelude_model(const EffcodeLayerParams *params)
{
    return params->after != NULL || params->model == NULL ? params->after : params->model->input;
}

gboolean ec_layer_needs_prelude(const EffcodeLayer *self, const EffcodeFrame *frame)
{
    const EffcodeLayerParams *params = self->params;
    const EffcodeLayerKind *fallback = params->kind->fallback;
    if (params->input != NULL && (takes_pixels(params) || find_input(params, frame) != NULL))
        return FALSE;
    if (params->source == EFFCODE_SOURCE_SAMPLES || find_input(params, frame) != NULL)
        return FALSE;
    return get_prelude_model(params) != NULL ||
           (fallback != NULL &&
            (params->input == NULL || g_strcmp0(params->input, fallback->attaches) == 0));
}

EffcodeLayer *ec_layer_new_prelude(const EffcodeLayer *self, GError **error)
{
    const EffcodeLayerParams *own = self->params;
    const EffcodeModel *model = get_prelude_model(own);
    const EffcodeLayerKind *kind = model != NULL
                                       ? effcode_layer_kind_find(effcode_model_get_kind(model))
                                       : own->kind->fallback;
    if (kind == NULL || kind->attaches == NULL) {
        ec_model_refuse(model, error, "needs one of the kind \"%s\", which makes no video feature",
                        effcode_model_get_kind(model));
        return NULL;
    }
    g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
    *params = (EffcodeLayerParams){
        .kind = kind,
        .memory = params->memory,
        .latency = own->latency,
        .n_threads = own->n_threads,
        .seed = own->seed,
        .model = model,
        .source = own->source,
        .frame_rate = own->frame_rate,
        .live = own->live,
        .real_time = own->real_time,
        .keeps_picture = TRUE,
    };
    if (model == NULL && own->kind->tune_fallback != NULL)
        own->kind->tune_fallback(params);
    return effcode_layer_new(params, error);
}

typedef struct {
    const EffcodePicture *picture;
    const EffcodeFeature *pixels;
} Reading;

#define ROWS_AT_A_TIME 128

static void read_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Reading *reading = job;
    const EffcodeMatrix rows =
        effcode_matrix_rows(effcode_feature_as_image(reading->pixels), first, count);
    if (reading->pixels->layout.channels == 1)
        effcode_picture_read_luma(reading->picture, first, rows);
    else
        effcode_picture_read_rgb(reading->picture, first, rows);
}

static gsize count_channels(const EffcodeLayer *self)
{
    return self->pixels == EC_PIXELS_RGB ? 3 : 1;
}

static EffcodeFeature *read_pixels(EffcodeLayer *self, const EffcodeFrame *frame, GError **error)
{
    const EffcodeLayout layout =
        effcode_layout_of_pixels(frame->width, frame->height, count_channels(self));
    const gsize count = effcode_layout_count(layout);
    if ((self->input.name == NULL || count != effcode_layout_count(self->input.layout)) &&
        !ec_layer_check_memory(frame, (double)count, "", error))
        return NULL;
    EffcodeFeature *pixels = ec_layer_new_feature(self, EFFCODE_PIXELS, layout);
    pixels->frame_width = frame->width;
    pixels->frame_height = frame->height;
    pixels->time = frame->time;
    ec_workers_run_spans(self->workers, read_rows, &(Reading){&frame->picture, pixels},
                         frame->height, ROWS_AT_A_TIME);
    return pixels;
}

gboolean ec_layer_get_input(EffcodeLayer *self, const EffcodeFrame *frame, EffcodeFeature **input,
                            GError **error)
{
    const EffcodeFeature *found = NULL;
    if (self->pixels != EC_PIXELS_NONE) {
        found = find_input(self->params, frame);
        /* A prelude that was asked for makes the input, whatever the kind reads by default. */
        if (found == NULL && self->prelude != NULL && self->params->input == NULL)
            found = effcode_frame_find(frame, NULL);
        /* Floats may stand in for a picture. */
        if (found == NULL && takes_pixels(self->params))
            found = effcode_frame_find(frame, EFFCODE_PIXELS);
    }
    if (found != NULL && g_str_equal(found->name, EFFCODE_PIXELS) &&
        found->layout.channels != count_channels(self) &&
        frame->picture.colours != EFFCODE_COLOURS_NONE)
        found = NULL;
    if (found != NULL) {
        *input = effcode_feature_ref(found);
        return TRUE;
    }
    if (takes_pixels(self->params) && frame->picture.colours != EFFCODE_COLOURS_NONE) {
        return self->pixels == EC_PIXELS_NONE || (*input = read_pixels(self, frame, error)) != NULL;
    }
    g_autofree char *present = effcode_frame_list_features(frame);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                "The input \"%s\" is missing. The features of this frame are: %s",
                takes_pixels(self->params) ? EFFCODE_PIXELS : get_wanted_name(self->params),
                present);
    return FALSE;
}
