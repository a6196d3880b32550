/* The orthonormal DCT-II of eight points and its inverse, for kernels. Each lane is one transform.
 */
#pragma once

#include "kernels/vec.h"

/* cos(k pi / 16) / 2 */
#define DCT_1 0.49039264F
#define DCT_2 0.46193977F
#define DCT_3 0.41573481F
#define DCT_4 0.35355339F
#define DCT_5 0.27778512F
#define DCT_6 0.19134172F
#define DCT_7 0.09754516F

/* The odd frequencies' matrix is symmetric, so it serves both ways. */
VEC_INLINE void vec_dct_odd(Vec to[4], Vec a, Vec b, Vec c, Vec d)
{
    to[0] = DCT_1 * a + DCT_3 * b + DCT_5 * c + DCT_7 * d;
    to[1] = DCT_3 * a - DCT_7 * b - DCT_1 * c - DCT_5 * d;
    to[2] = DCT_5 * a - DCT_1 * b + DCT_7 * c + DCT_3 * d;
    to[3] = DCT_7 * a - DCT_5 * b + DCT_3 * c - DCT_1 * d;
}

VEC_INLINE void vec_dct(Vec x[8])
{
    const Vec sums[4] = {x[0] + x[7], x[1] + x[6], x[2] + x[5], x[3] + x[4]};
    Vec odd[4];
    vec_dct_odd(odd, x[0] - x[7], x[1] - x[6], x[2] - x[5], x[3] - x[4]);
    const Vec outer = DCT_4 * (sums[0] + sums[3]);
    const Vec inner = sums[1] + sums[2];
    x[0] = outer + DCT_4 * inner;
    x[4] = outer - DCT_4 * inner;
    x[2] = DCT_2 * (sums[0] - sums[3]) + DCT_6 * (sums[1] - sums[2]);
    x[6] = DCT_6 * (sums[0] - sums[3]) - DCT_2 * (sums[1] - sums[2]);
    for (int i = 0; i < 4; i++)
        x[2 * i + 1] = odd[i];
}

VEC_INLINE void vec_inverse_dct(Vec x[8])
{
    const Vec outer = DCT_4 * (x[0] + x[4]);
    const Vec inner = DCT_4 * (x[0] - x[4]);
    const Vec outer_slope = DCT_2 * x[2] + DCT_6 * x[6];
    const Vec inner_slope = DCT_6 * x[2] - DCT_2 * x[6];
    const Vec even[4] = {outer + outer_slope, inner + inner_slope, inner - inner_slope,
                         outer - outer_slope};
    Vec odd[4];
    vec_dct_odd(odd, x[1], x[3], x[5], x[7]);
    for (int i = 0; i < 4; i++) {
        x[i] = even[i] + odd[i];
        x[7 - i] = even[i] - odd[i];
    }
}
