/* The sparse form of effcode/feature-file.h: a folder of arrays. */
#include "source/reader.h"

#include <math.h>

#include "source/times.h"

/* Floats in a frame. The arrays do not bound it, as zeros take no room in them. */
#define MAX_FLOATS (1 << 28)

typedef struct {
    Reader reader;
    char *name;
    EffcodeNpy *data;
    EffcodeNpy *indices;
    EffcodeNpy *indptr;
    EffcodeNpy *times; /* or NULL */
    EffcodeLayout layout;
    gsize next; /* frame */
} SparseReader;

static gboolean refuse(const SparseReader *self, const char *member, GError **error)
{
    reader_refuse(self->name, error, "is damaged: its %s.npy does not fit the rest", member);
    return FALSE;
}

static gboolean fill(const SparseReader *self, EffcodeFeature *feature, GError **error)
{
    g_autoptr(GBytes) span = effcode_npy_read_doubles(self->indptr, self->next, 2, error);
    if (span == NULL)
        return FALSE;
    const double *ends = g_bytes_get_data(span, NULL);
    const double n_floats = (double)effcode_layout_count(self->layout);
    if (ends[0] < 0 || ends[1] < ends[0] || ends[1] - ends[0] > n_floats ||
        ends[1] > (double)effcode_npy_get_shape(self->data).sizes[0])
        return refuse(self, "indptr", error);

    const gsize count = (gsize)(ends[1] - ends[0]);
    g_autoptr(GBytes) data = effcode_npy_read(self->data, (gsize)ends[0], count, error);
    g_autoptr(GBytes) indices =
        data != NULL ? effcode_npy_read_doubles(self->indices, (gsize)ends[0], count, error) : NULL;
    if (indices == NULL)
        return FALSE;
    const float *values = g_bytes_get_data(data, NULL);
    const double *places = g_bytes_get_data(indices, NULL);
    for (gsize i = 0; i < count; i++) {
        if (places[i] < 0 || places[i] >= n_floats)
            return refuse(self, "indices", error);
        feature->data[(gsize)places[i]] = values[i];
    }
    return TRUE;
}

static gboolean read_frame(Reader *reader, EffcodeFrame **frame, GError **error)
{
    SparseReader *self = (SparseReader *)reader;
    *frame = NULL;
    if ((double)self->next == reader->info.length)
        return TRUE;
    g_autoptr(EffcodeFeature) feature =
        effcode_feature_new(reader->info.feature, self->layout, NULL);
    if (!fill(self, feature, error))
        return FALSE;
    *frame = reader_wrap_feature(g_steal_pointer(&feature), times_get(self->times, self->next++));
    return TRUE;
}

static void free_reader(Reader *reader)
{
    g_autofree SparseReader *self = (SparseReader *)reader;
    EffcodeNpy **arrays[] = {&self->data, &self->indices, &self->indptr, &self->times};
    for (gsize i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(arrays[i], effcode_npy_free);
    g_free(self->name);
}

static gboolean open_member(const SparseReader *self, const char *member, EffcodeNpy **array,
                            GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.npy", self->name, member);
    return (*array = effcode_npy_open(path, error)) != NULL &&
           (effcode_npy_get_shape(*array).rank == 1 || refuse(self, member, error));
}

static gboolean read_layout(SparseReader *self, GError **error)
{
    g_autoptr(EffcodeNpy) shape = NULL;
    g_autoptr(GBytes) bytes = NULL;
    if (!open_member(self, "shape", &shape, error) ||
        (bytes = effcode_npy_read_doubles(shape, 0, 3, error)) == NULL)
        return FALSE;
    const double *sizes = g_bytes_get_data(bytes, NULL);
    if (fmin(fmin(sizes[0], sizes[1]), sizes[2]) < 1 ||
        sizes[0] * sizes[1] * sizes[2] > MAX_FLOATS) {
        reader_refuse(self->name, error, "has frames of [%g, %g, %g]; they may have 1 to %d floats",
                      sizes[0], sizes[1], sizes[2], MAX_FLOATS);
        return FALSE;
    }
    self->layout = effcode_layout_of_pixels((gsize)sizes[1], (gsize)sizes[0], (gsize)sizes[2]);
    return TRUE;
}

Reader *reader_open_sparse(const char *folder, const SourceOptions *options, GError **error)
{
    SparseReader *self = g_new(SparseReader, 1);
    *self =
        (SparseReader){{.read_frame = read_frame, .free = free_reader}, .name = g_strdup(folder)};
    g_autoptr(Reader) reader = &self->reader;
    if (!open_member(self, "data", &self->data, error) ||
        !open_member(self, "indices", &self->indices, error) ||
        !open_member(self, "indptr", &self->indptr, error) || !read_layout(self, error))
        return NULL;
    const gsize n_ends = effcode_npy_get_shape(self->indptr).sizes[0];
    if (n_ends < 2)
        return reader_refuse(folder, error, "has no frames");

    g_autofree char *times = g_build_filename(folder, "times.npy", NULL);
    self->times = times_open(times, n_ends - 1);
    reader->info = (SourceInfo){
        .type = EFFCODE_SOURCE_VIDEO,
        .frame_rate = times_find_rate(self->times),
        .length = (double)(n_ends - 1),
        .feature = reader_name_feature(folder, self->layout.channels, options),
    };
    return g_steal_pointer(&reader);
}
