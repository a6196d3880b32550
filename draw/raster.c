#include "draw/raster.h"

#include <math.h>

EcRaster ec_raster_of_box(cairo_t *cr, EcBox box)
{
    cairo_surface_t *target = cairo_get_target(cr);
    cairo_surface_flush(target);
    const EcRaster whole = {(guint32 *)cairo_image_surface_get_data(target),
                            cairo_image_surface_get_height(target),
                            cairo_image_surface_get_width(target),
                            cairo_image_surface_get_stride(target) / sizeof(guint32)};
    box = ec_box_to_pixels(cr, box);
    const double top = fmax(box.y, 0);
    const double left = fmax(box.x, 0);
    const double rows = fmin(box.y + box.height, (double)whole.rows) - top;
    const double columns = fmin(box.x + box.width, (double)whole.columns) - left;
    if (!(rows > 0 && columns > 0 && isfinite(box.height + box.width)))
        return (EcRaster){0};
    cairo_surface_mark_dirty(target);
    return ec_raster_crop(whole, (gsize)top, (gsize)left, (gsize)rows, (gsize)columns);
}

EcRaster ec_raster_crop(EcRaster self, gsize top, gsize left, gsize rows, gsize columns)
{
    return (EcRaster){ec_raster_row(self, top) + left, rows, columns, self.stride};
}

void ec_raster_fill(EcRaster self, EcColour colour)
{
    for (gsize r = 0; r < self.rows; r++) {
        guint32 *row = ec_raster_row(self, r);
        for (gsize c = 0; c < self.columns; c++)
            row[c] = colour;
    }
}

void ec_raster_round_corners(EcRaster self, double radius, EcColour outside)
{
    const gsize reach = MIN((gsize)ceil(radius), MIN(self.rows, self.columns) / 2);
    for (gsize r = 0; r < reach; r++) {
        for (gsize c = 0; c < reach; c++) {
            const double y = radius - (double)r - 0.5;
            const double x = radius - (double)c - 0.5;
            const double beyond = sqrt(x * x + y * y) - radius + 0.5;
            for (guint corner = 0; corner < 4 && beyond > 0; corner++) {
                guint32 *pixel = ec_raster_row(self, corner & 1 ? r : self.rows - 1 - r) +
                                 (corner & 2 ? c : self.columns - 1 - c);
                *pixel = ec_pixel_mix(*pixel, outside, (guint)(256 * MIN(beyond, 1)));
            }
        }
    }
}

static inline float to_share(float value)
{
    value = value > 0 ? value : 0;
    return value < 1 ? value : 1;
}

/* The first of `n` pixels whose middle is not before `place`. */
static int find_pixel(float place, gsize n)
{
    return place > 0 ? (int)MIN(place + 0.5F, (float)n) : 0;
}

void ec_raster_stroke(EcRaster self, EcPoint from, EcPoint to, float width, guint32 tint)
{
    const float reach = width / 2 + 0.5F; /* to the middle of a pixel that is just touched */
    const float dx = to.x - from.x;
    const float dy = fabsf(to.y - from.y) > 1e-3F ? to.y - from.y : 1e-3F;
    const float length_squared = dx * dx + dy * dy;
    const float slope = dx / dy;
    const float spread = reach * sqrtf(length_squared) / fabsf(dy); /* along a row */
    const float left = MIN(from.x, to.x) - reach;
    const float right = MAX(from.x, to.x) + reach;
    const float opacity = (float)(tint >> 24) * (256.0F / 255);
    const float inverse = 1 / length_squared;

    const int bottom = find_pixel(MAX(from.y, to.y) + reach, self.rows);
    for (int r = find_pixel(MIN(from.y, to.y) - reach, self.rows); r < bottom; r++) {
        guint32 *row = ec_raster_row(self, r);
        const float y = (float)r + 0.5F - from.y;
        const float middle = from.x + slope * y;
        const int end = find_pixel(MIN(middle + spread, right), self.columns);
        for (int c = find_pixel(MAX(middle - spread, left), self.columns); c < end; c++) {
            const float x = (float)c + 0.5F - from.x;
            const float along = to_share((x * dx + y * dy) * inverse);
            const float off_x = x - along * dx;
            const float off_y = y - along * dy;
            const float cover = to_share(reach - sqrtf(off_x * off_x + off_y * off_y));
            row[c] = ec_pixel_mix(row[c], tint, (guint)(int)(cover * opacity));
        }
    }
}

/* A pixel is a mix of two samples. */
typedef struct {
    guint first;
    guint second;
    guint weight; /* of the second, out of 256 */
} Tap;

static void design_taps(Tap *taps, gsize n_pixels, gsize n_samples, EcExtent extent,
                        gboolean smooth)
{
    const double step = (extent.end - extent.start) / (double)n_pixels;
    const double steepness = smooth ? 1 : MAX(1 / step, 1);
    for (gsize i = 0; i < n_pixels; i++) {
        const double centre = extent.start + ((double)i + 0.5) * step - 0.5;
        const double place = CLAMP(centre, 0, (double)n_samples - 1);
        const guint first = (guint)place;
        const double share = (place - first - 0.5) * steepness + 0.5;
        taps[i] =
            (Tap){first, MIN(first + 1, n_samples - 1), (guint)(256 * CLAMP(share, 0, 1) + 0.25)};
    }
}

static void widen(guint32 *restrict to, const guint32 *restrict from, const Tap *taps, gsize n)
{
    for (gsize i = 0; i < n; i++)
        to[i] = ec_pixel_mix(from[taps[i].first], from[taps[i].second], taps[i].weight);
}

static void mix_rows(guint8 *restrict to, const guint8 *a, const guint8 *b, guint16 weight,
                     gsize n_bytes)
{
    for (gsize i = 0; i < n_bytes; i++)
        to[i] = (guint16)(a[i] * (256 - weight) + b[i] * weight) >> 8;
}

static void blend_row(guint32 *restrict to, const guint32 *restrict from, gsize n)
{
    for (gsize i = 0; i < n; i++)
        to[i] = ec_pixel_mix(to[i], from[i], (from[i] >> 24) + (from[i] >> 31));
}

void ec_raster_stretch(EcRaster to, EcRaster from, EcExtent down, EcExtent across,
                       EcStretchFlags flags)
{
    if (to.rows == 0 || to.columns == 0)
        return;
    g_autofree Tap *row_taps = g_new(Tap, to.rows + to.columns);
    Tap *column_taps = row_taps + to.rows;
    design_taps(row_taps, to.rows, from.rows, down, flags & EC_STRETCH_SMOOTH);
    design_taps(column_taps, to.columns, from.columns, across, flags & EC_STRETCH_SMOOTH);

    /* Two widened rows, each kept by the parity of its number, and one for their mix. */
    g_autofree guint32 *scratch = g_new(guint32, 3 * to.columns);
    guint held[2] = {G_MAXUINT, G_MAXUINT};
    for (gsize r = 0; r < to.rows; r++) {
        const guint needed[2] = {row_taps[r].first, row_taps[r].second};
        guint32 *wide[2];
        for (guint i = 0; i < 2; i++) {
            wide[i] = scratch + needed[i] % 2 * to.columns;
            if (held[needed[i] % 2] != needed[i])
                widen(wide[i], ec_raster_row(from, needed[i]), column_taps, to.columns);
            held[needed[i] % 2] = needed[i];
        }
        guint32 *mixed = flags & EC_STRETCH_BLEND ? scratch + 2 * to.columns : ec_raster_row(to, r);
        mix_rows((guint8 *)mixed, (guint8 *)wide[0], (guint8 *)wide[1], row_taps[r].weight,
                 to.columns * sizeof *mixed);
        if (flags & EC_STRETCH_BLEND)
            blend_row(ec_raster_row(to, r), mixed, to.columns);
    }
}
