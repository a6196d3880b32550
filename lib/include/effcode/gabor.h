/* A Gabor filter: a wave under a Gaussian.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

/* Both bandwidths are full widths at half the gain, and above 0. */
typedef struct {
    double frequency; /* cycles a pixel */
    double angle;     /* radians of the wave's direction, from rightwards to downwards */
    double octaves;
    double spread; /* radians of orientation, below pi */
} EffcodeGabor;

/* The odd side of a square that holds the envelope to three deviations. */
EFFCODE_API gsize effcode_gabor_get_size(EffcodeGabor self);

/* Fills a filter of any size about its middle, with zero mean and unit norm. A `phase` of 0 gives
 * the even one, and pi / 2 the odd one. */
EFFCODE_API void effcode_gabor_fill(EffcodeGabor self, double phase, EffcodeMatrix filter);

G_END_DECLS
