/* Online dictionary learning on plain vectors: it keeps a sample of those that it is shown, and
 * each step codes a batch of them with the lasso and moves the atoms. */
#pragma once

#include <effcode/lasso.h>

#include "core/workers.h"
#include "sparse/inference.h"

/* Vectors in a step. */
#define EC_VECTOR_BATCH 384

typedef struct EcVectorLearner EcVectorLearner;

/* It keeps up to `capacity` vectors. The sizes are within the limits of effcode/lasso.h. */
EcVectorLearner *ec_vector_learner_new(gsize n_atoms, gsize n_dimensions, gsize capacity,
                                       guint32 seed);
void ec_vector_learner_free(EcVectorLearner *self);

/* Finite atoms to go on from. Without any, the first step takes vectors for atoms. */
void ec_vector_learner_set_atoms(EcVectorLearner *self, EffcodeMatrix atoms);

/* A view of the unit atoms, which is empty while there are none. */
EffcodeMatrix ec_vector_learner_get_atoms(const EcVectorLearner *self);

/* The sample is an even one of all rows so far, those before these counting `retention` times as
 * much as they did. Rows that are zero or not finite are left out. Returns the size of the sample.
 */
gsize ec_vector_learner_observe(EcVectorLearner *self, EffcodeMatrix vectors, double retention);

/* Step number `step` of `n_steps`, or of an endless run if that is 0. The sample is not empty.
 * Returns the tally of its batch. */
EcTally ec_vector_learner_step(EcVectorLearner *self, double lambda, gsize step, gsize n_steps,
                               EcWorkers *workers);
