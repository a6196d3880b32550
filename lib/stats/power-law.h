/* Bands of frequency, and the straight line through their powers on logarithmic axes. */
#pragma once

#include <glib.h>
#include <math.h>

/* Sums over the frequencies in a band. */
typedef struct {
    double weight;
    double log_frequency;
} EcRing;

/* Bands count down from half a cycle a pixel. `n_bands` stands for any frequency outside them. */
static inline guint ec_find_ring(double frequency, guint bands_an_octave, guint n_bands)
{
    /* The allowance keeps a frequency on an edge, such as 1/4, from falling on either side. */
    const double place = log2(0.5 / frequency) * bands_an_octave + 1e-9;
    return place >= 0 && place < n_bands ? (guint)place : n_bands;
}

typedef struct {
    double exponent;
    double log_gain;
} EcPowerLaw;

/* power = gain / frequency^exponent, by least squares on the logarithms. `weights` may be NULL. */
static inline EcPowerLaw ec_fit_power_law(const double *frequency, const double *power,
                                          const double *weights, gsize n)
{
    double total = 0, x = 0, y = 0, xx = 0, xy = 0;
    for (gsize i = 0; i < n; i++) {
        const double weight = weights != NULL ? weights[i] : 1;
        const double across = log(frequency[i]), up = log(power[i]);
        total += weight;
        x += weight * across;
        y += weight * up;
        xx += weight * across * across;
        xy += weight * across * up;
    }
    const double exponent = n > 1 ? (x * y - total * xy) / (total * xx - x * x) : NAN;
    return isfinite(exponent) ? (EcPowerLaw){exponent, (y + exponent * x) / total}
                              : (EcPowerLaw){NAN, NAN};
}
