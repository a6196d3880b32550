/* Carries timestamps and offsets across a delay: each frame goes out with those it came in with. */
#pragma once

#include <gst/base/gstqueuearray.h>
#include <gst/gst.h>

/* A frame that follows a break, or whose timestamp does not follow from those before. */
typedef struct {
    guint64 frame;
    GstClockTime time;
    gboolean discont;
    guint64 offset; /* counts only after a break */
} EcTimeMark;

typedef struct {
    guint rate;
    guint64 n_in;
    guint64 n_out;
    EcTimeMark latest;    /* the last that came in */
    EcTimeMark current;   /* the last that the output has passed */
    GstQueueArray *marks; /* those after it */
    guint64 offset;       /* of the next frame out */
    gboolean is_new;      /* nothing has come in */
} EcTimeline;

void ec_timeline_init(EcTimeline *self);
void ec_timeline_clear(EcTimeline *self);

/* Forgets the frames that are held; what follows is a discontinuity. */
void ec_timeline_reset(EcTimeline *self, guint rate);

/* Whether a buffer is DISCONT, and its timestamp does not show that no frame was lost. */
gboolean ec_timeline_is_broken_by(const EcTimeline *self, const GstBuffer *buffer);

/* Notes a buffer that goes in. */
void ec_timeline_enter(EcTimeline *self, const GstBuffer *buffer, gsize n_frames);

/* How many of the next `n_frames` may share one buffer. */
gsize ec_timeline_get_span(const EcTimeline *self, gsize n_frames);

/* Stamps a buffer that goes out. */
void ec_timeline_leave(EcTimeline *self, GstBuffer *buffer, gsize n_frames);
