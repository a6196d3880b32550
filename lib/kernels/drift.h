/* Kernels that compare the clocks of two microphones. */
#pragma once

#include "kernels/bins.h"

/* Some frequency bins of two microphones, a lane for each. */
typedef struct {
    const EcComplexBins *frames; /* [n_frames][2]: x, of unit mean power */
    const float *floors;         /* [n_frames]: added to the sources' variances; above zero */
    gsize n_frames;
    EcComplexBins demixing[2][2]; /* W; the sources are y = W x */
} EcDriftTile;

/* Derivatives of a cost by the angle through which the second microphone turns in each frame. */
typedef struct {
    float slope[EC_BINS];
    float curvature[EC_BINS];
} EcDriftCost;

typedef struct {
    /* z /= sqrt(|z|^2 + floor), for n [re, im] pairs; n is a multiple of EC_BINS. */
    void (*flatten)(float *pairs, float floor, gsize n);
    /* Multiplies the second microphone by turn^t, where t counts frames from the middle one, which
     * is n_frames / 2. Then improves W by one round of iterative projection, and gives the
     * derivatives of half the sum of log(|y|^2 + floor), allowing for W to follow. `scratch` holds
     * n_frames. */
    EcDriftCost (*fit)(EcDriftTile *tile, const EcComplexBins *turn, EcComplexBins *scratch);
} EcDriftKernels;

EC_DECLARE_KERNELS(EcDriftKernels, ec_drift_kernels)
