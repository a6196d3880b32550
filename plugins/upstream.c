#include "upstream.h"

/* A recorder that writes WAV to a pipe states a length of about 2 or 4 GiB, for want of one. */
#define ENDLESS_BYTES 0x7fff0000

gboolean ec_upstream_is_live(GstPad *pad)
{
    g_autoptr(GstQuery) query = gst_query_new_latency();
    gboolean live = FALSE;
    if (gst_pad_peer_query(pad, query))
        gst_query_parse_latency(query, &live, NULL, NULL);
    return live;
}

static gboolean is_seekable(GstPad *pad, GstFormat format)
{
    g_autoptr(GstQuery) query = gst_query_new_seeking(format);
    gboolean seekable = FALSE;
    if (gst_pad_peer_query(pad, query))
        gst_query_parse_seeking(query, NULL, &seekable, NULL, NULL);
    return seekable;
}

/* Not positive if it is unknown. */
static gint64 get_length(GstPad *pad, GstFormat format)
{
    gint64 length = 0;
    return gst_pad_peer_query_duration(pad, format, &length) ? length : 0;
}

gboolean ec_upstream_is_a_file(GstPad *pad)
{
    if (ec_upstream_is_live(pad))
        return FALSE;
    if (is_seekable(pad, GST_FORMAT_TIME) || is_seekable(pad, GST_FORMAT_BYTES))
        return TRUE;
    const gint64 n_bytes = get_length(pad, GST_FORMAT_BYTES);
    return n_bytes > 0 ? n_bytes < ENDLESS_BYTES : get_length(pad, GST_FORMAT_TIME) > 0;
}

gboolean ec_event_ends_the_signal(GstEvent *event, GstPad *pad, const GstSegment *segment)
{
    g_autoptr(GstCaps) current = NULL;
    GstCaps *caps = NULL;
    const GstSegment *next = NULL;

    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
        gst_event_parse_caps(event, &caps);
        current = gst_pad_get_current_caps(pad);
        return current == NULL || !gst_caps_is_equal(caps, current);
    case GST_EVENT_SEGMENT:
        gst_event_parse_segment(event, &next);
        return !gst_segment_is_equal(next, segment);
    case GST_EVENT_EOS:
    case GST_EVENT_GAP:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_START:
    case GST_EVENT_STREAM_GROUP_DONE:
        return TRUE;
    default:
        return FALSE;
    }
}

void ec_query_add_latency(GstQuery *query, GstClockTime latency)
{
    gboolean live = FALSE;
    GstClockTime least = 0;
    GstClockTime most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    gst_query_set_latency(query, live, least + latency,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + latency : most);
}
