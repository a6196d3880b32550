#include <effcode/image.h>

#include "kernels/signal.h"

void effcode_correlate(EffcodeMatrix to, EffcodeMatrix from, EffcodeMatrix kernel)
{
    g_return_if_fail(to.rows + kernel.rows == from.rows + 1 &&
                     to.columns + kernel.columns == from.columns + 1);
    const gsize n_taps = kernel.rows * kernel.columns;
    g_autofree EcMixTerm *terms = g_new(EcMixTerm, n_taps);
    for (gsize r = 0; r < to.rows; r++) {
        for (gsize y = 0; y < kernel.rows; y++) {
            for (gsize x = 0; x < kernel.columns; x++)
                terms[y * kernel.columns + x] = (EcMixTerm){effcode_matrix_row(from, r + y) + x,
                                                            effcode_matrix_row(kernel, y)[x]};
        }
        ec_signal_kernels()->mix(effcode_matrix_row(to, r), terms, n_taps, to.columns);
    }
}
