/* The latest seconds of a stream in which anything sounded, at a rate that is cheap to learn at. */
#pragma once

#include "audio/filter-bank.h"
#include "core/workers.h"

typedef struct EcRecent EcRecent;

EcRecent *ec_recent_new(guint n_mics, guint rate, double seconds, EcWorkers *workers);
void ec_recent_free(EcRecent *self);

/* By how much the stream's rate is divided: to between 16 and 32 kHz, if it is higher. */
guint ec_recent_get_factor(guint rate);

/* Takes the next input, [n_mics, n]. Returns how many frames that added. */
gsize ec_recent_add(EcRecent *self, EffcodeMatrix samples);

/* A view, good until the next change. */
EffcodeMatrix ec_recent_get(const EcRecent *self);

/* The frames kept. Like those added, they count as they go into the decimator, which gives them out
 * in bursts. So updates fall at the same times at any rate. */
gsize ec_recent_count(const EcRecent *self);

/* Forgets all but the last frames. */
void ec_recent_keep(EcRecent *self, gsize n_frames);
