/* Which of some separated sources speak: the rule, and a detector that applies it as sound comes.
 */
#pragma once

#include "stats/voice-levels.h"

/* Seconds. */
#define EC_ECHO_DURATION 0.3  /* for which a loud sound accounts for faint ones after it */
#define EC_LONGEST_PAUSE 0.35 /* within a turn */

/* Powers in the bands of the voice, for one channel at one time. */
typedef struct {
    float own; /* these two are the voice levels, over about a syllable */
    float total;
    float noise;   /* its total when it is quiet */
    float loudest; /* the most that it has had of its own */
    float others;  /* the greatest total that another channel has just had */
} EcSpeechEvidence;

gboolean ec_is_speech(EcSpeechEvidence evidence);

typedef struct EcSpeaking EcSpeaking;

/* For up to 32 channels. */
EcSpeaking *ec_speaking_new(guint rate, guint n_channels);
void ec_speaking_free(EcSpeaking *self);

/* Takes [n_channels, n] finite samples, without allocating. Bit c of the result is set if channel c
 * was in a turn at any time in them, as far as the sound up to that time shows. */
guint32 ec_speaking_feed(EcSpeaking *self, EffcodeMatrix frames);
