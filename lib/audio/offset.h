/* Removal of DC offsets, which demixing and whitening would amplify.
 *
 * A high-pass filter would turn the phase of the lowest voices by more than the error of a good
 * separation. So a constant is taken off instead, and only where one is evident. */
#pragma once

#include <effcode/matrix.h>

#include "core/workers.h"

/* Judges each row of `signal` by its last `n_judged` columns. Takes any offset off the whole row,
 * and adds it to offsets[row]. Returns whether it found one. */
gboolean ec_remove_offsets(EffcodeMatrix signal, gsize n_judged, float *offsets,
                           EcWorkers *workers);
