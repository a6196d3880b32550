#include <effcode/comparison.h>

#include <effcode/distribution.h>
#include <effcode/error.h>
#include <effcode/projection.h>
#include <math.h>

#include "core/pages.h"
#include "core/workers.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "stats/products.h"

/* Patches that are rebuilt for the distortion, which varies far less than the rate. */
#define REBUILT 4096
/* The coarsest step, in deviations of a pixel. Each next one is half as long. */
#define FIRST_STEP 8
/* Levels on each side of zero that are counted one by one. The rest count with the last. */
#define MOST_LEVEL 32767

/* Allocates [components, patches]. */
static EffcodeMatrix respond(const EffcodeBasis *basis, EffcodeMatrix patches)
{
    const gsize k = basis->filters.rows;
    g_auto(EffcodeProjection) projection = effcode_projection_from(basis->filters, k, basis->mean);
    g_auto(EffcodeMatrix) rows = ec_matrix_reserve(patches.rows, k);
    const EffcodeMatrix responses = ec_matrix_reserve(k, patches.rows);
    effcode_projection_apply(&projection, rows, patches);
    effcode_matrix_transpose(responses, rows);
    return responses;
}

typedef struct {
    double entropy;
    double log_loss;
    double rates[EFFCODE_RATE_POINTS];
} Component;

typedef struct {
    EffcodeMatrix training; /* responses */
    EffcodeMatrix held_out;
    EffcodeMatrix64 functions;
    double deviation; /* of a pixel */
    Component *components;
} Judgement;

static float get_step(const Judgement *self, gsize component, gsize point)
{
    const EffcodeMatrix64 function = effcode_matrix64_rows(self->functions, component, 1);
    return (float)ldexp(FIRST_STEP * self->deviation / sqrt(ec_inner(function, function)),
                        -(int)point);
}

static double measure_rate(const float *values, gsize n, float step, float peak)
{
    const float most = fminf(peak / step + 1, MOST_LEVEL);
    const gsize n_levels = 2 * (gsize)most + 3;
    g_autofree double *counts = g_new0(double, n_levels);
    for (gsize t = 0; t < n; t++)
        counts[(gsize)(CLAMP(values[t] / step, -most, most) + floorf(most) + 1.5F)]++;
    return effcode_entropy(counts, n_levels);
}

static double measure_log_loss(EffcodeGeneralisedGaussian fit, const float *values, gsize n)
{
    double nats = 0;
    for (gsize t = 0; t < n; t++)
        nats += powf((float)fabs((values[t] - fit.centre) / fit.scale), (float)fit.shape);
    return nats / (double)n / G_LN2 - log2(effcode_generalised_gaussian_density(fit, fit.centre));
}

static void judge_component(gpointer job, gsize k, G_GNUC_UNUSED guint worker)
{
    const Judgement *self = job;
    const float *values = effcode_matrix_row(self->held_out, k);
    const gsize n = self->held_out.columns;
    g_autoptr(EffcodeDistribution) seen = effcode_distribution_new();
    g_autoptr(EffcodeDistribution) unseen = effcode_distribution_new();
    effcode_distribution_feed(seen, effcode_matrix_row(self->training, k), self->training.columns);
    effcode_distribution_feed(unseen, values, n);

    Component *component = &self->components[k];
    component->entropy = effcode_distribution_get_entropy(unseen);
    component->log_loss = measure_log_loss(effcode_distribution_fit(seen), values, n);
    float peak = 0;
    for (gsize t = 0; t < n; t++)
        peak = MAX(peak, fabsf(values[t]));
    for (gsize point = 0; point < EFFCODE_RATE_POINTS; point++)
        component->rates[point] = measure_rate(values, n, get_step(self, k, point), peak);
}

static double measure_power(EffcodeMatrix rows)
{
    double power = 0;
    for (gsize r = 0; r < rows.rows; r++)
        power +=
            ec_signal_kernels()->measure(effcode_matrix_row(rows, r), rows.columns).mean_square;
    return power / (double)rows.rows;
}

static double measure_snr(const Judgement *self, gsize point)
{
    const gsize k = self->held_out.rows, n = MIN(self->held_out.columns, REBUILT);
    g_auto(EffcodeMatrix) functions = effcode_matrix64_to_floats(self->functions);
    g_auto(EffcodeMatrix) lost = ec_matrix_reserve(k, n);
    g_auto(EffcodeMatrix) errors = ec_matrix_reserve(k, n);
    for (gsize i = 0; i < k; i++) {
        const float step = get_step(self, i, point);
        for (gsize t = 0; t < n; t++) {
            const float value =
                effcode_matrix_row(self->held_out, i)[t * self->held_out.columns / n];
            effcode_matrix_row(lost, i)[t] = value - step * rintf(value / step);
        }
    }
    ec_multiply(errors, functions, lost, EC_TRANSPOSE_A);
    return 10 * log10(self->deviation * self->deviation / measure_power(errors));
}

/* `reduction_bits` is left as the negative of the marginal entropies in the pixels' volume. */
static void judge(EffcodeBasisScore *score, const EffcodePatches *patches, double deviation,
                  EcWorkers *workers)
{
    const gsize k = score->basis.filters.rows;
    g_auto(EffcodeMatrix) training = respond(&score->basis, patches->training);
    g_auto(EffcodeMatrix) held_out = respond(&score->basis, patches->held_out);
    g_autofree Component *components = g_new(Component, k);
    Judgement judgement = {training, held_out, score->basis.functions, deviation, components};
    ec_workers_run(workers, judge_component, &judgement, k);

    const double volume = ec_log_determinant(score->basis.filters) / G_LN2;
    for (gsize i = 0; i < k; i++) {
        score->reduction_bits -= (components[i].entropy - volume / (double)k) / (double)k;
        score->log_loss_bits += (components[i].log_loss - volume / (double)k) / (double)k;
        for (gsize point = 0; point < EFFCODE_RATE_POINTS; point++)
            score->rates[point] += components[i].rates[point] / (double)k;
    }
    for (gsize point = 0; point < EFFCODE_RATE_POINTS; point++)
        score->snrs_db[point] = measure_snr(&judgement, point);
}

static gboolean learn(EffcodeBasis *basis, const EffcodeBasisParams *params,
                      EffcodeBasisMethod method, const EffcodePatches *patches, GError **error)
{
    EffcodeBasisParams own = *params;
    own.method = method;
    own.n_components = 0;
    if (!effcode_basis_learn(basis, &own, patches->shape, patches->training, error))
        return FALSE;
    if (basis->rank != patches->training.columns)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "%s finds %zu directions in %zu dimensions, so the patches have no density",
                    effcode_basis_method_name(method), basis->rank, patches->training.columns);
    return basis->rank == patches->training.columns;
}

static void clear_score(gpointer score)
{
    effcode_basis_clear(&((EffcodeBasisScore *)score)->basis);
}

GArray *effcode_compare_bases(const EffcodeBasisParams *params, const EffcodePatches *patches,
                              const EffcodeBasisMethod *methods, gsize n_methods, GError **error)
{
    const gsize n = patches->training.columns;
    g_autoptr(EcWorkers) workers = ec_workers_new(params->layer.n_threads);
    g_autoptr(GArray) scores = g_array_new(FALSE, TRUE, sizeof(EffcodeBasisScore));
    g_array_set_clear_func(scores, clear_score);
    EffcodeBasisScore *all = (EffcodeBasisScore *)g_array_set_size(scores, n_methods + 1)->data;

    /* PCA tells the mean and the rank, and the pixels take the first. */
    all[0].name = EFFCODE_PIXELS;
    if (!learn(&all[0].basis, params, EFFCODE_BASIS_PCA, patches, error))
        return NULL;
    ec_replace(&all[0].basis.filters, effcode_matrix64_identity(n));
    ec_replace(&all[0].basis.functions, effcode_matrix64_identity(n));
    ec_scale(all[0].basis.variances, 0);
    g_auto(EffcodeMatrix) centred = respond(&all[0].basis, patches->held_out);
    const double deviation = sqrt(measure_power(centred));
    judge(&all[0], patches, deviation, workers);

    for (gsize i = 1; i <= n_methods; i++) {
        all[i].name = effcode_basis_method_name(methods[i - 1]);
        if (!learn(&all[i].basis, params, methods[i - 1], patches, error))
            return NULL;
        effcode_matrix64_copy(all[i].basis.mean, all[0].basis.mean);
        judge(&all[i], patches, deviation, workers);
        all[i].reduction_bits -= all[0].reduction_bits;
    }
    all[0].reduction_bits = 0;
    return g_steal_pointer(&scores);
}

double effcode_basis_score_get_snr(const EffcodeBasisScore *self, double rate)
{
    for (gsize i = 1; i < EFFCODE_RATE_POINTS; i++) {
        if (self->rates[i - 1] <= rate && rate < self->rates[i])
            return self->snrs_db[i - 1] + (self->snrs_db[i] - self->snrs_db[i - 1]) *
                                              (rate - self->rates[i - 1]) /
                                              (self->rates[i] - self->rates[i - 1]);
    }
    return NAN;
}
