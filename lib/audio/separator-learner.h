/* What the separator needs of each of its learners. */
#pragma once

#include <effcode/separator.h>

#include "audio/learner.h"
#include "audio/stage.h"
#include "core/workers.h"

/* What a learner is made from. */
typedef struct {
    const EffcodeSeparatorParams *params; /* valid, with n_mics and n_sources filled in */
    guint rate;
    double latency;            /* s; what was asked for */
    EcWorkers *workers;        /* for the learner */
    EcWorkers *stage_workers;  /* for its stage */
    const EffcodeModel *model; /* or NULL; its numbers of microphones and sources fit */
} EcSeparatorSetup;

/* The first member of each. The first n_sources outputs of its filters are the sources. */
typedef struct {
    EcLearner learner;
    EcStage *stage; /* for the stream to take over, or NULL; it gives n_sources outputs */
    /* The learner keeps this up to date, and the separator copies it as each answer takes effect.
     * Here heard_at counts microphones, not input channels. */
    EffcodeSeparatorStatus status;
} EcSeparatorLearner;
