#include "kernels/windows.h"

#include "kernels/vec.h"

#define SIDE_BY_SIDE 7 /* windows that share each load of the patch */

/* All ones in the first `n` lanes. */
VEC_INLINE VecInt mask_first(gsize n)
{
    static const float lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_load(lanes) < (float)n;
}

/* `count` windows, each one further right. */
VEC_INLINE void compare_some(float *errors, int count, const float *patch, gsize side,
                             EcCorner window)
{
    Vec sums[SIDE_BY_SIDE] = {0};
    for (gsize c = 0; c < side; c += VEC_LANES) {
        const VecInt is_within = mask_first(side - c);
        Vec strips[SIDE_BY_SIDE] = {0};
        for (gsize r = 0; r < side; r++) {
            const Vec own = vec_load(patch + r * side + c);
#pragma GCC unroll 8
            for (int k = 0; k < count; k++) {
                const Vec difference = vec_load(window.corner + r * window.stride + c + k) - own;
                strips[k] += difference * difference;
            }
        }
#pragma GCC unroll 8
        for (int k = 0; k < count; k++)
            sums[k] += vec_select(is_within, strips[k], (Vec){0});
    }
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        errors[k] = vec_sum(sums[k]);
}

static float compare(const float *patch, gsize side, EcCorner window)
{
    float error = 0;
    compare_some(&error, 1, patch, side, window);
    return error;
}

static void search(float *errors, gsize n, const float *patch, gsize side, EcCorner window)
{
    for (gsize r = 0; r < n; r++) {
        for (gsize c = 0; c < n; c += SIDE_BY_SIDE) {
            float some[SIDE_BY_SIDE];
            compare_some(some, SIDE_BY_SIDE, patch, side,
                         (EcCorner){window.corner + r * window.stride + c, window.stride});
            if (n - c >= SIDE_BY_SIDE)
                memcpy(errors + r * n + c, some, sizeof some);
            else
                memcpy(errors + r * n + c, some, (n - c) * sizeof(float));
        }
    }
}

/* What a row stores past its end, the next one overwrites. */
static void interpolate(float *patch, gsize side, EcCorner from, const EcTaps *down,
                        const EcTaps *across)
{
    const EcTaps y = *down, x = *across;
    for (gsize r = 0; r < side; r++) {
        for (gsize c = 0; c < side; c += VEC_LANES) {
            const float *line = from.corner + (y.first + r) * from.stride + x.first + c;
            Vec sum = {0};
            for (gsize i = 0; i < y.count; i++, line += from.stride) {
                Vec along = x.weights[0] * vec_load(line);
#pragma GCC unroll 4
                for (gsize k = 1; k < EC_MOST_TAPS; k++) {
                    if (k < x.count)
                        along += x.weights[k] * vec_load(line + k);
                }
                sum += y.weights[i] * along;
            }
            vec_store(patch + r * side + c, sum);
        }
    }
}

const EcWindowKernels EC_KERNEL_TABLE(ec_window_kernels) = {compare, search, interpolate};
