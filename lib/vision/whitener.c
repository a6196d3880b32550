/* The steps, in order: the spatial filter, adaptation in time, division by the local contrast, the
 * gain, and equalisation. */
#include <effcode/video-whitener.h>

#include <effcode/error.h>
#include <effcode/image.h>
#include <math.h>

#include "core/pages.h"
#include "kernels/retina.h"
#include "kernels/signal.h"
#include "kinds.h"
#include "video/layer.h"
#include "vision/equaliser.h"
#include "vision/noise-floor.h"
#include "vision/whitening-kernels.h"
#include "vision/wide-filter.h"

/* The noise is taken to lie between what compression leaves and a dark webcam's, in 8-bit levels.
 * Anything stronger is the scene. */
#define LEAST_NOISE (0.5 / 255)
#define MOST_NOISE (10.0 / 255)
/* Noise that compression has smoothed passes for texture, so the gain is limited in any case. */
#define FAINTEST (2.0 / 255)
#define NOISE_HEADROOM 3.0 /* the gain raises the noise to at most 1 / this */

#define TRUSTED_CHANGE 4.0 /* times the noise */
#define PASSED_NOISE 0.45  /* the share of white noise that gets through */

#define CONTRAST_CELL 8    /* pixels between estimates of the local contrast */
#define LEAST_CONTRAST 0.3 /* of the frame's, below which there is no more dividing */

#define GAIN_SECONDS 1.0
#define MOST_VARIANCE 2.0  /* of a frame in which motion sets in */
#define SHOWN_RANGE 8.0F   /* standard deviations from black to white */
#define UPDATE_SECONDS 0.5 /* between kernels */
#define FIRST_EFFORT 32    /* so that the first frame, and a still, is enough to learn from */
#define ROWS_AT_A_TIME 32
#define N_PLANES 7 /* alive at once, with the features and the filter's own */

/* A mean over the last GAIN_SECONDS, or since a cut. */
typedef struct {
    double sum;
    double weight;
} Average;

typedef struct {
    EffcodeLayer layer;
    EcWideFilter *filter;
    EcKernelLearner *learner; /* NULL for the retina */
    gboolean has_learned;
    EffcodeMatrix next_kernel;

    EffcodeMatrix memory; /* of the filtered frames */
    double *energies;     /* of each span of rows */
    Average noise;
    Average power;
    EcEqualiser equaliser;

    /* The frame in hand. */
    EffcodeMatrix image;
    EffcodeMatrix contrast; /* its local power, for `normalize` */
    const EffcodePicture *picture;
    float adaptation_noise;
    float contrast_weight;
    float gain;
} Whitener;

static const EffcodeVideoWhitenerParams *get_params(const Whitener *self)
{
    return (const EffcodeVideoWhitenerParams *)self->layer.params;
}

static double add_to_average(Average *average, double value, double retention)
{
    average->sum = average->sum * retention + value;
    average->weight = average->weight * retention + 1;
    return average->sum / average->weight;
}

/* The kernel */

static void use_kernel(Whitener *self, EffcodeMatrix kernel)
{
    EffcodeModel *model = ec_model_new(ec_video_whitener_kind.name);
    ec_model_set_matrix(model, "filter", kernel);
    ec_layer_publish(&self->layer, model);
    g_clear_pointer(&self->filter, ec_wide_filter_free);
    self->filter = ec_wide_filter_new(kernel);
}

static gboolean load_kernel(Whitener *self, const EffcodeModel *model, GError **error)
{
    const EffcodeTensor *tensor = effcode_model_get_tensor(
        model, "filter", EFFCODE_SHAPE(EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE), error);
    if (tensor == NULL)
        return FALSE;
    const EffcodeMatrix kernel = effcode_tensor_as_matrix(tensor);
    const gsize n_taps = kernel.rows * kernel.columns;
    const double energy = ec_signal_kernels()->measure(kernel.data, n_taps).mean_square * n_taps;
    if (kernel.rows != kernel.columns || kernel.rows % 2 == 0 || kernel.rows > EC_MAX_KERNEL_SIZE ||
        !(fabs(energy - 1) < 0.01))
        return ec_model_refuse(model, error,
                               "is damaged: its filter must be square, of an odd size up to %d, "
                               "and of unit norm",
                               EC_MAX_KERNEL_SIZE);
    use_kernel(self, kernel);
    self->has_learned = TRUE;
    return TRUE;
}

static void update(EffcodeLayer *layer)
{
    Whitener *self = (Whitener *)layer;
    self->next_kernel = ec_kernel_learner_solve(self->learner);
}

static void adopt(EffcodeLayer *layer)
{
    Whitener *self = (Whitener *)layer;
    if (self->next_kernel.data != NULL) {
        use_kernel(self, self->next_kernel);
        self->has_learned = TRUE;
    }
    effcode_matrix_clear(&self->next_kernel);
}

static gboolean conclude(EffcodeLayer *layer, G_GNUC_UNUSED GError **error)
{
    Whitener *self = (Whitener *)layer;
    if (self->learner != NULL && self->noise.weight > 0) {
        ec_kernel_learner_set_aside(self->learner, self->noise.sum / self->noise.weight);
        update(layer);
        adopt(layer);
    }
    return TRUE;
}

static void learn(Whitener *self, const EffcodeFeature *luma, double noise)
{
    EffcodeLayer *layer = &self->layer;
    const gboolean is_first = layer->clock == 0 || layer->params->source == EFFCODE_SOURCE_STILLS;
    ec_kernel_learner_observe(self->learner, luma,
                              ec_layer_get_retention(layer, layer->signal.duration),
                              is_first ? FIRST_EFFORT : 1);
    if (layer->clock == 0 && !self->has_learned) {
        conclude(layer, NULL);
    } else if (!ec_layer_is_updating(layer) && !layer->params->batch) {
        ec_kernel_learner_set_aside(self->learner, noise);
        ec_layer_begin_update(layer, UPDATE_SECONDS);
    }
}

/* The frame */

static void note_energy(Whitener *self, EffcodeMatrix rows, gsize first)
{
    const gsize n = rows.rows * rows.columns;
    self->energies[first / ROWS_AT_A_TIME] =
        ec_signal_kernels()->measure(rows.data, n).mean_square * (double)n;
}

/* Runs a step that notes the energy of its rows, and returns the mean square. */
static double run_step(Whitener *self, EcSpanTask step)
{
    ec_workers_run_spans(self->layer.workers, step, self, self->image.rows, ROWS_AT_A_TIME);
    double energy = 0;
    for (gsize span = 0; span * ROWS_AT_A_TIME < self->image.rows; span++)
        energy += self->energies[span];
    return energy / (double)(self->image.rows * self->image.columns);
}

static void adapt_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    Whitener *self = job;
    const EffcodeMatrix rows = effcode_matrix_rows(self->image, first, count);
    const EffcodeMatrix memory = effcode_matrix_rows(self->memory, first, count);
    const EcAdaptation adaptation = {EC_STILL_GAIN, EC_FADING, self->adaptation_noise};
    if (get_params(self)->temporal && self->layer.signal.is_cut)
        effcode_matrix_copy(memory, rows);
    for (gsize r = 0; r < count && get_params(self)->temporal; r++)
        ec_retina_kernels()->adapt(effcode_matrix_row(rows, r), effcode_matrix_row(memory, r),
                                   adaptation, rows.columns);
    note_energy(self, rows, first);
}

static void divide_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    Whitener *self = job;
    for (gsize r = first; r < first + count; r++)
        ec_retina_kernels()->divide(effcode_matrix_row(self->image, r),
                                    effcode_matrix_row(self->contrast, r), self->contrast_weight,
                                    self->image.columns);
    note_energy(self, effcode_matrix_rows(self->image, first, count), first);
}

/* Contrast above `least` is brought down to it. Returns the mean square. */
static double normalise_contrast(Whitener *self, double least)
{
    const EffcodeMatrix image = self->image;
    g_auto(EffcodeMatrix) cells = ec_matrix_reserve((image.rows - 1) / CONTRAST_CELL + 1,
                                                    (image.columns - 1) / CONTRAST_CELL + 1);
    for (gsize r = 0; r < image.rows; r++)
        ec_retina_kernels()->square(effcode_matrix_row(self->contrast, r),
                                    effcode_matrix_row(image, r), image.columns);
    effcode_resample(cells, self->contrast);
    effcode_resample(self->contrast, cells);
    self->contrast_weight = (float)(1 / (least * least));
    return run_step(self, divide_rows);
}

static void amplify_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Whitener *self = job;
    float *rows = effcode_matrix_row(self->image, first);
    ec_signal_kernels()->mix(rows, &(EcMixTerm){rows, self->gain}, 1, count * self->image.columns);
}

static void show_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Whitener *self = job;
    const gboolean equalises = get_params(self)->equalize;
    const float scale = equalises ? 1 / sqrtf(12) : 1 / SHOWN_RANGE;
    if (equalises)
        ec_equaliser_apply(&self->equaliser, effcode_matrix_rows(self->image, first, count));
    if (self->picture == NULL)
        return;
    g_auto(EffcodeMatrix) shown = ec_matrix_reserve(1, self->image.columns);
    for (gsize r = first; r < first + count; r++) {
        const float *row = effcode_matrix_row(self->image, r);
        for (gsize c = 0; c < shown.columns; c++)
            shown.data[c] = 0.5F + scale * row[c];
        effcode_picture_write_luma(self->picture, r, shown);
    }
}

/* Whitens `self->image`, which has been filtered in space. */
static void respond(Whitener *self, double noise, double retention)
{
    const EffcodeVideoWhitenerParams *params = get_params(self);
    const double floor = NOISE_HEADROOM * noise * (params->temporal ? PASSED_NOISE : 1);
    self->adaptation_noise = (float)(TRUSTED_CHANGE * noise);
    const double power = run_step(self, adapt_rows);
    const double usual =
        fmax(add_to_average(&self->power, power, retention), power / MOST_VARIANCE);
    double kept = 1; /* the share of the amplitude that normalising leaves */
    if (params->normalize && power > 0)
        kept =
            sqrt(normalise_contrast(self, fmax(LEAST_CONTRAST * sqrt(power), 1.5 * floor)) / power);

    self->gain = (float)(1 / fmax(kept * fmax(sqrt(usual), FAINTEST), floor));
    ec_workers_run_spans(self->layer.workers, amplify_rows, self, self->image.rows, ROWS_AT_A_TIME);
    if (params->equalize)
        ec_equaliser_observe(&self->equaliser, self->image, retention,
                             kept * sqrt(usual) * self->gain);
    ec_workers_run_spans(self->layer.workers, show_rows, self, self->image.rows, ROWS_AT_A_TIME);
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *luma)
{
    Whitener *self = (Whitener *)layer;
    const double retention = layer->signal.is_cut ? 0 : exp(-layer->signal.duration / GAIN_SECONDS);
    const double measured = ec_measure_noise_floor(effcode_feature_as_image(luma));
    const double noise =
        add_to_average(&self->noise, CLAMP(measured, LEAST_NOISE, MOST_NOISE), retention);
    if (self->learner != NULL && ec_layer_learns(layer))
        learn(self, luma, noise);
    if (layer->params->batch)
        return;

    EffcodeFeature *whitened = ec_layer_new_feature(layer, EFFCODE_WHITENED, luma->layout);
    const gboolean paints =
        !layer->params->keeps_picture && frame->picture.colours != EFFCODE_COLOURS_NONE &&
        luma->layout.rows == frame->height && luma->layout.columns == frame->width;
    self->image = effcode_feature_as_image(whitened);
    self->picture = paints ? &frame->picture : NULL;
    ec_wide_filter_apply(self->filter, self->image, effcode_feature_as_image(luma), layer->workers);
    respond(self, noise, retention);

    effcode_frame_attach(frame, effcode_feature_new(EFFCODE_LUMA, luma->layout, luma->bytes));
    ec_layer_attach(
        layer, frame, whitened,
        g_variant_new_parsed("{'gain': <%d>, 'noise': <%d>}", (double)self->gain, noise * 255));
}

/* The layer */

static gboolean open_whitener(EffcodeLayer *layer, GError **error)
{
    Whitener *self = (Whitener *)layer;
    const EffcodeVideoWhitenerParams *params = get_params(self);
    if (params->method != EFFCODE_VIDEO_WHITENER_RETINA)
        self->learner = ec_kernel_learner_new(params->method, layer->params->seed);
    if (layer->params->model != NULL)
        return load_kernel(self, layer->params->model, error);
    g_auto(EffcodeMatrix) kernel = ec_retina_kernel(params->cutoff);
    use_kernel(self, kernel);
    return TRUE;
}

static void free_planes(Whitener *self)
{
    effcode_matrix_clear(&self->memory);
    effcode_matrix_clear(&self->contrast);
    g_clear_pointer(&self->energies, g_free);
}

static void close_whitener(EffcodeLayer *layer)
{
    Whitener *self = (Whitener *)layer;
    g_clear_pointer(&self->filter, ec_wide_filter_free);
    g_clear_pointer(&self->learner, ec_kernel_learner_free);
    effcode_matrix_clear(&self->next_kernel);
    free_planes(self);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Whitener *self = (Whitener *)layer;
    const EffcodeLayout layout = input->layout;
    if (layout.channels != 1) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Whitening takes one channel, and \"%s\" has %zu", input->name,
                    layout.channels);
        return FALSE;
    }
    free_planes(self);
    if (!ec_layer_check_memory(frame, N_PLANES * (double)effcode_layout_count(layout), "", error))
        return FALSE;
    /* Their pages cost nothing unless `temporal` or `normalize` touches them. */
    self->memory = ec_matrix_reserve(layout.rows, layout.columns);
    self->contrast = ec_matrix_reserve(layout.rows, layout.columns);
    self->energies = g_new(double, layout.rows / ROWS_AT_A_TIME + 1);
    return TRUE;
}

static const EffcodeChoice methods[] = {
    {"retina", "Atick and Redlich's filter for natural scenes"},
    {"adaptive", "Flatten the stream's own spectrum, down to its noise"},
    {"zca", "Zero-phase whitening, learned on patches"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeVideoWhitenerParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(method, CHOICE, "method", "The spatial filter"), .choices = methods,
     .flags = EFFCODE_SETTING_BINDING},
    {SETTING(cutoff, NUMBER, "cutoff", "Cycles a pixel at which the retina filter falls off"),
     .least = 0.1, .most = 10, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(temporal, FLAG, "temporal", "Also whiten in time"), .flags = EFFCODE_SETTING_SAVED},
    {SETTING(normalize, FLAG, "normalize", "Divide by the local contrast"),
     .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {SETTING(equalize, FLAG, "equalize", "Make every output level equally likely"),
     .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {0},
};

static const EffcodeVideoWhitenerParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_video_whitener_kind, 10),
    .method = EFFCODE_VIDEO_WHITENER_RETINA,
    .cutoff = 0.4,
    .temporal = TRUE,
};

EffcodeVideoWhitenerParams effcode_video_whitener_defaults(void)
{
    return defaults;
}

const EffcodeLayerKind ec_video_whitener_kind = {
    .name = "whiten",
    .summary = "Whitens the picture in space and time",
    .is_filter = TRUE,
    .attaches = EFFCODE_WHITENED,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .on_frames = &(const EcLayerClass){.size = sizeof(Whitener),
                                       .open = open_whitener,
                                       .close = close_whitener,
                                       .start = start,
                                       .feed = feed,
                                       .update = update,
                                       .adopt = adopt,
                                       .conclude = conclude},
};
