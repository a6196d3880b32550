#include "slow/solve.h"

#include <effcode/matching.h>
#include <effcode/oriented.h>
#include <math.h>

#include "linear/algebra.h"
#include "slow/common.h"

/* Frames of evidence at which a product's own change counts double. */
#define STEPS_FOR_PRODUCTS 1000.0
#define MOST_CAUTION 10.0
/* No signal changes by more than 4. Past this, the ridge is all that there is. */
#define MOST_COST 100.0
#define LEAST_PRINCIPAL 1e-6 /* of the largest variance */
#define LARGEST_FILTER 1e30  /* so that it is a float */

static EffcodeMatrix64 get_corner(EffcodeMatrix64 square, gsize size)
{
    return effcode_matrix64_columns(effcode_matrix64_rows(square, 0, size), 0, size);
}

/* This and find_slowest() give white filters, and for values their costs, the least first. */
static EffcodeEigen find_principal(const EcSlowStatistics *statistics, EcSolveParams params,
                                   gsize n_wanted)
{
    EffcodeWhiteningParams pca = effcode_whitening_defaults();
    pca.n_components = n_wanted;
    pca.tolerance = LEAST_PRINCIPAL;
    pca.floor = params.least_change;
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(&pca, statistics->covariance);
    const EffcodeEigen found = {
        effcode_matrix64_duplicate(effcode_matrix64_rows(whitening.filters, 0, whitening.rank)),
        g_new(double, whitening.rank)};
    for (gsize i = 0; i < whitening.rank; i++)
        found.values[i] = 1 / whitening.variances[i];
    return found;
}

/* Allocates the change with a price on a filter's size, which falls with the evidence. At first a
 * linear stage can afford only the strong directions of its input, and a quadratic one no products:
 * then they are left out. */
static EffcodeMatrix64 regularise(const EcStage *stage, const EcSlowStatistics *statistics,
                                  EcSolveParams params)
{
    const double n_steps = statistics->n_changes / (double)stage->n_means;
    const double caution = params.regularization * pow(STEPS_FOR_PRODUCTS / n_steps, 2);
    const gboolean is_linear = caution > MOST_CAUTION && stage->n_outputs <= stage->n_inputs;
    const EffcodeMatrix64 noise = effcode_matrix64_duplicate(
        get_corner(statistics->change, is_linear ? stage->n_inputs : statistics->change.rows));
    if (!stage->expands)
        effcode_add_ridge(noise,
                          params.regularization * (double)noise.rows / statistics->n_changes);
    for (gsize i = stage->n_inputs; i < noise.rows; i++)
        EC_AT(noise, i, i) *= 1 + caution;
    ec_add_to_diagonal(noise, params.least_change);
    return noise;
}

/* Slow feature analysis is oriented PCA in which change is the noise. */
static EffcodeEigen find_slowest(const EcStage *stage, const EcSlowStatistics *statistics,
                                 EcSolveParams params, gsize n_wanted)
{
    g_auto(EffcodeMatrix64) noise = regularise(stage, statistics, params);
    EffcodeEigen found = effcode_oriented_pca(get_corner(statistics->covariance, noise.rows), noise,
                                              n_wanted, ec_get_precision(stage->is_fine));
    const EffcodeMatrix64 whole = effcode_matrix64_new(found.filters.rows, statistics->change.rows);
    effcode_matrix64_copy(effcode_matrix64_columns(whole, 0, noise.rows), found.filters);
    ec_replace(&found.filters, whole);

    while (found.filters.rows > 0 && found.values[found.filters.rows - 1] < 1 / MOST_COST)
        found.filters.rows--;
    for (gsize i = 0; i < found.filters.rows; i++) {
        found.values[i] = 1 / found.values[i];
        ec_scale(effcode_matrix64_rows(found.filters, i, 1), sqrt(found.values[i]));
    }
    return found;
}

/* Within the space of the `filters`, by slowness itself and not by cost. */
static EffcodeMatrix64 put_in_order(EffcodeMatrix64 filters, EffcodeMatrix64 change,
                                    EffcodeMatrix64 likeness)
{
    g_auto(EffcodeMatrix64) merit = ec_congruence(filters, change);
    ec_scale(merit, -1);
    g_auto(EffcodeEigen) slowest = {.values = g_new(double, filters.rows)};
    g_auto(EffcodeMatrix64) rotation = ec_eigenvectors(merit, slowest.values);
    slowest.filters = ec_product(rotation, filters);
    for (gsize i = 0; i < filters.rows; i++)
        slowest.values[i] = fmax(-slowest.values[i], 0);
    return ec_match_filters(&slowest, likeness, effcode_match_in_order);
}

/* The mean square of the new outputs less the old, over the signal that the statistics cover. */
static double measure_turn(const EcSlowStatistics *statistics, EffcodeMatrix64 filters,
                           EffcodeMatrix64 old_filters, EffcodeMatrix old_means)
{
    g_auto(EffcodeMatrix64) difference = effcode_matrix64_duplicate(old_filters);
    ec_add_scaled(effcode_matrix64_rows(difference, 0, filters.rows), -1, filters);
    g_auto(EffcodeMatrix64) spread = ec_congruence(difference, statistics->covariance);
    g_auto(EffcodeMatrix64) moved = effcode_matrix64_from_floats(old_means);
    ec_add_scaled(moved, -1, statistics->means);
    g_auto(EffcodeMatrix64) shifts = ec_product_transposed(moved, old_filters);
    return fmin((ec_trace(spread) + ec_inner(shifts, shifts) / (double)shifts.rows) /
                    (double)filters.rows,
                1);
}

EcSolution ec_solve_stage(const EcStage *stage, const EcSlowStatistics *statistics,
                          EcSolveParams params, EffcodeProjection *weights, double *slowness)
{
    if (statistics->n_changes == 0)
        return (EcSolution){0};
    const gsize n_wanted = stage->n_outputs + EC_RIVALS;
    g_auto(EffcodeEigen) found = stage->by_variance
                                     ? find_principal(statistics, params, n_wanted)
                                     : find_slowest(stage, statistics, params, n_wanted);
    if (found.filters.rows == 0 || !(sqrt(ec_inner(found.filters, found.filters)) < LARGEST_FILTER))
        return (EcSolution){0};

    g_auto(EffcodeMatrix64) old_filters = effcode_matrix64_from_floats(weights->filters);
    g_auto(EffcodeMatrix64) likeness = params.likeness.data != NULL
                                           ? effcode_matrix64_duplicate(params.likeness)
                                           : ec_product(old_filters, statistics->covariance);
    g_auto(EffcodeMatrix64) filters = ec_match_filters(&found, likeness, effcode_match_subspace);
    if (params.is_top)
        ec_replace(&filters, put_in_order(filters, statistics->change, likeness));

    g_auto(EffcodeMatrix64) changes = ec_congruence(filters, statistics->change);
    for (gsize i = 0; i < stage->n_outputs; i++)
        slowness[i] = i < filters.rows ? fmax(EC_AT(changes, i, i), 0) : 0;
    const double turn = measure_turn(statistics, filters, old_filters, weights->means);
    effcode_projection_clear(weights);
    *weights = effcode_projection_from(filters, stage->n_outputs, statistics->means);
    return (EcSolution){filters.rows, turn};
}
