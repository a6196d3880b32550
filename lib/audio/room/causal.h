/* Filters with little look-ahead that do nearly what filters with plenty do.
 *
 * Cutting off the taps that look too far ahead ruins a separation. But sound in a room is partly
 * predictable, so the remaining taps can stand in for them: they are fitted by least squares, with
 * the error measured at the output. */
#pragma once

#include "audio/filter-bank.h"
#include "core/workers.h"

/* The microphones' covariance at each frequency. */
typedef struct {
    gsize size; /* of the transform: a multiple of 32, and twice the taps to each side or more */
    guint n_mics;
    EffcodeMatrix matrices; /* [n_mics * n_mics, size / 2 + 16][re, im] */
} EcSoundField;

/* All zero. */
EcSoundField ec_sound_field_new(guint n_mics, gsize size);
void ec_sound_field_clear(EcSoundField *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcSoundField, ec_sound_field_clear)

void ec_sound_field_forget(const EcSoundField *self);

/* Adds those of `samples` times `gain`, [n_mics, n]. */
void ec_sound_field_add(const EcSoundField *self, EffcodeMatrix samples, float gain);

/* Where there are no samples: sets them to what would make the outputs of `filters` white. */
void ec_sound_field_infer(const EcSoundField *self, const EcFilterBank *filters);

typedef struct {
    const EcFilterBank *ideal;
    const EcSoundField *field;
    /* Filters that were learned from little sound can be wildly wrong for the next. So the fit also
     * allows for sound from elsewhere in the room, at `caution` times the power of what was heard,
     * and wants the sources to share that equally. */
    float caution;
    const guint *mics; /* at which each source is heard */
    guint n_steps;
} EcCausalFit;

/* Improves `causal`, which has taps of its own to start from, as a stand-in for as many of the
 * first outputs of the ideal filters. */
void ec_fit_causal(const EcFilterBank *causal, const EcCausalFit *how, EcWorkers *workers);
