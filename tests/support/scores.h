/* Comparisons of signals, [channels, frames]. */
#pragma once

#include <effcode/matrix.h>

/* The scale-invariant signal-to-distortion ratio in dB, within +-150. */
double test_si_sdr(const float *reference, const float *estimate, gsize n_frames);

/* The mean SI-SDR of the references, when each is given the row of `estimates` that makes it
 * greatest and no row serves twice. Fills `rows`, [references.rows], unless it is NULL. */
double test_best_si_sdr(EffcodeMatrix references, EffcodeMatrix estimates, guint *rows);

/* The largest difference between two signals of one shape; infinite if a sample is not finite. */
double test_max_difference(EffcodeMatrix a, EffcodeMatrix b);

/* The largest magnitude; infinite if a sample is not finite. */
double test_peak(EffcodeMatrix signal);
