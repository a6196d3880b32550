/* The sine window. Its squares, half a window apart, sum to one: applied before a transform and
 * again after its inverse, it gives the signal back. */
#pragma once

#include <effcode/matrix.h>

/* Allocates [1, size * repeats], with each value `repeats` times: 2 suits [re, im] pairs. */
EffcodeMatrix ec_sine_window_new(gsize size, gsize repeats, double gain);

/* Frame t of `signal`, [1, n], times `window`, whose size is a multiple of 16. Frames are half a
 * window apart, and the first is centred on the start. Past its ends the signal counts as zero. */
void ec_take_frame(float *frame, EffcodeMatrix signal, gsize t, EffcodeMatrix window);
