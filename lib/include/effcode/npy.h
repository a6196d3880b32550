/* NumPy's .npy files: a reader that maps them, and a writer that appends.
 *
 * An entry is what lies under one index of the first axis: a row, or an image of a stack.
 *
 * Errors about a file's content are EFFCODE_ERROR_INPUT, and name the file.
 *
 * Thread safety: one thread at a time per reader or writer. Any may hold and drop what was read. */
#pragma once

#include <effcode/model.h>

G_BEGIN_DECLS

/* What every such file begins with. */
#define EFFCODE_NPY_MAGIC "\x93NUMPY"

typedef enum {
    EFFCODE_NPY_BOOL,
    EFFCODE_NPY_INT8,
    EFFCODE_NPY_INT16,
    EFFCODE_NPY_INT32,
    EFFCODE_NPY_INT64,
    EFFCODE_NPY_UINT8,
    EFFCODE_NPY_UINT16,
    EFFCODE_NPY_UINT32,
    EFFCODE_NPY_UINT64,
    EFFCODE_NPY_FLOAT16,
    EFFCODE_NPY_FLOAT32,
    EFFCODE_NPY_FLOAT64,
    EFFCODE_NPY_TEXT, /* bytes or Unicode; only effcode_npy_read_strings() takes it */
} EffcodeNpyType;

typedef struct EffcodeNpy EffcodeNpy;

/* Takes versions 1 to 3, either byte order, and C or Fortran order. It reads only the header, and
 * refuses a file that is shorter than that says. */
EFFCODE_API EffcodeNpy *effcode_npy_open(const char *path, GError **error);

/* The same, from a descriptor, which may then be closed. Messages call the file `origin`. */
EFFCODE_API EffcodeNpy *effcode_npy_map(int fd, const char *origin, GError **error);

/* The same, from a file's content. */
EFFCODE_API EffcodeNpy *effcode_npy_parse(GBytes *bytes, const char *origin, GError **error);

EFFCODE_API void effcode_npy_free(EffcodeNpy *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeNpy, effcode_npy_free)

/* Of rank 1 or more. Only the first size may be zero. */
EFFCODE_API EffcodeShape effcode_npy_get_shape(const EffcodeNpy *self);
EFFCODE_API EffcodeNpyType effcode_npy_get_type(const EffcodeNpy *self);

/* `count` entries from `first` on, as floats in C order. Refuses values that are not finite.
 *
 * The result may outlive the reader. For plain float32 it is a view of the file, whose pages leave
 * memory when it is dropped. */
EFFCODE_API GBytes *effcode_npy_read(EffcodeNpy *self, gsize first, gsize count, GError **error);

/* The same as doubles, for indices and times. */
EFFCODE_API GBytes *effcode_npy_read_doubles(EffcodeNpy *self, gsize first, gsize count,
                                             GError **error);

/* The same as strings, up to a NULL, for labels. Equal numbers give equal strings. */
EFFCODE_API GStrv effcode_npy_read_strings(EffcodeNpy *self, gsize first, gsize count,
                                           GError **error);

typedef struct EffcodeNpyWriter EffcodeNpyWriter;

/* Makes `path` an array of no entries, in place of any file that is there. `entry` is the shape
 * without its first axis, and may have rank 0. */
EFFCODE_API EffcodeNpyWriter *effcode_npy_writer_new(const char *path, EffcodeNpyType type,
                                                     EffcodeShape entry, GError **error);

/* Adds entries of the writer's type, and then counts them in the header. So whenever the process
 * ends, and after a failure too, the file is a valid array of those that were added. */
EFFCODE_API gboolean effcode_npy_writer_append(EffcodeNpyWriter *self, gconstpointer entries,
                                               gsize count, GError **error);

/* Closes the file, which is when some file systems tell of a failed write, and frees the writer. */
EFFCODE_API gboolean effcode_npy_writer_close(EffcodeNpyWriter *self, GError **error);

/* The same, and tells of nothing. */
EFFCODE_API void effcode_npy_writer_free(EffcodeNpyWriter *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeNpyWriter, effcode_npy_writer_free)

G_END_DECLS
