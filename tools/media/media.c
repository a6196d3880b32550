#include "media/media.h"

/* A stamp that goes back by more frames than this is on a new clock, as where recordings were
 * joined. One that is only out of place must not move all the rest away from the other streams. */
#define MOST_DISORDER 8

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

int media_open_draft(AVIOContext **io, const char *path)
{
    g_autofree char *url = g_strconcat("file:", path, NULL);
    AVDictionary *options = NULL;
    av_dict_set_int(&options, "truncate", FALSE,
                    0); /* or ext4 would wait for the disk at the end */
    const int result = avio_open2(io, url, AVIO_FLAG_WRITE, NULL, &options);
    av_dict_free(&options);
    return result;
}

gint64 clock_advance(Clock *self, gint64 stated, gint64 length)
{
    const gint64 expected = av_sat_add64(self->last, self->last_length);
    gint64 stamp = stated != AV_NOPTS_VALUE ? av_sat_add64(stated, self->shift) : expected;
    if (self->last_length > 0 && stamp <= self->last) {
        const gboolean is_new =
            av_sat_sub64(self->last, stamp) / MOST_DISORDER >= self->last_length;
        self->shift = is_new ? av_sat_sub64(expected, stated) : self->shift;
        stamp = is_new ? expected : av_sat_add64(self->last, 1);
    }
    self->last = stamp;
    self->last_length = MAX(length, 1);
    return stamp;
}
