#include "linear/likelihood.h"

#include <string.h>

#include "core/memory.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "stats/products.h"

/* Floats in each of a block's four arrays, so that few rows stay in the first cache. */
#define BLOCK_FLOATS 2048
#define MIN_BLOCK 256
#define BLAS_BLOCK 1024
/* The samples are cut into parts by their size alone, so that the sums don't depend on threads. */
#define MAX_PARTS 8
#define PRODUCTS_PER_PART (1 << 20)
#define POOL_SIZE 9

enum {
    SOURCES,
    SCORES,
    SLOPES,
    SQUARES,
    N_ARRAYS
};

struct EcLikelihood {
    EffcodeIcaDensity density;
    gsize grid_columns;
    EffcodeMatrix white;
    EcWorkers *workers;
    /* [n_workers * N_ARRAYS * (n + 1), block]. Each array ends in a row of ones, with which the
     * product of slopes and squares also sums each of them. */
    EffcodeMatrix scratch;
};

typedef struct {
    double loss;
    EffcodeMatrix64 first;  /* [n, n]: scores by sources */
    EffcodeMatrix64 second; /* [n + 1, n + 1]: slopes by squares */
} Sums;

typedef struct {
    const EcLikelihood *self;
    EffcodeMatrix demixing;
    const EcDensity *densities;
    EffcodeMatrix white; /* the part in scope */
    gboolean needs_curvature;
    gsize n_parts;
    Sums parts[MAX_PARTS];
} Pass;

void ec_fit_clear(EcFit *fit)
{
    effcode_matrix64_clear(&fit->gradient);
    effcode_matrix64_clear(&fit->curvature);
    effcode_matrix64_clear(&fit->slopes);
    effcode_matrix64_clear(&fit->variances);
}

EcLikelihood *ec_likelihood_new(const EffcodeIcaParams *params, EffcodeMatrix white,
                                EcWorkers *workers)
{
    EcLikelihood *self = g_new(EcLikelihood, 1);
    const gsize n = white.rows;
    const gsize block = n > 32 ? BLAS_BLOCK : ec_round_up(BLOCK_FLOATS / n, MIN_BLOCK);

    *self = (EcLikelihood){
        .density = params->density,
        .grid_columns = params->grid_columns,
        .white = white,
        .workers = workers,
        .scratch = effcode_matrix_new((gsize)ec_workers_count(workers) * N_ARRAYS * (n + 1), block),
    };
    for (gsize r = n; r < self->scratch.rows; r += n + 1)
        for (gsize t = 0; t < block; t++)
            effcode_matrix_row(self->scratch, r)[t] = 1;
    return self;
}

void ec_likelihood_free(EcLikelihood *self)
{
    effcode_matrix_clear(&self->scratch);
    g_free(self);
}

static double score_each(const Pass *pass, const EffcodeMatrix *arrays, gsize length)
{
    double loss = 0;
    for (gsize i = 0; i < arrays[SOURCES].rows; i++) {
        const float *y = effcode_matrix_row(arrays[SOURCES], i);
        const EcScoreRows rows = {effcode_matrix_row(arrays[SCORES], i),
                                  effcode_matrix_row(arrays[SLOPES], i),
                                  effcode_matrix_row(arrays[SQUARES], i)};
        loss += pass->self->density == EFFCODE_ICA_COSH && pass->densities[i].tail > 0
                    ? ec_contrast_kernels()->score_cosh(y, rows, length)
                    : ec_contrast_kernels()->score(pass->densities[i], y, rows, length);
    }
    return loss;
}

/* The mean of the rows around row i on the grid. Each row of the grid runs on into the next, and
 * the last into the first, so any number of sources fills it. */
static void pool(float *to, EffcodeMatrix from, gsize i, gsize grid_columns, gsize length)
{
    const gsize corner = i + (from.rows - 1) * (grid_columns + 1);
    EcMixTerm terms[POOL_SIZE];
    for (gsize k = 0; k < POOL_SIZE; k++)
        terms[k] = (EcMixTerm){
            effcode_matrix_row(from, (corner + k / 3 * grid_columns + k % 3) % from.rows),
            1.0F / POOL_SIZE};
    ec_signal_kernels()->mix(to, terms, POOL_SIZE, length);
}

/* G is the sum of the roots of the pools' energies. Its slope in y_i is y_i r_i, where r_i is the
 * mean inverse root of the pools that hold i, and r_i stands in for G''. */
static double score_pools(const Pass *pass, const EffcodeMatrix *arrays, gsize length)
{
    const EcContrastKernels *kernels = ec_contrast_kernels();
    const gsize n = arrays[SOURCES].rows, columns = pass->self->grid_columns;
    double loss = 0;

    for (gsize i = 0; i < n; i++) {
        const float *y = effcode_matrix_row(arrays[SOURCES], i);
        kernels->multiply(effcode_matrix_row(arrays[SQUARES], i), y, y, length);
    }
    for (gsize i = 0; i < n; i++) {
        pool(effcode_matrix_row(arrays[SCORES], i), arrays[SQUARES], i, columns, length);
        loss += kernels->invert_roots(effcode_matrix_row(arrays[SCORES], i), length);
    }
    for (gsize i = 0; i < n; i++)
        pool(effcode_matrix_row(arrays[SLOPES], i), arrays[SCORES], i, columns, length);
    for (gsize i = 0; i < n; i++)
        kernels->multiply(effcode_matrix_row(arrays[SCORES], i),
                          effcode_matrix_row(arrays[SLOPES], i),
                          effcode_matrix_row(arrays[SOURCES], i), length);
    return loss;
}

static void sum_block(const Pass *pass, EffcodeMatrix white, guint worker, Sums *sums)
{
    const gsize n = white.rows, padded = ec_round_up(white.columns, EC_TILE_WIDTH);
    const EffcodeMatrix scratch = effcode_matrix_columns(pass->self->scratch, 0, white.columns);
    EffcodeMatrix arrays[N_ARRAYS];

    for (gsize a = 0; a < N_ARRAYS; a++)
        arrays[a] = effcode_matrix_rows(scratch, ((gsize)worker * N_ARRAYS + a) * (n + 1), n);
    ec_transform(pass->demixing, white, arrays[SOURCES]);
    for (gsize i = 0; i < n; i++) /* G(0) = 0 */
        memset(effcode_matrix_row(arrays[SOURCES], i) + white.columns, 0,
               (padded - white.columns) * sizeof(float));
    sums->loss += pass->self->density == EFFCODE_ICA_TOPOGRAPHIC ? score_pools(pass, arrays, padded)
                                                                 : score_each(pass, arrays, padded);
    ec_correlate(arrays[SCORES], arrays[SOURCES], sums->first);
    if (pass->needs_curvature)
        ec_correlate(effcode_matrix_rows(arrays[SLOPES], 0, n + 1),
                     effcode_matrix_rows(arrays[SQUARES], 0, n + 1), sums->second);
}

static void sum_part(gpointer job, gsize part, guint worker)
{
    Pass *pass = job;
    const EffcodeMatrix white = pass->white;
    const gsize block = pass->self->scratch.columns;
    const gsize n_second = pass->needs_curvature ? white.rows + 1 : 0;
    Sums sums = {0, effcode_matrix64_new(white.rows, white.rows),
                 effcode_matrix64_new(n_second, n_second)};

    for (gsize t = part * block; t < white.columns; t += pass->n_parts * block)
        sum_block(pass, effcode_matrix_columns(white, t, MIN(block, white.columns - t)), worker,
                  &sums);
    pass->parts[part] = sums;
}

static void add_part(EcFit *fit, double weight, const Sums *sums)
{
    const gsize n = fit->gradient.rows;
    const EffcodeMatrix64 of_slopes = effcode_matrix64_rows(sums->second, 0, n);

    fit->loss += weight * sums->loss;
    ec_add_scaled(fit->gradient, weight, sums->first);
    if (sums->second.rows == 0)
        return;
    ec_add_scaled(fit->curvature, weight, effcode_matrix64_columns(of_slopes, 0, n));
    for (gsize i = 0; i < n; i++) {
        EC_AT(fit->slopes, i, 0) += weight * EC_AT(sums->second, i, n);
        EC_AT(fit->variances, i, 0) += weight * EC_AT(sums->second, n, i);
    }
}

EcFit ec_likelihood_evaluate(EcLikelihood *self, EffcodeMatrix64 demixing,
                             const EcDensity *densities, EcScope scope)
{
    const gsize n = demixing.rows, block = self->scratch.columns;
    const gsize most_parts = MIN(MAX_PARTS, (scope.count + block - 1) / block);
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(demixing);
    Pass pass = {.self = self,
                 .demixing = weights,
                 .densities = densities,
                 .white = effcode_matrix_columns(self->white, scope.first, scope.count),
                 .needs_curvature = scope.needs_curvature,
                 .n_parts = CLAMP(n * n * scope.count / PRODUCTS_PER_PART, 1, most_parts)};
    EcFit fit = {scope.needs_loss ? -ec_log_determinant(demixing) : 0, effcode_matrix64_identity(n),
                 effcode_matrix64_new(n, n), effcode_matrix64_new(n, 1),
                 effcode_matrix64_new(n, 1)};

    ec_workers_run(self->workers, sum_part, &pass, pass.n_parts);
    ec_scale(fit.gradient, -1);
    for (gsize part = 0; part < pass.n_parts; part++) {
        add_part(&fit, 1 / (double)scope.count, &pass.parts[part]);
        effcode_matrix64_clear(&pass.parts[part].first);
        effcode_matrix64_clear(&pass.parts[part].second);
    }
    return fit;
}
