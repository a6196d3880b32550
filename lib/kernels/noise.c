#include "kernels/noise.h"

#include "kernels/vec.h"

typedef guint32 VecBits __attribute__((vector_size(sizeof(Vec))));

/* MurmurHash3's last step: each bit that goes in flips about half of those that come out. */
VEC_INLINE VecBits scramble(VecBits x)
{
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

VEC_INLINE VecBits hash(VecBits counter, EcNoiseKey key)
{
    return scramble(scramble(counter + key.inner) ^ key.outer);
}

VEC_INLINE VecBits count_from(gsize first)
{
    VecBits lanes;
    for (guint lane = 0; lane < VEC_LANES; lane++)
        lanes[lane] = lane;
    return lanes + (guint32)first;
}

static void bits(guint32 *to, EcNoiseKey key, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const VecBits drawn = hash(count_from(i), key);
        if (n - i >= VEC_LANES)
            memcpy(to + i, &drawn, sizeof drawn);
        else
            memcpy(to + i, &drawn, (n - i) * sizeof *to);
    }
}

/* exp(i pi drawn / 2^31), with `drawn` read as signed: Taylor's series for a quarter of the angle,
 * squared twice. */
VEC_INLINE VecComplex turn(VecBits drawn)
{
    const Vec x = __builtin_convertvector((VecInt)drawn, Vec) * (float)(G_PI / 4 * 0x1p-31);
    const Vec s = x * x;
    VecComplex z = {1 + s * (-0.5F + s * (1.0F / 24 + s * (-1.0F / 720 + s * (1.0F / 40320)))),
                    x * (1 + s * (-1.0F / 6 + s * (1.0F / 120 + s * (-1.0F / 5040))))};
    for (int i = 0; i < 2; i++)
        z = (VecComplex){z.re * z.re - z.im * z.im, 2 * z.re * z.im};
    return z;
}

static void normal(float *to, EcNoiseKey key, gsize n)
{
    for (gsize i = 0; i < n; i += (gsize)2 * VEC_LANES) {
        const VecBits counter = 2 * count_from(i / 2);
        const Vec whole = __builtin_convertvector((VecInt)(hash(counter, key) >> 1), Vec);
        const Vec radius = vec_sqrt(vec_log2((whole + 0.5F) * 0x1p-31F) * (float)(-2 * G_LN2));
        const VecComplex pairs = vec_scale(turn(hash(counter + 1, key)), radius);
        if (n - i >= (gsize)2 * VEC_LANES) {
            vec_store_pairs(to + i, pairs);
        } else {
            float last[2 * VEC_LANES];
            vec_store_pairs(last, pairs);
            memcpy(to + i, last, (n - i) * sizeof *to);
        }
    }
}

const EcNoiseKernels EC_KERNEL_TABLE(ec_noise_kernels) = {bits, normal};
