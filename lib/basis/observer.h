/* Gathers the evidence for a basis, from frames or from samples. */
#pragma once

#include "basis/solve.h"

typedef struct EcObserver EcObserver;

/* `params` have been settled. */
EcObserver *ec_observer_new(const EffcodeBasisParams *params, EffcodePatchShape shape);
void ec_observer_free(EcObserver *self);

/* `noise` goes with samples, or is NULL. What came before keeps the share `retention`. */
void ec_observer_feed(EcObserver *self, const EffcodeFeature *input, const EffcodeFeature *noise,
                      double retention);

/* All so far, which feeding leaves alone until the next such call, unless it is for a batch.
 * `n_samples` gets how many samples that stands for. */
EcEvidence ec_observer_get_evidence(EcObserver *self, double *n_samples);

/* About what it takes, beyond any covariances. */
double ec_observer_count_floats(const EffcodeBasisParams *params, gsize n_dimensions);
