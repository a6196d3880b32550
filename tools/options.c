#include "options.h"

#include <effcode/runtime.h>
#include <math.h>
#include <stdlib.h>

#include "console.h"
#include "names.h"

void options_print_version(void)
{
    g_print("effcode %s (%s kernels)\n", EFFCODE_VERSION, effcode_kernel_level());
}

gboolean options_refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments));
    va_end(arguments);
    return FALSE;
}

gboolean options_parse(int argc, char **argv, const char *summary, const GOptionEntry *entries,
                       CommonOptions *common, GError **error)
{
    return options_parse_groups(argc, argv, summary, entries, (GOptionGroup *[]){NULL}, common,
                                error);
}

/* GOption would keep the groups for --help-all. */
static gboolean show_help(G_GNUC_UNUSED const char *option, G_GNUC_UNUSED const char *text,
                          gpointer context, G_GNUC_UNUSED GError **error)
{
    char *help = g_option_context_get_help(context, FALSE, NULL);
    g_print("%s", help);
    g_free(help);
    exit(EXIT_SUCCESS);
}

gboolean options_parse_groups(int argc, char **argv, const char *summary,
                              const GOptionEntry *entries, GOptionGroup *const *groups,
                              CommonOptions *common, GError **error)
{
    gboolean quiet = FALSE;
    gboolean version = FALSE;
    const GOptionEntry common_entries[] = {
        {"force", 'f', 0, G_OPTION_ARG_NONE, &common->force, "Replace files that exist", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Show only warnings and errors", NULL},
        {"help", 'h', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, show_help, "Show this", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Show the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &common->inputs, NULL,
         common->operands != NULL ? common->operands : "IN..."},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(
        context, "An input of - is standard input. Put -- before names that start with a dash.\n"
                 "Exit status: 0 done, 1 failed, 2 wrong usage.");
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, context, NULL));
    for (; *groups != NULL; groups++)
        g_option_context_add_group(context, *groups);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, common_entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return FALSE;

    if (version) {
        options_print_version();
        exit(EXIT_SUCCESS);
    }
    console_set_quiet(quiet);
    return common->inputs != NULL || options_refuse(error, "no input file was given");
}

gboolean options_read_count(const char *option, const char *text, guint min, guint max,
                            guint *value, GError **error)
{
    guint64 count = 0;
    if (text == NULL)
        return TRUE;
    if (!g_ascii_string_to_unsigned(text, 10, min, max, &count, NULL))
        return options_refuse(error, "%s takes a whole number from %u to %u, not '%s'", option, min,
                              max, text);
    *value = (guint)count;
    return TRUE;
}

gboolean options_read_number(const char *option, const char *text, double *value, GError **error)
{
    char *end = NULL;
    if (text == NULL)
        return TRUE;
    *value = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(*value))
        return options_refuse(error, "%s takes a number, not '%s'", option, text);
    return TRUE;
}

gboolean options_read_list(const char *option, const char *text, guint capacity, guint *values,
                           guint *n_values, GError **error)
{
    if (text == NULL)
        return TRUE;
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    *n_values = g_strv_length(items);

    gboolean valid = *n_values > 0 && *n_values <= capacity;
    for (guint i = 0; valid && i < *n_values; i++)
        valid = options_read_count(option, g_strstrip(items[i]), 0, G_MAXINT, &values[i], NULL);
    return valid ||
           options_refuse(error, "%s takes up to %u whole numbers, such as 1,2,3, not '%s'", option,
                          capacity, text);
}

char *options_list_choices(ChoiceName name)
{
    GString *list = g_string_new(name(0));
    for (guint i = 1; name(i) != NULL; i++)
        g_string_append_printf(list, "|%s", name(i));
    return g_string_free(list, FALSE);
}

gboolean options_read_choice(const char *option, const char *text, ChoiceName name, guint *value,
                             GError **error)
{
    if (text == NULL)
        return TRUE;
    for (guint i = 0; name(i) != NULL; i++) {
        if (g_ascii_strcasecmp(text, name(i)) == 0) {
            *value = i;
            return TRUE;
        }
    }
    g_autofree char *choices = options_list_choices(name);
    return options_refuse(error, "%s takes one of %s, not '%s'", option, choices, text);
}

gboolean options_check_png(const char *name, GError **error)
{
    return name == NULL || name_has_extension(name, ".png") ||
           options_refuse(error, "the picture is a PNG, so '%s' should end in .png", name);
}
