/* Matrices as fields of colour. */
#pragma once

#include <effcode/matrix.h>

#include "draw/colour-map.h"

/* Stretches `values` over `box`, with row 0 at the top. */
void ec_draw_heat_map(cairo_t *cr, EcBox box, EffcodeMatrix values, const EcColourMap *map);

/* An upright key to `map`, with its values to the right and `unit` above. */
void ec_draw_colour_bar(cairo_t *cr, EcBox box, const EcColourMap *map, const char *unit);
