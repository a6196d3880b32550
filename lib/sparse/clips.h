/* A memory of small square clips of the stream, and an eye that wanders over them.
 *
 * A static camera shows little motion, and mostly upright edges. Seen through an eye that drifts
 * and is tilted, the same scene has every orientation and direction. */
#pragma once

#include <effcode/feature.h>

typedef struct {
    guint size;     /* of the patches that the eye sees */
    guint n_frames; /* in a clip */
    gsize n_bytes;  /* for all clips, about */
    double memory;  /* seconds; may be INFINITY */
    guint32 seed;
} EcClipsParams;

typedef struct EcClips EcClips;

EcClips *ec_clips_new(const EcClipsParams *params);
void ec_clips_free(EcClips *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcClips, ec_clips_free)

/* Recording. These two may run beside ec_clips_view(). */

/* Adds a frame of one channel, which lasts `seconds`, to the take: the clips that are being made.
 * `is_adapted` says that it was whitened in time. */
void ec_clips_record(EcClips *self, const EffcodeFeature *frame, double seconds,
                     gboolean is_adapted);

/* Completes the take early, at a break in the signal. Its last frame is held still. */
void ec_clips_cut(EcClips *self);

typedef enum {
    EC_TAKE_NONE, /* none is complete */
    EC_TAKE_BLANK,
    EC_TAKE_FROZEN,
    EC_TAKE_LIVELY,
} EcTake;

/* Moves a complete take into the memory, unless it is duller than `least`. Says what it was like.
 */
EcTake ec_clips_keep(EcClips *self, EcTake least);

gsize ec_clips_count(const EcClips *self);

/* Fills `patches`, [n_frames, size * size], with what the eye sees of a random clip. It drifts by
 * `drift` pixels a frame on average; at 0 it is also upright. There must be a clip. Any number of
 * threads may view at once. */
void ec_clips_view(const EcClips *self, EffcodeMatrix patches, double drift, guint32 seed);
