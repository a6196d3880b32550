#include <effcode/picture.h>

#include <math.h>

#include "kernels/pixels.h"
#include "support/levels.h"
#include "support/scenes.h"

#define WIDTH 5
#define HEIGHT 3

static void check_packing(const EcPixelKernels *kernels, EcPacking packing)
{
    enum {
        N = 301
    };
    const float most = (float)((1U << packing.depth) - 1);
    g_auto(EffcodeMatrix) values = test_noise(3, N, 0.3, packing.step);
    float *back = effcode_matrix_row(values, 1);
    g_autofree guint8 *bytes = g_malloc0((N - 1) * packing.step + (packing.depth + 7) / 8);
    values.data[7] = NAN;

    kernels->pack(bytes, values.data, packing, most, most / 2, N);
    kernels->unpack(back, bytes, packing, 1, -3, N);
    kernels->unpack_add(back, bytes, packing, 2, N);
    for (gsize i = 0; i < N; i++) {
        const guint8 *at = bytes + i * packing.step;
        const int word = packing.depth == 8   ? at[0]
                         : packing.big_endian ? at[0] << 8 | at[1]
                                              : at[1] << 8 | at[0];
        const float sample = (float)(word >> packing.shift);
        g_assert_cmpfloat_with_epsilon(sample, fmin(fmax(values.data[i] + 0.5, 0), 1) * most, 0.51);
        g_assert_cmpfloat(back[i], ==, 3 * sample - 3);
    }
}

static void test_packings(gconstpointer level)
{
    static const EcPacking packings[] = {
        {1, 8, 0, FALSE},  {2, 8, 0, FALSE},  {3, 8, 0, FALSE}, {4, 8, 0, FALSE},
        {2, 10, 0, FALSE}, {2, 10, 6, FALSE}, {2, 16, 0, TRUE}, {6, 16, 0, FALSE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(packings); i++)
        check_packing(ec_pixel_kernels_at(GPOINTER_TO_INT(level)), packings[i]);
}

/* An orange, as BT.601 codes it, and as RGB. */
static void test_formats_agree(void)
{
    guint8 planes[3][HEIGHT * WIDTH];
    guint8 packed[HEIGHT * WIDTH][3];
    memset(planes[0], 146, sizeof planes[0]);
    memset(planes[1], 53, sizeof planes[1]);
    memset(planes[2], 193, sizeof planes[2]);
    for (gsize i = 0; i < HEIGHT * WIDTH; i++)
        memcpy(packed[i], (guint8[]){255, 128, 0}, 3);
    EffcodePicture pictures[] = {{.colours = EFFCODE_COLOURS_YUV, .depth = 8, .limited = TRUE},
                                 {.colours = EFFCODE_COLOURS_RGB, .depth = 8}};
    for (guint c = 0; c < 3; c++) {
        pictures[0].components[c] = c == 0 ? (EffcodeComponent){planes[c], HEIGHT, WIDTH, WIDTH, 1}
                                           : (EffcodeComponent){planes[c], 2, 3, WIDTH, 1};
        pictures[1].components[c] = (EffcodeComponent){&packed[0][c], HEIGHT, WIDTH, 3 * WIDTH, 3};
    }

    g_auto(EffcodeMatrix) luma = effcode_matrix_new(HEIGHT, WIDTH);
    g_auto(EffcodeMatrix) rgb = effcode_matrix_new(HEIGHT, 3 * WIDTH);
    for (gsize p = 0; p < G_N_ELEMENTS(pictures); p++) {
        const float *corner = effcode_matrix_row(rgb, HEIGHT - 1) + 3 * (WIDTH - 1);
        effcode_picture_read_luma(&pictures[p], 0, luma);
        effcode_picture_read_rgb(&pictures[p], 0, rgb);
        g_assert_cmpfloat_with_epsilon(luma.data[WIDTH - 1], 0.299 + 0.587 * 128 / 255, 0.003);
        for (guint c = 0; c < 3; c++)
            g_assert_cmpfloat_with_epsilon(corner[c], c == 0 ? 1 : c == 1 ? 0.5 : 0, 0.01);

        for (gsize r = 0; r < HEIGHT; r++)
            effcode_picture_write_luma(&pictures[p], r, effcode_matrix_rows(luma, r, 1));
        effcode_picture_read_rgb(&pictures[p], 0, rgb);
        for (guint c = 0; c < 3; c++)
            g_assert_cmpfloat_with_epsilon(corner[c], luma.data[0], 0.003);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/picture/packings", test_packings);
    g_test_add_func("/picture/formats-agree", test_formats_agree);
    return g_test_run();
}
