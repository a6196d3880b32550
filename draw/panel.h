/* A panel: one live picture of a feature. It is a `view` of featureview, and a part of its
 * dashboard. To add one, define an EcPanel under panels/ and list it in panels/table.[ch].
 *
 * Lengths are in Cairo's user units, which the dashboard scales so that the theme's text sizes suit
 * its size. A box may be anything from 200 x 120 to the whole screen, and of any shape.
 *
 * Cairo's paths are slow and the widgets are fast: see image.h, mosaic.h, plot.h and readout.h. */
#pragma once

#include <effcode/frame.h>

#include "draw/canvas.h"

/* What there is to see now. */
typedef struct {
    const EffcodeFrame *frame;
    const EffcodeFeature *feature; /* the panel's; NULL if it asks for none */
    double seconds;                /* of stream that have been seen; never runs back */
    double duration;               /* seconds since the frame before; above 0 */
    gboolean after_a_gap;          /* the frame does not follow on from the one before */
    double frame_rate;             /* as measured, or 0 if it is not known yet */
} EcSight;

/* As an aspect: exactly that of the frame. */
#define EC_ASPECT_OF_FRAME 0
/* As an aspect: a low strip across the top of the dashboard, without a heading. */
#define EC_ASPECT_STRIP (-1)
/* As a feature: each one that no other panel shows. */
#define EC_OTHER_FEATURE "*"

typedef struct {
    const char *name;    /* as a view */
    const char *title;   /* NULL takes the feature's name */
    const char *caption; /* a few words after the title, shown where there is room; or NULL */
    const char *feature; /* the name of the one that it needs, or NULL */
    /* Whether it can show this one. Anything may bear a name, so check the shapes and the model's
     * tensors here: the other steps only get features that passed. NULL takes all. */
    gboolean (*suits)(const EffcodeFeature *feature);

    double aspect; /* the width / height that it prefers */
    double size;   /* the area that it prefers, against the others'; 0 means 1 */
    /* Where room is short the highest ranks give way. 1: a feature's main panel; 2: its second;
     * 3: good to have; 4: for large or empty dashboards. 0: only as a view of its own. */
    guint rank;
    double period;      /* seconds of stream between drawings, or half that when it is alone */
    gboolean is_opaque; /* it paints all of its box, which therefore is not filled first */

    /* The state starts as zeros, and does so again when the feature's layout or frame size changes.
     * Panels with the same feature and `observe` share one. Each step but `draw` may be NULL. */
    gsize state_size;
    void (*observe)(gpointer state, const EcSight *sight); /* for every frame, before any drawing */
    void (*clear)(gpointer state);                         /* frees what the state points to */
    /* `box` has been filled with the theme's panel colour, and Cairo is clipped to it. */
    void (*draw)(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box);
} EcPanel;
