/* The kernels of denoising at each level, against their formulas. */
#include <math.h>
#include <string.h>

#include "denoise/flow.h"
#include "support/levels.h"
#include "support/scenes.h"

/* More than one tile each way, and no whole number of cells. */
#define ROWS 67
#define COLUMNS 250

static EffcodeMatrix make_plane(gsize rows, gsize columns, guint32 seed)
{
    g_auto(EffcodeMatrix) noise = test_noise(rows, columns, 1, seed);
    const EffcodeMatrix plane = ec_plane_new(rows, columns);
    effcode_matrix_copy(plane, noise);
    ec_plane_mirror(plane);
    return plane;
}

static EcEstimate make_estimate(guint32 seed)
{
    const EcEstimate estimate = {
        make_plane(ROWS, COLUMNS, seed),
        test_noise(ec_count_cells(ROWS), ec_count_cells(COLUMNS) * EC_N_GROUPS, 0.3, seed + 1)};
    for (gsize r = 0; r < estimate.variances.rows; r++) {
        float *row = effcode_matrix_row(estimate.variances, r);
        for (gsize c = 0; c < estimate.variances.columns; c++)
            row[c] = expf(row[c]);
    }
    return estimate;
}

static void transform(double *block, gboolean inverse)
{
    static double basis[8][8];
    for (int i = 0; i < 64 && basis[7][7] == 0; i++)
        basis[i / 8][i % 8] = cos((2 * (i % 8) + 1) * (i >> 3) * G_PI / 16) / (i < 8 ? sqrt(8) : 2);
    for (int pass = 0; pass < 2; pass++) {
        double turned[64] = {0};
        for (int k = 0; k < 64; k++) {
            for (int i = 0; i < 8; i++)
                turned[k] += (inverse ? basis[i][k / 8] : basis[k / 8][i]) * block[k % 8 * 8 + i];
        }
        memcpy(block, turned, sizeof turned);
    }
}

/* Shrinkage */

static void cut_block(double *to, EffcodeMatrix from, EffcodeMatrix base, int y, int x)
{
    for (int k = 0; k < 64; k++)
        to[k] = from.data == NULL
                    ? 0
                    : *ec_plane_at(from, y + k / 8, x + k % 8) -
                          (base.data != NULL ? *ec_plane_at(base, y + k / 8, x + k % 8) : 0);
    transform(to, FALSE);
}

/* The mean over a block's samples of their cells' variances. */
static double get_variance(EffcodeMatrix cells, int y, int x, int group)
{
    double sum = 0;
    for (int k = 0; k < 64 && cells.data != NULL; k++) {
        const int row = CLAMP(y + k / 8, 0, ROWS - 1) / 8;
        const int column = CLAMP(x + k % 8, 0, COLUMNS - 1) / 8;
        sum += effcode_matrix_row(cells, row)[column * EC_N_GROUPS + group];
    }
    return sum / 64;
}

static int get_group(int k)
{
    return k / 16 * 4 + k % 8 / 2;
}

static double weigh(EcPowerWeights evidence, const double *powers, int k)
{
    double sum = evidence.own * powers[k];
    for (int i = 0; i < 9; i++) {
        const int other = CLAMP(k / 8 + i / 3 - 1, 0, 7) * 8 + CLAMP(k % 8 + i % 3 - 1, 0, 7);
        sum += evidence.near * powers[MAX(other, 1)] / 9;
    }
    for (int other = 1; other < 64; other++)
        sum += evidence.block * powers[other] / 63;
    return sum;
}

/* Returns the block's weight. */
static double shrink_block(const EcShrinkage *job, int y, int x, double *block, double *variances)
{
    const EcShrinkageRule *rule = job->rule;
    double guide[64], powers[64], own[EC_N_GROUPS], base[EC_N_GROUPS], gains[EC_N_GROUPS] = {0};
    cut_block(block, job->from.samples, job->base.samples, y, x);
    cut_block(guide, job->guide, job->base.samples, y, x);
    for (int g = 0; g < EC_N_GROUPS; g++) {
        own[g] = get_variance(job->from.variances, y, x, g);
        base[g] = get_variance(job->base.variances, y, x, g);
    }
    for (int k = 0; k < 64; k++) {
        const double noise = job->spectrum[k] * (own[get_group(k)] + base[get_group(k)]);
        powers[k] = block[k] * block[k] / noise;
        guide[k] *= guide[k] / noise;
    }
    double passed = rule->evenness;
    for (int k = 0; k < 64; k++) {
        const int g = get_group(k);
        const int ring = k / 8 + k % 8;
        const double e =
            fmax(0, weigh(rule->seen, powers, k) + weigh(rule->guide, guide, k) - rule->bias -
                        rule->tilt * (double)ring + rule->low * powers[k] / (1 + ring * ring));
        const double signal = (rule->least + e + rule->curve * e * e) * (own[g] + base[g]);
        const double gain = (base[g] + signal) / (own[g] + base[g] + signal);
        block[k] *= k > 0 || job->base.samples.data != NULL ? gain : 1;
        gains[g] += gain / 4;
        passed += gain * gain;
    }
    for (int g = 0; g < EC_N_GROUPS; g++)
        variances[g] =
            rule->doubt * gains[g] * own[g] +
            (1 - rule->doubt) * (pow(gains[g], 2) * own[g] + pow(1 - gains[g], 2) * base[g]);
    transform(block, TRUE);
    return 1 / passed;
}

/* Works out one cell from every block that touches it. */
static void check_cell(const EcShrinkage *job, int row, int column)
{
    static const double window[] = {0.30, 0.58, 0.84, 1, 1, 0.84, 0.58, 0.30};
    const EcBlockGrid grid = job->grid;
    double sums[64] = {0}, weights[64] = {0}, cell[EC_N_GROUPS] = {0};
    for (int i = 0; i < 15 * 15; i++) {
        const int dy = i / 15 - 7;
        const int dx = i % 15 - 7;
        const guint stagger = (dy + 8) % 8 / grid.step_y % 2 * grid.step_x / 2;
        if ((dy + 32 - grid.origin) % grid.step_y != 0 ||
            (dx + 32 - grid.origin - stagger) % grid.step_x != 0)
            continue;
        double block[64], variances[EC_N_GROUPS];
        const double weight = shrink_block(job, 8 * row + dy, 8 * column + dx, block, variances);
        for (int k = 0; k < 64; k++) {
            const guint v = k / 8 - dy;
            const guint u = k % 8 - dx;
            if (v >= 8 || u >= 8)
                continue;
            sums[k] += weight * window[v] * window[u] * block[8 * v + u];
            weights[k] += weight * window[v] * window[u];
            for (int g = 0; g < EC_N_GROUPS; g++)
                cell[g] += variances[g] / 64 * grid.step_x * grid.step_y / 64;
        }
    }
    const gboolean has_base = job->base.samples.data != NULL;
    for (int k = 0; k < 64; k++) {
        const int y = 8 * row + k / 8;
        const int x = 8 * column + k % 8;
        g_assert_cmpfloat_with_epsilon(
            *ec_plane_at(job->to.samples, y, x),
            sums[k] / weights[k] + (has_base ? *ec_plane_at(job->base.samples, y, x) : 0), 1e-4);
    }
    for (int g = 0; g < EC_N_GROUPS && has_base; g++)
        g_assert_cmpfloat_with_epsilon(
            effcode_matrix_row(job->to.variances, row)[column * EC_N_GROUPS + g], cell[g], 1e-4);
}

static void test_shrinkage(gconstpointer level)
{
    static const EcShrinkageRule rule = {.seen = {0.2F, 0.5F, 0.7F},
                                         .guide = {0.3F, 0.2F, 0.1F},
                                         .bias = 1,
                                         .tilt = 0.05F,
                                         .curve = 0.3F,
                                         .least = 0.01F,
                                         .doubt = 0.6F,
                                         .evenness = 2,
                                         .low = 0.2F};
    static const EcBlockGrid grids[] = {{4, 4, 0}, {8, 4, 3}, {2, 2, 1}, {8, 8, 6}};
    static const int cells[][2] = {{0, 0}, {3, 7}, {4, 15}, {7, 29}, {8, 30}, {8, 31}};
    EcEstimate estimates[] = {make_estimate(1), make_estimate(3), make_estimate(5),
                              make_estimate(7)};
    /* Whatever is left in the scratch must not matter. */
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(1, EC_SHRINKAGE_SCRATCH);
    memset(scratch.data, 0xff, EC_SHRINKAGE_SCRATCH * sizeof(float));
    float spectrum[EC_N_FREQUENCIES];
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        spectrum[k] = 1.5F - (float)k / 64;

    for (gsize i = 0; i < G_N_ELEMENTS(grids); i++) {
        const EcShrinkage job = {estimates[0],
                                 estimates[1],
                                 i & 1 ? estimates[2] : (EcEstimate){0},
                                 i & 2 ? estimates[3].samples : (EffcodeMatrix){0},
                                 spectrum,
                                 &rule,
                                 grids[i]};
        for (gsize tile = 0; tile < 4; tile++)
            ec_shrinkage_kernels_at(GPOINTER_TO_INT(level))
                ->shrink_tile(&job, tile / 2 * EC_TILE_ROWS, tile % 2 * EC_TILE_COLUMNS,
                              scratch.data);
        for (gsize c = 0; c < G_N_ELEMENTS(cells); c++)
            check_cell(&job, cells[c][0], cells[c][1]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(estimates); i++)
        ec_estimate_clear(&estimates[i]);
}

static void test_powers(gconstpointer level)
{
    g_auto(EffcodeMatrix) blocks = test_noise(EC_N_FREQUENCIES, 19, 1, 1);
    g_auto(EffcodeMatrix) powers = test_noise(EC_N_FREQUENCIES, 19, 1, 1);
    ec_shrinkage_kernels_at(GPOINTER_TO_INT(level))->measure_powers(powers);
    for (gsize i = 0; i < blocks.columns; i++) {
        double block[64];
        for (int k = 0; k < 64; k++)
            block[k] = effcode_matrix_row(blocks, k)[i];
        transform(block, FALSE);
        for (int k = 0; k < 64; k++)
            g_assert_cmpfloat_with_epsilon(effcode_matrix_row(powers, k)[i], block[k] * block[k],
                                           1e-4);
    }
}

/* E[max(0, x + noise)] - x */
static double get_clipping_bias(double x, double deviation)
{
    const double z = x / deviation;
    return deviation * exp(-z * z / 2) / sqrt(2 * G_PI) - x * erfc(z / G_SQRT2) / 2;
}

static void test_unclipping(gconstpointer level)
{
    float means[51];
    for (int i = 0; i <= 50; i++)
        means[i] = (float)(i / 50.0 + get_clipping_bias(i / 50.0, 0.05) -
                           get_clipping_bias(1 - i / 50.0, 0.1));
    ec_shrinkage_kernels_at(GPOINTER_TO_INT(level))
        ->unclip(means, (EcClipping){{0, 1}, {0.05F, 0.1F}}, G_N_ELEMENTS(means));
    for (int i = 0; i <= 50; i++)
        g_assert_cmpfloat_with_epsilon(means[i], i / 50.0, 0.0012);
}

/* Motion */

static double interpolate(EcWindow window, gssize stride, int y, int x)
{
    static const float exact[EC_N_TAPS] = {[EC_TAPS_BEFORE] = 1};
    double sum = 0;
    for (int v = 0; v < EC_N_TAPS; v++) {
        for (int u = 0; u < EC_N_TAPS; u++)
            sum += (window.taps_y != NULL ? window.taps_y : exact)[v] *
                   (window.taps_x != NULL ? window.taps_x : exact)[u] *
                   window.corner[(y + v - EC_TAPS_BEFORE) * stride + x + u - EC_TAPS_BEFORE];
    }
    return sum;
}

static void check_window(const EcMotionKernels *kernels, EcShift shift)
{
    EffcodeMatrix planes[] = {make_plane(20, 20, 1), make_plane(20, 20, 2), make_plane(20, 20, 1)};
    const gssize stride = (gssize)planes->stride;
    const float *target = planes[0].data;
    const EcWindow window = ec_locate_window(planes[1], 1, 1, shift);
    const EcGradientSums sums = kernels->linearise(target, window, window.corner, stride);
    kernels->add_tapered(planes[2].data, window, stride, 4, 9);

    double left[] = {sums.xx,
                     sums.xy,
                     sums.yy,
                     sums.xd,
                     sums.yd,
                     sums.dd,
                     kernels->compare(target, window.corner, stride)};
    for (int i = 0; i < EC_WINDOW * EC_WINDOW; i++) {
        const int row = i / EC_WINDOW;
        const int column = i % EC_WINDOW;
        const gssize at = row * stride + column;
        const double value = interpolate(window, stride, row, column);
        const double x = (window.corner[at + 1] - window.corner[at - 1]) / 2;
        const double y = (window.corner[at + stride] - window.corner[at - stride]) / 2;
        const double d = target[at] - value;
        const double terms[] = {
            x * x, x * y, y * y, x * d, y * d, d * d, pow(target[at] - window.corner[at], 2)};
        for (gsize j = 0; j < G_N_ELEMENTS(left); j++)
            left[j] -= terms[j];
        const double taper = sin(G_PI * (row + 0.5) / 16) * sin(G_PI * (column + 0.5) / 16);
        g_assert_cmpfloat_with_epsilon(
            planes[2].data[at], target[at] + (row >= 4 && row < 13) * taper * taper * value, 1e-5);
    }
    for (gsize j = 0; j < G_N_ELEMENTS(left); j++)
        g_assert_cmpfloat(fabs(left[j]), <, 1e-3);
    for (gsize i = 0; i < G_N_ELEMENTS(planes); i++)
        ec_plane_clear(&planes[i]);
}

static void test_windows(gconstpointer level)
{
    static const EcShift shifts[] = {{1, -2}, {0.3F, 1}, {0, -0.6F}, {2.5F, 0.1F}, {-99, 99}};
    for (gsize i = 0; i < G_N_ELEMENTS(shifts); i++)
        check_window(ec_motion_kernels_at(GPOINTER_TO_INT(level)), shifts[i]);
}

static void test_search(gconstpointer level)
{
    const int size = 5;
    EffcodeMatrix plane = make_plane(EC_SEARCH + size, EC_SEARCH + size, 1);
    float distances[EC_SEARCH * EC_SEARCH];
    ec_motion_kernels_at(GPOINTER_TO_INT(level))
        ->search(distances, ec_plane_at(plane, 7, 9), plane.data, plane.stride, size);
    for (int i = 0; i < EC_SEARCH * EC_SEARCH; i++) {
        double sum = 0;
        for (int k = 0; k < size * size; k++)
            sum += pow(*ec_plane_at(plane, 7 + k / size, 9 + k % size) -
                           *ec_plane_at(plane, i / EC_SEARCH + k / size, i % EC_SEARCH + k % size),
                       2);
        g_assert_cmpfloat_with_epsilon(distances[i], sum, 1e-4);
    }
    ec_plane_clear(&plane);
}

static void test_pyramid(gconstpointer level)
{
    const EcMotionKernels *kernels = ec_motion_kernels_at(GPOINTER_TO_INT(level));
    static const double taps[2][5] = {{1, 5, 7, 3, 0}, {0, 3, 7, 5, 1}};
    const int n = 261;
    EffcodeMatrix plane = make_plane(5, 2 * n, 1);
    g_auto(EffcodeMatrix) results = effcode_matrix_new(3, 2 * n);
    float *halved = effcode_matrix_row(results, 2);
    kernels->halve(halved, plane.data, plane.stride, n);
    kernels->add_doubled(results.data, results.stride, plane.data, plane.stride, n);
    for (int i = 0; i < 4 * n; i++) {
        const int y = i % 2;
        const int x = i / 2;
        double sum = 0;
        for (int j = 0; j < 25; j++)
            sum += taps[y][j / 5] * taps[x % 2][j % 5] *
                   *ec_plane_at(plane, j / 5 - 2, x / 2 + j % 5 - 2);
        g_assert_cmpfloat_with_epsilon(effcode_matrix_row(results, y)[x], sum / 256, 1e-5);
        halved[x / 2] -= *ec_plane_at(plane, y, x) / 4;
    }
    for (int x = 0; x < n; x++)
        g_assert_cmpfloat(fabsf(halved[x]), <, 1e-5);
    ec_plane_clear(&plane);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_at_each_level("/denoise-kernels/shrinkage", test_shrinkage);
    test_add_at_each_level("/denoise-kernels/powers", test_powers);
    test_add_at_each_level("/denoise-kernels/unclipping", test_unclipping);
    test_add_at_each_level("/denoise-kernels/windows", test_windows);
    test_add_at_each_level("/denoise-kernels/pyramid", test_pyramid);
    test_add_at_each_level("/denoise-kernels/search", test_search);
    return g_test_run();
}
