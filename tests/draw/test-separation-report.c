#include <math.h>

#include "draw/separation-report.h"
#include "draw/theme.h"
#include "pixels.h"

/* Each source in turn has a tone, over faint noise. */
static cairo_surface_t *draw(guint rate, guint n_sources, gsize n_frames, const char *problem)
{
    g_autoptr(EffcodeSpectrogram) sources = effcode_spectrogram_new(rate, n_sources);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (gsize t = 0; t < n_frames; t++) {
        float frame[EFFCODE_MAX_CHANNELS];
        for (guint c = 0; c < n_sources; c++)
            frame[c] = g_rand_double_range(random, -1e-3, 1e-3);
        frame[t * n_sources / n_frames] += 0.5F * sinf(0.4F * (float)t);
        effcode_spectrogram_feed(sources, frame, 1);
    }
    effcode_spectrogram_finish(sources);

    return ec_draw_separation_report(&(EcSeparationReport){
        .title = "party.flac",
        .before = sources,
        .after = sources,
        .status = {.method = EFFCODE_SEPARATOR_ICA, .n_sources = n_sources, .problem = problem},
        .select = EFFCODE_SELECT_ALL,
    });
}

static void test_turns(void)
{
    g_autoptr(cairo_surface_t) picture = draw(8000, 2, 32000, NULL);
    g_assert_cmpint(count_pixels(picture, ec_series_colour(0), 400, 500), >, 1000);
    g_assert_cmpint(count_pixels(picture, ec_series_colour(1), 400, 500), ==, 0);
    g_assert_cmpint(count_pixels(picture, ec_series_colour(0), 1000, 1100), ==, 0);
    g_assert_cmpint(count_pixels(picture, ec_series_colour(1), 1000, 1100), >, 1000);
    g_assert_cmpint(count_pixels(picture, ec_theme.warning_panel, 400, 500), ==, 0);
}

static void test_problem(void)
{
    g_autoptr(cairo_surface_t) picture = draw(8000, 2, 800, "The outputs are much alike.");
    g_assert_cmpint(count_pixels(picture, ec_theme.warning_panel, 400, 500), >, 1000);
}

static void test_extremes(void)
{
    static const guint cases[][3] = {{250, EFFCODE_MAX_CHANNELS, 500}, {96000, 1, 1}, {8000, 2, 0}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(cairo_surface_t) picture = draw(cases[i][0], cases[i][1], cases[i][2], NULL);
        g_assert_cmpint(cairo_surface_status(picture), ==, CAIRO_STATUS_SUCCESS);
        for (guint source = 0; source < cases[i][1]; source++) /* its name */
            g_assert_cmpint(count_pixels(picture, ec_series_colour(source), 116, 200), >, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/separation-report/turns", test_turns);
    g_test_add_func("/separation-report/problem", test_problem);
    g_test_add_func("/separation-report/extremes", test_extremes);
    return g_test_run();
}
