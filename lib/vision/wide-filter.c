#include "vision/wide-filter.h"

#include <effcode/image.h>
#include <math.h>

#include "core/pages.h"
#include "kernels/retina.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "vision/patches.h"

#define SIZE EC_EXACT_KERNEL_SIZE
#define RADIUS (SIZE / 2)
#define WHOLE_RADIUS 3.0 /* from here to the edge, the core hands over to the next scale */
#define SHRINK 4
/* Shrinking the image, shrinking the kernel and enlarging the result each blur. This much of a
 * second difference in the coarse kernel undoes the three, to second order. */
#define SHARPENING 0.245
#define TOLERANCE 0.01 /* of the whole kernel's norm */
#define ROWS_AT_A_TIME 32

/* The core, as a sum of products of a column and a row. */
struct EcWideFilter {
    gsize rank;
    float columns[SIZE][SIZE];
    float rows[SIZE][SIZE];
    EcWideFilter *coarser; /* or NULL */
};

/* Keeps the strongest terms of the core's singular value decomposition. */
static void factorise(EcWideFilter *self, EffcodeMatrix64 core, double tolerable_energy)
{
    double energies[SIZE];
    g_auto(EffcodeMatrix64) gram = ec_product_transposed(core, core);
    g_auto(EffcodeMatrix64) columns = ec_eigenvectors(gram, energies);
    g_auto(EffcodeMatrix64) rows = ec_product(columns, core);
    double dropped = 0;
    for (self->rank = SIZE; self->rank > 1; self->rank--) {
        dropped += energies[self->rank - 1];
        if (dropped > tolerable_energy)
            break;
    }
    for (gsize k = 0; k < self->rank; k++) {
        for (gsize i = 0; i < SIZE; i++) {
            self->columns[k][i] = (float)EC_AT(columns, k, i);
            self->rows[k][i] = (float)EC_AT(rows, k, i);
        }
    }
}

static double get_sum(const float *taps)
{
    double sum = 0;
    for (gsize i = 0; i < SIZE; i++)
        sum += taps[i];
    return sum;
}

/* Makes the gain for a constant `wanted`, by a change to the first term that is spread evenly.
 * Natural images are mostly their mean, so even a slight error there would show. */
static void correct_mean(EcWideFilter *self, double wanted)
{
    gsize best = 0;
    for (gsize k = 0; k < self->rank; k++) {
        wanted -= get_sum(self->columns[k]) * get_sum(self->rows[k]);
        best = fabs(get_sum(self->columns[k])) > fabs(get_sum(self->columns[best])) ? k : best;
    }
    const double gain = get_sum(self->columns[best]);
    for (gsize i = 0; i < SIZE && fabs(gain) > 0.1; i++)
        self->rows[best][i] += (float)(wanted / gain / SIZE);
}

static double tent(double distance)
{
    return fmax(1 - fabs(distance), 0);
}

/* The same weights on a grid that is SHRINK times as coarse, with the same sum. */
static EffcodeMatrix64 shrink_kernel(EffcodeMatrix64 kernel)
{
    const int radius = (int)kernel.rows / 2;
    const int coarse_radius = radius / SHRINK + 2;
    g_auto(EffcodeMatrix64) shares = effcode_matrix64_new(2 * coarse_radius + 1, kernel.rows);
    for (int i = -coarse_radius; i <= coarse_radius; i++) {
        for (int j = -radius; j <= radius; j++) {
            const double d = (double)j / SHRINK - i;
            EC_AT(shares, i + coarse_radius, j + radius) =
                (1 + 2 * SHARPENING) * tent(d) - SHARPENING * (tent(d - 1) + tent(d + 1));
        }
    }
    g_auto(EffcodeMatrix64) half = ec_product(shares, kernel);
    return ec_product_transposed(half, shares);
}

/* The core's share of a tap at this distance from the centre, along one axis. */
static double get_core_share(int offset)
{
    const double along = (abs(offset) - WHOLE_RADIUS) / ((SIZE + 1) / 2.0 - WHOLE_RADIUS);
    return along <= 0 ? 1 : (1 + cos(G_PI * along)) / 2;
}

/* Takes the core out of `kernel`. */
static EcWideFilter *design(EffcodeMatrix64 kernel, double tolerable_energy)
{
    const int radius = (int)kernel.rows / 2;
    const int reach = MIN(radius, RADIUS);
    g_auto(EffcodeMatrix64) core = effcode_matrix64_new(SIZE, SIZE);
    double sum = 0;
    for (int y = -reach; y <= reach; y++) {
        for (int x = -reach; x <= reach; x++) {
            const double share = radius > RADIUS ? get_core_share(y) * get_core_share(x) : 1;
            const double tap = share * EC_AT(kernel, radius + y, radius + x);
            EC_AT(core, RADIUS + y, RADIUS + x) = tap;
            EC_AT(kernel, radius + y, radius + x) -= tap;
            sum += tap;
        }
    }
    EcWideFilter *self = g_new0(EcWideFilter, 1);
    factorise(self, core, tolerable_energy);
    correct_mean(self, sum);
    if (radius > RADIUS) {
        g_auto(EffcodeMatrix64) rest = shrink_kernel(kernel);
        /* Lower frequencies are as much stronger in an image as their gain is weaker. */
        self->coarser = design(rest, tolerable_energy / (SHRINK * SHRINK));
    }
    return self;
}

EcWideFilter *ec_wide_filter_new(EffcodeMatrix kernel)
{
    g_auto(EffcodeMatrix64) taps = effcode_matrix64_from_floats(kernel);
    return design(taps, TOLERANCE * TOLERANCE * ec_inner(taps, taps));
}

void ec_wide_filter_free(EcWideFilter *self)
{
    g_clear_pointer(&self->coarser, ec_wide_filter_free);
    g_free(self);
}

typedef struct {
    const EcWideFilter *filter;
    EffcodeMatrix to;
    EffcodeMatrix from;
} Job;

static void filter_rows(gpointer data, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Job *job = data;
    const EcWideFilter *self = job->filter;
    const gsize width = job->from.columns;
    const gsize margin = 16; /* holds RADIUS, and keeps the rows aligned */
    g_auto(EffcodeMatrix) lines = ec_matrix_reserve(self->rank, width + 2 * margin);
    const EffcodeMatrix middles = effcode_matrix_columns(lines, margin, width);
    EcMixTerm along[SIZE * SIZE + 1];
    const gsize n_terms = self->rank * SIZE;
    for (gsize i = 0; i < n_terms; i++)
        along[i] = (EcMixTerm){effcode_matrix_row(middles, i / SIZE) + i % SIZE - RADIUS,
                               self->rows[i / SIZE][i % SIZE]};

    for (gsize y = first; y < first + count; y++) {
        const float *rows[SIZE];
        for (int i = 0; i < SIZE; i++)
            rows[i] =
                effcode_matrix_row(job->from, ec_reflect((gssize)y + i - RADIUS, job->from.rows));
        ec_retina_kernels()->weigh_rows(middles, rows, (const float *)self->columns, SIZE);
        for (gsize k = 0; k < self->rank; k++) {
            float *line = effcode_matrix_row(middles, k);
            for (int i = 0; i < RADIUS; i++) {
                line[-1 - i] = line[ec_reflect(-1 - i, width)];
                line[width + i] = line[ec_reflect((gssize)width + i, width)];
            }
        }
        float *to = effcode_matrix_row(job->to, y);
        along[n_terms] = (EcMixTerm){to, 1}; /* what the coarser scales gave */
        ec_signal_kernels()->mix(to, along, n_terms + (self->coarser != NULL), width);
    }
}

void ec_wide_filter_apply(const EcWideFilter *self, EffcodeMatrix to, EffcodeMatrix from,
                          EcWorkers *workers)
{
    if (self->coarser != NULL) {
        const gsize rows = (from.rows + SHRINK - 1) / SHRINK;
        const gsize columns = (from.columns + SHRINK - 1) / SHRINK;
        g_auto(EffcodeMatrix) small = ec_matrix_reserve(rows, columns);
        g_auto(EffcodeMatrix) filtered = ec_matrix_reserve(rows, columns);
        effcode_resample(small, from);
        ec_wide_filter_apply(self->coarser, filtered, small, workers);
        effcode_resample(to, filtered);
    }
    ec_workers_run_spans(workers, filter_rows, &(Job){self, to, from}, from.rows, ROWS_AT_A_TIME);
}
