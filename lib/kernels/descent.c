#include "kernels/descent.h"

#include "kernels/shorts.h"

/* Slopes that the bits below the grain can tell apart. */
#define GROUP (EC_SLOPE_GRAIN * SHORT_LANES)

VEC_INLINE gint16 round_change(float change)
{
    const float limited =
        vec_min(vec_max(vec_all(change), vec_all(-G_MAXINT16)), vec_all(G_MAXINT16))[0];
    return (gint16)(limited + __builtin_copysignf(0.5F, limited));
}

/* Takes the last step off the slopes, and finds the steepest. */
VEC_INLINE void sweep(EcDescent *self, gsize n)
{
    gint16 *slopes = self->slopes;
    const gint16 *bonuses = self->bonuses;
    const gint16 *row = self->row;
    const Shorts change = shorts_all((gint16)-self->change);
    Shorts best = {0};
    Shorts best_group = {0};
    for (gsize first = 0; first < n; first += GROUP) {
        const gsize end = MIN(first + GROUP, n);
        Shorts largest = best;
#pragma GCC unroll 4
        for (gsize i = first; i < end; i += SHORT_LANES) {
            const Shorts slope =
                shorts_add(shorts_load(slopes + i), shorts_scale(shorts_load(row + i), change));
            shorts_store(slopes + i, slope);
            largest = shorts_max(
                largest, shorts_add(shorts_abs(slope) & -EC_SLOPE_GRAIN, shorts_load(bonuses + i)));
        }
        best_group = shorts_select(largest > best, shorts_all((gint16)(first / GROUP)), best_group);
        best = largest;
    }
    const guint lane = shorts_find_largest(best);
    self->steepest = best[lane];
    self->best = best_group[lane] * GROUP + (guint)best[lane] % EC_SLOPE_GRAIN * SHORT_LANES + lane;
}

/* Moves the code with the steepest slope. It stops at zero on its way to the other sign. */
VEC_INLINE void step(EcDescent *self, const EcGram *gram, float relaxation)
{
    const guint i = self->best;
    const float code = self->codes[i];
    const int sign = (code > 0) - (code < 0);
    const int slope = self->slopes[i] + sign * self->penalty;
    const int side = sign + (sign == 0) * ((slope > 0) - (slope < 0));
    const float wanted = (float)(slope - side * self->penalty) * relaxation * gram->inverses[i];

    const float moved = code + (float)round_change(wanted) * self->unit;
    const int stays = (moved * (float)side > 0) | (self->penalty == 0);
    self->codes[i] = moved * (float)stays + 0.0F;
    self->change = round_change((self->codes[i] - code) / self->unit);
    self->row = gram->table + gram->rows[i];
    self->slopes[i] = (gint16)(slope - stays * side * self->penalty);
    self->bonuses[i] = (gint16)(self->bonuses[i] % EC_SLOPE_GRAIN + stays * self->penalty);
    __builtin_prefetch(self->row);
}

static void descend(const EcGram *gram, EcDescent *const *problems, gsize n_problems,
                    float relaxation)
{
    for (gboolean any_is_done = FALSE; !any_is_done;) {
        for (gsize p = 0; p < n_problems; p++) {
            if (problems[p]->row == NULL)
                problems[p]->row = gram->table;
            sweep(problems[p], gram->n);
        }
        for (gsize p = 0; p < n_problems; p++) {
            EcDescent *problem = problems[p];
            if (problem->steepest > problem->enough && problem->steps_left-- > 0)
                step(problem, gram, relaxation);
            else
                any_is_done = problem->is_done = TRUE;
        }
    }
}

/* Tells the other neurons of a new code. */
static void broadcast(const EcGram *gram, const EcDescent *problem, gsize i, float code)
{
    const float wanted = (code - problem->codes[i]) / problem->unit;
    const gint16 change = round_change(wanted);
    const gint16 *row = gram->table + gram->rows[i];
    gint16 *slopes = problem->slopes;
    problem->codes[i] =
        ABS(change) < G_MAXINT16 ? code : problem->codes[i] + (float)change * problem->unit;
    for (gsize k = 0, n = gram->n; k < n; k += SHORT_LANES)
        shorts_store(slopes + k,
                     shorts_add(shorts_load(slopes + k),
                                shorts_scale(shorts_load(row + k), shorts_all((gint16)-change))));
}

static float relax(const EcGram *gram, const EcDescent *problem, float *potentials,
                   const EcDynamics *dynamics)
{
    const EcDynamics d = *dynamics;
    Vec fastest = {0};
    for (gsize i = 0; i < gram->n; i += VEC_LANES) {
        const Vec code = vec_load(problem->codes + i);
        Vec u = vec_load(potentials + i);
        const Vec v = u * (1 / d.width);
        const Vec leak =
            d.neuron == EC_NEURON_CAUCHY ? 2 * d.threshold * v / (1 + v * v) : u - code;
        const Vec speed = vec_load_shorts(problem->slopes + i) * problem->unit - leak;
        u += d.rate * speed;
        vec_store(potentials + i, u);
        fastest = vec_max(vec_abs(speed), fastest);

        if (d.neuron == EC_NEURON_SOFT)
            u -= vec_max(vec_min(u, vec_all(d.threshold)), vec_all(-d.threshold));
        else if (d.neuron == EC_NEURON_HARD)
            u = vec_select(vec_abs(u) > d.threshold, u, (Vec){0});
        const VecInt differs = (vec_abs(u - code) > d.tolerance) | ((u == 0) & (code != 0));
        for (guint lanes = vec_bits(differs); lanes != 0; lanes &= lanes - 1)
            broadcast(gram, problem, i + __builtin_ctz(lanes), u[__builtin_ctz(lanes)]);
    }
    float largest = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        largest = MAX(largest, fastest[lane]);
    return largest;
}

const EcDescentKernels EC_KERNEL_TABLE(ec_descent_kernels) = {descend, relax};
