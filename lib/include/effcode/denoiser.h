/* Denoising of video and stills: a layer that changes the picture.
 *
 * It follows motion, averages each frame with those before and after it wherever they agree, and
 * shrinks what noise is left, all in overlapping blocks of the DCT. See docs/denoising.md.
 *
 * It holds back as many frames as `quality` can use and `latency` allows, and never more than 8.
 * It attaches "noise", [1, 1, planes]: the standard deviation of the noise that it took out of
 * each plane, in 8-bit levels. Its model is the noise as it was last measured, with the tensors
 * "spectra", [planes, 8, 8], and "variances", [planes, 8]. */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

typedef enum {
    EFFCODE_DENOISER_FAST, /* looks only at the past, so it has no delay */
    EFFCODE_DENOISER_BALANCED,
    EFFCODE_DENOISER_BEST,
} EffcodeDenoiserQuality;

typedef struct {
    EffcodeLayerParams layer;
    /* The standard deviation of white noise in each component, in 8-bit levels. With 0 the noise is
     * measured: for each plane, brightness and frequency. */
    double sigma;
    EffcodeDenoiserQuality quality;
} EffcodeDenoiserParams;

EFFCODE_API EffcodeDenoiserParams effcode_denoiser_defaults(void);

G_END_DECLS
