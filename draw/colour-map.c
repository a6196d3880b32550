#include "draw/colour-map.h"

EcColourMap ec_colour_map_heat(float low, float high)
{
    /* Even steps along Smith and van der Walt's "magma", which is in the public domain. */
    static const EcColour stops[] = {0x000004, 0x140e36, 0x3b0f70, 0x641a80, 0x8c2981, 0xb73779,
                                     0xde4968, 0xf7705c, 0xfe9f6d, 0xfecf92, 0xfcfdbf};
    const guint n_steps = G_N_ELEMENTS(stops) - 1;

    EcColourMap map = {.low = low, .high = high};
    for (guint i = 0; i < EC_COLOUR_MAP_SIZE; i++) {
        const double place = (double)i * n_steps / (EC_COLOUR_MAP_SIZE - 1);
        const guint step = MIN((guint)place, n_steps - 1);
        map.colours[i] = ec_colour_mix(stops[step], stops[step + 1], place - step);
    }
    return map;
}
