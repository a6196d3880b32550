#include "kernels/moments.h"

#include "kernels/vec.h"

/* A block of 4 by 2 sums fills the FMA pipelines and fits in 16 registers with its operands. */
#define TALL 4
#define WIDE 2

typedef struct {
    float sum;
    float squares;
} Deviations;

/* About the first sample, which takes out any offset before it can swamp the sums. */
VEC_INLINE Deviations deviations(const float *samples, gsize n)
{
    const float origin = samples[0];
    Vec sums[WIDE] = {0}, squares[WIDE] = {0};
    gsize t = 0;

    for (; t + (gsize)WIDE * VEC_LANES <= n; t += (gsize)WIDE * VEC_LANES) {
        for (gsize k = 0; k < WIDE; k++) {
            const Vec deviation = vec_load(samples + t + k * VEC_LANES) - origin;
            sums[k] += deviation;
            squares[k] += deviation * deviation;
        }
    }
    Deviations total = {vec_sum(sums[0] + sums[1]), vec_sum(squares[0] + squares[1])};
    for (; t < n; t++) {
        total.sum += samples[t] - origin;
        total.squares += (samples[t] - origin) * (samples[t] - origin);
    }
    return total;
}

static double centre(const float *from, float *to, gsize n)
{
    const float origin = from[0], rest = deviations(from, n).sum / (float)n;
    gsize t = 0;

    for (; t + VEC_LANES <= n; t += VEC_LANES)
        vec_store(to + t, vec_load(from + t) - origin - rest);
    for (; t < n; t++)
        to[t] = from[t] - origin - rest;
    return (double)origin + rest;
}

static float variance(const float *samples, gsize n)
{
    const Deviations total = deviations(samples, n);
    const float mean = total.sum / (float)n;
    return total.squares / (float)n - mean * mean;
}

/* The first `tall` rows of `a` against the first WIDE of `b`; a row past the end repeats the last.
 */
VEC_INLINE void correlate_block(EffcodeMatrix a, EffcodeMatrix b, gsize tall, EffcodeMatrix64 sums)
{
    const float *a_rows[TALL], *b_rows[WIDE];
    Vec block[TALL][WIDE] = {0};
    const gsize whole = a.columns / VEC_LANES * VEC_LANES;

    for (gsize i = 0; i < tall; i++)
        a_rows[i] = effcode_matrix_row(a, MIN(i, a.rows - 1));
    for (gsize j = 0; j < WIDE; j++)
        b_rows[j] = effcode_matrix_row(b, MIN(j, b.rows - 1));
    for (gsize t = 0; t < whole; t += VEC_LANES)
        for (gsize i = 0; i < tall; i++)
            for (gsize j = 0; j < WIDE; j++)
                block[i][j] += vec_load(a_rows[i] + t) * vec_load(b_rows[j] + t);

    float totals[TALL][WIDE];
    for (gsize i = 0; i < tall; i++)
        for (gsize j = 0; j < WIDE; j++)
            totals[i][j] = vec_sum(block[i][j]);
    for (gsize i = 0; i < MIN(tall, a.rows); i++) {
        for (gsize j = 0; j < MIN(WIDE, b.rows); j++) {
            for (gsize t = whole; t < a.columns; t++)
                totals[i][j] += a_rows[i][t] * b_rows[j][t];
            effcode_matrix64_row(sums, i)[j] += totals[i][j];
        }
    }
}

static void correlate(EffcodeMatrix a, EffcodeMatrix b, gboolean upper, EffcodeMatrix64 sums)
{
    for (gsize i = 0; i < a.rows; i += TALL) {
        for (gsize j = upper ? i : 0; j < b.rows; j += WIDE) {
            const EffcodeMatrix a_rest = effcode_matrix_rows(a, i, a.rows - i);
            const EffcodeMatrix b_rest = effcode_matrix_rows(b, j, b.rows - j);
            const EffcodeMatrix64 corner = effcode_matrix64_columns(
                effcode_matrix64_rows(sums, i, a_rest.rows), j, b_rest.rows);
            if (a_rest.rows <= TALL / 2)
                correlate_block(a_rest, b_rest, TALL / 2, corner);
            else
                correlate_block(a_rest, b_rest, TALL, corner);
        }
    }
}

/* The first WIDE rows of the product, TALL vectors at a time, over the first `whole` columns. */
VEC_INLINE void transform_block(EffcodeMatrix weights, EffcodeMatrix from, EffcodeMatrix to,
                                gsize whole)
{
    const gsize rows[WIDE] = {0, MIN(1, to.rows - 1)};

    for (gsize t = 0; t < whole; t += (gsize)TALL * VEC_LANES) {
        Vec block[WIDE][TALL] = {0};
        for (gsize j = 0; j < from.rows; j++)
            for (gsize i = 0; i < WIDE; i++)
                for (gsize k = 0; k < TALL; k++)
                    block[i][k] += effcode_matrix_row(weights, rows[i])[j] *
                                   vec_load(effcode_matrix_row(from, j) + t + k * VEC_LANES);
        for (gsize i = 0; i < WIDE; i++)
            for (gsize k = 0; k < TALL; k++)
                vec_store(effcode_matrix_row(to, rows[i]) + t + k * VEC_LANES, block[i][k]);
    }
}

static void transform(EffcodeMatrix weights, EffcodeMatrix from, EffcodeMatrix to)
{
    const gsize whole = to.columns - to.columns % ((gsize)TALL * VEC_LANES);

    for (gsize i = 0; i < to.rows; i += WIDE)
        transform_block(effcode_matrix_rows(weights, i, to.rows - i), from,
                        effcode_matrix_rows(to, i, to.rows - i), whole);
    for (gsize i = 0; i < to.rows; i++) {
        for (gsize t = whole; t < to.columns; t++) {
            float sum = 0;
            for (gsize j = 0; j < from.rows; j++)
                sum += effcode_matrix_row(weights, i)[j] * effcode_matrix_row(from, j)[t];
            effcode_matrix_row(to, i)[t] = sum;
        }
    }
}

static void correlate_tiles(const float *a, const float *b, float *means, gsize n_tiles)
{
    for (gsize k = 0; k < n_tiles; k++) {
        Vec sum = {0};
        for (gsize t = 0; t < EC_TILE_WIDTH; t += VEC_LANES)
            sum += vec_load(a + k * EC_TILE_WIDTH + t) * vec_load(b + k * EC_TILE_WIDTH + t);
        means[k] += vec_sum(sum) / EC_TILE_WIDTH;
    }
}

static float centre_columns(EffcodeMatrix samples, double *means, float *scratch)
{
    const gsize n = samples.columns;
    float *restrict origins = memcpy(scratch, samples.data, n * sizeof(float));
    float *restrict offsets = memset(scratch + n, 0, n * sizeof(float));
    for (gsize r = 1; r < samples.rows; r++) {
        const float *row = effcode_matrix_row(samples, r);
        for (gsize c = 0; c < n; c++)
            offsets[c] += row[c] - origins[c];
    }
    for (gsize c = 0; c < n; c++) {
        offsets[c] /= (float)samples.rows;
        means[c] = (double)origins[c] + offsets[c];
    }
    Vec total = {0};
    for (gsize r = 0; r < samples.rows; r++) {
        float *row = effcode_matrix_row(samples, r);
        Vec squares = {0};
        for (gsize c = 0; c < n; c += VEC_LANES) {
            const Vec rest = vec_load_some(row + c, n - c) - vec_load_some(origins + c, n - c) -
                             vec_load_some(offsets + c, n - c);
            vec_store_some(row + c, rest, n - c);
            squares += rest * rest;
        }
        total += squares;
    }
    return vec_sum(total);
}

const EcMomentKernels EC_KERNEL_TABLE(ec_moment_kernels) = {
    .centre = centre,
    .centre_columns = centre_columns,
    .variance = variance,
    .correlate = correlate,
    .transform = transform,
    .correlate_tiles = correlate_tiles,
};
