/* Images, frames and maps in a box, fast enough for every frame. Each fills all of its box, which
 * ec_box_fit() can shape first. The target must be an image surface. */
#pragma once

#include <effcode/frame.h>

#include "draw/colour-map.h"
#include "draw/downscaler.h"

/* The brightness of a picture that something is to be drawn over. */
#define EC_BACKDROP 0.45F

/* Row 0 is at the top. Samples that are enlarged a great deal show as blocks. */
void ec_draw_image(cairo_t *cr, EcBox box, EffcodeMatrix values, const EcColourMap *map);

/* For a white image of about unit variance: zero is mid-grey, and shrinking does not fade it. */
void ec_draw_whitened(cairo_t *cr, EcBox box, EcRows image);

/* `values` is [rows, columns * 3] of red, green and blue, from `low` for none to `high`. */
void ec_draw_colour_image(cairo_t *cr, EcBox box, EffcodeMatrix values, float low, float high);

/* The frame as it came in: its picture, or if a filter has replaced that, its luma. */
void ec_draw_input(cairo_t *cr, EcBox box, const EffcodeFrame *frame);

/* The same in grey, with white at `brightness`. */
void ec_draw_backdrop(cairo_t *cr, EcBox box, const EffcodeFrame *frame, float brightness);

/* Lays a colour for each tile of `feature` over the frame that is in `box`. `tints` is [rows,
 * columns] of 0xAARRGGBB, where AA is the opacity. */
void ec_draw_tints(cairo_t *cr, EcBox box, const EffcodeFeature *feature, const guint32 *tints,
                   gboolean smooth);

/* The same for a value for each tile. Zero is clear, and the map's far end has `opacity`. */
void ec_draw_overlay(cairo_t *cr, EcBox box, const EffcodeFeature *feature, EffcodeMatrix values,
                     const EcColourMap *map, double opacity);
