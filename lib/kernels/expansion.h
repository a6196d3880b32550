/* The nonlinear steps of slow feature analysis. Any length and alignment will do. */
#pragma once

#include "kernels/cpu.h"

#define EC_MAX_EXPANDED 256

/* The number of monomials of degree 1 and 2 in n variables. */
static inline gsize ec_count_monomials(gsize n)
{
    return n * (n + 3) / 2;
}

typedef struct {
    /* to = x[0] .. x[n - 1], then x[i] x[j] for each i, and each j from i on. n is at most
     * EC_MAX_EXPANDED. */
    void (*expand)(float *to, const float *x, gsize n);
    /* Brings each value within +-limit. A NaN becomes the limit. */
    void (*clip)(float *values, float limit, gsize n);
    /* In place, of values that are not negative. */
    void (*root)(float *values, gsize n);
} EcExpansionKernels;

EC_DECLARE_KERNELS(EcExpansionKernels, ec_expansion_kernels)
