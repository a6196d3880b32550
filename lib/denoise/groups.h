/* Filtering of a still by groups of similar patches, after Lebrun, Buades and Morel's non-local
 * Bayes. Each group is taken for draws from one Gaussian, and gets that Gaussian's Wiener filter.
 */
#pragma once

#include "denoise/plane.h"

/* All three are planes of one size, and the noise is white. `pilot` is an earlier result, which a
 * plane too small to search in keeps. Groups start from patches that are `step` samples apart, from
 * 1 to 5, unless these were in an earlier group. */
void ec_filter_groups(EffcodeMatrix to, EcEstimate noisy, EffcodeMatrix pilot, guint step,
                      EcWorkers *workers);
