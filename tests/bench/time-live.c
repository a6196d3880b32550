/* Plays a live video pipeline, and prints as JSON how it kept time.
 *
 *     time-live FILM videotestsrc is-live=true name=camera ! ELEMENT... ! SINK name=sink
 *
 * The source is made to behave as a camera that sees the raw frames of FILM, over and over: it
 * gives each when its exposure ends, and loses those that are not fetched in time. Elements with
 * post-messages=true interval=1 have their paces counted. */
#include <gst/gst.h>
#include <stdio.h>
#include <time.h>

#define CAMERA_BUFFERS 4

typedef struct {
    GstElement *camera;
    GMappedFile *film;
    GstElement *sink;
    GArray *ages; /* ms from each frame's timestamp until it reached the sink */
    guint n_messages;
    guint n_easy;
    guint n_late;
} Record;

static GstPadProbeReturn expose(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    const Record *record = data;
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    const GstClockTimeDiff period = (GstClockTimeDiff)GST_BUFFER_DURATION(buffer);
    const GstClockTimeDiff wait =
        period + GST_CLOCK_DIFF(gst_element_get_current_running_time(record->camera), buffer->pts);
    if (wait < -CAMERA_BUFFERS * period)
        return GST_PAD_PROBE_DROP;
    g_usleep(MAX(wait, 0) / GST_USECOND);
    const gsize size = gst_buffer_get_size(buffer);
    const gsize frame = GST_BUFFER_OFFSET(buffer) % (g_mapped_file_get_length(record->film) / size);
    gst_buffer_fill(buffer, 0, g_mapped_file_get_contents(record->film) + frame * size, size);
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn note_arrival(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Record *record = data;
    g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    const GstSegment *segment = NULL;
    gst_event_parse_segment(event, &segment);
    const GstClockTime time = gst_segment_to_running_time(
        segment, GST_FORMAT_TIME, GST_BUFFER_PTS(GST_PAD_PROBE_INFO_BUFFER(info)));
    const GstClockTime now = gst_element_get_current_running_time(record->sink);
    const double age = GST_CLOCK_TIME_IS_VALID(now) ? 1e-6 * GST_CLOCK_DIFF(time, now) : 0;
    g_array_append_val(record->ages, age);
    return GST_PAD_PROBE_OK;
}

/* Returns whether it reached the end. */
static gboolean play(GstElement *pipeline, Record *record)
{
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    for (;;) {
        g_autoptr(GstMessage) message =
            gst_bus_timed_pop(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE);
        const GstStructure *fields = gst_message_get_structure(message);
        const char *pace = fields != NULL ? gst_structure_get_string(fields, "pace") : NULL;
        const GstMessageType type = GST_MESSAGE_TYPE(message);
        record->n_messages += pace != NULL;
        record->n_easy += g_strcmp0(pace, "easy") == 0;
        record->n_late += g_strcmp0(pace, "late") == 0;
        if (type == GST_MESSAGE_LATENCY)
            gst_bin_recalculate_latency(GST_BIN(pipeline));
        if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING) {
            g_autofree char *text = gst_structure_to_string(fields);
            g_printerr("%s\n", text);
        }
        if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_EOS)
            return type == GST_MESSAGE_EOS;
    }
}

static int compare(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_record(GstElement *pipeline, const Record *record, double cores)
{
    g_autoptr(GstQuery) query = gst_query_new_latency();
    g_autoptr(GstStructure) statistics = NULL;
    GstClockTime latency = 0;
    guint64 n_shown = 0;
    gst_element_query(pipeline, query);
    gst_query_parse_latency(query, NULL, &latency, NULL);
    g_object_get(record->sink, "stats", &statistics, NULL);
    gst_structure_get_uint64(statistics, "rendered", &n_shown);
    g_array_sort(record->ages, compare);
    const double *ages = (const double *)record->ages->data;
    const double n_messages = MAX(record->n_messages, 1);
    printf("{\"shown\": %u, \"reported_ms\": %.0f, \"median_ms\": %.0f, \"worst_ms\": %.0f, "
           "\"cores\": %.2f, \"easy\": %.2f, \"late\": %.2f}\n",
           (guint)n_shown, 1e-6 * (double)latency, ages[record->ages->len / 2],
           ages[record->ages->len - 1], cores, record->n_easy / n_messages,
           record->n_late / n_messages);
}

static GstElement *find(GstElement *pipeline, const char *name)
{
    return GST_IS_BIN(pipeline) ? gst_bin_get_by_name(GST_BIN(pipeline), name) : NULL;
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) film = argc > 2 ? g_mapped_file_new(argv[1], FALSE, &error) : NULL;
    g_autoptr(GstElement) pipeline =
        film != NULL ? gst_parse_launchv((const char **)argv + 2, &error) : NULL;
    g_autoptr(GstElement) camera = find(pipeline, "camera");
    g_autoptr(GstElement) sink = find(pipeline, "sink");
    if (error != NULL || camera == NULL || sink == NULL) {
        g_printerr("%s\n", error != NULL
                               ? error->message
                               : "usage: time-live FILM SOURCE name=camera ! ... name=sink");
        return 2;
    }
    g_autoptr(GArray) ages = g_array_new(FALSE, FALSE, sizeof(double));
    Record record = {camera, film, sink, .ages = ages};
    gst_pad_add_probe(camera->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, expose, &record, NULL);
    gst_pad_add_probe(sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, note_arrival, &record, NULL);

    const clock_t cpu = clock();
    const gint64 start = g_get_monotonic_time();
    const gboolean has_played = play(pipeline, &record) && ages->len > 0;
    const double seconds = 1e-6 * (double)(g_get_monotonic_time() - start);
    if (has_played)
        print_record(pipeline, &record, (double)(clock() - cpu) / CLOCKS_PER_SEC / seconds);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return !has_played;
}
