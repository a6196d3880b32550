/* Two real patches share a complex transform, as its two parts. The power at a frequency and at its
 * negative then add up to twice the sum of theirs. */
#include "stats/plane-spectrum.h"

#include <math.h>

#include "transform/fft.h"

struct EcPlaneSpectrum {
    gsize size;
    EffcodeMatrix window; /* [1, size * size] */
    double window_sum;
    double window_energy;
    EffcodeMatrix planes; /* [signal, spectrum][size * size][re, im] */
    double *sums;         /* [size * size] */
    double weight;
};

EcPlaneSpectrum *ec_plane_spectrum_new(gsize size)
{
    EcPlaneSpectrum *self = g_new(EcPlaneSpectrum, 1);
    *self = (EcPlaneSpectrum){.size = size,
                              .window = effcode_matrix_new(1, size * size),
                              .planes = effcode_matrix_new(2, 2 * size * size),
                              .sums = g_new0(double, size *size)};
    for (gsize y = 0; y < size; y++) {
        for (gsize x = 0; x < size; x++) {
            const double root = sin(G_PI * ((double)y + 0.5) / (double)size) *
                                sin(G_PI * ((double)x + 0.5) / (double)size);
            self->window.data[y * size + x] = (float)(root * root);
            self->window_sum += root * root;
            self->window_energy += root * root * root * root;
        }
    }
    return self;
}

void ec_plane_spectrum_free(EcPlaneSpectrum *self)
{
    effcode_matrix_clear(&self->window);
    effcode_matrix_clear(&self->planes);
    g_free(self->sums);
    g_free(self);
}

/* Fills one part of the signal. `patch` may be NULL for zeros. */
static void take_patch(const EcPlaneSpectrum *self, float *part, const float *patch)
{
    const float *window = self->window.data;
    const gsize n = self->window.columns;
    double sum = 0;
    for (gsize i = 0; patch != NULL && i < n; i++)
        sum += window[i] * patch[i];
    const float mean = (float)(sum / self->window_sum);
    for (gsize i = 0; i < n; i++)
        part[2 * i] = patch != NULL ? window[i] * (patch[i] - mean) : 0;
}

void ec_plane_spectrum_feed(EcPlaneSpectrum *self, EffcodeMatrix patches)
{
    float *spectrum = effcode_matrix_row(self->planes, 1);
    for (gsize p = 0; p < patches.rows; p += 2) {
        take_patch(self, self->planes.data, effcode_matrix_row(patches, p));
        take_patch(self, self->planes.data + 1,
                   p + 1 < patches.rows ? effcode_matrix_row(patches, p + 1) : NULL);
        ec_fft_forward(ec_fft_get_plane(self->size, self->size), self->planes.data, spectrum);
        for (gsize i = 0; i < self->window.columns; i++)
            self->sums[i] +=
                spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1];
    }
    self->weight += (double)patches.rows;
}

void ec_plane_spectrum_forget(EcPlaneSpectrum *self, double factor)
{
    for (gsize i = 0; i < self->window.columns; i++)
        self->sums[i] *= factor;
    self->weight *= factor;
}

EffcodeMatrix64 ec_plane_spectrum_get(const EcPlaneSpectrum *self)
{
    const gsize n = self->size;
    const EffcodeMatrix64 powers = effcode_matrix64_new(n, n);
    for (gsize y = 0; y < n && self->weight > 0; y++) {
        for (gsize x = 0; x < n; x++)
            effcode_matrix64_row(powers, y)[x] =
                (self->sums[y * n + x] + self->sums[(n - y) % n * n + (n - x) % n]) /
                (2 * self->weight * self->window_energy);
    }
    return powers;
}
