/* Learns a variance model: it keeps a sample of rows of evidence, and each step infers v for a
 * batch of them and moves the components, offsets and thresholds up the likelihood. */
#pragma once

#include "hierarchy/variance-model.h"

typedef struct EcVarianceLearner EcVarianceLearner;

/* It keeps up to `capacity` rows. It goes on from `start`, or if that is NULL has to be seeded. */
EcVarianceLearner *ec_variance_learner_new(gsize n_components, gsize n_channels, gsize capacity,
                                           const EcVarianceModel *start, guint32 seed);
void ec_variance_learner_free(EcVarianceLearner *self);

/* As ec_stock_observe(). */
gsize ec_variance_learner_observe(EcVarianceLearner *self, EffcodeMatrix evidence,
                                  double retention);

/* Starts from the factorial model of the sample, and the principal components of its logs. The
 * sample is not empty. */
void ec_variance_learner_seed(EcVarianceLearner *self);

/* As ec_vector_learner_step(). */
void ec_variance_learner_step(EcVarianceLearner *self, double lambda, gsize step, gsize n_steps,
                              EcWorkers *workers);

const EcVarianceModel *ec_variance_learner_get_model(const EcVarianceLearner *self);

/* About the most that it takes, without its stock. */
gsize ec_variance_learner_count_floats(gsize n_components, gsize n_channels);
