/* The elements in whole pipelines, between GStreamer's own. */
#include <gst/audio/audio.h>
#include <unistd.h>

#include "common.h"
#include "support/files.h"
#include "support/scores.h"
#include "support/streams.h"

#define F32 GST_AUDIO_NE(F32)
#define NOISE "audiotestsrc wave=white-noise num-buffers=6 ! audio/x-raw,rate=8000,channels="
#define UNPOSITIONED ",channel-mask=(bitmask)0"

static void assert_floats(const char *path, EffcodeMatrix expected, double tolerance)
{
    g_auto(EffcodeMatrix) found = test_read_floats(path, expected.rows);
    g_assert_cmpfloat(test_max_difference(found, expected), <=, tolerance);
}

static EffcodeMatrix record(guint n_mics)
{
    g_auto(EffcodeMatrix) mics = test_recording(n_mics, 2 * RATE + 1);
    test_enter_folder();
    test_write_wav("in.wav", mics);
    return test_library_result(mics);
}

/* It can only match if the element finds that upstream is a file. */
static void test_same_as_the_library(void)
{
    g_auto(EffcodeMatrix) expected = record(2);
    test_run_pipeline(NULL,
                      "filesrc location=in.wav ! wavparse ! flacenc ! filesink location=in.flac");
    test_run_pipeline(
        NULL, "filesrc location=in.flac ! decodebin ! audioconvert ! audioseparate method=sobi ! "
              "wavenc ! filesink location=out.wav");
    test_run_pipeline(NULL, "filesrc location=out.wav ! wavparse ! filesink location=out");
    assert_floats("out", expected, 0);
}

/* Runs a WAV file that comes through a pipe, and gives the milliseconds that were held back. */
static guint64 pipe_wav(guint32 stated_size)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    int ends[2];
    g_assert_true(g_file_get_contents("in.wav", &bytes, &size, NULL));
    memcpy(bytes + 40, &stated_size, sizeof stated_size);
    g_assert_cmpint(pipe(ends), ==, 0);
    g_assert_cmpint(write(ends[1], bytes, size), ==, size);
    close(ends[1]);

    g_autofree char *line =
        g_strdup_printf("fdsrc fd=%d ! wavparse ! audioseparate method=sobi ! fakesink", ends[0]);
    Pipeline *pipeline = test_start_pipeline(line);
    g_autoptr(GstMessage) info = test_wait_for(pipeline, GST_MESSAGE_INFO);
    test_stop_pipeline(pipeline);
    close(ends[0]);

    const GstStructure *details = NULL;
    guint64 latency = 0;
    gst_message_parse_info_details(info, &details);
    gst_structure_get_uint64(details, "latency", &latency);
    return latency / GST_MSECOND;
}

/* Recorders cannot know the length, and state the largest that they dare. */
static void test_pipes(void)
{
    g_auto(EffcodeMatrix) mics = test_recording(2, 1000);
    test_enter_folder();
    test_write_wav("in.wav", mics);
    g_assert_cmpuint(pipe_wav(4000), ==, 30000);
    g_assert_cmpuint(pipe_wav(0x7ffff000), ==, 32);
    g_assert_cmpuint(pipe_wav(0x80000000), ==, 32);
    g_assert_cmpuint(pipe_wav(0xffffffff), ==, 32);
}

static void test_formats(void)
{
    const char *const formats[] = {
        GST_AUDIO_NE(S16), GST_AUDIO_NE(S24), GST_AUDIO_NE(S24_32), GST_AUDIO_NE(S32), F32,
        GST_AUDIO_NE(F64)};
    g_auto(EffcodeMatrix) expected = record(2);
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        test_run_pipeline(
            NULL,
            "filesrc location=in.wav ! wavparse ! audioconvert ! audio/x-raw,format=%s ! "
            "audioseparate method=sobi ! audio/x-raw,format=%s ! audioconvert ! "
            "audio/x-raw,format=" F32 " ! filesink location=out",
            formats[i], formats[i]);
        assert_floats("out", expected, i == 0 ? 0.51 / 32768 : 1e-7);
    }
}

static void test_no_mask(void)
{
    g_auto(EffcodeMatrix) expected = record(3);
    test_run_pipeline(
        NULL,
        "filesrc location=in.wav ! wavparse ! audioseparate method=sobi ! filesink location=out");
    assert_floats("out", expected, 0);
}

/* Gives the channel mask with which `end` gets all of `n` sources. */
static guint64 link_sources(guint n, const char *end)
{
    g_autofree char *line = g_strdup_printf(
        NOISE "8" UNPOSITIONED " ! audioseparate method=amuse sources=%u ! %s name=end ! fakesink",
        n, end);
    g_autoptr(Pipeline) pipeline = test_start_pipeline(line);
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), "end");
    g_autoptr(GstMessage) last = test_wait_for(pipeline, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    g_assert_cmpint(GST_MESSAGE_TYPE(last), ==, GST_MESSAGE_EOS);

    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(element->sinkpads->data);
    GstAudioInfo info;
    guint64 mask = 0;
    g_assert_true(gst_audio_info_from_caps(&info, caps));
    g_assert_cmpint(info.channels, ==, n);
    gst_structure_get(gst_caps_get_structure(caps, 0), "channel-mask", GST_TYPE_BITMASK, &mask,
                      NULL);
    return mask;
}

/* FLAC has no layout of six channels or more without an LFE, and loses nothing by it. */
static void test_downstream(void)
{
    const char *const ends[] = {"wavenc", "opusenc", "audioconvert ! opusenc", "deinterleave"};
    for (guint n = 1; n <= 8; n++) {
        for (gsize i = 0; i < G_N_ELEMENTS(ends); i++)
            g_assert_cmphex(link_sources(n, ends[i]) & GST_AUDIO_CHANNEL_POSITION_MASK(LFE1), ==,
                            0);
        link_sources(n, "flacenc");
        link_sources(n, "audioconvert ! flacenc");
    }
    test_run_pipeline(NULL, NOISE "32" UNPOSITIONED " ! audiowhiten ! wavenc ! fakesink");
    test_run_pipeline(NULL, NOISE "1 ! audiowhiten method=spectral ! wavenc ! fakesink");
}

/* Without learning, source n is microphone n. Each has a pulse at its own time. */
static void test_stereo_sink_hears_all(void)
{
    g_auto(EffcodeMatrix) pulses = effcode_matrix_new(8, 8);
    for (gsize mic = 0; mic < pulses.rows; mic++)
        effcode_matrix_row(pulses, mic)[mic] = 0.5F;
    test_enter_folder();
    test_write_wav("in.wav", pulses);

    for (guint n = 1; n <= 8; n++) {
        test_run_pipeline(
            NULL,
            "filesrc location=in.wav ! wavparse ! audioseparate learn=false sources=%u ! "
            "audioconvert ! audio/x-raw,channels=2,format=" F32 " ! filesink location=out",
            n);
        g_auto(EffcodeMatrix) heard = test_read_floats("out", 2);
        for (guint source = 0; source < n; source++)
            g_assert_cmpfloat(test_peak(effcode_matrix_columns(heard, source, 1)), >, 0.03);
    }
}

/* Naming channel 3 fails if the stereo end has had the microphones mixed down. */
static void test_no_mixdown(void)
{
    test_run_pipeline(NULL, NOISE
                      "4,channel-mask=(bitmask)0x33 ! audioconvert ! audioseparate method=sobi "
                      "mics=\"<1,2,3>\" sources=2 ! audio/x-raw,channels=2 ! fakesink");
}

static void test_branched(void)
{
    test_run_pipeline(
        NULL,
        "audiotestsrc wave=white-noise num-buffers=40 ! audio/x-raw,rate=8000,channels=2 ! "
        "tee name=t t. ! queue ! audioseparate method=sobi ! fakesink "
        "t. ! queue max-size-time=31000000000 max-size-bytes=0 max-size-buffers=0 ! fakesink");
}

static void test_refusals(void)
{
    test_enter_folder();
    g_assert_true(g_file_set_contents("junk", "not a model", -1, NULL));
    test_run_pipeline("mono",
                      NOISE "1 ! audioconvert ! audioseparate ! audio/x-raw,channels=2 ! fakesink");
    test_run_pipeline("3 sources", NOISE "2 ! audioseparate sources=3 ! fakesink");
    test_run_pipeline("negative", NOISE "2 ! audioseparate mics=\"<0,-1>\" ! fakesink");
    test_run_pipeline("twice", NOISE "2 ! audioseparate method=sobi lags=\"<2,2>\" ! fakesink");
    test_run_pipeline("33 channels", NOISE "33" UNPOSITIONED " ! audiowhiten ! fakesink");
    test_run_pipeline("has 2 channels",
                      NOISE "2 ! audiowhiten ! audio/x-raw,channels=1 ! fakesink");
    test_run_pipeline("absent", NOISE "2 ! audioseparate model=absent ! fakesink");
    test_run_pipeline("not a safetensors file", NOISE "2 ! audiowhiten model=junk ! fakesink");
}

/* A file of mono twice is refused. A stream is told so once, and plays on. */
static void test_left_out(void)
{
    const char *twice = "audiotestsrc wave=white-noise num-buffers=40 ! "
                        "audio/x-raw,rate=8000,channels=1 ! audioconvert ! audio/x-raw,channels=2";
    test_enter_folder();
    test_run_pipeline(NULL, "%s ! wavenc ! filesink location=in.wav", twice);
    test_run_pipeline("mono", "filesrc location=in.wav ! wavparse ! audioseparate ! fakesink");

    const GstMessageType types = GST_MESSAGE_WARNING | GST_MESSAGE_ERROR | GST_MESSAGE_EOS;
    g_autoptr(Pipeline) pipeline = test_start_pipeline(
        "audiotestsrc wave=white-noise is-live=true num-buffers=30 samplesperbuffer=800 ! "
        "audio/x-raw,rate=8000,channels=1 ! audioconvert ! audio/x-raw,channels=2 ! "
        "audioseparate ! fakesink");
    g_autoptr(GstMessage) warning = test_wait_for(pipeline, types);
    g_autoptr(GstMessage) end = test_wait_for(pipeline, types);
    g_assert_cmpint(GST_MESSAGE_TYPE(warning), ==, GST_MESSAGE_WARNING);
    g_assert_cmpint(GST_MESSAGE_TYPE(end), ==, GST_MESSAGE_EOS);
    g_autofree char *text = test_message_text(warning);
    test_assert_holds(text, "channel 1, which is a duplicate of channel 0. What remains is mono");
}

static void test_overwriting(void)
{
    g_auto(EffcodeMatrix) expected = record(2);
    const char *start = "filesrc location=in.wav ! wavparse ! audioseparate method=sobi";
    g_autofree char *kept = NULL;
    g_assert_true(g_file_set_contents("model", "precious", -1, NULL));

    test_run_pipeline("already there", "%s save-model=model ! fakesink", start);
    test_run_pipeline("cannot be saved", "%s save-model=absent/model ! fakesink", start);
    g_assert_true(g_file_get_contents("model", &kept, NULL, NULL));
    g_assert_cmpstr(kept, ==, "precious");

    test_run_pipeline(NULL, "%s save-model=model overwrite=true ! fakesink", start);
    test_run_pipeline(NULL, "%s model=model learn=false ! filesink location=out", start);
    assert_floats("out", expected, 0);
    test_run_pipeline(NULL, "%s model=model save-model=./model ! fakesink", start);
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    g_test_add_func("/pipelines/same-as-the-library", test_same_as_the_library);
    g_test_add_func("/pipelines/pipes", test_pipes);
    g_test_add_func("/pipelines/formats", test_formats);
    g_test_add_func("/pipelines/no-mask", test_no_mask);
    g_test_add_func("/pipelines/downstream", test_downstream);
    g_test_add_func("/pipelines/stereo-sink-hears-all", test_stereo_sink_hears_all);
    g_test_add_func("/pipelines/no-mixdown", test_no_mixdown);
    g_test_add_func("/pipelines/branched", test_branched);
    g_test_add_func("/pipelines/refusals", test_refusals);
    g_test_add_func("/pipelines/left-out", test_left_out);
    g_test_add_func("/pipelines/overwriting", test_overwriting);
    return g_test_run();
}
