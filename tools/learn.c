/* effcode learn: passes over the inputs until a layer has learned, and saves its model. */
#include <effcode/error.h>

#include "commands.h"
#include "console.h"
#include "flow.h"
#include "layer-options.h"
#include "output.h"

#define MAX_PASSES 1000000

/* The kind whose methods count as kinds of their own. */
#define BASIS "basis"

static const EffcodeChoice *get_basis_methods(void)
{
    static const EffcodeChoice none[] = {{0}};
    const EffcodeLayerKind *basis = effcode_layer_kind_find(BASIS);
    const EffcodeSetting *method = basis != NULL ? layer_kind_find_setting(basis, "method") : NULL;
    return method != NULL ? method->choices : none;
}

/* NULL if the name is of no kind or method. */
static const EffcodeLayerKind *find_kind(const char *name)
{
    const EffcodeLayerKind *kind = effcode_layer_kind_find(name);
    for (const EffcodeChoice *method = get_basis_methods(); kind == NULL && method->name != NULL;
         method++) {
        if (g_str_equal(method->name, name))
            kind = effcode_layer_kind_find(BASIS);
    }
    return kind;
}

static char *write_summary(const EffcodeLayerKind *shown)
{
    GString *text = g_string_new(
        "Learns a model of this KIND from video, images, folders, sound or .npy arrays.\n");
    g_string_append(text, shown == NULL ? "\nKinds:" : "");
    for (const EffcodeLayerKind *const *kind = effcode_layer_kinds(); *kind != NULL; kind++) {
        if (shown == NULL || *kind == shown)
            g_string_append_printf(text, "\n  %-10s %s", (*kind)->name, (*kind)->summary);
    }
    for (const EffcodeChoice *method = get_basis_methods(); shown == NULL && method->name != NULL;
         method++) {
        if (effcode_layer_kind_find(method->name) == NULL)
            g_string_append_printf(text, "\n  %-10s %s", method->name, method->summary);
    }
    if (shown == NULL)
        g_string_append(text, "\n\n'effcode learn KIND --help' shows the settings of a kind.");
    return g_string_free(text, FALSE);
}

typedef struct {
    LayerOptions options;
    char *target;
    guint n_passes; /* 0 is as many as the layer wants */
    Source *source;
    EffcodeLayer *layer;
    Outputs *outputs;
} Job;

static void job_clear(Job *job)
{
    g_clear_pointer(&job->outputs, outputs_free);
    g_clear_pointer(&job->layer, effcode_layer_free);
    g_clear_pointer(&job->source, source_free);
    layer_options_clear(&job->options);
    g_free(job->target);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static gboolean parse(Job *job, int argc, char **argv, GError **error)
{
    g_autofree char *passes = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->target, "The model to write", "MODEL"},
        {"passes", 0, 0, G_OPTION_ARG_STRING, &passes,
         "How often to go over the inputs (default: as the kind needs)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    const EffcodeLayerKind *shown = argc > 1 ? find_kind(argv[1]) : NULL;
    g_autofree char *summary = write_summary(shown);
    LayerOptions *options = &job->options;
    options->common.operands = "KIND IN...";
    if (!layer_options_parse(options, argc, argv, summary, entries,
                             LAYER_OPTIONS_SOURCE | LAYER_OPTIONS_LEARNING, shown, error) ||
        !options_read_count("--passes", passes, 1, MAX_PASSES, &job->n_passes, error))
        return FALSE;

    const char *name = options->common.inputs[0];
    const EffcodeLayerKind *kind = find_kind(name);
    if (kind == NULL)
        return options_refuse(error, "there is no kind of model '%s'", name);
    if (options->common.inputs[1] == NULL)
        return options_refuse(error, "no input file was given");
    if (job->target == NULL)
        return options_refuse(error, "-o must name the model to write");
    if (!g_str_equal(kind->name, name))
        layer_options_set_default(options, "method", name);
    layer_options_set_default(options, "memory", "inf");
    return layer_options_choose(options, kind, error);
}

static gboolean run_passes(Job *job, GError **error)
{
    guint pass = 0;
    do {
        g_autofree char *verb = g_strdup_printf("Learning, pass %u:", ++pass);
        const Flow flow = {verb, job->layer, job->options.params->n_threads, .source = job->source};
        source_rewind(job->source);
        if (!flow_run(&flow, error))
            return FALSE;
    } while (job->n_passes > 0 ? pass < job->n_passes : effcode_layer_wants_more(job->layer));

    if (effcode_layer_wants_more(job->layer))
        console_note("the model would gain from more than --passes %u", pass);
    return TRUE;
}

static gboolean save_model(const Job *job, const Output *output, GError **error)
{
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(job->layer);
    if (model == NULL) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "\"%s\" found nothing to learn, so '%s' is not written",
                    job->options.params->kind->name, output->name);
        return FALSE;
    }
    return output_check(output, effcode_model_save(model, output->draft, error), error);
}

gboolean learn_command(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {0};
    LayerOptions *options = &job.options;
    if (!parse(&job, argc, argv, error))
        return FALSE;
    options->params->learn = TRUE;
    options->params->batch = TRUE;
    options->source.rewinds = job.n_passes != 1;
    if ((job.source = layer_options_open_source(options, options->common.inputs + 1, error)) ==
            NULL ||
        (job.layer = effcode_layer_new(options->params, error)) == NULL)
        return FALSE;

    job.outputs = outputs_new(source_get_files(job.source), options->common.force);
    const Output *output = outputs_add(job.outputs, job.target, options->model_path, error);
    if (output == NULL || !run_passes(&job, error) || !save_model(&job, output, error) ||
        !outputs_commit(job.outputs, error))
        return FALSE;
    console_note("wrote a model of the kind \"%s\" to '%s'", options->params->kind->name,
                 job.target);
    return TRUE;
}
