/* A frame on its way through layers: a picture, and the features that are attached to it.
 *
 * Thread safety: one thread at a time per frame. */
#pragma once

#include <effcode/feature.h>
#include <effcode/picture.h>

G_BEGIN_DECLS

typedef struct {
    guint width;
    guint height;
    gint64 time;            /* ns, or EFFCODE_UNKNOWN_TIME, which is the default */
    gboolean after_a_gap;   /* it does not follow on from the frame before */
    EffcodePicture picture; /* none by default; a filter writes to it */
    GPtrArray *features;    /* of EffcodeFeature, the latest last */

    /* What keeps the picture's memory alive. `release` gets it when the frame is freed. */
    gpointer owner;
    GDestroyNotify release;
} EffcodeFrame;

EFFCODE_API EffcodeFrame *effcode_frame_new(guint width, guint height);
EFFCODE_API void effcode_frame_free(EffcodeFrame *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeFrame, effcode_frame_free)

/* Takes over the reference to a new feature, and gives it the frame's size and time. It replaces
 * any of the same name. */
EFFCODE_API void effcode_frame_attach(EffcodeFrame *self, EffcodeFeature *feature);

/* The feature of that name, or with NULL the latest. NULL if there is none. */
EFFCODE_API const EffcodeFeature *effcode_frame_find(const EffcodeFrame *self, const char *name);

/* For messages: "luma, whitened", or "none". */
EFFCODE_API char *effcode_frame_list_features(const EffcodeFrame *self);

G_END_DECLS
