/* One pass for each axis. The pass along rows is made down the columns of a transposed copy, and so
 * on whichever of the two images has fewer rows. */
#include <effcode/image.h>

#include <math.h>

#include "core/pages.h"
#include "kernels/signal.h"

/* Output i is the sum over k of weights[i, k] * input[first[i] + k]. */
typedef struct {
    gsize n_taps;
    gsize *first;
    float *weights;
} Taps;

static void clear_taps(Taps *taps)
{
    g_free(taps->first);
    g_free(taps->weights);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Taps, clear_taps)

/* A triangle that reaches one sample of the coarser side each way. */
static Taps design_taps(gsize n_outputs, gsize n_inputs)
{
    const float scale = (float)n_inputs / (float)n_outputs;
    const float reach = fmaxf(scale, 1);
    const gsize n_taps = MIN((gsize)ceilf(2 * reach), n_inputs);
    const Taps taps = {n_taps, g_new(gsize, n_outputs), g_new(float, n_outputs *n_taps)};
    for (gsize i = 0; i < n_outputs; i++) {
        const float centre = ((float)i + 0.5F) * scale - 0.5F;
        float *weights = taps.weights + i * n_taps;
        float sum = 0;
        taps.first[i] = MIN((gsize)MAX(centre - reach + 1, 0), n_inputs - n_taps);
        for (gsize k = 0; k < n_taps; k++) {
            weights[k] = MAX(reach - fabsf((float)(taps.first[i] + k) - centre), 0);
            sum += weights[k];
        }
        for (gsize k = 0; k < n_taps; k++)
            weights[k] /= sum;
    }
    return taps;
}

static void resample_columns(EffcodeMatrix to, EffcodeMatrix from)
{
    g_auto(Taps) taps = design_taps(to.rows, from.rows);
    g_autofree EcMixTerm *terms = g_new(EcMixTerm, taps.n_taps);
    for (gsize r = 0; r < to.rows; r++) {
        for (gsize k = 0; k < taps.n_taps; k++)
            terms[k] = (EcMixTerm){effcode_matrix_row(from, taps.first[r] + k),
                                   taps.weights[r * taps.n_taps + k]};
        ec_signal_kernels()->mix(effcode_matrix_row(to, r), terms, taps.n_taps, to.columns);
    }
}

static void resample_rows(EffcodeMatrix to, EffcodeMatrix from)
{
    g_auto(EffcodeMatrix) turned = ec_matrix_reserve(from.columns, from.rows);
    g_auto(EffcodeMatrix) result = ec_matrix_reserve(to.columns, to.rows);
    effcode_matrix_transpose(turned, from);
    resample_columns(result, turned);
    effcode_matrix_transpose(to, result);
}

void effcode_resample(EffcodeMatrix to, EffcodeMatrix from)
{
    g_return_if_fail(to.rows > 0 && to.columns > 0 && from.rows > 0 && from.columns > 0);

    if (to.rows <= from.rows) {
        g_auto(EffcodeMatrix) between = ec_matrix_reserve(to.rows, from.columns);
        resample_columns(between, from);
        resample_rows(to, between);
    } else {
        g_auto(EffcodeMatrix) between = ec_matrix_reserve(from.rows, to.columns);
        resample_rows(between, from);
        resample_columns(to, between);
    }
}

void effcode_add_terms(float *to, const EffcodeTerm *terms, gsize n_terms, gsize n)
{
    ec_signal_kernels()->mix(to, terms, n_terms, n);
}
