#include <effcode/basis.h>
#include <effcode/error.h>
#include <effcode/random.h>
#include <effcode/variance-coder.h>
#include <math.h>

#include "common.h"
#include "hierarchy/variance-model.h"
#include "sparse/atoms.h"
#include "support/levels.h"

#define N_CHANNELS 37
#define N_COMPONENTS 4
#define WIDTH 61
#define HEIGHT 43
#define TILE 4

/* The definition. */
static double get_loss(double share, double magnitude, double log_scale, double log_threshold)
{
    const double x = exp(log_threshold - log_scale);
    return share * (log_scale + x) + magnitude * exp(-log_scale) - (1 - share) * log(-expm1(-x));
}

static void assert_derivatives(EcDerivatives found, gsize i, const double losses[3], double step)
{
    const double slope = (losses[2] - losses[0]) / (2 * step);
    const double curvature = (losses[2] - 2 * losses[1] + losses[0]) / (step * step);
    g_assert_cmpfloat_with_epsilon(found.slopes[i], slope, 1e-4 * (1 + fabs(slope)));
    g_assert_cmpfloat_with_epsilon(found.curvatures[i], curvature, 1e-4 * (1 + curvature));
}

static void test_kernels(gconstpointer level)
{
    enum {
        PADDED = 48
    };
    const EcScaleKernels *kernels = ec_scale_kernels_at(GPOINTER_TO_INT(level));
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    float values[2][N_CHANNELS], gains[PADDED], ratios[PADDED], logs[PADDED];
    float evidence[2 * PADDED], out[4][PADDED] = {0};
    for (gsize i = 0; i < PADDED; i++) {
        gains[i] = (float)g_rand_double_range(rand, 0.5, 2);
        ratios[i] = (float)exp(g_rand_double_range(rand, -7, 3));
        logs[i] = (float)g_rand_double_range(rand, -2, 2);
        values[0][i % N_CHANNELS] = i % 2 ? 0 : -2 * gains[i];
        values[1][i % N_CHANNELS] = i % 3 ? 0 : logs[i];
    }
    kernels->absorb(evidence, PADDED, values[0], N_CHANNELS, 1);
    kernels->absorb(evidence, PADDED, values[1], N_CHANNELS, 0.25F);
    const EcScales scales = {gains, ratios, PADDED};
    const EcDerivatives by_scale = {out[0], out[1]}, by_threshold = {out[2], out[3]};
    const float total = kernels->differentiate(by_scale, &scales, evidence, logs, G_MAXFLOAT);
    kernels->differentiate_thresholds(by_threshold, &scales, evidence, logs);

    double sums[3] = {0}, fall = 0;
    for (gsize i = 0; i < PADDED; i++) {
        const double a = i < N_CHANNELS ? values[0][i] : 0, b = i < N_CHANNELS ? values[1][i] : 0;
        const double c = 0.75 * (a != 0) + 0.25 * (b != 0), m = 0.75 * fabs(a) + 0.25 * fabs(b);
        const double s = logs[i] - log((double)gains[i]), t = log((double)ratios[i] / gains[i]);
        const double h = 1e-3, at = get_loss(c, m, s, t);
        assert_derivatives(by_scale, i,
                           (double[]){get_loss(c, m, s - h, t), at, get_loss(c, m, s + h, t)}, h);
        assert_derivatives(by_threshold, i,
                           (double[]){get_loss(c, m, s, t - h), at, get_loss(c, m, s, t + h)}, h);
        sums[0] += out[1][i];
        sums[1] += logs[i] * logs[i];
        sums[2] += logs[i] * logs[i] * out[1][i];
        fall = fmax(fall, -logs[i]);
    }
    const EcStepSize size = kernels->measure_step(logs, out[1], PADDED);
    g_assert_cmpfloat_with_epsilon(total / sums[0], 1, 1e-5);
    g_assert_cmpfloat_with_epsilon(size.square / sums[1], 1, 1e-5);
    g_assert_cmpfloat_with_epsilon(size.curvature / sums[2], 1, 1e-5);
    g_assert_cmpfloat(size.fall, ==, fall);
}

/* Samples */

static EffcodeMatrix draw_samples(EffcodeMatrix components, gsize n, double threshold, GRand *rand)
{
    const EffcodeMatrix samples = effcode_matrix_new(n, components.columns);
    for (gsize row = 0; row < n; row++) {
        double v[N_COMPONENTS];
        for (gsize j = 0; j < N_COMPONENTS; j++)
            v[j] = g_rand_double(rand) < 0.4 ? 4 * effcode_random_generalised_gaussian(rand, 1) : 0;
        for (gsize i = 0; i < samples.columns; i++) {
            double log_scale = 0;
            for (gsize j = 0; j < N_COMPONENTS; j++)
                log_scale += v[j] * effcode_matrix_row(components, j)[i];
            const double size = -exp(log_scale) * log1p(-g_rand_double(rand)) - threshold;
            effcode_matrix_row(samples, row)[i] = (float)(fmax(size, 0) * (i % 2 ? 1 : -1));
        }
    }
    return samples;
}

/* At the least energy, each component's slope is lambda against its v, or less if that is zero. */
static void assert_optimal(const EffcodeModel *saved, EffcodeMatrix samples)
{
    g_autoptr(EcVarianceModel) model = ec_variance_model_load(saved, NULL);
    EcVarianceBatch batch = ec_variance_batch_new(model, samples.rows);
    for (gsize row = 0; row < samples.rows; row++)
        ec_scale_kernels()->absorb(effcode_matrix_row(batch.evidence, row), model->scales.width,
                                   effcode_matrix_row(samples, row), N_CHANNELS, 1);
    ec_variance_infer(model, &batch, 1 / *model->information, 60);
    ec_variance_differentiate(model, &batch, G_MAXFLOAT);
    for (gsize i = 0; i < samples.rows * N_COMPONENTS; i++) {
        const float *slopes = effcode_matrix_row(batch.slopes, i / N_COMPONENTS);
        const float v = effcode_matrix_row(batch.values, i / N_COMPONENTS)[i % N_COMPONENTS];
        double slope = 0;
        for (gsize k = 0; k < N_CHANNELS; k++)
            slope += slopes[k] * effcode_matrix_row(model->components, i % N_COMPONENTS)[k];
        g_assert_cmpfloat(fabsf(v) > 0.01 ? fabs(slope + copysign(1, v)) : fabs(slope) - 1, <, 0.3);
    }
    ec_variance_batch_clear(&batch);
}

/* With a threshold of 0 they are dense, and with 2 mostly zero. */
static void test_known_components(gconstpointer threshold)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    g_auto(EffcodeMatrix) truth = effcode_matrix_new(N_COMPONENTS, N_CHANNELS);
    ec_draw_noise_atoms(truth, rand);
    g_auto(EffcodeMatrix) samples = draw_samples(truth, 10000, GPOINTER_TO_INT(threshold), rand);
    EffcodeVarianceCoderParams params = effcode_variance_coder_defaults();
    params.layer.batch = TRUE;
    params.n_components = N_COMPONENTS;
    params.steps = 300;
    g_autoptr(EffcodeLayer) layer = run_samples(&params.layer, samples, (EffcodeMatrix){0}, NULL);
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    g_autoptr(EcVarianceModel) found = ec_variance_model_load(model, NULL);
    for (gsize j = 0; j < N_COMPONENTS; j++) {
        double best = 0;
        for (gsize k = 0; k < N_COMPONENTS; k++) {
            double product = 0;
            for (gsize i = 0; i < N_CHANNELS; i++)
                product +=
                    effcode_matrix_row(truth, j)[i] * effcode_matrix_row(found->components, k)[i];
            best = fmax(best, fabs(product));
        }
        g_assert_cmpfloat(best, >, 0.95);
    }
    /* At v = 0 the true share of zeros is 1 - e^-threshold. */
    for (gsize i = 0; i < N_CHANNELS; i++)
        g_assert_cmpfloat_with_epsilon(expf(-found->scales.ratios[i]),
                                       exp(-GPOINTER_TO_INT(threshold)), 0.07);
    assert_optimal(model, effcode_matrix_rows(samples, 0, 40));

    g_autoptr(GError) error = NULL;
    params.layer.model = model;
    g_assert_null(run_samples(&params.layer, effcode_matrix_columns(samples, 0, 30),
                              (EffcodeMatrix){0}, &error));
    g_assert_nonnull(strstr(error->message, "for 37 channels, and \"samples\" has 30"));
}

static void test_extreme_samples(void)
{
    static const float sizes[] = {1, 0, 1e-37F, G_MAXFLOAT, -1e20F, 1e-10F};
    g_auto(EffcodeMatrix) samples = effcode_matrix_new(36, 6);
    EffcodeVarianceCoderParams params = effcode_variance_coder_defaults();
    g_autoptr(GError) error = NULL;
    params.layer.batch = TRUE;
    g_assert_null(run_samples(&params.layer, samples, (EffcodeMatrix){0}, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT);

    for (gsize i = 0; i < samples.rows * samples.columns; i++)
        effcode_matrix_row(samples, i / 6)[i % 6] = sizes[i % 2 ? i / 36 : i / 6 % 6];
    params.layer.batch = FALSE;
    g_autoptr(EffcodeLayer) layer = run_samples(&params.layer, samples, (EffcodeMatrix){0}, NULL);
    g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
    const EffcodeFeature *values = effcode_frame_find(frame, EFFCODE_VARIANCES);
    for (gsize i = 0; i < effcode_layout_count(values->layout); i++)
        g_assert_true(isfinite(values->data[i]));
}

/* Frames */

/* The left half varies along its rows, and the right half along its columns. */
static EffcodeMatrix make_textures(gsize n_frames)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(3);
    const EffcodeMatrix film = effcode_matrix_new(n_frames, HEIGHT * WIDTH);
    for (gsize t = 0; t < n_frames; t++) {
        float lines[WIDTH];
        effcode_random_fill_normal(rand, lines, WIDTH);
        for (gsize i = 0; i < film.columns; i++)
            effcode_matrix_row(film, t)[i] =
                0.5F + 0.1F * lines[i % WIDTH < WIDTH / 2 ? i % WIDTH : i / WIDTH];
    }
    return film;
}

static EffcodeModel *new_first_layer(void)
{
    EffcodeSparseCoderParams params = effcode_sparse_coder_defaults();
    params.n_atoms = 24;
    params.patch_size = TILE;
    params.patch_frames = 1;
    params.lambda = 0.5;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    return effcode_layer_get_model(layer);
}

static EffcodeVarianceCoderParams get_small_params(const EffcodeModel *after)
{
    EffcodeVarianceCoderParams params = effcode_variance_coder_defaults();
    params.layer.after = after;
    params.layer.n_threads = 1;
    params.n_components = 3;
    params.lambda = 0.2;
    return params;
}

/* The difference of the halves' mean variances tells nearly every tile's side, in the first frame.
 */
static void test_textures(void)
{
    g_autoptr(EffcodeModel) first = new_first_layer();
    const EffcodeVarianceCoderParams params = get_small_params(first);
    g_auto(EffcodeMatrix) film = make_textures(1);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, WIDTH);
    const EffcodeFeature *feature = effcode_frame_find(frames->pdata[0], EFFCODE_VARIANCES);
    const EffcodeMatrix tiles = effcode_feature_as_list(feature);
    const gsize n_columns = feature->layout.columns;
    double means[2][3] = {0};
    for (gsize i = 0; i < tiles.rows * 3; i++)
        means[i / 3 % n_columns >= n_columns / 2][i % 3] += 2 * tiles.data[i] / (double)tiles.rows;
    gsize n_right = 0;
    for (gsize tile = 0; tile < tiles.rows; tile++) {
        double side = 0;
        for (gsize j = 0; j < 3; j++)
            side += (tiles.data[3 * tile + j] - (means[0][j] + means[1][j]) / 2) *
                    (means[1][j] - means[0][j]);
        n_right += (side > 0) == (tile % n_columns >= n_columns / 2);
    }
    g_assert_cmpfloat(n_right, >, 0.85 * (double)tiles.rows);
}

static void test_threads(void)
{
    g_autoptr(EffcodeModel) first = new_first_layer();
    EffcodeVarianceCoderParams params = get_small_params(first);
    g_auto(EffcodeMatrix) film = make_textures(13);
    assert_same_at_any_threads(&params.layer, film, WIDTH, EFFCODE_VARIANCES);
}

/* Black gives zeros. Nothing is learned from it, nor when behind, nor by an old model from a frozen
 * picture. */
static void test_dull_films(void)
{
    g_autoptr(EffcodeModel) first = new_first_layer();
    EffcodeVarianceCoderParams params = get_small_params(first);
    g_auto(EffcodeMatrix) black = effcode_matrix_new(2, HEIGHT * WIDTH);
    g_auto(EffcodeMatrix) film = make_textures(2);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, black, WIDTH);
    const EffcodeFeature *values = effcode_frame_find(frames->pdata[1], EFFCODE_VARIANCES);
    for (gsize i = 0; i < effcode_layout_count(values->layout); i++)
        g_assert_cmpfloat(values->data[i], ==, 0);
    g_assert_null(effcode_layer_get_model(layer));
    g_assert_cmpuint(learn_film(layer, film, WIDTH), >, 0);
    g_assert_cmpuint(learn_film(layer, black, WIDTH), ==, 0);
    effcode_layer_set_pace(layer, EFFCODE_PACE_BEHIND);
    g_assert_cmpuint(learn_film(layer, film, WIDTH), ==, 0);

    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    ec_set_model_steps(model, 1000);
    params.layer.model = model;
    g_autoptr(EffcodeLayer) old = effcode_layer_new(&params.layer, NULL);
    film.stride = 0;
    g_assert_cmpuint(learn_film(old, film, WIDTH), >, 0);
    g_assert_cmpuint(learn_film(old, film, WIDTH), ==, 0);
}

/* Pushes frames of normal responses. Returns the length of the mean v of the last. */
static double push_noise(EffcodeLayer *layer, float gain, EffcodeModel *source, gsize n_frames)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(4);
    const EffcodeLayout layout = effcode_layout_of_pixels(8, 8, 16);
    double means[3] = {0};
    for (gsize t = 0; t < n_frames; t++) {
        EffcodeFrame *frame = effcode_frame_new(8, 8);
        EffcodeFeature *input = effcode_feature_new(EFFCODE_RESPONSES, layout, NULL);
        effcode_random_fill_normal(rand, input->data, effcode_layout_count(layout));
        for (gsize i = 0; i < effcode_layout_count(layout); i++)
            input->data[i] *= gain;
        input->model = source != NULL ? effcode_model_ref(source) : NULL;
        effcode_frame_attach(frame, input);
        g_assert_true(effcode_layer_push(layer, frame, NULL));
        g_autoptr(EffcodeFrame) done = effcode_layer_pull(layer);
        const EffcodeMatrix v =
            effcode_feature_as_list(effcode_frame_find(done, EFFCODE_VARIANCES));
        for (gsize i = 0; t + 1 == n_frames && i < 3 * v.rows; i++)
            means[i % 3] += v.data[i] / (double)v.rows;
    }
    return hypot(means[0], hypot(means[1], means[2]));
}

/* The variances come back to zero after a first layer's stand-in, and after a loud first frame. */
static void test_misleading_start(void)
{
    g_autoptr(EffcodeModel) source = new_first_layer();
    const EffcodeVarianceCoderParams params = get_small_params(NULL);
    g_autoptr(EffcodeLayer) live = effcode_layer_new(&params.layer, NULL);
    push_noise(live, 0.01F, NULL, 3);
    g_assert_cmpfloat(push_noise(live, 1, source, 12), <, 0.3);

    g_autoptr(EffcodeLayer) loud = effcode_layer_new(&params.layer, NULL);
    push_noise(loud, 3, source, 1);
    g_assert_cmpfloat(push_noise(loud, 1, source, 75), <, 0.3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/variance/kernels", test_kernels);
    g_test_add_data_func("/variance/known/dense", GINT_TO_POINTER(0), test_known_components);
    g_test_add_data_func("/variance/known/sparse", GINT_TO_POINTER(2), test_known_components);
    g_test_add_func("/variance/extreme-samples", test_extreme_samples);
    g_test_add_func("/variance/textures", test_textures);
    g_test_add_func("/variance/threads", test_threads);
    g_test_add_func("/variance/dull-films", test_dull_films);
    g_test_add_func("/variance/misleading-start", test_misleading_start);
    return g_test_run();
}
