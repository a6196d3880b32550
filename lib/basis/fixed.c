#include "basis/fixed.h"

#include <effcode/gabor.h>
#include <effcode/whitening.h>
#include <math.h>
#include <stdlib.h>

#include "linear/algebra.h"

/* A Gabor filter is kept if the patch holds this share of its size, which is six deviations. */
#define GABOR_SHARE 0.55
/* The same in deviations, for a derivative of a Gaussian. */
#define STEERABLE_WIDTH 5

/* Waves */

typedef struct {
    double frequency; /* squared */
    gsize index;      /* in a table of rows by columns */
} Wave;

static int compare_waves(const void *a, const void *b)
{
    const Wave *first = a, *second = b;
    if (first->frequency != second->frequency)
        return first->frequency < second->frequency ? -1 : 1;
    return first->index < second->index ? -1 : 1;
}

/* The wave that runs the other way. */
static gsize find_opposite(gsize index, EffcodePatchShape shape)
{
    return (shape.rows - index / shape.columns) % shape.rows * shape.columns +
           (shape.columns - index % shape.columns) % shape.columns;
}

static double get_cosine(gsize k, gsize x, gsize length)
{
    return sqrt((k > 0 ? 2.0 : 1.0) / (double)length) *
           cos(G_PI * (double)k * ((double)x + 0.5) / (double)length);
}

/* Of a wave and its opposite, the first stands for the cosine and the second for the sine. */
static double get_fourier(gsize index, gsize y, gsize x, EffcodePatchShape shape)
{
    const gsize opposite = find_opposite(index, shape), wave = MIN(index, opposite);
    const gsize down = wave / shape.columns * y, across = wave % shape.columns * x;
    const double phase =
        2 * G_PI * ((double)down / (double)shape.rows + (double)across / (double)shape.columns);
    return sqrt((index == opposite ? 1.0 : 2.0) / (double)(shape.rows * shape.columns)) *
           (index == wave ? cos(phase) : sin(phase));
}

/* The lowest frequencies first, with each sine after its cosine. */
static void fill_waves(EffcodeMatrix64 filters, EffcodePatchShape shape, gboolean is_fourier)
{
    g_autofree Wave *waves = g_new(Wave, filters.columns);
    for (gsize i = 0; i < filters.columns; i++) {
        const gsize v = i / shape.columns, u = i % shape.columns;
        const gsize down = is_fourier ? MIN(v, shape.rows - v) : v;
        const gsize across = is_fourier ? MIN(u, shape.columns - u) : u;
        const gsize pair = is_fourier ? MIN(i, find_opposite(i, shape)) : i;
        waves[i] = (Wave){
            (double)(down * down + across * across) + (double)pair / (double)filters.columns, i};
    }
    qsort(waves, filters.columns, sizeof *waves, compare_waves);
    for (gsize k = 0; k < filters.rows; k++) {
        const gsize index = waves[k].index;
        for (gsize i = 0; i < filters.columns; i++) {
            const gsize y = i / shape.columns, x = i % shape.columns;
            EC_AT(filters, k, i) = is_fourier
                                       ? get_fourier(index, y, x, shape)
                                       : get_cosine(index / shape.columns, y, shape.rows) *
                                             get_cosine(index % shape.columns, x, shape.columns);
        }
    }
}

/* Banks: scales an octave apart, the finest first */

static gsize count_orientations(const EffcodeBasisParams *params)
{
    return params->method == EFFCODE_BASIS_GABOR
               ? (gsize)MAX(lround(180 / params->orientation_bandwidth), 2)
               : params->order + 1;
}

static EffcodeGabor get_gabor(const EffcodeBasisParams *params, gsize scale, gsize orientation)
{
    return (EffcodeGabor){ldexp(params->frequency, -(int)scale),
                          G_PI * (double)orientation / (double)count_orientations(params),
                          params->frequency_bandwidth, params->orientation_bandwidth * G_PI / 180};
}

/* Of the Gaussian whose derivative has its greatest gain at that scale's frequency. */
static double get_deviation(const EffcodeBasisParams *params, gsize scale)
{
    return sqrt(params->order) / (2 * G_PI * ldexp(params->frequency, -(int)scale));
}

static gboolean holds_scale(const EffcodeBasisParams *params, EffcodePatchShape shape, gsize scale)
{
    const double width =
        params->method == EFFCODE_BASIS_GABOR
            ? GABOR_SHARE * (double)effcode_gabor_get_size(get_gabor(params, scale, 0))
            : STEERABLE_WIDTH * get_deviation(params, scale);
    return width <= (double)shape.columns;
}

static gboolean is_bank(const EffcodeBasisParams *params)
{
    return params->method == EFFCODE_BASIS_GABOR || params->method == EFFCODE_BASIS_STEERABLE;
}

gboolean ec_bank_fits(const EffcodeBasisParams *params, EffcodePatchShape shape)
{
    return !is_bank(params) || holds_scale(params, shape, 0);
}

gsize ec_count_fixed(const EffcodeBasisParams *params, EffcodePatchShape shape)
{
    if (!is_bank(params))
        return effcode_patch_shape_count(shape);
    gsize n_scales = 1;
    while (holds_scale(params, shape, n_scales))
        n_scales++;
    const gsize n_phases = params->method == EFFCODE_BASIS_GABOR ? 2 : 1;
    return n_scales * count_orientations(params) * n_phases * shape.channels;
}

static void fill_gabors(EffcodeMatrix64 filters, EffcodePatchShape shape,
                        const EffcodeBasisParams *params)
{
    const gsize n_orientations = count_orientations(params);
    g_autofree float *taps = g_new(float, filters.columns);
    for (gsize k = 0; k < filters.rows; k++) {
        effcode_gabor_fill(get_gabor(params, k / 2 / n_orientations, k / 2 % n_orientations),
                           (double)(k % 2) * G_PI_2,
                           (EffcodeMatrix){taps, shape.rows, shape.columns, shape.columns});
        for (gsize i = 0; i < filters.columns; i++)
            EC_AT(filters, k, i) = taps[i];
    }
}

static double get_hermite(guint order, double x)
{
    double before = 0, value = 1;
    for (guint k = 0; k < order; k++) {
        const double next = x * value - k * before;
        before = value;
        value = next;
    }
    return value;
}

/* The derivative along `angle` is a polynomial of that order in its cosine and sine, at each pixel.
 * Taking out the mean in the shape of the Gaussian is linear, so it stays one. */
static void fill_derivative(EffcodeMatrix64 filter, EffcodePatchShape shape, guint order,
                            double deviation, double angle)
{
    g_auto(EffcodeMatrix64) bell = effcode_matrix64_new(1, filter.columns);
    double weight = 0, sum = 0;
    for (gsize i = 0; i < filter.columns; i++) {
        const gsize row = i / shape.columns;
        const double x =
            ((double)(i % shape.columns) - (double)(shape.columns - 1) / 2) / deviation;
        const double y = ((double)row - (double)(shape.rows - 1) / 2) / deviation;
        weight += bell.data[i] = exp(-(x * x + y * y) / 2);
        sum += filter.data[i] = bell.data[i] * get_hermite(order, x * cos(angle) + y * sin(angle));
    }
    ec_add_scaled(filter, -sum / weight, bell);
}

/* The filters of a scale share one gain, or they would not steer. */
static void fill_steerable(EffcodeMatrix64 filters, EffcodePatchShape shape,
                           const EffcodeBasisParams *params)
{
    const gsize n_orientations = count_orientations(params);
    double gain = 0;
    for (gsize k = 0; k < filters.rows; k++) {
        const EffcodeMatrix64 filter = effcode_matrix64_rows(filters, k, 1);
        fill_derivative(filter, shape, params->order, get_deviation(params, k / n_orientations),
                        G_PI * (double)(k % n_orientations) / (double)n_orientations);
        if (k % n_orientations == 0)
            gain = 1 / sqrt(fmax(ec_inner(filter, filter), 1e-12));
        ec_scale(filter, gain);
    }
}

/* Such a polynomial has the harmonics -order, 2 - order, and so on up to order. */
void effcode_steering_weights(guint order, double angle, double *weights)
{
    for (guint k = 0; k <= order; k++) {
        weights[k] = 0;
        for (guint m = 0; m <= order; m++)
            weights[k] += cos((2.0 * m - order) * (angle - G_PI * k / (order + 1))) / (order + 1);
    }
}

/* The pseudo-inverse, (F F^T)^+ F, which gives the least patch with those responses. */
static EffcodeMatrix64 find_duals(EffcodeMatrix64 filters, gsize *rank)
{
    g_auto(EffcodeMatrix64) gram = ec_product_transposed(filters, filters);
    g_auto(EffcodeWhitening) root = effcode_whitening_solve(NULL, gram);
    g_auto(EffcodeMatrix64) orthonormal = ec_product(root.filters, filters);
    g_auto(EffcodeMatrix64) back = ec_transposed(root.filters);
    *rank = root.rank;
    return ec_product(back, orthonormal);
}

EffcodeBasis ec_make_fixed(const EffcodeBasisParams *params, EffcodePatchShape shape)
{
    const gsize k = params->n_components, n = effcode_patch_shape_count(shape);
    g_auto(EffcodeMatrix64) planes =
        effcode_matrix64_new((k + shape.channels - 1) / shape.channels, n / shape.channels);
    if (params->method == EFFCODE_BASIS_GABOR)
        fill_gabors(planes, shape, params);
    else if (params->method == EFFCODE_BASIS_STEERABLE)
        fill_steerable(planes, shape, params);
    else
        fill_waves(planes, shape, params->method == EFFCODE_BASIS_FOURIER);

    EffcodeBasis basis = {.filters = effcode_matrix64_new(k, n),
                          .mean = effcode_matrix64_new(1, n),
                          .variances = effcode_matrix64_new(1, k),
                          .rank = k};
    for (gsize r = 0; r < k; r++) {
        for (gsize c = 0; c < shape.channels; c++) {
            const double gain = get_cosine(r % shape.channels, c, shape.channels);
            for (gsize i = 0; i < planes.columns; i++)
                EC_AT(basis.filters, r, i * shape.channels + c) =
                    gain * EC_AT(planes, r / shape.channels, i);
        }
    }
    basis.functions = is_bank(params) ? find_duals(basis.filters, &basis.rank)
                                      : effcode_matrix64_duplicate(basis.filters);
    return basis;
}
