#include <effcode/runtime.h>

#include "audio/elements.h"
#include "video/elements.h"

#define PACKAGE "effcode"

GST_DEBUG_CATEGORY(ec_debug);

static gboolean register_elements(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(ec_debug, PACKAGE, 0, "effcode's elements");
    GST_CAT_INFO(ec_debug, "using %s kernels", effcode_kernel_level());
    effcode_limit_blas_threads();
    return GST_ELEMENT_REGISTER(audioseparate, plugin) &&
           GST_ELEMENT_REGISTER(audiowhiten, plugin) && ec_register_video_elements(plugin);
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, effcode,
                  "Filters that are learned from the stream's own statistics", register_elements,
                  EFFCODE_VERSION, "GPL", PACKAGE, "Unknown package origin")
