/* The subcommands. Each takes the arguments from its own name on. An error in G_OPTION_ERROR means
 * wrong usage. */
#pragma once

#include <glib.h>

gboolean separate_command(int argc, char **argv, GError **error);
gboolean show_command(int argc, char **argv, GError **error);
gboolean learn_command(int argc, char **argv, GError **error);
gboolean apply_command(int argc, char **argv, GError **error);
/* Runs the kind of filter that has the subcommand's name. */
gboolean filter_command(int argc, char **argv, GError **error);
gboolean stats_command(int argc, char **argv, GError **error);
gboolean reproduce_command(int argc, char **argv, GError **error);
gboolean compare_command(int argc, char **argv, GError **error);
