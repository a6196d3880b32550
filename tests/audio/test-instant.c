#include "audio/instant.h"

#include <effcode/runtime.h>
#include <math.h>

#include "linear/algebra.h"
#include "stats/products.h"
#include "support/matrices.h"
#include "support/scenes.h"
#include "support/scores.h"

#define RATE 8000
#define SECOND ((gsize)RATE)

static EcWorkers *workers;

typedef struct {
    EffcodeMatrix64 mixing;
    EffcodeMatrix mics;
} Scene;

static void scene_clear(Scene *scene)
{
    effcode_matrix64_clear(&scene->mixing);
    effcode_matrix_clear(&scene->mics);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* Takes over `sources`. */
static Scene mix(EffcodeMatrix sources, guint n_mics, guint32 seed)
{
    const Scene scene = {test_random_matrix(n_mics, sources.rows, seed),
                         effcode_matrix_new(n_mics, sources.columns)};
    g_auto(EffcodeMatrix) mixing = effcode_matrix64_to_floats(scene.mixing);

    ec_transform(mixing, sources, scene.mics);
    effcode_matrix_clear(&sources);
    return scene;
}

static EffcodeSeparatorParams settings(gconstpointer method, guint n_mics, guint n_sources)
{
    EffcodeSeparatorParams params = effcode_separator_defaults();

    params.method = GPOINTER_TO_INT(method);
    params.n_mics = n_mics;
    params.n_sources = n_sources;
    return params;
}

/* Gives the columns from `first` to `end`, with all before them as history. */
static gboolean teach(EcInstant *instant, EffcodeMatrix mics, gsize first, gsize end)
{
    const EcLesson lesson = {.samples = effcode_matrix_columns(mics, 0, end), .n_new = end - first};
    return ec_instant_learn(instant, &lesson);
}

static EcInstant *learn_all(EffcodeSeparatorParams params, guint rate, EffcodeMatrix mics)
{
    EcInstant *instant = ec_instant_new(&params, rate, workers);
    g_assert_true(teach(instant, mics, 0, mics.columns));
    return instant;
}

/* [n_outputs, n_sources] */
static EffcodeMatrix64 gains(const EcInstant *instant, const Scene *scene)
{
    g_auto(EffcodeMatrix64) demixing =
        effcode_matrix64_from_floats(ec_instant_get_demixing(instant));
    return ec_product(demixing, scene->mixing);
}

static double isolation(const EcInstant *instant, const Scene *scene, gsize n_outputs)
{
    g_auto(EffcodeMatrix64) all = gains(instant, scene);
    return test_isolation(effcode_matrix64_rows(all, 0, n_outputs));
}

static void test_separates_at_any_rate(gconstpointer method)
{
    for (guint rate = RATE; rate <= 96000; rate *= 12) {
        g_auto(Scene) scene = mix(test_talkers(3, 4 * (gsize)rate, rate, 1), 3, 2);
        g_autoptr(EcInstant) instant = learn_all(settings(method, 3, 3), rate, scene.mics);
        g_auto(EffcodeMatrix) sources = effcode_matrix_new(3, scene.mics.columns);
        g_auto(EffcodeMatrix) back = effcode_matrix_new(3, scene.mics.columns);

        g_assert_cmpfloat(isolation(instant, &scene, 3), >,
                          GPOINTER_TO_INT(method) == EFFCODE_SEPARATOR_AMUSE ? 30 : 50);
        ec_transform(ec_instant_get_demixing(instant), scene.mics, sources);
        ec_transform(ec_instant_get_mixing(instant), sources, back);
        g_auto(EffcodeMatrix64) covariance = test_covariance(sources, 0, INFINITY);
        g_assert_cmpfloat(test_distance_from_identity(covariance, 1), <, 0.15);
        g_assert_cmpfloat(test_max_difference(back, scene.mics), <, 1e-4);
    }
}

/* The second talker starts late and louder. */
static void test_keeps_order_and_sign(gconstpointer method)
{
    const EffcodeMatrix talkers = test_talkers(2, 6 * SECOND, RATE, 3);
    for (gsize t = 0; t < talkers.columns; t++)
        effcode_matrix_row(talkers, 1)[t] *= t < SECOND ? 0 : 5;
    g_auto(Scene) scene = mix(talkers, 2, 4);
    const EffcodeSeparatorParams params = settings(method, 2, 2);
    g_autoptr(EcInstant) instant = ec_instant_new(&params, RATE, workers);

    g_assert_true(teach(instant, scene.mics, 0, SECOND));
    g_auto(EffcodeMatrix64) first = gains(instant, &scene);
    for (gsize t = SECOND; t < scene.mics.columns; t += SECOND / 4) {
        teach(instant, scene.mics, t, t + SECOND / 4);
        g_auto(EffcodeMatrix64) now = gains(instant, &scene);
        g_assert_cmpfloat_with_epsilon(EC_AT(now, 0, 0) / EC_AT(first, 0, 0), 1, 0.5);
    }
    g_assert_cmpfloat(isolation(instant, &scene, 2), >, 25);
}

static void test_follows_a_new_mix(gconstpointer method)
{
    g_auto(Scene) before = mix(test_talkers(2, 3 * SECOND, RATE, 5), 2, 6);
    g_auto(Scene) after = mix(test_talkers(2, 8 * SECOND, RATE, 7), 2, 8);
    EffcodeSeparatorParams params = settings(method, 2, 2);

    params.stream.memory = 1;
    g_autoptr(EcInstant) instant = learn_all(params, RATE, before.mics);
    g_assert_cmpfloat(isolation(instant, &after, 2), <, 15);
    for (gsize t = 0; t < after.mics.columns; t += SECOND / 4)
        teach(instant, after.mics, t, t + SECOND / 4);
    g_assert_cmpfloat(isolation(instant, &after, 2), >, 25);
}

static void test_forgets_nothing_in_silence(gconstpointer method)
{
    g_auto(Scene) scene = mix(test_talkers(2, 4 * SECOND, RATE, 9), 2, 10);
    g_auto(EffcodeMatrix) hiss = test_noise(2, 10 * SECOND, 1e-5, 11);
    g_auto(EffcodeMatrix) zeros = effcode_matrix_new(2, 10 * SECOND);
    EffcodeSeparatorParams params = settings(method, 2, 2);

    params.stream.memory = 4;
    g_autoptr(EcInstant) instant = learn_all(params, RATE, scene.mics);
    teach(instant, hiss, 0, hiss.columns);
    for (int i = 0; i < 3; i++) {
        g_assert_false(teach(instant, hiss, 0, hiss.columns));
        g_assert_false(teach(instant, zeros, 0, zeros.columns));
    }
    g_auto(EffcodeMatrix64) before = gains(instant, &scene);
    g_assert_true(teach(instant, scene.mics, SECOND, SECOND + SECOND / 8));
    g_auto(EffcodeMatrix64) after = gains(instant, &scene);
    g_assert_cmpfloat(test_distance(before, after), <, 0.15 * sqrt(ec_inner(before, before)));
    g_assert_cmpfloat(isolation(instant, &scene, 2), >, 25);
}

/* Two talkers on five very quiet channels with offsets, of which one is dead and one a copy. */
static void test_lack_of_rank(gconstpointer method)
{
    g_auto(Scene) scene = mix(test_talkers(2, 4 * SECOND, RATE, 12), 5, 13);

    for (gsize t = 0; t < scene.mics.columns; t++) {
        for (gsize m = 0; m < 4; m++) {
            float *sample = effcode_matrix_row(scene.mics, m) + t;
            *sample = (m == 0 ? 0 : 1e-7F * *sample) + 1e-7F;
        }
        effcode_matrix_row(scene.mics, 4)[t] = effcode_matrix_row(scene.mics, 3)[t];
    }
    for (gsize s = 0; s < 2; s++)
        EC_AT(scene.mixing, 4, s) = EC_AT(scene.mixing, 3, s);
    g_autoptr(EcInstant) instant = learn_all(settings(method, 5, 4), RATE, scene.mics);
    g_assert_cmpfloat(isolation(instant, &scene, 2), >, 30);
    g_assert_cmpfloat(test_peak(effcode_matrix_rows(ec_instant_get_demixing(instant), 2, 2)), ==,
                      0);
}

static void test_fewer_outputs_than_talkers(gconstpointer method)
{
    const EffcodeMatrix talkers = test_talkers(3, 4 * SECOND, RATE, 14);
    for (gsize t = 0; t < talkers.columns; t++)
        effcode_matrix_row(talkers, 1)[t] *= 10;
    g_auto(Scene) scene = mix(talkers, 3, 2);
    g_autoptr(EcInstant) instant = learn_all(settings(method, 3, 1), RATE, scene.mics);
    g_auto(EffcodeMatrix64) got = gains(instant, &scene);

    g_assert_cmpfloat(fabs(EC_AT(got, 0, 1)), >, 3 * hypot(EC_AT(got, 0, 0), EC_AT(got, 0, 2)));
}

static void test_few_samples(gconstpointer method)
{
    g_auto(EffcodeMatrix) noise = test_noise(4, 600, 0.1, 15);
    const EffcodeSeparatorParams params = settings(method, 4, 4);

    for (gsize n = 0; n < noise.columns; n += 1 + n / 2) {
        g_autoptr(EcInstant) instant = ec_instant_new(&params, RATE, workers);
        g_assert_cmpint(teach(instant, noise, 0, n), ==, n > 1);
        g_assert_true(isfinite(test_peak(ec_instant_get_demixing(instant))));
        g_assert_true(isfinite(test_peak(ec_instant_get_mixing(instant))));
    }
}

static void test_model_sets_order_and_sign(gconstpointer method)
{
    g_auto(Scene) scene = mix(test_talkers(2, 4 * SECOND, RATE, 16), 2, 17);
    const EffcodeSeparatorParams params = settings(method, 2, 2);
    double turn_values[] = {0, -1, 1, 0};
    const EffcodeMatrix64 turn = {turn_values, 2, 2, 2};
    g_autoptr(EcInstant) cold = learn_all(params, RATE, scene.mics);
    g_auto(EffcodeMatrix64) found = effcode_matrix64_from_floats(ec_instant_get_demixing(cold));
    g_auto(EffcodeMatrix64) turned = ec_product(turn, found);
    g_auto(EffcodeMatrix64) inverse = ec_inverse(turned);
    g_auto(EffcodeMatrix) demixing = effcode_matrix64_to_floats(turned);
    g_auto(EffcodeMatrix) mixing = effcode_matrix64_to_floats(inverse);
    g_autoptr(EcInstant) warm = ec_instant_new(&params, RATE, workers);

    ec_instant_set_model(warm, demixing, mixing);
    g_assert_true(teach(warm, scene.mics, 0, scene.mics.columns));
    g_assert_cmpfloat(test_max_difference(ec_instant_get_demixing(warm), demixing), <,
                      0.01 * test_peak(demixing));
}

/* Steady noises that differ only at a lag of 100 samples, past all the default ones. */
static void test_chosen_lags(gconstpointer method)
{
    const EffcodeMatrix noise = test_noise(2, 5 * SECOND, 0.1, 18);
    for (gsize t = 100; t < noise.columns; t++)
        noise.data[t] += 0.7F * noise.data[t - 100];
    g_auto(Scene) scene = mix(noise, 2, 19);
    EffcodeSeparatorParams params = settings(method, 2, 2);

    params.n_lags = 2;
    params.lags[0] = 100;
    params.lags[1] = 3;
    g_autoptr(EcInstant) instant = learn_all(params, RATE, scene.mics);
    g_assert_cmpfloat(isolation(instant, &scene, 2), >, 25);
}

/* White and steady, so that only their densities tell them apart. */
static void test_ica_parts_uniform_noises(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(20);
    const EffcodeMatrix noise = effcode_matrix_new(3, 3 * SECOND);
    for (gsize i = 0; i < noise.rows * noise.stride; i++)
        noise.data[i] = (float)g_rand_double_range(rand, -0.1, 0.1);
    g_auto(Scene) scene = mix(noise, 3, 2);
    g_autoptr(EcInstant) instant =
        learn_all(settings(GINT_TO_POINTER(EFFCODE_SEPARATOR_ICA), 3, 3), RATE, scene.mics);

    g_assert_cmpfloat(isolation(instant, &scene, 3), >, 30);
}

/* In the talkers' pauses even a faint leak shows, whichever tiles were drawn. */
static void test_ica_is_exact_for_any_seed(void)
{
    g_auto(Scene) scene = mix(test_talkers(2, 6 * SECOND, RATE, 1), 2, 2);
    EffcodeSeparatorParams params = settings(GINT_TO_POINTER(EFFCODE_SEPARATOR_ICA), 2, 2);

    for (params.stream.seed = 0; params.stream.seed < 4; params.stream.seed++) {
        g_autoptr(EcInstant) instant = learn_all(params, RATE, scene.mics);
        g_assert_cmpfloat(isolation(instant, &scene, 2), >, 95);
    }
}

static void add(const char *name, EffcodeSeparatorMethod last, GTestDataFunc test)
{
    for (EffcodeSeparatorMethod method = EFFCODE_SEPARATOR_AMUSE; method <= last; method++) {
        g_autofree char *path =
            g_strdup_printf("/instant/%s/%s", effcode_separator_method_name(method), name);
        g_test_add_data_func(path, GINT_TO_POINTER(method), test);
    }
}

int main(int argc, char **argv)
{
    g_autoptr(EcWorkers) owned = ec_workers_new(1);

    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    workers = owned;
    add("separates-at-any-rate", EFFCODE_SEPARATOR_ICA, test_separates_at_any_rate);
    add("keeps-order-and-sign", EFFCODE_SEPARATOR_ICA, test_keeps_order_and_sign);
    add("follows-a-new-mix", EFFCODE_SEPARATOR_ICA, test_follows_a_new_mix);
    add("forgets-nothing-in-silence", EFFCODE_SEPARATOR_ICA, test_forgets_nothing_in_silence);
    add("lack-of-rank", EFFCODE_SEPARATOR_ICA, test_lack_of_rank);
    add("fewer-outputs-than-talkers", EFFCODE_SEPARATOR_ICA, test_fewer_outputs_than_talkers);
    add("few-samples", EFFCODE_SEPARATOR_ICA, test_few_samples);
    add("model-sets-order-and-sign", EFFCODE_SEPARATOR_ICA, test_model_sets_order_and_sign);
    add("chosen-lags", EFFCODE_SEPARATOR_SOBI, test_chosen_lags);
    g_test_add_func("/instant/ica/parts-uniform-noises", test_ica_parts_uniform_noises);
    g_test_add_func("/instant/ica/is-exact-for-any-seed", test_ica_is_exact_for_any_seed);
    return g_test_run();
}
