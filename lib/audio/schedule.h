/* When an audio stream learns, and in what steps it filters. All times are in frames from the start
 * of the signal, so none depends on how the input was cut up.
 *
 * Lesson k comes when first_answer + k * period + look_ahead frames have arrived, and holds the
 * last `history` of them. Its answer makes the output from first_answer + k * period on. */
#pragma once

#include "audio/stream.h"

typedef struct {
    gsize latency;    /* look_ahead, and the delays of the finishing stages */
    gsize look_ahead; /* at least lead + block - 1 */
    gsize first_answer;
    gsize period;
    gsize history;
    gsize block; /* output is made in blocks of this; it divides first_answer and period */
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
