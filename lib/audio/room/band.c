#include "audio/room/band.h"

#include <string.h>

#include "kernels/rows.h"

EcBand ec_band_new(const EcScene *scene, guint n_outputs)
{
    const gsize n_bins = (EC_BAND_SLICES + 1) * scene->hop;
    const gsize n_rows = (gsize)n_outputs * EC_BAND_SLICES;
    return (EcBand){.scene = scene,
                    .fft = ec_fft_get_complex(scene->n_frames),
                    .n_outputs = n_outputs,
                    .n_bins = n_bins,
                    .spectra = effcode_matrix_new(n_outputs, 2 * n_bins),
                    .frames = effcode_matrix_new(n_rows, 2 * scene->n_frames),
                    .power = effcode_matrix_new(n_rows, scene->n_frames),
                    .levels = effcode_matrix_new(n_outputs, EC_BAND_SLICES),
                    .scratch = effcode_matrix_new(1, 2 * scene->n_frames)};
}

void ec_band_clear(EcBand *self)
{
    effcode_matrix_clear(&self->spectra);
    effcode_matrix_clear(&self->frames);
    effcode_matrix_clear(&self->power);
    effcode_matrix_clear(&self->levels);
    effcode_matrix_clear(&self->scratch);
}

void ec_band_filter(const EcBand *self, gsize index, EffcodeMatrix responses)
{
    const EcScene *scene = self->scene;
    const gsize first = 2 * index * EC_BAND_HOPS * scene->hop;
    const gsize n_mics = scene->spectra.rows;

    memset(self->spectra.data, 0, self->n_outputs * self->spectra.stride * sizeof(float));
    for (gsize row = 0; row < self->n_outputs * n_mics; row++)
        ec_spline_kernels()->filter(
            &scene->interpolator, effcode_matrix_row(self->spectra, row / n_mics),
            effcode_matrix_row(scene->spectra, row % n_mics) + first,
            effcode_matrix_row(responses, row) + first / EC_RESPONSE_SPACING,
            self->n_bins / EC_RESPONSE_SPACING);
}

void ec_band_to_frames(const EcBand *self, const float *spectrum, gsize slice, float *frames)
{
    const EcScene *scene = self->scene;
    ec_row_kernels()->multiply(self->scratch.data, spectrum + 2 * slice * scene->hop,
                               scene->window.data, scene->window.columns);
    ec_fft_inverse(self->fft, self->scratch.data, frames);
}

void ec_band_add_frames(const EcBand *self, const float *frames, gsize slice, float *spectrum)
{
    const EcScene *scene = self->scene;
    ec_fft_forward(self->fft, frames, self->scratch.data);
    ec_row_kernels()->add_product(spectrum + 2 * slice * scene->hop, self->scratch.data,
                                  scene->window.data, scene->window.columns);
}

void ec_band_analyse(const EcBand *self)
{
    const gsize n_frames = self->scene->n_frames;
    for (guint output = 0; output < self->n_outputs; output++) {
        for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
            float *frames = ec_band_row(self->frames, output, slice);
            ec_band_to_frames(self, effcode_matrix_row(self->spectra, output), slice, frames);
            effcode_matrix_row(self->levels, output)[slice] =
                ec_row_kernels()->power(ec_band_row(self->power, output, slice), frames, n_frames) /
                (float)n_frames;
        }
    }
}
