/* Matrices as grey images.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

/* Stretches `from` over `to`: linear between samples, and averaged over them where it shrinks. */
EFFCODE_API void effcode_resample(EffcodeMatrix to, EffcodeMatrix from);

G_END_DECLS
