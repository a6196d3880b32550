/* Writes a video or image file again, with new pictures and everything else as it was: their times,
 * the sound and subtitles, rotation, aspect, colour tags, chapters and tags.
 *
 * Sound that the new container cannot hold is refused. Any other loss gets a warning. */
#pragma once

#include "media/film.h"
#include "output.h"

typedef struct {
    const char *encoder; /* NULL chooses one */
    const char *options; /* for it, as "key=value:key=value"; or NULL */
    gboolean lossless;
    guint n_threads; /* 0 is one per core */
} RemakeOptions;

typedef struct Remake Remake;

/* The name of `output` tells the container. It and the strings must outlive the remake. `from` has
 * not been read from, and is not looked at again. */
Remake *remake_open(const Output *output, const Container *from, RemakeOptions options,
                    GError **error);
void remake_free(Remake *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remake, remake_free)

/* Whether the file can say how its pictures are to be turned. */
gboolean remake_keeps_turn(const Remake *self);

/* Uses up the shot's picture and packets. */
gboolean remake_write(Remake *self, Shot *shot, GError **error);

/* Adds the last packets of the other streams, and completes the file. */
gboolean remake_finish(Remake *self, GQueue *others, GError **error);
