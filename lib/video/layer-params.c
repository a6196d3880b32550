#include "video/layer-params.h"

#include <effcode/error.h>
#include <math.h>

#include "core/model.h"

#define EACH_SETTING(setting, kind)                                                                \
    for (const EffcodeSetting *setting = (kind)->settings; setting->name != NULL; setting++)

const EffcodeLayerKind *effcode_layer_kind_find(const char *name)
{
    const EffcodeLayerKind *const *kinds = effcode_layer_kinds();
    while (*kinds != NULL && !g_str_equal((*kinds)->name, name))
        kinds++;
    return *kinds;
}

EffcodeLayerParams *effcode_layer_params_new(const EffcodeLayerKind *kind)
{
    return g_memdup2(kind->defaults, kind->params_size);
}

static guint64 get_bit(const EffcodeLayerParams *self, const EffcodeSetting *setting)
{
    return (guint64)1 << (setting - self->kind->settings);
}

void effcode_layer_params_choose(EffcodeLayerParams *self, const EffcodeSetting *setting,
                                 double value)
{
    effcode_setting_set(setting, self, value);
    self->chosen |= get_bit(self, setting);
}

static gboolean is_chosen(const EffcodeLayerParams *self, const EffcodeSetting *setting)
{
    return (self->chosen & get_bit(self, setting)) != 0 ||
           effcode_setting_get(setting, self) != effcode_setting_get(setting, self->kind->defaults);
}

static gboolean has_flags(const EffcodeSetting *setting, guint flags)
{
    return (setting->flags & flags) == flags;
}

static gboolean take_from_model(EffcodeLayerParams *self, const EffcodeSetting *setting,
                                GError **error)
{
    const char *text = effcode_model_get_string(self->model, setting->name, NULL);
    g_autoptr(GError) fault = NULL;
    double value = 0;
    if (text == NULL) /* the model is older than the setting */
        return TRUE;
    if (!effcode_setting_parse(setting, text, &value, &fault))
        return ec_model_refuse(self->model, error, "is damaged: its %s", fault->message);
    if (!is_chosen(self, setting))
        effcode_setting_set(setting, self, value);
    if (value == effcode_setting_get(setting, self) || !has_flags(setting, EFFCODE_SETTING_BINDING))
        return TRUE;

    g_autofree char *asked = effcode_setting_format(setting, effcode_setting_get(setting, self));
    return ec_model_refuse(self->model, error, "does not fit: it has %s=%s, and %s was asked for",
                           setting->name, text, asked);
}

gboolean ec_layer_params_settle(EffcodeLayerParams *self, GError **error)
{
    if (!(self->memory > 0) || isnan(self->latency) || !(self->frame_rate >= 0) ||
        isinf(self->frame_rate)) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS, "%s",
                    self->memory > 0 ? "the latency or the frame rate is out of range"
                                     : "memory must be above 0 seconds");
        return FALSE;
    }
    if (self->model != NULL && !self->kind->takes_any_model &&
        !ec_model_check_kind(self->model, self->kind->name, error))
        return FALSE;
    EACH_SETTING (setting, self->kind) {
        if (!effcode_setting_check(setting, effcode_setting_get(setting, self), error))
            return FALSE;
        if (self->model != NULL && has_flags(setting, EFFCODE_SETTING_SAVED) &&
            !take_from_model(self, setting, error))
            return FALSE;
    }
    if (self->input == NULL && self->model != NULL && self->source != EFFCODE_SOURCE_SAMPLES)
        self->input = effcode_model_get_string(self->model, EC_READS_KEY, NULL);
    self->input = g_intern_string(self->input);
    return TRUE;
}

gboolean ec_layer_params_follow(EffcodeLayerParams *self, const EffcodeLayerParams *other)
{
    gboolean changed = FALSE;
    EACH_SETTING (setting, self->kind) {
        const double value = effcode_setting_get(setting, other);
        if (!has_flags(setting, EFFCODE_SETTING_ANY_TIME) ||
            value == effcode_setting_get(setting, self) ||
            !effcode_setting_check(setting, value, NULL))
            continue;
        /* A default that nobody chose gives way to the model's value. */
        if (is_chosen(other, setting) || self->model == NULL ||
            (self->chosen & get_bit(self, setting)) != 0) {
            effcode_layer_params_choose(self, setting, value);
            changed = TRUE;
        }
    }
    return changed;
}

void ec_layer_params_store(const EffcodeLayerParams *self, EffcodeModel *model)
{
    EACH_SETTING (setting, self->kind) {
        g_autofree char *text = effcode_setting_format(setting, effcode_setting_get(setting, self));
        if (has_flags(setting, EFFCODE_SETTING_SAVED))
            ec_model_set_string(model, setting->name, text);
    }
}

char *ec_find_disagreement(const EffcodeModel *expected, const EffcodeModel *found)
{
    for (; expected != NULL && found != NULL; expected = expected->input, found = found->input) {
        const EffcodeLayerKind *kind = effcode_layer_kind_find(effcode_model_get_kind(expected));
        if (kind == NULL)
            break;
        EACH_SETTING (setting, kind) {
            const char *wanted = effcode_model_get_string(expected, setting->name, NULL);
            const char *has = effcode_model_get_string(found, setting->name, NULL);
            if (wanted != NULL && has != NULL && !g_str_equal(wanted, has))
                return g_strdup_printf("%s=%s, not %s", setting->name, wanted, has);
        }
    }
    return NULL;
}
