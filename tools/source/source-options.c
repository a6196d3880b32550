#include "source/source-options.h"

#include "options.h"

static gboolean take_option(const char *option, const char *text, gpointer data, GError **error)
{
    SourceOptions *options = data;
    if (g_str_equal(option, "--holds")) {
        options->holds = g_intern_string(text);
        return TRUE;
    }
    double *value = g_str_equal(option, "--white") ? &options->white : &options->frame_rate;
    return options_read_number(option, text, value, error) &&
           (*value > 0 || options_refuse(error, "%s must be above 0", option));
}

GOptionGroup *source_options_new_group(SourceOptions *options)
{
    const GOptionEntry entries[] = {
        {"holds", 0, 0, G_OPTION_ARG_CALLBACK, take_option,
         "What an array holds: pixels, or a feature such as whitened; or sound, for that of a "
         "video",
         "NAME"},
        {"white", 0, 0, G_OPTION_ARG_CALLBACK, take_option,
         "The value of white in an array of images", "VALUE"},
        {"frame-rate", 0, 0, G_OPTION_ARG_CALLBACK, take_option,
         "Take images or an array as a video of this many frames a second", "RATE"},
        {"stills", 0, 0, G_OPTION_ARG_NONE, &options->stills,
         "Take every picture as unrelated to the one before", NULL},
        G_OPTION_ENTRY_NULL,
    };
    GOptionGroup *group =
        g_option_group_new("inputs", "Inputs:", "Show the options for inputs", options, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}
