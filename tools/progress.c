#include "progress.h"

#include <math.h>

#include "console.h"
#include "draw/axes.h"

/* Work that is over sooner than this shows nothing. */
#define INTERVAL (200 * G_TIME_SPAN_MILLISECOND)
#define BAR_LENGTH 24

Progress progress_start(const char *verb, double total)
{
    const gint64 now = g_get_monotonic_time();
    return (Progress){.verb = verb, .total = total, .started_at = now, .shown_at = now};
}

void progress_update(Progress *self, double done)
{
    const gint64 now = g_get_monotonic_time();
    if (now - self->shown_at < INTERVAL)
        return;
    self->shown_at = now;

    g_autofree char *position = self->unit != NULL ? g_strdup_printf("%.0f %s", done, self->unit)
                                                   : ec_format_clock(floor(done));
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s %s", self->verb, position);
    if (done > 0 && done <= self->total) {
        const double share = done / self->total;
        const double elapsed = (double)(now - self->started_at) / G_USEC_PER_SEC;
        g_autofree char *left = ec_format_clock(ceil(elapsed / share - elapsed));
        g_string_append(line, " [");
        for (int i = 0; i < BAR_LENGTH; i++)
            g_string_append_c(line, i < share * BAR_LENGTH ? '#' : '.');
        g_string_append_printf(line, "] %.0f%%, %s left", 100 * share, left);
    }
    console_status(line->str);
}

void progress_clear(Progress *self)
{
    if (self->shown_at != self->started_at)
        console_status("");
}
