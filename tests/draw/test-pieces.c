#include <math.h>

#include "draw/axes.h"
#include "draw/heat-map.h"
#include "draw/theme.h"
#include "pixels.h"

/* Takes `ticks`. */
static void assert_labels(GArray *ticks, const char *expected)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    for (guint i = 0; i < ticks->len; i++)
        g_string_append_printf(labels, "%s|", g_array_index(ticks, EcTick, i).label);
    g_assert_cmpstr(labels->str, ==, expected);
    g_array_unref(ticks);
}

static double locate_evenly(gconstpointer top, double hertz)
{
    return hertz / *(const double *)top;
}

static void test_ticks(void)
{
    const double top = 8000;
    assert_labels(ec_ticks_time(0.3, 4), "0 s|0.1 s|0.2 s|0.3 s|");
    assert_labels(ec_ticks_time(100, 4), "0:00|0:30|1:00|1:30|");
    assert_labels(ec_ticks_time(7200, 4), "0:00|30:00|1:00:00|1:30:00|2:00:00|");
    assert_labels(ec_ticks_time(0, 4), "");
    assert_labels(ec_ticks_linear(-65, 5, 4), "−60|−40|−20|0|");
    assert_labels(ec_ticks_frequency(top, 0.1, locate_evenly, &top), "5 kHz|2 kHz|1 kHz|");
}

static double luma(EcColour colour)
{
    return 0.2126 * (colour >> 16) + 0.7152 * ((colour >> 8) & 0xff) + 0.0722 * (colour & 0xff);
}

static void test_colour_map(void)
{
    const EcColourMap map = ec_colour_map_heat(-60, 0);
    for (int value = -60; value < 0; value++)
        g_assert_cmpfloat(luma(ec_colour_map_look_up(&map, value)), <,
                          luma(ec_colour_map_look_up(&map, value + 1)));
    g_assert_cmphex(ec_colour_map_look_up(&map, NAN), ==, map.colours[0]);
    g_assert_cmphex(ec_colour_map_look_up(&map, -INFINITY), ==, map.colours[0]);
    g_assert_cmphex(ec_colour_map_look_up(&map, INFINITY), ==, map.colours[EC_COLOUR_MAP_SIZE - 1]);
}

static void test_heat_map(void)
{
    g_autoptr(cairo_surface_t) picture = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 100, 100);
    g_autoptr(cairo_t) cr = cairo_create(picture);
    const EcColourMap map = ec_colour_map_heat(0, 3);
    float values[] = {0, 1, NAN, 2, 3, NAN};
    ec_draw_heat_map(cr, (EcBox){0, 0, 100, 100}, (EffcodeMatrix){values, 2, 2, 3}, &map);
    for (int i = 0; i < 4; i++)
        g_assert_cmphex(pixel_at(picture, i % 2 ? 90 : 10, i / 2 ? 90 : 10), ==,
                        ec_colour_map_look_up(&map, i));
}

static void test_text(void)
{
    g_autoptr(cairo_surface_t) picture = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 400, 40);
    g_autoptr(cairo_t) cr = cairo_create(picture);
    const EcBox box = {0, 0, 200, 40};
    const EcTextStyle style = ec_theme.title;

    g_assert_cmpfloat(ec_draw_text(cr, box, EC_ALIGN_LEFT, style, "<b>a</b>"), >,
                      4 * ec_draw_text(cr, box, EC_ALIGN_LEFT, style, "a"));
    ec_draw_text(cr, box, EC_ALIGN_LEFT, style, "встреча مرحبا 会议 \xff\n far too long to fit");
    g_assert_cmpint(cairo_status(cr), ==, CAIRO_STATUS_SUCCESS);
    g_assert_cmpint(count_pixels(picture, style.colour, 0, 200), >, 100);
    g_assert_cmpint(count_pixels(picture, 0, 202, 400), ==, 198 * 40);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/draw/ticks", test_ticks);
    g_test_add_func("/draw/colour-map", test_colour_map);
    g_test_add_func("/draw/heat-map", test_heat_map);
    g_test_add_func("/draw/text", test_text);
    return g_test_run();
}
