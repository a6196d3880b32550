/* Moves frames through a layer. Unless the layer has one thread, reading and writing each run on
 * another, beside its work. The layer's warnings go to the console, and progress is shown. */
#pragma once

#include "source/source.h"

/* Gives the next frame, or NULL at the end. */
typedef gboolean (*FrameReader)(gpointer data, EffcodeFrame **frame, GError **error);
/* The frame is freed afterwards. */
typedef gboolean (*FrameWriter)(gpointer data, EffcodeFrame *frame, GError **error);

typedef struct {
    const char *verb; /* for progress: "Learning" */
    EffcodeLayer *layer;
    guint n_threads; /* as the layer's */

    Source *source;    /* or NULL, and then */
    FrameReader read;  /* this gives */
    double length;     /* about so many frames, or 0 */
    FrameWriter write; /* or NULL */
    gpointer data;     /* for both */
} Flow;

/* Runs until the layer has been drained and all is written, or until the first failure. */
gboolean flow_run(const Flow *flow, GError **error);
