#include "support/shell.h"

#include <sys/wait.h>

int test_shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    char *words[] = {"timeout", "60", "bash", "-o", "pipefail", "-c", line, NULL};
    g_autofree char *path = g_strconcat(SOURCE_PATH "/pipelines:", g_getenv("PATH"), NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PATH", path, TRUE);
    environment = g_environ_setenv(environment, "EFFCODE_SOURCE", SOURCE_PATH, TRUE);
    g_autofree char *said = NULL;
    int status = 0;
    g_assert_true(g_spawn_sync(NULL, words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &said,
                               NULL, &status, NULL));
    g_test_message("%s\n%s", line, said);
    return WEXITSTATUS(status);
}
