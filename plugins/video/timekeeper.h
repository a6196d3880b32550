/* What every video element does about time. It reports its latency. On a live stream it also reads
 * the clock for a pacer, and pushes through an outlet with a thread.
 *
 * Only ec_timekeeper_answer() may be called beside the streaming thread. */
#pragma once

#include <gst/video/video.h>

#include "video/outlet.h"
#include "video/pacer.h"

/* The time that an element asks for its work on a live frame. */
typedef enum {
    EC_WORK_LIGHT,   /* a quarter of a frame's */
    EC_WORK_HEAVY,   /* all of it, which is the most that it can take and still keep up */
    EC_WORK_ELASTIC, /* all of it, or a quarter if the line would then feel slow */
} EcWork;

/* Zeros, before the first caps and after ec_timekeeper_stop(). */
typedef struct {
    /* For the owner to use. */
    EcOutlet *outlet;
    gboolean is_live;
    EcPacer pacer;

    GstElement *element;
    GstVideoInfo info;
    /* Guarded by the element's object lock. */
    gboolean knows_upstream;
    GstClockTime upstream_latency;
    GstClockTime own_latency;
} EcTimekeeper;

/* For new caps, which may go downstream afterwards. The element has one pad of each direction. */
void ec_timekeeper_set_video(EcTimekeeper *self, GstElement *element, const GstVideoInfo *info,
                             EcWork work);

void ec_timekeeper_stop(EcTimekeeper *self, GstElement *element);

/* The running time in seconds, or NAN unless a live stream is playing. */
double ec_timekeeper_read_clock(const EcTimekeeper *self);

/* The work on a frame began at `begin` on that clock, and has just ended. */
void ec_timekeeper_note_work(EcTimekeeper *self, const GstSegment *segment, GstClockTime timestamp,
                             double begin);

/* Tells the bus if the latency has changed, now that `n_held` frames are held back. */
void ec_timekeeper_announce(EcTimekeeper *self, guint n_held);

/* Completes a query that upstream has answered, if it is for the latency. */
void ec_timekeeper_answer(EcTimekeeper *self, GstElement *element, GstQuery *query);
