/* From stored values to light and its logarithm. */
#pragma once

#include <effcode/scene-stats.h>

/* `to` may be `from`. */
void ec_apply_transfer(float *to, const float *from, EffcodeTransfer transfer, EffcodeCurve curve,
                       gsize n);

/* Fills [red, green, blue][width] from one row. */
void ec_read_colours(EffcodeMatrix to, const EffcodePicture *picture, gsize row,
                     EffcodeTransfer transfer);

/* Fills rows from `first_row` on with luminance. `luma` is those rows as coded, which will do for a
 * grey picture or none. */
void ec_read_luminance(EffcodeMatrix to, EffcodeMatrix luma, const EffcodePicture *picture,
                       gsize first_row);

/* The variance that rounding `luma` to 8 bits leaves after the transfer. */
double ec_measure_rounding(EffcodeMatrix luma, EffcodeTransfer transfer, EffcodeCurve curve);
