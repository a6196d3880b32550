/* An even sample of the patches in any number of frames, of which a third are held out.
 *
 * The held-out patches come from upright strips of their own, so they share no pixel with the rest.
 * Of samples, every third run of 16 is held out.
 *
 * Pictures get even noise of one 8-bit level, so that rounded and flat areas have a density. Then
 * they go through the transfer, and are scaled so that white is 255 above black.
 *
 * Thread safety: one thread at a time per set. */
#pragma once

#include <effcode/basis.h>
#include <effcode/scene-stats.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_SET_DIMENSIONS 1024

typedef struct EffcodePatchSet EffcodePatchSet;

/* Of `params` it takes the patch size, where 0 is 8, the colour, the source and the seed. */
EFFCODE_API EffcodePatchSet *effcode_patch_set_new(const EffcodeBasisParams *params,
                                                   EffcodeTransfer transfer);
EFFCODE_API void effcode_patch_set_free(EffcodePatchSet *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodePatchSet, effcode_patch_set_free)

/* Whether the frame is a patch high and three wide. Others add nothing. */
EFFCODE_API gboolean effcode_patch_set_takes(const EffcodePatchSet *self,
                                             const EffcodeFrame *frame);

/* Reads the picture, or if there is none, the latest feature. */
EFFCODE_API gboolean effcode_patch_set_feed(EffcodePatchSet *self, const EffcodeFrame *frame,
                                            GError **error);

/* Views, which last until the set is fed. */
typedef struct {
    EffcodePatchShape shape;
    EffcodeMatrix training; /* [n, dimensions] */
    EffcodeMatrix held_out;
} EffcodePatches;

/* Fails if there are too few for their dimensions, or if they are blank. */
EFFCODE_API gboolean effcode_patch_set_get(EffcodePatchSet *self, EffcodePatches *patches,
                                           GError **error);

G_END_DECLS
