/* Tells microphones from channels that add nothing to them: dead ones, copies, mixdowns and noise.
 * docs/microphones.md has the rules. */
#pragma once

#include <effcode/audio-stream.h>
#include <effcode/matrix.h>

typedef enum {
    EC_CHANNEL_USABLE,
    EC_CHANNEL_DEAD,    /* constant, or only dither or faint hiss */
    EC_CHANNEL_COPY,    /* of another, perhaps scaled, inverted, delayed or rounded */
    EC_CHANNEL_MIXDOWN, /* a sum of others with equal weights */
    EC_CHANNEL_NOISE,   /* steady, and unrelated to the others */
} EcChannelKind;

/* Channels are numbered as the rows that were screened. In a mask, channel c is bit c. */
typedef struct {
    guint32 usable;
    EcChannelKind kinds[EFFCODE_MAX_CHANNELS];
    guint32 origins[EFFCODE_MAX_CHANNELS]; /* what a copy or a mixdown was made from */
} EcScreening;

/* Screens `samples`, [n_channels, n], which are finite. It reads a bounded sample of them, so the
 * time does not grow with n. What is too short or too silent to judge counts as usable. */
EcScreening ec_screen(EffcodeMatrix samples, guint rate);

/* Writes the channels of a mask in rising order, and returns how many there are. */
static inline guint ec_list_channels(guint32 mask, guint *channels)
{
    guint count = 0;
    for (; mask != 0; mask &= mask - 1)
        channels[count++] = __builtin_ctz(mask);
    return count;
}
