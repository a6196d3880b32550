/* Joint diagonalisation: one B that makes B C B^T as nearly diagonal as can be for many symmetric
 * matrices C. If they are covariances of one mix, at several lags, times or frequencies, the rows
 * of B are the filters that separate it. Whiten the data first.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

typedef enum {
    /* Rotates B to the least sum of squares off the diagonals (Cardoso and Souloumiac). It takes
     * any symmetric matrices, and trusts the whitening: B stays orthogonal. */
    EFFCODE_JOINT_SQUARES,
    /* The likelihood of Gaussian sources whose variances differ between the matrices (Pham), which
     * must be positive semi-definite. B need not be orthogonal. A matrix in which a source is quiet
     * counts for much in that source's filter, so this is far the more exact where it applies. */
    EFFCODE_JOINT_LIKELIHOOD,
} EffcodeJointCriterion;

typedef struct {
    EffcodeJointCriterion criterion; /* by default SQUARES */
    guint max_sweeps;                /* over all pairs of rows */
    double tolerance; /* it ends when no pair's criterion improves by this, per unit of weight */
    double floor;     /* LIKELIHOOD: added to each source's variance, to stand for noise; above 0 */
} EffcodeJointParams;

EFFCODE_API EffcodeJointParams effcode_joint_defaults(void);

/* `matrices` is [n * n, n_matrices]: one matrix to a column, so that the work runs along the rows.
 * `weights` is [n_matrices], or NULL for equal ones. `demixing` is B, [n, n]: it holds the start,
 * such as the identity, and gets the result, with rows of unit length. Rows that the matrices do
 * not tell apart stay as they were. `params` may be NULL for the defaults.
 *
 * Returns whether it converged. */
EFFCODE_API gboolean effcode_diagonalise_jointly(const EffcodeJointParams *params,
                                                 EffcodeMatrix matrices, const float *weights,
                                                 EffcodeMatrix64 demixing);

G_END_DECLS
