#include "audio/delays.h"

#include <complex.h>
#include <math.h>

#include "audio/whitener-spectra.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "transform/fft.h"

/* Hz, and of the rate: where a voice stands above the noise, and filters have been learned. */
#define TOP 7000.0
#define TOP_SHARE 0.45

/* Points of the correlation in a period of the top frequency. A parabola through three of them then
 * finds the peak to a hundredth of a sample. */
#define POINTS_PER_PERIOD 8

/* Of the outputs' mean power, so that a silent one does no harm. */
#define LOADING 1e-8

struct EcDelays {
    guint n_mics;
    guint rate;
    double memory; /* frames */
    EcCrossSpectra *spectra;
    gsize size;          /* of a frame */
    gsize n_bins;        /* up to the top */
    gsize n_unframed;    /* the latest samples, which no frame has held */
    gsize n_unforgotten; /* samples since the spectra last lost weight */
};

EcDelays *ec_delays_new(guint n_mics, guint rate, double memory)
{
    EcDelays *self = g_new(EcDelays, 1);
    *self = (EcDelays){n_mics, rate, memory * rate, .spectra = ec_cross_spectra_new(n_mics, rate)};
    self->size = ec_cross_spectra_get_size(self->spectra);
    self->n_bins = 1 + (gsize)(fmin(TOP / rate, TOP_SHARE) * (double)self->size);
    return self;
}

void ec_delays_free(EcDelays *self)
{
    ec_cross_spectra_free(self->spectra);
    g_free(self);
}

void ec_delays_hear(EcDelays *self, EffcodeMatrix samples, gsize n_new)
{
    static const double no_mean[EFFCODE_MAX_CHANNELS];
    self->n_unframed = MIN(self->n_unframed + n_new, samples.columns);
    for (; self->n_unframed >= self->size; self->n_unframed -= self->size) {
        const gsize start = samples.columns - self->n_unframed;
        ec_cross_spectra_add(self->spectra, effcode_matrix_columns(samples, start, self->size),
                             no_mean);
        self->n_unforgotten += self->size;
    }
}

static float complex *get_bins(EffcodeMatrix spectra, gsize row)
{
    return (float complex *)effcode_matrix_row(spectra, row);
}

/* [n_sources * n_mics, size + 2]: the filters' exact responses at the bins, each with some delay
 * that they all share. Taps that lie a frame apart have the same phase there. */
static EffcodeMatrix transform_filters(const EcDelays *self, const EcFilterBank *filters,
                                       gsize n_sources)
{
    const EffcodeMatrix responses = effcode_matrix_new(n_sources * self->n_mics, self->size + 2);
    g_auto(EffcodeMatrix) folded = effcode_matrix_new(responses.rows, self->size);
    for (gsize row = 0; row < responses.rows; row++) {
        float *sums = effcode_matrix_row(folded, row);
        for (gsize first = 0; first < filters->taps.columns; first += self->size) {
            const EcMixTerm terms[] = {{sums, 1},
                                       {effcode_matrix_row(filters->taps, row) + first, 1}};
            ec_signal_kernels()->mix(sums, terms, 2,
                                     MIN(self->size, filters->taps.columns - first));
        }
        ec_fft_forward(ec_fft_get(self->size), sums, effcode_matrix_row(responses, row));
    }
    return responses;
}

/* The real form, [2 n_mics, 2 n_sources], of the sources' ways to the microphones in one bin. */
static EffcodeMatrix64 regress(const EcDelays *self, EffcodeMatrix responses, gsize bin)
{
    const gsize m = self->n_mics;
    const gsize n = responses.rows / m;
    g_auto(EffcodeMatrix64) filters = effcode_matrix64_new(2 * n, 2 * m);
    for (gsize row = 0; row < responses.rows; row++) {
        const float complex response = get_bins(responses, row)[bin];
        const gsize r = row / m, c = row % m;
        EC_AT(filters, r, c) = EC_AT(filters, n + r, m + c) = crealf(response);
        EC_AT(filters, n + r, c) = cimagf(response);
        EC_AT(filters, r, m + c) = -cimagf(response);
    }

    g_auto(EffcodeMatrix64) axes = effcode_matrix64_identity(m);
    g_auto(EffcodeMatrix64) mics = ec_cross_spectra_get(self->spectra, bin, axes);
    g_auto(EffcodeMatrix64) crossed = ec_product_transposed(mics, filters);
    g_auto(EffcodeMatrix64) outputs = ec_product(filters, crossed);
    g_auto(EffcodeMatrix64) identity = effcode_matrix64_identity(2 * n);
    ec_add_scaled(outputs, LOADING * ec_inner(outputs, identity) / (double)identity.rows, identity);
    return ec_divided(crossed, outputs);
}

/* Where the magnitude of a circular sequence peaks, from -size / 2 on. A microphone may be wired
 * either way round. */
static double locate_peak(const float *values, gsize size)
{
    gsize best = 0;
    for (gsize i = 1; i < size; i++)
        best = fabsf(values[i]) > fabsf(values[best]) ? i : best;
    const double before = values[(best + size - 1) % size];
    const double after = values[(best + 1) % size];
    const double curve = before + after - 2.0 * values[best];
    return (double)best - (2 * best >= size ? (double)size : 0) +
           (curve != 0 ? (before - after) / (2 * curve) : 0);
}

void ec_delays_find(EcDelays *self, const EcFilterBank *filters, const guint *heard_at,
                    EffcodeMatrix seconds)
{
    const gsize m = self->n_mics, n = seconds.rows;
    const gsize n_points = 2 * ec_fft_good_size(POINTS_PER_PERIOD / 2 * self->n_bins);
    g_auto(EffcodeMatrix) responses = transform_filters(self, filters, n);
    g_auto(EffcodeMatrix) phases = effcode_matrix_new(n * m, n_points + 2);
    g_auto(EffcodeMatrix) correlation = effcode_matrix_new(1, n_points);
    const gboolean has_heard = ec_cross_spectra_settle(self->spectra);

    for (gsize bin = 1; bin < self->n_bins && has_heard; bin++) {
        g_auto(EffcodeMatrix64) ways = regress(self, responses, bin);
        for (gsize row = 0; row < phases.rows; row++) {
            const gsize source = row / m, mic = row % m, home = heard_at[source];
            const double complex relative =
                (EC_AT(ways, mic, source) + I * EC_AT(ways, m + mic, source)) *
                (EC_AT(ways, home, source) - I * EC_AT(ways, m + home, source));
            get_bins(phases, row)[bin] =
                relative != 0 ? (float complex)(relative / cabs(relative)) : 0;
        }
    }
    for (gsize row = 0; row < phases.rows; row++) {
        ec_fft_inverse(ec_fft_get(n_points), effcode_matrix_row(phases, row), correlation.data);
        const double share = row % m != heard_at[row / m]
                                 ? locate_peak(correlation.data, n_points) / (double)n_points
                                 : 0;
        effcode_matrix_row(seconds, row / m)[row % m] =
            (float)(share * (double)self->size / self->rate);
    }
    ec_cross_spectra_forget(self->spectra, exp(-(double)self->n_unforgotten / self->memory));
    self->n_unforgotten = 0;
}
