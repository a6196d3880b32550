#include "destination.h"

#include <effcode/separator.h>

#include "console.h"
#include "names.h"
#include "options.h"

static char *default_folder(const char *input)
{
    g_autofree char *base = name_stem(input);
    return g_strconcat(base, "-separated" G_DIR_SEPARATOR_S, NULL);
}

static gboolean flac_holds(SampleFormat format)
{
    return format == SAMPLE_S16 || format == SAMPLE_S24;
}

gboolean destination_init(Destination *self, const char *name, const char *format,
                          const char *input, GError **error)
{
    self->name = name != NULL ? g_strdup(name) : default_folder(input);
    self->has_format = format != NULL;
    if (!options_read_choice("--format", format, sample_format_name, &self->format, error))
        return FALSE;
    if (self->name[0] == '\0' || g_str_equal(self->name, "-"))
        return options_refuse(error, "-o takes a file or a folder, not '%s'", self->name);

    const char *extension = name_extension(self->name);
    self->is_folder = extension[0] == '\0' || g_file_test(self->name, G_FILE_TEST_IS_DIR);
    self->type = FILE_WAV;
    if (self->is_folder || g_ascii_strcasecmp(extension, ".wav") == 0)
        return TRUE;

    self->type = FILE_FLAC;
    if (g_ascii_strcasecmp(extension, ".flac") != 0)
        return options_refuse(error,
                              "cannot write %s files: end the name with .wav, with .flac, "
                              "or with / for a folder",
                              extension);
    if (self->has_format && !flac_holds(self->format))
        return options_refuse(error, "FLAC holds s16 or s24, not %s: write a .wav", format);
    return TRUE;
}

void destination_clear(Destination *self)
{
    g_clear_pointer(&self->name, g_free);
}

static SampleFormat choose_format(const Destination *self, SampleFormat input)
{
    if (self->has_format)
        return self->format;
    if (self->type == FILE_WAV || flac_holds(input))
        return input;
    const SampleFormat nearest = CLAMP(input, SAMPLE_S16, SAMPLE_S24);
    console_note("FLAC cannot hold %s, so the output is %s", sample_format_name(input),
                 sample_format_name(nearest));
    return nearest;
}

/* Numbers count from 0, as --select does, and are padded so that the names sort. */
static char *source_name(const Destination *self, guint channel, guint n_channels, int select)
{
    g_autofree char *base = select == EFFCODE_SELECT_SPEAKING
                                ? g_strdup("speaking.wav")
                                : g_strdup_printf("source-%0*u.wav", n_channels > 10 ? 2 : 1,
                                                  select >= 0 ? (guint)select : channel);
    return g_build_filename(self->name, base, NULL);
}

Tracks *destination_open(const Destination *self, Outputs *outputs, AudioInfo info, int select,
                         GError **error)
{
    if (self->type == FILE_FLAC && info.n_channels > FLAC_MAX_CHANNELS) {
        options_refuse(error, "FLAC holds up to %d channels, not %u: write a .wav or a folder",
                       FLAC_MAX_CHANNELS, info.n_channels);
        return NULL;
    }
    if (self->is_folder && !outputs_add_folder(outputs, self->name, error))
        return NULL;

    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < (self->is_folder ? info.n_channels : 1); i++) {
        g_autofree char *name =
            self->is_folder ? source_name(self, i, info.n_channels, select) : g_strdup(self->name);
        Output *file = outputs_add(outputs, name, NULL, error);
        if (file == NULL)
            return NULL;
        g_ptr_array_add(files, file);
    }
    info.format = choose_format(self, info.format);
    return tracks_open(files, self->type, &info, error);
}

/* `channel` is -1 for the only source at that input. */
static char *name_after(const Destination *self, const Outputs *outputs, const char *stem,
                        int channel)
{
    g_autofree char *base =
        channel < 0 ? g_strdup(stem) : g_strdup_printf("%s-channel-%d", stem, channel);
    g_autofree char *path = g_build_filename(self->name, base, NULL);
    g_autofree char *name = g_strconcat(path, ".wav", NULL);
    return outputs_is_input(outputs, name) ? g_strconcat(path, "-separated.wav", NULL)
                                           : g_steal_pointer(&name);
}

gboolean destination_check(const Destination *self, const Outputs *outputs,
                           const char *const *namesakes, GError **error)
{
    if (!self->is_folder)
        return outputs_check(outputs, self->name, error);
    g_auto(GStrv) stems = namesakes != NULL ? name_distinct_stems(namesakes) : NULL;
    for (guint i = 0; stems != NULL && stems[i] != NULL; i++) {
        g_autofree char *name = name_after(self, outputs, stems[i], -1);
        if (!outputs_check(outputs, name, error))
            return FALSE;
    }
    return TRUE;
}

void destination_name_after(const Destination *self, const Outputs *outputs, Tracks *tracks,
                            const char *const *inputs, const Origin *origins)
{
    const GPtrArray *files = tracks_get_files(tracks);
    g_auto(GStrv) stems = name_distinct_stems(inputs);
    for (guint i = 0; self->is_folder && i < files->len; i++) {
        g_autofree char *name =
            name_after(self, outputs, stems[origins[i].input], origins[i].channel);
        output_rename(files->pdata[i], name);
    }
}
