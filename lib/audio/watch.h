/* What a separator tells of its sources while it is asked to: their voices, as they are read, and
 * their delays, as they are learned. */
#pragma once

#include "audio/separator-learner.h"

typedef struct EcWatch EcWatch;

EcWatch *ec_watch_new(const EffcodeSeparatorParams *params, guint rate);
void ec_watch_free(EcWatch *self);

/* On the learner's thread, after each lesson. */
void ec_watch_review(EcWatch *self, const EcSeparatorLearner *learner, const EcLesson *lesson,
                     gboolean has_new_filters);

/* The rest are for the stream's thread, and do not allocate. */
void ec_watch_switch(EcWatch *self, gboolean on);
void ec_watch_listen(EcWatch *self, EffcodeMatrix sources);
EffcodeVoices ec_watch_take_voices(EcWatch *self);

/* Fills in the delays. Only between lessons. */
void ec_watch_publish(const EcWatch *self, EffcodeSeparatorStatus *status);
