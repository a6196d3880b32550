#include "audio/room/treble.h"

#include <math.h>
#include <string.h>

#include <effcode/audio-stream.h>

#include "audio/room/rates.h"
#include "kernels/signal.h"

/* Shares of the learned band: where the treble begins, and the part that guides it. */
#define EDGE 0.94
#define GUIDE_LOW 0.6
#define GUIDE_HIGH 0.85

/* Seconds: over which the guide's power is averaged, and in which steering sets in or ends. */
#define SMOOTHING 0.006
#define FADE 0.05

/* How strong a talker is at another's microphone. */
#define BLEED 0.1F

/* Hz. The filters' cost grows with the square of the rate, and no voice needs more. */
#define HIGHEST_RATE 192000

#define BLOCK 512
#define NO_MIC G_MAXUINT
#define TINY 1e-30F

enum {
    HIGH_PASS,
    BAND_PASS,
    N_FILTERS
};

enum {
    SUM,
    RIVALS,
    N_SCRATCH_ROWS
};

typedef struct {
    EcStage stage;
    guint mics[EFFCODE_MAX_CHANNELS];
    float smoothing; /* per frame */
    float fade_step;
    EffcodeMatrix taps; /* [N_FILTERS, 2 * delay + 1] */
    EcMixTerm *terms;   /* one for each tap */

    EffcodeMatrix held; /* [n_sources, 2 * delay + BLOCK]: the past, and then a block of input */
    gsize n_early;      /* frames still to come that lie before the signal */
    float last_powers[EFFCODE_MAX_CHANNELS];
    float depths[EFFCODE_MAX_CHANNELS]; /* from 0, as it is, to 1, steered */

    EffcodeMatrix trebles; /* [n_sources, BLOCK] */
    EffcodeMatrix powers;  /* of the guides; the same shape */
    EffcodeMatrix scratch; /* [N_SCRATCH_ROWS, BLOCK] */
} Treble;

static void filter(const Treble *self, float *to, gsize kind, guint source, gsize n)
{
    for (gsize tap = 0; tap < self->taps.columns; tap++)
        self->terms[tap] = (EcMixTerm){effcode_matrix_row(self->held, source) + tap,
                                       effcode_matrix_row(self->taps, kind)[tap]};
    ec_signal_kernels()->mix(to, self->terms, self->taps.columns, n);
}

static void analyse(Treble *self, guint source, gsize n)
{
    float *powers = effcode_matrix_row(self->powers, source);
    const float smoothing = self->smoothing;
    float power = self->last_powers[source];

    filter(self, effcode_matrix_row(self->trebles, source), HIGH_PASS, source, n);
    filter(self, powers, BAND_PASS, source, n);
    for (gsize t = 0; t < n; t++)
        powers[t] = power = (1 - smoothing) * power + (smoothing * powers[t] * powers[t] + TINY);
    self->last_powers[source] = power;
}

/* Sums rows: those of the sources at this one's microphone, and the others times `gain`. */
static const float *gather(const Treble *self, gsize row, EffcodeMatrix from, guint source,
                           float gain, gsize n)
{
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];
    for (guint other = 0; other < from.rows; other++)
        terms[other] = (EcMixTerm){effcode_matrix_row(from, other),
                                   self->mics[other] == self->mics[source] ? 1 : gain};
    ec_signal_kernels()->mix(effcode_matrix_row(self->scratch, row), terms, from.rows, n);
    return effcode_matrix_row(self->scratch, row);
}

/* Adds the source's part of the treble to `out`, less the part that it came with. */
static void steer(Treble *self, guint source, float *out, gsize first, gsize n)
{
    const float *sum = gather(self, SUM, self->trebles, source, 0, n);
    const float *rivals = gather(self, RIVALS, self->powers, source, BLEED, n);
    const float *treble = effcode_matrix_row(self->trebles, source);
    const float *power = effcode_matrix_row(self->powers, source);
    const float target = self->mics[source] != NO_MIC ? 1 : 0;
    const float step = target > 0 ? self->fade_step : -self->fade_step;
    float depth = self->depths[source];

    for (gsize t = first; t < n; t++) {
        if (depth != target)
            depth = CLAMP(depth + step, 0, 1);
        out[t - first] += depth * (power[t] / rivals[t] * sum[t] - treble[t]);
    }
    self->depths[source] = depth;
}

/* Works on the `n` frames that follow the past in `held`. Returns how many it wrote. */
static gsize process_block(Treble *self, gsize n, EffcodeMatrix out)
{
    const gsize delay = self->stage.delay;
    const gsize first = MIN(self->n_early, n);

    for (guint source = 0; source < out.rows; source++)
        analyse(self, source, n);
    for (guint source = 0; source < out.rows; source++) {
        float *held = effcode_matrix_row(self->held, source);
        memcpy(effcode_matrix_row(out, source), held + delay + first, (n - first) * sizeof(float));
        steer(self, source, effcode_matrix_row(out, source), first, n);
        memmove(held, held + n, 2 * delay * sizeof(float));
    }
    self->n_early -= first;
    return n - first;
}

static gsize process(EcStage *stage, EffcodeMatrix in, EffcodeMatrix out)
{
    Treble *self = (Treble *)stage;
    gsize n_written = 0;
    for (gsize first = 0; first < in.columns; first += BLOCK) {
        const gsize n = MIN(BLOCK, in.columns - first);
        effcode_matrix_copy(effcode_matrix_columns(self->held, 2 * stage->delay, n),
                            effcode_matrix_columns(in, first, n));
        n_written += process_block(self, n, effcode_matrix_columns(out, n_written, n));
    }
    return n_written;
}

/* At the highest rate the delay is still under a block. */
static gsize drain(EcStage *stage, EffcodeMatrix out)
{
    Treble *self = (Treble *)stage;
    for (guint source = 0; source < stage->n_outputs; source++)
        memset(effcode_matrix_row(self->held, source) + 2 * stage->delay, 0,
               stage->delay * sizeof(float));
    return process_block(self, stage->delay, out);
}

static void flush(EcStage *stage)
{
    Treble *self = (Treble *)stage;
    memset(self->held.data, 0, self->held.rows * self->held.stride * sizeof(float));
    memset(self->last_powers, 0, sizeof self->last_powers);
    memset(self->depths, 0, sizeof self->depths);
    self->n_early = stage->delay;
}

static void imitate(EcStage *stage, const EcStage *other, const guint *places)
{
    ec_treble_set_mics(stage, NULL);
    for (guint source = 0; other != NULL && source < other->n_outputs; source++)
        ((Treble *)stage)->mics[places[source]] = ((const Treble *)other)->mics[source];
}

static void free_stage(EcStage *stage)
{
    Treble *self = (Treble *)stage;
    EffcodeMatrix *const owned[] = {&self->taps, &self->held, &self->trebles, &self->powers,
                                    &self->scratch};
    for (gsize i = 0; i < G_N_ELEMENTS(owned); i++)
        effcode_matrix_clear(owned[i]);
    g_free(self->terms);
    g_free(self);
}

/* A sinc under Hann's window. The band's edges are shares of half the rate. */
static void design_band(float *taps, gsize reach, double low, double high)
{
    taps[reach] = (float)(high - low);
    for (gsize k = 1; k <= reach; k++) {
        const double x = G_PI * (double)k;
        const double window = (1 + cos(x / (double)(reach + 1))) / 2;
        taps[reach - k] = taps[reach + k] = (float)(window * (sin(high * x) - sin(low * x)) / x);
    }
}

EcStage *ec_treble_new(guint n_sources, guint rate, guint factor)
{
    static const EcStageClass class = {process, drain, flush, free_stage, imitate};
    if (n_sources == 1 || factor == 1 || rate > HIGHEST_RATE)
        return NULL;

    const gsize delay = (gsize)factor * EC_RATE_SMEAR;
    Treble *self = g_new(Treble, 1);
    *self = (Treble){
        .stage = {&class, n_sources, .delay = delay},
        .smoothing = (float)(1 / (SMOOTHING * rate)),
        .fade_step = (float)(1 / (FADE * rate)),
        .taps = effcode_matrix_new(N_FILTERS, 2 * delay + 1),
        .terms = g_new(EcMixTerm, 2 * delay + 1),
        .held = effcode_matrix_new(n_sources, 2 * delay + BLOCK),
        .n_early = delay,
        .trebles = effcode_matrix_new(n_sources, BLOCK),
        .powers = effcode_matrix_new(n_sources, BLOCK),
        .scratch = effcode_matrix_new(N_SCRATCH_ROWS, BLOCK),
    };
    design_band(effcode_matrix_row(self->taps, HIGH_PASS), delay, EDGE / factor, 1);
    design_band(effcode_matrix_row(self->taps, BAND_PASS), delay, GUIDE_LOW / factor,
                GUIDE_HIGH / factor);
    ec_treble_set_mics(&self->stage, NULL);
    return &self->stage;
}

void ec_treble_set_mics(EcStage *stage, const guint *mics)
{
    for (guint source = 0; source < stage->n_outputs; source++)
        ((Treble *)stage)->mics[source] = mics != NULL ? mics[source] : NO_MIC;
}
