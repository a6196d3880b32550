/* Kernels of the estimators: sums, bins and the curves of light. Any length and alignment will do.
 */
#pragma once

#include "kernels/cpu.h"

#define EC_N_POWERS 6

/* Where sum_pairs() puts the sums of a, b and a b; of |a|, |b| and |a b|; and of a^2 and b^2. */
enum {
    EC_SUM_VALUES = 0,
    EC_SUM_MAGNITUDES = 3,
    EC_SUM_SQUARES = 6,
    EC_N_PAIR_SUMS = 8,
};

/* Bin i holds the values with i <= value * gain + offset < i + 1. The first and the last, which is
 * below 2^24, also hold all beyond them. */
typedef struct {
    float gain;
    float offset;
    guint last;
} EcBinning;

/* Light is coded / slope up to the knee, and then ((coded + lift) / (1 + lift))^gamma. */
typedef struct {
    float knee;
    float slope;
    float lift;
    float gamma;
} EcLightCurve;

typedef struct {
    /* sums[k] = the sum of (from - origin)^(k + 1), in doubles. */
    void (*sum_powers)(const float *from, double origin, double sums[EC_N_POWERS], gsize n);
    void (*sum_pairs)(const float *a, const float *b, float sums[EC_N_PAIR_SUMS], gsize n);
    /* The sum of (a - b)^2. */
    double (*distance)(const float *a, const float *b, gsize n);
    /* bins = bins * base + the bin of `from`. With a base of 0, `bins` is not read. */
    void (*locate)(guint32 *bins, const float *from, EcBinning binning, guint base, gsize n);
    /* to = (from - level) * window * gain */
    void (*taper)(float *to, const float *from, float level, const float *window, float gain,
                  gsize n);
    /* sums += |pairs|^2, for `n` complex numbers. */
    void (*add_powers)(double *sums, const float *pairs, gsize n);
    /* These two may work in place. The second is ln(max(from, 0) + floor). */
    void (*linearise)(float *to, const float *from, EcLightCurve curve, gsize n);
    void (*logarithm)(float *to, const float *from, float floor, gsize n);
} EcTallyKernels;

EC_DECLARE_KERNELS(EcTallyKernels, ec_tally_kernels)
