/* effcode reproduce: runs one experiment on the inputs, prints what it measured, and draws it. */
#include "commands.h"
#include "experiments/table.h"
#include "layer-options.h"
#include "notes.h"
#include "output.h"

typedef struct {
    LayerOptions options;
    char *figure;
    gboolean json;
    const Experiment *experiment;
    Lab lab;
} Job;

static void job_clear(Job *job)
{
    g_clear_pointer(&job->lab.results, g_variant_builder_unref);
    g_clear_pointer(&job->lab.frames, g_ptr_array_unref);
    g_clear_pointer(&job->lab.source, source_free);
    layer_options_clear(&job->options);
    g_free(job->figure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static const EffcodeSetting *get_transfer(void)
{
    return layer_kind_find_setting(effcode_scene_stats_defaults().layer.kind, "transfer");
}

static char *write_summary(void)
{
    GString *text = g_string_new("Repeats an experiment on video, images or folders of them.\n");
    for (const Experiment *const *each = experiments; *each != NULL; each++)
        g_string_append_printf(text, "\n  %-12s %s (in %s light)", (*each)->name, (*each)->title,
                               get_transfer()->choices[(*each)->transfer].name);
    g_string_append(text, "\n\n--transfer coded|linear|log chooses another light.");
    return g_string_free(text, FALSE);
}

static gboolean parse(Job *job, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->figure, "The figure to write", "FILE.png"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &job->json, "Print the results as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *summary = write_summary();
    LayerOptions *options = &job->options;
    options->common.operands = "EXPERIMENT IN...";
    if (!layer_options_parse(options, argc, argv, summary, entries, LAYER_OPTIONS_SOURCE, NULL,
                             error) ||
        !options_check_png(job->figure, error))
        return FALSE;

    const char *name = options->common.inputs[0];
    const Experiment *const *each = experiments;
    while (*each != NULL && !g_str_equal((*each)->name, name))
        each++;
    if ((job->experiment = *each) == NULL)
        return options_refuse(error, "there is no experiment '%s'", name);
    if (options->common.inputs[1] == NULL)
        return options_refuse(error, "no input file was given");
    layer_options_set_default(options, "transfer", get_transfer()->choices[(*each)->transfer].name);
    return layer_options_choose(options, effcode_scene_stats_defaults().layer.kind, error);
}

static gboolean run_experiment(EcPage *page, cairo_t *cr, gconstpointer data, GError **error)
{
    const Job *job = data;
    Lab lab = job->lab;
    lab.page = page;
    lab.cr = cr;
    return job->experiment->run(&lab, error);
}

static cairo_surface_t *draw_figure(Job *job, GError **error)
{
    const EffcodeTransfer transfer = ((EffcodeSceneStatsParams *)job->options.params)->transfer;
    const char *light = get_transfer()->choices[transfer].name;
    Lab *lab = &job->lab;
    lab->settings = *job->options.params;
    if (!lab_load(lab, transfer, job->experiment->least_side, error))
        return NULL;
    lab->results = g_variant_builder_new(G_VARIANT_TYPE_VARDICT);
    g_variant_builder_add_parsed(lab->results, "{'transfer', <%s>}", light);
    g_variant_builder_add_parsed(lab->results, "{'frames', <%u>}", lab->frames->len);

    g_autofree char *inputs = notes_name_inputs(job->options.common.inputs + 1);
    g_autofree char *words =
        g_strdup_printf("%s\n%s  ·  %s light", job->experiment->claim, inputs, light);
    return ec_draw_page(job->experiment->title, words, run_experiment, job, error);
}

gboolean reproduce_command(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {0};
    LayerOptions *options = &job.options;
    if (!parse(&job, argc, argv, error))
        return FALSE;
    options->source.holds = EFFCODE_PIXELS;
    options->source.rewinds = TRUE;
    job.lab.source = layer_options_open_source(options, options->common.inputs + 1, error);
    if (job.lab.source == NULL)
        return FALSE;

    g_autoptr(Outputs) outputs =
        outputs_new(source_get_files(job.lab.source), options->common.force);
    const Output *output = NULL;
    if (job.figure != NULL && (output = outputs_add(outputs, job.figure, NULL, error)) == NULL)
        return FALSE;
    g_autoptr(cairo_surface_t) figure = draw_figure(&job, error);
    if (figure == NULL)
        return FALSE;
    g_autoptr(GBytes) png = output != NULL ? ec_picture_to_png(figure) : NULL;
    g_autoptr(GVariant) results = g_variant_ref_sink(g_variant_builder_end(job.lab.results));
    return (output == NULL || output_write(output, png, error)) && outputs_commit(outputs, error) &&
           notes_print(results, job.json, error);
}
