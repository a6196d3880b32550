/* The running mean, covariance and lagged covariances of a stream of vectors.
 *
 * Feed any number of samples and ask at any time. Products are taken in floats over blocks that are
 * centred on their own means, and the blocks are merged in doubles. So an offset, however large or
 * changeable, costs no precision, and elements are good to a few times 1e-7 of the variances. How
 * the samples were cut into calls makes no difference. A block that holds a NaN or an infinity, or
 * whose squares overflow, is left out.
 *
 * Thread safety: one thread at a time per object, for the getters too. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

/* Bytes of sums and history past which effcode_covariance_new() refuses. */
#define EFFCODE_MAX_COVARIANCE_BYTES 4e9

/* Among dimensions of unit variance, a direction with less variance than this may be rounding: of
 * any covariance, and of one from effcode_covariance_new_fine(). */
#define EFFCODE_USUAL_PRECISION 1e-7
#define EFFCODE_FINE_PRECISION 1e-10

typedef struct {
    double memory;     /* samples over which a sample's weight falls to 1/e; by default INFINITY */
    gsize n_lags;      /* lagged covariances to keep beside the plain one; by default none */
    const guint *lags; /* [n_lags] in samples; read only during _new() */
} EffcodeCovarianceParams;

typedef struct EffcodeCovariance EffcodeCovariance;

EFFCODE_API EffcodeCovarianceParams effcode_covariance_defaults(void);

/* `params` may be NULL for the defaults. */
EFFCODE_API EffcodeCovariance *effcode_covariance_new(const EffcodeCovarianceParams *params,
                                                      gsize n_dimensions, GError **error);

/* With the default params, for dimensions that may be nearly dependent. Where floats would lose the
 * weakest direction it takes the products in doubles, at twice the cost. */
EFFCODE_API EffcodeCovariance *effcode_covariance_new_fine(gsize n_dimensions, GError **error);

EFFCODE_API void effcode_covariance_free(EffcodeCovariance *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeCovariance, effcode_covariance_free)

/* Takes [n_dimensions, n], oldest first. */
EFFCODE_API void effcode_covariance_feed(EffcodeCovariance *self, EffcodeMatrix samples);

/* The same for [n, n_dimensions]. */
EFFCODE_API void effcode_covariance_feed_rows(EffcodeCovariance *self, EffcodeMatrix samples);

/* Marks a gap, across which no lag reaches. What came before ages by `n_samples`, which may be 0.
 */
EFFCODE_API void effcode_covariance_skip(EffcodeCovariance *self, gsize n_samples);

/* Multiplies the weight of all that was fed so far by `factor`, from 0 to 1. With an infinite
 * memory, this lets the caller forget in steps of its own. */
EFFCODE_API void effcode_covariance_forget(EffcodeCovariance *self, double factor);

/* Forgets everything. */
EFFCODE_API void effcode_covariance_reset(EffcodeCovariance *self);

/* The sum of the samples' weights: their number, if nothing is forgotten. */
EFFCODE_API double effcode_covariance_get_weight(EffcodeCovariance *self);

/* [n_dimensions], which belongs to the object and lasts until its next call. */
EFFCODE_API const double *effcode_covariance_get_mean(EffcodeCovariance *self);

/* Allocates [n_dimensions, n_dimensions]: the weighted mean of (x - mean) (x - mean)^T, or zeros
 * if there is no sample yet. */
EFFCODE_API EffcodeMatrix64 effcode_covariance_get(EffcodeCovariance *self);

/* The same for x(t) against x(t - lags[index]). Rows belong to the later sample. */
EFFCODE_API EffcodeMatrix64 effcode_covariance_get_lagged(EffcodeCovariance *self, gsize index);

G_END_DECLS
