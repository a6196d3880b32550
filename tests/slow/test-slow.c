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
#include "slow/trainer.h"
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
        test_attach_rows(frame, EFFCODE_SAMPLES, effcode_matrix_rows(x, t, n));
        if (partner != NULL)
            test_attach_rows(frame, EFFCODE_PARTNER, effcode_matrix_rows(*partner, t, n));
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

/* Allocates x with each column but the first changed to the first plus a little of itself. */
static EffcodeMatrix entangle(EffcodeMatrix64 x, double share)
{
    const EffcodeMatrix tangled = effcode_matrix64_to_floats(x);
    for (gsize t = 0; t < x.rows; t++)
        for (gsize i = 1; i < x.columns; i++)
            effcode_matrix_row(tangled, t)[i] = (float)(EC_AT(x, t, 0) + share * EC_AT(x, t, i));
    return tangled;
}

/* An invertible mixing changes no result, even if sums of floats could not undo it. The sizes lie
 * on either side of that at which floats are tried first. */
static void test_nearly_dependent_inputs(void)
{
    for (gsize size = 4; size <= 40; size += 36) {
        g_auto(EffcodeMatrix64) x = test_random_matrix(3000, size, 1);
        g_auto(EffcodeMatrix) labels = effcode_matrix_new(x.rows, 1);
        for (gsize t = 1; t < x.rows; t++) {
            EC_AT(x, t, 1) += 0.95 * EC_AT(x, t - 1, 1);
            effcode_matrix_row(labels, t)[0] = EC_AT(x, t, 1) > 0;
        }
        double results[2][3];
        for (gsize i = 0; i < 2; i++) {
            g_auto(EffcodeMatrix) mixed = entangle(x, i == 0 ? 1 : 2e-4);
            EffcodeSlowParams slow = effcode_slow_defaults();
            EffcodeCcaParams cca = effcode_cca_defaults();
            EffcodeLdaParams lda = effcode_lda_defaults();
            slow.n_components = 1;
            g_autoptr(EffcodeModel) features = learn(&slow.layer, mixed, NULL, NULL);
            g_autoptr(EffcodeModel) pairs = learn(&cca.layer, mixed, &labels, NULL);
            g_autoptr(EffcodeModel) classes = learn(&lda.layer, mixed, &labels, NULL);
            results[i][0] = get_values(features, "slowness", 1)[0];
            results[i][1] = get_values(pairs, "correlations", 1)[0];
            results[i][2] = get_values(classes, "separations", 1)[0];
        }
        for (gsize k = 0; k < 3; k++)
            g_assert_cmpfloat_with_epsilon(results[1][k] / results[0][k], 1, 0.003);
    }
}

/* A signal that is too long to hold is learned a stage at a time, and with the same result. */
static void test_a_pass_for_each_stage(void)
{
    g_auto(EffcodeMatrix) x = make_mixture(999);
    EffcodeSlowParams params = effcode_slow_defaults();
    params.expansion = EFFCODE_EXPANSION_QUADRATIC;
    g_autoptr(EffcodeModel) at_once = learn(&params.layer, x, NULL, NULL);

    EcNetwork network;
    g_assert_true(ec_network_plan(&network, &params, x.columns, NULL));
    g_auto(EcWeights) zeros = ec_weights_new(&network);
    EcTrainer *trainer = ec_trainer_new(&network, &params, &zeros);
    for (guint stage = 0; stage < network.n_stages; stage++) {
        for (gsize t = 0; t < x.rows; t += 111) {
            EffcodeFeature *block = effcode_feature_new(
                EFFCODE_SAMPLES, effcode_layout_of_pixels(1, 111, x.columns), NULL);
            effcode_matrix_copy(effcode_feature_as_list(block), effcode_matrix_rows(x, t, 111));
            EcLesson lesson = {0};
            ec_lesson_add(&lesson, (EcLessonItem){block, .follows_on = t > 0, .seconds = 1});
            ec_trainer_study_stage(trainer, &lesson, stage, t + 111 == x.rows, NULL);
        }
    }
    for (gsize i = 0; i < params.n_components; i++)
        g_assert_cmpfloat_with_epsilon(
            trainer->slowness[i], get_values(at_once, "slowness", params.n_components)[i], 1e-4);
    ec_trainer_free(trainer);
}

/* The two coordinates of a circle are equally slow, so each solve finds another rotation of them.
 * Once they have faded in, the outputs keep their angle to the input through every update. */
static void test_updates_do_not_turn(void)
{
    g_auto(EffcodeMatrix64) circle = test_random_matrix(6000, 2, 6);
    for (gsize t = 0; t < circle.rows; t++) {
        EC_AT(circle, t, 0) = cos(0.2 * (double)t) + 0.01 * EC_AT(circle, t, 0);
        EC_AT(circle, t, 1) = sin(0.2 * (double)t) + 0.01 * EC_AT(circle, t, 1);
    }
    g_auto(EffcodeMatrix) x = effcode_matrix64_to_floats(circle);
    EffcodeSlowParams params = effcode_slow_defaults();
    params.layer.source = EFFCODE_SOURCE_SAMPLES;
    params.layer.memory = 1;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(EffcodeModel) first = NULL;
    for (gsize t = 0; t < x.rows; t += 20) {
        g_autoptr(EffcodeFrame) frame = effcode_frame_new(0, 0);
        test_attach_rows(frame, EFFCODE_SAMPLES, effcode_matrix_rows(x, t, 20));
        g_assert_true(effcode_layer_push(layer, g_steal_pointer(&frame), NULL));
        frame = effcode_layer_pull(layer);
        const EffcodeFeature *slow = effcode_frame_find(frame, EFFCODE_SLOW);
        if (t < 40 * 20)
            continue;
        first = first != NULL ? first : effcode_model_ref(slow->model);
        const float *w =
            effcode_model_get_tensor(first, "filters", EFFCODE_SHAPE(2, 2), NULL)->data;
        const float *row = effcode_matrix_row(x, t);
        for (gsize k = 0; k < 2; k++)
            g_assert_cmpfloat_with_epsilon(slow->data[k], w[2 * k] * row[0] + w[2 * k + 1] * row[1],
                                           0.1);
    }
    g_autoptr(EffcodeModel) last = effcode_layer_get_model(layer);
    g_assert_true(last != first);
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

/* Allocates a noisy film of a spot that waves by `reach` pixels. */
static EffcodeMatrix make_wave(gsize n_frames, double reach, double noise)
{
    g_auto(EffcodeMatrix64) pixels = test_random_matrix(n_frames, (gsize)SIDE * SIDE, 4);
    for (gsize t = 0; t < n_frames; t++)
        for (gsize r = 0; r < SIDE; r++)
            for (gsize c = 0; c < SIDE; c++) {
                const double away = hypot((double)c - 16 - reach * get_place(t), (double)r - 16);
                double *pixel = &EC_AT(pixels, t, r * SIDE + c);
                *pixel = 0.2 + 0.01 * (double)r + 0.4 * exp(-away * away / 20) + noise * *pixel;
            }
    return effcode_matrix64_to_floats(pixels);
}

/* Allocates what the layer makes of that. */
static EffcodeMatrix watch(EffcodeSlowParams params, gsize n_frames, double reach, double noise)
{
    g_auto(EffcodeMatrix) film = make_wave(n_frames, reach, noise);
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

/* The RMS change that is learned from a film of one pixel that brightens by 0.001 a frame, but for
 * one frame at which it rises by `jump` more, and before which `n_missing` are dropped. */
static double measure_ramp(float jump, gsize n_missing)
{
    g_auto(EffcodeMatrix) film = effcode_matrix_new(60, 1);
    EffcodeSlowParams params = effcode_slow_defaults();
    params.scope = EFFCODE_SLOW_PATCH;
    params.expansion = EFFCODE_EXPANSION_LINEAR;
    params.patch_size = 1;
    params.regularization = 0;
    params.layer.batch = TRUE;
    params.layer.frame_rate = 30;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    for (gsize t = 0; t < film.rows; t++) {
        effcode_matrix_row(film, t)[0] = 0.2F + 0.001F * (float)t + (t >= 30 ? jump : 0);
        if (t < 30 || t >= 30 + n_missing)
            g_assert_true(effcode_layer_push(layer, test_film_frame(film, 1, t), NULL));
    }
    g_assert_true(effcode_layer_drain(layer, NULL));
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    const double gain =
        effcode_model_get_tensor(model, "filters", EFFCODE_SHAPE(1, 1), NULL)->data[0];
    return sqrtf(get_values(model, "slowness", 1)[0]) / fabs(gain);
}

static void test_breaks_are_not_motion(void)
{
    g_assert_cmpfloat_with_epsilon(measure_ramp(0, 0), 0.001, 2e-5);
    g_assert_cmpfloat_with_epsilon(measure_ramp(0.5F, 0), 0.001, 2e-5);
    g_assert_cmpfloat_with_epsilon(measure_ramp(0, 5), 0.001, 2e-5);
    g_assert_cmpfloat(measure_ramp(0.005F, 0), >, 0.0012); /* too little for a cut */
}

/* The slowest feature of a spot, if every `period`th frame of its film is followed by a gap. */
static double measure_wave(EffcodeMatrix film, gsize period, gboolean is_stamped)
{
    EffcodeSlowParams params = effcode_slow_defaults();
    params.expansion = EFFCODE_EXPANSION_LINEAR;
    params.layer.batch = TRUE;
    params.layer.frame_rate = 30;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    for (gsize t = 0, n = 0; t < film.rows; t += ++n % period == 0 ? 4 : 1) {
        EffcodeFrame *frame = test_film_frame(film, SIDE, t);
        frame->time = is_stamped ? frame->time : -1;
        g_assert_true(effcode_layer_push(layer, frame, NULL));
    }
    g_assert_true(effcode_layer_drain(layer, NULL));
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    return get_values(model, "slowness", 8)[0];
}

/* The same holds for the hierarchy. Without timestamps it cannot tell. */
static void test_dropped_frames(void)
{
    g_auto(EffcodeMatrix) film = make_wave(150, 2, 0.001);
    const double slowness = pow(2 * G_PI / 37, 2);
    g_assert_cmpfloat(measure_wave(film, 5, TRUE), <, 1.2 * slowness);
    g_assert_cmpfloat(measure_wave(film, 5, FALSE), >, 2 * slowness);
}

/* Codes have random signs, and only their size follows the place. So does a trace, in 10 s. */
static void test_codes(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    const EffcodeSlowParams params = effcode_slow_defaults();
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    double sum = 0;
    for (gsize t = 0; t < 260 + 37; t++) {
        EffcodeFeature *codes =
            effcode_feature_new("codes", effcode_layout_of_pixels(7, 7, 80), NULL);
        for (gsize i = 0; i < effcode_layout_count(codes->layout); i++)
            codes->data[i] = (float)((g_rand_boolean(rand) ? 1 : -1) *
                                     (1 + 0.3 * g_rand_double(rand) + (i % 2) * get_place(t)));
        g_autoptr(EffcodeFrame) frame = effcode_frame_new(7, 7);
        effcode_frame_attach(frame, codes);
        g_assert_true(effcode_layer_push(layer, g_steal_pointer(&frame), NULL));
        frame = effcode_layer_pull(layer);
        sum += t >= 260 ? effcode_frame_find(frame, EFFCODE_SLOW)->data[0] * get_place(t) : 0;
    }
    g_assert_cmpfloat_with_epsilon(fabs(sum) * G_SQRT2 / 37, 1, 0.15);
}

/* The right view is the left, shifted by two pixels: so each pair gives one white output twice. */
static void test_stereo(void)
{
    g_auto(EffcodeMatrix64) noise = test_random_matrix(40, (gsize)2 * SIDE * SIDE, 5);
    g_auto(EffcodeMatrix) film = effcode_matrix_new(noise.rows, noise.columns);
    for (gsize t = 0; t < film.rows; t++)
        for (gsize i = 0; i < film.columns; i++)
            effcode_matrix_row(film, t)[i] =
                (float)(0.5 + 0.1 * EC_AT(noise, t, i / SIDE % 2 == 0 ? i : i - SIDE + 2));
    EffcodeCcaParams params = effcode_cca_defaults();
    params.patch_size = 4;
    params.n_components = 7; /* 4 x 2 pixels are shared, less their mean */
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, (gsize)2 * SIDE);
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    g_assert_cmpfloat(get_values(model, "correlations", 7)[6], >, 0.999);

    const EffcodeMatrix tiles =
        effcode_feature_as_list(effcode_frame_find(frames->pdata[39], EFFCODE_CANONICAL));
    g_assert_cmpuint(tiles.rows, ==, SIDE / 4 * SIDE / 4);
    double power = 0;
    for (gsize r = 0; r < tiles.rows; r++) {
        const float *outputs = effcode_matrix_row(tiles, r);
        for (gsize k = 0; k < 7; k++) {
            g_assert_cmpfloat_with_epsilon(outputs[k], outputs[7 + k], 0.05);
            power += outputs[k] * outputs[k] / (7.0 * (double)tiles.rows);
        }
    }
    g_assert_cmpfloat_with_epsilon(power, 1, 0.2);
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
    g_test_add_func("/slow/nearly-dependent-inputs", test_nearly_dependent_inputs);
    g_test_add_func("/slow/a-pass-for-each-stage", test_a_pass_for_each_stage);
    g_test_add_func("/slow/breaks-are-not-motion", test_breaks_are_not_motion);
    g_test_add_func("/slow/dropped-frames", test_dropped_frames);
    g_test_add_func("/slow/updates-do-not-turn", test_updates_do_not_turn);
    g_test_add_func("/slow/codes", test_codes);
    g_test_add_func("/slow/stereo", test_stereo);
    return g_test_run();
}
