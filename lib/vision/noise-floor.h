/* A quick estimate of the white noise in an image. */
#pragma once

#include <effcode/matrix.h>

/* Its standard deviation, from the median size of Immerkaer's mask, which is blind to edges along
 * the axes and to smooth shading. 0 for an image under 3 by 3. */
double ec_measure_noise_floor(EffcodeMatrix image);
