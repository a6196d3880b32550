/* Kernels between stored samples and floats. Any length and alignment will do. */
#pragma once

#include "kernels/cpu.h"

/* How a row of samples is stored. */
typedef struct {
    guint step;  /* bytes from one sample to the next */
    guint depth; /* as in an EffcodePicture */
    guint shift;
    gboolean big_endian;
} EcPacking;

typedef struct {
    /* to = sample * gain + offset */
    void (*unpack)(float *to, const guint8 *from, EcPacking packing, float gain, float offset,
                   gsize n);
    /* to += sample * gain */
    void (*unpack_add)(float *to, const guint8 *from, EcPacking packing, float gain, gsize n);
    /* sample = from * gain + offset, rounded and clipped. NaN gives 0. */
    void (*pack)(guint8 *to, const float *from, EcPacking packing, float gain, float offset,
                 gsize n);
    /* In place: row[i] = row[i / 2]. */
    void (*widen)(float *row, gsize n);
    /* In place, given the shares of red, green and blue in luma. */
    void (*convert_to_rgb)(float *y, float *u, float *v, const float shares[3], gsize n);
    /* to[3 i + k] = from[k * stride + i] */
    void (*interleave)(float *to, const float *from, gsize stride, gsize n);
} EcPixelKernels;

EC_DECLARE_KERNELS(EcPixelKernels, ec_pixel_kernels)
