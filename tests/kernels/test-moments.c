#include "kernels/moments.h"

#include "linear/algebra.h"
#include "support/levels.h"
#include "support/matrices.h"
#include "support/scenes.h"

/* On either side of each level's vector and block. */
static const gsize lengths[] = {1, 3, 4, 15, 16, 17, 33, 64, 65, 203};

static void test_centre_and_variance(gconstpointer level)
{
    const EcMomentKernels *kernels = ec_moment_kernels_at(GPOINTER_TO_INT(level));

    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++) {
        const gsize n = lengths[i];
        g_auto(EffcodeMatrix) noise = test_noise(1, n + 1, 1, i);
        g_autofree float *centred = g_new(float, n);
        float *samples = noise.data + 1;
        double mean = 0, variance = 0;

        for (gsize t = 0; t < n; t++) {
            samples[t] += 1e5F;
            mean += samples[t] / (double)n;
        }
        g_assert_cmpfloat_with_epsilon(kernels->centre(samples, centred, n), mean, 1e-5);
        for (gsize t = 0; t < n; t++) {
            g_assert_cmpfloat_with_epsilon(centred[t], samples[t] - mean, 1e-5);
            variance += (samples[t] - mean) * (samples[t] - mean) / (double)n;
        }
        g_assert_cmpfloat_with_epsilon(kernels->variance(samples, n), variance, 1e-4);
    }
}

static void test_centre_columns(gconstpointer level)
{
    const EcMomentKernels *kernels = ec_moment_kernels_at(GPOINTER_TO_INT(level));
    enum {
        N = 37
    };
    g_auto(EffcodeMatrix) before = test_noise(3, N, 1, 1);
    g_auto(EffcodeMatrix) after = test_noise(3, N, 1, 1);
    double means[N], energy = 0;
    float scratch[2 * N];
    const float found = kernels->centre_columns(after, means, scratch);
    for (gsize c = 0; c < N; c++) {
        double sum = 0;
        for (gsize r = 0; r < 3; r++) {
            const float rest = effcode_matrix_row(after, r)[c];
            g_assert_cmpfloat_with_epsilon(rest + means[c], effcode_matrix_row(before, r)[c], 1e-5);
            sum += rest;
            energy += rest * rest;
        }
        g_assert_cmpfloat_with_epsilon(sum, 0, 1e-5);
    }
    g_assert_cmpfloat_with_epsilon(found, energy, 1e-3);
}

static void check_products(const EcMomentKernels *kernels, gsize rows, gsize others, gsize n)
{
    g_auto(EffcodeMatrix64) a = test_random_matrix(rows, n, 1);
    g_auto(EffcodeMatrix64) b = test_random_matrix(others, n, 2);
    g_auto(EffcodeMatrix64) weights = test_random_matrix(others, rows, 3);
    g_auto(EffcodeMatrix) a_floats = effcode_matrix64_to_floats(a);
    g_auto(EffcodeMatrix) b_floats = effcode_matrix64_to_floats(b);
    g_auto(EffcodeMatrix) weight_floats = effcode_matrix64_to_floats(weights);

    g_auto(EffcodeMatrix64) cross = ec_product_transposed(a, b);
    g_auto(EffcodeMatrix64) own = ec_product_transposed(a, a);
    ec_scale(cross, -1);
    ec_scale(own, -1);
    kernels->correlate(a_floats, b_floats, FALSE, cross);
    kernels->correlate(a_floats, a_floats, TRUE, own);
    g_assert_cmpfloat(ec_inner(cross, cross), <, 1e-7);
    for (gsize r = 0; r < rows; r++)
        for (gsize c = r; c < rows; c++)
            g_assert_cmpfloat_with_epsilon(EC_AT(own, r, c), 0, 1e-3);

    kernels->transform(weight_floats, a_floats, b_floats);
    g_auto(EffcodeMatrix64) got = effcode_matrix64_from_floats(b_floats);
    g_auto(EffcodeMatrix64) wanted = ec_product(weights, a);
    g_assert_cmpfloat(test_distance(got, wanted), <, 1e-5);
}

static void test_products(gconstpointer level)
{
    const EcMomentKernels *kernels = ec_moment_kernels_at(GPOINTER_TO_INT(level));

    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++)
        for (gsize rows = 1; rows <= 9; rows++)
            for (gsize others = 1; others <= 5; others++)
                check_products(kernels, rows, others, lengths[i]);
}

static void test_tiles(gconstpointer level)
{
    const EcMomentKernels *kernels = ec_moment_kernels_at(GPOINTER_TO_INT(level));
    float means[] = {1, 1, 1};
    g_auto(EffcodeMatrix) noise = test_noise(2, G_N_ELEMENTS(means) * EC_TILE_WIDTH, 1, 1);
    const float *a = effcode_matrix_row(noise, 0), *b = effcode_matrix_row(noise, 1);

    kernels->correlate_tiles(a, b, means, G_N_ELEMENTS(means));
    for (gsize t = 0; t < noise.columns; t++)
        means[t / EC_TILE_WIDTH] -= a[t] * b[t] / EC_TILE_WIDTH;
    for (gsize k = 0; k < G_N_ELEMENTS(means); k++)
        g_assert_cmpfloat_with_epsilon(means[k], 1, 1e-5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/moments/centre", test_centre_and_variance);
    test_add_at_each_level("/moments/centre-columns", test_centre_columns);
    test_add_at_each_level("/moments/products", test_products);
    test_add_at_each_level("/moments/tiles", test_tiles);
    return g_test_run();
}
