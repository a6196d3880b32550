/* FIR filters from each input to each output: what every audio learner produces. */
#pragma once

#include <effcode/matrix.h>

/* output[o][t] = sum over i, k of taps[o * n_inputs + i][k] * input[i][t + lead - k].
 * With one tap and no lead it is a plain matrix. Once shared it does not change. */
typedef struct {
    guint n_outputs;
    guint n_inputs;
    gsize lead;         /* taps that look ahead */
    EffcodeMatrix taps; /* [n_outputs * n_inputs, n_taps] */
} EcFilterBank;

/* All taps start at zero. */
EcFilterBank *ec_filter_bank_new(guint n_outputs, guint n_inputs, gsize n_taps, gsize lead);

/* For a caller that writes every tap. */
EcFilterBank *ec_filter_bank_reserve(guint n_outputs, guint n_inputs, gsize n_taps, gsize lead);

/* One tap, from a [n_outputs, n_inputs] matrix. */
EcFilterBank *ec_filter_bank_new_from_matrix(EffcodeMatrix matrix);

/* One tap, which passes input n to output n. */
EcFilterBank *ec_filter_bank_new_identity(guint n_outputs, guint n_inputs);

/* A bank whose output n is output order[n] of `from`, or output n if `order` is NULL. Those from
 * `n_picked` on are silent. */
EcFilterBank *ec_filter_bank_pick(const EcFilterBank *from, const guint *order, guint n_picked,
                                  guint n_outputs);

EcFilterBank *ec_filter_bank_ref(EcFilterBank *self);
void ec_filter_bank_unref(EcFilterBank *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcFilterBank, ec_filter_bank_unref)

/* Whether one filter's taps from `first` up to `end` are zero, as those outside it are. */
gboolean ec_filter_bank_is_zero(const EcFilterBank *self, guint output, guint input, gint64 first,
                                gint64 end);

/* Whether an output's filters have only their present tap. */
gboolean ec_filter_bank_is_weighted_sum(const EcFilterBank *self, guint output);

/* Writes one row of taps round a circle of `size`, ready for a transform: the present tap first,
 * and those that look ahead last. Taps more than half the circle from the present are left out. */
void ec_filter_bank_wrap(const EcFilterBank *self, gsize row, float *circle, gsize size);

/* The reverse. The bank reaches at most half the circle to each side. */
void ec_filter_bank_unwrap(const EcFilterBank *self, gsize row, const float *circle, gsize size);

/* For a bank that reaches as far to both sides: multiplies a row by gain (1 - u^8), where u goes
 * from -1 to 1 along it. */
void ec_filter_bank_taper(const EcFilterBank *self, gsize row, float gain);

static inline float *ec_filter_bank_taps(const EcFilterBank *self, guint output, guint input)
{
    return effcode_matrix_row(self->taps, (gsize)output * self->n_inputs + input);
}
