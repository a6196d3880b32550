/* For each frame, the codes of a tile grow older by one:
 *
 * 1. The codes that open get their slopes: the correlation of their atoms with the frames so far,
 *    less what the Gram table says that older codes explain.
 * 2. Open codes whose atoms reach the new frame add its residual's correlation to their slopes.
 * 3. The solver revises the open codes. */
#include "sparse/coder.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/pages.h"
#include "kernels/signal.h"
#include "vision/patches.h"

/* Tiles at a time: they share each pass over the atoms, and fit in the first-level cache. */
#define SPAN 48

/* A tile's frame that is shorter than this times lambda counts as blank. */
#define FAINT 0.4F

/* Past the end of the signal its last frame is taken to fade by this, each frame. */
#define FADING 0.8F

typedef struct {
    EcCode *codes; /* in order of place, whose age counts from the first */
    guint n_codes;
    guint room;
    float unit; /* of its slopes; 0 if they are all zero, whatever is stored */
    float peak;
} Tile;

/* One thread's. */
typedef struct {
    EcInference *inference;
    EffcodeMatrix pixels; /* [SPAN, depth] */
    EffcodeMatrix news;   /* [SPAN, n_growing * width]: what the frame adds to the slopes */
    gint16 *residuals;    /* [SPAN, depth] */
    EcTerm *terms;
    gboolean has_news[SPAN];

    EcCoder *coder;
    gsize first; /* of the span in hand */
} Scratch;

struct EcCoder {
    EcWorkers *workers;
    EcWindow window;
    gsize n_tiles;
    guint n_growing; /* open ages whose atoms reach the newest frame */
    Tile *tiles;
    gint16 *slopes;   /* [n_tiles, gram.n] */
    gint16 *history;  /* [last_age + 1, n_tiles, depth]: a ring of the frames */
    float *lengths;   /* [last_age + 1, n_tiles] */
    EcTally *tallies; /* of each span */
    Scratch *scratch;

    guint64 n_frames; /* since the signal began, with those past its end */
    guint n_past_end;
    guint n_pending;

    /* The job in hand. */
    const EcCodebook *codebook;
    const EcEffort *effort;
    const EffcodeFeature *frame; /* NULL past the end */
    guint size;
    EcGram gram; /* over the codes that there are yet */
    EffcodeMatrix codes;
    EffcodeMatrix residuals;
};

EcCoder *ec_coder_new(const EcCodebook *like, gsize n_tiles, EcWorkers *workers)
{
    EcCoder *self = g_new0(EcCoder, 1);
    const EcWindow window = like->window;
    self->workers = workers;
    self->window = window;
    self->n_tiles = n_tiles;
    self->n_growing = MIN(window.last_age + 1, window.n_frames) - window.first_age;
    self->tiles = g_new0(Tile, n_tiles);
    self->slopes = (gint16 *)ec_floats_reserve(n_tiles * like->gram.n / 2);
    self->history = (gint16 *)ec_floats_reserve((window.last_age + 1) * n_tiles * like->depth / 2);
    self->lengths = g_new0(float, (window.last_age + 1) * n_tiles);
    self->tallies = g_new(EcTally, n_tiles / SPAN + 1);
    self->scratch = g_new0(Scratch, ec_workers_count(workers));
    for (guint w = 0; w < ec_workers_count(workers); w++) {
        self->scratch[w] = (Scratch){
            .inference = ec_inference_new(like->gram.n),
            .pixels = effcode_matrix_new(SPAN, like->depth),
            .news = effcode_matrix_new(SPAN, self->n_growing * like->width),
            .residuals = (gint16 *)ec_floats_new(SPAN * like->depth / 2),
            .terms = g_new(EcTerm, window.n_frames * like->width + 1),
            .coder = self,
        };
    }
    return self;
}

void ec_coder_free(EcCoder *self)
{
    for (guint w = 0; w < ec_workers_count(self->workers); w++) {
        Scratch *scratch = &self->scratch[w];
        ec_inference_free(scratch->inference);
        effcode_matrix_clear(&scratch->pixels);
        effcode_matrix_clear(&scratch->news);
        g_aligned_free(scratch->residuals);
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

/* A tile's past */

/* Where the ring has the first tile of the frame of that age. */
static gsize find_frame(const EcCoder *self, guint age)
{
    return (self->n_frames - 1 - age) % (self->window.last_age + 1) * self->n_tiles;
}

static gint16 *get_pixels(const EcCoder *self, gsize entry)
{
    return self->history + entry * self->codebook->depth;
}

/* The number of the tile's codes that come before `place`. */
static gsize count_before(const Tile *tile, gsize place)
{
    gsize count = 0;
    for (gsize i = 0; i < tile->n_codes; i++)
        count += tile->codes[i].place < place;
    return count;
}

/* pixels = the tile's frame of that age, less `gain` times what its codes add to it. */
static void subtract_codes(const Scratch *scratch, gsize index, guint age, float gain,
                           float *pixels)
{
    const EcCoder *self = scratch->coder;
    const EcCodebook *codebook = self->codebook;
    const Tile *tile = &self->tiles[index];
    const gsize entry = find_frame(self, age) + index;
    const guint32 width = codebook->width;
    gsize n_terms = 0;
    scratch->terms[n_terms++] =
        (EcTerm){get_pixels(self, entry), self->lengths[entry] / EC_FIXED_LENGTH};
    for (gsize i = 0; i < tile->n_codes; i++) {
        const EcCode code = tile->codes[i];
        const guint frame = code.place / width + self->window.first_age - age;
        if (frame < self->window.n_frames)
            scratch->terms[n_terms++] =
                (EcTerm){ec_codebook_get_slice(codebook, code.place % width, frame),
                         code.value * (-gain / EC_FIXED_LENGTH)};
    }
    memset(pixels, 0, codebook->depth * sizeof(float));
    ec_fixed_kernels()->add_fixed(pixels, scratch->terms, n_terms,
                                  ec_round_up(codebook->n_pixels, ec_fixed_kernels()->panel));
}

/* A new frame */

static void record_frame(const Scratch *scratch, gsize count)
{
    const EcCoder *self = scratch->coder;
    const gsize newest = find_frame(self, 0) + scratch->first;
    if (self->frame == NULL) {
        const gsize before = find_frame(self, 1) + scratch->first;
        memcpy(get_pixels(self, newest), get_pixels(self, before),
               count * self->codebook->depth * sizeof(gint16));
        for (gsize i = 0; i < count; i++)
            self->lengths[newest + i] = FADING * self->lengths[before + i];
        return;
    }
    ec_cut_tiles(effcode_matrix_rows(scratch->pixels, 0, count), self->frame, self->size,
                 self->size, scratch->first);
    for (gsize i = 0; i < count; i++) {
        const float length = ec_fixed_kernels()->quantise(get_pixels(self, newest + i),
                                                          effcode_matrix_row(scratch->pixels, i),
                                                          self->codebook->n_pixels);
        self->lengths[newest + i] = length < EC_LARGEST_SAMPLE ? length : 0;
    }
}

/* Codes are kept while their atoms reach a frame that has not been pulled. */
static void age_codes(const EcCoder *self, Tile *tile)
{
    const gsize width = self->codebook->width;
    const gsize n_ages = ec_window_count_open(self->window) + self->window.n_frames - 1;
    tile->n_codes = count_before(tile, (n_ages - 1) * width);
    for (gsize i = 0; i < tile->n_codes; i++)
        tile->codes[i].place += width;
}

static void correlate_opening(Scratch *scratch, gsize count)
{
    const EcCoder *self = scratch->coder;
    for (guint frame = 0; frame <= self->window.first_age; frame++) {
        const gsize entry = find_frame(self, self->window.first_age - frame) + scratch->first;
        EcFixedRow rows[SPAN];
        gsize n_rows = 0;
        for (gsize i = 0; i < count; i++) {
            if (self->lengths[entry + i] <= FAINT * self->effort->lambda)
                continue;
            rows[n_rows++] = ec_fixed_row(get_pixels(self, entry + i), self->lengths[entry + i],
                                          effcode_matrix_row(scratch->news, i));
            scratch->has_news[i] = TRUE;
        }
        ec_codebook_correlate(self->codebook, frame, rows, n_rows);
    }
}

/* The slopes have counted the new frame as zero, with the weight `foresight`. */
static void correlate_growing(Scratch *scratch, gsize count)
{
    const EcCoder *self = scratch->coder;
    const EcCodebook *codebook = self->codebook;
    EcFixedRow rows[SPAN];
    gsize n_rows = 0;
    for (gsize i = 0; i < count; i++) {
        gint16 *residual = scratch->residuals + i * codebook->depth;
        subtract_codes(scratch, scratch->first + i, 0, 1 - codebook->foresight,
                       scratch->pixels.data);
        const float length =
            ec_fixed_kernels()->quantise(residual, scratch->pixels.data, codebook->n_pixels);
        if (length > FAINT * self->effort->lambda) {
            rows[n_rows++] = ec_fixed_row(residual, length, effcode_matrix_row(scratch->news, i));
            scratch->has_news[i] = TRUE;
        }
    }
    for (guint age = 1; age < self->n_growing; age++) {
        for (gsize r = 0; r < n_rows; r++)
            rows[r].sums += codebook->width;
        ec_codebook_correlate(codebook, self->window.first_age + age, rows, n_rows);
    }
}

/* Takes what older codes explain off the slopes of those that open. */
static void explain_away(const Scratch *scratch, const Tile *tile, float *slopes)
{
    const EcCodebook *codebook = scratch->coder->codebook;
    const gsize n_terms = count_before(tile, codebook->window.n_frames * codebook->width);
    for (gsize i = 0; i < n_terms; i++)
        scratch->terms[i] =
            (EcTerm){codebook->gram.table + codebook->gram.rows[tile->codes[i].place],
                     tile->codes[i].value * (-1 / EC_GRAM_ONE)};
    ec_fixed_kernels()->add_fixed(slopes, scratch->terms, n_terms, codebook->width);
}

static gboolean pose(gpointer job, gsize item, EcProblem *problem)
{
    const Scratch *scratch = job;
    const EcCoder *self = scratch->coder;
    const EcFixedKernels *kernels = ec_fixed_kernels();
    const gsize width = self->codebook->width;
    Tile *tile = &self->tiles[scratch->first + item];
    if (!scratch->has_news[item] && tile->n_codes == 0) {
        tile->unit = tile->peak = 0;
        return FALSE;
    }
    float *news = effcode_matrix_row(scratch->news, item);
    explain_away(scratch, tile, news);
    const float peak = tile->peak + kernels->find_peak(news, scratch->news.columns);
    const float unit = ec_choose_unit(peak, self->effort->lambda);

    gint16 *slopes = self->slopes + (scratch->first + item) * self->codebook->gram.n;
    for (gsize age = self->gram.n / width; age-- > 0;) {
        const gint16 *before = age > 0 && tile->unit > 0 ? slopes + (age - 1) * width : NULL;
        kernels->blend(slopes + age * width, (EcTerm){before, tile->unit / unit},
                       (EcTerm){age < self->n_growing ? news + age * width : NULL, 1 / unit},
                       width);
    }
    *problem = (EcProblem){.slopes = slopes,
                           .lambda = self->effort->lambda,
                           .unit = unit,
                           .codes = tile->codes,
                           .n_codes = count_before(tile, self->gram.n)};
    return TRUE;
}

static void accept(gpointer job, gsize item, const EcProblem *solved)
{
    const Scratch *scratch = job;
    Tile *tile = &scratch->coder->tiles[scratch->first + item];
    const gsize n_were_open = count_before(tile, scratch->coder->gram.n);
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
    record_frame(scratch, count);
    if (self->gram.n == 0)
        return;
    for (gsize i = 0; i < count; i++) {
        age_codes(self, &self->tiles[first + i]);
        scratch->has_news[i] = FALSE;
    }
    memset(scratch->news.data, 0, count * scratch->news.stride * sizeof(float));
    correlate_opening(scratch, count);
    if (self->n_growing > 1)
        correlate_growing(scratch, count);
    ec_inference_run(scratch->inference, &self->gram, self->effort,
                     &(EcProblems){pose, accept, scratch, count});
}

static void advance(EcCoder *self, const EffcodeFeature *frame)
{
    const EcWindow window = self->window;
    self->frame = frame;
    self->n_frames++;
    self->gram = self->codebook->gram;
    self->gram.n =
        (CLAMP(self->n_frames, window.first_age, window.last_age + 1) - window.first_age) *
        self->codebook->width;
    ec_workers_run_spans(self->workers, advance_span, self, self->n_tiles, SPAN);
}

void ec_coder_push(EcCoder *self, const EcCodebook *codebook, const EcEffort *effort,
                   const EffcodeFeature *frame, guint size)
{
    self->codebook = codebook;
    self->effort = effort;
    self->size = size;
    self->n_pending++;
    advance(self, frame);
}

/* A finished frame */

guint ec_coder_count_pending(const EcCoder *self)
{
    return self->n_pending;
}

static guint get_oldest_age(const EcCoder *self)
{
    return self->n_pending + self->n_past_end - 1;
}

static void emit_tile(const Scratch *scratch, gsize index, EcTally *tally)
{
    const EcCoder *self = scratch->coder;
    const EcCodebook *codebook = self->codebook;
    const Tile *tile = &self->tiles[index];
    const guint age = get_oldest_age(self);
    const gsize start = (age - self->window.first_age) * codebook->width;
    float *codes = effcode_matrix_row(self->codes, index);
    memset(codes, 0, codebook->n_atoms * sizeof(float));
    for (gsize i = count_before(tile, start);
         i < tile->n_codes && tile->codes[i].place < start + codebook->width; i++) {
        codes[tile->codes[i].place - start] = tile->codes[i].value;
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
    subtract_codes(scratch, index, age, 1, residual);
    tally->error += ec_signal_kernels()->measure(residual, codebook->depth).mean_square *
                    (double)codebook->depth;
    if (self->residuals.data != NULL)
        memcpy(effcode_matrix_row(self->residuals, index), residual,
               codebook->n_pixels * sizeof(float));
}

static void emit_span(gpointer job, gsize first, gsize count, guint worker)
{
    const EcCoder *self = job;
    EcTally tally = {0};
    for (gsize i = first; i < first + count; i++)
        emit_tile(&self->scratch[worker], i, &tally);
    self->tallies[first / SPAN] = tally;
}

EcTally ec_coder_pull(EcCoder *self, const EcCodebook *codebook, const EcEffort *effort,
                      EffcodeMatrix codes, EffcodeMatrix residuals)
{
    self->codebook = codebook;
    self->effort = effort;
    self->codes = codes;
    self->residuals = residuals;
    for (;
         self->n_past_end < self->window.first_age && get_oldest_age(self) < self->window.last_age;
         self->n_past_end++)
        advance(self, NULL);
    ec_workers_run_spans(self->workers, emit_span, self, self->n_tiles, SPAN);
    self->n_pending--;

    return ec_add_tallies(self->tallies, (self->n_tiles + SPAN - 1) / SPAN);
}

void ec_coder_reset(EcCoder *self)
{
    self->n_frames = self->n_past_end = self->n_pending = 0;
    for (gsize i = 0; i < self->n_tiles; i++)
        self->tiles[i] = (Tile){.codes = self->tiles[i].codes, .room = self->tiles[i].room};
}
