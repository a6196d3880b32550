/* Planes: images with a mirrored margin, so that blocks and windows may reach past their edges. */
#pragma once

#include "core/workers.h"
#include "kernels/shrinkage.h"

/* Samples on every side of a plane's whole cells. */
#define EC_MARGIN 24
#define EC_MAX_LEVELS 6

static inline gsize ec_count_cells(gsize n_samples)
{
    return (n_samples + EC_CELL - 1) / EC_CELL;
}

static inline float *ec_plane_at(EffcodeMatrix plane, gssize row, gssize column)
{
    return plane.data + row * (gssize)plane.stride + column;
}

/* It is not cleared, and costs nothing until it is used. Planes of one width have one stride. */
EffcodeMatrix ec_plane_new(gsize rows, gsize columns);
void ec_plane_clear(EffcodeMatrix *plane);

/* Fills the margin. Every function that writes a plane ends with this. */
void ec_plane_mirror(EffcodeMatrix plane);

/* A plane, and variances for its cells. */
EcEstimate ec_estimate_new(gsize rows, gsize columns);
void ec_estimate_clear(EcEstimate *estimate);
void ec_estimate_copy(EcEstimate to, EcEstimate from);

/* The size of an image after `level` halvings, each rounded up. */
static inline gsize ec_size_at_level(gsize size, guint level)
{
    return ((size - 1) >> level) + 1;
}

/* The means of 2x2 samples. */
void ec_plane_halve(EffcodeMatrix to, EffcodeMatrix from, EcWorkers *workers);

/* A plane and its halvings, while they hold a few cells. */
typedef struct {
    EffcodeMatrix levels[EC_MAX_LEVELS];
    guint n_levels;
} EcPyramid;

/* Level 0 is a view of `plane`. */
EcPyramid ec_pyramid_new(EffcodeMatrix plane);
void ec_pyramid_clear(EcPyramid *pyramid);

/* Makes the other levels from level 0. */
void ec_pyramid_update(const EcPyramid *pyramid, EcWorkers *workers);
