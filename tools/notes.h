/* Results on standard output. */
#pragma once

#include <glib.h>

/* Prints a dictionary such as a feature's notes: as JSON, where what is not finite is null, or as a
 * line for each text, number and short array. */
gboolean notes_print(GVariant *notes, gboolean as_json, GError **error);

/* Prints text as it is. */
gboolean notes_print_text(const char *text, GError **error);

/* For a picture's heading: "a.png", or "a.png and 2 more". */
char *notes_name_inputs(char **inputs);
