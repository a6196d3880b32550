/* Kernels that move, mix and filter audio. Each output depends on its own inputs alone, to the
 * bit: not on its place in the array, nor on the array's length. */
#pragma once

#include <effcode/image.h>

#include "kernels/cpu.h"

/* A sample past this counts as zero. It admits 24-bit integers that were never scaled, and its
 * fourth power is still a float. */
#define EC_LARGEST_SAMPLE 16777216.0F

/* multiply_spectra() works in steps of this many floats. */
#define EC_SPECTRUM_STEP 32

/* One term of a weighted sum of signals. */
typedef EffcodeTerm EcMixTerm;

/* One term of a sum of products of spectra, each [n / 2][re, im]. */
typedef struct {
    const float *signal;
    const float *filter;
} EcSpectrumTerm;

typedef struct {
    double mean;
    double mean_square;
} EcLevel;

typedef struct {
    /* to[t] = from[t * stride] - offset, or 0 for a sample that is NaN or past the largest. */
    void (*gather)(float *to, const float *from, gsize stride, float offset, gsize n);
    /* to[t * stride] = from[t] */
    void (*scatter)(float *to, gsize stride, const float *from, gsize n);
    /* to[t] = sum over terms of gain * signal[t] */
    void (*mix)(float *to, const EcMixTerm *terms, gsize n_terms, gsize n);
    /* to[t] += (from[t] - to[t]) * (position + t + 1/2) / length: part of a linear fade. */
    void (*fade)(float *to, const float *from, gsize position, gsize length, gsize n);
    /* to = sum over terms of signal * filter; `n` floats, a multiple of EC_SPECTRUM_STEP. */
    void (*multiply_spectra)(float *to, const EcSpectrumTerm *terms, gsize n_terms, gsize n);
    /* The level of n > 0 samples. */
    EcLevel (*measure)(const float *from, gsize n);
} EcSignalKernels;

EC_DECLARE_KERNELS(EcSignalKernels, ec_signal_kernels)
