/* One band of a scene's outputs, as spectra and as a spectrogram. */
#pragma once

#include "audio/room/scene.h"
#include "transform/fft.h"

/* A band's slices overlap by half, and with the hop that it shares on each side there are: */
#define EC_BAND_SLICES (EC_BAND_HOPS + 1)

typedef struct {
    const EcScene *scene;
    const EcFft *fft;
    guint n_outputs;
    gsize n_bins;
    EffcodeMatrix spectra; /* [n_outputs, n_bins][re, im] */
    EffcodeMatrix frames;  /* [n_outputs * EC_BAND_SLICES, n_frames][re, im] */
    EffcodeMatrix power;   /* [n_outputs * EC_BAND_SLICES, n_frames] */
    EffcodeMatrix levels;  /* [n_outputs, EC_BAND_SLICES]: the mean of each row of `power` */
    EffcodeMatrix scratch; /* [1, n_frames][re, im] */
} EcBand;

/* Room for any one band of the scene. */
EcBand ec_band_new(const EcScene *scene, guint n_outputs);
void ec_band_clear(EcBand *self);

/* Sets `spectra` to band `index` of the microphones, through filters with these responses. */
void ec_band_filter(const EcBand *self, gsize index, EffcodeMatrix responses);

/* Sets `frames`, `power` and `levels` from `spectra`. */
void ec_band_analyse(const EcBand *self);

/* The frames, [n_frames][re, im], of one slice of a band's spectrum. */
void ec_band_to_frames(const EcBand *self, const float *spectrum, gsize slice, float *frames);

/* The adjoint, added to `spectrum`. */
void ec_band_add_frames(const EcBand *self, const float *frames, gsize slice, float *spectrum);

static inline float *ec_band_row(EffcodeMatrix slices, guint output, gsize slice)
{
    return effcode_matrix_row(slices, (gsize)output * EC_BAND_SLICES + slice);
}
