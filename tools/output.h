/* Output files that appear whole and together, or not at all.
 *
 * Each is written as a hidden draft beside its place, and outputs_commit() renames them all. Until
 * then, outputs_free() or a signal that ends the process removes the drafts and the new folders.
 *
 * A process has one set at a time, used by one thread at a time. */
#pragma once

#include <glib.h>

typedef struct Outputs Outputs;

typedef struct {
    char *name;  /* as the user gave it, for messages */
    char *path;  /* absolute, with links followed */
    char *draft; /* where to write */
    gboolean may_replace;
} Output;

/* `inputs` are never replaced; "-" is standard input. Other files are, with `force`. */
Outputs *outputs_new(const char *const *inputs, gboolean force);
void outputs_free(Outputs *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

/* Adds to the inputs. */
void outputs_spare(Outputs *self, const char *input);

/* Makes a folder and its parents, where they are missing. */
gboolean outputs_add_folder(Outputs *self, const char *name, GError **error);

/* Checks that `name` can be written, and makes its empty draft. The result belongs to the set.
 * `updates` is NULL, or a file that this one may replace even without `force`. */
Output *outputs_add(Outputs *self, const char *name, const char *updates, GError **error);

/* Checks that `name` could be added, as far as a file that is there goes. */
gboolean outputs_check(const Outputs *self, const char *name, GError **error);

gboolean outputs_is_input(const Outputs *self, const char *name);

/* Gives `output` another name in the same folder. The commit checks it. */
void output_rename(Output *output, const char *name);

/* Gives `output` a new, empty draft. The old one goes; whoever has it open can still read it. */
gboolean output_restart(Output *output, GError **error);

/* Takes back a file for which there turned out to be nothing to write. */
void outputs_drop(Outputs *self, Output *output);

/* Puts every file in its place. From here on, signals no longer end the process. */
gboolean outputs_commit(Outputs *self, GError **error);

/* Returns `is_written`. If that is FALSE, the error is put under the output's name. */
gboolean output_check(const Output *output, gboolean is_written, GError **error);

/* Makes `contents` the whole of the draft. */
gboolean output_write(const Output *output, GBytes *contents, GError **error);
