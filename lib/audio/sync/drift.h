/* How fast one microphone's clock runs beside another's, from an excerpt in which they are aligned
 * to some tens of milliseconds. */
#pragma once

#include <effcode/matrix.h>

#include "core/workers.h"

typedef struct {
    double drift; /* ppm by which the second runs faster */
    double error; /* ppm: a standard error, from how the frequencies disagree; INFINITY if the
                     excerpt tells nothing, and then the rest is 0 */
    double delay; /* samples by which the second hears the talkers later, in the middle */
} EcDrift;

/* `pair` is [2, n], at a rate of about 16 kHz or less. The error is least if the drift is under a
 * few ppm, since more blurs each frame: resample by the result, and measure again. */
EcDrift ec_drift_measure(EffcodeMatrix pair, EcWorkers *workers);
