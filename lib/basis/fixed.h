/* The bases that learn nothing. With several channels, each filter comes once for each vector of
 * the DCT across them, which for colour are luminance and two opponent axes. */
#pragma once

#include <effcode/basis.h>

/* The most components that the method has. */
gsize ec_count_fixed(const EffcodeBasisParams *params, EffcodePatchShape shape);

/* Whether the patch holds the finest filters of a bank without cutting them short. */
gboolean ec_bank_fits(const EffcodeBasisParams *params, EffcodePatchShape shape);

/* The first params->n_components. */
EffcodeBasis ec_make_fixed(const EffcodeBasisParams *params, EffcodePatchShape shape);
