#include "draw/canvas.h"

#include <math.h>

static double part(EcColour colour, guint shift)
{
    return (colour >> shift) & 0xff;
}

EcColour ec_colour_mix(EcColour a, EcColour b, double share)
{
    EcColour mix = 0;
    for (guint shift = 0; shift < 24; shift += 8)
        mix |= (EcColour)lround((1 - share) * part(a, shift) + share * part(b, shift)) << shift;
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

void ec_fill_box(cairo_t *cr, EcBox box, double radius, EcColour colour)
{
    ec_set_colour(cr, colour);
    ec_trace_box(cr, box, radius);
    cairo_fill(cr);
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
