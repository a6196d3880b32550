#include "draw/image.h"

#include <effcode/image.h>
#include <math.h>

#include "draw/raster.h"

#define BLOCKY_SCALE 4      /* pixels a sample, from which on samples are not smoothed */
#define WHITENED_REACH 4.5F /* standard deviations from mid-grey to white */
#define PROBED_ROWS 3

/* An image is coloured at the smaller of its own size and the box's, and then enlarged. */
typedef struct {
    EcRaster target;
    EcRaster colours;
} Easel;

static gboolean set_up(Easel *self, cairo_t *cr, EcBox box, gsize rows, gsize columns)
{
    self->target = self->colours = ec_raster_of_box(cr, box);
    rows = MIN(rows, self->target.rows);
    columns = MIN(columns, self->target.columns);
    if (rows == 0 || columns == 0)
        return FALSE;
    if (rows < self->target.rows || columns < self->target.columns)
        self->colours = (EcRaster){g_new(guint32, rows * columns), rows, columns, columns};
    return TRUE;
}

static void finish(Easel *self)
{
    const EcRaster from = self->colours;
    if (from.data == self->target.data)
        return;
    ec_raster_stretch(self->target, from, (EcExtent){0, (double)from.rows},
                      (EcExtent){0, (double)from.columns},
                      self->target.rows < BLOCKY_SCALE * from.rows ? EC_STRETCH_SMOOTH : 0);
    g_free(from.data);
}

/* Allocates `values` at the size of the easel's colours. */
static EffcodeMatrix resize(const Easel *easel, EffcodeMatrix values)
{
    const EffcodeMatrix resized = effcode_matrix_new(easel->colours.rows, easel->colours.columns);
    if (resized.rows == values.rows && resized.columns == values.columns)
        effcode_matrix_copy(resized, values);
    else
        effcode_resample(resized, values);
    return resized;
}

static inline guint32 to_byte(float level)
{
    level = level > 0 ? level : 0;
    return (guint32)(gint32)(level < 255 ? level : 255);
}

void ec_draw_image(cairo_t *cr, EcBox box, EffcodeMatrix values, const EcColourMap *map)
{
    Easel easel;
    if (!set_up(&easel, cr, box, values.rows, values.columns))
        return;
    g_auto(EffcodeMatrix) resized = resize(&easel, values);
    const float gain = EC_COLOUR_MAP_SIZE / (map->high - map->low);
    for (gsize r = 0; r < resized.rows; r++) {
        const float *from = effcode_matrix_row(resized, r);
        guint32 *to = ec_raster_row(easel.colours, r);
        for (gsize c = 0; c < resized.columns; c++)
            to[c] = to_byte((from[c] - map->low) * gain);
        for (gsize c = 0; c < resized.columns; c++)
            to[c] = map->colours[to[c]];
    }
    finish(&easel);
}

void ec_draw_whitened(cairo_t *cr, EcBox box, EffcodeMatrix values)
{
    const double scale = ec_box_to_pixels(cr, box).width / (double)values.columns;
    const float reach = WHITENED_REACH * (float)CLAMP(scale, 0.1, 1);
    const EcColourMap map = ec_colour_map_grey(-reach, reach);
    ec_draw_image(cr, box, values, &map);
}

/* Red, green and blue are each `mixing` times the three planes and a 1. Frees the planes. */
static void paint_planes(Easel *easel, EffcodeMatrix planes[3], const float mixing[3][4])
{
    for (gsize r = 0; r < easel->colours.rows; r++) {
        const float *a = effcode_matrix_row(planes[0], r);
        const float *b = effcode_matrix_row(planes[1], r);
        const float *c = effcode_matrix_row(planes[2], r);
        guint32 *to = ec_raster_row(easel->colours, r);
        for (gsize x = 0; x < easel->colours.columns; x++) {
            guint32 pixel = 0;
            for (guint i = 0; i < 3; i++) {
                const float *m = mixing[i];
                pixel = pixel << 8 |
                        to_byte(255 * (m[0] * a[x] + m[1] * b[x] + m[2] * c[x] + m[3]) + 0.5F);
            }
            to[x] = pixel;
        }
    }
    for (guint i = 0; i < 3; i++)
        effcode_matrix_clear(&planes[i]);
    finish(easel);
}

void ec_draw_colour_image(cairo_t *cr, EcBox box, EffcodeMatrix values, float low, float high)
{
    Easel easel;
    if (!set_up(&easel, cr, box, values.rows, values.columns / 3))
        return;
    g_auto(EffcodeMatrix) plane = effcode_matrix_new(values.rows, values.columns / 3);
    EffcodeMatrix planes[3];
    for (guint i = 0; i < 3; i++) {
        for (gsize r = 0; r < plane.rows; r++) {
            for (gsize c = 0; c < plane.columns; c++)
                effcode_matrix_row(plane, r)[c] = effcode_matrix_row(values, r)[3 * c + i];
        }
        planes[i] = resize(&easel, plane);
    }
    const float gain = 1 / (high - low);
    const float offset = -low * gain;
    paint_planes(
        &easel, planes,
        (const float[3][4]){{gain, 0, 0, offset}, {0, gain, 0, offset}, {0, 0, gain, offset}});
}

static void draw_colour_picture(cairo_t *cr, EcBox box, const EffcodePicture *picture)
{
    Easel easel;
    if (!set_up(&easel, cr, box, picture->components[0].rows, picture->components[0].columns))
        return;
    EffcodeMatrix planes[3];
    for (guint i = 0; i < 3; i++) {
        g_auto(EffcodeMatrix) plane =
            effcode_matrix_new(picture->components[i].rows, picture->components[i].columns);
        effcode_picture_read(picture, i, 0, plane);
        planes[i] = resize(&easel, plane);
    }
    const float red = picture->red_share > 0 ? picture->red_share : 0.299F;
    const float blue = picture->blue_share > 0 ? picture->blue_share : 0.114F;
    const float green = 1 - red - blue;
    const float from_yuv[3][4] = {{1, 0, 2 * (1 - red)},
                                  {1, -2 * (1 - blue) * blue / green, -2 * (1 - red) * red / green},
                                  {1, 2 * (1 - blue), 0}};
    static const float from_rgb[3][4] = {{1}, {0, 1}, {0, 0, 1}};
    paint_planes(&easel, planes, picture->colours == EFFCODE_COLOURS_YUV ? from_yuv : from_rgb);
}

static const EffcodeFeature *find_luma(const EffcodeFrame *frame)
{
    const EffcodeFeature *luma = effcode_frame_find(frame, EFFCODE_LUMA);
    return luma != NULL && luma->layout.channels == 1 ? luma : NULL;
}

/* A layer that whitens for its own use attaches the luma too, but leaves the picture alone. */
static gboolean is_replaced(const EffcodeFrame *frame)
{
    const EffcodeFeature *luma = find_luma(frame);
    if (luma == NULL || luma->layout.rows != frame->height || luma->layout.columns != frame->width)
        return FALSE;
    g_auto(EffcodeMatrix) row = effcode_matrix_new(1, frame->width);
    float difference = 0;
    for (gsize i = 1; i <= PROBED_ROWS; i++) {
        const gsize r = frame->height * i / (PROBED_ROWS + 1);
        effcode_picture_read_luma(&frame->picture, r, row);
        for (gsize c = 0; c < row.columns; c++)
            difference += fabsf(row.data[c] - luma->data[r * row.columns + c]);
    }
    /* A change of format on the way may have moved each sample by a level or two. */
    return difference > 3.0F / 255 * PROBED_ROWS * (float)row.columns;
}

void ec_draw_input(cairo_t *cr, EcBox box, const EffcodeFrame *frame)
{
    if (effcode_picture_count_components(&frame->picture) == 3 && !is_replaced(frame))
        draw_colour_picture(cr, box, &frame->picture);
    else
        ec_draw_backdrop(cr, box, frame, 1);
}

void ec_draw_backdrop(cairo_t *cr, EcBox box, const EffcodeFrame *frame, float brightness)
{
    const EcColourMap map = ec_colour_map_grey(0, 1 / brightness);
    const EffcodeFeature *luma = find_luma(frame);
    if (luma != NULL) {
        ec_draw_image(cr, box, effcode_feature_as_image(luma), &map);
    } else if (frame->picture.colours != EFFCODE_COLOURS_NONE) {
        g_auto(EffcodeMatrix) grey = effcode_matrix_new(frame->height, frame->width);
        effcode_picture_read_luma(&frame->picture, 0, grey);
        ec_draw_image(cr, box, grey, &map);
    }
}

/* A tile's colour lies round its middle, however far the tiles overlap. */
static EcExtent get_extent(guint pixels, guint tile, guint step)
{
    step = MAX(step, 1);
    const double start = 0.5 - 0.5 * tile / step;
    return (EcExtent){start, start + (double)pixels / step};
}

void ec_draw_tints(cairo_t *cr, EcBox box, const EffcodeFeature *feature, const guint32 *tints,
                   gboolean smooth)
{
    const EffcodeLayout layout = feature->layout;
    ec_raster_stretch(ec_raster_of_box(cr, box),
                      (EcRaster){(guint32 *)tints, layout.rows, layout.columns, layout.columns},
                      get_extent(feature->frame_height, layout.tile_height, layout.step_y),
                      get_extent(feature->frame_width, layout.tile_width, layout.step_x),
                      EC_STRETCH_BLEND | (smooth ? EC_STRETCH_SMOOTH : 0));
}

void ec_draw_overlay(cairo_t *cr, EcBox box, const EffcodeFeature *feature, EffcodeMatrix values,
                     const EcColourMap *map, double opacity)
{
    g_return_if_fail(values.rows == feature->layout.rows &&
                     values.columns == feature->layout.columns);
    const float reach = fmaxf(fabsf(map->low), fabsf(map->high));
    g_autofree guint32 *tints = g_new(guint32, values.rows * values.columns);
    for (gsize r = 0; r < values.rows; r++) {
        for (gsize c = 0; c < values.columns; c++) {
            const float value = effcode_matrix_row(values, r)[c];
            const float strength = sqrtf(MIN(fabsf(value) / reach, 1));
            tints[r * values.columns + c] =
                to_byte(255 * (float)opacity * strength) << 24 | ec_colour_map_look_up(map, value);
        }
    }
    ec_draw_tints(cr, box, feature, tints, TRUE);
}
