/* Kernels for the likelihood of coefficients whose scales vary.
 *
 * A coefficient is a Laplace variable of scale sigma, shrunk towards zero by theta. With x = theta
 * / sigma it is zero with the probability 1 - e^-x, and elsewhere has the density e^(-x - |u| /
 * sigma) / (2 sigma). So the mean log-loss of several, of which a share c is not zero, and whose
 * mean magnitude is m, is
 *
 *     c (log 2 sigma + x) + m / sigma - (1 - c) log(1 - e^-x)
 *
 * That is convex in log sigma. A row of evidence is [2, width]: each channel's c, and then its m.
 */
#pragma once

#include "kernels/cpu.h"

/* A width is a multiple of this. */
#define EC_SCALE_STEP 16

/* As a ratio, it makes a channel without evidence count for nothing. */
#define EC_IDLE_RATIO 1e30F

/* The channels when their logs are zero. A log of s multiplies sigma by e^s. */
typedef struct {
    float *gains;  /* 1 / sigma */
    float *ratios; /* theta / sigma */
    gsize width;
} EcScales;

/* Of the log-loss, for each channel. */
typedef struct {
    float *slopes;
    float *curvatures;
} EcDerivatives;

typedef struct {
    float square;    /* the sum of step^2 */
    float curvature; /* the sum of step^2 times the curvatures */
    float fall;      /* the largest -step, or 0 */
} EcStepSize;

typedef struct {
    /* Moves a row of evidence by the share `fading` towards that of any `n` coefficients. */
    void (*absorb)(float *evidence, gsize width, const float *values, gsize n, float fading);
    /* Fills the derivatives by the logs, with no slope below -`steepest`. Returns the sum of the
     * curvatures. */
    float (*differentiate)(EcDerivatives to, const EcScales *scales, const float *evidence,
                           const float *logs, float steepest);
    /* Adds those by log theta. */
    void (*differentiate_thresholds)(EcDerivatives sums, const EcScales *scales,
                                     const float *evidence, const float *logs);
    EcStepSize (*measure_step)(const float *step, const float *curvatures, gsize width);
} EcScaleKernels;

EC_DECLARE_KERNELS(EcScaleKernels, ec_scale_kernels)
