/* Matrices as grey images.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

/* Stretches `from` over `to`: linear between samples, and averaged over them where it shrinks. */
EFFCODE_API void effcode_resample(EffcodeMatrix to, EffcodeMatrix from);

typedef struct {
    const float *signal;
    float gain;
} EffcodeTerm;

/* to[i] = the sum over the terms of gain * signal[i], for i below `n`. `to` may be one of them. */
EFFCODE_API void effcode_add_terms(float *to, const EffcodeTerm *terms, gsize n_terms, gsize n);

/* to[r, c] is the sum of `kernel` times the part of `from` whose top left is at (r, c). So `from`
 * is larger than `to` by the kernel's size less 1. */
EFFCODE_API void effcode_correlate(EffcodeMatrix to, EffcodeMatrix from, EffcodeMatrix kernel);

G_END_DECLS
