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
    EC_CHANNEL_BROKEN,  /* dead for part of the time, and the others are enough */
    EC_N_CHANNEL_KINDS
} EcChannelKind;

/* Channels are numbered as the rows that were screened. In a mask, channel c is bit c. */
typedef struct {
    guint32 usable;
    EcChannelKind kinds[EFFCODE_MAX_CHANNELS];
    guint32 origins[EFFCODE_MAX_CHANNELS]; /* what a copy or a mixdown was made from */
} EcScreening;

/* Screens `samples`, [n_channels, n], which are finite, in one quick pass. What is too short or too
 * silent to judge counts as usable. */
EcScreening ec_screen(EffcodeMatrix samples, guint rate);

/* Screens a stream, stretch by stretch. A finding stands until sound contradicts it. And channels
 * that have once differed are never copies or mixdowns again, though they look it while one talker
 * of a mix without delay speaks alone. */
typedef struct {
    guint rate;
    guint n_channels;
    guint n_needed; /* a doubtful finding is acted on only if it leaves this many */
    guint n_wanted; /* and a broken channel is left out only if that leaves this many */
    EcScreening found;
    gboolean has_heard;                  /* anything but constants */
    gboolean has_proof;                  /* a second or two of lively sound */
    guint32 apart[EFFCODE_MAX_CHANNELS]; /* the channels that each has differed from */
    guint32 unmixed;                     /* those that have differed from sums of the others */
    gint64 broken_until[EFFCODE_MAX_CHANNELS]; /* the last time at which each was no microphone */
} EcScreener;

EcScreener ec_screener_new(guint n_channels, guint n_needed, guint n_wanted, guint rate);

/* Takes earlier findings, such as a model's, as proven. */
void ec_screener_assume(EcScreener *self, const EcScreening *found);

/* Updates `found` from `samples`, whose first column is at `time`. A channel that was dead after
 * the time `since` is broken, if it can be spared. */
void ec_screener_update(EcScreener *self, EffcodeMatrix samples, gint64 time, gint64 since);

/* A loop over the channels of a mask, which is read once. */
#define EC_EACH_CHANNEL(channel, mask)                                                             \
    for (guint32 channel##_left = (mask), (channel) = 0;                                           \
         channel##_left != 0 && ((channel) = __builtin_ctz(channel##_left), TRUE);                 \
         channel##_left &= channel##_left - 1)

static inline guint ec_count_channels(guint32 mask)
{
    return __builtin_popcount(mask);
}

/* The mask of the first `count` channels. */
static inline guint32 ec_all_channels(guint count)
{
    return (guint32)((G_GUINT64_CONSTANT(1) << count) - 1);
}

/* Writes the channels of a mask in rising order, and returns how many there are. */
static inline guint ec_list_channels(guint32 mask, guint *channels)
{
    guint count = 0;
    EC_EACH_CHANNEL (channel, mask)
        channels[count++] = channel;
    return count;
}
