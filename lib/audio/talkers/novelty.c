#include "audio/talkers/novelty.h"

#include <float.h>
#include <math.h>

#include <effcode/audio-stream.h>

#include "core/memory.h"
#include "kernels/rows.h"
#include "kernels/signal.h"

/* Tiles of bins in a band: 375 Hz, in which chance averages out but syllables do not. */
#define BAND_TILES ((gsize)3)

/* The first tile, up to 125 Hz, holds more rumble than voice. */
#define FIRST_TILE 1

/* An output's power is at least this share of its mean. */
#define FLOOR 1e-6F

#define FITTING_ROUNDS 16

/* Frames: 0.4 s, by when an error of chance is forgotten. */
#define LASTING 6

/* Surprise counts by this power of an output's share of the sound. A faint remainder is erratic
 * enough to surprise, yet a talker 15 dB under the others keeps 40% of theirs. */
#define SHARE_EXPONENT 0.25

/* What an output gives to foretell others by. */
enum {
    PRESENT,
    NEXT, /* frames overlap, and a leak may come a little early */
    EARLY_ECHO,
    LATE_ECHO,
    N_CLUES
};

/* Seconds in which those echoes fall by 60 dB. Sums of the two fit the rooms between. */
#define EARLY_DECAY 0.3
#define LATE_DECAY 1.2

typedef struct {
    const EcBins *bins;
    const gsize *frames;
    gsize n_frames;
    EffcodeMatrix novelties; /* [n_bands, n_outputs] */
} Job;

/* Rows are [n_frames], and then zeros up to a multiple of EC_ROW_STEP. */
typedef struct {
    gsize n_frames;
    EffcodeMatrix clues;                /* [n_outputs * N_CLUES + 1], of which the last is ones */
    float shares[EFFCODE_MAX_CHANNELS]; /* of the sound at the microphones */
    const float *known[EFFCODE_MAX_CHANNELS * N_CLUES + 1]; /* the clues that may be used */
    guint n_known;
    EffcodeMatrix scratch; /* [3] */
} Band;

static float *get_clue(const Band *band, gsize output, gsize clue)
{
    return effcode_matrix_row(band->clues, output * N_CLUES + clue);
}

static void find_shares(const EcBins *bins, gsize first_bin, float *shares)
{
    for (gsize bin = first_bin; bin < first_bin + BAND_TILES * EC_BINS; bin++) {
        float powers[EFFCODE_MAX_CHANNELS] = {0};
        float total = FLT_MIN;
        for (guint output = 0; output < bins->n_sources; output++) {
            for (guint mic = 0; mic < bins->n_mics; mic++) {
                const EcComplexBins *image = ec_bins_element(bins, bins->images, bin, output, mic);
                const float re = image->re[bin % EC_BINS];
                const float im = image->im[bin % EC_BINS];
                powers[output] += re * re + im * im;
            }
            total += powers[output];
        }
        for (guint output = 0; output < bins->n_sources; output++)
            shares[output] += powers[output] / total / (float)(BAND_TILES * EC_BINS);
    }
}

/* Every bin of an output has unit variance, so all count alike, and each clue averages about 1. */
static void find_clues(const Job *job, gsize first_bin, guint output, const Band *band)
{
    const EcBins *bins = job->bins;
    const double step = (double)bins->size / 2 / bins->rate;
    const float early_retention = (float)pow(1e-6, step / EARLY_DECAY);
    const float late_retention = (float)pow(1e-6, step / LATE_DECAY);
    const gsize width = BAND_TILES * EC_BINS;
    g_auto(EffcodeMatrix) all_frames = effcode_matrix_new(1, bins->n_frames);
    float *power = all_frames.data;
    float early = 1;
    float late = 1;

    for (gsize t = 0; t < bins->n_frames; t++) {
        const float *row = effcode_matrix_row(bins->power, t * bins->n_sources + output);
        power[t] = (float)ec_signal_kernels()->measure(row + first_bin, width).mean + FLOOR;
    }
    for (gsize t = 0, i = 0; i < job->n_frames; t++) {
        if (t == job->frames[i]) {
            get_clue(band, output, PRESENT)[i] = power[t];
            get_clue(band, output, NEXT)[i] = power[t + 1];
            get_clue(band, output, EARLY_ECHO)[i] = early;
            get_clue(band, output, LATE_ECHO)[i++] = late;
        }
        early = power[t] + early_retention * (early - power[t]);
        late = power[t] + late_retention * (late - power[t]);
    }
}

static void foretell(const Band *band, const float *gains, float *foretold)
{
    EcMixTerm terms[G_N_ELEMENTS(band->known)];
    for (guint k = 0; k < band->n_known; k++)
        terms[k] = (EcMixTerm){band->known[k], gains[k]};
    ec_signal_kernels()->mix(foretold, terms, band->n_known, band->n_frames);
}

/* Sets `foretold` to the sum of the known clues that is nearest to `power` by the Itakura-Saito
 * divergence. Multiplicative updates keep its gains positive. */
static void fit(const Band *band, const float *power, float *foretold)
{
    const EcRowKernels *kernels = ec_row_kernels();
    const gsize n = band->clues.columns;
    float *inverse = effcode_matrix_row(band->scratch, 1);
    float *weighted = effcode_matrix_row(band->scratch, 2);
    float gains[G_N_ELEMENTS(band->known)];

    for (guint k = 0; k < band->n_known; k++)
        gains[k] = 1 / (float)band->n_known;
    foretell(band, gains, foretold);
    for (guint round = 0; round < FITTING_ROUNDS; round++) {
        for (gsize t = 0; t < band->n_frames; t++) {
            inverse[t] = 1 / foretold[t];
            weighted[t] = power[t] * inverse[t] * inverse[t];
        }
        for (guint k = 0; k < band->n_known; k++)
            gains[k] *= kernels->dot(band->known[k], weighted, n) /
                        kernels->dot(band->known[k], inverse, n);
        foretell(band, gains, foretold);
    }
}

/* With e the centred log of power over what was foretold, the divergence is log mean exp(e). To
 * that is added the mean of e(t) e(t - LASTING), for errors that last as long as a talker's turn
 * are no chance, however small. The first output sets the scale, and goes without. */
static double measure_surprise(const Band *band, const float *power)
{
    const gsize n = band->n_frames;
    float *errors = band->scratch.data;
    double ratio = 0;
    double centre = 0;
    double lasting = 0;

    fit(band, power, errors);
    for (gsize t = 0; t < n; t++) {
        ratio += power[t] / errors[t] / (double)n;
        errors[t] = logf(power[t] / errors[t]);
        centre += errors[t] / (double)n;
    }
    for (gsize t = LASTING; t < n && band->n_known > 1; t++)
        lasting += (errors[t] - centre) * (errors[t - LASTING] - centre) / (double)n;
    return log(ratio) - centre + fmax(lasting, 0);
}

/* Outputs may be in another order in each band, so each band ranks them for itself. */
static void rank_outputs(Band *band, guint n_outputs, float *novelties)
{
    guint32 taken = 0;
    for (guint rank = 0; rank < n_outputs; rank++) {
        guint best = 0;
        double most = -INFINITY;
        for (guint output = 0; output < n_outputs; output++) {
            if (taken & 1U << output)
                continue;
            const double novelty = measure_surprise(band, get_clue(band, output, PRESENT)) *
                                   pow(band->shares[output], SHARE_EXPONENT);
            if (novelty > most) {
                most = novelty;
                best = output;
            }
        }
        novelties[rank] = (float)most;
        taken |= 1U << best;
        for (gsize clue = 0; clue < N_CLUES; clue++)
            band->known[band->n_known++] = get_clue(band, best, clue);
    }
}

static void judge_band(gpointer data, gsize index, G_GNUC_UNUSED guint worker)
{
    const Job *job = data;
    const guint n_outputs = job->bins->n_sources;
    const gsize first_bin = (FIRST_TILE + index * BAND_TILES) * EC_BINS;
    const gsize n = ec_round_up(job->n_frames, EC_ROW_STEP);
    g_auto(EffcodeMatrix) clues = effcode_matrix_new((gsize)n_outputs * N_CLUES + 1, n);
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(3, n);
    Band band = {.n_frames = job->n_frames, .clues = clues, .scratch = scratch};
    float *steady = get_clue(&band, n_outputs, 0);

    for (gsize t = 0; t < job->n_frames; t++)
        steady[t] = 1;
    band.known[band.n_known++] = steady;
    for (guint output = 0; output < n_outputs; output++)
        find_clues(job, first_bin, output, &band);
    find_shares(job->bins, first_bin, band.shares);
    rank_outputs(&band, n_outputs, effcode_matrix_row(job->novelties, index));
}

void ec_measure_novelty(EcBins *bins, const GArray *frames, double *novelties)
{
    const gsize n_bands = (bins->n_bins / EC_BINS - FIRST_TILE) / BAND_TILES;
    g_auto(EffcodeMatrix) by_band = effcode_matrix_new(n_bands, bins->n_sources);

    ec_bins_describe(bins);
    ec_workers_run(bins->workers, judge_band,
                   &(Job){bins, (const gsize *)frames->data, frames->len, by_band}, n_bands);
    for (guint rank = 0; rank < bins->n_sources; rank++) {
        novelties[rank] = 0;
        for (gsize band = 0; band < n_bands; band++)
            novelties[rank] += effcode_matrix_row(by_band, band)[rank] / (double)n_bands;
    }
}
