/* The separator's learner for `room` and `auto` where the latency is ample. */
#pragma once

#include "audio/separator-learner.h"

/* Fails only on a model that does not fit. */
EcSeparatorLearner *ec_room_learner_new(const EcSeparatorSetup *setup, GError **error);
