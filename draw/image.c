#include "draw/image.h"

#include <math.h>

#include "draw/raster.h"

#define BLOCKY_SCALE 4      /* pixels a sample, from which on samples are not smoothed */
#define WHITENED_REACH 4.5F /* standard deviations from mid-grey to white */
#define PIXELS_A_LINE 16    /* of the cache */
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

static inline guint32 to_byte(float level)
{
    level = level > 0 ? level : 0;
    return (guint32)(gint32)(level < 255 ? level : 255);
}

/* Colours the image by `map`, or if that is NULL in grey from `low` to `high`. */
static void paint_plane(cairo_t *cr, EcBox box, EcRows image, float low, float high,
                        const EcColourMap *map)
{
    Easel easel;
    if (!set_up(&easel, cr, box, image.rows, image.columns))
        return;
    const EcRaster colours = easel.colours;
    g_autoptr(EcDownscaler) downscaler = ec_downscaler_new(image, colours.rows, colours.columns);
    const float gain = EC_COLOUR_MAP_SIZE / (high - low);
    for (gsize r = 0; r < colours.rows; r++) {
        guint32 *to = ec_raster_row(colours, r);
        /* Rows of a box are too short for the hardware to see them coming. */
        for (gsize c = 0; c < colours.columns; c += PIXELS_A_LINE)
            __builtin_prefetch(to + c, 1);
        const float *from = ec_downscaler_next(downscaler);
        for (gsize c = 0; c < colours.columns; c++) {
            const guint32 level = to_byte((from[c] - low) * gain);
            to[c] = level << 16 | level << 8 | level;
        }
        for (gsize c = 0; c < colours.columns && map != NULL; c++)
            to[c] = map->colours[to[c] & 0xff];
    }
    finish(&easel);
}

void ec_draw_image(cairo_t *cr, EcBox box, EffcodeMatrix values, const EcColourMap *map)
{
    paint_plane(cr, box, ec_rows_of_matrix(&values), map->low, map->high, map);
}

void ec_draw_whitened(cairo_t *cr, EcBox box, EcRows image)
{
    /* The mean of n samples of white noise is weaker by sqrt(n), and an edge by less. */
    const double scale = ec_box_to_pixels(cr, box).width / (double)image.columns;
    const float reach = WHITENED_REACH * (float)pow(CLAMP(scale, 0.01, 1), 0.6);
    paint_plane(cr, box, image, -reach, reach, NULL);
}

/* Red, green and blue are each `mixing` times the three planes and a 1. */
static void paint_planes(cairo_t *cr, EcBox box, const EcRows planes[3], const float mixing[3][4])
{
    Easel easel;
    if (!set_up(&easel, cr, box, planes[0].rows, planes[0].columns))
        return;
    const EcRaster colours = easel.colours;
    EcDownscaler *downscalers[3];
    float m[3][4];
    for (guint i = 0; i < 3; i++) {
        downscalers[i] = ec_downscaler_new(planes[i], colours.rows, colours.columns);
        for (guint j = 0; j < 4; j++)
            m[i][j] = 255 * mixing[i][j] + (j == 3 ? 0.5F : 0);
    }
    for (gsize r = 0; r < colours.rows; r++) {
        const float *a = ec_downscaler_next(downscalers[0]);
        const float *b = ec_downscaler_next(downscalers[1]);
        const float *c = ec_downscaler_next(downscalers[2]);
        guint32 *to = ec_raster_row(colours, r);
        for (gsize x = 0; x < colours.columns; x++) {
            guint32 pixel = 0;
            for (guint i = 0; i < 3; i++)
                pixel = pixel << 8 |
                        to_byte(m[i][0] * a[x] + m[i][1] * b[x] + m[i][2] * c[x] + m[i][3]);
            to[x] = pixel;
        }
    }
    for (guint i = 0; i < 3; i++)
        ec_downscaler_free(downscalers[i]);
    finish(&easel);
}

/* `data` is a matrix that starts at the channel's first value. */
static const float *get_channel_row(gconstpointer data, gsize row, float *scratch)
{
    const EffcodeMatrix *values = data;
    for (gsize c = 0; 3 * c < values->columns; c++)
        scratch[c] = effcode_matrix_row(*values, row)[3 * c];
    return scratch;
}

void ec_draw_colour_image(cairo_t *cr, EcBox box, EffcodeMatrix values, float low, float high)
{
    if (values.columns < 3)
        return;
    EffcodeMatrix channels[3];
    EcRows planes[3];
    for (guint i = 0; i < 3; i++) {
        channels[i] = effcode_matrix_columns(values, i, values.columns / 3 * 3 - 2);
        planes[i] = (EcRows){values.rows, values.columns / 3, get_channel_row, &channels[i]};
    }
    const float gain = 1 / (high - low);
    const float offset = -low * gain;
    const float mixing[3][4] = {{gain, 0, 0, offset}, {0, gain, 0, offset}, {0, 0, gain, offset}};
    paint_planes(cr, box, planes, mixing);
}

typedef struct {
    const EffcodePicture *picture;
    guint index;
} Component;

static const float *get_component_row(gconstpointer data, gsize row, float *scratch)
{
    const Component *component = data;
    const gsize columns = component->picture->components[component->index].columns;
    effcode_picture_read(component->picture, component->index, row,
                         (EffcodeMatrix){scratch, 1, columns, columns});
    return scratch;
}

static const float *get_luma_row(gconstpointer data, gsize row, float *scratch)
{
    const EffcodePicture *picture = data;
    const gsize columns = picture->components[0].columns;
    effcode_picture_read_luma(picture, row, (EffcodeMatrix){scratch, 1, columns, columns});
    return scratch;
}

static void draw_colour_picture(cairo_t *cr, EcBox box, const EffcodePicture *picture)
{
    Component components[3];
    EcRows planes[3];
    for (guint i = 0; i < 3; i++) {
        components[i] = (Component){picture, i};
        planes[i] = (EcRows){picture->components[i].rows, picture->components[i].columns,
                             get_component_row, &components[i]};
    }
    float shares[3];
    effcode_picture_get_shares(picture, shares);
    const float red = shares[0], green = shares[1], blue = shares[2];
    const float from_yuv[3][4] = {{1, 0, 2 * (1 - red)},
                                  {1, -2 * (1 - blue) * blue / green, -2 * (1 - red) * red / green},
                                  {1, 2 * (1 - blue), 0}};
    static const float from_rgb[3][4] = {{1}, {0, 1}, {0, 0, 1}};
    paint_planes(cr, box, planes, picture->colours == EFFCODE_COLOURS_YUV ? from_yuv : from_rgb);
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
    const EffcodeFeature *luma = find_luma(frame);
    if (luma != NULL) {
        const EffcodeMatrix image = effcode_feature_as_image(luma);
        paint_plane(cr, box, ec_rows_of_matrix(&image), 0, 1 / brightness, NULL);
    } else if (frame->picture.colours != EFFCODE_COLOURS_NONE) {
        const EcRows image = {frame->height, frame->width, get_luma_row, &frame->picture};
        paint_plane(cr, box, image, 0, 1 / brightness, NULL);
    } else {
        ec_raster_fill(ec_raster_of_box(cr, box), 0);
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
