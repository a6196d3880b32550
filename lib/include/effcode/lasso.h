/* Sparse codes of plain vectors, in any dictionary: for each vector x, the codes a that minimise
 *
 *     |x - a D|^2 / 2 + lambda |a|_1
 *
 * where the rows of D are the atoms. They need not have unit length, nor be independent.
 *
 * Thread safety: a lasso never changes, so any number of threads may solve with it at once. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_ATOMS 4096
#define EFFCODE_MAX_ATOM_SIZE 16384 /* numbers in an atom */

/* The hard threshold and the width of the Cauchy prior are stated for atoms of unit length. */
typedef enum {
    /* Greedy coordinate descent. */
    EFFCODE_SOLVER_FAST,
    /* Rozell's locally competitive algorithm, whose soft threshold leads to the same codes. */
    EFFCODE_SOLVER_LCA_SOFT,
    /* With a hard threshold: codes are above lambda, and are not shrunk. */
    EFFCODE_SOLVER_LCA_HARD,
    /* Olshausen and Field's gradient descent, with the penalty lambda s log(1 + (a / s)^2), where
     * s is lambda / 4. Many codes are small, and not zero. */
    EFFCODE_SOLVER_CAUCHY,
    /* Matching pursuit, until no atom correlates with the residual by more than lambda. */
    EFFCODE_SOLVER_PURSUIT,
} EffcodeSolver;

typedef struct {
    EffcodeSolver solver;
    double lambda; /* above 0 */
    /* It stops when the energy falls by less than this times lambda along every code. The default,
     * 0, is what comes within 0.1% of the least energy. */
    double tolerance;
} EffcodeLassoParams;

typedef struct EffcodeLasso EffcodeLasso;

/* `atoms` is [atoms, dimensions], and is copied. Fails if it is past the limits, or not finite. */
EFFCODE_API EffcodeLasso *effcode_lasso_new(EffcodeMatrix atoms, GError **error);
EFFCODE_API void effcode_lasso_free(EffcodeLasso *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeLasso, effcode_lasso_free)

/* Fills `codes`, [n, atoms], for `vectors`, [n, dimensions]. `residuals`, of the second shape, gets
 * what they leave, unless its data is NULL. The codes of a vector do not depend on the others. One
 * that is not finite gets zeros. */
EFFCODE_API void effcode_lasso_solve(const EffcodeLasso *self, const EffcodeLassoParams *params,
                                     EffcodeMatrix vectors, EffcodeMatrix codes,
                                     EffcodeMatrix residuals);

G_END_DECLS
