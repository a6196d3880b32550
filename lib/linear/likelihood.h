/* One pass of ICA over its samples: the loss, and its derivatives for a change (I + E) B. */
#pragma once

#include <effcode/ica.h>

#include "core/workers.h"
#include "kernels/contrast.h"

/* Means over the samples, where y = B z and source i has the density exp(-G_i). */
typedef struct {
    double loss;               /* the sum of G_i(y_i), less log |det B| */
    EffcodeMatrix64 gradient;  /* [n, n]: G_i'(y_i) y_j, less the identity */
    EffcodeMatrix64 curvature; /* [n, n]: G_i''(y_i) y_j^2 */
    EffcodeMatrix64 slopes;    /* [n, 1]: G_i''(y_i) */
    EffcodeMatrix64 variances; /* [n, 1]: y_i^2 */
} EcFit;

void ec_fit_clear(EcFit *fit);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcFit, ec_fit_clear)

typedef struct EcLikelihood EcLikelihood;

/* `white` is z, [n, n_samples], with at least one of each. It and `workers` must outlast this.
 * `params` give the density that stands in for each EcDensity with a tail above 0. */
EcLikelihood *ec_likelihood_new(const EffcodeIcaParams *params, EffcodeMatrix white,
                                EcWorkers *workers);
void ec_likelihood_free(EcLikelihood *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcLikelihood, ec_likelihood_free)

/* Which samples a pass reads, and what it is for. */
typedef struct {
    gsize first;
    gsize count;
    gboolean needs_loss;      /* else `loss` lacks the determinant */
    gboolean needs_curvature; /* else that, `slopes` and `variances` are zero: a third less work */
} EcScope;

/* `densities` is [n]. */
EcFit ec_likelihood_evaluate(EcLikelihood *self, EffcodeMatrix64 demixing,
                             const EcDensity *densities, EcScope scope);
