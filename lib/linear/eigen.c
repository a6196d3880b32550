#include <effcode/eigen.h>

#include <math.h>

#include "linear/algebra.h"

EffcodeEigen effcode_eigen_solve(EffcodeMatrix64 a, const EffcodeWhitening *b)
{
    g_return_val_if_fail(a.rows == a.columns && a.rows == b->filters.columns, (EffcodeEigen){0});

    const EffcodeMatrix64 whitening = effcode_matrix64_rows(b->filters, 0, b->rank);
    double *values = g_new(double, b->rank);
    g_auto(EffcodeMatrix64) whitened = ec_congruence(whitening, a);
    g_auto(EffcodeMatrix64) rotation = ec_eigenvectors(whitened, values);
    return (EffcodeEigen){ec_product(rotation, whitening), values};
}

static EffcodeMatrix64 scaled_both_ways(EffcodeMatrix64 square, const double *scales)
{
    const EffcodeMatrix64 scaled = effcode_matrix64_new(square.rows, square.rows);
    for (gsize r = 0; r < square.rows; r++)
        for (gsize c = 0; c < square.rows; c++)
            EC_AT(scaled, r, c) = EC_AT(square, r, c) * scales[r] * scales[c];
    return scaled;
}

static EffcodeEigen solve_scaled(EffcodeMatrix64 a, EffcodeMatrix64 b, const double *scales,
                                 gsize n_wanted, double precision)
{
    g_auto(EffcodeMatrix64) scaled_a = scaled_both_ways(a, scales);
    g_auto(EffcodeMatrix64) scaled_b = scaled_both_ways(b, scales);
    EffcodeEigen eigen = {effcode_matrix64_new(n_wanted, a.rows), g_new(double, n_wanted)};
    if (n_wanted == 0 || !ec_all_finite(scaled_a) || !ec_all_finite(scaled_b)) {
        eigen.filters.rows = 0;
        return eigen;
    }
    if (ec_solve_definite(scaled_a, scaled_b, precision, eigen.filters, eigen.values))
        return eigen;

    effcode_eigen_clear(&eigen);
    ec_replace(&scaled_a, scaled_both_ways(a, scales));
    ec_replace(&scaled_b, scaled_both_ways(b, scales));
    EffcodeWhiteningParams pca = effcode_whitening_defaults();
    pca.tolerance = precision;
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(&pca, scaled_b);
    eigen = effcode_eigen_solve(scaled_a, &whitening);
    eigen.filters.rows = MIN(eigen.filters.rows, n_wanted);
    return eigen;
}

EffcodeEigen effcode_eigen_solve_first(EffcodeMatrix64 a, EffcodeMatrix64 b, gsize n_wanted,
                                       double precision)
{
    g_return_val_if_fail(a.rows == a.columns && b.rows == a.rows && b.columns == a.rows,
                         (EffcodeEigen){0});

    g_autofree double *scales = g_new0(double, b.rows);
    for (gsize i = 0; i < b.rows; i++)
        scales[i] = EC_AT(b, i, i) > 0 ? 1 / sqrt(EC_AT(b, i, i)) : 0;
    const EffcodeEigen eigen = solve_scaled(a, b, scales, MIN(n_wanted, a.rows), precision);
    ec_fix_signs(eigen.filters);
    for (gsize r = 0; r < eigen.filters.rows; r++)
        for (gsize c = 0; c < eigen.filters.columns; c++)
            EC_AT(eigen.filters, r, c) *= scales[c];
    return eigen;
}

void effcode_eigen_clear(EffcodeEigen *eigen)
{
    effcode_matrix64_clear(&eigen->filters);
    g_clear_pointer(&eigen->values, g_free);
}
