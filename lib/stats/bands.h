/* One frame after another of a few channels: the power in each band of a spectrogram, and how much
 * of it is the channel's own. Nothing here allocates but the first. */
#pragma once

#include "stats/voice-levels.h"
#include "transform/fft.h"

/* A cell is one channel's part of a frame: its bands, then its voice levels. */
#define EC_CELL_SIZE (EFFCODE_SPECTROGRAM_BANDS + EC_N_VOICE_LEVELS)

typedef struct {
    guint rate;
    guint n_channels;
    gsize window_size;
    EffcodeMatrix recent; /* [n_channels, window_size]: the next frame, for the owner to fill */
    gsize n_recent;       /* as far as it has come */
    float *frame;         /* [n_channels, EC_CELL_SIZE]: the last that was analysed */

    gsize fft_size;
    const EcFft *fft;
    float *window;
    float *signal;   /* [fft_size] */
    float *spectrum; /* [fft_size + 2] */
    guint first_bin[EFFCODE_SPECTROGRAM_BANDS + 1];
    guint first_voice_band;
    guint end_voice_band;
    guint leader[EFFCODE_SPECTROGRAM_BANDS];
    float lead[EFFCODE_SPECTROGRAM_BANDS];
} EcBands;

EcBands *ec_bands_new(guint rate, guint n_channels);
void ec_bands_free(EcBands *self);

/* As effcode_spectrogram_locate(). */
double ec_bands_locate(const EcBands *self, double hertz);

/* Analyses `recent`, which is full, and comes `hop` samples after the frame before. */
void ec_bands_analyse(EcBands *self, gsize hop);

/* Drops the first `hop` samples of `recent`. */
void ec_bands_advance(EcBands *self, gsize hop);

static inline float ec_bands_get_level(const EcBands *self, guint channel, EcVoiceLevel level)
{
    return self->frame[channel * EC_CELL_SIZE + EFFCODE_SPECTROGRAM_BANDS + level];
}
