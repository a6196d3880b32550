/* The power of each channel of a stream, by time and frequency, in bounded memory.
 *
 * Feed any number of frames, finish, then read. Whenever the columns run out, neighbours are
 * merged, so each covers twice the time. The result does not depend on how the input was cut.
 *
 * Thread safety: one thread at a time per spectrogram; any number once it is finished. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

/* Bands are evenly spaced on the mel scale, from 0 Hz to half the rate. */
#define EFFCODE_SPECTROGRAM_BANDS 160
#define EFFCODE_SPECTROGRAM_MAX_COLUMNS 2560

typedef struct EffcodeSpectrogram EffcodeSpectrogram;

typedef struct {
    guint rate; /* Hz */
    guint n_channels;
    double duration;        /* seconds fed */
    double column_duration; /* seconds; the last column may reach past the end */
} EffcodeSpectrogramInfo;

/* Neither `rate` nor `n_channels` is 0. */
EFFCODE_API EffcodeSpectrogram *effcode_spectrogram_new(guint rate, guint n_channels);
EFFCODE_API void effcode_spectrogram_free(EffcodeSpectrogram *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeSpectrogram, effcode_spectrogram_free)

/* Takes [n_frames, n_channels]. NaN and infinite samples count as zero. */
EFFCODE_API void effcode_spectrogram_feed(EffcodeSpectrogram *self, const float *frames,
                                          gsize n_frames);

/* Ends the signal. Nothing may be fed after this. */
EFFCODE_API void effcode_spectrogram_finish(EffcodeSpectrogram *self);

EFFCODE_API EffcodeSpectrogramInfo effcode_spectrogram_get_info(const EffcodeSpectrogram *self);

/* A view of [columns, bands]: the mean power of the Fourier bins in each cell, on a scale where the
 * bin at a full-scale sine has 1. */
EFFCODE_API EffcodeMatrix effcode_spectrogram_get_power(const EffcodeSpectrogram *self,
                                                        guint channel);

/* Where a frequency lies: from 0 at the foot of the first band to 1 at the top of the last. */
EFFCODE_API double effcode_spectrogram_locate(const EffcodeSpectrogram *self, double hertz);

G_END_DECLS
