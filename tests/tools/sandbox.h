/* Runs the real command in an empty folder, which each test has as its working directory. */
#pragma once

#include <gio/gio.h>

#define RATE 16000

typedef struct {
    guint rate;
    guint n_channels;
    gsize n_frames;
    float *samples; /* [n_frames, n_channels] */
    /* As read from a file. */
    guint bits;
    gboolean is_float;
    guint32 channel_mask;
} Sound;

void sound_free(Sound *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sound, sound_free)

/* Voices that come and go, each at its own pitch, mixed without delay: a channel per voice. */
Sound *sound_new_mix(guint n_channels, double seconds);

/* Writes a 16-bit WAV. */
void sound_save(const Sound *self, const char *name);

/* Reads a WAV, without FFmpeg. */
Sound *sound_load(const char *name);

/* Makes a mix, and saves it as mix.wav. It lasts until the next call. */
Sound *save_mix(guint n_channels, double seconds);

/* Sources heard at one microphone add up to it. Gives how closely, in dB, between two times, with
 * the sum multiplied by `gain`. */
double sum_matches(const Sound *sources, const Sound *mix, guint microphone, double gain,
                   double from, double to);

void sandbox_add_test(const char *path, GTestFunc test);

/* Starts `effcode` with arguments that are quoted as for a shell. Its standard input is a pipe.
 * Unless it is 0, no file of its can grow past `max_file_size` bytes. */
GSubprocess *start_effcode(const char *arguments, gsize max_file_size);

/* Feeds it `input`, which may be NULL, and checks its exit status. Gives all that it printed, which
 * lasts until the next call. */
const char *finish_effcode(GSubprocess *process, GBytes *input, int status);

/* Both of those. */
const char *effcode(int status, const char *arguments);

/* Separates quickly, with these further arguments, into out.wav, and reads that. `said` is NULL, or
 * gets what it printed. */
Sound *separate(const char *arguments, const char **said);

/* Runs a program that must succeed, and gives its output, which lasts until the next call. */
const char *run_program(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define ffmpeg(...) run_program("ffmpeg -nostdin -v error -y " __VA_ARGS__)

GBytes *read_file(const char *name);
void write_file(const char *name, gconstpointer data, gsize size);

/* All that is in a folder, hidden or not, in order and with spaces between. It lasts until the next
 * call. */
const char *list_folder(const char *name);

#define assert_contains(text, part)                                                                \
    G_STMT_START                                                                                   \
    {                                                                                              \
        const char *whole_text = (text);                                                           \
        if (strstr(whole_text, part) == NULL)                                                      \
            g_assert_cmpstr(whole_text, ==, part);                                                 \
    }                                                                                              \
    G_STMT_END
