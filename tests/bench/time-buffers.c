/* Usage: time-buffers FILE RATE CHANNELS ELEMENT
 *
 * Plays raw interleaved floats into an element as a live source does, 10 ms at a time on the wall
 * clock. Prints the CPU seconds of the process, and then the seconds
 * that each buffer took: on the wall clock, and on the thread's own. */
#include <gst/audio/audio.h>
#include <gst/check/gstharness.h>
#include <stdio.h>
#include <time.h>

#define BUFFERS_PER_SECOND 100

typedef struct {
    double wall;
    double thread;
} Times;

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static Times read_times(void)
{
    return (Times){read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_THREAD_CPUTIME_ID)};
}

/* Returns how many buffers the element took. */
static gsize play(GstHarness *harness, const char *bytes, gsize size, Times *times, gsize count)
{
    const double start = read_clock(CLOCK_MONOTONIC);
    for (gsize i = 0; i < count; i++) {
        const double wait = start + (double)i / BUFFERS_PER_SECOND - read_clock(CLOCK_MONOTONIC);
        g_usleep((gulong)(MAX(wait, 0) * G_USEC_PER_SEC));
        GstBuffer *buffer = gst_buffer_new_memdup(bytes + i * size, size);
        GST_BUFFER_PTS(buffer) = i * GST_SECOND / BUFFERS_PER_SECOND;

        const Times before = read_times();
        if (gst_harness_push(harness, buffer) != GST_FLOW_OK)
            return i;
        const Times after = read_times();
        times[i] = (Times){after.wall - before.wall, after.thread - before.thread};
    }
    return count;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *bytes = NULL;
    gsize n_bytes = 0;
    guint64 rate = 0;
    guint64 n_channels = 0;
    gst_init(&argc, &argv);
    if (argc != 5 || !g_file_get_contents(argv[1], &bytes, &n_bytes, &error) ||
        !g_ascii_string_to_unsigned(argv[2], 10, BUFFERS_PER_SECOND, G_MAXINT, &rate, &error) ||
        !g_ascii_string_to_unsigned(argv[3], 10, 1, G_MAXINT, &n_channels, &error)) {
        g_printerr("%s\n", error != NULL ? error->message
                                         : "usage: time-buffers FILE RATE CHANNELS ELEMENT");
        return 2;
    }

    const gsize size = rate / BUFFERS_PER_SECOND * n_channels * sizeof(float);
    const gsize count = n_bytes / size;
    g_autofree Times *times = g_new0(Times, count);
    g_autofree char *caps =
        g_strdup_printf("audio/x-raw,layout=interleaved,format=%s,rate=%s,channels=%s",
                        GST_AUDIO_NE(F32), argv[2], argv[3]);
    GstHarness *harness = gst_harness_new_parse(argv[4]);
    gst_harness_set_drop_buffers(harness, TRUE);
    gst_harness_set_src_caps_str(harness, caps);

    const double process = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    const gsize n_taken = play(harness, bytes, size, times, count);
    printf("%.6f\n", read_clock(CLOCK_PROCESS_CPUTIME_ID) - process);
    for (gsize i = 0; i < n_taken; i++)
        printf("%.6f %.6f\n", times[i].wall, times[i].thread);
    gst_harness_teardown(harness);
    if (n_taken < count)
        g_printerr("The element refused buffer %zu\n", n_taken);
    return n_taken < count;
}
