/* effcode stats: the statistics of all the inputs together, as text, JSON or a picture. */
#include <effcode/error.h>
#include <effcode/scene-stats.h>

#include "commands.h"
#include "draw/panels/statistics.h"
#include "flow.h"
#include "layer-options.h"
#include "notes.h"
#include "output.h"

static EffcodeFeature *measure(const LayerOptions *options, Source *source, GError **error)
{
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(options->params, error);
    if (layer == NULL ||
        !flow_run(&(Flow){"Measuring", layer, options->params->n_threads, .source = source}, error))
        return NULL;
    EffcodeFeature *statistics = effcode_scene_stats_summarise(layer);
    if (statistics == NULL)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "'%s' holds nothing to measure",
                    options->common.inputs[0]);
    return statistics;
}

static gboolean write_report(const Output *output, const EffcodeFeature *statistics, char **inputs,
                             GError **error)
{
    g_autofree char *subtitle = notes_name_inputs(inputs);
    g_autoptr(cairo_surface_t) picture =
        ec_draw_page("Scene statistics", subtitle, ec_draw_statistics, statistics, error);
    g_autoptr(GBytes) png = picture != NULL ? ec_picture_to_png(picture) : NULL;
    return png != NULL && output_write(output, png, error);
}

gboolean stats_command(int argc, char **argv, GError **error)
{
    const EffcodeLayerKind *kind = effcode_scene_stats_defaults().layer.kind;
    g_auto(LayerOptions) options = {0};
    g_autofree char *report = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with the curves and histograms",
         NULL},
        {"report", 0, 0, G_OPTION_ARG_FILENAME, &report, "Also draw them", "FILE.png"},
        G_OPTION_ENTRY_NULL,
    };
    if (!layer_options_parse(&options, argc, argv,
                             "Measures video, images, folders of them, sound or .npy arrays.",
                             entries, LAYER_OPTIONS_SOURCE | LAYER_OPTIONS_AFTER, kind, error) ||
        !options_check_png(report, error) || !layer_options_choose(&options, kind, error))
        return FALSE;
    options.params->batch = TRUE;

    g_autoptr(Source) source = layer_options_open_source(&options, options.common.inputs, error);
    if (source == NULL)
        return FALSE;
    g_autoptr(Outputs) outputs = outputs_new(source_get_files(source), options.common.force);
    const Output *output = NULL;
    if (report != NULL && (output = outputs_add(outputs, report, NULL, error)) == NULL)
        return FALSE;
    g_autoptr(EffcodeFeature) statistics = measure(&options, source, error);
    return statistics != NULL &&
           (output == NULL || write_report(output, statistics, options.common.inputs, error)) &&
           outputs_commit(outputs, error) && notes_print(statistics->notes, json, error);
}
