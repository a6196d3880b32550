#include "basis/layer.h"

#include <effcode/error.h>
#include <math.h>

#include "basis/fixed.h"
#include "basis/observer.h"
#include "core/pages.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "vision/patches.h"

#define USUAL_PATCH_SIZE 12
#define TILES_AT_A_TIME 128
#define NOTED_TILES 256

/* Updates are spaced so that they take so many operations a second: about a quarter of a core
 * during the first, which search, and a twentieth after. */
#define SEARCH_UPDATES 12
#define SEARCH_RATE 20e9
#define TRACK_RATE 4e9
#define LEAST_PERIOD 0.25 /* seconds */

typedef struct {
    EffcodeLayer layer;
    EffcodePatchShape shape; /* all zero until the input is known */
    EffcodeBasis basis;      /* empty until there is one */
    EffcodeProjection projection;
    gsize n_updates;  /* that found something */
    gboolean is_warm; /* it began with a model */

    EcObserver *observer;
    gboolean has_news; /* which the basis has not taken in */
    EcBasisTask task;
    EffcodeBasis next; /* what the task gave */
} Coder;

static EffcodeBasisParams *get_params(const Coder *self)
{
    return (EffcodeBasisParams *)self->layer.params;
}

static gboolean has_frames(const Coder *self)
{
    return self->layer.params->source != EFFCODE_SOURCE_SAMPLES;
}

/* The model */

static EffcodeShape describe_patch(EffcodePatchShape shape)
{
    if (shape.rows == 1)
        return EFFCODE_SHAPE(effcode_patch_shape_count(shape));
    return shape.channels == 1 ? EFFCODE_SHAPE(shape.rows, shape.columns)
                               : EFFCODE_SHAPE(shape.rows, shape.columns, shape.channels);
}

static void use_filters(Coder *self, const EffcodeBasis *basis)
{
    effcode_projection_clear(&self->projection);
    self->projection =
        effcode_projection_from(basis->filters, get_params(self)->n_components, basis->mean);
}

/* Takes over `basis`. */
static void publish(Coder *self, EffcodeBasis basis)
{
    const EffcodeBasisParams *params = get_params(self);
    const gsize k = params->n_components;
    effcode_basis_clear(&self->basis);
    self->basis = basis;
    use_filters(self, &basis);

    EffcodeModel *model = ec_model_new(params->layer.kind->name);
    g_auto(EffcodeProjection) back = effcode_projection_from(basis.functions, k, basis.mean);
    ec_projection_store(&self->projection, model, "", describe_patch(self->shape));
    const EffcodeTensor *filters = g_tree_lookup(model->tensors, "filters");
    ec_model_set_tensor(model, "basis", filters->shape, back.filters);
    ec_store_values(model, "variances", basis.variances.data, basis.variances.columns, k);
    ec_model_set_count(model, "rank", basis.rank);
    if (params->method == EFFCODE_BASIS_TICA)
        ec_model_set_count(model, "grid-columns", ec_count_grid_columns(k));
    ec_layer_publish(&self->layer, model);
}

static gboolean is_zero(EffcodeMatrix64 row)
{
    return ec_inner(row, row) == 0;
}

static gboolean load(Coder *self, const EffcodeModel *model, GError **error)
{
    EffcodeBasisParams *params = get_params(self);
    const gsize k = params->n_components > 0 ? params->n_components : EFFCODE_ANY_SIZE;
    if (!effcode_projection_load(&self->projection, model, "", k, EFFCODE_ANY_SIZE, error))
        return FALSE;
    const EffcodeTensor *filters = g_tree_lookup(model->tensors, "filters");
    const EffcodeTensor *functions =
        effcode_model_get_tensor(model, "basis", filters->shape, error);
    params->n_components = self->projection.filters.rows;
    if (functions == NULL ||
        !effcode_model_get_count(model, "rank", 0, params->n_components, &self->basis.rank, error))
        return FALSE;
    if (self->projection.means.rows != 1)
        return ec_model_refuse(model, error, "is damaged: it has several means");

    EffcodeBasis *basis = &self->basis;
    basis->filters = effcode_matrix64_from_floats(self->projection.filters);
    basis->functions = effcode_matrix64_from_floats(effcode_tensor_as_matrix(functions));
    while (basis->filters.rows > 0 &&
           is_zero(effcode_matrix64_rows(basis->filters, basis->filters.rows - 1, 1)))
        basis->functions.rows = --basis->filters.rows;
    self->is_warm = TRUE;
    ec_layer_publish(&self->layer, effcode_model_ref(model));
    return TRUE;
}

/* Learning */

/* Returns whether there is anything to learn from. */
static gboolean set_task(Coder *self, EcBasisEffort effort, EcWorkers *workers)
{
    double n_samples = 0;
    self->task =
        (EcBasisTask){*get_params(self), ec_observer_get_evidence(self->observer, &n_samples),
                      &self->basis, effort, workers};
    self->has_news = FALSE;
    return n_samples > 0;
}

static void update(EffcodeLayer *layer)
{
    Coder *self = (Coder *)layer;
    self->next = ec_basis_solve(&self->task);
}

/* A blank scene leaves what has been learned alone. */
static void adopt(EffcodeLayer *layer)
{
    Coder *self = (Coder *)layer;
    if (self->next.rank == 0) {
        effcode_basis_clear(&self->next);
        return;
    }
    self->n_updates++;
    publish(self, self->next);
    self->next = (EffcodeBasis){0};
}

static void learn_now(Coder *self, EcBasisEffort effort)
{
    if (!set_task(self, effort, self->layer.workers))
        return;
    update(&self->layer);
    adopt(&self->layer);
}

static EcBasisEffort choose_effort(const Coder *self)
{
    return self->basis.rank == 0                                ? EC_EFFORT_GLANCE
           : self->n_updates < SEARCH_UPDATES && !self->is_warm ? EC_EFFORT_SEARCH
                                                                : EC_EFFORT_TRACK;
}

static void begin_update(Coder *self)
{
    const EcBasisEffort effort = choose_effort(self);
    if (!set_task(self, effort, NULL))
        return;
    const double work = ec_basis_estimate_work(
        get_params(self), effcode_patch_shape_count(self->shape), self->task.evidence.samples.rows);
    const double period = work / (effort == EC_EFFORT_TRACK ? TRACK_RATE : SEARCH_RATE);
    ec_layer_begin_update(&self->layer, fmax(period, LEAST_PERIOD));
}

static void observe(Coder *self, const EffcodeFrame *frame, const EffcodeFeature *input)
{
    EffcodeLayer *layer = &self->layer;
    const EffcodeFeature *noise = effcode_frame_find(frame, EFFCODE_PARTNER);
    const gboolean is_first = self->observer == NULL;
    if (is_first)
        self->observer = ec_observer_new(get_params(self), self->shape);
    if (noise != NULL && noise->layout.channels != input->layout.channels)
        noise = NULL; /* start() refuses that, unless it comes later */
    ec_observer_feed(self->observer, input, noise,
                     ec_layer_get_retention(layer, layer->signal.duration));
    self->has_news = TRUE;
    if (layer->params->batch || ec_layer_is_updating(layer))
        return;
    if (is_first && self->basis.rank == 0 && !layer->params->real_time)
        learn_now(self, EC_EFFORT_GLANCE);
    begin_update(self);
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Coder *self = (Coder *)layer;
    const EffcodeBasisParams *params = get_params(self);
    const gsize n_before = self->n_updates;
    if (self->has_news)
        learn_now(self, params->layer.batch ? EC_EFFORT_FULL : choose_effort(self));
    if (!params->layer.batch || !ec_basis_is_learned(params->method))
        return TRUE;
    if (self->n_updates == n_before) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "There is nothing to learn from: the input does not vary");
        return FALSE;
    }
    if (self->basis.rank < params->n_components)
        ec_layer_warn(layer,
                      "The input varies in only %zu directions, so the %u responses hold no more",
                      self->basis.rank, params->n_components);
    return TRUE;
}

/* Responding */

typedef struct {
    const Coder *self;
    const EffcodeFeature *input;
    EffcodeMatrix responses;
} Response;

static guint get_step(const EffcodeBasisParams *params)
{
    return params->step > 0 ? params->step : params->patch_size;
}

static void respond(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Response *response = job;
    const Coder *self = response->self;
    g_auto(EffcodeMatrix) tiles = {0};
    if (has_frames(self)) {
        tiles = ec_matrix_reserve(count, effcode_patch_shape_count(self->shape));
        ec_cut_tiles(tiles, response->input, get_params(self)->patch_size,
                     get_step(get_params(self)), first);
    }
    effcode_projection_apply(
        &self->projection, effcode_matrix_rows(response->responses, first, count),
        has_frames(self)
            ? tiles
            : effcode_matrix_rows(effcode_feature_as_list(response->input), first, count));
}

/* The mean over the components, about zero, on evenly spread tiles. */
static double measure_kurtosis(EffcodeMatrix responses)
{
    const gsize n = MIN(responses.rows, NOTED_TILES);
    g_autofree double *squares = g_new0(double, responses.columns);
    g_autofree double *fourths = g_new0(double, responses.columns);
    for (gsize i = 0; i < n; i++) {
        const float *row = effcode_matrix_row(responses, i * responses.rows / n);
        for (gsize c = 0; c < responses.columns; c++) {
            const double square = (double)row[c] * row[c];
            squares[c] += square;
            fourths[c] += square * square;
        }
    }
    double sum = 0, count = 0;
    for (gsize c = 0; c < responses.columns; c++) {
        if (squares[c] > 0) {
            sum += (double)n * fourths[c] / (squares[c] * squares[c]) - 3;
            count++;
        }
    }
    return sum / fmax(count, 1);
}

static EffcodeLayout lay_out(const Coder *self, EffcodeLayout input)
{
    const EffcodeBasisParams *params = get_params(self);
    if (has_frames(self))
        return effcode_layout_of_tiles(input, params->patch_size, get_step(params),
                                       params->n_components);
    input.channels = params->n_components;
    return input;
}

static void stand_in(Coder *self)
{
    EffcodeBasisParams params = *get_params(self);
    params.method = EFFCODE_BASIS_DCT;
    g_auto(EffcodeBasis) dct = ec_make_fixed(&params, self->shape);
    use_filters(self, &dct);
    if (!params.layer.learn)
        ec_layer_warn(&self->layer, "With no model and no learning, the DCT stands in for %s",
                      effcode_basis_method_name(get_params(self)->method));
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Coder *self = (Coder *)layer;
    if (ec_basis_is_learned(get_params(self)->method) && ec_layer_learns(layer))
        observe(self, frame, input);
    if (layer->params->batch)
        return;
    if (self->projection.filters.rows == 0)
        stand_in(self);
    EffcodeFeature *feature =
        ec_layer_new_feature(layer, EFFCODE_RESPONSES, lay_out(self, input->layout));
    const EffcodeMatrix responses = effcode_feature_as_list(feature);
    ec_workers_run_spans(layer->workers, respond, &(Response){self, input, responses},
                         responses.rows, TILES_AT_A_TIME);
    ec_layer_attach(layer, frame, feature,
                    g_variant_new_parsed("{'rank': <%u>, 'updates': <%u>, 'excess_kurtosis': <%d>}",
                                         (guint)self->basis.rank, (guint)self->n_updates,
                                         measure_kurtosis(responses)));
}

/* The layer */

static gboolean open_coder(EffcodeLayer *layer, GError **error)
{
    Coder *self = (Coder *)layer;
    layer->pixels = get_params(self)->colour ? EC_PIXELS_RGB : EC_PIXELS_LUMA;
    return layer->params->model == NULL || load(self, layer->params->model, error);
}

static void close_coder(EffcodeLayer *layer)
{
    Coder *self = (Coder *)layer;
    g_clear_pointer(&self->observer, ec_observer_free);
    effcode_basis_clear(&self->basis);
    effcode_basis_clear(&self->next);
    effcode_projection_clear(&self->projection);
}

static EffcodePatchShape choose_shape(Coder *self, gsize channels)
{
    EffcodeBasisParams *params = get_params(self);
    if (!has_frames(self)) {
        const EffcodePatchShape shape = effcode_basis_guess_shape(params, channels);
        params->patch_size = shape.rows;
        return shape;
    }
    if (params->patch_size == 0)
        params->patch_size = channels > 3 ? 1 : USUAL_PATCH_SIZE;
    return (EffcodePatchShape){params->patch_size, params->patch_size, channels};
}

static gboolean check_input(const Coder *self, const EffcodeFrame *frame, gsize n, GError **error)
{
    const EffcodeFeature *noise = effcode_frame_find(frame, EFFCODE_PARTNER);
    const gsize n_known =
        MAX(self->projection.filters.columns, effcode_patch_shape_count(self->shape));
    if (n_known > 0 && n != n_known)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The basis is for %zu dimensions, and these %s have %zu", n_known,
                    has_frames(self) ? "patches" : "samples", n);
    else if (noise != NULL && noise->layout.channels != n)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The signal has %zu dimensions, and the noise has %zu", n,
                    noise->layout.channels);
    else
        return TRUE;
    return FALSE;
}

static gboolean check_memory(const Coder *self, const EffcodeFrame *frame, EffcodeLayout input,
                             GError **error)
{
    const EffcodeBasisParams *params = get_params(self);
    const gsize n = effcode_patch_shape_count(self->shape);
    double n_floats = ec_basis_count_floats(params, n) + (double)effcode_layout_count(input);
    if (ec_basis_is_learned(params->method) && params->layer.learn && self->observer == NULL)
        n_floats += ec_observer_count_floats(params, n);
    if (!params->layer.batch)
        n_floats += EC_FEATURES_IN_FLIGHT * (double)effcode_layout_count(lay_out(self, input));
    return ec_layer_check_memory(
        frame, n_floats, "Choose a longer step, fewer components or smaller patches", error);
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Coder *self = (Coder *)layer;
    EffcodeBasisParams *params = get_params(self);
    const EffcodePatchShape shape = choose_shape(self, input->layout.channels);
    if (!check_input(self, frame, effcode_patch_shape_count(shape), error) ||
        !ec_basis_settle(params, shape, error))
        return FALSE;
    self->shape = shape;
    if (!check_memory(self, frame, input->layout, error))
        return FALSE;
    if (ec_basis_is_learned(params->method) || self->projection.filters.rows > 0)
        return TRUE;
    if (!ec_bank_fits(params, shape))
        ec_layer_warn(layer, "The patches cut the filters short, which widens their bands: choose "
                             "a larger patch-size or a higher frequency");
    publish(self, ec_make_fixed(params, shape));
    return TRUE;
}

const EcLayerClass ec_basis_class = {
    .size = sizeof(Coder),
    .open = open_coder,
    .close = close_coder,
    .start = start,
    .feed = feed,
    .update = update,
    .adopt = adopt,
    .conclude = conclude,
};
