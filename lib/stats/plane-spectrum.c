#include "stats/plane-spectrum.h"

#include <string.h>

#include "stats/binning.h"

static gsize count_sums(const EcPlaneSpectrum *self)
{
    return self->transform.rows * self->transform.n_kept;
}

EcPlaneSpectrum *ec_plane_spectrum_new(gsize rows, gsize columns, double taper)
{
    EcPlaneSpectrum *self = g_new0(EcPlaneSpectrum, 1);
    self->transform = ec_plane_transform_new(rows, columns, taper);
    self->sums = g_new0(double, count_sums(self));
    return self;
}

void ec_plane_spectrum_free(EcPlaneSpectrum *self)
{
    ec_plane_transform_clear(&self->transform);
    g_free(self->sums);
    g_free(self);
}

void ec_plane_spectrum_add(EcPlaneSpectrum *self, EffcodeMatrix patch)
{
    ec_plane_transform_run(&self->transform, patch);
    ec_tally_kernels()->add_powers(self->sums, self->transform.spectrum, count_sums(self));
    self->weight++;
}

void ec_plane_spectrum_feed(EcPlaneSpectrum *self, EffcodeMatrix patches)
{
    const gsize rows = self->transform.rows, columns = self->transform.columns;
    for (gsize p = 0; p < patches.rows; p++)
        ec_plane_spectrum_add(
            self, (EffcodeMatrix){effcode_matrix_row(patches, p), rows, columns, columns});
}

void ec_plane_spectrum_forget(EcPlaneSpectrum *self, double factor)
{
    if (factor > 0)
        ec_scale_weights(self->sums, factor, count_sums(self));
    else
        memset(self->sums, 0, count_sums(self) * sizeof *self->sums);
    self->weight *= factor;
}

EffcodeMatrix64 ec_plane_spectrum_get(const EcPlaneSpectrum *self)
{
    const gsize rows = self->transform.rows, n_kept = self->transform.n_kept;
    const EffcodeMatrix64 powers = effcode_matrix64_new(rows, self->transform.columns);
    for (gsize y = 0; y < rows && self->weight > 0; y++) {
        for (gsize x = 0; x < powers.columns; x++) {
            const gsize index =
                x < n_kept ? y * n_kept + x : (rows - y) % rows * n_kept + powers.columns - x;
            effcode_matrix64_row(powers, y)[x] = self->sums[index] / self->weight;
        }
    }
    return powers;
}
