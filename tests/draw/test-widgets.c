/* What panels are drawn with. */
#include <math.h>

#include "draw/axes.h"
#include "draw/gabor-fit.h"
#include "draw/image.h"
#include "draw/layout.h"
#include "draw/mosaic.h"
#include "draw/plot.h"
#include "draw/raster.h"
#include "pixels.h"

#define SIDE 120
#define WHOLE ((EcBox){0, 0, SIDE, SIDE})
#define RED 0xff0000

static cairo_t *new_canvas(void)
{
    g_autoptr(cairo_surface_t) image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, SIDE, SIDE);
    return cairo_create(image);
}

static EcColour colour_at(cairo_t *cr, double x, double y)
{
    return pixel_at(cairo_get_target(cr), (int)x, (int)y);
}

/* The mean over a grid that is as fine as both sizes' product. */
static double mean_over(EffcodeMatrix from, gsize rows, gsize columns, gsize r, gsize c)
{
    double sum = 0;
    for (gsize y = r * from.rows; y < (r + 1) * from.rows; y++) {
        for (gsize x = c * from.columns; x < (c + 1) * from.columns; x++)
            sum += effcode_matrix_row(from, y / rows)[x / columns];
    }
    return sum / (double)(from.rows * from.columns);
}

static void test_downscaler(void)
{
    static const gsize sizes[][2] = {{1, 1},   {2, 3},  {5, 11}, {12, 22},
                                     {13, 23}, {13, 7}, {20, 30}};
    g_auto(EffcodeMatrix) from = effcode_matrix_new(13, 23);
    for (gsize i = 0; i < from.rows * from.stride; i++)
        from.data[i] = sinf((float)(i * i));
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const gsize rows = sizes[i][0];
        const gsize columns = sizes[i][1];
        g_autoptr(EcDownscaler) downscaler =
            ec_downscaler_new(ec_rows_of_matrix(&from), rows, columns);
        for (gsize r = 0; r < rows; r++) {
            const float *row = ec_downscaler_next(downscaler);
            for (gsize c = 0; c < columns; c++)
                g_assert_cmpfloat_with_epsilon(row[c], mean_over(from, rows, columns, r, c), 1e-5);
        }
    }
}

static void test_images(void)
{
    g_autoptr(cairo_t) cr = new_canvas();
    cairo_scale(cr, 2, 2);
    const EcColourMap map = ec_colour_map_diverging(1);
    ec_draw_image(cr, (EcBox){10, 10, 20, 20}, (EffcodeMatrix){(float[]){-9, 9, 0, 1}, 2, 2, 2},
                  &map);
    g_assert_cmphex(colour_at(cr, 20, 20), ==, map.colours[0]);
    g_assert_cmphex(colour_at(cr, 59, 20), ==, map.colours[255]);
    g_assert_cmphex(colour_at(cr, 20, 59), ==, map.colours[128]);
    g_assert_cmpint(count_pixels(cairo_get_target(cr), 0, 0, SIDE), ==, SIDE * SIDE - 40 * 40);

    /* Partly off the surface. */
    ec_draw_colour_image(cr, (EcBox){40, -5, 40, 20}, (EffcodeMatrix){(float[]){1, -1, 0}, 1, 3, 3},
                         -1, 1);
    g_assert_cmphex(colour_at(cr, SIDE - 1, 0), ==, 0xff0080);
}

static void test_input(void)
{
    guint8 planes[] = {81, 81, 81, 81, 90, 240}; /* BT.601's red */
    g_autoptr(EffcodeFrame) frame = effcode_frame_new(2, 2);
    frame->picture = (EffcodePicture){
        .colours = EFFCODE_COLOURS_YUV,
        .depth = 8,
        .limited = TRUE,
        .components = {{planes, 2, 2, 2, 1}, {planes + 4, 1, 1, 1, 1}, {planes + 5, 1, 1, 1, 1}},
    };
    EffcodeFeature *luma =
        effcode_feature_new(EFFCODE_LUMA, effcode_layout_of_pixels(2, 2, 1), NULL);
    effcode_picture_read_luma(&frame->picture, 0, effcode_feature_as_image(luma));
    effcode_frame_attach(frame, luma);

    g_autoptr(cairo_t) cr = new_canvas();
    ec_draw_input(cr, WHOLE, frame);
    g_assert_cmphex(colour_at(cr, 5, 5) | 0x010000, ==, RED);
    memset(planes, 128, sizeof planes); /* as a filter would */
    ec_draw_input(cr, WHOLE, frame);
    g_assert_cmphex(colour_at(cr, 5, 5), ==, 0x4b4b4b);
}

static void test_tints(void)
{
    /* Tiles of 4 pixels, 2 apart: the second's colour lies from pixel 3 to 5. */
    g_autoptr(EffcodeFeature) feature = effcode_feature_new(
        "map", effcode_layout_of_tiles(effcode_layout_of_pixels(10, 4, 1), 4, 2, 1), NULL);
    feature->frame_width = 10;
    feature->frame_height = 4;
    g_autoptr(cairo_t) cr = new_canvas();
    ec_fill_box(cr, WHOLE, 0, 0x0000ff);
    ec_draw_tints(cr, WHOLE, feature, (guint32[]){0, EC_OPAQUE | RED, 0, 0}, FALSE);
    g_assert_cmpint(count_pixels(cairo_get_target(cr), RED, 36, 60), ==, 24 * SIDE);
    g_assert_cmpint(count_pixels(cairo_get_target(cr), 0x0000ff, 0, SIDE), ==, 96 * SIDE);
}

static void test_stroke(void)
{
    for (int degrees = 0; degrees < 360; degrees += 15) {
        g_autoptr(cairo_t) cr = new_canvas();
        const EcRaster raster = ec_raster_of_box(cr, WHOLE);
        const float angle = (float)(degrees * G_PI / 180);
        ec_raster_stroke(raster, (EcPoint){60.3F, 60},
                         (EcPoint){60.3F + 40 * cosf(angle), 60 + 40 * sinf(angle)}, 4,
                         EC_OPAQUE | 0xff);
        double area = 0;
        for (gsize i = 0; i < raster.rows * raster.stride; i++)
            area += (raster.data[i] & 0xff) / 255.0;
        g_assert_cmpfloat_with_epsilon(area, 40 * 4 + 4 * G_PI, 3);
    }
    g_autoptr(cairo_t) cr = new_canvas();
    ec_raster_stroke(ec_raster_of_box(cr, (EcBox){10, 10, 20, 20}), (EcPoint){-500, -500},
                     (EcPoint){500, 500}, 90, EC_OPAQUE | RED);
    g_assert_cmpint(count_pixels(cairo_get_target(cr), 0, 0, SIDE), ==, SIDE * SIDE - 20 * 20);
}

static void test_mosaic(void)
{
    float tiles[4][2] = {{1, -1}, {-50, 25}, {0, 0}, {3, 3}}; /* two frames of one pixel */
    EcMosaic mosaic = {{tiles[0], 4, 2, 2}, 1, 1, .frame = 1, .order = (guint[]){1, 0, 2, 3}};
    g_autoptr(cairo_t) cr = new_canvas();
    ec_draw_mosaic(cr, WHOLE, &mosaic);
    g_assert_cmphex(colour_at(cr, 30, 30), ==, 0xbfbfbf);
    g_assert_cmphex(colour_at(cr, 90, 30), ==, 0);
    g_assert_cmphex(colour_at(cr, 30, 90), ==, 0x808080);

    mosaic.light = (float[]){0, 1, 1, 0};
    ec_draw_mosaic(cr, WHOLE, &mosaic);
    g_assert_cmphex(colour_at(cr, 30, 90), >, 0xd00000);
    g_assert_cmphex(colour_at(cr, 90, 90), <, 0x600000);
}

static void test_plot(void)
{
    const EcSeries bars = {
        .colour = RED, .mark = EC_MARK_BARS, .y = (float[]){100, NAN, 0, 1e30F}, .count = 4};
    g_autoptr(cairo_t) cr = new_canvas();
    const EcBox box = ec_draw_plot(cr, WHOLE, (EcPlot){.y = {1, 1e4, .log = TRUE}}, &bars, 1);
    g_assert_cmphex(colour_at(cr, box.x + box.width / 8, box.y + box.height / 2 + 2), ==, RED);
    g_assert_cmphex(colour_at(cr, box.x + box.width / 8, box.y + box.height / 2 - 2), !=, RED);
    g_assert_cmpint(count_pixels(cairo_get_target(cr), RED, (int)(box.x + box.width * 0.27),
                                 (int)(box.x + box.width * 0.73)),
                    ==, 0);
    g_assert_cmphex(colour_at(cr, box.x + box.width * 7 / 8, box.y + 1), ==, RED);
    g_assert_cmphex(colour_at(cr, box.x + box.width * 7 / 8, box.y - 2), !=, RED);

    g_autoptr(GArray) ticks = ec_ticks_log(1e-6, 1, 2);
    g_assert_cmpuint(ticks->len, ==, 3);
    g_assert_cmpstr(g_array_index(ticks, EcTick, 1).label, ==, "10⁻³");
    g_assert_cmpfloat_with_epsilon(g_array_index(ticks, EcTick, 1).place, 0.5, 1e-9);
}

/* 5 frames of 12 x 16, centred at (9, 5), with 0.2 cycles a pixel. */
static EcGaborFit fit_grating(double direction, double speed)
{
    float atom[5][12][16];
    for (int t = 0; t < 5; t++) {
        for (int r = 0; r < 12; r++) {
            for (int c = 0; c < 16; c++) {
                const double x = c + 0.5 - 9;
                const double up = 5 - (r + 0.5);
                const double ahead = x * cos(direction) + up * sin(direction) - speed * t;
                atom[t][r][c] =
                    (float)(exp(-(x * x + up * up) / 14) * cos(0.4 * G_PI * ahead + 0.7));
            }
        }
    }
    return ec_fit_gabor(atom[0][0], 5, 12, 16);
}

static void test_gabor_fit(void)
{
    for (int degrees = 0; degrees < 360; degrees += 18) {
        const double direction = degrees * G_PI / 180;
        const EcGaborFit fit = fit_grating(direction, 0.8);
        g_assert_cmpfloat_with_epsilon(remainder(fit.direction - direction, 2 * G_PI), 0, 0.05);
        g_assert_cmpfloat_with_epsilon(cos(fit.orientation - direction), 0, 0.05);
        g_assert_cmpfloat_with_epsilon(fit.frequency, 0.2, 0.015);
        g_assert_cmpfloat_with_epsilon(fit.speed, 0.8, 0.06);
        g_assert_cmpfloat_with_epsilon(hypotf(fit.x - 9, fit.y - 5), 0, 0.2);
        g_assert_cmpfloat(MIN(fit.selectivity, fit.tuning), >, 0.9);
        g_assert_cmpfloat(fit_grating(direction, 0).selectivity, <, 0.01);
    }
    const EcGaborFit blank = ec_fit_gabor((float[4]){0}, 1, 2, 2);
    g_assert_true(blank.x == 1 && blank.tuning == 0 && blank.speed == 0);
}

static void check_layout(EcBox box, guint count, double frame_aspect)
{
    const double heading = 20;
    EcSlot slots[EC_MOST_SLOTS];
    for (guint i = 0; i < count; i++)
        slots[i] = (EcSlot){i % 3 == 2 ? 1.5 : frame_aspect, i % 3 != 2, .size = 1 + (i == 4)};
    ec_lay_out(slots, count, box, heading, 10);
    double area = 0;
    for (guint i = 0; i < count; i++) {
        const EcBox a = ec_box_inset(slots[i].box, 1e-6, 1e-6);
        g_assert_true(a.x > 0 && a.y > heading);
        g_assert_true(a.x + a.width < box.width && a.y + a.height < box.height);
        g_assert_cmpfloat(MIN(a.width, a.height), >, 70);
        if (slots[i].is_rigid)
            g_assert_cmpfloat_with_epsilon(a.width / a.height, frame_aspect, 1e-4);
        for (const EcSlot *other = slots; other < slots + i; other++) {
            const EcBox b = other->box;
            g_assert_true(a.x > b.x + b.width || b.x > a.x + a.width ||
                          a.y - heading > b.y + b.height || b.y - heading > a.y + a.height);
        }
        area += a.width * (a.height + heading);
    }
    if (count > 2)
        g_assert_cmpfloat(area / (box.width * box.height), >, 0.75);
}

static void test_layout(void)
{
    static const double aspects[] = {9 / 16.0, 4 / 3.0, 2.35};
    for (guint count = 1; count <= EC_MOST_SLOTS; count++) {
        for (gsize i = 0; i < G_N_ELEMENTS(aspects); i++) {
            check_layout((EcBox){0, 0, 1280, 720}, count, aspects[i]);
            check_layout((EcBox){0, 0, 720, 1280}, count, aspects[i]);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/widgets/downscaler", test_downscaler);
    g_test_add_func("/widgets/images", test_images);
    g_test_add_func("/widgets/input", test_input);
    g_test_add_func("/widgets/tints", test_tints);
    g_test_add_func("/widgets/stroke", test_stroke);
    g_test_add_func("/widgets/mosaic", test_mosaic);
    g_test_add_func("/widgets/plot", test_plot);
    g_test_add_func("/widgets/gabor-fit", test_gabor_fit);
    g_test_add_func("/widgets/layout", test_layout);
    return g_test_run();
}
