/* The running distribution of one variable, at any scale and with any tails.
 *
 * It is a histogram with 128 bins to each octave of distance from the median of the first samples,
 * beside exact moments. So it needs no range, and takes half a megabyte at most.
 *
 * What is undefined, such as the entropy of a constant, is NaN.
 *
 * Thread safety: one thread at a time per object, but any number if they only read. */
#pragma once

#include <effcode/cumulants.h>
#include <effcode/histogram.h>

G_BEGIN_DECLS

#define EFFCODE_LEAST_SHAPE 0.1
#define EFFCODE_MOST_SHAPE 50.0

/* The density shape / (2 scale gamma(1 / shape)) exp(-|(x - centre) / scale|^shape). */
typedef struct {
    double centre;
    double scale;
    double shape; /* 1 is Laplace's, and 2 is Gauss's */
} EffcodeGeneralisedGaussian;

EFFCODE_API double effcode_generalised_gaussian_density(EffcodeGeneralisedGaussian self, double x);

/* In bits. For a fit, it is also the mean of -log2 density over what was fitted. */
EFFCODE_API double effcode_generalised_gaussian_entropy(EffcodeGeneralisedGaussian self);

typedef struct EffcodeDistribution EffcodeDistribution;

EFFCODE_API EffcodeDistribution *effcode_distribution_new(void);
EFFCODE_API void effcode_distribution_free(EffcodeDistribution *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeDistribution, effcode_distribution_free)

/* The samples are finite. */
EFFCODE_API void effcode_distribution_feed(EffcodeDistribution *self, const float *samples,
                                           gsize n);

/* The same for samples that have been counted already: `counts[i]` of each of `values`, which
 * rise. */
EFFCODE_API void effcode_distribution_feed_counted(EffcodeDistribution *self, const float *values,
                                                   const double *counts, gsize n);

/* Multiplies the weight of all that was fed so far by `factor`, from 0 to 1. */
EFFCODE_API void effcode_distribution_forget(EffcodeDistribution *self, double factor);

EFFCODE_API const EffcodeMoments *effcode_distribution_get_moments(const EffcodeDistribution *self);

/* The value below which `share` of the weight lies, to 0.4% of its distance from the median. */
EFFCODE_API double effcode_distribution_get_quantile(const EffcodeDistribution *self, double share);

/* Allocates a histogram. Values whose steps are finer than its bins count as spread over them. */
EFFCODE_API EffcodeHistogram effcode_distribution_get_histogram(const EffcodeDistribution *self,
                                                                double low, double high,
                                                                gsize n_bins);

/* The share of the weight at one value among others that are continuous, as at zero in a sparse
 * code; else 0. With a spike there is no density, and what follows has no meaning. */
EFFCODE_API double effcode_distribution_get_spike(const EffcodeDistribution *self);

/* The differential entropy in bits. Quantised values count as spread over their steps, so for
 * neighbouring whole numbers this is the discrete entropy. */
EFFCODE_API double effcode_distribution_get_entropy(const EffcodeDistribution *self);

/* The bits by which that falls short of a Gaussian's of the same variance. */
EFFCODE_API double effcode_distribution_get_negentropy(const EffcodeDistribution *self);

/* The likeliest about the median, with a shape from EFFCODE_LEAST_SHAPE to EFFCODE_MOST_SHAPE. */
EFFCODE_API EffcodeGeneralisedGaussian effcode_distribution_fit(const EffcodeDistribution *self);

G_END_DECLS
