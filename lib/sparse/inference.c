#include "sparse/inference.h"

#include <math.h>

#include "core/memory.h"
#include "kernels/fixed.h"

#define HEADROOM 1.5F
#define CACHED_CODES 7000U /* whose slopes and bonuses leave room in the first-level cache */

#define LCA_RATE 0.25F
#define CAUCHY_RATE 0.15F   /* times the prior's curvature, 2 / CAUCHY_WIDTH, it stays below 2 */
#define CAUCHY_WIDTH 0.25F  /* times lambda */
#define STEPS_IN_A_SWEEP 16 /* what a step in time of all neurons counts as */

typedef struct {
    EcDescent descent; /* first, so that each leads to the other */
    gsize item;
    float lambda;
    float unit;
} Slot;

/* Between problems, codes are zero and bonuses have no penalty. */
struct EcInference {
    Slot slots[EC_DESCENTS];
    float *potentials;
    guint32 *places;
    EcCode *codes;
};

EcTally ec_add_tallies(const EcTally *tallies, gsize n)
{
    EcTally sum = {0};
    for (gsize i = 0; i < n; i++) {
        sum.signal += tallies[i].signal;
        sum.error += tallies[i].error;
        sum.magnitude += tallies[i].magnitude;
        sum.n_active += tallies[i].n_active;
    }
    return sum;
}

float ec_choose_unit(float peak, float lambda)
{
    /* Lambda is a whole number of grains, unless it is less than one. */
    const float unit = (HEADROOM * peak + 2 * lambda) / G_MAXINT16;
    const float n_grains = floorf(lambda / unit / EC_SLOPE_GRAIN);
    return n_grains >= 1 ? lambda / (n_grains * EC_SLOPE_GRAIN) : unit;
}

EcInference *ec_inference_new(gsize n)
{
    EcInference *self = g_new0(EcInference, 1);
    const gsize lanes = ec_fixed_kernels()->panel;
    for (gsize s = 0; s < EC_DESCENTS; s++) {
        EcDescent *descent = &self->slots[s].descent;
        descent->codes = ec_floats_new(n);
        descent->bonuses = (gint16 *)ec_floats_new(n / 2);
        for (gsize i = 0; i < n; i += lanes) {
            for (gsize lane = 0; lane < lanes; lane++)
                descent->bonuses[i + lane] = (gint16)(i / lanes % EC_SLOPE_GRAIN);
        }
    }
    self->potentials = ec_floats_new(n);
    self->places = g_new(guint32, n);
    self->codes = g_new(EcCode, n);
    return self;
}

void ec_inference_free(EcInference *self)
{
    for (gsize s = 0; s < EC_DESCENTS; s++) {
        g_aligned_free(self->slots[s].descent.codes);
        g_aligned_free(self->slots[s].descent.bonuses);
    }
    g_aligned_free(self->potentials);
    g_free(self->places);
    g_free(self->codes);
    g_free(self);
}

/* Moves the penalty between a code's slope and its bonus. */
static void shift_penalty(const EcDescent *descent, EcCode code, int penalty)
{
    const int slope = descent->slopes[code.place] - (1 - 2 * (code.value < 0)) * penalty;
    descent->slopes[code.place] = (gint16)CLAMP(slope, -G_MAXINT16, G_MAXINT16);
    descent->bonuses[code.place] += penalty;
}

/* Fills the slot with the next problem that needs solving, if there is one. */
static gboolean load(Slot *slot, const EcGram *gram, const EcEffort *effort,
                     const EcProblems *problems, gsize *next)
{
    EcProblem problem = {0};
    do {
        if (*next == problems->n_items)
            return FALSE;
        slot->item = (*next)++;
    } while (!problems->pose(problems->job, slot->item, &problem));

    slot->lambda = problem.lambda;
    slot->unit = problem.unit;
    const float scale = 1 / problem.unit;
    const float lambda = problem.lambda * scale;
    const gboolean is_lasso = effort->solver == EFFCODE_SOLVER_FAST;
    const int penalty = is_lasso ? (int)(lambda + 0.5F) & -EC_SLOPE_GRAIN : 0;
    const int enough = (int)(is_lasso ? lambda * (1 + problem.tolerance) : lambda);
    EcDescent *descent = &slot->descent;
    *descent = (EcDescent){
        .codes = descent->codes,
        .slopes = problem.slopes,
        .bonuses = descent->bonuses,

        .penalty = (gint16)penalty,
        .enough = (gint16)CLAMP(enough, penalty + EC_SLOPE_GRAIN, G_MAXINT16),
        .steps_left = (gint)effort->most_steps,
        .telling_share = is_lasso ? effort->telling_share : 0,
        .energy = problem.energy * scale * scale,
        .row = gram->table,
    };
    for (gsize i = 0; i < problem.n_codes; i++) {
        descent->codes[problem.codes[i].place] = problem.codes[i].value * scale;
        shift_penalty(descent, problem.codes[i], penalty);
    }
    return TRUE;
}

static void unload(EcInference *self, const Slot *slot, const EcGram *gram,
                   const EcProblems *problems)
{
    const EcDescent *descent = &slot->descent;
    const gsize n_codes = ec_fixed_kernels()->list_active(self->places, descent->codes, gram->n);
    for (gsize i = 0; i < n_codes; i++) {
        self->codes[i] = (EcCode){self->places[i], descent->codes[self->places[i]] * slot->unit};
        descent->codes[self->places[i]] = 0;
        shift_penalty(descent, self->codes[i], -descent->penalty);
    }
    problems->accept(problems->job, slot->item,
                     &(EcProblem){.unit = slot->unit,
                                  .codes = self->codes,
                                  .n_codes = n_codes,
                                  .peak = (float)descent->steepest * slot->unit,
                                  .is_cut_short = descent->steps_left <= 0 ||
                                                  descent->steepest == G_MAXINT16 ||
                                                  descent->has_more_to_gain});
}

static void descend(EcInference *self, const EcGram *gram, const EcEffort *effort,
                    const EcProblems *problems)
{
    const float relaxation = effort->solver == EFFCODE_SOLVER_FAST ? effort->relaxation : 1;
    EcDescent *busy[EC_DESCENTS];
    gsize n_busy = 0;
    gsize next = 0;
    const gsize n_slots = CLAMP(CACHED_CODES / gram->n, 2, EC_DESCENTS);
    for (; n_busy < n_slots && load(&self->slots[n_busy], gram, effort, problems, &next); n_busy++)
        busy[n_busy] = &self->slots[n_busy].descent;
    while (n_busy > 0) {
        guint done = ec_descent_kernels()->descend(gram, busy, n_busy, relaxation);
        /* From the last, whose place another may take. */
        for (guint p = 0; done != 0; done ^= 1U << p) {
            p = g_bit_storage(done) - 1;
            unload(self, (Slot *)busy[p], gram, problems);
            if (!load((Slot *)busy[p], gram, effort, problems, &next))
                busy[p] = busy[--n_busy];
        }
    }
}

static EcDynamics choose_dynamics(const EcEffort *effort, float lambda)
{
    const gboolean is_cauchy = effort->solver == EFFCODE_SOLVER_CAUCHY;
    const float rate = is_cauchy ? CAUCHY_RATE : LCA_RATE;
    return (EcDynamics){
        .neuron = is_cauchy                                   ? EC_NEURON_CAUCHY
                  : effort->solver == EFFCODE_SOLVER_LCA_HARD ? EC_NEURON_HARD
                                                              : EC_NEURON_SOFT,
        .threshold = lambda,
        .width = CAUCHY_WIDTH * lambda,
        .rate = rate,
        .tolerance = effort->tolerance * lambda / 2,
    };
}

/* Neurons start where they give the codes that there are, and the silent ones at rest. */
static void settle(EcInference *self, const EcGram *gram, const EcEffort *effort, Slot *slot)
{
    EcDescent *descent = &slot->descent;
    const float lambda = slot->lambda / slot->unit;
    const EcDynamics dynamics = choose_dynamics(effort, lambda);
    const float shrinkage = dynamics.neuron == EC_NEURON_SOFT ? lambda : 0;
    for (gsize i = 0; i < gram->n; i++) {
        const float code = descent->codes[i];
        self->potentials[i] = code + (float)((code > 0) - (code < 0)) * shrinkage;
    }
    float speed = INFINITY;
    for (; speed > dynamics.tolerance && descent->steps_left > 0;
         descent->steps_left -= STEPS_IN_A_SWEEP)
        speed = ec_descent_kernels()->relax(gram, descent, self->potentials, &dynamics);
    descent->steepest = (gint16)fminf(lambda + speed, G_MAXINT16);
}

void ec_inference_run(EcInference *self, const EcGram *gram, const EcEffort *effort,
                      const EcProblems *problems)
{
    if (effort->solver == EFFCODE_SOLVER_FAST || effort->solver == EFFCODE_SOLVER_PURSUIT) {
        descend(self, gram, effort, problems);
        return;
    }
    for (gsize next = 0; load(self->slots, gram, effort, problems, &next);) {
        settle(self, gram, effort, self->slots);
        unload(self, self->slots, gram, problems);
    }
}
