#include "audio/watch.h"

#include <stdatomic.h>
#include <string.h>

#include "audio/delays.h"
#include "kernels/signal.h"
#include "stats/speaking.h"

/* Seconds from one search for delays to the next: at least, and at most if the filters stay. */
#define LEAST_WAIT 1.0
#define MOST_WAIT 5.0

struct EcWatch {
    guint n_sources;
    guint n_mics;
    guint rate;
    double memory;
    atomic_bool is_on;

    /* These belong to the stream's thread. */
    EcSpeaking *speaking;
    guint32 in_turn;
    double energies[EFFCODE_MAX_CHANNELS];
    gsize n_frames;

    /* These belong to the learner's. */
    EcDelays *delays; /* NULL until it is first needed */
    gboolean has_found;
    gboolean is_stale;
    double waited; /* s */
    float found[EFFCODE_MAX_CHANNELS][EFFCODE_MAX_CHANNELS];
};

EcWatch *ec_watch_new(const EffcodeSeparatorParams *params, guint rate)
{
    EcWatch *self = g_new(EcWatch, 1);
    *self = (EcWatch){params->n_sources, params->n_mics, rate, params->stream.memory,
                      .speaking = ec_speaking_new(rate, params->n_sources)};
    return self;
}

void ec_watch_free(EcWatch *self)
{
    ec_speaking_free(self->speaking);
    g_clear_pointer(&self->delays, ec_delays_free);
    g_free(self);
}

void ec_watch_switch(EcWatch *self, gboolean on)
{
    self->is_on = on;
}

void ec_watch_review(EcWatch *self, const EcSeparatorLearner *learner, const EcLesson *lesson,
                     gboolean has_new_filters)
{
    if (!self->is_on)
        return;
    if (self->delays == NULL)
        self->delays = ec_delays_new(self->n_mics, self->rate, self->memory);
    ec_delays_hear(self->delays, lesson->samples, lesson->n_new);
    self->waited += (double)lesson->n_new / self->rate;
    self->is_stale |= has_new_filters;
    if (learner->status.method == EFFCODE_SEPARATOR_AUTO ||
        (self->has_found && self->waited < (self->is_stale ? LEAST_WAIT : MOST_WAIT)))
        return;

    g_autoptr(EcFilterBank) filters = learner->learner.class->get_filters(&learner->learner);
    ec_delays_find(
        self->delays, filters, learner->status.heard_at,
        (EffcodeMatrix){(float *)self->found, self->n_sources, self->n_mics, EFFCODE_MAX_CHANNELS});
    self->has_found = TRUE;
    self->is_stale = FALSE;
    self->waited = 0;
}

void ec_watch_publish(const EcWatch *self, EffcodeSeparatorStatus *status)
{
    if (status->method != EFFCODE_SEPARATOR_AUTO)
        memcpy(status->delays, self->found, sizeof self->found);
}

void ec_watch_listen(EcWatch *self, EffcodeMatrix sources)
{
    if (!self->is_on || sources.columns == 0)
        return;
    self->in_turn |= ec_speaking_feed(self->speaking, sources);
    self->n_frames += sources.columns;
    for (guint source = 0; source < self->n_sources; source++) {
        const EcLevel level =
            ec_signal_kernels()->measure(effcode_matrix_row(sources, source), sources.columns);
        self->energies[source] += level.mean_square * (double)sources.columns;
    }
}

EffcodeVoices ec_watch_take_voices(EcWatch *self)
{
    EffcodeVoices voices = {.n_sources = self->n_sources};
    for (guint source = 0; source < self->n_sources; source++) {
        voices.powers[source] = self->energies[source] / (double)MAX(self->n_frames, 1);
        voices.speaking[source] = (self->in_turn >> source & 1) != 0;
        self->energies[source] = 0;
    }
    self->in_turn = 0;
    self->n_frames = 0;
    return voices;
}
