/* The two matrices of slow feature analysis, for what a stage sees: its covariance, and the mean
 * products of its changes from one step to the next.
 *
 * Done plainly that takes two outer products a sample. But over a run of m steps the cosine
 * transform diagonalises both sums at once: with c[k] the run's coefficients,
 *
 *     sum of x x^T = sum of c[k] c[k]^T,
 *     sum of dx dx^T = sum of (2 - 2 cos(pi k / m)) c[k] c[k]^T.
 *
 * So one covariance for each k, and one for the steps between runs, take 1 + 1 / m products. */
#pragma once

#include "slow/stage.h"

#define EC_MAX_RUN 5

typedef struct EcMoments EcMoments;

typedef struct {
    EffcodeMatrix64 means;      /* [the stage's n_means, dimensions] */
    EffcodeMatrix64 covariance; /* about those */
    EffcodeMatrix64 change;
    double n_changes; /* the weight of those */
} EcSlowStatistics;

void ec_slow_statistics_clear(EcSlowStatistics *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcSlowStatistics, ec_slow_statistics_clear)

/* Each step has a sample for each of `n_series` nodes. `run` is m. */
EcMoments *ec_moments_new(const EcStage *stage, gsize n_series, guint run);
void ec_moments_free(EcMoments *self);

/* Takes the stage's input for any number of whole steps. How they are cut makes no difference. */
void ec_moments_feed(EcMoments *self, const EffcodeFeature *input, EcWorkers *workers);

/* The next step does not follow on from the last. */
void ec_moments_break(EcMoments *self, EcWorkers *workers);

/* Multiplies the weight of all that was fed by `factor`. */
void ec_moments_forget(EcMoments *self, double factor);

EcSlowStatistics ec_moments_get(EcMoments *self, EcWorkers *workers);
