/* The names of files that are made from the names of inputs. */
#pragma once

#include <glib.h>

/* The extension of a file's name, from its dot on, or "". */
const char *name_extension(const char *name);

/* In any letter case. */
gboolean name_has_extension(const char *name, const char *extension);

/* Without folder or extension; "stdin" for standard input. */
char *name_stem(const char *input);

/* For each of `inputs`, a stem that no other has, in any letter case: its own if that will do, and
 * else that with the input's number, from 0. */
GStrv name_distinct_stems(const char *const *inputs);
