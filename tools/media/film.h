/* The pictures of one video or image file, as frames for a layer.
 *
 * They are turned upright, and their times always rise. Damage, and a file that ends early, get a
 * warning on the console. */
#pragma once

#include <effcode/frame.h>

#include "media/container.h"

typedef struct {
    guint n_threads;     /* 0 is one per core */
    gboolean writable;   /* a filter is to paint on the pictures */
    gboolean keeps_turn; /* a turn that the stream states is left for the player to make */
} FilmOptions;

/* The `owner` of each frame. */
typedef struct {
    AVFrame *frame; /* its `pts` is in the stream's time base */
    GQueue others;  /* the AVPackets of other streams since the frame before, if those are read */
} Shot;

typedef struct Film Film;

/* Takes the container. Nothing is decoded yet. */
Film *film_new(Container *container, FilmOptions options);
void film_free(Film *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Film, film_free)

/* Gives the next frame, or NULL at the end. Fails if the file turns out to have none. */
gboolean film_read(Film *self, EffcodeFrame **frame, GError **error);

/* At the end: the packets of other streams after the last frame. */
GQueue *film_get_others(Film *self);
