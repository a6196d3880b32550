#include "slow/stimuli.h"

#include <math.h>

#include "core/model.h"
#include "kernels/signal.h"
#include "linear/algebra.h"

#define N_PIXELS ((gsize)EC_SIGHT_SIDE * EC_SIGHT_SIDE)
#define N_BISECTIONS 50

static const char *const names[] = {"excitatory", "inhibitory"};

/* Of a hierarchy */

static void add_sight(float *sum, const EffcodeFeature *sight, float weight)
{
    ec_signal_kernels()->mix(sum, (EcMixTerm[]){{sum, 1}, {sight->data, weight}}, 2, N_PIXELS);
    sum[N_PIXELS] += weight;
}

void ec_preferences_add(EcPreferences *self, const EffcodeFeature *outputs,
                        const EffcodeFeature *sight)
{
    const gsize n_units = outputs->layout.channels;
    if (self->sums.data == NULL)
        self->sums = effcode_matrix_new(2 * n_units + 1, N_PIXELS + 1);
    add_sight(effcode_matrix_row(self->sums, 2 * n_units), sight, 1);
    for (gsize unit = 0; unit < n_units; unit++) {
        const float output = outputs->data[unit];
        /* The fourth power, so that the extremes are not blurred by the rest. */
        add_sight(effcode_matrix_row(self->sums, output > 0 ? unit : n_units + unit), sight,
                  powf(output, 4));
    }
}

void ec_preferences_store(const EcPreferences *self, EffcodeModel *model)
{
    const gsize n_units = self->sums.rows / 2;
    for (gsize side = 0; side < 2 && n_units > 0; side++) {
        const float *all = effcode_matrix_row(self->sums, 2 * n_units);
        float *means = ec_model_add_tensor(model, names[side],
                                           EFFCODE_SHAPE(n_units, EC_SIGHT_SIDE, EC_SIGHT_SIDE))
                           ->data;
        for (gsize unit = 0; unit < n_units; unit++) {
            const float *sum = effcode_matrix_row(self->sums, side * n_units + unit);
            for (gsize i = 0; i < N_PIXELS; i++) {
                const float mean = sum[i] / sum[N_PIXELS] - all[i] / all[N_PIXELS];
                means[unit * N_PIXELS + i] = isfinite(mean) ? mean : 0;
            }
        }
    }
}

void ec_preferences_clear(EcPreferences *self)
{
    effcode_matrix_clear(&self->sums);
}

/* Of a quadratic form */

/* Allocates [1, n]: the x of this length with the largest x H x / 2 + f x. Along the axes of H it
 * is f / (lambda - h), for the lambda above every h that gives it the length. */
static EffcodeMatrix64 maximise(EffcodeMatrix64 hessian, EffcodeMatrix64 gradient, double length)
{
    g_autofree double *curvatures = g_new(double, hessian.rows);
    g_auto(EffcodeMatrix64) axes = ec_eigenvectors(hessian, curvatures);
    g_auto(EffcodeMatrix64) slopes = ec_product_transposed(gradient, axes);
    g_auto(EffcodeMatrix64) best = effcode_matrix64_new(1, hessian.rows);
    double low = 0, high = sqrt(ec_inner(slopes, slopes)) / length; /* lambda less the first h */

    for (guint step = 0; step < N_BISECTIONS && high > 0; step++) {
        const double middle = (low + high) / 2;
        for (gsize i = 0; i < best.columns; i++)
            best.data[i] = slopes.data[i] / (middle + (curvatures[0] - curvatures[i]));
        *(ec_inner(best, best) > length * length ? &low : &high) = middle;
    }
    /* The first axis takes up the rest of the length, even if it has no slope. */
    best.data[0] = 0;
    best.data[0] = copysign(sqrt(fmax(length * length - ec_inner(best, best), 0)), slopes.data[0]);
    return ec_product(best, axes);
}

/* H of a filter of the monomials of n variables. */
static EffcodeMatrix64 get_hessian(const double *filter, gsize n)
{
    const EffcodeMatrix64 hessian = effcode_matrix64_new(n, n);
    filter += n;
    for (gsize i = 0; i < n; i++)
        for (gsize j = i; j < n; j++)
            EC_AT(hessian, i, j) = EC_AT(hessian, j, i) = *filter++ * (i == j ? 2 : 1);
    return hessian;
}

/* Allocates [components, patch] for the units times `sign`. */
static EffcodeMatrix64 find_quadratic_optima(const EcWeights *weights, double sign)
{
    g_auto(EffcodeMatrix64) whitening = effcode_matrix64_from_floats(weights->stages[0].filters);
    g_auto(EffcodeMatrix64) units = effcode_matrix64_from_floats(weights->stages[1].filters);
    const EffcodeMatrix64 optima = effcode_matrix64_new(units.rows, whitening.columns);
    ec_scale(units, sign);

    /* Orthonormal axes of the patches that the first stage sees, and their mean square length. */
    g_auto(EffcodeMatrix64) axes = ec_orthonormalised(whitening);
    g_auto(EffcodeMatrix64) gains = ec_product_transposed(axes, whitening);
    g_autofree double *precisions = g_new(double, gains.rows);
    g_auto(EffcodeMatrix64) principal G_GNUC_UNUSED = ec_eigenvectors(gains, precisions);
    double variance = 0;
    for (gsize i = 0; i < gains.rows && precisions[i] > 1e-5 * precisions[0]; i++)
        variance += 1 / (precisions[i] * precisions[i]);

    for (gsize unit = 0; unit < units.rows && variance > 0; unit++) {
        const EffcodeMatrix64 filter = effcode_matrix64_rows(units, unit, 1);
        g_auto(EffcodeMatrix64) white_hessian = get_hessian(filter.data, gains.rows);
        g_auto(EffcodeMatrix64) hessian = ec_congruence(gains, white_hessian);
        g_auto(EffcodeMatrix64) gradient =
            ec_product_transposed(effcode_matrix64_columns(filter, 0, gains.rows), gains);
        g_auto(EffcodeMatrix64) best = maximise(hessian, gradient, sqrt(variance));
        g_auto(EffcodeMatrix64) patch = ec_product(best, axes);
        if (ec_inner(filter, filter) > 0)
            effcode_matrix64_copy(effcode_matrix64_rows(optima, unit, 1), patch);
    }
    return optima;
}

static EffcodeMatrix64 find_linear_optima(const EcWeights *weights, double sign)
{
    const EffcodeMatrix64 optima = effcode_matrix64_from_floats(weights->stages[0].filters);
    ec_normalise_rows(optima);
    ec_scale(optima, sign);
    return optima;
}

void ec_store_optimal_stimuli(const EcNetwork *network, const EcWeights *weights,
                              EffcodeModel *model)
{
    const gsize rows = network->stages[0].window;
    for (gsize side = 0; side < 2; side++) {
        g_auto(EffcodeMatrix64) optima =
            (ec_network_top(network)->expands ? find_quadratic_optima
                                              : find_linear_optima)(weights, side == 0 ? 1 : -1);
        g_auto(EffcodeMatrix) floats = effcode_matrix64_to_floats(optima);
        ec_model_set_tensor(model, names[side],
                            EFFCODE_SHAPE(floats.rows, rows, floats.columns / rows), floats);
    }
}
