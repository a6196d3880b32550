#include "draw/text.h"

#include <math.h>
#include <pango/pangocairo.h>

#define MOST_LINES 512    /* that are kept */
#define WIDEST_LINE 16384 /* pixels */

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

static cairo_surface_t *render_line(double width, EcTextStyle style, const char *text)
{
    g_autoptr(PangoLayout) layout = lay_out(width, style, text);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_MIDDLE);

    int columns = 0;
    int rows = 0;
    pango_layout_get_pixel_size(layout, &columns, &rows);
    cairo_surface_t *mask = cairo_image_surface_create(CAIRO_FORMAT_A8, columns, rows);
    g_autoptr(cairo_t) cr = cairo_create(mask);
    pango_cairo_show_layout(cr, layout);
    return mask;
}

/* The line as a mask in the target's pixels, which belongs to `cr`. */
static cairo_surface_t *get_line(cairo_t *cr, double width, EcTextStyle style, const char *text)
{
    static const cairo_user_data_key_t lines_key;
    GHashTable *lines = cairo_get_user_data(cr, &lines_key);
    if (lines == NULL) {
        lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                      (GDestroyNotify)cairo_surface_destroy);
        cairo_set_user_data(cr, &lines_key, lines, (cairo_destroy_func_t)g_hash_table_unref);
    }
    const int pixels = (int)fmin(round(width * ec_get_scale(cr)), WIDEST_LINE);
    style.size = fmax(round(style.size * ec_get_scale(cr)), 1);
    g_autofree char *key =
        g_strdup_printf("%d %d %d %s", pixels, (int)style.size, style.bold, text);
    cairo_surface_t *mask = g_hash_table_lookup(lines, key);
    if (mask == NULL) {
        if (g_hash_table_size(lines) >= MOST_LINES)
            g_hash_table_remove_all(lines);
        mask = render_line(pixels, style, text);
        g_hash_table_insert(lines, g_steal_pointer(&key), mask);
    }
    return mask;
}

double ec_draw_text(cairo_t *cr, EcBox box, EcAlign align, EcTextStyle style, const char *text)
{
    cairo_surface_t *mask = get_line(cr, box.width, style, text);
    const double width = cairo_image_surface_get_width(mask);
    const double height = cairo_image_surface_get_height(mask);
    const EcBox pixels = ec_box_to_pixels(cr, box);
    ec_set_colour(cr, style.colour);
    cairo_save(cr);
    cairo_identity_matrix(cr);
    cairo_mask_surface(cr, mask, round(pixels.x + (pixels.width - width) * align / EC_ALIGN_RIGHT),
                       round(pixels.y + (pixels.height - height) / 2));
    cairo_restore(cr);
    return width / ec_get_scale(cr);
}

double ec_measure_text(cairo_t *cr, EcTextStyle style, const char *text)
{
    return cairo_image_surface_get_width(get_line(cr, INFINITY, style, text)) / ec_get_scale(cr);
}

void ec_draw_paragraph(cairo_t *cr, EcBox box, EcTextStyle style, const char *text)
{
    g_autoptr(PangoLayout) layout = lay_out(box.width, style, text);
    ec_set_colour(cr, style.colour);
    cairo_move_to(cr, round(box.x), round(box.y));
    pango_cairo_show_layout(cr, layout);
    cairo_new_path(cr);
}

double ec_measure_paragraph(double width, EcTextStyle style, const char *text)
{
    g_autoptr(PangoLayout) layout = lay_out(width, style, text);
    int height = 0;
    pango_layout_get_pixel_size(layout, NULL, &height);
    return height;
}
