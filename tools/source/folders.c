#include "source/folders.h"

#include <string.h>

#include "console.h"
#include "source/times.h"

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

gboolean folder_is_sparse(const char *path)
{
    g_autofree char *member = g_build_filename(path, "indptr.npy", NULL);
    return g_file_test(member, G_FILE_TEST_IS_REGULAR);
}

gboolean folder_list(const char *folder, GPtrArray *paths, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (listing == NULL)
        return FALSE;
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing)) != NULL;) {
        if (name[0] != '.' && !g_str_has_suffix(name, TIMES_SUFFIX))
            g_ptr_array_add(entries, g_build_filename(folder, name, NULL));
    }
    g_ptr_array_sort(entries, compare_names);

    for (guint i = 0; i < entries->len; i++) {
        const char *path = entries->pdata[i];
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) || folder_is_sparse(path))
            g_ptr_array_add(paths, g_strdup(path));
        else if (!g_file_test(path, G_FILE_TEST_IS_DIR) ||
                 g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            console_warn("'%s' is neither a file nor a plain folder; it is left out", path);
        else if (!folder_list(path, paths, error))
            return FALSE;
    }
    return TRUE;
}
