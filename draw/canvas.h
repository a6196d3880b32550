/* Colours, boxes and pictures: what all drawing is made of. Lengths are in Cairo's user units. */
#pragma once

#include <cairo.h>
#include <glib.h>

/* 0xRRGGBB in sRGB, as a pixel of CAIRO_FORMAT_RGB24 is. */
typedef guint32 EcColour;

typedef struct {
    double x; /* left */
    double y; /* top */
    double width;
    double height;
} EcBox;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cairo_t, cairo_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cairo_surface_t, cairo_surface_destroy)

/* From `a` at a share of 0 to `b` at 1. */
EcColour ec_colour_mix(EcColour a, EcColour b, double share);

void ec_set_colour(cairo_t *cr, EcColour colour);

/* Adds a box with rounded corners to the path. */
void ec_trace_box(cairo_t *cr, EcBox box, double radius);

void ec_fill_box(cairo_t *cr, EcBox box, double radius, EcColour colour);

GBytes *ec_picture_to_png(cairo_surface_t *picture);
