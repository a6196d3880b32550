/* Kernels on the power of several sources over time and frequency. */
#pragma once

#include <effcode/matrix.h>

#include "kernels/cpu.h"

/* One source in one slice of the spectrum. Each array is [n_frames]. Its variance is the mean of
 * the three powers, plus level * activity, plus leak, plus floor. */
typedef struct {
    const float *power[3]; /* in the slice, and in those to each side */
    const float *activity;
    const float *leak;
    const float *heard;
    float level; /* above zero, as is the floor */
    float floor;
    float exponent;
} EcSliceVariance;

/* One frame of each output, from some bin on. Spectra are [re, im] pairs. */
typedef struct {
    EffcodeMatrix spectra; /* [n_outputs, n][re, im] */
    EffcodeMatrix power;   /* [n_outputs, n], readable one column past each side */
    EffcodeMatrix leaks;   /* [n_sources, n]: each source's error, as a share of `recent` */
    float *recent;         /* [n]: the decaying mean of all outputs' power */
    float decay;
    const float *mic_power; /* [n], of the outputs' sum, and readable as `power` is */
    float *last_mic_power;  /* [n]: that in the frame before, with its neighbours */
} EcWienerFrame;

/* Every count of columns here is a multiple of 16. */
typedef struct {
    /* weights = heard / level * (variance / level)^-exponent, within 7%. */
    void (*weigh)(float *weights, const EcSliceVariance *variance, gsize n_frames);
    /* `power` is [n_outputs * slices, n_frames], and `gains` [n_outputs, slices]. Each slice but
     * the first and last is averaged with its neighbours. Its contrast is that in dB of all outputs
     * to all but the strongest, 40 at most, and is weighted by `heard` times the amplitude. The
     * rows of `sums` get added: the weights, the contrasts, and the contrasts after the gains. */
    void (*contrast)(EffcodeMatrix power, EffcodeMatrix gains, const float *heard,
                     EffcodeMatrix sums);
    /* `power` is [n_frames * n_sources, 16 bins], and `strengths` [16 bins][n_sources]. Row
     * bin * n_sources + n of `traits` gets source n's share of the bin over time, and then its
     * amplitude over time: each centred and at unit length, less its mean over the sources.
     * The amplitude is weighted by its strength times `amplitude_weight`. `scratch` holds twice as
     * many floats as `power`. */
    void (*describe_timing)(EffcodeMatrix power, const float *strengths, float amplitude_weight,
                            EffcodeMatrix traits, float *scratch);
    /* Replaces each source's spectrum by its expected value, given the others, and updates
     * `recent` and `last_mic_power`. See audio/room/wiener.h. */
    void (*estimate)(const EcWienerFrame *frame);
} EcVarianceKernels;

EC_DECLARE_KERNELS(EcVarianceKernels, ec_variance_kernels)
