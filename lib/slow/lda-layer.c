#include <effcode/lda.h>

#include <effcode/error.h>
#include <effcode/oriented.h>
#include <math.h>

#include "core/pages.h"
#include "kinds.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "slow/common.h"

/* Samples are summed less the first of their class, so that however far apart the classes lie, the
 * scatter within them keeps its digits. */
typedef struct {
    double label;
    double weight;
    float *origin; /* [dimensions] */
    double *sum;   /* of the samples less that */
} Class;

typedef struct {
    EffcodeLayer layer;
    gsize n_dimensions; /* 0 until they are known */
    gboolean takes_all; /* the number of components was left open */
    EffcodeProjection projection;
    EffcodeCovariance *sums; /* NULL until it learns */
    GTree *classes;          /* a label to its Class */
    gboolean has_too_many;
} Lda;

static EffcodeLdaParams *get_params(const Lda *self)
{
    return (EffcodeLdaParams *)self->layer.params;
}

/* Classes */

static int compare_labels(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static void free_class(gpointer data)
{
    Class *class = data;
    g_free(class->origin);
    g_free(class->sum);
    g_free(class);
}

/* NULL past the limit. */
static Class *find_class(Lda *self, double label, const float *sample)
{
    Class *class = g_tree_lookup(self->classes, &label);
    if (class != NULL || g_tree_nnodes(self->classes) == EFFCODE_MAX_CLASSES)
        return class;
    class = g_new(Class, 1);
    *class = (Class){label, 0, g_memdup2(sample, self->n_dimensions * sizeof(float)),
                     g_new0(double, self->n_dimensions)};
    g_tree_insert(self->classes, &class->label, class);
    return class;
}

static void forget(Lda *self, double retention)
{
    effcode_covariance_forget(self->sums, retention);
    for (GTreeNode *node = g_tree_node_first(self->classes); node; node = g_tree_node_next(node)) {
        Class *class = g_tree_node_value(node);
        class->weight *= retention;
        for (gsize d = 0; d < self->n_dimensions; d++)
            class->sum[d] *= retention;
    }
}

static void learn(Lda *self, EffcodeMatrix samples, const float *labels)
{
    const double retention = ec_layer_get_retention(&self->layer, self->layer.signal.duration);
    if (self->sums == NULL)
        self->sums = effcode_covariance_new_fine(self->n_dimensions, NULL);
    if (retention < 1)
        forget(self, retention);
    g_auto(EffcodeMatrix) shifted = ec_matrix_reserve(samples.rows, samples.columns);
    for (gsize r = 0; r < samples.rows; r++) {
        const float *sample = effcode_matrix_row(samples, r);
        float *row = effcode_matrix_row(shifted, r);
        Class *class = find_class(self, labels[r], sample);
        self->has_too_many |= class == NULL;
        if (self->has_too_many)
            return;
        class->weight++;
        for (gsize d = 0; d < samples.columns; d++) {
            row[d] = sample[d] - class->origin[d];
            class->sum[d] += row[d];
        }
    }
    effcode_covariance_feed_rows(self->sums, shifted);
}

/* Solving */

/* Allocates the covariance within classes, and fills their `means` and `weights`. */
static EffcodeMatrix64 summarise(const Lda *self, EffcodeMatrix64 means, double *weights)
{
    g_auto(EffcodeMatrix64) shifts = effcode_matrix64_new(means.rows, means.columns);
    GTreeNode *node = g_tree_node_first(self->classes);
    for (gsize i = 0; i < means.rows; i++, node = g_tree_node_next(node)) {
        const Class *class = g_tree_node_value(node);
        weights[i] = class->weight;
        if (class->weight == 0)
            continue;
        for (gsize d = 0; d < means.columns; d++) {
            EC_AT(shifts, i, d) = class->sum[d] / class->weight;
            EC_AT(means, i, d) = class->origin[d] + EC_AT(shifts, i, d);
        }
    }
    const EffcodeMatrix64 within = effcode_covariance_get(self->sums);
    g_auto(EffcodeMatrix64) between = ec_covariance_of_rows(shifts, weights);
    ec_add_scaled(within, -1, between);
    return within;
}

static void publish(Lda *self, const EffcodeEigen *found, EffcodeMatrix64 means, double *weights)
{
    const gsize n_components = get_params(self)->n_components;
    g_auto(EffcodeMatrix64) mean =
        ec_product((EffcodeMatrix64){weights, 1, means.rows, means.rows}, means);
    ec_scale(mean, 1 / effcode_covariance_get_weight(self->sums));
    effcode_projection_clear(&self->projection);
    self->projection = effcode_projection_from(found->filters, n_components, mean);

    EffcodeModel *model = ec_model_new(ec_lda_kind.name);
    ec_projection_store(&self->projection, model, "", EFFCODE_SHAPE(self->n_dimensions));
    ec_store_values(model, "separations", found->values, found->filters.rows, n_components);
    ec_store_input_shape(model, &self->layer, self->n_dimensions);
    g_auto(EffcodeMatrix) class_means = effcode_matrix64_to_floats(means);
    effcode_projection_apply(&self->projection,
                             effcode_tensor_as_matrix(ec_model_add_tensor(
                                 model, "centroids", EFFCODE_SHAPE(means.rows, n_components))),
                             class_means);
    ec_layer_publish(&self->layer, model);
}

static gboolean check_classes(const Lda *self, gsize n_classes, double n_samples, GError **error)
{
    if (self->has_too_many)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "The labels name more than %d classes. Are they measurements?",
                    EFFCODE_MAX_CLASSES);
    else if (n_classes < 2)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "A discriminant needs at least two classes, and the labels name %zu",
                    n_classes);
    else if (n_samples <= (double)n_classes)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Every sample has a label of its own, so there are no classes to tell apart");
    else /* each class's mean takes a sample */
        return ec_check_enough_samples(n_samples, self->n_dimensions, n_classes,
                                       get_params(self)->regularization, error);
    return FALSE;
}

static gboolean solve(Lda *self, GError **error)
{
    EffcodeLdaParams *params = get_params(self);
    const gsize n_classes = (gsize)g_tree_nnodes(self->classes);
    const double n_samples = self->sums != NULL ? effcode_covariance_get_weight(self->sums) : 0;
    if (!check_classes(self, n_classes, n_samples, error))
        return FALSE;
    const gsize most = MIN(n_classes - 1, self->n_dimensions);
    if (!self->takes_all && !ec_check_components(params->n_components, most, error))
        return FALSE;

    g_auto(EffcodeMatrix64) means = effcode_matrix64_new(n_classes, self->n_dimensions);
    g_autofree double *weights = g_new(double, n_classes);
    g_auto(EffcodeMatrix64) within = summarise(self, means, weights);
    effcode_add_ridge(within, params->regularization * (double)within.rows / n_samples);
    g_auto(EffcodeEigen) found = effcode_fisher_discriminant(
        means, weights, within, self->takes_all ? most : params->n_components,
        EFFCODE_FINE_PRECISION);
    if (found.filters.rows == 0) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "The samples are all the same");
        return FALSE;
    }
    if (self->takes_all)
        params->n_components = (guint)found.filters.rows;
    ec_warn_of_missing_components(&self->layer, found.filters.rows, params->n_components);
    publish(self, &found, means, weights);
    return TRUE;
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    if (layer->params->batch)
        return solve((Lda *)layer, error);
    g_autoptr(GError) fault = NULL;
    if (!solve((Lda *)layer, &fault))
        ec_layer_warn(layer, "%s", fault->message);
    return TRUE;
}

/* The layer */

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Lda *self = (Lda *)layer;
    const EffcodeMatrix samples = effcode_feature_as_list(input);
    const EffcodeFeature *labels = ec_find_partner(layer, frame, input, 1);
    if (labels != NULL && ec_layer_learns(layer))
        learn(self, samples, labels->data);
    if (layer->params->batch || layer->learned == NULL)
        return;
    EffcodeFeature *output = effcode_feature_new(
        EFFCODE_DISCRIMINANTS,
        effcode_layout_of_pixels(1, samples.rows, self->projection.filters.rows), NULL);
    effcode_projection_apply(&self->projection, effcode_feature_as_list(output), samples);
    ec_layer_attach(layer, frame, output, NULL);
}

static gboolean open_lda(EffcodeLayer *layer, GError **error)
{
    Lda *self = (Lda *)layer;
    const EffcodeModel *model = layer->params->model;
    self->classes = g_tree_new_full(compare_labels, NULL, NULL, free_class);
    self->takes_all = get_params(self)->n_components == 0;
    if (model == NULL)
        return TRUE;
    if (!ec_load_input_shape(model, layer, &self->n_dimensions, error) ||
        !effcode_projection_load(&self->projection, model, "", get_params(self)->n_components,
                                 self->n_dimensions, error))
        return FALSE;
    ec_layer_publish(layer, effcode_model_ref(model));
    return TRUE;
}

static void close_lda(EffcodeLayer *layer)
{
    Lda *self = (Lda *)layer;
    effcode_projection_clear(&self->projection);
    effcode_covariance_free(self->sums);
    g_tree_unref(self->classes);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Lda *self = (Lda *)layer;
    const EffcodeFeature *labels = effcode_frame_find(frame, EFFCODE_PARTNER);
    if (layer->params->learn && (labels == NULL || labels->layout.channels != 1)) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "A discriminant needs labels: a second input, with one for each sample");
        return FALSE;
    }
    if (self->n_dimensions == 0)
        self->n_dimensions = input->layout.channels;
    return ec_check_channels(layer, input, self->n_dimensions, error) &&
           ec_check_dimensions("The input", self->n_dimensions, 1, "Use fewer", error);
}

#define SETTING(...) EC_SETTING(EffcodeLdaParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(n_components, COUNT, "components", "Discriminants; 0 is one fewer than the classes"),
     .most = EFFCODE_MAX_CLASSES, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(regularization, NUMBER, "regularization", "Caution while samples are few; 1 is usual"),
     .most = 1e6, .flags = EFFCODE_SETTING_SAVED},
    {0},
};

static const EffcodeLdaParams defaults = {.layer = EC_LAYER_DEFAULTS(&ec_lda_kind, INFINITY)};

EffcodeLdaParams effcode_lda_defaults(void)
{
    return defaults;
}

const EffcodeLayerKind ec_lda_kind = {
    .name = "lda",
    .summary = "Fisher's discriminant: the directions that best tell labelled samples apart",
    .attaches = EFFCODE_DISCRIMINANTS,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .on_samples = &(const EcLayerClass){.size = sizeof(Lda),
                                        .open = open_lda,
                                        .close = close_lda,
                                        .start = start,
                                        .feed = feed,
                                        .conclude = conclude},
};
