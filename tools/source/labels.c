/* Labels are any numbers or strings. Classes are numbered from 0, in their labels' sorted order.
 * A style or a content that is given as a number keeps it, as that is how it is asked for later. */
#include "source/reader.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "input.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLOCK_ROWS 65536

typedef struct {
    Reader reader;
    GBytes *classes; /* floats, [samples, columns] */
    gsize n_bytes_read;
} LabelReader;

static GBytes *read_rows(Reader *reader, gsize count, G_GNUC_UNUSED GError **error)
{
    LabelReader *self = (LabelReader *)reader;
    const gsize size = MIN(count * reader->info.n_dimensions * sizeof(float),
                           g_bytes_get_size(self->classes) - self->n_bytes_read);
    self->n_bytes_read += size;
    return g_bytes_new_from_bytes(self->classes, self->n_bytes_read - size, size);
}

static void free_reader(Reader *reader)
{
    g_autofree LabelReader *self = (LabelReader *)reader;
    g_bytes_unref(self->classes);
}

/* Labels on their way to being classes. */
typedef struct {
    GHashTable *seen; /* a label to its place in the order in which they came */
    GArray *places;   /* floats, one for each sample */
} Tally;

static void add_label(Tally *tally, const char *label)
{
    gpointer place = NULL;
    if (!g_hash_table_lookup_extended(tally->seen, label, NULL, &place)) {
        place = GUINT_TO_POINTER(g_hash_table_size(tally->seen));
        g_hash_table_insert(tally->seen, g_strdup(label), place);
    }
    g_array_append_vals(tally->places, &(float){GPOINTER_TO_UINT(place)}, 1);
}

/* NAN if it is not a number. */
static double to_number(const char *label)
{
    char *end = NULL;
    const double number = g_ascii_strtod(label, &end);
    return *end == '\0' ? number : NAN;
}

/* Numbers by their value, and then the rest by their bytes. */
static int compare_labels(gconstpointer a, gconstpointer b)
{
    const double x = to_number(a);
    const double y = to_number(b);
    if (!isnan(x) != !isnan(y))
        return isnan(x) ? 1 : -1;
    return x < y ? -1 : x > y ? 1 : strcmp(a, b);
}

/* `may_keep` lets labels stand for themselves, if all in the column are different floats. */
static void sort_classes(Tally *tally, gsize column, gsize n_columns, gboolean may_keep)
{
    const guint n_labels = g_hash_table_size(tally->seen);
    float *places = (float *)tally->places->data;
    g_autofree gboolean *is_used = g_new0(gboolean, n_labels);
    for (gsize i = column; i < tally->places->len; i += n_columns)
        is_used[(guint)places[i]] = TRUE;

    g_autoptr(GList) labels = g_list_sort(g_hash_table_get_keys(tally->seen), compare_labels);
    g_autofree float *ranks = g_new0(float, n_labels), *numbers = g_new0(float, n_labels);
    guint rank = 0;
    float last = -INFINITY;
    for (const GList *label = labels; label != NULL; label = label->next) {
        const guint place = GPOINTER_TO_UINT(g_hash_table_lookup(tally->seen, label->data));
        if (!is_used[place])
            continue;
        ranks[place] = (float)rank++;
        numbers[place] = (float)to_number(label->data);
        may_keep = may_keep && isfinite(numbers[place]) && numbers[place] > last;
        last = numbers[place];
    }
    for (gsize i = column; i < tally->places->len; i += n_columns)
        places[i] = (may_keep ? numbers : ranks)[(guint)places[i]];
}

static gboolean read_array(Tally *tally, int fd, const char *name, gsize *n_columns, GError **error)
{
    g_autoptr(EffcodeNpy) array = effcode_npy_map(fd, name, error);
    if (array == NULL)
        return FALSE;
    const EffcodeShape shape = effcode_npy_get_shape(array);
    *n_columns = shape.rank == 2 ? shape.sizes[1] : 1;
    if (shape.rank > 2) {
        reader_refuse(name, error, "has %u axes, and labels have one", shape.rank);
        return FALSE;
    }
    for (gsize first = 0; first < shape.sizes[0]; first += BLOCK_ROWS) {
        const gsize count = MIN(BLOCK_ROWS, shape.sizes[0] - first);
        g_auto(GStrv) labels = effcode_npy_read_strings(array, first, count, error);
        if (labels == NULL)
            return FALSE;
        for (char **label = labels; *label != NULL; label++)
            add_label(tally, *label);
    }
    return TRUE;
}

/* A line's two labels are parted by a tab, or else a comma, or else spaces. */
static gboolean add_pair(Tally *tally, char *line)
{
    const char mark = (char)(strchr(line, '\t') != NULL  ? '\t'
                             : strchr(line, ',') != NULL ? ','
                                                         : ' ');
    char *second = strchr(line, mark);
    if (second == NULL)
        return FALSE;
    *second++ = '\0';
    if (*g_strstrip(line) == '\0' || *g_strstrip(second) == '\0' || strchr(second, mark) != NULL)
        return FALSE;
    add_label(tally, line);
    add_label(tally, second);
    return TRUE;
}

/* Lines may end in any of the three ways, and have blanks around their labels. */
static gboolean read_text(Tally *tally, int fd, const char *name, gsize n_columns, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);
    if (file == NULL)
        return FALSE;
    const gsize size = g_mapped_file_get_length(file);
    g_autofree char *text = g_strndup(size > 0 ? g_mapped_file_get_contents(file) : "", size);
    if (strlen(text) < size) {
        reader_refuse(name, error,
                      "is neither a .npy array nor text in UTF-8, with a label a line");
        return FALSE;
    }
    char *line = g_strchomp(text);
    line += g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (*line != '\0') {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        if (*g_strstrip(line) == '\0' || (n_columns == 2 && !add_pair(tally, line))) {
            reader_refuse(name, error, "has no %s on line %zu",
                          n_columns == 2 ? "pair of labels" : "label",
                          tally->places->len / n_columns + 1);
            return FALSE;
        }
        if (n_columns == 1)
            add_label(tally, line);
        line = next;
    }
    return TRUE;
}

Reader *reader_open_labels(int fd, const char *name, gboolean has_pairs, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(float));
    Tally tally = {seen, places};
    gsize n_columns = has_pairs ? 2 : 1;
    const gboolean is_read = input_begins_with(fd, EFFCODE_NPY_MAGIC)
                                 ? read_array(&tally, fd, name, &n_columns, error)
                                 : read_text(&tally, fd, name, n_columns, error);
    close(fd);
    if (!is_read)
        return NULL;
    if (places->len == 0 || n_columns == 0)
        return reader_refuse(name, error, "has no labels");
    for (gsize column = 0; column < n_columns; column++)
        sort_classes(&tally, column, n_columns, has_pairs);

    const gsize n_rows = places->len / n_columns;
    LabelReader *self = g_new(LabelReader, 1);
    *self = (LabelReader){
        .reader.info = {EFFCODE_SOURCE_SAMPLES, .length = (double)n_rows,
                        .n_dimensions = n_columns},
        .reader.read_rows = read_rows,
        .reader.free = free_reader,
        .classes = g_bytes_new(places->data, places->len * sizeof(float)),
    };
    return &self->reader;
}
