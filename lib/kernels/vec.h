/* The vector of floats that kernels are written in, as wide as the level being built. Arithmetic
 * and comparisons are the compiler's own; only what it cannot express is spelled per ISA. */
#pragma once

#include <glib.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <math.h>
#endif

#if defined(__AVX512F__)
#define VEC_LANES 16
#define VEC_X86(operation) _mm512_##operation##_ps
#elif defined(__AVX2__)
#define VEC_LANES 8
#define VEC_X86(operation) _mm256_##operation##_ps
#elif defined(__x86_64__)
#define VEC_LANES 4
#define VEC_X86(operation) _mm_##operation##_ps
#else
#define VEC_LANES 4
#endif

#define VEC_INLINE static inline __attribute__((always_inline))

typedef float Vec __attribute__((vector_size(VEC_LANES * sizeof(float))));
/* Also what a comparison gives: all ones in a lane where it holds. */
typedef gint32 VecInt __attribute__((vector_size(sizeof(Vec))));

/* Loads and stores need no alignment. */
VEC_INLINE Vec vec_load(const float *from)
{
    Vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

VEC_INLINE void vec_store(float *to, Vec v)
{
    memcpy(to, &v, sizeof v);
}

/* For the end of an array: the first `n` floats, or a whole vector if there are more. The other
 * lanes load as zero. */
VEC_INLINE Vec vec_load_some(const float *from, gsize n)
{
    if (n >= VEC_LANES)
        return vec_load(from);
    float lanes[VEC_LANES] = {0};
    memcpy(lanes, from, n * sizeof(float));
    return vec_load(lanes);
}

VEC_INLINE void vec_store_some(float *to, Vec v, gsize n)
{
    if (n >= VEC_LANES) {
        vec_store(to, v);
        return;
    }
    float lanes[VEC_LANES];
    vec_store(lanes, v);
    memcpy(to, lanes, n * sizeof(float));
}

VEC_INLINE Vec vec_all(float value)
{
    return value - (Vec){0};
}

VEC_INLINE Vec vec_select(VecInt where, Vec then, Vec otherwise)
{
    return (Vec)((where & (VecInt)then) | (~where & (VecInt)otherwise));
}

VEC_INLINE Vec vec_abs(Vec v)
{
    return (Vec)((VecInt)v & G_MAXINT32);
}

/* vec_min() and vec_max() give b where either is NaN. */
VEC_INLINE Vec vec_min(Vec a, Vec b)
{
#ifdef VEC_X86
    return VEC_X86(min)(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

VEC_INLINE Vec vec_max(Vec a, Vec b)
{
#ifdef VEC_X86
    return VEC_X86(max)(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

VEC_INLINE Vec vec_sqrt(Vec v)
{
#ifdef VEC_X86
    return VEC_X86(sqrt)(v);
#else
    for (int lane = 0; lane < VEC_LANES; lane++)
        v[lane] = sqrtf(v[lane]);
    return v;
#endif
}

/* Exchanges lanes 0 and 1, 2 and 3, and so on: the parts of interleaved complex numbers. */
VEC_INLINE Vec vec_swap_pairs(Vec v)
{
#ifdef VEC_X86
    return VEC_X86(shuffle)(v, v, 0xb1);
#else
    return (Vec){v[1], v[0], v[3], v[2]};
#endif
}

/* Lane numbers for shuffles. VEC_PAIRS(f, 0) is f(0), f(1), and so on over half the lanes. */
#if VEC_LANES == 4
#define VEC_PAIRS(f, i) f(i), f((i) + 1)
#elif VEC_LANES == 8
#define VEC_PAIRS(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#else
#define VEC_PAIRS(f, i)                                                                            \
    f(i), f((i) + 1), f((i) + 2), f((i) + 3), f((i) + 4), f((i) + 5), f((i) + 6), f((i) + 7)
#endif
#define VEC_EVENS(i) 4 * (i), 4 * (i) + 2
#define VEC_ODDS(i) 4 * (i) + 1, 4 * (i) + 3
#define VEC_ZIPPED(i) (i), (i) + VEC_LANES

/* A complex number in each lane. */
typedef struct {
    Vec re;
    Vec im;
} VecComplex;

/* Loads VEC_LANES complex numbers that are stored as [re, im] pairs. */
VEC_INLINE VecComplex vec_load_pairs(const float *from)
{
    const Vec low = vec_load(from);
    const Vec high = vec_load(from + VEC_LANES);
    return (VecComplex){__builtin_shufflevector(low, high, VEC_PAIRS(VEC_EVENS, 0)),
                        __builtin_shufflevector(low, high, VEC_PAIRS(VEC_ODDS, 0))};
}

VEC_INLINE void vec_store_pairs(float *to, VecComplex z)
{
    vec_store(to, __builtin_shufflevector(z.re, z.im, VEC_PAIRS(VEC_ZIPPED, 0)));
    vec_store(to + VEC_LANES,
              __builtin_shufflevector(z.re, z.im, VEC_PAIRS(VEC_ZIPPED, VEC_LANES / 2)));
}

VEC_INLINE Vec vec_power(VecComplex z)
{
    return z.re * z.re + z.im * z.im;
}

VEC_INLINE VecComplex vec_scale(VecComplex z, Vec gain)
{
    return (VecComplex){z.re * gain, z.im * gain};
}

VEC_INLINE VecComplex vec_conjugate(VecComplex z)
{
    return (VecComplex){z.re, -z.im};
}

VEC_INLINE VecComplex vec_negate(VecComplex z)
{
    return (VecComplex){-z.re, -z.im};
}

/* sum + a b */
VEC_INLINE VecComplex vec_add_product(VecComplex sum, VecComplex a, VecComplex b)
{
    return (VecComplex){sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

/* A float's bits, read as an integer, are nearly linear in its logarithm. These two use that, for
 * positive normal floats, and are within 0.05 of the base-2 logarithm. */
#define VEC_ROUGH_ONE 1064992212.0F

VEC_INLINE Vec vec_rough_log2(Vec v)
{
    return (__builtin_convertvector((VecInt)v, Vec) - VEC_ROUGH_ONE) * 0x1p-23F;
}

VEC_INLINE Vec vec_rough_exp2(Vec v)
{
    return (Vec) __builtin_convertvector(v * 0x1p23F + VEC_ROUGH_ONE, VecInt);
}

/* For positive normal floats, to the last few bits: the series of 2 atanh((m - 1) / (m + 1)), for a
 * mantissa m between the roots of 1/2 and 2. */
VEC_INLINE Vec vec_log2(Vec v)
{
    const VecInt exponent = ((VecInt)v - (VecInt)vec_all((float)G_SQRT2 / 2)) >> 23;
    const Vec mantissa = (Vec)((VecInt)v - exponent * (1 << 23));
    const Vec t = (mantissa - 1) / (mantissa + 1);
    const Vec s = t * t;
    const Vec series = 1 + s * (1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7)));
    return __builtin_convertvector(exponent, Vec) + t * series * (float)(2 / G_LN2);
}

/* As good, by Taylor's series. Powers past -126 and 127 count as those. */
VEC_INLINE Vec vec_exp2(Vec v)
{
    v = vec_min(vec_max(v, vec_all(-126)), vec_all(127));
    const VecInt biased = __builtin_convertvector(v + 127.5F, VecInt);
    const Vec x = (v - __builtin_convertvector(biased - 127, Vec)) * (float)G_LN2;
    const Vec tail = 1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120 + x * (1.0F / 720)));
    return (1 + x * (1 + x * (0.5F + x * tail))) * (Vec)(biased << 23);
}

typedef float VecQuad __attribute__((vector_size(4 * sizeof(float))));

/* The sum of a vector's runs of four lanes. */
VEC_INLINE VecQuad vec_fold(Vec v)
{
    VecQuad quads[VEC_LANES / 4];
    memcpy(quads, &v, sizeof v);
    for (int i = 1; i < VEC_LANES / 4; i++)
        quads[0] += quads[i];
    return quads[0];
}

VEC_INLINE float vec_sum(Vec v)
{
    const VecQuad sum = vec_fold(v);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}
