/* G_TEST_OPTION_ISOLATE_DIRS would do this, but it leaks, and so fails under AddressSanitizer. */
#include "support/files.h"

#include <glib/gstdio.h>

static char *folder;

static void remove_folder(G_GNUC_UNUSED gpointer data)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_assert_cmpint(g_remove(path), ==, 0);
    }
    g_assert_cmpint(g_rmdir(folder), ==, 0);
    g_clear_pointer(&folder, g_free);
}

char *test_path(const char *name)
{
    if (folder == NULL) {
        folder = g_dir_make_tmp("effcode-test-XXXXXX", NULL);
        g_assert_nonnull(folder);
        g_test_queue_destroy(remove_folder, NULL);
    }
    return g_build_filename(folder, name, NULL);
}
