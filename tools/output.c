#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"

struct Outputs {
    GHashTable *inputs; /* what identify() gives for each */
    GHashTable *places; /* the paths of the files */
    gboolean force;
    GPtrArray *files; /* of Output */
};

/* What to remove unless the work is committed, newest first, so that files go before their folder.
 * A signal handler walks it on any thread, so it only grows. */
typedef struct Litter {
    struct Litter *next;
    char *path;
} Litter;

static _Atomic(Litter *) litter;
/* Set by whichever comes first, a signal or the commit. */
static atomic_flag fate_sealed = ATOMIC_FLAG_INIT;

/* Takes `path`. */
static void add_litter(char *path)
{
    Litter *item = g_new(Litter, 1);
    item->next = litter;
    item->path = path;
    litter = item;
}

static void remove_litter(void)
{
    for (const Litter *item = litter; item != NULL; item = item->next) {
        if (unlink(item->path) != 0)
            rmdir(item->path);
    }
}

static void on_signal(int number)
{
    if (atomic_flag_test_and_set(&fate_sealed))
        return;
    remove_litter();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void catch_signals(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (signal(endings[i], on_signal) == SIG_IGN)
            (void)signal(endings[i], SIG_IGN); /* as under nohup */
    }
    (void)signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead */
}

static void output_free(gpointer data)
{
    Output *output = data;
    g_free(output->name);
    g_free(output->path);
    g_free(output);
}

/* The same for every name of a file. NULL if there is none. */
static char *identify(const char *name, gboolean is_input)
{
    struct stat file;
    const int result =
        is_input && g_str_equal(name, "-") ? fstat(STDIN_FILENO, &file) : stat(name, &file);
    return result == 0 ? g_strdup_printf("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino)
                       : NULL;
}

void outputs_spare(Outputs *self, const char *input)
{
    char *identity = identify(input, TRUE);
    if (identity != NULL)
        g_hash_table_add(self->inputs, identity);
}

Outputs *outputs_new(const char *const *inputs, gboolean force)
{
    Outputs *self = g_new(Outputs, 1);
    *self = (Outputs){.inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      .force = force,
                      .files = g_ptr_array_new_with_free_func(output_free)};
    for (; *inputs != NULL; inputs++)
        outputs_spare(self, *inputs);
    catch_signals();
    return self;
}

void outputs_free(Outputs *self)
{
    remove_litter(); /* after a commit the drafts are gone, and the folders are not empty */
    g_ptr_array_unref(self->files);
    g_hash_table_unref(self->places);
    g_hash_table_unref(self->inputs);
    g_free(self);
}

static gboolean fail(const char *name, int code, GError **error)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot write '%s': %s", name,
                code == ENOENT ? "its folder does not exist" : g_strerror(code));
    return FALSE;
}

static gboolean output_fail(const Output *output, int code, GError **error)
{
    return fail(output->name, code, error);
}

gboolean outputs_add_folder(Outputs *self G_GNUC_UNUSED, const char *name, GError **error)
{
    for (const char *end = name; *end != '\0';) {
        end = strchrnul(end + 1, G_DIR_SEPARATOR);
        g_autofree char *folder = g_strndup(name, end - name);
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            continue;
        if (g_mkdir(folder, 0777) != 0)
            return fail(name, errno == EEXIST ? ENOTDIR : errno, error);
        add_litter(g_steal_pointer(&folder));
    }
    return TRUE;
}

/* One spelling for all the names of a place, whether or not a file is there. */
static char *resolve(const char *name)
{
    char path[PATH_MAX];
    if (realpath(name, path) != NULL)
        return g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(name);
    g_autofree char *base = g_path_get_basename(name);
    return g_build_filename(realpath(folder, path) != NULL ? path : folder, base, NULL);
}

gboolean outputs_is_input(const Outputs *self, const char *name)
{
    g_autofree char *identity = identify(name, FALSE);
    return identity != NULL && g_hash_table_contains(self->inputs, identity);
}

static gboolean claim_place(Outputs *self, const Output *output, GError **error)
{
    return g_hash_table_add(self->places, g_strdup(output->path)) ||
           options_refuse(error, "'%s' is named for two outputs", output->name);
}

static gboolean check_place(const Outputs *self, const Output *output, GError **error)
{
    struct stat existing;
    if (stat(output->path, &existing) != 0)
        return errno == ENOENT || output_fail(output, errno, error);

    const char *objection = output->may_replace ? NULL : "exists; --force replaces it";
    if (!S_ISREG(existing.st_mode))
        objection = "is not a regular file; choose another name";
    if (outputs_is_input(self, output->path))
        objection = "is an input; choose another name for the output";
    if (objection != NULL)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST, "'%s' %s", output->name, objection);
    return objection == NULL;
}

gboolean outputs_check(const Outputs *self, const char *name, GError **error)
{
    const Output output = {.name = (char *)name, .path = (char *)name, .may_replace = self->force};
    return check_place(self, &output, error);
}

void output_rename(Output *output, const char *name)
{
    g_free(output->name);
    g_free(output->path);
    output->name = g_strdup(name);
    output->path = resolve(name);
}

gboolean output_restart(Output *output, GError **error)
{
    if (output->draft != NULL)
        g_unlink(output->draft);

    g_autofree char *folder = g_path_get_dirname(output->path);
    output->draft = g_build_filename(folder, ".effcode-XXXXXX", NULL);
    add_litter(output->draft);

    /* A draft is no more readable than the file that it will replace. */
    struct stat existing;
    const mode_t mode = stat(output->path, &existing) == 0 ? existing.st_mode & 0777 : 0666;
    const int fd = g_mkstemp_full(output->draft, O_WRONLY, (int)(mode | S_IRUSR | S_IWUSR));
    return fd >= 0 ? g_close(fd, error) : output_fail(output, errno, error);
}

Output *outputs_add(Outputs *self, const char *name, const char *updates, GError **error)
{
    g_autofree char *updated = updates != NULL ? resolve(updates) : NULL;
    Output *output = g_new0(Output, 1);
    output_rename(output, name);
    output->may_replace = self->force || g_strcmp0(output->path, updated) == 0;
    g_ptr_array_add(self->files, output);
    return claim_place(self, output, error) && check_place(self, output, error) &&
                   output_restart(output, error)
               ? output
               : NULL;
}

gboolean output_check(const Output *output, gboolean is_written, GError **error)
{
    if (is_written || error == NULL)
        return is_written;
    /* The library's messages name the draft, and end with the cause. */
    const char *cause = g_strrstr((*error)->message, ": ");
    if ((*error)->domain == G_FILE_ERROR && cause != NULL)
        memmove((*error)->message, cause + 2, strlen(cause + 2) + 1);
    g_prefix_error(error, "cannot write '%s': ", output->name);
    return FALSE;
}

gboolean output_write(const Output *output, GBytes *contents, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(contents, &size);
    return output_check(output,
                        g_file_set_contents_full(output->draft, data, (gssize)size,
                                                 G_FILE_SET_CONTENTS_NONE, 0666, error),
                        error);
}

void outputs_drop(Outputs *self, Output *output)
{
    g_ptr_array_remove(self->files, output);
}

/* A draft that replaces a file is on the disk first, so that a power cut leaves one of the two. */
static gboolean secure(const Output *output, GError **error)
{
    struct stat existing;
    if (stat(output->path, &existing) != 0)
        return TRUE;
    const int fd = g_open(output->draft, O_WRONLY, 0);
    if (fd < 0)
        return output_fail(output, errno, error);
    (void)fchmod(fd, existing.st_mode & 0777); /* not every file system has modes */
    const gboolean synced = fsync(fd) == 0 || output_fail(output, errno, error);
    close(fd);
    return synced;
}

gboolean outputs_commit(Outputs *self, GError **error)
{
    g_hash_table_remove_all(self->places); /* some may have been renamed or dropped */
    for (guint i = 0; i < self->files->len; i++) {
        const Output *output = self->files->pdata[i];
        if (!claim_place(self, output, error) || !check_place(self, output, error) ||
            !secure(output, error))
            return FALSE;
    }
    if (atomic_flag_test_and_set(&fate_sealed))
        pause(); /* a handler on another thread is ending the process */

    for (guint i = 0; i < self->files->len; i++) {
        const Output *output = self->files->pdata[i];
        if (g_rename(output->draft, output->path) != 0)
            return output_fail(output, errno, error);
    }
    return TRUE;
}
