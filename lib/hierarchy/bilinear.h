/* The two classes of the kind "bilinear". */
#pragma once

#include <effcode/bilinear-coder.h>

#include "video/layer.h"

extern const EcLayerClass ec_bilinear_frames_class;
extern const EcLayerClass ec_bilinear_samples_class;

static inline EffcodeBilinearCoderParams *ec_get_bilinear_params(const EffcodeLayer *layer)
{
    return (EffcodeBilinearCoderParams *)layer->params;
}

/* The "weights" of a model of samples. NULL for one of frames. */
const EffcodeTensor *ec_find_bilinear_weights(const EffcodeModel *model);
