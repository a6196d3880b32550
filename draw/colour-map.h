/* Colours for magnitudes, signed values and angles. */
#pragma once

#include "draw/canvas.h"

#define EC_COLOUR_MAP_SIZE 256

typedef struct {
    EcColour colours[EC_COLOUR_MAP_SIZE];
    float low; /* the values at the two ends */
    float high;
} EcColourMap;

/* From black through purple and orange to pale yellow, ever lighter, so that it reads in grey too.
 * `low` is below `high`. */
EcColourMap ec_colour_map_heat(float low, float high);

/* From black to white. */
EcColourMap ec_colour_map_grey(float low, float high);

/* For signed values up to `reach`: blue below zero and orange above, with zero nearly black. */
EcColourMap ec_colour_map_diverging(float reach);

/* A colour for an angle in radians. All are about as light as each other. */
EcColour ec_colour_of_angle(double angle);

/* Values past an end take its colour, and NaN the lowest. */
static inline EcColour ec_colour_map_look_up(const EcColourMap *map, float value)
{
    const float index = (value - map->low) / (map->high - map->low) * EC_COLOUR_MAP_SIZE;
    return map->colours[index > 0 ? (guint)MIN(index, EC_COLOUR_MAP_SIZE - 1) : 0];
}
