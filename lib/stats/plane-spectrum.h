/* The running power spectrum of square patches of images, each under a Hann window. */
#pragma once

#include <effcode/matrix64.h>

typedef struct EcPlaneSpectrum EcPlaneSpectrum;

EcPlaneSpectrum *ec_plane_spectrum_new(gsize size);
void ec_plane_spectrum_free(EcPlaneSpectrum *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcPlaneSpectrum, ec_plane_spectrum_free)

/* Takes [n, size * size]. Each patch's mean is left out. */
void ec_plane_spectrum_feed(EcPlaneSpectrum *self, EffcodeMatrix patches);

/* Multiplies the weight of all that was fed so far by `factor`. */
void ec_plane_spectrum_forget(EcPlaneSpectrum *self, double factor);

/* Allocates [size, size], in the order of a transform. White noise has its variance everywhere. */
EffcodeMatrix64 ec_plane_spectrum_get(const EcPlaneSpectrum *self);
