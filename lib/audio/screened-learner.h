/* A learner that screens the channels, and has another learn from those that are microphones. */
#pragma once

#include "audio/separator-learner.h"

typedef EcSeparatorLearner *(*EcLearnerMaker)(const EcSeparatorSetup *setup, GError **error);

/* `make` is called again whenever the usable channels change; without a model it must not fail.
 * Fewer than `n_needed` usable channels, at least 2, are too few. `model` is the setup's, and its
 * filters are narrowed to the channels that it uses. */
EcSeparatorLearner *ec_screened_learner_new(const EcSeparatorSetup *setup, EcLearnerMaker make,
                                            guint n_needed, EffcodeModel *model, GError **error);
