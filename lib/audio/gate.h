/* Tells sound from silence, so that a learner forgets nothing while there is nothing to learn. */
#pragma once

#include <effcode/matrix.h>

typedef struct {
    double rate;   /* Hz */
    double heard;  /* seconds that `level` covers */
    double level;  /* the running mean of the logarithm of the power, which no click can raise */
    double paused; /* seconds since the last sound */
} EcGate;

static inline EcGate ec_gate_new(guint rate)
{
    return (EcGate){.rate = rate};
}

/* Whether to learn from `block`, [n_channels, some milliseconds], which stands for `n_frames` of
 * the stream. Sound passes, and so do the short pauses that belong to it. Silence is whatever stays
 * constant, or 30 dB under the usual level. */
gboolean ec_gate_admits(EcGate *self, EffcodeMatrix block, gsize n_frames);
