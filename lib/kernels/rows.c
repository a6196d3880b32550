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

const EcRowKernels EC_KERNEL_TABLE(ec_row_kernels) = {
    .multiply = multiply,
    .add_product = add_product,
    .add_scaled = add_scaled,
    .add_cross = add_cross,
    .dot = dot,
    .cross_power = cross_power,
    .power = power,
    .scale_pairs = scale_pairs,
};
