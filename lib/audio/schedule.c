#include "audio/schedule.h"

#include <effcode/error.h>

#include <math.h>

#include "core/memory.h"

#define LIVE_LATENCY 0.032 /* s */

/* The share of a long lesson that its answer is used for. The rest gives the last of that output a
 * future to learn from, and lets the next lesson tell which source was which. */
#define USED_SHARE 0.8

/* Samples in a lesson: 30 s of 8 channels at 48 kHz fit. The stream holds three times as many. */
#define MAX_LESSON_SAMPLES (1U << 24)

/* Taps in a bank: 32 by 32 filters of 2 s at 16 kHz fit. */
#define MAX_BANK_TAPS (1U << 25)

/* Below this, a transform's fixed cost outweighs its work. */
#define LEAST_BLOCK 16

static gsize to_frames(double seconds, guint rate)
{
    return (gsize)floor(seconds * rate + 1e-6);
}

double ec_choose_latency(const EffcodeAudioParams *params, EffcodeAudioInput input)
{
    if (params->latency >= 0)
        return params->latency / 1000;
    return input.live ? LIVE_LATENCY : MIN(EFFCODE_MAX_LATENCY / 1000, params->memory);
}

/* A power of two. A quarter of the look-ahead leaves most of it to the filters. At four to eight
 * blocks to a filter, the products of spectra cost about as much as the transforms. */
static gsize choose_block(gsize look_ahead, gsize n_taps)
{
    gsize block = LEAST_BLOCK;
    while (8 * block <= look_ahead && 4 * block < n_taps)
        block *= 2;
    return n_taps > 1 ? block : 1;
}

/* Sets block, lead, tail and look_ahead, from the look-ahead that was asked for. */
static void fit_filters(EcSchedule *self, const EcAudioStreamSetup *setup,
                        const EcFilterBank *filters, gsize asked)
{
    const EcLearner *learner = setup->learner;
    const gsize n_taps = MAX(learner->most_taps, filters->taps.columns);
    const gsize least_lead = MAX(learner->least_lead, filters->lead);

    self->block = self->is_short ? 1 : choose_block(MAX(asked, least_lead), n_taps);
    self->tail = n_taps - 1;
    self->look_ahead = least_lead + self->block - 1;
    if (setup->params.learn)
        self->look_ahead = MAX(self->look_ahead, asked);
    /* In whole blocks where there is room, so that a centred filter spans the fewest. */
    self->lead = MIN(ec_round_up(MAX(learner->most_lead, least_lead), self->block),
                     self->look_ahead - (self->block - 1));
}

static void time_lessons(EcSchedule *self, const EcAudioStreamSetup *setup, gsize longest)
{
    const guint rate = setup->input.rate;
    const gsize period = CLAMP(to_frames(setup->learner->period, rate), 1, longest);
    const gsize history = to_frames(MIN(setup->learner->history, setup->params.memory), rate);

    if (self->has_lessons_apart)
        self->reaction = MIN(to_frames(setup->learner->reaction, rate), period);
    const gsize first_due = period + self->reaction;
    self->first_answer = ec_round_up(first_due - MIN(first_due, self->look_ahead), self->block);
    const gsize foreseen = self->look_ahead - MIN(self->look_ahead, self->reaction);
    self->period = ec_round_up(MAX(period, (gsize)(USED_SHARE * (double)foreseen)), self->block);
    self->history = MAX(self->first_answer + self->look_ahead - self->reaction, self->period);
    self->history = MAX(self->history, MIN(history, longest));
}

gboolean ec_schedule_init(EcSchedule *self, const EcAudioStreamSetup *setup,
                          const EcFilterBank *filters, GError **error)
{
    const guint rate = setup->input.rate;
    const gsize longest = MAX_LESSON_SAMPLES / filters->n_inputs;
    const gsize asked = to_frames(ec_choose_latency(&setup->params, setup->input), rate);
    if (asked > longest && setup->params.latency >= 0 && setup->params.learn) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "A latency of %g ms takes too much memory for %u channels at %u Hz: "
                    "use at most %zu ms",
                    setup->params.latency, filters->n_inputs, rate, longest * 1000 / rate);
        return FALSE;
    }
    if (MAX(setup->learner->most_taps, filters->taps.columns) >
        MAX_BANK_TAPS / filters->taps.rows) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "Filters for %u channels at %u Hz take too much memory: "
                    "use fewer channels or a lower rate",
                    filters->n_inputs, rate);
        return FALSE;
    }

    self->is_short = ec_choose_latency(&setup->params, setup->input) < EC_AMPLE_LATENCY;
    self->has_lessons_apart = self->is_short || setup->input.real_time;
    gsize delay = 0;
    for (guint i = 0; i < EC_MAX_STAGES; i++)
        delay += setup->stages[i] != NULL ? setup->stages[i]->delay : 0;
    const gsize total = MIN(asked, longest);
    fit_filters(self, setup, filters, total - MIN(total, delay));
    time_lessons(self, setup, longest);
    self->latency = self->look_ahead + delay;
    return TRUE;
}
