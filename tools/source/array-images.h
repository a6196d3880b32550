/* Arrays of images, which say nothing of their scale, nor whether they are images at all. */
#pragma once

#include "source/source.h"

/* What a few entries, spread over an array, are like. */
typedef struct {
    double peak;       /* the largest magnitude */
    gboolean is_light; /* the mean is well above zero, as it is not after a filter */
    gboolean is_movie; /* most entries are much like the next */
} Glimpse;

gboolean glimpse_array(Glimpse *self, EffcodeNpy *array, GError **error);

/* The value that stands for white. */
double guess_white(EffcodeNpyType type, double peak);

/* A frame from floats, [rows, columns, 1, 3 or 4], of which a fourth channel is left out. The
 * picture has 8 bits for bytes with white at 255. Otherwise it has 16, and the exact values are
 * attached as "pixels". */
EffcodeFrame *frame_from_image(GBytes *values, EffcodeLayout layout, const StoredImages *stored,
                               gint64 time);
