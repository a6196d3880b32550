#include "layer-options.h"

#include <effcode/video-whitener.h>
#include <math.h>
#include <string.h>

#include "source/source-options.h"

#define MAX_THREADS 1024

static const struct {
    const char *name;
    guint sets;
    const char *summary;
    const char *value;
} general[] = {
    {"model", LAYER_OPTIONS_LEARNING, "Start from this model", "FILE"},
    {"after", LAYER_OPTIONS_AFTER | LAYER_OPTIONS_SOURCE, "Read the features that this model gives",
     "FILE"},
    {"input", LAYER_OPTIONS_SOURCE, "The feature to read, or pixels", "NAME"},
    {"memory", LAYER_OPTIONS_LEARNING, "How much of the past the statistics cover", "SECONDS"},
    {"threads", 0, "How many threads to use (default: 0, one per core)", "N"},
    {"seed", 0, "Seed for random choices (default: 0)", "N"},
};

void layer_options_clear(LayerOptions *self)
{
    g_strfreev(self->common.inputs);
    g_clear_pointer(&self->texts, g_hash_table_unref);
    g_clear_pointer(&self->model, effcode_model_unref);
    g_clear_pointer(&self->after, effcode_model_unref);
    g_free(self->model_path);
    g_free(self->params);
}

const EffcodeSetting *layer_kind_find_setting(const EffcodeLayerKind *kind, const char *name)
{
    for (const EffcodeSetting *setting = kind->settings; setting->name != NULL; setting++) {
        if (g_str_equal(setting->name, name))
            return setting;
    }
    return NULL;
}

/* Parsing */

static gboolean take_text(const char *option, const char *text, gpointer data,
                          G_GNUC_UNUSED GError **error)
{
    g_hash_table_insert(data, g_strdup(option + strspn(option, "-")), g_strdup(text));
    return TRUE;
}

static void add_option(GOptionGroup *group, const char *name, const char *summary,
                       const char *value)
{
    const int flags = G_OPTION_FLAG_FILENAME | (summary == NULL ? G_OPTION_FLAG_HIDDEN : 0);
    const GOptionEntry entries[] = {
        {name, 0, flags, G_OPTION_ARG_CALLBACK, take_text, summary, value}, G_OPTION_ENTRY_NULL};
    g_option_group_add_entries(group, entries);
}

static void show_setting(GOptionGroup *group, const EffcodeLayerKind *kind,
                         const EffcodeSetting *setting)
{
    g_autofree char *usual =
        effcode_setting_format(setting, effcode_setting_get(setting, kind->defaults));
    g_autoptr(GString) summary = g_string_new(NULL);
    g_string_printf(summary, "%s (default: %s)", setting->summary, usual);
    for (const EffcodeChoice *choice = setting->choices; choice != NULL && choice->name != NULL;
         choice++)
        g_string_append_printf(summary, "\n      %-12s %s", choice->name, choice->summary);
    static const char *const values[] = {
        [EFFCODE_SETTING_FLAG] = "true|false",
        [EFFCODE_SETTING_COUNT] = "N",
        [EFFCODE_SETTING_NUMBER] = "VALUE",
        [EFFCODE_SETTING_CHOICE] = "NAME",
    };
    add_option(group, setting->name, g_intern_string(summary->str), values[setting->type]);
}

static GOptionGroup *new_group(LayerOptions *self, guint sets, const EffcodeLayerKind *shown)
{
    GOptionGroup *group =
        g_option_group_new("settings", "Settings:", "Show the settings", self->texts, NULL);
    /* Kinds share names, and GOption would take one word for each option of a name. */
    g_autoptr(GHashTable) hidden = g_hash_table_new(g_str_hash, g_str_equal);
    for (const EffcodeLayerKind *const *kind = effcode_layer_kinds(); *kind != NULL; kind++) {
        for (const EffcodeSetting *setting = (*kind)->settings; setting->name != NULL; setting++) {
            if (*kind == shown)
                show_setting(group, shown, setting);
            else if ((shown == NULL || layer_kind_find_setting(shown, setting->name) == NULL) &&
                     g_hash_table_add(hidden, (gpointer)setting->name))
                add_option(group, setting->name, NULL, NULL);
        }
    }
    for (gsize i = 0; i < G_N_ELEMENTS(general); i++) {
        if ((general[i].sets & sets) == general[i].sets)
            add_option(group, general[i].name, general[i].summary, general[i].value);
    }
    return group;
}

/* Whether it is a flag of `shown`, or if that has no such setting, of any kind. */
static gboolean is_flag(const char *name, const EffcodeLayerKind *shown)
{
    const EffcodeSetting *setting = shown != NULL ? layer_kind_find_setting(shown, name) : NULL;
    for (const EffcodeLayerKind *const *kind = effcode_layer_kinds();
         *kind != NULL && setting == NULL; kind++)
        setting = layer_kind_find_setting(*kind, name);
    return setting != NULL && setting->type == EFFCODE_SETTING_FLAG;
}

/* GOption would take the word after a bare flag for its value. */
static GStrv spell_out_flags(char **argv, const EffcodeLayerKind *shown)
{
    GStrv words = g_strdupv(argv);
    for (guint i = 1; argv[i] != NULL && !g_str_equal(argv[i], "--"); i++) {
        const gboolean is_denied = g_str_has_prefix(argv[i], "--no-");
        const char *name = argv[i] + (is_denied ? strlen("--no-") : strlen("--"));
        const gboolean has_value = !is_denied && (g_strcmp0(argv[i + 1], "true") == 0 ||
                                                  g_strcmp0(argv[i + 1], "false") == 0);
        if (g_str_has_prefix(argv[i], "--") && is_flag(name, shown) && !has_value) {
            g_free(words[i]);
            words[i] = g_strdup_printf("--%s=%s", name, is_denied ? "false" : "true");
        }
    }
    return words;
}

gboolean layer_options_parse(LayerOptions *self, int argc, char **argv, const char *summary,
                             const GOptionEntry *entries, guint sets, const EffcodeLayerKind *shown,
                             GError **error)
{
    self->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) words = spell_out_flags(argv, shown);
    g_autofree char **left = g_memdup2(words, (argc + 1) * sizeof *words); /* parsing reorders it */
    GOptionGroup *groups[] = {
        new_group(self, sets, shown),
        sets & LAYER_OPTIONS_SOURCE ? source_options_new_group(&self->source) : NULL,
        NULL,
    };
    return options_parse_groups(argc, left, summary, entries, groups, &self->common, error);
}

void layer_options_set_default(LayerOptions *self, const char *name, const char *text)
{
    if (!g_hash_table_contains(self->texts, name))
        take_text(name, text, self->texts, NULL);
}

/* Params */

/* NULL if it was not given. */
static char *take_option(LayerOptions *self, const char *name)
{
    char *text = g_strdup(g_hash_table_lookup(self->texts, name));
    g_hash_table_remove(self->texts, name);
    return text;
}

static gboolean load_model(const char *path, EffcodeModel **model, GError **error)
{
    return path == NULL || (*model = effcode_model_load(path, NULL, error)) != NULL;
}

static gboolean read_general(LayerOptions *self, GError **error)
{
    EffcodeLayerParams *params = self->params;
    g_autofree char *input = take_option(self, "input");
    g_autofree char *memory = take_option(self, "memory");
    g_autofree char *threads = take_option(self, "threads");
    g_autofree char *seed = take_option(self, "seed");
    g_autofree char *after = take_option(self, "after");
    self->model_path = take_option(self, "model");
    params->input = g_intern_string(input);
    if (g_strcmp0(memory, "inf") == 0)
        params->memory = INFINITY;
    else if (!options_read_number("--memory", memory, &params->memory, error))
        return FALSE;
    if (!options_read_count("--threads", threads, 0, MAX_THREADS, &params->n_threads, error) ||
        !options_read_count("--seed", seed, 0, G_MAXUINT32, &params->seed, error) ||
        !load_model(self->model_path, &self->model, error) ||
        !load_model(after, &self->after, error))
        return FALSE;
    params->model = self->model;
    params->after = self->after;
    return TRUE;
}

gboolean layer_options_choose(LayerOptions *self, const EffcodeLayerKind *kind, GError **error)
{
    self->params = effcode_layer_params_new(kind);
    if (!read_general(self, error))
        return FALSE;
    GHashTableIter rest;
    g_hash_table_iter_init(&rest, self->texts);
    for (gpointer name, text; g_hash_table_iter_next(&rest, &name, &text);) {
        const EffcodeSetting *setting = layer_kind_find_setting(kind, name);
        double value = 0;
        if (setting == NULL)
            return options_refuse(error, "--%s is not a setting of \"%s\"", (char *)name,
                                  kind->name);
        if (!effcode_setting_parse(setting, text, &value, error)) {
            g_prefix_error(error, "--");
            return FALSE;
        }
        effcode_layer_params_choose(self->params, setting, value);
    }
    return TRUE;
}

/* The source */

/* By a kind's name, or that of its method. */
static const struct {
    const char *name;
    PartnerRole role;
} partners[] = {{"cca", PARTNER_VIEW},
                {"lda", PARTNER_LABELS},
                {"opca", PARTNER_NOISE},
                {"bilinear", PARTNER_PAIRS}};

static gboolean find_partner_role(const EffcodeLayerParams *params, PartnerRole *role)
{
    const EffcodeSetting *method = layer_kind_find_setting(params->kind, "method");
    g_autofree char *chosen =
        method != NULL ? effcode_setting_format(method, effcode_setting_get(method, params)) : NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(partners); i++) {
        *role = partners[i].role;
        if (g_str_equal(partners[i].name, params->kind->name) ||
            g_strcmp0(partners[i].name, chosen) == 0)
            return params->learn || *role == PARTNER_VIEW;
    }
    return FALSE;
}

/* What a stored feature is likely to be, unless it has one channel. */
static const char *find_expected_feature(const EffcodeLayerParams *params,
                                         const EffcodeModel *makers)
{
    const EffcodeLayerKind *maker =
        makers != NULL ? effcode_layer_kind_find(effcode_model_get_kind(makers)) : NULL;
    const char *name = params->input;
    if (name == NULL && params->after == NULL && params->model != NULL)
        name = effcode_model_get_string(params->model, "reads", NULL);
    if (name == NULL && maker != NULL)
        name = maker->attaches;
    const gboolean is_picture = g_strcmp0(name, EFFCODE_WHITENED) == 0 ||
                                (params->input == NULL && g_strcmp0(name, EFFCODE_PIXELS) == 0);
    return is_picture ? NULL : name;
}

Source *layer_options_open_source(LayerOptions *self, char **paths, GError **error)
{
    SourceOptions *options = &self->source;
    const guint n_paths = g_strv_length(paths);
    g_autofree const char **own = g_memdup2(paths, (n_paths + 1) * sizeof *paths);
    if (n_paths > 1 && find_partner_role(self->params, &options->partner_role))
        options->partner = g_steal_pointer(&own[n_paths - 1]);
    const EffcodeModel *model = self->params->model;
    options->makers =
        self->after != NULL || model == NULL ? self->after : effcode_model_get_input(model);
    options->feature = find_expected_feature(self->params, options->makers);
    options->n_threads = self->params->n_threads;

    Source *source = source_open(own, options, error);
    if (source != NULL)
        source_describe(source, self->params);
    return source;
}
