/* Usage: soak audio|video MINUTES LINE
 *
 * Feeds a launch line as fast as it goes, with the same minute of two talkers in a room, or the
 * same panning film, over and over. After each minute it prints the resident MB, the most
 * nanoseconds by which a timestamp was off, and the quality: the SI-SDR of audio, or the mean of
 * the messages' "energy". No rate here has a whole number of nanoseconds in its period. */
#include <gst/audio/audio.h>
#include <gst/check/gstharness.h>
#include <stdio.h>
#include <unistd.h>

#include "support/films.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 11025
#define MINUTE (60 * RATE)
#define PIECE 210 /* audio frames in a buffer */
#define AUDIO_CAPS "audio/x-raw,layout=interleaved,channels=2,rate=11025,format=" GST_AUDIO_NE(F32)

#define WIDTH 96
#define HEIGHT 72
#define FRAMES_A_MINUTE 1800
#define VIDEO_CAPS "video/x-raw,format=GRAY8,width=96,height=72,framerate=30000/1001"

typedef struct {
    GstHarness *harness;
    gboolean is_audio;
    guint64 n_in; /* frames of either medium */
    guint64 n_out;
    gint64 drift;
    EffcodeMatrix heard; /* [2, MINUTE]: a ring of the audio that came out */
} Soak;

static GstClockTime get_time(const Soak *self, guint64 frame)
{
    return self->is_audio ? gst_util_uint64_scale(frame, GST_SECOND, RATE)
                          : gst_util_uint64_scale(frame, 1001 * GST_SECOND, 30000);
}

static void take(Soak *self, GstBuffer *buffer)
{
    self->drift = MAX(self->drift, ABS(GST_CLOCK_DIFF(get_time(self, self->n_out), buffer->pts)));
    self->n_out += !self->is_audio;
    float frame[2];
    for (gsize at = 0; self->is_audio && at < gst_buffer_get_size(buffer); at += sizeof frame) {
        gst_buffer_extract(buffer, at, frame, sizeof frame);
        for (gsize c = 0; c < 2; c++)
            effcode_matrix_row(self->heard, c)[self->n_out % MINUTE] = frame[c];
        self->n_out++;
    }
    gst_buffer_unref(buffer);
}

static void push(Soak *self, gconstpointer bytes, gsize size, guint n_frames)
{
    GstBuffer *buffer = gst_buffer_new_memdup(bytes, size);
    buffer->pts = get_time(self, self->n_in);
    self->n_in += n_frames;
    buffer->duration = get_time(self, self->n_in) - buffer->pts;
    if (gst_harness_push(self->harness, buffer) != GST_FLOW_OK)
        g_error("The line refused a buffer");
    while ((buffer = gst_harness_try_pull(self->harness)) != NULL)
        take(self, buffer);
}

/* Empties the bus. */
static double average_energy(GstBus *bus)
{
    double sum = 0, count = 0, energy = 0;
    for (GstMessage *message; (message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT)) != NULL;) {
        count += gst_structure_get_double(gst_message_get_structure(message), "energy", &energy);
        sum += energy;
        gst_message_unref(message);
    }
    return sum / count;
}

static void report(const Soak *self, double quality)
{
    g_autofree char *sizes = NULL;
    g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL);
    const double resident = g_ascii_strtod(strchr(sizes, ' '), NULL) * getpagesize() / 1e6;
    printf("%.1f %" G_GINT64_FORMAT " %.4f\n", resident, self->drift, quality);
    (void)fflush(stdout);
}

static void soak_audio(Soak *self, guint64 n_minutes)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, MINUTE, RATE, 1);
    g_autoptr(EcFilterBank) room = test_room_mix(2, 2, RATE, 0.2, 1);
    g_auto(EffcodeMatrix) images = test_images(room, talkers, 0);
    g_auto(EffcodeMatrix) mics = test_filter(room, talkers);
    g_auto(EffcodeMatrix) heard = self->heard = effcode_matrix_new(2, MINUTE);
    g_autofree float *frames = test_interleave(mics);
    for (guint64 minute = 0; minute < n_minutes; minute++) {
        for (gsize t = 0; t < MINUTE; t += PIECE)
            push(self, frames + 2 * t, sizeof(float) * 2 * PIECE, PIECE);
        report(self, test_best_si_sdr(effcode_matrix_columns(images, 0, MINUTE - RATE),
                                      effcode_matrix_columns(heard, 0, MINUTE - RATE), NULL));
    }
}

static void soak_video(Soak *self, guint64 n_minutes)
{
    g_autoptr(GstBus) bus = gst_bus_new();
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 2, 0.12, 1);
    g_auto(EffcodeMatrix) film = test_panning_film(image, WIDTH, 1);
    gst_element_set_bus(self->harness->element, bus);
    for (guint64 t = 0; t < n_minutes * FRAMES_A_MINUTE; t++) {
        guint8 pixels[WIDTH * HEIGHT];
        for (gsize i = 0; i < sizeof pixels; i++)
            pixels[i] = (guint8)(255 * CLAMP(effcode_matrix_row(film, t % WIDTH)[i], 0, 1));
        push(self, pixels, sizeof pixels, 1);
        if ((t + 1) % FRAMES_A_MINUTE == 0)
            report(self, average_energy(bus));
    }
}

int main(int argc, char **argv)
{
    guint64 n_minutes = 0;
    gst_init(&argc, &argv);
    if (argc != 4 || !g_ascii_string_to_unsigned(argv[2], 10, 1, G_MAXINT, &n_minutes, NULL)) {
        g_printerr("usage: soak audio|video MINUTES LINE\n");
        return 2;
    }
    Soak soak = {gst_harness_new_parse(argv[3]), .is_audio = g_str_equal(argv[1], "audio")};
    gst_harness_set_live(soak.harness, FALSE); /* as from a pipe: it waits for its learning */
    gst_harness_set_src_caps_str(soak.harness, soak.is_audio ? AUDIO_CAPS : VIDEO_CAPS);
    (soak.is_audio ? soak_audio : soak_video)(&soak, n_minutes);
    gst_harness_teardown(soak.harness);
    return 0;
}
