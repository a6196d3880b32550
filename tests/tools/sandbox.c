#include "sandbox.h"

#include <glib/gstdio.h>
#include <math.h>
#include <sys/resource.h>

#define WAV_PCM 1
#define WAV_FLOAT 3
#define WAV_EXTENSIBLE 0xfffe

void sound_free(Sound *self)
{
    g_free(self->samples);
    g_free(self);
}

Sound *sound_new_mix(guint n_channels, double seconds)
{
    Sound *self = g_new(Sound, 1);
    *self = (Sound){.rate = RATE, .n_channels = n_channels, .n_frames = lround(seconds * RATE)};
    self->samples = g_new0(float, self->n_frames *n_channels);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint voice = 0; voice < n_channels; voice++) {
        double phase = 0;
        for (gsize t = 0; t < self->n_frames; t++) {
            const double time = 2 * G_PI * (double)t / RATE;
            phase += (310 + 170 * voice + 40 * sin(0.7 * time)) * 2 * G_PI / RATE;
            const double envelope = 0.1 + pow(sin((0.9 + 0.37 * voice) * time + voice), 4);
            const double value = envelope * (sin(phase) + g_rand_double_range(random, -0.02, 0.02));
            for (guint c = 0; c < n_channels; c++)
                self->samples[t * n_channels + c] += value * (c == voice ? 0.3 : 0.3 / n_channels);
        }
    }
    return self;
}

static void append_number(GByteArray *bytes, guint32 number, guint size)
{
    number = GUINT32_TO_LE(number);
    g_byte_array_append(bytes, (const guint8 *)&number, size);
}

void sound_save(const Sound *self, const char *name)
{
    const guint32 frame_size = 2 * self->n_channels;
    const guint32 size = self->n_frames * frame_size;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const guint8 *)"RIFF", 4);
    append_number(bytes, size + 36, 4);
    g_byte_array_append(bytes, (const guint8 *)"WAVEfmt ", 8);
    append_number(bytes, 16, 4);
    append_number(bytes, WAV_PCM, 2);
    append_number(bytes, self->n_channels, 2);
    append_number(bytes, self->rate, 4);
    append_number(bytes, self->rate * frame_size, 4);
    append_number(bytes, frame_size, 2);
    append_number(bytes, 16, 2);
    g_byte_array_append(bytes, (const guint8 *)"data", 4);
    append_number(bytes, size, 4);
    for (gsize i = 0; i < self->n_frames * self->n_channels; i++)
        append_number(bytes, (guint32)lrintf(self->samples[i] * 32768), 2);
    write_file(name, bytes->data, bytes->len);
}

static guint32 number_at(const guint8 *data, guint size)
{
    guint32 number = 0;
    memcpy(&number, data, size);
    return GUINT32_FROM_LE(number);
}

static void load_samples(Sound *self, const guint8 *data, gsize size)
{
    g_assert_true(self->n_channels > 0 && self->bits >= 16 && self->bits <= 32);
    const guint width = self->bits / 8;
    self->n_frames = size / width / self->n_channels;
    self->samples = g_new(float, size / width);
    for (gsize i = 0; i < size / width; i++) {
        const guint32 code = number_at(data + i * width, width) << (32 - self->bits);
        if (self->is_float)
            memcpy(&self->samples[i], &code, sizeof code);
        else
            self->samples[i] = ldexpf((float)(gint32)code, -31);
    }
}

Sound *sound_load(const char *name)
{
    g_autoptr(GBytes) bytes = read_file(name);
    gsize size = 0;
    const guint8 *data = g_bytes_get_data(bytes, &size);
    g_assert_cmpmem(data, 4, "RIFF", 4);
    g_assert_cmpuint(number_at(data + 4, 4) + 8, ==, size);

    Sound *self = g_new0(Sound, 1);
    for (gsize at = 12; at < size;) {
        const guint8 *chunk = data + at + 8;
        const gsize length = number_at(data + at + 4, 4);
        g_assert_cmpuint(at + 8 + length, <=, size);
        if (memcmp(data + at, "fmt ", 4) == 0) {
            const gboolean extensible = number_at(chunk, 2) == WAV_EXTENSIBLE;
            self->is_float = number_at(extensible ? chunk + 24 : chunk, 2) == WAV_FLOAT;
            self->n_channels = number_at(chunk + 2, 2);
            self->rate = number_at(chunk + 4, 4);
            self->bits = number_at(chunk + 14, 2);
            self->channel_mask = extensible ? number_at(chunk + 20, 4) : 0;
        } else if (memcmp(data + at, "data", 4) == 0) {
            load_samples(self, chunk, length);
        }
        at += 8 + length + length % 2;
    }
    return self;
}

Sound *save_mix(guint n_channels, double seconds)
{
    static Sound *mix;
    g_clear_pointer(&mix, sound_free);
    mix = sound_new_mix(n_channels, seconds);
    sound_save(mix, "mix.wav");
    return mix;
}

double sum_matches(const Sound *sources, const Sound *mix, guint microphone, double gain,
                   double from, double to)
{
    const gsize end = lround(to * RATE);
    g_assert_cmpuint(end, <=, MIN(sources->n_frames, mix->n_frames));
    double signal = 0;
    double error = 0;
    for (gsize t = lround(from * RATE); t < end; t++) {
        const double wanted = mix->samples[t * mix->n_channels + microphone];
        double sum = 0;
        for (guint c = 0; c < sources->n_channels; c++)
            sum += sources->samples[t * sources->n_channels + c];
        signal += wanted * wanted;
        error += (gain * sum - wanted) * (gain * sum - wanted);
    }
    return 10 * log10(signal / error);
}

static void run_in_sandbox(gconstpointer test)
{
    g_autofree char *home = g_get_current_dir();
    g_autofree char *folder = g_dir_make_tmp("effcode-test-XXXXXX", NULL);
    g_assert_no_errno(g_chdir(folder));
    ((GTestFunc)test)();
    g_assert_no_errno(g_chdir(home));

    g_autofree char *quoted = g_shell_quote(folder);
    run_program("rm -r %s", quoted);
}

void sandbox_add_test(const char *path, GTestFunc test)
{
    g_test_add_data_func(path, (gconstpointer)test, run_in_sandbox);
}

static void prepare_child(gpointer max_file_size)
{
    const struct rlimit limit = {GPOINTER_TO_SIZE(max_file_size), GPOINTER_TO_SIZE(max_file_size)};
    if (limit.rlim_max > 0)
        setrlimit(RLIMIT_FSIZE, &limit);
    (void)signal(SIGINT, SIG_DFL); /* a job in the background inherits SIG_IGN */
}

GSubprocess *start_effcode(const char *arguments, gsize max_file_size)
{
    g_autofree char *program = g_shell_quote(g_getenv("EFFCODE_COMMAND"));
    g_autofree char *line = g_strjoin(" ", program, arguments, NULL);
    g_auto(GStrv) argv = NULL;
    g_assert_true(g_shell_parse_argv(line, NULL, &argv, NULL));
    g_test_message("effcode %s", arguments);

    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                                  G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_subprocess_launcher_unsetenv(launcher, "OPENBLAS_NUM_THREADS");
    g_subprocess_launcher_set_child_setup(launcher, prepare_child, GSIZE_TO_POINTER(max_file_size),
                                          NULL);
    g_autoptr(GError) error = NULL;
    GSubprocess *process = g_subprocess_launcher_spawnv(launcher, (const char **)argv, &error);
    g_assert_no_error(error);
    return process;
}

/* Takes `text`, and frees the one before. */
static const char *keep(char **slot, char *text)
{
    g_free(*slot);
    return *slot = text;
}

const char *finish_effcode(GSubprocess *process, GBytes *input, int status)
{
    static char *said;
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    g_autoptr(GBytes) output = NULL;
    g_assert_true(g_subprocess_communicate(process, input != NULL ? input : nothing, NULL, &output,
                                           NULL, NULL));
    gsize size = 0;
    const char *data = g_bytes_get_data(output, &size);
    keep(&said, g_strndup(size > 0 ? data : "", size));
    g_test_message("%s", said);

    g_assert_true(g_subprocess_get_if_exited(process));
    g_assert_cmpint(g_subprocess_get_exit_status(process), ==, status);
    g_assert_null(strstr(said, "Sanitizer")); /* whose exit status is also 1 */
    return said;
}

const char *effcode(int status, const char *arguments)
{
    g_autoptr(GSubprocess) process = start_effcode(arguments, 0);
    return finish_effcode(process, NULL, status);
}

Sound *separate(const char *arguments, const char **said)
{
    g_autofree char *line = g_strconcat(
        "separate --method amuse --reference first --force -o out.wav ", arguments, NULL);
    const char *text = effcode(0, line);
    if (said != NULL)
        *said = text;
    return sound_load("out.wav");
}

const char *run_program(const char *format, ...)
{
    static char *printed;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    char *output = NULL;
    int status = 0;
    g_autoptr(GError) error = NULL;
    if (g_spawn_command_line_sync(line, &output, NULL, &status, &error))
        g_spawn_check_wait_status(status, &error);
    g_assert_no_error(error);
    return keep(&printed, output);
}

GBytes *read_file(const char *name)
{
    char *data = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(name, &data, &size, NULL));
    return g_bytes_new_take(data, size);
}

void write_file(const char *name, gconstpointer data, gsize size)
{
    g_unlink(name);
    g_assert_true(g_file_set_contents(name, data, (gssize)size, NULL));
}

const char *list_folder(const char *name)
{
    static char *list;
    g_autofree char *quoted = g_shell_quote(name);
    char *lines = g_strdup(run_program("env LC_ALL=C ls -A %s", quoted));
    return keep(&list, g_strchomp(g_strdelimit(lines, "\n", ' ')));
}
