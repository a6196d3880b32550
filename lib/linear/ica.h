/* ICA for callers that have worker threads already. */
#pragma once

#include <effcode/ica.h>

#include "core/workers.h"

/* effcode_ica_solve() on `workers`, in place of params->n_threads. */
EffcodeIcaOutcome ec_ica_solve(const EffcodeIcaParams *params, EcWorkers *workers,
                               EffcodeMatrix white, EffcodeMatrix64 demixing, double *shapes);
