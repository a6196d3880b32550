#include "core/memory.h"

#include <effcode/error.h>
#include <effcode/runtime.h>

gboolean ec_check_memory(double bytes, const char *subject, const char *remedy, GError **error)
{
    const gboolean is_allowed = bytes <= EFFCODE_MAX_MEMORY;
    /* Its pages are never touched, so it costs next to nothing. */
    g_autofree void *trial = is_allowed ? g_try_malloc((gsize)bytes + 1) : NULL;
    if (trial != NULL)
        return TRUE;
    g_autofree char *limit = g_strdup_printf("the limit is %.0f GB", EFFCODE_MAX_MEMORY / 1e9);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                "%s would take about %.2f GB of memory, and %s%s%s", subject, bytes / 1e9,
                is_allowed ? "this process cannot get that much" : limit, *remedy ? ". " : "",
                remedy);
    return FALSE;
}
