/* From what has been seen to a basis. */
#pragma once

#include <effcode/basis.h>

#include "core/workers.h"

/* Views of what has been seen. Each matrix may be empty, where the others serve. */
typedef struct {
    EffcodePatchShape shape;
    EffcodeMatrix samples; /* [n, dimensions] */
    EffcodeMatrix noise;   /* the same */
    EffcodeMatrix64 mean;  /* [1, dimensions] */
    EffcodeMatrix64 covariance;
    EffcodeMatrix64 noise_covariance;
} EcEvidence;

typedef enum {
    EC_EFFORT_GLANCE, /* a first guess, at once */
    EC_EFFORT_SEARCH, /* a few bold passes */
    EC_EFFORT_TRACK,  /* a few gentle ones */
    EC_EFFORT_FULL,
} EcBasisEffort;

typedef struct {
    EffcodeBasisParams params; /* with the number of components filled in */
    EcEvidence evidence;
    const EffcodeBasis *previous; /* whose order and signs are kept; it may be empty */
    EcBasisEffort effort;
    EcWorkers *workers;
} EcBasisTask;

/* Passes over the samples in an update that searches or tracks. */
#define EC_ONLINE_ROUNDS 3

static inline gboolean ec_basis_is_learned(EffcodeBasisMethod method)
{
    return method < EFFCODE_BASIS_DCT;
}

/* Fills in the number of components, and refuses what is past the limits. */
gboolean ec_basis_settle(EffcodeBasisParams *params, EffcodePatchShape shape, GError **error);

/* Whether a mean and covariances are all that the method needs, and are worth forming. */
gboolean ec_basis_takes_covariance(const EffcodeBasisParams *params, gsize n_dimensions);

/* About how many floating-point operations an update takes. */
double ec_basis_estimate_work(const EffcodeBasisParams *params, gsize n_dimensions,
                              gsize n_samples);

EffcodeBasis ec_basis_solve(const EcBasisTask *task);

/* Of the grid of topographic ICA. */
guint ec_count_grid_columns(gsize n_components);

/* About what a basis takes, with the solving of it. */
double ec_basis_count_floats(const EffcodeBasisParams *params, gsize n_dimensions);
