#include "audio/limiter.h"

#include <math.h>

#define RELEASE 0.05 /* s */
/* Ducking starts at this many times the ceiling, and goes down to this share of it. */
#define DUCK_FROM 2.0F
#define DUCK_TO 0.3F
#define BLOCK 256

typedef struct {
    EcStage base;
    float ceiling;
    float lowest_share; /* of the ceiling, to which a peak may be taken */
    float decay;        /* of the envelope, per frame */
    float envelope;     /* the peaks over the ceiling, dying away; 0 once it is under */
} Limiter;

/* Returns whether any is over the ceiling. */
static gboolean find_peaks(EffcodeMatrix in, float ceiling, float *restrict peaks)
{
    int over = 0;

    for (gsize c = 0; c < in.rows; c++) {
        const float *row = effcode_matrix_row(in, c);
        for (gsize t = 0; t < in.columns; t++) {
            peaks[t] = MAX(peaks[t], fabsf(row[t]));
            over |= peaks[t] > ceiling;
        }
    }
    return over;
}

static float next_gain(Limiter *self, float peak)
{
    self->envelope = fmaxf(self->envelope * self->decay, peak);
    if (self->envelope <= self->ceiling) {
        self->envelope = 0;
        return 1;
    }
    const float gain = self->ceiling / self->envelope;
    return gain * CLAMP(DUCK_FROM * gain, self->lowest_share, 1);
}

static void limit_block(Limiter *self, EffcodeMatrix in, EffcodeMatrix out)
{
    float gains[BLOCK] = {0};

    if (!find_peaks(in, self->ceiling, gains) && self->envelope == 0) {
        effcode_matrix_copy(out, in);
        return;
    }
    for (gsize t = 0; t < in.columns; t++)
        gains[t] = next_gain(self, gains[t]);
    for (gsize c = 0; c < in.rows; c++)
        for (gsize t = 0; t < in.columns; t++)
            effcode_matrix_row(out, c)[t] = gains[t] * effcode_matrix_row(in, c)[t];
}

static gsize process(EcStage *stage, EffcodeMatrix in, EffcodeMatrix out)
{
    for (gsize t = 0; t < in.columns; t += BLOCK) {
        const gsize n = MIN(BLOCK, in.columns - t);
        limit_block((Limiter *)stage, effcode_matrix_columns(in, t, n),
                    effcode_matrix_columns(out, t, n));
    }
    return in.columns;
}

static void flush(EcStage *stage)
{
    ((Limiter *)stage)->envelope = 0;
}

static void free_limiter(EcStage *stage)
{
    g_free(stage);
}

EcStage *ec_limiter_new(guint n_channels, guint rate, float ceiling, gboolean ducks)
{
    static const EcStageClass class = {.process = process, .flush = flush, .free = free_limiter};
    Limiter *self = g_new(Limiter, 1);

    *self = (Limiter){.base = {.class = &class, .n_outputs = n_channels},
                      .ceiling = ceiling,
                      .lowest_share = ducks ? DUCK_TO : 1,
                      .decay = (float)exp(-1 / (RELEASE * rate))};
    return &self->base;
}
