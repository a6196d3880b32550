#include "patch-reader.h"

#include "console.h"
#include "input.h"

EffcodePatchSet *patches_read(Source *source, EffcodeBasisParams params, EffcodeTransfer transfer,
                              EffcodePatches *patches, GError **error)
{
    source_describe(source, &params.layer);
    g_autoptr(EffcodePatchSet) set = effcode_patch_set_new(&params, transfer);
    const char *const *files = source_get_files(source);
    for (gsize index = 0;; index++) {
        g_autoptr(EffcodeFrame) frame = NULL;
        if (!source_read(source, &frame, error))
            return NULL;
        if (frame == NULL)
            break;
        const char *name = input_name(files[source_find_file(source, index)]);
        if (!effcode_patch_set_takes(set, frame))
            console_warn("'%s' is too small for three patches side by side; it is left out", name);
        if (!effcode_patch_set_feed(set, frame, error)) {
            g_prefix_error(error, "'%s': ", name);
            return NULL;
        }
    }
    if (effcode_patch_set_get(set, patches, error))
        return g_steal_pointer(&set);
    g_prefix_error(error, "'%s'%s: ", input_name(files[0]),
                   files[1] != NULL ? " and the rest" : "");
    return NULL;
}
