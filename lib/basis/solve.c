#include "basis/solve.h"

#include <effcode/covariance.h>
#include <effcode/error.h>
#include <effcode/matching.h>
#include <effcode/oriented.h>
#include <math.h>

#include "basis/directions.h"
#include "basis/fixed.h"
#include "basis/sparse-axes.h"
#include "linear/algebra.h"
#include "linear/projection.h"

#define MOST_DIMENSIONS 65536
#define MOST_COVARIANCE_DIMENSIONS 4096
#define MOST_SOURCES 1024
#define MOST_FILTER_FLOATS (1 << 24)
#define MATRICES_AT_ONCE 8
#define PURSUIT_COMPONENTS 8

/* The power method pays from this many dimensions, for at most one component in so many. */
#define POWER_DIMENSIONS 1000
#define POWER_SHARE 16
#define POWER_ROUNDS 100
/* Components beyond those wanted, which may take over from them. */
#define SPARES 8
/* Components whose variances differ by less than this share keep their places. */
#define ORDER_TOLERANCE 0.05

void effcode_basis_clear(EffcodeBasis *self)
{
    effcode_matrix64_clear(&self->filters);
    effcode_matrix64_clear(&self->functions);
    effcode_matrix64_clear(&self->mean);
    effcode_matrix64_clear(&self->variances);
    self->rank = 0;
}

/* Limits and costs */

static gboolean seeks_sparseness(EffcodeBasisMethod method)
{
    return method == EFFCODE_BASIS_ICA || method == EFFCODE_BASIS_TICA ||
           method == EFFCODE_BASIS_PURSUIT;
}

/* The number of principal components that the method works within. */
static gsize count_principal(const EffcodeBasisParams *params, gsize n_dimensions)
{
    return params->method == EFFCODE_BASIS_PURSUIT ? n_dimensions : params->n_components;
}

static gboolean uses_power_method(const EffcodeBasisParams *params, gsize n_dimensions)
{
    return (params->method == EFFCODE_BASIS_PCA || seeks_sparseness(params->method)) &&
           n_dimensions >= POWER_DIMENSIONS &&
           count_principal(params, n_dimensions) * POWER_SHARE <= n_dimensions;
}

gboolean ec_basis_takes_covariance(const EffcodeBasisParams *params, gsize n_dimensions)
{
    return !seeks_sparseness(params->method) && !uses_power_method(params, n_dimensions);
}

guint ec_count_grid_columns(gsize n_components)
{
    return (guint)ceil(sqrt((double)n_components));
}

static gboolean is_within_limits(const EffcodeBasisParams *params, gsize n)
{
    if (n * params->n_components > MOST_FILTER_FLOATS)
        return FALSE;
    if (seeks_sparseness(params->method) && params->n_components > MOST_SOURCES)
        return FALSE;
    return !ec_basis_is_learned(params->method) || uses_power_method(params, n) ||
           n <= MOST_COVARIANCE_DIMENSIONS;
}

gboolean ec_basis_settle(EffcodeBasisParams *params, EffcodePatchShape shape, GError **error)
{
    const gsize n = effcode_patch_shape_count(shape);
    const char *name = effcode_basis_method_name(params->method);
    const gsize most = ec_basis_is_learned(params->method) ? n : ec_count_fixed(params, shape);
    if (params->n_components > most) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "components is %u, and %s has only %zu for %zu dimensions",
                    params->n_components, name, most, n);
        return FALSE;
    }
    if (params->n_components == 0)
        params->n_components =
            params->method == EFFCODE_BASIS_PURSUIT ? MIN(most, PURSUIT_COMPONENTS) : most;
    if (n > 0 && n <= MOST_DIMENSIONS && is_within_limits(params, n))
        return TRUE;
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                "%u components of %zu dimensions are past the limits of %s: choose fewer "
                "components, or smaller patches",
                params->n_components, n, name);
    return FALSE;
}

/* Matrices of doubles: several the size of the filters, and as many of the covariance. */
double ec_basis_count_floats(const EffcodeBasisParams *params, gsize n_dimensions)
{
    const gboolean is_square = ec_basis_is_learned(params->method) && params->layer.learn &&
                               !uses_power_method(params, n_dimensions);
    return 2.0 * MATRICES_AT_ONCE * (double)n_dimensions *
           (double)(params->n_components + (is_square ? n_dimensions : 0));
}

/* Decompositions are in doubles and vectorise poorly, so they count several times. */
double ec_basis_estimate_work(const EffcodeBasisParams *params, gsize n_dimensions, gsize n_samples)
{
    const double n = (double)n_dimensions, k = params->n_components, t = (double)n_samples;
    const double principal = uses_power_method(params, n_dimensions)
                                 ? EC_ONLINE_ROUNDS * 4 * t * n * (2 * k + SPARES)
                                 : 2 * t * n * n + 200 * n * n * n;
    const double m = (double)count_principal(params, n_dimensions);
    return principal + (seeks_sparseness(params->method)
                            ? 3 * t * n * m + EC_ONLINE_ROUNDS * 7 * t * m * k
                            : 600 * k * k * k);
}

/* Moments */

/* `mean` may be NULL. */
static EffcodeMatrix64 measure_covariance(EffcodeMatrix samples, EffcodeMatrix64 *mean)
{
    g_autoptr(EffcodeCovariance) sums = effcode_covariance_new(NULL, samples.columns, NULL);
    effcode_covariance_feed_rows(sums, samples);
    if (mean != NULL)
        *mean = effcode_matrix64_duplicate(ec_mean_as_row(sums, samples.columns));
    return effcode_covariance_get(sums);
}

static EffcodeMatrix64 get_covariance(const EcEvidence *evidence, EffcodeMatrix64 *mean)
{
    if (evidence->covariance.rows == 0)
        return measure_covariance(evidence->samples, mean);
    *mean = effcode_matrix64_duplicate(evidence->mean);
    return effcode_matrix64_duplicate(evidence->covariance);
}

static EffcodeMatrix64 measure_mean(EffcodeMatrix samples)
{
    const EffcodeMatrix64 mean = effcode_matrix64_new(1, samples.columns);
    for (gsize r = 0; r < samples.rows; r++)
        for (gsize c = 0; c < samples.columns; c++)
            mean.data[c] += effcode_matrix_row(samples, r)[c];
    ec_scale(mean, 1 / (double)samples.rows);
    return mean;
}

/* The dimension one pixel along in a direction from 0 to 3, or at an edge the same one. */
static gsize find_neighbour(EffcodePatchShape shape, gsize i, guint direction)
{
    const gsize stride = direction < 2 ? shape.channels : shape.columns * shape.channels;
    const gsize length = direction < 2 ? shape.columns : shape.rows, place = i / stride % length;
    if (direction % 2 == 0)
        return place + 1 < length ? i + stride : i;
    return place > 0 ? i - stride : i;
}

/* The covariance of what a shift by one pixel changes, from that of the patches alone. */
static EffcodeMatrix64 derive_fixation_noise(EffcodeMatrix64 signal, EffcodePatchShape shape)
{
    const EffcodeMatrix64 noise = effcode_matrix64_new(signal.rows, signal.rows);
    const guint n_directions = shape.rows > 1 ? 4 : 2;
    for (guint direction = 0; direction < n_directions; direction++) {
        for (gsize i = 0; i < signal.rows; i++) {
            const double *own = effcode_matrix64_row(signal, i);
            const double *next = effcode_matrix64_row(signal, find_neighbour(shape, i, direction));
            for (gsize j = 0; j < signal.rows; j++) {
                const gsize k = find_neighbour(shape, j, direction);
                EC_AT(noise, i, j) += (next[k] - next[j] - own[k] + own[j]) / n_directions;
            }
        }
    }
    return noise;
}

/* Principal components */

static EffcodeMatrix64 copy_row(const double *values, gsize count)
{
    return effcode_matrix64_duplicate((EffcodeMatrix64){(double *)values, 1, count, count});
}

/* The first `count` of `axes`, or as many as have a variance that is more than rounding. */
static void take_axes(EffcodeBasis *basis, EffcodeMatrix64 axes, const double *variances,
                      gsize count)
{
    const double least = effcode_whitening_defaults().tolerance * variances[0];
    while (basis->rank < MIN(count, axes.rows) && variances[basis->rank] > fmax(least, 0))
        basis->rank++;
    basis->filters = effcode_matrix64_duplicate(effcode_matrix64_rows(axes, 0, basis->rank));
    basis->functions = effcode_matrix64_duplicate(basis->filters);
    basis->variances = copy_row(variances, basis->rank);
}

/* Up to `count` orthonormal axes. */
static EffcodeBasis find_principal(const EcBasisTask *task, gsize count)
{
    const gsize n = effcode_patch_shape_count(task->evidence.shape), k = task->params.n_components;
    g_autofree double *variances = g_new(double, n);
    g_auto(EffcodeMatrix64) axes = {0};
    EffcodeBasis basis = {0};
    if (uses_power_method(&task->params, n)) {
        const EffcodeMatrix64 start = task->previous->functions;
        basis.mean = measure_mean(task->evidence.samples);
        axes = effcode_matrix64_new(2 * k + SPARES, n);
        if (start.rows > 0)
            effcode_matrix64_copy(effcode_matrix64_rows(axes, 0, start.rows), start);
        ec_find_principal_axes(task->evidence.samples, basis.mean, axes, variances, k,
                               task->effort == EC_EFFORT_FULL ? POWER_ROUNDS : EC_ONLINE_ROUNDS);
    } else {
        g_auto(EffcodeMatrix64) covariance = get_covariance(&task->evidence, &basis.mean);
        axes = ec_eigenvectors(covariance, variances);
    }
    take_axes(&basis, axes, variances, count);
    return basis;
}

static void scale_columns(EffcodeMatrix64 matrix, const double *factors)
{
    for (gsize r = 0; r < matrix.rows; r++)
        for (gsize c = 0; c < matrix.columns; c++)
            EC_AT(matrix, r, c) *= factors[c];
}

/* All the principal components of the dimensions at unit variance, so that no dimension is lost for
 * its units. */
static EffcodeBasis find_standardised(const EcBasisTask *task)
{
    EffcodeBasis basis = {0};
    g_auto(EffcodeMatrix64) covariance = get_covariance(&task->evidence, &basis.mean);
    const gsize n = covariance.rows;
    g_autofree double *deviations = g_new0(double, n), *gains = g_new0(double, n);
    g_autofree double *variances = g_new(double, n);
    for (gsize i = 0; i < n; i++) {
        deviations[i] = sqrt(EC_AT(covariance, i, i));
        gains[i] = deviations[i] > 0 ? 1 / deviations[i] : 0;
        ec_scale(effcode_matrix64_rows(covariance, i, 1), gains[i]);
    }
    scale_columns(covariance, gains);
    g_auto(EffcodeMatrix64) axes = ec_eigenvectors(covariance, variances);
    take_axes(&basis, axes, variances, n);
    scale_columns(basis.filters, gains);
    scale_columns(basis.functions, deviations);
    return basis;
}

static void give_unit_variance(EffcodeBasis *basis)
{
    for (gsize r = 0; r < basis->filters.rows; r++) {
        const double deviation = sqrt(basis->variances.data[r]);
        ec_scale(effcode_matrix64_rows(basis->filters, r, 1), 1 / deviation);
        ec_scale(effcode_matrix64_rows(basis->functions, r, 1), deviation);
        basis->variances.data[r] = 1;
    }
}

/* Keeps the best of uncorrelated components, which are in order of `merits`. They are turned to be
 * as like the previous ones as that order allows. */
static void keep_in_order(EffcodeBasis *basis, const EcBasisTask *task, const double *merits)
{
    const gsize n_new = basis->filters.rows, n_kept = MIN(n_new, task->params.n_components);
    const EffcodeMatrix64 before = task->previous->filters;
    basis->rank = n_kept;
    if (before.rows == 0 || n_new == 0 || task->effort == EC_EFFORT_FULL) {
        basis->filters.rows = basis->functions.rows = basis->variances.columns = n_kept;
        return;
    }
    g_auto(EffcodeMatrix64) similarity = effcode_matrix64_new(n_kept, n_new);
    g_auto(EffcodeMatrix64) overlap = ec_product_transposed(
        effcode_matrix64_rows(before, 0, MIN(before.rows, n_kept)), basis->functions);
    effcode_matrix64_copy(effcode_matrix64_rows(similarity, 0, overlap.rows), overlap);
    ec_normalise_rows(similarity);
    g_autofree double *costs = g_new(double, n_new);
    for (gsize i = 0; i < n_new; i++)
        costs[i] = merits[0] / merits[i];

    g_auto(EffcodeMatrix64) turn = effcode_match_in_order(similarity, costs, ORDER_TOLERANCE);
    ec_replace(&basis->filters, ec_product(turn, basis->filters));
    ec_replace(&basis->functions, ec_product(turn, basis->functions));
    for (gsize i = 0; i < turn.rows * turn.stride; i++)
        turn.data[i] *= turn.data[i];
    ec_replace(&basis->variances, ec_product_transposed(basis->variances, turn));
}

/* The methods */

static EffcodeBasis solve_pca(const EcBasisTask *task)
{
    EffcodeBasis basis = find_principal(task, task->params.n_components + SPARES);
    g_auto(EffcodeMatrix64) merits = effcode_matrix64_duplicate(basis.variances);
    if (task->params.whiten)
        give_unit_variance(&basis);
    keep_in_order(&basis, task, merits.data);
    return basis;
}

static EffcodeBasis solve_whitening(const EcBasisTask *task, EffcodeWhiteningMethod method)
{
    EffcodeBasis basis = {0};
    g_auto(EffcodeMatrix64) covariance = get_covariance(&task->evidence, &basis.mean);
    EffcodeWhiteningParams params = effcode_whitening_defaults();
    params.method = method;
    params.n_components = task->params.n_components;
    params.seed = task->params.layer.seed;
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(&params, covariance);
    basis.filters = effcode_matrix64_duplicate(whitening.filters);
    basis.functions = ec_transposed(whitening.basis);
    basis.variances = effcode_matrix64_new(1, basis.filters.rows);
    for (gsize r = 0; r < basis.filters.rows; r++)
        basis.variances.data[r] = ec_inner(effcode_matrix64_rows(basis.filters, r, 1),
                                           effcode_matrix64_rows(basis.functions, r, 1));
    basis.rank = whitening.rank;
    return basis;
}

static EffcodeBasis solve_opca(const EcBasisTask *task)
{
    const EcEvidence *evidence = &task->evidence;
    EffcodeBasis basis = {0};
    g_auto(EffcodeMatrix64) signal = get_covariance(evidence, &basis.mean);
    g_auto(EffcodeMatrix64) noise =
        evidence->noise_covariance.rows > 0 ? effcode_matrix64_duplicate(evidence->noise_covariance)
        : evidence->noise.rows > 0          ? measure_covariance(evidence->noise, NULL)
                                            : derive_fixation_noise(signal, evidence->shape);
    g_auto(EffcodeEigen) eigen = effcode_oriented_pca(
        signal, noise, task->params.n_components + SPARES, EFFCODE_USUAL_PRECISION);
    gsize count = 0;
    while (count < eigen.filters.rows && eigen.values[count] > 0)
        count++;
    basis.filters = effcode_matrix64_duplicate(effcode_matrix64_rows(eigen.filters, 0, count));
    basis.functions = ec_product(basis.filters, signal);
    basis.variances = copy_row(eigen.values, count);
    for (gsize r = 0; r < count; r++)
        ec_scale(effcode_matrix64_rows(basis.functions, r, 1), 1 / eigen.values[r]);
    keep_in_order(&basis, task, eigen.values);
    return basis;
}

static EffcodeBasis solve_sparse(const EcBasisTask *task)
{
    const gsize n = effcode_patch_shape_count(task->evidence.shape);
    const gsize count = count_principal(&task->params, n);
    EffcodeBasis basis = count == n ? find_standardised(task) : find_principal(task, count);
    give_unit_variance(&basis);
    if (basis.rank > 0)
        ec_turn_to_sparse_axes(&basis, task);
    return basis;
}

EffcodeBasis ec_basis_solve(const EcBasisTask *task)
{
    switch (task->params.method) {
    case EFFCODE_BASIS_PCA:
        return solve_pca(task);
    case EFFCODE_BASIS_ZCA:
        return solve_whitening(task, EFFCODE_WHITENING_ZCA);
    case EFFCODE_BASIS_CHOLESKY:
        return solve_whitening(task, EFFCODE_WHITENING_TRIANGULAR);
    case EFFCODE_BASIS_RANDOM:
        return solve_whitening(task, EFFCODE_WHITENING_RANDOM);
    case EFFCODE_BASIS_OPCA:
        return solve_opca(task);
    case EFFCODE_BASIS_ICA:
    case EFFCODE_BASIS_TICA:
    case EFFCODE_BASIS_PURSUIT:
        return solve_sparse(task);
    default:
        return ec_make_fixed(&task->params, task->evidence.shape);
    }
}

gboolean effcode_basis_learn(EffcodeBasis *self, const EffcodeBasisParams *params,
                             EffcodePatchShape shape, EffcodeMatrix samples, GError **error)
{
    *self = (EffcodeBasis){0};
    g_return_val_if_fail(samples.rows > 0 && samples.columns == effcode_patch_shape_count(shape),
                         FALSE);
    g_autoptr(EcWorkers) workers = ec_workers_new(params->layer.n_threads);
    EcBasisTask task = {*params, {shape, .samples = samples}, self, EC_EFFORT_FULL, workers};
    for (const EffcodeSetting *each = params->layer.kind->settings; each->name != NULL; each++) {
        if (!effcode_setting_check(each, effcode_setting_get(each, params), error))
            return FALSE;
    }
    if (!ec_basis_settle(&task.params, shape, error))
        return FALSE;
    *self = ec_basis_solve(&task);
    return TRUE;
}
