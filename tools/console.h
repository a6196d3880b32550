/* What the command says. It all goes to standard error, and any thread may say it. No line is
 * said twice, however often an input is read. */
#pragma once

#include <glib.h>

/* Silences notes and the status line. Warnings remain. */
void console_set_quiet(gboolean quiet);

/* A line about what was done. */
void console_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line about what went wrong, or was not as the user would assume. */
void console_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* On a terminal, shows a line that the next one replaces. "" clears it. */
void console_status(const char *text);
