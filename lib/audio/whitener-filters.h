/* FIR filters that whiten across channels and across frequency at once. */
#pragma once

#include <effcode/whitening.h>

#include "audio/filter-bank.h"
#include "audio/whitener-spectra.h"
#include "core/workers.h"

/* Filters whose outputs have unit variance, no correlation and flat spectra. `spectra` are settled
 * and hold a frame. `pca` is the whitening of the same signal's covariance: only the directions
 * that it keeps are used. `rotation`, [n_outputs, pca->rank], takes those to the outputs.
 *
 * If `most_lead` allows half a frame, they are ZCA at each frequency, and have no phase of their
 * own. If not they are the error of a linear prediction, which needs no lead. */
EcFilterBank *ec_design_whitening_filters(const EcCrossSpectra *spectra,
                                          const EffcodeWhitening *pca, EffcodeMatrix64 rotation,
                                          gsize most_lead, EcWorkers *workers);
