/* Opening what the user names as an input: a file, a pipe, or "-" for standard input. */
#pragma once

#include <glib.h>

/* For messages. */
const char *input_name(const char *path);

/* Returns a descriptor, or -1. With `rewinds`, a pipe is first copied as by input_spool(). */
int input_open(const char *path, gboolean rewinds, GError **error);

/* Takes the descriptor. Returns it if it can seek, or else that of a temporary file, without a
 * name, which has all that it gave; or -1. */
int input_spool(int fd, const char *path, GError **error);

/* Whether it starts with those bytes. Nothing is used up, even of a pipe. */
gboolean input_begins_with(int fd, const char *magic);
