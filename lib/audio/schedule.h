/* When an audio stream learns, and in what steps it filters. All times are in frames from the start
 * of the signal, so none depends on how the input was cut up.
 *
 * Answer k makes the output from first_answer + k * period on, and is due when look_ahead frames
 * more than that have arrived. Its lesson comes `reaction` frames earlier, and holds the last
 * `history` frames. */
#pragma once

#include "audio/stream.h"

/* Seconds of latency from which filters have seen what they are used on, and finishing stages take
 * a share to look ahead. Less is a short latency. */
#define EC_AMPLE_LATENCY 1.0

typedef struct {
    gboolean is_short; /* the latency is; the filters may then have all of it as their lead */
    /* Lessons have a history of their own and go on across breaks in the signal, so that they can
     * run beside the stream. So it is with a short latency, and in real time. */
    gboolean has_lessons_apart;
    gsize latency;    /* look_ahead, and the delays of the finishing stages */
    gsize look_ahead; /* at least lead + block - 1 */
    gsize first_answer;
    gsize period;
    gsize reaction; /* at most `period` */
    gsize history;
    gsize block; /* output is made in blocks of this, which divides first_answer and period */
    gsize lead;  /* the most taps that a filter may have before the present one */
    gsize tail;  /* and after it */
} EcSchedule;

/* The latency to aim for, in seconds. The real one may differ: see ec_schedule_init(). */
double ec_choose_latency(const EffcodeAudioParams *params, EffcodeAudioInput input);

/* The latency grows to what the filters and stages need, and without learning it shrinks to that.
 * One that was left open also shrinks to bound the memory.
 * `filters` are those that the learner starts with. */
gboolean ec_schedule_init(EcSchedule *self, const EcAudioStreamSetup *setup,
                          const EcFilterBank *filters, GError **error);
