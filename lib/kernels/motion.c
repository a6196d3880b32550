#include "kernels/motion.h"

#include "kernels/vec.h"

#define EACH_VECTOR(x) for (gsize x = 0; x < EC_WINDOW; x += VEC_LANES)

/* sin^2(pi (i + 1/2) / 16) */
static const float taper[EC_WINDOW] = {
    0.00960736F, 0.08426519F, 0.22221488F, 0.40245484F, 0.59754516F, 0.77778512F,
    0.91573481F, 0.99039264F, 0.99039264F, 0.91573481F, 0.77778512F, 0.59754516F,
    0.40245484F, 0.22221488F, 0.08426519F, 0.00960736F,
};

static float compare(const float *a, const float *b, gsize stride)
{
    /* Four sums hide the latency of addition. */
    Vec sums[4] = {0};
    for (gsize y = 0; y < EC_WINDOW; y += 4) {
        for (gsize i = 0; i < 4; i++, a += stride, b += stride) {
            EACH_VECTOR (x) {
                const Vec difference = vec_load(a + x) - vec_load(b + x);
                sums[i] += difference * difference;
            }
        }
    }
    return vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void search(float *distances, const float *patch, const float *first, gsize stride,
                   gsize size)
{
    for (gsize row = 0; row < EC_SEARCH; row++, distances += EC_SEARCH, first += stride) {
        Vec sums[EC_SEARCH / VEC_LANES] = {0};
        for (gsize y = 0; y < size; y++) {
            for (gsize at = y * stride; at < y * stride + size; at++) {
                for (gsize i = 0; i < G_N_ELEMENTS(sums); i++) {
                    const Vec difference = vec_load(first + at + i * VEC_LANES) - patch[at];
                    sums[i] += difference * difference;
                }
            }
        }
        memcpy(distances, sums, sizeof sums);
    }
}

/* `n` rows, filtered along `step`. */
VEC_INLINE void filter(float *restrict to, const float *from, gsize stride, gsize step,
                       const float *restrict taps, gsize n)
{
    from -= EC_TAPS_BEFORE * step;
    for (gsize y = 0; y < n; y++, from += stride, to += EC_WINDOW) {
        EACH_VECTOR (x) {
            Vec sum = taps[0] * vec_load(from + x);
            for (gsize t = 1; t < EC_N_TAPS; t++)
                sum += taps[t] * vec_load(from + x + t * step);
            vec_store(to + x, sum);
        }
    }
}

typedef struct {
    _Alignas(Vec) float across[(EC_WINDOW + EC_N_TAPS - 1) * EC_WINDOW];
    _Alignas(Vec) float down[EC_WINDOW * EC_WINDOW];
} Scratch;

/* Returns where the window's first `n` rows are, and changes `stride` to theirs. */
VEC_INLINE const float *interpolate(Scratch *scratch, EcWindow window, gsize *stride, gsize n)
{
    const float *rows = window.corner;
    if (window.taps_x != NULL) {
        const gsize before = window.taps_y != NULL ? EC_TAPS_BEFORE : 0;
        filter(scratch->across, rows - before * *stride, *stride, 1, window.taps_x,
               window.taps_y != NULL ? n + EC_N_TAPS - 1 : n);
        rows = scratch->across + before * EC_WINDOW;
        *stride = EC_WINDOW;
    }
    if (window.taps_y != NULL) {
        filter(scratch->down, rows, *stride, *stride, window.taps_y, n);
        rows = scratch->down;
        *stride = EC_WINDOW;
    }
    return rows;
}

static EcGradientSums linearise(const float *target, EcWindow window, const float *nearest,
                                gsize stride)
{
    Scratch scratch;
    gsize own_stride = stride;
    const float *rows = interpolate(&scratch, window, &own_stride, EC_WINDOW);
    Vec sums[6] = {0};
    for (gsize y = 0; y < EC_WINDOW; y++, target += stride, nearest += stride, rows += own_stride) {
        EACH_VECTOR (x) {
            const Vec across = vec_load(nearest + x + 1) - vec_load(nearest + x - 1);
            const Vec down = vec_load(nearest + x + stride) - vec_load(nearest + x - stride);
            const Vec difference = vec_load(target + x) - vec_load(rows + x);
            sums[0] += across * across;
            sums[1] += across * down;
            sums[2] += down * down;
            sums[3] += across * difference;
            sums[4] += down * difference;
            sums[5] += difference * difference;
        }
    }
    return (EcGradientSums){vec_sum(sums[0]) / 4, vec_sum(sums[1]) / 4, vec_sum(sums[2]) / 4,
                            vec_sum(sums[3]) / 2, vec_sum(sums[4]) / 2, vec_sum(sums[5])};
}

static void add_tapered(float *to, EcWindow window, gsize stride, gsize first, gsize count)
{
    Scratch scratch;
    gsize own_stride = stride;
    window.corner += first * stride;
    const float *rows = interpolate(&scratch, window, &own_stride, count);
    for (gsize y = first; y < first + count; y++, rows += own_stride) {
        float *row = to + y * stride;
        EACH_VECTOR (x)
            vec_store(row + x,
                      vec_load(row + x) + taper[y] * vec_load(taper + x) * vec_load(rows + x));
    }
}

static void halve(float *restrict to, const float *restrict from, gsize stride, gsize n)
{
    const float *below = from + stride;
    for (gsize i = 0; i < n; i++)
        to[i] = 0.25F * ((from[2 * i] + below[2 * i]) + (from[2 * i + 1] + below[2 * i + 1]));
}

/* Linear interpolation a quarter of a step towards `toward`, after smoothing by (1, 2, 1) / 4. */
VEC_INLINE float enlarge(const float *at, gssize toward)
{
    return (3 * at[-toward] + 7 * at[0] + 5 * at[toward] + at[2 * toward]) * (1.0F / 16);
}

#define RUN 256

static void add_doubled(float *restrict to, gsize to_stride, const float *restrict from,
                        gsize stride, gsize n)
{
    for (gssize side = -1; side <= 1; side += 2, to += to_stride) {
        for (gsize first = 0; first < n; first += RUN) {
            const gsize count = MIN(RUN, n - first);
            float row[RUN + 4];
            for (gsize i = 0; i < count + 4; i++)
                row[i] = enlarge(from + first + i - 2, side * (gssize)stride);
            for (gsize i = 0; i < count; i++) {
                to[2 * (first + i)] += enlarge(row + 2 + i, -1);
                to[2 * (first + i) + 1] += enlarge(row + 2 + i, 1);
            }
        }
    }
}

const EcMotionKernels EC_KERNEL_TABLE(ec_motion_kernels) = {compare,     search, linearise,
                                                            add_tapered, halve,  add_doubled};
