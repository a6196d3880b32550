#include "notes.h"

#include <errno.h>
#include <json-glib/json-glib.h>
#include <math.h>
#include <stdio.h>

#define MOST_LISTED 9 /* numbers on a line of text */

static void append_number(GString *text, double number, gboolean as_json)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, as_json ? "%.9g" : "%.5g", number + 0.0);
    g_string_append(text, isfinite(number) ? digits : as_json ? "null" : "undefined");
}

static void append_value(GString *text, GVariant *value, gboolean as_json)
{
    if (g_variant_is_of_type(value, G_VARIANT_TYPE_DOUBLE)) {
        append_number(text, g_variant_get_double(value), as_json);
    } else if (g_variant_is_of_type(value, G_VARIANT_TYPE("ad"))) {
        gsize n = 0;
        const double *numbers = g_variant_get_fixed_array(value, &n, sizeof *numbers);
        g_string_append(text, as_json ? "[" : "");
        for (gsize i = 0; i < n; i++) {
            g_string_append(text, i > 0 ? ", " : "");
            append_number(text, numbers[i], as_json);
        }
        g_string_append(text, as_json ? "]" : "");
    } else if (g_variant_is_of_type(value, G_VARIANT_TYPE_VARDICT)) {
        GVariantIter each;
        const char *key = NULL;
        GVariant *member = NULL;
        g_variant_iter_init(&each, value);
        g_string_append_c(text, '{');
        for (gsize i = 0; g_variant_iter_loop(&each, "{&sv}", &key, &member); i++) {
            g_string_append_printf(text, "%s\"%s\": ", i > 0 ? ", " : "", key);
            append_value(text, member, as_json);
        }
        g_string_append_c(text, '}');
    } else if (!as_json && g_variant_is_of_type(value, G_VARIANT_TYPE_STRING)) {
        g_string_append(text, g_variant_get_string(value, NULL));
    } else {
        g_autofree char *json = json_gvariant_serialize_data(value, NULL);
        g_string_append(text, json);
    }
}

gboolean notes_print(GVariant *notes, gboolean as_json, GError **error)
{
    g_autoptr(GString) text = g_string_new(as_json ? "{" : "");
    GVariantIter each;
    const char *key = NULL;
    GVariant *value = NULL;
    g_variant_iter_init(&each, notes);
    for (gsize i = 0; g_variant_iter_loop(&each, "{&sv}", &key, &value); i++) {
        if (as_json)
            g_string_append_printf(text, "%s\n  \"%s\": ", i > 0 ? "," : "", key);
        else if (!g_variant_is_container(value) || g_variant_n_children(value) <= MOST_LISTED)
            g_string_append_printf(text, "%-36s ", key);
        else
            continue;
        append_value(text, value, as_json);
        g_string_append(text, as_json ? "" : "\n");
    }
    g_string_append(text, as_json ? "\n}\n" : "");
    return notes_print_text(text->str, error);
}

gboolean notes_print_text(const char *text, GError **error)
{
    if (fputs(text, stdout) != EOF && fflush(stdout) == 0)
        return TRUE;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
                "cannot write to standard output: %s", g_strerror(errno));
    return FALSE;
}

char *notes_name_inputs(char **inputs)
{
    g_autofree char *first = g_filename_display_basename(inputs[0]);
    const guint n_more = g_strv_length(inputs) - 1;
    return n_more > 0 ? g_strdup_printf("%s and %u more", first, n_more) : g_steal_pointer(&first);
}
