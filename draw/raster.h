/* Writing straight to the pixels of an image surface, which is many times faster than Cairo's
 * filters. It knows nothing of Cairo's clip. */
#pragma once

#include "draw/canvas.h"

#define EC_OPAQUE 0xff000000U

/* A view. A pixel is an EcColour; where it is to be blended, its top byte is its opacity. */
typedef struct {
    guint32 *data;
    gsize rows;
    gsize columns;
    gsize stride; /* pixels */
} EcRaster;

static inline guint32 *ec_raster_row(EcRaster self, gsize row)
{
    return self.data + row * self.stride;
}

/* From `a` at a weight of 0 to `b` at 256, in each of the four bytes. */
static inline guint32 ec_pixel_mix(guint32 a, guint32 b, guint weight)
{
    const guint32 mask = 0x00ff00ff;
    const guint32 even = (a & mask) * (256 - weight) + (b & mask) * weight;
    const guint32 odd = (a >> 8 & mask) * (256 - weight) + (b >> 8 & mask) * weight;
    return (even >> 8 & mask) | (odd & ~mask);
}

/* The part of the target that is under `box`. It may have no rows. */
EcRaster ec_raster_of_box(cairo_t *cr, EcBox box);

/* A part of a raster, which must lie within it. */
EcRaster ec_raster_crop(EcRaster self, gsize top, gsize left, gsize rows, gsize columns);

void ec_raster_fill(EcRaster self, EcColour colour);

/* Paints `outside` over what lies beyond corners of this radius in pixels. */
void ec_raster_round_corners(EcRaster self, double radius, EcColour outside);

typedef struct {
    float x;
    float y;
} EcPoint;

/* Blends in a line with round ends, in pixels. What lies outside the raster is left out. */
void ec_raster_stroke(EcRaster self, EcPoint from, EcPoint to, float width, guint32 tint);

/* Which samples lie along one side of a raster. Sample i reaches from i to i + 1. */
typedef struct {
    double start;
    double end;
} EcExtent;

typedef enum {
    EC_STRETCH_SMOOTH = 1 << 0, /* else samples are blocks with soft edges */
    EC_STRETCH_BLEND = 1 << 1,  /* by the samples' opacity */
} EcStretchFlags;

/* Enlarges `from` over `to`. Past its edges the last samples repeat. */
void ec_raster_stretch(EcRaster to, EcRaster from, EcExtent down, EcExtent across,
                       EcStretchFlags flags);
