#include "draw/heat-map.h"

#include "draw/axes.h"
#include "draw/theme.h"

void ec_draw_heat_map(cairo_t *cr, EcBox box, EffcodeMatrix values, const EcColourMap *map)
{
    if (values.rows == 0 || values.columns == 0)
        return;
    g_autoptr(cairo_surface_t) image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)values.columns, (int)values.rows);
    g_return_if_fail(cairo_surface_status(image) == CAIRO_STATUS_SUCCESS);

    EcColour *pixels = (EcColour *)cairo_image_surface_get_data(image);
    const gsize stride = cairo_image_surface_get_stride(image) / sizeof *pixels;
    for (gsize r = 0; r < values.rows; r++) {
        for (gsize c = 0; c < values.columns; c++)
            pixels[r * stride + c] = ec_colour_map_look_up(map, effcode_matrix_row(values, r)[c]);
    }
    cairo_surface_mark_dirty(image);

    cairo_save(cr);
    ec_trace_box(cr, box, ec_theme.radius);
    cairo_translate(cr, box.x, box.y);
    cairo_scale(cr, box.width / (double)values.columns, box.height / (double)values.rows);
    cairo_set_source_surface(cr, image, 0, 0);
    cairo_pattern_set_extend(cairo_get_source(cr), CAIRO_EXTEND_PAD);
    cairo_fill(cr);
    cairo_restore(cr);
}

void ec_draw_colour_bar(cairo_t *cr, EcBox box, const EcColourMap *map, const char *unit)
{
    float ramp[EC_COLOUR_MAP_SIZE];
    for (guint i = 0; i < EC_COLOUR_MAP_SIZE; i++)
        ramp[i] = map->high - (map->high - map->low) * ((float)i + 0.5F) / EC_COLOUR_MAP_SIZE;
    ec_draw_heat_map(cr, box, (EffcodeMatrix){ramp, EC_COLOUR_MAP_SIZE, 1, 1}, map);

    const double line = 2 * ec_theme.tick.size;
    g_autoptr(GArray) ticks = ec_ticks_linear(map->low, map->high, (guint)(box.height / line));
    ec_draw_axis(cr, box, EC_SIDE_RIGHT, ticks);
    ec_draw_text(cr, (EcBox){box.x, box.y - line - 4, 3 * line, line}, EC_ALIGN_LEFT, ec_theme.tick,
                 unit);
}
