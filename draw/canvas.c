#include "draw/canvas.h"

#include <math.h>

EcBox ec_box_inset(EcBox box, double x, double y)
{
    return (EcBox){box.x + x, box.y + y, fmax(box.width - 2 * x, 0), fmax(box.height - 2 * y, 0)};
}

EcBox ec_box_cut_top(EcBox *box, double height)
{
    const EcBox top = {box->x, box->y, box->width, fmin(height, box->height)};
    box->y += top.height;
    box->height -= top.height;
    return top;
}

EcBox ec_box_cut_bottom(EcBox *box, double height)
{
    height = fmin(height, box->height);
    box->height -= height;
    return (EcBox){box->x, box->y + box->height, box->width, height};
}

EcBox ec_box_cut_left(EcBox *box, double width)
{
    const EcBox left = {box->x, box->y, fmin(width, box->width), box->height};
    box->x += left.width;
    box->width -= left.width;
    return left;
}

EcBox ec_box_fit(EcBox box, double aspect)
{
    const double width = fmin(box.width, box.height * aspect);
    return ec_box_inset(box, (box.width - width) / 2, (box.height - width / aspect) / 2);
}

EcBox ec_box_cell(EcBox box, guint rows, guint columns, double gap, guint index)
{
    const double across = (box.width + gap) / columns;
    const double down = (box.height + gap) / rows;
    const guint row = index / columns;
    return (EcBox){box.x + across * (index % columns), box.y + down * row, fmax(across - gap, 0),
                   fmax(down - gap, 0)};
}

guint ec_box_choose_columns(EcBox box, guint count, double aspect)
{
    guint best = 1;
    double widest = 0;
    for (guint rows = 1; rows <= count; rows++) {
        const guint columns = (count + rows - 1) / rows;
        const double width = fmin(box.width / columns, box.height / rows * aspect);
        if (width > widest) {
            widest = width;
            best = columns;
        }
    }
    return best;
}

double ec_get_scale(cairo_t *cr)
{
    cairo_matrix_t matrix;
    cairo_get_matrix(cr, &matrix);
    return hypot(matrix.xx, matrix.yx);
}

EcBox ec_box_to_pixels(cairo_t *cr, EcBox box)
{
    double right = box.x + box.width;
    double bottom = box.y + box.height;
    cairo_user_to_device(cr, &box.x, &box.y);
    cairo_user_to_device(cr, &right, &bottom);
    return (EcBox){round(box.x), round(box.y), round(right) - round(box.x),
                   round(bottom) - round(box.y)};
}

static double part(EcColour colour, guint shift)
{
    return (colour >> shift) & 0xff;
}

EcColour ec_colour_mix(EcColour a, EcColour b, double share)
{
    EcColour mix = 0;
    for (guint shift = 0; shift < 24; shift += 8)
        mix |= (EcColour)rint((1 - share) * part(a, shift) + share * part(b, shift)) << shift;
    return mix;
}

void ec_set_colour(cairo_t *cr, EcColour colour)
{
    cairo_set_source_rgb(cr, part(colour, 16) / 255, part(colour, 8) / 255, part(colour, 0) / 255);
}

void ec_trace_box(cairo_t *cr, EcBox box, double radius)
{
    radius = fmin(radius, fmin(box.width, box.height) / 2);
    const double left = box.x + radius;
    const double right = box.x + box.width - radius;
    const double top = box.y + radius;
    const double bottom = box.y + box.height - radius;

    cairo_new_sub_path(cr);
    cairo_arc(cr, right, top, radius, -G_PI_2, 0);
    cairo_arc(cr, right, bottom, radius, 0, G_PI_2);
    cairo_arc(cr, left, bottom, radius, G_PI_2, G_PI);
    cairo_arc(cr, left, top, radius, G_PI, 3 * G_PI_2);
    cairo_close_path(cr);
}

static void trace_pixels(cairo_t *cr, EcBox box)
{
    if (!(box.width > 0 && box.height > 0))
        return;
    const EcBox pixels = ec_box_to_pixels(cr, box);
    cairo_save(cr);
    cairo_identity_matrix(cr);
    cairo_rectangle(cr, pixels.x, pixels.y, fmax(pixels.width, 1), fmax(pixels.height, 1));
    cairo_restore(cr);
}

void ec_fill_box(cairo_t *cr, EcBox box, double radius, EcColour colour)
{
    ec_set_colour(cr, colour);
    if (radius > 0)
        ec_trace_box(cr, box, radius);
    else
        trace_pixels(cr, box);
    cairo_fill(cr);
}

void ec_clip(cairo_t *cr, EcBox box)
{
    trace_pixels(cr, box);
    cairo_clip(cr);
}

static cairo_status_t append_bytes(void *bytes, const unsigned char *data, unsigned int length)
{
    g_byte_array_append(bytes, data, length);
    return CAIRO_STATUS_SUCCESS;
}

GBytes *ec_picture_to_png(cairo_surface_t *picture)
{
    GByteArray *bytes = g_byte_array_new();
    const cairo_status_t status = cairo_surface_write_to_png_stream(picture, append_bytes, bytes);
    if (status != CAIRO_STATUS_SUCCESS) /* out of memory, which GLib also treats so */
        g_error("cannot encode a picture: %s", cairo_status_to_string(status));
    return g_byte_array_free_to_bytes(bytes);
}
