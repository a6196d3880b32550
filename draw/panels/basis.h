/* Filters and basis functions, for experiments as well as models. */
#pragma once

#include <effcode/basis.h>

#include "draw/canvas.h"

/* A mosaic of the rows, which are grey or colour patches of this shape. */
void ec_draw_patches(cairo_t *cr, EcBox box, EffcodeMatrix64 rows, EffcodePatchShape shape);
