/* The learner of a whitener's stream. */
#pragma once

#include <effcode/whitener.h>

#include "audio/learner.h"
#include "core/workers.h"

typedef struct {
    EffcodeWhitenerParams params; /* valid, with n_components filled in */
    EffcodeAudioInput input;
    /* The filters will meet sound that they were not learned from, so they must never be made for a
     * recorder's last bit. */
    gboolean ahead_of_input;
    EcWorkers *workers;  /* must outlive the learner */
    EcFilterBank *model; /* filters to start from, which it takes over; or NULL */
} EcWhitenerSetup;

EcLearner *ec_whitener_learner_new(const EcWhitenerSetup *setup);
