#include "draw/text.h"

#include <math.h>
#include <pango/pangocairo.h>

static PangoLayout *lay_out(double width, EcTextStyle style, const char *text)
{
    PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY); /* the screen is unknown */
    pango_cairo_context_set_font_options(context, options);
    cairo_font_options_destroy(options);

    g_autoptr(PangoFontDescription) font = pango_font_description_from_string("Sans");
    pango_font_description_set_absolute_size(font, style.size * PANGO_SCALE);
    pango_font_description_set_weight(font, style.bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);

    g_autofree char *valid = g_utf8_make_valid(text, -1);
    PangoLayout *layout = pango_layout_new(context);
    g_object_unref(context);
    pango_layout_set_font_description(layout, font);
    pango_layout_set_auto_dir(layout, FALSE); /* right-to-left text keeps to its place */
    pango_layout_set_width(layout, pango_units_from_double(fmax(width, 0)));
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    pango_layout_set_text(layout, valid, -1);
    return layout;
}

static void show(cairo_t *cr, PangoLayout *layout, double x, double y, EcColour colour)
{
    ec_set_colour(cr, colour);
    cairo_move_to(cr, round(x), round(y));
    pango_cairo_show_layout(cr, layout);
    cairo_new_path(cr);
}

double ec_draw_text(cairo_t *cr, EcBox box, EcAlign align, EcTextStyle style, const char *text)
{
    g_autoptr(PangoLayout) layout = lay_out(box.width, style, text);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_MIDDLE);

    int width = 0;
    int height = 0;
    pango_layout_get_pixel_size(layout, &width, &height);
    show(cr, layout, box.x + (box.width - width) * align / EC_ALIGN_RIGHT,
         box.y + (box.height - height) / 2, style.colour);
    return width;
}

void ec_draw_paragraph(cairo_t *cr, EcBox box, EcTextStyle style, const char *text)
{
    g_autoptr(PangoLayout) layout = lay_out(box.width, style, text);
    show(cr, layout, box.x, box.y, style.colour);
}

double ec_measure_paragraph(double width, EcTextStyle style, const char *text)
{
    g_autoptr(PangoLayout) layout = lay_out(width, style, text);
    int height = 0;
    pango_layout_get_pixel_size(layout, NULL, &height);
    return height;
}
