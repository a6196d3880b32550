#include "console.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static gboolean is_quiet;
static gint status_shown;

void console_set_quiet(gboolean quiet)
{
    is_quiet = quiet;
}

G_GNUC_PRINTF(1, 0) static void say(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    const gboolean erase = g_atomic_int_exchange(&status_shown, FALSE);
    (void)fprintf(stderr, "%seffcode: %s\n", erase ? ERASE_LINE : "", text);
}

void console_note(const char *format, ...)
{
    if (is_quiet)
        return;
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void console_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void console_status(const char *text)
{
    if (is_quiet || !isatty(STDERR_FILENO))
        return;
    g_atomic_int_set(&status_shown, text[0] != '\0');
    (void)fprintf(stderr, ERASE_LINE "%s", text);
}
