/* A picture as planes that can be denoised apart: grey, YUV, or for RGB the opponent colours
 * (R + G + B) / 3, (R - B) / 2 and (R - 2 G + B) / 4. */
#pragma once

#include <effcode/picture.h>

#include "core/workers.h"

#define EC_MAX_PLANES 3

/* The variance in a plane of white noise of one 8-bit level in each component. */
float ec_get_level_variance(const EffcodePicture *picture, guint plane);

/* The least and the most that the first plane can hold. */
void ec_get_ends(const EffcodePicture *picture, float ends[2]);

void ec_read_planes(const EffcodeMatrix *planes, const EffcodePicture *picture, EcWorkers *workers);

/* Noise that was clipped at the ends of the range has a mean, which denoising keeps. Writing takes
 * it off, given the noise's deviation in the first plane near black and near white. */
void ec_write_planes(const EffcodePicture *picture, const EffcodeMatrix *planes,
                     const float deviations[2], EcWorkers *workers);
