/* What an element can find out about its source. */
#pragma once

#include <gst/gst.h>

/* Whether the source of a sink pad is not live, and is seekable or of known length. That it is not
 * live is not enough: a pipe or an appsrc says so even with a microphone behind it. */
gboolean ec_upstream_is_a_file(GstPad *pad);

/* Whether data comes to this sink pad at the pace of a clock, and so must not be kept waiting. */
gboolean ec_upstream_is_live(GstPad *pad);

/* Whether what is held back must go out before this event. `segment` is the pad's so far. */
gboolean ec_event_ends_the_signal(GstEvent *event, GstPad *pad, const GstSegment *segment);

/* Adds an element's own latency to upstream's answer. */
void ec_query_add_latency(GstQuery *query, GstClockTime latency);
