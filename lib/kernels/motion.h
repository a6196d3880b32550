/* Kernels that compare and move windows of 16x16 samples, and those of an image pyramid. The
 * images of one call have the same stride. */
#pragma once

#include "kernels/cpu.h"

#define EC_WINDOW 16
#define EC_N_TAPS 6
#define EC_TAPS_BEFORE 2
#define EC_SEARCH 32 /* places along each side of a search */

/* A window between samples. */
typedef struct {
    const float *corner; /* the sample at or before its first */
    /* Interpolation from EC_TAPS_BEFORE samples earlier on, or NULL if it lies on the samples. */
    const float *taps_x;
    const float *taps_y;
} EcWindow;

/* Sums over a window of products of the gradient (x, y) and the difference d. */
typedef struct {
    float xx;
    float xy;
    float yy;
    float xd;
    float yd;
    float dd;
} EcGradientSums;

typedef struct {
    /* The sum of squared differences. */
    float (*compare)(const float *a, const float *b, gsize stride);
    /* Fills [EC_SEARCH, EC_SEARCH] with those sums, between a patch of `size` by `size` samples and
     * each whose corner is that far from `first`. */
    void (*search)(float *distances, const float *patch, const float *first, gsize stride,
                   gsize size);
    /* d = target - window. The gradient is by central differences, of the window at `nearest`. */
    EcGradientSums (*linearise)(const float *target, EcWindow window, const float *nearest,
                                gsize stride);
    /* Adds `count` rows from `first` on of the window to those of `to`, under a taper whose copies
     * sum to 1 when they are half a window apart. */
    void (*add_tapered)(float *to, EcWindow window, gsize stride, gsize first, gsize count);
    /* to[i] = the mean of the 2x2 samples from column 2 i on. */
    void (*halve)(float *to, const float *from, gsize stride, gsize n);
    /* Adds to 2 n samples of two rows the smooth enlargement of a row of `from`, which is read
     * two samples further on every side. */
    void (*add_doubled)(float *to, gsize to_stride, const float *from, gsize stride, gsize n);
} EcMotionKernels;

EC_DECLARE_KERNELS(EcMotionKernels, ec_motion_kernels)
