#include "denoise/plane.h"

#include <string.h>

#include "core/memory.h"
#include "core/pages.h"
#include "kernels/motion.h"
#include "vision/patches.h"

#define LEFT 32 /* the margin, and as much more as aligns the rows */
#define SMALLEST_LEVEL 24
#define ROWS_AT_A_TIME 64

G_STATIC_ASSERT(LEFT >= EC_MARGIN && EC_SHRINKAGE_REACH >= EC_MARGIN);

EffcodeMatrix ec_plane_new(gsize rows, gsize columns)
{
    /* An odd number of cache lines spreads the rows of a window over the cache's sets. */
    const gsize line = EC_ALIGNMENT / sizeof(float);
    const gsize stride = (LEFT + ec_round_up(columns, line) + EC_SHRINKAGE_REACH) | line;
    const gsize count = (ec_round_up(rows, EC_CELL) + 2 * EC_MARGIN) * stride;
    float *floats = ec_floats_reserve(count);
    return (EffcodeMatrix){floats + EC_MARGIN * stride + LEFT, rows, columns, stride};
}

void ec_plane_clear(EffcodeMatrix *plane)
{
    if (plane->data != NULL)
        g_aligned_free(ec_plane_at(*plane, -EC_MARGIN, -LEFT));
    *plane = (EffcodeMatrix){0};
}

void ec_plane_mirror(EffcodeMatrix plane)
{
    g_assert(plane.rows > 0 && plane.columns > 0);
    const gssize right = (gssize)ec_round_up(plane.columns, EC_CELL) + EC_MARGIN;
    const gssize bottom = (gssize)ec_round_up(plane.rows, EC_CELL) + EC_MARGIN;
    gssize places[2 * EC_MARGIN + EC_CELL];
    gsize sources[G_N_ELEMENTS(places)];
    gsize n = 0;
    for (gssize x = -EC_MARGIN; x < right; x = x == -1 ? (gssize)plane.columns : x + 1, n++) {
        places[n] = x;
        sources[n] = ec_reflect(x, plane.columns);
    }
    for (gsize y = 0; y < plane.rows; y++) {
        float *row = effcode_matrix_row(plane, y);
        for (gsize i = 0; i < n; i++)
            row[places[i]] = row[sources[i]];
    }
    for (gssize y = -EC_MARGIN; y < bottom; y = y == -1 ? (gssize)plane.rows : y + 1)
        memcpy(ec_plane_at(plane, y, -EC_MARGIN),
               ec_plane_at(plane, (gssize)ec_reflect(y, plane.rows), -EC_MARGIN),
               (right + EC_MARGIN) * sizeof(float));
}

EcEstimate ec_estimate_new(gsize rows, gsize columns)
{
    return (EcEstimate){
        ec_plane_new(rows, columns),
        effcode_matrix_new(ec_count_cells(rows), ec_count_cells(columns) * EC_N_GROUPS)};
}

void ec_estimate_clear(EcEstimate *estimate)
{
    ec_plane_clear(&estimate->samples);
    effcode_matrix_clear(&estimate->variances);
}

void ec_estimate_copy(EcEstimate to, EcEstimate from)
{
    effcode_matrix_copy(to.samples, from.samples);
    effcode_matrix_copy(to.variances, from.variances);
    ec_plane_mirror(to.samples);
}

static void halve_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const EffcodeMatrix to = ((const EffcodeMatrix *)job)[0];
    const EffcodeMatrix from = ((const EffcodeMatrix *)job)[1];
    for (gsize y = first; y < first + count; y++)
        ec_motion_kernels()->halve(effcode_matrix_row(to, y), effcode_matrix_row(from, 2 * y),
                                   from.stride, to.columns);
}

void ec_plane_halve(EffcodeMatrix to, EffcodeMatrix from, EcWorkers *workers)
{
    ec_workers_run_spans(workers, halve_rows, (EffcodeMatrix[]){to, from}, to.rows, ROWS_AT_A_TIME);
    ec_plane_mirror(to);
}

EcPyramid ec_pyramid_new(EffcodeMatrix plane)
{
    EcPyramid pyramid = {{plane}, 1};
    for (guint level = 1; level < EC_MAX_LEVELS; level++) {
        const gsize rows = ec_size_at_level(plane.rows, level);
        const gsize columns = ec_size_at_level(plane.columns, level);
        if (MIN(rows, columns) >= SMALLEST_LEVEL)
            pyramid.levels[pyramid.n_levels++] = ec_plane_new(rows, columns);
    }
    return pyramid;
}

void ec_pyramid_clear(EcPyramid *pyramid)
{
    for (guint level = 1; level < pyramid->n_levels; level++)
        ec_plane_clear(&pyramid->levels[level]);
    *pyramid = (EcPyramid){0};
}

void ec_pyramid_update(const EcPyramid *pyramid, EcWorkers *workers)
{
    for (guint level = 1; level < pyramid->n_levels; level++)
        ec_plane_halve(pyramid->levels[level], pyramid->levels[level - 1], workers);
}
