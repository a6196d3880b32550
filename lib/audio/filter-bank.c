#include "audio/filter-bank.h"

EcFilterBank *ec_filter_bank_new(guint n_outputs, guint n_inputs, gsize n_taps, gsize lead)
{
    EcFilterBank *self = g_atomic_rc_box_new(EcFilterBank);
    *self = (EcFilterBank){n_outputs, n_inputs, lead,
                           effcode_matrix_new((gsize)n_outputs * n_inputs, n_taps)};
    return self;
}

EcFilterBank *ec_filter_bank_new_from_matrix(EffcodeMatrix matrix)
{
    EcFilterBank *self = ec_filter_bank_new(matrix.rows, matrix.columns, 1, 0);
    for (guint output = 0; output < self->n_outputs; output++) {
        for (guint input = 0; input < self->n_inputs; input++)
            *ec_filter_bank_taps(self, output, input) = effcode_matrix_row(matrix, output)[input];
    }
    return self;
}

EcFilterBank *ec_filter_bank_ref(EcFilterBank *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear(gpointer data)
{
    effcode_matrix_clear(&((EcFilterBank *)data)->taps);
}

void ec_filter_bank_unref(EcFilterBank *self)
{
    g_atomic_rc_box_release_full(self, clear);
}
