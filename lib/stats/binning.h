/* What histograms of one and of two variables share. */
#pragma once

#include "kernels/tally.h"

/* Samples that are located at a time. */
#define EC_BINNING_BLOCK 1024

/* Bins 1 to `n_bins` span the range, and 0 and `n_bins` + 1 hold what is outside. */
static inline EcBinning ec_binning_with_margins(double low, double high, gsize n_bins)
{
    const double gain = (double)n_bins / (high - low);
    return (EcBinning){(float)gain, (float)(1 - low * gain), n_bins + 1};
}

static inline double ec_sum_weights(const double *weights, gsize n)
{
    double sum = 0;
    for (gsize i = 0; i < n; i++)
        sum += weights[i];
    return sum;
}

static inline void ec_scale_weights(double *weights, double factor, gsize n)
{
    for (gsize i = 0; i < n; i++)
        weights[i] *= factor;
}
