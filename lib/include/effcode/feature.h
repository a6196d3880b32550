/* A feature: a named array of floats that describes one frame, tile by tile.
 *
 * Thread safety: whoever makes a feature fills it. Once it is attached to a frame it never changes,
 * and any number of threads may hold and read it. */
#pragma once

#include <effcode/model.h>

G_BEGIN_DECLS

/* As the name of an input: the picture itself. */
#define EFFCODE_PIXELS "pixels"

/* The picture as it was before a filter changed it. */
#define EFFCODE_LUMA "luma"

/* How much noise a filter took out. It is a report, and no layer reads it unless told to. */
#define EFFCODE_NOISE "noise"

/* As a time or a duration. */
#define EFFCODE_UNKNOWN_TIME (-1)

/* Entry (r, c) describes the tile whose top left pixel is at (r * step_y, c * step_x). The last
 * tiles may reach past the frame. */
typedef struct {
    gsize rows;
    gsize columns;
    gsize channels;
    guint tile_width;
    guint tile_height;
    guint step_x;
    guint step_y;
} EffcodeLayout;

typedef struct {
    const char *name;   /* interned, as by g_intern_string() */
    const char *source; /* the name of the feature that it was made from; interned */
    EffcodeLayout layout;
    guint frame_width;
    guint frame_height;
    gint64 time; /* ns */

    float *data;         /* [rows, columns, channels], without gaps; finite */
    GBytes *bytes;       /* owns `data` */
    EffcodeModel *model; /* what made it, as it was then; or NULL */
    /* What else its maker has to say of this frame, or NULL. It is a dictionary, a{sv}, of numbers,
     * strings and arrays of doubles. */
    GVariant *notes;
} EffcodeFeature;

/* An entry for each pixel. */
EFFCODE_API EffcodeLayout effcode_layout_of_pixels(gsize width, gsize height, gsize channels);

/* Square tiles of `size` entries of `input`, `step` entries apart, which cover all of it. */
EFFCODE_API EffcodeLayout effcode_layout_of_tiles(EffcodeLayout input, guint size, guint step,
                                                  gsize channels);

/* The number of floats. */
EFFCODE_API gsize effcode_layout_count(EffcodeLayout layout);

/* Takes a reference to `bytes`, which hold the floats. If it is NULL they are allocated, as zeros.
 */
EFFCODE_API EffcodeFeature *effcode_feature_new(const char *name, EffcodeLayout layout,
                                                GBytes *bytes);
EFFCODE_API EffcodeFeature *effcode_feature_ref(const EffcodeFeature *self);
EFFCODE_API void effcode_feature_unref(EffcodeFeature *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeFeature, effcode_feature_unref)

/* A view, [rows, columns * channels]. */
static inline EffcodeMatrix effcode_feature_as_image(const EffcodeFeature *self)
{
    const gsize columns = self->layout.columns * self->layout.channels;
    return (EffcodeMatrix){self->data, self->layout.rows, columns, columns};
}

/* A view, [rows * columns, channels]. */
static inline EffcodeMatrix effcode_feature_as_list(const EffcodeFeature *self)
{
    return (EffcodeMatrix){self->data, self->layout.rows * self->layout.columns,
                           self->layout.channels, self->layout.channels};
}

G_END_DECLS
