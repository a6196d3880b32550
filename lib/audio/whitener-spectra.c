#include "audio/whitener-spectra.h"

#include "audio/taper.h"
#include "linear/algebra.h"
#include "stats/products.h"

#define FRAME_SECONDS 0.06
#define MAX_SIZE 4096
/* Frames that are summed at once, so that the products of each bin run along them. */
#define BATCH 32

struct EcCrossSpectra {
    EffcodeMatrix taper;
    EffcodeMatrix frame;    /* [n_channels, size] */
    EffcodeMatrix spectrum; /* [n_channels, size + 2] */
    /* [n_bins * 2 n_channels, BATCH]: in each bin v, the real parts and then the imaginary. */
    EffcodeMatrix batch;
    gsize n_batched;
    EffcodeMatrix64 sums; /* [n_bins * 2 n_channels, 2 n_channels]: of v v^T */
    double weight;        /* of the frames in those */
};

EcCrossSpectra *ec_cross_spectra_new(guint n_channels, guint rate)
{
    EcCrossSpectra *self = g_new(EcCrossSpectra, 1);
    const EffcodeMatrix taper = ec_taper_new(FRAME_SECONDS * rate, MAX_SIZE);
    const gsize n_rows = (taper.columns + 2) * n_channels;

    *self = (EcCrossSpectra){.taper = taper,
                             .frame = effcode_matrix_new(n_channels, taper.columns),
                             .spectrum = effcode_matrix_new(n_channels, taper.columns + 2),
                             .batch = effcode_matrix_new(n_rows, BATCH),
                             .sums = effcode_matrix64_new(n_rows, 2 * (gsize)n_channels)};
    return self;
}

void ec_cross_spectra_free(EcCrossSpectra *self)
{
    effcode_matrix_clear(&self->taper);
    effcode_matrix_clear(&self->frame);
    effcode_matrix_clear(&self->spectrum);
    effcode_matrix_clear(&self->batch);
    effcode_matrix64_clear(&self->sums);
    g_free(self);
}

gsize ec_cross_spectra_get_size(const EcCrossSpectra *self)
{
    return self->taper.columns;
}

gboolean ec_cross_spectra_settle(EcCrossSpectra *self)
{
    const gsize height = self->sums.columns;
    const EffcodeMatrix filled = effcode_matrix_columns(self->batch, 0, self->n_batched);

    for (gsize first = 0; first < filled.rows && filled.columns > 0; first += height) {
        const EffcodeMatrix bin = effcode_matrix_rows(filled, first, height);
        ec_correlate(bin, bin, effcode_matrix64_rows(self->sums, first, height));
    }
    self->weight += (double)self->n_batched;
    self->n_batched = 0;
    return self->weight > 0;
}

void ec_cross_spectra_forget(EcCrossSpectra *self, double factor)
{
    ec_cross_spectra_settle(self);
    ec_scale(self->sums, factor);
    self->weight *= factor;
}

void ec_cross_spectra_add(EcCrossSpectra *self, EffcodeMatrix samples, const double *mean)
{
    const gsize n = samples.rows;

    ec_subtract_means(samples, mean, self->frame);
    ec_taper_transform(self->taper, self->frame, self->spectrum);
    for (gsize c = 0; c < n; c++) {
        const float *parts = effcode_matrix_row(self->spectrum, c);
        for (gsize p = 0; p < self->spectrum.columns; p++)
            effcode_matrix_row(self->batch, p * n + c)[self->n_batched] = parts[p];
    }
    if (++self->n_batched == BATCH)
        ec_cross_spectra_settle(self);
}

/* For x = a + ib, x x^H = a a^T + b b^T + i (b a^T - a b^T). */
EffcodeMatrix64 ec_cross_spectra_get(const EcCrossSpectra *self, gsize bin, EffcodeMatrix64 axes)
{
    const gsize n = axes.rows, height = self->sums.columns;
    g_auto(EffcodeMatrix64) both = effcode_matrix64_new(2 * n, height);

    for (gsize part = 0; part < 2; part++)
        effcode_matrix64_copy(effcode_matrix64_columns(effcode_matrix64_rows(both, part * n, n),
                                                       part * axes.columns, axes.columns),
                              axes);
    const EffcodeMatrix64 form =
        ec_congruence(both, effcode_matrix64_rows(self->sums, bin * height, height));
    for (gsize r = 0; r < n; r++) {
        for (gsize c = 0; c < n; c++) {
            const double real = EC_AT(form, r, c) + EC_AT(form, n + r, n + c);
            const double imaginary = EC_AT(form, n + r, c) - EC_AT(form, r, n + c);
            EC_AT(form, r, c) = EC_AT(form, n + r, n + c) = real;
            EC_AT(form, n + r, c) = imaginary;
            EC_AT(form, r, n + c) = -imaginary;
        }
    }
    ec_scale(form, 0.5 / self->weight); /* the taper gives each part the whole variance */
    return form;
}
