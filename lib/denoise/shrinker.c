#include "denoise/shrinker.h"

#include "core/memory.h"
#include "kernels/motion.h"
#include "kernels/signal.h"

#define MAX_SCALES 3
#define ROWS_AT_A_TIME 32

/* Averaging four samples leaves a quarter of the variance. A coarse scale is there to smooth, and
 * does better if it assumes more. */
#define HALVED_NOISE 0.35F
#define COARSE_SHARE 0.8F

/* For one pass, or for two. The numbers gave the least squared error on a hand-held and a fixed
 * camera's clips, with white noise of 5 to 25 levels. */
typedef struct {
    EcShrinkageRule only;
    EcShrinkageRule first;
    EcShrinkageRule second;
} Rules;

/* A mismatch is spread over a block's frequencies, so the block is the best evidence of one. */
#define MISMATCH .seen = {0.05F, 0.4F, 0.95F}, .tilt = 0.06F, .curve = 0.48F, .evenness = 4

static const Rules filtering = {
    .only = {MISMATCH, .low = 0.12F, .bias = 1.8F, .least = 0.006F, .doubt = 1},
    .first = {MISMATCH, .low = 0.2F, .bias = 1.85F, .least = 0.003F, .doubt = 1},
    .second = {.seen = {0, 0.1F, 0.3F},
               .guide = {0.35F, 0.8F, 1},
               .bias = 0.8F,
               .curve = 0.1F,
               .least = 0.003F,
               .doubt = 1,
               .evenness = 4},
};

static const EcShrinkageRule meeting = {MISMATCH, .low = 0.08F, .bias = 1.55F, .least = 0.003F,
                                        .doubt = 0.6F};

/* Detail comes in clusters of frequencies. The second pass is Wiener's filter on the pilot. */
static const Rules cleaning = {
    .only =
        {.seen = {0.1F, 0.77F, 0.03F}, .bias = 1.8F, .tilt = 0.08F, .curve = 0.25F, .evenness = 1},
    .first =
        {.seen = {0.15F, 0.7F, 0.03F}, .bias = 1.9F, .tilt = 0.09F, .curve = 0.45F, .evenness = 1},
    .second = {.seen = {0, 0.02F, 0},
               .guide = {0.4F, 0.42F, 0.003F},
               .bias = 0.05F,
               .curve = 0.06F,
               .evenness = 0.3F},
};

typedef struct {
    EcEstimate pilot;
    /* Not at scale 0, where they are the caller's. */
    EcEstimate noisy;
    EffcodeMatrix clean;
} Scale;

struct EcShrinker {
    EcWorkers *workers;
    float *scratch; /* [workers, EC_SHRINKAGE_SCRATCH] */
    Scale scales[MAX_SCALES];
};

EcShrinker *ec_shrinker_new(gsize rows, gsize columns, EcWorkers *workers)
{
    EcShrinker *self = g_new0(EcShrinker, 1);
    self->workers = workers;
    self->scratch = ec_floats_new(ec_workers_count(workers) * (gsize)EC_SHRINKAGE_SCRATCH);
    self->scales[0].pilot = ec_estimate_new(rows, columns);
    for (guint s = 1; s < MAX_SCALES; s++) {
        rows = ec_size_at_level(rows, 1);
        columns = ec_size_at_level(columns, 1);
        self->scales[s] = (Scale){ec_estimate_new(rows, columns), ec_estimate_new(rows, columns),
                                  ec_plane_new(rows, columns)};
    }
    return self;
}

void ec_shrinker_free(EcShrinker *self)
{
    for (guint s = 0; s < MAX_SCALES; s++) {
        ec_estimate_clear(&self->scales[s].pilot);
        ec_estimate_clear(&self->scales[s].noisy);
        ec_plane_clear(&self->scales[s].clean);
    }
    g_aligned_free(self->scratch);
    g_free(self);
}

typedef struct {
    const EcShrinkage *shrinkage;
    float *scratch;
    gsize n_across;
} Tiles;

static void shrink_tile(gpointer job, gsize item, guint worker)
{
    const Tiles *tiles = job;
    ec_shrinkage_kernels()->shrink_tile(tiles->shrinkage, item / tiles->n_across * EC_TILE_ROWS,
                                        item % tiles->n_across * EC_TILE_COLUMNS,
                                        tiles->scratch + (gsize)worker * EC_SHRINKAGE_SCRATCH);
}

static void shrink(const EcShrinker *self, const EcShrinkage *shrinkage)
{
    const EffcodeMatrix to = shrinkage->to.samples;
    const gsize n_across = (ec_count_cells(to.columns) - 1) / EC_TILE_COLUMNS + 1;
    const gsize n_down = (ec_count_cells(to.rows) - 1) / EC_TILE_ROWS + 1;
    ec_workers_run(self->workers, shrink_tile, &(Tiles){shrinkage, self->scratch, n_across},
                   n_across * n_down);
    ec_plane_mirror(to);
}

/* The first of two passes writes the pilot, which guides the second on another grid. */
static void shrink_by_rules(const EcShrinker *self, EcShrinkage job, const Rules *rules,
                            gboolean twice, EcEstimate pilot)
{
    if (twice) {
        EcShrinkage first = job;
        first.to = pilot;
        first.rule = &rules->first;
        shrink(self, &first);
        job.guide = pilot.samples;
        job.grid.origin++;
    }
    job.rule = twice ? &rules->second : &rules->only;
    shrink(self, &job);
}

void ec_shrinker_fuse(EcShrinker *self, EcEstimate to, EcEstimate own, EcEstimate other,
                      const float *spectrum, EcShrinkingEffort effort)
{
    const EcShrinkage job = {
        .to = to, .from = own, .base = other, .spectrum = spectrum, .grid = effort.grid};
    shrink_by_rules(self, job, &filtering, effort.twice, self->scales[0].pilot);
}

void ec_shrinker_meet(EcShrinker *self, EcEstimate to, EcEstimate own, EcEstimate other,
                      const float *spectrum, EcBlockGrid grid)
{
    shrink(self, &(EcShrinkage){.to = to,
                                .from = own,
                                .base = other,
                                .spectrum = spectrum,
                                .rule = &meeting,
                                .grid = grid});
}

/* Cleaning */

/* At half the size, each frequency is where half of it was. */
static void halve_variances(EffcodeMatrix to, EffcodeMatrix from)
{
    const gsize last = from.columns / EC_N_GROUPS - 1;
    for (gsize r = 0; r < to.rows; r++) {
        const float *upper = effcode_matrix_row(from, 2 * r);
        const float *lower = effcode_matrix_row(from, MIN(2 * r + 1, from.rows - 1));
        for (gsize c = 0; c < to.columns / EC_N_GROUPS; c++) {
            const gsize left = 2 * c * EC_N_GROUPS;
            const gsize right = MIN(2 * c + 1, last) * EC_N_GROUPS;
            float *cell = effcode_matrix_row(to, r) + c * EC_N_GROUPS;
            for (gsize g = 0; g < EC_N_GROUPS; g++) {
                const gsize h = g / 8 * 4 + g % 4 / 2;
                cell[g] =
                    (upper[left + h] + upper[right + h] + lower[left + h] + lower[right + h]) / 4;
            }
        }
    }
}

static void add_doubled_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const EffcodeMatrix to = ((const EffcodeMatrix *)job)[0];
    const EffcodeMatrix from = ((const EffcodeMatrix *)job)[1];
    for (gsize y = first; y < first + count; y++)
        ec_motion_kernels()->add_doubled(effcode_matrix_row(to, 2 * y), to.stride,
                                         effcode_matrix_row(from, y), from.stride, from.columns);
}

/* Gives `fine` the low frequencies of the coarser scale's result. Its higher ones would ring. */
static void take_low_frequencies(const EcShrinker *self, EffcodeMatrix fine, const Scale *coarser)
{
    const EffcodeMatrix change = coarser->pilot.samples;
    ec_plane_halve(change, fine, self->workers);
    for (gsize y = 0; y < change.rows; y++) {
        float *row = effcode_matrix_row(change, y);
        const EcMixTerm terms[] = {{effcode_matrix_row(coarser->clean, y), COARSE_SHARE},
                                   {row, -COARSE_SHARE}};
        ec_signal_kernels()->mix(row, terms, G_N_ELEMENTS(terms), change.columns);
    }
    ec_plane_mirror(change);
    ec_workers_run_spans(self->workers, add_doubled_rows, (EffcodeMatrix[]){fine, change},
                         change.rows, ROWS_AT_A_TIME);
    ec_plane_mirror(fine);
}

static void clean_scale(EcShrinker *self, guint scale, EffcodeMatrix to, EcEstimate from,
                        const float *spectrum, EcShrinkingEffort effort)
{
    const EcShrinkage job = {
        .to.samples = to, .from = from, .spectrum = spectrum, .grid = effort.grid};
    shrink_by_rules(self, job, &cleaning, effort.twice, self->scales[scale].pilot);
    if (scale + 1 >= MIN(effort.n_scales, MAX_SCALES))
        return;

    const Scale *coarser = &self->scales[scale + 1];
    float halved[EC_N_FREQUENCIES];
    for (gsize k = 0; k < EC_N_FREQUENCIES; k++)
        halved[k] = spectrum[k / EC_CELL / 2 * EC_CELL + k % EC_CELL / 2] * HALVED_NOISE;
    ec_plane_halve(coarser->noisy.samples, from.samples, self->workers);
    halve_variances(coarser->noisy.variances, from.variances);
    clean_scale(self, scale + 1, coarser->clean, coarser->noisy, halved, effort);
    take_low_frequencies(self, to, coarser);
}

void ec_shrinker_clean(EcShrinker *self, EffcodeMatrix to, EcEstimate from, const float *spectrum,
                       EcShrinkingEffort effort)
{
    clean_scale(self, 0, to, from, spectrum, effort);
}
