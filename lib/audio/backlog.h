/* A stretch of a planar signal, which grows at its end and is dropped from its start. */
#pragma once

#include <effcode/matrix.h>

#include "core/workers.h"

typedef struct {
    EffcodeMatrix store; /* [n_channels, capacity]; pages that were never used cost nothing */
    gsize first;         /* the column of the oldest frame */
    gsize length;        /* frames */
} EcBacklog;

/* It never allocates again while length and room together stay within two thirds of `capacity`. */
EcBacklog ec_backlog_new(gsize n_channels, gsize capacity);
void ec_backlog_clear(EcBacklog *self);

static inline EffcodeMatrix ec_backlog_view(const EcBacklog *self)
{
    return effcode_matrix_columns(self->store, self->first, self->length);
}

/* The last `most` frames, or all if there are fewer. */
static inline EffcodeMatrix ec_backlog_view_latest(const EcBacklog *self, gsize most)
{
    const gsize length = MIN(self->length, most);
    return effcode_matrix_columns(self->store, self->first + self->length - length, length);
}

/* How many frames can be added before the others have to move. */
static inline gsize ec_backlog_get_room(const EcBacklog *self)
{
    return self->store.columns - self->first - self->length;
}

/* Room for `n_frames` after the end. Add those that get written to `length`. */
EffcodeMatrix ec_backlog_reserve(EcBacklog *self, gsize n_frames, EcWorkers *workers);

/* Drops the oldest frames. */
void ec_backlog_drop(EcBacklog *self, gsize n_frames);
