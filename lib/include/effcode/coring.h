/* Two classic ways to take white Gaussian noise of deviation `sigma`, above 0, out of a grey image.
 * They are for study: effcode/denoiser.h is faster. `to` has the size of `from`, and is another
 * matrix.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

/* Lee's filter: each pixel shrinks towards the mean of the odd `size` by `size` around it, by the
 * noise's share of their variance. */
EFFCODE_API void effcode_wiener_locally(EffcodeMatrix to, EffcodeMatrix from, double sigma,
                                        guint size);

/* Simoncelli and Adelson's Bayesian coring. In each band of a steerable pyramid, of six
 * orientations and without subsampling, a response becomes its posterior mean under the generalised
 * Gaussian that has the band's variance and kurtosis. */
EFFCODE_API void effcode_core_steerable(EffcodeMatrix to, EffcodeMatrix from, double sigma);

G_END_DECLS
