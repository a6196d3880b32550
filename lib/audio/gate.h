/* Tells sound from silence, so that a learner forgets nothing while there is nothing to learn. */
#pragma once

#include <effcode/matrix.h>

/* Running moments of the logarithm of the power, which no click can move far. */
typedef struct {
    double seconds; /* that they cover */
    double mean;
    double mean_square;
} EcLoudness;

typedef struct {
    double rate; /* Hz */
    EcLoudness sound;
    EcLoudness silence; /* since the last sound */
    double paused;      /* seconds since then */
} EcGate;

static inline EcGate ec_gate_new(guint rate)
{
    return (EcGate){.rate = rate};
}

/* Whether to learn from `block`, [n_channels, some milliseconds], which stands for `n_frames` of
 * the stream. Sound passes, and so do the short pauses that belong to it. Silence is whatever stays
 * constant, or stays steady 30 dB under the usual level. */
gboolean ec_gate_admits(EcGate *self, EffcodeMatrix block, gsize n_frames);
