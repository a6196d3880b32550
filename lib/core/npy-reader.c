#include <effcode/npy.h>

#include <effcode/error.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/model.h"
#include "core/npy-header.h"
#include "core/pool.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* Values converted at a time, so that they stay in the nearest cache. */
#define CHUNK 512
/* A fault also maps the neighbours of its page, as far as this. */
#define FAULT_REACH ((gsize)2 << 20)
/* In Fortran order each entry is spread over the whole file, so entries are read ahead: enough to
 * make each run worth its page faults, within this many bytes. */
#define RUN_AHEAD 16384
#define MOST_AHEAD ((gsize)32 << 20)

/* Memory serves several runs at once faster than one, which stalls at each page. */
#define RUNS_CHECKED_TOGETHER 7

/* So many runs fill a cache line of each entry. */
#define RUNS_TOGETHER 16

typedef struct {
    GBytes *bytes;
    gboolean is_mapped;
} Content;

/* Entries in C order. */
typedef struct {
    GBytes *bytes;
    gsize first;
    gsize count;
    gsize value_size; /* of a float or a double */
} Block;

struct EffcodeNpy {
    char *origin;
    Content content;
    EcNpyHeader header;
    gsize n_entry_values;
    EcPool *pool;
    Block ahead;
};

G_GNUC_PRINTF(3, 4)
static gpointer refuse(const char *origin, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "The array %s %s", origin, text);
    return NULL;
}

EffcodeNpy *effcode_npy_parse(GBytes *bytes, const char *origin, GError **error)
{
    EcNpyHeader header;
    const char *fault =
        ec_npy_header_parse(&header, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (fault != NULL)
        return refuse(origin, error, "%s", fault);

    EffcodeShape entry = header.shape;
    entry.sizes[0] = 1;
    EffcodeNpy *self = g_new(EffcodeNpy, 1);
    *self = (EffcodeNpy){.origin = g_strdup(origin),
                         .content.bytes = g_bytes_ref(bytes),
                         .header = header,
                         .n_entry_values = ec_shape_count(entry),
                         .pool = ec_pool_new()};
    return self;
}

/* Takes the file, which may be NULL. */
static EffcodeNpy *parse_mapped(GMappedFile *file, const char *origin, GError **error)
{
    if (file == NULL)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_mapped_file_unref(file);
    EffcodeNpy *self = effcode_npy_parse(bytes, origin, error);
    if (self != NULL)
        self->content.is_mapped = TRUE;
    return self;
}

EffcodeNpy *effcode_npy_map(int fd, const char *origin, GError **error)
{
    return parse_mapped(g_mapped_file_new_from_fd(fd, FALSE, error), origin, error);
}

EffcodeNpy *effcode_npy_open(const char *path, GError **error)
{
    g_autofree char *origin = g_filename_display_name(path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return refuse(origin, error, "is not a regular file");
    return parse_mapped(g_mapped_file_new(path, FALSE, error), origin, error);
}

void effcode_npy_free(EffcodeNpy *self)
{
    g_bytes_unref(self->ahead.bytes);
    g_bytes_unref(self->content.bytes);
    ec_pool_free(self->pool);
    g_free(self->origin);
    g_free(self);
}

EffcodeShape effcode_npy_get_shape(const EffcodeNpy *self)
{
    return self->header.shape;
}

EffcodeNpyType effcode_npy_get_type(const EffcodeNpy *self)
{
    return self->header.type;
}

/* The file's pages */

/* Where the value of that index in the file starts. */
static gsize get_offset(const EffcodeNpy *self, gsize index)
{
    return self->header.length + index * self->header.value_size;
}

static const guint8 *get_bytes(const Content *content, gsize offset)
{
    return (const guint8 *)g_bytes_get_data(content->bytes, NULL) + offset;
}

/* Takes the pages of a span that has been read out of memory. They come back if they are touched.
 */
static void let_go(const Content *content, gsize start, gsize end)
{
    const gsize page = sysconf(_SC_PAGESIZE);
    start = (start - MIN(start, FAULT_REACH)) / page * page;
    if (content->is_mapped)
        madvise((void *)get_bytes(content, start), end / page * page - start, MADV_DONTNEED);
}

typedef struct {
    Content content;
    gsize start;
    gsize end;
} View;

static void free_view(gpointer data)
{
    g_autofree View *view = data;
    let_go(&view->content, view->start, view->end);
    g_bytes_unref(view->content.bytes);
}

static GBytes *new_view(const Content *content, gsize start, gsize end)
{
    View *view = g_new(View, 1);
    *view = (View){{g_bytes_ref(content->bytes), content->is_mapped}, start, end};
    return g_bytes_new_with_free_func(get_bytes(content, start), end - start, free_view, view);
}

/* Conversion */

static float widen_half(guint16 half)
{
    /* Its exponent and mantissa, in a float's places, are the value over 2^(127 - 15). */
    const guint32 bits = (guint32)(half & 0x8000) << 16 | (guint32)(half & 0x7fff) << 13 |
                         ((half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0);
    float scaled;
    memcpy(&scaled, &bits, sizeof scaled);
    return scaled * 0x1p112F;
}

#define WIDEN(type, Stored, expression)                                                            \
    case EFFCODE_NPY_##type:                                                                       \
        for (gsize i = 0; i < count; i++) {                                                        \
            Stored value;                                                                          \
            memcpy(&value, from + i * sizeof value, sizeof value);                                 \
            to[i] = (expression);                                                                  \
        }                                                                                          \
        break

/* Up to CHUNK values of the file from `first` on. */
static void widen(const EffcodeNpy *self, gsize first, gsize count, double *restrict to)
{
    const gsize size = self->header.value_size;
    const guint8 *from = get_bytes(&self->content, get_offset(self, first));
    guint8 swapped[CHUNK * sizeof(double)];
    if (self->header.big_endian) {
        for (gsize i = 0; i < count * size; i++)
            swapped[i] = from[i ^ (size - 1)];
        from = swapped;
    }
    switch (self->header.type) {
        WIDEN(BOOL, guint8, value != 0);
        WIDEN(INT8, gint8, value);
        WIDEN(INT16, gint16, value);
        WIDEN(INT32, gint32, value);
        WIDEN(INT64, gint64, value);
        WIDEN(UINT8, guint8, value);
        WIDEN(UINT16, guint16, value);
        WIDEN(UINT32, guint32, value);
        WIDEN(UINT64, guint64, value);
        WIDEN(FLOAT16, guint16, widen_half(value));
        WIDEN(FLOAT32, float, value);
        WIDEN(FLOAT64, double, value);
    case EFFCODE_NPY_TEXT:
        g_assert_not_reached();
    }
}

/* Converts `count` values of the file from `first` on. They go `step` values apart in the block,
 * from its value `at` on. */
static void convert_run(const EffcodeNpy *self, gsize first, gsize count, const Block *block,
                        gsize at, gsize step)
{
    gpointer to = (gpointer)g_bytes_get_data(block->bytes, NULL);
    for (gsize done = 0; done < count; done += CHUNK, at += CHUNK * step) {
        const gsize n = MIN(CHUNK, count - done);
        double values[CHUNK];
        widen(self, first + done, n, values);
        for (gsize i = 0; i < n && block->value_size == sizeof(float); i++)
            ((float *)to)[at + i * step] = (float)values[i];
        for (gsize i = 0; i < n && block->value_size == sizeof(double); i++)
            ((double *)to)[at + i * step] = values[i];
    }
}

/* Where in an entry the value lies that is `index` in Fortran's order. */
static gsize to_c_order(const EffcodeShape *shape, gsize index)
{
    gsize place = 0;
    for (guint axis = 1; axis < shape->rank; axis++) {
        place = place * shape->sizes[axis] + index % shape->sizes[axis];
        index /= shape->sizes[axis];
    }
    return place;
}

static Block convert(const EffcodeNpy *self, gsize first, gsize count, gsize value_size)
{
    const gsize n = self->n_entry_values;
    const Block block = {ec_pool_take(self->pool, count * n * (value_size / sizeof(float))), first,
                         count, value_size};
    if (!self->header.fortran_order) {
        convert_run(self, first * n, count * n, &block, 0, 1);
        let_go(&self->content, get_offset(self, first * n), get_offset(self, (first + count) * n));
        return block;
    }
    const gsize n_entries = self->header.shape.sizes[0];
    for (gsize group = 0, kept = 0; group < n; group += RUNS_TOGETHER) {
        const gsize last = MIN(group + RUNS_TOGETHER, n) - 1;
        for (gsize done = 0; done < count; done += CHUNK) {
            for (gsize i = group; i <= last; i++)
                convert_run(self, i * n_entries + first + done, MIN(CHUNK, count - done), &block,
                            done * n + to_c_order(&self->header.shape, i), n);
        }
        const gsize end = get_offset(self, last * n_entries + first + count);
        if (end - kept >= FAULT_REACH) {
            let_go(&self->content, kept, end);
            kept = end;
        }
    }
    return block;
}

static GBytes *get_entries(EffcodeNpy *self, gsize first, gsize count, gsize value_size)
{
    const EcNpyHeader *header = &self->header;
    const gsize n = self->n_entry_values;
    if (!header->fortran_order) {
        if (header->type == EFFCODE_NPY_FLOAT32 && value_size == sizeof(float) &&
            !header->big_endian &&
            (guintptr)get_bytes(&self->content, header->length) % sizeof(float) == 0)
            return new_view(&self->content, get_offset(self, first * n),
                            get_offset(self, (first + count) * n));
        return convert(self, first, count, value_size).bytes;
    }
    Block *ahead = &self->ahead;
    const gsize n_entry_bytes = n * value_size;
    if (ahead->value_size != value_size || first < ahead->first ||
        first + count > ahead->first + ahead->count) {
        const gsize wanted = MAX(count, MIN(RUN_AHEAD, MOST_AHEAD / n_entry_bytes));
        g_bytes_unref(ahead->bytes);
        *ahead = convert(self, first, MIN(wanted, header->shape.sizes[0] - first), value_size);
    }
    return g_bytes_new_from_bytes(ahead->bytes, (first - ahead->first) * n_entry_bytes,
                                  count * n_entry_bytes);
}

/* The index of the first value that is not finite, or else `count`. */
static gsize find_fault(gconstpointer values, gsize count, gsize value_size)
{
    const float *floats = values;
    const double *doubles = values;
    gsize i = 0;
    if (value_size == sizeof(double)) {
        while (i < count && isfinite(doubles[i]))
            i++;
        return i;
    }
    /* A loop with no exit is one that the compiler turns into vector code. */
    guint any = 0;
    const gsize run = count / RUNS_CHECKED_TOGETHER;
    for (gsize j = 0; j < run; j++) {
#pragma GCC unroll 8
        for (gsize r = 0; r < RUNS_CHECKED_TOGETHER; r++)
            any |= !isfinite(floats[r * run + j]);
    }
    for (gsize j = run * RUNS_CHECKED_TOGETHER; j < count; j++)
        any |= !isfinite(floats[j]);
    while (any && isfinite(floats[i]))
        i++;
    return any ? i : count;
}

static gboolean check_span(const EffcodeNpy *self, gsize first, gsize count, GError **error)
{
    const gsize n_entries = self->header.shape.sizes[0];
    const gboolean is_within = first <= n_entries && count <= n_entries - first;
    if (!is_within)
        refuse(self->origin, error, "ends after %zu entries", n_entries);
    return is_within;
}

static GBytes *read_entries(EffcodeNpy *self, gsize first, gsize count, gsize value_size,
                            GError **error)
{
    if (self->header.type == EFFCODE_NPY_TEXT)
        return refuse(self->origin, error, "holds text, not numbers");
    if (!check_span(self, first, count, error))
        return NULL;
    if (count == 0)
        return g_bytes_new(NULL, 0);

    g_autoptr(GBytes) bytes = get_entries(self, first, count, value_size);
    const gsize n_values = count * self->n_entry_values;
    const gsize fault = self->header.type >= EFFCODE_NPY_FLOAT16
                            ? find_fault(g_bytes_get_data(bytes, NULL), n_values, value_size)
                            : n_values;
    if (fault < n_values)
        return refuse(self->origin, error,
                      "has a value that is NaN, infinite or past the range of float32, in [%zu%s]",
                      first + fault / self->n_entry_values,
                      self->header.shape.rank > 1 ? ", ..." : "");
    return g_steal_pointer(&bytes);
}

GBytes *effcode_npy_read(EffcodeNpy *self, gsize first, gsize count, GError **error)
{
    return read_entries(self, first, count, sizeof(float), error);
}

GBytes *effcode_npy_read_doubles(EffcodeNpy *self, gsize first, gsize count, GError **error)
{
    return read_entries(self, first, count, sizeof(double), error);
}

/* Strings */

/* The value of that index in the file. */
static char *format_value(const EffcodeNpy *self, gsize index)
{
    const EcNpyHeader *header = &self->header;
    const guint8 *bytes = get_bytes(&self->content, get_offset(self, index));
    if (header->type != EFFCODE_NPY_TEXT && header->value_size == sizeof(gint64) &&
        header->type != EFFCODE_NPY_FLOAT64) { /* a double would round it */
        guint64 bits;
        memcpy(&bits, bytes, sizeof bits);
        bits = header->big_endian ? GUINT64_FROM_BE(bits) : bits;
        return header->type == EFFCODE_NPY_INT64
                   ? g_strdup_printf("%" G_GINT64_FORMAT, (gint64)bits)
                   : g_strdup_printf("%" G_GUINT64_FORMAT, bits);
    }
    if (header->type != EFFCODE_NPY_TEXT) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        double value = 0;
        widen(self, index, 1, &value);
        return isfinite(value) ? g_strdup(g_ascii_dtostr(text, sizeof text, value + 0.0)) : NULL;
    }
    if (!header->is_unicode)
        return g_strndup((const char *)bytes, header->value_size);
    return g_convert((const char *)bytes, (gssize)header->value_size, "UTF-8",
                     header->big_endian ? "UTF-32BE" : "UTF-32LE", NULL, NULL, NULL);
}

GStrv effcode_npy_read_strings(EffcodeNpy *self, gsize first, gsize count, GError **error)
{
    if (!check_span(self, first, count, error))
        return NULL;
    const EcNpyHeader *header = &self->header;
    const gsize n = self->n_entry_values;
    GStrv strings = g_new0(char *, count *n + 1);
    for (gsize entry = 0; entry < count; entry++) {
        gboolean is_valid = TRUE;
        for (gsize i = 0; i < n; i++) {
            const gboolean is_c = !header->fortran_order;
            char *text = format_value(self, is_c ? (first + entry) * n + i
                                                 : i * header->shape.sizes[0] + first + entry);
            is_valid = is_valid && text != NULL;
            strings[entry * n + (is_c ? i : to_c_order(&header->shape, i))] =
                text != NULL ? text : g_strdup("");
        }
        if (!is_valid) {
            g_strfreev(strings);
            return refuse(self->origin, error,
                          "has a value that is NaN, infinite or not text, in [%zu]", first + entry);
        }
    }
    return strings;
}
