/* Random numbers as a hash of a key and a counter, so that no draw waits for the one before, and
 * every level gives the same ones. */
#pragma once

#include "kernels/cpu.h"

typedef struct {
    guint32 inner;
    guint32 outer;
} EcNoiseKey;

typedef struct {
    void (*bits)(guint32 *to, EcNoiseKey key, gsize n);
    /* Gaussian, of unit variance. Each pair is made from the same pair of bits(), as the radius and
     * the angle of Box and Muller. */
    void (*normal)(float *to, EcNoiseKey key, gsize n);
} EcNoiseKernels;

EC_DECLARE_KERNELS(EcNoiseKernels, ec_noise_kernels)
