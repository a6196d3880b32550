/* The microphones of one scene, from one file or several.
 *
 * Several files are taken as tracks of one recorder: they start together, and their channels are
 * stacked in order. All are resampled to the first's rate and padded with silence to the longest.
 */
#pragma once

#include "media/media.h"

typedef struct Scene Scene;

Scene *scene_open(const char *const *paths, GError **error);
void scene_free(Scene *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

/* It has the first file's tags, and the finest of the files' formats. */
const AudioInfo *scene_get_info(const Scene *self);

/* Fills [max_frames, n_channels], and less only at the end. Returns how many frames, or -1. */
gssize scene_read(Scene *self, float *frames, gsize max_frames, GError **error);
