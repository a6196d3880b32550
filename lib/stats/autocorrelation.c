/* Squared differences stand in for products: they lose no digits to the mean, and need not know it.
 */
#include <effcode/spectrum.h>

#include <math.h>

#include "stats/binning.h"

#define RUN 8192 /* floats that are summed as floats */

guint effcode_autocorrelation_get_lag(guint index)
{
    return index == 0 ? 1 : (2U + (index + 1) % 2) << (index - 1) / 2;
}

static void add_pairs(EffcodeAutocorrelation *self, EffcodeDirection direction, guint index,
                      const float *from, gsize offset, gsize n, double weight)
{
    for (gsize i = 0; i < n; i += RUN) {
        const gsize count = MIN(n - i, RUN);
        const double squares = ec_tally_kernels()->distance(from + i, from + i + offset, count);
        if (isfinite(squares)) {
            self->squares[direction][index] += weight * squares;
            self->weights[direction][index] += weight * (double)count;
        }
    }
}

void effcode_autocorrelation_feed(EffcodeAutocorrelation *self, const EffcodeFeature *feature,
                                  gsize first, gsize step)
{
    const EffcodeMatrix image = effcode_feature_as_image(feature);
    /* The rows of a series of samples are short, so they are taken as one. */
    const gsize n_joined = feature->layout.columns == 1 && step == 1 ? image.rows : 1;
    for (gsize r = first; r < image.rows; r += step * n_joined) {
        const float *row = effcode_matrix_row(image, r);
        for (guint i = 0; i < EFFCODE_N_LAGS; i++) {
            const gsize lag = effcode_autocorrelation_get_lag(i);
            const gsize offset = lag * feature->layout.channels;
            if (offset < image.columns)
                add_pairs(self, EFFCODE_ALONG_ROWS, i, row, offset, image.columns - offset,
                          (double)step);
            if (r + lag < image.rows)
                add_pairs(self, EFFCODE_DOWN_COLUMNS, i, row, lag * image.stride,
                          MIN(n_joined, image.rows - r - lag) * image.columns, (double)step);
        }
    }
}

void effcode_autocorrelation_forget(EffcodeAutocorrelation *self, double factor)
{
    for (gsize direction = 0; direction < G_N_ELEMENTS(self->squares); direction++) {
        ec_scale_weights(self->squares[direction], factor, EFFCODE_N_LAGS);
        ec_scale_weights(self->weights[direction], factor, EFFCODE_N_LAGS);
    }
}

double effcode_autocorrelation_get(const EffcodeAutocorrelation *self, EffcodeDirection direction,
                                   guint index, double variance)
{
    const double unit = 2 * variance * self->weights[direction][index];
    return unit > 0 ? fmax(1 - self->squares[direction][index] / unit, -1) : NAN;
}
