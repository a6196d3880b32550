/* Turns decoded frames, whose format may change at any time, into floats of one rate and shape. */
#pragma once

#include "media/media.h"

typedef struct Converter Converter;

Converter *converter_new(guint rate, guint n_channels);
void converter_free(Converter *self);

/* Adds a frame. Returns 0 or an FFmpeg error. While their number is
 * right, channels keep their order whatever their layout; another number is remixed. */
int converter_add(Converter *self, const AVFrame *frame);

/* Adds what the resampler still holds. */
void converter_drain(Converter *self);

/* Takes up to [max_frames, n_channels], and returns how many frames that was. */
gsize converter_take(Converter *self, float *frames, gsize max_frames);
