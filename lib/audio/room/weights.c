/* How much each frame counts in a fit: the more, the quieter its source is there. */
#include "audio/room/fit.h"

#include <string.h>

#include "kernels/rows.h"
#include "kernels/variance.h"

/* A source's variance is its own power nearby, plus these shares: of its level times its activity
 * over the band; of all outputs' recent power, as that much leaks; and of all outputs' level. */
#define BAND_SHARE 0.05F
#define LEAK_SHARE 0.01F

/* The power of the variance by which frames are divided. A source is a little less sparse than its
 * estimate; the background is taken to be steady. */
#define SPARSENESS 0.85F

/* What is left of the recent power after a frame: about a room's reverberation. */
#define RECENT_DECAY 0.8F

void ec_fit_find_recent_power(const EcFit *self)
{
    const EcBand *band = &self->band;
    memset(self->recent.data, 0, self->recent.rows * self->recent.stride * sizeof(float));
    for (gsize row = 0; row < band->power.rows; row++)
        ec_row_kernels()->add_scaled(effcode_matrix_row(self->recent, row % EC_BAND_SLICES),
                                     effcode_matrix_row(band->power, row),
                                     LEAK_SHARE * (1 - RECENT_DECAY), self->recent.columns);
    for (gsize t = 1; t < self->recent.columns; t++) {
        for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
            float *recent = effcode_matrix_row(self->recent, slice);
            recent[t] += RECENT_DECAY * recent[t - 1];
        }
    }
}

static void weigh_frames(const EcFit *self, guint n, float floor)
{
    const EcBand *band = &self->band;
    const gsize n_frames = band->scene->n_frames;
    const float *levels = effcode_matrix_row(band->levels, n);
    float *activity = effcode_matrix_row(self->scratch, EC_FIT_FRAMES);

    memset(activity, 0, n_frames * sizeof(float));
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++)
        ec_row_kernels()->add_scaled(activity, ec_band_row(band->power, n, slice),
                                     BAND_SHARE / EC_BAND_SLICES / (levels[slice] + EC_FIT_TINY),
                                     n_frames);
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        float all_levels = EC_FIT_TINY;
        for (guint k = 0; k < band->n_outputs; k++)
            all_levels += effcode_matrix_row(band->levels, k)[slice];
        const EcSliceVariance variance = {
            .power = {ec_band_row(band->power, n, slice > 0 ? slice - 1 : slice),
                      ec_band_row(band->power, n, slice),
                      ec_band_row(band->power, n, MIN(slice + 1, EC_BAND_SLICES - 1))},
            .activity = activity,
            .leak = effcode_matrix_row(self->recent, slice),
            .heard = band->scene->heard.data,
            .level = levels[slice] + 1e-6F * all_levels,
            .floor = floor * all_levels,
            .exponent = n < self->job->how->n_sources ? SPARSENESS : 0,
        };
        float *weights = ec_band_row(self->weights, n, slice);
        ec_variance_kernels()->weigh(weights, &variance, n_frames);
        for (guint k = 0; k < band->n_outputs; k++)
            ec_fit_curvatures(self, n, k)[slice] =
                ec_row_kernels()->dot(weights, ec_band_row(band->power, k, slice), n_frames);
    }
}

void ec_fit_weigh(const EcFit *self, float floor)
{
    for (guint n = 0; n < self->band.n_outputs; n++)
        weigh_frames(self, n, floor);
}
