/* The two things that are done to planes: averaging two estimates of one picture where they agree,
 * and shrinking the noise that is left in one. `spectrum` is as in kernels/shrinkage.h. */
#pragma once

#include "denoise/plane.h"

typedef struct EcShrinker EcShrinker;

/* For planes of this size. */
EcShrinker *ec_shrinker_new(gsize rows, gsize columns, EcWorkers *workers);
void ec_shrinker_free(EcShrinker *self);

typedef struct {
    EcBlockGrid grid;
    gboolean twice; /* the first result guides a second */
    guint n_scales; /* of cleaning */
} EcShrinkingEffort;

/* `own` is of this frame. `other` comes from another, with independent noise, and may be wrong. */
void ec_shrinker_fuse(EcShrinker *self, EcEstimate to, EcEstimate own, EcEstimate other,
                      const float *spectrum, EcShrinkingEffort effort);

/* The same where both are averages already, and the result will only be cleaned. */
void ec_shrinker_meet(EcShrinker *self, EcEstimate to, EcEstimate own, EcEstimate other,
                      const float *spectrum, EcBlockGrid grid);

void ec_shrinker_clean(EcShrinker *self, EffcodeMatrix to, EcEstimate from, const float *spectrum,
                       EcShrinkingEffort effort);
