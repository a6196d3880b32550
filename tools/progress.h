/* How far long work has come, shown on a terminal. */
#pragma once

#include <glib.h>

typedef struct {
    const char *verb;
    const char *unit;  /* what is counted; by default NULL, for seconds of media */
    double total;      /* or 0 if unknown */
    gint64 started_at; /* monotonic microseconds */
    gint64 shown_at;
} Progress;

Progress progress_start(const char *verb, double total);

/* Cheap enough to call for each block. */
void progress_update(Progress *self, double done);

/* Takes the line off the terminal. */
void progress_clear(Progress *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)
