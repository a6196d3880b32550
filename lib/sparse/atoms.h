/* Dictionaries to start from, and dictionaries in models. Atoms are [atoms, numbers in an atom]. */
#pragma once

#include <effcode/sparse-coder.h>

/* Gives each row unit length. One that is zero stays so. */
void ec_normalise_atoms(EffcodeMatrix atoms);

/* Fills the rows with unit vectors of Gaussian noise. */
void ec_draw_noise_atoms(EffcodeMatrix atoms, GRand *rand);

/* Fills `atoms` with unit ones, as `init` says. Unless that is random they are patches of the size
 * in `params`. Returns the steps of learning that they are worth. */
gsize ec_make_first_atoms(EffcodeMatrix atoms, const EffcodeSparseCoderParams *params);

/* A sparse model whose dictionary is `atoms` in that shape, and that has had `n_steps` of learning.
 */
EffcodeModel *ec_make_sparse_model(EffcodeMatrix atoms, EffcodeShape shape, gsize n_steps);

/* A model's dictionary, of rank 4, within the limits. Sizes that the model's settings lack are
 * filled in from it. */
const EffcodeTensor *ec_get_dictionary(const EffcodeModel *model, EffcodeSparseCoderParams *params,
                                       GError **error);

/* The steps of learning that a model has had. One that does not say counts as fully trained. */
gsize ec_count_model_steps(const EffcodeModel *model);
void ec_set_model_steps(EffcodeModel *model, gsize n_steps);
