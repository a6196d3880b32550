/* The files under a folder. */
#pragma once

#include <glib.h>

/* Adds the paths of the regular files in `folder` and its subfolders, in the order of their names,
 * with 9 before 10. Hidden ones and featuresink's times are left out, and so, with a warning, are
 * links to folders. */
gboolean folder_list(const char *folder, GPtrArray *paths, GError **error);

/* Whether it holds a feature in featuresink's sparse form, and so counts as one file. */
gboolean folder_is_sparse(const char *path);
