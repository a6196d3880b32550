/* The measures of bases against closed forms, and the classic denoisers. */
#include <effcode/comparison.h>
#include <effcode/coring.h>
#include <effcode/random.h>
#include <math.h>

#include "support/films.h"

static EffcodeBasisParams choose_source(EffcodeSource source)
{
    EffcodeBasisParams params = effcode_basis_defaults();
    params.layer.source = source;
    return params;
}

static EffcodeFrame *make_frame(EffcodeLayout layout, float **data)
{
    EffcodeFrame *frame = effcode_frame_new(layout.columns, layout.rows);
    EffcodeFeature *feature = effcode_feature_new("floats", layout, NULL);
    *data = feature->data;
    effcode_frame_attach(frame, feature);
    return frame;
}

/* Two Gaussians of unit variance with the correlation r share -log2(1 - r^2) / 2 bits. */
static void test_gaussians(void)
{
    static const EffcodeBasisMethod methods[] = {EFFCODE_BASIS_PCA, EFFCODE_BASIS_ZCA};
    const double r = 0.96, shared = -log2(1 - r * r) / 4, entropy = log2(2 * G_PI * G_E) / 2;
    const EffcodeBasisParams params = choose_source(EFFCODE_SOURCE_SAMPLES);
    float *x = NULL;
    g_autoptr(EffcodeFrame) frame = make_frame(effcode_layout_of_pixels(1, 60000, 2), &x);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    effcode_random_fill_normal(rand, x, 120000);
    for (gsize t = 0; t < 120000; t += 2)
        x[t + 1] = (float)(r * x[t] + sqrt(1 - r * r) * x[t + 1]);
    g_autoptr(EffcodePatchSet) set = effcode_patch_set_new(&params, EFFCODE_TRANSFER_CODED);
    EffcodePatches patches;
    g_assert_true(effcode_patch_set_feed(set, frame, NULL));
    g_assert_true(effcode_patch_set_get(set, &patches, NULL));
    g_assert_cmpuint(patches.held_out.rows, ==, 20000);

    g_autoptr(GArray) scores = effcode_compare_bases(&params, &patches, methods, 2, NULL);
    const EffcodeBasisScore *all = (const EffcodeBasisScore *)scores->data;
    for (gsize i = 1; i <= 2; i++) {
        g_assert_cmpfloat_with_epsilon(all[i].reduction_bits, shared, 0.02);
        g_assert_cmpfloat_with_epsilon(all[i].log_loss_bits, entropy - shared, 0.02);
    }
    /* At high rates a bit is worth 6.02 dB, rounding costs 1.53, and only PCA gains it all. */
    const double bit = 20 * log10(2), plain = 5 * bit - 10 * log10(G_PI * G_E / 6);
    g_assert_cmpfloat_with_epsilon(effcode_basis_score_get_snr(&all[0], 5), plain, 0.2);
    g_assert_cmpfloat_with_epsilon(effcode_basis_score_get_snr(&all[1], 5), plain + bit * shared,
                                   0.2);
    g_assert_cmpfloat_with_epsilon(effcode_basis_score_get_snr(&all[2], 5), plain, 0.2);
}

static void test_held_out(void)
{
    enum {
        ROWS = 60,
        COLUMNS = 70
    };
    EffcodeBasisParams params = choose_source(EFFCODE_SOURCE_STILLS);
    params.patch_size = 3;
    float *x = NULL;
    g_autoptr(EffcodeFrame) frame = make_frame(effcode_layout_of_pixels(COLUMNS, ROWS, 1), &x);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        x[i] = (float)i;
    g_autoptr(EffcodePatchSet) set = effcode_patch_set_new(&params, EFFCODE_TRANSFER_CODED);
    EffcodePatches patches;
    g_assert_true(effcode_patch_set_feed(set, frame, NULL));
    g_assert_true(effcode_patch_set_get(set, &patches, NULL));

    guint8 uses[ROWS * COLUMNS] = {0};
    const EffcodeMatrix parts[] = {patches.training, patches.held_out};
    for (gsize part = 0; part < 2; part++)
        for (gsize r = 0; r < parts[part].rows; r++)
            for (gsize c = 0; c < parts[part].columns; c++)
                uses[(gsize)effcode_matrix_row(parts[part], r)[c]] |= 1 << part;
    for (int i = 0; i < ROWS * COLUMNS; i++)
        g_assert_true(uses[i] == 1 || uses[i] == 2);
}

static double measure_error(EffcodeMatrix a, EffcodeMatrix b)
{
    double sum = 0;
    for (gsize r = 0; r < a.rows; r++)
        for (gsize c = 0; c < a.columns; c++)
            sum += pow(effcode_matrix_row(a, r)[c] - effcode_matrix_row(b, r)[c], 2);
    return sqrt(sum / (double)(a.rows * a.columns));
}

static void test_coring(void)
{
    const double sigma = 0.04;
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    g_auto(EffcodeMatrix) clean = test_power_law_image(45, 64, 4, 0.2, 2);
    g_auto(EffcodeMatrix) noisy = effcode_matrix_new(45, 64), result = effcode_matrix_new(45, 64);
    for (gsize i = 0; i < clean.rows * clean.stride; i++)
        noisy.data[i] = clean.data[i] + (float)(sigma * effcode_random_normal(rand));
    effcode_wiener_locally(result, noisy, sigma, 3);
    const double of_wiener = measure_error(result, clean);
    g_assert_cmpfloat(of_wiener, <, 0.6 * sigma);
    effcode_core_steerable(result, noisy, sigma);
    g_assert_cmpfloat(measure_error(result, clean), <, of_wiener);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/comparison/gaussians", test_gaussians);
    g_test_add_func("/comparison/held-out", test_held_out);
    g_test_add_func("/comparison/coring", test_coring);
    return g_test_run();
}
