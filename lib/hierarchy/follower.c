#include "hierarchy/follower.h"

#include <effcode/bilinear-coder.h>
#include <math.h>
#include <string.h>

#include "core/pages.h"
#include "kernels/signal.h"
#include "kernels/windows.h"
#include "vision/cubic.h"
#include "vision/patches.h"

#define MOST_PLACES (2 * EFFCODE_MAX_REACH + 3) /* along a search */
#define LEAST_SIDE 6                            /* of a square that is worth searching for */

/* Along a straight edge every shift fits as well, so a move has to pay: for each squared pixel,
 * this share of the error and that share of the canvas's energy. */
#define INERTIA 0.02F
#define LEAST_INERTIA 1e-4F
#define STIFFNESS 0.05F /* the same between pixels, as a share of the curvature */
#define LOST 0.6F       /* error over energy, past which the content is another: 2 if unrelated */
#define ESCAPED 0.7F    /* error out of reach over that within, below which the content has left */

/* In pixels, down and right. */
typedef struct {
    float y;
    float x;
} Shift;

typedef struct {
    Shift shift;
    float energy; /* of the reference */
    float error;  /* of the canvas: the least since x was found */
    guint n_active;
} Tile;

/* One thread's. */
typedef struct {
    EffcodeMatrix area;      /* the frame round a canvas, as far as a search goes */
    EffcodeMatrix patch;     /* up to a canvas */
    EffcodeMatrix regions;   /* [EC_SPAN, pixels]: canvases that are to be coded */
    EffcodeMatrix residuals; /* the same */
    EffcodeMatrix codes;     /* [EC_SPAN, atoms] */
    EffcodeMatrix originals; /* [EC_SPAN, size * size]: the tiles of the span */
    gssize top;              /* of the area, in the frame */
    gssize left;
} Scratch;

struct EcFollower {
    EcFollowerSize size;
    gsize side;      /* of a canvas */
    gsize area_side; /* that, and a pixel past the reach each way */
    gsize n_tiles;
    EcWorkers *workers;
    Tile *tiles;
    EffcodeMatrix codes;      /* x, [tiles, atoms] */
    EffcodeMatrix references; /* [tiles, pixels]: what x was found for */
    EffcodeMatrix canvases;   /* the same: what x stands for */
    Scratch *scratch;
    EcFollowerTally *tallies; /* of each span */
    const EcFollowing *job;
};

/* Life */

gsize ec_follower_measure_tile(EcFollowerSize size)
{
    const gsize side = size.size + 2 * size.reach;
    return 2 * (side * side + EC_WINDOW_SLACK + size.n_atoms);
}

/* Rows of side x side, with slack after each. */
static EffcodeMatrix new_windows(gsize n, gsize side)
{
    return effcode_matrix_columns(effcode_matrix_new(n, side * side + EC_WINDOW_SLACK), 0,
                                  side * side);
}

EcFollower *ec_follower_new(EcFollowerSize size, gsize n_tiles, EcWorkers *workers)
{
    EcFollower *self = g_new0(EcFollower, 1);
    self->size = size;
    self->side = size.size + 2 * size.reach;
    self->area_side = self->side + 2 * size.reach + 2;
    self->n_tiles = n_tiles;
    self->workers = workers;
    self->tiles = g_new0(Tile, n_tiles);
    self->codes = ec_matrix_reserve(n_tiles, size.n_atoms);
    self->references = new_windows(n_tiles, self->side);
    self->canvases = new_windows(n_tiles, self->side);
    self->tallies = g_new(EcFollowerTally, n_tiles / EC_SPAN + 1);
    self->scratch = g_new(Scratch, ec_workers_count(workers));
    for (guint w = 0; w < ec_workers_count(workers); w++) {
        self->scratch[w] = (Scratch){
            .area = new_windows(1, self->area_side),
            .patch = new_windows(1, self->side),
            .regions = new_windows(EC_SPAN, self->side),
            .residuals = new_windows(EC_SPAN, self->side),
            .codes = effcode_matrix_new(EC_SPAN, size.n_atoms),
            .originals = new_windows(EC_SPAN, size.size),
        };
    }
    return self;
}

void ec_follower_free(EcFollower *self)
{
    for (guint w = 0; w < ec_workers_count(self->workers); w++) {
        Scratch *scratch = &self->scratch[w];
        EffcodeMatrix *matrices[] = {&scratch->area,      &scratch->patch, &scratch->regions,
                                     &scratch->residuals, &scratch->codes, &scratch->originals};
        for (gsize i = 0; i < G_N_ELEMENTS(matrices); i++)
            effcode_matrix_clear(matrices[i]);
    }
    g_free(self->scratch);
    g_free(self->tallies);
    effcode_matrix_clear(&self->canvases);
    effcode_matrix_clear(&self->references);
    effcode_matrix_clear(&self->codes);
    g_free(self->tiles);
    g_free(self);
}

/* Where */

static float measure_energy(const float *values, gsize n)
{
    return (float)(ec_signal_kernels()->measure(values, n).mean_square * (double)n);
}

/* For the point `place` among `length` pixels. Taps past the ends are left out. */
static EcTaps get_taps(float place, gsize length)
{
    const gssize whole = (gssize)place;
    if ((float)whole == place)
        return (EcTaps){whole, 1, {1}};
    EcTaps taps = {.first = MAX(whole - 1, 0)};
    for (gsize i = taps.first; i < MIN((gsize)whole + 3, length); i++)
        taps.weights[taps.count++] = ec_weigh_cubic(fabsf((float)i - place));
    return taps;
}

/* Fills a patch from the area, `margin` in from its corner and then shifted. */
static void look(const EcFollower *self, const Scratch *scratch, float *patch, gsize side,
                 Shift shift)
{
    const float margin = (float)(self->area_side - side) / 2;
    const EcTaps down = get_taps(margin + shift.y, self->area_side - side + 1);
    const EcTaps across = get_taps(margin + shift.x, self->area_side - side + 1);
    ec_window_kernels()->interpolate(patch, side, (EcCorner){scratch->area.data, self->area_side},
                                     &down, &across);
}

/* The lowest point of the quadratic through the errors round `at`, whose rows are `n` apart. It is
 * no further off than the error there allows, so an exact match stays on its pixel. */
static Shift refine(const float *at, gssize n)
{
    const float slope_y = (at[n] - at[-n]) / 2, slope_x = (at[1] - at[-1]) / 2;
    float yy = fmaxf(at[n] + at[-n] - 2 * at[0], 0), xx = fmaxf(at[1] + at[-1] - 2 * at[0], 0);
    const float xy = (at[n + 1] + at[-n - 1] - at[n - 1] - at[1 - n]) / 4;
    const float stiffness = STIFFNESS * (xx + yy);
    yy += stiffness;
    xx += stiffness;
    const float determinant = xx * yy - xy * xy;
    if (!(determinant > 0))
        return (Shift){0};
    const Shift step = {(xy * slope_x - xx * slope_y) / determinant,
                        (xy * slope_y - yy * slope_x) / determinant};
    const float gain = -(step.y * slope_y + step.x * slope_x) / 2;
    const float share = gain > at[0] ? sqrtf(at[0] / gain) : 1;
    return (Shift){fminf(fmaxf(share * step.y, -1), 1), fminf(fmaxf(share * step.x, -1), 1)};
}

/* Fills the errors of the reference at each whole shift, up to a pixel past the reach. Near the
 * frame's edge, only a square of it counts that stays within the frame. Returns its energy. */
static float search(const EcFollower *self, const Scratch *scratch, gsize index, float *errors)
{
    const EffcodeLayout *frame = &self->job->frame->layout;
    const gssize n = 2 * (gssize)self->size.reach + 3, whole = (gssize)self->side;
    const gssize top = MAX(-scratch->top, 0), left = MAX(-scratch->left, 0);
    const gssize bottom = MIN((gssize)frame->rows - scratch->top - n + 1, whole);
    const gssize right = MIN((gssize)frame->columns - scratch->left - n + 1, whole);
    const gssize side = MIN(bottom - top, right - left);
    const float *reference = effcode_matrix_row(self->references, index);
    EcCorner area = {scratch->area.data, self->area_side};
    if (side == whole || side < LEAST_SIDE) {
        ec_window_kernels()->search(errors, n, reference, whole, area);
        return self->tiles[index].energy;
    }
    const EcTaps down = {(top + bottom - side) / 2, 1, {1}};
    const EcTaps across = {(left + right - side) / 2, 1, {1}};
    float *part = scratch->patch.data;
    ec_window_kernels()->interpolate(part, side, (EcCorner){reference, whole}, &down, &across);
    area.corner += down.first * area.stride + across.first;
    ec_window_kernels()->search(errors, n, part, side, area);
    return measure_energy(part, side * side);
}

/* Finds the shift within reach. Returns whether the content is still there. */
static gboolean find_shift(const EcFollower *self, const Scratch *scratch, gsize index)
{
    Tile *tile = &self->tiles[index];
    const gssize reach = self->size.reach, n = 2 * reach + 3;
    float errors[MOST_PLACES * MOST_PLACES];
    const float energy = search(self, scratch, index, errors);
    const float *middle = errors + (reach + 1) * (n + 1);
    gssize best_y = 0, best_x = 0;
    float least = INFINITY, least_anywhere = INFINITY;
    for (gssize i = 0; i < n * n; i++)
        least_anywhere = MIN(errors[i], least_anywhere);
    for (gssize y = -reach; y <= reach; y++) {
        for (gssize x = -reach; x <= reach; x++) {
            const float dy = (float)y - tile->shift.y, dx = (float)x - tile->shift.x;
            const float error = middle[y * n + x];
            const float cost =
                error + (dy * dy + dx * dx) * (INERTIA * error + LEAST_INERTIA * energy);
            best_y = cost < least ? y : best_y;
            best_x = cost < least ? x : best_x;
            least = MIN(cost, least);
        }
    }
    const float *best = middle + best_y * n + best_x;
    const Shift step = refine(best, n);
    const float far = (float)reach;
    tile->shift = (Shift){fminf(fmaxf((float)best_y + step.y, -far), far),
                          fminf(fmaxf((float)best_x + step.x, -far), far)};
    return *best < LOST * energy && least_anywhere >= ESCAPED * *best;
}

/* Where the canvas has moved past the frame's edge, it is taken to be as it was. */
static void recall_unseen(const EcFollower *self, const Scratch *scratch, gsize index,
                          float *region)
{
    const Shift shift = self->tiles[index].shift;
    const EffcodeLayout *frame = &self->job->frame->layout;
    const gssize side = (gssize)self->side, margin = self->size.reach + 1;
    const gssize top = scratch->top + margin + lrintf(shift.y);
    const gssize left = scratch->left + margin + lrintf(shift.x);
    const gssize n_before = CLAMP(-left, 0, side);
    const gssize end = CLAMP((gssize)frame->columns - left, n_before, side);
    const float *reference = effcode_matrix_row(self->references, index);
    for (gssize r = 0; r < side; r++, region += side, reference += side) {
        if ((gsize)(top + r) >= frame->rows) {
            memcpy(region, reference, side * sizeof(float));
        } else if (end - n_before < side) {
            memcpy(region, reference, n_before * sizeof(float));
            memcpy(region + end, reference + end, (side - end) * sizeof(float));
        }
    }
}

/* Finds y, and fills `region` with the canvas that goes with it. Returns whether x still serves. */
static gboolean follow(const EcFollower *self, const Scratch *scratch, gsize index, float *region)
{
    const EcFollowing *job = self->job;
    Tile *tile = &self->tiles[index];
    const gboolean has_content = job->past != EC_PAST_NONE && tile->n_active > 0;
    const gboolean is_there = has_content && find_shift(self, scratch, index);
    if (!has_content)
        tile->shift = (Shift){0};
    look(self, scratch, region, self->side, tile->shift);
    if (is_there)
        recall_unseen(self, scratch, index, region);
    if (job->past < EC_PAST_STALE) {
        const float error = ec_window_kernels()->compare(
            region, self->side, (EcCorner){effcode_matrix_row(self->canvases, index), self->side});
        const float lambda = (float)job->solving.lambda;
        /* A faint x may fit no worse than it did, and yet worse than none. */
        if (error <= tile->error + job->hold * (tile->error + lambda * lambda) &&
            (!has_content || error < measure_energy(region, self->side * self->side))) {
            tile->error = MIN(error, tile->error);
            return TRUE;
        }
    }
    if (has_content && !is_there) {
        tile->shift = (Shift){0};
        look(self, scratch, region, self->side, tile->shift);
    }
    return FALSE;
}

/* What */

/* Takes over the code of row `item` of the scratch. */
static void accept(const EcFollower *self, const Scratch *scratch, gsize item, gsize index)
{
    Tile *tile = &self->tiles[index];
    const gsize n_pixels = scratch->regions.columns;
    const float *region = effcode_matrix_row(scratch->regions, item);
    const float *residual = effcode_matrix_row(scratch->residuals, item);
    const float *codes = effcode_matrix_row(scratch->codes, item);
    tile->energy = measure_energy(region, n_pixels);
    tile->error = measure_energy(residual, n_pixels);
    guint n_active = 0;
    for (gsize k = 0; k < self->size.n_atoms; k++)
        n_active += codes[k] != 0;
    tile->n_active = n_active;
    if (n_active == 0)
        tile->shift = (Shift){0};
    memcpy(effcode_matrix_row(self->codes, index), codes, self->size.n_atoms * sizeof(float));
    memcpy(effcode_matrix_row(self->references, index), region, n_pixels * sizeof(float));
    ec_signal_kernels()->mix(effcode_matrix_row(self->canvases, index),
                             (EcMixTerm[]){{region, 1}, {residual, -1}}, 2, n_pixels);
}

static void redraw(const EcFollower *self, gsize first, gsize count)
{
    const EffcodeLasso *lasso = self->job->lasso;
    g_autofree guint32 *places = g_new(guint32, self->codes.stride);
    g_autofree EcMixTerm *terms = g_new(EcMixTerm, self->codes.columns);
    for (gsize index = first; index < first + count; index++) {
        const float *codes = effcode_matrix_row(self->codes, index);
        const gsize n = ec_fixed_kernels()->list_active(places, codes, self->codes.columns);
        for (gsize i = 0; i < n; i++)
            terms[i] = (EcMixTerm){effcode_matrix_row(lasso->atoms, places[i]),
                                   codes[places[i]] * lasso->scale};
        ec_signal_kernels()->mix(effcode_matrix_row(self->canvases, index), terms, n,
                                 self->canvases.columns);
    }
}

/* A frame */

static void emit(const EcFollower *self, const Scratch *scratch, gsize index, const float *original,
                 EcFollowerTally *tally)
{
    const Tile *tile = &self->tiles[index];
    const gsize size = self->size.size, n = 2 * (gsize)self->size.reach + 1;
    /* A canvas that has moved down is read from further up. */
    const EcTaps down = get_taps((float)self->size.reach - tile->shift.y, n);
    const EcTaps across = get_taps((float)self->size.reach - tile->shift.x, n);
    float *where = effcode_matrix_row(self->job->where, index);
    memset(where, 0, n * n * sizeof(float));
    for (gsize r = 0; r < down.count; r++) {
        for (gsize c = 0; c < across.count; c++)
            where[n * n - 1 - ((down.first + r) * n + across.first + c)] =
                down.weights[r] * across.weights[c];
    }

    float *what = effcode_matrix_row(self->job->what, index);
    const float signal = measure_energy(original, size * size);
    tally->signal += signal;
    if (tile->n_active == 0) {
        memset(what, 0, self->size.n_atoms * sizeof(float));
        tally->error += signal;
        return;
    }
    memcpy(what, effcode_matrix_row(self->codes, index), self->size.n_atoms * sizeof(float));
    const EcCorner canvas = {effcode_matrix_row(self->canvases, index), self->side};
    ec_window_kernels()->interpolate(scratch->patch.data, size, canvas, &down, &across);
    tally->error +=
        ec_window_kernels()->compare(original, size, (EcCorner){scratch->patch.data, size});
    tally->n_active += tile->n_active;
    tally->n_coded++;
}

static void push_span(gpointer data, gsize first, gsize count, guint worker)
{
    const EcFollower *self = data;
    const EcFollowing *job = self->job;
    Scratch *scratch = &self->scratch[worker];
    const guint size = self->size.size;
    const gsize n_columns = effcode_layout_of_tiles(job->frame->layout, size, size, 1).columns;
    const gssize margin = (gssize)(self->area_side - size) / 2;
    EcFollowerTally tally = {0};
    gsize items[EC_SPAN]; /* those that are to be coded */
    gsize n = 0;
    if (job->past == EC_PAST_REDRAWN)
        redraw(self, first, count);
    for (gsize i = 0; i < count; i++) {
        const gsize index = first + i;
        scratch->top = (gssize)(index / n_columns * size) - margin;
        scratch->left = (gssize)(index % n_columns * size) - margin;
        ec_cut_patch(scratch->area.data, job->frame, scratch->top, scratch->left, self->area_side);
        float *original = effcode_matrix_row(scratch->originals, i);
        look(self, scratch, original, size, (Shift){0});
        if (follow(self, scratch, index, effcode_matrix_row(scratch->regions, n))) {
            emit(self, scratch, index, original, &tally);
            tally.n_held += self->tiles[index].n_active > 0;
        } else {
            items[n++] = i;
        }
    }
    ec_lasso_solve(job->lasso, &job->solving, effcode_matrix_rows(scratch->regions, 0, n),
                   effcode_matrix_rows(scratch->codes, 0, n),
                   effcode_matrix_rows(scratch->residuals, 0, n), NULL);
    for (gsize i = 0; i < n; i++) {
        accept(self, scratch, i, first + items[i]);
        emit(self, scratch, first + items[i], effcode_matrix_row(scratch->originals, items[i]),
             &tally);
    }
    self->tallies[first / EC_SPAN] = tally;
}

EcFollowerTally ec_follower_push(EcFollower *self, const EcFollowing *job)
{
    self->job = job;
    ec_workers_run_spans(self->workers, push_span, self, self->n_tiles, EC_SPAN);
    EcFollowerTally sum = {0};
    for (gsize i = 0; i * EC_SPAN < self->n_tiles; i++) {
        sum.signal += self->tallies[i].signal;
        sum.error += self->tallies[i].error;
        sum.n_active += self->tallies[i].n_active;
        sum.n_coded += self->tallies[i].n_coded;
        sum.n_held += self->tallies[i].n_held;
    }
    return sum;
}
