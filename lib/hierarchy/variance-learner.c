/* The likelihood's gradient by component j is the sum of v[j] times minus the slopes. So with those
 * for residuals, the components learn just as a dictionary's atoms do. They are not
 * reseeded: a residual is nearly all noise, and beside contrast every component looks unused. */
#include "hierarchy/variance-learner.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/rows.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "sparse/atoms.h"
#include "sparse/learner.h"
#include "sparse/stock.h"
#include "sparse/vector-learner.h"
#include "stats/products.h"

#define ROUNDS 4
#define STEEPEST 12.0F    /* slope, so that no one coefficient outweighs a batch */
#define SEED_STEPS 100    /* that a seed is worth, so that a stream does not start with a jolt */
#define CHANNEL_RATE 0.3  /* of offsets and thresholds, against that of the components */
#define LONGEST_MOVE 1.0F /* of their logs, at a rate of 1 */
#define FADING 0.1F       /* of the spreads and the information, in a step */

#define SEED_ROWS 8192
#define POWER_ROUNDS 3
#define PRIOR_COUNT 2.0 /* coefficients of the usual size that each channel is credited with */

struct EcVarianceLearner {
    GRand *rand;
    EcStock stock;
    EcVarianceModel *model;
    EcLearner *learner; /* NULL until there are components */
    EcVarianceBatch batch;
    double lambda;
};

static void use_components(EcVarianceLearner *self)
{
    g_clear_pointer(&self->learner, ec_learner_free);
    self->learner = ec_learner_new(self->model->components, g_rand_int(self->rand));
}

/* Its peak is in seeding: the scores of the rows, and the axes, in floats and in doubles. */
gsize ec_variance_learner_count_floats(gsize n_components, gsize n_channels)
{
    return n_components * (6 * SEED_ROWS + 16 * (n_components + n_channels));
}

EcVarianceLearner *ec_variance_learner_new(gsize n_components, gsize n_channels, gsize capacity,
                                           const EcVarianceModel *start, guint32 seed)
{
    EcVarianceLearner *self = g_new0(EcVarianceLearner, 1);
    self->rand = g_rand_new_with_seed(seed);
    self->model = ec_variance_model_new(n_components, n_channels);
    self->batch = ec_variance_batch_new(self->model, EC_VECTOR_BATCH);
    self->stock = ec_stock_new(capacity, self->batch.evidence.columns);
    if (start != NULL) {
        ec_variance_model_copy(self->model, start);
        use_components(self);
    }
    return self;
}

void ec_variance_learner_free(EcVarianceLearner *self)
{
    g_clear_pointer(&self->learner, ec_learner_free);
    ec_stock_clear(&self->stock);
    ec_variance_batch_clear(&self->batch);
    ec_variance_model_free(self->model);
    g_rand_free(self->rand);
    g_free(self);
}

gsize ec_variance_learner_observe(EcVarianceLearner *self, EffcodeMatrix evidence, double retention)
{
    return ec_stock_observe(&self->stock, evidence, retention, self->rand);
}

const EcVarianceModel *ec_variance_learner_get_model(const EcVarianceLearner *self)
{
    return self->model;
}

static void add_rows(float *sums, EffcodeMatrix rows)
{
    for (gsize row = 0; row < rows.rows; row++)
        ec_row_kernels()->add_scaled(sums, effcode_matrix_row(rows, row), 1, rows.columns);
}

/* Fisher's information is c (1 + log(c)^2 / (1 - c)), if a share c of the channels is not zero. */
static float measure_information(EffcodeMatrix evidence, gsize n_channels)
{
    double c = 0;
    for (gsize row = 0; row < evidence.rows; row++)
        c += ec_signal_kernels()->measure(effcode_matrix_row(evidence, row), n_channels).mean;
    c /= (double)evidence.rows;
    return c < 1 ? (float)(c * (1 + pow(log(c), 2) / (1 - c))) : 1;
}

/* Seeding */

/* With v = 0 the likeliest sigma is the mean magnitude of what is not zero, and e^-x its share. */
static void fit_factorial(EcVarianceModel *model, EffcodeMatrix evidence)
{
    g_auto(EffcodeMatrix) sums = effcode_matrix_new(1, evidence.columns);
    add_rows(sums.data, evidence);
    *model->information = measure_information(evidence, model->components.columns);
    const float *counts = sums.data;
    const float *magnitudes = sums.data + model->scales.width;
    const double usual = log(ec_signal_kernels()->measure(magnitudes, model->scales.width).mean /
                             ec_signal_kernels()->measure(counts, model->scales.width).mean);
    for (gsize i = 0; i < model->components.columns; i++) {
        const double own = magnitudes[i] > 0 ? log((double)magnitudes[i] / counts[i]) : usual;
        const double offset = (counts[i] * own + PRIOR_COUNT * usual) / (counts[i] + PRIOR_COUNT);
        model->offsets[i] = (float)offset;
        model->thresholds[i] =
            (float)(exp(offset) * log((double)(evidence.rows + 1) / (counts[i] + 1)));
    }
    ec_variance_model_prepare(model);
}

/* By subspace iteration from the rows of `axes`, which are no more than its columns. */
static void find_principal_axes(EffcodeMatrix axes, EffcodeMatrix points)
{
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(axes.rows, points.rows);
    g_auto(EffcodeMatrix64) basis = {0};
    ec_multiply(scores, axes, points, EC_TRANSPOSE_B);
    for (guint round = 0; round < POWER_ROUNDS; round++) {
        ec_multiply(axes, scores, points, EC_AS_THEY_ARE);
        g_auto(EffcodeMatrix64) stretched = effcode_matrix64_from_floats(axes);
        ec_replace(&basis, ec_orthonormalised(stretched));
        g_auto(EffcodeMatrix) floats = effcode_matrix64_to_floats(basis);
        ec_multiply(scores, floats, points, EC_TRANSPOSE_B);
    }
    g_auto(EffcodeMatrix64) wide = effcode_matrix64_from_floats(scores);
    g_auto(EffcodeMatrix64) moments = ec_product_transposed(wide, wide);
    g_autofree double *values = g_new(double, axes.rows);
    g_auto(EffcodeMatrix64) turn = ec_eigenvectors(moments, values);
    ec_replace(&basis, ec_product(turn, basis));
    ec_fix_signs(basis);
    g_auto(EffcodeMatrix) floats = effcode_matrix64_to_floats(basis);
    effcode_matrix_copy(axes, floats);
}

void ec_variance_learner_seed(EcVarianceLearner *self)
{
    EcVarianceModel *model = self->model;
    const gsize n_channels = model->components.columns;
    const EffcodeMatrix kept = effcode_matrix_rows(self->stock.vectors, 0, self->stock.n_kept);
    fit_factorial(model, kept);

    EcVarianceBatch batch = ec_variance_batch_new(model, MIN(kept.rows, SEED_ROWS));
    for (gsize row = 0; row < batch.evidence.rows; row++)
        effcode_matrix_copy(effcode_matrix_rows(batch.evidence, row, 1),
                            effcode_matrix_rows(kept, row * kept.rows / batch.evidence.rows, 1));
    ec_variance_guess_logs(model, &batch);
    ec_draw_noise_atoms(model->components, self->rand);
    find_principal_axes(
        effcode_matrix_rows(model->components, 0, MIN(model->components.rows, n_channels)),
        effcode_matrix_columns(batch.slopes, 0, n_channels));
    ec_variance_batch_clear(&batch);
    ec_variance_model_prepare(model);
    use_components(self);
}

/* A step */

static void infer_span(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const EcVarianceLearner *self = job;
    const EcVarianceBatch span = ec_variance_batch_rows(&self->batch, first, count);
    ec_variance_infer(self->model, &span, self->lambda, ROUNDS);
    ec_variance_differentiate(self->model, &span, STEEPEST);
}

/* Newton's step, held back where the batch says little. */
static float choose_move(EcDerivatives sums, gsize i)
{
    const float move = -sums.slopes[i] / (sums.curvatures[i] + 1);
    return CLAMP(move, -LONGEST_MOVE, LONGEST_MOVE);
}

/* Returns the mean curvature. */
static double move_channels(EcVarianceModel *model, const EcVarianceBatch *batch, float rate)
{
    const gsize n_channels = model->components.columns;
    g_auto(EffcodeMatrix) sums = effcode_matrix_new(4, model->scales.width);
    const EcDerivatives offsets = {effcode_matrix_row(sums, 0), effcode_matrix_row(sums, 1)};
    const EcDerivatives thresholds = {effcode_matrix_row(sums, 2), effcode_matrix_row(sums, 3)};
    add_rows(offsets.slopes, batch->slopes);
    add_rows(offsets.curvatures, batch->curvatures);
    for (gsize row = 0; row < batch->logs.rows; row++)
        ec_scale_kernels()->differentiate_thresholds(thresholds, &model->scales,
                                                     effcode_matrix_row(batch->evidence, row),
                                                     effcode_matrix_row(batch->logs, row));
    for (gsize i = 0; i < n_channels; i++) {
        model->offsets[i] += rate * choose_move(offsets, i);
        model->thresholds[i] *= expf(rate * choose_move(thresholds, i));
    }
    return (ec_signal_kernels()->measure(offsets.curvatures, n_channels).mean + 1) /
           (double)batch->logs.rows;
}

static void follow_spreads(float *spreads, EffcodeMatrix values)
{
    for (gsize j = 0; j < values.columns; j++) {
        float sum = 0;
        for (gsize row = 0; row < values.rows; row++)
            sum += fabsf(effcode_matrix_row(values, row)[j]);
        spreads[j] += (sum / (float)values.rows - spreads[j]) * (spreads[j] > 0 ? FADING : 1);
    }
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Moves each v into the offsets until its middle third reaches zero, which keeps the likelihood and
 * lowers |v|_1. The slopes alone barely do that, as v has already explained what all rows share.
 * The median itself would jump between the two halves of a scene. */
static void centre(EcVarianceModel *model, EffcodeMatrix values)
{
    float column[EC_VECTOR_BATCH];
    for (gsize j = 0; j < values.columns; j++) {
        for (gsize row = 0; row < EC_VECTOR_BATCH; row++)
            column[row] = effcode_matrix_row(values, row)[j];
        qsort(column, EC_VECTOR_BATCH, sizeof *column, compare_floats);
        const float shift = CLAMP(0, column[EC_VECTOR_BATCH / 3], column[2 * EC_VECTOR_BATCH / 3]);
        for (gsize row = 0; row < EC_VECTOR_BATCH; row++)
            effcode_matrix_row(values, row)[j] -= shift;
        for (gsize i = 0; i < model->components.columns; i++)
            model->offsets[i] += shift * effcode_matrix_row(model->components, j)[i];
    }
}

void ec_variance_learner_step(EcVarianceLearner *self, double lambda, gsize step, gsize n_steps,
                              EcWorkers *workers)
{
    EcVarianceModel *model = self->model;
    const EffcodeMatrix slopes = self->batch.slopes;
    const double rate = ec_choose_rate(n_steps > 0 ? step : step + SEED_STEPS, n_steps);
    self->lambda = lambda;
    ec_stock_draw(&self->stock, self->batch.evidence, self->rand);
    ec_workers_run_spans(workers, infer_span, self, EC_VECTOR_BATCH, EC_SPAN);
    /* A stream drifts from its seed, and a whole run is seeded from all its rows. */
    if (n_steps == 0)
        centre(model, self->batch.values);
    follow_spreads(model->spreads, self->batch.values);
    *model->information +=
        FADING * (measure_information(self->batch.evidence, model->components.columns) -
                  *model->information);
    const double curvature = move_channels(model, &self->batch, (float)(CHANNEL_RATE * rate));

    ec_signal_kernels()->mix(slopes.data, &(EcMixTerm){slopes.data, (float)(-1 / curvature)}, 1,
                             slopes.rows * slopes.stride);
    const EcBatch batch = {self->batch.values,
                           effcode_matrix_columns(slopes, 0, model->components.columns)};
    ec_learner_step(self->learner, &batch, rate, workers);
    effcode_matrix_copy(model->components, ec_learner_get_atoms(self->learner));
    ec_variance_model_prepare(model);
}
