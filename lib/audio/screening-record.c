#include "audio/screening-record.h"

static void append_origins(GString *text, guint32 origins, const guint *names)
{
    guint n_left = ec_count_channels(origins);
    EC_EACH_CHANNEL (origin, origins) {
        g_string_append_printf(text, " %u", names[origin]);
        if (--n_left > 0)
            g_string_append(text, n_left > 1 ? "," : " and");
    }
}

static void append_shortage(GString *text, guint n_usable, guint n_needed)
{
    if (n_usable == 1)
        g_string_append(text, ". What remains is mono. Sources are told apart by how they differ "
                              "between microphones: record with two or more");
    else
        g_string_append_printf(text,
                               ". %u sources cannot be separated with the %u microphones that "
                               "remain: each source needs one. Ask for at most %u sources",
                               n_needed, n_usable, n_usable);
}

const char *ec_screening_describe(const EcScreening *self, guint n_channels, const guint *names,
                                  guint n_needed)
{
    static const char *const reasons[EC_N_CHANNEL_KINDS] = {
        [EC_CHANNEL_DEAD] = "is dead",
        [EC_CHANNEL_COPY] = "is a duplicate of channel",
        [EC_CHANNEL_MIXDOWN] = "is a mixdown of channels",
        [EC_CHANNEL_NOISE] = "holds only noise",
        [EC_CHANNEL_BROKEN] = "is dead for part of the time",
    };
    const guint n_usable = ec_count_channels(self->usable);
    if (n_usable == n_channels)
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    EC_EACH_CHANNEL (channel, ec_all_channels(n_channels) & ~self->usable) {
        g_string_append_printf(text, "%s channel %u, which %s",
                               text->len == 0 ? "Left out (counting from 0):" : ";", names[channel],
                               reasons[self->kinds[channel]]);
        append_origins(text, self->origins[channel], names);
    }
    if (n_usable < n_needed)
        append_shortage(text, n_usable, n_needed);
    return g_intern_string(text->str);
}

void ec_screening_save(const EcScreening *self, guint n_channels, EffcodeModel *file)
{
    guint kinds[EFFCODE_MAX_CHANNELS];
    for (guint channel = 0; channel < n_channels; channel++)
        kinds[channel] = self->kinds[channel];
    ec_model_set_list(file, "mic-kinds", kinds, n_channels);
    ec_model_set_list(file, "mic-origins", self->origins, n_channels);
}

gboolean ec_screening_load(EcScreening *self, guint n_channels, const EffcodeModel *file,
                           GError **error)
{
    const guint n = n_channels;
    guint kinds[EFFCODE_MAX_CHANNELS];
    *self = (EcScreening){0};
    if (!effcode_model_get_list(file, "mic-kinds", EC_N_CHANNEL_KINDS, n, n, kinds, NULL, error) ||
        !effcode_model_get_list(file, "mic-origins", ec_all_channels(n), n, n, self->origins, NULL,
                                error))
        return FALSE;
    for (guint channel = 0; channel < n; channel++) {
        self->kinds[channel] = kinds[channel];
        if (kinds[channel] == EC_CHANNEL_USABLE) {
            self->usable |= 1U << channel;
            self->origins[channel] = 0;
        }
    }
    return self->usable != 0 ||
           ec_model_refuse(file, error, "is damaged: it leaves out every microphone");
}
