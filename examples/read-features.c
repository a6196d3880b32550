/* A GStreamer application that reads the codes of each frame from its meta.
 *
 *     cc read-features.c $(pkg-config --cflags --libs effcode gstreamer-1.0) -o read-features
 */
#include <effcode/gst-meta.h>

static void describe(GstBuffer *buffer)
{
    const EffcodeFeature *codes = effcode_buffer_get_feature(buffer, "codes");
    gsize n_active = 0;
    for (gsize i = 0; i < effcode_layout_count(codes->layout); i++)
        n_active += codes->data[i] != 0;
    g_print("%.3f s: %zu by %zu tiles, %zu active codes\n", (double)codes->time / GST_SECOND,
            codes->layout.columns, codes->layout.rows, n_active);
}

static GstPadProbeReturn on_buffer(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info,
                                   G_GNUC_UNUSED gpointer data)
{
    describe(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launch(
        "videotestsrc pattern=ball num-buffers=10 ! video/x-raw,width=120,height=96 ! "
        "videowhiten ! sparsecode ! fakesink name=sink",
        &error);
    if (error != NULL) {
        g_printerr("%s\n", error->message);
        return 1;
    }

    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, NULL, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS)
        return 0;
    gst_message_parse_error(end, &error, NULL);
    g_printerr("%s\n", error->message);
    return 1;
}
