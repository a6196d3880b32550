/* Sparse codes as strokes on the picture. A stroke has the place and orientation of the strongest
 * atom thereabouts, and the colour of the direction in which all the atoms there drift on balance:
 * a still edge is often coded by atoms that drift both ways. */
#pragma once

#include "draw/canvas.h"
#include "draw/code-history.h"

typedef struct EcCodeStrokes EcCodeStrokes;

/* For as long as the history keeps its shapes. */
EcCodeStrokes *ec_code_strokes_new(const EcCodeHistory *history);
void ec_code_strokes_free(EcCodeStrokes *self);

/* Takes in the history's newest frame. */
void ec_code_strokes_advance(EcCodeStrokes *self, const EcCodeHistory *history);

/* Draws them, and their key, over a frame of that size which fills `box`. */
void ec_code_strokes_draw(const EcCodeStrokes *self, cairo_t *cr, EcBox box, guint frame_width,
                          guint frame_height);
