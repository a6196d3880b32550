/* Inference is Newton's method, with the mean curvature h of a row standing for that of each
 * channel. About the logs s, where the slopes are g, the energy is then
 *
 *     h |s - g / h - v B|^2 / 2 + penalty |v|_1
 *
 * which for w = h v is the lasso of h s - g, over h. So one Gram table serves all rows and rounds.
 */
#include "hierarchy/variance-model.h"

#include <effcode/variance-coder.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/model.h"
#include "hierarchy/evidence.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "kinds.h"
#include "sparse/atoms.h"
#include "stats/products.h"

#define TOLERANCE 0.1
#define LEAST_CURVATURE 0.01F
#define LONGEST_FALL 2.0F /* of a log in a round: the curvature grows as e^fall */
#define GUESS_SLOPE 6.0F  /* the steepest that a guess believes, as the loss is far from square */
#define LARGEST_LOG 60.0F /* that keeps every product finite */

/* Life */

EcVarianceModel *ec_variance_model_new(gsize n_components, gsize n_channels)
{
    EcVarianceModel *self = g_new0(EcVarianceModel, 1);
    const gsize width = ec_tile_evidence_get_width(n_channels);
    self->components = effcode_matrix_new(n_components, n_channels);
    self->offsets = g_new0(float, n_channels);
    self->thresholds = g_new0(float, n_channels);
    self->spreads = g_new0(float, n_components);
    self->information = g_new0(float, 1);
    self->scales = (EcScales){ec_floats_new(width), ec_floats_new(width), width};
    self->lasso = effcode_lasso_new(self->components, NULL);
    return self;
}

void ec_variance_model_free(EcVarianceModel *self)
{
    effcode_lasso_free(self->lasso);
    g_aligned_free(self->scales.gains);
    g_aligned_free(self->scales.ratios);
    g_free(self->information);
    g_free(self->spreads);
    g_free(self->thresholds);
    g_free(self->offsets);
    effcode_matrix_clear(&self->components);
    g_free(self);
}

void ec_variance_model_prepare(EcVarianceModel *self)
{
    for (gsize i = 0; i < self->scales.width; i++)
        self->scales.ratios[i] = EC_IDLE_RATIO;
    for (gsize i = 0; i < self->components.columns; i++) {
        self->offsets[i] = CLAMP(self->offsets[i], -LARGEST_LOG, LARGEST_LOG);
        const float scale = expf(self->offsets[i]);
        self->thresholds[i] =
            CLAMP(self->thresholds[i], EC_LEAST_RATIO * scale, scale / EC_LEAST_RATIO);
        self->scales.gains[i] = 1 / scale;
        self->scales.ratios[i] = self->thresholds[i] / scale;
    }
    *self->information = CLAMP(*self->information, LEAST_CURVATURE, 1);
    ec_lasso_set_atoms(self->lasso, self->components);
}

void ec_variance_model_copy(EcVarianceModel *to, const EcVarianceModel *from)
{
    effcode_matrix_copy(to->components, from->components);
    memcpy(to->offsets, from->offsets, from->components.columns * sizeof(float));
    memcpy(to->thresholds, from->thresholds, from->components.columns * sizeof(float));
    memcpy(to->spreads, from->spreads, from->components.rows * sizeof(float));
    *to->information = *from->information;
    ec_variance_model_prepare(to);
}

/* Files */

#define N_VECTORS 4

typedef struct {
    const char *name;
    float *values;
    gsize count;
} Vector;

static Vector get_vector(const EcVarianceModel *self, guint index)
{
    const Vector vectors[N_VECTORS] = {{"offsets", self->offsets, self->components.columns},
                                       {"thresholds", self->thresholds, self->components.columns},
                                       {"spreads", self->spreads, self->components.rows},
                                       {"information", self->information, 1}};
    return vectors[index];
}

EffcodeModel *ec_variance_model_save(const EcVarianceModel *self)
{
    EffcodeModel *model = ec_model_new(ec_variance_coder_kind.name);
    ec_model_set_matrix(model, "components", self->components);
    for (guint i = 0; i < N_VECTORS; i++) {
        const Vector vector = get_vector(self, i);
        memcpy(ec_model_add_tensor(model, vector.name, EFFCODE_SHAPE(vector.count))->data,
               vector.values, vector.count * sizeof(float));
    }
    return model;
}

EcVarianceModel *ec_variance_model_load(const EffcodeModel *model, GError **error)
{
    const EffcodeTensor *tensor = effcode_model_get_tensor(
        model, "components", EFFCODE_SHAPE(EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE), error);
    if (tensor == NULL)
        return NULL;
    const EffcodeMatrix components = effcode_tensor_as_matrix(tensor);
    if (components.rows > EFFCODE_MAX_VARIANCE_COMPONENTS ||
        components.columns > EFFCODE_MAX_ATOMS) {
        ec_model_refuse(model, error, "is past the limits: %d components, of %d channels",
                        EFFCODE_MAX_VARIANCE_COMPONENTS, EFFCODE_MAX_ATOMS);
        return NULL;
    }
    g_autoptr(EcVarianceModel) self = ec_variance_model_new(components.rows, components.columns);
    effcode_matrix_copy(self->components, components);
    ec_normalise_atoms(self->components);
    for (guint i = 0; i < N_VECTORS; i++) {
        const Vector vector = get_vector(self, i);
        tensor = effcode_model_get_tensor(model, vector.name, EFFCODE_SHAPE(vector.count), error);
        if (tensor == NULL)
            return NULL;
        memcpy(vector.values, tensor->data, vector.count * sizeof(float));
    }
    ec_variance_model_prepare(self);
    return g_steal_pointer(&self);
}

/* Batches */

#define EACH_MATRIX(batch)                                                                         \
    {                                                                                              \
        &(batch)->evidence, &(batch)->values, &(batch)->logs, &(batch)->slopes,                    \
            &(batch)->curvatures, &(batch)->proposals, &(batch)->means                             \
    }

EcVarianceBatch ec_variance_batch_new(const EcVarianceModel *like, gsize n)
{
    const gsize width = like->scales.width;
    return (EcVarianceBatch){
        .evidence = effcode_matrix_new(n, 2 * width),
        .values = effcode_matrix_new(n, like->components.rows),
        .logs = effcode_matrix_new(n, width),
        /* A learner reads on to the next step. */
        .slopes = effcode_matrix_columns(effcode_matrix_new(n, ec_round_up(width, EC_FIXED_STEP)),
                                         0, width),
        .curvatures = effcode_matrix_new(n, width),
        .proposals = effcode_matrix_new(n, like->components.rows),
        .means = effcode_matrix_new(n, 1),
    };
}

void ec_variance_batch_clear(EcVarianceBatch *self)
{
    EffcodeMatrix *matrices[] = EACH_MATRIX(self);
    for (gsize i = 0; i < G_N_ELEMENTS(matrices); i++)
        effcode_matrix_clear(matrices[i]);
}

EcVarianceBatch ec_variance_batch_rows(const EcVarianceBatch *self, gsize first, gsize count)
{
    EcVarianceBatch view = *self;
    EffcodeMatrix *matrices[] = EACH_MATRIX(&view);
    for (gsize i = 0; i < G_N_ELEMENTS(matrices); i++)
        *matrices[i] = effcode_matrix_rows(*matrices[i], first, count);
    return view;
}

/* Inference */

void ec_variance_differentiate(const EcVarianceModel *self, const EcVarianceBatch *batch,
                               float steepest)
{
    for (gsize row = 0; row < batch->logs.rows; row++) {
        const EcDerivatives derivatives = {effcode_matrix_row(batch->slopes, row),
                                           effcode_matrix_row(batch->curvatures, row)};
        const float total = ec_scale_kernels()->differentiate(
            derivatives, &self->scales, effcode_matrix_row(batch->evidence, row),
            effcode_matrix_row(batch->logs, row), steepest);
        *effcode_matrix_row(batch->means, row) =
            fmaxf(total / (float)self->components.columns, LEAST_CURVATURE);
    }
}

/* Gives all the logs of a row the one value that about explains its magnitudes. The expected
 * magnitude is sigma e^-x, whose logarithm grows 1 + x times as fast as that of sigma. */
static void guess_contrast(const EcVarianceModel *self, const EcVarianceBatch *batch)
{
    const gsize width = self->scales.width;
    float expected = G_MINFLOAT, growth = G_MINFLOAT;
    for (gsize i = 0; i < self->components.columns; i++) {
        const float share = expf(-self->scales.ratios[i]);
        expected += share;
        growth += share * (1 + self->scales.ratios[i]);
    }
    for (gsize row = 0; row < batch->logs.rows; row++) {
        const float found = ec_row_kernels()->dot(effcode_matrix_row(batch->evidence, row) + width,
                                                  self->scales.gains, width);
        const float contrast = logf(found / expected + EC_LEAST_RATIO) * expected / growth;
        const float held = fminf(contrast, LARGEST_LOG);
        float *logs = effcode_matrix_row(batch->logs, row);
        for (gsize i = 0; i < self->components.columns; i++)
            logs[i] = held;
    }
}

/* Turns the slopes into h s - g. */
static void aim(const EcVarianceModel *self, const EcVarianceBatch *batch, float steepest)
{
    ec_variance_differentiate(self, batch, steepest);
    for (gsize row = 0; row < batch->logs.rows; row++) {
        float *target = effcode_matrix_row(batch->slopes, row);
        const EcMixTerm terms[] = {
            {effcode_matrix_row(batch->logs, row), *effcode_matrix_row(batch->means, row)},
            {target, -1}};
        ec_signal_kernels()->mix(target, terms, G_N_ELEMENTS(terms), batch->slopes.columns);
    }
}

static void divide_by_means(const EcVarianceBatch *batch, EffcodeMatrix matrix)
{
    for (gsize row = 0; row < matrix.rows; row++) {
        float *values = effcode_matrix_row(matrix, row);
        ec_signal_kernels()->mix(values,
                                 &(EcMixTerm){values, 1 / *effcode_matrix_row(batch->means, row)},
                                 1, matrix.columns);
    }
}

void ec_variance_guess_logs(const EcVarianceModel *self, const EcVarianceBatch *batch)
{
    guess_contrast(self, batch);
    aim(self, batch, GUESS_SLOPE);
    divide_by_means(batch, batch->slopes);
}

/* Solves the lasso of what aim() gave for `values`, and fills `logs`, which may be the slopes. */
static void propose(const EcVarianceModel *self, const EcVarianceBatch *batch, double lambda,
                    EffcodeMatrix values, EffcodeMatrix logs)
{
    const gsize n_channels = self->components.columns;
    ec_lasso_solve(
        self->lasso,
        &(EffcodeLassoParams){.lambda = lambda * *self->information, .tolerance = TOLERANCE},
        effcode_matrix_columns(batch->slopes, 0, n_channels), values, (EffcodeMatrix){0}, NULL);
    divide_by_means(batch, values);
    ec_multiply(effcode_matrix_columns(logs, 0, n_channels), values, self->components,
                EC_AS_THEY_ARE);
}

/* Goes as far towards a proposal as the true curvature along the way allows. */
static void approach(const EcVarianceBatch *batch, gsize row)
{
    const EcSignalKernels *kernels = ec_signal_kernels();
    const gsize width = batch->logs.columns;
    float *logs = effcode_matrix_row(batch->logs, row);
    float *step = effcode_matrix_row(batch->slopes, row);
    float *values = effcode_matrix_row(batch->values, row);
    kernels->mix(step, (EcMixTerm[]){{step, 1}, {logs, -1}}, 2, width);
    const EcStepSize size =
        ec_scale_kernels()->measure_step(step, effcode_matrix_row(batch->curvatures, row), width);
    const float assumed = *effcode_matrix_row(batch->means, row) * size.square;
    const float share = fminf(size.curvature > assumed ? assumed / size.curvature : 1,
                              LONGEST_FALL / fmaxf(size.fall, LONGEST_FALL));
    kernels->mix(logs, (EcMixTerm[]){{logs, 1}, {step, share}}, 2, width);
    kernels->mix(
        values,
        (EcMixTerm[]){{values, 1 - share}, {effcode_matrix_row(batch->proposals, row), share}}, 2,
        batch->values.columns);
}

void ec_variance_infer(const EcVarianceModel *self, const EcVarianceBatch *batch, double lambda,
                       guint n_rounds)
{
    if (batch->logs.rows == 0)
        return;
    guess_contrast(self, batch);
    aim(self, batch, GUESS_SLOPE);
    propose(self, batch, lambda, batch->values, batch->logs);
    for (guint round = 1; round < n_rounds; round++) {
        aim(self, batch, G_MAXFLOAT);
        propose(self, batch, lambda, batch->proposals, batch->slopes);
        for (gsize row = 0; row < batch->logs.rows; row++)
            approach(batch, row);
    }
}
