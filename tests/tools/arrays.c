#include "arrays.h"

#include <math.h>
#include <string.h>

#include "sandbox.h"

const Film *save_film(void)
{
    static Film film;
    g_autoptr(GString) file = g_string_new(NULL);
    g_string_printf(file, "YUV4MPEG2 W%d H%d F30:1 Ip Cmono XCOLORRANGE=FULL\n", FILM_COLUMNS,
                    FILM_ROWS);
    for (int t = 0; t < FILM_FRAMES; t++) {
        for (int y = 0; y < FILM_ROWS; y++) {
            for (int x = 0; x < FILM_COLUMNS; x++)
                film.pixels[t][y][x] =
                    (guint8)(128 + 80 * sin(0.4 * (x + 0.5 * t)) * cos(0.02 * y * y) +
                             40 * sin(0.03 * x * y));
        }
        g_string_append(file, "FRAME\n");
        g_string_append_len(file, (const char *)film.pixels[t], sizeof film.pixels[t]);
    }
    write_file("film.y4m", file->str, file->len);
    return &film;
}

void save_array(const char *name, EffcodeNpyType type, EffcodeShape shape, gconstpointer values)
{
    EffcodeShape entry = {.rank = shape.rank - 1};
    memcpy(entry.sizes, shape.sizes + 1, entry.rank * sizeof *entry.sizes);
    g_autoptr(EffcodeNpyWriter) writer = effcode_npy_writer_new(name, type, entry, NULL);
    g_assert_true(effcode_npy_writer_append(writer, values, shape.sizes[0], NULL));
}

GBytes *load_array(const char *name, EffcodeShape shape)
{
    g_autoptr(EffcodeNpy) array = effcode_npy_open(name, NULL);
    g_assert_nonnull(array);
    const EffcodeShape own = effcode_npy_get_shape(array);
    g_assert_cmpuint(own.rank, ==, shape.rank);
    for (guint axis = 0; axis < shape.rank; axis++)
        g_assert_cmpuint(own.sizes[axis], ==, shape.sizes[axis]);
    return effcode_npy_read(array, 0, shape.sizes[0], NULL);
}

double compare_arrays(const char *name, const char *other)
{
    g_autoptr(EffcodeNpy) array = effcode_npy_open(name, NULL);
    g_assert_nonnull(array);
    g_autoptr(GBytes) first = load_array(name, effcode_npy_get_shape(array));
    g_autoptr(GBytes) second = load_array(other, effcode_npy_get_shape(array));
    const float *a = g_bytes_get_data(first, NULL);
    const float *b = g_bytes_get_data(second, NULL);
    float peak = 0;
    float difference = 0;
    for (gsize i = 0; i < g_bytes_get_size(first) / sizeof(float); i++) {
        peak = fmaxf(peak, fabsf(a[i]));
        difference = fmaxf(difference, fabsf(a[i] - b[i]));
    }
    g_assert_cmpfloat(peak, >, 0);
    return difference;
}
