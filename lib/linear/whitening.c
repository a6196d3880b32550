#include <effcode/whitening.h>

#include <effcode/covariance.h>
#include <effcode/random.h>
#include <math.h>

#include "linear/algebra.h"

EffcodeWhiteningParams effcode_whitening_defaults(void)
{
    return (EffcodeWhiteningParams){.method = EFFCODE_WHITENING_PCA,
                                    .tolerance = EFFCODE_USUAL_PRECISION};
}

static EffcodeMatrix64 scaled_rows(EffcodeMatrix64 axes, const double *variances, double power)
{
    const EffcodeMatrix64 scaled = effcode_matrix64_duplicate(axes);
    for (gsize r = 0; r < axes.rows; r++)
        ec_scale(effcode_matrix64_rows(scaled, r, 1), pow(variances[r], power));
    return scaled;
}

/* Each rotation is Q, [n_components, rank]. `loadings` is U D^(1/2), [n_dimensions, rank]: its row
 * i is input i in terms of the white principal components. */

/* Gram and Schmidt on the inputs in turn. */
static EffcodeMatrix64 triangular_rotation(EffcodeMatrix64 loadings, gsize n_components,
                                           double least_variance)
{
    const EffcodeMatrix64 rotation = effcode_matrix64_new(n_components, loadings.columns);
    gsize next = 0;

    for (gsize i = 0; i < loadings.rows && next < n_components; i++) {
        const EffcodeMatrix64 row = effcode_matrix64_rows(rotation, next, 1);
        effcode_matrix64_copy(row, effcode_matrix64_rows(loadings, i, 1));
        for (gsize r = 0; r < next; r++) {
            const EffcodeMatrix64 earlier = effcode_matrix64_rows(rotation, r, 1);
            ec_add_scaled(row, -ec_inner(row, earlier), earlier);
        }
        /* A direction that counts gives some input at least this share of its variance. */
        const double variance = ec_inner(row, row);
        const gboolean adds = variance * (double)loadings.rows > least_variance;
        ec_scale(row, adds ? 1 / sqrt(variance) : 0);
        if (adds || loadings.rows - i == n_components - next)
            next++;
    }
    return rotation;
}

/* The draw is made against the inputs, whose order and signs are fixed, and then carried over to
 * the principal axes, whose order and signs are not. */
static EffcodeMatrix64 random_rotation(EffcodeMatrix64 axes, gsize n_components, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    g_auto(EffcodeMatrix64) draw = effcode_random_rotation(rand, n_components, axes.columns);
    g_auto(EffcodeMatrix64) on_axes = ec_product_transposed(draw, axes);
    return ec_orthonormalised(on_axes);
}

static EffcodeMatrix64 choose_rotation(const EffcodeWhiteningParams *params, EffcodeMatrix64 axes,
                                       EffcodeMatrix64 loadings, double least_variance)
{
    switch (params->method) {
    case EFFCODE_WHITENING_TRIANGULAR:
        return triangular_rotation(loadings, params->n_components, least_variance);
    case EFFCODE_WHITENING_RANDOM:
        return random_rotation(axes, params->n_components, params->seed);
    default:
        if (params->n_components == loadings.rows)
            return ec_transposed(axes);
        return ec_orthonormalised(effcode_matrix64_rows(loadings, 0, params->n_components));
    }
}

EffcodeWhitening effcode_whitening_solve(const EffcodeWhiteningParams *params,
                                         EffcodeMatrix64 covariance)
{
    const gsize n = covariance.rows;
    g_return_val_if_fail(n > 0 && covariance.columns == n, (EffcodeWhitening){0});

    EffcodeWhiteningParams chosen = params ? *params : effcode_whitening_defaults();
    if (chosen.n_components == 0 || chosen.n_components > n)
        chosen.n_components = n;

    EffcodeWhitening result = {.variances = g_new(double, n)};
    g_auto(EffcodeMatrix64) all_axes = ec_eigenvectors(covariance, result.variances);
    const double least = fmax(fmax(chosen.tolerance * result.variances[0], chosen.floor), 0);
    while (result.rank < chosen.n_components && result.variances[result.rank] > least)
        result.rank++;

    const EffcodeMatrix64 axes = effcode_matrix64_rows(all_axes, 0, result.rank);
    g_auto(EffcodeMatrix64) shrunk = scaled_rows(axes, result.variances, -0.5);
    g_auto(EffcodeMatrix64) grown = scaled_rows(axes, result.variances, 0.5);
    g_auto(EffcodeMatrix64) loadings = ec_transposed(grown);
    if (chosen.method == EFFCODE_WHITENING_PCA) {
        result.filters = effcode_matrix64_new(chosen.n_components, n);
        result.basis = effcode_matrix64_new(n, chosen.n_components);
        effcode_matrix64_copy(effcode_matrix64_rows(result.filters, 0, result.rank), shrunk);
        effcode_matrix64_copy(effcode_matrix64_columns(result.basis, 0, result.rank), loadings);
    } else {
        g_auto(EffcodeMatrix64) rotation = choose_rotation(&chosen, axes, loadings, least);
        result.filters = ec_product(rotation, shrunk);
        result.basis = ec_product_transposed(loadings, rotation);
    }
    return result;
}

void effcode_whitening_clear(EffcodeWhitening *whitening)
{
    effcode_matrix64_clear(&whitening->filters);
    effcode_matrix64_clear(&whitening->basis);
    g_clear_pointer(&whitening->variances, g_free);
    whitening->rank = 0;
}
