#include "kernels/drift.h"

#include "kernels/lanes.h"

/* Added to a diagonal, relative to it: what single precision can still invert. */
#define LOADING 1e-6F
#define TINY 1e-20F

/* A Hermitian matrix of two rows. */
typedef struct {
    Vec first;
    Vec second;
    VecComplex cross; /* the first times the conjugate of the second */
} Covariance;

/* A row of W. */
typedef struct {
    VecComplex first;
    VecComplex second;
} Row;

/* One vector's lanes of a tile, with the second microphone turned. */
typedef struct {
    const EcDriftTile *tile;
    EcComplexBins *turned;
    gsize lane;
} Pair;

VEC_INLINE VecComplex times(VecComplex a, VecComplex b)
{
    return vec_add_product((VecComplex){0}, a, b);
}

static void flatten(float *pairs, float floor, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const VecComplex z = vec_load_pairs(pairs + 2 * i);
        vec_store_pairs(pairs + 2 * i, vec_scale(z, 1 / vec_sqrt(vec_power(z) + floor)));
    }
}

static void turn_second(Pair pair, VecComplex step)
{
    const gsize n_frames = pair.tile->n_frames;
    const gsize middle = n_frames / 2;
    VecComplex turn = {.re = vec_all(1)};
    for (gsize t = 0; t <= middle; t++) {
        if (middle + t < n_frames)
            put(&pair.turned[middle + t], pair.lane,
                times(get(&pair.tile->frames[2 * (middle + t) + 1], pair.lane), turn));
        put(&pair.turned[middle - t], pair.lane,
            times(get(&pair.tile->frames[2 * (middle - t) + 1], pair.lane), vec_conjugate(turn)));
        turn = times(turn, step);
    }
}

/* The covariance weighted by the reciprocal of the variance of `row`'s source, or else plain. */
VEC_INLINE Covariance accumulate(Pair pair, const Row *row)
{
    Covariance sum = {0};
    for (gsize t = 0; t < pair.tile->n_frames; t++) {
        const VecComplex a = get(&pair.tile->frames[2 * t], pair.lane);
        const VecComplex b = get(&pair.turned[t], pair.lane);
        Vec weight = vec_all(1);
        if (row != NULL)
            weight /= vec_power(vec_add_product(times(row->first, a), row->second, b)) +
                      pair.tile->floors[t];
        sum.first += weight * vec_power(a);
        sum.second += weight * vec_power(b);
        sum.cross = vec_add_product(sum.cross, vec_scale(a, weight), vec_conjugate(b));
    }
    const Vec mean = vec_all(1.0F / (float)pair.tile->n_frames);
    const Vec load = (sum.first + sum.second) * mean * LOADING + LOADING;
    return (Covariance){sum.first * mean + load, sum.second * mean + load,
                        vec_scale(sum.cross, mean)};
}

/* The row whose output is uncorrelated with `other`'s under `weighted`, and has unit power. */
static Row project(Row other, Covariance weighted, Covariance plain)
{
    const VecComplex first = vec_conjugate(other.first);
    const VecComplex second = vec_conjugate(other.second);
    const Row row = {
        vec_add_product(vec_scale(second, weighted.second), vec_conjugate(weighted.cross), first),
        vec_negate(vec_add_product(vec_scale(first, weighted.first), weighted.cross, second)),
    };
    const Vec apart = vec_power(row.first) * plain.first + vec_power(row.second) * plain.second;
    const Vec power =
        apart + 2 * times(times(row.first, vec_conjugate(row.second)), plain.cross).re;
    const Vec gain = 1 / vec_sqrt(vec_max(power, LOADING * apart + TINY));
    return (Row){vec_scale(row.first, gain), vec_scale(row.second, gain)};
}

/* With b the second microphone's part of y, a further angle e adds j e t b to y. W can undo that at
 * any one time, so t counts from the weighted mean. That is when the source's evidence lies, so
 * talkers who take turns are each compared with themselves alone. */
static void differentiate(Pair pair, Row row, EcDriftCost *cost)
{
    Vec slopes[2] = {0};
    Vec weights[3] = {vec_all(TINY)}; /* both by powers of t */
    for (gsize i = 0; i < pair.tile->n_frames; i++) {
        const float t = (float)i - (float)pair.tile->n_frames / 2;
        const VecComplex b = times(row.second, get(&pair.turned[i], pair.lane));
        const VecComplex y =
            vec_add_product(b, row.first, get(&pair.tile->frames[2 * i], pair.lane));
        const Vec precision = 1 / (vec_power(y) + pair.tile->floors[i]);
        const Vec slope = (y.im * b.re - y.re * b.im) * precision;
        const Vec weight = vec_power(b) * precision;
        slopes[0] += slope;
        slopes[1] += slope * t;
        weights[0] += weight;
        weights[1] += weight * t;
        weights[2] += weight * (t * t);
    }
    const Vec centre = weights[1] / weights[0];
    float *slope = cost->slope + pair.lane;
    float *curvature = cost->curvature + pair.lane;
    vec_store(slope, vec_load(slope) + slopes[1] - centre * slopes[0]);
    vec_store(curvature, vec_load(curvature) + weights[2] - centre * weights[1]);
}

static EcDriftCost fit(EcDriftTile *tile, const EcComplexBins *turn, EcComplexBins *scratch)
{
    EcDriftCost cost = {0};
    EACH_LANE (lane) {
        const Pair pair = {tile, scratch, lane};
        turn_second(pair, get(turn, lane));
        const Covariance plain = accumulate(pair, NULL);
        Row rows[2];
        for (int n = 0; n < 2; n++)
            rows[n] = (Row){get(&tile->demixing[n][0], lane), get(&tile->demixing[n][1], lane)};
        for (int n = 0; n < 2; n++) {
            rows[n] = project(rows[1 - n], accumulate(pair, &rows[n]), plain);
            put(&tile->demixing[n][0], lane, rows[n].first);
            put(&tile->demixing[n][1], lane, rows[n].second);
            differentiate(pair, rows[n], &cost);
        }
    }
    return cost;
}

const EcDriftKernels EC_KERNEL_TABLE(ec_drift_kernels) = {
    .flatten = flatten,
    .fit = fit,
};
