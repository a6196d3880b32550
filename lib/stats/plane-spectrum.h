/* The running power spectrum of patches of images, each under a window and less its mean. */
#pragma once

#include <effcode/matrix64.h>

#include "stats/plane-transform.h"

typedef struct {
    EcPlaneTransform transform;
    double *sums; /* [rows][n_kept] of the powers */
    double weight;
} EcPlaneSpectrum;

EcPlaneSpectrum *ec_plane_spectrum_new(gsize rows, gsize columns, double taper);
void ec_plane_spectrum_free(EcPlaneSpectrum *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcPlaneSpectrum, ec_plane_spectrum_free)

/* Takes [rows, columns]. */
void ec_plane_spectrum_add(EcPlaneSpectrum *self, EffcodeMatrix patch);

/* Takes [n, rows * columns]. */
void ec_plane_spectrum_feed(EcPlaneSpectrum *self, EffcodeMatrix patches);

/* Multiplies the weight of all that was fed so far by `factor`. With 0 it starts afresh. */
void ec_plane_spectrum_forget(EcPlaneSpectrum *self, double factor);

/* Allocates [rows, columns], in the order of a transform. White noise has its variance everywhere.
 */
EffcodeMatrix64 ec_plane_spectrum_get(const EcPlaneSpectrum *self);
