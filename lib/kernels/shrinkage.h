/* Shrinkage of overlapping 8x8 blocks in the DCT, towards zero or towards another image.
 *
 * Coefficient k of a block has noise of variance spectrum[k] * variance[group of k]. The groups are
 * the 16 squares of 2x2 frequencies, and their variances are kept for each cell of 8x8 samples. */
#pragma once

#include <effcode/matrix.h>

#include "kernels/cpu.h"

#define EC_CELL 8
#define EC_N_FREQUENCIES 64
#define EC_N_GROUPS 16

/* The most cells in a tile. With one more on each side, a row of them fills whole vectors. */
#define EC_TILE_COLUMNS 30
#define EC_TILE_ROWS 8

/* How far past its last cell a row of an image may be read. On other sides it is one cell. */
#define EC_SHRINKAGE_REACH (4 * EC_CELL)

#define EC_SHRINKAGE_SCRATCH 106000 /* floats */

/* An image and how far it can be trusted. */
typedef struct {
    EffcodeMatrix samples;
    EffcodeMatrix variances; /* [rows of cells, columns of cells][groups], positive */
} EcEstimate;

/* The weights of a coefficient's power, in units of its noise. */
typedef struct {
    float own;
    float near;  /* of the mean over the 3x3 frequencies around it */
    float block; /* of the mean over the block */
} EcPowerWeights;

/* With e = max(0, evidence - bias - tilt * (u + v)) at frequency (u, v), a coefficient's ratio of
 * signal to noise is taken to be least + e + curve * e^2. */
typedef struct {
    EcPowerWeights seen;
    EcPowerWeights guide;
    float bias;
    float tilt;
    float curve;
    float least;
    float doubt;    /* the share of a base's mismatch that counts as noise in the result */
    float evenness; /* a block's weight is 1 / (this + the sum of its squared gains) */
    float low;      /* seen.own is greater by low / (1 + (u + v)^2) */
} EcShrinkageRule;

/* Blocks start every `step_x` and `step_y` samples from `origin`, and alternate rows of them are
 * staggered. The steps divide 8. */
typedef struct {
    guint step_x;
    guint step_y;
    guint origin;
} EcBlockGrid;

/* Without a base, each coefficient of `from` but the mean gets its Wiener gain. With one, the
 * "signal" is what truly differs between the two, and the result is their Kalman average. */
typedef struct {
    EcEstimate to; /* overlaps no other. Its variances are written only if there is a base */
    EcEstimate from;
    EcEstimate base;     /* or empty */
    EffcodeMatrix guide; /* an earlier result, or empty */
    const float *spectrum;
    const EcShrinkageRule *rule;
    EcBlockGrid grid;
} EcShrinkage;

/* The least and the most that a sample can be, and the noise's deviation near each. */
typedef struct {
    float ends[2];
    float deviations[2];
} EcClipping;

typedef struct {
    /* Writes the whole cells of the tile that starts at this cell. `scratch` is aligned. */
    void (*shrink_tile)(const EcShrinkage *job, gsize row, gsize column, float *scratch);
    /* Each column of `blocks` is an 8x8 block, and becomes the squares of its DCT. Its rows are
     * padded to whole vectors. */
    void (*measure_powers)(EffcodeMatrix blocks);
    /* From the means of samples with clipped Gaussian noise to the samples themselves. */
    void (*unclip)(float *means, EcClipping clipping, gsize n);
} EcShrinkageKernels;

EC_DECLARE_KERNELS(EcShrinkageKernels, ec_shrinkage_kernels)
