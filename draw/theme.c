#include "draw/theme.h"

const EcTheme ec_theme = {
    .background = 0x14161d,
    .panel = 0x1e222c,
    .rule = 0x434a5a,
    .warning_panel = 0x3a2d12,
    .radius = 5,
    .title = {.size = 28, .colour = 0xf4f6fa, .bold = TRUE},
    .heading = {.size = 17, .colour = 0xe6e9f0, .bold = TRUE},
    .note = {.size = 16, .colour = 0x9ba4b5},
    .tick = {.size = 14, .colour = 0x9ba4b5},
    .warning = {.size = 16, .colour = 0xffd27a},
};

EcColour ec_series_colour(guint index)
{
    static const EcColour colours[] = {0x56b9f2, 0xf6a94a, 0x5fd39b, 0xf27e9d,
                                       0xb49bf7, 0xe5dc62, 0x5fd8dc, 0xcfa58b};
    return colours[index % G_N_ELEMENTS(colours)];
}

void ec_draw_heading(cairo_t *cr, EcBox box, const char *title, const char *caption)
{
    EcTextStyle style = ec_theme.heading;
    const double room = 0.95 * box.width / ec_measure_text(cr, style, title);
    style.size *= CLAMP(room, 0.7, 1); /* smaller, before it is cut short */
    const double width = ec_draw_text(cr, box, EC_ALIGN_LEFT, style, title);
    ec_box_cut_left(&box, width + 0.6 * ec_theme.heading.size);
    box.y += 1; /* onto the title's baseline */
    if (caption != NULL && ec_measure_text(cr, ec_theme.tick, caption) < box.width)
        ec_draw_text(cr, box, EC_ALIGN_LEFT, ec_theme.tick, caption);
}
