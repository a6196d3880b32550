/* Laughlin's histogram equalisation: each value is replaced by the share of values below it. */
#pragma once

#include <effcode/matrix.h>

#define EC_EQUALISER_BINS 512

/* For signals of about unit variance. All zero has seen nothing. */
typedef struct {
    double counts[EC_EQUALISER_BINS];
    float curve[EC_EQUALISER_BINS + 2];
} EcEqualiser;

/* Multiplies the weight of the past by `retention`, and samples `image`. The output will then be
 * spread evenly about zero with this standard deviation. */
void ec_equaliser_observe(EcEqualiser *self, EffcodeMatrix image, double retention,
                          double deviation);

void ec_equaliser_apply(const EcEqualiser *self, EffcodeMatrix image);
