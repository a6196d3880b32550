/* Removal of DC offsets, which demixing and whitening would amplify.
 *
 * A high-pass filter would turn the phase of the lowest voices by more than the error of a good
 * separation. So a constant is taken off instead, and only where one is evident. */
#pragma once

#include <effcode/matrix.h>

#include "core/workers.h"

/* Writes the offset of each row of `signal`, or 0. Returns whether it found any. */
gboolean ec_find_offsets(EffcodeMatrix signal, float *offsets, EcWorkers *workers);

void ec_subtract_offsets(EffcodeMatrix signal, const float *offsets, EcWorkers *workers);
