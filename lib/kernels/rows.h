/* Kernels that go along rows of reals, or of complex numbers stored as [re, im] pairs. */
#pragma once

#include "kernels/cpu.h"

/* Every `n` here but that of untangle() is a multiple of this. */
#define EC_ROW_STEP 16

typedef struct {
    /* to = a b; `to` may be either. */
    void (*multiply)(float *to, const float *a, const float *b, gsize n);
    /* to += a b */
    void (*add_product)(float *to, const float *a, const float *b, gsize n);
    /* to += gain from */
    void (*add_scaled)(float *to, const float *from, float gain, gsize n);
    /* to += a conj(b), of n complex numbers. */
    void (*add_cross)(float *to, const float *a, const float *b, gsize n);
    /* The sum of a b. */
    float (*dot)(const float *a, const float *b, gsize n);
    /* The squared magnitude of the sum of a conj(b), over n complex numbers. */
    float (*cross_power)(const float *a, const float *b, gsize n);
    /* to = |from|^2, of n complex numbers. Returns their sum. */
    float (*power)(float *to, const float *from, gsize n);
    /* to = from gains, of n complex numbers and n reals. `to` may be `from`. */
    void (*scale_pairs)(float *to, const float *from, const float *gains, gsize n);
    /* The step between a complex transform of n points and a real one of 2 n. For each k up to
     * n / 2, with a = z[k], b = conj(z[n - k]), e = gain (a + b) and o = gain (a - b) turns[k],
     * z[k] becomes e + o and z[n - k] conj(e - o). `sign` multiplies the turns' imaginary parts. */
    void (*untangle)(float *z, const float *turns, float sign, float gain, gsize n);
} EcRowKernels;

EC_DECLARE_KERNELS(EcRowKernels, ec_row_kernels)
