#include "basis/row-sample.h"

#include <math.h>
#include <string.h>

#include "core/pages.h"

struct EcRowSample {
    EffcodeMatrix rows;
    EffcodeMatrix shared; /* a copy of them as they last were; empty if there is no need */
    guint8 *is_new;       /* [capacity]: since then */
    guint *slots;         /* [capacity]: the first `count` are the rows in use, in any order */
    gsize count;
    double weight; /* of all that was offered */
};

EcRowSample *ec_row_sample_new(gsize capacity, gsize columns, gboolean is_shared)
{
    EcRowSample *self = g_new(EcRowSample, 1);
    *self = (EcRowSample){.rows = ec_matrix_reserve(capacity, columns),
                          .is_new = g_new0(guint8, capacity),
                          .slots = g_new(guint, capacity)};
    if (is_shared)
        self->shared = ec_matrix_reserve(capacity, columns);
    return self;
}

void ec_row_sample_free(EcRowSample *self)
{
    effcode_matrix_clear(&self->rows);
    effcode_matrix_clear(&self->shared);
    g_free(self->is_new);
    g_free(self->slots);
    g_free(self);
}

/* One of slots[n_used] to slots[n_old - 1], which then counts as used. */
static guint draw_slot(EcRowSample *self, gsize n_used, gsize n_old, GRand *rand)
{
    const gint32 other = g_rand_int_range(rand, (gint32)n_used, (gint32)n_old);
    const guint slot = self->slots[other];
    self->slots[other] = self->slots[n_used];
    return self->slots[n_used] = slot;
}

void ec_row_sample_offer(EcRowSample *self, gsize count, double retention, EcRowMaker make,
                         gconstpointer data, GRand *rand)
{
    if (count == 0)
        return;
    self->weight = self->weight * retention + (double)count;
    const gsize n_old = self->count;
    const gsize size =
        CLAMP((gsize)fmin(round(self->weight), (double)self->rows.rows), n_old, n_old + count);
    const double due = (double)size * (double)count / self->weight + g_rand_double(rand);
    const gsize n_taken = CLAMP((gsize)due, size - n_old, MIN(count, size));

    /* One from each of as many even stretches, so that none comes twice. */
    for (gsize i = 0; i < n_taken; i++) {
        const gsize first = i * count / n_taken, end = (i + 1) * count / n_taken;
        guint slot = self->count;
        if (self->count < size)
            self->slots[self->count++] = slot;
        else
            slot = draw_slot(self, i - (size - n_old), n_old, rand);
        make(data, (gsize)g_rand_int_range(rand, (gint32)first, (gint32)end),
             effcode_matrix_row(self->rows, slot));
        self->is_new[slot] = TRUE;
    }
}

void ec_copy_row(gconstpointer matrix, gsize index, float *row)
{
    const EffcodeMatrix *from = matrix;
    memcpy(row, effcode_matrix_row(*from, index), from->columns * sizeof(float));
}

EffcodeMatrix ec_row_sample_get(EcRowSample *self)
{
    if (self->shared.data == NULL)
        return effcode_matrix_rows(self->rows, 0, self->count);
    for (gsize r = 0; r < self->count; r++) {
        if (self->is_new[r])
            ec_copy_row(&self->rows, r, effcode_matrix_row(self->shared, r));
        self->is_new[r] = FALSE;
    }
    return effcode_matrix_rows(self->shared, 0, self->count);
}
