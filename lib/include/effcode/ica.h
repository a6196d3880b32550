/* Independent component analysis: the B that makes the rows of B z most likely to be independent.
 *
 * It maximises the likelihood by L-BFGS, preconditioned with the Hessian that independent sources
 * would have (Picard: Ablin, Cardoso and Gramfort). B need not be orthogonal, so the chance
 * correlation of the sources sets no limit to the result. Each source is modelled as heavy-tailed
 * or as flat, whichever it turns out to be. Gaussian sources cannot be told from each other.
 *
 * Thread safety: no state. The result does not depend on the number of threads. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

/* The density of a heavy-tailed source y. */
typedef enum {
    EFFCODE_ICA_STUDENT,
    EFFCODE_ICA_COSH, /* 1 / cosh y, as in Infomax and Picard */
    /* Hyvarinen, Hoyer and Inki's: the sources lie on a grid that wraps round, and each block of
     * 3 by 3 shares a variance. None counts as flat. */
    EFFCODE_ICA_TOPOGRAPHIC,
} EffcodeIcaDensity;

typedef struct {
    EffcodeIcaDensity density;
    guint grid_columns; /* of a topographic density; the last row may be short */
    /* Of the Student's t that models a heavy-tailed source; above 0. The default suits image
     * patches and signals in general, and 1 suits the very sparse, such as spectra of sound. */
    double degrees_of_freedom;
    guint max_rounds; /* passes over the samples */
    /* How many of those go in small batches, each of which takes a step. For dozens of sources that
     * nears the answer far sooner. It needs samples in random order, and another density than
     * Student's. By default none. */
    guint quick_rounds;
    /* It ends when the next step is this share of the error that so many samples leave anyway. */
    double tolerance;
    /* The start is near the answer, as the last result is on data that have changed little. If not,
     * the densities start broad and are narrowed in stages, which avoids false optima. */
    gboolean warm;
    guint n_threads; /* 0 is one per core */
} EffcodeIcaParams;

typedef struct {
    guint n_rounds;
    gboolean converged;
} EffcodeIcaOutcome;

EFFCODE_API EffcodeIcaParams effcode_ica_defaults(void);

/* `white` is z, [n, n_samples], centred and whitened, with as many rows as its rank. `demixing` is
 * B, [n, n]: it holds the start, the identity or an earlier result, and gets the result, with rows
 * of unit length. Samples that are not finite leave it at the start.
 *
 * `shapes` is NULL or [n], and gets each source's distance from a Gaussian: 0 for a Gaussian, above
 * for heavy tails, below for a flat or two-humped density. `params` may be NULL for the defaults.
 */
EFFCODE_API EffcodeIcaOutcome effcode_ica_solve(const EffcodeIcaParams *params, EffcodeMatrix white,
                                                EffcodeMatrix64 demixing, double *shapes);

G_END_DECLS
