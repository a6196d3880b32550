/* Oriented PCA, and the two methods that are forms of it: Fisher's discriminant and canonical
 * correlation. Each is one generalised eigenproblem; see eigen.h.
 *
 * Each gives at most `n_components` filters, the best first: fewer if the data vary in fewer
 * directions, and none if a matrix is not finite. The units of the dimensions do not matter.
 * `precision` is that of the covariances; see covariance.h.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/eigen.h>

G_BEGIN_DECLS

/* The filters with the best ratios of signal to noise (Diamantaras), from the two covariances.
 * W noise W^T = I, and W signal W^T = diag(values). Where there is signal and no noise the ratio is
 * large, and finite. */
EFFCODE_API EffcodeEigen effcode_oriented_pca(EffcodeMatrix64 signal, EffcodeMatrix64 noise,
                                              gsize n_components, double precision);

/* The filters that best tell classes apart. `means` is [n_classes, n_dimensions], `weights` says
 * how common each class is, and `within` is the covariance of samples about their own class's mean.
 * W within W^T = I, and the values are the variances between classes. There are at most
 * n_classes - 1. */
EFFCODE_API EffcodeEigen effcode_fisher_discriminant(EffcodeMatrix64 means, const double *weights,
                                                     EffcodeMatrix64 within, gsize n_components,
                                                     double precision);

/* Hotelling's pairs of filters, from the covariance of two views [x, y], of which x has `n_first`
 * dimensions. Each row is a filter for x followed by one for y. Each view's outputs are white, and
 * the values are the correlations within pairs, all above zero. */
EFFCODE_API EffcodeEigen effcode_canonical_correlation(EffcodeMatrix64 covariance, gsize n_first,
                                                       gsize n_components, double precision);

/* Adds `share` of the mean variance to each variance, in place. That keeps these methods from
 * fitting chance when samples are few: n_dimensions / n_samples is a strong dose. */
EFFCODE_API void effcode_add_ridge(EffcodeMatrix64 covariance, double share);

G_END_DECLS
