/* Each image is cut into as few tiles as stay within the cache, and their powers are summed in
 * rings of frequency. */
#include <effcode/spectrum.h>

#include "stats/plane-spectrum.h"
#include "stats/power-law.h"
#include "transform/fft.h"

#define LARGEST_TILE 400
#define BANDS_AN_OCTAVE 4
/* A longer taper would waste more of the tile. A shorter one would leak a steep spectrum's low
 * frequencies into the fit. */
#define TAPER 0.5
#define TAPER_LOSS 1.8 /* the factor by which it raises the variance of a band's power */

#define LEAST_CYCLES 4.0  /* in a tile; below it the window blurs the slope */
#define NOISE_MARGIN 30.0 /* rounding then adds 3% to the top band, and 0.02 to the exponent */
#define LEAST_FITTED 8    /* bands: with fewer above the noise, all are taken */
#define MISFIT_ROUNDS 3

typedef struct {
    EcRing ring;
    double power;
    double resolved; /* the part of the weight whose tiles hold LEAST_CYCLES of it */
} Band;

struct EffcodeSpectrum {
    Band bands[EFFCODE_MAX_BANDS]; /* the highest first */
    double n_images;
    gsize next_tile;

    /* For the size of the last tile. */
    EcPlaneSpectrum *plane;
    guint8 *band_of; /* each frequency's */
    EcRing rings[EFFCODE_MAX_BANDS + 1];
};

EffcodeSpectrum *effcode_spectrum_new(void)
{
    return g_new0(EffcodeSpectrum, 1);
}

static void drop_plane(EffcodeSpectrum *self)
{
    g_clear_pointer(&self->plane, ec_plane_spectrum_free);
    g_clear_pointer(&self->band_of, g_free);
}

void effcode_spectrum_free(EffcodeSpectrum *self)
{
    drop_plane(self);
    g_free(self);
}

static void prepare_plane(EffcodeSpectrum *self, gsize rows, gsize columns)
{
    if (self->plane != NULL && self->plane->transform.rows == rows &&
        self->plane->transform.columns == columns)
        return;
    drop_plane(self);
    self->plane = ec_plane_spectrum_new(rows, columns, TAPER);
    const EcPlaneTransform *transform = &self->plane->transform;
    self->band_of = g_new(guint8, rows * transform->n_kept);
    for (gsize band = 0; band < G_N_ELEMENTS(self->rings); band++)
        self->rings[band] = (EcRing){0};
    for (gsize i = 0; i < rows * transform->n_kept; i++) {
        const double frequency = ec_plane_transform_get_radius(transform, i);
        /* The lower half of the first column mirrors the upper. */
        const gboolean is_twin = i % transform->n_kept == 0 && 2 * (i / transform->n_kept) > rows;
        const guint band = is_twin || !ec_plane_transform_resolves(transform, frequency)
                               ? EFFCODE_MAX_BANDS
                               : ec_find_ring(frequency, BANDS_AN_OCTAVE, EFFCODE_MAX_BANDS);
        self->band_of[i] = band;
        self->rings[band].weight++;
        self->rings[band].log_frequency += i > 0 ? log(frequency) : 0;
    }
}

static void collect_bands(EffcodeSpectrum *self)
{
    const double n_tiles = self->plane->weight;
    const EcPlaneTransform *transform = &self->plane->transform;
    double sums[EFFCODE_MAX_BANDS + 1] = {0};
    for (gsize i = 0; i < transform->rows * transform->n_kept; i++)
        sums[self->band_of[i]] += self->plane->sums[i];

    const double side = (double)MIN(transform->rows, transform->columns);
    const double lowest = fmin(LEAST_CYCLES / side, 0.125);
    for (gsize b = 0; b < EFFCODE_MAX_BANDS; b++) {
        const EcRing ring = self->rings[b];
        Band *band = &self->bands[b];
        if (ring.weight == 0 || !isfinite(sums[b]))
            continue;
        band->ring.weight += n_tiles * ring.weight;
        band->ring.log_frequency += n_tiles * ring.log_frequency;
        band->power += sums[b];
        if (ring.log_frequency >= ring.weight * log(lowest))
            band->resolved += n_tiles * ring.weight;
    }
}

void effcode_spectrum_feed(EffcodeSpectrum *self, EffcodeMatrix image, gsize budget)
{
    if (MIN(image.rows, image.columns) < EFFCODE_LEAST_SPECTRUM_SIDE)
        return;
    const gsize n_down = (image.rows - 1) / LARGEST_TILE + 1;
    const gsize n_along = (image.columns - 1) / LARGEST_TILE + 1;
    const gsize rows = ec_fft_size_within(image.rows / n_down);
    const gsize columns = ec_fft_size_within(image.columns / n_along);
    const gsize n_tiles = n_down * n_along;
    const gsize n_read = CLAMP(budget / (rows * columns), 1, n_tiles);

    prepare_plane(self, rows, columns);
    ec_plane_spectrum_forget(self->plane, 0);
    for (gsize i = 0; i < n_read; i++) {
        self->next_tile = (self->next_tile + 1) % n_tiles;
        ec_plane_spectrum_add(self->plane,
                              ec_plane_transform_find_tile(&self->plane->transform, image, n_down,
                                                           n_along, self->next_tile));
    }
    collect_bands(self);
    self->n_images += (double)n_read / (double)n_tiles;
}

void effcode_spectrum_forget(EffcodeSpectrum *self, double factor)
{
    for (gsize b = 0; b < EFFCODE_MAX_BANDS; b++) {
        const Band old = self->bands[b];
        self->bands[b] = (Band){{old.ring.weight * factor, old.ring.log_frequency * factor},
                                old.power * factor,
                                old.resolved * factor};
    }
    self->n_images *= factor;
}

/* A band's log power strays from the line by chance, with the variance in `chance`, and by a misfit
 * that is the same for all. The weights allow for both. So a true power law is fitted by its many
 * high frequencies, as exactly as can be, and a natural spectrum evenly over its octaves. */
static EcPowerLaw fit_exponent(const double *frequency, const double *power, const double *chance,
                               gsize n)
{
    EcPowerLaw law = {0};
    double misfit = 0;
    for (guint round = 0; round <= MISFIT_ROUNDS; round++) {
        double weights[EFFCODE_MAX_BANDS], excess = 0, total = 0;
        for (gsize i = 0; i < n; i++)
            weights[i] = 1 / (chance[i] + misfit);
        law = ec_fit_power_law(frequency, power, weights, n);
        for (gsize i = 0; i < n; i++) {
            const double miss = log(power[i]) - law.log_gain + law.exponent * log(frequency[i]);
            excess += weights[i] * (miss * miss - chance[i]);
            total += weights[i];
        }
        misfit = fmax(excess / total, 0);
    }
    return law;
}

EffcodePowerCurve effcode_spectrum_get(const EffcodeSpectrum *self, double noise)
{
    EffcodePowerCurve curve = {0};
    double chance[EFFCODE_MAX_BANDS];
    for (gsize b = EFFCODE_MAX_BANDS; b-- > 0;) {
        const Band band = self->bands[b];
        if (!(band.ring.weight > 0))
            continue;
        curve.frequency[curve.n_bands] = exp(band.ring.log_frequency / band.ring.weight);
        curve.power[curve.n_bands] = band.power / band.ring.weight;
        /* That of one image, since the frames of a film repeat each other. */
        chance[curve.n_bands++] = TAPER_LOSS * self->n_images / band.ring.weight;
        if (band.resolved < band.ring.weight / 2)
            curve.first = curve.n_bands;
    }
    curve.end = curve.n_bands;
    while (curve.end > curve.first && curve.power[curve.end - 1] < NOISE_MARGIN * noise)
        curve.end--;
    if (curve.end - curve.first < LEAST_FITTED)
        curve.end = curve.n_bands;

    const EcPowerLaw law = fit_exponent(curve.frequency + curve.first, curve.power + curve.first,
                                        chance + curve.first, curve.end - curve.first);
    curve.exponent = law.exponent;
    curve.gain = exp(law.log_gain);
    return curve;
}
