/* featureview. */
#include <effcode/gst-meta.h>
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "common.h"

#define SOURCE                                                                                     \
    "videotestsrc pattern=ball num-buffers=10 ! video/x-raw,framerate=25/1,width=37,height=25"
#define CODER "videowhiten ! sparsecode atoms=8 patch-size=4 patch-frames=3 init=random threads=1"
#define GREY "video/x-raw,format=GRAY8,framerate=25/1,width=%d,height=%d"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, gst_harness_teardown)

static void set_input(GstHarness *harness, int width, int height)
{
    g_autofree char *caps = g_strdup_printf(GREY, width, height);
    gst_harness_set_src_caps_str(harness, caps);
}

/* A flat frame of up to 32 x 32. */
static GstBuffer *pass(GstHarness *harness, guint t, guint8 level)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, 32 * 32, NULL);
    gst_buffer_memset(buffer, 0, level, 32 * 32);
    buffer->pts = t * 40 * GST_MSECOND;
    buffer->duration = 40 * GST_MSECOND;
    g_assert_cmpint(gst_harness_push(harness, buffer), ==, GST_FLOW_OK);
    GstBuffer *out = gst_harness_pull(harness);
    g_assert_nonnull(out);
    g_assert_cmpuint(out->pts, ==, t * 40 * GST_MSECOND);
    g_assert_cmpuint(out->duration, ==, 40 * GST_MSECOND);
    g_assert_null(effcode_buffer_get_features(out));
    return out;
}

/* Passes a frame, and returns the green in the middle of the result. */
static guint8 probe(GstHarness *harness, guint t, guint8 level, gsize width, gsize height)
{
    g_autoptr(GstBuffer) out = pass(harness, t, level);
    g_assert_cmpuint(gst_buffer_get_size(out), ==, 4 * width * height);
    guint8 pixel[4];
    gst_buffer_extract(out, 4 * (height / 2 * width + width / 2), pixel, sizeof pixel);
    return pixel[G_BYTE_ORDER == G_LITTLE_ENDIAN ? 1 : 2];
}

static void test_sizes(void)
{
    static const struct {
        const char *line;
        guint width;
        guint height;
    } cases[] = {
        {"featureview", 1280, 720},
        {"featureview width=320", 320, 180},
        {"featureview height=90", 160, 90},
        {"featureview width=101 height=203", 101, 203},
        {"featureview ! capsfilter caps=video/x-raw,width=200", 200, 112},
        {"featureview ! videoconvert ! capsfilter caps=video/x-raw,width=90,height=90", 90, 90},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GstHarness) harness = gst_harness_new_parse(cases[i].line);
        set_input(harness, 32, 24);
        g_assert_cmpuint(probe(harness, 0, 200, cases[i].width, cases[i].height), ==, 200);
    }
}

static void test_changes(void)
{
    g_autoptr(GstHarness) harness =
        gst_harness_new_parse("videowhiten ! featureview view=input width=160");
    g_autoptr(GstElement) view = gst_harness_find_element(harness, "featureview");
    set_input(harness, 32, 24);
    g_assert_cmpuint(probe(harness, 0, 200, 160, 90), ==, 200);
    set_input(harness, 8, 32);
    g_assert_cmpuint(probe(harness, 1, 50, 160, 90), ==, 50);
    g_object_set(view, "height", 200, NULL);
    g_assert_cmpuint(probe(harness, 2, 60, 160, 200), ==, 60);
    gst_util_set_object_arg(G_OBJECT(view), "view", "whitened");
    g_assert_cmpfloat_with_epsilon(probe(harness, 3, 60, 160, 200), 127.5, 1);
}

static void test_lateness(void)
{
    g_autoptr(GstHarness) harness = gst_harness_new_parse("featureview view=input width=160");
    set_input(harness, 32, 24);
    g_assert_cmpuint(probe(harness, 0, 10, 160, 90), ==, 10);
    gst_harness_push_upstream_event(harness,
                                    gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 9, GST_SECOND, 0));
    g_assert_cmpuint(probe(harness, 1, 20, 160, 90), ==, 10);
    gst_harness_push_upstream_event(harness, gst_event_new_qos(GST_QOS_TYPE_OVERFLOW, 1, 0, 0));
    g_assert_cmpuint(probe(harness, 2, 30, 160, 90), ==, 30);
}

static void test_repeatable(void)
{
    test_enter_folder();
    char *films[2];
    gsize sizes[2];
    for (guint i = 0; i < 2; i++) {
        test_run_pipeline(
            NULL,
            SOURCE " ! " CODER
                   " ! identity sleep-time=%u ! featureview width=320 ! filesink location=out",
            i * 5000);
        g_assert_true(g_file_get_contents("out", &films[i], &sizes[i], NULL));
    }
    g_assert_cmpuint(sizes[0], ==, 10 * 4 * 320 * 180);
    g_assert_cmpmem(films[0], sizes[0], films[1], sizes[1]);
    g_free(films[0]);
    g_free(films[1]);
}

static void test_formats(void)
{
    static const char *const formats[] = {"YUY2", "NV12", "Y41B", "BGR", "GRAY16_BE", "I420_10LE"};
    test_enter_folder();
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        test_run_pipeline(
            NULL,
            "videotestsrc pattern=green num-buffers=1 ! video/x-raw,width=33,height=19,format=%s ! "
            "featureview view=input width=64 height=64 ! videoconvert ! video/x-raw,format=RGB ! "
            "filesink location=out",
            formats[i]);
        g_autofree guint8 *pixels = NULL;
        g_assert_true(g_file_get_contents("out", (char **)&pixels, NULL, NULL));
        const guint8 *middle = pixels + 3 * (32 * 64 + 32);
        const gboolean is_grey = g_str_has_prefix(formats[i], "GRAY");
        g_assert_cmpfloat_with_epsilon(middle[0], (is_grey ? 147 : 0), 6);
        g_assert_cmpfloat_with_epsilon(middle[1], (is_grey ? 147 : 255), 6);
    }
}

/* Encoders take what it gives, and none of that is transparent. */
static void test_outputs(void)
{
    static const char *const tails[] = {"videoconvert ! ", "",
                                        "video/x-raw,format=I420 ! videoconvert ! "};
    test_enter_folder();
    for (gsize i = 0; i < G_N_ELEMENTS(tails); i++) {
        test_run_pipeline(
            NULL,
            "videotestsrc pattern=green num-buffers=1 ! video/x-raw,width=32,height=32 ! "
            "featureview view=input width=65 height=65 ! %svideo/x-raw,format=RGBA ! "
            "filesink location=out",
            tails[i]);
        g_autofree guint8 *pixels = NULL;
        g_assert_true(g_file_get_contents("out", (char **)&pixels, NULL, NULL));
        g_assert_cmpuint(pixels[4 * (40 * 65 + 32)], <, 10);
        g_assert_cmpuint(pixels[4 * (40 * 65 + 32) + 1], >, 245);
        for (gsize j = 0; j < 65 * 65; j++)
            g_assert_cmpuint(pixels[4 * j + 3], ==, 255);
    }
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    g_test_add_func("/view/sizes", test_sizes);
    g_test_add_func("/view/changes", test_changes);
    g_test_add_func("/view/lateness", test_lateness);
    g_test_add_func("/view/repeatable", test_repeatable);
    g_test_add_func("/view/formats", test_formats);
    g_test_add_func("/view/outputs", test_outputs);
    return g_test_run();
}
