#include "sparse/stock.h"

#include <math.h>
#include <string.h>

#include "core/pages.h"
#include "kernels/signal.h"

EcStock ec_stock_new(gsize capacity, gsize n_dimensions)
{
    return (EcStock){.vectors = ec_matrix_reserve(capacity, n_dimensions)};
}

void ec_stock_clear(EcStock *self)
{
    effcode_matrix_clear(&self->vectors);
}

gsize ec_stock_observe(EcStock *self, EffcodeMatrix vectors, double retention, GRand *rand)
{
    self->n_seen = fmax(self->n_seen * retention, (double)self->n_kept);
    for (gsize row = 0; row < vectors.rows; row++) {
        const float *vector = effcode_matrix_row(vectors, row);
        const gboolean has_room = self->n_kept < self->vectors.rows;
        const gsize place =
            has_room ? self->n_kept : (gsize)(g_rand_double(rand) * (self->n_seen + 1));
        const double power = ec_signal_kernels()->measure(vector, vectors.columns).mean_square;
        if (!(power > 0 && sqrt(power) < EC_LARGEST_SAMPLE))
            continue;
        self->n_seen++;
        self->n_kept += has_room;
        if (place < self->vectors.rows)
            memcpy(effcode_matrix_row(self->vectors, place), vector,
                   vectors.columns * sizeof(float));
    }
    return self->n_kept;
}

void ec_stock_draw(const EcStock *self, EffcodeMatrix to, GRand *rand)
{
    for (gsize row = 0; row < to.rows; row++) {
        const gsize place = g_rand_int_range(rand, 0, (gint32)self->n_kept);
        effcode_matrix_copy(effcode_matrix_rows(to, row, 1),
                            effcode_matrix_rows(self->vectors, place, 1));
    }
}
