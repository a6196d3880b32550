/* What every video filter and analyser must do, and what they share. */
#include <glib/gstdio.h>
#include <math.h>

#include "common.h"
#include "support/files.h"
#include "video.h"

#define N_FRAMES 8

static GPtrArray *run_frames(const char *element, const char *properties, guint padding)
{
    g_autoptr(Rig) rig = test_rig_new(element, properties, FALSE);
    test_rig_set_video(rig, GST_VIDEO_FORMAT_GRAY8, 28, 18, 30);
    for (guint t = 0; t < N_FRAMES; t++)
        test_rig_push(rig, test_rig_frame(rig, t, padding));
    return test_rig_finish(rig);
}

static void assert_ends_with(Rig *rig, guint n_frames)
{
    g_autoptr(GPtrArray) buffers = test_rig_finish(rig);
    g_assert_cmpuint(buffers->len, ==, n_frames);
}

/* The library's layer, with the element's settings. */
static EffcodeLayer *imitate(const char *element, const EffcodeModel *model)
{
    g_autoptr(Rig) rig = test_rig_new(element, "", FALSE);
    g_autofree EffcodeLayerParams *params = effcode_layer_params_new(test_get_kind(element));
    for (const EffcodeSetting *setting = params->kind->settings; setting->name != NULL; setting++) {
        g_auto(GValue) value = G_VALUE_INIT;
        const gboolean is_number = setting->type == EFFCODE_SETTING_NUMBER;
        g_object_get_property(G_OBJECT(rig->harness->element), setting->name,
                              g_value_init(&value, is_number ? G_TYPE_DOUBLE : G_TYPE_UINT));
        effcode_setting_set(setting, params,
                            is_number ? g_value_get_double(&value) : g_value_get_uint(&value));
    }
    g_object_get(rig->harness->element, "latency", &params->latency, NULL);
    params->model = model;
    params->frame_rate = 30;
    params->live = TRUE;
    params->n_threads = 1;
    return effcode_layer_new(params, NULL);
}

static void assert_same(const EffcodeFrame *frame, GstBuffer *buffer)
{
    const GstStructure *all = effcode_buffer_get_features(buffer);
    g_assert_cmpuint(all != NULL ? gst_structure_n_fields(all) : 0, ==, frame->features->len);
    for (guint i = 0; i < frame->features->len; i++) {
        const EffcodeFeature *expected = frame->features->pdata[i];
        g_assert_cmpstr(gst_structure_nth_field_name(all, i), ==, expected->name);
        g_assert_true(g_bytes_equal(effcode_buffer_get_feature(buffer, expected->name)->bytes,
                                    expected->bytes));
    }
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    for (gsize y = 0; y < frame->height; y++)
        g_assert_cmpint(gst_buffer_memcmp(buffer, y * (meta != NULL ? meta->stride[0] : 28),
                                          (guint8 *)frame->owner + y * 28, 28),
                        ==, 0);
}

static void assert_as_the_library(const GPtrArray *buffers, const char *element,
                                  const EffcodeModel *model)
{
    g_autoptr(EffcodeLayer) layer = imitate(element, model);
    for (guint t = 0; t < N_FRAMES; t++) {
        EffcodeFrame *frame = effcode_frame_new(28, 18);
        guint8 *pixels = frame->owner = g_malloc(28 * 18);
        for (int i = 0; i < 28 * 18; i++)
            pixels[i] = (guint8)lrint(255 * test_get_brightness(t, i / 28, i % 28));
        frame->release = g_free;
        frame->time = (gint64)(t * PERIOD);
        frame->picture = (EffcodePicture){EFFCODE_COLOURS_GREY, .depth = 8,
                                          .components = {{pixels, 18, 28, 28, 1}}};
        g_assert_true(effcode_layer_push(layer, frame, NULL));
    }
    g_assert_true(effcode_layer_drain(layer, NULL));
    g_assert_cmpuint(buffers->len, ==, N_FRAMES);
    for (guint t = 0; t < N_FRAMES; t++) {
        g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
        assert_same(frame, buffers->pdata[t]);
    }
}

/* Whatever the stride and the threads. */
static void test_same_as_the_library(gconstpointer element)
{
    g_autoptr(GPtrArray) buffers = run_frames(element, "threads=2", 9);
    assert_as_the_library(buffers, element, NULL);
}

/* Each frame comes out as itself, no later than is reported. A shared picture is not painted on,
 * and an analyser does not copy it. */
static void test_passage(gconstpointer element)
{
    g_autoptr(Rig) rig = test_rig_new(element, "", FALSE);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
    guint most_held = 0;
    for (guint t = 0; t < N_FRAMES; t++) {
        g_ptr_array_add(inputs, test_rig_frame(rig, t, 0));
        gst_buffer_add_video_region_of_interest_meta(inputs->pdata[t], "face", t, 0, 1, 1);
        test_rig_push(rig, gst_buffer_ref(inputs->pdata[t]));
        most_held = MAX(most_held, t + 1 - gst_harness_buffers_received(rig->harness));
    }
    g_assert_cmpuint(test_rig_get_latency(rig) / PERIOD, ==, most_held);
    g_autoptr(GPtrArray) notices = test_rig_take_messages(rig, GST_MESSAGE_INFO);
    g_assert_cmpuint(notices->len > 0, ==, most_held > 0);

    g_autoptr(GPtrArray) outputs = test_rig_finish(rig);
    g_assert_cmpuint(outputs->len, ==, N_FRAMES);
    for (guint t = 0; t < N_FRAMES; t++) {
        GstBuffer *output = outputs->pdata[t];
        g_assert_cmpuint(GST_BUFFER_PTS(output), ==, t * PERIOD);
        g_assert_cmpuint(GST_BUFFER_DURATION(output), ==, PERIOD);
        g_assert_cmpuint(gst_buffer_get_video_region_of_interest_meta_id(output, 0)->x, ==, t);
        g_assert_null(effcode_buffer_get_features(inputs->pdata[t]));
        g_assert_cmpint(gst_buffer_peek_memory(output, 0) !=
                            gst_buffer_peek_memory(inputs->pdata[t], 0),
                        ==, test_get_kind(element)->is_filter);
    }
}

/* The frames of each size and format are out before the next caps. */
static void test_changes(gconstpointer element)
{
    static const struct {
        GstVideoFormat format;
        int width, height;
        guint n_frames;
    } parts[] = {
        {GST_VIDEO_FORMAT_YUY2, 33, 17, 4},      {GST_VIDEO_FORMAT_NV12, 3, 2, 2},
        {GST_VIDEO_FORMAT_GRAY16_BE, 2, 1, 1},   {GST_VIDEO_FORMAT_BGRx, 15, 37, 2},
        {GST_VIDEO_FORMAT_I420_10LE, 26, 19, 2},
    };
    g_autoptr(Rig) rig = test_rig_new(element, "", FALSE);
    guint t = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(parts); t += parts[i++].n_frames) {
        test_rig_set_video(rig, parts[i].format, parts[i].width, parts[i].height, 30);
        g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, t);
        test_rig_push_frames(rig, t, parts[i].n_frames);
    }
    assert_ends_with(rig, t);
}

static void test_one_black_frame(gconstpointer element)
{
    g_autoptr(Rig) rig = test_rig_new(element, "", FALSE);
    GstBuffer *black = test_rig_frame(rig, 0, 0);
    gst_buffer_memset(black, 0, 16, rig->info.offset[1]);
    test_rig_push(rig, black);
    assert_ends_with(rig, 1);
}

/* Steps that vary, repeat and go back; no time at all; and a break before every frame. */
static void test_odd_times(gconstpointer element)
{
    static const int times[] = {0, 10, 500, 501, 501, 20, -1, -1, 90000, 90033}; /* ms */
    g_autoptr(Rig) rig = test_rig_new(element, "post-messages=true", FALSE);
    test_rig_set_video(rig, GST_VIDEO_FORMAT_I420, 26, 18, 0);
    const guint n = G_N_ELEMENTS(times);
    for (guint t = 0; t < n; t++) {
        GstBuffer *buffer = test_rig_frame(rig, t, 0);
        GST_BUFFER_PTS(buffer) =
            times[t] >= 0 ? (GstClockTime)times[t] * GST_MSECOND : GST_CLOCK_TIME_NONE;
        test_rig_push(rig, buffer);
    }
    for (guint t = n; t < n + 4; t++) {
        GstBuffer *buffer = test_rig_frame(rig, t, 0);
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
        test_rig_push(rig, buffer);
        g_assert_cmpuint(gst_harness_buffers_received(rig->harness), >=, t);
    }
    assert_ends_with(rig, n + 4);
}

/* A seek drops what is held. A gap or a new segment sends it on. */
static void test_seek(gconstpointer element)
{
    g_autoptr(Rig) rig = test_rig_new(element, "", FALSE);
    GstHarness *harness = rig->harness;
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    test_rig_push_frames(rig, 50, 2);
    const guint n_before = gst_harness_buffers_received(harness);
    gst_harness_push_event(harness, gst_event_new_flush_start());
    gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(harness, gst_event_new_segment(&segment));

    test_rig_push_frames(rig, 0, 2);
    gst_harness_push_event(harness, gst_event_new_gap(2 * PERIOD, PERIOD));
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, n_before + 2);
    test_rig_push_frames(rig, 3, 2);
    segment.base = GST_SECOND;
    gst_harness_push_event(harness, gst_event_new_segment(&segment));
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, n_before + 4);
    g_autoptr(GPtrArray) buffers = test_rig_finish(rig);
    g_assert_cmpuint(GST_BUFFER_PTS(buffers->pdata[n_before]), ==, 0);
}

/* The pool has one buffer, which must be back after each push. */
static void test_scarce_buffers(gconstpointer element)
{
    g_autoptr(Rig) rig = test_rig_new(element, "", FALSE);
    g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, NULL, rig->info.size, 1, 1);
    g_assert_true(gst_buffer_pool_set_config(pool, config));
    gst_buffer_pool_set_active(pool, TRUE);
    for (guint t = 0; t < 3; t++) {
        GstBuffer *buffer = NULL;
        GstBufferPoolAcquireParams at_once = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
        g_assert_cmpint(gst_buffer_pool_acquire_buffer(pool, &buffer, &at_once), ==, GST_FLOW_OK);
        gst_buffer_memset(buffer, 0, 100, rig->info.size);
        test_rig_push(rig, buffer);
    }
    assert_ends_with(rig, 3);
    gst_buffer_pool_set_active(pool, FALSE);
}

/* Runs the element, and gives a checksum of the file "out", or NULL if there is none. */
static char *save(const char *element, const char *properties, guint n_frames, gboolean has_end)
{
    Rig *rig = test_rig_new(element, properties, FALSE);
    test_rig_set_video(rig, GST_VIDEO_FORMAT_GRAY8, 28, 18, 30);
    test_rig_push_frames(rig, 0, n_frames);
    if (has_end)
        assert_ends_with(rig, n_frames);
    test_rig_free(rig);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    return g_file_get_contents("out", &bytes, &size, NULL)
               ? g_compute_checksum_for_data(G_CHECKSUM_MD5, (guchar *)bytes, size)
               : NULL;
}

/* A stop without EOS, as after Ctrl-C, saves the same model. Another run starts from it. */
static void test_saving(gconstpointer element)
{
    test_enter_folder();
    g_assert_null(save(element, "save-model=out", 0, TRUE));
    g_autofree char *at_end = save(element, "save-model=out", N_FRAMES, TRUE);
    if (at_end == NULL) {
        g_test_skip("It has no model");
        return;
    }
    g_assert_cmpint(g_rename("out", "first"), ==, 0);
    g_autofree char *at_stop = save(element, "save-model=out", N_FRAMES, FALSE);
    g_assert_cmpstr(at_stop, ==, at_end);
    g_autoptr(EffcodeModel) model = effcode_model_load("first", NULL, NULL);
    g_autoptr(GPtrArray) buffers = run_frames(element, "model=first", 0);
    g_assert_nonnull(model);
    assert_as_the_library(buffers, element, model);
}

/* What they share */

static void test_formats(void)
{
    g_autoptr(Rig) rig = test_rig_new("videowhiten", "", FALSE);
    g_autoptr(GstCaps) caps = gst_pad_query_caps(rig->harness->element->sinkpads->data, NULL);
    const GValue *formats = gst_structure_get_value(gst_caps_get_structure(caps, 0), "format");
    g_assert_cmpuint(gst_value_list_get_size(formats), >, 40);
    for (guint i = 0; i < gst_value_list_get_size(formats); i++) {
        const char *format = g_value_get_string(gst_value_list_get_value(formats, i));
        g_test_message("%s", format);
        test_rig_set_video(rig, gst_video_format_from_string(format), 13, 7, 30);
        g_autoptr(GstBuffer) output =
            gst_harness_push_and_pull(rig->harness, test_rig_frame(rig, i, 4 * (i % 3)));
        const float *luma = effcode_buffer_get_feature(output, EFFCODE_LUMA)->data;
        const double step = 1.2 / (1 << MIN(rig->info.finfo->depth[0], 14));
        for (int k = 0; k < 13 * 7; k++)
            g_assert_cmpfloat_with_epsilon(luma[k], test_get_brightness(i, k / 13, k % 13), step);
    }
}

static void test_range(void)
{
    static const struct {
        const char *format;
        const char *colorimetry;
        double luma; /* of samples of 51 */
    } cases[] = {{"I420", "bt709", 35.0 / 219},
                 {"I420", "1:4:0:0", 0.2},
                 {"I420", "1:0:0:0", 0.2},
                 {"GRAY8", "2:0:0:0", 0.2}};
    g_autoptr(Rig) rig = test_rig_new("videowhiten", "", FALSE);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *caps = g_strdup_printf(
            "video/x-raw,width=8,height=8,framerate=30/1,format=%s,colorimetry=(string)%s",
            cases[i].format, cases[i].colorimetry);
        gst_harness_set_src_caps_str(rig->harness, caps);
        GstBuffer *buffer = gst_buffer_new_allocate(NULL, 96, NULL);
        gst_buffer_memset(buffer, 0, 51, 96);
        g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, buffer);
        g_assert_cmpfloat_with_epsilon(effcode_buffer_get_feature(output, EFFCODE_LUMA)->data[0],
                                       cases[i].luma, 1e-6);
    }
}

/* As an application in any language reads it, after other elements and a second whitening. */
static void test_meta(void)
{
    g_autoptr(Pipeline) pipeline = test_start_pipeline(
        "videotestsrc num-buffers=1 ! video/x-raw,format=I420,width=20,height=10 ! videowhiten ! "
        "videowhiten input=whitened ! tee ! queue ! videoconvert ! video/x-raw,format=RGB ! "
        "appsink name=sink");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstSample) sample = NULL;
    g_signal_emit_by_name(sink, "try-pull-sample", TIMEOUT, &sample);
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    const GstStructure *all = effcode_buffer_get_features(buffer);
    g_assert_cmpint(gst_structure_n_fields(all), ==, 2);

    g_autoptr(GBytes) data = NULL;
    g_autoptr(GVariant) notes = NULL;
    guint shape[3] = {0};
    const GstStructure *fields = gst_value_get_structure(gst_structure_get_value(all, "whitened"));
    g_assert_true(gst_structure_get(fields, "data", G_TYPE_BYTES, &data, "rows", G_TYPE_UINT,
                                    &shape[0], "columns", G_TYPE_UINT, &shape[1], "channels",
                                    G_TYPE_UINT, &shape[2], "notes", G_TYPE_VARIANT, &notes, NULL));
    g_assert_cmpmem(shape, sizeof shape, ((guint[]){10, 20, 1}), sizeof shape);
    g_assert_cmpstr(gst_structure_get_string(fields, "source"), ==, "whitened");
    g_assert_true(g_variant_lookup(notes, "gain", "d", NULL));
    const EffcodeFeature *latest = effcode_buffer_get_feature(buffer, NULL);
    g_assert_true(latest->bytes == data);
    g_assert_nonnull(effcode_model_get_input(latest->model));
    g_assert_null(effcode_buffer_get_feature(buffer, "absent"));
}

static void test_misfit(void)
{
    g_autoptr(Pipeline) pipeline = test_start_pipeline(
        "videotestsrc num-buffers=3 ! video/x-raw,width=20,height=10 ! videowhiten ! videoscale ! "
        "video/x-raw,width=10,height=5 ! videowhiten ! videowhiten ! fakesink");
    const GstMessageType types = GST_MESSAGE_WARNING | GST_MESSAGE_ERROR | GST_MESSAGE_EOS;
    g_autoptr(GstMessage) warning = test_wait_for(pipeline, types);
    g_autoptr(GstMessage) end = test_wait_for(pipeline, types);
    g_autofree char *text = test_message_text(warning);
    test_assert_holds(text, "a frame of 20x10, and this one is 10x5");
    g_assert_cmpint(GST_MESSAGE_TYPE(end), ==, GST_MESSAGE_EOS);
}

/* One for each interval, and one for the last frame. */
static void test_messages(void)
{
    static const guint frames[] = {0, 3, 6, 7};
    g_autoptr(Rig) rig = test_rig_new("videowhiten", "post-messages=true", FALSE);
    test_rig_push_frames(rig, 0, N_FRAMES);
    g_autoptr(GPtrArray) buffers = test_rig_finish(rig);
    g_autoptr(GPtrArray) messages = test_rig_take_messages(rig, GST_MESSAGE_ELEMENT);
    g_assert_cmpuint(messages->len, ==, G_N_ELEMENTS(frames));
    for (guint i = 0; i < messages->len; i++) {
        const GstStructure *fields = gst_message_get_structure(messages->pdata[i]);
        GstClockTime time = 0;
        double gains[2] = {0, 1};
        g_assert_cmpstr(gst_structure_get_name(fields), ==, "videowhiten");
        gst_structure_get(fields, "running-time", G_TYPE_UINT64, &time, "gain", G_TYPE_DOUBLE,
                          &gains[0], NULL);
        g_variant_lookup(effcode_buffer_get_feature(buffers->pdata[frames[i]], NULL)->notes, "gain",
                         "d", &gains[1]);
        g_assert_cmpuint(time, ==, frames[i] * PERIOD);
        g_assert_cmpfloat(gains[0], ==, gains[1]);
    }
}

static void test_change_while_playing(void)
{
    g_autoptr(Rig) rig = test_rig_new("videowhiten", "", FALSE);
    for (guint t = 0; t < 2; t++) {
        g_object_set(rig->harness->element, "equalize", t == 1, NULL);
        g_autoptr(GstBuffer) output =
            gst_harness_push_and_pull(rig->harness, test_rig_frame(rig, t, 0));
        const EffcodeModel *model = effcode_buffer_get_feature(output, NULL)->model;
        g_assert_cmpstr(effcode_model_get_string(model, "equalize", NULL), ==,
                        t == 1 ? "true" : "false");
    }
}

static GBytes *whiten_once(const char *properties, GstBufferFlags flags)
{
    g_autoptr(Rig) rig = test_rig_new("videowhiten", properties, FALSE);
    test_rig_set_video(rig, GST_VIDEO_FORMAT_GRAY8, 64, 64, 30);
    GstBuffer *input = test_rig_frame(rig, 0, 0);
    GST_BUFFER_FLAG_SET(input, flags);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(rig->harness, input);
    return g_bytes_ref(effcode_buffer_get_feature(output, NULL)->bytes);
}

static void test_gap_teaches_nothing(void)
{
    g_autoptr(GBytes) taught = whiten_once("method=adaptive", 0);
    g_autoptr(GBytes) frozen = whiten_once("method=adaptive learn=false", 0);
    g_autoptr(GBytes) gap = whiten_once("method=adaptive", GST_BUFFER_FLAG_GAP);
    g_assert_false(g_bytes_equal(taught, frozen));
    g_assert_true(g_bytes_equal(gap, frozen));
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"save-model=zca method=zca", NULL},
        {"save-model=zca", "already there"},
        {"model=zca", NULL},
        {"model=zca method=retina", "it has method=zca"},
        {"model=absent", "absent"},
        {"memory=0", "memory must be above 0"},
        {"input=codes", "\"codes\" is missing"},
    };
    test_enter_folder();
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        test_run_pipeline(cases[i][1],
                          "videotestsrc num-buffers=1 ! video/x-raw,width=32,height=24 ! "
                          "videowhiten %s ! fakesink",
                          cases[i][0]);

    g_autoptr(Rig) rig = test_rig_new("videowhiten", "", FALSE);
    g_assert_cmpint(gst_harness_push(rig->harness, gst_buffer_new_allocate(NULL, 7, NULL)), ==,
                    GST_FLOW_ERROR);
    g_autoptr(GPtrArray) errors = test_rig_take_messages(rig, GST_MESSAGE_ERROR);
    g_autofree char *text = test_message_text(errors->pdata[0]);
    test_assert_holds(text, "7 bytes cannot be read as I420 of 26x18");
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    test_add_for_layers("/layers", "same-as-the-library", test_same_as_the_library);
    test_add_for_layers("/layers", "passage", test_passage);
    test_add_for_layers("/layers", "changes", test_changes);
    test_add_for_layers("/layers", "one-black-frame", test_one_black_frame);
    test_add_for_layers("/layers", "odd-times", test_odd_times);
    test_add_for_layers("/layers", "seek", test_seek);
    test_add_for_layers("/layers", "scarce-buffers", test_scarce_buffers);
    test_add_for_layers("/layers", "saving", test_saving);
    g_test_add_func("/layers/formats", test_formats);
    g_test_add_func("/layers/range", test_range);
    g_test_add_func("/layers/meta", test_meta);
    g_test_add_func("/layers/misfit", test_misfit);
    g_test_add_func("/layers/messages", test_messages);
    g_test_add_func("/layers/change-while-playing", test_change_while_playing);
    g_test_add_func("/layers/gap-teaches-nothing", test_gap_teaches_nothing);
    g_test_add_func("/layers/refusals", test_refusals);
    return g_test_run();
}
