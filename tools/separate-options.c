#include "separate-options.h"

#include "names.h"

/* The options that are read from text once the whole line is parsed. */
enum {
    OUTPUT,
    FORMAT,
    SOURCES,
    MICS,
    METHOD,
    REFERENCE,
    SELECT,
    LAGS,
    LATENCY,
    MEMORY,
    THREADS,
    SEED,
    N_TEXTS,
};

static const char *method_name(guint method)
{
    return effcode_separator_method_name(method);
}

static const char *reference_name(guint reference)
{
    static const char *const names[] = {
        [EFFCODE_REFERENCE_AUTO] = "auto",
        [EFFCODE_REFERENCE_FIRST] = "first",
    };
    return reference < G_N_ELEMENTS(names) ? names[reference] : NULL;
}

static char *describe_choice(const char *what, ChoiceName name, guint usual)
{
    g_autofree char *choices = options_list_choices(name);
    return g_strdup_printf("%s: %s (default %s)", what, choices, name(usual));
}

static gboolean parse_line(SeparateOptions *self, char **texts, int argc, char **argv,
                           GError **error)
{
    EffcodeSeparatorParams *params = &self->params;
    g_autofree char *method = describe_choice("How", method_name, params->method);
    g_autofree char *reference =
        describe_choice("Where each source is heard", reference_name, params->reference);
    g_autofree char *memory =
        g_strdup_printf("How much of the past to learn from (default %g)", params->stream.memory);
    g_autofree char *seed = g_strdup_printf("For random starts (default %u)", params->stream.seed);

    const GOptionArg text = G_OPTION_ARG_FILENAME; /* taken as it is, in any locale */
    const GOptionEntry entries[] = {
        {"output", 'o', 0, text, &texts[OUTPUT],
         "A .wav or .flac with a channel per source, or FOLDER/ with a file per source", "OUT"},
        {"sources", 0, 0, text, &texts[SOURCES],
         "How many (default: count them; 0 is one per microphone)", "N"},
        {"mics", 0, 0, text, &texts[MICS], "Channels to use, from 0 (default: all)", "1,2,..."},
        {"method", 0, 0, text, &texts[METHOD], method, "M"},
        {"reference", 0, 0, text, &texts[REFERENCE], reference, "R"},
        {"select", 0, 0, text, &texts[SELECT],
         "Write only source N, from 0, or 'speaking' for whoever speaks", "N"},
        {"report", 0, 0, text, &self->report, "Draw spectrograms and who speaks when", "FILE.png"},
        {"format", 0, 0, text, &texts[FORMAT], "s16|s24|s32|f32 (default: the input's)", "F"},
        {"model", 0, 0, text, &self->model, "Start from a saved model", "FILE"},
        {"save-model", 0, 0, text, &self->save_model, "Save the model at the end", "FILE"},
        {"no-learn", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &params->stream.learn,
         "Apply --model as it is", NULL},
        {"latency", 0, 0, text, &texts[LATENCY], "Look-ahead (default: what works best)", "MS"},
        {"memory", 0, 0, text, &texts[MEMORY], memory, "SECONDS"},
        {"lags", 0, 0, text, &texts[LAGS], "In samples, for amuse and sobi", "1,2,..."},
        {"threads", 0, 0, text, &texts[THREADS], "How many (default: one per core)", "N"},
        {"seed", 0, 0, text, &texts[SEED], seed, "N"},
        G_OPTION_ENTRY_NULL,
    };
    return options_parse(argc, argv,
                         "Separates the sources that several microphones hear. IN is any sound or\n"
                         "video file; several are one recorder's tracks, or recordings of one\n"
                         "scene by separate devices. Without -o, the sources go to the folder\n"
                         "IN-separated in the working directory.",
                         entries, &self->common, error);
}

/* Takes the element's numbers as well as their names. */
static gboolean read_select(const char *text, int *select, GError **error)
{
    gint64 number = *select;
    if (g_strcmp0(text, "all") == 0)
        number = EFFCODE_SELECT_ALL;
    else if (g_strcmp0(text, "speaking") == 0)
        number = EFFCODE_SELECT_SPEAKING;
    else if (text != NULL && !g_ascii_string_to_signed(text, 10, EFFCODE_SELECT_SPEAKING,
                                                       EFFCODE_MAX_CHANNELS - 1, &number, NULL))
        return options_refuse(
            error, "--select takes a source's number, 'speaking' or 'all', not '%s'", text);
    *select = (int)number;
    return TRUE;
}

static gboolean read_params(EffcodeSeparatorParams *params, char **texts, GError **error)
{
    EffcodeAudioParams *stream = &params->stream;
    return options_read_count("--sources", texts[SOURCES], 0, EFFCODE_MAX_CHANNELS,
                              &params->n_sources, error) &&
           options_read_list("--mics", texts[MICS], EFFCODE_MAX_CHANNELS, params->mics,
                             &params->n_mics, error) &&
           options_read_choice("--method", texts[METHOD], method_name, &params->method, error) &&
           options_read_choice("--reference", texts[REFERENCE], reference_name, &params->reference,
                               error) &&
           read_select(texts[SELECT], &params->select, error) &&
           options_read_list("--lags", texts[LAGS], EFFCODE_MAX_LAGS, params->lags, &params->n_lags,
                             error) &&
           options_read_number("--latency", texts[LATENCY], &stream->latency, error) &&
           options_read_number("--memory", texts[MEMORY], &stream->memory, error) &&
           options_read_count("--threads", texts[THREADS], 0, G_MAXINT, &stream->n_threads,
                              error) &&
           options_read_count("--seed", texts[SEED], 0, G_MAXUINT32, &stream->seed, error);
}

static gboolean check_files(const SeparateOptions *self, GError **error)
{
    guint n_stdin = 0;
    for (char **input = self->common.inputs; *input != NULL; input++)
        n_stdin += g_str_equal(*input, "-");
    if (n_stdin > 1)
        return options_refuse(error, "standard input can be read only once");
    if (self->report != NULL && g_ascii_strcasecmp(name_extension(self->report), ".png") != 0)
        return options_refuse(error, "--report writes a PNG: end its name with .png");
    if (!self->params.stream.learn && self->model == NULL)
        return options_refuse(error, "--no-learn needs a --model to apply");
    return TRUE;
}

gboolean separate_options_parse(SeparateOptions *self, int argc, char **argv, GError **error)
{
    char *texts[N_TEXTS] = {0};
    self->params = effcode_separator_defaults();
    const gboolean valid = parse_line(self, texts, argc, argv, error) &&
                           read_params(&self->params, texts, error) && check_files(self, error) &&
                           destination_init(&self->destination, texts[OUTPUT], texts[FORMAT],
                                            self->common.inputs[0], error);
    self->params.model = self->model;
    self->counts = texts[SOURCES] == NULL && self->model == NULL;
    for (int i = 0; i < N_TEXTS; i++)
        g_free(texts[i]);
    return valid;
}

void separate_options_clear(SeparateOptions *self)
{
    g_strfreev(self->common.inputs);
    destination_clear(&self->destination);
    g_free(self->model);
    g_free(self->save_model);
    g_free(self->report);
}
