/* Finds the motion between two noisy planes, from coarse to fine. */
#pragma once

#include "denoise/flow.h"

typedef struct EcTracker EcTracker;

/* For pyramids of this shape. */
EcTracker *ec_tracker_new(const EcPyramid *shape, EcWorkers *workers);
void ec_tracker_free(EcTracker *self);

/* The last levels at which blocks are matched, and at which fractions are found. */
typedef struct {
    guint finest_search;
    guint finest_refinement;
} EcTrackingEffort;

/* For each cell of `target`, where it is in `reference`, which should be the cleaner. `noise` is
 * the target's variance. */
void ec_tracker_find(EcTracker *self, EcFlow flow, const EcPyramid *target,
                     const EcPyramid *reference, float noise, EcTrackingEffort effort);
