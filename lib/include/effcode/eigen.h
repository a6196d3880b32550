/* The generalised eigenproblem A w = value B w: whiten B, then diagonalise A.
 *
 * The filters w make the ratio (w^T A w) / (w^T B w) stationary, and many methods are a choice of
 * the two matrices:
 *
 *                     A                             B                      wanted
 *   AMUSE             a lagged covariance           the covariance         all
 *   slow features     covariance of differences     the covariance         the last
 *   oriented PCA      the signal's covariance       the noise's            the first
 *   Fisher's LDA      scatter between classes       within classes         the first
 *   CCA               [[0, Cxy], [Cyx, 0]]          [[Cxx, 0], [0, Cyy]]   the first
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/covariance.h>
#include <effcode/whitening.h>

G_BEGIN_DECLS

typedef struct {
    /* W: [rank of B, n_dimensions], with W B W^T = I and W A W^T = diag(values). */
    EffcodeMatrix64 filters;
    double *values; /* [rank of B], the largest first */
} EffcodeEigen;

/* Only the symmetric part of `a` counts. `b` is the whitening of B by EFFCODE_WHITENING_PCA, whose
 * params decide the rank; it can serve many an A. If `a` is not finite, all is zero. */
EFFCODE_API EffcodeEigen effcode_eigen_solve(EffcodeMatrix64 a, const EffcodeWhitening *b);

/* Only the first `n_wanted` filters, or as many as B's rank, for symmetric A and B. The rank is
 * judged with each dimension scaled to unit variance, so units do not matter, and at the
 * `precision` of the matrices, such as EFFCODE_USUAL_PRECISION. At full rank B is whitened by its
 * Cholesky factor, which is several times faster. If either is not finite, there are no filters. */
EFFCODE_API EffcodeEigen effcode_eigen_solve_first(EffcodeMatrix64 a, EffcodeMatrix64 b,
                                                   gsize n_wanted, double precision);

EFFCODE_API void effcode_eigen_clear(EffcodeEigen *eigen);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeEigen, effcode_eigen_clear)

G_END_DECLS
