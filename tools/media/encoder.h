/* Writes one WAV or FLAC file. WAV turns to RF64 past 4 GiB. No channel is marked as an LFE. */
#pragma once

#include "media/media.h"
#include "output.h"

#define FLAC_MAX_CHANNELS 8

typedef enum {
    FILE_WAV,
    FILE_FLAC, /* holds SAMPLE_S16 or SAMPLE_S24 */
} FileType;

typedef struct Encoder Encoder;

/* Starts to write the draft of `output`, which must outlive the encoder. */
Encoder *encoder_open(const Output *output, FileType type, const AudioInfo *info, GError **error);
void encoder_free(Encoder *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Encoder, encoder_free)

/* Takes [n_frames, n_channels]. Integer formats clip at full scale. */
gboolean encoder_write(Encoder *self, const float *frames, gsize n_frames, GError **error);

/* Completes and closes the file. */
gboolean encoder_finish(Encoder *self, GError **error);
