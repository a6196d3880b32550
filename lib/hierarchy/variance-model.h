/* Karklin and Lewicki's model in the form that inference needs; see effcode/variance-coder.h.
 *
 * The v of a row of evidence minimises its log-loss plus lambda `information` |v|_1. So lambda is
 * about how far v is shrunk, for sparse and dense input alike. Threads may share a model, except to
 * change it. */
#pragma once

#include <effcode/model.h>

#include "kernels/scales.h"
#include "sparse/lasso.h"

/* The least threshold, over the scale. It bounds the likelihood of a tile of tiny values. */
#define EC_LEAST_RATIO 1e-3F

typedef struct {
    EffcodeMatrix components; /* B, [components, channels], of unit length */
    float *offsets;           /* [channels] */
    float *thresholds;        /* [channels] */
    float *spreads;           /* [components] */
    float *information;       /* [1]: Fisher's, of a coefficient about its log-scale; 1 if dense */

    /* From those, by ec_variance_model_prepare(). */
    EcScales scales;
    EffcodeLasso *lasso;
} EcVarianceModel;

/* It is to be filled, and then prepared. */
EcVarianceModel *ec_variance_model_new(gsize n_components, gsize n_channels);
void ec_variance_model_free(EcVarianceModel *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcVarianceModel, ec_variance_model_free)

void ec_variance_model_prepare(EcVarianceModel *self);

/* Between two of one size. It prepares `to`. */
void ec_variance_model_copy(EcVarianceModel *to, const EcVarianceModel *from);

EffcodeModel *ec_variance_model_save(const EcVarianceModel *self);
EcVarianceModel *ec_variance_model_load(const EffcodeModel *model, GError **error);

/* Some rows of evidence, none of them blank, and what is inferred from them. */
typedef struct {
    EffcodeMatrix evidence;   /* [n, 2 width] */
    EffcodeMatrix values;     /* v, [n, components] */
    EffcodeMatrix logs;       /* v B, [n, width] */
    EffcodeMatrix slopes;     /* [n, width] */
    EffcodeMatrix curvatures; /* [n, width] */

    /* Private. */
    EffcodeMatrix proposals; /* [n, components] */
    EffcodeMatrix means;     /* [n, 1]: of the curvatures */
} EcVarianceBatch;

EcVarianceBatch ec_variance_batch_new(const EcVarianceModel *like, gsize n);
void ec_variance_batch_clear(EcVarianceBatch *self);

/* A view. */
EcVarianceBatch ec_variance_batch_rows(const EcVarianceBatch *self, gsize first, gsize count);

/* Fills `slopes` with a guess at each row's logs that owes nothing to the components. */
void ec_variance_guess_logs(const EcVarianceModel *self, const EcVarianceBatch *batch);

/* Fills `values` and `logs`, in at least one round. No row has any effect on another. */
void ec_variance_infer(const EcVarianceModel *self, const EcVarianceBatch *batch, double lambda,
                       guint n_rounds);

/* Fills `slopes` and `curvatures` at the `logs`, with no slope below -`steepest`. */
void ec_variance_differentiate(const EcVarianceModel *self, const EcVarianceBatch *batch,
                               float steepest);
