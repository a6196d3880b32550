#include "vision/equaliser.h"

#include <math.h>

/* Bins are narrowest about zero, where a whitened image has its peak. Half lie within this. */
#define KNEE 0.25F
#define N_SAMPLES 16384

/* From 0 to EC_EQUALISER_BINS. Zero is in the middle of a bin, so that it stays zero even where it
 * is the commonest value. */
static inline float locate(float value)
{
    return (value / (fabsf(value) + KNEE) + 1) * ((EC_EQUALISER_BINS - 1) / 2.0F);
}

void ec_equaliser_observe(EcEqualiser *self, EffcodeMatrix image, double retention,
                          double deviation)
{
    const gsize n_pixels = image.rows * image.columns;
    double total = 0;
    for (gsize bin = 0; bin < EC_EQUALISER_BINS; bin++)
        self->counts[bin] *= retention;
    for (gsize i = 0; i < n_pixels; i += n_pixels / N_SAMPLES | 1) {
        const float value = effcode_matrix_row(image, i / image.columns)[i % image.columns];
        self->counts[(gsize)locate(value)]++;
    }
    for (gsize bin = 0; bin < EC_EQUALISER_BINS; bin++)
        total += self->counts[bin];

    double below = 0;
    for (gsize bin = 0; bin < G_N_ELEMENTS(self->curve); bin++) {
        self->curve[bin] = (float)((below / total - 0.5) * sqrt(12) * deviation);
        below += bin < EC_EQUALISER_BINS ? self->counts[bin] : 0;
    }
}

void ec_equaliser_apply(const EcEqualiser *self, EffcodeMatrix image)
{
    for (gsize r = 0; r < image.rows; r++) {
        float *row = effcode_matrix_row(image, r);
        for (gsize c = 0; c < image.columns; c++) {
            const float place = locate(row[c]);
            const int bin = (int)place;
            row[c] =
                self->curve[bin] + (place - (float)bin) * (self->curve[bin + 1] - self->curve[bin]);
        }
    }
}
