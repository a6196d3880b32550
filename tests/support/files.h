/* Files and messages in tests. */
#pragma once

#include <glib.h>
#include <string.h>

/* A path in a folder of this test's own, which is removed with its files when the test ends. Free
 * it with g_free(). */
char *test_path(const char *name);

/* Moves to the test's own folder, so that launch lines need no quoting. */
void test_enter_folder(void);

/* Asserts that `text` holds `part`. */
#define test_assert_holds(text, part)                                                              \
    g_assert_cmpstr(strstr(text, part) != NULL ? (part) : (text), ==, part)
