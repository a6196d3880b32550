/* Files and messages in tests, whose program must pass G_TEST_OPTION_ISOLATE_DIRS to g_test_init().
 */
#pragma once

#include <glib.h>
#include <string.h>

/* A path in an empty folder that is removed after the test. Free it with g_free(). */
static inline char *test_path(const char *name)
{
    g_assert_cmpint(g_mkdir_with_parents(g_get_user_data_dir(), 0700), ==, 0);
    return g_build_filename(g_get_user_data_dir(), name, NULL);
}

/* Asserts that `text` holds `part`. */
#define test_assert_holds(text, part)                                                              \
    g_assert_cmpstr(strstr(text, part) != NULL ? (part) : (text), ==, part)
