/* The elements in pipelines that are disturbed while they run. Threads meet here, so these are the
 * tests that ThreadSanitizer runs. */
#include "common.h"
#include "support/scenes.h"
#include "support/scores.h"

#define LENGTH (6 * RATE)
#define FROM_FILE "filesrc location=in.wav ! wavparse ! "

/* It answers that it is live, yet runs far ahead of the clock. So the learner is busy, and late. */
#define LIVE "identity sync=true ts-offset=-3600000000000 sleep-time=2000 ! "

static EffcodeMatrix record(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, LENGTH, RATE, 1);
    g_autoptr(EcFilterBank) mix = test_room_mix(2, 2, RATE, 0.1, 1);
    g_auto(EffcodeMatrix) mics = test_filter(mix, talkers);
    test_enter_folder();
    test_write_wav("in.wav", mics);
    return test_images(mix, talkers, 0);
}

static void wait_for_the_end(Pipeline *pipeline)
{
    g_autoptr(GstMessage) end = test_wait_for(pipeline, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    g_autofree char *error =
        GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR ? test_message_text(end) : NULL;
    g_assert_cmpstr(error, ==, NULL);
}

static void settle(Pipeline *pipeline, GstState state)
{
    gst_element_set_state(pipeline, state);
    g_assert_cmpint(gst_element_get_state(pipeline, NULL, NULL, TIMEOUT), !=,
                    GST_STATE_CHANGE_FAILURE);
}

static void assert_separated(EffcodeMatrix images, const char *path)
{
    g_auto(EffcodeMatrix) output = test_read_floats(path, 2);
    g_assert_cmpuint(output.columns, ==, LENGTH);
    g_assert_cmpfloat(test_best_si_sdr(effcode_matrix_columns(images, LENGTH - RATE, RATE),
                                       effcode_matrix_columns(output, LENGTH - RATE, RATE), NULL),
                      >, 6);
}

static void test_several_instances(void)
{
    g_auto(EffcodeMatrix) images = record();
    g_autoptr(Pipeline) pipeline = test_start_pipeline(
        FROM_FILE "audioseparate latency=32 threads=1 ! filesink location=a " FROM_FILE
                  "audioseparate latency=32 threads=2 post-messages=true save-model=model "
                  "save-interval=0 ! filesink location=b " FROM_FILE
                  "audioseparate ! filesink location=c " FROM_FILE
                  "audiowhiten method=spectral latency=32 ! fakesink");
    wait_for_the_end(pipeline);

    g_auto(EffcodeMatrix) a = test_read_floats("a", 2);
    g_auto(EffcodeMatrix) b = test_read_floats("b", 2);
    g_assert_cmpfloat(test_max_difference(a, b), ==, 0);
    assert_separated(images, "a");
    assert_separated(images, "c");
}

/* The last seek's output must be all that is left of the file, on time. */
static void test_seeks(gconstpointer source)
{
    g_auto(EffcodeMatrix) images = record();
    g_autofree char *line = g_strconcat(source, " ! fakesink name=sink", NULL);
    g_autoptr(Pipeline) pipeline = test_start_pipeline(line);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    const GstClockTime places[] = {4, 0, 3, 1};

    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        settle(pipeline, GST_STATE_PLAYING);
        g_usleep(20000);
        settle(pipeline, GST_STATE_PAUSED);
        g_assert_true(gst_element_seek_simple(pipeline, GST_FORMAT_TIME,
                                              GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
                                              (gint64)(places[i] * GST_SECOND)));
    }
    gst_bus_set_flushing(GST_ELEMENT_BUS(pipeline), TRUE);
    gst_bus_set_flushing(GST_ELEMENT_BUS(pipeline), FALSE);
    settle(pipeline, GST_STATE_PLAYING);
    wait_for_the_end(pipeline);

    g_autoptr(GstSample) last = NULL;
    g_object_get(sink, "last-sample", &last, NULL);
    const GstBuffer *buffer = gst_sample_get_buffer(last);
    g_assert_cmpuint(gst_sample_get_segment(last)->start, ==, GST_SECOND);
    g_assert_cmpuint(GST_BUFFER_PTS(buffer) + GST_BUFFER_DURATION(buffer), ==,
                     LENGTH * GST_SECOND / RATE);
}

static void test_live_changes(void)
{
    g_auto(EffcodeMatrix) images = record();
    g_autoptr(Pipeline) pipeline = test_start_pipeline(
        FROM_FILE LIVE
        "audioseparate name=it select=0 save-model=model save-interval=0 ! filesink location=out");
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), "it");

    for (int i = 0; i < 20; i++) {
        g_object_set(element, "select", i % 3 == 2 ? -2 : i % 3, "learn", i % 4 != 1,
                     "post-messages", i % 5 != 0, "interval", (guint64)(i + 1) * GST_MSECOND,
                     "memory", 30.0 + i, NULL);
        settle(pipeline, i % 4 == 2 ? GST_STATE_PAUSED : GST_STATE_PLAYING);
        g_usleep(2000);
    }
    wait_for_the_end(pipeline);
    g_auto(EffcodeMatrix) output = test_read_floats("out", 1);
    g_assert_cmpuint(output.columns, ==, LENGTH);
    g_assert_cmpfloat(test_peak(output), <, 1);
    g_assert_true(g_file_test("model", G_FILE_TEST_EXISTS));

    /* It starts again, and is stopped in the midst of learning. */
    settle(pipeline, GST_STATE_READY);
    g_object_set(element, "model", "model", NULL);
    settle(pipeline, GST_STATE_PLAYING);
    g_usleep(20000);
}

static void test_live_caps(void)
{
    g_auto(EffcodeMatrix) images = record();
    g_autoptr(Pipeline) pipeline = test_start_pipeline(
        "concat name=joined ! " LIVE "audioseparate ! filesink location=out " FROM_FILE
        "joined. " FROM_FILE "audioresample ! audio/x-raw,rate=16000 ! joined.");
    wait_for_the_end(pipeline);
    g_auto(EffcodeMatrix) output = test_read_floats("out", 2);
    g_assert_cmpfloat_with_epsilon(output.columns, 3 * LENGTH, 2); /* audioresample rounds */
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    g_test_add_func("/streams/several-instances", test_several_instances);
    g_test_add_data_func("/streams/seeks/file", FROM_FILE "audioseparate", test_seeks);
    g_test_add_data_func("/streams/seeks/live", FROM_FILE LIVE "audioseparate post-messages=true",
                         test_seeks);
    g_test_add_func("/streams/live/changes", test_live_changes);
    g_test_add_func("/streams/live/new-caps", test_live_caps);
    return g_test_run();
}
