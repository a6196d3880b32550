#include <effcode/error.h>
#include <effcode/sparse-coder.h>
#include <effcode/video-whitener.h>
#include <math.h>
#include <string.h>

#include "kernels/fixed.h"
#include "sparse/atoms.h"
#include "sparse/clips.h"
#include "stats/products.h"
#include "support/films.h"
#include "support/scenes.h"
#include "vision/patches.h"

#define WIDTH 26
#define HEIGHT 17

static EffcodeSparseCoderParams get_small_params(void)
{
    EffcodeSparseCoderParams params = effcode_sparse_coder_defaults();
    params.layer.n_threads = 1;
    params.layer.learn = FALSE;
    params.n_atoms = 20;
    params.patch_size = 5;
    params.patch_frames = 3;
    params.lambda = 1;
    return params;
}

static EffcodeMatrix make_film(gsize n_frames, gsize speed)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 2, 0.15, 1);
    return test_panning_film(image, n_frames, speed);
}

static GPtrArray *run(const EffcodeSparseCoderParams *params, EffcodeMatrix film)
{
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params->layer, NULL);
    return test_run_film(layer, film, WIDTH);
}

static const EffcodeFeature *get_codes(const GPtrArray *frames, gsize t)
{
    return effcode_frame_find(frames->pdata[t], EFFCODE_CODES);
}

static const EffcodeTensor *get_dictionary(const EffcodeModel *model)
{
    return ec_get_dictionary(model, &(EffcodeSparseCoderParams){0}, NULL);
}

static double get_note(const EffcodeFeature *codes, const char *name)
{
    double value = NAN;
    g_assert_true(g_variant_lookup(codes->notes, name, "d", &value));
    return value;
}

/* The energy of all frames, by the definition. It checks their notes on the way. */
static double measure_energy(const GPtrArray *frames, double lambda)
{
    const EffcodeTensor *dictionary = get_dictionary(get_codes(frames, 0)->model);
    const gsize size = dictionary->shape.sizes[2], area = size * size;
    double total = 0;
    for (gsize t = 0; t < frames->len; t++) {
        const EffcodeMatrix codes = effcode_feature_as_list(get_codes(frames, t));
        g_auto(EffcodeMatrix) tiles = effcode_matrix_new(codes.rows, area);
        g_auto(EffcodeMatrix) sum = effcode_matrix_new(codes.rows, area);
        ec_cut_tiles(tiles, effcode_frame_find(frames->pdata[t], EFFCODE_WHITENED), size, size, 0);
        for (gsize s = 0; s <= MIN(t, dictionary->shape.sizes[1] - 1); s++)
            ec_multiply(
                sum, effcode_feature_as_list(get_codes(frames, t - s)),
                effcode_matrix_columns(effcode_tensor_as_matrix(dictionary), s * area, area),
                EC_ACCUMULATE);
        double energy = 0, n_active = 0;
        for (gsize i = 0; i < sum.rows * sum.stride; i++)
            energy += pow(tiles.data[i] - sum.data[i], 2) / 2;
        for (gsize i = 0; i < codes.rows * codes.columns; i++) {
            energy += lambda * fabsf(codes.data[i]);
            n_active += codes.data[i] != 0;
        }
        g_assert_cmpfloat_with_epsilon(get_note(get_codes(frames, t), "energy") *
                                           (double)(codes.rows * area),
                                       energy, 1e-3 * energy);
        g_assert_cmpfloat_with_epsilon(get_note(get_codes(frames, t), "active") *
                                           (double)(codes.rows * codes.columns),
                                       n_active, 1e-6);
        total += energy;
    }
    return total;
}

/* The least energy of the same frames, to which zeros are added: by the lasso on whole tiles. */
static double find_least_energy(const GPtrArray *frames, double lambda)
{
    const EffcodeTensor *dictionary = get_dictionary(get_codes(frames, 0)->model);
    const EffcodeMatrix atoms = effcode_tensor_as_matrix(dictionary);
    const gsize size = dictionary->shape.sizes[2], area = size * size;
    const gsize n_tiles = effcode_feature_as_list(get_codes(frames, 0)).rows;
    g_auto(EffcodeMatrix) shifted =
        effcode_matrix_new(frames->len * atoms.rows, (frames->len - 1) * area + atoms.columns);
    g_auto(EffcodeMatrix) tiles = effcode_matrix_new(n_tiles, shifted.columns);
    g_auto(EffcodeMatrix) residuals = effcode_matrix_new(n_tiles, shifted.columns);
    g_auto(EffcodeMatrix) codes = effcode_matrix_new(n_tiles, shifted.rows);
    for (gsize t = 0; t < frames->len; t++) {
        effcode_matrix_copy(
            effcode_matrix_columns(effcode_matrix_rows(shifted, t * atoms.rows, atoms.rows),
                                   t * area, atoms.columns),
            atoms);
        ec_cut_tiles(effcode_matrix_columns(tiles, t * area, area),
                     effcode_frame_find(frames->pdata[t], EFFCODE_WHITENED), size, size, 0);
    }
    g_autoptr(EffcodeLasso) lasso = effcode_lasso_new(shifted, NULL);
    effcode_lasso_solve(lasso, &(EffcodeLassoParams){.lambda = lambda}, tiles, codes, residuals);
    double energy = 0;
    for (gsize i = 0; i < n_tiles * codes.stride; i++)
        energy += lambda * fabsf(codes.data[i]);
    for (gsize i = 0; i < n_tiles * residuals.stride; i++)
        energy += i % residuals.stride < frames->len * area ? pow(residuals.data[i], 2) / 2 : 0;
    return energy;
}

static void test_near_the_optimum(void)
{
    const struct {
        guint n_frames;
        EffcodeSolver solver;
        double latency;
        double most;
    } cases[] = {{3, EFFCODE_SOLVER_FAST, -1, 1.02}, {1, EFFCODE_SOLVER_FAST, -1, 1.02},
                 {7, EFFCODE_SOLVER_FAST, -1, 1.02}, {3, EFFCODE_SOLVER_LCA_SOFT, -1, 1.02},
                 {7, EFFCODE_SOLVER_FAST, 134, 1.1}, {3, EFFCODE_SOLVER_FAST, 0, 2}};
    g_auto(EffcodeMatrix) film = make_film(16, 1);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        EffcodeSparseCoderParams params = get_small_params();
        params.patch_frames = cases[i].n_frames;
        params.solver = cases[i].solver;
        params.layer.latency = cases[i].latency;
        g_autoptr(GPtrArray) frames = run(&params, film);
        const double ratio = measure_energy(frames, 1) / find_least_energy(frames, 1);
        g_assert_cmpfloat(ratio, <, cases[i].most);
        g_assert_cmpfloat(ratio, >, 0.99);
    }
}

static void test_image_model(void)
{
    g_auto(EffcodeMatrix) film = make_film(2, 3);
    EffcodeSparseCoderParams params = get_small_params();
    params.n_atoms = 256;
    params.patch_size = 8;
    params.patch_frames = 1;
    params.lambda = 0.4;
    g_autoptr(GPtrArray) frames = run(&params, film);
    g_assert_cmpfloat(measure_energy(frames, 0.4) / find_least_energy(frames, 0.4), <, 1.01);
}

static void test_builtin(void)
{
    g_auto(EffcodeMatrix) film = make_film(12, 1);
    const guint sizes[][3] = {{200, 12, 7}, {40, 12, 1}, {210, 12, 2}, {60, 7, 5}};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        EffcodeSparseCoderParams params = get_small_params();
        params.n_atoms = sizes[i][0];
        params.patch_size = sizes[i][1];
        params.patch_frames = sizes[i][2];
        g_autoptr(GPtrArray) builtin = run(&params, film);
        params.init = EFFCODE_SPARSE_INIT_RANDOM;
        g_autoptr(GPtrArray) random = run(&params, film);
        g_assert_cmpfloat(measure_energy(builtin, 1), <, 0.93 * measure_energy(random, 1));
    }
}

/* What a live stream sees. */
static void test_builtin_with_little_delay(void)
{
    g_auto(EffcodeMatrix) film = make_film(20, 1);
    EffcodeSparseCoderParams params = effcode_sparse_coder_defaults();
    params.layer.learn = FALSE;
    g_autoptr(GPtrArray) best = run(&params, film);
    params.layer.live = TRUE;
    g_autoptr(GPtrArray) live = run(&params, film);
    g_assert_cmpfloat(measure_energy(live, params.lambda), <,
                      1.1 * measure_energy(best, params.lambda));
}

static void test_learning(void)
{
    g_auto(EffcodeMatrix) film = make_film(70, 1);
    EffcodeSparseCoderParams params = get_small_params();
    params.init = EFFCODE_SPARSE_INIT_RANDOM;
    params.layer.learn = TRUE;
    g_autoptr(GPtrArray) frames = run(&params, film);
    params.layer.n_threads = 3;
    g_autoptr(GPtrArray) again = run(&params, film);
    g_auto(EffcodeMatrix) codes = test_collect_feature(frames, EFFCODE_CODES);
    g_auto(EffcodeMatrix) others = test_collect_feature(again, EFFCODE_CODES);
    const gsize n_bytes = codes.rows * codes.stride * sizeof(float);
    g_assert_cmpmem(codes.data, n_bytes, others.data, n_bytes);
    g_assert_cmpfloat(get_note(get_codes(frames, 62), "snr_db"), >,
                      get_note(get_codes(frames, 10), "snr_db") + 2);
}

/* Each pixel shows one of a few short waveforms now and then. */
static void test_atoms_come_back(void)
{
    enum {
        N_ATOMS = 2,
        LENGTH = 5,
        N_LAGS = 4,
        N_PIXELS = 64,
        PERIOD = 13
    };
    const float waveforms[N_ATOMS][LENGTH] = {{2, 4, 0, -4, -2}, {3, -3, 2, -3, 3}};
    g_auto(EffcodeMatrix) atoms = effcode_matrix_new(N_ATOMS, LENGTH);
    effcode_matrix_copy(atoms, (EffcodeMatrix){(float *)waveforms, N_ATOMS, LENGTH, LENGTH});
    ec_normalise_atoms(atoms);
    EffcodeSparseCoderParams params = get_small_params();
    params.layer.learn = params.layer.batch = TRUE;
    params.init = EFFCODE_SPARSE_INIT_RANDOM;
    params.n_atoms = 2 * N_ATOMS;
    params.patch_size = 1;
    params.patch_frames = LENGTH + N_LAGS - 1;
    params.drift = params.onset = 0;
    params.steps = 60;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    for (gsize t = 0; t < 36; t++) {
        EffcodeFeature *image =
            effcode_feature_new(EFFCODE_WHITENED, effcode_layout_of_pixels(8, 8, 1), NULL);
        for (gsize i = 0; i < N_PIXELS; i++)
            image->data[i] = (t + i) % PERIOD < LENGTH
                                 ? waveforms[(t + i) / PERIOD % N_ATOMS][(t + i) % PERIOD]
                                 : 0;
        EffcodeFrame *frame = effcode_frame_new(8, 8);
        effcode_frame_attach(frame, image);
        g_assert_true(effcode_layer_push(layer, frame, NULL));
    }
    g_assert_true(effcode_layer_drain(layer, NULL));

    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    const EffcodeMatrix learned = effcode_tensor_as_matrix(get_dictionary(model));
    g_auto(EffcodeMatrix) cosines = effcode_matrix_new(N_ATOMS, EC_FIXED_STEP);
    for (gsize lag = 0; lag < N_LAGS; lag++)
        ec_multiply(effcode_matrix_columns(cosines, lag * learned.rows, learned.rows), atoms,
                    effcode_matrix_columns(learned, lag, LENGTH), EC_TRANSPOSE_B);
    for (gsize k = 0; k < N_ATOMS; k++)
        g_assert_cmpfloat(
            ec_fixed_kernels()->find_peak(effcode_matrix_row(cosines, k), EC_FIXED_STEP), >, 0.95);
}

/* An eye at rest sees what was recorded, so undoing the whitener's filter loses nothing. */
static void test_eye(void)
{
    g_autoptr(EcClips) clips = ec_clips_new(&(EcClipsParams){3, 8, 1, INFINITY, 1});
    g_autoptr(EffcodeFeature) frame =
        effcode_feature_new(EFFCODE_WHITENED, effcode_layout_of_pixels(3, 3, 1), NULL);
    for (guint t = 0; t < 8; t++) {
        for (guint i = 0; i < 9; i++)
            frame->data[i] = (float)(t % 2) * 3 + 1;
        ec_clips_record(clips, frame, 1, TRUE);
    }
    g_assert_cmpint(ec_clips_keep(clips, EC_TAKE_FROZEN), >=, EC_TAKE_FROZEN);
    g_auto(EffcodeMatrix) seen = effcode_matrix_new(8, 9);
    ec_clips_view(clips, seen, 0, 1);
    for (guint i = 0; i < 9; i++) {
        g_assert_cmpfloat_with_epsilon(effcode_matrix_row(seen, 6)[i], 1, 0.02);
        g_assert_cmpfloat_with_epsilon(effcode_matrix_row(seen, 7)[i], 4, 0.02);
    }
}

/* Whether a trained dictionary changes over the film. */
static gboolean teaches(EffcodeMatrix film, EffcodePace pace)
{
    EffcodeSparseCoderParams params = get_small_params();
    g_auto(EffcodeMatrix) atoms = effcode_matrix_new(20, 75);
    ec_make_first_atoms(atoms, &params);
    g_autoptr(EffcodeModel) trained =
        ec_make_sparse_model(atoms, EFFCODE_SHAPE(20, 3, 5, 5), 10000);
    params.layer.model = trained;
    params.layer.learn = TRUE;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    effcode_layer_set_pace(layer, pace);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, WIDTH);
    for (gsize t = 0; t < frames->len; t++)
        g_assert_true(isfinite(get_note(get_codes(frames, t), "energy") +
                               get_note(get_codes(frames, t), "snr_db")));
    return get_codes(frames, 0)->model != get_codes(frames, frames->len - 1)->model;
}

static void test_dull_pictures(void)
{
    g_auto(EffcodeMatrix) moving = make_film(40, 1);
    g_auto(EffcodeMatrix) frozen = make_film(40, 0);
    g_auto(EffcodeMatrix) black = effcode_matrix_new(40, WIDTH * HEIGHT);
    g_assert_true(teaches(moving, EFFCODE_PACE_EASY));
    g_assert_false(teaches(moving, EFFCODE_PACE_LATE));
    g_assert_false(teaches(frozen, EFFCODE_PACE_EASY));
    g_assert_false(teaches(black, EFFCODE_PACE_EASY));
    g_assert_false(teaches(effcode_matrix_rows(moving, 0, 1), EFFCODE_PACE_EASY));

    g_autoptr(GError) error = NULL;
    EffcodeSparseCoderParams params = get_small_params();
    params.layer.learn = params.layer.batch = TRUE;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_assert_true(effcode_layer_push(layer, test_film_frame(black, WIDTH, 0), NULL));
    g_assert_false(effcode_layer_drain(layer, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT);
}

/* Sizes change, down to a single pixel, in the middle of takes and of updates. */
static void test_changing_size(void)
{
    g_auto(EffcodeMatrix) film = make_film(30, 1);
    for (guint solver = 0; solver <= EFFCODE_SOLVER_PURSUIT; solver++) {
        EffcodeSparseCoderParams params = get_small_params();
        params.solver = solver;
        params.layer.learn = solver == EFFCODE_SOLVER_FAST;
        g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
        const gsize sizes[][2] = {{WIDTH, HEIGHT}, {1, 1}, {3, 11}};
        for (gsize t = 0; t < film.rows; t++) {
            const gsize *size = sizes[t / 7 % 3];
            g_assert_true(effcode_layer_push(
                layer,
                test_film_frame(effcode_matrix_columns(film, 0, size[0] * size[1]), size[0], t),
                NULL));
        }
        g_assert_true(effcode_layer_drain(layer, NULL));
        for (gsize t = 0; t < film.rows; t++) {
            g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
            const EffcodeFeature *codes = effcode_frame_find(frame, EFFCODE_CODES);
            g_assert_cmpuint(codes->layout.columns, ==, (frame->width + 4) / 5);
            g_assert_cmpfloat(get_note(codes, "energy"), <, 2);
        }
    }
}

/* Samples that are all shorter than lambda would leave the atoms as they were drawn. */
static void test_faint_samples(void)
{
    g_auto(EffcodeMatrix) samples = test_noise(50, 16, 0.01, 1);
    EffcodeSparseCoderParams params = get_small_params();
    params.layer.source = EFFCODE_SOURCE_SAMPLES;
    params.layer.learn = params.layer.batch = TRUE;
    params.steps = 2;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    EffcodeFrame *frame = effcode_frame_new(0, 0);
    test_attach_rows(frame, EFFCODE_SAMPLES, samples);
    g_assert_true(effcode_layer_push(layer, frame, NULL));

    g_autoptr(GError) error = NULL;
    g_assert_false(effcode_layer_drain(layer, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS);
    g_assert_nonnull(strstr(error->message, "which is 0.0"));
}

static void assert_refused(const EffcodeSparseCoderParams *params, EffcodeError code)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(effcode_layer_new(&params->layer, &error));
    g_assert_error(error, EFFCODE_ERROR, (gint)code);
}

static void test_bad_settings(void)
{
    EffcodeSparseCoderParams params = get_small_params();
    params.lambda = 0;
    assert_refused(&params, EFFCODE_ERROR_SETTINGS);
    params = get_small_params();
    params.patch_size = 128;
    assert_refused(&params, EFFCODE_ERROR_LIMIT);
    params = effcode_sparse_coder_defaults();
    params.n_atoms = EFFCODE_MAX_ATOMS;
    assert_refused(&params, EFFCODE_ERROR_LIMIT);

    g_auto(EffcodeMatrix) atoms = test_noise(2, 6, 1, 1);
    g_autoptr(EffcodeModel) oblong = ec_make_sparse_model(atoms, EFFCODE_SHAPE(2, 1, 2, 3), 0);
    params = effcode_sparse_coder_defaults();
    params.layer.model = oblong;
    assert_refused(&params, EFFCODE_ERROR_MODEL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sparse/near-the-optimum", test_near_the_optimum);
    g_test_add_func("/sparse/image-model", test_image_model);
    g_test_add_func("/sparse/builtin", test_builtin);
    g_test_add_func("/sparse/builtin-with-little-delay", test_builtin_with_little_delay);
    g_test_add_func("/sparse/learning", test_learning);
    g_test_add_func("/sparse/atoms-come-back", test_atoms_come_back);
    g_test_add_func("/sparse/eye", test_eye);
    g_test_add_func("/sparse/dull-pictures", test_dull_pictures);
    g_test_add_func("/sparse/changing-size", test_changing_size);
    g_test_add_func("/sparse/faint-samples", test_faint_samples);
    g_test_add_func("/sparse/bad-settings", test_bad_settings);
    return g_test_run();
}
