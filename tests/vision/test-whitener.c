#include <effcode/video-whitener.h>

#include <effcode/image.h>
#include <effcode/random.h>
#include <math.h>

#include "kernels/retina.h"
#include "kernels/signal.h"
#include "stats/plane-spectrum.h"
#include "support/films.h"
#include "support/levels.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "transform/fft.h"
#include "vision/patches.h"
#include "vision/whitening-kernels.h"
#include "vision/wide-filter.h"

#define SIDE 128

static double get_power(EffcodeMatrix film, gsize t)
{
    return ec_signal_kernels()->measure(effcode_matrix_row(film, t), film.columns).mean_square;
}

static EffcodeMatrix whiten(EffcodeVideoWhitenerParams params, EffcodeMatrix film, gsize width)
{
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, width);
    return test_collect_feature(frames, EFFCODE_WHITENED);
}

static EffcodeMatrix new_film(double exponent, double deviation, gsize n_frames, gsize speed)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(SIDE, SIDE, exponent, deviation, 1);
    return test_panning_film(image, n_frames, speed);
}

static void test_kernels(gconstpointer level)
{
    const EcRetinaKernels *kernels = ec_retina_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) before = test_noise(3, 37, 1, 1);
    g_auto(EffcodeMatrix) after = test_noise(3, 37, 1, 1);
    float *memory = effcode_matrix_row(after, 1), *power = effcode_matrix_row(after, 2);
    kernels->adapt(after.data, memory, (EcAdaptation){0.25F, 0.5F, 2}, 37);
    kernels->square(power, power, 37);
    kernels->divide(after.data, power, 3, 37);
    for (gsize i = 0; i < 37; i++) {
        const double change = before.data[i] - effcode_matrix_row(before, 1)[i];
        const double adapted =
            0.25 * before.data[i] + 0.75 * pow(change, 3) / (change * change + 4);
        const double root = effcode_matrix_row(before, 2)[i];
        g_assert_cmpfloat_with_epsilon(after.data[i], adapted / sqrt(1 + 3 * root * root), 1e-5);
        g_assert_cmpfloat_with_epsilon(memory[i], before.data[i] - change / 2, 1e-5);
    }
}

static void test_weighing_rows(gconstpointer level)
{
    g_auto(EffcodeMatrix) from = test_noise(3, 101, 1, 1);
    const float *rows[] = {effcode_matrix_row(from, 2), from.data, effcode_matrix_row(from, 1)};
    for (gsize n = 1; n <= 7; n++) {
        g_auto(EffcodeMatrix) to = effcode_matrix_new(n, from.columns);
        ec_retina_kernels_at(GPOINTER_TO_INT(level))->weigh_rows(to, rows, from.data, 3);
        for (gsize i = 0; i < n * to.columns; i++) {
            const gsize k = i / to.columns, c = i % to.columns;
            const float *w = from.data + 3 * k;
            g_assert_cmpfloat_with_epsilon(
                effcode_matrix_row(to, k)[c],
                w[0] * rows[0][c] + w[1] * rows[1][c] + w[2] * rows[2][c], 1e-5);
        }
    }
}

static void test_resampling_keeps_a_ramp(void)
{
    g_auto(EffcodeMatrix) ramp = effcode_matrix_new(23, 41);
    for (gsize i = 0; i < 23 * 41; i++) {
        const gsize y = i / 41, x = i % 41;
        effcode_matrix_row(ramp, y)[x] = ((float)y + 0.5F) / 23 + 2 * ((float)x + 0.5F) / 41;
    }
    for (gsize side = 7; side < 200; side *= 3) {
        g_auto(EffcodeMatrix) other = effcode_matrix_new(side, side);
        const gsize at = side / 3;
        effcode_resample(other, ramp);
        g_assert_cmpfloat_with_epsilon(effcode_matrix_row(other, at)[at],
                                       3 * ((double)at + 0.5) / (double)side, 0.004);
    }
}

/* Against the plain sum over the mirrored image, edges included. */
static void check_filter(EffcodeMatrix kernel, gsize rows, gsize columns, double tolerance)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(rows, columns, 2, 0.1, 2);
    g_auto(EffcodeMatrix) filtered = effcode_matrix_new(rows, columns);
    g_autoptr(EcWideFilter) filter = ec_wide_filter_new(kernel);
    const gssize radius = (gssize)kernel.rows / 2;
    double error = 0, energy = 0;
    ec_wide_filter_apply(filter, filtered, image, NULL);
    for (gsize i = 0; i < rows * columns; i += 1 + rows * columns / 100) {
        const gssize y = (gssize)(i / columns), x = (gssize)(i % columns);
        double sum = 0;
        for (gssize r = -radius; r <= radius; r++) {
            for (gssize c = -radius; c <= radius; c++)
                sum +=
                    effcode_matrix_row(kernel, radius + r)[radius + c] *
                    effcode_matrix_row(image, ec_reflect(y + r, rows))[ec_reflect(x + c, columns)];
        }
        error += pow(sum - effcode_matrix_row(filtered, y)[x], 2);
        energy += sum * sum;
    }
    g_assert_cmpfloat(sqrt(error / energy), <, tolerance);
}

static void test_wide_filter(void)
{
    g_auto(EffcodeMatrix) retina = ec_retina_kernel(0.4);
    g_auto(EffcodeMatrix) any = test_noise(9, 9, 1, 3);
    check_filter(retina, 75, 90, 0.03);
    check_filter(any, 33, 70, 0.02);
    check_filter(any, 2, 3, 0.02);
}

/* In dB: the most that an octave from 1/32 to 1/4 cycle a pixel differs from the next. */
static double measure_tilt(EffcodeMatrix film)
{
    g_autoptr(EcPlaneSpectrum) spectrum = ec_plane_spectrum_new(SIDE, SIDE, EC_HANN_TAPER);
    ec_plane_spectrum_feed(spectrum, effcode_matrix_rows(film, film.rows - 1, 1));
    g_auto(EffcodeMatrix64) powers = ec_plane_spectrum_get(spectrum);
    double sums[3] = {0}, counts[3] = {0};
    for (gsize i = 1; i < SIDE * SIDE; i++) {
        const double octave =
            log2(32 * hypot(ec_fft_frequency(i / SIDE, SIDE), ec_fft_frequency(i % SIDE, SIDE)));
        if (octave >= 0 && octave < 3) {
            sums[(int)octave] += effcode_matrix64_row(powers, i / SIDE)[i % SIDE];
            counts[(int)octave]++;
        }
    }
    return 10 * fmax(fabs(log10(sums[0] / counts[0] / (sums[1] / counts[1]))),
                     fabs(log10(sums[1] / counts[1] / (sums[2] / counts[2]))));
}

/* Unwhitened, each unit of the exponent is a tilt of 3 dB. The lowest octave is wider than the
 * patches of ZCA. */
static void test_spectra_come_out_flat(void)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    params.temporal = FALSE;
    for (guint exponent = 1; exponent <= 3; exponent++) {
        g_auto(EffcodeMatrix) film = new_film(exponent, 0.15, 1, 0);
        for (params.method = 0; params.method <= EFFCODE_VIDEO_WHITENER_ZCA; params.method++) {
            g_auto(EffcodeMatrix) white = whiten(params, film, SIDE);
            static const double most_tilts[] = {0.5, 1.5, 2.5};
            if (params.method != EFFCODE_VIDEO_WHITENER_RETINA || exponent == 2)
                g_assert_cmpfloat(measure_tilt(white), <, most_tilts[params.method]);
            g_assert_cmpfloat_with_epsilon(get_power(white, 0), 1, 0.01);
        }
    }
}

static void test_a_still_picture_stays(void)
{
    g_auto(EffcodeMatrix) film = new_film(3, 0.15, 20, 0);
    g_auto(EffcodeMatrix) white = whiten(effcode_video_whitener_defaults(), film, SIDE);
    g_assert_cmpfloat_with_epsilon(get_power(white, 19), 1, 0.05);
}

static double correlate_with_next(EffcodeMatrix film, gsize t)
{
    double sum = 0;
    for (gsize i = 0; i < film.columns; i++)
        sum += effcode_matrix_row(film, t)[i] * effcode_matrix_row(film, t + 1)[i];
    return sum / (double)film.columns / sqrt(get_power(film, t) * get_power(film, t + 1));
}

static void test_motion_is_decorrelated(void)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    g_auto(EffcodeMatrix) film = new_film(3, 0.15, 12, 1);
    g_auto(EffcodeMatrix) in_time = whiten(params, film, SIDE);
    params.temporal = FALSE;
    g_auto(EffcodeMatrix) in_space = whiten(params, film, SIDE);
    g_assert_cmpfloat(correlate_with_next(in_time, 10), <, correlate_with_next(in_space, 10) - 0.2);
}

static void test_the_dark_stays_faint(void)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_auto(EffcodeMatrix) film = effcode_matrix_new(6, 64 * 64);
    for (guint levels = 0; levels <= 6; levels += 3) {
        for (gsize i = 0; i < film.rows * film.columns; i++)
            film.data[i] = (float)(20 + levels * effcode_random_normal(rand)) / 255;
        for (guint variant = 0; variant < 6; variant++) {
            params.method = variant % 3;
            params.temporal = variant % 2;
            params.normalize = variant == 3;
            params.equalize = variant == 4;
            g_auto(EffcodeMatrix) white = whiten(params, film, 64);
            g_assert_cmpfloat(get_power(white, 5), <, levels> 0 ? 0.2 : 1e-4);
        }
    }
}

static void test_contrast_is_evened_out(void)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    g_auto(EffcodeMatrix) film = new_film(3, 0.15, 1, 0);
    const gsize half = film.columns / 2;
    for (gsize i = 0; i < half; i++)
        film.data[i] = 0.5F + (film.data[i] - 0.5F) / 3;
    params.normalize = TRUE;
    g_auto(EffcodeMatrix) white = whiten(params, film, SIDE);
    const EffcodeMatrix halves = {white.data, 2, half, half};
    g_assert_cmpfloat(get_power(halves, 1) / get_power(halves, 0), <, 3); /* from 9 */
}

static void test_levels_are_equally_likely(void)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    g_auto(EffcodeMatrix) film = new_film(3, 0.15, 1, 0);
    params.equalize = TRUE;
    g_auto(EffcodeMatrix) white = whiten(params, film, SIDE);
    double shares[8] = {0};
    for (gsize i = 0; i < white.columns; i++)
        shares[(int)CLAMP((white.data[i] / sqrt(12) + 0.5) * 8, 0, 7)] += 1.0 / (SIDE * SIDE);
    for (gsize bin = 0; bin < 8; bin++)
        g_assert_cmpfloat_with_epsilon(shares[bin], 0.125, 0.01);
}

static void test_threads_change_nothing(void)
{
    EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
    g_auto(EffcodeMatrix) film = new_film(2, 0.15, 20, 1);
    params.method = EFFCODE_VIDEO_WHITENER_ADAPTIVE;
    params.normalize = params.equalize = TRUE;
    params.layer.n_threads = 1;
    g_auto(EffcodeMatrix) alone = whiten(params, film, SIDE);
    params.layer.n_threads = 3;
    g_auto(EffcodeMatrix) together = whiten(params, film, SIDE);
    g_assert_cmpfloat(test_max_difference(alone, together), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/whitener/kernels", test_kernels);
    test_add_at_each_level("/whitener/weighing-rows", test_weighing_rows);
    g_test_add_func("/whitener/spectra-come-out-flat", test_spectra_come_out_flat);
    g_test_add_func("/whitener/resampling-keeps-a-ramp", test_resampling_keeps_a_ramp);
    g_test_add_func("/whitener/wide-filter", test_wide_filter);
    g_test_add_func("/whitener/a-still-picture-stays", test_a_still_picture_stays);
    g_test_add_func("/whitener/motion-is-decorrelated", test_motion_is_decorrelated);
    g_test_add_func("/whitener/the-dark-stays-faint", test_the_dark_stays_faint);
    g_test_add_func("/whitener/contrast-is-evened-out", test_contrast_is_evened_out);
    g_test_add_func("/whitener/levels-are-equally-likely", test_levels_are_equally_likely);
    g_test_add_func("/whitener/threads-change-nothing", test_threads_change_nothing);
    return g_test_run();
}
