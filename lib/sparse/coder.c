/* The frames to come count as zero, so that one table of lags serves every pair of codes. For each
 * frame the codes of a tile grow older by one, and:
 *
 * 1. The codes of the new frame get their slopes: what the older codes explain, taken off.
 * 2. Every open code adds to its slope the correlation of the frame with the slice over it.
 * 3. The solver revises the open codes. */
#include "sparse/coder.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/pages.h"
#include "kernels/rows.h"
#include "vision/patches.h"

#define LEAST_OPEN 5U

/* In tolerances: the length below which a tile's frame counts as blank, and the error that its
 * correlations may have. */
#define FAINT 2.0F
#define CODER_ERROR 0.5F

typedef struct {
    EcCode *codes; /* in order of place, up to the last age that reaches a pending frame */
    guint n_codes;
    guint room;
    float unit; /* of its slopes; 0 if they are all zero, whatever is stored */
    float peak;
} Tile;

/* One thread's. */
typedef struct {
    EcCoder *coder;
    EcInference *inference;
    EcSpan span;
    EffcodeMatrix pixels;   /* [EC_SPAN, depth] */
    EffcodeMatrix openings; /* [EC_SPAN, width] */
    EcTerm *terms;

    /* The span in hand. */
    gsize first;
    float units[EC_SPAN]; /* new ones; 0 for a tile in which nothing happens */
} Scratch;

struct EcCoder {
    EcWorkers *workers;
    gsize n_tiles;
    guint n_open;
    Tile *tiles;
    gint16 *slopes;   /* [n_tiles, n_open, width] */
    gint16 *history;  /* [n_open, n_tiles, depth]: a ring of the frames */
    float *lengths;   /* [n_open, n_tiles] */
    EcTally *tallies; /* of each span */
    Scratch *scratch;

    guint64 n_frames; /* since the signal began */
    guint n_pending;

    /* The job in hand. */
    const EcCodebook *codebook;
    const EcEffort *effort;
    const EffcodeFeature *frame;
    guint size;
    EcGram gram; /* over the codes that there are yet */
    EffcodeMatrix codes;
    EffcodeMatrix residuals;
};

guint ec_choose_open_frames(guint n_frames)
{
    return n_frames > 1 ? MAX(n_frames + 1, LEAST_OPEN) : 1;
}

gsize ec_coder_measure_tile(const EcCodebook *like)
{
    return sizeof(Tile) + like->size.n_open * (like->width + like->depth) * sizeof(gint16);
}

EcCoder *ec_coder_new(const EcCodebook *like, gsize n_tiles, EcWorkers *workers)
{
    EcCoder *self = g_new0(EcCoder, 1);
    self->workers = workers;
    self->n_tiles = n_tiles;
    self->n_open = like->size.n_open;
    self->tiles = g_new0(Tile, n_tiles);
    self->slopes = (gint16 *)ec_floats_reserve(n_tiles * like->gram.n / 2);
    self->history = (gint16 *)ec_floats_reserve(self->n_open * n_tiles * like->depth / 2);
    self->lengths = g_new0(float, self->n_open *n_tiles);
    self->tallies = g_new(EcTally, n_tiles / EC_SPAN + 1);
    self->scratch = g_new0(Scratch, ec_workers_count(workers));
    for (guint w = 0; w < ec_workers_count(workers); w++) {
        self->scratch[w] = (Scratch){
            .coder = self,
            .inference = ec_inference_new(like->gram.n),
            .span = ec_span_new(like),
            .pixels = effcode_matrix_new(EC_SPAN, like->depth),
            .openings = effcode_matrix_new(EC_SPAN, like->width),
            .terms = g_new(EcTerm, like->size.n_frames * like->width + 1),
        };
    }
    return self;
}

void ec_coder_free(EcCoder *self)
{
    for (guint w = 0; w < ec_workers_count(self->workers); w++) {
        Scratch *scratch = &self->scratch[w];
        ec_inference_free(scratch->inference);
        ec_span_clear(&scratch->span);
        effcode_matrix_clear(&scratch->pixels);
        effcode_matrix_clear(&scratch->openings);
        g_free(scratch->terms);
    }
    for (gsize i = 0; i < self->n_tiles; i++)
        g_free(self->tiles[i].codes);
    g_free(self->scratch);
    g_free(self->tallies);
    g_free(self->lengths);
    g_aligned_free(self->history);
    g_aligned_free(self->slopes);
    g_free(self->tiles);
    g_free(self);
}

void ec_coder_reset(EcCoder *self)
{
    self->n_frames = self->n_pending = 0;
    for (gsize i = 0; i < self->n_tiles; i++)
        self->tiles[i] = (Tile){.codes = self->tiles[i].codes, .room = self->tiles[i].room};
}

/* A tile's past */

/* Where the ring has the first tile of the frame of that age. */
static gsize find_frame(const EcCoder *self, guint age)
{
    return (self->n_frames - 1 - age) % self->n_open * self->n_tiles;
}

static gint16 *get_pixels(const EcCoder *self, gsize entry)
{
    return self->history + entry * self->codebook->depth;
}

static gint16 *get_slopes(const EcCoder *self, gsize tile, gsize age)
{
    return self->slopes + (tile * self->n_open + age) * self->codebook->width;
}

/* The number of the tile's codes that are younger than `age`. */
static gsize count_younger(const EcCoder *self, const Tile *tile, gsize age)
{
    const guint32 place = age * self->codebook->width;
    guint count = 0;
    for (guint i = 0; i < tile->n_codes; i++)
        count += tile->codes[i].place < place;
    return count;
}

/* A new frame */

/* The slopes of all tiles are far more than the caches hold. */
static void prefetch_slopes(const EcCoder *self, gsize tile, gssize age)
{
    for (gsize k = 0; age >= 0 && k < self->codebook->width; k += EC_ALIGNMENT / sizeof(gint16))
        __builtin_prefetch(get_slopes(self, tile, age) + k, 1, 2);
}

/* Returns its length, or 0 if it is too faint to matter. */
static float record_tile(Scratch *scratch, gsize item)
{
    const EcCoder *self = scratch->coder;
    const gsize entry = find_frame(self, 0) + scratch->first + item;
    const float tolerance = self->effort->tolerance * self->effort->lambda;
    gint16 *pixels = get_pixels(self, entry);
    float length = ec_fixed_kernels()->quantise(pixels, effcode_matrix_row(scratch->pixels, item),
                                                self->codebook->size.n_pixels);
    length = self->lengths[entry] = length < G_MAXFLOAT ? length : 0;
    if (length <= FAINT * tolerance)
        return 0;
    ec_span_add(&scratch->span, self->codebook, item, pixels, length, CODER_ERROR * tolerance);
    return length;
}

static void age_codes(const EcCoder *self, Tile *tile)
{
    tile->n_codes = count_younger(self, tile, self->n_open + self->codebook->size.n_frames - 2);
    for (gsize i = 0; i < tile->n_codes; i++)
        tile->codes[i].place += self->codebook->width;
}

/* Gives the codes of the new frame the slopes that they have from the older ones. */
static void explain_away(const Scratch *scratch, const Tile *tile, float *slopes)
{
    const EcCodebook *codebook = scratch->coder->codebook;
    const gsize n_terms = count_younger(scratch->coder, tile, codebook->size.n_frames);
    for (gsize i = 0; i < n_terms; i++)
        scratch->terms[i] =
            (EcTerm){codebook->gram.table + codebook->gram.rows[tile->codes[i].place],
                     tile->codes[i].value * (-1 / EC_GRAM_ONE)};
    memset(slopes, 0, codebook->width * sizeof(float));
    ec_fixed_kernels()->add_fixed(slopes, scratch->terms, n_terms, codebook->width);
}

/* Returns the unit for its new slopes, or 0 if no code can become active. */
static float open_tile(Scratch *scratch, gsize item)
{
    const EcCoder *self = scratch->coder;
    Tile *tile = &self->tiles[scratch->first + item];
    const float length = record_tile(scratch, item);
    age_codes(self, tile);
    if (length == 0 && tile->n_codes == 0)
        return tile->unit = tile->peak = 0;

    prefetch_slopes(self, scratch->first + item, (gssize)self->n_open - 2);
    float *opening = effcode_matrix_row(scratch->openings, item);
    explain_away(scratch, tile, opening);
    const float peak =
        fmaxf(tile->peak, ec_fixed_kernels()->find_peak(opening, self->codebook->width));
    return ec_choose_unit(peak + length, self->effort->lambda);
}

/* Gives the codes of that age the slopes that they had before, and the new frame's share. */
static void renew_slopes(Scratch *scratch, gsize count, guint age)
{
    const EcCoder *self = scratch->coder;
    const gsize width = self->codebook->width;
    const EffcodeMatrix sums = effcode_matrix_rows(scratch->span.sums, 0, count);
    if (age == 0)
        effcode_matrix_copy(sums, effcode_matrix_rows(scratch->openings, 0, count));
    else
        memset(sums.data, 0, count * sums.stride * sizeof(float));
    if (age < self->codebook->size.n_frames)
        ec_span_correlate(&scratch->span, self->codebook, age);

    for (gsize i = 0; i < count; i++) {
        const float unit = scratch->units[i];
        const float old_unit = self->tiles[scratch->first + i].unit;
        gint16 *slopes = get_slopes(self, scratch->first + i, age);
        if (unit == 0)
            continue;
        prefetch_slopes(self, scratch->first + i, (gssize)age - 2);
        ec_fixed_kernels()->blend(
            slopes, (EcTerm){age > 0 && old_unit > 0 ? slopes - width : NULL, old_unit / unit},
            (EcTerm){effcode_matrix_row(sums, i), 1 / unit}, width);
    }
}

static gboolean pose(gpointer job, gsize item, EcProblem *problem)
{
    const Scratch *scratch = job;
    const EcCoder *self = scratch->coder;
    const Tile *tile = &self->tiles[scratch->first + item];
    *problem = (EcProblem){
        .slopes = get_slopes(self, scratch->first + item, 0),
        .lambda = self->effort->lambda,
        .tolerance = self->effort->tolerance,
        .unit = scratch->units[item],
        .codes = tile->codes,
        .n_codes = count_younger(self, tile, self->n_open),
    };
    return problem->unit > 0;
}

static void accept(gpointer job, gsize item, const EcProblem *solved)
{
    const Scratch *scratch = job;
    Tile *tile = &scratch->coder->tiles[scratch->first + item];
    const gsize n_were_open = count_younger(scratch->coder, tile, scratch->coder->n_open);
    const gsize n_closed = tile->n_codes - n_were_open;
    tile->unit = solved->unit;
    tile->peak = solved->peak;
    tile->n_codes = solved->n_codes + n_closed;
    if (tile->n_codes == 0)
        return;
    if (tile->n_codes > tile->room) {
        tile->room = 2 * tile->n_codes;
        tile->codes = g_renew(EcCode, tile->codes, tile->room);
    }
    memmove(tile->codes + solved->n_codes, tile->codes + n_were_open, n_closed * sizeof(EcCode));
    memcpy(tile->codes, solved->codes, solved->n_codes * sizeof(EcCode));
}

static void advance_span(gpointer job, gsize first, gsize count, guint worker)
{
    EcCoder *self = job;
    Scratch *scratch = &self->scratch[worker];
    scratch->first = first;
    ec_cut_tiles(effcode_matrix_rows(scratch->pixels, 0, count), self->frame, self->size,
                 self->size, first);
    ec_span_empty(&scratch->span);
    for (gsize i = 0; i < count; i++)
        scratch->units[i] = open_tile(scratch, i);
    for (guint age = self->gram.n / self->codebook->width; age-- > 0;)
        renew_slopes(scratch, count, age);
    ec_inference_run(scratch->inference, &self->gram, self->effort,
                     &(EcProblems){pose, accept, scratch, count});
}

void ec_coder_push(EcCoder *self, const EcCodebook *codebook, const EcEffort *effort,
                   const EffcodeFeature *frame, guint size)
{
    self->codebook = codebook;
    self->effort = effort;
    self->frame = frame;
    self->size = size;
    self->n_pending++;
    self->n_frames++;
    self->gram = codebook->gram;
    self->gram.n = MIN(self->n_frames, self->n_open) * codebook->width;
    ec_workers_run_spans(self->workers, advance_span, self, self->n_tiles, EC_SPAN);
}

/* A finished frame */

guint ec_coder_count_pending(const EcCoder *self)
{
    return self->n_pending;
}

/* Fills `pixels` with the tile's frame of that age, less what the codes add to it. */
static void compute_residual(const Scratch *scratch, gsize index, guint age, float *pixels)
{
    const EcCoder *self = scratch->coder;
    const EcCodebook *codebook = self->codebook;
    const Tile *tile = &self->tiles[index];
    const gsize entry = find_frame(self, age) + index;
    const guint32 width = codebook->width;
    const gsize end = count_younger(self, tile, age + codebook->size.n_frames);
    gsize n_terms = 0;
    scratch->terms[n_terms++] =
        (EcTerm){get_pixels(self, entry), self->lengths[entry] / EC_FIXED_LENGTH};
    for (gsize i = count_younger(self, tile, age); i < end; i++) {
        const EcCode code = tile->codes[i];
        scratch->terms[n_terms++] =
            (EcTerm){ec_codebook_get_slice(codebook, code.place % width, code.place / width - age),
                     code.value * (-1 / EC_FIXED_LENGTH)};
    }
    memset(pixels, 0, codebook->depth * sizeof(float));
    ec_fixed_kernels()->add_fixed(pixels, scratch->terms, n_terms,
                                  ec_round_up(codebook->size.n_pixels, ec_fixed_kernels()->panel));
}

static void emit_tile(const Scratch *scratch, gsize index, EcTally *tally)
{
    const EcCoder *self = scratch->coder;
    const EcCodebook *codebook = self->codebook;
    const Tile *tile = &self->tiles[index];
    const guint age = self->n_pending - 1;
    const gsize end = count_younger(self, tile, age + 1);
    float *codes = effcode_matrix_row(self->codes, index);
    memset(codes, 0, codebook->size.n_atoms * sizeof(float));
    for (gsize i = count_younger(self, tile, age); i < end; i++) {
        codes[tile->codes[i].place - age * codebook->width] = tile->codes[i].value;
        tally->magnitude += fabsf(tile->codes[i].value);
        tally->n_active++;
    }

    const double length = self->lengths[find_frame(self, age) + index];
    tally->signal += length * length;
    if (tile->n_codes == 0 && self->residuals.data == NULL) {
        tally->error += length * length;
        return;
    }
    float *residual = scratch->pixels.data;
    compute_residual(scratch, index, age, residual);
    tally->error += ec_row_kernels()->dot(residual, residual, codebook->depth);
    if (self->residuals.data != NULL)
        memcpy(effcode_matrix_row(self->residuals, index), residual,
               codebook->size.n_pixels * sizeof(float));
}

static void emit_span(gpointer job, gsize first, gsize count, guint worker)
{
    const EcCoder *self = job;
    EcTally tally = {0};
    for (gsize i = first; i < first + count; i++)
        emit_tile(&self->scratch[worker], i, &tally);
    self->tallies[first / EC_SPAN] = tally;
}

EcTally ec_coder_pull(EcCoder *self, const EcCodebook *codebook, EffcodeMatrix codes,
                      EffcodeMatrix residuals)
{
    self->codebook = codebook;
    self->codes = codes;
    self->residuals = residuals;
    ec_workers_run_spans(self->workers, emit_span, self, self->n_tiles, EC_SPAN);
    self->n_pending--;
    return ec_add_tallies(self->tallies, (self->n_tiles + EC_SPAN - 1) / EC_SPAN);
}
