/* The kind "variance". One class serves frames and samples, which are tiles that stand alone. */
#include <effcode/basis.h>
#include <effcode/error.h>
#include <effcode/sparse-coder.h>
#include <effcode/variance-coder.h>
#include <math.h>
#include <string.h>

#include "core/pages.h"
#include "hierarchy/course.h"
#include "hierarchy/evidence.h"
#include "hierarchy/variance-learner.h"
#include "kinds.h"
#include "sparse/atoms.h"

#define VIDEO_ROUNDS 3
#define STILL_ROUNDS 12
#define BATCH_STEPS 800

typedef struct {
    EffcodeLayer layer;
    gsize n_channels;        /* 0 until it is known */
    EcVarianceModel *model;  /* NULL until a frame has shown something */
    gboolean is_provisional; /* it was seeded from an input that had no model yet */
    EcTileEvidence evidence;
    EcVarianceBatch *spans; /* of each worker, made when it is needed */

    /* The frame in hand. */
    EffcodeMatrix values;
    guint n_rounds;
    _Atomic gsize n_active;

    /* An update has the learner to itself. */
    EcVarianceLearner *learner;
    EcCourse course;
    double lambda;
    gsize n_kept;
    gsize n_lessons;
} Variance;

static EffcodeVarianceCoderParams *get_params(const Variance *self)
{
    return (EffcodeVarianceCoderParams *)self->layer.params;
}

/* Pooling lowers the noise that lambda is there to keep out, by about the root of the weights. */
static double get_lambda(const Variance *self)
{
    const double pool = self->evidence.recent.data != NULL ? self->evidence.pool : 0;
    return get_params(self)->lambda / (1 + 2 * pool);
}

/* Inference */

static void infer_span(gpointer job, gsize first, gsize count, guint worker)
{
    Variance *self = job;
    EcVarianceBatch *batch = &self->spans[worker];
    if (batch->evidence.data == NULL)
        *batch = ec_variance_batch_new(self->model, EC_SPAN);
    gsize tiles[EC_SPAN] = {0};
    gsize n = 0;
    for (gsize tile = first; tile < first + count; tile++) {
        tiles[n] = tile;
        n += ec_tile_evidence_gather(&self->evidence, tile, effcode_matrix_row(batch->evidence, n));
    }
    const EcVarianceBatch span = ec_variance_batch_rows(batch, 0, n);
    ec_variance_infer(self->model, &span, get_lambda(self), self->n_rounds);

    memset(effcode_matrix_row(self->values, first), 0, count * self->values.stride * sizeof(float));
    gsize n_active = 0;
    for (gsize i = 0; i < n; i++) {
        const float *from = effcode_matrix_row(span.values, i);
        float *to = effcode_matrix_row(self->values, tiles[i]);
        for (gsize j = 0; j < span.values.columns; j++) {
            to[j] = from[j];
            n_active += from[j] != 0;
        }
    }
    self->n_active += n_active;
}

static guint choose_rounds(const Variance *self)
{
    if (self->layer.pace == EFFCODE_PACE_LATE)
        return 1;
    if (get_params(self)->rounds > 0)
        return get_params(self)->rounds;
    return self->layer.params->source == EFFCODE_SOURCE_VIDEO ? VIDEO_ROUNDS : STILL_ROUNDS;
}

static void infer(Variance *self, EffcodeFrame *frame, const EffcodeFeature *input)
{
    EffcodeLayout layout = input->layout;
    layout.channels = get_params(self)->n_components;
    EffcodeFeature *feature = ec_layer_new_feature(&self->layer, EFFCODE_VARIANCES, layout);
    self->values = effcode_feature_as_list(feature);
    self->n_rounds = choose_rounds(self);
    self->n_active = 0;
    if (self->model != NULL)
        ec_workers_run_spans(self->layer.workers, infer_span, self, self->values.rows, EC_SPAN);
    else
        memset(feature->data, 0, effcode_layout_count(layout) * sizeof(float));
    const double active = (double)self->n_active / (double)MAX(effcode_layout_count(layout), 1);
    ec_layer_attach(&self->layer, frame, feature,
                    g_variant_new_parsed("{'variances_active': <%d>}", active));
}

/* Learning */

static void publish(Variance *self)
{
    EffcodeModel *model = ec_variance_model_save(self->model);
    ec_set_model_steps(model, self->course.step);
    ec_layer_publish(&self->layer, model);
}

static void adopt(EffcodeLayer *layer)
{
    Variance *self = (Variance *)layer;
    if (self->model == NULL)
        self->model = ec_variance_model_new(get_params(self)->n_components, self->n_channels);
    ec_variance_model_copy(self->model, ec_variance_learner_get_model(self->learner));
    publish(self);
}

static void update(EffcodeLayer *layer)
{
    Variance *self = (Variance *)layer;
    EcCourse *course = &self->course;
    for (; course->step < course->end; course->step++)
        ec_variance_learner_step(self->learner, self->lambda, course->step, course->length,
                                 layer->params->batch ? layer->workers : NULL);
}

/* The responses to a plain picture need not be zero, but they are the same in every tile. */
static gboolean is_plain(const Variance *self, EffcodeMatrix tiles)
{
    return self->layer.params->source != EFFCODE_SOURCE_SAMPLES && tiles.rows > 1 &&
           memcmp(tiles.data, effcode_matrix_row(tiles, 1),
                  (tiles.rows - 1) * tiles.columns * sizeof(float)) == 0;
}

/* Shows the learner the frame, or live some of its tiles. Returns whether they held anything. */
static gboolean teach(Variance *self, const EffcodeFeature *input)
{
    const EffcodeLayer *layer = &self->layer;
    const EffcodeMatrix tiles = effcode_feature_as_list(input);
    if (is_plain(self, tiles))
        return FALSE;
    g_auto(EffcodeMatrix) row =
        effcode_matrix_new(1, 2 * ec_tile_evidence_get_width(self->n_channels));
    if (self->learner == NULL)
        self->learner = ec_variance_learner_new(get_params(self)->n_components, self->n_channels,
                                                ec_course_choose_capacity(layer, row.columns),
                                                self->model, layer->params->seed);
    const gboolean takes_all =
        layer->params->batch || (self->model == NULL && !layer->params->real_time);
    const gsize stride = takes_all ? 1 : tiles.rows / EC_LESSON_SIZE + 1;
    gboolean has_any = FALSE;
    for (gsize tile = self->n_lessons++ % stride; tile < tiles.rows; tile += stride) {
        if (!ec_tile_evidence_gather(&self->evidence, tile, row.data))
            continue;
        self->n_kept = ec_variance_learner_observe(
            self->learner, row, has_any ? 1 : ec_course_forget(&self->course, layer));
        has_any = TRUE;
    }
    return has_any && self->n_kept > 0;
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Variance *self = (Variance *)layer;
    const guint n_steps = get_params(self)->steps;
    if (!layer->params->batch)
        return TRUE;
    if (!ec_course_plan(&self->course, layer, self->n_kept, n_steps > 0 ? n_steps : BATCH_STEPS,
                        error))
        return FALSE;
    if (self->model == NULL)
        ec_variance_learner_seed(self->learner);
    self->lambda = get_lambda(self);
    update(layer);
    adopt(layer);
    return TRUE;
}

/* The stream */

/* A live first layer gives stand-ins until it has a model, and their scales say nothing of what
 * follows. Returns whether all that was learned from them has now been dropped. */
static gboolean drop_stand_ins(Variance *self, const EffcodeFeature *input)
{
    if (!self->is_provisional || input->model == NULL || ec_layer_is_updating(&self->layer))
        return FALSE;
    g_clear_pointer(&self->learner, ec_variance_learner_free);
    g_clear_pointer(&self->model, ec_variance_model_free);
    self->course.step = 0;
    self->is_provisional = FALSE;
    return TRUE;
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Variance *self = (Variance *)layer;
    const EffcodeVarianceCoderParams *params = get_params(self);
    const gboolean is_afresh = drop_stand_ins(self, input);
    const gboolean has_past = !is_afresh && !layer->signal.is_break && params->persistence > 0;
    const double fading = has_past ? -expm1(-layer->signal.duration / params->persistence) : 1;
    ec_tile_evidence_advance(&self->evidence, input, (float)fading, layer->workers);

    /* The first frame that shows anything gives a model, even if it is not to learn. */
    const gboolean is_due = ec_course_is_due(&self->course, layer);
    const gboolean needs_seed = self->model == NULL && !params->layer.batch;
    if ((is_due || needs_seed) && teach(self, input)) {
        if (needs_seed) {
            ec_variance_learner_seed(self->learner);
            adopt(layer);
            self->is_provisional = input->model == NULL;
        }
        self->lambda = get_lambda(self);
        if (is_due)
            ec_course_study(&self->course, layer);
    }
    if (!params->layer.batch)
        infer(self, frame, input);
}

/* The layer */

static gboolean open_coder(EffcodeLayer *layer, GError **error)
{
    Variance *self = (Variance *)layer;
    const EffcodeModel *model = layer->params->model;
    self->spans = g_new0(EcVarianceBatch, ec_workers_count(layer->workers));
    if (model == NULL)
        return TRUE;
    if ((self->model = ec_variance_model_load(model, error)) == NULL)
        return FALSE;
    get_params(self)->n_components = self->model->components.rows;
    self->n_channels = self->model->components.columns;
    self->course.step = ec_count_model_steps(model);
    publish(self);
    return TRUE;
}

static void close_coder(EffcodeLayer *layer)
{
    Variance *self = (Variance *)layer;
    for (guint w = 0; self->spans != NULL && w < ec_workers_count(layer->workers); w++)
        ec_variance_batch_clear(&self->spans[w]);
    g_free(self->spans);
    effcode_matrix_clear(&self->evidence.recent);
    g_clear_pointer(&self->learner, ec_variance_learner_free);
    g_clear_pointer(&self->model, ec_variance_model_free);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Variance *self = (Variance *)layer;
    const EffcodeVarianceCoderParams *params = get_params(self);
    const EffcodeLayout layout = input->layout;
    if (self->n_channels > 0 && layout.channels != self->n_channels) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The components are [%u, %zu], for %zu channels, and \"%s\" has %zu",
                    params->n_components, self->n_channels, self->n_channels, input->name,
                    layout.channels);
        return FALSE;
    }
    if (layout.channels < 2 || layout.channels > EFFCODE_MAX_ATOMS) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Variance components take 2 to %d channels, and \"%s\" has %zu",
                    EFFCODE_MAX_ATOMS, input->name, layout.channels);
        return FALSE;
    }
    const gsize n_floats = 2 * ec_tile_evidence_get_width(layout.channels);
    if (!ec_check_room(
            layer, frame, layout, n_floats + (gsize)EC_FEATURES_IN_FLIGHT * params->n_components,
            ec_variance_learner_count_floats(params->n_components, layout.channels), error))
        return FALSE;
    self->n_channels = layout.channels;
    self->evidence.pool = (float)params->pool;
    effcode_matrix_clear(&self->evidence.recent);
    if (params->layer.source != EFFCODE_SOURCE_SAMPLES &&
        (params->pool > 0 || params->persistence > 0))
        self->evidence.recent = ec_matrix_reserve(layout.rows * layout.columns, n_floats);
    return TRUE;
}

static const EcLayerClass class = {
    .size = sizeof(Variance),
    .open = open_coder,
    .close = close_coder,
    .start = start,
    .feed = feed,
    .update = update,
    .adopt = adopt,
    .conclude = conclude,
};

#define SETTING(...) EC_SETTING(EffcodeVarianceCoderParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(n_components, COUNT, "components", "Patterns of log-scales"), .least = 1,
     .most = EFFCODE_MAX_VARIANCE_COMPONENTS, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(lambda, NUMBER, "lambda", "About how far the variances are shrunk towards zero"),
     .least = 1e-3, .most = 1e3, .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {SETTING(pool, NUMBER, "pool", "The weight of the tile next door in a tile's evidence"),
     .least = 0, .most = 1, .flags = EFFCODE_SETTING_SAVED},
    {SETTING(persistence, NUMBER, "persistence", "Seconds for which a frame's evidence lasts"),
     .least = 0, .most = 60, .flags = EFFCODE_SETTING_SAVED},
    {SETTING(rounds, COUNT, "rounds", "Rounds of inference; 0 chooses"), .least = 0, .most = 1000,
     .flags = EFFCODE_SETTING_ANY_TIME},
    {SETTING(steps, COUNT, "steps", "Steps of learning from files; 0 chooses"), .least = 0,
     .most = 1000000},
    {0},
};

static const EffcodeVarianceCoderParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_variance_coder_kind, 10),
    .n_components = 32,
    .lambda = 1,
    .pool = 0.5,
    .persistence = 0.1,
};

EffcodeVarianceCoderParams effcode_variance_coder_defaults(void)
{
    return defaults;
}

const EffcodeLayerKind ec_variance_coder_kind = {
    .name = "variance",
    .summary = "Finds the patterns in which the magnitudes of codes rise and fall together",
    .attaches = EFFCODE_VARIANCES,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .reads = (const char *const[]){EFFCODE_CODES, EFFCODE_RESPONSES, NULL},
    .fallback = &ec_sparse_coder_kind,
    .on_frames = &class,
    .on_samples = &class,
};
