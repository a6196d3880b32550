/* Ticks at round values, and axes that show them. */
#pragma once

#include "draw/canvas.h"

typedef struct {
    double place; /* from 0 at the left or the foot to 1 */
    char label[24];
} EcTick;

typedef enum {
    EC_SIDE_LEFT,
    EC_SIDE_RIGHT,
    EC_SIDE_BOTTOM,
} EcSide;

/* Each gives an array of EcTick with at most `max_steps` even steps, or none for an empty range. */
GArray *ec_ticks_linear(double low, double high, guint max_steps);
GArray *ec_ticks_log(double low, double high, guint max_steps); /* `low` is above 0 */
GArray *ec_ticks_time(double seconds, guint max_steps);

/* Ticks at round frequencies up to `top` Hz, at least `spacing` apart in place, on a scale where
 * `locate` gives each one's place. */
GArray *ec_ticks_frequency(double top, double spacing, double (*locate)(gconstpointer, double),
                           gconstpointer scale);

/* Draws marks and labels outside one side of `plot`. */
void ec_draw_axis(cairo_t *cr, EcBox plot, EcSide side, const GArray *ticks);

/* Draws an upright line across `plot` at each tick. */
void ec_draw_grid(cairo_t *cr, EcBox plot, const GArray *ticks);

/* "1:05" or "2:01:05", to the nearest second. */
char *ec_format_clock(double seconds);
