#include "draw/mosaic.h"

#include <math.h>

#include "draw/raster.h"
#include "draw/theme.h"

#define LEAST_PITCH 7    /* pixels from one tile to the next */
#define GAP_SHARE 0.08   /* of that pitch */
#define PAGE_PITCH 150.0 /* the most on a page */
#define PAGE_ASPECT 1.6  /* of a grid that has many tiles */
#define DIM 0x464c5a
#define GLOW 0xffc060
#define GLOW_BOOST 0.9 /* the gain that full light adds */

static float find_peak(const float *values, gsize n)
{
    /* The bits of magnitudes are in the same order as their values, and integers vectorise. */
    gint32 most = 0;
    for (gsize i = 0; i < n; i++) {
        gint32 bits;
        memcpy(&bits, values + i, sizeof bits);
        most = MAX(most, bits & G_MAXINT32);
    }
    float peak;
    memcpy(&peak, &most, sizeof peak);
    return peak;
}

static void colour_tile(const EcMosaic *self, guint index, guint32 *colours)
{
    const gsize n = (gsize)self->height * self->width;
    const guint channels = MAX(self->channels, 1);
    const float *all = effcode_matrix_row(self->tiles, index);
    const gsize frame =
        (self->frame + (self->is_staggered ? index : 0)) % (self->tiles.columns / (n * channels));
    const float *values = all + frame * n * channels;
    const float peak = fmaxf(find_peak(all, self->tiles.columns), 1e-30F);
    const float gain = 127.49F / peak;
    for (gsize i = 0; i < n; i++) {
        colours[i] = 0;
        for (guint c = 0; c < channels; c++)
            colours[i] = colours[i] << 8 | (guint8)(gint32)(128 + gain * values[i * channels + c]);
        if (channels == 1)
            colours[i] = self->map != NULL ? self->map->colours[colours[i]] : colours[i] * 0x010101;
    }
    if (self->light == NULL)
        return;
    /* The lamp goes from dim, through white at half its light, to warm. */
    const double light = CLAMP(self->light[index], 0, 1);
    const EcColour lamp = ec_colour_mix(ec_colour_mix(DIM, 0xffffff, fmin(2 * light, 1)), GLOW,
                                        fmax(2 * light - 1, 0));
    const guint32 boost = (guint32)(256 + 256 * GLOW_BOOST * fmax(2 * light - 1, 0));
    for (gsize i = 0; i < n; i++) {
        guint32 lit = 0;
        for (guint shift = 0; shift < 24; shift += 8)
            lit |= MIN((colours[i] >> shift & 0xff) * ((lamp >> shift & 0xff) * boost) >> 16, 255)
                   << shift;
        colours[i] = lit;
    }
}

EcBox ec_draw_mosaic(cairo_t *cr, EcBox box, const EcMosaic *mosaic)
{
    const gsize n_pixels = (gsize)mosaic->height * mosaic->width;
    g_return_val_if_fail(
        (mosaic->frame + 1) * n_pixels * MAX(mosaic->channels, 1) <= mosaic->tiles.columns, box);
    const EcRaster raster = ec_raster_of_box(cr, box);
    const guint count =
        MIN(mosaic->tiles.rows, (raster.rows / LEAST_PITCH) * (raster.columns / LEAST_PITCH));
    if (count == 0 || n_pixels == 0)
        return box;

    const double aspect = (double)mosaic->width / mosaic->height;
    const guint columns =
        mosaic->columns > 0 ? mosaic->columns : ec_box_choose_columns(box, count, aspect);
    const guint rows = (count + columns - 1) / columns;
    const double room = fmin((double)raster.columns / columns / aspect, (double)raster.rows / rows);
    const gsize down = (gsize)room;
    const gsize across = (gsize)(room * aspect);
    const gsize gap = (gsize)fmax(round(GAP_SHARE * (double)MIN(down, across)), 1);
    const gsize side_gap = MAX(gap, (gsize)(GAP_SHARE / 2 * (double)across));
    if (MIN(down, across) <= gap)
        return box;
    const gsize top = (raster.rows - rows * down + gap) / 2;
    const gsize left = (raster.columns - columns * across + side_gap) / 2;

    g_autofree guint32 *colours = g_new(guint32, n_pixels);
    for (guint i = 0; i < count; i++) {
        colour_tile(mosaic, mosaic->order != NULL ? mosaic->order[i] : i, colours);
        ec_raster_stretch(ec_raster_crop(raster, top + i / columns * down,
                                         left + i % columns * across, down - gap,
                                         across - side_gap),
                          (EcRaster){colours, mosaic->height, mosaic->width, mosaic->width},
                          (EcExtent){0, mosaic->height}, (EcExtent){0, mosaic->width}, 0);
    }
    const double scale = ec_get_scale(cr);
    return ec_box_inset(box, ((double)left - (double)gap / 2) / scale,
                        ((double)top - (double)gap / 2) / scale);
}

double ec_mosaic_choose_height(const EcMosaic *mosaic, double width)
{
    const double count = (double)MAX(mosaic->tiles.rows, 1);
    const double aspect = (double)MAX(mosaic->width, 1) / MAX(mosaic->height, 1);
    const double columns =
        mosaic->columns > 0 ? mosaic->columns : ceil(sqrt(count * PAGE_ASPECT / aspect));
    const double pitch = fmin(width / columns / aspect, PAGE_PITCH);
    const double across =
        mosaic->columns > 0 ? columns : fmax(floor(width / pitch / aspect + 0.01), 1);
    return fmin(ceil(count / across) * pitch + 2 * ec_theme.radius, 2 * width);
}
