#include "audio/backlog.h"

#include <string.h>

#include "audio/tiles.h"
#include "core/memory.h"
#include "core/pages.h"

EcBacklog ec_backlog_new(gsize n_channels, gsize capacity)
{
    /* An odd number of cache lines, so that the rows do not compete for the same sets. */
    const gsize line = EC_ALIGNMENT / sizeof(float);
    const gsize stride = ec_round_up(capacity, line) | line;
    float *data = ec_floats_reserve(n_channels * stride);
    return (EcBacklog){.store = {data, n_channels, capacity, stride}};
}

void ec_backlog_clear(EcBacklog *self)
{
    g_aligned_free(self->store.data);
    *self = (EcBacklog){0};
}

typedef struct {
    EffcodeMatrix to;
    EffcodeMatrix from;
} Move;

static void move_row(gpointer job, gsize row, G_GNUC_UNUSED guint worker)
{
    const Move *move = job;
    memmove(effcode_matrix_row(move->to, row), effcode_matrix_row(move->from, row),
            move->from.columns * sizeof(float));
}

EffcodeMatrix ec_backlog_reserve(EcBacklog *self, gsize n_frames, EcWorkers *workers)
{
    if (n_frames > ec_backlog_get_room(self)) {
        /* A third is left free, so that the cost of moving stays in proportion to what is added. */
        const gsize needed = self->length + n_frames;
        const gboolean grow = 3 * needed > 2 * self->store.columns;
        const EffcodeMatrix store =
            grow ? ec_backlog_new(self->store.rows, 2 * needed).store : self->store;
        Move move = {store, ec_backlog_view(self)};
        ec_share_if_large(workers, move_row, &move, store.rows, store.rows * self->length);
        if (grow)
            g_aligned_free(self->store.data);
        self->store = store;
        self->first = 0;
    }
    return effcode_matrix_columns(self->store, self->first + self->length, n_frames);
}

void ec_backlog_drop(EcBacklog *self, gsize n_frames)
{
    self->length -= n_frames;
    self->first = self->length > 0 ? self->first + n_frames : 0;
}
