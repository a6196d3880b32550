/* Kernels for filters whose frequency response is a cubic spline. Spectra and knots are complex,
 * stored as [re, im] pairs. */
#pragma once

#include "kernels/cpu.h"

#define EC_SPLINE_TAPS 4
#define EC_MAX_KNOT_SPACING 16

/* At bin i * spacing + b the response is the sum over k of weights[k][b] * knots[i + k]. So n
 * intervals have n + EC_SPLINE_TAPS - 1 knots, and knot i + 1 lies at the start of interval i. */
typedef struct {
    gsize spacing;                                         /* bins: 8 or 16 */
    float weights[EC_SPLINE_TAPS][EC_MAX_KNOT_SPACING][2]; /* each twice, for both parts */
} EcSpline;

static inline void ec_spline_set_weights(EcSpline *self, gsize bin, const float *weights)
{
    for (gsize k = 0; k < EC_SPLINE_TAPS; k++)
        self->weights[k][bin][0] = self->weights[k][bin][1] = weights[k];
}

typedef struct {
    /* to += response * from; they may be the same. */
    void (*filter)(const EcSpline *spline, float *to, const float *from, const float *knots,
                   gsize n_intervals);
    /* The adjoint: knots[i] = the sum over bins of knot i's weight times a conj(b). */
    void (*correlate)(const EcSpline *spline, float *knots, const float *a, const float *b,
                      gsize n_intervals);
} EcSplineKernels;

EC_DECLARE_KERNELS(EcSplineKernels, ec_spline_kernels)
