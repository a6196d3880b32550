/* The layers that measure scenes and synthesise them, and the Gabor filter. */
#include <effcode/error.h>
#include <effcode/gabor.h>
#include <effcode/image.h>
#include <effcode/scene-stats.h>
#include <effcode/scene-synth.h>
#include <math.h>
#include <string.h>

#include "core/model.h"
#include "support/films.h"
#include "support/scenes.h"

#define WIDTH 75 /* odd, and the height even */
#define HEIGHT 64
#define AREA (WIDTH * HEIGHT)
#define assert_near g_assert_cmpfloat_with_epsilon

static double get_note(const EffcodeFeature *statistics, const char *key, gsize index)
{
    g_autoptr(GVariant) note = g_variant_lookup_value(statistics->notes, key, NULL);
    g_assert_nonnull(note);
    g_autoptr(GVariant) number =
        g_variant_is_container(note) ? g_variant_get_child_value(note, index) : g_variant_ref(note);
    return g_variant_get_double(number);
}

static EffcodeLayer *open_layer(const EffcodeLayerParams *params)
{
    g_autoptr(GError) error = NULL;
    EffcodeLayer *layer = effcode_layer_new(params, &error);
    g_assert_no_error(error);
    return layer;
}

static EffcodeFeature *measure_film(EffcodeMatrix film)
{
    EffcodeSceneStatsParams params = effcode_scene_stats_defaults();
    params.layer.batch = TRUE;
    g_autoptr(EffcodeLayer) layer = open_layer(&params.layer);
    g_ptr_array_unref(test_run_film(layer, film, WIDTH));
    return effcode_scene_stats_summarise(layer);
}

/* Takes the frame. */
static EffcodeFeature *measure_frame(EffcodeFrame *frame, EffcodeSceneStatsParams params)
{
    g_autoptr(EffcodeLayer) layer = open_layer(&params.layer);
    g_assert_true(effcode_layer_push(layer, frame, NULL));
    g_autoptr(EffcodeFrame) done = effcode_layer_pull(layer);
    return effcode_feature_ref(effcode_frame_find(done, EFFCODE_STATISTICS));
}

/* With bytes for red, green and blue in turn, of which a grey picture has the first. */
static EffcodeFrame *make_frame(EffcodeColours colours, const guint8 *bytes)
{
    EffcodeFrame *frame = effcode_frame_new(WIDTH, HEIGHT);
    frame->picture = (EffcodePicture){.colours = colours, .depth = 8};
    for (gsize c = 0; c < 3; c++)
        frame->picture.components[c] =
            (EffcodeComponent){(guint8 *)bytes + c, HEIGHT, WIDTH, 3 * WIDTH, 3};
    return frame;
}

/* A quarter of the pixels are at level 204 and the rest at 51, in each of three formats. */
static void test_two_levels(void)
{
    static guint8 bytes[3 * AREA];
    g_auto(EffcodeMatrix) film = effcode_matrix_new(1, AREA);
    for (gsize i = 0; i < AREA; i++) {
        film.data[i] = i % 4 == 0 ? 0.8F : 0.2F;
        memset(bytes + 3 * i, i % 4 == 0 ? 204 : 51, 3);
    }
    const double dark = pow(0.255 / 1.055, 2.4), bright = pow(0.855 / 1.055, 2.4);
    const double means[] = {0.35, 0.75 * dark + 0.25 * bright,
                            0.75 * log(dark + 0.001) + 0.25 * log(bright + 0.001)};
    EffcodeSceneStatsParams params = effcode_scene_stats_defaults();
    for (guint i = 0; i < 9; i++) {
        params.transfer = i / 3;
        g_autoptr(EffcodeFeature) found = measure_frame(
            i % 3 == 0 ? test_film_frame(film, WIDTH, 0)
                       : make_frame(i % 3 == 1 ? EFFCODE_COLOURS_GREY : EFFCODE_COLOURS_RGB, bytes),
            params);
        assert_near(found->data[EFFCODE_STATISTIC_MEAN], means[params.transfer], 1e-5);
        assert_near(found->data[EFFCODE_STATISTIC_SKEWNESS], 2 / sqrt(3), 1e-5);
        assert_near(found->data[EFFCODE_STATISTIC_EXCESS_KURTOSIS], -2.0 / 3, 1e-5);
        assert_near(found->data[EFFCODE_STATISTIC_ENTROPY_BITS], 2 - 0.75 * log2(3), 1e-5);
    }
}

/* Red and green vary together, and blue by itself with half their range. */
static void test_colours(void)
{
    static guint8 bytes[3 * AREA];
    for (gsize i = 0; i < AREA; i++) {
        bytes[3 * i] = bytes[3 * i + 1] = i % 2 * 200;
        bytes[3 * i + 2] = i / 2 % 2 * 100;
    }
    g_autoptr(EffcodeFeature) found =
        measure_frame(make_frame(EFFCODE_COLOURS_RGB, bytes), effcode_scene_stats_defaults());
    const double axes[] = {G_SQRT2 / 2, G_SQRT2 / 2, 0, 0, 0, 1};
    assert_near(get_note(found, "colour_shares", 0), 8.0 / 9, 1e-5);
    for (gsize i = 0; i < G_N_ELEMENTS(axes); i++)
        assert_near(get_note(found, "colour_axes", i), axes[i], 1e-4);
}

static void test_constant(void)
{
    static const guint8 black[3 * AREA];
    g_autoptr(EffcodeFeature) found =
        measure_frame(make_frame(EFFCODE_COLOURS_RGB, black), effcode_scene_stats_defaults());
    for (gsize i = 0; i < EFFCODE_N_STATISTICS; i++)
        g_assert_cmpfloat(found->data[i], ==, 0);
    g_assert_true(isnan(get_note(found, "spectrum_exponent", 0)));
    g_assert_true(isnan(get_note(found, "neighbour_correlation", 0)));
}

/* The second channel is the first, times 3 and plus 10, with as much noise again. */
static void test_samples(void)
{
    g_auto(EffcodeMatrix) noise = test_noise(1, 2 * 20000, 1, 1);
    EffcodeFeature *samples =
        effcode_feature_new(EFFCODE_SAMPLES, effcode_layout_of_pixels(1, 20000, 2), NULL);
    for (gsize i = 0; i < noise.columns; i++)
        samples->data[i] = i % 2 ? 10 + 3 * (noise.data[i - 1] + noise.data[i]) : noise.data[i];
    EffcodeFrame *frame = effcode_frame_new(0, 0);
    effcode_frame_attach(frame, samples);
    EffcodeSceneStatsParams params = effcode_scene_stats_defaults();
    params.layer.source = EFFCODE_SOURCE_SAMPLES;

    g_autoptr(EffcodeFeature) found = measure_frame(frame, params);
    assert_near(get_note(found, "channel_mean", 1), 10, 0.1);
    assert_near(get_note(found, "marginal_entropy_bits", 1), log2(2 * G_PI * G_E * 18) / 2, 0.02);
    assert_near(get_note(found, "neighbour_correlation", 0), G_SQRT2 / 2, 0.01);
    assert_near(get_note(found, "autocorrelation_down", 0), 0, 0.02);
}

/* After one `memory` of white, a long past of black keeps 1 / e of the weight. */
static void test_memory(void)
{
    g_auto(EffcodeMatrix) film = effcode_matrix_new(33, 64);
    for (gsize i = 30 * film.stride; i < film.rows * film.stride; i++)
        film.data[i] = 1;
    EffcodeSceneStatsParams params = effcode_scene_stats_defaults();
    params.layer.memory = 0.1;
    g_autoptr(EffcodeLayer) layer = open_layer(&params.layer);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, 8);
    g_auto(EffcodeMatrix) series = test_collect_feature(frames, EFFCODE_STATISTICS);
    assert_near(effcode_matrix_row(series, 32)[EFFCODE_STATISTIC_MEAN], 1 - 1 / G_E, 1e-3);
}

/* Synthesis */

static EffcodeMatrix synthesise(EffcodeMatrix film, EffcodeSceneSynthParams params)
{
    g_autoptr(EffcodeLayer) layer = open_layer(&params.layer);
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, WIDTH);
    const EffcodeMatrix made = effcode_matrix_new(film.rows, AREA);
    for (guint t = 0; t < frames->len; t++)
        effcode_picture_read_luma(
            &((EffcodeFrame *)frames->pdata[t])->picture, 0,
            (EffcodeMatrix){effcode_matrix_row(made, t), HEIGHT, WIDTH, WIDTH});
    return made;
}

static EffcodeMatrix match(EffcodeMatrix film, EffcodeMatch what)
{
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.match = what;
    return synthesise(film, params);
}

/* The mean product about mid-grey, with `b` moved by that much and wrapping round. */
static double covary(const float *a, const float *b, gsize down, gsize right)
{
    double sum = 0;
    for (gsize i = 0; i < AREA; i++)
        sum += (a[i] - 0.5) * (b[(i / WIDTH + down) % HEIGHT * WIDTH + (i + right) % WIDTH] - 0.5);
    return sum / AREA;
}

static void test_matches(void)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 1, 0.08, 2);
    g_auto(EffcodeMatrix) film = test_panning_film(image, 2, 3);
    g_auto(EffcodeMatrix) shuffled = match(film, EFFCODE_MATCH_HISTOGRAM);
    g_auto(EffcodeMatrix) spectrum = match(film, EFFCODE_MATCH_SPECTRUM);
    g_auto(EffcodeMatrix) spacetime = match(film, EFFCODE_MATCH_SPACETIME);
    const double variance = 0.08 * 0.08;

    g_autoptr(EffcodeFeature) before = measure_film(film);
    g_autoptr(EffcodeFeature) after = measure_film(shuffled);
    for (gsize i = 0; i <= EFFCODE_STATISTIC_ENTROPY_BITS; i++)
        assert_near(after->data[i], before->data[i], 1e-6);
    assert_near(after->data[EFFCODE_STATISTIC_SPECTRUM_EXPONENT], 0, 0.15);

    /* Equal power spectra mean equal correlations at every shift. */
    for (gsize shift = 0; shift < 8; shift++) {
        assert_near(covary(spectrum.data, spectrum.data, shift, 2 * shift),
                    covary(film.data, film.data, shift, 2 * shift), 1e-4 * variance);
        assert_near(covary(spacetime.data, spacetime.data + spacetime.stride, shift / 4, shift),
                    covary(film.data, film.data + film.stride, shift / 4, shift), 1e-4 * variance);
    }
    assert_near(covary(spacetime.data, film.data, 0, 0), 0, 0.15 * variance);
    assert_near(covary(spectrum.data, spectrum.data + spectrum.stride, 0, 3), 0, 0.15 * variance);
}

static void test_power_laws(void)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 0, 0.1, 3);
    g_auto(EffcodeMatrix) film = test_panning_film(image, 24, 0);
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.match = EFFCODE_MATCH_POWER_LAW;
    params.exponent = 1.5;
    g_auto(EffcodeMatrix) noise = synthesise(film, params);
    g_autoptr(EffcodeFeature) found = measure_film(noise);
    assert_near(found->data[EFFCODE_STATISTIC_SPECTRUM_EXPONENT], 1.5, 0.05);
    assert_near(found->data[EFFCODE_STATISTIC_DEVIATION], params.deviation, 0.005);

    /* The amplitudes of white noise have Rayleigh's distribution: mean / RMS is sqrt(pi) / 2. */
    params.match = EFFCODE_MATCH_PHASE;
    params.exponent = 0;
    g_auto(EffcodeMatrix) phases = synthesise(effcode_matrix_rows(film, 0, 1), params);
    assert_near(covary(phases.data, film.data, 0, 0) / (0.1 * params.deviation), sqrt(G_PI) / 2,
                0.01);
}

/* Chroma at half the size that follows the luma must still follow it. */
static void test_subsampled_colour(void)
{
    enum {
        SIDE = 32,
        HALF = SIDE / 2
    };
    guint8 luma[SIDE * SIDE], chroma[2][HALF * HALF];
    for (gsize i = 0; i < SIDE * SIDE; i++) {
        const gsize y = i / SIDE, x = i % SIDE;
        luma[i] = 128 + lrint(60 * sin(2 * G_PI * (2.0 * x - 3.0 * y) / SIDE));
        if (x % 2 == 0 && y % 2 == 0)
            chroma[0][y / 2 * HALF + x / 2] = chroma[1][y / 2 * HALF + x / 2] = luma[i];
    }
    EffcodeFrame *frame = effcode_frame_new(SIDE, SIDE);
    frame->picture = (EffcodePicture){.colours = EFFCODE_COLOURS_YUV,
                                      .depth = 8,
                                      .components = {{luma, SIDE, SIDE, SIDE, 1},
                                                     {chroma[0], HALF, HALF, HALF, 1},
                                                     {chroma[1], HALF, HALF, HALF, 1}}};
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.colour = TRUE;
    g_autoptr(EffcodeLayer) layer = open_layer(&params.layer);
    g_assert_true(effcode_layer_push(layer, frame, NULL));
    g_assert_cmpint(luma[0], !=, 128);
    for (gsize i = 0; i < HALF * HALF; i++)
        g_assert_cmpint(ABS(chroma[1][i] - luma[i / HALF * 2 * SIDE + i % HALF * 2]), <=, 2);
}

/* The one atom is a dot that moves right by a pixel. */
static void test_model(void)
{
    g_autoptr(EffcodeModel) model = ec_model_new("sparse");
    float *atom = ec_model_add_tensor(model, "dictionary", EFFCODE_SHAPE(1, 2, 1, 3))->data;
    memcpy(atom, (float[]){1, 0, 0, 0, 1, 0}, 6 * sizeof(float));
    g_auto(EffcodeMatrix) film = effcode_matrix_new(3, AREA);
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.layer.model = model;
    params.shape = 2;
    params.deviation = 0.05;
    g_auto(EffcodeMatrix) made = synthesise(film, params);
    assert_near(sqrt(covary(made.data, made.data, 0, 0)), 0.05, 0.002);
    for (gsize i = 0; i < AREA; i += 3)
        g_assert_cmpfloat(made.data[i], ==, made.data[made.stride + i + 1]);

    g_autoptr(EffcodeModel) empty = ec_model_new("slow");
    g_autoptr(GError) error = NULL;
    params.layer.model = empty;
    g_assert_null(effcode_layer_new(&params.layer, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL);
}

/* Each function is one of two pixels, and the first has nine times the variance. */
static void test_basis(void)
{
    g_autoptr(EffcodeModel) model = ec_model_new("basis");
    memcpy(ec_model_add_tensor(model, "basis", EFFCODE_SHAPE(2, 2, 1))->data, (float[]){1, 0, 0, 1},
           4 * sizeof(float));
    memcpy(ec_model_add_tensor(model, "variances", EFFCODE_SHAPE(2))->data, (float[]){9, 1},
           2 * sizeof(float));
    g_auto(EffcodeMatrix) film = effcode_matrix_new(1, AREA);
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.layer.model = model;
    params.shape = 2;
    params.deviation = 0.05;
    g_auto(EffcodeMatrix) made = synthesise(film, params);
    double energies[2] = {0};
    for (gsize i = 0; i < AREA; i++)
        energies[i / WIDTH % 2] += pow(made.data[i] - 0.5, 2);
    assert_near(energies[0] / energies[1], 9, 1);
}

/* The quadrature pair's gain for a wave. */
static double measure_gain(EffcodeGabor gabor, double across, double down)
{
    const gsize size = effcode_gabor_get_size(gabor);
    g_auto(EffcodeMatrix) filter = effcode_matrix_new(size, size);
    g_auto(EffcodeMatrix) wave = effcode_matrix_new(size, size);
    for (gsize y = 0; y < size; y++) {
        for (gsize x = 0; x < size; x++)
            effcode_matrix_row(wave, y)[x] = (float)cos(2 * G_PI * (across * x + down * y));
    }
    float responses[2];
    for (guint i = 0; i < 2; i++) {
        effcode_gabor_fill(gabor, i * G_PI_2, filter);
        effcode_correlate((EffcodeMatrix){&responses[i], 1, 1, 1}, wave, filter);
    }
    return hypotf(responses[0], responses[1]);
}

static void test_gabor(void)
{
    const EffcodeGabor gabor = {0.15, G_PI_2, .octaves = 1, .spread = 0.6};
    const double peak = measure_gain(gabor, 0, 0.15);
    assert_near(measure_gain(gabor, 0, 0.1) / peak, 0.5, 0.01);
    assert_near(measure_gain(gabor, 0, 0.2) / peak, 0.5, 0.01);
    assert_near(measure_gain(gabor, 0.15 * tan(0.3), 0.15) / peak, 0.5, 0.01);
    assert_near(measure_gain(gabor, 0, 0), 0, 1e-5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stats/two-levels", test_two_levels);
    g_test_add_func("/stats/colours", test_colours);
    g_test_add_func("/stats/constant", test_constant);
    g_test_add_func("/stats/samples", test_samples);
    g_test_add_func("/stats/memory", test_memory);
    g_test_add_func("/synth/matches", test_matches);
    g_test_add_func("/synth/power-laws", test_power_laws);
    g_test_add_func("/synth/subsampled-colour", test_subsampled_colour);
    g_test_add_func("/synth/model", test_model);
    g_test_add_func("/synth/basis", test_basis);
    g_test_add_func("/gabor/bandwidths", test_gabor);
    return g_test_run();
}
