/* Tiles are transformed as their frames come, and along time when a block is whole. The window in
 * time is Hann's, which keeps what stands still within rates 0 and 1. */
#include <effcode/spectrum.h>

#include <string.h>

#include "core/pages.h"
#include "stats/binning.h"
#include "stats/plane-transform.h"
#include "stats/power-law.h"
#include "stats/products.h"
#include "transform/fft.h"

#define TILE 64
#define MOST_DOWN 4
#define MOST_ALONG 6
#define BANDS_AN_OCTAVE 2
#define N_BANDS EFFCODE_MAX_SPACETIME_BANDS
/* Powers count as at least this share of their band's sum, which is well above the rounding of
 * floats. So a still scene is separable. */
#define LEAST_SHARE 1e-9

struct EffcodeSpacetime {
    EcRing rings[N_BANDS]; /* the highest first */
    double sums[N_BANDS][EFFCODE_N_RATES];
    EffcodeMatrix waves; /* [rate][cosine, sine], [frames], under the window */

    /* For the size of the last frame. */
    gsize rows;
    gsize columns;
    gsize n_down;
    gsize n_along;
    EcPlaneTransform transform;
    guint8 *band_of;
    EcRing tile_rings[N_BANDS + 1];
    EffcodeMatrix block; /* [tiles][frames], [frequencies][re, im] */
    gsize n_frames;
};

EffcodeSpacetime *effcode_spacetime_new(void)
{
    EffcodeSpacetime *self = g_new0(EffcodeSpacetime, 1);
    self->waves = effcode_matrix_new(2 * EFFCODE_N_RATES, EFFCODE_BLOCK_FRAMES);
    for (gsize t = 0; t < EFFCODE_BLOCK_FRAMES; t++) {
        const double angle = 2 * G_PI * ((double)t + 0.5) / EFFCODE_BLOCK_FRAMES;
        const double window = (1 - cos(angle)) / sqrt(1.5 * EFFCODE_BLOCK_FRAMES);
        for (gsize row = 0; row < self->waves.rows; row++)
            effcode_matrix_row(self->waves, row)[t] =
                (float)(window * (row % 2 ? sin : cos)(angle * (double)(row >> 1)));
    }
    return self;
}

static void drop_block(EffcodeSpacetime *self)
{
    ec_plane_transform_clear(&self->transform);
    g_clear_pointer(&self->band_of, g_free);
    effcode_matrix_clear(&self->block);
}

void effcode_spacetime_free(EffcodeSpacetime *self)
{
    drop_block(self);
    effcode_matrix_clear(&self->waves);
    g_free(self);
}

static void prepare_block(EffcodeSpacetime *self, EffcodeMatrix frame)
{
    const gsize side = ec_fft_size_within(MIN(MIN(frame.rows, frame.columns), TILE));
    drop_block(self);
    self->rows = frame.rows;
    self->columns = frame.columns;
    self->n_down = MIN(frame.rows / side, MOST_DOWN);
    self->n_along = MIN(frame.columns / side, MOST_ALONG);
    self->n_frames = 0;
    self->transform = ec_plane_transform_new(side, side, EC_HANN_TAPER);

    const gsize n = side * self->transform.n_kept;
    self->block = ec_matrix_reserve(self->n_down * self->n_along * EFFCODE_BLOCK_FRAMES, 2 * n);
    self->band_of = g_new(guint8, n);
    memset(self->tile_rings, 0, sizeof self->tile_rings);
    for (gsize i = 0; i < n; i++) {
        const double frequency = ec_plane_transform_get_radius(&self->transform, i);
        const gboolean is_whole = ec_plane_transform_resolves(&self->transform, frequency);
        self->band_of[i] = is_whole ? ec_find_ring(frequency, BANDS_AN_OCTAVE, N_BANDS) : N_BANDS;
        self->tile_rings[self->band_of[i]].weight++;
        self->tile_rings[self->band_of[i]].log_frequency += is_whole ? log(frequency) : 0;
    }
}

/* The mean of the powers at a rate and at its negative is |cosine part|^2 + |sine part|^2. */
static void close_block(EffcodeSpacetime *self)
{
    const gsize n = self->block.columns / 2, n_tiles = self->n_down * self->n_along;
    g_auto(EffcodeMatrix) parts = ec_matrix_reserve(self->waves.rows, self->block.columns);
    g_autofree double *powers = g_new0(double, n *EFFCODE_N_RATES);
    for (gsize tile = 0; tile < n_tiles; tile++) {
        ec_multiply(
            parts, self->waves,
            effcode_matrix_rows(self->block, tile * EFFCODE_BLOCK_FRAMES, EFFCODE_BLOCK_FRAMES),
            EC_AS_THEY_ARE);
        for (gsize row = 0; row < parts.rows; row++)
            ec_tally_kernels()->add_powers(powers + row / 2 * n, effcode_matrix_row(parts, row), n);
    }
    if (!isfinite(ec_sum_weights(powers, n * EFFCODE_N_RATES)))
        return;
    for (gsize i = 0; i < n; i++) {
        for (gsize rate = 0; rate < EFFCODE_N_RATES && self->band_of[i] < N_BANDS; rate++)
            self->sums[self->band_of[i]][rate] += powers[rate * n + i];
    }
    for (gsize b = 0; b < N_BANDS; b++) {
        self->rings[b].weight += (double)n_tiles * self->tile_rings[b].weight;
        self->rings[b].log_frequency += (double)n_tiles * self->tile_rings[b].log_frequency;
    }
}

void effcode_spacetime_feed(EffcodeSpacetime *self, EffcodeMatrix frame, gboolean is_break)
{
    const gboolean is_small = MIN(frame.rows, frame.columns) < EFFCODE_LEAST_SPECTRUM_SIDE;
    if (is_break || is_small)
        self->n_frames = 0;
    if (is_small)
        return;
    if (frame.rows != self->rows || frame.columns != self->columns)
        prepare_block(self, frame);
    for (gsize tile = 0; tile < self->n_down * self->n_along; tile++) {
        ec_plane_transform_run(&self->transform,
                               ec_plane_transform_find_tile(&self->transform, frame, self->n_down,
                                                            self->n_along, tile));
        memcpy(effcode_matrix_row(self->block, tile * EFFCODE_BLOCK_FRAMES + self->n_frames),
               self->transform.spectrum, self->block.columns * sizeof(float));
    }
    self->n_frames = (self->n_frames + 1) % EFFCODE_BLOCK_FRAMES;
    if (self->n_frames == 0)
        close_block(self);
}

void effcode_spacetime_forget(EffcodeSpacetime *self, double factor)
{
    for (gsize b = 0; b < N_BANDS; b++) {
        self->rings[b].weight *= factor;
        self->rings[b].log_frequency *= factor;
        ec_scale_weights(self->sums[b], factor, EFFCODE_N_RATES);
    }
}

/* In decibels a product is a sum, and the best is that of the means of the rows and the columns. */
static double measure_inseparability(const EffcodeSpacetimePowers *powers)
{
    const double n_bands = (double)powers->n_bands;
    const gsize n_rates = EFFCODE_N_RATES;
    double of_rate[EFFCODE_N_RATES] = {0}, levels[N_BANDS][EFFCODE_N_RATES], squares = 0;
    for (gsize b = 0; b < powers->n_bands; b++) {
        for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++)
            levels[b][rate] = 10 * log10(powers->power[b][rate]);
        const double mean = ec_sum_weights(levels[b], n_rates) / (double)n_rates;
        for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++) {
            levels[b][rate] -= mean;
            of_rate[rate] += levels[b][rate] / n_bands;
        }
    }
    for (gsize b = 0; b < powers->n_bands; b++) {
        for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++)
            squares += pow(levels[b][rate] - of_rate[rate], 2);
    }
    return powers->n_bands > 1 ? sqrt(squares / (n_bands * (double)n_rates)) : NAN;
}

EffcodeSpacetimePowers effcode_spacetime_get(const EffcodeSpacetime *self)
{
    EffcodeSpacetimePowers powers = {0};
    double total = 0;
    for (gsize b = N_BANDS; b-- > 0;) {
        const EcRing ring = self->rings[b];
        if (!(ring.weight > 0))
            continue;
        const double least = LEAST_SHARE * ec_sum_weights(self->sums[b], EFFCODE_N_RATES);
        for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++) {
            powers.power[powers.n_bands][rate] = fmax(self->sums[b][rate], least) / ring.weight;
            powers.temporal[rate] += fmax(self->sums[b][rate], least);
        }
        powers.frequency[powers.n_bands++] = exp(ring.log_frequency / ring.weight);
        total += ring.weight;
    }
    double rates[EFFCODE_N_RATES];
    for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++) {
        double column[N_BANDS];
        rates[rate] = (double)rate;
        for (gsize b = 0; b < powers.n_bands; b++)
            column[b] = powers.power[b][rate];
        powers.temporal[rate] /= total;
        powers.exponents[rate] =
            ec_fit_power_law(powers.frequency, column, NULL, powers.n_bands).exponent;
    }
    powers.temporal_exponent =
        ec_fit_power_law(rates + 2, powers.temporal + 2, NULL, EFFCODE_N_RATES - 2).exponent;
    powers.inseparability = measure_inseparability(&powers);
    return powers;
}
