/* Numbers, large, each with a label. */
#pragma once

#include <effcode/feature.h>

#include "draw/canvas.h"

typedef struct {
    const char *label;
    char value[32];
} EcReadout;

/* `value` to that many decimals and then `unit`, or a dash if it is not finite. */
EcReadout ec_readout(const char *label, double value, int decimals, const char *unit);

/* A grid of tiles, or in a low box one line. Where room is short, the last are left out. */
void ec_draw_readouts(cairo_t *cr, EcBox box, const EcReadout *readouts, guint count);

/* A number of any type from a feature's notes, or NaN. */
double ec_read_note(const EffcodeFeature *feature, const char *key);
