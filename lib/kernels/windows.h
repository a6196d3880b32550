/* Kernels on small square windows of an image. They read and write whole vectors, so every array
 * has EC_WINDOW_SLACK floats to spare at its end. */
#pragma once

#include "kernels/cpu.h"

#define EC_WINDOW_SLACK 32
#define EC_MOST_TAPS 4

/* The top left sample of a window, within a larger image. */
typedef struct {
    const float *corner;
    gsize stride;
} EcCorner;

/* Along one axis, output i is the sum of weights[k] times input first + i + k. */
typedef struct {
    gsize first;
    gsize count;
    float weights[EC_MOST_TAPS];
} EcTaps;

typedef struct {
    /* The sum of the squared differences of `patch`, [side, side], from a window. */
    float (*compare)(const float *patch, gsize side, EcCorner window);
    /* The same for the windows that are up to n - 1 further down and right: `errors` is [n, n]. */
    void (*search)(float *errors, gsize n, const float *patch, gsize side, EcCorner window);
    /* Fills `patch`, [side, side]. */
    void (*interpolate)(float *patch, gsize side, EcCorner from, const EcTaps *down,
                        const EcTaps *across);
} EcWindowKernels;

EC_DECLARE_KERNELS(EcWindowKernels, ec_window_kernels)
