#include "kinds.h"

static const EffcodeLayerKind *const kinds[] = {
    &ec_video_whitener_kind,
    &ec_sparse_coder_kind,
    &ec_variance_coder_kind,
    &ec_bilinear_coder_kind,
    &ec_denoiser_kind,
    &ec_scene_stats_kind,
    &ec_scene_synth_kind,
    &ec_slow_kind,
    &ec_cca_kind,
    &ec_lda_kind,
    &ec_basis_kind,
    NULL,
};

const EffcodeLayerKind *const *effcode_layer_kinds(void)
{
    return kinds;
}
