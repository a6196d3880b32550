/* Finding a layer's input in a frame, or else what makes it. */
#pragma once

#include "video/layer.h"

/* Whether the frame lacks an input that another layer could make. */
gboolean ec_layer_needs_prelude(const EffcodeLayer *self, const EffcodeFrame *frame);

/* That layer. It does not learn, as this one depends on what it is. */
EffcodeLayer *ec_layer_new_prelude(const EffcodeLayer *self, GError **error);

/* Gives a reference to the input, or NULL for a layer that reads the picture by itself. */
gboolean ec_layer_get_input(EffcodeLayer *self, const EffcodeFrame *frame, EffcodeFeature **input,
                            GError **error);
