/* The elements alone, in a harness, which stands for a pipe unless it is told to be live. */
#define GLIB_DISABLE_DEPRECATION_WARNINGS /* for GValueArray */

#include <effcode/separator.h>
#include <effcode/whitener.h>

#include <glib/gstdio.h>
#include <gst/audio/audio.h>
#include <gst/check/gstharness.h>
#include <math.h>

#include "common.h"
#include "support/files.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define FLOATS "audio/x-raw,layout=interleaved,format=" GST_AUDIO_NE(F32)
#define STEREO FLOATS ",rate=8000,channels=2"
#define FRAME (GST_SECOND / RATE)

typedef struct {
    GstHarness *harness;
    GstElement *element;
    GstBus *bus;
    EffcodeMatrix mics; /* [2, 4 s] */
} Bench;

G_GNUC_PRINTF(1, 2) static Bench new_bench(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *description = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Bench bench = {.element = gst_object_ref_sink(gst_parse_launch(description, NULL)),
                   .bus = gst_bus_new(),
                   .mics = test_recording(2, 4 * RATE)};
    gst_element_set_bus(bench.element, bench.bus);
    bench.harness = gst_harness_new_with_element(bench.element, "sink", "src");
    gst_harness_set_live(bench.harness, FALSE);
    gst_harness_set_src_caps_str(bench.harness, STEREO);
    return bench;
}

static void clear_bench(Bench *bench)
{
    gst_harness_teardown(bench->harness);
    gst_bus_set_flushing(bench->bus, TRUE);
    gst_object_unref(bench->element);
    gst_object_unref(bench->bus);
    effcode_matrix_clear(&bench->mics);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, clear_bench)

static GstBuffer *wrap(EffcodeMatrix signal, gsize first, gsize n_frames)
{
    GstBuffer *buffer =
        gst_buffer_new_wrapped(test_interleave(effcode_matrix_columns(signal, first, n_frames)),
                               n_frames * signal.rows * sizeof(float));
    GST_BUFFER_PTS(buffer) = first * FRAME;
    GST_BUFFER_OFFSET(buffer) = first;
    return buffer;
}

static void push(Bench *bench, gsize first, gsize n_frames, GstBufferFlags flags)
{
    GstBuffer *buffer = wrap(bench->mics, first, n_frames);
    GST_BUFFER_FLAG_SET(buffer, flags);
    g_assert_cmpint(gst_harness_push(bench->harness, buffer), ==, GST_FLOW_OK);
}

static void send_event(Bench *bench, GstEvent *event)
{
    g_assert_true(gst_harness_push_event(bench->harness, event));
}

/* Pulls stereo buffers that must cover exactly these frames, the first of them with `flags`. */
static void expect(Bench *bench, gsize first, gsize n_frames, GstBufferFlags flags)
{
    for (gsize t = first; t < first + n_frames; flags &= ~GST_BUFFER_FLAG_DISCONT) {
        g_autoptr(GstBuffer) buffer = gst_harness_try_pull(bench->harness);
        g_assert_nonnull(buffer);
        const gsize n = gst_buffer_get_size(buffer) / (2 * sizeof(float));
        g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, t * FRAME);
        g_assert_cmpuint(GST_BUFFER_DURATION(buffer), ==, n * FRAME);
        g_assert_cmpuint(GST_BUFFER_OFFSET(buffer), ==, t);
        g_assert_cmpuint(GST_BUFFER_OFFSET_END(buffer), ==, t + n);
        g_assert_cmphex(GST_BUFFER_FLAGS(buffer) & (GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_GAP),
                        ==, flags);
        t += n;
        g_assert_cmpuint(t, <=, first + n_frames);
    }
}

static EffcodeMatrix take_floats(Bench *bench, guint n_channels)
{
    gsize size = 0;
    g_autofree guint8 *data = gst_harness_take_all_data(bench->harness, &size);
    return test_deinterleave((float *)data, n_channels, size / sizeof(float) / n_channels);
}

static void assert_said(Bench *bench, GstMessageType type, const char *part)
{
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bench->bus, type);
    g_autofree char *text = test_message_text(message);
    test_assert_holds(text, part);
}

/* For each element */

static void test_latency(gconstpointer element)
{
    g_auto(Bench) bench = new_bench("%s", (const char *)element);
    gst_harness_set_upstream_latency(bench.harness, 5 * GST_MSECOND);
    g_assert_cmpuint(gst_harness_query_latency(bench.harness), ==, 37 * GST_MSECOND);
    assert_said(&bench, GST_MESSAGE_INFO, "0.032 s");
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bench.bus, GST_MESSAGE_LATENCY);
    g_assert_nonnull(message);

    for (gsize t = 0; t < RATE; t++)
        push(&bench, t, 1, t == 0 ? GST_BUFFER_FLAG_DISCONT : 0);
    expect(&bench, 0, RATE - 256, GST_BUFFER_FLAG_DISCONT);
}

/* Each of these must bring out all that is held back. */
static void test_draining(gconstpointer element)
{
    g_auto(Bench) bench = new_bench("%s latency=1000", (const char *)element);
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.base = GST_SECOND;
    GstEvent *events[] = {gst_event_new_gap(3000 * FRAME, 0), gst_event_new_segment(&segment),
                          gst_event_new_segment_done(GST_FORMAT_TIME, 0), gst_event_new_eos()};

    for (gsize i = 0; i < G_N_ELEMENTS(events); i++) {
        push(&bench, 3000 * i, 3000, 0);
        g_assert_cmpuint(gst_harness_buffers_in_queue(bench.harness), ==, 0);
        send_event(&bench, events[i]);
        expect(&bench, 3000 * i, 3000, i == 0 ? GST_BUFFER_FLAG_DISCONT : 0);
    }
}

static void test_breaks(gconstpointer element)
{
    g_auto(Bench) bench = new_bench("%s latency=1000", (const char *)element);
    for (gsize i = 0; i < 5; i++)
        push(&bench, 1000 * i, 300, GST_BUFFER_FLAG_DISCONT);
    push(&bench, 4300, 700, GST_BUFFER_FLAG_GAP);
    for (gsize i = 0; i < 5; i++)
        expect(&bench, 1000 * i, 300, GST_BUFFER_FLAG_DISCONT);
    expect(&bench, 4300, 700, GST_BUFFER_FLAG_GAP);

    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    push(&bench, 5000, 1000, 0);
    send_event(&bench, gst_event_new_flush_start());
    send_event(&bench, gst_event_new_flush_stop(TRUE));
    send_event(&bench, gst_event_new_segment(&segment));
    push(&bench, 20000, 1000, 0);
    send_event(&bench, gst_event_new_eos());
    expect(&bench, 20000, 1000, GST_BUFFER_FLAG_DISCONT);
    g_assert_cmpuint(gst_harness_buffers_in_queue(bench.harness), ==, 0);
}

static void test_new_caps(gconstpointer element)
{
    g_auto(Bench) bench = new_bench("%s latency=1000", (const char *)element);
    g_auto(EffcodeMatrix) wider = test_recording(3, 2000);
    push(&bench, 0, 3000, 0);
    gst_harness_set_src_caps_str(bench.harness, FLOATS ",rate=16000,channels=3");
    expect(&bench, 0, 3000, GST_BUFFER_FLAG_DISCONT);

    g_assert_cmpint(gst_harness_push(bench.harness, wrap(wider, 0, 2000)), ==, GST_FLOW_OK);
    send_event(&bench, gst_event_new_eos());
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(bench.harness->sinkpad);
    g_autoptr(GstCaps) wanted =
        gst_caps_from_string(FLOATS ",rate=16000,channels=3,channel-mask=(bitmask)0x7");
    g_auto(EffcodeMatrix) output = take_floats(&bench, 3);
    g_assert_true(gst_caps_is_equal(caps, wanted));
    g_assert_cmpuint(output.columns, ==, 2000);
}

static void test_saving(gconstpointer element)
{
    g_autofree char *path = test_path("model.safetensors");
    {
        g_auto(Bench) bench = new_bench("%s save-model=\"%s\"", (const char *)element, path);
        push(&bench, 0, 2 * RATE, GST_BUFFER_FLAG_GAP);
    }
    g_assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
    {
        g_auto(Bench) bench = new_bench("%s save-model=\"%s\"", (const char *)element, path);
        g_object_set(bench.element, "save-interval", 0.0, NULL);
        push(&bench, 0, 2 * RATE, 0);
        while (g_remove(path) != 0)
            g_usleep(1000);
    } /* which stops without EOS */

    g_auto(Bench) bench = new_bench("%s model=\"%s\" learn=false", (const char *)element, path);
    push(&bench, 0, 1, 0);
    expect(&bench, 0, 1, GST_BUFFER_FLAG_DISCONT);
}

/* For what they share, through one of them */

static void test_defaults(void)
{
    const EffcodeAudioParams defaults = effcode_audio_params_defaults();
    g_auto(Bench) bench = new_bench("audiowhiten");
    double memory = 0;
    double latency = 0;
    double level = 0;
    g_object_get(bench.element, "memory", &memory, "latency", &latency, "level", &level, NULL);
    g_assert_cmpfloat(memory, ==, defaults.memory);
    g_assert_cmpfloat(latency, ==, defaults.latency);
    g_assert_cmpfloat(level, ==, effcode_whitener_defaults().level);
}

/* A source that corrects its clock moves timestamps without any flag. */
static void test_moved_timestamps(void)
{
    const GstClockTime times[] = {7, 100 * FRAME + 500, GST_SECOND};
    g_auto(Bench) bench = new_bench("audioseparate method=sobi latency=1000");
    for (gsize i = 0; i < G_N_ELEMENTS(times); i++) {
        GstBuffer *buffer = wrap(bench.mics, 100 * i, 100);
        GST_BUFFER_PTS(buffer) = times[i];
        gst_harness_push(bench.harness, buffer);
    }
    send_event(&bench, gst_event_new_eos());
    for (gsize i = 0; i < G_N_ELEMENTS(times); i++) {
        g_autoptr(GstBuffer) buffer = gst_harness_try_pull(bench.harness);
        g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, times[i]);
        g_assert_cmpuint(GST_BUFFER_OFFSET(buffer), ==, 100 * i);
    }
}

static void test_messages(void)
{
    g_auto(Bench) bench =
        new_bench("audioseparate method=sobi post-messages=true interval=750000000");
    push(&bench, 0, 2 * RATE, 0);
    send_event(&bench, gst_event_new_eos());
    g_auto(EffcodeMatrix) output = take_floats(&bench, 2);

    for (gsize first = 0; first < output.columns; first += 6000) {
        const gsize n = MIN(6000, output.columns - first);
        g_autoptr(GstMessage) message = gst_bus_pop_filtered(bench.bus, GST_MESSAGE_ELEMENT);
        const GstStructure *fields = gst_message_get_structure(message);
        guint64 time = 0;
        guint64 duration = 0;
        gst_structure_get_uint64(fields, "running-time", &time);
        gst_structure_get_uint64(fields, "duration", &duration);
        g_assert_true(gst_structure_has_name(fields, "audioseparate"));
        g_assert_cmpstr(gst_structure_get_string(fields, "method"), ==, "sobi");
        g_assert_cmpuint(time, ==, first * FRAME);
        g_assert_cmpuint(duration, ==, n * FRAME);

        GValueArray *peaks = g_value_get_boxed(gst_structure_get_value(fields, "peak"));
        const EffcodeMatrix span =
            effcode_matrix_columns(effcode_matrix_rows(output, 1, 1), first, n);
        g_assert_cmpfloat_with_epsilon(g_value_get_double(g_value_array_get_nth(peaks, 1)),
                                       20 * log10(test_peak(span)), 1e-6);
    }
}

static const GValue *get_item(const GValue *array, guint index, guint count)
{
    GValueArray *items = g_value_get_boxed(array);
    g_assert_cmpuint(items->n_values, ==, count);
    return g_value_array_get_nth(items, index);
}

/* Until it learns, each source is its microphone. All the input comes at once, and each
 * message must still tell of its own time. */
static void test_voices(void)
{
    g_auto(Bench) bench =
        new_bench("audioseparate select=0 learn=false post-messages=true interval=1000000000");
    g_auto(EffcodeMatrix) hiss = test_noise(1, 4 * RATE, 0.001, 1);
    const EffcodeMatrix first = effcode_matrix_rows(bench.mics, 0, 1);
    effcode_matrix_copy(first, hiss);
    effcode_matrix_copy(effcode_matrix_columns(effcode_matrix_rows(bench.mics, 1, 1), 0, 2 * RATE),
                        effcode_matrix_columns(hiss, 2 * RATE, 2 * RATE));
    push(&bench, 0, 4 * RATE, 0);
    send_event(&bench, gst_event_new_eos());

    for (guint second = 0; second < 4; second++) {
        g_autoptr(GstMessage) message = gst_bus_pop_filtered(bench.bus, GST_MESSAGE_ELEMENT);
        const GstStructure *fields = gst_message_get_structure(message);
        for (guint source = 0; source < 2; source++) {
            const gboolean speaks = source == 1 && second >= 2;
            const GValue *level = get_item(gst_structure_get_value(fields, "levels"), source, 2);
            const GValue *flag = get_item(gst_structure_get_value(fields, "speaking"), source, 2);
            const GValue *delays = get_item(gst_structure_get_value(fields, "delays"), source, 2);
            g_assert_cmpfloat_with_epsilon(g_value_get_double(level), speaks ? -26 : -60,
                                           speaks ? 6 : 0.3);
            g_assert_cmpint(g_value_get_boolean(flag), ==, speaks);
            g_assert_cmpfloat(g_value_get_double(get_item(delays, 1, 2)), ==, 0);
        }
    }
}

static EffcodeMatrix run_in_buffers(gsize size, GstBufferFlags flags)
{
    g_auto(Bench) bench = new_bench("audioseparate method=room");
    for (gsize t = 0; t < bench.mics.columns; t += size)
        push(&bench, t, size, flags);
    send_event(&bench, gst_event_new_eos());
    return take_floats(&bench, 2);
}

/* A DISCONT whose timestamp shows that nothing was lost is no break. */
static void test_buffer_sizes(void)
{
    g_auto(EffcodeMatrix) whole = run_in_buffers(4 * RATE, 0);
    g_auto(EffcodeMatrix) single = run_in_buffers(1, 0);
    g_auto(EffcodeMatrix) flagged = run_in_buffers(80, GST_BUFFER_FLAG_DISCONT);
    g_assert_cmpfloat(test_max_difference(single, whole), ==, 0);
    g_assert_cmpfloat(test_max_difference(flagged, whole), ==, 0);
}

/* Every third buffer is lost, so no stretch is longer than 20 ms. */
static void test_leaky_queue(void)
{
    const gsize size = 80;
    g_auto(Bench) bench = new_bench("audioseparate method=sobi");
    g_auto(EffcodeMatrix) talkers = test_talkers(2, bench.mics.columns, RATE, 1);
    gsize last = 0;
    for (gsize t = 0; t + 2 * size <= bench.mics.columns; t += 3 * size) {
        push(&bench, t, size, GST_BUFFER_FLAG_DISCONT);
        push(&bench, t + size, size, 0);
        last = t;
    }
    send_event(&bench, gst_event_new_eos());
    g_auto(EffcodeMatrix) output = take_floats(&bench, 2);
    const gsize before = 2 * size * 10; /* ten stretches from the end, where both are talking */
    g_assert_cmpfloat(
        test_best_si_sdr(
            effcode_matrix_columns(talkers, last - before * 3 / 2, 2 * size),
            effcode_matrix_columns(output, output.columns - 2 * size - before, 2 * size), NULL),
        >, 20);
}

static void test_changes_while_playing(void)
{
    g_auto(Bench) bench = new_bench("audioseparate method=sobi select=0 learn=false");
    const EffcodeMatrix second = effcode_matrix_rows(bench.mics, 1, 1);
    push(&bench, 0, RATE, 0);
    g_object_set(bench.element, "select", 1, NULL);
    push(&bench, RATE, RATE, 0);

    int select = 0;
    g_object_set(bench.element, "select", EFFCODE_SELECT_ALL, "learn", TRUE, NULL);
    push(&bench, 2 * RATE, RATE, 0);
    assert_said(&bench, GST_MESSAGE_WARNING, "stop first");
    g_object_get(bench.element, "select", &select, NULL);
    g_assert_cmpint(select, ==, 1);

    /* Until it learns, each source is its microphone. */
    g_auto(EffcodeMatrix) output = take_floats(&bench, 1);
    g_assert_cmpfloat(test_si_sdr(bench.mics.data, output.data, RATE), >, 100);
    g_assert_cmpfloat(test_si_sdr(second.data + 9000, output.data + 9000, 7000), >, 100);
    g_assert_cmpfloat(test_si_sdr(second.data + 20000, output.data + 20000, 4000), <, 20);
}

static void test_integers_saturate(void)
{
    g_auto(Bench) bench = new_bench("audioseparate method=sobi learn=false");
    float samples[] = {3, -3, 0.5F, -0.25F};
    const gint16 expected[] = {G_MAXINT16, 16384, G_MININT16, -8192};
    gst_harness_set_sink_caps_str(bench.harness, "audio/x-raw,format=" GST_AUDIO_NE(S16));
    gst_harness_push(bench.harness, wrap((EffcodeMatrix){samples, 2, 2, 2}, 0, 2));

    g_autoptr(GstBuffer) buffer = gst_harness_try_pull(bench.harness);
    g_assert_cmpint(gst_buffer_memcmp(buffer, 0, expected, sizeof expected), ==, 0);
    assert_said(&bench, GST_MESSAGE_WARNING, "clips");
}

static void add_for_each_element(const char *name, GTestDataFunc test)
{
    g_autofree char *separate = g_strconcat("/audioseparate/", name, NULL);
    g_autofree char *whiten = g_strconcat("/audiowhiten/", name, NULL);
    g_test_add_data_func(separate, "audioseparate method=sobi", test);
    g_test_add_data_func(whiten, "audiowhiten", test);
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    add_for_each_element("latency", test_latency);
    add_for_each_element("draining", test_draining);
    add_for_each_element("breaks", test_breaks);
    add_for_each_element("new-caps", test_new_caps);
    add_for_each_element("saving", test_saving);
    g_test_add_func("/audiowhiten/defaults", test_defaults);
    g_test_add_func("/audioseparate/moved-timestamps", test_moved_timestamps);
    g_test_add_func("/audioseparate/messages", test_messages);
    g_test_add_func("/audioseparate/changes-while-playing", test_changes_while_playing);
    g_test_add_func("/audioseparate/integers-saturate", test_integers_saturate);
    g_test_add_func("/audioseparate/voices", test_voices);
    g_test_add_func("/audioseparate/buffer-sizes", test_buffer_sizes);
    g_test_add_func("/audioseparate/leaky-queue", test_leaky_queue);
    return g_test_run();
}
