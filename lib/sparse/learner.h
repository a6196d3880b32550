/* Moves unit atoms down the gradient of the squared error, a batch of codes at a time.
 *
 * It does not matter how the codes were found, nor whether the atoms span one frame or several. */
#pragma once

#include "core/workers.h"
#include "sparse/codebook.h"

typedef struct EcLearner EcLearner;

/* Starts from a copy of `atoms`, [n_atoms, n_values], at unit length. */
EcLearner *ec_learner_new(EffcodeMatrix atoms, guint32 seed);
void ec_learner_free(EcLearner *self);

/* A view of the atoms as they are now. */
EffcodeMatrix ec_learner_get_atoms(const EcLearner *self);

typedef struct {
    EffcodeMatrix codes; /* [n, n_atoms] */
    /* [n, n_values]: what all codes leave of the signal under the atoms of each row of codes. Rows
     * may overlap. Each can be read up to a multiple of EC_FIXED_STEP. */
    EffcodeMatrix residuals;
} EcBatch;

/* At a `rate` of 1 each atom would move to where it fits this batch best, if the others stayed. */
void ec_learner_step(EcLearner *self, const EcBatch *batch, double rate, EcWorkers *workers);

/* Replaces a few atoms by residuals that are large: those that are out of use, and those whose
 * product with another, in `codebook`, is above `most_likeness` at some lag. */
void ec_learner_reseed(EcLearner *self, const EcBatch *batch, const EcCodebook *codebook,
                       double most_likeness);

/* Whether to reseed after that step: now and then, while new atoms have time to settle. */
gboolean ec_is_time_to_reseed(gsize step, gsize n_steps);

/* The rate for step number `step` of `n_steps`. With 0 steps there is no end. */
double ec_choose_rate(gsize step, gsize n_steps);
