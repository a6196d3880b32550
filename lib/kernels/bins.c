#include "kernels/bins.h"

#include "kernels/lanes.h"

/* Added to a diagonal, relative to its mean: what single precision can still factorise. */
#define LOADING 1e-6F
#define TINY 1e-20F

/* Sources whose covariances one pass over the frames accumulates. */
#define GROUP 4

/* A second sweep over the rows costs little beside the covariances. */
#define N_SWEEPS 2

VEC_INLINE Vec with_sign(Vec magnitude, Vec of)
{
    return vec_select(of < 0, -magnitude, magnitude);
}

static void get_all(VecComplex *to, const EcComplexBins *from, gsize lane, gsize count)
{
    for (gsize i = 0; i < count; i++)
        to[i] = get(from + i, lane);
}

static void put_all(EcComplexBins *to, gsize lane, const VecComplex *from, gsize count)
{
    for (gsize i = 0; i < count; i++)
        put(to + i, lane, from[i]);
}

/* Small matrices: [n][n], of which only the lower triangle is used */

/* Replaces a Hermitian matrix by its Cholesky factor, with the reciprocals on the diagonal. */
static void factorise(VecComplex *a, gsize n, float loading)
{
    Vec load = {0};
    for (gsize i = 0; i < n; i++)
        load += a[i * n + i].re;
    load = load * (loading / (float)n) + TINY;

    for (gsize j = 0; j < n; j++) {
        Vec pivot = a[j * n + j].re + load;
        for (gsize k = 0; k < j; k++)
            pivot -= vec_power(a[j * n + k]);
        a[j * n + j] = (VecComplex){.re = 1 / vec_sqrt(vec_max(pivot, load))};
        for (gsize i = j + 1; i < n; i++) {
            VecComplex sum = a[i * n + j];
            for (gsize k = 0; k < j; k++)
                sum = vec_add_product(sum, vec_negate(a[i * n + k]), vec_conjugate(a[j * n + k]));
            a[i * n + j] = vec_scale(sum, a[j * n + j].re);
        }
    }
}

/* b = L^-1 b */
VEC_INLINE void solve_lower(const VecComplex *root, gsize n, VecComplex *b)
{
    for (gsize i = 0; i < n; i++) {
        VecComplex sum = b[i];
        for (gsize k = 0; k < i; k++)
            sum = vec_add_product(sum, vec_negate(root[i * n + k]), b[k]);
        b[i] = vec_scale(sum, root[i * n + i].re);
    }
}

/* b = L^-H b */
VEC_INLINE void solve_upper(const VecComplex *root, gsize n, VecComplex *b)
{
    for (gsize i = n; i-- > 0;) {
        VecComplex sum = b[i];
        for (gsize k = i + 1; k < n; k++)
            sum = vec_add_product(sum, vec_negate(vec_conjugate(root[k * n + i])), b[k]);
        b[i] = vec_scale(sum, root[i * n + i].re);
    }
}

/* L[i][j], where j <= i. */
VEC_INLINE VecComplex element(const VecComplex *root, gsize n, gsize i, gsize j)
{
    return i == j ? (VecComplex){.re = 1 / root[i * n + i].re} : root[i * n + j];
}

static void normalise(VecComplex *row, gsize n)
{
    Vec length = vec_all(TINY);
    for (gsize i = 0; i < n; i++)
        length += vec_power(row[i]);
    const Vec gain = 1 / vec_sqrt(length);
    for (gsize i = 0; i < n; i++)
        row[i] = vec_scale(row[i], gain);
}

/* Column `source` of W^H (W W^H)^-1: how that source shows in z. With as many sources as
 * microphones that matrix is W^-1. With fewer, it takes the rest to be stationary background. */
static void steer(EcBinTile tile, const VecComplex *w, gsize source, VecComplex *steering)
{
    const gsize n_mics = tile.n_mics;
    const gsize n = tile.n_sources;
    VecComplex gram[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex column[EC_MAX_BIN_ROWS];

    for (gsize i = 0; i < n; i++) {
        column[i] = (VecComplex){.re = vec_all(i == source ? 1 : 0)};
        for (gsize j = 0; j <= i; j++) {
            VecComplex sum = {0};
            for (gsize m = 0; m < n_mics; m++)
                sum = vec_add_product(sum, w[i * n_mics + m], vec_conjugate(w[j * n_mics + m]));
            gram[i * n + j] = sum;
        }
    }
    factorise(gram, n, LOADING);
    solve_lower(gram, n, column);
    solve_upper(gram, n, column);
    for (gsize m = 0; m < n_mics; m++) {
        steering[m] = (VecComplex){0};
        for (gsize i = 0; i < n; i++)
            steering[m] = vec_add_product(steering[m], column[i], vec_conjugate(w[i * n_mics + m]));
    }
}

/* Covariances */

/* covariances[g] = the sum over frames of weights[t][g] z z^H, for `count` weights of each frame's
 * n_sources. Without weights there is one covariance, the plain sum. */
VEC_INLINE void accumulate(EcBinTile tile, gsize lane, const Vec *weights, gsize count,
                           VecComplex *covariances)
{
    const gsize n = tile.n_mics;
    for (gsize i = 0; i < n; i++) {
        for (gsize j = 0; j <= i; j++) {
            VecComplex sums[GROUP] = {0};
            for (gsize t = 0; t < tile.n_frames; t++) {
                const VecComplex a = get(&tile.frames[t * n + i], lane);
                const VecComplex b = get(&tile.frames[t * n + j], lane);
                const VecComplex product = {a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
                for (gsize g = 0; g < count; g++) {
                    const Vec weight = weights ? weights[t * tile.n_sources + g] : vec_all(1);
                    sums[g].re += weight * product.re;
                    sums[g].im += weight * product.im;
                }
            }
            for (gsize g = 0; g < count; g++)
                covariances[(g * n + i) * n + j] = sums[g];
        }
    }
}

static __attribute__((nonnull)) void
accumulate_weighted(EcBinTile tile, gsize lane, const Vec *weights, VecComplex *covariances)
{
    for (gsize first = 0; first < tile.n_sources; first += GROUP) {
        VecComplex *to = covariances + first * tile.n_mics * tile.n_mics;
        switch (tile.n_sources - first) { /* a constant count keeps the sums in registers */
        case 1:
            accumulate(tile, lane, weights + first, 1, to);
            break;
        case 2:
            accumulate(tile, lane, weights + first, 2, to);
            break;
        case 3:
            accumulate(tile, lane, weights + first, 3, to);
            break;
        default:
            accumulate(tile, lane, weights + first, GROUP, to);
        }
    }
}

/* The kernels */

static void split(EcComplexBins *to, gsize stride, const float *spectrum, gsize n_tiles)
{
    for (gsize i = 0; i < n_tiles; i++) {
        EACH_LANE (lane)
            put(to + i * stride, lane, vec_load_pairs(spectrum + 2 * (i * EC_BINS + lane)));
    }
}

/* The next of a fixed sequence of +1 and -1. */
VEC_INLINE float toss(guint32 *state)
{
    *state = *state * 1664525U + 1013904223U;
    return (float)(*state >> 31U) * 2 - 1;
}

/* Adds noise under each microphone's power, or under a hundredth of their mean if that is more. It
 * turns over with the signal, so that a microphone's polarity changes nothing. */
static void add_noise(EcBinTile tile, gsize lane)
{
    const gsize n = tile.n_mics;
    Vec powers[EC_MAX_BIN_ROWS];
    Vec mean = {0};
    for (gsize mic = 0; mic < n; mic++) {
        Vec sum = {0};
        for (gsize t = 0; t < tile.n_frames; t++)
            sum += vec_power(get(&tile.frames[t * n + mic], lane));
        powers[mic] = sum / (float)tile.n_frames;
        mean += powers[mic] / (float)n;
    }
    guint32 state = 1;
    for (gsize mic = 0; mic < n; mic++) {
        const Vec amplitude = vec_sqrt(LOADING / 2 * vec_max(powers[mic], mean / 100) + 100 * TINY);
        for (gsize t = 0; t < tile.n_frames; t++) {
            VecComplex x = get(&tile.frames[t * n + mic], lane);
            const Vec signed_amplitude = with_sign(amplitude, x.re);
            x.re += toss(&state) * signed_amplitude;
            x.im += toss(&state) * signed_amplitude;
            put(&tile.frames[t * n + mic], lane, x);
        }
    }
}

static void whiten(EcBinTile tile)
{
    const gsize n = tile.n_mics;
    VecComplex root[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex frame[EC_MAX_BIN_ROWS];

    EACH_LANE (lane) {
        add_noise(tile, lane);
        accumulate(tile, lane, NULL, 1, root);
        for (gsize i = 0; i < n * n; i++)
            root[i] = i % n <= i / n ? vec_scale(root[i], vec_all(1.0F / tile.n_frames))
                                     : (VecComplex){0};
        factorise(root, n, LOADING / 1000);
        put_all(tile.root, lane, root, n * n);
        for (gsize t = 0; t < tile.n_frames; t++) {
            get_all(frame, &tile.frames[t * n], lane, n);
            solve_lower(root, n, frame);
            put_all(&tile.frames[t * n], lane, frame, n);
        }
    }
}

static void seed(EcBinTile tile, const EcComplexBins *rows)
{
    const gsize n = tile.n_mics;
    VecComplex root[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex row[EC_MAX_BIN_ROWS];

    EACH_LANE (lane) {
        get_all(root, tile.root, lane, n * n);
        for (gsize source = 0; source < tile.n_sources; source++) {
            for (gsize j = 0; j < n; j++) {
                row[j] = (VecComplex){0};
                for (gsize i = j; i < n; i++)
                    row[j] = vec_add_product(row[j], get(&rows[source * n + i], lane),
                                             element(root, n, i, j));
            }
            normalise(row, n);
            /* No two rows the same, and none zero. */
            row[source].re += with_sign(vec_all(1e-4F), row[source].re);
            normalise(row, n);
            put_all(&tile.demixing[source * n], lane, row, n);
        }
    }
}

static void measure(EcBinTile tile, EffcodeMatrix power)
{
    const gsize n = tile.n_mics;
    for (gsize t = 0; t < tile.n_frames; t++) {
        for (gsize source = 0; source < tile.n_sources; source++) {
            VecComplex sums[EC_BINS / VEC_LANES] = {0};
            for (gsize m = 0; m < n; m++) {
                EACH_LANE (lane)
                    sums[lane / VEC_LANES] = vec_add_product(
                        sums[lane / VEC_LANES], get(&tile.demixing[source * n + m], lane),
                        get(&tile.frames[t * n + m], lane));
            }
            EACH_LANE (lane)
                vec_store(effcode_matrix_row(power, t * tile.n_sources + source) + lane,
                          vec_power(sums[lane / VEC_LANES]));
        }
    }
}

static void weigh(const EcBinVariances *variances, gsize lane, Vec *weights)
{
    const float third = variances->local / 3;
    for (gsize row = 0; row < variances->power.rows; row++) {
        const float *power = effcode_matrix_row(variances->power, row) + lane;
        weights[row] = 1 / (third * (vec_load(power - 1) + vec_load(power) + vec_load(power + 1)) +
                            variances->shared[row]);
    }
}

/* Adds to each weighted covariance what `share` of each microphone's power would, as white noise.
 */
static void add_caution(EcBinTile tile, gsize lane, const Vec *weights, float share,
                        VecComplex *covariances)
{
    const gsize n = tile.n_mics;
    VecComplex root[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex noise[EC_MAX_BIN_ROWS];
    Vec sums[EC_MAX_BIN_ROWS] = {0};

    get_all(root, tile.root, lane, n * n);
    for (gsize t = 0; t < tile.n_frames; t++) {
        for (gsize source = 0; source < tile.n_sources; source++)
            sums[source] += share * weights[t * tile.n_sources + source];
    }
    for (gsize mic = 0; mic < n; mic++) {
        memset(noise, 0, n * sizeof *noise);
        for (gsize j = 0; j <= mic; j++)
            noise[mic].re += vec_power(element(root, n, mic, j));
        noise[mic].re = vec_sqrt(noise[mic].re);
        solve_lower(root, n, noise);
        for (gsize source = 0; source < tile.n_sources; source++) {
            for (gsize i = mic; i < n; i++) {
                VecComplex *row = covariances + (source * n + i) * n;
                for (gsize j = mic; j <= i; j++)
                    row[j] = vec_add_product(row[j], vec_scale(noise[i], sums[source]),
                                             vec_conjugate(noise[j]));
            }
        }
    }
}

/* With V_n the covariance of z weighted by the reciprocal of source n's variance, row n of W
 * becomes (V_n^-1 a_n)^H, where a_n is its steering vector (Ono 2011; Scheibler and Ono 2019). */
static void project(EcBinTile tile, const EcBinVariances *variances, float *scratch)
{
    const gsize n = tile.n_mics;
    Vec *weights = (Vec *)scratch;
    VecComplex *covariances = (VecComplex *)(weights + tile.n_frames * tile.n_sources);
    VecComplex w[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex row[EC_MAX_BIN_ROWS];

    EACH_LANE (lane) {
        weigh(variances, lane, weights);
        accumulate_weighted(tile, lane, weights, covariances);
        if (variances->caution > 0)
            add_caution(tile, lane, weights, variances->caution, covariances);
        get_all(w, tile.demixing, lane, tile.n_sources * n);
        for (gsize source = 0; source < tile.n_sources; source++)
            factorise(covariances + source * n * n, n, LOADING);
        for (gsize step = 0; step < (gsize)N_SWEEPS * tile.n_sources; step++) {
            const gsize source = step % tile.n_sources;
            steer(tile, w, source, row);
            solve_lower(covariances + source * n * n, n, row);
            solve_upper(covariances + source * n * n, n, row);
            normalise(row, n);
            for (gsize m = 0; m < n; m++)
                w[source * n + m] = vec_conjugate(row[m]);
        }
        put_all(tile.demixing, lane, w, tile.n_sources * n);
    }
}

static void unwhiten(EcBinTile tile, EcComplexBins *rows, EcComplexBins *images)
{
    const gsize n = tile.n_mics;
    VecComplex root[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex w[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex row[EC_MAX_BIN_ROWS];

    EACH_LANE (lane) {
        get_all(root, tile.root, lane, n * n);
        get_all(w, tile.demixing, lane, tile.n_sources * n);
        for (gsize source = 0; source < tile.n_sources; source++) {
            for (gsize m = 0; m < n; m++)
                row[m] = vec_conjugate(w[source * n + m]);
            solve_upper(root, n, row);
            for (gsize m = 0; m < n; m++)
                put(&rows[source * n + m], lane, vec_conjugate(row[m]));

            steer(tile, w, source, row);
            for (gsize m = 0; m < n; m++) {
                VecComplex image = {0};
                for (gsize j = 0; j <= m; j++)
                    image = vec_add_product(image, element(root, n, m, j), row[j]);
                put(&images[source * n + m], lane, image);
            }
        }
    }
}

static void invert(EffcodeMatrix to, EffcodeMatrix from, gsize n, float loading, float floor)
{
    VecComplex root[EC_MAX_BIN_ROWS * EC_MAX_BIN_ROWS];
    VecComplex column[EC_MAX_BIN_ROWS];

    for (gsize at = 0; at < from.columns; at += 2 * VEC_LANES) {
        for (gsize i = 0; i < n * n; i++)
            root[i] = vec_load_pairs(effcode_matrix_row(from, i) + at);
        for (gsize i = 0; i < n; i++)
            root[i * n + i].re += floor;
        factorise(root, n, loading);
        for (gsize j = 0; j < n; j++) {
            for (gsize i = 0; i < n; i++)
                column[i] = (VecComplex){.re = vec_all(i == j ? 1 : 0)};
            solve_lower(root, n, column);
            solve_upper(root, n, column);
            for (gsize i = 0; i < n; i++)
                vec_store_pairs(effcode_matrix_row(to, i * n + j) + at, column[i]);
        }
    }
}

const EcBinKernels EC_KERNEL_TABLE(ec_bin_kernels) = {
    .split = split,
    .whiten = whiten,
    .seed = seed,
    .measure = measure,
    .project = project,
    .unwhiten = unwhiten,
    .invert = invert,
};
