#include <effcode/denoiser.h>

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "core/model.h"
#include "denoise/tracker.h"
#include "support/films.h"
#include "support/scenes.h"

#define WIDTH 96
#define HEIGHT 72
#define AREA (WIDTH * HEIGHT)
#define N_FRAMES 12
#define SIGMA 12

static EffcodeMatrix make_film(gsize speed, guint32 seed)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 3, 0.1, seed);
    return test_panning_film(image, N_FRAMES, speed);
}

/* `deviation` gives the noise in 8-bit levels, for a frame and a brightness; NULL is SIGMA. With
 * `is_smooth` each sample of noise is shared by 2x2 pixels. */
static EffcodeMatrix add_noise(EffcodeMatrix film, double (*deviation)(gsize t, double brightness),
                               gboolean is_smooth)
{
    const EffcodeMatrix noisy = test_noise(film.rows, film.columns + WIDTH + 1, 1, 7);
    for (gsize t = 0; t < film.rows; t++) {
        float *z = effcode_matrix_row(noisy, t);
        for (gsize i = 0; i < film.columns; i++) {
            const float value = effcode_matrix_row(film, t)[i];
            const float noise =
                is_smooth ? (z[i] + z[i + 1] + z[i + WIDTH] + z[i + WIDTH + 1]) / 2 : z[i];
            z[i] = value + noise * (float)(deviation != NULL ? deviation(t, value) : SIGMA) / 255;
        }
    }
    return effcode_matrix_columns(noisy, 0, film.columns);
}

static EffcodeDenoiserParams make_params(double sigma, EffcodeDenoiserQuality quality)
{
    EffcodeDenoiserParams params = effcode_denoiser_defaults();
    params.sigma = sigma;
    params.quality = quality;
    params.layer.n_threads = 1;
    return params;
}

static EffcodeLayer *make_layer(EffcodeDenoiserParams params)
{
    g_autoptr(GError) error = NULL;
    EffcodeLayer *layer = effcode_layer_new(&params.layer, &error);
    g_assert_no_error(error);
    return layer;
}

/* Allocates the film that comes out, and unless it is NULL, `sigmas`. */
static EffcodeMatrix run_layer(EffcodeLayer *layer, EffcodeMatrix film, gsize width,
                               EffcodeMatrix *sigmas)
{
    g_autoptr(GPtrArray) frames = test_run_film(layer, film, width);
    const EffcodeMatrix result = effcode_matrix_new(film.rows, film.columns);
    for (gsize t = 0; t < film.rows; t++)
        effcode_picture_read_luma(
            &((EffcodeFrame *)frames->pdata[t])->picture, 0,
            (EffcodeMatrix){effcode_matrix_row(result, t), film.columns / width, width, width});
    if (sigmas != NULL)
        *sigmas = test_collect_feature(frames, EFFCODE_NOISE);
    return result;
}

static EffcodeMatrix denoise(EffcodeDenoiserParams params, EffcodeMatrix film)
{
    g_autoptr(EffcodeLayer) layer = make_layer(params);
    return run_layer(layer, film, WIDTH, NULL);
}

static double get_psnr(EffcodeMatrix a, EffcodeMatrix b)
{
    double sum = 0;
    for (gsize t = 0; t < a.rows; t++) {
        for (gsize i = 0; i < a.columns; i++)
            sum += pow(effcode_matrix_row(a, t)[i] - effcode_matrix_row(b, t)[i], 2);
    }
    const double psnr = -10 * log10(sum / (double)(a.rows * a.columns));
    g_test_message("%.2f dB", psnr);
    return psnr;
}

static double score(EffcodeDenoiserParams params, EffcodeMatrix noisy, EffcodeMatrix clean)
{
    g_auto(EffcodeMatrix) result = denoise(params, noisy);
    return get_psnr(result, clean);
}

static double score_as_stills(EffcodeMatrix noisy, EffcodeMatrix clean)
{
    EffcodeDenoiserParams params = make_params(SIGMA, EFFCODE_DENOISER_BALANCED);
    params.layer.source = EFFCODE_SOURCE_STILLS;
    return score(params, noisy, clean);
}

/* Each step up gains, and following the motion gains on frames taken alone. */
static void test_qualities(void)
{
    g_auto(EffcodeMatrix) clean = make_film(3, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    double last = score_as_stills(noisy, clean);
    g_assert_cmpfloat(last, >, get_psnr(noisy, clean) + 7);
    for (int quality = 0; quality <= EFFCODE_DENOISER_BEST; quality++) {
        const double psnr = score(make_params(SIGMA, quality), noisy, clean);
        g_assert_cmpfloat(psnr, >, last + (quality == 0 ? 1 : 0.2));
        g_assert_cmpfloat(score(make_params(0, quality), noisy, clean), >, psnr - 0.3);
        last = psnr;
    }
    g_assert_cmpfloat(score(make_params(0, EFFCODE_DENOISER_BALANCED), clean, clean), >, 45);
}

/* A lone frame gains from patches that recur, unless it is live. A file of one frame is a still. */
static void test_stills(void)
{
    const gsize height = 3 * HEIGHT - 23; /* three strips, and one row of a fourth */
    g_auto(EffcodeMatrix) clean = effcode_matrix_new(1, WIDTH * height);
    for (gsize i = 0; i < clean.columns; i++)
        clean.data[i] = (i % WIDTH + 2 * (i / WIDTH)) % 11 < 4 ? 0.3F : 0.7F;
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    for (int sigma = 0; sigma <= SIGMA; sigma += SIGMA) {
        EffcodeDenoiserParams params = make_params(sigma, EFFCODE_DENOISER_BALANCED);
        params.layer.live = TRUE;
        const double live = score(params, noisy, clean);
        params.layer.live = FALSE;
        g_auto(EffcodeMatrix) lone = denoise(params, noisy);
        g_assert_cmpfloat(get_psnr(lone, clean), >, live + 2);
        params.layer.source = EFFCODE_SOURCE_STILLS;
        params.layer.n_threads = 3;
        g_auto(EffcodeMatrix) still = denoise(params, noisy);
        g_assert_cmpmem(still.data, still.columns * sizeof(float), lone.data,
                        lone.columns * sizeof(float));
    }
    g_assert_cmpfloat(score(make_params(1e-30, EFFCODE_DENOISER_BEST), clean, clean), >, 50);
}

static void test_motion(void)
{
    const EcShift truth = {9.3F, -4.6F};
    EffcodeMatrix planes[2];
    EcPyramid pyramids[2];
    for (int i = 0; i < 2; i++) {
        planes[i] = ec_plane_new(128, 128);
        for (int j = 0; j < 128 * 128; j++) {
            const float x = (float)(j % 128) - (float)i * truth.x;
            const float y = (float)(j >> 7) - (float)i * truth.y;
            *ec_plane_at(planes[i], j / 128, j % 128) =
                sinf(x / 17 + y / 29) + sinf(x / 23 - y / 11) + sinf(x / 3) * sinf(y / 2.3F) / 3;
        }
        ec_plane_mirror(planes[i]);
        pyramids[i] = ec_pyramid_new(planes[i]);
        ec_pyramid_update(&pyramids[i], NULL);
    }
    EcTracker *tracker = ec_tracker_new(pyramids, NULL);
    EcFlow flow = ec_flow_new(128, 128);
    ec_tracker_find(tracker, flow, &pyramids[0], &pyramids[1], 1e-4F, (EcTrackingEffort){0, 0});
    for (int i = 0; i < 100; i++) {
        const EcShift shift = ec_flow_get(flow, 3 + i / 10, 3 + i % 10);
        g_assert_cmpfloat(hypotf(shift.x - truth.x, shift.y - truth.y), <, 0.2);
    }
    ec_flow_clear(&flow);
    ec_tracker_free(tracker);
    for (int i = 0; i < 2; i++) {
        ec_pyramid_clear(&pyramids[i]);
        ec_plane_clear(&planes[i]);
    }
}

/* A quarter of the picture changes at once, which is no cut. On both sides of that, the quarter is
 * no worse than from its own frame alone. */
static void test_ghosts(void)
{
    g_auto(EffcodeMatrix) clean = make_film(0, 1);
    g_auto(EffcodeMatrix) other = make_film(0, 2);
    const gsize change = N_FRAMES / 2;
    for (gsize t = change; t < N_FRAMES; t++) {
        for (gsize i = 0; i < AREA / 4; i++)
            effcode_matrix_row(clean, t)[i] += (other.data[i] - 0.5F) / 2;
    }
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    EffcodeDenoiserParams params = make_params(SIGMA, EFFCODE_DENOISER_BALANCED);
    g_auto(EffcodeMatrix) video = denoise(params, noisy);
    params.layer.source = EFFCODE_SOURCE_STILLS;
    g_auto(EffcodeMatrix) stills = denoise(params, noisy);
    for (gsize t = change - 1; t <= change; t++) {
        const EffcodeMatrix part =
            effcode_matrix_columns(effcode_matrix_rows(clean, t, 1), 0, AREA / 4);
        g_assert_cmpfloat(get_psnr(part, effcode_matrix_rows(video, t, 1)), >,
                          get_psnr(part, effcode_matrix_rows(stills, t, 1)));
    }
}

/* A frame that is shown twice is no second look at the scene, and does not pass for clean. */
static void test_repeats(void)
{
    g_auto(EffcodeMatrix) clean = make_film(0, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    g_auto(EffcodeMatrix) doubled = effcode_matrix_new(N_FRAMES, AREA);
    for (gsize t = 0; t < N_FRAMES; t++)
        effcode_matrix_copy(effcode_matrix_rows(doubled, t, 1),
                            effcode_matrix_rows(noisy, t / 2, 1));
    const EffcodeDenoiserParams params = make_params(0, EFFCODE_DENOISER_FAST);
    g_assert_cmpfloat_with_epsilon(
        score(params, doubled, clean),
        score(params, effcode_matrix_rows(noisy, 0, N_FRAMES / 2), clean), 0.2);
}

/* Nor does one that an encoder has all but copied. */
static void test_near_repeats(void)
{
    g_auto(EffcodeMatrix) clean = make_film(0, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    for (gsize t = 2; t < N_FRAMES; t += 2) {
        effcode_matrix_copy(effcode_matrix_rows(noisy, t, 1), effcode_matrix_rows(noisy, t - 1, 1));
        *effcode_matrix_row(noisy, t) += 0.01F;
    }
    g_assert_cmpfloat(score(make_params(0, EFFCODE_DENOISER_FAST), noisy, clean), >,
                      score(make_params(SIGMA, EFFCODE_DENOISER_FAST), noisy, clean) - 0.3);
}

static double step_in_time(gsize t, G_GNUC_UNUSED double brightness)
{
    return t / 4 == 1 ? 16 : 4;
}

static void test_changing_noise(void)
{
    g_auto(EffcodeMatrix) clean = make_film(1, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, step_in_time, FALSE);
    g_autoptr(EffcodeLayer) layer = make_layer(make_params(0, EFFCODE_DENOISER_BALANCED));
    g_auto(EffcodeMatrix) sigmas = {0};
    g_auto(EffcodeMatrix) result = run_layer(layer, noisy, WIDTH, &sigmas);
    /* At a step, the difference of two frames has the noise of both. */
    for (gsize t = 0; t < N_FRAMES; t++) {
        if (t != 4 && t != 8)
            g_assert_cmpfloat_with_epsilon(*effcode_matrix_row(sigmas, t) / step_in_time(t, 0), 1,
                                           0.12);
    }
}

static double rise_with_light(G_GNUC_UNUSED gsize t, double brightness)
{
    return 24 * brightness;
}

/* The model has the noise's shape, and gives it to another layer. */
static void test_camera_noise(void)
{
    g_auto(EffcodeMatrix) clean = make_film(0, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, rise_with_light, TRUE);
    EffcodeDenoiserParams params = make_params(0, EFFCODE_DENOISER_FAST);
    g_autoptr(EffcodeLayer) layer = make_layer(params);
    g_auto(EffcodeMatrix) result = run_layer(layer, noisy, WIDTH, NULL);
    g_assert_cmpfloat(get_psnr(result, clean), >,
                      score(make_params(SIGMA, EFFCODE_DENOISER_FAST), noisy, clean) + 1);

    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    const float *spectrum =
        effcode_model_get_tensor(model, "spectra", EFFCODE_SHAPE(1, 8, 8), NULL)->data;
    const float *variances =
        effcode_model_get_tensor(model, "variances", EFFCODE_SHAPE(1, 8), NULL)->data;
    g_assert_cmpfloat(spectrum[1], >, 20 * spectrum[63]);
    g_assert_cmpfloat(variances[5], >, 2 * variances[2]);

    params.layer.model = model;
    params.layer.learn = FALSE;
    g_autoptr(EffcodeLayer) fixed = make_layer(params);
    g_auto(EffcodeMatrix) sigmas = {0};
    g_auto(EffcodeMatrix) smoothed = run_layer(fixed, clean, WIDTH, &sigmas);
    g_assert_cmpfloat_with_epsilon(*effcode_matrix_row(sigmas, N_FRAMES - 1), SIGMA, 1.5);
}

static void test_clipping(void)
{
    g_auto(EffcodeMatrix) clean = effcode_matrix_new(4, AREA);
    for (gsize i = 0; i < 4 * AREA; i++)
        effcode_matrix_row(clean, i / AREA)[i % AREA] = i % AREA < AREA / 3       ? 0
                                                        : i % AREA < 2 * AREA / 3 ? 0.5F
                                                                                  : 1;
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    /* The mean of the clipped noise alone would hold it to 36.3 dB. */
    g_assert_cmpfloat(score(make_params(0, EFFCODE_DENOISER_BALANCED), noisy, clean), >, 42);
}

/* Pictures of 8 bits with three components, from the rows of `planes`. */
static EffcodeFrame *make_colour_frame(EffcodeColours colours, guint halvings, EffcodeMatrix planes)
{
    EffcodeFrame *frame = effcode_frame_new(WIDTH - 1, HEIGHT - 1);
    frame->owner = g_malloc0(3 * AREA);
    frame->release = g_free;
    frame->picture = (EffcodePicture){.colours = colours, .depth = 8, .limited = halvings > 0};
    for (guint c = 0; c < 3; c++) {
        const gsize rows = ec_size_at_level(frame->height, c > 0 ? halvings / 2 : 0);
        const gsize columns = ec_size_at_level(frame->width, c > 0 ? MIN(halvings, 1) : 0);
        frame->picture.components[c] =
            (EffcodeComponent){(guint8 *)frame->owner + c, rows, columns, 3 * WIDTH, 3};
        effcode_picture_write(&frame->picture, c, 0,
                              (EffcodeMatrix){effcode_matrix_row(planes, c), rows, columns, WIDTH});
    }
    return frame;
}

static double compare_bytes(const EffcodeFrame *a, const EffcodeFrame *b, guint component)
{
    const EffcodeComponent *own = &a->picture.components[component];
    double sum = 0;
    for (gsize i = 0; i < own->rows * own->columns; i++) {
        const gsize at = i / own->columns * own->stride + i % own->columns * own->step;
        sum += pow(own->data[at] - b->picture.components[component].data[at], 2);
    }
    return sqrt(sum / (double)(own->rows * own->columns));
}

/* RGB, then YUV as 4:4:4, 4:2:2 and 4:2:0, through one layer. */
static void test_colours(void)
{
    g_autoptr(EffcodeLayer) layer = make_layer(make_params(0, EFFCODE_DENOISER_BALANCED));
    g_auto(EffcodeMatrix) film = make_film(5, 1);
    const EffcodeMatrix clean = effcode_matrix_rows(film, 0, 3);
    for (gsize i = 0; i < 3 * AREA; i++)
        effcode_matrix_row(clean, i / AREA)[i % AREA] *= 0.5F;
    for (guint format = 0; format < 4; format++) {
        const EffcodeColours colours = format == 0 ? EFFCODE_COLOURS_RGB : EFFCODE_COLOURS_YUV;
        const guint halvings = MAX(format, 1) - 1;
        g_autoptr(EffcodeFrame) truth = make_colour_frame(colours, halvings, clean);
        double sigmas[3];
        for (guint t = 0; t < 4; t++) {
            g_auto(EffcodeMatrix) noisy = test_noise(3, AREA, 8 / 255.0, t);
            for (gsize i = 0; i < 3 * AREA; i++)
                effcode_matrix_row(noisy, i / AREA)[i % AREA] +=
                    effcode_matrix_row(clean, i / AREA)[i % AREA];
            EffcodeFrame *frame = make_colour_frame(colours, halvings, noisy);
            for (guint c = 0; c < 3; c++)
                sigmas[c] = compare_bytes(frame, truth, c);
            g_assert_true(effcode_layer_push(layer, frame, NULL));
        }
        g_assert_true(effcode_layer_drain(layer, NULL));
        for (guint t = 0; t < 4; t++) {
            g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
            for (guint c = 0; c < 3; c++) {
                g_assert_cmpfloat(compare_bytes(frame, truth, c), <, sigmas[c] / 3);
                g_assert_cmpfloat_with_epsilon(
                    effcode_frame_find(frame, EFFCODE_NOISE)->data[c] / sigmas[c], 1, 0.15);
            }
        }
    }
}

/* Large enough for several tiles. */
static void test_threads(void)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(80, 256, 3, 0.1, 1);
    g_auto(EffcodeMatrix) clean = test_panning_film(image, 4, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    EffcodeDenoiserParams params = make_params(0, EFFCODE_DENOISER_BEST);
    g_autoptr(EffcodeLayer) alone = make_layer(params);
    params.layer.n_threads = 3;
    g_autoptr(EffcodeLayer) shared = make_layer(params);
    g_auto(EffcodeMatrix) a = run_layer(alone, noisy, image.columns, NULL);
    g_auto(EffcodeMatrix) b = run_layer(shared, noisy, image.columns, NULL);
    g_assert_cmpmem(a.data, a.rows * a.stride * sizeof(float), b.data,
                    b.rows * b.stride * sizeof(float));
}

static void test_delay(void)
{
    static const struct {
        EffcodeDenoiserQuality quality;
        gboolean live;
        double latency;
        guint delay;
    } cases[] = {{EFFCODE_DENOISER_FAST, FALSE, -1, 0},
                 {EFFCODE_DENOISER_BALANCED, TRUE, -1, 3},
                 {EFFCODE_DENOISER_BALANCED, FALSE, 0, 0},
                 {EFFCODE_DENOISER_BEST, TRUE, 70, 2},
                 {EFFCODE_DENOISER_BEST, FALSE, 1e6, 8}};
    g_auto(EffcodeMatrix) clean = make_film(1, 1);
    g_auto(EffcodeMatrix) noisy = add_noise(clean, NULL, FALSE);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        EffcodeDenoiserParams params = make_params(0, cases[i].quality);
        params.layer.live = cases[i].live;
        params.layer.latency = cases[i].latency;
        g_autoptr(EffcodeLayer) layer = make_layer(params);
        g_assert_cmpuint(effcode_layer_get_delay(layer), ==, cases[i].delay);

        /* The pace may change at any frame, and each still comes out on time and much cleaner. */
        for (gsize t = 0; t < N_FRAMES; t++) {
            effcode_layer_set_pace(layer, t % 5 < 2 ? EFFCODE_PACE_EASY : EFFCODE_PACE_LATE);
            g_assert_true(effcode_layer_push(layer, test_film_frame(noisy, WIDTH, t), NULL));
            g_autoptr(EffcodeFrame) frame = effcode_layer_pull(layer);
            g_assert_cmpint(frame != NULL, ==, t >= cases[i].delay);
            if (frame == NULL)
                continue;
            g_auto(EffcodeMatrix) result = effcode_matrix_new(1, AREA);
            effcode_picture_read_luma(&frame->picture, 0,
                                      (EffcodeMatrix){result.data, HEIGHT, WIDTH, WIDTH});
            g_assert_cmpfloat(get_psnr(result, effcode_matrix_rows(clean, t - cases[i].delay, 1)),
                              >, 33);
        }
    }
}

/* An even grey stays so, at any size and with any noise assumed. */
static void test_extremes(void)
{
    static const gsize sizes[][2] = {{1, 1}, {1, 40}, {9, 2}, {50, 49}};
    static const double sigmas[] = {0, 1e-30, 30};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes) * G_N_ELEMENTS(sigmas); i++) {
        const gsize *size = sizes[i / G_N_ELEMENTS(sigmas)];
        g_auto(EffcodeMatrix) film = effcode_matrix_new(3, size[0] * size[1]);
        for (gsize j = 0; j < film.rows * film.stride; j++)
            film.data[j] = 0.5F + (j < film.stride ? 0.0001F : 0);
        g_autoptr(EffcodeLayer) layer =
            make_layer(make_params(sigmas[i % G_N_ELEMENTS(sigmas)], EFFCODE_DENOISER_BEST));
        g_auto(EffcodeMatrix) result = run_layer(layer, film, size[0], NULL);
        g_assert_cmpfloat(get_psnr(result, film), >, 70);
    }
}

static void assert_refused(EffcodeDenoiserParams params, EffcodeFrame *frame, EffcodeError code)
{
    g_autoptr(EffcodeLayer) layer = make_layer(params);
    g_autoptr(GError) error = NULL;
    g_assert_false(effcode_layer_push(layer, frame, &error));
    g_assert_error(error, EFFCODE_ERROR, (int)code);
}

static void test_refusals(void)
{
    g_auto(EffcodeMatrix) film = make_film(0, 1);
    EffcodeDenoiserParams params = make_params(0, EFFCODE_DENOISER_BEST);
    EffcodeFrame *huge = effcode_frame_new(8192, 8192);
    huge->picture = (EffcodePicture){.colours = EFFCODE_COLOURS_RGB, .depth = 8};
    for (guint c = 0; c < 3; c++)
        huge->picture.components[c] = (EffcodeComponent){(guint8 *)film.data, 8192, 8192, 0, 1};
    assert_refused(params, huge, EFFCODE_ERROR_LIMIT);

    /* Noise of no variance, and noise for another number of planes. */
    for (gsize n_planes = 1; n_planes <= 3; n_planes += 2) {
        g_autoptr(EffcodeModel) model = ec_model_new("denoise");
        g_auto(EffcodeMatrix) zeros = effcode_matrix_new(n_planes, 64);
        ec_model_set_tensor(model, "spectra", EFFCODE_SHAPE(n_planes, 8, 8), zeros);
        ec_model_set_matrix(model, "variances", effcode_matrix_columns(zeros, 0, 8));
        params.layer.model = model;
        assert_refused(params, test_film_frame(film, WIDTH, 0), EFFCODE_ERROR_MODEL);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/denoiser/qualities", test_qualities);
    g_test_add_func("/denoiser/stills", test_stills);
    g_test_add_func("/denoiser/motion", test_motion);
    g_test_add_func("/denoiser/ghosts", test_ghosts);
    g_test_add_func("/denoiser/repeats", test_repeats);
    g_test_add_func("/denoiser/near-repeats", test_near_repeats);
    g_test_add_func("/denoiser/changing-noise", test_changing_noise);
    g_test_add_func("/denoiser/camera-noise", test_camera_noise);
    g_test_add_func("/denoiser/clipping", test_clipping);
    g_test_add_func("/denoiser/colours", test_colours);
    g_test_add_func("/denoiser/threads", test_threads);
    g_test_add_func("/denoiser/delay", test_delay);
    g_test_add_func("/denoiser/extremes", test_extremes);
    g_test_add_func("/denoiser/refusals", test_refusals);
    return g_test_run();
}
