/* Shell commands in tests. */
#pragma once

#include <glib.h>

/* Runs a command line under Bash, with a time limit, and gives its exit status. The scripts in
 * pipelines/ are found by name, and EFFCODE_SOURCE is the project's folder. */
int test_shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define RUN(...) g_assert_cmpint(test_shell(__VA_ARGS__), ==, 0)
