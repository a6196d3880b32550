#include "draw/colour-map.h"

#include <math.h>

/* `place` runs from 0 at the first stop to 1 at the last. */
static EcColour interpolate(const EcColour *stops, guint n_stops, double place)
{
    place *= n_stops - 1;
    const guint step = MIN((guint)place, n_stops - 2);
    return ec_colour_mix(stops[step], stops[step + 1], place - step);
}

static EcColourMap spread(const EcColour *stops, guint n_stops, float low, float high)
{
    EcColourMap map = {.low = low, .high = high};
    for (guint i = 0; i < EC_COLOUR_MAP_SIZE; i++)
        map.colours[i] = interpolate(stops, n_stops, (double)i / (EC_COLOUR_MAP_SIZE - 1));
    return map;
}

EcColourMap ec_colour_map_heat(float low, float high)
{
    /* Even steps along Smith and van der Walt's "magma", which is in the public domain. */
    static const EcColour stops[] = {0x000004, 0x140e36, 0x3b0f70, 0x641a80, 0x8c2981, 0xb73779,
                                     0xde4968, 0xf7705c, 0xfe9f6d, 0xfecf92, 0xfcfdbf};
    return spread(stops, G_N_ELEMENTS(stops), low, high);
}

EcColourMap ec_colour_map_grey(float low, float high)
{
    EcColourMap map = {.low = low, .high = high};
    for (guint i = 0; i < EC_COLOUR_MAP_SIZE; i++)
        map.colours[i] = i * 0x010101;
    return map;
}

EcColourMap ec_colour_map_diverging(float reach)
{
    static const EcColour stops[] = {0xc4e8ff, 0x4aa8ee, 0x245a96, 0x15171d,
                                     0x93481c, 0xf0953a, 0xffe6b0};
    return spread(stops, G_N_ELEMENTS(stops), -reach, reach);
}

EcColour ec_colour_of_angle(double angle)
{
    static const EcColour stops[] = {0xff6b6b, 0xffa53d, 0xe8e04a, 0x62dd6e, 0x3fdcd4,
                                     0x52aaff, 0xa98bff, 0xf772d8, 0xff6b6b};
    const double turns = isfinite(angle) ? angle / (2 * G_PI) : 0;
    return interpolate(stops, G_N_ELEMENTS(stops), turns - floor(turns));
}
