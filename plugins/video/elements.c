/* Every video element. A filter or an analyser is one row here; docs/video.md has what they share.
 *
 *     gst-launch-1.0 videotestsrc ! videowhiten ! videoconvert ! autovideosink */
#include "video/elements.h"

#include "video/layer-element.h"
#include "video/meta.h"

static const EcLayerElementInfo layers[] = {
    {"videowhiten", "whiten", .title = "Video whitener", .is_light = TRUE},
    {"sparsecode", "sparse", .title = "Sparse coder"},
    {"variancecode", "variance", .title = "Variance coder"},
    {"bilinearcode", "bilinear", .title = "Bilinear coder"},
    {"sparsedenoise", "denoise", .title = "Video denoiser"},
    {"patchbasis", "basis", .title = "Patch basis"},
    {"scenestats", "stats", .title = "Scene statistics", .is_light = TRUE},
    {"scenesynth", "synth", .title = "Scene synthesiser"},
    {"slowfeatures", "slow", .title = "Slow feature analyser"},
    {"stereocca", "cca", .title = "Canonical correlation of two views", .is_light = TRUE},
};

gboolean ec_register_video_elements(GstPlugin *plugin)
{
    ec_meta_register();
    gboolean registered =
        GST_ELEMENT_REGISTER(featuresink, plugin) && GST_ELEMENT_REGISTER(featureview, plugin);
    for (gsize i = 0; i < G_N_ELEMENTS(layers); i++)
        registered &= ec_layer_element_register(plugin, &layers[i]);
    return registered;
}
