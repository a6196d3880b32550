#include "kernels/descent.h"

#include "kernels/shorts.h"

/* Slopes that the bits below the grain can tell apart. */
#define GROUP (EC_SLOPE_GRAIN * SHORT_LANES)

/* Codes that are taken to be as far off as the steepest. */
#define STEEP_CODES 6

/* The table of so many codes stays in the second-level cache, and prefetching only costs time. */
#define NEAR_CODES 256

#define LONGEST_STEP ((float)G_MAXINT16)

/* EC_DESCENTS, in whole vectors. */
#define STEP_LANES ((EC_DESCENTS + VEC_LANES - 1) / VEC_LANES * VEC_LANES)

/* Where the steepest slope of each lane is. */
typedef struct {
    Shorts keys;
    Shorts groups;
} Leaders;

/* A step of each problem. Its chain of operations is long, so they take it side by side. */
typedef struct {
    guint places[EC_DESCENTS];
    float codes[STEP_LANES];
    gint32 slopes[STEP_LANES];
    gint32 penalties[STEP_LANES];
    float inverses[STEP_LANES];
    gint32 changes[STEP_LANES];
    gint32 bonuses[STEP_LANES];
    float gains[STEP_LANES];
} Steps;

VEC_INLINE VecInt round_changes(Vec changes)
{
    return __builtin_convertvector(
        changes + (Vec)(((VecInt)changes & G_MININT32) | (VecInt)vec_all(0.5F)), VecInt);
}

/* Takes a step off a vector of slopes, and returns their keys. */
VEC_INLINE Shorts step_slopes(gint16 *slopes, const gint16 *bonuses, const gint16 *row,
                              Shorts change)
{
    const Shorts slope = shorts_add(shorts_load(slopes), shorts_scale(shorts_load(row), change));
    shorts_store(slopes, slope);
    return shorts_add(shorts_abs(slope) & -EC_SLOPE_GRAIN, shorts_load(bonuses));
}

/* `keys` are the largest up to the end of that group. */
VEC_INLINE Leaders promote(Leaders best, Shorts keys, Shorts group)
{
    return (Leaders){keys, shorts_select(keys > best.keys, group, best.groups)};
}

/* Takes the last step off the slopes, and finds the steepest. */
VEC_INLINE Leaders sweep(const EcDescent *self, gsize n)
{
    const Shorts change = shorts_all(self->change);
    gint16 *slopes = self->slopes;
    const gint16 *bonuses = self->bonuses;
    const gint16 *row = self->row;
    Leaders best = {0};
    Shorts group = {0};
    for (; n >= GROUP; n -= GROUP, slopes += GROUP, bonuses += GROUP, row += GROUP, group += 1) {
        Shorts largest[2] = {best.keys, best.keys};
#pragma GCC unroll 16
        for (gsize i = 0; i < GROUP; i += SHORT_LANES)
            largest[i / SHORT_LANES % 2] =
                shorts_max(largest[i / SHORT_LANES % 2],
                           step_slopes(slopes + i, bonuses + i, row + i, change));
        best = promote(best, shorts_max(largest[0], largest[1]), group);
    }
    if (n == 0)
        return best;
    Shorts largest = best.keys;
#pragma GCC unroll 16
    for (gsize i = 0; i < n % GROUP; i += SHORT_LANES)
        largest = shorts_max(largest, step_slopes(slopes + i, bonuses + i, row + i, change));
    return promote(best, largest, group);
}

VEC_INLINE void choose_step(Steps *steps, gsize p, EcDescent *problem, const EcGram *gram,
                            const Leaders *best)
{
    const guint lane = shorts_find_largest(best->keys);
    const guint key = (guint)best->keys[lane];
    /* A key that has saturated says nothing of its place. */
    const guint i =
        MIN(best->groups[lane] * GROUP + key % EC_SLOPE_GRAIN * SHORT_LANES + lane, gram->n - 1);
    problem->steepest = (gint16)key;
    problem->row = gram->table + gram->rows[i];
    if (gram->n > NEAR_CODES) {
        __builtin_prefetch(problem->row);
        __builtin_prefetch(problem->row + 32);
    }
    steps->places[p] = i;
    steps->codes[p] = problem->codes[i];
    steps->slopes[p] = problem->slopes[i];
    steps->penalties[p] = problem->penalty;
    steps->inverses[p] = gram->inverses[i];
}

/* Moves a vector of codes. Under a penalty they stop at zero. */
VEC_INLINE void compute_steps(Steps *steps, gsize first, float relaxation)
{
    const Vec code = vec_load(steps->codes + first);
    const VecInt stored = (VecInt)shorts_load(steps->slopes + first);
    const VecInt penalty = (VecInt)shorts_load(steps->penalties + first);
    const VecInt was_zero = code == 0;
    /* From here on everything is counted away from zero: x ^ flip - flip is x or -x. */
    const VecInt flip = (code < 0) | (was_zero & (stored < 0));
    const VecInt slope = (stored ^ flip) - flip - (penalty & was_zero);
    const Vec wanted = __builtin_convertvector(slope, Vec);
    const Vec inverse = vec_load(steps->inverses + first);
    const Vec factor = inverse * vec_select(was_zero, vec_all(1), vec_all(relaxation));
    const Vec longest = vec_all(LONGEST_STEP);
    const Vec back = vec_select(penalty > 0, vec_min(vec_abs(code), longest), longest);
    const Vec move = vec_min(vec_max(wanted * factor, -back), longest);
    const Vec signed_move = (Vec)((VecInt)move ^ (flip & G_MININT32));
    const VecInt is_zero = code + signed_move == 0;

    vec_store(steps->codes + first, code + signed_move);
    shorts_store(steps->changes + first, (Shorts)-round_changes(signed_move));
    shorts_store(steps->slopes + first, (Shorts)(((slope + (penalty & is_zero)) ^ flip) - flip));
    shorts_store(steps->bonuses + first, (Shorts)(penalty & ~is_zero));
    vec_store(steps->gains + first, move * (wanted - move * 0.5F / vec_max(inverse, vec_all(1))));
}

VEC_INLINE void take_step(const Steps *steps, gsize p, EcDescent *problem)
{
    const guint i = steps->places[p];
    problem->change = (gint16)steps->changes[p];
    problem->gain += steps->gains[p];
    problem->codes[i] = steps->codes[p];
    problem->slopes[i] = (gint16)steps->slopes[p];
    problem->bonuses[i] = (gint16)(steps->bonuses[p] + problem->steepest % (guint)EC_SLOPE_GRAIN);
}

/* The energy above the least goes as a power of the tolerance. So what was gained by halving the
 * tolerance tells how much is left, however alike the atoms are. After few steps the steepest slope
 * tells more. Returns whether to go on. */
static gboolean tighten(EcDescent *self)
{
    const float excess = (float)MAX(self->steepest - self->penalty, 0);
    while (self->telling_share > 0 && self->steepest <= self->enough) {
        const int tolerance = (self->enough - self->penalty) / 2;
        self->energy -= self->gain;
        if (self->gain + STEEP_CODES * excess * excess / 2 <= self->telling_share * self->energy)
            return FALSE;
        self->has_more_to_gain = tolerance < EC_SLOPE_GRAIN;
        if (self->has_more_to_gain)
            return FALSE;
        self->gain = 0;
        self->enough = (gint16)(self->penalty + tolerance);
    }
    return self->steepest > self->enough;
}

static guint descend(const EcGram *table, EcDescent *const *problems, gsize n_problems,
                     float relaxation)
{
    const EcGram gram = *table;
    Leaders leaders[EC_DESCENTS];
    Steps steps = {0};
    guint done = 0;
    while (done == 0) {
        for (gsize p = 0; p < n_problems; p++)
            leaders[p] = sweep(problems[p], gram.n);
        for (gsize p = 0; p < n_problems; p++)
            choose_step(&steps, p, problems[p], &gram, &leaders[p]);
        for (gsize first = 0; first < n_problems; first += VEC_LANES)
            compute_steps(&steps, first, relaxation);
        for (gsize p = 0; p < n_problems; p++) {
            EcDescent *problem = problems[p];
            if ((problem->steepest > problem->enough || tighten(problem)) &&
                problem->steepest < G_MAXINT16 && problem->steps_left-- > 0)
                take_step(&steps, p, problem);
            else
                done |= 1U << p;
        }
    }
    return done;
}

/* Tells the other neurons of a new code. */
static void broadcast(const EcGram *gram, const EcDescent *problem, gsize i, float code)
{
    const float wanted = code - problem->codes[i];
    const float move = CLAMP(wanted, -LONGEST_STEP, LONGEST_STEP);
    const gint16 change = (gint16)round_changes(vec_all(move))[0];
    const gint16 *row = gram->table + gram->rows[i];
    gint16 *slopes = problem->slopes;
    problem->codes[i] = move == wanted ? code : problem->codes[i] + move;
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
        const Vec speed = vec_load_shorts(problem->slopes + i) - leak;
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
