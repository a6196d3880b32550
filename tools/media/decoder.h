/* The sound of one media file, as interleaved floats on an unbroken timeline.
 *
 * Encoder delay and padding are trimmed, damaged stretches become silence of the same length, and
 * a change of format is converted back to the first. Damage, such a change, and a file that ends
 * early each get a warning on the console. */
#pragma once

#include "media/container.h"

typedef struct Decoder Decoder;

/* `path` and `rewinds` are as for container_open(). */
Decoder *decoder_open(const char *path, gboolean rewinds, GError **error);

/* Takes the container, even on failure. */
Decoder *decoder_new(Container *container, GError **error);
void decoder_free(Decoder *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* For messages. */
const char *decoder_get_name(const Decoder *self);

/* Its `format` is the one that holds the file's precision. */
const AudioInfo *decoder_get_info(const Decoder *self);

/* Fills [max_frames, n_channels], and less only at the end. Returns how many frames, or -1. */
gssize decoder_read(Decoder *self, float *frames, gsize max_frames, GError **error);

/* Goes back to the start. No warning is given twice. */
gboolean decoder_rewind(Decoder *self, GError **error);
