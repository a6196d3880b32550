/* Every element, and chains of the video ones, under random properties, caps, buffers and events.
 * A line may refuse what it is given, with an error of its own. Otherwise all that goes in comes
 * out, in order and finite.
 *
 * The usual run is always the same. `-m slow` makes many more rounds, and harsher ones, from
 * `--seed`; `-p` then repeats one of them. */
#include <math.h>
#include <unistd.h>

#include "common.h"
#include "dice.h"

#ifdef __SANITIZE_ADDRESS__
#define N_ROUNDS (g_test_slow() ? 300 : 2) /* for each element */
#else
#define N_ROUNDS (g_test_slow() ? 300 : 4)
#endif
#define N_STEPS 24
#define MOST_SECONDS 100 /* for a round, after which it counts as hung */
#define CHAIN "chain"

typedef struct {
    GRand *rand;
    guint n_made; /* elements, each of which has files of its own name */
    GPtrArray *elements;
    Rig *rig;
    gboolean is_audio;
    gboolean is_plain; /* its properties are the usual ones, so they cannot be refused */
    GstAudioInfo audio;
    GstClockTime time;
    gboolean is_dark; /* or silent */
    gboolean was_refused;

    /* Frames of either medium, since the last flush. */
    guint64 n_in;
    guint64 n_out;
} Round;

/* What comes out */

static guint64 check_sound(GstPad *pad, GstBuffer *buffer)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    GstAudioInfo info;
    GstMapInfo map;
    g_assert_true(gst_audio_info_from_caps(&info, caps));
    g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READ));
    for (gsize i = 0; i < map.size / sizeof(float); i++)
        g_assert_true(isfinite(((const float *)map.data)[i]));
    gst_buffer_unmap(buffer, &map);
    return gst_buffer_get_size(buffer) / info.bpf;
}

static GstPadProbeReturn check_output(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Round *round = data;
    GstBuffer *buffer = info->data;
    test_assert_finite_features(buffer);
    if (!round->is_audio)
        g_assert_cmpuint(GST_BUFFER_OFFSET(buffer), >=, round->n_out);
    round->n_out += round->is_audio ? check_sound(pad, buffer) : 1;
    return GST_PAD_PROBE_OK;
}

/* Whether the line has stopped with an error, which must be one that tells the user something. */
static gboolean is_refused(Round *round)
{
    for (GstMessage *message; (message = gst_bus_pop_filtered(round->rig->bus, GST_MESSAGE_ERROR));
         gst_message_unref(message)) {
        g_autofree char *text = test_message_text(message);
        g_test_message("refused: %s", text);
        g_assert_null(strstr(text, "not finite"));
        g_assert_null(strstr(text, "damaged")); /* as the only models are the elements' own */
        g_assert_true(round->was_refused || strstr(text, "Internal") == NULL);
        round->was_refused = TRUE;
    }
    return round->was_refused;
}

static void assert_all_out(Round *round)
{
    if (!is_refused(round))
        g_assert_cmpuint(round->n_out, ==, round->n_in);
}

/* Steps */

static void send(Round *round, GstEvent *event)
{
    g_test_message("%s", GST_EVENT_TYPE_NAME(event));
    gst_harness_push_event(round->rig->harness, event);
}

static void send_segment(Round *round)
{
    static const double rates[] = {1, 1, 1, 4, -1};
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.rate = PICK(round->rand, rates);
    segment.start = segment.time = round->time = g_rand_int_range(round->rand, 0, 99) * GST_SECOND;
    if (segment.rate < 0 || ONE_IN(round->rand, 4))
        segment.stop = segment.start + 100000 * GST_SECOND;
    send(round, gst_event_new_segment(&segment));
}

static void change_caps(Round *round)
{
    GstElement *first = round->elements->pdata[0];
    if (round->is_audio)
        round->audio = test_choose_audio(round->rand, first);
    else
        round->rig->info = test_choose_video(round->rand, first);
    g_autoptr(GstCaps) caps = round->is_audio ? gst_audio_info_to_caps(&round->audio)
                                              : gst_video_info_to_caps(&round->rig->info);
    g_autofree char *text = gst_caps_to_string(caps);
    g_test_message("%s", text);
    send(round, gst_event_new_caps(caps));
}

static void begin_stream(Round *round)
{
    send(round, gst_event_new_stream_start("random"));
    change_caps(round);
    send_segment(round);
}

static void push_buffer(Round *round)
{
    static const GstBufferFlags flags[12] = {GST_BUFFER_FLAG_DISCONT, GST_BUFFER_FLAG_GAP};
    const GstVideoInfo *video = &round->rig->info;
    GstBuffer *buffer = round->is_audio
                            ? test_make_random_sound(round->rand, &round->audio, round->n_in)
                            : test_make_random_frame(round->rand, round->rig, round->n_in);
    const guint64 n = round->is_audio ? gst_buffer_get_size(buffer) / round->audio.bpf : 1;
    if (round->is_audio)
        buffer->duration = n * GST_SECOND / round->audio.rate;
    else if (video->fps_n > 0)
        buffer->duration = video->fps_d * GST_SECOND / video->fps_n;
    if (round->is_dark)
        gst_buffer_memset(buffer, 0, 0, gst_buffer_get_size(buffer));
    if (ONE_IN(round->rand, 20))
        round->time = g_rand_int(round->rand) * GST_USECOND;
    buffer->pts = ONE_IN(round->rand, 20) ? GST_CLOCK_TIME_NONE : round->time;
    buffer->offset = round->n_in;
    GST_BUFFER_FLAG_SET(buffer, PICK(round->rand, flags));
    round->time += buffer->duration;
    round->n_in += n;
    const GstFlowReturn flow = gst_harness_push(round->rig->harness, buffer);
    if (!is_refused(round))
        g_assert_cmpstr(gst_flow_get_name(flow), ==, "ok");
}

static void push_buffers(Round *round)
{
    const int count = g_rand_int_range(round->rand, 1, g_test_slow() ? 14 : 6);
    round->is_dark = ONE_IN(round->rand, round->is_dark ? 2 : 6);
    g_test_message("%d %s buffers", count, round->is_dark ? "blank" : "lively");
    for (int i = 0; i < count && !round->was_refused; i++)
        push_buffer(round);
}

static void forget_held_frames(Round *round)
{
    g_assert_cmpuint(round->n_out, <=, round->n_in);
    round->n_in = round->n_out = 0;
}

static void seek(Round *round)
{
    send(round, gst_event_new_flush_start());
    send(round, gst_event_new_flush_stop(TRUE));
    forget_held_frames(round);
    send_segment(round);
}

static void leave_a_gap(Round *round)
{
    send(round, gst_event_new_gap(round->time, PERIOD));
    round->time += PERIOD;
    assert_all_out(round);
}

static void end_stream(Round *round)
{
    send(round, gst_event_new_eos());
    assert_all_out(round);
}

static void begin_another_stream(Round *round)
{
    end_stream(round);
    if (round->rig->harness->sinkpad == NULL) /* GstBaseSink takes nothing more before a flush */
        seek(round);
    begin_stream(round);
}

static void set_properties(Round *round, int most, gboolean is_playing)
{
    for (guint e = 0; e < round->elements->len && !round->is_plain; e++) {
        for (int i = g_rand_int_range(round->rand, 0, most + 1); i > 0; i--)
            test_set_random_property(round->rand, round->elements->pdata[e], is_playing);
    }
}

static void change_properties(Round *round)
{
    set_properties(round, 2, TRUE);
}

/* Which makes a live line late. */
static void advance_the_clock(Round *round)
{
    g_autoptr(GstClock) clock = GST_CLOCK(gst_harness_get_testclock(round->rig->harness));
    g_autoptr(GstQuery) latency = gst_query_new_latency();
    gst_element_query(round->rig->harness->element, latency);
    gst_harness_set_time(round->rig->harness, gst_clock_get_time(clock) + 50 * GST_SECOND);
}

/* An element may go on from the model that it has saved. */
static void restart(Round *round)
{
    GstElement *line = round->rig->harness->element;
    const GstState state = ONE_IN(round->rand, 2) ? GST_STATE_READY : GST_STATE_NULL;
    g_test_message("restart");
    gst_element_set_state(line, state);
    forget_held_frames(round);
    is_refused(round);
    round->was_refused = FALSE;
    set_properties(round, 1, FALSE);
    for (guint e = 0; e < round->elements->len; e++) {
        const char *own = GST_OBJECT_NAME(round->elements->pdata[e]);
        const gboolean resumes = ONE_IN(round->rand, 2) && g_file_test(own, G_FILE_TEST_EXISTS);
        if (g_object_class_find_property(G_OBJECT_GET_CLASS(round->elements->pdata[e]), "model"))
            g_object_set(round->elements->pdata[e], "model", resumes ? own : NULL, NULL);
    }
    gst_element_set_state(line, GST_STATE_PLAYING);
    begin_stream(round);
}

/* A round */

static const char *choose_link(GRand *rand, gboolean is_last)
{
    const char *const *names = test_list_elements();
    const char *name = names[g_rand_int_range(rand, 0, (int)g_strv_length((char **)names))];
    return test_takes_audio(name) || (!is_last && g_str_equal(name, "featuresink"))
               ? choose_link(rand, is_last)
               : name;
}

static void add_element(Round *round, GstBin *line, const char *factory)
{
    g_autofree char *name = g_strdup_printf("%s-%u", factory, round->n_made++);
    g_autofree char *properties = g_strdup_printf(
        "name=%s save-model=%s overwrite=true location=%s.npy async=false width=160 height=90",
        name, name, name);
    GstElement *element = test_make_small(factory, properties);
    g_test_message("%s", name);
    gst_bin_add(line, element);
    if (round->elements->len > 0)
        g_assert_true(gst_element_link(round->elements->pdata[round->elements->len - 1], element));
    g_ptr_array_add(round->elements, element);
}

static void build_line(Round *round, const char *subject)
{
    g_autoptr(GstElement) line = gst_object_ref_sink(gst_bin_new(NULL));
    round->elements = g_ptr_array_new_with_free_func(gst_object_unref);
    if (g_str_equal(subject, "featuresink") ||
        (g_str_equal(subject, "featureview") && !round->is_plain))
        add_element(round, GST_BIN(line),
                    round->is_plain ? "videowhiten" : choose_link(round->rand, FALSE));
    if (g_str_equal(subject, CHAIN)) {
        for (int n_left = g_rand_int_range(round->rand, 2, 4); n_left > 0; n_left--)
            add_element(round, GST_BIN(line), choose_link(round->rand, n_left == 1));
    } else {
        add_element(round, GST_BIN(line), subject);
        round->is_audio = test_takes_audio(subject);
    }
    set_properties(round, 5, FALSE);

    const GstElement *first = round->elements->pdata[0];
    const GstElement *last = round->elements->pdata[round->elements->len - 1];
    gst_element_add_pad(line, gst_ghost_pad_new("sink", first->sinkpads->data));
    if (last->srcpads != NULL)
        gst_element_add_pad(line, gst_ghost_pad_new("src", last->srcpads->data));
    const gboolean is_live = ONE_IN(round->rand, 2);
    g_test_message(is_live ? "live" : "not live");
    round->rig = test_rig_new_around(line, is_live);
    GstHarness *harness = round->rig->harness;
    gst_harness_use_testclock(harness);
    gst_harness_set_drop_buffers(harness, TRUE);
    gst_pad_add_probe(last->srcpads != NULL ? harness->sinkpad : last->sinkpads->data,
                      GST_PAD_PROBE_TYPE_BUFFER, check_output, round, NULL);
    begin_stream(round);
}

static void clear_line(Round *round)
{
    test_rig_free(round->rig);
    g_ptr_array_unref(round->elements);
    *round = (Round){.rand = round->rand, .n_made = round->n_made, .is_plain = round->is_plain};
}

/* The subject and the round's number are the last two parts of the test's path. */
static void test_round(void)
{
    static void (*const steps[])(Round *) = {
        push_buffers, push_buffers, push_buffers,      push_buffers,      push_buffers,
        push_buffers, push_buffers, change_properties, change_properties, change_caps,
        seek,         send_segment, leave_a_gap,       advance_the_clock, begin_another_stream,
        restart,
    };
    g_auto(GStrv) parts = g_strsplit(g_test_get_path(), "/", 0);
    g_autoptr(GRand) rand = g_rand_new_with_seed(g_str_hash(g_test_get_path()) +
                                                 (g_test_slow() ? g_test_rand_int() : 0));
    Round round = {.rand = rand, .is_plain = g_str_equal(parts[3], "0")};
    alarm(MOST_SECONDS);
    test_enter_folder();
    build_line(&round, parts[2]);

    gboolean has_passed_frames = FALSE;
    for (int i = 0; i < N_STEPS || (round.is_plain && !has_passed_frames); i++) {
        g_assert_cmpint(i, <, 10 * N_STEPS);
        if (is_refused(&round) && !ONE_IN(rand, 3)) {
            clear_line(&round);
            build_line(&round, parts[2]);
        }
        (is_refused(&round) ? restart : PICK(rand, steps))(&round);
        has_passed_frames |= round.n_in > 0 && !round.was_refused;
    }
    end_stream(&round);
    clear_line(&round);
}

static void add_rounds(const char *subject, int first, int count)
{
    for (int i = first; i < first + count; i++) {
        g_autofree char *path = g_strdup_printf("/random/%s/%d", subject, i);
        g_test_add_func(path, test_round);
    }
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    for (const char *const *element = test_list_elements(); *element != NULL; element++)
        add_rounds(*element, 0, N_ROUNDS);
    add_rounds(CHAIN, 1, 4 * N_ROUNDS);
    return g_test_run();
}
