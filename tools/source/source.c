#include "source/source.h"

#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

#include "console.h"
#include "input.h"
#include "media-module.h"
#include "names.h"
#include "source/folders.h"
#include "source/reader.h"

/* A block of samples has about this many floats: enough for a layer's threads and matrix products,
 * and few enough to stay in the last cache between reading and work. */
#define BLOCK_FLOATS (1 << 19)
#define LEAST_BLOCK_ROWS 256
#define MOST_BLOCK_ROWS 16384

typedef struct {
    char *path;
    int copy;       /* of a pipe that is read again, or -1 */
    Reader *reader; /* NULL unless it is being read, or is ready for that */
    SourceInfo info;
    gsize first_frame;
} File;

struct Source {
    SourceOptions options;
    SourceInfo info;
    GArray *files;    /* of File */
    File partner;     /* without a path if there is none */
    GPtrArray *paths; /* of them all */
    gsize block_rows;
    const EffcodeModel *maker; /* of the stored feature, or NULL */

    _Atomic guint n_begun; /* files */
    gsize n_frames;
    gsize n_rows;
    gsize n_partner_rows;
};

/* Files */

static File *get_file(const Source *self, guint index)
{
    return &g_array_index(self->files, File, index);
}

static void clear_file(gpointer data)
{
    File *file = data;
    g_clear_pointer(&file->reader, reader_free);
    if (file->copy >= 0)
        close(file->copy);
    g_free(file->path);
}

static gboolean is_pipe(const File *file)
{
    return g_str_equal(file->path, "-") ||
           !g_file_test(file->path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
}

static Reader *open_media(int fd, const char *name, const SourceOptions *options, GError **error)
{
    const MediaModule *module = media_module_load(error);
    if (module == NULL)
        close(fd);
    return module != NULL ? module->open_reader(fd, name, options, error) : NULL;
}

static Reader *open_reader(const Source *self, File *file, GError **error)
{
    const SourceOptions *options = &self->options;
    const char *name = input_name(file->path);
    if (folder_is_sparse(file->path))
        return reader_open_sparse(file->path, options, error);
    int fd = file->copy >= 0 && lseek(file->copy, 0, SEEK_SET) == 0
                 ? dup(file->copy)
                 : input_open(file->path, options->rewinds, error);
    if (fd < 0)
        return NULL;
    if (options->rewinds && file->copy < 0 && is_pipe(file))
        file->copy = dup(fd);

    const gboolean has_pairs = options->partner_role == PARTNER_PAIRS;
    const gboolean has_labels =
        file == &self->partner && (has_pairs || options->partner_role == PARTNER_LABELS);
    if (!has_labels && !input_begins_with(fd, EFFCODE_NPY_MAGIC) &&
        !name_has_extension(name, ".npy") && !name_has_extension(name, ".npz"))
        return open_media(fd, name, options, error);
    if ((fd = input_spool(fd, file->path, error)) < 0)
        return NULL;
    return has_labels ? reader_open_labels(fd, name, has_pairs, error)
                      : reader_open_array(fd, name, options, error);
}

static gboolean open_file(const Source *self, File *file, GError **error)
{
    file->reader = open_reader(self, file, error);
    if (file->reader != NULL)
        file->info = file->reader->info;
    return file->reader != NULL;
}

/* Only the first file and pipes stay open, so a folder may hold any number. */
static gboolean add_file(Source *self, const char *path, GError **error)
{
    File file = {.path = g_strdup(path), .copy = -1};
    if (!open_file(self, &file, error)) {
        clear_file(&file);
        return FALSE;
    }
    if (self->files->len > 0 && !is_pipe(&file))
        g_clear_pointer(&file.reader, reader_free);
    g_array_append_val(self->files, file);
    g_ptr_array_add(self->paths, file.path);
    return TRUE;
}

/* Folders of images often hold a licence or a list as well. */
static gboolean add_folder(Source *self, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    const guint n_before = self->files->len;
    if (!folder_list(folder, paths, error))
        return FALSE;
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GError) fault = NULL;
        if (!add_file(self, paths->pdata[i], &fault))
            console_warn("%s; it is left out", fault->message);
    }
    if (self->files->len == n_before)
        reader_refuse(folder, error, "is a folder with no images or other media in it");
    return self->files->len > n_before;
}

static gboolean add_input(Source *self, const char *path, GError **error)
{
    const gboolean is_folder = g_file_test(path, G_FILE_TEST_IS_DIR) && !folder_is_sparse(path);
    return (is_folder ? add_folder : add_file)(self, path, error);
}

static char *describe(const SourceInfo *info)
{
    if (info->type == EFFCODE_SOURCE_SAMPLES)
        return g_strdup_printf("samples of %zu dimension(s)", info->n_dimensions);
    return info->feature != NULL ? g_strdup_printf("\"%s\"", info->feature) : g_strdup("pictures");
}

static gboolean check_rate(const Source *self, const File *file, GError **error)
{
    const File *first = get_file(self, 0);
    const double rates[] = {file->info.frame_rate, first->info.frame_rate};
    if (file->info.type != EFFCODE_SOURCE_SAMPLES || rates[0] == rates[1] ||
        MIN(rates[0], rates[1]) == 0)
        return TRUE;
    reader_refuse(input_name(file->path), error,
                  "has a rate of %g Hz, and '%s' one of %g Hz; resample one", rates[0],
                  input_name(first->path), rates[1]);
    return FALSE;
}

static gboolean combine_files(Source *self, GError **error)
{
    SourceInfo *info = &self->info;
    *info = get_file(self, 0)->info;
    for (guint i = 1; i < self->files->len; i++) {
        const SourceInfo *other = &get_file(self, i)->info;
        if (other->n_dimensions != info->n_dimensions || other->feature != info->feature) {
            g_autofree char *first = describe(info);
            g_autofree char *this = describe(other);
            reader_refuse(input_name(get_file(self, i)->path), error,
                          "holds %s, and cannot follow '%s', which holds %s", this,
                          input_name(get_file(self, 0)->path), first);
            return FALSE;
        }
        if (!check_rate(self, get_file(self, i), error))
            return FALSE;
        info->type = other->type == EFFCODE_SOURCE_VIDEO ? other->type : info->type;
        info->frame_rate = info->frame_rate > 0 ? info->frame_rate : other->frame_rate;
        info->length = info->length > 0 && other->length > 0 ? info->length + other->length : 0;
    }
    if (info->frame_rate == 0)
        info->frame_rate = self->options.frame_rate;
    if (info->type == EFFCODE_SOURCE_SAMPLES) {
        self->block_rows = CLAMP((gsize)BLOCK_FLOATS >> g_bit_storage(info->n_dimensions - 1),
                                 LEAST_BLOCK_ROWS, MOST_BLOCK_ROWS);
        info->frame_rate /= (double)self->block_rows;
    } else if (self->options.stills || self->options.frame_rate > 0) {
        info->type = self->options.stills ? EFFCODE_SOURCE_STILLS : EFFCODE_SOURCE_VIDEO;
    }
    return TRUE;
}

static gboolean refuse_partner(const Source *self, double own, double wanted, GError **error)
{
    reader_refuse(input_name(self->partner.path), error,
                  "must have a row for each sample of '%s', and has %.0f for %s%.0f",
                  input_name(get_file(self, 0)->path), own,
                  self->n_rows > (gsize)own ? "at least " : "", wanted);
    return FALSE;
}

static gboolean add_partner(Source *self, const char *path, GError **error)
{
    File *partner = &self->partner;
    partner->path = g_strdup(path);
    g_ptr_array_add(self->paths, partner->path);
    self->info.has_partner = TRUE;
    if (!open_file(self, partner, error))
        return FALSE;
    if (partner->info.type != EFFCODE_SOURCE_SAMPLES) {
        reader_refuse(input_name(path), error, "holds frames, and cannot go with samples");
        return FALSE;
    }
    if (!check_rate(self, partner, error))
        return FALSE;
    /* The length of sound, which has a rate, is only known at its end. */
    return self->options.partner_role == PARTNER_NOISE || partner->info.frame_rate > 0 ||
           get_file(self, 0)->info.frame_rate > 0 || partner->info.length == self->info.length ||
           refuse_partner(self, partner->info.length, self->info.length, error);
}

const EffcodeModel *source_find_maker(const EffcodeModel *chain, const char *feature)
{
    for (; chain != NULL && feature != NULL; chain = effcode_model_get_input(chain)) {
        const EffcodeLayerKind *kind = effcode_layer_kind_find(effcode_model_get_kind(chain));
        if (kind != NULL && g_strcmp0(kind->attaches, feature) == 0)
            return chain;
    }
    return NULL;
}

Source *source_open(const char *const *paths, const SourceOptions *options, GError **error)
{
    g_autoptr(Source) self = g_new(Source, 1);
    *self = (Source){.options = *options,
                     .files = g_array_new(FALSE, FALSE, sizeof(File)),
                     .partner.copy = -1,
                     .paths = g_ptr_array_new_null_terminated(1, NULL, TRUE)};
    g_array_set_clear_func(self->files, clear_file);
    for (; *paths != NULL; paths++) {
        if (!add_input(self, *paths, error))
            return NULL;
    }
    const char *partner = options->partner;
    if (partner != NULL && get_file(self, 0)->info.type != EFFCODE_SOURCE_SAMPLES) {
        if (options->partner_role == PARTNER_VIEW)
            console_warn("'%s' follows the input before it: each picture is to hold both views, "
                         "side by side",
                         input_name(partner));
        if (!add_input(self, g_steal_pointer(&partner), error))
            return NULL;
    }
    if (!combine_files(self, error) || (partner != NULL && !add_partner(self, partner, error)))
        return NULL;
    self->maker = source_find_maker(options->makers, self->info.feature);
    return g_steal_pointer(&self);
}

void source_free(Source *self)
{
    g_ptr_array_unref(self->paths);
    g_array_unref(self->files);
    clear_file(&self->partner);
    g_free(self);
}

const SourceInfo *source_get_info(const Source *self)
{
    return &self->info;
}

const char *const *source_get_files(const Source *self)
{
    return (const char *const *)self->paths->pdata;
}

guint source_find_file(const Source *self, gsize index)
{
    guint low = 0;
    for (guint high = self->n_begun; high - low > 1;) {
        const guint middle = (low + high) / 2;
        *(get_file(self, middle)->first_frame <= index ? &low : &high) = middle;
    }
    return low;
}

void source_describe(const Source *self, EffcodeLayerParams *params)
{
    params->source = self->info.type;
    params->frame_rate = self->info.frame_rate;
    params->keeps_picture = !self->options.writable;
    /* A kind that would take the pixels takes what stands in their place. */
    if (params->input == NULL && params->model == NULL && params->after == NULL &&
        params->kind->fallback == NULL)
        params->input = self->info.feature;
}

/* Reading */

/* Attaches up to `count` rows, if there are any, and gives their number. */
static gboolean attach_rows(EffcodeFrame *frame, const char *name, Reader *reader, gsize *count,
                            GError **error)
{
    g_autoptr(GBytes) rows = reader->read_rows(reader, *count, error);
    if (rows == NULL)
        return FALSE;
    const gsize n_dimensions = reader->info.n_dimensions;
    *count = g_bytes_get_size(rows) / sizeof(float) / n_dimensions;
    if (*count > 0)
        effcode_frame_attach(
            frame,
            effcode_feature_new(name, effcode_layout_of_pixels(1, *count, n_dimensions), rows));
    return TRUE;
}

/* Noise is shared out over the blocks, so that both end together. */
static gsize count_partner_rows(const Source *self)
{
    const double share = self->partner.info.length / self->info.length;
    const gboolean is_shared = self->options.partner_role == PARTNER_NOISE && isnormal(share);
    const gsize due = is_shared ? (gsize)ceil(share * (double)self->n_rows) : self->n_rows;
    return due - self->n_partner_rows;
}

static gboolean attach_partner(Source *self, EffcodeFrame *frame, GError **error)
{
    File *partner = &self->partner;
    gsize count = count_partner_rows(self);
    if ((partner->reader == NULL && !open_file(self, partner, error)) ||
        !attach_rows(frame, EFFCODE_PARTNER, partner->reader, &count, error))
        return FALSE;
    self->n_partner_rows += count;
    return self->options.partner_role == PARTNER_NOISE || self->n_partner_rows == self->n_rows ||
           refuse_partner(self, (double)self->n_partner_rows, (double)self->n_rows, error);
}

static gboolean check_partner_ends(const Source *self, GError **error)
{
    Reader *reader = self->partner.reader;
    if (reader == NULL || self->options.partner_role == PARTNER_NOISE)
        return TRUE;
    g_autoptr(GBytes) rest = reader->read_rows(reader, 1, error);
    return rest != NULL &&
           (g_bytes_get_size(rest) == 0 ||
            refuse_partner(self, fmax(reader->info.length, (double)self->n_rows + 1),
                           (double)self->n_rows, error));
}

static gboolean read_block(Source *self, Reader *reader, EffcodeFrame **frame, GError **error)
{
    g_autoptr(EffcodeFrame) block = effcode_frame_new(0, 0);
    gsize count = self->block_rows;
    if (!attach_rows(block, EFFCODE_SAMPLES, reader, &count, error))
        return FALSE;
    self->n_rows += count;
    if (count > 0 && self->partner.path != NULL && !attach_partner(self, block, error))
        return FALSE;
    *frame = count > 0 ? g_steal_pointer(&block) : NULL;
    return TRUE;
}

static gboolean read_file(Source *self, File *file, EffcodeFrame **frame, GError **error)
{
    Reader *reader = file->reader;
    const gboolean is_still = file->info.type == EFFCODE_SOURCE_STILLS;
    if (!(self->info.type == EFFCODE_SOURCE_SAMPLES ? read_block(self, reader, frame, error)
                                                    : reader->read_frame(reader, frame, error)))
        return FALSE;
    if (*frame == NULL) {
        g_clear_pointer(&file->reader, reader_free);
        return TRUE;
    }
    if (self->maker != NULL)
        ((EffcodeFeature *)(*frame)->features->pdata[0])->model = effcode_model_ref(self->maker);
    const gboolean is_first = self->n_frames++ == file->first_frame;
    (*frame)->after_a_gap = is_still ? self->options.frame_rate == 0 : is_first;
    return TRUE;
}

gboolean source_read(Source *self, EffcodeFrame **frame, GError **error)
{
    for (*frame = NULL; *frame == NULL;) {
        if (self->n_begun == 0 || get_file(self, self->n_begun - 1)->reader == NULL) {
            if (self->n_begun == self->files->len)
                return check_partner_ends(self, error);
            File *next = get_file(self, self->n_begun);
            if (next->reader == NULL && !open_file(self, next, error))
                return FALSE;
            next->first_frame = self->n_frames;
            self->n_begun++;
        }
        if (!read_file(self, get_file(self, self->n_begun - 1), frame, error))
            return FALSE;
    }
    return TRUE;
}

void source_rewind(Source *self)
{
    if (self->n_begun == 0)
        return;
    g_clear_pointer(&get_file(self, self->n_begun - 1)->reader, reader_free);
    g_clear_pointer(&self->partner.reader, reader_free);
    self->n_begun = 0;
    self->n_frames = self->n_rows = self->n_partner_rows = 0;
}
