#include <effcode/setting.h>

#include <effcode/error.h>
#include <math.h>

static const EffcodeChoice truths[] = {{.name = "false"}, {.name = "true"}, {0}};

/* NULL for a count or a number. */
static const EffcodeChoice *get_choices(const EffcodeSetting *self)
{
    return self->type == EFFCODE_SETTING_FLAG ? truths : self->choices;
}

double effcode_setting_get(const EffcodeSetting *self, gconstpointer params)
{
    if (self->type == EFFCODE_SETTING_NUMBER)
        return G_STRUCT_MEMBER(double, params, self->offset);
    const guint value = G_STRUCT_MEMBER(guint, params, self->offset);
    return self->type == EFFCODE_SETTING_FLAG ? value != 0 : value;
}

void effcode_setting_set(const EffcodeSetting *self, gpointer params, double value)
{
    if (self->type == EFFCODE_SETTING_NUMBER)
        G_STRUCT_MEMBER(double, params, self->offset) = value;
    else
        G_STRUCT_MEMBER(guint, params, self->offset) = (guint)value;
}

/* The fewest digits that read back as `value`. */
static char *format_number(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL) != value)
        g_ascii_dtostr(text, sizeof text, value);
    return g_strdup(text);
}

char *effcode_setting_format(const EffcodeSetting *self, double value)
{
    const EffcodeChoice *choices = get_choices(self);
    for (guint i = 0; choices != NULL && choices[i].name != NULL; i++) {
        if (i == value)
            return g_strdup(choices[i].name);
    }
    return format_number(value);
}

static gboolean refuse(const EffcodeSetting *self, const char *text, GError **error)
{
    g_autoptr(GString) allowed = g_string_new("");
    const EffcodeChoice *choices = get_choices(self);
    for (guint i = 0; choices != NULL && choices[i].name != NULL; i++)
        g_string_append_printf(allowed, "%s%s", i > 0 ? ", " : "one of ", choices[i].name);
    if (choices == NULL)
        g_string_printf(allowed, "a %snumber from %g to %g",
                        self->type == EFFCODE_SETTING_COUNT ? "whole " : "", self->least,
                        self->most);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS, "%s must be %s, not \"%s\"",
                self->name, allowed->str, text);
    return FALSE;
}

static gboolean allows(const EffcodeSetting *self, double value)
{
    if (self->type != EFFCODE_SETTING_NUMBER && value != floor(value))
        return FALSE;
    const EffcodeChoice *choices = get_choices(self);
    if (choices == NULL)
        return value >= self->least && value <= self->most;
    guint n_choices = 0;
    while (choices[n_choices].name != NULL)
        n_choices++;
    return value >= 0 && value < n_choices;
}

gboolean effcode_setting_check(const EffcodeSetting *self, double value, GError **error)
{
    if (allows(self, value))
        return TRUE;
    g_autofree char *text = format_number(value);
    return refuse(self, text, error);
}

gboolean effcode_setting_parse(const EffcodeSetting *self, const char *text, double *value,
                               GError **error)
{
    const EffcodeChoice *choices = get_choices(self);
    if (choices == NULL) {
        char *end = NULL;
        *value = g_ascii_strtod(text, &end);
        return (end != text && *end == '\0' && allows(self, *value)) || refuse(self, text, error);
    }
    for (guint i = 0; choices[i].name != NULL; i++) {
        if (g_ascii_strcasecmp(text, choices[i].name) == 0) {
            *value = i;
            return TRUE;
        }
    }
    return refuse(self, text, error);
}
