/* Both signals are flattened, so that only their phases remain. Each block of the first is then
 * correlated with the second at every lag within reach. Drift moves the peak from block to block,
 * so the blocks' correlations are added as energies, in cells of some lags. Waveforms agree only
 * where the sound is the same one: a like rhythm or the same voice makes no peak. */
#include "audio/sync/lag.h"

#include <math.h>
#include <string.h>

#include "audio/sync/tap.h"
#include "core/memory.h"
#include "kernels/drift.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "transform/fft.h"
#include "transform/window.h"

/* Hz. Speech is strongest under half of this, and least blurred there by drift. */
#define RATE 4000

/* These are in samples; the times are at RATE. */
#define FRAME ((gsize)256)   /* 64 ms, for flattening */
#define BLOCK ((gsize)16384) /* 4 s, in which 100 ppm come to 0.4 ms */
#define CELL ((gsize)16)     /* 4 ms */

#define BLOCK_CELLS (BLOCK / CELL)
#define SPECTRUM (2 * BLOCK + EC_SPECTRUM_STEP) /* floats, for two blocks */

/* Blocks of the first recording that are judged together: a minute. */
#define WINDOW ((gsize)16)

/* A peak is measured against this many cells to each side: a second. */
#define SURROUNDINGS 256

/* The least height of a peak above its surroundings, as a multiple of them. */
#define EVIDENT 3.0

/* Seconds. Less can agree by chance. */
#define LEAST_OVERLAP 1.0

/* The power of a bin that is 140 dB under full scale. Less is not raised. */
#define SILENCE 1e-12F

/* One recording's part of a window. */
typedef struct {
    EcTap *tap;
    gsize n_blocks;
    EffcodeMatrix samples; /* [1, n_blocks * BLOCK] */
    EffcodeMatrix flat;    /* the same */
    EffcodeMatrix spectra; /* [n_blocks, SPECTRUM] */
    gboolean *sounds;      /* [n_blocks]: whether that spectrum is there */
} Side;

typedef struct {
    EcWorkers *workers;
    Side first;  /* each spectrum is the conjugate of one block's */
    Side second; /* each is of a block and the next; it starts `reach` blocks before the first */
    gsize reach;
    EffcodeMatrix taper;    /* [1, FRAME] */
    EffcodeMatrix scratch;  /* [2 * workers, SPECTRUM] */
    EffcodeMatrix energies; /* [first's blocks, 2 * reach * BLOCK_CELLS] */
} Search;

static gboolean side_init(Side *self, const EcSurvey *survey, double offset, guint rate,
                          gsize n_blocks, GError **error)
{
    *self = (Side){
        .tap = ec_tap_new(survey->recording, survey->channel, (EffcodeClock){.offset = offset},
                          rate, error),
        .n_blocks = n_blocks,
        .samples = effcode_matrix_new(1, n_blocks * BLOCK),
        .flat = effcode_matrix_new(1, n_blocks * BLOCK),
        .spectra = effcode_matrix_new(n_blocks, SPECTRUM),
        .sounds = g_new0(gboolean, n_blocks),
    };
    return self->tap != NULL;
}

static void side_clear(Side *self)
{
    g_clear_pointer(&self->tap, ec_tap_free);
    effcode_matrix_clear(&self->samples);
    effcode_matrix_clear(&self->flat);
    effcode_matrix_clear(&self->spectra);
    g_free(self->sounds);
}

static void search_clear(Search *self)
{
    side_clear(&self->first);
    side_clear(&self->second);
    effcode_matrix_clear(&self->taper);
    effcode_matrix_clear(&self->scratch);
    effcode_matrix_clear(&self->energies);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static gboolean advance(Side *self, gsize n_blocks, GError **error)
{
    const gsize n_kept = (self->n_blocks - n_blocks) * BLOCK;
    memmove(self->samples.data, self->samples.data + n_blocks * BLOCK, n_kept * sizeof(float));
    return ec_tap_read(self->tap, self->samples.data + n_kept, n_blocks * BLOCK, error);
}

static float *get_scratch(const Search *self, guint worker, guint which)
{
    return effcode_matrix_row(self->scratch, 2 * worker + which);
}

/* The items of a loop are the first's blocks and then the second's. */
static Side *find_side(Search *self, gsize *item)
{
    if (*item < self->first.n_blocks)
        return &self->first;
    *item -= self->first.n_blocks;
    return &self->second;
}

/* The phase transform. Frames stay within the block, which costs a dip of 32 ms at each end. */
static void flatten_block(gpointer job, gsize block, guint worker)
{
    Search *self = job;
    const Side *side = find_side(self, &block);
    const EcRowKernels *rows = ec_row_kernels();
    const EcFft *fft = ec_fft_get(FRAME);
    const float *from = side->samples.data + block * BLOCK;
    float *to = side->flat.data + block * BLOCK;
    float *frame = get_scratch(self, worker, 0);
    float *spectrum = get_scratch(self, worker, 1);

    memset(to, 0, BLOCK * sizeof(float));
    side->sounds[block] = rows->dot(from, from, BLOCK) > SILENCE;
    for (gsize t = 0; side->sounds[block] && t + FRAME <= BLOCK; t += FRAME / 2) {
        rows->multiply(frame, from + t, self->taper.data, FRAME);
        ec_fft_forward(fft, frame, spectrum);
        ec_drift_kernels()->flatten(spectrum, SILENCE, FRAME / 2);
        spectrum[0] = spectrum[FRAME] = 0;
        ec_fft_inverse(fft, spectrum, frame);
        rows->add_product(to + t, frame, self->taper.data, FRAME);
    }
}

static gboolean segment_sounds(const Side *second, gsize block)
{
    return block + 1 < second->n_blocks && (second->sounds[block] || second->sounds[block + 1]);
}

static void transform_block(gpointer job, gsize block, guint worker)
{
    Search *self = job;
    const Side *side = find_side(self, &block);
    const EcFft *fft = ec_fft_get(2 * BLOCK);
    const float *from = side->flat.data + block * BLOCK;
    float *spectrum = effcode_matrix_row(side->spectra, block);
    if (side == &self->second) {
        if (segment_sounds(side, block))
            ec_fft_forward(fft, from, spectrum);
        return;
    }
    float *padded = get_scratch(self, worker, 0);
    for (gsize t = 0; t < BLOCK; t++) {
        padded[t] = from[t] / (float)(BLOCK * BLOCK);
        padded[BLOCK + t] = 0;
    }
    ec_fft_forward(fft, padded, spectrum);
    for (gsize bin = 0; bin <= BLOCK; bin++)
        spectrum[2 * bin + 1] *= -1;
}

/* Covers a block of lags, from `shift` blocks on. */
static void correlate(gpointer job, gsize shift, guint worker)
{
    const Search *self = job;
    const EcRowKernels *rows = ec_row_kernels();
    float *product = get_scratch(self, worker, 0);
    float *correlation = get_scratch(self, worker, 1);
    for (gsize block = 0; block < self->first.n_blocks; block++) {
        float *cells = effcode_matrix_row(self->energies, block) + shift * BLOCK_CELLS;
        memset(cells, 0, BLOCK_CELLS * sizeof(float));
        if (!self->first.sounds[block] || !segment_sounds(&self->second, block + shift))
            continue;
        const EcSpectrumTerm term = {effcode_matrix_row(self->second.spectra, block + shift),
                                     effcode_matrix_row(self->first.spectra, block)};
        ec_signal_kernels()->multiply_spectra(product, &term, 1, SPECTRUM);
        ec_fft_inverse(ec_fft_get(2 * BLOCK), product, correlation);
        for (gsize cell = 0; cell < BLOCK_CELLS; cell++)
            cells[cell] = rows->dot(correlation + cell * CELL, correlation + cell * CELL, CELL);
    }
}

/* Gives the height of the highest peak of two cells, and the second of them. Where the recordings
 * overlap less, fewer blocks add up and chance does more, so a peak must be higher in proportion to
 * the root of that. */
static double find_peak(EffcodeMatrix energies, gsize *peak)
{
    const gsize n = energies.columns;
    g_autofree double *sums = g_new0(double, n + 1); /* of all the cells before each */
    for (gsize cell = 0; cell < n; cell++) {
        sums[cell + 1] = sums[cell];
        for (gsize block = 0; block < energies.rows; block++)
            sums[cell + 1] += effcode_matrix_row(energies, block)[cell];
    }
    double fullest = 0;
    for (gsize cell = SURROUNDINGS; cell + SURROUNDINGS <= n; cell++)
        fullest = MAX(fullest, sums[cell + SURROUNDINGS] - sums[cell - SURROUNDINGS]);

    double highest = 0;
    for (gsize cell = SURROUNDINGS; cell + SURROUNDINGS <= n && fullest > 0; cell++) {
        const double around = sums[cell + SURROUNDINGS] - sums[cell - SURROUNDINGS];
        const double here = (sums[cell + 1] - sums[cell - 1]) * SURROUNDINGS;
        const double height = (here - around) / sqrt(MAX(around, fullest / 100) * fullest);
        if (height > highest) {
            highest = height;
            *peak = cell;
        }
    }
    return highest;
}

/* `start` is the window's, in seconds. */
static EcLag judge_window(Search *self, double start, guint rate)
{
    const gsize n_blocks = self->first.n_blocks + self->second.n_blocks;
    ec_workers_run(self->workers, flatten_block, self, n_blocks);
    ec_workers_run(self->workers, transform_block, self, n_blocks);
    ec_workers_run(self->workers, correlate, self, 2 * self->reach);

    gsize peak = 1;
    const double height = find_peak(self->energies, &peak);
    gsize best = 0;
    float most = 0;
    for (gsize block = 0; block < self->energies.rows; block++) {
        const float *cells = effcode_matrix_row(self->energies, block) + peak - 1;
        if (cells[0] + cells[1] > most) {
            most = cells[0] + cells[1];
            best = block;
        }
    }
    g_debug("From %.0f s, the peak of the correlation has a height of %.2f", start, height);
    return (EcLag){
        .found = height > EVIDENT,
        .offset = ((double)(self->reach * BLOCK) - (double)(peak * CELL)) / rate,
        .time = start + ((double)best + 0.5) * BLOCK / rate,
    };
}

gboolean ec_lag_find(EcLag *lag, const EcSurvey *first, const EcSurvey *second, EcWorkers *workers,
                     GError **error)
{
    const guint rate = MIN(RATE, MIN(first->recording->rate, second->recording->rate));
    const double block = (double)BLOCK / rate;
    const double durations[] = {ec_survey_duration(first), ec_survey_duration(second)};
    const double furthest = MIN(EFFCODE_MAX_OFFSET, MAX(durations[0], durations[1]));
    const double end = MIN(durations[0], durations[1] + furthest);
    const gsize window = MIN(WINDOW, (gsize)(end / block) + 1);

    g_auto(Search) self = {
        .workers = workers,
        .reach = (gsize)ceil(furthest / block + (double)(SURROUNDINGS * CELL) / BLOCK),
        .taper = ec_sine_window_new(FRAME, 1, 1),
        .scratch = effcode_matrix_new((gsize)2 * ec_workers_count(workers), SPECTRUM),
    };
    self.energies = effcode_matrix_new(window, 2 * self.reach * BLOCK_CELLS);
    if (!side_init(&self.first, first, 0, rate, window, error) ||
        !side_init(&self.second, second, (double)self.reach * block, rate, window + 2 * self.reach,
                   error) ||
        !advance(&self.second, 2 * self.reach, error))
        return FALSE;

    *lag = (EcLag){0};
    for (gsize done = 0; (double)done * block < end && !lag->found; done += window) {
        if (!advance(&self.first, window, error) || !advance(&self.second, window, error))
            return FALSE;
        *lag = judge_window(&self, (double)done * block, rate);
        const double overlap = MIN(durations[0], lag->offset + durations[1]) - MAX(lag->offset, 0);
        lag->found = lag->found && overlap >= LEAST_OVERLAP;
    }
    return TRUE;
}
