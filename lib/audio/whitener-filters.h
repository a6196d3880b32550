/* FIR filters that whiten across channels and across frequency at once. */
#pragma once

#include <effcode/whitening.h>

#include "audio/filter-bank.h"
#include "audio/whitener-spectra.h"
#include "core/workers.h"

/* The most taps that a design has: half a frame. Longer filters would see detail that the spectra
 * have blurred, and their outputs would miss the level. */
static inline gsize ec_whitening_filter_taps(const EcCrossSpectra *spectra)
{
    return ec_cross_spectra_get_size(spectra) / 2;
}

/* Filters whose outputs have unit variance, no correlation and flat spectra. `spectra` are settled
 * and hold a frame. `pca` is the whitening of the same signal's covariance: only the directions
 * that it keeps are used. `rotation`, [n_outputs, pca->rank], takes those to the outputs.
 *
 * If `most_lead` allows half the taps, they are ZCA at each frequency, and have no phase of their
 * own. If not they are the error of a linear prediction, which needs no lead. */
EcFilterBank *ec_design_whitening_filters(const EcCrossSpectra *spectra,
                                          const EffcodeWhitening *pca, EffcodeMatrix64 rotation,
                                          gsize most_lead, EcWorkers *workers);
