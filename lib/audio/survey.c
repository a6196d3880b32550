#include "audio/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/moments.h"
#include "kernels/rows.h"
#include "linear/algebra.h"
#include "stats/products.h"
#include "transform/fft.h"
#include "transform/window.h"

#define BINS EC_SURVEY_BINS

/* A block lasts 23 to 46 ms, and longer at low rates. */
#define LEAST_BLOCK_TIME 0.023

/* A power 200 dB under full scale is none, and bins 60 dB under the strongest hold its leakage. */
#define SILENCE 1e-20
#define LEAKAGE 1e-6F

/* A bin 70 dB under the mean has no phase to speak of. */
#define EMPTY 1e-7F

/* A remainder is judged on the lower half of the bins, since coders drop the top. */
#define KEPT_BINS (BINS / 2)

enum {
    SIGNAL,
    SPECTRUM,
    ESTIMATE,
    N_SCRATCH
};

static const float *get_block(const EcSurvey *self, guint channel, gsize block)
{
    return effcode_matrix_row(self->samples, channel) + self->most_delay + block * self->block;
}

static float *get_spectrum(const EcSurvey *self, EffcodeMatrix spectra, guint channel, gsize pick)
{
    return effcode_matrix_row(spectra, channel * self->n_picks + pick);
}

static void measure_levels(EcSurvey *self, guint channel)
{
    float *levels = effcode_matrix_row(self->levels, channel);
    double power = 0;
    for (gsize block = 0; block < self->levels.columns; block++) {
        levels[block] = ec_moment_kernels()->variance(get_block(self, channel, block), self->block);
        power += levels[block] / (double)self->levels.columns;
    }
    self->powers[channel] = power > SILENCE ? power : 0;
}

/* Each channel counts against its own mean, so one word on a quiet channel is picked. */
static gsize find_loudest(const EcSurvey *self, gsize first, gsize end)
{
    gsize loudest = first;
    double most = 0;
    for (gsize block = first; block < end; block++) {
        double sum = 0;
        for (guint channel = 0; channel < self->samples.rows; channel++) {
            if (self->powers[channel] > 0)
                sum += effcode_matrix_row(self->levels, channel)[block] / self->powers[channel];
        }
        loudest = sum > most ? block : loudest;
        most = fmax(most, sum);
    }
    return loudest;
}

/* The spectrum of a block, in the scale of `channel`. It lasts until the next call. */
static float *transform(const EcSurvey *self, const float *block, guint channel)
{
    float *signal = effcode_matrix_row(self->scratch, SIGNAL);
    float *spectrum = effcode_matrix_row(self->scratch, SPECTRUM);
    const EcMixTerm term = {spectrum, (float)(1 / sqrt(self->powers[channel]))};

    ec_moment_kernels()->centre(block, spectrum, self->block);
    ec_signal_kernels()->mix(signal, &term, 1, self->block);
    ec_row_kernels()->multiply(signal, signal, self->window.data, self->block);
    ec_fft_forward(ec_fft_get(self->block), signal, spectrum);
    return spectrum;
}

static void take_spectra(const EcSurvey *self, guint channel)
{
    for (gsize pick = 0; pick < self->n_picks; pick++) {
        const float *spectrum =
            transform(self, get_block(self, channel, self->picks[pick]), channel);
        float *conjugate = get_spectrum(self, self->conjugates, channel, pick);
        float powers[BINS];

        memcpy(get_spectrum(self, self->spectra, channel, pick), spectrum, sizeof(float[BINS][2]));
        for (gsize i = 0; i < 2 * BINS; i += 2) {
            conjugate[i] = spectrum[i];
            conjugate[i + 1] = -spectrum[i + 1];
        }
        ec_row_kernels()->power(powers, spectrum, BINS);
        ec_row_kernels()->add_scaled(effcode_matrix_row(self->colours, channel), powers, 1, BINS);
    }
}

EcSurvey ec_survey_new(EffcodeMatrix samples, guint rate)
{
    EcSurvey self = {.samples = samples, .block = 2 * BINS};
    while ((double)self.block < LEAST_BLOCK_TIME * rate)
        self.block *= 2;
    self.most_delay = self.block / 8;
    const gsize n_blocks =
        (samples.columns - MIN(samples.columns, 2 * self.most_delay)) / self.block;
    if (n_blocks == 0)
        return self;

    self.n_picks = MIN(n_blocks, EC_SURVEY_PICKS);
    self.levels = effcode_matrix_new(samples.rows, n_blocks);
    self.spectra = effcode_matrix_new(samples.rows * self.n_picks, 2 * BINS);
    self.conjugates = effcode_matrix_new(samples.rows * self.n_picks, 2 * BINS);
    self.colours = effcode_matrix_new(samples.rows, BINS);
    self.scratch = effcode_matrix_new(N_SCRATCH, self.block + 2);
    self.window = ec_sine_window_new(self.block, 1, pow((double)self.block, -0.25));
    ec_row_kernels()->multiply(self.window.data, self.window.data, self.window.data, self.block);

    for (guint channel = 0; channel < samples.rows; channel++)
        measure_levels(&self, channel);
    for (gsize pick = 0; pick < self.n_picks; pick++)
        self.picks[pick] = find_loudest(&self, n_blocks * pick / self.n_picks,
                                        n_blocks * (pick + 1) / self.n_picks);
    for (guint channel = 0; channel < samples.rows; channel++) {
        if (self.powers[channel] > 0)
            take_spectra(&self, channel);
    }
    return self;
}

void ec_survey_clear(EcSurvey *self)
{
    EffcodeMatrix *const owned[] = {&self->levels,  &self->spectra, &self->conjugates,
                                    &self->colours, &self->window,  &self->scratch};
    for (gsize i = 0; i < G_N_ELEMENTS(owned); i++)
        effcode_matrix_clear(owned[i]);
}

/* One over the channel's colour. Returns the colour's sum. */
static double get_whitening(const EcSurvey *self, guint channel, float *weights)
{
    const float *colour = effcode_matrix_row(self->colours, channel);
    float peak = LEAKAGE;
    double sum = SILENCE;
    for (gsize bin = 0; bin < BINS; bin++) {
        peak = MAX(peak, colour[bin]);
        sum += colour[bin];
    }
    for (gsize bin = 0; bin < BINS; bin++)
        weights[bin] = 1 / (colour[bin] + LEAKAGE * peak);
    return sum;
}

static int by_value(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

EcSwing ec_survey_get_swing(const EcSurvey *self, guint channel)
{
    float weights[BINS];
    float powers[BINS];
    float levels[EC_SURVEY_PICKS];

    get_whitening(self, channel, weights);
    for (gsize pick = 0; pick < self->n_picks; pick++) {
        ec_row_kernels()->power(powers, get_spectrum(self, self->spectra, channel, pick), BINS);
        levels[pick] = ec_row_kernels()->dot(powers, weights, BINS);
    }
    qsort(levels, self->n_picks, sizeof(float), by_value);
    const gsize last = self->n_picks - 1;
    return (EcSwing){levels[last] / (levels[last / 2] + SILENCE),
                     levels[last - last / 8] / (levels[last / 8] + SILENCE)};
}

EcKinship ec_survey_relate(const EcSurvey *self, guint first, guint second)
{
    float *cross = effcode_matrix_row(self->scratch, SPECTRUM);
    float *correlation = effcode_matrix_row(self->scratch, SIGNAL);
    EcSpectrumTerm terms[EC_SURVEY_PICKS];
    for (gsize pick = 0; pick < self->n_picks; pick++)
        terms[pick] = (EcSpectrumTerm){get_spectrum(self, self->spectra, first, pick),
                                       get_spectrum(self, self->conjugates, second, pick)};
    memset(cross, 0, (self->block + 2) * sizeof(float));
    ec_signal_kernels()->multiply_spectra(cross, terms, self->n_picks, 2 * BINS);

    float powers[BINS];
    float weights[2][BINS];
    const double scale =
        get_whitening(self, first, weights[0]) * get_whitening(self, second, weights[1]);
    const EcRowKernels *rows = ec_row_kernels();
    rows->multiply(weights[0], weights[0], weights[1], BINS);
    rows->multiply(powers, effcode_matrix_row(self->colours, first),
                   effcode_matrix_row(self->colours, second), BINS);
    const double n_bins = rows->dot(powers, weights[0], BINS) + SILENCE; /* that both fill */
    rows->power(powers, cross, BINS);
    EcKinship kinship = {.coherence = rows->dot(powers, weights[0], BINS) / n_bins};

    /* Each bin counts twice in the inverse transform. */
    ec_fft_inverse(ec_fft_get(self->block), cross, correlation);
    for (int delay = -(int)self->most_delay; delay <= (int)self->most_delay; delay++) {
        const double value = correlation[(self->block + delay) % self->block] / 2;
        if (value * value / scale > kinship.match)
            kinship = (EcKinship){kinship.coherence, delay, value * value / scale};
    }
    return kinship;
}

/* A pick's spectrum, with its bins at unit magnitude unless they are empty. */
static void take_phases(const EcSurvey *self, guint channel, gsize pick, float *phases)
{
    const float *spectrum = get_spectrum(self, self->spectra, channel, pick);
    float gains[BINS];
    ec_row_kernels()->power(gains, spectrum, BINS);
    for (gsize bin = 0; bin < BINS; bin++)
        gains[bin] = 1 / sqrtf(gains[bin] + EMPTY);
    ec_row_kernels()->scale_pairs(phases, spectrum, gains, BINS);
}

double ec_survey_agree(const EcSurvey *self, guint first, guint second)
{
    float cross[2 * BINS] = {0};
    float phases[2][2 * BINS];
    for (gsize pick = 0; pick < self->n_picks; pick++) {
        take_phases(self, first, pick, phases[0]);
        take_phases(self, second, pick, phases[1]);
        ec_row_kernels()->add_cross(cross, phases[0], phases[1], BINS);
    }
    return ec_row_kernels()->dot(cross, cross, 2 * BINS);
}

EffcodeMatrix64 ec_survey_get_covariance(const EcSurvey *self)
{
    const gsize n = self->samples.rows;
    const EffcodeMatrix64 sums = effcode_matrix64_new(n, n);
    for (gsize pick = 0; pick < self->n_picks; pick++) {
        const EffcodeMatrix spectra = ec_every_nth_row(self->spectra, pick, self->n_picks);
        ec_correlate(spectra, spectra, sums);
    }
    for (gsize i = 0; i < n * n; i++)
        EC_AT(sums, i / n, i % n) *= sqrt(self->powers[i / n] * self->powers[i % n]);
    return sums;
}

/* A block of `own` times the channel plus `gain` times the delayed origins, less its mean. */
static const float *combine(const EcSurvey *self, gsize block, guint channel, float own,
                            guint32 origins, int delay, double gain)
{
    EcMixTerm terms[EFFCODE_MAX_CHANNELS] = {{get_block(self, channel, block), own}};
    gsize n_terms = 1;
    float *sum = effcode_matrix_row(self->scratch, SIGNAL);
    float *centred = effcode_matrix_row(self->scratch, ESTIMATE);

    for (; origins != 0; origins &= origins - 1)
        terms[n_terms++] =
            (EcMixTerm){get_block(self, __builtin_ctz(origins), block) - delay, (float)gain};
    ec_signal_kernels()->mix(sum, terms, n_terms, self->block);
    ec_moment_kernels()->centre(sum, centred, self->block);
    return centred;
}

/* By least squares, over the picks. */
static EcRemainder fit_gain(const EcSurvey *self, guint channel, guint32 origins, int delay)
{
    float *own = effcode_matrix_row(self->scratch, SPECTRUM);
    double power = SILENCE;
    double cross = 0;
    double own_power = SILENCE;
    for (gsize pick = 0; pick < self->n_picks; pick++) {
        const float *sum = combine(self, self->picks[pick], channel, 0, origins, delay, 1);
        ec_moment_kernels()->centre(get_block(self, channel, self->picks[pick]), own, self->block);
        power += ec_row_kernels()->dot(sum, sum, self->block);
        cross += ec_row_kernels()->dot(sum, own, self->block);
        own_power += ec_row_kernels()->dot(own, own, self->block);
    }
    return (EcRemainder){.gain = cross / power,
                         .share = fmax(1 - cross * cross / (power * own_power), 0)};
}

EcRemainder ec_survey_subtract(const EcSurvey *self, guint channel, guint32 origins, int delay)
{
    const EcRowKernels *rows = ec_row_kernels();
    EcRemainder remainder = fit_gain(self, channel, origins, delay);
    float weights[BINS];
    double own_total = SILENCE;
    double left_total = SILENCE;
    double explained = 0;

    get_whitening(self, channel, weights);
    for (gsize bin = 0; bin < KEPT_BINS; bin++)
        weights[bin] = sqrtf(weights[bin]);
    for (gsize pick = 0; pick < self->n_picks; pick++) {
        float own[2 * KEPT_BINS];
        float *left = transform(
            self, combine(self, self->picks[pick], channel, 1, origins, delay, -remainder.gain),
            channel);
        rows->scale_pairs(own, get_spectrum(self, self->spectra, channel, pick), weights,
                          KEPT_BINS);
        rows->scale_pairs(left, left, weights, KEPT_BINS);

        const double own_power = rows->dot(own, own, 2 * KEPT_BINS) + SILENCE;
        own_total += own_power;
        left_total += rows->dot(left, left, 2 * KEPT_BINS);
        explained += rows->cross_power(left, own, KEPT_BINS) / own_power;
    }
    remainder.white_share = left_total / own_total;
    remainder.structure = explained / left_total;
    return remainder;
}

double ec_survey_confirm(const EcSurvey *self, guint channel, guint32 origins, int delay,
                         double gain)
{
    double sum = 0;
    for (gsize block = 0; block < self->levels.columns; block++) {
        const float *left = combine(self, block, channel, 1, origins, delay, -gain);
        sum += ec_row_kernels()->dot(left, left, self->block);
    }
    return sum / (double)(self->levels.columns * self->block) / self->powers[channel];
}
