#include "audio/ladder.h"

#include <string.h>

#include "audio/tiles.h"
#include "core/memory.h"

#define STEP EC_LADDER_STEP

/* From one rung's block to the next's. Fewer rungs would cost more in parts, whose spectra seldom
 * stay in the cache, than they save in transforms. Longer blocks would make too coarse a task. */
#define GROWTH 4
#define MAX_RUNGS 4

/* The transforms of a long block's windows take the first of this many shares of its time. */
#define N_SHARES 4

/* Frames that the mixing kernel is quickest on. */
#define QUICK_MIX 32

/* Work on a rung is counted in items: block j of row r is item j * rows + r. */
typedef struct {
    EcPartition partition;
    gint64 next_window; /* item */
} Rung;

struct EcLadder {
    guint n_inputs;
    gsize lead;
    guint n_rungs;
    Rung rungs[MAX_RUNGS];
    guint n_signals; /* that have begun */

    /* The frames in hand. */
    gint64 time;
    gsize n_frames;
    EffcodeMatrix head; /* [n_inputs, 2 STEP]: the input from time + lead - (STEP - 1) on */
    float made[STEP];
};

typedef struct {
    EcParts parts;
    gint64 next_block;    /* item */
    EffcodeMatrix blocks; /* [2 n_outputs, block + STEP]: the present ones and the next, in turn */
} Tread;

struct EcLadderBank {
    guint n_outputs;
    guint signal;     /* the one that its blocks are of */
    gsize stride;     /* of `terms` */
    EcMixTerm *terms; /* [n_outputs, stride]: those of the first taps, and room for the rungs' */
    gsize *n_terms;   /* [n_outputs] */
    Tread treads[MAX_RUNGS];
};

EcLadder *ec_ladder_new(guint n_inputs, gsize lead, gsize n_taps)
{
    EcLadder *self = g_new(EcLadder, 1);
    *self = (EcLadder){n_inputs, lead, .head = effcode_matrix_new(n_inputs, (gsize)2 * STEP)};

    for (gsize block = STEP, first = STEP; first < n_taps; block *= GROWTH) {
        /* The next rung must have more than one block of taps to be worth its transforms. */
        const gsize next_block = GROWTH * block;
        const gboolean is_last = n_taps <= 3 * next_block || self->n_rungs + 1 == MAX_RUNGS;
        const gsize end = is_last ? n_taps : 2 * next_block;
        self->rungs[self->n_rungs++].partition =
            ec_partition_new(n_inputs, block, (gint64)lead - (gint64)first,
                             ec_count_tiles(end - first, block), 2, 1);
        first = end;
    }
    ec_ladder_restart(self);
    return self;
}

void ec_ladder_free(EcLadder *self)
{
    for (guint i = 0; i < self->n_rungs; i++)
        ec_partition_clear(&self->rungs[i].partition);
    effcode_matrix_clear(&self->head);
    g_free(self);
}

gsize ec_ladder_get_reach(const EcLadder *self)
{
    return 4 * (self->n_rungs > 0 ? self->rungs[self->n_rungs - 1].partition.block : STEP);
}

void ec_ladder_restart(EcLadder *self)
{
    self->n_signals++;
    for (guint i = 0; i < self->n_rungs; i++)
        self->rungs[i].next_window = self->rungs[i].partition.first_window * self->n_inputs;
}

/* Banks */

static gsize list_first_taps(const EcLadder *self, const EcFilterBank *filters, guint output,
                             EcMixTerm *terms)
{
    const EcExcerpt all = {filters->taps, (gint64)self->lead - (gint64)filters->lead};
    gsize n_terms = 0;
    for (guint input = 0; input < self->n_inputs; input++) {
        float taps[STEP];
        ec_excerpt_read(all, output * self->n_inputs + input, 0, STEP, taps);
        for (gsize k = 0; k < STEP; k++) {
            if (taps[k] != 0)
                terms[n_terms++] =
                    (EcMixTerm){effcode_matrix_row(self->head, input) + (STEP - 1 - k), taps[k]};
        }
    }
    return n_terms;
}

EcLadderBank *ec_ladder_bank_new(const EcLadder *ladder, const EcFilterBank *filters,
                                 EcWorkers *workers)
{
    const gsize n_outputs = filters->n_outputs;
    const gsize stride = (gsize)ladder->n_inputs * STEP + MAX_RUNGS;
    EcLadderBank *self = g_new(EcLadderBank, 1);
    *self =
        (EcLadderBank){n_outputs, .stride = stride, .terms = g_new(EcMixTerm, n_outputs * stride),
                       .n_terms = g_new(gsize, n_outputs)};

    for (guint output = 0; output < n_outputs; output++)
        self->n_terms[output] =
            list_first_taps(ladder, filters, output, self->terms + output * stride);
    for (guint i = 0; i < ladder->n_rungs; i++) {
        const EcPartition *partition = &ladder->rungs[i].partition;
        self->treads[i].parts = ec_parts_new(partition, filters, NULL, workers);
        self->treads[i].blocks = effcode_matrix_new(2 * n_outputs, partition->block + STEP);
    }
    return self;
}

void ec_ladder_bank_free(EcLadderBank *self)
{
    for (guint i = 0; i < MAX_RUNGS; i++) {
        ec_parts_clear(&self->treads[i].parts);
        effcode_matrix_clear(&self->treads[i].blocks);
    }
    g_free(self->terms);
    g_free(self->n_terms);
    g_free(self);
}

/* The signal */

/* The item before which a rung's work must now be done: all of the present block, and of the next
 * a part that grows from share `from` to share `to` of the present one. The first rung's input
 * comes too late for that. */
static gint64 find_quota(const EcLadder *self, guint rung, gint64 n_rows, gint64 from, gint64 to)
{
    const gint64 block = (gint64)self->rungs[rung].partition.block;
    const gint64 progress = rung > 0 ? self->time % block * N_SHARES - from * block : 0;
    return (self->time / block + 1) * n_rows +
           CLAMP(progress * n_rows / ((to - from) * block), 0, n_rows);
}

void ec_ladder_move(EcLadder *self, EcExcerpt input, gint64 time, gsize n)
{
    const gint64 n_rows = self->n_inputs;
    self->time = time;
    self->n_frames = n;
    for (guint row = 0; row < self->head.rows; row++)
        ec_excerpt_read(input, row, time + (gint64)self->lead - (STEP - 1), n + (STEP - 1),
                        effcode_matrix_row(self->head, row));

    for (guint i = 0; i < self->n_rungs; i++) {
        Rung *rung = &self->rungs[i];
        const gint64 first = rung->partition.first_window;
        for (const gint64 quota = find_quota(self, i, n_rows, 0, 1); rung->next_window < quota;) {
            const gint64 item = rung->next_window++ - first * n_rows;
            ec_partition_transform(&rung->partition, input, first + item / n_rows, item % n_rows,
                                   0);
        }
    }
}

static float *get_block(const Tread *tread, gint64 item)
{
    return effcode_matrix_row(tread->blocks, item % (gint64)tread->blocks.rows);
}

/* Brings a bank's work on one rung up to date. Returns the item of its first output at present. */
static gint64 climb(const EcLadder *self, EcLadderBank *bank, guint rung)
{
    const EcPartition *partition = &self->rungs[rung].partition;
    const gint64 n_rows = bank->n_outputs;
    const gint64 present = self->time / (gint64)partition->block * n_rows;
    const gint64 quota = find_quota(self, rung, n_rows, 1, N_SHARES);
    Tread *tread = &bank->treads[rung];

    if (bank->signal != self->n_signals || tread->next_block < present)
        tread->next_block = present;
    while (tread->next_block < quota) {
        const gint64 item = tread->next_block++;
        if (ec_parts_make(&tread->parts, item % n_rows))
            memcpy(get_block(tread, item),
                   ec_partition_make(partition, &tread->parts, item % n_rows, item / n_rows, 0),
                   partition->block * sizeof(float));
    }
    return present;
}

const float *ec_ladder_make(EcLadder *self, EcLadderBank *bank, guint output)
{
    EcMixTerm *terms = bank->terms + output * bank->stride;
    gsize n_terms = bank->n_terms[output];
    for (guint i = 0; i < self->n_rungs; i++) {
        const float *block = get_block(&bank->treads[i], climb(self, bank, i) + output);
        terms[n_terms++] =
            (EcMixTerm){block + self->time % (gint64)self->rungs[i].partition.block, 1};
    }
    bank->signal = self->n_signals;
    ec_signal_kernels()->mix(self->made, terms, n_terms, ec_round_up(self->n_frames, QUICK_MIX));
    return self->made;
}
