#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE 65536

const char *input_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

/* Tells of errno. */
static void fail(const char *path, GError **error)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot read '%s': %s",
                input_name(path), g_strerror(errno));
}

int input_open(const char *path, gboolean rewinds, GError **error)
{
    const int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail(path, error);
    return fd >= 0 && rewinds ? input_spool(fd, path, error) : fd;
}

int input_spool(int fd, const char *path, GError **error)
{
    if (lseek(fd, 0, SEEK_CUR) == 0)
        return fd;
    g_autofree char *temporary = g_build_filename(g_get_tmp_dir(), "effcode-XXXXXX", NULL);
    g_autofree guint8 *buffer = g_malloc(BUFFER_SIZE);
    const int copy = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, 0600);
    gboolean written = copy >= 0 && unlink(temporary) == 0;
    (void)signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead */
    ssize_t count = 0;
    while (written && (count = TEMP_FAILURE_RETRY(read(fd, buffer, BUFFER_SIZE))) > 0) {
        for (ssize_t done = 0, more = 0; written && done < count; done += more)
            written = (more = TEMP_FAILURE_RETRY(write(copy, buffer + done, count - done))) > 0;
    }
    const gboolean is_whole = written && count == 0 && lseek(copy, 0, SEEK_SET) == 0;
    if (count < 0)
        fail(path, error);
    else if (!is_whole)
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
                    "'%s' has to be read twice, and cannot be copied to '%s': %s; give it as a "
                    "file, or set TMPDIR",
                    input_name(path), g_get_tmp_dir(), g_strerror(errno));
    close(fd);
    if (!is_whole && copy >= 0)
        close(copy);
    return is_whole ? copy : -1;
}

gboolean input_begins_with(int fd, const char *magic)
{
    const gsize length = strlen(magic);
    g_autofree char *start = g_malloc(length);
    ssize_t count = pread(fd, start, length, 0);
    int ends[2];
    if (count < 0 && errno == ESPIPE && pipe(ends) == 0) {
        if (tee(fd, ends[1], length, 0) > 0)
            count = read(ends[0], start, length);
        close(ends[0]);
        close(ends[1]);
    }
    return count == (ssize_t)length && memcmp(start, magic, length) == 0;
}
