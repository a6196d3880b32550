/* Kernels for independent vector analysis. Each lane is a frequency bin with a problem of its own,
 * so even the small matrix algebra runs in vectors. */
#pragma once

#include <effcode/matrix.h>

#include "kernels/cpu.h"

/* Bins in a tile: a multiple of every level's lanes. */
#define EC_BINS 16

/* The most microphones, and the most sources. */
#define EC_MAX_BIN_ROWS 32

typedef struct {
    float re[EC_BINS];
    float im[EC_BINS];
} EcComplexBins;

/* With x the microphones and L L^H their covariance, z = L^-1 x is white. The sources are y = W z,
 * and each row of W has unit length. All is aligned to 64 bytes. */
typedef struct {
    EcComplexBins *frames;   /* [n_frames][n_mics]: x, and after whiten() z */
    EcComplexBins *root;     /* [n_mics][n_mics]: L, with the reciprocals on its diagonal */
    EcComplexBins *demixing; /* [n_sources][n_mics]: W */
    gsize n_frames;
    guint n_mics;
    guint n_sources;
} EcBinTile;

/* A source's variance is `local` times its mean power in three neighbouring bins, plus a part that
 * all bins share. */
typedef struct {
    EffcodeMatrix power; /* [n_frames * n_sources, EC_BINS], readable one column past each side */
    const float *shared; /* [n_frames][n_sources], above zero */
    float local;
    /* The fit allows for white noise at this share of each microphone's power. */
    float caution;
} EcBinVariances;

typedef struct {
    /* to[i * stride] = the ith run of EC_BINS [re, im] pairs in `spectrum` */
    void (*split)(EcComplexBins *to, gsize stride, const float *spectrum, gsize n_tiles);
    /* Finds L and turns x into z. Noise 60 dB down is added first, so z has full rank. */
    void (*whiten)(EcBinTile tile);
    /* Sets W from `rows`, [n_sources][n_mics], which take x to the sources at any scale. */
    void (*seed)(EcBinTile tile, const EcComplexBins *rows);
    /* power[t * n_sources + n] = |y_n(t)|^2 */
    void (*measure)(EcBinTile tile, EffcodeMatrix power);
    /* One round of iterative projection. `scratch` holds ec_bin_scratch_size() floats. */
    void (*project)(EcBinTile tile, const EcBinVariances *variances, float *scratch);
    /* Gives `rows`, which take x to y, and `images`, where [n][m] takes y_n to its image at
     * microphone m. Both are [n_sources][n_mics]. */
    void (*unwhiten)(EcBinTile tile, EcComplexBins *rows, EcComplexBins *images);
    /* Inverts a Hermitian matrix in each bin, after adding `loading` times the mean of its
     * diagonal, and `floor`, to that. Both are [n * n, bins][re, im], and may be the same. */
    void (*invert)(EffcodeMatrix to, EffcodeMatrix from, gsize n, float loading, float floor);
} EcBinKernels;

static inline gsize ec_bin_scratch_size(gsize n_frames, guint n_mics, guint n_sources)
{
    return (gsize)EC_BINS * n_sources * (n_frames + 2 * n_mics * n_mics);
}

EC_DECLARE_KERNELS(EcBinKernels, ec_bin_kernels)
