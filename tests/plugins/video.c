#include "video.h"

#include <math.h>

#include "common.h"

/* Whichever of these an element has. */
#define SMALL_MODEL "atoms=8 patch-size=4 patch-frames=3 components=2 latency=100"

const EffcodeLayerKind *test_get_kind(const char *element)
{
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(element);
    const char *kind = gst_element_factory_get_metadata(factory, "effcode-kind");
    return kind != NULL ? effcode_layer_kind_find(kind) : NULL;
}

void test_add_for_layers(const char *prefix, const char *name, GTestDataFunc test)
{
    for (const char *const *element = test_list_elements(); *element != NULL; element++) {
        g_autofree char *path = g_strjoin("/", prefix, *element, name, NULL);
        if (test_get_kind(*element) != NULL)
            g_test_add_data_func(path, *element, test);
    }
}

/* The rig */

static void set_properties(GstElement *element, const char *properties)
{
    g_auto(GStrv) words = g_strsplit_set(properties, " =", 0);
    for (char **word = words; word[0] != NULL; word += 2)
        gst_util_set_object_arg(G_OBJECT(element), word[0], word[1]);
}

GstElement *test_make_small(const char *element, const char *properties)
{
    GstElement *made = gst_object_ref_sink(gst_element_factory_make(element, NULL));
    set_properties(made, SMALL_MODEL);
    set_properties(made, properties);
    return made;
}

Rig *test_rig_new_around(GstElement *element, gboolean is_live)
{
    Rig *rig = g_new0(Rig, 1);
    rig->bus = gst_bus_new();
    gst_element_set_bus(element, rig->bus);
    const gboolean is_sink = GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK);
    rig->harness = gst_harness_new_with_element(element, "sink", is_sink ? NULL : "src");
    gst_harness_set_live(rig->harness, is_live);
    gst_harness_play(rig->harness);
    return rig;
}

Rig *test_rig_new(const char *element, const char *properties, gboolean is_live)
{
    g_autoptr(GstElement) made = test_make_small(element, properties);
    Rig *rig = test_rig_new_around(made, is_live);
    test_rig_set_video(rig, GST_VIDEO_FORMAT_I420, 26, 18, 30);
    return rig;
}

void test_rig_free(Rig *rig)
{
    gst_harness_teardown(rig->harness);
    gst_bus_set_flushing(rig->bus, TRUE);
    gst_object_unref(rig->bus);
    g_free(rig);
}

void test_rig_set_video(Rig *rig, GstVideoFormat format, int width, int height, int frame_rate)
{
    gst_video_info_set_format(&rig->info, format, width, height);
    rig->info.fps_n = frame_rate;
    gst_harness_set_src_caps(rig->harness, gst_video_info_to_caps(&rig->info));
}

/* Frames */

double test_get_brightness(guint t, int y, int x)
{
    const double u = x + 0.7 * t;
    return 0.5 + 0.2 * sin(0.6 * u + 0.2 * y) + 0.2 * sin(0.011 * u * u - 0.9 * y) +
           0.05 * sin(2.1 * u * y);
}

/* Through GStreamer's own packer, which takes alpha and three components of 8 or 16 bits. */
static void paint_row(GstVideoFrame *frame, guint t, int y)
{
    const GstVideoFormatInfo *format = frame->info.finfo;
    const gboolean is_yuv = GST_VIDEO_INFO_IS_YUV(&frame->info);
    const gboolean is_wide = gst_video_format_get_info(format->unpack_format)->depth[0] > 8;
    const int width = frame->info.width;
    g_autofree guint16 *words = g_new0(guint16, 4 * (width + 4));
    for (int i = 0; i < 4 * width; i++) {
        const double level = test_get_brightness(t, y, i / 4);
        const double stored = !is_yuv     ? 65535 * level
                              : i % 4 > 1 ? 32768
                                          : 256 * (16 + 219 * level);
        if (is_wide)
            words[i] = (guint16)stored;
        else
            ((guint8 *)words)[i] = (guint8)lrint(stored / (is_yuv ? 256 : 257));
    }
    format->pack_func(format, 0, words, 0, frame->data, frame->info.stride,
                      GST_VIDEO_CHROMA_SITE_UNKNOWN, y, width);
}

GstBuffer *test_rig_frame(const Rig *rig, guint t, guint padding)
{
    GstVideoInfo info = rig->info;
    gst_video_info_align(&info, &(GstVideoAlignment){.padding_right = padding});
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
    gst_buffer_memset(buffer, 0, 0xa5, info.size);
    if (padding > 0)
        gst_buffer_add_video_meta_full(buffer, 0, info.finfo->format, info.width, info.height,
                                       info.finfo->n_planes, info.offset, info.stride);
    GstVideoFrame frame;
    g_assert_true(gst_video_frame_map(&frame, &info, buffer, GST_MAP_WRITE));
    for (int y = 0; y < info.height; y++)
        paint_row(&frame, t, y);
    gst_video_frame_unmap(&frame);
    GST_BUFFER_PTS(buffer) = t * PERIOD;
    GST_BUFFER_DURATION(buffer) = PERIOD;
    return buffer;
}

void test_rig_push(Rig *rig, GstBuffer *buffer)
{
    g_assert_cmpint(gst_harness_push(rig->harness, buffer), ==, GST_FLOW_OK);
}

void test_rig_push_frames(Rig *rig, guint first, guint count)
{
    for (guint t = first; t < first + count; t++)
        test_rig_push(rig, test_rig_frame(rig, t, 0));
}

void test_assert_finite_features(GstBuffer *buffer)
{
    const GstStructure *all = effcode_buffer_get_features(buffer);
    for (int i = 0; all != NULL && i < gst_structure_n_fields(all); i++) {
        const EffcodeFeature *feature =
            effcode_buffer_get_feature(buffer, gst_structure_nth_field_name(all, i));
        for (gsize k = 0; k < effcode_layout_count(feature->layout); k++)
            g_assert_true(isfinite(feature->data[k]));
    }
}

GPtrArray *test_rig_finish(Rig *rig)
{
    GPtrArray *buffers = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
    g_assert_true(gst_harness_push_event(rig->harness, gst_event_new_eos()));
    for (GstBuffer *buffer; (buffer = gst_harness_try_pull(rig->harness)) != NULL;) {
        test_assert_finite_features(buffer);
        g_ptr_array_add(buffers, buffer);
    }
    g_autoptr(GPtrArray) errors = test_rig_take_messages(rig, GST_MESSAGE_ERROR);
    g_assert_cmpuint(errors->len, ==, 0);
    return buffers;
}

GstClockTime test_rig_get_latency(const Rig *rig)
{
    return gst_harness_query_latency(rig->harness);
}

GPtrArray *test_rig_take_messages(Rig *rig, GstMessageType types)
{
    GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)gst_message_unref);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (GstMessage *message; (message = gst_bus_pop(rig->bus)) != NULL;)
        g_ptr_array_add((GST_MESSAGE_TYPE(message) & types) != 0 ? messages : others, message);
    for (guint i = 0; i < others->len; i++)
        gst_bus_post(rig->bus, others->pdata[i]);
    return messages;
}
