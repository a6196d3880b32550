/* Carries timestamps and offsets across a delay: each frame goes out with those it came in with. */
#pragma once

#include <gst/gst.h>

/* A frame whose timestamp does not follow from those before. */
typedef struct {
    guint64 frame;
    GstClockTime time;
} EcTimeMark;

typedef struct {
    guint rate;
    guint64 n_in;
    guint64 n_out;
    EcTimeMark current; /* the last that the output has passed */
    GQueue marks;       /* those after it */
    guint64 offset;     /* of the next frame out */
    gboolean discont;   /* the next buffer out follows a break */
} EcTimeline;

/* Forgets the frames that are held; what follows is a discontinuity. All zero is a valid state. */
void ec_timeline_reset(EcTimeline *self, guint rate);

/* Notes a buffer that goes in. A DISCONT one must find nothing held. */
void ec_timeline_enter(EcTimeline *self, const GstBuffer *buffer, gsize n_frames);

/* How many of the next `n_frames` may share one buffer. */
gsize ec_timeline_get_span(const EcTimeline *self, gsize n_frames);

/* Stamps a buffer that goes out. */
void ec_timeline_leave(EcTimeline *self, GstBuffer *buffer, gsize n_frames);
