/* Option parsing that the subcommands share. Errors are in G_OPTION_ERROR. */
#pragma once

#include <glib.h>

/* What every subcommand takes. */
typedef struct {
    const char *operands; /* for the usage line; NULL is "IN..." */
    GStrv inputs;         /* at least one */
    gboolean force;
} CommonOptions;

/* Parses `entries`, and the inputs, --force, --quiet, --help and --version. The last two exit. */
gboolean options_parse(int argc, char **argv, const char *summary, const GOptionEntry *entries,
                       CommonOptions *common, GError **error);

/* The same with further `groups`, up to a NULL, which it takes. */
gboolean options_parse_groups(int argc, char **argv, const char *summary,
                              const GOptionEntry *entries, GOptionGroup *const *groups,
                              CommonOptions *common, GError **error);

void options_print_version(void);

/* Sets a usage error and returns FALSE. */
gboolean options_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each of these reads the `text` given for `option`. If it is NULL they leave the value alone. */

gboolean options_read_count(const char *option, const char *text, guint min, guint max,
                            guint *value, GError **error);

gboolean options_read_number(const char *option, const char *text, double *value, GError **error);

/* Refuses a picture's name that does not end in .png. It may be NULL. */
gboolean options_check_png(const char *name, GError **error);

/* Whole numbers with commas between them, at most `capacity`. */
gboolean options_read_list(const char *option, const char *text, guint capacity, guint *values,
                           guint *n_values, GError **error);

/* Names each choice from 0 up, and gives NULL past the last. */
typedef const char *(*ChoiceName)(guint choice);

gboolean options_read_choice(const char *option, const char *text, ChoiceName name, guint *value,
                             GError **error);

/* "a|b|c" */
char *options_list_choices(ChoiceName name);
