#include <effcode/feature-file.h>

#include <effcode/npy.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    FORM_DENSE,
    FORM_SPARSE,
    FORM_TEXT,
} Form;

/* In the order in which a frame is added to them, so that none refers to what another lacks. */
enum {
    DATA,
    INDICES,
    INDPTR,
    TIMES,
    SHAPE,
    N_ARRAYS
};

struct EffcodeFeatureFile {
    Form form;
    char *path;
    EffcodeLayout layout;
    EffcodeFilePlacer place;
    gpointer place_data;
    EffcodeNpyWriter *arrays[N_ARRAYS]; /* NULL for those that the form lacks */

    float *values;   /* [floats of a frame]: its nonzero ones */
    gint32 *indices; /* and their places */
    gint64 n_values; /* in the file */

    FILE *text;
    off_t n_characters; /* in its whole lines */
};

static gboolean fail(const char *path, int code, const char *cause, GError **error)
{
    g_autofree char *name = g_filename_display_name(path);
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "Cannot write %s: %s", name,
                cause != NULL ? cause : g_strerror(code));
    return FALSE;
}

/* Names */

static gboolean has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot != NULL && g_ascii_strcasecmp(dot, extension) == 0;
}

static Form get_form(const char *path)
{
    return has_extension(path, ".csv")   ? FORM_TEXT
           : has_extension(path, ".csr") ? FORM_SPARSE
                                         : FORM_DENSE;
}

/* NULL if the form has no such file. */
static char *name_file(const char *path, guint array)
{
    static const char *const members[N_ARRAYS] = {"data", "indices", "indptr", "times", "shape"};
    if (get_form(path) == FORM_SPARSE)
        return g_strdup_printf("%s/%s.npy", path, members[array]);
    if (get_form(path) == FORM_DENSE && array == TIMES) {
        const gsize stem = strlen(path) - (has_extension(path, ".npy") ? strlen(".npy") : 0);
        return g_strdup_printf("%.*s.times.npy", (int)stem, path);
    }
    return array == DATA ? g_strdup(path) : NULL;
}

gboolean effcode_feature_file_check(const char *path, gboolean overwrite, GError **error)
{
    if (has_extension(path, ".npz"))
        return fail(path, EINVAL, "an archive cannot grow. Use .npy, or .csr for sparse arrays",
                    error);
    for (guint array = 0; array < N_ARRAYS; array++) {
        g_autofree char *file = name_file(path, array);
        if (file == NULL || !g_file_test(file, G_FILE_TEST_EXISTS))
            continue;
        if (!g_file_test(file, G_FILE_TEST_IS_REGULAR))
            return fail(file, EINVAL, "it is not a regular file", error);
        if (!overwrite)
            return fail(file, EEXIST, "that file is already there", error);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return g_access(folder, W_OK | X_OK) == 0 || fail(path, errno, NULL, error);
}

/* Text */

static gboolean write_line(EffcodeFeatureFile *self, GString *line, GError **error)
{
    g_string_append_c(line, '\n');
    if (fwrite(line->str, line->len, 1, self->text) == 1) {
        self->n_characters += (off_t)line->len;
        return TRUE;
    }
    /* Half a line would read as wrong numbers. */
    const int code = errno;
    const gboolean is_cut = ftruncate(fileno(self->text), self->n_characters) == 0;
    return fail(self->path, is_cut ? code : errno, NULL, error);
}

static gboolean open_text(EffcodeFeatureFile *self, const char *name, GError **error)
{
    const EffcodeLayout layout = self->layout;
    const char *place = self->place(self->path, self->place_data, error);
    if (place == NULL)
        return FALSE;
    self->text = g_fopen(place, "we");
    if (self->text == NULL)
        return fail(self->path, errno, NULL, error);
    setvbuf(self->text, NULL, _IONBF, 0);

    g_autofree char *word =
        g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_autoptr(GString) line = g_string_new("time");
    for (gsize i = 0; i < effcode_layout_count(layout); i++) {
        const gsize tile = i / layout.channels;
        g_string_append_printf(line, ",%s", word);
        if (layout.rows * layout.columns > 1)
            g_string_append_printf(line, "_%zu_%zu", tile / layout.columns, tile % layout.columns);
        g_string_append_printf(line, "_%zu", i % layout.channels);
    }
    return write_line(self, line, error);
}

static gboolean add_text(EffcodeFeatureFile *self, const float *floats, double seconds,
                         GError **error)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_autoptr(GString) line = g_string_new(g_ascii_formatd(number, sizeof number, "%.9f", seconds));
    for (gsize i = 0; i < effcode_layout_count(self->layout); i++) {
        g_string_append_c(line, ',');
        /* Nine digits give back the same float. */
        g_string_append(line, g_ascii_formatd(number, sizeof number, "%.9g", floats[i]));
    }
    return write_line(self, line, error);
}

/* Arrays */

static gboolean open_array(EffcodeFeatureFile *self, guint array, EffcodeNpyType type,
                           EffcodeShape entry, GError **error)
{
    g_autofree char *file = name_file(self->path, array);
    const char *place = self->place(file, self->place_data, error);
    self->arrays[array] = place != NULL ? effcode_npy_writer_new(place, type, entry, error) : NULL;
    return self->arrays[array] != NULL;
}

static gboolean open_dense(EffcodeFeatureFile *self, GError **error)
{
    const EffcodeLayout layout = self->layout;
    return open_array(self, DATA, EFFCODE_NPY_FLOAT32,
                      EFFCODE_SHAPE(layout.rows, layout.columns, layout.channels), error) &&
           open_array(self, TIMES, EFFCODE_NPY_FLOAT64, (EffcodeShape){0}, error);
}

static gboolean open_sparse(EffcodeFeatureFile *self, GError **error)
{
    static const EffcodeNpyType types[N_ARRAYS] = {EFFCODE_NPY_FLOAT32, EFFCODE_NPY_INT32,
                                                   EFFCODE_NPY_INT64, EFFCODE_NPY_FLOAT64,
                                                   EFFCODE_NPY_INT64};
    const EffcodeLayout layout = self->layout;
    const gint64 shape[] = {(gint64)layout.rows, (gint64)layout.columns, (gint64)layout.channels};
    if (effcode_layout_count(layout) > G_MAXINT32)
        return fail(self->path, EFBIG, "a frame has more than 2^31 floats", error);
    if (g_mkdir_with_parents(self->path, 0777) != 0)
        return fail(self->path, errno, NULL, error);
    for (guint array = 0; array < N_ARRAYS; array++) {
        if (!open_array(self, array, types[array], (EffcodeShape){0}, error))
            return FALSE;
    }
    self->values = g_new(float, effcode_layout_count(layout));
    self->indices = g_new(gint32, effcode_layout_count(layout));
    return effcode_npy_writer_append(self->arrays[SHAPE], shape, G_N_ELEMENTS(shape), error) &&
           effcode_npy_writer_append(self->arrays[INDPTR], &self->n_values, 1, error);
}

static gboolean add_sparse(EffcodeFeatureFile *self, const float *floats, GError **error)
{
    const gsize count = effcode_layout_count(self->layout);
    gsize n = 0;
    for (gsize i = 0; i < count; i++) {
        self->indices[n] = (gint32)i;
        n += floats[i] != 0;
    }
    for (gsize i = 0; i < n; i++)
        self->values[i] = floats[self->indices[i]];
    self->n_values += (gint64)n;
    return effcode_npy_writer_append(self->arrays[DATA], self->values, n, error) &&
           effcode_npy_writer_append(self->arrays[INDICES], self->indices, n, error) &&
           effcode_npy_writer_append(self->arrays[INDPTR], &self->n_values, 1, error);
}

/* The writer */

static const char *stay(const char *name, G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED GError **error)
{
    return name;
}

EffcodeFeatureFile *effcode_feature_file_new(const char *path, const EffcodeFeature *like,
                                             gboolean overwrite, GError **error)
{
    if (!effcode_feature_file_check(path, overwrite, error))
        return NULL;
    return effcode_feature_file_new_at(path, like, stay, NULL, error);
}

EffcodeFeatureFile *effcode_feature_file_new_at(const char *path, const EffcodeFeature *like,
                                                EffcodeFilePlacer place, gpointer data,
                                                GError **error)
{
    EffcodeFeatureFile *self = g_new(EffcodeFeatureFile, 1);
    *self = (EffcodeFeatureFile){get_form(path), g_strdup(path), .layout = like->layout,
                                 .place = place, .place_data = data};
    if (self->form == FORM_TEXT     ? open_text(self, like->name, error)
        : self->form == FORM_SPARSE ? open_sparse(self, error)
                                    : open_dense(self, error))
        return self;
    effcode_feature_file_close(self, NULL);
    return NULL;
}

gboolean effcode_feature_file_takes(const EffcodeFeatureFile *self, const EffcodeFeature *feature)
{
    const EffcodeLayout layout = feature->layout;
    return layout.rows == self->layout.rows && layout.columns == self->layout.columns &&
           layout.channels == self->layout.channels;
}

gboolean effcode_feature_file_add(EffcodeFeatureFile *self, const EffcodeFeature *feature,
                                  double seconds, GError **error)
{
    if (!effcode_feature_file_takes(self, feature))
        return fail(self->path, EINVAL, "the feature's shape has changed", error);
    if (self->form == FORM_TEXT)
        return add_text(self, feature->data, seconds, error);
    return (self->form == FORM_SPARSE
                ? add_sparse(self, feature->data, error)
                : effcode_npy_writer_append(self->arrays[DATA], feature->data, 1, error)) &&
           effcode_npy_writer_append(self->arrays[TIMES], &seconds, 1, error);
}

gboolean effcode_feature_file_close(EffcodeFeatureFile *self, GError **error)
{
    gboolean is_closed =
        self->text == NULL || fclose(self->text) == 0 || fail(self->path, errno, NULL, error);
    for (guint array = 0; array < N_ARRAYS; array++) {
        if (self->arrays[array] != NULL)
            is_closed &= effcode_npy_writer_close(self->arrays[array], is_closed ? error : NULL);
    }
    g_free(self->values);
    g_free(self->indices);
    g_free(self->path);
    g_free(self);
    return is_closed;
}
