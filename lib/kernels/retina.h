/* The steps of video whitening that go pixel by pixel. Any length and alignment will do. */
#pragma once

#include <effcode/matrix.h>

#include "kernels/cpu.h"

/* With these the gain grows as the square root of frequency, over the top four octaves. */
#define EC_STILL_GAIN 0.25F
#define EC_FADING 0.6F

typedef struct {
    float still_gain; /* what a steady signal keeps */
    float fading;     /* the share of a change that the memory takes in each frame */
    float noise;      /* changes of this size are halved, and smaller ones vanish */
} EcAdaptation;

typedef struct {
    /* With d = signal - memory, signal becomes still_gain signal + (1 - still_gain) d^3 / (d^2 +
     * noise^2), and memory moves by fading d. `noise` is above 0. */
    void (*adapt)(float *signal, float *memory, EcAdaptation adaptation, gsize n);
    /* signal /= sqrt(1 + power * weight) */
    void (*divide)(float *signal, const float *power, float weight, gsize n);
    /* Row k of `to` is the sum over i < n_rows of weights[k * n_rows + i] rows[i]. Each of `rows`
     * is read once for several of the results. */
    void (*weigh_rows)(EffcodeMatrix to, const float *const *rows, const float *weights,
                       gsize n_rows);
    /* to = from^2 */
    void (*square)(float *to, const float *from, gsize n);
} EcRetinaKernels;

EC_DECLARE_KERNELS(EcRetinaKernels, ec_retina_kernels)
