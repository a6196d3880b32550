#include "linear/likelihood.h"

#include <string.h>

#include "core/memory.h"
#include "linear/algebra.h"
#include "stats/products.h"

/* Floats in each of a block's four arrays, so that few rows stay in the first cache. */
#define BLOCK_FLOATS 2048
#define MIN_BLOCK 256
#define BLAS_BLOCK 1024
/* The samples are cut into parts by their size alone, so that the sums don't depend on threads. */
#define MAX_PARTS 8
#define PRODUCTS_PER_PART (1 << 20)

enum {
    SOURCES,
    SCORES,
    SLOPES,
    SQUARES,
    N_ARRAYS
};

struct EcLikelihood {
    EffcodeMatrix white;
    EcWorkers *workers;
    gsize n_parts;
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
    Sums parts[MAX_PARTS];
} Pass;

void ec_fit_clear(EcFit *fit)
{
    effcode_matrix64_clear(&fit->gradient);
    effcode_matrix64_clear(&fit->curvature);
    effcode_matrix64_clear(&fit->slopes);
    effcode_matrix64_clear(&fit->variances);
}

EcLikelihood *ec_likelihood_new(EffcodeMatrix white, EcWorkers *workers)
{
    EcLikelihood *self = g_new(EcLikelihood, 1);
    const gsize n = white.rows;
    const gsize block = n > 32 ? BLAS_BLOCK : ec_round_up(BLOCK_FLOATS / n, MIN_BLOCK);

    *self = (EcLikelihood){
        .white = white,
        .workers = workers,
        .n_parts = CLAMP(n * n * white.columns / PRODUCTS_PER_PART, 1, MAX_PARTS),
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

static void sum_block(const Pass *pass, EffcodeMatrix white, guint worker, Sums *sums)
{
    const gsize n = white.rows, padded = ec_round_up(white.columns, EC_TILE_WIDTH);
    const EffcodeMatrix scratch = effcode_matrix_columns(pass->self->scratch, 0, white.columns);
    EffcodeMatrix arrays[N_ARRAYS];

    for (gsize a = 0; a < N_ARRAYS; a++)
        arrays[a] = effcode_matrix_rows(scratch, ((gsize)worker * N_ARRAYS + a) * (n + 1), n);
    ec_transform(pass->demixing, white, arrays[SOURCES]);
    for (gsize i = 0; i < n; i++) {
        float *y = effcode_matrix_row(arrays[SOURCES], i);
        const EcScoreRows rows = {effcode_matrix_row(arrays[SCORES], i),
                                  effcode_matrix_row(arrays[SLOPES], i),
                                  effcode_matrix_row(arrays[SQUARES], i)};
        memset(y + white.columns, 0, (padded - white.columns) * sizeof(float)); /* G(0) = 0 */
        sums->loss += ec_contrast_kernels()->score(pass->densities[i], y, rows, padded);
    }
    ec_correlate(arrays[SCORES], arrays[SOURCES], sums->first);
    ec_correlate(effcode_matrix_rows(arrays[SLOPES], 0, n + 1),
                 effcode_matrix_rows(arrays[SQUARES], 0, n + 1), sums->second);
}

static void sum_part(gpointer job, gsize part, guint worker)
{
    Pass *pass = job;
    const EffcodeMatrix white = pass->self->white;
    const gsize block = pass->self->scratch.columns;
    Sums sums = {0, effcode_matrix64_new(white.rows, white.rows),
                 effcode_matrix64_new(white.rows + 1, white.rows + 1)};

    for (gsize t = part * block; t < white.columns; t += pass->self->n_parts * block)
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
    ec_add_scaled(fit->curvature, weight, effcode_matrix64_columns(of_slopes, 0, n));
    for (gsize i = 0; i < n; i++) {
        EC_AT(fit->slopes, i, 0) += weight * EC_AT(sums->second, i, n);
        EC_AT(fit->variances, i, 0) += weight * EC_AT(sums->second, n, i);
    }
}

EcFit ec_likelihood_evaluate(EcLikelihood *self, EffcodeMatrix64 demixing,
                             const EcDensity *densities)
{
    const gsize n = demixing.rows;
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(demixing);
    Pass pass = {.self = self, .demixing = weights, .densities = densities};
    EcFit fit = {-ec_log_determinant(demixing), effcode_matrix64_identity(n),
                 effcode_matrix64_new(n, n), effcode_matrix64_new(n, 1),
                 effcode_matrix64_new(n, 1)};

    ec_workers_run(self->workers, sum_part, &pass, self->n_parts);
    ec_scale(fit.gradient, -1);
    for (gsize part = 0; part < self->n_parts; part++) {
        add_part(&fit, 1 / (double)self->white.columns, &pass.parts[part]);
        effcode_matrix64_clear(&pass.parts[part].first);
        effcode_matrix64_clear(&pass.parts[part].second);
    }
    return fit;
}
