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
