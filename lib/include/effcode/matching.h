/* Order and sign. Eigenvectors and independent components come in any order and with either sign,
 * so a learner that updates matches each solution to the one before.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

/* `similarity` is [n_previous, n_new]: how like each new component is to each previous one, with a
 * sign. For filters of unit variance their correlation serves, previous C new^T.
 *
 * Allocates P, of the same shape, with at most one element of 1 or -1 in each row and column and
 * the greatest sum of products with `similarity`. The rows of P new are then the new filters in the
 * previous order and signs. If there are too few, the least like get zeros. */
EFFCODE_API EffcodeMatrix64 effcode_match(EffcodeMatrix64 similarity);

/* For eigenvectors, which also turn freely among those of nearly one value. `similarity` is as
 * above, with n_new at least n_previous, and `costs`, [n_new], are the eigenvalues: not negative,
 * and the least first.
 *
 * Allocates R, of the same shape, with orthonormal rows. The rows of R new span the cheapest
 * components, except that one that was there before keeps its place unless a newcomer is cheaper by
 * the share `tolerance`. They are as like the previous ones as can be. */
EFFCODE_API EffcodeMatrix64 effcode_match_subspace(EffcodeMatrix64 similarity, const double *costs,
                                                   double tolerance);

/* The same, but any two whose costs differ by more than `tolerance` are kept apart, and in order.
 */
EFFCODE_API EffcodeMatrix64 effcode_match_in_order(EffcodeMatrix64 similarity, const double *costs,
                                                   double tolerance);

G_END_DECLS
