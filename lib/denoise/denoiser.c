#include <effcode/denoiser.h>

#include <math.h>
#include <string.h>

#include "denoise/smoother.h"
#include "kinds.h"
#include "video/layer.h"

#define LIVE_MS 100
/* How long noise that was measured between frames is preferred to a guess from a frame alone. */
#define TRUSTED_SECONDS 1.0
/* In a model. Noise of more variance than this would be all there is to see. */
#define MOST_VARIANCE 1e3F
#define LEAST_VARIANCE 1e-10F

typedef struct {
    EffcodeLayer layer;
    EcSmoother *smoother;
    guint n_planes;
    EcNoiseMeter meters[EC_MAX_PLANES];
    EcNoise noise[EC_MAX_PLANES]; /* as measured, or from the model */
    guint n_known;                /* planes of that */
    double trusted_until;         /* on the layer's clock */
} Denoiser;

static const EffcodeDenoiserParams *get_params(const Denoiser *self)
{
    return (const EffcodeDenoiserParams *)self->layer.params;
}

/* Named for the number of blocks that cover each sample. */
// clang-format off
#define GRID_1 {.step_x = 8, .step_y = 8}
#define GRID_2 {.step_x = 8, .step_y = 4}
#define GRID_4 {.step_x = 4, .step_y = 4}
#define GRID_8 {.step_x = 2, .step_y = 4}
#define GRID_16 {.step_x = 2, .step_y = 2}
// clang-format on

/* For each quality, after one for a `fast` stream that is late. */
static const EcDenoisingEffort efforts[] = {
    {
        .tracking = {2, 2},
        .forward = {.grid = GRID_2},
        .cleaning = {.grid = GRID_2, .n_scales = 1},
        .cleaning_first = {.grid = GRID_2, .n_scales = 1},
    },
    {
        .tracking = {1, 1},
        .forward = {.grid = GRID_2},
        .pilot = {.grid = GRID_1, .n_scales = 1},
        .cleaning = {.grid = GRID_4, .n_scales = 2},
        .cleaning_first = {.grid = GRID_4, .n_scales = 3},
    },
    {
        .look_ahead = 3,
        .tracking = {0, 0},
        .backtracking = {1, 0},
        .forward = {.grid = GRID_4},
        .backward = {.grid = GRID_2},
        .meeting = GRID_2,
        .pilot = {.grid = GRID_1, .n_scales = 1},
        .cleaning = {.grid = GRID_8, .n_scales = 2},
        .cleaning_first = {.grid = GRID_8, .twice = TRUE, .n_scales = 3},
        .grouping_step = 4,
    },
    {
        .look_ahead = EC_MAX_LOOK_AHEAD,
        .tracking = {0, 0},
        .backtracking = {0, 0},
        .forward = {.grid = GRID_8, .twice = TRUE},
        .backward = {.grid = GRID_2},
        .meeting = GRID_4,
        .pilot = {.grid = GRID_4, .n_scales = 2},
        .cleaning = {.grid = GRID_16, .twice = TRUE, .n_scales = 3},
        .cleaning_first = {.grid = GRID_16, .twice = TRUE, .n_scales = 3},
        .grouping_step = 2,
    },
};

/* A stream that is late gets `fast`, or less if it had that already. */
static const EcDenoisingEffort *get_effort(const Denoiser *self)
{
    const guint quality = get_params(self)->quality;
    return &efforts[self->layer.pace == EFFCODE_PACE_LATE ? MIN(quality, 1) : quality + 1];
}

/* The noise */

/* So that the model opens again, even after frames of random bits. */
static void bound_variances(const EffcodeTensor *tensor)
{
    for (gsize i = 0; i < ec_shape_count(tensor->shape); i++)
        tensor->data[i] = CLAMP(tensor->data[i], LEAST_VARIANCE, MOST_VARIANCE);
}

static void publish_noise(Denoiser *self)
{
    EffcodeModel *model = ec_model_new(ec_denoiser_kind.name);
    const gsize n = self->n_planes;
    const gsize stride = sizeof(EcNoise) / sizeof(float);
    ec_model_set_tensor(model, "spectra", EFFCODE_SHAPE(n, EC_CELL, EC_CELL),
                        (EffcodeMatrix){self->noise->spectrum, n, EC_N_FREQUENCIES, stride});
    ec_model_set_matrix(model, "variances",
                        (EffcodeMatrix){self->noise->variances, n, EC_N_BRIGHTNESSES, stride});
    bound_variances(g_tree_lookup(model->tensors, "spectra"));
    bound_variances(g_tree_lookup(model->tensors, "variances"));
    ec_layer_publish(&self->layer, model);
}

static gboolean copy_variances(float *to, const float *from, gsize n)
{
    for (gsize i = 0; i < n; i++) {
        to[i] = from[i];
        if (to[i] < LEAST_VARIANCE || to[i] > MOST_VARIANCE)
            return FALSE;
    }
    return TRUE;
}

static gboolean load_noise(Denoiser *self, const EffcodeModel *model, GError **error)
{
    const gsize n = self->n_planes;
    const EffcodeTensor *spectra =
        effcode_model_get_tensor(model, "spectra", EFFCODE_SHAPE(n, EC_CELL, EC_CELL), error);
    const EffcodeTensor *variances =
        spectra != NULL ? effcode_model_get_tensor(model, "variances",
                                                   EFFCODE_SHAPE(n, EC_N_BRIGHTNESSES), error)
                        : NULL;
    if (variances == NULL)
        return FALSE;
    for (gsize p = 0; p < n; p++) {
        if (!copy_variances(self->noise[p].spectrum, spectra->data + p * EC_N_FREQUENCIES,
                            EC_N_FREQUENCIES) ||
            !copy_variances(self->noise[p].variances, variances->data + p * EC_N_BRIGHTNESSES,
                            EC_N_BRIGHTNESSES))
            return ec_model_refuse(model, error, "is damaged: its noise must be from %g to %g",
                                   LEAST_VARIANCE, MOST_VARIANCE);
    }
    self->n_known = n;
    self->trusted_until = self->layer.clock + TRUSTED_SECONDS;
    publish_noise(self);
    return TRUE;
}

static gboolean should_measure(const Denoiser *self, EcFrameRole role)
{
    const EffcodeLayer *layer = &self->layer;
    if (self->n_known == 0)
        return TRUE;
    if (!layer->params->learn && (layer->params->model != NULL || self->meters->is_from_motion))
        return FALSE;
    if (layer->params->source == EFFCODE_SOURCE_STILLS)
        return TRUE;
    return role == EC_FRAME_NEXT || (role == EC_FRAME_FIRST && layer->clock >= self->trusted_until);
}

typedef struct {
    Denoiser *denoiser;
    const EcNoiseEvidence *evidence;
    double retention;
} Measurement;

static void measure_plane(gpointer job, gsize p, G_GNUC_UNUSED guint worker)
{
    const Measurement *measurement = job;
    Denoiser *self = measurement->denoiser;
    ec_noise_meter_observe(&self->meters[p], &self->noise[p], &measurement->evidence[p],
                           measurement->retention);
}

static void measure_noise(Denoiser *self, EcFrameRole role, const EcNoiseEvidence *evidence)
{
    EffcodeLayer *layer = &self->layer;
    if (layer->params->source == EFFCODE_SOURCE_STILLS)
        memset(self->meters, 0, sizeof self->meters);
    Measurement job = {self, evidence, ec_layer_get_retention(layer, layer->signal.duration)};
    ec_workers_run(layer->workers, measure_plane, &job, self->n_planes);
    self->n_known = self->n_planes;
    if (role == EC_FRAME_NEXT)
        self->trusted_until = layer->clock + TRUSTED_SECONDS;
    publish_noise(self);
}

/* Frames */

static void finish_frame(Denoiser *self, guint age, gboolean is_last)
{
    EffcodeLayer *layer = &self->layer;
    EffcodeFrame *frame = g_queue_peek_nth(&layer->held, layer->held.length - 1 - age);
    EffcodeFeature *noise =
        effcode_feature_new(EFFCODE_NOISE,
                            (EffcodeLayout){1, 1, self->n_planes, frame->width, frame->height,
                                            frame->width, frame->height},
                            NULL);
    const gboolean paints = !layer->params->keeps_picture && !layer->params->batch;
    float variances[EC_MAX_PLANES];
    ec_smoother_finish(self->smoother, age, paints ? &frame->picture : NULL, get_effort(self),
                       is_last, variances);

    double sigmas[EC_MAX_PLANES] = {0};
    for (guint p = 0; p < self->n_planes; p++)
        sigmas[p] = noise->data[p] =
            sqrtf(variances[p] / ec_get_level_variance(&frame->picture, p));
    ec_layer_attach(
        layer, frame, noise,
        g_variant_new_parsed("{'sigma': <%d>, 'sigmas': <%@ad>}", sigmas[0],
                             g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, sigmas,
                                                       self->n_planes, sizeof *sigmas)));
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame,
                 G_GNUC_UNUSED const EffcodeFeature *input)
{
    Denoiser *self = (Denoiser *)layer;
    const double sigma = get_params(self)->sigma;
    EcNoiseEvidence evidence[EC_MAX_PLANES];
    const EcFrameRole role = ec_smoother_read(self->smoother, &frame->picture, layer->signal.is_cut,
                                              get_effort(self), evidence);
    EcNoise told[EC_MAX_PLANES];
    for (guint p = 0; p < self->n_planes && sigma > 0; p++)
        told[p] =
            ec_white_noise((float)(sigma * sigma) * ec_get_level_variance(&frame->picture, p));
    if (sigma == 0 && should_measure(self, role))
        measure_noise(self, role, evidence);
    ec_smoother_filter(self->smoother, sigma > 0 ? told : self->noise, get_effort(self));
    if (layer->held.length > layer->delay)
        finish_frame(self, layer->delay, layer->params->source == EFFCODE_SOURCE_STILLS);
}

/* A live stream may break at every frame, and has no time to take each for a still. */
static void interrupt(EffcodeLayer *layer)
{
    for (guint age = layer->held.length; age-- > 0;)
        finish_frame((Denoiser *)layer, age, age == 0 && !layer->params->live);
}

/* The layer */

static gboolean open_denoiser(EffcodeLayer *layer, G_GNUC_UNUSED GError **error)
{
    layer->pixels = EC_PIXELS_NONE;
    layer->delay = ec_layer_choose_delay(layer, LIVE_MS, get_effort((Denoiser *)layer)->look_ahead);
    return TRUE;
}

static void close_denoiser(EffcodeLayer *layer)
{
    g_clear_pointer(&((Denoiser *)layer)->smoother, ec_smoother_free);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame,
                      G_GNUC_UNUSED const EffcodeFeature *input, GError **error)
{
    Denoiser *self = (Denoiser *)layer;
    close_denoiser(layer);
    const double size = (double)ec_smoother_predict_size(&frame->picture, layer->delay);
    if (!ec_layer_check_memory(frame, size / sizeof(float), "A lower quality or latency takes less",
                               error))
        return FALSE;
    self->n_planes = effcode_picture_count_components(&frame->picture);
    self->n_known = 0;
    self->trusted_until = 0;
    memset(self->meters, 0, sizeof self->meters);
    if (layer->params->model != NULL && !load_noise(self, layer->params->model, error))
        return FALSE;
    self->smoother = ec_smoother_new(&frame->picture, layer->delay, layer->workers);
    return TRUE;
}

static const EffcodeChoice qualities[] = {
    {"fast", "For high definition in real time, with no delay"},
    {"balanced", "For a webcam in real time"},
    {"best", "For files"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeDenoiserParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(sigma, NUMBER, "sigma",
             "Standard deviation of the noise in 8-bit levels; 0 measures it"),
     .least = 0, .most = 255, .flags = EFFCODE_SETTING_ANY_TIME},
    {SETTING(quality, CHOICE, "quality", "How much work to spend"), .choices = qualities},
    {0},
};

static const EffcodeDenoiserParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_denoiser_kind, 0.25),
    .quality = EFFCODE_DENOISER_BALANCED,
};

EffcodeDenoiserParams effcode_denoiser_defaults(void)
{
    return defaults;
}

const EffcodeLayerKind ec_denoiser_kind = {
    .name = "denoise",
    .summary = "Takes the noise out of the picture",
    .is_filter = TRUE,
    .attaches = EFFCODE_NOISE,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .on_frames = &(const EcLayerClass){.size = sizeof(Denoiser),
                                       .open = open_denoiser,
                                       .close = close_denoiser,
                                       .start = start,
                                       .feed = feed,
                                       .interrupt = interrupt},
};
