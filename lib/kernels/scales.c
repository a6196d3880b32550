#include "kernels/scales.h"

#include "kernels/vec.h"

#define LARGEST_MAGNITUDE 1e15F
#define LARGEST_EXCESS 1e6F /* of a magnitude over its scale */
#define LARGEST_RATIO 60.0F /* past which a zero is certain */
#define SERIES_RATIO 0.125F /* below which e^x - 1 would lose its digits */

static void absorb(float *evidence, gsize width, const float *values, gsize n, float fading)
{
    const float kept = 1 - fading;
    for (gsize i = 0; i < width; i += VEC_LANES) {
        const Vec value = i < n ? vec_load_some(values + i, n - i) : (Vec){0};
        Vec share = vec_select(value != 0, vec_all(fading), (Vec){0});
        Vec magnitude = fading * vec_min(vec_abs(value), vec_all(LARGEST_MAGNITUDE));
        if (kept > 0) {
            share += kept * vec_load(evidence + i);
            magnitude += kept * vec_load(evidence + width + i);
        }
        vec_store(evidence + i, share);
        vec_store(evidence + width + i, magnitude);
    }
}

/* The parts of the derivatives. */
typedef struct {
    Vec share;          /* c */
    Vec toll;           /* c x */
    Vec excess;         /* m / sigma */
    Vec zero_slope;     /* (1 - c) q, where q = x / (e^x - 1) */
    Vec zero_curvature; /* (1 - c) q (q + x - 1) */
} Parts;

VEC_INLINE Parts get_parts(const EcScales *scales, const float *evidence, const float *logs,
                           gsize i)
{
    const Vec shrinking = vec_exp2(vec_load(logs + i) * (float)(-1 / G_LN2));
    const Vec share = vec_load(evidence + i);
    const Vec ratio = vec_min(vec_load(scales->ratios + i) * shrinking, vec_all(LARGEST_EXCESS));
    const Vec x = vec_min(ratio, vec_all(LARGEST_RATIO));
    const Vec q = vec_select(x < SERIES_RATIO, 1 - x * (0.5F - x * (1.0F / 12)),
                             x / (vec_exp2(x * (float)(1 / G_LN2)) - 1));
    const Vec excess =
        vec_load(evidence + scales->width + i) * vec_load(scales->gains + i) * shrinking;
    const Vec zero_slope = (1 - share) * q;
    return (Parts){share, share * ratio, vec_min(excess, vec_all(LARGEST_EXCESS)), zero_slope,
                   zero_slope * (q + x - 1)};
}

static float differentiate(EcDerivatives to, const EcScales *channels, const float *evidence,
                           const float *logs, float steepest)
{
    const EcScales scales = *channels;
    Vec total = {0};
    for (gsize i = 0; i < scales.width; i += VEC_LANES) {
        const Parts parts = get_parts(&scales, evidence, logs, i);
        const Vec held = parts.share + parts.zero_slope;
        const Vec pull = vec_min(parts.toll + parts.excess, held + steepest);
        vec_store(to.slopes + i, held - pull);
        vec_store(to.curvatures + i, pull + parts.zero_curvature);
        total += pull + parts.zero_curvature;
    }
    return vec_sum(total);
}

static void differentiate_thresholds(EcDerivatives sums, const EcScales *scales,
                                     const float *evidence, const float *logs)
{
    for (gsize i = 0; i < scales->width; i += VEC_LANES) {
        const Parts parts = get_parts(scales, evidence, logs, i);
        vec_store(sums.slopes + i, vec_load(sums.slopes + i) + parts.toll - parts.zero_slope);
        vec_store(sums.curvatures + i,
                  vec_load(sums.curvatures + i) + parts.toll + parts.zero_curvature);
    }
}

static EcStepSize measure_step(const float *step, const float *curvatures, gsize width)
{
    Vec square = {0}, curvature = {0}, least = {0};
    for (gsize i = 0; i < width; i += VEC_LANES) {
        const Vec part = vec_load(step + i);
        square += part * part;
        curvature += part * part * vec_load(curvatures + i);
        least = vec_min(part, least);
    }
    EcStepSize size = {vec_sum(square), vec_sum(curvature), 0};
    for (int lane = 0; lane < VEC_LANES; lane++)
        size.fall = MAX(size.fall, -least[lane]);
    return size;
}

const EcScaleKernels EC_KERNEL_TABLE(ec_scale_kernels) = {absorb, differentiate,
                                                          differentiate_thresholds, measure_step};
