/* Excerpts of a stream, few enough to keep, in which every talker is heard.
 *
 * When there are too many, the one goes that has most others like it in where its sound comes
 * from. So each place ends up with a like share, however long or late its talker spoke. */
#pragma once

#include <effcode/matrix.h>

#include "core/workers.h"

/* Samples in a step of about 64 ms: the hop of the transforms, and the unit of the excerpts. */
gsize ec_talker_step(guint rate);

typedef struct EcExcerpts EcExcerpts;

EcExcerpts *ec_excerpts_new(guint n_mics, guint rate, EcWorkers *workers);
void ec_excerpts_free(EcExcerpts *self);

/* Where the next samples go: [n_mics, at least one]. Write some, then say how many. */
EffcodeMatrix ec_excerpts_get_room(const EcExcerpts *self);
void ec_excerpts_advance(EcExcerpts *self, gsize n_written);

/* A view of the excerpts end to end, [n_mics, n], valid until the next advance. */
EffcodeMatrix ec_excerpts_get(const EcExcerpts *self);

/* Whether the samples from `first` up to `end` of that view were in a row in the stream too. */
gboolean ec_excerpts_are_unbroken(const EcExcerpts *self, gsize first, gsize end);
