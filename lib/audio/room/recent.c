#include "audio/room/recent.h"

#include <soxr.h>

#include <effcode/audio-stream.h>

#include "audio/backlog.h"
#include "audio/gate.h"

#define LEAST_RATE 16000

/* Seconds that the gate judges at a time. */
#define BLOCK 0.05

struct EcRecent {
    EcWorkers *workers;
    guint factor;
    gsize block;
    gsize most_frames;
    EcGate gate;
    soxr_t decimator; /* NULL if the factor is 1 */
    EcBacklog kept;
    gsize n_counted; /* what `kept` would hold if the decimator held nothing back */
};

guint ec_recent_get_factor(guint rate)
{
    return MAX(rate / LEAST_RATE, 1);
}

EcRecent *ec_recent_new(guint n_mics, guint rate, double seconds, EcWorkers *workers)
{
    EcRecent *self = g_new(EcRecent, 1);
    *self = (EcRecent){.workers = workers,
                       .factor = ec_recent_get_factor(rate),
                       .block = MAX((gsize)(BLOCK * rate), 1),
                       .gate = ec_gate_new(rate)};
    self->most_frames = MAX((gsize)(seconds * rate / self->factor), 1);
    self->kept = ec_backlog_new(n_mics, 2 * (self->most_frames + self->block));
    if (self->factor > 1) {
        const soxr_io_spec_t planar = soxr_io_spec(SOXR_FLOAT32_S, SOXR_FLOAT32_S);
        self->decimator = soxr_create(self->factor, 1, n_mics, NULL, &planar, NULL, NULL);
    }
    return self;
}

void ec_recent_free(EcRecent *self)
{
    g_clear_pointer(&self->decimator, soxr_delete);
    ec_backlog_clear(&self->kept);
    g_free(self);
}

/* `room` holds a block, which is more than comes out for one. */
static gsize decimate(const EcRecent *self, EffcodeMatrix block, EffcodeMatrix room)
{
    const float *in[EFFCODE_MAX_CHANNELS];
    float *out[EFFCODE_MAX_CHANNELS];
    size_t n_made = 0;

    if (self->decimator == NULL) {
        effcode_matrix_copy(effcode_matrix_columns(room, 0, block.columns), block);
        return block.columns;
    }
    for (gsize mic = 0; mic < block.rows; mic++) {
        in[mic] = effcode_matrix_row(block, mic);
        out[mic] = effcode_matrix_row(room, mic);
    }
    soxr_process(self->decimator, in, block.columns, NULL, out, room.columns, &n_made);
    return n_made;
}

gsize ec_recent_add(EcRecent *self, EffcodeMatrix samples)
{
    gsize n_added = 0;
    for (gsize first = 0; first < samples.columns; first += self->block) {
        const EffcodeMatrix block =
            effcode_matrix_columns(samples, first, MIN(self->block, samples.columns - first));
        if (!ec_gate_admits(&self->gate, block, block.columns))
            continue;
        const EffcodeMatrix room = ec_backlog_reserve(&self->kept, self->block, self->workers);
        const gsize n = (block.columns + self->factor - 1) / self->factor;
        self->kept.length += decimate(self, block, room);
        self->n_counted += n;
        n_added += n;
        ec_recent_keep(self, self->most_frames);
    }
    return n_added;
}

EffcodeMatrix ec_recent_get(const EcRecent *self)
{
    return ec_backlog_view(&self->kept);
}

gsize ec_recent_count(const EcRecent *self)
{
    return self->n_counted;
}

void ec_recent_keep(EcRecent *self, gsize n_frames)
{
    self->n_counted = MIN(self->n_counted, n_frames);
    ec_backlog_drop(&self->kept, self->kept.length - MIN(n_frames, self->kept.length));
}
