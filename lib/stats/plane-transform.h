/* The Fourier transform of a tile of an image, under a window that tapers by a cosine (Tukey's). */
#pragma once

#include <effcode/matrix.h>

/* The share of each side over which the window falls to zero, both ends together. */
#define EC_HANN_TAPER 1.0

typedef struct {
    gsize rows;
    gsize columns;
    gsize n_kept;    /* columns / 2 + 1: the other frequencies mirror these */
    float *spectrum; /* [rows][n_kept][re, im]; white noise has its variance as the power */
    float *tapered;  /* [rows][columns] */
    float *down;     /* [rows] and [columns]: the window's two factors, each of unit norm */
    float *along;
} EcPlaneTransform;

EcPlaneTransform ec_plane_transform_new(gsize rows, gsize columns, double taper);
void ec_plane_transform_clear(EcPlaneTransform *self);

/* Fills `spectrum` from a tile of that size, less its mean. */
void ec_plane_transform_run(const EcPlaneTransform *self, EffcodeMatrix tile);

/* Cycles a pixel, in any direction, at entry `index` of the spectrum. */
double ec_plane_transform_get_radius(const EcPlaneTransform *self, gsize index);

/* Whether the tile holds two cycles of that frequency. Lower ones lost power with its mean. */
static inline gboolean ec_plane_transform_resolves(const EcPlaneTransform *self, double frequency)
{
    return frequency * (double)MIN(self->rows, self->columns) > 1.9;
}

/* Tile `index` of a grid of `n_down` by `n_along` that is spread evenly over `image`, within which
 * they fit side by side. */
EffcodeMatrix ec_plane_transform_find_tile(const EcPlaneTransform *self, EffcodeMatrix image,
                                           gsize n_down, gsize n_along, gsize index);
