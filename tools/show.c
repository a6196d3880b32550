/* effcode show: the picture of a model. */
#include "commands.h"
#include "draw/page.h"
#include "options.h"
#include "output.h"

static gboolean show(const CommonOptions *common, const char *name, GError **error)
{
    if (common->inputs[1] != NULL)
        return options_refuse(error, "give one model");
    if (name == NULL)
        return options_refuse(error, "name the picture with -o PICTURE.png");
    if (!options_check_png(name, error))
        return FALSE;

    g_autoptr(EffcodeModel) model = effcode_model_load(common->inputs[0], NULL, error);
    if (model == NULL)
        return FALSE;
    g_autoptr(Outputs) outputs = outputs_new((const char *const *)common->inputs, common->force);
    const Output *output = outputs_add(outputs, name, NULL, error);
    if (output == NULL)
        return FALSE;
    g_autofree char *title = g_filename_display_basename(common->inputs[0]);
    g_autoptr(cairo_surface_t) picture = ec_draw_model(model, title, error);
    if (picture == NULL)
        return FALSE;
    g_autoptr(GBytes) png = ec_picture_to_png(picture);
    return output_write(output, png, error) && outputs_commit(outputs, error);
}

gboolean show_command(int argc, char **argv, GError **error)
{
    g_autofree char *name = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &name, "The picture to write", "PICTURE.png"},
        {0},
    };
    CommonOptions common = {0};
    const gboolean is_done = options_parse(argc, argv, "Draws what the model IN has learned.",
                                           entries, &common, error) &&
                             show(&common, name, error);
    g_strfreev(common.inputs);
    return is_done;
}
