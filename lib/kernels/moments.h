/* Sums and products over a few long rows, a shape on which BLAS spends its time packing.
 *
 * Any length and alignment will do. Sums run in floats, so callers keep rows to some thousands of
 * samples and add the results in doubles. */
#pragma once

#include <effcode/matrix64.h>

#include "kernels/cpu.h"

/* Samples in a tile: a multiple of every level's lanes. */
#define EC_TILE_WIDTH 16

typedef struct {
    /* to = from less its mean, which is returned. A constant gives exact zeros. n > 0. */
    double (*centre)(const float *from, float *to, gsize n);
    /* The same for each column, in place. `scratch` is [2 * columns]. Returns the sum of the
     * squares that are left. There is at least one row. */
    float (*centre_columns)(EffcodeMatrix samples, double *means, float *scratch);
    /* The mean square about the mean. n > 0. */
    float (*variance)(const float *samples, gsize n);
    /* sums += a b^T. With `upper`, what is added below the diagonal is undefined. */
    void (*correlate)(EffcodeMatrix a, EffcodeMatrix b, gboolean upper, EffcodeMatrix64 sums);
    /* to = weights from. They do not overlap. */
    void (*transform)(EffcodeMatrix weights, EffcodeMatrix from, EffcodeMatrix to);
    /* means[k] += the mean of a b over the kth tile. */
    void (*correlate_tiles)(const float *a, const float *b, float *means, gsize n_tiles);
} EcMomentKernels;

EC_DECLARE_KERNELS(EcMomentKernels, ec_moment_kernels)
