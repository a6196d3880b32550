#include "source/reader.h"

#include <string.h>
#include <unistd.h>

#include "console.h"
#include "names.h"
#include "source/array-images.h"
#include "source/times.h"

typedef struct {
    Reader reader;
    EffcodeNpy *array;
    EffcodeNpy *times;    /* or NULL */
    EffcodeLayout layout; /* of a frame */
    gsize frame_entries;  /* 1, or all if the array is a single image */
    gsize next;           /* entry */
} ArrayReader;

static GBytes *read_rows(Reader *reader, gsize count, GError **error)
{
    ArrayReader *self = (ArrayReader *)reader;
    count = MIN(count, effcode_npy_get_shape(self->array).sizes[0] - self->next);
    self->next += count;
    return effcode_npy_read(self->array, self->next - count, count, error);
}

static gboolean read_frame(Reader *reader, EffcodeFrame **frame, GError **error)
{
    ArrayReader *self = (ArrayReader *)reader;
    g_autoptr(GBytes) values = read_rows(reader, self->frame_entries, error);
    *frame = NULL;
    if (values == NULL || g_bytes_get_size(values) == 0)
        return values != NULL;
    const gint64 time = times_get(self->times, self->next - 1);
    if (reader->info.feature != NULL)
        *frame = reader_wrap_feature(
            effcode_feature_new(reader->info.feature, self->layout, values), time);
    else
        *frame = frame_from_image(values, self->layout, &reader->info.stored, time);
    return TRUE;
}

static void free_reader(Reader *reader)
{
    g_autofree ArrayReader *self = (ArrayReader *)reader;
    g_clear_pointer(&self->array, effcode_npy_free);
    g_clear_pointer(&self->times, effcode_npy_free);
}

static gboolean is_colour(gsize n_channels)
{
    return n_channels == 3 || n_channels == 4;
}

/* No stack has images that are only three or four pixels wide: that is one image in colour. */
static void find_layout(ArrayReader *self, EffcodeShape shape)
{
    const gboolean is_single = shape.rank == 2 || (shape.rank == 3 && is_colour(shape.sizes[2]) &&
                                                   shape.sizes[1] > shape.sizes[2]);
    const guint first = is_single ? 0 : 1;
    self->frame_entries = is_single ? shape.sizes[0] : 1;
    self->layout = effcode_layout_of_pixels(shape.sizes[first + 1], shape.sizes[first],
                                            first + 2 < shape.rank ? shape.sizes[first + 2] : 1);
    self->reader.info.stored = (StoredImages){.rank = shape.rank, .is_single = is_single};
    self->reader.info.length = is_single ? 1 : (double)shape.sizes[0];
}

static gboolean holds_images(const ArrayReader *self, const SourceOptions *options,
                             gboolean is_light)
{
    if (options->holds != NULL)
        return g_str_equal(options->holds, EFFCODE_PIXELS) ||
               g_str_equal(options->holds, EFFCODE_LUMA);
    const gsize n_channels = self->layout.channels;
    return effcode_npy_get_shape(self->array).rank < 4 ||
           effcode_npy_get_type(self->array) < EFFCODE_NPY_FLOAT16 ||
           g_strcmp0(options->feature, EFFCODE_PIXELS) == 0 ||
           (is_light && (n_channels == 1 || is_colour(n_channels)));
}

static gboolean take_as_images(ArrayReader *self, const char *name, const SourceOptions *options,
                               const Glimpse *glimpse, GError **error)
{
    if (self->layout.channels != 1 && !is_colour(self->layout.channels)) {
        reader_refuse(name, error,
                      "has %zu channels, and images are [count, rows, columns, 1, 3 or 4]; --holds "
                      "names a feature",
                      self->layout.channels);
        return FALSE;
    }
    const EffcodeNpyType type = effcode_npy_get_type(self->array);
    const double white = options->white > 0 ? options->white : guess_white(type, glimpse->peak);
    if (options->white == 0 && white != guess_white(type, 0))
        console_note("white in '%s' is taken to be %g; --white sets it", name, white);

    self->reader.info.stored.type = type;
    self->reader.info.stored.white = white;

    const gboolean is_movie = glimpse->is_movie && self->frame_entries == 1;
    if (is_movie && self->times == NULL && !options->stills && options->frame_rate == 0)
        console_note("'%s' is taken for a video, as its images follow on; --stills says otherwise",
                     name);
    self->reader.info.type =
        is_movie || self->times != NULL ? EFFCODE_SOURCE_VIDEO : EFFCODE_SOURCE_STILLS;
    return TRUE;
}

static gboolean take_as_frames(ArrayReader *self, const char *name, const SourceOptions *options,
                               GError **error)
{
    find_layout(self, effcode_npy_get_shape(self->array));
    const EffcodeLayout *layout = &self->layout;
    if (MAX(layout->rows, layout->columns) > EFFCODE_MAX_FRAME_SIDE) {
        reader_refuse(name, error, "has frames of %zux%zu; the limit is %d a side", layout->columns,
                      layout->rows, EFFCODE_MAX_FRAME_SIDE);
        return FALSE;
    }
    Glimpse glimpse;
    if (!glimpse_array(&glimpse, self->array, error))
        return FALSE;
    const gsize stem = strlen(name) - (name_has_extension(name, ".npy") ? strlen(".npy") : 0);
    g_autofree char *times = g_strdup_printf("%.*s" TIMES_SUFFIX, (int)stem, name);
    self->times = times_open(times, (gsize)self->reader.info.length);
    self->reader.info.frame_rate = times_find_rate(self->times);
    if (holds_images(self, options, glimpse.is_light))
        return take_as_images(self, name, options, &glimpse, error);
    self->reader.info.type = EFFCODE_SOURCE_VIDEO;
    self->reader.info.feature = reader_name_feature(name, layout->channels, options);
    return TRUE;
}

Reader *reader_open_array(int fd, const char *name, const SourceOptions *options, GError **error)
{
    ArrayReader *self = g_new0(ArrayReader, 1);
    g_autoptr(Reader) reader = &self->reader;
    *reader = (Reader){.read_frame = read_frame, .read_rows = read_rows, .free = free_reader};
    self->array = effcode_npy_map(fd, name, error);
    close(fd);
    if (self->array == NULL)
        return NULL;

    const EffcodeShape shape = effcode_npy_get_shape(self->array);
    if (shape.sizes[0] == 0)
        return reader_refuse(name, error, "is an empty array");
    if (shape.rank > 4)
        return reader_refuse(name, error, "has %u axes; samples have 2, and frames 3 or 4",
                             shape.rank);
    if (shape.rank > 2 || (shape.rank == 2 && g_strcmp0(options->holds, EFFCODE_PIXELS) == 0))
        return take_as_frames(self, name, options, error) ? g_steal_pointer(&reader) : NULL;
    reader->info = (SourceInfo){.type = EFFCODE_SOURCE_SAMPLES,
                                .length = (double)shape.sizes[0],
                                .n_dimensions = shape.rank == 2 ? shape.sizes[1] : 1};
    return g_steal_pointer(&reader);
}
