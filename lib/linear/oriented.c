#include <effcode/oriented.h>

#include <math.h>

#include "linear/algebra.h"

/* Of an output's variance: what counts as noise where there is none. */
#define LEAST_NOISE 1e-12
/* Below this a correlation is rounding, and its two filters need not be of one size. */
#define LEAST_CORRELATION 1e-6

/* It whitens noise + k signal, which has the same eigenvectors. Whitening the noise alone would
 * leave out the directions without noise, which are the best. */
EffcodeEigen effcode_oriented_pca(EffcodeMatrix64 signal, EffcodeMatrix64 noise, gsize n_components,
                                  double precision)
{
    const double balance = ec_trace(noise) / ec_trace(signal);
    const double k = isnormal(balance) ? balance : 1;
    g_auto(EffcodeMatrix64) both = effcode_matrix64_duplicate(noise);
    ec_add_scaled(both, k, signal);

    const EffcodeEigen eigen = effcode_eigen_solve_first(signal, both, n_components, precision);
    for (gsize i = 0; i < eigen.filters.rows; i++) {
        const double noise_variance = fmax(1 - k * eigen.values[i], LEAST_NOISE);
        ec_scale(effcode_matrix64_rows(eigen.filters, i, 1), 1 / sqrt(noise_variance));
        eigen.values[i] /= noise_variance;
    }
    return eigen;
}

EffcodeEigen effcode_fisher_discriminant(EffcodeMatrix64 means, const double *weights,
                                         EffcodeMatrix64 within, gsize n_components,
                                         double precision)
{
    g_auto(EffcodeMatrix64) between = ec_covariance_of_rows(means, weights);
    return effcode_oriented_pca(between, within, MIN(n_components, MAX(means.rows, 1) - 1),
                                precision);
}

EffcodeEigen effcode_canonical_correlation(EffcodeMatrix64 covariance, gsize n_first,
                                           gsize n_components, double precision)
{
    g_return_val_if_fail(n_first <= covariance.rows, (EffcodeEigen){0});

    g_auto(EffcodeMatrix64) across = effcode_matrix64_duplicate(covariance);
    g_auto(EffcodeMatrix64) within = effcode_matrix64_duplicate(covariance);
    for (gsize r = 0; r < covariance.rows; r++)
        for (gsize c = 0; c < covariance.columns; c++)
            EC_AT((r < n_first) == (c < n_first) ? across : within, r, c) = 0;

    const gsize most = MIN(n_first, covariance.rows - n_first);
    EffcodeEigen pairs =
        effcode_eigen_solve_first(across, within, MIN(n_components, most), precision);
    while (pairs.filters.rows > 0 && pairs.values[pairs.filters.rows - 1] < LEAST_CORRELATION)
        pairs.filters.rows--;
    ec_scale(pairs.filters, G_SQRT2); /* the two views shared a variance of 1 */
    return pairs;
}

void effcode_add_ridge(EffcodeMatrix64 covariance, double share)
{
    ec_add_to_diagonal(covariance, share * ec_trace(covariance) / (double)covariance.rows);
}
