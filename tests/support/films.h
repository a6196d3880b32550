/* Grey films for tests, and their way through a layer. A film is [frames, height * width], with
 * black at 0 and white at 1. */
#pragma once

#include <effcode/layer.h>

/* An image with power 1 / f^exponent, a mean of 1/2 and this standard deviation. It wraps round. */
EffcodeMatrix test_power_law_image(gsize height, gsize width, double exponent, double deviation,
                                   guint32 seed);

/* `image` moving right by `speed` pixels a frame, and wrapping round. */
EffcodeMatrix test_panning_film(EffcodeMatrix image, gsize n_frames, gsize speed);

/* Frame t of a film, at 30 frames a second, with a 16-bit grey picture of its own. */
EffcodeFrame *test_film_frame(EffcodeMatrix film, gsize width, gsize t);

/* Attaches a copy of `rows` as a block of samples. */
void test_attach_rows(EffcodeFrame *frame, const char *name, EffcodeMatrix rows);

/* Pushes the whole film, drains, and returns the frames that came out. */
GPtrArray *test_run_film(EffcodeLayer *layer, EffcodeMatrix film, gsize width);

/* Allocates [frames, floats of that feature]. */
EffcodeMatrix test_collect_feature(const GPtrArray *frames, const char *name);
