#include "media/media.h"

const char *sample_format_name(guint format)
{
    static const char *const names[] = {"u8", "s16", "s24", "s32", "f32", "f64"};
    return format < G_N_ELEMENTS(names) ? names[format] : NULL;
}

gboolean media_fail(const char *verb, const char *name, int code, GError **error)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(AVUNERROR(code)), "cannot %s '%s': %s",
                verb, name, av_err2str(code));
    return FALSE;
}
