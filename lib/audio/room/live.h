/* The separator's learner for `room` and `auto` where the latency is short. */
#pragma once

#include "audio/separator-learner.h"

/* Fails only on a model that does not fit. */
EcSeparatorLearner *ec_live_learner_new(const EcSeparatorSetup *setup, GError **error);
