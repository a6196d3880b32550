/* Every kind of layer. Each is defined beside its mathematics. */
#pragma once

#include <effcode/layer.h>

extern const EffcodeLayerKind ec_video_whitener_kind;
extern const EffcodeLayerKind ec_sparse_coder_kind;
extern const EffcodeLayerKind ec_variance_coder_kind;
extern const EffcodeLayerKind ec_bilinear_coder_kind;
extern const EffcodeLayerKind ec_denoiser_kind;
extern const EffcodeLayerKind ec_scene_stats_kind;
extern const EffcodeLayerKind ec_scene_synth_kind;
extern const EffcodeLayerKind ec_slow_kind;
extern const EffcodeLayerKind ec_cca_kind;
extern const EffcodeLayerKind ec_lda_kind;
extern const EffcodeLayerKind ec_basis_kind;
