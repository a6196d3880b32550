#include "audio/room/wiener.h"

#include <math.h>
#include <string.h>

#include <effcode/audio-stream.h>

#include "audio/backlog.h"
#include "audio/tiles.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "kernels/variance.h"
#include "transform/fft.h"
#include "transform/window.h"

#define WINDOW 0.064 /* s */

/* What is left of the recent power after half a window: about a room's reverberation. */
#define DECAY 0.9F

/* Frames and bins that one pass and one item of it take. */
#define BATCH 64
#define RUN 128

typedef struct {
    EcStage stage;
    EcWorkers *workers;
    guint rate;
    gsize hop;    /* half the window */
    gsize n_bins; /* a hop's worth, and EC_ROW_STEP to hold the last */
    const EcFft *fft;
    EffcodeMatrix window;
    EffcodeMatrix errors; /* [n_sources, n_bins] */

    EcBacklog held; /* the input from the start of the next frame */
    gsize n_taken;
    gsize n_given;
    gboolean started;        /* the first frame, which begins a hop before the signal, is done */
    EffcodeMatrix recent;    /* [2, n_bins]: `recent` and `last_mic_power` of EcWienerFrame */
    EffcodeMatrix spectra;   /* [BATCH * n_inputs, n_bins][re, im] */
    EffcodeMatrix power;     /* [BATCH * n_inputs, n_bins], with EC_ROW_STEP more on each side */
    EffcodeMatrix mic_power; /* [BATCH, n_bins], the same for the sum of the inputs */
    EffcodeMatrix frames;  /* [(BATCH + 1) * n_sources, window]; the first is from the last pass */
    EffcodeMatrix scratch; /* [workers, n_bins][re, im], which holds a window too */
    gsize n_frames;        /* in this pass */
    EffcodeMatrix out;     /* what it finishes */
} Wiener;

static void analyse(gpointer job, gsize frame, guint worker)
{
    const Wiener *self = job;
    const EffcodeMatrix held = ec_backlog_view(&self->held);
    float *samples = effcode_matrix_row(self->scratch, worker);
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];
    for (gsize input = 0; input < held.rows; input++) {
        const gsize row = frame * held.rows + input;
        ec_row_kernels()->multiply(samples, effcode_matrix_row(held, input) + frame * self->hop,
                                   self->window.data, 2 * self->hop);
        ec_fft_forward(self->fft, samples, effcode_matrix_row(self->spectra, row));
        ec_row_kernels()->power(effcode_matrix_row(self->power, row) + EC_ROW_STEP,
                                effcode_matrix_row(self->spectra, row), self->n_bins);
        terms[input] = (EcMixTerm){effcode_matrix_row(self->spectra, row), 1};
    }
    ec_signal_kernels()->mix(samples, terms, held.rows, 2 * self->n_bins);
    ec_row_kernels()->power(effcode_matrix_row(self->mic_power, frame) + EC_ROW_STEP, samples,
                            self->n_bins);
}

static void estimate(gpointer job, gsize run, G_GNUC_UNUSED guint worker)
{
    const Wiener *self = job;
    const gsize n_inputs = self->held.store.rows;
    const gsize first = run * RUN;
    const gsize count = MIN(RUN, self->n_bins - first);
    const EffcodeMatrix spectra = effcode_matrix_columns(self->spectra, 2 * first, 2 * count);
    const EffcodeMatrix power = effcode_matrix_columns(self->power, EC_ROW_STEP + first, count);

    for (gsize frame = 0; frame < self->n_frames; frame++)
        ec_variance_kernels()->estimate(&(EcWienerFrame){
            effcode_matrix_rows(spectra, frame * n_inputs, n_inputs),
            effcode_matrix_rows(power, frame * n_inputs, n_inputs),
            effcode_matrix_columns(self->errors, first, count), self->recent.data + first, DECAY,
            effcode_matrix_row(self->mic_power, frame) + EC_ROW_STEP + first,
            effcode_matrix_row(self->recent, 1) + first});
}

static void synthesise(gpointer job, gsize frame, G_GNUC_UNUSED guint worker)
{
    const Wiener *self = job;
    for (guint source = 0; source < self->stage.n_outputs; source++) {
        float *samples =
            effcode_matrix_row(self->frames, (frame + 1) * self->stage.n_outputs + source);
        ec_fft_inverse(self->fft,
                       effcode_matrix_row(self->spectra, frame * self->held.store.rows + source),
                       samples);
        ec_row_kernels()->multiply(samples, samples, self->window.data, 2 * self->hop);
    }
}

/* Writes the hop in which `frame` overlaps the one before it, as far as `out` goes. */
static void overlap(gpointer job, gsize frame, G_GNUC_UNUSED guint worker)
{
    const Wiener *self = job;
    const gsize n_sources = self->stage.n_outputs;
    const gsize column = (frame - !self->started) * self->hop;
    if ((frame == 0 && !self->started) || column >= self->out.columns)
        return;
    for (gsize source = 0; source < n_sources; source++) {
        const EcMixTerm terms[] = {
            {effcode_matrix_row(self->frames, frame * n_sources + source) + self->hop, 1},
            {effcode_matrix_row(self->frames, (frame + 1) * n_sources + source), 1}};
        ec_signal_kernels()->mix(effcode_matrix_row(self->out, source) + column, terms, 2,
                                 MIN(self->hop, self->out.columns - column));
    }
}

/* Works through every whole frame that is held. */
static gsize give(Wiener *self, EffcodeMatrix out)
{
    const gsize n_sources = self->stage.n_outputs;
    gsize n_written = 0;
    while (self->held.length >= 2 * self->hop) {
        self->n_frames = MIN(self->held.length / self->hop - 1, BATCH);
        const gsize work = self->n_frames * n_sources * self->hop;
        const gsize n_finished = (self->n_frames - !self->started) * self->hop;
        self->out =
            effcode_matrix_columns(out, n_written, MIN(n_finished, self->n_taken - self->n_given));

        ec_share_if_large(self->workers, analyse, self, self->n_frames, work);
        ec_share_if_large(self->workers, estimate, self, ec_count_tiles(self->n_bins, RUN), work);
        ec_share_if_large(self->workers, synthesise, self, self->n_frames, work);
        ec_share_if_large(self->workers, overlap, self, self->n_frames, work);
        effcode_matrix_copy(
            effcode_matrix_rows(self->frames, 0, n_sources),
            effcode_matrix_rows(self->frames, self->n_frames * n_sources, n_sources));
        ec_backlog_drop(&self->held, self->n_frames * self->hop);
        n_written += self->out.columns;
        self->n_given += self->out.columns;
        self->started = TRUE;
    }
    return n_written;
}

static void take_row(gpointer job, gsize row, G_GNUC_UNUSED guint worker)
{
    const EffcodeMatrix *to_and_from = job;
    effcode_matrix_copy(effcode_matrix_rows(to_and_from[0], row, 1),
                        effcode_matrix_rows(to_and_from[1], row, 1));
}

static void hold_zeros(Wiener *self, gsize n)
{
    const EffcodeMatrix room = ec_backlog_reserve(&self->held, n, self->workers);
    for (gsize row = 0; row < room.rows; row++)
        memset(effcode_matrix_row(room, row), 0, n * sizeof(float));
    self->held.length += n;
}

static gsize process(EcStage *stage, EffcodeMatrix in, EffcodeMatrix out)
{
    Wiener *self = (Wiener *)stage;
    EffcodeMatrix to_and_from[] = {ec_backlog_reserve(&self->held, in.columns, self->workers), in};
    ec_share_if_large(self->workers, take_row, to_and_from, in.rows, in.rows * in.columns);
    self->held.length += in.columns;
    self->n_taken += in.columns;
    return give(self, out);
}

static gsize drain(EcStage *stage, EffcodeMatrix out)
{
    Wiener *self = (Wiener *)stage;
    hold_zeros(self, 2 * self->hop);
    return give(self, out);
}

static void flush(EcStage *stage)
{
    Wiener *self = (Wiener *)stage;
    ec_backlog_drop(&self->held, self->held.length);
    hold_zeros(self, self->hop);
    memset(self->recent.data, 0, self->recent.rows * self->recent.stride * sizeof(float));
    self->n_taken = self->n_given = 0;
    self->started = FALSE;
}

static void imitate(EcStage *stage, const EcStage *other, const guint *places)
{
    const EffcodeMatrix errors = ((Wiener *)stage)->errors;
    memset(errors.data, 0, errors.rows * errors.stride * sizeof(float));
    for (guint source = 0; other != NULL && source < other->n_outputs; source++)
        effcode_matrix_copy(effcode_matrix_rows(errors, places[source], 1),
                            effcode_matrix_rows(((const Wiener *)other)->errors, source, 1));
}

static void free_stage(EcStage *stage)
{
    Wiener *self = (Wiener *)stage;
    EffcodeMatrix *const owned[] = {&self->window, &self->errors,    &self->recent, &self->spectra,
                                    &self->power,  &self->mic_power, &self->frames, &self->scratch};
    for (gsize i = 0; i < G_N_ELEMENTS(owned); i++)
        effcode_matrix_clear(owned[i]);
    ec_backlog_clear(&self->held);
    g_free(self);
}

EcStage *ec_wiener_new(guint n_sources, guint n_inputs, guint rate, EcWorkers *workers)
{
    static const EcStageClass class = {process, drain, flush, free_stage, imitate};
    const gsize hop = ec_fft_near_size(WINDOW / 2 * rate, EC_ROW_STEP);
    const gsize n_bins = hop + EC_ROW_STEP;
    Wiener *self = g_new(Wiener, 1);
    *self = (Wiener){
        .stage = {&class, n_sources, .delay = 2 * hop - 1},
        .workers = workers,
        .rate = rate,
        .hop = hop,
        .n_bins = n_bins,
        .fft = ec_fft_get(2 * hop),
        .window = ec_sine_window_new(2 * hop, 1, 1 / sqrt(2.0 * (double)hop)),
        .errors = effcode_matrix_new(n_sources, n_bins),
        .held = ec_backlog_new(n_inputs, BATCH * hop),
        .recent = effcode_matrix_new(2, n_bins),
        .spectra = effcode_matrix_new((gsize)BATCH * n_inputs, 2 * n_bins),
        .power = effcode_matrix_new((gsize)BATCH * n_inputs, n_bins + 2 * EC_ROW_STEP),
        .mic_power = effcode_matrix_new(BATCH, n_bins + 2 * EC_ROW_STEP),
        .frames = effcode_matrix_new((BATCH + 1) * (gsize)n_sources, 2 * hop),
        .scratch = effcode_matrix_new(ec_workers_count(workers), 2 * n_bins),
    };
    return &self->stage;
}

void ec_wiener_set_errors(EcStage *stage, EffcodeMatrix errors, double band_width)
{
    Wiener *self = (Wiener *)stage;
    const double bands_per_bin = self->rate / (2.0 * (double)self->hop) / band_width;
    for (gsize source = 0; source < self->errors.rows; source++) {
        for (gsize bin = 0; bin < self->n_bins; bin++) {
            const gsize band = MIN((gsize)((double)bin * bands_per_bin), errors.columns - 1);
            effcode_matrix_row(self->errors, source)[bin] =
                errors.columns > 0 ? effcode_matrix_row(errors, source)[band] : 0;
        }
    }
}
