/* Running moments and cumulants, and the Edgeworth series that is made of them.
 *
 * Blocks are summed about their own origins and merged in doubles, so an offset costs no precision.
 *
 * Thread safety: one thread at a time per object. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_ORDER 6

/* All zero has seen nothing. */
typedef struct {
    double weight; /* the number of samples, if none is forgotten */
    double mean;
    double central[EFFCODE_MAX_ORDER + 1]; /* [k] is the mean of (x - mean)^k, from k = 2 on */
} EffcodeMoments;

/* The samples are finite. */
EFFCODE_API void effcode_moments_feed(EffcodeMoments *self, const float *samples, gsize n);
EFFCODE_API void effcode_moments_merge(EffcodeMoments *self, const EffcodeMoments *other);

/* `order` is from 1, the mean, to EFFCODE_MAX_ORDER. */
EFFCODE_API double effcode_moments_get_cumulant(const EffcodeMoments *self, guint order);

/* Both are 0 for a Gaussian, and NaN for a constant. */
EFFCODE_API double effcode_moments_get_skewness(const EffcodeMoments *self);
EFFCODE_API double effcode_moments_get_excess_kurtosis(const EffcodeMoments *self);

/* The density at `z` of a variable of zero mean and unit variance, by the series up to its terms in
 * the kurtosis and the squared skewness. Far from a Gaussian it may be negative. */
EFFCODE_API double effcode_edgeworth_density(double z, double skewness, double excess_kurtosis);

/* The negentropy in bits, by the same series: (skewness^2 / 12 + kurtosis^2 / 48) / ln 2. It holds
 * only near a Gaussian. */
EFFCODE_API double effcode_edgeworth_negentropy(double skewness, double excess_kurtosis);

G_END_DECLS
