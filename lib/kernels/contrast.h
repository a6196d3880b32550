/* The inner loops of ICA and of joint diagonalisation. Every `n` is a multiple of EC_TILE_WIDTH. */
#pragma once

#include "kernels/moments.h"

/* The density exp(-G), where G(y) = (tail log(1 + y^2) + bowl y^2) / 2. */
typedef struct {
    float tail;
    float bowl;
} EcDensity;

/* Under each root of a pool's energy. It rounds the point of |y| about as log cosh does. */
#define EC_POOL_FLOOR 0.05F

/* Rows of n samples: G', G'' and y^2. */
typedef struct {
    float *score;
    float *slope;
    float *square;
} EcScoreRows;

/* The elements of n symmetric 2 by 2 matrices [[pp, pq], [pq, qq]]. */
typedef struct {
    float *pp;
    float *pq;
    float *qq;
} EcPairRows;

/* A weighted sum of such matrices. */
typedef struct {
    float pp;
    float pq;
    float qq;
} EcPairSum;

typedef struct {
    float at[2][2];
} EcPairTransform;

typedef struct {
    /* Fills the rows and returns the sum of G(y). */
    double (*score)(EcDensity density, const float *y, EcScoreRows rows, gsize n);
    /* The same for G(y) = log cosh y. */
    double (*score_cosh)(const float *y, EcScoreRows rows, gsize n);
    /* Turns each energy e into 1 / sqrt(floor + e). Returns the sum of sqrt(floor + e) less that of
     * sqrt(floor), where the floor is EC_POOL_FLOOR. */
    double (*invert_roots)(float *energies, gsize n);
    /* to = a b, element by element. */
    void (*multiply)(float *to, const float *a, const float *b, gsize n);
    /* The matrices summed with weights / (pp + floor), and then with weights / (qq + floor). A
     * negative pp or qq counts as zero in those weights. */
    void (*sum_relative)(EcPairRows rows, const float *weights, float floor, gsize n,
                         EcPairSum sums[2]);
    /* The weighted sum of v v^T, where v = (pp - qq, 2 pq). */
    EcPairSum (*sum_spread)(EcPairRows rows, const float *weights, gsize n);
    /* (p, q) = T (p, q), in place. */
    void (*mix)(EcPairTransform transform, float *p, float *q, gsize n);
    /* M = T M T^T, in place. */
    void (*mix_both_sides)(EcPairTransform transform, EcPairRows rows, gsize n);
} EcContrastKernels;

EC_DECLARE_KERNELS(EcContrastKernels, ec_contrast_kernels)
