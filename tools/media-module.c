#include "media-module.h"

#include <dlfcn.h>

#include "commands.h"

/* It lies beside the command in a build, and among the libraries once it is installed. */
static gpointer open_module(gpointer error)
{
    g_autofree char *command = g_file_read_link("/proc/self/exe", error);
    if (command == NULL)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(command);
    g_autofree char *built = g_build_filename(folder, MEDIA_MODULE, NULL);
    g_autofree char *installed = g_build_filename(folder, MEDIA_MODULE_DIR, MEDIA_MODULE, NULL);
    void *module = dlopen(g_file_test(built, G_FILE_TEST_EXISTS) ? built : installed, RTLD_LAZY);
    const MediaModule *(*start)(void) = module != NULL ? dlsym(module, "media_module_start") : NULL;
    if (start == NULL)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, dlerror());
    return start != NULL ? (gpointer)start() : NULL;
}

const MediaModule *media_module_load(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    static GError *failure;
    const MediaModule *module = g_once(&once, open_module, &failure);
    if (module == NULL)
        g_propagate_prefixed_error(error, g_error_copy(failure), "cannot read or write media: ");
    return module;
}

gboolean separate_command(int argc, char **argv, GError **error)
{
    const MediaModule *module = media_module_load(error);
    return module != NULL && module->separate(argc, argv, error);
}

gboolean filter_command(int argc, char **argv, GError **error)
{
    const MediaModule *module = media_module_load(error);
    return module != NULL && module->filter(argc, argv, error);
}
