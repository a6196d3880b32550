/* Whitening of video, as the retina does it: a layer that flattens the spectrum of the luma.
 *
 * It attaches the picture that it got as "luma", then "whitened", [height, width, 1], and paints
 * that in the picture with zero as mid-grey. A gain that follows the last second holds the variance
 * near 1, unless that would raise the camera's noise: a dark or blank scene stays faint.
 *
 * It has no delay. Its model's tensor "filter" is the spatial filter, [size, size]. */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_WHITENED "whitened"

typedef enum {
    /* Atick and Redlich's |f| exp(-(|f| / cutoff)^4), which suits a spectrum of 1/f^2. */
    EFFCODE_VIDEO_WHITENER_RETINA,
    /* The inverse of the stream's own running spectrum, down to its noise floor. */
    EFFCODE_VIDEO_WHITENER_ADAPTIVE,
    /* The middle filter of ZCA on the stream's patches, down to the same floor. */
    EFFCODE_VIDEO_WHITENER_ZCA,
} EffcodeVideoWhitenerMethod;

typedef struct {
    EffcodeLayerParams layer;
    EffcodeVideoWhitenerMethod method;
    double cutoff;      /* cycles a pixel, for the retina filter */
    gboolean temporal;  /* also whiten in time */
    gboolean normalize; /* divide by the local contrast */
    gboolean equalize;  /* make every output level equally likely (Laughlin) */
} EffcodeVideoWhitenerParams;

EFFCODE_API EffcodeVideoWhitenerParams effcode_video_whitener_defaults(void);

G_END_DECLS
