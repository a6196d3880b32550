/* Lines, histograms and scatters, with axes and a legend. */
#pragma once

#include "draw/canvas.h"

typedef enum {
    EC_MARK_LINE,
    EC_MARK_DASHES,
    EC_MARK_BARS,
    EC_MARK_DOTS,
} EcMark;

/* Points that are not finite, or not positive on a log scale, are left out. */
typedef struct {
    const char *label; /* in the legend, or NULL */
    EcColour colour;
    EcMark mark;
    /* NULL spreads the points over the scale: from end to end, or for bars as even bins. */
    const float *x;
    const float *y;
    gsize count;
} EcSeries;

typedef struct {
    double low; /* if they are equal, the scale fits the series */
    double high;
    gboolean log;
    gboolean bare;     /* without ticks */
    gboolean whole;    /* with ticks only at whole numbers */
    const char *label; /* or NULL */
} EcScale;

typedef struct {
    EcScale x;
    EcScale y;
} EcPlot;

/* Keeps everything within `box`, and returns the part of it that the scales span. */
EcBox ec_draw_plot(cairo_t *cr, EcBox box, EcPlot plot, const EcSeries *series, guint n_series);
