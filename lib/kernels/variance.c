#include "kernels/variance.h"

#include "kernels/bins.h"
#include "kernels/vec.h"

#define TINY 1e-20F
#define DB_PER_OCTAVE 3.0103F

/* Of the bin on each side, in the variance by which the Wiener estimate goes. */
#define NEIGHBOUR_WEIGHT 0.25F

/* Unrelated sources seldom have this many times the power of their sum, in this frame or the last.
 * Outputs that do cancel each other, as when filters amplify a click or a codec's error at one
 * microphone. */
#define MOST_CANCELLING 3

static void weigh(float *weights, const EcSliceVariance *variance, gsize n_frames)
{
    const float scale = 1 / variance->level;
    const float exponent = -variance->exponent;
    const float floor = variance->floor;
    for (gsize t = 0; t < n_frames; t += VEC_LANES) {
        const Vec near = vec_load(variance->power[0] + t) + vec_load(variance->power[1] + t) +
                         vec_load(variance->power[2] + t);
        const Vec relative = (near * (1.0F / 3) + vec_load(variance->leak + t) + floor) * scale +
                             vec_load(variance->activity + t);
        vec_store(weights + t, vec_load(variance->heard + t) * scale *
                                   vec_rough_exp2(exponent * vec_rough_log2(relative)));
    }
}

typedef struct {
    Vec total;
    Vec strongest;
} Ranking;

VEC_INLINE Ranking rank(Ranking ranking, Vec power)
{
    return (Ranking){ranking.total + power, vec_max(ranking.strongest, power)};
}

VEC_INLINE Vec to_contrast(Ranking ranking)
{
    return -DB_PER_OCTAVE * vec_rough_log2(1.0001F - ranking.strongest / ranking.total);
}

VEC_INLINE void add_to(float *sum, Vec v)
{
    vec_store(sum, vec_load(sum) + v);
}

static void contrast(EffcodeMatrix power, EffcodeMatrix gains, const float *heard,
                     EffcodeMatrix sums)
{
    for (gsize slice = 1; slice + 1 < gains.columns; slice++) {
        for (gsize t = 0; t < power.columns; t += VEC_LANES) {
            Ranking plain = {.total = vec_all(TINY)};
            Ranking gained = plain;
            for (gsize output = 0; output < gains.rows; output++) {
                const float *at = effcode_matrix_row(power, output * gains.columns + slice) + t;
                const Vec near =
                    vec_load(at - power.stride) + vec_load(at) + vec_load(at + power.stride);
                plain = rank(plain, near);
                gained = rank(gained, near * effcode_matrix_row(gains, output)[slice]);
            }
            const Vec weight = vec_load(heard + t) * vec_sqrt(plain.total);
            add_to(effcode_matrix_row(sums, 0) + t, weight);
            add_to(effcode_matrix_row(sums, 1) + t, weight * to_contrast(plain));
            add_to(effcode_matrix_row(sums, 2) + t, weight * to_contrast(gained));
        }
    }
}

/* `series` is [n_frames][n_sources]. Centres each source, brings it to the length in `lengths`,
 * takes off the mean over the sources, and writes each lane's to its rows of `traits`. */
static void write_traits(Vec *series, gsize n_frames, gsize n, const Vec *lengths,
                         EffcodeMatrix traits)
{
    Vec means[EC_MAX_BIN_ROWS];
    Vec gains[EC_MAX_BIN_ROWS];
    for (gsize source = 0; source < n; source++) {
        Vec sum = {0};
        Vec squares = vec_all(1e-12F);
        for (gsize t = 0; t < n_frames; t++)
            sum += series[t * n + source];
        means[source] = sum / (float)n_frames;
        for (gsize t = 0; t < n_frames; t++) {
            const Vec deviation = series[t * n + source] - means[source];
            squares += deviation * deviation;
        }
        gains[source] = lengths[source] / vec_sqrt(squares);
    }
    for (gsize t = 0; t < n_frames; t++) {
        Vec *frame = series + t * n;
        Vec sum = {0};
        for (gsize source = 0; source < n; source++) {
            frame[source] = (frame[source] - means[source]) * gains[source];
            sum += frame[source];
        }
        for (gsize source = 0; source < n; source++)
            frame[source] -= sum * (1.0F / (float)n);
    }
    for (gsize row = 0; row < VEC_LANES * n; row++) {
        const float *from = (const float *)(series + row % n) + row / n;
        float *to = effcode_matrix_row(traits, row);
        for (gsize t = 0; t < n_frames; t++)
            to[t] = from[t * n * VEC_LANES];
    }
}

static void describe_timing(EffcodeMatrix power, const float *strengths, float amplitude_weight,
                            EffcodeMatrix traits, float *scratch)
{
    const gsize n = traits.rows / EC_BINS;
    const gsize n_frames = power.rows / n;
    Vec *shares = (Vec *)scratch;
    Vec *amplitudes = shares + power.rows;
    Vec weights[EC_MAX_BIN_ROWS];
    Vec ones[EC_MAX_BIN_ROWS];
    Vec lengths[EC_MAX_BIN_ROWS];

    for (gsize lane = 0; lane < EC_BINS; lane += VEC_LANES) {
        for (gsize source = 0; source < n; source++) {
            for (gsize i = 0; i < VEC_LANES; i++)
                weights[source][i] = strengths[(lane + i) * n + source];
            ones[source] = vec_all(1);
            lengths[source] = amplitude_weight * (float)n * weights[source];
        }
        for (gsize row = 0; row < power.rows; row += n) {
            Vec total = vec_all(TINY);
            for (gsize source = 0; source < n; source++) {
                const Vec value = vec_load(effcode_matrix_row(power, row + source) + lane);
                amplitudes[row + source] = vec_sqrt(value);
                shares[row + source] = value * weights[source];
                total += shares[row + source];
            }
            const Vec scale = 1 / total;
            for (gsize source = 0; source < n; source++)
                shares[row + source] *= scale;
        }
        const EffcodeMatrix rows = effcode_matrix_rows(traits, lane * n, VEC_LANES * n);
        write_traits(shares, n_frames, n, ones, rows);
        write_traits(amplitudes, n_frames, n, lengths,
                     effcode_matrix_columns(rows, n_frames, n_frames));
    }
}

VEC_INLINE Vec load_with_neighbours(const float *power)
{
    return vec_load(power) + NEIGHBOUR_WEIGHT * (vec_load(power - 1) + vec_load(power + 1));
}

static void estimate(const EcWienerFrame *frame)
{
    Vec variances[EC_MAX_BIN_ROWS];
    for (gsize bin = 0; bin < frame->power.columns; bin += VEC_LANES) {
        VecComplex mic = {0};
        Vec total = vec_all(TINY);
        for (gsize output = 0; output < frame->power.rows; output++) {
            const VecComplex y =
                vec_load_pairs(effcode_matrix_row(frame->spectra, output) + 2 * bin);
            variances[output] =
                load_with_neighbours(effcode_matrix_row(frame->power, output) + bin);
            total += variances[output];
            mic.re += y.re;
            mic.im += y.im;
        }
        const Vec recent = total + frame->decay * (vec_load(frame->recent + bin) - total);
        vec_store(frame->recent + bin, recent);
        const Vec mic_power = load_with_neighbours(frame->mic_power + bin);
        const Vec excess =
            1 - MOST_CANCELLING * vec_max(mic_power, vec_load(frame->last_mic_power + bin)) / total;
        vec_store(frame->last_mic_power + bin, mic_power);

        for (gsize source = 0; source < frame->leaks.rows; source++) {
            float *spectrum = effcode_matrix_row(frame->spectra, source) + 2 * bin;
            const VecComplex y = vec_load_pairs(spectrum);
            const Vec share = variances[source] / total;
            const Vec error = vec_load(effcode_matrix_row(frame->leaks, source) + bin) * recent;
            const Vec blend = vec_max(error / (error + variances[source] * (1 - share) + TINY),
                                      vec_select(error > 0, excess, vec_all(0)));
            const VecComplex masked = vec_scale(mic, share);
            vec_store_pairs(spectrum, (VecComplex){y.re + blend * (masked.re - y.re),
                                                   y.im + blend * (masked.im - y.im)});
        }
    }
}

const EcVarianceKernels EC_KERNEL_TABLE(ec_variance_kernels) = {
    .weigh = weigh,
    .contrast = contrast,
    .describe_timing = describe_timing,
    .estimate = estimate,
};
