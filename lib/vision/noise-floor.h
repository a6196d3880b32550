/* A quick estimate of the white noise in an image. */
#pragma once

#include <effcode/matrix.h>

/* Its standard deviation. Texture, which is stronger at coarser scales, does not count. It is 0 for
 * an image under 6 by 6. */
double ec_measure_noise_floor(EffcodeMatrix image);
