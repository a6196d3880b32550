/* Reading pictures back. */
#pragma once

#include "draw/canvas.h"

static inline EcColour pixel_at(cairo_surface_t *picture, int x, int y)
{
    cairo_surface_flush(picture);
    const guint8 *row =
        cairo_image_surface_get_data(picture) + y * cairo_image_surface_get_stride(picture);
    return ((const EcColour *)row)[x] & 0xffffff;
}

/* How many pixels of `colour` lie from column `left` up to `right`. */
static inline int count_pixels(cairo_surface_t *picture, EcColour colour, int left, int right)
{
    int count = 0;
    for (int y = 0; y < cairo_image_surface_get_height(picture); y++) {
        for (int x = left; x < right; x++)
            count += pixel_at(picture, x, y) == colour;
    }
    return count;
}
