/* Histograms with even bins, and the information in them.
 *
 * Thread safety: one thread at a time per histogram. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_BINS 65536

typedef struct {
    double low; /* the outer edges of the first and the last bin */
    double high;
    gsize n_bins;
    double *weights; /* [n_bins] */
    double total;    /* with what fell outside */
} EffcodeHistogram;

/* Allocates an empty one. `low` is below `high`. */
EFFCODE_API EffcodeHistogram effcode_histogram_new(double low, double high, gsize n_bins);
EFFCODE_API void effcode_histogram_clear(EffcodeHistogram *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeHistogram, effcode_histogram_clear)

/* Counts each element `weight` times. */
EFFCODE_API void effcode_histogram_feed(EffcodeHistogram *self, EffcodeMatrix samples,
                                        double weight);

/* Multiplies the weight of all that was fed so far by `factor`. */
EFFCODE_API void effcode_histogram_forget(EffcodeHistogram *self, double factor);

static inline double effcode_histogram_get_centre(const EffcodeHistogram *self, gsize bin)
{
    return self->low + (self->high - self->low) * ((double)bin + 0.5) / (double)self->n_bins;
}

/* The probability density in a bin. */
static inline double effcode_histogram_get_density(const EffcodeHistogram *self, gsize bin)
{
    const double unit = self->total * (self->high - self->low) / (double)self->n_bins;
    return unit > 0 ? self->weights[bin] / unit : 0;
}

/* These two are in bits, and take weights that need not sum to 1. */

/* -sum p log2 p */
EFFCODE_API double effcode_entropy(const double *weights, gsize n);

/* sum p log2(p / q): what a code for q wastes on p. It is infinite if q rules out any of p. */
EFFCODE_API double effcode_kl_divergence(const double *p, const double *q, gsize n);

G_END_DECLS
