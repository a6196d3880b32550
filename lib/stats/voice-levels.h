/* What a spectrogram notes frame by frame for activity.c, since merged columns no longer show it.
 * All are powers summed over the bands of the voice. */
#pragma once

#include <effcode/spectrogram.h>

typedef enum {
    EC_VOICE_TOTAL,
    EC_VOICE_OWN, /* in the bands where no other channel has just been much stronger */
    EC_N_VOICE_LEVELS,
} EcVoiceLevel;

/* A view of [columns, EC_N_VOICE_LEVELS]. */
EffcodeMatrix ec_spectrogram_get_voice_levels(const EffcodeSpectrogram *self, guint channel);

/* The total in the channel's quiet frames, leaving out those where every channel is silent. */
float ec_spectrogram_get_noise_floor(const EffcodeSpectrogram *self, guint channel);
