/* A layer's notes as messages on the bus: those of one frame in each interval. */
#pragma once

#include <effcode/layer.h>
#include <gst/gst.h>

/* It starts as zeros. */
typedef struct {
    GSList *notes; /* of GVariant, the latest first */
    gboolean has_frame;
    GstClockTime time;
    GstClockTime duration;
    EffcodePace pace;
    GstClockTime due;
} EcReporter;

/* Keeps the notes of the features that a wrapped frame has gained, in place of the last frame's.
 * Returns whether it is time to post them. */
gboolean ec_reporter_note(EcReporter *self, const EffcodeFrame *frame, EffcodePace pace,
                          GstClockTime interval);

/* Posts what it has kept, if anything. */
void ec_reporter_post(EcReporter *self, GstElement *element, const GstSegment *segment);

void ec_reporter_clear(EcReporter *self);
