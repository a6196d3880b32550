#include "kernels/rows.h"

#include <complex.h>

#include "support/levels.h"
#include "support/scenes.h"

#define N (3 * EC_ROW_STEP)

static void test_reals(gconstpointer level)
{
    const EcRowKernels *kernels = ec_row_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) noise = test_noise(2, N + 1, 1, 1);
    const float *a = effcode_matrix_row(noise, 0) + 1;
    const float *b = effcode_matrix_row(noise, 1);
    float result[N];
    double dot = 0;

    kernels->multiply(result, a, b, N);
    kernels->add_product(result, a, a, N);
    kernels->add_scaled(result, b, 3, N);
    for (gsize i = 0; i < N; i++) {
        g_assert_cmpfloat_with_epsilon(result[i], a[i] * b[i] + a[i] * a[i] + 3 * b[i], 1e-5);
        dot += a[i] * b[i];
    }
    g_assert_cmpfloat_with_epsilon(kernels->dot(a, b, N), dot, 1e-4);
}

static void test_pairs(gconstpointer level)
{
    const EcRowKernels *kernels = ec_row_kernels_at(GPOINTER_TO_INT(level));
    g_auto(EffcodeMatrix) noise = test_noise(2, 2 * N, 1, 2);
    const float complex *a = (float complex *)effcode_matrix_row(noise, 0);
    const float complex *b = (float complex *)effcode_matrix_row(noise, 1);
    float power[N];
    float complex result[N];
    double complex cross = 0;
    double total = 0;

    const float sum = kernels->power(power, (const float *)a, N);
    kernels->scale_pairs((float *)result, (const float *)b, power, N);
    kernels->add_cross((float *)result, (const float *)a, (const float *)b, N);
    for (gsize i = 0; i < N; i++) {
        g_assert_cmpfloat_with_epsilon(power[i], crealf(a[i] * conjf(a[i])), 1e-5);
        g_assert_cmpfloat(cabsf(result[i] - b[i] * power[i] - a[i] * conjf(b[i])), <, 1e-5);
        cross += a[i] * conjf(b[i]);
        total += power[i];
    }
    g_assert_cmpfloat_with_epsilon(sum, total, 1e-3);
    g_assert_cmpfloat_with_epsilon(kernels->cross_power((const float *)a, (const float *)b, N),
                                   creal(cross * conj(cross)), 1e-2);
}

static void test_untangle(gconstpointer level)
{
    const EcRowKernels *kernels = ec_row_kernels_at(GPOINTER_TO_INT(level));
    for (gsize n = 1; n < 70; n++) {
        g_auto(EffcodeMatrix) noise = test_noise(2, 2 * n + 2, 1, n);
        const float complex *before = (float complex *)effcode_matrix_row(noise, 0);
        const float complex *turns = (float complex *)effcode_matrix_row(noise, 1);
        g_autofree float complex *z = g_memdup2(before, (n + 1) * sizeof *z);

        kernels->untangle((float *)z, (const float *)turns, -1, 0.5F, n);
        for (gsize k = 0; 2 * k <= n; k++) {
            const float complex even = (before[k] + conjf(before[n - k])) / 2;
            const float complex odd = (before[k] - conjf(before[n - k])) / 2 * conjf(turns[k]);
            g_assert_true(2 * k == n || cabsf(z[k] - (even + odd)) < 1e-5);
            g_assert_cmpfloat(cabsf(z[n - k] - conjf(even - odd)), <, 1e-5);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/rows/reals", test_reals);
    test_add_at_each_level("/rows/pairs", test_pairs);
    test_add_at_each_level("/rows/untangle", test_untangle);
    return g_test_run();
}
