/* The video elements on a live source: their threads, and how they keep time. */
#include <math.h>

#include "common.h"
#include "support/files.h"
#include "video.h"
#include "video/outlet.h"
#include "video/pacer.h"

#define SECONDS_A_FRAME (1.0 / 30)

/* Every frame comes out in order and before EOS, through a change of size, a flush and saves. */
static void test_order(gconstpointer element)
{
    test_enter_folder();
    g_autoptr(Rig) rig = test_rig_new(element, "save-model=out save-interval=0 threads=2", TRUE);
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    test_rig_push_frames(rig, 100, 2);
    gst_harness_push_event(rig->harness, gst_event_new_flush_start());
    gst_harness_push_event(rig->harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
    const guint n_before = gst_harness_buffers_received(rig->harness);

    test_rig_push_frames(rig, 0, 6);
    test_rig_set_video(rig, GST_VIDEO_FORMAT_YUY2, 20, 20, 30);
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, n_before + 6);
    test_rig_push_frames(rig, 6, 3);
    g_autoptr(GPtrArray) buffers = test_rig_finish(rig);
    g_assert_cmpuint(buffers->len, ==, n_before + 9);
    for (guint t = 0; t < 9; t++)
        g_assert_cmpuint(GST_BUFFER_PTS(buffers->pdata[n_before + t]), ==, t * PERIOD);
}

/* The source goes on while a sink waits, and the element reports time for its work. */
static void test_waiting_sink(void)
{
    g_autoptr(Rig) rig = test_rig_new("sparsecode", "latency=0", TRUE);
    gst_harness_set_blocking_push_mode(rig->harness);
    test_rig_push_frames(rig, 0, EC_OUTLET_CAPACITY);
    g_assert_cmpuint(test_rig_get_latency(rig), ==, PERIOD);
    for (guint t = 0; t < EC_OUTLET_CAPACITY; t++) {
        g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
        g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, t * PERIOD);
    }
}

/* By the pipeline's clock, frames come in time, then ever later, then in time again. */
static void test_pace(void)
{
    static const guint lags[] = {0, 0, 1, 2, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0}; /* frames */
    g_autoptr(Rig) rig = test_rig_new("videowhiten", "post-messages=true interval=1", TRUE);
    g_autoptr(GstTestClock) clock = gst_harness_get_testclock(rig->harness);
    test_rig_get_latency(rig);
    for (guint t = 0; t < G_N_ELEMENTS(lags); t++) {
        gst_test_clock_set_time(clock, (t + lags[t]) * PERIOD);
        test_rig_push_frames(rig, t, 1);
    }
    g_autoptr(GPtrArray) buffers = test_rig_finish(rig);
    g_autoptr(GPtrArray) messages = test_rig_take_messages(rig, GST_MESSAGE_ELEMENT);
    g_autoptr(GString) paces = g_string_new("");
    for (guint t = 0; t < messages->len; t++)
        g_string_append_c(paces, *gst_structure_get_string(
                                     gst_message_get_structure(messages->pdata[t]), "pace"));
    g_assert_cmpstr(paces->str, ==, "eebllllllbbbee");
    g_assert_cmpuint(buffers->len, ==, G_N_ELEMENTS(lags));
}

#define CAMERA "videotestsrc is-live=true %s ! video/x-raw,width=32,height=24,framerate=30/1 ! "

static void test_failure_downstream(void)
{
    for (guint i = 0; i < 2; i++)
        test_run_pipeline("Failed after", CAMERA "videowhiten ! identity error-after=2 ! fakesink",
                          i == 0 ? "" : "num-buffers=2");
}

/* The line stays within 200 ms, with or without a further analyser. It stops while its sink is
 * paused. */
static void test_whole_line(gconstpointer further)
{
    g_autofree char *line = g_strdup_printf(
        CAMERA "videowhiten ! sparsecode atoms=8 patch-size=4 ! %s featureview height=90 ! "
               "fakesink sync=true processing-deadline=15000000",
        "", (const char *)further);
    g_autoptr(Pipeline) pipeline = test_start_pipeline(line);
    g_autoptr(GstMessage) done = test_wait_for(pipeline, GST_MESSAGE_ASYNC_DONE);
    g_autoptr(GstQuery) query = gst_query_new_latency();
    GstClockTime latency = 0;
    g_assert_true(gst_element_query(pipeline, query));
    gst_query_parse_latency(query, NULL, &latency, NULL);
    g_assert_cmpuint(latency, >, 5 * PERIOD);
    g_assert_cmpuint(latency, <=, 200 * GST_MSECOND);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
}

/* The pacer, with a camera that has four buffers, and work of a known cost. */

typedef struct {
    double costs[3]; /* periods, at each pace */
    double step;     /* periods between frames */
    double offset;   /* s by which the camera understates its latency */
} Load;

typedef struct {
    guint n_at_pace[3];
    guint n_lost;    /* by the camera */
    guint n_overdue; /* later than was reported, with the 20 ms that a sink allows */
} Tally;

typedef struct {
    EcPacer pacer;
    double time;
    double free_at;
} Simulation;

static Tally simulate(Simulation *self, Load load, guint n_frames)
{
    Tally tally = {0};
    for (guint t = 0; t < n_frames; t++) {
        const double due = self->time += load.step * SECONDS_A_FRAME;
        const double begin = fmax(self->free_at, due + load.offset);
        if (begin > due + load.offset + 4 * SECONDS_A_FRAME) {
            tally.n_lost++;
            continue;
        }
        self->free_at = begin + load.costs[self->pacer.pace] * SECONDS_A_FRAME;
        tally.n_at_pace[self->pacer.pace]++;
        tally.n_overdue += self->free_at > due + ec_pacer_get_allowance(&self->pacer) + 0.02;
        ec_pacer_observe(&self->pacer, (EcPassage){due, due, begin, self->free_at});
    }
    return tally;
}

static Tally simulate_anew(Load load)
{
    return simulate(&(Simulation){.pacer = ec_pacer_new(30, 1)}, load, 600);
}

/* No more is shed than must be, learning first, and no frame is lost or late. */
static void test_shedding(void)
{
    const Tally easy = simulate_anew((Load){{0.95, 0.6, 0.4}, .step = 1});
    const Tally behind = simulate_anew((Load){{1.3, 0.7, 0.4}, .step = 1});
    const Tally late = simulate_anew((Load){{1.4, 1.1, 0.6}, .step = 1});
    g_assert_cmpuint(easy.n_at_pace[EFFCODE_PACE_EASY], ==, 600);
    g_assert_cmpuint(behind.n_at_pace[EFFCODE_PACE_EASY], >, 100);
    g_assert_cmpuint(behind.n_at_pace[EFFCODE_PACE_LATE], ==, 0);
    g_assert_cmpuint(late.n_at_pace[EFFCODE_PACE_LATE], >, 100);
    g_assert_cmpuint(behind.n_lost + behind.n_overdue + late.n_lost + late.n_overdue, ==, 0);
}

static void test_false_latency(void)
{
    Simulation simulation = {.pacer = ec_pacer_new(30, 1)};
    Load load = {{0.4, 0.3, 0.2}, .step = 1, .offset = 0.3};
    g_assert_cmpuint(simulate(&simulation, load, 100).n_at_pace[EFFCODE_PACE_EASY], ==, 100);
    load.offset = 0.5;
    simulate(&simulation, load, 300);
    g_assert_cmpuint(simulate(&simulation, load, 100).n_at_pace[EFFCODE_PACE_EASY], ==, 100);
    g_assert_cmpfloat(simulation.pacer.stretch, ==, 0);
}

/* The reported delay becomes the real one, and comes back. */
static void test_overload(void)
{
    Simulation simulation = {.pacer = ec_pacer_new(30, 1)};
    const Load heavy = {{3, 2.5, 1.7}, .step = 1};
    g_assert_cmpuint(simulate(&simulation, heavy, 90).n_overdue, >, 0);
    g_assert_cmpuint(simulate(&simulation, heavy, 300).n_overdue, ==, 0);
    simulate(&simulation, (Load){{0.5, 0.4, 0.3}, .step = 1}, 150);
    g_assert_cmpfloat(ec_pacer_get_allowance(&simulation.pacer), ==, SECONDS_A_FRAME);
    g_assert_cmpint(simulation.pacer.pace, ==, EFFCODE_PACE_EASY);
}

static void test_dim_light(void)
{
    Simulation simulation = {.pacer = ec_pacer_new(30, 1)};
    for (guint i = 0; i < 3; i++) {
        simulate(&simulation, (Load){{0.5, 0.4, 0.3}, .step = 1 + i % 2}, 20);
        g_assert_cmpfloat_with_epsilon(simulation.pacer.period, (1 + i % 2) * SECONDS_A_FRAME,
                                       1e-9);
    }
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    test_add_for_layers("/live-video", "order", test_order);
    g_test_add_func("/live-video/waiting-sink", test_waiting_sink);
    g_test_add_func("/live-video/pace", test_pace);
    g_test_add_func("/live-video/failure-downstream", test_failure_downstream);
    g_test_add_data_func("/live-video/whole-line", "", test_whole_line);
    g_test_add_data_func("/live-video/longer-line", "sparsecode atoms=8 patch-size=4 latency=0 !",
                         test_whole_line);
    g_test_add_func("/live-video/pacer/shedding", test_shedding);
    g_test_add_func("/live-video/pacer/false-latency", test_false_latency);
    g_test_add_func("/live-video/pacer/overload", test_overload);
    g_test_add_func("/live-video/pacer/dim-light", test_dim_light);
    return g_test_run();
}
