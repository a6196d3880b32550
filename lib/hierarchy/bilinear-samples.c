/* The bilinear coder on samples. */
#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "hierarchy/bilinear.h"
#include "hierarchy/style-table.h"
#include "kinds.h"
#include "linear/algebra.h"

#define MOST_TABLE_VALUES ((gsize)1 << 26)
#define SAMPLES_AT_A_TIME 16

enum {
    STYLE,
    CONTENT,
    N_FACTORS
};

static const char *const label_tensors[N_FACTORS] = {"style_labels", "content_labels"};

/* The samples of one style and content. */
typedef struct {
    guint numbers[N_FACTORS]; /* in the order in which the labels came */
    double count;
    double sums[];
} Cell;

typedef struct {
    EffcodeLayer layer;
    gsize n_dimensions;

    GArray *labels[N_FACTORS]; /* of floats: the distinct ones */
    GHashTable *cells;         /* style * EFFCODE_MAX_STYLES + content to Cell */
    gboolean is_full;          /* samples were left out, past the limits */

    const EffcodeModel *model;             /* the published one, or NULL */
    const EffcodeTensor *known[N_FACTORS]; /* its labels; NULL if they count from 0 */
    EcStyleFit fit;
    EcStyleParser *parser;
    gboolean has_pairs;
} Samples;

/* The model */

static const EffcodeTensor *get_factor(const EffcodeModel *model, guint factor, gsize rank,
                                       GError **error)
{
    return effcode_model_get_tensor(model, factor == STYLE ? "styles" : "contents",
                                    EFFCODE_SHAPE(EFFCODE_ANY_SIZE, rank), error);
}

static void drop_fit(Samples *self)
{
    g_clear_pointer(&self->parser, ec_style_parser_free);
    ec_style_fit_clear(&self->fit);
}

static gboolean use_model(Samples *self, const EffcodeModel *model, GError **error)
{
    const EffcodeTensor *weights = ec_find_bilinear_weights(model);
    if (weights == NULL)
        return ec_model_refuse(model, error, "was learned on pictures, not on labelled samples");
    const gsize *sizes = weights->shape.sizes;
    if (MAX(sizes[0], sizes[1]) > EFFCODE_MAX_STYLES)
        return ec_model_refuse(model, error, "has a rank past the limit of %d", EFFCODE_MAX_STYLES);
    const EffcodeTensor *styles = get_factor(model, STYLE, sizes[1], error);
    const EffcodeTensor *contents =
        styles != NULL ? get_factor(model, CONTENT, sizes[0], error) : NULL;
    if (contents == NULL)
        return FALSE;
    for (guint f = 0; f < N_FACTORS; f++) {
        const EffcodeShape shape = EFFCODE_SHAPE((f == STYLE ? styles : contents)->shape.sizes[0]);
        self->known[f] = effcode_model_get_tensor(model, label_tensors[f], shape, NULL);
        if (self->known[f] == NULL && g_tree_lookup(model->tensors, label_tensors[f]) != NULL)
            return ec_model_refuse(model, error, "is damaged: its labels do not match its rows");
    }
    drop_fit(self);
    self->fit.styles = effcode_matrix64_from_floats(effcode_tensor_as_matrix(styles));
    self->fit.contents = effcode_matrix64_from_floats(effcode_tensor_as_matrix(contents));
    self->fit.weights = effcode_matrix64_from_floats(effcode_tensor_as_matrix(weights));
    self->parser = ec_style_parser_new(&self->fit);
    self->n_dimensions = sizes[2];
    self->model = model;
    ec_layer_publish(&self->layer, effcode_model_ref(model));
    return TRUE;
}

static EffcodeModel *make_model(const EcStyleFit *fit, gsize n_dimensions)
{
    EffcodeModel *model = ec_model_new(ec_bilinear_coder_kind.name);
    g_auto(EffcodeMatrix) styles = effcode_matrix64_to_floats(fit->styles);
    g_auto(EffcodeMatrix) contents = effcode_matrix64_to_floats(fit->contents);
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(fit->weights);
    ec_model_set_matrix(model, "styles", styles);
    ec_model_set_matrix(model, "contents", contents);
    ec_model_set_tensor(model, "weights",
                        EFFCODE_SHAPE(contents.columns, styles.columns, n_dimensions), weights);
    ec_model_set_double(model, "error", sqrt(fit->error));
    return model;
}

/* Learning */

/* Its place among the labels, to which a new one is added. */
static guint number_label(GArray *labels, float label)
{
    guint number = 0;
    while (number < labels->len && g_array_index(labels, float, number) != label)
        number++;
    if (number == labels->len)
        g_array_append_val(labels, label);
    return number;
}

static void observe(Samples *self, const float *sample, const float *labels)
{
    const guint style = number_label(self->labels[STYLE], labels[STYLE]);
    const guint content = number_label(self->labels[CONTENT], labels[CONTENT]);
    const gsize n_cells = (gsize)self->labels[STYLE]->len * self->labels[CONTENT]->len;
    self->is_full = MAX(style, content) >= EFFCODE_MAX_STYLES ||
                    n_cells * self->n_dimensions > MOST_TABLE_VALUES;
    if (self->is_full)
        return;
    gpointer key = GUINT_TO_POINTER(style * EFFCODE_MAX_STYLES + content);
    Cell *cell = g_hash_table_lookup(self->cells, key);
    if (cell == NULL) {
        cell = g_malloc0(sizeof(Cell) + self->n_dimensions * sizeof(double));
        cell->numbers[STYLE] = style;
        cell->numbers[CONTENT] = content;
        g_hash_table_insert(self->cells, key, cell);
    }
    cell->count++;
    for (gsize k = 0; k < self->n_dimensions; k++)
        cell->sums[k] += sample[k];
}

/* A label's number in sorted order. */
static gsize rank_label(const GArray *labels, guint number)
{
    gsize rank = 0;
    for (guint i = 0; i < labels->len; i++)
        rank += g_array_index(labels, float, i) < g_array_index(labels, float, number);
    return rank;
}

static void store_labels(const Samples *self, EffcodeModel *model)
{
    for (guint f = 0; f < N_FACTORS; f++) {
        const GArray *labels = self->labels[f];
        float *to = ec_model_add_tensor(model, label_tensors[f], EFFCODE_SHAPE(labels->len))->data;
        for (guint i = 0; i < labels->len; i++)
            to[rank_label(labels, i)] = g_array_index(labels, float, i);
    }
}

static void fill_table(const Samples *self, EffcodeMatrix64 means, guint8 *is_seen)
{
    GHashTableIter cells;
    g_hash_table_iter_init(&cells, self->cells);
    for (Cell *cell; g_hash_table_iter_next(&cells, NULL, (gpointer *)&cell);) {
        const gsize style = rank_label(self->labels[STYLE], cell->numbers[STYLE]);
        const gsize content = rank_label(self->labels[CONTENT], cell->numbers[CONTENT]);
        is_seen[style * self->labels[CONTENT]->len + content] = TRUE;
        for (gsize k = 0; k < self->n_dimensions; k++)
            EC_AT(means, style, content * self->n_dimensions + k) = cell->sums[k] / cell->count;
    }
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Samples *self = (Samples *)layer;
    const EffcodeBilinearCoderParams *params = ec_get_bilinear_params(layer);
    if (!params->layer.batch)
        return TRUE;
    if (self->is_full) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "The table is past the limits: %d styles, %d contents, and %zu for their "
                    "product with the dimensions",
                    EFFCODE_MAX_STYLES, EFFCODE_MAX_STYLES, MOST_TABLE_VALUES);
        return FALSE;
    }
    const gsize n_styles = self->labels[STYLE]->len, n_contents = self->labels[CONTENT]->len;
    g_auto(EffcodeMatrix64) means = effcode_matrix64_new(n_styles, n_contents * self->n_dimensions);
    g_autofree guint8 *is_seen = g_malloc0(n_styles * n_contents);
    fill_table(self, means, is_seen);
    if (!(ec_inner(means, means) > 0)) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "There is nothing to learn from: every sample is zero");
        return FALSE;
    }
    g_auto(EcStyleFit) fit = ec_fit_styles((EcStyleTable){means, is_seen, n_contents},
                                           params->style_rank, params->content_rank);
    const gboolean is_complete = g_hash_table_size(self->cells) == n_styles * n_contents;
    const gboolean is_free = fit.styles.columns == n_styles && fit.contents.columns == n_contents;
    if (!is_complete && (is_free || !fit.has_converged))
        ec_layer_warn(layer,
                      "At a style-rank of %zu and a content-rank of %zu, the samples do not settle "
                      "the pairs that are missing. Choose lower ranks",
                      fit.styles.columns, fit.contents.columns);
    g_autoptr(EffcodeModel) model = make_model(&fit, self->n_dimensions);
    store_labels(self, model);
    return use_model(self, model, error);
}

/* Coding */

typedef struct {
    const Samples *self;
    EffcodeMatrix samples;
    EffcodeMatrix vectors[N_FACTORS];
    EffcodeMatrix rebuilt;
} Job;

static gsize count_labels(const Samples *self, guint factor)
{
    return (factor == STYLE ? self->fit.styles : self->fit.contents).rows;
}

static float get_label(const Samples *self, guint factor, gsize row)
{
    return self->known[factor] != NULL ? self->known[factor]->data[row] : (float)row;
}

/* Finds the rows of a style and a content by their labels. Returns whether both are known. */
static gboolean find_pair(const Samples *self, const float *pair, gsize rows[N_FACTORS])
{
    for (guint f = 0; f < N_FACTORS; f++) {
        for (rows[f] = 0; get_label(self, f, rows[f]) != pair[f];) {
            if (++rows[f] == count_labels(self, f))
                return FALSE;
        }
    }
    return TRUE;
}

/* NULL if each row is a pair. */
static char *find_wrong_pair(const Samples *self, EffcodeMatrix pairs)
{
    const gsize n_styles = count_labels(self, STYLE), n_contents = count_labels(self, CONTENT);
    for (gsize row = 0; row < pairs.rows; row++) {
        const float *pair = effcode_matrix_row(pairs, row);
        if (!find_pair(self, pair, (gsize[N_FACTORS]){0}))
            return g_strdup_printf("(%g, %g) is no pair of the model's %zu styles, from %g to %g, "
                                   "and %zu contents, from %g to %g",
                                   pair[STYLE], pair[CONTENT], n_styles, get_label(self, STYLE, 0),
                                   get_label(self, STYLE, n_styles - 1), n_contents,
                                   get_label(self, CONTENT, 0),
                                   get_label(self, CONTENT, n_contents - 1));
    }
    return NULL;
}

static void code_span(gpointer data, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Job *job = data;
    const Samples *self = job->self;
    for (gsize row = first; row < first + count; row++) {
        const EffcodeMatrix sample = effcode_matrix_rows(job->samples, row, 1);
        const EffcodeMatrix style = effcode_matrix_rows(job->vectors[STYLE], row, 1);
        const EffcodeMatrix content = effcode_matrix_rows(job->vectors[CONTENT], row, 1);
        gsize rows[N_FACTORS] = {0};
        if (!self->has_pairs) {
            ec_style_parser_run(self->parser, sample, content, style);
        } else if (find_pair(self, sample.data, rows)) {
            for (gsize j = 0; j < style.columns; j++)
                style.data[j] = (float)EC_AT(self->fit.styles, rows[STYLE], j);
            for (gsize i = 0; i < content.columns; i++)
                content.data[i] = (float)EC_AT(self->fit.contents, rows[CONTENT], i);
        }
        effcode_bilinear_rebuild(self->model, content.data, style.data,
                                 effcode_matrix_row(job->rebuilt, row));
    }
}

static EffcodeMatrix attach(Samples *self, EffcodeFrame *frame, const char *name,
                            EffcodeLayout layout, gsize n_channels)
{
    layout.channels = n_channels;
    EffcodeFeature *feature = effcode_feature_new(name, layout, NULL);
    ec_layer_attach(&self->layer, frame, feature, NULL);
    return effcode_feature_as_list(feature);
}

static gboolean has_labels(const EffcodeFrame *frame, const EffcodeFeature *input)
{
    const EffcodeFeature *labels = effcode_frame_find(frame, EFFCODE_PARTNER);
    return labels != NULL && labels->layout.channels == N_FACTORS &&
           effcode_feature_as_list(labels).rows == effcode_feature_as_list(input).rows;
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Samples *self = (Samples *)layer;
    Job job = {self, .samples = effcode_feature_as_list(input)};
    if (layer->params->batch && !has_labels(frame, input)) {
        ec_layer_warn(layer, "Samples without a style and a content are left out");
    } else if (layer->params->batch) {
        const float *labels = effcode_frame_find(frame, EFFCODE_PARTNER)->data;
        for (gsize row = 0; row < job.samples.rows && !self->is_full; row++)
            observe(self, effcode_matrix_row(job.samples, row), labels + row * N_FACTORS);
    } else {
        g_autofree char *fault = self->has_pairs ? find_wrong_pair(self, job.samples) : NULL;
        if (fault != NULL)
            ec_layer_warn(layer, "%s; it gets zeros", fault);
        const EffcodeLayout layout = input->layout;
        job.rebuilt = attach(self, frame, EFFCODE_REBUILT, layout, self->n_dimensions);
        job.vectors[STYLE] = attach(self, frame, EFFCODE_WHERE, layout, self->fit.styles.columns);
        job.vectors[CONTENT] =
            attach(self, frame, EFFCODE_WHAT, layout, self->fit.contents.columns);
        ec_workers_run_spans(layer->workers, code_span, &job, job.samples.rows, SAMPLES_AT_A_TIME);
    }
}

/* The layer */

static gboolean open_samples(EffcodeLayer *layer, GError **error)
{
    Samples *self = (Samples *)layer;
    for (guint f = 0; f < N_FACTORS; f++)
        self->labels[f] = g_array_new(FALSE, FALSE, sizeof(float));
    self->cells = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (layer->params->batch == (layer->params->model != NULL)) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS, "%s",
                    layer->params->batch
                        ? "Styles and contents are fitted afresh, not from another model"
                        : "Samples need a bilinear model that was fitted to labelled ones");
        return FALSE;
    }
    return layer->params->batch || use_model(self, layer->params->model, error);
}

static void close_samples(EffcodeLayer *layer)
{
    Samples *self = (Samples *)layer;
    for (guint f = 0; f < N_FACTORS; f++)
        g_clear_pointer(&self->labels[f], g_array_unref);
    g_clear_pointer(&self->cells, g_hash_table_unref);
    drop_fit(self);
}

static char *find_fault(Samples *self, const EffcodeFrame *frame, const EffcodeFeature *input)
{
    const gsize n = input->layout.channels;
    if (self->layer.params->batch && !has_labels(frame, input))
        return g_strdup("Samples need a second input with two labels for each: its style, and "
                        "then its content");
    if (self->has_pairs && n == N_FACTORS)
        return find_wrong_pair(self, effcode_feature_as_list(input));
    if (self->has_pairs)
        return g_strdup_printf("Pairs have two columns, and these samples have %zu", n);
    if (n != self->n_dimensions)
        return g_strdup_printf("The model is for samples of %zu dimensions, or pairs of a style "
                               "and a content, and these have %zu",
                               self->n_dimensions, n);
    return NULL;
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Samples *self = (Samples *)layer;
    const gsize n = input->layout.channels;
    if (self->n_dimensions == 0)
        self->n_dimensions = n;
    self->has_pairs = !layer->params->batch && (ec_get_bilinear_params(layer)->pairs ||
                                                (n == N_FACTORS && n != self->n_dimensions));
    g_autofree char *fault = find_fault(self, frame, input);
    if (fault != NULL)
        g_set_error_literal(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, fault);
    return fault == NULL;
}

const EcLayerClass ec_bilinear_samples_class = {
    .size = sizeof(Samples),
    .open = open_samples,
    .close = close_samples,
    .start = start,
    .feed = feed,
    .conclude = conclude,
};
