/* What an audio stream hands its learner at each update. */
#pragma once

#include <effcode/matrix.h>

#include "audio/filter-bank.h"

typedef struct {
    EffcodeMatrix
        samples; /* [n_inputs, n]: the latest input, oldest first; finite, not to change */
    gsize n_new; /* how many of the last columns no earlier lesson held */
    /* The columns whose output the answer will make. They may lie past the end of `samples`, as
     * they do with a short latency. */
    gsize first_used;
    gsize n_used;
    gsize most_lead; /* what the latency allows the answer's filters; earlier taps are ignored */
} EcLesson;

/* One step of a learner's answer: from this column of the lesson on, use these filters. */
typedef struct {
    gsize start;
    gsize fade; /* frames over which the filters before give way, from `start` on */
    EcFilterBank *filters;
} EcCue;
