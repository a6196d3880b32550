/* Time passes in hops. At the start of each, the stage takes in the sources' power up to `delay`
 * ahead and moves its gains one step towards the chosen source. Within a hop they change linearly.
 */
#include "audio/select.h"

#include <effcode/separator.h>

#include <string.h>

#include "audio/backlog.h"
#include "audio/tiles.h"
#include "kernels/signal.h"
#include "stats/speaking.h"

#define HOPS_PER_SECOND 100
#define FADE_HOPS 4
#define LOOK_AHEAD_HOPS 20

/* A source's level is its peak power, which falls by 20 dB a second and so bridges syllables. */
#define LEVEL_DECAY 0.955
/* One that speaks takes over after 3 hops in which the last speaker does not, or it leads by 6 dB.
 */
#define CLEAR_LEAD 4.0
#define LEAD_HOPS 3

typedef struct {
    EcStage stage;
    EcWorkers *workers;
    guint n_sources;
    gsize hop; /* frames */
    int choice;
    float *incoming; /* [hop] */

    EcBacklog held; /* the sources, up to n_taken */
    gsize n_taken;
    gsize n_measured;
    gsize n_given;

    double levels[EFFCODE_MAX_CHANNELS];
    EcSpeaking *speaking;
    guint speaker;
    guint n_hops_led;

    /* The gains at the start and the end of this hop, in steps of 1 / FADE_HOPS. */
    guint old_gains[EFFCODE_MAX_CHANNELS];
    guint gains[EFFCODE_MAX_CHANNELS];
} Select;

static EffcodeMatrix get_frames(const Select *self, gsize time, gsize n_frames)
{
    return effcode_matrix_columns(ec_backlog_view_latest(&self->held, self->n_taken - time), 0,
                                  n_frames);
}

static void measure_hop(Select *self)
{
    const EffcodeMatrix frames = get_frames(self, self->n_measured, self->hop);
    const guint32 speaking = ec_speaking_feed(self->speaking, frames);
    guint leader = self->speaker;
    double most = 0;
    for (guint source = 0; source < self->n_sources; source++) {
        const EcLevel level =
            ec_signal_kernels()->measure(effcode_matrix_row(frames, source), self->hop);
        self->levels[source] = MAX(level.mean_square, LEVEL_DECAY * self->levels[source]);
        const double claim = self->levels[source] * (source == self->speaker ? CLEAR_LEAD : 1);
        if ((speaking >> source & 1) != 0 && claim > most) {
            leader = source;
            most = claim;
        }
    }

    const gboolean leads = leader != self->speaker;
    self->n_hops_led = leads ? self->n_hops_led + 1 : 0;
    if (self->n_hops_led == LEAD_HOPS) {
        self->speaker = leader;
        self->n_hops_led = 0;
    }
}

static void start_hop(Select *self)
{
    const gsize horizon = MIN(self->n_given + self->stage.delay, self->n_taken);
    for (; self->n_measured + self->hop <= horizon; self->n_measured += self->hop) {
        if (self->choice == EFFCODE_SELECT_SPEAKING)
            measure_hop(self);
    }

    const guint chosen = self->choice >= 0 ? (guint)self->choice : self->speaker;
    for (guint source = 0; source < self->n_sources; source++) {
        guint *gain = &self->gains[source];
        if (self->n_given == 0)
            *gain = source == chosen ? FADE_HOPS : 0;
        self->old_gains[source] = *gain;
        *gain = source == chosen ? MIN(*gain + 1, FADE_HOPS) : MAX(*gain, 1) - 1;
    }
}

static void mix(const Select *self, const guint *gains, float *to, gsize n_frames)
{
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];
    const EffcodeMatrix frames = get_frames(self, self->n_given, n_frames);
    gsize n_terms = 0;
    for (guint source = 0; source < self->n_sources; source++) {
        if (gains[source] > 0)
            terms[n_terms++] =
                (EcMixTerm){effcode_matrix_row(frames, source), (float)gains[source] / FADE_HOPS};
    }
    ec_signal_kernels()->mix(to, terms, n_terms, n_frames);
}

/* Writes the output up to the time `end`, and returns how many frames that was. */
static gsize give(Select *self, gsize end, EffcodeMatrix out)
{
    const gsize start = self->n_given;
    float *to = out.data;
    effcode_matrix_copy(
        effcode_matrix_columns(effcode_matrix_rows(out, 1, self->n_sources), 0, end - start),
        get_frames(self, start, end - start));
    while (self->n_given < end) {
        const gsize place = self->n_given % self->hop;
        const gsize n_frames = MIN(self->hop - place, end - self->n_given);
        if (place == 0)
            start_hop(self);
        mix(self, self->old_gains, to, n_frames);
        if (memcmp(self->old_gains, self->gains, sizeof self->gains) != 0) {
            mix(self, self->gains, self->incoming, n_frames);
            ec_signal_kernels()->fade(to, self->incoming, place, self->hop, n_frames);
        }
        to += n_frames;
        self->n_given += n_frames;
    }
    const gsize n_needed = self->n_taken - MIN(self->n_given, self->n_measured);
    ec_backlog_drop(&self->held, self->held.length - n_needed);
    return self->n_given - start;
}

static gsize process(EcStage *stage, EffcodeMatrix in, EffcodeMatrix out)
{
    Select *self = (Select *)stage;
    effcode_matrix_copy(ec_backlog_reserve(&self->held, in.columns, self->workers),
                        effcode_matrix_rows(in, 0, self->n_sources));
    self->held.length += in.columns;
    self->n_taken += in.columns;
    return give(self, self->n_taken - MIN(self->n_taken, stage->delay), out);
}

static gsize drain(EcStage *stage, EffcodeMatrix out)
{
    Select *self = (Select *)stage;
    return give(self, self->n_taken, out);
}

/* The speaker stays, as the best guess for what follows. */
static void flush(EcStage *stage)
{
    Select *self = (Select *)stage;
    ec_backlog_drop(&self->held, self->held.length);
    self->n_taken = self->n_measured = self->n_given = 0;
    memset(self->levels, 0, sizeof self->levels);
    self->n_hops_led = 0;
}

static void free_stage(EcStage *stage)
{
    Select *self = (Select *)stage;
    ec_backlog_clear(&self->held);
    ec_speaking_free(self->speaking);
    g_free(self->incoming);
    g_free(self);
}

EcStage *ec_select_new(guint n_sources, guint rate, int choice, gboolean look_ahead,
                       EcWorkers *workers)
{
    static const EcStageClass class = {process, drain, flush, free_stage, NULL};
    const gsize hop = MAX(rate / HOPS_PER_SECOND, 1);
    Select *self = g_new(Select, 1);
    *self = (Select){
        .stage = {&class, .n_outputs = 1, .delay = look_ahead ? LOOK_AHEAD_HOPS * hop : 0,
                  .n_hidden = n_sources},
        .workers = workers,
        .n_sources = n_sources,
        .hop = hop,
        .choice = choice,
        .speaking = ec_speaking_new(rate, n_sources),
        .incoming = g_new(float, hop),
        .held = ec_backlog_new(n_sources, HOPS_PER_SECOND * hop + 2 * (gsize)EC_TILE),
    };
    return &self->stage;
}

void ec_select_choose(EcStage *stage, int choice)
{
    ((Select *)stage)->choice = choice;
}
