/* The separator's learner for AMUSE, SOBI and ICA: instant.h, projected back to the microphones. */
#pragma once

#include "audio/separator-learner.h"

/* Fails only on a model that does not fit. */
EcSeparatorLearner *ec_instant_learner_new(const EcSeparatorSetup *setup, GError **error);
