/* The window under which the statistics of short-time spectra are taken. */
#pragma once

#include <effcode/matrix.h>

/* Allocates a Hann window, [1, size]. Its size is the first power of two from `wanted` on, but at
 * least 32 and at most `max_size`. It is scaled so that the real and imaginary parts of white
 * noise's spectrum each have the variance of its samples. */
EffcodeMatrix ec_taper_new(double wanted, gsize max_size);

/* Multiplies each row of `frames`, [n, size], by the window, and transforms it into that of
 * `spectra`, [n, size + 2]. Both are from effcode_matrix_new(). */
void ec_taper_transform(EffcodeMatrix taper, EffcodeMatrix frames, EffcodeMatrix spectra);
