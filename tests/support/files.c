/* G_TEST_OPTION_ISOLATE_DIRS would do this, but it leaks, and so fails under AddressSanitizer. */
#define _GNU_SOURCE
#include "support/files.h"

#include <ftw.h>
#include <glib/gstdio.h>

static char *folder;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return g_remove(path);
}

static void remove_folder(G_GNUC_UNUSED gpointer data)
{
    g_assert_cmpint(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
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

void test_enter_folder(void)
{
    g_autofree char *own = test_path(".");
    g_assert_cmpint(g_chdir(own), ==, 0);
}
