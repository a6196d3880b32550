/* At each level, block matching picks among the shifts that the level above suggests, and steps
 * downhill from the best. Then a Lucas-Kanade step, regularised as by Horn and Schunck, finds the
 * fractions. Costs are in units of the mismatch that is left, so that noise moves nothing. */
#include "denoise/tracker.h"

#include <math.h>

#define AREA (EC_WINDOW * EC_WINDOW)
#define TOP_RANGE 4 /* of the full search at the coarsest level */
#define MOST_STEPS 4
#define LEAST_MISMATCH 0.1F  /* in variances of the noise; it keeps costs finite */
#define DETOUR_COST 3.0F     /* for each sample away from the shift that is expected, */
#define FARTHEST_DETOUR 4.0F /* up to this many */

/* Central differences understate a gradient, so a whole step would overshoot. */
#define STEP 0.8F
#define DAMPING 1.0F
#define STIFFNESS 3.0F
#define EDGE 0.5F  /* the squared difference of shifts at which neighbours pull half as hard */
#define N_SWEEPS 2 /* even, so that they end in the flow that they began in */
#define ROWS_AT_A_TIME 16

/* A shift is dropped if that costs less than STILLNESS, with SIZE_COST for its square. */
#define STILLNESS 4.0F
#define SIZE_COST 50.0F

/* Near the shift s that it was made at, a cell's cost is s' A s - 2 b' s. */
typedef struct {
    float xx;
    float xy;
    float yy;
    EcShift b;
} Quadratic;

struct EcTracker {
    EcWorkers *workers;
    EcFlow flows[EC_MAX_LEVELS]; /* level 0 is the caller's */
    EcFlow spare;
    Quadratic *costs;

    /* The level in hand. */
    EffcodeMatrix target;
    EffcodeMatrix reference;
    EcFlow flow;
    EcFlow coarser; /* empty at the top */
    float noise;
    EcFlow before; /* a sweep reads this and writes `after` */
    EcFlow after;
};

EcTracker *ec_tracker_new(const EcPyramid *shape, EcWorkers *workers)
{
    EcTracker *self = g_new0(EcTracker, 1);
    self->workers = workers;
    for (guint level = 1; level < shape->n_levels; level++)
        self->flows[level] = ec_flow_new(shape->levels[level].rows, shape->levels[level].columns);
    self->spare = ec_flow_new(shape->levels[0].rows, shape->levels[0].columns);
    self->costs = g_new(Quadratic, self->spare.rows * self->spare.columns);
    return self;
}

void ec_tracker_free(EcTracker *self)
{
    for (guint level = 1; level < EC_MAX_LEVELS; level++)
        ec_flow_clear(&self->flows[level]);
    ec_flow_clear(&self->spare);
    g_free(self->costs);
    g_free(self);
}

/* Block matching */

typedef struct {
    int x;
    int y;
} Step;

static int round_to_int(float value)
{
    return (int)(value + copysignf(0.5F, value));
}

#define REMEMBERED 32

typedef struct {
    float (*compare)(const float *a, const float *b, gsize stride);
    const float *target;
    const float *reference; /* at no shift */
    gsize stride;
    Step least; /* that stay within the margin */
    Step most;
    EcShift expected;
    float floor;
    Step tried[REMEMBERED];
    guint n_tried;
    Step best;
    float best_cost;
} Search;

static void try_step(Search *search, Step step)
{
    step.x = CLAMP(step.x, search->least.x, search->most.x);
    step.y = CLAMP(step.y, search->least.y, search->most.y);
    for (guint i = 0; i < search->n_tried; i++) {
        if (search->tried[i].x == step.x && search->tried[i].y == step.y)
            return;
    }
    if (search->n_tried < REMEMBERED)
        search->tried[search->n_tried++] = step;

    const float detour =
        fabsf((float)step.x - search->expected.x) + fabsf((float)step.y - search->expected.y);
    const float mismatch = search->compare(
        search->target, search->reference + step.y * (gssize)search->stride + step.x,
        search->stride);
    const float cost =
        (mismatch + search->floor) * (AREA + DETOUR_COST * MIN(detour, FARTHEST_DETOUR));
    if (cost < search->best_cost) {
        search->best = step;
        search->best_cost = cost;
    }
}

static void try_shift(Search *search, EcShift shift, float scale)
{
    try_step(search, (Step){round_to_int(scale * shift.x), round_to_int(scale * shift.y)});
}

static void descend(Search *search)
{
    static const Step around[] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    for (int i = 0; i < MOST_STEPS; i++) {
        const Step from = search->best;
        for (gsize j = 0; j < G_N_ELEMENTS(around); j++)
            try_step(search, (Step){from.x + around[j].x, from.y + around[j].y});
        if (search->best.x == from.x && search->best.y == from.y)
            break;
    }
}

static EcShift inherit(const EcTracker *self, gssize row, gssize column)
{
    if (self->coarser.shifts == NULL)
        return (EcShift){0};
    const EcShift shift = ec_flow_get(self->coarser, row / 2, column / 2);
    return (EcShift){2 * shift.x, 2 * shift.y};
}

static EcShift match_cell(const EcTracker *self, gssize row, gssize column)
{
    const int reach = EC_MARGIN - EC_WINDOW / 2;
    const float *target = ec_locate_window(self->target, row, column, (EcShift){0}).corner;
    Search search;
    search.compare = ec_motion_kernels()->compare;
    search.target = target;
    search.reference = self->reference.data + (target - self->target.data);
    search.stride = self->target.stride;
    search.least = (Step){(int)-column * EC_CELL - reach, (int)-row * EC_CELL - reach};
    search.most = (Step){(int)(self->flow.columns - 1 - column) * EC_CELL + reach,
                         (int)(self->flow.rows - 1 - row) * EC_CELL + reach};
    search.expected = inherit(self, row, column);
    search.floor = LEAST_MISMATCH * AREA * self->noise;
    search.n_tried = 0;
    search.best = (Step){0};
    search.best_cost = INFINITY;

    try_shift(&search, search.expected, 1);
    try_step(&search, (Step){0});
    if (column > 0)
        try_shift(&search, ec_flow_get(self->flow, row, column - 1), 1);
    if (self->coarser.shifts != NULL) {
        for (gssize side = -2; side <= 2; side += 4) {
            try_shift(&search, inherit(self, row + side, column), 1);
            try_shift(&search, inherit(self, row, column + side), 1);
        }
    } else {
        for (int y = -TOP_RANGE; y <= TOP_RANGE; y++) {
            for (int x = -TOP_RANGE; x <= TOP_RANGE; x++)
                try_step(&search, (Step){x, y});
        }
    }
    descend(&search);
    return (EcShift){(float)search.best.x, (float)search.best.y};
}

static void match_row(gpointer job, gsize row, G_GNUC_UNUSED guint worker)
{
    const EcTracker *self = job;
    for (gsize column = 0; column < self->flow.columns; column++)
        self->flow.shifts[row * self->flow.columns + column] =
            match_cell(self, (gssize)row, (gssize)column);
}

static void inherit_row(gpointer job, gsize row, G_GNUC_UNUSED guint worker)
{
    const EcTracker *self = job;
    for (gsize column = 0; column < self->flow.columns; column++)
        self->flow.shifts[row * self->flow.columns + column] =
            inherit(self, (gssize)row, (gssize)column);
}

/* Refinement */

static void linearise_row(gpointer job, gsize row, G_GNUC_UNUSED guint worker)
{
    const EcTracker *self = job;
    const EcMotionKernels *kernels = ec_motion_kernels();
    const gssize r = (gssize)row;
    for (gssize c = 0; c < (gssize)self->flow.columns; c++) {
        const EcShift shift = ec_flow_get(self->flow, r, c);
        const EcShift whole = {(float)round_to_int(shift.x), (float)round_to_int(shift.y)};
        const EcGradientSums sums = kernels->linearise(
            ec_locate_window(self->target, r, c, (EcShift){0}).corner,
            ec_locate_window(self->reference, r, c, shift),
            ec_locate_window(self->reference, r, c, whole).corner, self->target.stride);
        const float precision = 1 / (sums.dd / AREA + LEAST_MISMATCH * self->noise);
        Quadratic cost = {sums.xx * precision + DAMPING,
                          sums.xy * precision,
                          sums.yy * precision + DAMPING,
                          {0, 0}};
        const float step = STEP * precision;
        cost.b.x = cost.xx * shift.x + cost.xy * shift.y + sums.xd * step;
        cost.b.y = cost.xy * shift.x + cost.yy * shift.y + sums.yd * step;
        self->costs[row * self->flow.columns + c] = cost;
    }
}

/* Each cell's best shift, with its neighbours pulling at it: less so, the more they differ. */
static void sweep_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const EcTracker *self = job;
    const gsize columns = self->flow.columns;
    for (gsize row = first; row < first + count; row++) {
        const EcShift *own = self->before.shifts + row * columns;
        const EcShift *above = row > 0 ? own - columns : own;
        const EcShift *below = row + 1 < self->flow.rows ? own + columns : own;
        for (gsize c = 0; c < columns; c++) {
            const EcShift around[] = {above[c], below[c], own[c - (c > 0)],
                                      own[c + (c + 1 < columns)]};
            Quadratic cost = self->costs[row * columns + c];
            for (gsize i = 0; i < G_N_ELEMENTS(around); i++) {
                const EcShift gap = {around[i].x - own[c].x, around[i].y - own[c].y};
                const float pull = STIFFNESS / (EDGE + gap.x * gap.x + gap.y * gap.y);
                cost.xx += pull;
                cost.yy += pull;
                cost.b.x += pull * around[i].x;
                cost.b.y += pull * around[i].y;
            }
            const float scale = 1 / (cost.xx * cost.yy - cost.xy * cost.xy);
            const float x = scale * (cost.yy * cost.b.x - cost.xy * cost.b.y);
            const float y = scale * (cost.xx * cost.b.y - cost.xy * cost.b.x);
            /* The linearisation holds for about a sample. This order also turns NaN away. */
            self->after.shifts[row * columns + c] = (EcShift){
                MAX(MIN(x, own[c].x + 1), own[c].x - 1), MAX(MIN(y, own[c].y + 1), own[c].y - 1)};
        }
    }
}

static void refine(EcTracker *self)
{
    ec_workers_run(self->workers, linearise_row, self, self->flow.rows);
    for (int sweep = 0; sweep < N_SWEEPS; sweep++) {
        self->before = sweep % 2 == 0 ? self->flow : self->spare;
        self->after = sweep % 2 == 0 ? self->spare : self->flow;
        ec_workers_run_spans(self->workers, sweep_rows, self, self->flow.rows, ROWS_AT_A_TIME);
    }
}

/* What may be still is taken to be, since interpolation would blur it a little in every frame. */
static void settle(const EcTracker *self)
{
    for (gsize i = 0; i < self->flow.rows * self->flow.columns; i++) {
        const Quadratic cost = self->costs[i];
        const EcShift s = self->flow.shifts[i];
        const float rise = (cost.xx + SIZE_COST) * s.x * s.x + 2 * cost.xy * s.x * s.y +
                           (cost.yy + SIZE_COST) * s.y * s.y;
        if (rise < STILLNESS)
            self->flow.shifts[i] = (EcShift){0};
    }
}

void ec_tracker_find(EcTracker *self, EcFlow flow, const EcPyramid *target,
                     const EcPyramid *reference, float noise, EcTrackingEffort effort)
{
    self->flows[0] = flow;
    self->coarser = (EcFlow){0};
    for (guint level = target->n_levels; level-- > 0;) {
        self->target = target->levels[level];
        self->reference = reference->levels[level];
        self->flow = self->flows[level];
        self->noise = ldexpf(noise, -2 * (int)level);
        const gboolean matches = level >= effort.finest_search || self->coarser.shifts == NULL;
        ec_workers_run(self->workers, matches ? match_row : inherit_row, self, self->flow.rows);
        if (level >= effort.finest_refinement) {
            refine(self);
            settle(self);
        }
        self->coarser = self->flow;
    }
}
