/* Text in any script. It is UTF-8 and never markup; bytes that are not valid show as U+FFFD. */
#pragma once

#include "draw/canvas.h"

typedef struct {
    double size;
    EcColour colour;
    gboolean bold;
} EcTextStyle;

typedef enum {
    EC_ALIGN_LEFT,
    EC_ALIGN_CENTRE,
    EC_ALIGN_RIGHT,
} EcAlign;

/* Draws one line, centred on the height of `box`, with an ellipsis if it is wider than the box.
 * Returns its width. `cr` keeps the lines that it drew lately, so to repeat one is cheap. */
double ec_draw_text(cairo_t *cr, EcBox box, EcAlign align, EcTextStyle style, const char *text);

/* The width that ec_draw_text() needs. */
double ec_measure_text(cairo_t *cr, EcTextStyle style, const char *text);

/* Draws lines wrapped to the width of `box`, from its top. */
void ec_draw_paragraph(cairo_t *cr, EcBox box, EcTextStyle style, const char *text);

/* The height that ec_draw_paragraph() needs. */
double ec_measure_paragraph(double width, EcTextStyle style, const char *text);
