/* Running cross-spectra of a few channels.
 *
 * A complex matrix X + iY travels in its real form [[X, -Y], [Y, X]]. Products, inverses and roots
 * of those are the real forms of the complex ones, so the real linear core serves for both. */
#pragma once

#include <effcode/matrix64.h>

typedef struct EcCrossSpectra EcCrossSpectra;

EcCrossSpectra *ec_cross_spectra_new(guint n_channels, guint rate);
void ec_cross_spectra_free(EcCrossSpectra *self);

/* Samples in a frame. There are size / 2 + 1 bins. */
gsize ec_cross_spectra_get_size(const EcCrossSpectra *self);

/* Multiplies the weight of the frames so far by `factor`. */
void ec_cross_spectra_forget(EcCrossSpectra *self, double factor);

/* Adds the frame `samples`, [n_channels, size], less `mean`, [n_channels]. */
void ec_cross_spectra_add(EcCrossSpectra *self, EffcodeMatrix samples, const double *mean);

/* Brings the frames that were added into the sums. Returns whether the sums hold any. */
gboolean ec_cross_spectra_settle(EcCrossSpectra *self);

/* Allocates the real form, [2 n, 2 n], of the settled cross-spectrum of `axes` times the channels,
 * where `axes` is [n, n_channels]. Its mean over all frequencies is their covariance. */
EffcodeMatrix64 ec_cross_spectra_get(const EcCrossSpectra *self, gsize bin, EffcodeMatrix64 axes);
