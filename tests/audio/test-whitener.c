#include <effcode/whitener.h>

#include <effcode/error.h>
#include <effcode/runtime.h>
#include <effcode/whitening.h>
#include <glib/gstdio.h>
#include <math.h>

#include "linear/algebra.h"
#include "support/matrices.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 8000
#define SECOND ((gsize)RATE)
#define N_METHODS (EFFCODE_WHITENER_SPECTRAL + 1)

static EffcodeWhitenerParams settings(EffcodeWhitenerMethod method, double latency)
{
    EffcodeWhitenerParams params = effcode_whitener_defaults();

    params.method = method;
    params.stream.latency = latency;
    return params;
}

static EffcodeWhitener *create(EffcodeWhitenerParams params, guint n_channels, GError **error)
{
    return effcode_whitener_new(&params,
                                (EffcodeAudioInput){.rate = RATE, .n_channels = n_channels}, error);
}

static EffcodeMatrix run(EffcodeWhitenerParams params, EffcodeMatrix input, gsize piece)
{
    g_autoptr(EffcodeWhitener) whitener = create(params, input.rows, NULL);
    return test_run_stream(effcode_whitener_get_stream(whitener), input, piece);
}

/* Steady noise whose spectrum falls by 25 dB, with some of each channel in the next, a little late.
 */
static EffcodeMatrix coloured_noise(guint n_channels, gsize n_frames)
{
    const EffcodeMatrix noise = test_noise(n_channels, n_frames, 0.02, 1);

    for (gsize c = 0; c < n_channels; c++) {
        float *row = effcode_matrix_row(noise, c);
        for (gsize t = 1; t < n_frames; t++)
            row[t] += 0.9F * row[t - 1];
        for (gsize t = 3; t < n_frames && c > 0; t++)
            row[t] += effcode_matrix_row(noise, c - 1)[t - 3];
    }
    return noise;
}

static EffcodeMatrix second_half(EffcodeMatrix signal)
{
    return effcode_matrix_columns(signal, signal.columns / 2, signal.columns / 2);
}

/* As a share of level^2, from level^2 times the identity at lag 0 and from zero at any other. */
static double whiteness_error(EffcodeMatrix output, gsize lag, double level)
{
    g_auto(EffcodeMatrix64) covariance = test_covariance(output, lag, INFINITY);
    return test_distance_from_identity(covariance, lag == 0 ? level * level : 0) / (level * level);
}

static void test_covariance_is_level_squared(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(3, 4 * SECOND, RATE, 2);
    g_autoptr(EcFilterBank) mix = test_matrix_mix(3, 3, 3);
    g_auto(EffcodeMatrix) input = test_filter(mix, talkers);

    for (gsize t = 0; t < input.columns; t++)
        input.data[t] += 0.5F;
    for (guint trial = 0; trial < 2 * N_METHODS; trial++) {
        EffcodeWhitenerParams params = settings(trial / 2, EFFCODE_LATENCY_AUTO);
        params.n_components = 2 + trial % 2;
        params.level = trial % 2 ? params.level : 1;
        g_auto(EffcodeMatrix) output = run(params, input, 0);
        g_assert_cmpuint(output.rows, ==, params.n_components);
        g_assert_cmpfloat(whiteness_error(output, 0, params.level), <,
                          params.method == EFFCODE_WHITENER_SPECTRAL ? 0.05 : 1e-4);
    }
}

static void test_whitens_with_a_short_latency(void)
{
    g_auto(EffcodeMatrix) input = coloured_noise(2, 8 * SECOND);

    for (guint method = 0; method < N_METHODS; method++) {
        EffcodeWhitenerParams params = settings(method, 32);
        params.stream.n_threads = 1;
        g_auto(EffcodeMatrix) output = run(params, input, 0);
        g_assert_cmpfloat(whiteness_error(second_half(output), 0, params.level), <, 0.1);
        params.stream.n_threads = 2;
        g_auto(EffcodeMatrix) in_pieces = run(params, input, 101);
        g_assert_cmpfloat(test_max_difference(output, in_pieces), ==, 0);
    }
}

/* Spectra are flat and unrelated if and only if nothing correlates at any other lag. */
static void test_spectral_flattens_the_spectrum(void)
{
    const double latencies[] = {EFFCODE_LATENCY_AUTO, 32, 0};
    g_auto(EffcodeMatrix) input = coloured_noise(2, 8 * SECOND);
    const EffcodeWhitenerParams zca = settings(EFFCODE_WHITENER_ZCA, EFFCODE_LATENCY_AUTO);
    g_auto(EffcodeMatrix) unflattened = run(zca, input, 0);

    g_assert_cmpfloat(whiteness_error(unflattened, 1, zca.level), >, 0.5);
    for (gsize i = 0; i < G_N_ELEMENTS(latencies); i++) {
        g_auto(EffcodeMatrix) output =
            run(settings(EFFCODE_WHITENER_SPECTRAL, latencies[i]), input, 0);
        for (gsize lag = 0; lag < 20; lag++)
            g_assert_cmpfloat(whiteness_error(second_half(output), lag, zca.level), <, 0.05);
    }
}

static void test_white_input_stays_in_place(void)
{
    g_auto(EffcodeMatrix) input = test_noise(2, 4 * SECOND, 0.2, 4);
    const EffcodeWhitenerMethod methods[] = {EFFCODE_WHITENER_ZCA, EFFCODE_WHITENER_CHOLESKY,
                                             EFFCODE_WHITENER_SPECTRAL};

    for (gsize i = 0; i < G_N_ELEMENTS(methods); i++) {
        g_auto(EffcodeMatrix) output = run(settings(methods[i], EFFCODE_LATENCY_AUTO), input, 0);
        g_assert_cmpfloat(test_si_sdr(input.data, output.data, input.columns), >, 20);
    }
}

/* Two channels of one strength, along axes whose signs no rule about their elements would fix. */
static void test_pca_keeps_order_and_sign(void)
{
    g_auto(EffcodeMatrix) sources = test_noise(2, 8 * SECOND, 0.1, 5);
    g_auto(EffcodeMatrix) both = effcode_matrix_new(4, sources.columns);
    const EffcodeMatrix input = effcode_matrix_rows(both, 0, 2);

    for (gsize t = 0; t < input.columns; t++) {
        const float a = sources.data[t] * (t < 2 * SECOND ? 1.2F : 0.8F);
        effcode_matrix_row(input, 0)[t] = a + effcode_matrix_row(sources, 1)[t];
        effcode_matrix_row(input, 1)[t] = a - effcode_matrix_row(sources, 1)[t];
    }
    g_auto(EffcodeMatrix) output = run(settings(EFFCODE_WHITENER_PCA, 32), input, 0);
    const gsize last = input.columns - SECOND;
    effcode_matrix_copy(effcode_matrix_rows(both, 2, 2), output);
    g_auto(EffcodeMatrix64) early =
        test_covariance(effcode_matrix_columns(both, SECOND, SECOND), 0, INFINITY);
    g_auto(EffcodeMatrix64) late =
        test_covariance(effcode_matrix_columns(both, last, SECOND), 0, INFINITY);
    for (gsize o = 2; o < 4; o++)
        for (gsize c = 0; c < 2; c++)
            g_assert_cmpfloat(EC_AT(early, o, c) * EC_AT(late, o, c), >, 0);
}

static void test_seed_chooses_the_rotation(void)
{
    g_auto(EffcodeMatrix) input = coloured_noise(3, SECOND);
    EffcodeWhitenerParams params = settings(EFFCODE_WHITENER_RANDOM, EFFCODE_LATENCY_AUTO);
    g_auto(EffcodeMatrix) first = run(params, input, 0);
    g_auto(EffcodeMatrix) again = run(params, input, 0);

    params.stream.seed++;
    g_auto(EffcodeMatrix) other = run(params, input, 0);
    g_assert_cmpfloat(test_max_difference(first, again), ==, 0);
    g_assert_cmpfloat(test_max_difference(first, other), >, params.level);
}

/* Digital silence, then a faint hiss, and then sound 60 dB louder. */
static void test_never_blasts(void)
{
    g_auto(EffcodeMatrix) input = coloured_noise(2, 5 * SECOND);

    for (gsize c = 0; c < input.rows; c++)
        for (gsize t = 0; t < input.columns; t++)
            effcode_matrix_row(input, c)[t] *= t < SECOND ? 0 : t < 3 * SECOND ? 0.004F : 4;
    for (guint method = 0; method < N_METHODS; method++) {
        const EffcodeWhitenerParams params = settings(method, 32);
        g_auto(EffcodeMatrix) output = run(params, input, 0);
        g_assert_cmpfloat(test_peak(output), <, 10.01 * params.level);
        for (gsize t = 0; t < output.columns; t += SECOND / 10)
            g_assert_cmpfloat(
                whiteness_error(effcode_matrix_columns(output, t, SECOND / 10), 0, params.level), <,
                15);
    }
}

static void test_dead_channel_stays_quiet(void)
{
    g_auto(EffcodeMatrix) input = test_noise(2, 3 * SECOND, 0.01, 6);
    float *dead = effcode_matrix_row(input, 1);

    for (gsize t = 0; t < input.columns; t++)
        dead[t] = roundf(80 * dead[t]) / 32768;
    for (guint trial = 0; trial < 2 * N_METHODS; trial++) {
        const EffcodeWhitenerParams params = settings(trial / 2, trial % 2 ? 32 : -1);
        g_auto(EffcodeMatrix) output = run(params, input, 0);
        g_auto(EffcodeMatrix64) covariance = test_covariance(second_half(output), 0, INFINITY);
        g_auto(EffcodeWhitening) pca = effcode_whitening_solve(NULL, covariance);
        const double *variances = pca.variances;
        g_assert_cmpfloat_with_epsilon(sqrt(variances[0]), params.level, 0.1 * params.level);
        g_assert_cmpfloat(variances[1], <, 1e-4 * variances[0]);
    }
}

static void test_short_and_silent_input(void)
{
    g_auto(EffcodeMatrix) noise = test_noise(3, 700, 0.1, 7);
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(1, SECOND);

    for (guint trial = 0; trial < 2 * N_METHODS; trial++) {
        const EffcodeWhitenerParams params = settings(trial / 2, trial % 2 ? 0 : -1);
        g_auto(EffcodeMatrix) still = run(params, silence, 0);
        g_assert_cmpfloat(test_peak(still), ==, 0);
        for (gsize n = 1; n < noise.columns; n *= 2) {
            g_auto(EffcodeMatrix) output = run(params, effcode_matrix_columns(noise, 0, n), 0);
            g_assert_cmpfloat(test_peak(output), <, 1);
        }
    }
}

static void assert_refused(EffcodeWhitenerParams params, guint n_channels, EffcodeError code)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(create(params, n_channels, &error));
    g_assert_error(error, EFFCODE_ERROR, (int)code);
}

static void check_model(EffcodeWhitenerMethod method, const char *path)
{
    g_auto(EffcodeMatrix) input = coloured_noise(3, 2 * SECOND);
    EffcodeWhitenerParams params = settings(method, EFFCODE_LATENCY_AUTO);
    params.n_components = 2;
    params.level = 0.05;
    g_autoptr(EffcodeWhitener) whitener = create(params, 3, NULL);
    EffcodeAudioStream *stream = effcode_whitener_get_stream(whitener);
    g_auto(EffcodeMatrix) learned = test_run_stream(stream, input, 0);
    g_assert_true(effcode_audio_stream_save(stream, path, NULL));

    params = effcode_whitener_defaults();
    params.model = path;
    params.stream.learn = FALSE;
    g_auto(EffcodeMatrix) applied = run(params, input, 0);
    g_assert_cmpfloat(test_max_difference(learned, applied), <, 1e-5);
    params.level = 0.1;
    g_auto(EffcodeMatrix) louder = run(params, input, 0);
    g_assert_cmpfloat(whiteness_error(louder, 0, 0.1), <, 0.05);

    assert_refused(params, 4, EFFCODE_ERROR_MODEL);
    params.n_components = 3;
    assert_refused(params, 3, EFFCODE_ERROR_MODEL);
}

static void test_model_applies_the_same(void)
{
    g_autofree char *folder = g_dir_make_tmp("effcode-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "whitener.safetensors", NULL);

    for (guint method = 0; method < N_METHODS; method++)
        check_model(method, path);
    g_assert_no_errno(g_remove(path));
    g_assert_no_errno(g_rmdir(folder));
}

static void test_refuses_bad_settings(void)
{
    EffcodeWhitenerParams params = settings(N_METHODS, EFFCODE_LATENCY_AUTO);

    assert_refused(params, 2, EFFCODE_ERROR_SETTINGS);
    params.method = EFFCODE_WHITENER_PCA;
    params.n_components = 3;
    assert_refused(params, 2, EFFCODE_ERROR_INPUT);
    params.level = NAN;
    assert_refused(params, 3, EFFCODE_ERROR_SETTINGS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    g_test_add_func("/whitener/covariance-is-level-squared", test_covariance_is_level_squared);
    g_test_add_func("/whitener/whitens-with-a-short-latency", test_whitens_with_a_short_latency);
    g_test_add_func("/whitener/spectral-flattens-the-spectrum",
                    test_spectral_flattens_the_spectrum);
    g_test_add_func("/whitener/white-input-stays-in-place", test_white_input_stays_in_place);
    g_test_add_func("/whitener/pca-keeps-order-and-sign", test_pca_keeps_order_and_sign);
    g_test_add_func("/whitener/seed-chooses-the-rotation", test_seed_chooses_the_rotation);
    g_test_add_func("/whitener/never-blasts", test_never_blasts);
    g_test_add_func("/whitener/dead-channel-stays-quiet", test_dead_channel_stays_quiet);
    g_test_add_func("/whitener/short-and-silent-input", test_short_and_silent_input);
    g_test_add_func("/whitener/model-applies-the-same", test_model_applies_the_same);
    g_test_add_func("/whitener/refuses-bad-settings", test_refuses_bad_settings);
    return g_test_run();
}
