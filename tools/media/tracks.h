/* Writes channels to one file, or each to a file of its own, without clipping.
 *
 * Sound is written as it comes, at its own level. Should it pass the full scale of an integer
 * format, the gain steps down from there on, and at the end the files are rewritten with the last
 * gain throughout. So there is one gain for all channels and all times, memory does not grow, and
 * only a file that would have clipped costs a second pass. */
#pragma once

#include "media/encoder.h"

typedef struct Tracks Tracks;

/* `files` holds one Output, or one for each channel. */
Tracks *tracks_open(GPtrArray *files, FileType type, const AudioInfo *info, GError **error);
void tracks_free(Tracks *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracks, tracks_free)

/* As given to tracks_open(). */
GPtrArray *tracks_get_files(const Tracks *self);

/* Takes [n_frames, n_channels], all finite. */
gboolean tracks_write(Tracks *self, const float *frames, gsize n_frames, GError **error);

/* Completes the drafts, with a warning on the console if the level was lowered. */
gboolean tracks_finish(Tracks *self, GError **error);
