/* Vectors of 16-bit integers, as wide as those of vec.h: twice the lanes, where fixed point is
 * exact enough. */
#pragma once

#include "kernels/vec.h"

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SHORT_LANES (2 * VEC_LANES)

typedef gint16 Shorts __attribute__((vector_size(sizeof(Vec))));
typedef gint16 HalfShorts __attribute__((vector_size(sizeof(Vec) / 2)));
typedef guint16 WrappingShorts __attribute__((vector_size(sizeof(Vec))));
typedef guint8 ShortBytes __attribute__((vector_size(sizeof(Vec) / 2)));
typedef gint32 WideShorts __attribute__((vector_size(2 * sizeof(Vec))));

#if defined(__AVX512F__)
#define SHORTS_X86(operation, a, b) _mm512_##operation((__m512i)(a), (__m512i)(b))
#elif defined(__AVX2__)
#define SHORTS_X86(operation, a, b) _mm256_##operation((__m256i)(a), (__m256i)(b))
#elif defined(__x86_64__)
#define SHORTS_X86(operation, a, b) _mm_##operation((__m128i)(a), (__m128i)(b))
#endif

VEC_INLINE Shorts shorts_load(const void *from)
{
    Shorts v;
    memcpy(&v, from, sizeof v);
    return v;
}

VEC_INLINE void shorts_store(void *to, Shorts v)
{
    memcpy(to, &v, sizeof v);
}

VEC_INLINE Shorts shorts_all(gint16 value)
{
    return value - (Shorts){0};
}

/* VEC_LANES of them, as floats. */
VEC_INLINE Vec vec_load_shorts(const gint16 *from)
{
#if defined(__AVX512F__)
    const VecInt wide = (VecInt)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)from));
#elif defined(__AVX2__)
    const VecInt wide = (VecInt)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)from));
#else
    HalfShorts half;
    memcpy(&half, from, sizeof half);
    const VecInt wide = __builtin_convertvector(half, VecInt);
#endif
    return __builtin_convertvector(wide, Vec);
}

/* Rounds two vectors, and saturates. */
VEC_INLINE Shorts shorts_pack(Vec low, Vec high)
{
#if defined(__AVX512F__)
    return (Shorts)_mm512_permutexvar_epi64(
        _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
        _mm512_packs_epi32(_mm512_cvtps_epi32(low), _mm512_cvtps_epi32(high)));
#elif defined(__AVX2__)
    return (Shorts)_mm256_permute4x64_epi64(
        _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high)), 0xd8);
#elif defined(__x86_64__)
    return (Shorts)_mm_packs_epi32(_mm_cvtps_epi32(low), _mm_cvtps_epi32(high));
#else
    Shorts packed;
    for (int lane = 0; lane < VEC_LANES; lane++) {
        packed[lane] = (gint16)lrintf(CLAMP(low[lane], G_MININT16, G_MAXINT16));
        packed[lane + VEC_LANES] = (gint16)lrintf(CLAMP(high[lane], G_MININT16, G_MAXINT16));
    }
    return packed;
#endif
}

VEC_INLINE Shorts shorts_select(Shorts where, Shorts then, Shorts otherwise)
{
    return (where & then) | (~where & otherwise);
}

VEC_INLINE Shorts shorts_max(Shorts a, Shorts b)
{
#ifdef SHORTS_X86
    return (Shorts)SHORTS_X86(max_epi16, a, b);
#else
    return shorts_select(a > b, a, b);
#endif
}

/* a + b, saturated. */
VEC_INLINE Shorts shorts_add(Shorts a, Shorts b)
{
#ifdef SHORTS_X86
    return (Shorts)SHORTS_X86(adds_epi16, a, b);
#elif defined(__aarch64__)
    return (Shorts)vqaddq_s16((int16x8_t)a, (int16x8_t)b);
#else
    for (int lane = 0; lane < SHORT_LANES; lane++)
        a[lane] = (gint16)CLAMP(a[lane] + b[lane], G_MININT16, G_MAXINT16);
    return a;
#endif
}

/* Of values above the least integer. */
VEC_INLINE Shorts shorts_abs(Shorts v)
{
#if defined(__AVX512F__)
    return (Shorts)_mm512_abs_epi16((__m512i)v);
#elif defined(__AVX2__)
    return (Shorts)_mm256_abs_epi16((__m256i)v);
#else
    return shorts_max(v, shorts_add(~v, shorts_all(1)));
#endif
}

/* a b / 2^15, rounded. */
VEC_INLINE Shorts shorts_scale(Shorts a, Shorts b)
{
#if defined(__AVX2__)
    return (Shorts)SHORTS_X86(mulhrs_epi16, a, b);
#elif defined(__x86_64__)
    const __m128i halves = _mm_srli_epi16(SHORTS_X86(mullo_epi16, a, b), 14);
    return (Shorts)_mm_add_epi16(_mm_slli_epi16(SHORTS_X86(mulhi_epi16, a, b), 1),
                                 _mm_avg_epu16(halves, _mm_setzero_si128()));
#else
    const WideShorts product =
        __builtin_convertvector(a, WideShorts) * __builtin_convertvector(b, WideShorts);
    return __builtin_convertvector((product + (1 << 14)) >> 15, Shorts);
#endif
}

/* Lane i is a[2 i] b[2 i] + a[2 i + 1] b[2 i + 1]. */
VEC_INLINE VecInt shorts_dot_pairs(Shorts a, Shorts b)
{
#ifdef SHORTS_X86
    return (VecInt)SHORTS_X86(madd_epi16, a, b);
#else
    const WideShorts products =
        __builtin_convertvector(a, WideShorts) * __builtin_convertvector(b, WideShorts);
    return __builtin_shufflevector(products, products, VEC_PAIRS(VEC_EVENS, 0)) +
           __builtin_shufflevector(products, products, VEC_PAIRS(VEC_ODDS, 0));
#endif
}

#if defined(__AVX2__)
#define SHORTS_HAVE_BYTE_PRODUCTS

/* The same for bytes, of which those of `a` are unsigned. It saturates. */
VEC_INLINE Shorts shorts_dot_byte_pairs(Shorts a, Shorts b)
{
    return (Shorts)SHORTS_X86(maddubs_epi16, a, b);
}
#endif

/* The first lane that holds the largest, of values that are not negative. */
VEC_INLINE guint shorts_find_largest(Shorts v)
{
#if defined(__AVX2__)
    __m128i parts[SHORT_LANES / 8];
    memcpy(parts, &v, sizeof v);
    for (int i = 1; i < SHORT_LANES / 8; i++)
        parts[0] = _mm_max_epi16(parts[0], parts[i]);
    const __m128i largest = ~_mm_minpos_epu16(~parts[0]);
#endif
#if defined(__AVX512F__)
    return __builtin_ctz(_mm512_cmpeq_epi16_mask((__m512i)v, _mm512_broadcastw_epi16(largest)));
#elif defined(__AVX2__)
    const __m256i matches = _mm256_cmpeq_epi16((__m256i)v, _mm256_broadcastw_epi16(largest));
    return (guint)__builtin_ctz(_mm256_movemask_epi8(matches)) / 2;
#else
    guint best = 0;
    for (guint lane = 1; lane < SHORT_LANES; lane++)
        best = v[lane] > v[best] ? lane : best;
    return best;
#endif
}

/* Bit i is set if the comparison holds in lane i. */
VEC_INLINE guint vec_bits(VecInt where)
{
#if defined(__AVX512F__)
    return _mm512_movepi32_mask((__m512i)where);
#elif defined(__x86_64__)
    return VEC_X86(movemask)((Vec)where);
#else
    return (where[0] & 1) | (where[1] & 2) | (where[2] & 4) | (where[3] & 8);
#endif
}
