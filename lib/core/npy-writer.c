#include <effcode/npy.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/model.h"
#include "core/npy-header.h"

struct EffcodeNpyWriter {
    char *origin;
    int fd;
    EffcodeNpyType type;
    EffcodeShape shape;
    gsize n_header_bytes;
    gsize n_entry_bytes;
};

/* Tells of errno. */
static gboolean fail(const EffcodeNpyWriter *self, GError **error)
{
    const int code = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "Cannot write %s: %s",
                self->origin, g_strerror(code));
    return FALSE;
}

static gboolean write_at(const EffcodeNpyWriter *self, gsize offset, const char *bytes, gsize size,
                         GError **error)
{
    for (gsize done = 0; done < size;) {
        const gssize n = pwrite(self->fd, bytes + done, size - done, (off_t)(offset + done));
        if (n < 0 && errno != EINTR)
            return fail(self, error);
        done += MAX(n, 0);
    }
    return TRUE;
}

static gboolean set_count(EffcodeNpyWriter *self, gsize n_entries, GError **error)
{
    self->shape.sizes[0] = n_entries;
    g_autoptr(GString) header = ec_npy_header_format(self->type, self->shape);
    self->n_header_bytes = header->len;
    return write_at(self, 0, header->str, header->len, error);
}

EffcodeNpyWriter *effcode_npy_writer_new(const char *path, EffcodeNpyType type, EffcodeShape entry,
                                         GError **error)
{
    g_return_val_if_fail(type != EFFCODE_NPY_TEXT && entry.rank < EFFCODE_MAX_RANK, NULL);
    g_autoptr(EffcodeNpyWriter) self = g_new0(EffcodeNpyWriter, 1);
    self->origin = g_filename_display_name(path);
    self->type = type;
    self->shape.rank = entry.rank + 1;
    memcpy(self->shape.sizes + 1, entry.sizes, entry.rank * sizeof *entry.sizes);
    self->n_entry_bytes = ec_shape_count(entry) * ec_npy_type_size(type);
    /* ext4 sends a file that was truncated to the disk as it is closed, even if it was empty. */
    self->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const gboolean is_empty =
        self->fd >= 0 && (lseek(self->fd, 0, SEEK_END) == 0 || ftruncate(self->fd, 0) == 0);
    const gboolean is_open = is_empty ? set_count(self, 0, error) : fail(self, error);
    return is_open ? g_steal_pointer(&self) : NULL;
}

gboolean effcode_npy_writer_append(EffcodeNpyWriter *self, gconstpointer entries, gsize count,
                                   GError **error)
{
    const gsize n_before = self->shape.sizes[0];
    return write_at(self, self->n_header_bytes + n_before * self->n_entry_bytes, entries,
                    count * self->n_entry_bytes, error) &&
           set_count(self, n_before + count, error);
}

gboolean effcode_npy_writer_close(EffcodeNpyWriter *self, GError **error)
{
    const gboolean is_closed = self->fd < 0 || close(self->fd) == 0 || fail(self, error);
    g_free(self->origin);
    g_free(self);
    return is_closed;
}

void effcode_npy_writer_free(EffcodeNpyWriter *self)
{
    effcode_npy_writer_close(self, NULL);
}
