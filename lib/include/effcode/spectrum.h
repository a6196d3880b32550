/* Second-order statistics of images and films: the radial power spectrum, the autocorrelation, and
 * the space-time spectrum.
 *
 * The images may differ in size, and count by their pixels. Powers are densities: white noise has
 * its variance at every frequency. What is undefined is NaN. Each _forget() multiplies the weight
 * of all that was fed so far by `factor`.
 *
 * Thread safety: one thread at a time per object. */
#pragma once

#include <effcode/feature.h>

G_BEGIN_DECLS

/* The radial power spectrum */

#define EFFCODE_MAX_BANDS 32
#define EFFCODE_LEAST_SPECTRUM_SIDE 8 /* smaller images are left out */

typedef struct {
    gsize n_bands;
    double frequency[EFFCODE_MAX_BANDS]; /* cycles a pixel, rising by quarters of an octave */
    double power[EFFCODE_MAX_BANDS];
    /* The power is near gain / frequency^exponent, in bands `first` to `end` - 1. */
    double exponent;
    double gain;
    gsize first;
    gsize end;
} EffcodePowerCurve;

typedef struct EffcodeSpectrum EffcodeSpectrum;

EFFCODE_API EffcodeSpectrum *effcode_spectrum_new(void);
EFFCODE_API void effcode_spectrum_free(EffcodeSpectrum *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeSpectrum, effcode_spectrum_free)

/* Reads tiles until it has `budget` pixels, and goes on from there in the next image. G_MAXSIZE
 * reads them all. */
EFFCODE_API void effcode_spectrum_feed(EffcodeSpectrum *self, EffcodeMatrix image, gsize budget);
EFFCODE_API void effcode_spectrum_forget(EffcodeSpectrum *self, double factor);

/* The fit stops where the power comes near `noise`: the variance of the images' rounding, or 0. */
EFFCODE_API EffcodePowerCurve effcode_spectrum_get(const EffcodeSpectrum *self, double noise);

/* The autocorrelation */

#define EFFCODE_N_LAGS 12

typedef enum {
    EFFCODE_ALONG_ROWS,
    EFFCODE_DOWN_COLUMNS,
} EffcodeDirection;

/* All zero has seen nothing. */
typedef struct {
    double squares[2][EFFCODE_N_LAGS]; /* of differences, by direction and lag */
    double weights[2][EFFCODE_N_LAGS];
} EffcodeAutocorrelation;

/* 1, 2, 3, 4, 6, 8, 12 and so on to 64. */
EFFCODE_API guint effcode_autocorrelation_get_lag(guint index);

/* Pairs each entry in rows `first`, `first` + `step` and so on with the same channel further on. */
EFFCODE_API void effcode_autocorrelation_feed(EffcodeAutocorrelation *self,
                                              const EffcodeFeature *feature, gsize first,
                                              gsize step);
EFFCODE_API void effcode_autocorrelation_forget(EffcodeAutocorrelation *self, double factor);

/* 1 - the mean square of the differences / (2 variance), and at least -1. */
EFFCODE_API double effcode_autocorrelation_get(const EffcodeAutocorrelation *self,
                                               EffcodeDirection direction, guint index,
                                               double variance);

/* The space-time spectrum */

#define EFFCODE_BLOCK_FRAMES 16
#define EFFCODE_N_RATES (EFFCODE_BLOCK_FRAMES / 2 + 1)
#define EFFCODE_MAX_SPACETIME_BANDS 8

typedef struct {
    gsize n_bands;                                 /* 0 until a block is whole */
    double frequency[EFFCODE_MAX_SPACETIME_BANDS]; /* cycles a pixel, by halves of an octave */
    /* Rate r is r / EFFCODE_BLOCK_FRAMES cycles a frame. */
    double power[EFFCODE_MAX_SPACETIME_BANDS][EFFCODE_N_RATES];
    double temporal[EFFCODE_N_RATES]; /* the mean over all those spatial frequencies */
    double temporal_exponent; /* of its fall from rate 2 up, which is clear of what stands still */
    double exponents[EFFCODE_N_RATES]; /* of the fall with spatial frequency, at each rate */
    /* The RMS in dB of what the best product of a spatial and a temporal spectrum leaves. It is 0
     * if the spectrum is separable. */
    double inseparability;
} EffcodeSpacetimePowers;

typedef struct EffcodeSpacetime EffcodeSpacetime;

EFFCODE_API EffcodeSpacetime *effcode_spacetime_new(void);
EFFCODE_API void effcode_spacetime_free(EffcodeSpacetime *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeSpacetime, effcode_spacetime_free)

/* Takes the next frame, of which it reads up to 24 tiles. A break, or another size, drops the block
 * that was begun. */
EFFCODE_API void effcode_spacetime_feed(EffcodeSpacetime *self, EffcodeMatrix frame,
                                        gboolean is_break);
EFFCODE_API void effcode_spacetime_forget(EffcodeSpacetime *self, double factor);
EFFCODE_API EffcodeSpacetimePowers effcode_spacetime_get(const EffcodeSpacetime *self);

G_END_DECLS
