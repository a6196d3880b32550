/* Slow features, CCA and the discriminant as layers, and their kernels. */
#include <effcode/cca.h>
#include <effcode/covariance.h>
#include <effcode/eigen.h>
#include <effcode/error.h>
#include <effcode/lda.h>
#include <effcode/slow.h>
#include <math.h>

#include "kernels/expansion.h"
#include "linear/algebra.h"
#include "support/films.h"
#include "support/levels.h"
#include "support/matrices.h"

#define SIDE 32

static void test_kernels(gconstpointer level)
{
    const EcExpansionKernels *kernels = ec_expansion_kernels_at(GPOINTER_TO_INT(level));
    for (gsize n = 1; n <= 35; n++) {
        g_autofree float *x = g_new(float, n);
        g_autofree float *monomials = g_new(float, ec_count_monomials(n));
        for (gsize i = 0; i < n; i++)
            x[i] = (float)i - 7;
        kernels->expand(monomials, x, n);
        for (gsize i = 0, k = n; i < n; i++) {
            g_assert_cmpfloat(monomials[i], ==, x[i]);
            for (gsize j = i; j < n; j++, k++)
                g_assert_cmpfloat(monomials[k], ==, x[i] * x[j]);
        }
        kernels->clip(x, 4, n);
        for (gsize i = 0; i < n; i++) {
            g_assert_cmpfloat(x[i], ==, CLAMP((float)i - 7, -4, 4));
            x[i] = (float)(i * i);
        }
        kernels->root(x, n);
        for (gsize i = 0; i < n; i++)
            g_assert_cmpfloat(x[i], ==, (float)i);
    }
}

/* Samples */

static void attach_rows(EffcodeFrame *frame, const char *name, EffcodeMatrix rows)
{
    EffcodeFeature *feature =
        effcode_feature_new(name, effcode_layout_of_pixels(1, rows.rows, rows.columns), NULL);
    effcode_matrix_copy(effcode_feature_as_list(feature), rows);
    effcode_frame_attach(frame, feature);
}

/* Learns in a batch, from blocks that do not divide into runs. */
static EffcodeModel *learn(EffcodeLayerParams *params, EffcodeMatrix x,
                           const EffcodeMatrix *partner, GError **error)
{
    params->source = EFFCODE_SOURCE_SAMPLES;
    params->memory = INFINITY;
    params->batch = TRUE;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, NULL);
    for (gsize t = 0; t < x.rows; t += 333) {
        const gsize n = MIN(333, x.rows - t);
        EffcodeFrame *frame = effcode_frame_new(0, 0);
        attach_rows(frame, EFFCODE_SAMPLES, effcode_matrix_rows(x, t, n));
        if (partner != NULL)
            attach_rows(frame, EFFCODE_PARTNER, effcode_matrix_rows(*partner, t, n));
        if (!effcode_layer_push(layer, frame, error))
            return NULL;
    }
    return effcode_layer_drain(layer, error) ? effcode_layer_get_model(layer) : NULL;
}

static const float *get_values(const EffcodeModel *model, const char *name, gsize count)
{
    const EffcodeTensor *tensor = effcode_model_get_tensor(model, name, EFFCODE_SHAPE(count), NULL);
    g_assert_nonnull(tensor);
    return tensor->data;
}

/* Allocates [samples, 4]: mixed sources with the poles 0.9, 0.6, 0.3 and 0, about an offset. */
static EffcodeMatrix make_mixture(gsize n_samples)
{
    g_auto(EffcodeMatrix64) sources = test_random_matrix(n_samples, 4, 1);
    g_auto(EffcodeMatrix64) mixing = test_random_matrix(4, 4, 2);
    for (gsize t = 1; t < n_samples; t++)
        for (gsize i = 0; i < 4; i++)
            EC_AT(sources, t, i) += (0.9 - 0.3 * (double)i) * EC_AT(sources, t - 1, i);
    g_auto(EffcodeMatrix64) mixed = ec_product(sources, mixing);
    for (gsize i = 0; i < 4 * n_samples; i++)
        mixed.data[i] += 1000;
    return effcode_matrix64_to_floats(mixed);
}

/* Slowness is 2 (1 - the correlation at a lag of 1), and the filters are the same. */
static void test_agrees_with_amuse(void)
{
    g_auto(EffcodeMatrix) x = make_mixture(20003);
    const EffcodeCovarianceParams lagged = {INFINITY, 1, (guint[]){1}};
    g_autoptr(EffcodeCovariance) sums = effcode_covariance_new(&lagged, 4, NULL);
    effcode_covariance_feed_rows(sums, x);
    g_auto(EffcodeMatrix64) covariance = effcode_covariance_get(sums);
    g_auto(EffcodeMatrix64) at_lag = effcode_covariance_get_lagged(sums, 0);
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, covariance);
    g_auto(EffcodeEigen) amuse = effcode_eigen_solve(at_lag, &whitening);

    EffcodeSlowParams params = effcode_slow_defaults();
    g_autoptr(EffcodeModel) model = learn(&params.layer, x, NULL, NULL);
    g_auto(EffcodeMatrix64) filters = effcode_matrix64_from_floats(effcode_tensor_as_matrix(
        effcode_model_get_tensor(model, "filters", EFFCODE_SHAPE(4, 4), NULL)));
    g_auto(EffcodeMatrix64) half = ec_product(filters, covariance);
    g_auto(EffcodeMatrix64) likeness = ec_product_transposed(half, amuse.filters);
    for (gsize i = 0; i < 4; i++) {
        g_assert_cmpfloat_with_epsilon(fabs(EC_AT(likeness, i, i)), 1, 1e-4);
        g_assert_cmpfloat_with_epsilon(get_values(model, "slowness", 4)[i], 2 - 2 * amuse.values[i],
                                       1e-3);
    }
}

/* The slowest is sin t, whose slowness is the square of the step. */
static void test_wiskott(void)
{
    g_auto(EffcodeMatrix) x = effcode_matrix_new(2000, 2);
    const double step = 2 * G_PI / 2000;
    for (gsize i = 0; i < x.rows; i++) {
        const double t = step * (double)i;
        effcode_matrix_row(x, i)[0] = (float)(sin(t) + pow(cos(11 * t), 2));
        effcode_matrix_row(x, i)[1] = (float)cos(11 * t);
    }
    EffcodeSlowParams params = effcode_slow_defaults();
    params.expansion = EFFCODE_EXPANSION_QUADRATIC;
    g_autoptr(EffcodeModel) model = learn(&params.layer, x, NULL, NULL);
    g_assert_cmpfloat_with_epsilon(get_values(model, "slowness", 5)[0] / (step * step), 1, 0.01);
}

static void assert_refused(EffcodeSlowParams params, EffcodeMatrix x, const char *words)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(learn(&params.layer, x, NULL, &error));
    g_assert_nonnull(strstr(error->message, words));
}

static void test_bad_samples(void)
{
    EffcodeSlowParams params = effcode_slow_defaults();
    g_auto(EffcodeMatrix) x = make_mixture(500);
    g_auto(EffcodeMatrix) zeros = effcode_matrix_new(20, 256);
    assert_refused(params, effcode_matrix_rows(x, 0, 4), "too few");
    assert_refused(params, effcode_matrix_columns(zeros, 0, 3), "never changes");

    for (gsize t = 0; t < x.rows; t++) {
        effcode_matrix_row(x, t)[2] = effcode_matrix_row(x, t)[0];
        effcode_matrix_row(x, t)[3] = 0.1F;
    }
    g_autoptr(EffcodeModel) model = learn(&params.layer, x, NULL, NULL);
    g_assert_cmpfloat(get_values(model, "slowness", 4)[1], >, 0.1);
    g_assert_cmpfloat(get_values(model, "slowness", 4)[2], ==, 0);

    params.expansion = EFFCODE_EXPANSION_QUADRATIC;
    assert_refused(params, zeros, "33152 dimensions");
}

/* The second view is x + noise, or two classes lie 4 deviations apart. */
static void test_partners(void)
{
    g_auto(EffcodeMatrix64) draws = test_random_matrix(20000, 4, 3);
    for (gsize t = 0; t < draws.rows; t++) {
        EC_AT(draws, t, 2) += EC_AT(draws, t, 1);
        EC_AT(draws, t, 3) = t % 2 == 0 ? -5 : 7;
        EC_AT(draws, t, 0) += 4 * (double)(t % 2);
    }
    g_auto(EffcodeMatrix) all = effcode_matrix64_to_floats(draws);
    const EffcodeMatrix x = effcode_matrix_columns(all, 0, 2);
    const EffcodeMatrix view = effcode_matrix_columns(all, 2, 1);
    const EffcodeMatrix labels = effcode_matrix_columns(all, 3, 1);

    EffcodeCcaParams cca = effcode_cca_defaults();
    g_autoptr(EffcodeModel) pairs = learn(&cca.layer, x, &view, NULL);
    g_assert_cmpfloat_with_epsilon(get_values(pairs, "correlations", 1)[0], sqrt(0.5), 0.02);
    EffcodeLdaParams lda = effcode_lda_defaults();
    g_autoptr(EffcodeModel) classes = learn(&lda.layer, x, &labels, NULL);
    g_assert_cmpfloat_with_epsilon(get_values(classes, "separations", 1)[0], 4, 0.15);
}

/* Frames */

static double get_place(gsize t)
{
    return sin(2 * G_PI * (double)t / 37);
}

/* Allocates what the layer makes of a noisy film of a spot that waves by `reach` pixels. */
static EffcodeMatrix watch(EffcodeSlowParams params, gsize n_frames, double reach, double noise)
{
    g_auto(EffcodeMatrix64) pixels = test_random_matrix(n_frames, (gsize)SIDE * SIDE, 4);
    for (gsize t = 0; t < n_frames; t++)
        for (gsize r = 0; r < SIDE; r++)
            for (gsize c = 0; c < SIDE; c++) {
                const double away = hypot((double)c - 16 - reach * get_place(t), (double)r - 16);
                double *pixel = &EC_AT(pixels, t, r * SIDE + c);
                *pixel = 0.2 + 0.01 * (double)r + 0.4 * exp(-away * away / 20) + noise * *pixel;
            }
    g_auto(EffcodeMatrix) film = effcode_matrix64_to_floats(pixels);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, SIDE);
    return test_collect_feature(frames, EFFCODE_SLOW);
}

/* From 3 s on, through several updates, the slowest is the place at unit variance and one sign. */
static void test_follows_a_wave(void)
{
    g_auto(EffcodeMatrix) slow = watch(effcode_slow_defaults(), 180, 8, 0.005);
    const double sign = effcode_matrix_row(slow, 120)[0] * get_place(120) > 0 ? 1 : -1;
    for (gsize t = 90; t < slow.rows; t++)
        g_assert_cmpfloat_with_epsilon(effcode_matrix_row(slow, t)[0],
                                       sign * G_SQRT2 * get_place(t), 0.4);
}

static void test_still_scene(void)
{
    EffcodeSlowParams params = effcode_slow_defaults();
    params.layer.memory = 0.2;
    g_auto(EffcodeMatrix) slow = watch(params, 20, 0, 0);
    for (gsize i = 0; i < slow.rows * slow.stride; i++)
        g_assert_cmpfloat(slow.data[i], ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/slow/kernels", test_kernels);
    g_test_add_func("/slow/agrees-with-amuse", test_agrees_with_amuse);
    g_test_add_func("/slow/wiskott", test_wiskott);
    g_test_add_func("/slow/bad-samples", test_bad_samples);
    g_test_add_func("/slow/partners", test_partners);
    g_test_add_func("/slow/still-scene", test_still_scene);
    g_test_add_func("/slow/follows-a-wave", test_follows_a_wave);
    return g_test_run();
}
