/* The dashboard, the panels of sparse codes, and the pictures of models. */
#include <effcode/error.h>
#include <math.h>

#include "core/model.h"
#include "draw/code-history.h"
#include "draw/colour-map.h"
#include "draw/dashboard.h"
#include "draw/panels/table.h"
#include "draw/theme.h"
#include "pixels.h"
#include "support/files.h"

/* The last tiles reach past the frame. */
#define WIDTH 21
#define HEIGHT 13
#define SIZE 6
#define N_ATOMS 11
#define N_LAGS 3
#define N_FRAMES 8

static const EcCircumstances on_time = {.frame_rate = 30};

/* Atom 0 drifts to the right, and atom 1 to the left. `phase` tells dictionaries apart. */
static EffcodeModel *new_dictionary(double phase)
{
    EffcodeModel *model = ec_model_new("sparse");
    float *to =
        ec_model_add_tensor(model, "dictionary", EFFCODE_SHAPE(N_ATOMS, N_LAGS, SIZE, SIZE))->data;
    for (int i = 0; i < N_ATOMS * N_LAGS * SIZE * SIZE; i++) {
        const int k = i / (N_LAGS * SIZE * SIZE);
        const int lag = i / (SIZE * SIZE) % N_LAGS;
        const int slant = k / 2 * (i / SIZE % SIZE);
        to[i] = 0.14F * (float)cos(1.5 * (i % SIZE) + 0.4 * slant + (k % 2 ? lag : -lag) + phase);
    }
    return model;
}

static EffcodeFeature *attach(EffcodeFrame *frame, const char *name, EffcodeLayout layout)
{
    EffcodeFeature *feature = effcode_feature_new(name, layout, NULL);
    effcode_frame_attach(frame, feature);
    return feature;
}

/* With blank luma, whitened and codes. */
static EffcodeFrame *new_frame(int t, double phase)
{
    const EffcodeLayout pixels = effcode_layout_of_pixels(WIDTH, HEIGHT, 1);
    EffcodeFrame *frame = effcode_frame_new(WIDTH, HEIGHT);
    frame->time = t * G_GINT64_CONSTANT(1000000000) / 30;
    attach(frame, "luma", pixels);
    attach(frame, "whitened", pixels);
    EffcodeFeature *codes =
        attach(frame, "codes", effcode_layout_of_tiles(pixels, SIZE, SIZE, N_ATOMS));
    codes->source = g_intern_string("whitened");
    codes->model = new_dictionary(phase);
    return frame;
}

static float *get_data(const EffcodeFrame *frame, const char *name)
{
    return effcode_frame_find(frame, name)->data;
}

static void add_frame_of_atoms(float *picture, const EffcodeFeature *codes, int lag)
{
    const float *atoms = ec_find_dictionary(codes)->data;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        const int y = i / WIDTH;
        const int x = i % WIDTH;
        const float *tile = codes->data + (y / SIZE * codes->layout.columns + x / SIZE) * N_ATOMS;
        for (int k = 0; k < N_ATOMS; k++)
            picture[i] += tile[k] * atoms[((k * N_LAGS + lag) * SIZE + y % SIZE) * SIZE + x % SIZE];
    }
}

/* Random codes, each frame's for another dictionary, that explain "whitened" exactly. There is a
 * gap before frame 5. */
static GPtrArray *new_film(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GPtrArray *film = g_ptr_array_new_with_free_func((GDestroyNotify)effcode_frame_free);
    for (int t = 0; t < N_FRAMES; t++) {
        EffcodeFrame *frame = new_frame(t, t);
        const EffcodeFeature *codes = effcode_frame_find(frame, "codes");
        frame->after_a_gap = t == 5;
        g_ptr_array_add(film, frame);
        for (gsize i = 0; i < effcode_layout_count(codes->layout); i++)
            codes->data[i] =
                g_rand_double(random) < 0.1 ? (float)g_rand_double_range(random, -9, 9) : 0;
        for (int lag = 0; lag < N_LAGS && lag <= t % 5; lag++)
            add_frame_of_atoms(get_data(frame, "whitened"),
                               effcode_frame_find(film->pdata[t - lag], "codes"), lag);
    }
    return film;
}

static GBytes *crop(cairo_surface_t *image, EcBox box)
{
    GByteArray *bytes = g_byte_array_new();
    for (int y = (int)box.y; y < box.y + box.height; y++)
        g_byte_array_append(bytes,
                            cairo_image_surface_get_data(image) +
                                y * cairo_image_surface_get_stride(image) + 4 * (int)box.x,
                            4 * (int)box.width);
    return g_byte_array_free_to_bytes(bytes);
}

static void test_reconstruction(void)
{
    g_autoptr(GPtrArray) film = new_film();
    g_auto(EffcodeMatrix) picture = effcode_matrix_new(HEIGHT, WIDTH);
    EcCodeHistory history = {0};
    for (int t = 0; t < N_FRAMES; t++) {
        const EffcodeFrame *frame = film->pdata[t];
        ec_code_history_add(&history, effcode_frame_find(frame, "codes"), frame->after_a_gap);
        ec_code_history_reconstruct(&history, picture);
        for (int i = 0; i < WIDTH * HEIGHT; i++)
            g_assert_cmpfloat_with_epsilon(effcode_matrix_row(picture, i / WIDTH)[i % WIDTH],
                                           get_data(frame, "whitened")[i], 1e-4);
    }
    ec_code_history_clear(&history);
}

/* Also when frames go undrawn for lateness, and when the view and the size change. */
static void test_residual(void)
{
    g_autoptr(GPtrArray) film = new_film();
    g_autoptr(EcDashboard) dashboard = ec_dashboard_new(640, 360);
    for (int t = 0; t < N_FRAMES - 1; t++)
        ec_dashboard_draw(dashboard, film->pdata[t], (EcCircumstances){.is_late = TRUE});
    ec_dashboard_resize(dashboard, 200, 150);
    ec_dashboard_set_view(dashboard, &ec_residual_panel);
    cairo_surface_t *image = ec_dashboard_draw(dashboard, film->pdata[N_FRAMES - 1], on_time);
    const EcBox box = ec_box_inset(ec_dashboard_find(dashboard, "residual"), 4, 4);
    g_assert_cmpfloat(box.width, >, 150);
    for (int y = (int)box.y; y < box.y + box.height; y++) {
        for (int x = (int)box.x; x < box.x + box.width; x++)
            g_assert_cmpfloat_with_epsilon((pixel_at(image, x, y) & 0xff), 127.5, 1);
    }
}

static void test_strokes(void)
{
    const struct {
        float codes[2];
        EcColour colour;
    } cases[] = {
        {{20, 0}, ec_colour_of_angle(0)},
        {{0, -20}, ec_colour_of_angle(G_PI)},
        {{20, 20}, 0xf4f6fa},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(EcDashboard) dashboard = ec_dashboard_new(320, 240);
        ec_dashboard_set_view(dashboard, &ec_codes_panel);
        cairo_surface_t *image = NULL;
        for (int t = 0; t < 2; t++) {
            g_autoptr(EffcodeFrame) frame = new_frame(t, 0);
            if (t == 0)
                memcpy(get_data(frame, "codes") + N_ATOMS, cases[i].codes, sizeof cases[i].codes);
            image = ec_dashboard_draw(dashboard, frame, on_time);
        }
        /* An upright stroke in the second tile. */
        const EcBox box = ec_dashboard_find(dashboard, "codes");
        const double tile = box.width * SIZE / WIDTH;
        const int x = (int)(box.x + 1.5 * tile);
        g_assert_cmphex(pixel_at(image, x, (int)(box.y + 0.15 * tile)), ==, cases[i].colour);
        g_assert_cmphex(pixel_at(image, x, (int)(box.y + 0.85 * tile)), ==, cases[i].colour);
        g_assert_cmphex(pixel_at(image, (int)(x + 0.35 * tile), (int)(box.y + tile / 2)), ==, 0);
    }
}

static gboolean is_shown(const EcDashboard *dashboard, const char *view)
{
    return ec_dashboard_find(dashboard, view).width > 0;
}

static void test_choice(void)
{
    g_autoptr(EcDashboard) dashboard = ec_dashboard_new(640, 360);
    g_autoptr(EffcodeFrame) bare = effcode_frame_new(WIDTH, HEIGHT);
    ec_dashboard_draw(dashboard, bare, on_time);
    g_assert_true(is_shown(dashboard, "input") && !is_shown(dashboard, "whitened"));

    g_autoptr(EffcodeFrame) frame = new_frame(0, 0);
    ec_dashboard_draw(dashboard, frame, on_time);
    g_assert_true(is_shown(dashboard, "residual") && is_shown(dashboard, "histogram"));
    g_assert_false(is_shown(dashboard, "feature"));

    attach(frame, "mystery", (EffcodeLayout){1, 1, 5, WIDTH, HEIGHT, WIDTH, HEIGHT});
    ec_dashboard_draw(dashboard, frame, on_time);
    g_assert_true(is_shown(dashboard, "feature") && is_shown(dashboard, "codes"));
    g_assert_false(is_shown(dashboard, "residual"));

    /* Codes that have no dictionary are just a feature. */
    attach(bare, "codes", effcode_layout_of_pixels(WIDTH, HEIGHT, 2));
    ec_dashboard_draw(dashboard, bare, on_time);
    g_assert_true(is_shown(dashboard, "feature") && !is_shown(dashboard, "codes"));

    ec_dashboard_set_view(dashboard, &ec_atoms_panel);
    cairo_surface_t *image = ec_dashboard_draw(dashboard, bare, on_time);
    g_assert_cmpint(count_pixels(image, ec_theme.warning.colour, 0, 640), >, 0);
}

static int count_redrawings(gboolean is_late)
{
    g_autoptr(EcDashboard) dashboard = ec_dashboard_new(160, 120);
    g_autoptr(GPtrArray) film = new_film();
    g_autoptr(GBytes) last = g_bytes_new(NULL, 0);
    ec_dashboard_set_view(dashboard, &ec_whitened_panel);
    int count = 0;
    for (int t = 0; t < N_FRAMES; t++) {
        cairo_surface_t *image =
            ec_dashboard_draw(dashboard, film->pdata[t], (EcCircumstances){.is_late = is_late});
        g_autoptr(GBytes) before = last;
        last = crop(image, ec_dashboard_find(dashboard, "whitened"));
        count += !g_bytes_equal(before, last);
    }
    return count;
}

static void test_lateness(void)
{
    g_assert_cmpint(count_redrawings(FALSE), ==, N_FRAMES);
    g_assert_cmpint(count_redrawings(TRUE), ==, 3);
}

/* Cairo's errors last, so the margin would stay unpainted after one. */
static void test_extremes(void)
{
    static const guint sizes[][2] = {{16, 16}, {16, 400}, {700, 17}, {161, 91}};
    static const float values[] = {0, 1e-40F, -3e38F};
    for (const EcPanel *const *view = ec_panels;; view++) {
        g_autoptr(EcDashboard) dashboard = ec_dashboard_new(64, 64);
        ec_dashboard_set_view(dashboard, *view);
        for (guint i = 0; i < G_N_ELEMENTS(sizes) * G_N_ELEMENTS(values); i++) {
            const guint *size = sizes[i / G_N_ELEMENTS(values)];
            g_autoptr(EffcodeFrame) frame = new_frame((int)i, 0);
            attach(frame, "mystery", effcode_layout_of_pixels(i % 2 ? WIDTH : 1, i % 2 + 1, 3));
            for (guint f = 0; f < frame->features->len; f++) {
                const EffcodeFeature *feature = frame->features->pdata[f];
                for (gsize j = 0; j < effcode_layout_count(feature->layout); j++)
                    feature->data[j] = values[i % G_N_ELEMENTS(values)];
            }
            ec_dashboard_resize(dashboard, size[0], size[1]);
            cairo_surface_t *image = ec_dashboard_draw(dashboard, frame, on_time);
            g_assert_cmpint(cairo_surface_status(image), ==, CAIRO_STATUS_SUCCESS);
            g_assert_cmphex(pixel_at(image, 0, 0), ==, ec_theme.background);
        }
        if (*view == NULL)
            break;
    }
}

static void test_models(void)
{
    g_autoptr(EffcodeModel) dictionary = new_dictionary(0);
    g_autoptr(cairo_surface_t) alone = ec_draw_model(dictionary, "name", NULL);
    g_assert_cmpint(count_pixels(alone, ec_series_colour(0), 0, 400), >, 0);

    g_autoptr(EffcodeModel) whitener = ec_model_new("whiten");
    ec_model_set_matrix(whitener, "filter", (EffcodeMatrix){(float[]){1}, 1, 1, 1});
    g_autoptr(EffcodeModel) chain = ec_model_derive(dictionary, whitener);
    g_autoptr(cairo_surface_t) both = ec_draw_model(chain, "name", NULL);
    g_assert_cmpint(cairo_image_surface_get_height(both), >,
                    cairo_image_surface_get_height(alone) + 300);

    /* Every kind refuses a model that lacks its tensors. */
    for (const EcPortrait *const *portrait = ec_portraits; *portrait != NULL; portrait++) {
        g_autoptr(EffcodeModel) empty = ec_model_new((*portrait)->kind);
        g_autoptr(GError) error = NULL;
        g_assert_null(ec_draw_model(empty, "name", &error));
        g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL);
    }
    g_autoptr(EffcodeModel) strange = ec_model_new("strange");
    g_autoptr(GError) error = NULL;
    g_assert_null(ec_draw_model(strange, "name", &error));
    test_assert_holds(error->message, "\"strange\", which has no picture");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dashboard/reconstruction", test_reconstruction);
    g_test_add_func("/dashboard/residual", test_residual);
    g_test_add_func("/dashboard/strokes", test_strokes);
    g_test_add_func("/dashboard/choice", test_choice);
    g_test_add_func("/dashboard/lateness", test_lateness);
    g_test_add_func("/dashboard/extremes", test_extremes);
    g_test_add_func("/dashboard/models", test_models);
    return g_test_run();
}
