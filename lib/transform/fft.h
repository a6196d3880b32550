/* Fourier transforms, by FFTW. */
#pragma once

#include <glib.h>

/* A pair of plans. They last as long as the process, and any number of threads may use them. */
typedef struct EcFft EcFft;

/* The least size from `least` on that transforms quickly. It is at most a third more. */
gsize ec_fft_good_size(gsize least);

/* The least multiple of `step` from `least` on that has no other prime factors than 2, 3 and 5. For
 * a size that is to last the same time at any rate; it may transform half as quickly. */
gsize ec_fft_near_size(double least, gsize step);

/* The greatest size from 1 to `most` that has no other prime factors than those. */
gsize ec_fft_size_within(gsize most);

/* The plans for a real signal of `size` points, which must be even. */
const EcFft *ec_fft_get(gsize size);

/* The plans for a complex signal. It and its spectrum are both [size][re, im]. */
const EcFft *ec_fft_get_complex(gsize size);

/* The plans for a complex image. It and its spectrum are both [rows][columns][re, im], and `size`
 * is their product. */
const EcFft *ec_fft_get_plane(gsize rows, gsize columns);

/* The plans for a real image, [rows][columns], whose spectrum is [rows][columns / 2 + 1][re, im].
 */
const EcFft *ec_fft_get_real_plane(gsize rows, gsize columns);

/* Cycles a sample at an index of a complex spectrum: from 0 up, and from the middle on negative. */
static inline double ec_fft_frequency(gsize index, gsize size)
{
    return (double)index / (double)size - (2 * index >= size && index > 0);
}

/* `signal` is [size] and `spectrum` is [size / 2 + 1][re, im]; both are aligned as by
 * ec_floats_new(). Neither transform scales, so the two in turn multiply by `size`. The inverse
 * destroys `spectrum`. */
void ec_fft_forward(const EcFft *self, const float *signal, float *spectrum);
void ec_fft_inverse(const EcFft *self, float *spectrum, float *signal);
