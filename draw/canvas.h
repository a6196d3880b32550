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

/* Less by `x` at the left and the right, and by `y` at the top and the foot. */
EcBox ec_box_inset(EcBox box, double x, double y);

/* Each takes a part off one side of `box`, and returns that part. */
EcBox ec_box_cut_top(EcBox *box, double height);
EcBox ec_box_cut_bottom(EcBox *box, double height);
EcBox ec_box_cut_left(EcBox *box, double width);

/* The largest box of that width / height in the middle of `box`. */
EcBox ec_box_fit(EcBox box, double aspect);

/* Cell `index` of a grid, counted along its rows. */
EcBox ec_box_cell(EcBox box, guint rows, guint columns, double gap, guint index);

/* The number of columns that makes `count` cells of that width / height largest. */
guint ec_box_choose_columns(EcBox box, guint count, double aspect);

/* Pixels a user unit. */
double ec_get_scale(cairo_t *cr);

/* In the target's pixels, rounded to whole ones. */
EcBox ec_box_to_pixels(cairo_t *cr, EcBox box);

/* From `a` at a share of 0 to `b` at 1. */
EcColour ec_colour_mix(EcColour a, EcColour b, double share);

void ec_set_colour(cairo_t *cr, EcColour colour);

/* Adds a box with rounded corners to the path. */
void ec_trace_box(cairo_t *cr, EcBox box, double radius);

/* With a radius of 0 it keeps to whole pixels, and covers at least one. */
void ec_fill_box(cairo_t *cr, EcBox box, double radius, EcColour colour);

/* Narrows the clip to the whole pixels of `box`. */
void ec_clip(cairo_t *cr, EcBox box);

GBytes *ec_picture_to_png(cairo_surface_t *picture);
