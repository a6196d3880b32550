#include "video/settings.h"

#include "learning.h"

static GType register_choices(const EffcodeSetting *setting, const char *owner)
{
    GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
    for (int i = 0; setting->choices[i].name != NULL; i++) {
        const GEnumValue value = {i, setting->choices[i].summary, setting->choices[i].name};
        g_array_append_val(values, value);
    }
    g_autofree char *name =
        g_strdup_printf("%s%c%s", owner, g_ascii_toupper(*setting->name), setting->name + 1);
    return g_enum_register_static(name, (const GEnumValue *)g_array_free(values, FALSE));
}

GParamSpec *ec_setting_new_property(const EffcodeSetting *setting, gconstpointer defaults,
                                    const char *owner)
{
    const char *name = setting->name;
    const char *summary = setting->summary;
    const double usual = effcode_setting_get(setting, defaults);
    const GParamFlags flags = (setting->flags & EFFCODE_SETTING_ANY_TIME) != 0
                                  ? EC_PARAM_ANY_TIME
                                  : EC_PARAM_WHILE_STOPPED;
    switch (setting->type) {
    case EFFCODE_SETTING_FLAG:
        return g_param_spec_boolean(name, name, summary, usual != 0, flags);
    case EFFCODE_SETTING_COUNT:
        return g_param_spec_uint(name, name, summary, (guint)setting->least,
                                 (guint)MIN(setting->most, G_MAXUINT), (guint)usual, flags);
    case EFFCODE_SETTING_NUMBER:
        return g_param_spec_double(name, name, summary, setting->least, setting->most, usual,
                                   flags);
    default:
        return g_param_spec_enum(name, name, summary, register_choices(setting, owner), (int)usual,
                                 flags);
    }
}

double ec_value_get_number(const GValue *value)
{
    return G_VALUE_HOLDS_BOOLEAN(value) ? g_value_get_boolean(value)
           : G_VALUE_HOLDS_UINT(value)  ? g_value_get_uint(value)
           : G_VALUE_HOLDS_ENUM(value)  ? (double)g_value_get_enum(value)
                                        : g_value_get_double(value);
}

void ec_value_set_number(GValue *value, double number)
{
    if (G_VALUE_HOLDS_BOOLEAN(value))
        g_value_set_boolean(value, number != 0);
    else if (G_VALUE_HOLDS_UINT(value))
        g_value_set_uint(value, (guint)number);
    else if (G_VALUE_HOLDS_ENUM(value))
        g_value_set_enum(value, (int)number);
    else
        g_value_set_double(value, number);
}

const char *ec_value_get_feature_name(const GValue *value)
{
    const char *name = g_value_get_string(value);
    return name != NULL && *name != '\0' ? g_intern_string(name) : NULL;
}
