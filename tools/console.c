#include "console.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static gboolean is_quiet;
static gint status_shown;
static GHashTable *said;
G_LOCK_DEFINE_STATIC(said);

void console_set_quiet(gboolean quiet)
{
    is_quiet = quiet;
}

static gboolean is_news(const char *text)
{
    G_LOCK(said);
    if (said == NULL)
        said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const gboolean is_new = g_hash_table_add(said, g_strdup(text));
    G_UNLOCK(said);
    return is_new;
}

G_GNUC_PRINTF(1, 0) static void say(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    if (!is_news(text))
        return;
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
