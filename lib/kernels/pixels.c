/* These are plain loops. With the step a constant, the compiler finds the shuffles that each level
 * needs to widen and narrow. */
#include "kernels/pixels.h"

#include "kernels/vec.h"

/* Runs `statement` with `packing` constant for each common format. */
#define SPECIALISE(statement)                                                                      \
    do {                                                                                           \
        if (packing.depth == 8 && packing.step == 1)                                               \
            statement((EcPacking){1, 8, 0, FALSE});                                                \
        else if (packing.depth == 8 && packing.step == 2)                                          \
            statement((EcPacking){2, 8, 0, FALSE});                                                \
        else if (packing.depth == 8 && packing.step == 3)                                          \
            statement((EcPacking){3, 8, 0, FALSE});                                                \
        else if (packing.depth == 8 && packing.step == 4)                                          \
            statement((EcPacking){4, 8, 0, FALSE});                                                \
        else if (packing.depth > 8 && packing.step == 2 && !packing.big_endian)                    \
            statement((EcPacking){2, 16, packing.shift, FALSE});                                   \
        else                                                                                       \
            statement(packing);                                                                    \
    } while (0)

VEC_INLINE int load(const guint8 *from, EcPacking packing)
{
    if (packing.depth == 8)
        return *from;
    guint16 word;
    memcpy(&word, from, sizeof word);
    return (packing.big_endian ? GUINT16_FROM_BE(word) : GUINT16_FROM_LE(word)) >> packing.shift;
}

VEC_INLINE void store(guint8 *to, int sample, EcPacking packing)
{
    if (packing.depth == 8) {
        *to = sample;
        return;
    }
    const guint16 shifted = sample << packing.shift;
    const guint16 word = packing.big_endian ? GUINT16_TO_BE(shifted) : GUINT16_TO_LE(shifted);
    memcpy(to, &word, sizeof word);
}

static void unpack(float *restrict to, const guint8 *restrict from, EcPacking packing, float gain,
                   float offset, gsize n)
{
#define UNPACK(...)                                                                                \
    for (gsize i = 0; i < n; i++)                                                                  \
    to[i] = (float)load(from + i * (__VA_ARGS__).step, __VA_ARGS__) * gain + offset
    SPECIALISE(UNPACK);
}

static void unpack_add(float *restrict to, const guint8 *restrict from, EcPacking packing,
                       float gain, gsize n)
{
#define UNPACK_ADD(...)                                                                            \
    for (gsize i = 0; i < n; i++)                                                                  \
    to[i] += (float)load(from + i * (__VA_ARGS__).step, __VA_ARGS__) * gain
    SPECIALISE(UNPACK_ADD);
}

#define BLOCK 256

static void pack(guint8 *restrict to, const float *restrict from, EcPacking packing, float gain,
                 float offset, gsize n)
{
    const Vec most = vec_all((float)((1U << packing.depth) - 1));
    for (gsize first = 0; first < n; first += BLOCK) {
        const gsize count = MIN(BLOCK, n - first);
        gint32 samples[BLOCK];
        for (gsize i = 0; i < count; i += VEC_LANES) {
            const Vec level = vec_load_some(from + first + i, count - i) * gain + (offset + 0.5F);
            const VecInt whole =
                __builtin_convertvector(vec_min(vec_max(level, (Vec){0}), most), VecInt);
            memcpy(samples + i, &whole, sizeof whole);
        }
#define PACK(...)                                                                                  \
    for (gsize i = 0; i < count; i++)                                                              \
    store(to + (first + i) * (__VA_ARGS__).step, samples[i], __VA_ARGS__)
        SPECIALISE(PACK);
    }
}

static void widen(float *row, gsize n)
{
    for (; n % ((gsize)2 * VEC_LANES) != 0; n--)
        row[n - 1] = row[(n - 1) / 2];
    for (; n > 0; n -= (gsize)2 * VEC_LANES) {
        const Vec samples = vec_load(row + n / 2 - VEC_LANES);
        vec_store_pairs(row + n - (gsize)2 * VEC_LANES, (VecComplex){samples, samples});
    }
}

static void convert_to_rgb(float *restrict y, float *restrict u, float *restrict v,
                           const float shares[3], gsize n)
{
    const float red_gain = 2 * (1 - shares[0]), blue_gain = 2 * (1 - shares[2]);
    const float of_red = shares[0] / shares[1], of_blue = shares[2] / shares[1];
    for (gsize i = 0; i < n; i++) {
        const float luma = y[i], blue = blue_gain * u[i], red = red_gain * v[i];
        y[i] = luma + red;
        u[i] = luma - of_red * red - of_blue * blue;
        v[i] = luma + blue;
    }
}

static void interleave(float *restrict to, const float *restrict from, gsize stride, gsize n)
{
    for (gsize i = 0; i < n; i++) {
        for (gsize k = 0; k < 3; k++)
            to[3 * i + k] = from[k * stride + i];
    }
}

const EcPixelKernels EC_KERNEL_TABLE(ec_pixel_kernels) = {unpack, unpack_add,     pack,
                                                          widen,  convert_to_rgb, interleave};
