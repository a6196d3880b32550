#include "audio/filter-bank.h"

#include <string.h>

#include "core/pages.h"

static EcFilterBank *adopt(guint n_outputs, guint n_inputs, gsize lead, EffcodeMatrix taps)
{
    EcFilterBank *self = g_atomic_rc_box_new(EcFilterBank);
    *self = (EcFilterBank){n_outputs, n_inputs, lead, taps};
    return self;
}

EcFilterBank *ec_filter_bank_new(guint n_outputs, guint n_inputs, gsize n_taps, gsize lead)
{
    return adopt(n_outputs, n_inputs, lead,
                 effcode_matrix_new((gsize)n_outputs * n_inputs, n_taps));
}

EcFilterBank *ec_filter_bank_reserve(guint n_outputs, guint n_inputs, gsize n_taps, gsize lead)
{
    return adopt(n_outputs, n_inputs, lead, ec_matrix_reserve((gsize)n_outputs * n_inputs, n_taps));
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

EcFilterBank *ec_filter_bank_new_identity(guint n_outputs, guint n_inputs)
{
    EcFilterBank *self = ec_filter_bank_new(n_outputs, n_inputs, 1, 0);
    for (guint output = 0; output < MIN(n_outputs, n_inputs); output++)
        *ec_filter_bank_taps(self, output, output) = 1;
    return self;
}

EcFilterBank *ec_filter_bank_pick(const EcFilterBank *from, const guint *order, guint n_picked,
                                  guint n_outputs)
{
    const gsize n = from->n_inputs;
    EcFilterBank *self = ec_filter_bank_new(n_outputs, n, from->taps.columns, from->lead);
    for (guint output = 0; output < n_picked; output++)
        effcode_matrix_copy(
            effcode_matrix_rows(self->taps, output * n, n),
            effcode_matrix_rows(from->taps, (order != NULL ? order[output] : output) * n, n));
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

gboolean ec_filter_bank_is_zero(const EcFilterBank *self, guint output, guint input, gint64 first,
                                gint64 end)
{
    const float *taps = ec_filter_bank_taps(self, output, input);
    for (gint64 k = MAX(first, 0); k < MIN(end, (gint64)self->taps.columns); k++) {
        if (taps[k] != 0)
            return FALSE;
    }
    return TRUE;
}

gboolean ec_filter_bank_is_weighted_sum(const EcFilterBank *self, guint output)
{
    const gint64 present = (gint64)self->lead;
    for (guint input = 0; input < self->n_inputs; input++) {
        if (!ec_filter_bank_is_zero(self, output, input, 0, present) ||
            !ec_filter_bank_is_zero(self, output, input, present + 1, G_MAXINT64))
            return FALSE;
    }
    return TRUE;
}

void ec_filter_bank_wrap(const EcFilterBank *self, gsize row, float *circle, gsize size)
{
    const float *present = effcode_matrix_row(self->taps, row) + self->lead;
    const gsize n_ahead = MIN(self->lead, size / 2);
    const gsize n_behind = MIN(self->taps.columns - self->lead, size / 2);

    memcpy(circle, present, n_behind * sizeof(float));
    memset(circle + n_behind, 0, (size - n_behind - n_ahead) * sizeof(float));
    memcpy(circle + size - n_ahead, present - n_ahead, n_ahead * sizeof(float));
}

void ec_filter_bank_unwrap(const EcFilterBank *self, gsize row, const float *circle, gsize size)
{
    float *taps = effcode_matrix_row(self->taps, row);
    memcpy(taps, circle + size - self->lead, self->lead * sizeof(float));
    memcpy(taps + self->lead, circle, (self->taps.columns - self->lead) * sizeof(float));
}

void ec_filter_bank_taper(const EcFilterBank *self, gsize row, float gain)
{
    float *taps = effcode_matrix_row(self->taps, row);
    const float step = 1 / (float)self->lead;
    for (int tap = 0; tap < (int)self->taps.columns; tap++) {
        const float u = (float)tap * step - 1;
        const float fourth = (u * u) * (u * u);
        taps[tap] *= gain * (1 - fourth * fourth);
    }
}
