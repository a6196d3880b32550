/* Independent vector analysis: a demixing matrix for each bin of a short-time Fourier transform.
 * It finds the sources from nothing, but its filters can be no longer than its window. */
#pragma once

#include "audio/filter-bank.h"
#include "core/workers.h"
#include "kernels/bins.h"

/* Hz. Under the first there is only rumble, whose owner nothing tells. A signal at under the second
 * rate, as from electrodes, has neither rumble nor bass. */
#define EC_LOWEST_VOICE 40.0
#define EC_LEAST_VOICE_RATE 4000

typedef struct {
    guint rate;
    guint n_mics;
    guint n_sources;
    gsize size;   /* of the window, which moves by half of that */
    gsize n_bins; /* that are separated, from 0 Hz up; a multiple of EC_BINS */
    gsize n_frames;
    /* See EcBinVariances; zero at first. With spare microphones, the faint dimensions beyond the
     * sources hold what the window makes of the echoes, and that is sparse enough to pass for a
     * source. Noise hides it. */
    float caution;
    /* From 0, at first, to 1: how much of the bass's own power EC_VARIANCE_LOCAL ignores, so that
     * it goes by the power over all bins. The microphones hear all talkers nearly alike there, and
     * a bin that is left to itself may put two into one output. */
    float guidance;
    /* In ordering a bin, of each source's amplitude over time beside its share. It speaks where the
     * share cannot: in a bin that holds one source alone. */
    float amplitude_weight;
    EcWorkers *workers;

    /* Each tile of EC_BINS bins is a row of these; kernels/bins.h has their shapes. */
    EffcodeMatrix frames;
    EffcodeMatrix roots;
    EffcodeMatrix demixing;
    EffcodeMatrix rows;   /* from the microphones to sources of unit variance */
    EffcodeMatrix images; /* from those sources back to the microphones */

    EffcodeMatrix guarded_power;
    EffcodeMatrix power; /* [n_frames * n_sources, n_bins]: a view of that */
    EffcodeMatrix scratch;
} EcBins;

/* What the sources' variances are taken to be. */
typedef enum {
    EC_VARIANCE_LAPLACE, /* the root of the power over all bins: forgives a poor start */
    EC_VARIANCE_GAUSS,   /* the power over all bins */
    EC_VARIANCE_LOCAL,   /* mostly the power in the nearest bins: precise, once they are aligned */
} EcVariance;

/* Transforms `samples` times `gain`, up to `bandwidth` Hz. `size` is a multiple of 2 EC_BINS. Each
 * source starts as the microphone of its number. */
EcBins *ec_bins_new(EffcodeMatrix samples, float gain, guint rate, guint n_sources, gsize size,
                    double bandwidth, EcWorkers *workers);
void ec_bins_free(EcBins *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcBins, ec_bins_free)

/* Works on only the first `n_sources` of those that it was made with. The others wait unchanged. */
static inline void ec_bins_use_sources(EcBins *self, guint n_sources)
{
    self->n_sources = n_sources;
    self->power.rows = self->n_frames * n_sources;
}

/* Starts from the first outputs of `filters` instead. */
void ec_bins_seed(EcBins *self, const EcFilterBank *filters);

void ec_bins_iterate(EcBins *self, EcVariance variance, guint n_rounds);

/* Brings `power`, `rows` and `images` up to date. */
void ec_bins_describe(EcBins *self);

/* In each bin, source n becomes the one that was orders[bin * n_sources + n]. */
void ec_bins_reorder(EcBins *self, const guint8 *orders);

/* Allocates [n_mics, n_sources]: each source's power at each microphone. */
EffcodeMatrix ec_bins_get_powers(EcBins *self);

/* Filters whose output n is source n as microphone mics[n] hears it. Above the bandwidth and under
 * any voice, sources share their microphone equally. */
EcFilterBank *ec_bins_project_back(EcBins *self, const guint *mics);

/* Element [source][mic] of `rows` or `images`, for the tile that holds `bin`. */
static inline EcComplexBins *ec_bins_element(const EcBins *self, EffcodeMatrix tiles, gsize bin,
                                             guint source, guint mic)
{
    return (EcComplexBins *)effcode_matrix_row(tiles, bin / EC_BINS) + source * self->n_mics + mic;
}
