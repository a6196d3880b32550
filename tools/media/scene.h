/* The microphones of one scene, from one file or several.
 *
 * The channels of several files are stacked in order, on the first's clock and for its length. */
#pragma once

#include <effcode/separator.h>
#include <effcode/sync.h>

#include "media/media.h"

typedef struct Scene Scene;

/* Several files can always be rewound, and one if `rewinds` asks for it. */
Scene *scene_open(const char *const *paths, gboolean rewinds, GError **error);
void scene_free(Scene *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

/* It has the first file's tags, and the finest of the files' formats. */
const AudioInfo *scene_get_info(const Scene *self);

/* Which file a channel comes from. */
guint scene_find_file(const Scene *self, guint channel);

/* Comes before any reading. Finds the clocks of the files that have microphones among those of
 * `params`, and tells them on the console. */
gboolean scene_synchronise(Scene *self, const EffcodeSeparatorParams *params, GError **error);

/* NULL for one file. */
const EffcodeSync *scene_get_sync(const Scene *self);

/* The frames in which all the files run. For one file it has no end. */
EffcodeSpan scene_get_shared(const Scene *self);

/* Fills [max_frames, n_channels], and less only at the end or on reaching frame `end`. Returns how
 * many frames, or -1. */
gssize scene_read(Scene *self, float *frames, gsize max_frames, guint64 end, GError **error);

gboolean scene_rewind(Scene *self, GError **error);
