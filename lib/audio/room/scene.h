/* A stretch of sound as one long spectrum for each microphone.
 *
 * Here a filter of any length is a product. And a slice of the spectrum, windowed and transformed
 * back, is one row of a spectrogram. So a band can be filtered, examined over time and filtered
 * again without leaving the cache, and without the error that short frames make of long filters. */
#pragma once

#include <effcode/audio-stream.h>

#include "audio/filter-bank.h"
#include "core/workers.h"
#include "kernels/spline.h"

/* Hops in a band. A hop, half a slice, is about 8 Hz. */
#define EC_BAND_HOPS 32

/* Bins between the points at which a filter's response is kept. */
#define EC_RESPONSE_SPACING 8

typedef struct {
    guint rate;
    EffcodeMatrix samples; /* [n_mics, n]; borrowed */
    float gain;            /* that gives them unit power */
    double seconds;        /* in which anything sounds */
    EcWorkers *workers;

    gsize size;     /* of the transform */
    gsize hop;      /* bins; a multiple of 8 */
    gsize n_frames; /* in a slice: twice the hop */
    gsize n_bands;  /* up to where the sound ends */

    EffcodeMatrix spectra;  /* [n_mics, bins][re, im], from one hop below 0 Hz */
    EffcodeMatrix window;   /* [1, n_frames][twice] */
    EffcodeMatrix heard;    /* [1, n_frames]: 1 where the frame is fit to learn from, else 0 */
    EffcodeMatrix energies; /* [1, n_bands], summing to 1 */
    float mic_powers[EFFCODE_MAX_CHANNELS]; /* averaging 1 */
    EcSpline interpolator;                  /* from a response's points to the bins */
} EcScene;

/* Gives NULL for silence. Each band reaches one hop into its neighbours. */
EcScene *ec_scene_new(EffcodeMatrix samples, guint rate, EcWorkers *workers);

/* The same, but NULL too if the mean power of the samples is under `least_power`. */
EcScene *ec_scene_new_if_louder(EffcodeMatrix samples, guint rate, double least_power,
                                EcWorkers *workers);
void ec_scene_free(EcScene *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcScene, ec_scene_free)

/* How many bands there are up to half the rate, and how many Hz each covers. */
gsize ec_scene_count_bands(guint rate);
double ec_scene_band_width(guint rate);

/* The mean power of the samples. */
static inline double ec_scene_get_power(const EcScene *self)
{
    return 1 / ((double)self->gain * self->gain);
}

/* Samples from one frame to the next. */
static inline gsize ec_scene_frame_step(const EcScene *self)
{
    return self->size / self->n_frames;
}

/* Allocates the filters' frequency responses, [n_outputs * n_inputs, points][re, im]. Point i is at
 * bin (i - 1) * EC_RESPONSE_SPACING of `spectra`. */
EffcodeMatrix ec_scene_get_responses(const EcScene *self, const EcFilterBank *filters);

/* The reverse, with at most `reach` taps to each side. */
EcFilterBank *ec_scene_make_filters(const EcScene *self, EffcodeMatrix responses, gsize reach);
