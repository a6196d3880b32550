#include <effcode/scene-synth.h>

#include <effcode/error.h>
#include <effcode/random.h>

#include "kinds.h"
#include "scene/generator.h"
#include "scene/waves.h"
#include "video/layer.h"

#define FLOATS_PER_SAMPLE 5 /* in a plane, with its transform and its turns */

typedef struct {
    EffcodeLayer layer;
    GRand *rand;
    EcGenerator *generator;

    EcWaves planes[3]; /* the luma, or each component */
    guint n_planes;
    gboolean has_turns;
    gboolean can_draw; /* there is room for the generator */
    guint32 *bits;     /* for each pixel, to shuffle by */
    const EffcodePicture *picture;
} Synth;

static EffcodeSceneSynthParams *get_params(const Synth *self)
{
    return (EffcodeSceneSynthParams *)self->layer.params;
}

/* Fisher and Yates. Planes of one size get the same order, so each pixel keeps its colour. */
static void shuffle(EffcodeMatrix image, const guint32 *bits)
{
    for (gsize i = 1; i < image.rows * image.columns; i++) {
        const gsize other = (guint64)bits[i] * (i + 1) >> 32;
        const float value = image.data[i];
        image.data[i] = image.data[other];
        image.data[other] = value;
    }
}

static void scramble_plane(gpointer job, gsize index, G_GNUC_UNUSED guint worker)
{
    const Synth *self = job;
    const EcWaves *plane = &self->planes[index];
    if (self->n_planes > 1)
        effcode_picture_read(self->picture, index, 0, plane->image);
    else
        effcode_picture_read_luma(self->picture, 0, plane->image);
    if (get_params(self)->match == EFFCODE_MATCH_HISTOGRAM)
        shuffle(plane->image, self->bits);
    else
        ec_waves_turn(plane);
}

static void scramble(Synth *self)
{
    const EffcodeMatch match = get_params(self)->match;
    const EffcodeMatrix image = self->planes[0].image;
    if (match == EFFCODE_MATCH_HISTOGRAM) {
        effcode_random_fill_bits(self->rand, self->bits, image.rows * image.columns);
    } else if (match == EFFCODE_MATCH_SPECTRUM || !self->has_turns ||
               self->layer.params->source == EFFCODE_SOURCE_STILLS) {
        ec_waves_draw_turns(&self->planes[0], self->rand);
        for (guint c = 1; c < self->n_planes; c++)
            ec_waves_copy_turns(&self->planes[c], &self->planes[0]);
        self->has_turns = TRUE;
    }
    ec_workers_run(self->layer.workers, scramble_plane, self, self->n_planes);
}

/* NULL if there is none. */
static const EffcodeModel *find_model(const Synth *self, const EffcodeFrame *frame)
{
    const EffcodeModel *model = self->layer.params->model;
    for (guint i = frame->features->len; !ec_generator_accepts(model) && i-- > 0;)
        model = ((const EffcodeFeature *)frame->features->pdata[i])->model;
    return ec_generator_accepts(model) ? model : NULL;
}

static gboolean can_draw(const EffcodeFrame *frame, const EffcodeModel *model, GError **error)
{
    return ec_layer_check_memory(frame,
                                 ec_generator_count_floats(model, frame->height, frame->width),
                                 "A model of fewer functions, or larger ones, takes less", error);
}

/* A model from upstream may come at any time. */
static const EffcodeModel *find_usable_model(Synth *self, const EffcodeFrame *frame)
{
    const EffcodeModel *model = find_model(self, frame);
    g_autoptr(GError) error = NULL;
    if (model == NULL || self->can_draw || (self->can_draw = can_draw(frame, model, &error)))
        return model;
    ec_layer_warn(&self->layer, "%s", error->message);
    return NULL;
}

/* Fills the luma with something of unit variance, and brings that to `deviation`. */
static void invent(Synth *self, const EffcodeFrame *frame)
{
    const EffcodeSceneSynthParams *params = get_params(self);
    const EffcodeMatrix image = self->planes[0].image;
    const gsize n = image.rows * image.columns;
    if (params->match == EFFCODE_MATCH_PHASE) {
        effcode_picture_read_luma(self->picture, 0, image);
        ec_waves_impose_power_law(&self->planes[0], params->exponent, TRUE);
    } else if (params->match == EFFCODE_MATCH_POWER_LAW) {
        effcode_random_fill_normal(self->rand, image.data, n);
        ec_waves_impose_power_law(&self->planes[0], params->exponent, FALSE);
    } else if (find_usable_model(self, frame) != NULL) {
        ec_generator_draw(self->generator, image, find_model(self, frame),
                          params->layer.source == EFFCODE_SOURCE_STILLS, self->layer.workers);
    } else {
        /* A layer upstream has yet to learn one. */
        for (gsize i = 0; i < n; i++)
            image.data[i] = 0;
    }
    const float deviation = (float)params->deviation;
    for (gsize i = 0; i < n; i++)
        image.data[i] = 0.5F + deviation * image.data[i];
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame,
                 G_GNUC_UNUSED const EffcodeFeature *input)
{
    Synth *self = (Synth *)layer;
    if (layer->params->batch || layer->params->keeps_picture)
        return;
    self->picture = &frame->picture;
    if (get_params(self)->match <= EFFCODE_MATCH_SPACETIME)
        scramble(self);
    else
        invent(self, frame);
    if (self->n_planes == 1)
        effcode_picture_write_luma(self->picture, 0, self->planes[0].image);
    for (guint c = 0; c < self->n_planes && self->n_planes > 1; c++)
        effcode_picture_write(self->picture, c, 0, self->planes[c].image);
}

/* The layer */

static void free_planes(Synth *self)
{
    for (gsize c = 0; c < G_N_ELEMENTS(self->planes); c++)
        ec_waves_clear(&self->planes[c]);
    g_clear_pointer(&self->bits, g_free);
}

static gboolean check_memory(const Synth *self, const EffcodeFrame *frame, GError **error)
{
    const double n_floats =
        (double)frame->width * frame->height * FLOATS_PER_SAMPLE * self->n_planes;
    const EffcodeModel *model = self->generator != NULL ? find_model(self, frame) : NULL;
    return ec_layer_check_memory(frame, n_floats, "", error) &&
           (model == NULL || can_draw(frame, model, error));
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame,
                      G_GNUC_UNUSED const EffcodeFeature *input, GError **error)
{
    Synth *self = (Synth *)layer;
    const EffcodeSceneSynthParams *params = get_params(self);
    if (params->match == EFFCODE_MATCH_MODEL && find_model(self, frame) == NULL) {
        if (frame->features->len == 0) {
            g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                        "match=model needs a model: a dictionary or a patch basis");
            return FALSE;
        }
        ec_layer_warn(layer, "The picture is grey until a dictionary or a patch basis comes");
    }
    free_planes(self);
    self->has_turns = self->can_draw = FALSE;
    self->n_planes = params->colour && params->match <= EFFCODE_MATCH_SPACETIME
                         ? effcode_picture_count_components(&frame->picture)
                         : 1;
    if (!check_memory(self, frame, error))
        return FALSE;
    for (guint c = 0; c < self->n_planes; c++)
        self->planes[c] =
            ec_waves_new(frame->picture.components[c].rows, frame->picture.components[c].columns);
    if (params->match == EFFCODE_MATCH_HISTOGRAM)
        self->bits = g_new(guint32, (gsize)frame->width * frame->height);
    return TRUE;
}

static const EffcodeSceneSynthParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_scene_synth_kind, 1),
    .match = EFFCODE_MATCH_SPECTRUM,
    .exponent = 2,
    .shape = 0.3,
    .deviation = 0.125,
};

static gboolean open_synth(EffcodeLayer *layer, GError **error)
{
    Synth *self = (Synth *)layer;
    EffcodeSceneSynthParams *params = get_params(self);
    const EffcodeModel *model = params->layer.model;
    layer->pixels = EC_PIXELS_NONE;
    params->layer.input = g_intern_static_string(EFFCODE_PIXELS);
    self->rand = g_rand_new_with_seed(params->layer.seed);

    /* `match` is the first setting. */
    if (model != NULL && params->match == defaults.match && (params->layer.chosen & 1) == 0)
        params->match = EFFCODE_MATCH_MODEL;
    if (model != NULL && params->match != EFFCODE_MATCH_MODEL) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS, "only match=model takes a model");
        return FALSE;
    }
    if (model != NULL && !ec_generator_accepts(model))
        return ec_model_refuse(model, error,
                               "is of the kind \"%s\", with no dictionary or basis of patches to "
                               "draw from",
                               effcode_model_get_kind(model));
    if (params->match == EFFCODE_MATCH_MODEL)
        self->generator = ec_generator_new(params->shape, self->rand);
    return TRUE;
}

static void close_synth(EffcodeLayer *layer)
{
    Synth *self = (Synth *)layer;
    g_clear_pointer(&self->generator, ec_generator_free);
    g_clear_pointer(&self->rand, g_rand_free);
    free_planes(self);
}

static const EffcodeChoice matches[] = {
    {"histogram", "Each frame's histogram"},
    {"spectrum", "Each frame's power spectrum"},
    {"spacetime", "The film's power spectrum in space and time"},
    {"phase", "Each frame's phases alone"},
    {"powerlaw", "Nothing: Gaussian noise with a power law"},
    {"model", "Nothing: a draw from a dictionary or a patch basis"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeSceneSynthParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(match, CHOICE, "match", "What to keep of the input"), .choices = matches},
    {SETTING(colour, FLAG, "colour", "Match the histogram or spectrum in colour, not in grey")},
    {SETTING(exponent, NUMBER, "exponent", "Of the power 1/f^exponent, for phase and powerlaw"),
     .least = -4, .most = 6},
    {SETTING(shape, NUMBER, "shape", "Of a model's weights: 2 is Gaussian, and less is sparser"),
     .least = 0.1, .most = 50},
    {SETTING(deviation, NUMBER, "deviation", "About mid-grey, for phase, powerlaw and model"),
     .least = 0, .most = 1, .flags = EFFCODE_SETTING_ANY_TIME},
    {0},
};

EffcodeSceneSynthParams effcode_scene_synth_defaults(void)
{
    return defaults;
}

const EffcodeLayerKind ec_scene_synth_kind = {
    .name = "synth",
    .summary = "Makes noise with the statistics of the picture, or of a model",
    .is_filter = TRUE,
    .takes_any_model = TRUE,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .on_frames = &(const EcLayerClass){.size = sizeof(Synth),
                                       .open = open_synth,
                                       .close = close_synth,
                                       .start = start,
                                       .feed = feed},
};
