#include <effcode/bilinear-coder.h>
#include <effcode/error.h>
#include <effcode/random.h>
#include <effcode/video-whitener.h>
#include <math.h>

#include "common.h"
#include "kernels/windows.h"
#include "support/levels.h"
#include "vision/patches.h"

#define WIDTH 59
#define HEIGHT 62
#define TILE 6
#define N_ATOMS 100
#define N_WHERE 25

static void test_kernels(gconstpointer level)
{
    enum {
        STRIDE = 31,
        N = 9
    };
    const EcWindowKernels *kernels = ec_window_kernels_at(GPOINTER_TO_INT(level));
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    float image[STRIDE * STRIDE + EC_WINDOW_SLACK], patch[G_N_ELEMENTS(image)], errors[N * N];
    effcode_random_fill_normal(rand, image, G_N_ELEMENTS(image));
    effcode_random_fill_normal(rand, patch, G_N_ELEMENTS(patch));
    const EcTaps down = {1, 4, {0.1F, -2, 3, 0.5F}}, across = {2, 3, {1, 0.7F, -1, 99}};
    for (gsize side = 1; side <= 21; side += 5) {
        kernels->interpolate(patch, side, (EcCorner){image, STRIDE}, &down, &across);
        for (gsize i = 0; i < side * side; i++) {
            double sum = 0;
            for (gsize k = 0; k < 12; k++)
                sum += down.weights[k / 3] * across.weights[k % 3] *
                       image[(1 + i / side + k / 3) * STRIDE + 2 + i % side + k % 3];
            g_assert_cmpfloat_with_epsilon(patch[i], sum, 1e-4);
        }
        kernels->search(errors, N, patch, side, (EcCorner){image, STRIDE});
        for (gsize k = 0; k < G_N_ELEMENTS(errors); k++) {
            const EcCorner window = {image + k / N * STRIDE + k % N, STRIDE};
            double sum = 0;
            for (gsize i = 0; i < side * side; i++)
                sum += pow(patch[i] - window.corner[i / side * STRIDE + i % side], 2);
            g_assert_cmpfloat_with_epsilon(errors[k] / sum, 1, 1e-4);
            g_assert_cmpfloat_with_epsilon(kernels->compare(patch, side, window) / sum, 1, 1e-4);
        }
    }
}

/* Samples */

#define N_STYLES 5
#define N_CONTENTS 7
#define N_CELLS (N_STYLES * N_CONTENTS)
#define N_HELD 2
#define N_DIMENSIONS 11

/* Of ranks 2 and 3. The first rows are of different styles and contents. */
static void fill_table(EffcodeMatrix samples, EffcodeMatrix labels)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    float y[N_STYLES * 2], x[N_CONTENTS * 3], w[6 * N_DIMENSIONS];
    effcode_random_fill_normal(rand, y, G_N_ELEMENTS(y));
    effcode_random_fill_normal(rand, x, G_N_ELEMENTS(x));
    effcode_random_fill_normal(rand, w, G_N_ELEMENTS(w));
    for (gsize row = 0; row < N_CELLS; row++) {
        const gsize style = row % N_STYLES, content = row % N_CONTENTS;
        effcode_matrix_row(labels, row)[0] = (float)style;
        effcode_matrix_row(labels, row)[1] = (float)(2 * content);
        for (gsize i = 0; i < G_N_ELEMENTS(w); i++)
            effcode_matrix_row(samples, row)[i / 6] +=
                w[i] * y[2 * style + i % 2] * x[3 * content + i % 3];
    }
}

static void assert_rebuilt(const EffcodeModel *model, EffcodeMatrix input, EffcodeMatrix truth)
{
    EffcodeBilinearCoderParams params = effcode_bilinear_coder_defaults();
    params.layer.model = model;
    g_autoptr(EffcodeLayer) layer = run_samples(&params.layer, input, (EffcodeMatrix){0}, NULL);
    g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
    g_assert_cmpuint(effcode_frame_find(frame, EFFCODE_WHERE)->layout.channels, ==, 2);
    g_assert_cmpuint(effcode_frame_find(frame, EFFCODE_WHAT)->layout.channels, ==, 3);
    const float *rebuilt = effcode_frame_find(frame, EFFCODE_REBUILT)->data;
    for (gsize i = 0; i < input.rows * N_DIMENSIONS; i++)
        g_assert_cmpfloat_with_epsilon(
            rebuilt[i], effcode_matrix_row(truth, i / N_DIMENSIONS)[i % N_DIMENSIONS], 1e-3);
}

static void assert_refused(EffcodeLayerParams *params, EffcodeMatrix samples, const char *words)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(run_samples(params, samples, (EffcodeMatrix){0}, &error));
    g_assert_nonnull(strstr(error->message, words));
}

static void test_held_out_pairs(void)
{
    g_auto(EffcodeMatrix) samples = effcode_matrix_new(N_CELLS, N_DIMENSIONS);
    g_auto(EffcodeMatrix) labels = effcode_matrix_new(N_CELLS, 2);
    fill_table(samples, labels);
    EffcodeBilinearCoderParams params = effcode_bilinear_coder_defaults();
    params.layer.batch = TRUE;
    assert_refused(&params.layer, samples, "two labels");
    g_autoptr(EffcodeLayer) layer =
        run_samples(&params.layer, effcode_matrix_rows(samples, N_HELD, N_CELLS - N_HELD),
                    effcode_matrix_rows(labels, N_HELD, N_CELLS - N_HELD), NULL);
    g_assert_null(effcode_layer_take_warning(layer));
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    assert_rebuilt(model, labels, samples);
    assert_rebuilt(model, effcode_matrix_rows(samples, 0, N_HELD), samples);

    params.layer.batch = FALSE;
    params.layer.model = model;
    labels.data[0] = N_STYLES;
    assert_refused(&params.layer, labels, "(5, 0) is no pair");
    assert_refused(&params.layer, effcode_matrix_columns(samples, 0, 3), "11 dimensions");
    params.layer.source = EFFCODE_SOURCE_VIDEO;
    g_assert_null(effcode_layer_new(&params.layer, NULL));
}

/* Frames */

static EffcodeBilinearCoderParams get_small_params(void)
{
    EffcodeBilinearCoderParams params = effcode_bilinear_coder_defaults();
    params.layer.n_threads = 1;
    params.n_atoms = N_ATOMS;
    params.patch_size = TILE;
    params.lambda = 0.5;
    return params;
}

/* Waves, which can be moved by any fraction of a pixel. Each shift is down and right. */
static EffcodeMatrix make_film(const float (*shifts)[2], gsize n_frames)
{
    const EffcodeMatrix film = effcode_matrix_new(n_frames, HEIGHT * WIDTH);
    for (gsize t = 0; t < n_frames; t++) {
        for (int i = 0; i < HEIGHT * WIDTH; i++) {
            const div_t at = div(i, WIDTH);
            const float y = (float)at.quot - shifts[t][0], x = (float)at.rem - shifts[t][1];
            effcode_matrix_row(film, t)[i] =
                0.5F + 0.1F * (sinf(0.9F * x + 0.3F * y) + sinf(0.2F * x - 1.1F * y) +
                               sinf(0.5F * x + 0.6F * y) + sinf(0.7F * x - 0.4F * y));
        }
    }
    return film;
}

static const float shifts[][2] = {{0, 0}, {0, 1}, {-2, 2}, {1, -2}, {0.5F, -1.25F}, {0, 0}};

/* x and y rebuild the frame as well as its notes say. */
static void assert_rebuilds(const EffcodeFrame *frame)
{
    const EffcodeFeature *what = effcode_frame_find(frame, EFFCODE_WHAT);
    const float *where = effcode_frame_find(frame, EFFCODE_WHERE)->data;
    double signal = 0, error = 0, snr_db = 0;
    for (gsize tile = 0; tile < effcode_feature_as_list(what).rows; tile++) {
        float seen[TILE * TILE], rebuilt[TILE * TILE];
        ec_cut_tiles((EffcodeMatrix){seen, 1, TILE * TILE, 0},
                     effcode_frame_find(frame, what->source), TILE, TILE, tile);
        effcode_bilinear_rebuild(what->model, what->data + tile * N_ATOMS, where + tile * N_WHERE,
                                 rebuilt);
        for (gsize i = 0; i < G_N_ELEMENTS(seen); i++) {
            signal += seen[i] * seen[i];
            error += pow(seen[i] - rebuilt[i], 2);
        }
    }
    g_assert_true(g_variant_lookup(what->notes, "snr_db", "d", &snr_db));
    g_assert_cmpfloat_with_epsilon(snr_db, 10 * log10(signal / error), 0.01);
    g_assert_cmpfloat(snr_db, >, 5);
}

/* Away from the edges x stays to the bit, and y's centre of mass is the shift. So it is after a
 * whitener that works in time too. */
static void test_shifts(gconstpointer is_temporal)
{
    EffcodeBilinearCoderParams params = get_small_params();
    g_autoptr(EffcodeModel) whitening = NULL;
    g_auto(EffcodeMatrix) film = make_film(shifts, G_N_ELEMENTS(shifts));
    if (is_temporal != NULL) {
        const EffcodeVideoWhitenerParams usual = effcode_video_whitener_defaults();
        g_autoptr(EffcodeLayer) whitener = effcode_layer_new(&usual.layer, NULL);
        g_ptr_array_unref(test_run_film(whitener, film, WIDTH));
        whitening = effcode_layer_get_model(whitener);
        params.layer.after = whitening;
    }
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, WIDTH);
    const EffcodeFeature *first = effcode_frame_find(frames->pdata[0], EFFCODE_WHAT);
    g_assert_cmpstr(first->source, ==, is_temporal != NULL ? EFFCODE_STEADY : EFFCODE_WHITENED);
    for (gsize t = 0; t < frames->len; t++) {
        assert_rebuilds(frames->pdata[t]);
        const float *what = effcode_frame_find(frames->pdata[t], EFFCODE_WHAT)->data;
        const float *where = effcode_frame_find(frames->pdata[t], EFFCODE_WHERE)->data;
        for (gsize k = 2; k < 7; k++) {
            const gsize tile = k * first->layout.columns + k;
            g_assert_cmpmem(what + tile * N_ATOMS, N_ATOMS * sizeof(float),
                            first->data + tile * N_ATOMS, N_ATOMS * sizeof(float));
            float down = 0, right = 0;
            for (int j = 0; j < N_WHERE; j++) {
                const div_t place = div(j, 5);
                down += where[tile * N_WHERE + j] * (float)(place.quot - 2);
                right += where[tile * N_WHERE + j] * (float)(place.rem - 2);
            }
            g_assert_cmpfloat(hypotf(down - shifts[t][0], right - shifts[t][1]), <, 0.3);
        }
    }
}

/* Motion past the reach, a cut to black and back, and atoms that change on the way. */
static void test_long_film(void)
{
    EffcodeBilinearCoderParams params = get_small_params();
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 3, 0.15, 1);
    g_auto(EffcodeMatrix) film = test_panning_film(image, 14, 1);
    memset(effcode_matrix_row(film, 5), 0, film.columns * sizeof(float));
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, WIDTH);
    for (gsize t = 0; t < frames->len; t++) {
        if (t != 5)
            assert_rebuilds(frames->pdata[t]);
    }
    const EffcodeFeature *black = effcode_frame_find(frames->pdata[5], EFFCODE_WHAT);
    for (gsize i = 0; i < effcode_layout_count(black->layout); i++)
        g_assert_cmpfloat(black->data[i], ==, 0);
    g_assert_cmpuint(learn_film(layer, effcode_matrix_rows(film, 5, 1), WIDTH), ==, 0);
    assert_same_at_any_threads(&params.layer, film, WIDTH, EFFCODE_WHAT);
}

static double measure_sparseness(const EffcodeModel *model, EffcodeMatrix film)
{
    EffcodeBilinearCoderParams params = get_small_params();
    params.layer.model = model;
    params.layer.learn = FALSE;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, WIDTH);
    const EffcodeFeature *what = effcode_frame_find(frames->pdata[0], EFFCODE_WHAT);
    double sum = 0;
    for (gsize i = 0; i < effcode_layout_count(what->layout); i++)
        sum += fabsf(what->data[i]);
    return sum;
}

static void test_learning(void)
{
    EffcodeBilinearCoderParams params = get_small_params();
    params.layer.batch = TRUE;
    params.steps = 20;
    g_auto(EffcodeMatrix) film = make_film(shifts, 2);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_ptr_array_unref(test_run_film(layer, film, WIDTH));
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    g_assert_cmpfloat(measure_sparseness(model, film), <, 0.7 * measure_sparseness(NULL, film));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/bilinear/kernels", test_kernels);
    g_test_add_func("/bilinear/held-out-pairs", test_held_out_pairs);
    g_test_add_data_func("/bilinear/shifts/spatial", NULL, test_shifts);
    g_test_add_data_func("/bilinear/shifts/temporal", "", test_shifts);
    g_test_add_func("/bilinear/long-film", test_long_film);
    g_test_add_func("/bilinear/learning", test_learning);
    return g_test_run();
}
