#include <effcode/covariance.h>

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "core/pages.h"
#include "kernels/moments.h"
#include "stats/products.h"

/* Short enough for sums of floats, long enough that merging in doubles costs little. */
#define MAX_BLOCK 1024
/* Samples in a block weigh the same, so a block is a small part of the memory. */
#define BLOCKS_PER_MEMORY 32
/* A fine covariance trusts floats until a block has this many times the energy of the last that it
 * judged. */
#define TRUSTED_GROWTH 4.0F

/* The statistics of the pairs x(t), x(t - lag). */
typedef struct {
    gsize lag;
    double weight;
    EffcodeMatrix64 means;   /* [2, n_dimensions]: of the later samples, then of the earlier */
    EffcodeMatrix64 scatter; /* the weighted sum of products about them; at lag 0 its upper half */
} Pairs;

struct EffcodeCovariance {
    double memory;
    gsize block;
    gsize max_lag;
    gsize n_pairs;
    Pairs *pairs; /* [n_pairs]: lag 0, then the params' lags */
    /* Samples since the last gap. Columns from `done` to `end` are not yet in the sums. */
    EffcodeMatrix history;
    /* Many dimensions without lags come as rows and go to OpenBLAS as rows. `history` is then
     * transposed, and is centred in place. */
    gboolean has_rows;
    float trusted_energy;   /* of a block of rows, below which its products are taken in floats */
    gboolean needs_doubles; /* some block has shown that floats will not do */
    gsize done;
    gsize end;
    EffcodeMatrix centred[2];    /* [n_dimensions, block]: later and earlier samples */
    EffcodeMatrix64 block_means; /* [2, n_dimensions]: what was taken from those */
};

EffcodeCovarianceParams effcode_covariance_defaults(void)
{
    return (EffcodeCovarianceParams){.memory = INFINITY};
}

static gsize longest_lag(const EffcodeCovarianceParams *params)
{
    gsize longest = 0;
    for (gsize i = 0; i < params->n_lags; i++)
        longest = MAX(longest, params->lags[i]);
    return longest;
}

static gboolean check_params(const EffcodeCovarianceParams *params, gsize n_dimensions,
                             GError **error)
{
    const double n = (double)n_dimensions;
    const double bytes = n * n * (double)(params->n_lags + 1) * sizeof(double) +
                         n * (2.0 * (double)longest_lag(params) + 3 * MAX_BLOCK) * sizeof(float);

    if (n_dimensions == 0 || !(params->memory > 0)) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "A covariance needs at least one dimension and a memory above zero, not %zu "
                    "and %g",
                    n_dimensions, params->memory);
        return FALSE;
    }
    if (bytes > EFFCODE_MAX_COVARIANCE_BYTES) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "Covariances of %zu dimensions at %zu lags of up to %zu samples would take "
                    "%.1f GB, and the limit is %.0f GB",
                    n_dimensions, params->n_lags + 1, longest_lag(params), bytes / 1e9,
                    EFFCODE_MAX_COVARIANCE_BYTES / 1e9);
        return FALSE;
    }
    return TRUE;
}

/* A cache line longer than it need be: rows a power of two apart would evict one another. */
static EffcodeMatrix new_signal(gsize n_dimensions, gsize n_samples)
{
    return effcode_matrix_columns(effcode_matrix_new(n_dimensions, n_samples + 16), 0, n_samples);
}

static EffcodeCovariance *make(EffcodeCovarianceParams chosen, gsize n_dimensions, gboolean is_fine,
                               GError **error)
{
    if (!check_params(&chosen, n_dimensions, error))
        return NULL;

    EffcodeCovariance *self = g_new0(EffcodeCovariance, 1);
    self->memory = chosen.memory;
    self->block = (gsize)CLAMP(chosen.memory / BLOCKS_PER_MEMORY, 1, MAX_BLOCK);
    self->max_lag = longest_lag(&chosen);
    self->n_pairs = chosen.n_lags + 1;
    self->pairs = g_new(Pairs, self->n_pairs);
    for (gsize i = 0; i < self->n_pairs; i++)
        self->pairs[i] = (Pairs){.lag = i == 0 ? 0 : chosen.lags[i - 1],
                                 .means = effcode_matrix64_new(2, n_dimensions),
                                 .scatter = effcode_matrix64_new(n_dimensions, n_dimensions)};
    self->block_means = effcode_matrix64_new(2, n_dimensions);
    self->has_rows = is_fine || (chosen.n_lags == 0 && ec_prefers_columns(n_dimensions));
    self->trusted_energy = is_fine ? 0 : INFINITY;
    self->needs_doubles = is_fine && !ec_prefers_columns(n_dimensions);
    if (self->has_rows) {
        self->history = effcode_matrix_columns(ec_matrix_reserve(self->block, n_dimensions + 16), 0,
                                               n_dimensions);
        self->centred[0] = effcode_matrix_new(1, 2 * n_dimensions); /* scratch */
        return self;
    }
    /* With room for the longest lag twice, each sample is moved at most once. */
    self->history = new_signal(n_dimensions, 2 * self->max_lag + self->block);
    for (gsize side = 0; side < (self->max_lag > 0 ? 2 : 1); side++)
        self->centred[side] = new_signal(n_dimensions, self->block);
    return self;
}

EffcodeCovariance *effcode_covariance_new(const EffcodeCovarianceParams *params, gsize n_dimensions,
                                          GError **error)
{
    return make(params ? *params : effcode_covariance_defaults(), n_dimensions, FALSE, error);
}

EffcodeCovariance *effcode_covariance_new_fine(gsize n_dimensions, GError **error)
{
    return make(effcode_covariance_defaults(), n_dimensions, TRUE, error);
}

void effcode_covariance_free(EffcodeCovariance *self)
{
    if (self == NULL)
        return;
    for (gsize i = 0; i < self->n_pairs; i++) {
        effcode_matrix64_clear(&self->pairs[i].means);
        effcode_matrix64_clear(&self->pairs[i].scatter);
    }
    g_free(self->pairs);
    effcode_matrix_clear(&self->history);
    effcode_matrix_clear(&self->centred[0]);
    effcode_matrix_clear(&self->centred[1]);
    effcode_matrix64_clear(&self->block_means);
    g_free(self);
}

static void scale_pairs(Pairs *pairs, double factor)
{
    if (factor == 1)
        return;
    pairs->weight *= factor;
    for (gsize i = 0; i < pairs->scatter.rows * pairs->scatter.stride; i++)
        pairs->scatter.data[i] *= factor;
}

static void age(EffcodeCovariance *self, gsize n_samples)
{
    for (gsize i = 0; i < self->n_pairs; i++)
        scale_pairs(&self->pairs[i], exp(-(double)n_samples / self->memory));
}

static EffcodeMatrix centre_block(EffcodeCovariance *self, gsize side, gsize first, gsize n)
{
    for (gsize d = 0; d < self->history.rows; d++)
        effcode_matrix64_row(self->block_means, side)[d] =
            ec_moment_kernels()->centre(effcode_matrix_row(self->history, d) + first,
                                        effcode_matrix_row(self->centred[side], d), n);
    return effcode_matrix_columns(self->centred[side], 0, n);
}

/* Chan's update. Two sets of weights w and n, with means that differ by d, have their own scatters
 * plus w n / (w + n) d d^T. */
static void merge_means(Pairs *pairs, const double *later, const double *earlier, double n)
{
    double *mean_later = effcode_matrix64_row(pairs->means, 0);
    double *mean_earlier = effcode_matrix64_row(pairs->means, 1);
    const gsize size = pairs->means.columns;
    const double share = n / (pairs->weight + n);

    for (gsize r = 0; r < size; r++) {
        const double step = share * (later[r] - mean_later[r]), gain = pairs->weight * step;
        double *row = effcode_matrix64_row(pairs->scatter, r);
        for (gsize c = pairs->lag == 0 ? r : 0; c < size; c++)
            row[c] += gain * (earlier[c] - mean_earlier[c]);
        mean_later[r] += step;
    }
    for (gsize c = 0; c < size; c++)
        mean_earlier[c] += share * (earlier[c] - mean_earlier[c]);
    pairs->weight += n;
}

static void accumulate_pending(EffcodeCovariance *self)
{
    const double *later_mean = effcode_matrix64_row(self->block_means, 0);
    EffcodeMatrix later = {0};

    age(self, self->end - self->done);
    for (gsize i = 0; i < self->n_pairs; i++) {
        Pairs *pairs = &self->pairs[i];
        const gsize first = MAX(self->done, pairs->lag);
        if (first >= self->end)
            continue;
        const gsize n = self->end - first;
        if (later.columns != n)
            later = centre_block(self, 0, first, n);
        if (pairs->lag == 0)
            ec_correlate_upper(later, pairs->scatter);
        else
            ec_correlate(later, centre_block(self, 1, first - pairs->lag, n), pairs->scatter);
        merge_means(pairs, later_mean, effcode_matrix64_row(self->block_means, pairs->lag > 0),
                    (double)n);
    }
}

static gboolean pending_is_finite(const EffcodeCovariance *self)
{
    float total = 0;
    for (gsize d = 0; d < self->history.rows; d++)
        total += ec_moment_kernels()->variance(effcode_matrix_row(self->history, d) + self->done,
                                               self->end - self->done);
    return isfinite(total * MAX_BLOCK);
}

static void correlate_rows(EffcodeCovariance *self, EffcodeMatrix rows, float energy)
{
    const EffcodeMatrix64 scatter = self->pairs[0].scatter;
    if (energy < self->trusted_energy) {
        ec_correlate_columns_upper(rows, scatter);
    } else if (self->needs_doubles) {
        ec_correlate_columns_finely(rows, scatter);
    } else {
        self->needs_doubles = !ec_correlate_columns_and_judge(rows, scatter);
        self->trusted_energy = self->needs_doubles ? 0 : TRUSTED_GROWTH * energy;
    }
}

static void accumulate_rows(EffcodeCovariance *self)
{
    const EffcodeMatrix rows = effcode_matrix_rows(self->history, 0, self->end);
    double *means = self->block_means.data;
    self->end = 0;
    const float energy = ec_moment_kernels()->centre_columns(rows, means, self->centred[0].data);
    if (!isfinite(energy))
        return;
    age(self, rows.rows);
    correlate_rows(self, rows, energy);
    merge_means(&self->pairs[0], means, means, (double)rows.rows);
}

/* Takes what is pending into the sums, and makes room for another block. */
static void settle(EffcodeCovariance *self)
{
    if (self->end == self->done)
        return;
    if (self->has_rows) {
        accumulate_rows(self);
        return;
    }
    if (pending_is_finite(self))
        accumulate_pending(self);
    else
        self->end = 0;

    if (self->end + self->block > self->history.columns) {
        for (gsize d = 0; d < self->history.rows; d++) {
            float *row = effcode_matrix_row(self->history, d);
            memmove(row, row + self->end - self->max_lag, self->max_lag * sizeof(float));
        }
        self->end = self->max_lag;
    }
    self->done = self->end;
}

static EffcodeMatrix get_span(EffcodeMatrix samples, gboolean in_rows, gsize first, gsize n)
{
    return in_rows ? effcode_matrix_rows(samples, first, n)
                   : effcode_matrix_columns(samples, first, n);
}

static void feed(EffcodeCovariance *self, EffcodeMatrix samples, gboolean in_rows)
{
    g_return_if_fail((in_rows ? samples.columns : samples.rows) == self->block_means.columns);

    const gsize n_samples = in_rows ? samples.rows : samples.columns;
    for (gsize t = 0; t < n_samples;) {
        const gsize n = MIN(n_samples - t, self->done + self->block - self->end);
        const EffcodeMatrix room = get_span(self->history, self->has_rows, self->end, n);
        if (in_rows == self->has_rows)
            effcode_matrix_copy(room, get_span(samples, in_rows, t, n));
        else
            effcode_matrix_transpose(room, get_span(samples, in_rows, t, n));
        t += n;
        self->end += n;
        if (self->end == self->done + self->block)
            settle(self);
    }
}

void effcode_covariance_feed(EffcodeCovariance *self, EffcodeMatrix samples)
{
    feed(self, samples, FALSE);
}

void effcode_covariance_feed_rows(EffcodeCovariance *self, EffcodeMatrix samples)
{
    feed(self, samples, TRUE);
}

void effcode_covariance_skip(EffcodeCovariance *self, gsize n_samples)
{
    settle(self);
    age(self, n_samples);
    self->done = self->end = 0;
}

void effcode_covariance_forget(EffcodeCovariance *self, double factor)
{
    g_return_if_fail(factor >= 0 && factor <= 1);

    settle(self);
    for (gsize i = 0; i < self->n_pairs; i++)
        scale_pairs(&self->pairs[i], factor);
}

void effcode_covariance_reset(EffcodeCovariance *self)
{
    for (gsize i = 0; i < self->n_pairs; i++) {
        const EffcodeMatrix64 means = self->pairs[i].means;
        scale_pairs(&self->pairs[i], 0);
        memset(means.data, 0, means.rows * means.stride * sizeof(double));
    }
    self->done = self->end = 0;
}

double effcode_covariance_get_weight(EffcodeCovariance *self)
{
    settle(self);
    return self->pairs[0].weight;
}

const double *effcode_covariance_get_mean(EffcodeCovariance *self)
{
    settle(self);
    return self->pairs[0].means.data;
}

static EffcodeMatrix64 mean_product(const Pairs *pairs)
{
    const gsize size = pairs->scatter.rows;
    const EffcodeMatrix64 mean = effcode_matrix64_new(size, size);

    for (gsize r = 0; r < size && pairs->weight > 0; r++) {
        for (gsize c = 0; c < size; c++) {
            const gboolean mirrored = pairs->lag == 0 && c < r;
            effcode_matrix64_row(mean, r)[c] =
                effcode_matrix64_row(pairs->scatter, mirrored ? c : r)[mirrored ? r : c] /
                pairs->weight;
        }
    }
    return mean;
}

EffcodeMatrix64 effcode_covariance_get(EffcodeCovariance *self)
{
    settle(self);
    return mean_product(&self->pairs[0]);
}

EffcodeMatrix64 effcode_covariance_get_lagged(EffcodeCovariance *self, gsize index)
{
    g_return_val_if_fail(index < self->n_pairs - 1, (EffcodeMatrix64){0});

    settle(self);
    return mean_product(&self->pairs[index + 1]);
}
