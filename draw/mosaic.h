/* Filters or atoms side by side. Each is scaled to its own peak, with zero as mid-grey. */
#pragma once

#include <effcode/matrix.h>

#include "draw/colour-map.h"

typedef struct {
    EffcodeMatrix tiles; /* a row for each, which holds [frames, height, width, channels] */
    guint height;
    guint width;

    /* The rest may be left at zero. */
    guint channels;         /* 3 for red, green and blue */
    guint frame;            /* the one to show; the peak is that of all of them */
    gboolean is_staggered;  /* each tile is a frame ahead of the one before, and they wrap round */
    guint columns;          /* of the grid; by default what makes the tiles largest */
    const guint *order;     /* the row of `tiles` for each place */
    const float *light;     /* for each row of `tiles`, from 0 for dim to 1 for glowing */
    const EcColourMap *map; /* instead of grey, with its ends at the peak either way */
} EcMosaic;

/* Centres the grid in `box`, and returns the box that it takes. If there are too many tiles to
 * make out, the first are shown. */
EcBox ec_draw_mosaic(cairo_t *cr, EcBox box, const EcMosaic *mosaic);

/* A height that suits a mosaic of this width on a page. */
double ec_mosaic_choose_height(const EcMosaic *mosaic, double width);
