/* Where no sum runs along a loop it is a plain one, which the compiler makes into vectors. */
#include "kernels/tally.h"

#include "kernels/vec.h"

#define WIDE_LANES (VEC_LANES / 2)
#define BLOCK 128
#define CHAINS 4 /* sums that run side by side, to hide the latency of an addition */

typedef double VecWide __attribute__((vector_size(sizeof(Vec))));

static void sum_powers(const float *from, double origin, double sums[EC_N_POWERS], gsize n)
{
    VecWide lanes[EC_N_POWERS] = {0};
    for (gsize i = 0; i < n; i += WIDE_LANES) {
        VecWide x = {0};
        if (n - i >= WIDE_LANES) {
            for (gsize lane = 0; lane < WIDE_LANES; lane++)
                x[lane] = from[i + lane];
            x -= origin;
        } else {
            double last[WIDE_LANES] = {0};
            for (gsize lane = 0; lane < n - i; lane++)
                last[lane] = from[i + lane] - origin;
            memcpy(&x, last, sizeof x);
        }
        const VecWide square = x * x, cube = square * x;
        lanes[0] += x;
        lanes[1] += square;
        lanes[2] += cube;
        lanes[3] += square * square;
        lanes[4] += square * cube;
        lanes[5] += cube * cube;
    }
    for (gsize k = 0; k < EC_N_POWERS; k++) {
        sums[k] = 0;
        for (gsize lane = 0; lane < WIDE_LANES; lane++)
            sums[k] += lanes[k][lane];
    }
}

static void sum_pairs(const float *a, const float *b, float sums[EC_N_PAIR_SUMS], gsize n)
{
    Vec lanes[EC_N_PAIR_SUMS] = {0};
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec x = vec_load_some(a + i, n - i), y = vec_load_some(b + i, n - i);
        const Vec terms[] = {x, y, x * y, vec_abs(x), vec_abs(y), vec_abs(x * y), x * x, y * y};
        for (gsize k = 0; k < EC_N_PAIR_SUMS; k++)
            lanes[k] += terms[k];
    }
    for (gsize k = 0; k < EC_N_PAIR_SUMS; k++)
        sums[k] = vec_sum(lanes[k]);
}

static double distance(const float *a, const float *b, gsize n)
{
    Vec sums[CHAINS] = {0};
    gsize i = 0;
    for (; i + (gsize)CHAINS * VEC_LANES <= n; i += (gsize)CHAINS * VEC_LANES) {
        for (gsize k = 0; k < CHAINS; k++) {
            const Vec step = vec_load(a + i + k * VEC_LANES) - vec_load(b + i + k * VEC_LANES);
            sums[k] += step * step;
        }
    }
    Vec sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i < n; i += VEC_LANES) {
        const Vec step = vec_load_some(a + i, n - i) - vec_load_some(b + i, n - i);
        sum += step * step;
    }
    return vec_sum(sum);
}

static void locate(guint32 *bins, const float *from, EcBinning binning, guint base, gsize n)
{
    const Vec last = vec_all((float)binning.last);
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec place = vec_load_some(from + i, n - i) * binning.gain + binning.offset;
        VecInt found = __builtin_convertvector(vec_min(vec_max(place, (Vec){0}), last), VecInt);
        if (base > 0)
            found += (VecInt)vec_load_some((const float *)bins + i, n - i) * (gint32)base;
        vec_store_some((float *)bins + i, (Vec)found, n - i);
    }
}

static void taper(float *restrict to, const float *restrict from, float level,
                  const float *restrict window, float gain, gsize n)
{
    for (gsize i = 0; i < n; i++)
        to[i] = (from[i] - level) * window[i] * gain;
}

static void add_powers(double *restrict sums, const float *restrict pairs, gsize n)
{
    for (gsize i = 0; i < n; i++)
        sums[i] +=
            (double)pairs[2 * i] * pairs[2 * i] + (double)pairs[2 * i + 1] * pairs[2 * i + 1];
}

/* In two passes over a block: one would be a longer chain than the processor can overlap. */
static void linearise(float *to, const float *from, EcLightCurve curve, gsize n)
{
    const float scale = 1 / (1 + curve.lift), toe = 1 / curve.slope;
    for (gsize first = 0; first < n; first += BLOCK) {
        const gsize end = MIN(first + BLOCK, n);
        float powers[BLOCK];
        for (gsize i = first; i < end; i += VEC_LANES) {
            const Vec coded = vec_max(vec_load_some(from + i, n - i), vec_all(curve.knee));
            vec_store(powers + i - first, vec_log2((coded + curve.lift) * scale) * curve.gamma);
        }
        for (gsize i = first; i < end; i += VEC_LANES) {
            const Vec coded = vec_load_some(from + i, n - i);
            const Vec light = vec_exp2(vec_load(powers + i - first));
            vec_store_some(to + i, vec_select(coded > curve.knee, light, coded * toe), n - i);
        }
    }
}

static void logarithm(float *to, const float *from, float floor, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec light = vec_max(vec_load_some(from + i, n - i), (Vec){0}) + floor;
        vec_store_some(to + i, vec_log2(light) * (float)G_LN2, n - i);
    }
}

const EcTallyKernels EC_KERNEL_TABLE(ec_tally_kernels) = {
    sum_powers, sum_pairs, distance, locate, taper, add_powers, linearise, logarithm};
