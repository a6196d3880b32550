/* Draws from distributions.
 *
 * Thread safety: one thread at a time per GRand. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

/* Gaussian, of zero mean and unit variance. */
EFFCODE_API double effcode_random_normal(GRand *rand);

G_END_DECLS
