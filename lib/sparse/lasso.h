/* The lasso on plain vectors, for the library's own use. See effcode/lasso.h. */
#pragma once

#include "core/workers.h"
#include "sparse/codebook.h"
#include "sparse/inference.h"

struct EffcodeLasso {
    EffcodeMatrix atoms;  /* divided by `scale` */
    float scale;          /* the length of the longest */
    EcCodebook *codebook; /* of those */
};

/* A view of the atoms, divided by `scale`. */
static inline EffcodeMatrix ec_lasso_get_atoms(const EffcodeLasso *self)
{
    return effcode_matrix_columns(self->atoms, 0, self->codebook->size.n_pixels);
}

/* Takes other atoms of the same shape, which are finite. No thread may be solving. */
void ec_lasso_set_atoms(EffcodeLasso *self, EffcodeMatrix atoms);

/* effcode_lasso_solve(), shared between the workers. Without residuals the tally has only the
 * signal. */
EcTally ec_lasso_solve(const EffcodeLasso *self, const EffcodeLassoParams *params,
                       EffcodeMatrix vectors, EffcodeMatrix codes, EffcodeMatrix residuals,
                       EcWorkers *workers);

/* About what a solver and its learner take: the atoms in their several forms, and their products.
 */
gsize ec_lasso_count_floats(gsize n_atoms, gsize n_dimensions);
gboolean ec_lasso_check_memory(gsize n_atoms, gsize n_dimensions, GError **error);
