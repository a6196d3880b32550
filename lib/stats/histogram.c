#include <effcode/histogram.h>

#include <math.h>

#include "stats/binning.h"

/* Neighbouring pixels often share a bin. Each of so many in turn has its own counter there, so that
 * none waits for the one before. */
#define COPIES 4

EffcodeHistogram effcode_histogram_new(double low, double high, gsize n_bins)
{
    g_return_val_if_fail(low < high && n_bins > 0 && n_bins <= EFFCODE_MAX_BINS,
                         (EffcodeHistogram){0});
    return (EffcodeHistogram){low, high, n_bins, g_new0(double, n_bins), 0};
}

void effcode_histogram_clear(EffcodeHistogram *self)
{
    g_free(self->weights);
    *self = (EffcodeHistogram){0};
}

static void count_row(gsize (*counts)[COPIES], const float *row, EcBinning binning, gsize n)
{
    for (gsize first = 0; first < n; first += EC_BINNING_BLOCK) {
        const gsize count = MIN(n - first, EC_BINNING_BLOCK);
        guint32 bins[EC_BINNING_BLOCK];
        ec_tally_kernels()->locate(bins, row + first, binning, 0, count);
        gsize i = 0;
        for (; i + COPIES <= count; i += COPIES) {
            for (gsize copy = 0; copy < COPIES; copy++)
                counts[bins[i + copy]][copy]++;
        }
        for (; i < count; i++)
            counts[bins[i]][0]++;
    }
}

void effcode_histogram_feed(EffcodeHistogram *self, EffcodeMatrix samples, double weight)
{
    const EcBinning binning = ec_binning_with_margins(self->low, self->high, self->n_bins);
    gsize(*counts)[COPIES] = g_malloc0_n(self->n_bins + 2, sizeof *counts);
    for (gsize r = 0; r < samples.rows; r++)
        count_row(counts, effcode_matrix_row(samples, r), binning, samples.columns);
    for (gsize bin = 0; bin < self->n_bins; bin++) {
        gsize count = 0;
        for (gsize copy = 0; copy < COPIES; copy++)
            count += counts[bin + 1][copy];
        self->weights[bin] += weight * (double)count;
    }
    self->total += weight * (double)(samples.rows * samples.columns);
    g_free(counts);
}

void effcode_histogram_forget(EffcodeHistogram *self, double factor)
{
    ec_scale_weights(self->weights, factor, self->n_bins);
    self->total *= factor;
}

double effcode_entropy(const double *weights, gsize n)
{
    const double total = ec_sum_weights(weights, n);
    double bits = 0;
    for (gsize i = 0; i < n; i++) {
        const double share = weights[i] / total;
        bits -= share > 0 ? share * log2(share) : 0;
    }
    return bits;
}

double effcode_kl_divergence(const double *p, const double *q, gsize n)
{
    const double p_total = ec_sum_weights(p, n), q_total = ec_sum_weights(q, n);
    double bits = 0;
    for (gsize i = 0; i < n; i++) {
        const double share = p[i] / p_total;
        if (share > 0)
            bits += q[i] > 0 ? share * (log2(share) - log2(q[i] / q_total)) : INFINITY;
    }
    return fmax(bits, 0);
}
