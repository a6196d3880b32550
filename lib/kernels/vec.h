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

VEC_INLINE float vec_sum(Vec v)
{
    typedef float Quad __attribute__((vector_size(4 * sizeof(float))));
    Quad quads[VEC_LANES / 4];
    memcpy(quads, &v, sizeof v);
    for (int i = 1; i < VEC_LANES / 4; i++)
        quads[0] += quads[i];
    return (quads[0][0] + quads[0][2]) + (quads[0][1] + quads[0][3]);
}
