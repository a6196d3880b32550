#include "basis/observer.h"

#include <effcode/covariance.h>
#include <effcode/image.h>

#include "basis/row-sample.h"
#include "core/memory.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "vision/patches.h"

/* The rows that are kept, and their most bytes. Samples are kept whole where they fit. */
#define ONLINE_ROWS 20480
#define ONLINE_BYTES ((gsize)64 << 20)
#define BATCH_PATCHES 131072
#define BATCH_SAMPLES 4194304
#define BATCH_BYTES ((gsize)512 << 20)

struct EcObserver {
    EcEvidence evidence; /* owns its matrices of doubles */
    gboolean has_frames;
    gboolean shifts; /* each row is a patch, and then what a shift by a pixel adds to it */
    GRand *rand;
    /* Either rows, or else the sums of all the samples. */
    EcRowSample *rows;
    EffcodeCovariance *signal;
    EffcodeCovariance *noise;
};

static gsize count_rows(const EffcodeBasisParams *params, gsize columns)
{
    const gboolean batch = params->layer.batch;
    const gboolean has_frames = params->layer.source != EFFCODE_SOURCE_SAMPLES;
    const gsize row_bytes = ec_round_up(columns * sizeof(float), EC_ALIGNMENT);
    const gsize most = !batch ? ONLINE_ROWS : has_frames ? BATCH_PATCHES : BATCH_SAMPLES;
    return MIN(most, (batch ? BATCH_BYTES : ONLINE_BYTES) / row_bytes);
}

/* Rows of up to twice the dimensions, or else the rows and the solver's copy of them. */
double ec_observer_count_floats(const EffcodeBasisParams *params, gsize n_dimensions)
{
    if (params->layer.source == EFFCODE_SOURCE_SAMPLES &&
        ec_basis_takes_covariance(params, n_dimensions))
        return 0;
    return 2.0 * (double)(count_rows(params, n_dimensions) * n_dimensions);
}

EcObserver *ec_observer_new(const EffcodeBasisParams *params, EffcodePatchShape shape)
{
    const gsize n = effcode_patch_shape_count(shape);
    const gboolean is_oriented = params->method == EFFCODE_BASIS_OPCA;
    EcObserver *self = g_new0(EcObserver, 1);
    self->evidence.shape = shape;
    self->has_frames = params->layer.source != EFFCODE_SOURCE_SAMPLES;
    self->shifts = self->has_frames && is_oriented;
    self->rand = g_rand_new_with_seed(params->layer.seed);
    if (!self->has_frames && ec_basis_takes_covariance(params, n)) {
        self->signal = effcode_covariance_new(NULL, n, NULL);
        self->noise = is_oriented ? effcode_covariance_new(NULL, n, NULL) : NULL;
        return self;
    }
    const gsize columns = self->shifts ? 2 * n : n;
    self->rows = ec_row_sample_new(count_rows(params, columns), columns, !params->layer.batch);
    return self;
}

void ec_observer_free(EcObserver *self)
{
    effcode_matrix64_clear(&self->evidence.mean);
    effcode_matrix64_clear(&self->evidence.covariance);
    effcode_matrix64_clear(&self->evidence.noise_covariance);
    g_clear_pointer(&self->rows, ec_row_sample_free);
    effcode_covariance_free(self->signal);
    effcode_covariance_free(self->noise);
    g_rand_free(self->rand);
    g_free(self);
}

typedef struct {
    const EcObserver *self;
    const EffcodeFeature *input;
    gsize n_columns; /* places for a patch */
} Cutting;

static void cut_patch(gconstpointer data, gsize index, float *row)
{
    const Cutting *cutting = data;
    const EffcodePatchShape shape = cutting->self->evidence.shape;
    const gssize y = (gssize)(index / cutting->n_columns), x = (gssize)(index % cutting->n_columns);
    ec_cut_patch(row, cutting->input, y, x, shape.rows);
    if (!cutting->self->shifts)
        return;
    const gsize n = effcode_patch_shape_count(shape);
    const gint32 direction = g_rand_int_range(cutting->self->rand, 0, 4);
    const gssize shift = direction % 2 == 0 ? 1 : -1;
    ec_cut_patch(row + n, cutting->input, direction < 2 ? y : y + shift,
                 direction < 2 ? x + shift : x, shape.rows);
    effcode_add_terms(row + n, (EffcodeTerm[]){{row + n, 1}, {row, -1}}, 2, n);
}

static gsize count_places(gsize length, gsize size)
{
    return length > size ? length - size + 1 : 1;
}

static void add_to_sums(EffcodeCovariance *sums, const EffcodeFeature *samples, double retention)
{
    if (retention < 1)
        effcode_covariance_forget(sums, retention);
    effcode_covariance_feed_rows(sums, effcode_feature_as_list(samples));
}

void ec_observer_feed(EcObserver *self, const EffcodeFeature *input, const EffcodeFeature *noise,
                      double retention)
{
    const gsize size = self->evidence.shape.rows;
    const EffcodeMatrix list = effcode_feature_as_list(input);
    if (self->has_frames) {
        const Cutting cutting = {self, input, count_places(input->layout.columns, size)};
        ec_row_sample_offer(self->rows, count_places(input->layout.rows, size) * cutting.n_columns,
                            retention, cut_patch, &cutting, self->rand);
    } else if (self->rows != NULL) {
        ec_row_sample_offer(self->rows, list.rows, retention, ec_copy_row, &list, self->rand);
    } else {
        add_to_sums(self->signal, input, retention);
    }
    if (self->noise != NULL && noise != NULL)
        add_to_sums(self->noise, noise, retention);
}

EcEvidence ec_observer_get_evidence(EcObserver *self, double *n_samples)
{
    EcEvidence *evidence = &self->evidence;
    const gsize n = effcode_patch_shape_count(evidence->shape);
    if (self->rows != NULL) {
        const EffcodeMatrix rows = ec_row_sample_get(self->rows);
        evidence->samples = effcode_matrix_columns(rows, 0, n);
        evidence->noise = self->shifts ? effcode_matrix_columns(rows, n, n) : (EffcodeMatrix){0};
        *n_samples = (double)rows.rows;
        return *evidence;
    }
    ec_replace(&evidence->mean, effcode_matrix64_duplicate(ec_mean_as_row(self->signal, n)));
    ec_replace(&evidence->covariance, effcode_covariance_get(self->signal));
    if (self->noise != NULL && effcode_covariance_get_weight(self->noise) > 0)
        ec_replace(&evidence->noise_covariance, effcode_covariance_get(self->noise));
    *n_samples = effcode_covariance_get_weight(self->signal);
    return *evidence;
}
