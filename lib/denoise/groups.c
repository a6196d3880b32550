#include "denoise/groups.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "core/blas.h"
#include "kernels/motion.h"

#define SIDE 5 /* of a patch */
#define AREA (SIDE * SIDE)
#define MOST_MEMBERS 48
#define N_CANDIDATES (EC_SEARCH * EC_SEARCH)
#define SEARCHED (EC_SEARCH + SIDE - 1) /* samples along each side that a search reads */
#define RESOLUTION (1 << 16)            /* of a distance, in its bits: under 1% */

/* The pilot has lost faint texture, so a group's Gaussian is fitted with some of what was taken out
 * put back. These gave the least squared error on nine photographs with noise of 10 levels. */
#define RESTORED_SPREAD 0.2F
#define RESTORED_MEAN 0.5F
#define ASSUMED_NOISE 1.2F
#define RIDGE 1e-5F /* of the covariance's trace, so that rounding leaves it positive definite */

/* Rows. The groups of every other strip are too far apart to meet. */
#define STRIP 64
G_STATIC_ASSERT(STRIP >= 2 * SEARCHED - EC_SEARCH / 2);

typedef struct {
    EcEstimate noisy;
    EffcodeMatrix pilot;
    guint step;
    gsize parity; /* of the strips in hand */
    /* These have the planes' stride. */
    float *sums;
    float *counts;
    guint8 *is_grouped; /* of the patch with that corner */
} Grouping;

typedef struct {
    gsize n_members;
    gsize corners[MOST_MEMBERS]; /* from a plane's first sample */
    float noisy[MOST_MEMBERS][AREA];
    float pilot[MOST_MEMBERS][AREA];
    float noise[MOST_MEMBERS][AREA];
} Group;

/* The least limit that more than MOST_MEMBERS distances are under. They are given as their bits,
 * which are in the same order. */
static gint32 find_limit(const gint32 *distances)
{
    gint32 limit = 0;
    for (gint32 bit = 1 << 30; bit >= RESOLUTION; bit /= 2) {
        int count = 0;
        for (int i = 0; i < N_CANDIDATES; i++)
            count += distances[i] < (limit | bit);
        limit |= count <= MOST_MEMBERS ? bit : 0;
    }
    return limit | (RESOLUTION - 1);
}

static gsize begin_search(gsize place, gsize length)
{
    return MIN(place - MIN(place, EC_SEARCH / 2), length - SEARCHED);
}

static void find_members(Group *group, EffcodeMatrix pilot, gsize y, gsize x)
{
    const gsize own = y * pilot.stride + x;
    const gsize first = begin_search(y, pilot.rows) * pilot.stride + begin_search(x, pilot.columns);
    union {
        float values[N_CANDIDATES];
        gint32 bits[N_CANDIDATES];
    } distances;
    ec_motion_kernels()->search(distances.values, pilot.data + own, pilot.data + first,
                                pilot.stride, SIDE);
    const gint32 limit = find_limit(distances.bits);
    group->corners[0] = own;
    group->n_members = 1;
    for (gsize i = 0; i < N_CANDIDATES && group->n_members < MOST_MEMBERS; i++) {
        const gsize corner = first + i / EC_SEARCH * pilot.stride + i % EC_SEARCH;
        if (distances.bits[i] <= limit && corner != own)
            group->corners[group->n_members++] = corner;
    }
}

static void cut_members(float (*to)[AREA], const Group *group, EffcodeMatrix plane)
{
    for (gsize j = 0; j < group->n_members; j++) {
        for (gsize y = 0; y < SIDE; y++)
            memcpy(to[j] + y * SIDE, plane.data + group->corners[j] + y * plane.stride,
                   sizeof(float[SIDE]));
    }
}

/* noise = (I + C / variance)^-1 (noisy - mean), for the group's covariance C. */
static void estimate_noise(Group *group, float variance)
{
    const int n = (int)group->n_members;
    float noisy_mean[AREA] = {0};
    float pilot_mean[AREA] = {0};
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < AREA; k++) {
            noisy_mean[k] += group->noisy[j][k] * (1 / (float)n);
            pilot_mean[k] += group->pilot[j][k] * (1 / (float)n);
        }
    }
    float spread[MOST_MEMBERS][AREA];
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < AREA; k++) {
            spread[j][k] = group->pilot[j][k] - pilot_mean[k] +
                           RESTORED_SPREAD * (group->noisy[j][k] - group->pilot[j][k]);
            group->noise[j][k] = group->noisy[j][k] - pilot_mean[k] -
                                 RESTORED_MEAN * (noisy_mean[k] - pilot_mean[k]);
        }
    }

    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    float system[AREA][AREA];
    cblas_ssyrk(CblasColMajor, CblasLower, CblasNoTrans, AREA, n, 1 / (variance * (float)n),
                *spread, AREA, 0, *system, AREA);
    float trace = 0;
    for (int k = 0; k < AREA; k++)
        trace += system[k][k];
    for (int k = 0; k < AREA; k++)
        system[k][k] += 1 + RIDGE * trace;
    if (LAPACKE_sposv_work(LAPACK_COL_MAJOR, 'L', AREA, n, *system, AREA, *group->noise, AREA) != 0)
        memset(group->noise, 0, sizeof group->noise);
}

static void add_members(const Grouping *self, const Group *group)
{
    for (gsize j = 0; j < group->n_members; j++) {
        self->is_grouped[group->corners[j]] = TRUE;
        for (gsize y = 0; y < SIDE; y++) {
            const gsize row = group->corners[j] + y * self->pilot.stride;
            for (gsize x = 0, k = y * SIDE; x < SIDE; x++, k++) {
                self->sums[row + x] += group->noisy[j][k] - group->noise[j][k];
                self->counts[row + x]++;
            }
        }
    }
}

static void filter_group(const Grouping *self, gsize y, gsize x)
{
    if (self->is_grouped[y * self->pilot.stride + x])
        return;
    Group group;
    find_members(&group, self->pilot, y, x);
    cut_members(group.noisy, &group, self->noisy.samples);
    cut_members(group.pilot, &group, self->pilot);
    const float *cells = effcode_matrix_row(self->noisy.variances, (y + SIDE / 2) / EC_CELL);
    estimate_noise(&group, ASSUMED_NOISE * cells[(x + SIDE / 2) / EC_CELL * EC_N_GROUPS]);
    add_members(self, &group);
}

/* The last patch along each axis ends at the edge. */
static void filter_strip(gpointer job, gsize item, G_GNUC_UNUSED guint worker)
{
    const Grouping *self = job;
    const gsize top = (2 * item + self->parity) * STRIP;
    const gsize last_y = self->pilot.rows - SIDE;
    const gsize last_x = self->pilot.columns - SIDE;
    for (gsize y = top; y < MIN(top + STRIP, last_y + self->step); y += self->step) {
        for (gsize x = 0; x < last_x + self->step; x += self->step)
            filter_group(self, MIN(y, last_y), MIN(x, last_x));
    }
}

void ec_filter_groups(EffcodeMatrix to, EcEstimate noisy, EffcodeMatrix pilot, guint step,
                      EcWorkers *workers)
{
    if (MIN(to.rows, to.columns) < SEARCHED) {
        effcode_matrix_copy(to, pilot);
        ec_plane_mirror(to);
        return;
    }
    const gsize count = to.rows * to.stride;
    g_autofree float *counts = g_new0(float, count);
    g_autofree guint8 *is_grouped = g_new0(guint8, count);
    memset(to.data, 0, count * sizeof(float));
    const gsize n_strips = (to.rows - 1) / STRIP + 1;
    for (gsize parity = 0; parity < 2; parity++)
        ec_workers_run(workers, filter_strip,
                       &(Grouping){noisy, pilot, step, parity, to.data, counts, is_grouped},
                       (n_strips + 1 - parity) / 2);
    for (gsize y = 0; y < to.rows; y++) {
        for (gsize at = y * to.stride; at < y * to.stride + to.columns; at++)
            to.data[at] /= counts[at];
    }
    ec_plane_mirror(to);
}
