#include <effcode/cca.h>

#include <effcode/error.h>
#include <effcode/matching.h>
#include <effcode/oriented.h>
#include <math.h>

#include "core/pages.h"
#include "kinds.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "slow/common.h"
#include "vision/patches.h"

#define USUAL_COMPONENTS 16
#define PATCHES_A_FRAME 256
#define TILES_AT_A_TIME 128
#define UPDATE_SECONDS 0.5
#define BLANK_VARIANCE 1e-11 /* below that of rounding to 16 bits */

static const char *const prefixes[] = {"first.", "second."};

typedef struct {
    EffcodeLayer layer;
    gsize sizes[2]; /* each view's dimensions; 0 until they are known */
    EffcodeProjection views[2];
    EffcodeCovariance *sums; /* of the two side by side; NULL until it learns */
    GRand *rand;
    double evidence;    /* seconds */
    double unforgotten; /* seconds since the sums were last aged */
    double head_start;  /* seconds still to learn before a loaded model gives way */

    /* An update's own. */
    EffcodeMatrix64 covariance;
    EffcodeMatrix64 mean;
    double n_samples;
    EffcodeMatrix64 filters; /* [components, both views]: the last that were found */
    gsize n_found;
} Cca;

static EffcodeCcaParams *get_params(const Cca *self)
{
    return (EffcodeCcaParams *)self->layer.params;
}

static gboolean has_samples(const Cca *self)
{
    return self->layer.params->source == EFFCODE_SOURCE_SAMPLES;
}

static EffcodeMatrix64 get_view(const Cca *self, EffcodeMatrix64 both, guint view)
{
    return effcode_matrix64_columns(both, view * self->sizes[0], self->sizes[view]);
}

/* The covariance of one view with another. */
static EffcodeMatrix64 get_block(const Cca *self, EffcodeMatrix64 covariance, guint a, guint b)
{
    return effcode_matrix64_rows(get_view(self, covariance, b), a * self->sizes[0], self->sizes[a]);
}

/* Learning */

static void set_aside(Cca *self)
{
    self->n_samples = effcode_covariance_get_weight(self->sums);
    ec_replace(&self->covariance, effcode_covariance_get(self->sums));
    ec_replace(&self->mean,
               effcode_matrix64_duplicate(ec_mean_as_row(self->sums, self->covariance.rows)));
}

/* In the dark the covariance fades without end, and filters of unit output would overflow. */
static gboolean is_blank(const Cca *self, guint view)
{
    const EffcodeMatrix64 block = get_block(self, self->covariance, view, view);
    return ec_inner(block, block) < BLANK_VARIANCE * BLANK_VARIANCE;
}

static void update(EffcodeLayer *layer)
{
    Cca *self = (Cca *)layer;
    const EffcodeCcaParams *params = get_params(self);
    self->n_found = 0;
    if (!has_samples(self) && (is_blank(self, 0) || is_blank(self, 1)))
        return;
    g_auto(EffcodeMatrix64) cautious = effcode_matrix64_duplicate(self->covariance);
    for (guint view = 0; view < 2 && self->n_samples > 0; view++)
        effcode_add_ridge(get_block(self, cautious, view, view),
                          params->regularization * (double)self->sizes[view] / self->n_samples);
    g_auto(EffcodeEigen) pairs =
        effcode_canonical_correlation(cautious, self->sizes[0], params->n_components + EC_RIVALS,
                                      ec_get_precision(has_samples(self)));
    self->n_found = MIN(pairs.filters.rows, params->n_components);
    if (self->n_found == 0)
        return;

    for (gsize i = 0; i < pairs.filters.rows; i++)
        pairs.values[i] = fmax(1 - pairs.values[i], 0); /* half the mean square of the mismatch */
    g_auto(EffcodeMatrix64) likeness = ec_product(self->filters, cautious);
    g_auto(EffcodeMatrix64) matched = ec_match_filters(&pairs, likeness, effcode_match_in_order);
    ec_replace(&self->filters, effcode_matrix64_new(params->n_components, cautious.rows));
    effcode_matrix64_copy(effcode_matrix64_rows(self->filters, 0, matched.rows), matched);
}

static double get_output_covariance(const Cca *self, gsize pair, guint a, guint b)
{
    const EffcodeMatrix64 filter = effcode_matrix64_rows(self->filters, pair, 1);
    g_auto(EffcodeMatrix64) half =
        ec_product(get_view(self, filter, a), get_block(self, self->covariance, a, b));
    return ec_inner(half, get_view(self, filter, b));
}

static void adopt(EffcodeLayer *layer)
{
    Cca *self = (Cca *)layer;
    const EffcodeCcaParams *params = get_params(self);
    if (self->n_found == 0)
        return;
    EffcodeModel *model = ec_model_new(ec_cca_kind.name);
    for (guint view = 0; view < 2; view++) {
        effcode_projection_clear(&self->views[view]);
        self->views[view] =
            effcode_projection_from(get_view(self, self->filters, view), params->n_components,
                                    get_view(self, self->mean, view));
        ec_projection_store(&self->views[view], model, prefixes[view],
                            has_samples(self)
                                ? EFFCODE_SHAPE(self->sizes[view])
                                : EFFCODE_SHAPE(params->patch_size, params->patch_size));
    }
    g_autofree double *correlations = g_new(double, self->n_found);
    for (gsize i = 0; i < self->n_found; i++)
        correlations[i] =
            get_output_covariance(self, i, 0, 1) /
            sqrt(get_output_covariance(self, i, 0, 0) * get_output_covariance(self, i, 1, 1));
    ec_store_values(model, "correlations", correlations, self->n_found, params->n_components);
    ec_store_input_shape(model, layer, has_samples(self) ? self->sizes[0] : 1);
    ec_model_set_double(model, "evidence", self->evidence);
    ec_layer_publish(layer, model);
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Cca *self = (Cca *)layer;
    const EffcodeCcaParams *params = get_params(self);
    if (self->sums == NULL || (self->head_start > 0 && !layer->params->batch))
        return TRUE;
    set_aside(self);
    if (layer->params->batch && !ec_check_enough_samples(self->n_samples, self->covariance.rows, 1,
                                                         params->regularization, error))
        return FALSE;
    update(layer);
    adopt(layer);
    if (!layer->params->batch)
        return TRUE;
    if (self->n_found > 0)
        ec_warn_of_missing_components(layer, self->n_found, params->n_components);
    else
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The two views have nothing in common, or one of them is constant");
    return self->n_found > 0;
}

/* Takes [n, both views]. */
static void learn(Cca *self, EffcodeMatrix rows)
{
    EffcodeLayer *layer = &self->layer;
    if (self->sums == NULL)
        self->sums = ec_new_sums(rows.columns, has_samples(self));
    effcode_covariance_feed_rows(self->sums, rows);
    self->evidence += layer->signal.duration;
    self->unforgotten += layer->signal.duration;
    self->head_start -= layer->signal.duration;
    if (ec_layer_is_updating(layer) || (self->unforgotten < UPDATE_SECONDS && layer->clock > 0))
        return;

    const double retention = ec_layer_get_retention(layer, self->unforgotten);
    self->evidence *= retention;
    self->unforgotten = 0;
    if (self->head_start <= 0 && !layer->params->batch) {
        set_aside(self);
        ec_layer_begin_update(layer, layer->learned != NULL ? UPDATE_SECONDS : 0);
    }
    if (retention < 1)
        effcode_covariance_forget(self->sums, retention);
}

static void attach(Cca *self, EffcodeFrame *frame, EffcodeFeature *output)
{
    GVariant *correlations =
        ec_note_tensor(self->layer.learned, "correlations", get_params(self)->n_components);
    ec_layer_attach(&self->layer, frame, output,
                    g_variant_new_parsed("{'correlations': <%@ad>}", correlations));
}

/* Frames */

typedef struct {
    const Cca *cca;
    EffcodeFeature *halves[2];
    EffcodeMatrix outputs;
} Stereo;

/* With an odd width, the middle column belongs to neither. */
static EffcodeFeature *cut_half(const EffcodeFeature *input, guint view)
{
    EffcodeLayout layout = input->layout;
    layout.columns = MAX(layout.columns / 2, 1);
    EffcodeFeature *half = effcode_feature_new(input->name, layout, NULL);
    effcode_matrix_copy(effcode_feature_as_image(half),
                        effcode_matrix_columns(effcode_feature_as_image(input),
                                               view * (input->layout.columns - layout.columns),
                                               layout.columns));
    return half;
}

static void learn_from_halves(Cca *self, const Stereo *stereo)
{
    const guint32 seed = g_rand_int(self->rand);
    g_auto(EffcodeMatrix) rows = ec_matrix_reserve(PATCHES_A_FRAME, 2 * self->sizes[0]);
    for (guint view = 0; view < 2; view++) {
        const EffcodeMatrix patches =
            effcode_matrix_columns(rows, view * self->sizes[0], self->sizes[0]);
        g_autoptr(GRand) same_places = g_rand_new_with_seed(seed);
        ec_sample_patches(patches, stereo->halves[view], get_params(self)->patch_size, same_places);
        ec_remove_means(patches);
    }
    learn(self, rows);
}

static void apply_to_tiles(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Stereo *stereo = job;
    const EffcodeCcaParams *params = get_params(stereo->cca);
    const EffcodeMatrix outputs = effcode_matrix_rows(stereo->outputs, first, count);
    g_auto(EffcodeMatrix) tiles = ec_matrix_reserve(count, stereo->cca->sizes[0]);
    for (gsize view = 0; view < 2; view++) {
        ec_cut_tiles(tiles, stereo->halves[view], params->patch_size, params->patch_size, first);
        ec_remove_means(tiles);
        effcode_projection_apply(
            &stereo->cca->views[view],
            effcode_matrix_columns(outputs, view * params->n_components, params->n_components),
            tiles);
    }
}

static void feed_frame(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Cca *self = (Cca *)layer;
    const EffcodeCcaParams *params = get_params(self);
    g_autoptr(EffcodeFeature) left = cut_half(input, 0);
    g_autoptr(EffcodeFeature) right = cut_half(input, 1);
    Stereo stereo = {self, .halves = {left, right}};
    if (ec_layer_learns(layer))
        learn_from_halves(self, &stereo);
    if (layer->params->batch)
        return;

    EffcodeFeature *output = ec_layer_new_feature(
        layer, EFFCODE_CANONICAL,
        effcode_layout_of_tiles(left->layout, params->patch_size, params->patch_size,
                                2 * (gsize)params->n_components));
    stereo.outputs = effcode_feature_as_list(output);
    ec_workers_run_spans(layer->workers, apply_to_tiles, &stereo, stereo.outputs.rows,
                         TILES_AT_A_TIME);
    attach(self, frame, output);
}

/* Samples */

static void feed_samples(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Cca *self = (Cca *)layer;
    const gsize n_components = get_params(self)->n_components;
    const EffcodeFeature *partner = ec_find_partner(layer, frame, input, self->sizes[1]);
    const EffcodeFeature *const views[] = {input, partner};
    const gsize n = effcode_feature_as_list(input).rows, n_views = partner != NULL ? 2 : 1;
    if (partner != NULL && ec_layer_learns(layer)) {
        g_auto(EffcodeMatrix) rows = ec_matrix_reserve(n, self->sizes[0] + self->sizes[1]);
        for (gsize view = 0; view < 2; view++)
            effcode_matrix_copy(
                effcode_matrix_columns(rows, view * self->sizes[0], self->sizes[view]),
                effcode_feature_as_list(views[view]));
        learn(self, rows);
    }
    if (layer->params->batch)
        return;

    EffcodeFeature *output = effcode_feature_new(
        EFFCODE_CANONICAL, effcode_layout_of_pixels(1, n, n_views * n_components), NULL);
    for (gsize view = 0; view < n_views; view++)
        effcode_projection_apply(&self->views[view],
                                 effcode_matrix_columns(effcode_feature_as_list(output),
                                                        view * n_components, n_components),
                                 effcode_feature_as_list(views[view]));
    attach(self, frame, output);
}

/* The layer */

static gboolean build(Cca *self, gsize first_size, gsize second_size, GError **error)
{
    EffcodeCcaParams *params = get_params(self);
    /* A patch loses its mean, and with it a dimension. */
    const gsize most = MIN(first_size, second_size) - !has_samples(self);
    if (params->n_components == 0)
        params->n_components = (guint)MIN(USUAL_COMPONENTS, most);
    if (!ec_check_components(params->n_components, most, error) ||
        !ec_check_dimensions("The pair of views", first_size + second_size, 1, "Use fewer", error))
        return FALSE;
    self->sizes[0] = first_size;
    self->sizes[1] = second_size;
    self->filters = effcode_matrix64_new(params->n_components, first_size + second_size);
    for (guint view = 0; view < 2; view++) {
        if (self->views[view].filters.data == NULL)
            self->views[view] = effcode_projection_new(params->n_components, self->sizes[view], 1);
        g_auto(EffcodeMatrix64) filters = effcode_matrix64_from_floats(self->views[view].filters);
        effcode_matrix64_copy(get_view(self, self->filters, view), filters);
    }
    return TRUE;
}

static gboolean load(Cca *self, const EffcodeModel *model, gsize size, GError **error)
{
    EffcodeLayer *layer = &self->layer;
    const gsize n_components = get_params(self)->n_components;
    if (!ec_load_input_shape(model, layer, &(gsize){0}, error) ||
        !effcode_model_get_double(model, "evidence", &self->head_start, error))
        return FALSE;
    for (guint view = 0; view < 2; view++) {
        if (!effcode_projection_load(&self->views[view], model, prefixes[view], n_components, size,
                                     error))
            return FALSE;
    }
    self->head_start = fmin(self->head_start, layer->params->memory);
    ec_layer_publish(layer, effcode_model_ref(model));
    return build(self, self->views[0].filters.columns, self->views[1].filters.columns, error);
}

static gboolean open_cca(EffcodeLayer *layer, GError **error)
{
    Cca *self = (Cca *)layer;
    EffcodeCcaParams *params = get_params(self);
    const gsize size =
        has_samples(self) ? EFFCODE_ANY_SIZE : (gsize)params->patch_size * params->patch_size;
    self->rand = g_rand_new_with_seed(layer->params->seed);
    params->regularization = ec_choose_regularization(layer->params, params->regularization);
    if (layer->params->model != NULL)
        return load(self, layer->params->model, size, error);
    return has_samples(self) || build(self, size, size, error);
}

static void close_cca(EffcodeLayer *layer)
{
    Cca *self = (Cca *)layer;
    effcode_projection_clear(&self->views[0]);
    effcode_projection_clear(&self->views[1]);
    effcode_covariance_free(self->sums);
    g_rand_free(self->rand);
    effcode_matrix64_clear(&self->covariance);
    effcode_matrix64_clear(&self->mean);
    effcode_matrix64_clear(&self->filters);
}

static gboolean start_frames(EffcodeLayer *layer, const EffcodeFrame *frame,
                             const EffcodeFeature *input, GError **error)
{
    ec_warn_if_idle(layer);
    if (input->layout.channels != 1)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Two views side by side have one channel, and \"%s\" has %zu", input->name,
                    input->layout.channels);
    /* The next input, the halves, and features that are no larger than those. */
    const double n_floats =
        (2.0 + EC_FEATURES_IN_FLIGHT) * (double)effcode_layout_count(input->layout);
    return input->layout.channels == 1 && ec_layer_check_memory(frame, n_floats, "", error);
}

static gboolean start_samples(EffcodeLayer *layer, const EffcodeFrame *frame,
                              const EffcodeFeature *input, GError **error)
{
    Cca *self = (Cca *)layer;
    const EffcodeFeature *partner = effcode_frame_find(frame, EFFCODE_PARTNER);
    if (partner == NULL && (self->sizes[0] == 0 || layer->params->learn)) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Canonical correlation needs a second array, with a row for each of the first");
        return FALSE;
    }
    if (self->sizes[0] == 0)
        return build(self, input->layout.channels, partner->layout.channels, error);
    return ec_check_channels(layer, input, self->sizes[0], error) &&
           (partner == NULL || ec_check_channels(layer, partner, self->sizes[1], error));
}

#define SETTING(...) EC_SETTING(EffcodeCcaParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(n_components, COUNT, "components", "Pairs of filters; 0 is up to 16"), .most = 4096,
     .flags = EFFCODE_SETTING_BINDING},
    {SETTING(patch_size, COUNT, "patch-size", "Side of a patch; it must exceed the disparity"),
     .least = 2, .most = 32, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(regularization, NUMBER, "regularization", EC_REGULARIZATION_SUMMARY), .least = -1,
     .most = 1e6, .flags = EFFCODE_SETTING_SAVED},
    {0},
};

static const EffcodeCcaParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_cca_kind, 30),
    .patch_size = 12,
    .regularization = -1,
};

EffcodeCcaParams effcode_cca_defaults(void)
{
    return defaults;
}

#define CLASS(own_start, own_feed)                                                                 \
    &(const EcLayerClass)                                                                          \
    {                                                                                              \
        .size = sizeof(Cca), .open = open_cca, .close = close_cca, .start = (own_start),           \
        .feed = (own_feed), .update = update, .adopt = adopt, .conclude = conclude                 \
    }

const EffcodeLayerKind ec_cca_kind = {
    .name = "cca",
    .summary = "Finds what two views have in common",
    .attaches = EFFCODE_CANONICAL,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .on_frames = CLASS(start_frames, feed_frame),
    .on_samples = CLASS(start_samples, feed_samples),
};
