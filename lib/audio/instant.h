/* Separation of mixes without delay, by one demixing matrix: AMUSE, SOBI and ICA. */
#pragma once

#include <effcode/separator.h>

#include "audio/lesson.h"
#include "core/workers.h"

typedef struct EcInstant EcInstant;

/* `params` is valid, has n_mics and n_sources filled in, and names AMUSE, SOBI or ICA. */
EcInstant *ec_instant_new(const EffcodeSeparatorParams *params, guint rate, EcWorkers *workers);
void ec_instant_free(EcInstant *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcInstant, ec_instant_free)

/* Learns from the lesson. Returns FALSE, and leaves the model alone, if it held nothing to learn
 * from. Each source keeps its place and sign from one update to the next. */
gboolean ec_instant_learn(EcInstant *self, const EcLesson *lesson);

/* [n_sources, n_mics]: takes the microphones to sources of unit variance. */
EffcodeMatrix ec_instant_get_demixing(const EcInstant *self);

/* [n_mics, n_sources]: how strongly each microphone hears each of those sources. */
EffcodeMatrix ec_instant_get_mixing(const EcInstant *self);

/* Allocates [n_mics, n_sources]: each source's power at each microphone. */
EffcodeMatrix ec_instant_get_powers(const EcInstant *self);

/* Filters whose output n is source n as microphone mics[n] hears it. */
EcFilterBank *ec_instant_project_back(const EcInstant *self, const guint *mics);

/* Starts from a saved model: what the two getters gave, in the same shapes. They give it back until
 * the next update, whose sources keep its order and signs. */
void ec_instant_set_model(EcInstant *self, EffcodeMatrix demixing, EffcodeMatrix mixing);
