#include "kernels/spline.h"

#include "kernels/vec.h"

#define VEC_REALS(i) 2 * (i), 2 * (i)
#define VEC_IMAGINARIES(i) 2 * (i) + 1, 2 * (i) + 1
#define VEC_SIGNS(i) -1, 1

/* Here a vector holds [re, im] pairs. This is a b, or with `sign` -1, a conj(b). */
VEC_INLINE Vec multiply_pairs(Vec a, Vec b, float sign)
{
    const Vec signs = sign * (Vec){VEC_PAIRS(VEC_SIGNS, 0)};
    return a * __builtin_shufflevector(b, b, VEC_PAIRS(VEC_REALS, 0)) +
           signs * vec_swap_pairs(a) * __builtin_shufflevector(b, b, VEC_PAIRS(VEC_IMAGINARIES, 0));
}

VEC_INLINE Vec repeat_pair(const float *pair)
{
    typedef gint64 Pairs __attribute__((vector_size(sizeof(Vec))));
    gint64 bits = 0;
    memcpy(&bits, pair, sizeof bits);
    return (Vec)(bits + (Pairs){0});
}

VEC_INLINE void store_sum_of_pairs(float *pair, Vec v)
{
    const VecQuad sum = vec_fold(v);
    pair[0] = sum[0] + sum[2];
    pair[1] = sum[1] + sum[3];
}

VEC_INLINE Vec get_weights(const EcSpline *spline, gsize tap, gsize at)
{
    return vec_load(spline->weights[tap][at / 2]);
}

static void filter(const EcSpline *spline, float *to, const float *from, const float *knots,
                   gsize n_intervals)
{
    const gsize width = 2 * spline->spacing;
    for (gsize at = 0; at < width; at += VEC_LANES) {
        Vec weights[EC_SPLINE_TAPS];
        for (gsize k = 0; k < EC_SPLINE_TAPS; k++)
            weights[k] = get_weights(spline, k, at);
        for (gsize i = 0; i < n_intervals; i++) {
            Vec response = weights[0] * repeat_pair(knots + 2 * i);
            for (gsize k = 1; k < EC_SPLINE_TAPS; k++)
                response += weights[k] * repeat_pair(knots + 2 * (i + k));
            float *sum = to + i * width + at;
            vec_store(sum,
                      vec_load(sum) + multiply_pairs(response, vec_load(from + i * width + at), 1));
        }
    }
}

static void correlate(const EcSpline *spline, float *knots, const float *a, const float *b,
                      gsize n_intervals)
{
    const gsize width = 2 * spline->spacing;
    Vec sums[EC_SPLINE_TAPS] = {0}; /* for the knots from i on */

    for (gsize i = 0; i < n_intervals; i++) {
        for (gsize at = 0; at < width; at += VEC_LANES) {
            const Vec product =
                multiply_pairs(vec_load(a + i * width + at), vec_load(b + i * width + at), -1);
            for (gsize k = 0; k < EC_SPLINE_TAPS; k++)
                sums[k] += get_weights(spline, k, at) * product;
        }
        store_sum_of_pairs(knots + 2 * i, sums[0]);
        for (gsize k = 0; k < EC_SPLINE_TAPS; k++)
            sums[k] = k + 1 < EC_SPLINE_TAPS ? sums[k + 1] : vec_all(0);
    }
    for (gsize k = 0; k + 1 < EC_SPLINE_TAPS; k++)
        store_sum_of_pairs(knots + 2 * (n_intervals + k), sums[k]);
}

const EcSplineKernels EC_KERNEL_TABLE(ec_spline_kernels) = {
    .filter = filter,
    .correlate = correlate,
};
