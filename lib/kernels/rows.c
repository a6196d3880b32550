#include "kernels/rows.h"

#include "kernels/vec.h"

static void multiply(float *to, const float *a, const float *b, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES)
        vec_store(to + i, vec_load(a + i) * vec_load(b + i));
}

static void add_product(float *to, const float *a, const float *b, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES)
        vec_store(to + i, vec_load(to + i) + vec_load(a + i) * vec_load(b + i));
}

static void add_scaled(float *to, const float *from, float gain, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES)
        vec_store(to + i, vec_load(to + i) + gain * vec_load(from + i));
}

static void add_cross(float *to, const float *a, const float *b, gsize n)
{
    for (gsize i = 0; i < 2 * n; i += 2 * VEC_LANES)
        vec_store_pairs(to + i, vec_add_product(vec_load_pairs(to + i), vec_load_pairs(a + i),
                                                vec_conjugate(vec_load_pairs(b + i))));
}

static float dot(const float *a, const float *b, gsize n)
{
    Vec sums[EC_ROW_STEP / VEC_LANES] = {0}; /* apart, so that no addition waits for the last */
    for (gsize i = 0; i < n; i += EC_ROW_STEP) {
        for (gsize v = 0; v < G_N_ELEMENTS(sums); v++)
            sums[v] += vec_load(a + i + v * VEC_LANES) * vec_load(b + i + v * VEC_LANES);
    }
    for (gsize v = 1; v < G_N_ELEMENTS(sums); v++)
        sums[0] += sums[v];
    return vec_sum(sums[0]);
}

static float cross_power(const float *a, const float *b, gsize n)
{
    VecComplex sum = {0};
    for (gsize i = 0; i < 2 * n; i += 2 * VEC_LANES)
        sum = vec_add_product(sum, vec_load_pairs(a + i), vec_conjugate(vec_load_pairs(b + i)));
    return vec_sum(sum.re) * vec_sum(sum.re) + vec_sum(sum.im) * vec_sum(sum.im);
}

static float power(float *to, const float *from, gsize n)
{
    Vec sum = {0};
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec squares = vec_power(vec_load_pairs(from + 2 * i));
        vec_store(to + i, squares);
        sum += squares;
    }
    return vec_sum(sum);
}

static void scale_pairs(float *to, const float *from, const float *gains, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec gain = vec_load(gains + i);
        const float *pairs = from + 2 * i;
        const Vec low = __builtin_shufflevector(gain, gain, VEC_PAIRS(VEC_ZIPPED, 0));
        const Vec high = __builtin_shufflevector(gain, gain, VEC_PAIRS(VEC_ZIPPED, VEC_LANES / 2));
        vec_store(to + 2 * i, vec_load(pairs) * low);
        vec_store(to + 2 * i + VEC_LANES, vec_load(pairs + VEC_LANES) * high);
    }
}

#define VEC_BACKWARDS(i) VEC_LANES - 1 - 2 * (i), VEC_LANES - 2 - 2 * (i)

VEC_INLINE VecComplex reverse(VecComplex z)
{
    return (VecComplex){__builtin_shufflevector(z.re, z.re, VEC_PAIRS(VEC_BACKWARDS, 0)),
                        __builtin_shufflevector(z.im, z.im, VEC_PAIRS(VEC_BACKWARDS, 0))};
}

/* One vector from each end. */
VEC_INLINE void untangle_ends(float *low, float *high, const float *turns, float sign, float gain)
{
    const VecComplex a = vec_scale(vec_load_pairs(low), vec_all(gain));
    const VecComplex b = vec_scale(reverse(vec_load_pairs(high)), vec_all(gain));
    const VecComplex turn = vec_load_pairs(turns);
    const VecComplex even = {a.re + b.re, a.im - b.im};
    const VecComplex odd = vec_add_product((VecComplex){0}, (VecComplex){a.re - b.re, a.im + b.im},
                                           (VecComplex){turn.re, sign * turn.im});
    vec_store_pairs(low, (VecComplex){even.re + odd.re, even.im + odd.im});
    vec_store_pairs(high, reverse((VecComplex){even.re - odd.re, odd.im - even.im}));
}

static void untangle(float *z, const float *turns, float sign, float gain, gsize n)
{
    const gsize last_lane = VEC_LANES - 1;
    gsize k = 0;
    for (; 2 * (k + last_lane) < n; k += VEC_LANES)
        untangle_ends(z + 2 * k, z + 2 * (n - k - last_lane), turns + 2 * k, sign, gain);
    if (2 * k > n)
        return;

    /* In the middle the two ends overlap. */
    const gsize count = n / 2 + 1 - k;
    const gsize size = count * 2 * sizeof(float);
    float ends[3][2 * VEC_LANES] = {0};
    float *top = z + 2 * (n - k - count + 1);
    memcpy(ends[0], z + 2 * k, size);
    memcpy(ends[1] + 2 * (VEC_LANES - count), top, size);
    memcpy(ends[2], turns + 2 * k, size);
    untangle_ends(ends[0], ends[1], ends[2], sign, gain);
    memcpy(z + 2 * k, ends[0], size);
    memcpy(top, ends[1] + 2 * (VEC_LANES - count), size);
}

const EcRowKernels EC_KERNEL_TABLE(ec_row_kernels) = {
    .multiply = multiply,
    .add_product = add_product,
    .add_scaled = add_scaled,
    .add_cross = add_cross,
    .dot = dot,
    .cross_power = cross_power,
    .power = power,
    .scale_pairs = scale_pairs,
    .untangle = untangle,
};
