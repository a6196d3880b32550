#include "source/reader.h"

#include <effcode/error.h>
#include <effcode/sparse-coder.h>
#include <effcode/video-whitener.h>

#include "console.h"

gpointer reader_refuse(const char *name, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_prefixed_error(
        error, g_error_new_valist(EFFCODE_ERROR, EFFCODE_ERROR_INPUT, format, arguments), "'%s' ",
        name);
    va_end(arguments);
    return NULL;
}

const char *reader_name_feature(const char *name, gsize n_channels, const SourceOptions *options)
{
    if (options->holds != NULL)
        return g_intern_string(options->holds);
    const char *guess = n_channels == 1            ? EFFCODE_WHITENED
                        : options->feature != NULL ? options->feature
                                                   : EFFCODE_CODES;
    console_note("'%s' is taken to hold \"%s\"; --holds says otherwise", name, guess);
    return g_intern_string(guess);
}

EffcodeFrame *reader_wrap_feature(EffcodeFeature *feature, gint64 time)
{
    EffcodeFrame *frame = effcode_frame_new(feature->layout.columns, feature->layout.rows);
    frame->time = time;
    effcode_frame_attach(frame, feature);
    return frame;
}
