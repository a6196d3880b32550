/* The panels and the pictures of the second layers. */
#include <effcode/bilinear-coder.h>
#include <effcode/variance-coder.h>

#include "core/model.h"
#include "draw/dashboard.h"
#include "draw/panels/table.h"
#include "support/films.h"

#define WIDTH 37
#define HEIGHT 26

static GBytes *draw(const EcPanel *panel, const EffcodeFrame *frame)
{
    g_autoptr(EcDashboard) dashboard = ec_dashboard_new(320, 200);
    ec_dashboard_set_view(dashboard, panel);
    cairo_surface_t *image = ec_dashboard_draw(dashboard, frame, (EcCircumstances){0});
    return g_bytes_new(cairo_image_surface_get_data(image), 320 * 200 * 4);
}

/* The panel changes when that feature does. */
static void assert_shows(const EcPanel *panel, const EffcodeFrame *frame, const char *name)
{
    const EffcodeFeature *feature = effcode_frame_find(frame, name);
    g_autoptr(GBytes) before = draw(panel, frame);
    for (gsize i = 0; i < effcode_layout_count(feature->layout); i++)
        feature->data[i] *= -1;
    g_autoptr(GBytes) after = draw(panel, frame);
    g_assert_false(g_bytes_equal(before, after));
}

static GPtrArray *run(const EffcodeLayerParams *params)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(HEIGHT, WIDTH, 2, 0.15, 1);
    g_auto(EffcodeMatrix) film = test_panning_film(image, 2, 1);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, NULL);
    return test_run_film(layer, film, WIDTH);
}

/* A model of that kind without tensors is refused. */
static void assert_has_picture(const EffcodeModel *model)
{
    g_autoptr(EffcodeModel) alone = ec_model_derive(model, NULL);
    g_autoptr(cairo_surface_t) picture = ec_draw_model(alone, "model", NULL);
    g_assert_nonnull(picture);
    g_autoptr(EffcodeModel) empty = ec_model_new(effcode_model_get_kind(model));
    g_assert_null(ec_draw_model(empty, "empty", NULL));
}

static void test_variances(void)
{
    EffcodeVarianceCoderParams params = effcode_variance_coder_defaults();
    params.layer.learn = FALSE;
    params.n_components = 5;
    params.lambda = 0.1;
    g_autoptr(GPtrArray) frames = run(&params.layer);
    const EffcodeModel *model = effcode_frame_find(frames->pdata[1], EFFCODE_VARIANCES)->model;
    assert_shows(&ec_variances_panel, frames->pdata[1], EFFCODE_VARIANCES);
    assert_has_picture(model);

    g_autoptr(GBytes) before = draw(&ec_variance_components_panel, frames->pdata[1]);
    effcode_model_get_tensor(model, "components", EFFCODE_SHAPE(5, 200), NULL)->data[0] = 9;
    g_autoptr(GBytes) after = draw(&ec_variance_components_panel, frames->pdata[1]);
    g_assert_false(g_bytes_equal(before, after));
}

static void test_bilinear(void)
{
    EffcodeBilinearCoderParams params = effcode_bilinear_coder_defaults();
    params.layer.learn = FALSE;
    params.n_atoms = 30;
    params.patch_size = 5;
    g_autoptr(GPtrArray) frames = run(&params.layer);
    assert_shows(&ec_where_panel, frames->pdata[1], EFFCODE_WHERE);
    assert_shows(&ec_transfer_panel, frames->pdata[1], EFFCODE_WHERE);
    assert_shows(&ec_transfer_panel, frames->pdata[1], EFFCODE_WHAT);
    assert_has_picture(effcode_frame_find(frames->pdata[1], EFFCODE_WHAT)->model);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/second-layers/variances", test_variances);
    g_test_add_func("/second-layers/bilinear", test_bilinear);
    return g_test_run();
}
