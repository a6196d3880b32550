/* Kernels that correlate signals with many filters in fixed point, at two or four times the
 * speed of floats, and that add up a few of the filters again. */
#pragma once

#include "kernels/cpu.h"

/* A vector is scaled to this length, so that rounding cannot take a product of two past 2^31. */
#define EC_FIXED_LENGTH 32767.0F

/* Arrays of integers have room for a multiple of this. */
#define EC_FIXED_STEP 32

/* A signal, and where its correlations go. */
typedef struct {
    const void *values;
    float unit; /* what 1 stands for, in the product with a filter */
    float *sums;
} EcFixedRow;

/* What a vector of bytes is for. */
typedef enum {
    EC_ROUGH_SIGNAL, /* they are unsigned, with 128 for zero */
    EC_ROUGH_FILTER, /* they are signed, and up to 64 */
} EcRoughRole;

/* For each filter in a panel of bytes. */
typedef struct {
    float gains[EC_FIXED_STEP]; /* from narrow() */
    gint32 sums[EC_FIXED_STEP]; /* of its bytes */
} EcRoughScale;

/* One term of a weighted sum. */
typedef struct {
    const void *values;
    float gain;
} EcTerm;

typedef struct {
    /* Filters in a panel, which has four bytes of each in turn. It divides EC_FIXED_STEP. */
    gsize panel;
    /* Scales any `n` floats to EC_FIXED_LENGTH, with zeros up to the next step. Returns the length
     * that they had. */
    float (*quantise)(gint16 *to, const float *from, gsize n);
    /* sums[k] += unit <values, filter k> for each row, and k below `width`. `depth` is a multiple
     * of 4. */
    void (*correlate)(const EcFixedRow *rows, gsize n_rows, const gint16 *panels, gsize depth,
                      gsize width);
    /* Makes bytes of a multiple of EC_FIXED_STEP integers, so short that a product of a signal and
     * a filter fits in 16 bits. Returns what 1 stands for. */
    float (*narrow)(void *to, const gint16 *from, gsize n, EcRoughRole role);
    /* As `correlate`, for those. NULL at a level where it would be no faster. */
    void (*correlate_roughly)(const EcFixedRow *rows, gsize n_rows, const gint8 *panels,
                              gsize depth, gsize width, const EcRoughScale *scales);
    /* to += the terms, which are of gint16; `n` is a multiple of `panel`. */
    void (*add_fixed)(float *to, const EcTerm *terms, gsize n_terms, gsize n);
    /* The same, for terms of floats. */
    void (*add_floats)(float *to, const EcTerm *terms, gsize n_terms, gsize n);
    /* to = fixed.values fixed.gain + floats.values floats.gain, rounded and saturated, for a
     * multiple of `panel`. The values of either may be NULL. */
    void (*blend)(gint16 *to, EcTerm fixed, EcTerm floats, gsize n);
    /* The largest magnitude among a multiple of `panel`. */
    float (*find_peak)(const float *from, gsize n);
    /* Lists the places of those of any `n` floats that are not zero, and returns their number. */
    gsize (*list_active)(guint32 *places, const float *from, gsize n);
} EcFixedKernels;

EC_DECLARE_KERNELS(EcFixedKernels, ec_fixed_kernels)
