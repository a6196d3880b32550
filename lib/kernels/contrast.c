#include "kernels/contrast.h"

#include <math.h>

#include "kernels/vec.h"

#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127

/* A sum of logarithms is the logarithm of a product. Each lane's product is kept in [1, 2), with
 * its exponent counted apart, so that one call of log() serves the whole row. */
typedef struct {
    Vec mantissas;
    VecInt exponents;
} Product;

VEC_INLINE void multiply_by(Product *self, Vec factor)
{
    const VecInt bits = (VecInt)(self->mantissas * factor);
    self->exponents += (bits >> MANTISSA_BITS) - EXPONENT_BIAS;
    self->mantissas = (Vec)((bits & ((1 << MANTISSA_BITS) - 1)) | EXPONENT_BIAS << MANTISSA_BITS);
}

VEC_INLINE double get_logarithm(Product self)
{
    double mantissa = 1, exponent = 0;
    for (int lane = 0; lane < VEC_LANES; lane++) {
        mantissa *= self.mantissas[lane];
        exponent += self.exponents[lane];
    }
    return log(mantissa) + G_LN2 * exponent;
}

static double score(EcDensity density, const float *y, EcScoreRows rows, gsize n)
{
    Product product = {vec_all(1), {0}};
    Vec squares = {0};

    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec value = vec_load(y + t), square = value * value;
        const Vec inverse = 1 / (1 + square), tail = density.tail * inverse;

        multiply_by(&product, 1 + square);
        squares += square;
        vec_store(rows.score + t, value * (tail + density.bowl));
        vec_store(rows.slope + t, tail * (2 * inverse - 1) + density.bowl);
        vec_store(rows.square + t, square);
    }
    return (density.tail * get_logarithm(product) + (double)density.bowl * vec_sum(squares)) / 2;
}

/* With m = (1 + exp(-2 |y|)) / 2, log cosh y is |y| + log m, and tanh |y| is 1 / m - 1. */
static double score_cosh(const float *y, EcScoreRows rows, gsize n)
{
    Product product = {vec_all(1), {0}};
    Vec sizes = {0};

    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec value = vec_load(y + t), size = vec_abs(value);
        const Vec m = 0.5F + 0.5F * vec_exp2(size * (float)(-2 / G_LN2)), tanh = 1 / m - 1;

        multiply_by(&product, m);
        sizes += size;
        vec_store(rows.score + t, vec_select(value < 0, -tanh, tanh));
        vec_store(rows.slope + t, 1 - tanh * tanh);
        vec_store(rows.square + t, value * value);
    }
    return vec_sum(sizes) + get_logarithm(product);
}

static double invert_roots(float *energies, gsize n)
{
    Vec sum = {0};

    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec root = vec_sqrt(EC_POOL_FLOOR + vec_load(energies + t));
        sum += root - sqrtf(EC_POOL_FLOOR);
        vec_store(energies + t, 1 / root);
    }
    return vec_sum(sum);
}

static void multiply(float *to, const float *a, const float *b, gsize n)
{
    for (gsize t = 0; t < n; t += VEC_LANES)
        vec_store(to + t, vec_load(a + t) * vec_load(b + t));
}

static void sum_relative(EcPairRows rows, const float *weights, float floor, gsize n,
                         EcPairSum sums[2])
{
    Vec totals[2][3] = {0};

    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec m[3] = {vec_load(rows.pp + t), vec_load(rows.pq + t), vec_load(rows.qq + t)};
        for (gsize side = 0; side < 2; side++) {
            const Vec weight = vec_load(weights + t) / (vec_max(m[2 * side], vec_all(0)) + floor);
            for (gsize e = 0; e < 3; e++)
                totals[side][e] += weight * m[e];
        }
    }
    for (gsize side = 0; side < 2; side++)
        sums[side] = (EcPairSum){vec_sum(totals[side][0]), vec_sum(totals[side][1]),
                                 vec_sum(totals[side][2])};
}

static EcPairSum sum_spread(EcPairRows rows, const float *weights, gsize n)
{
    Vec pp = {0}, pq = {0}, qq = {0};

    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec weight = vec_load(weights + t);
        const Vec p = vec_load(rows.pp + t) - vec_load(rows.qq + t), q = 2 * vec_load(rows.pq + t);
        pp += weight * p * p;
        pq += weight * p * q;
        qq += weight * q * q;
    }
    return (EcPairSum){vec_sum(pp), vec_sum(pq), vec_sum(qq)};
}

VEC_INLINE Vec combine(const float weights[2], Vec p, Vec q)
{
    return weights[0] * p + weights[1] * q;
}

static void mix(EcPairTransform transform, float *p, float *q, gsize n)
{
    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec old_p = vec_load(p + t), old_q = vec_load(q + t);
        vec_store(p + t, combine(transform.at[0], old_p, old_q));
        vec_store(q + t, combine(transform.at[1], old_p, old_q));
    }
}

static void mix_both_sides(EcPairTransform transform, EcPairRows rows, gsize n)
{
    const float *first = transform.at[0], *second = transform.at[1];

    for (gsize t = 0; t < n; t += VEC_LANES) {
        const Vec pp = vec_load(rows.pp + t), pq = vec_load(rows.pq + t);
        const Vec qq = vec_load(rows.qq + t);
        const Vec left = combine(first, pp, pq), right = combine(first, pq, qq);
        vec_store(rows.pp + t, combine(first, left, right));
        vec_store(rows.pq + t, combine(second, left, right));
        vec_store(rows.qq + t, combine(second, combine(second, pp, pq), combine(second, pq, qq)));
    }
}

const EcContrastKernels EC_KERNEL_TABLE(ec_contrast_kernels) = {
    .score = score,
    .score_cosh = score_cosh,
    .invert_roots = invert_roots,
    .multiply = multiply,
    .sum_relative = sum_relative,
    .sum_spread = sum_spread,
    .mix = mix,
    .mix_both_sides = mix_both_sides,
};
