/* The look that all pictures share. */
#pragma once

#include "draw/text.h"

typedef struct {
    EcColour background;
    EcColour panel; /* behind a plot */
    EcColour rule;  /* ticks and grid lines */
    EcColour warning_panel;
    double radius; /* of a panel's corners */

    EcTextStyle title;
    EcTextStyle heading;
    EcTextStyle note;
    EcTextStyle tick;
    EcTextStyle warning;
} EcTheme;

extern const EcTheme ec_theme;

/* The colour that stands for one of several things. Neighbours differ most; they repeat after 8. */
EcColour ec_series_colour(guint index);

/* A title, and after it `caption` if that is not NULL and there is room for all of it. */
void ec_draw_heading(cairo_t *cr, EcBox box, const char *title, const char *caption);
