/* Draws from distributions.
 *
 * Thread safety: one thread at a time per GRand. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

/* Gaussian, of zero mean and unit variance. */
EFFCODE_API double effcode_random_normal(GRand *rand);

/* Of zero mean and unit variance, with a density in proportion to exp(-|x / scale|^shape). A shape
 * of 1 is Laplace's and 2 is Gauss's; large ones approach the uniform. It is at least 0.05. */
EFFCODE_API double effcode_random_generalised_gaussian(GRand *rand, double shape);

/* With the density 1 / (pi (1 + x^2)). */
EFFCODE_API double effcode_random_cauchy(GRand *rand);

/* A count with this mean, from 0 to 1e12. The time does not grow with it. */
EFFCODE_API guint64 effcode_random_poisson(GRand *rand, double mean);

/* From any distribution, by the inverse of its CDF. `cumulative[i]` is the weight of bins 0 to i,
 * and the last is above 0. The result is in [0, n_bins), and even within each bin. */
EFFCODE_API double effcode_random_inverse_cdf(GRand *rand, const double *cumulative, gsize n_bins);

/* A point of unit length, with every direction as likely. */
EFFCODE_API void effcode_random_sphere(GRand *rand, double *point, gsize n_dimensions);

/* Allocates orthonormal rows, or columns if those are fewer, with every such matrix as likely. A
 * square one may also mirror. */
EFFCODE_API EffcodeMatrix64 effcode_random_rotation(GRand *rand, gsize rows, gsize columns);

/* Many draws at once, in vectors: even bits, and Gaussians as above, which reach 6.6. */
EFFCODE_API void effcode_random_fill_bits(GRand *rand, guint32 *to, gsize n);
EFFCODE_API void effcode_random_fill_normal(GRand *rand, float *to, gsize n);

G_END_DECLS
