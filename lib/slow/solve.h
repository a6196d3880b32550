/* One stage's weights from its statistics. */
#pragma once

#include "slow/moments.h"

typedef struct {
    double regularization;
    double least_change; /* a variance that is added to that of every input's change */
    gboolean is_top;     /* its outputs are kept in order; those of other stages turn freely */
    /* The covariance of the old outputs with what the stage sees, [n_outputs, dimensions]. It may
     * be empty if the stages below have not changed: then it follows from the old weights. */
    EffcodeMatrix64 likeness;
} EcSolveParams;

typedef struct {
    gsize n_found; /* outputs that vary; the rest are zero */
    double turn;   /* the mean square by which the outputs changed, up to 1 */
} EcSolution;

/* Replaces `weights` with the slowest filters, matched to the old ones, and writes each one's
 * `slowness`, [n_outputs]. If it finds none, it changes nothing. */
EcSolution ec_solve_stage(const EcStage *stage, const EcSlowStatistics *statistics,
                          EcSolveParams params, EffcodeProjection *weights, double *slowness);
