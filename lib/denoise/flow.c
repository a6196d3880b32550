#include "denoise/flow.h"

#include <math.h>
#include <string.h>

#define PHASES 16 /* places between two samples */
#define OVERHANG ((EC_WINDOW - EC_CELL) / 2)
#define ROWS_AT_A_TIME 8 /* of cells */

EcFlow ec_flow_new(gsize rows, gsize columns)
{
    rows = ec_count_cells(rows);
    columns = ec_count_cells(columns);
    return (EcFlow){g_new0(EcShift, rows * columns), rows, columns};
}

void ec_flow_clear(EcFlow *flow)
{
    g_clear_pointer(&flow->shifts, g_free);
}

void ec_flow_subsample(EcFlow to, EcFlow from, guint halvings_x, guint halvings_y)
{
    const gsize width = 1U << halvings_x;
    const gsize height = 1U << halvings_y;
    for (gsize i = 0; i < to.rows * to.columns; i++) {
        EcShift sum = {0};
        for (gsize j = 0; j < width * height; j++) {
            const EcShift shift =
                ec_flow_get(from, (gssize)(i / to.columns * height + (j >> halvings_x)),
                            (gssize)(i % to.columns * width + (j & (width - 1))));
            sum = (EcShift){sum.x + shift.x, sum.y + shift.y};
        }
        to.shifts[i] = (EcShift){sum.x / (float)(width * height * width),
                                 sum.y / (float)(width * height * height)};
    }
}

/* Lanczos's kernel of three lobes, corrected to be exact on constants and ramps. A recursive
 * filter interpolates the same picture again and again, so any drift would add up. */
static gpointer make_taps(G_GNUC_UNUSED gpointer unused)
{
    static float taps[PHASES][EC_N_TAPS];
    for (int phase = 1; phase < PHASES; phase++) {
        float *own = taps[phase];
        double sum = 0;
        double moment = 0;
        for (int t = 0; t < EC_N_TAPS; t++) {
            const double x = G_PI * (t - EC_TAPS_BEFORE - (double)phase / PHASES);
            own[t] = (float)(3 * sin(x) * sin(x / 3) / (x * x));
            sum += own[t];
            moment += own[t] * x / G_PI;
        }
        for (int t = 0; t < EC_N_TAPS; t++)
            own[t] /= (float)sum;
        own[EC_TAPS_BEFORE] += (float)(moment / sum);
        own[EC_TAPS_BEFORE + 1] -= (float)(moment / sum);
    }
    return taps;
}

/* Along one axis: the sample at or before a window's first, and its taps. */
static inline gssize locate(gssize cell, float shift, gsize size, const float **taps)
{
    static GOnce once = G_ONCE_INIT;
    const gssize last = (gssize)size + 2 * EC_MARGIN - EC_WINDOW - EC_N_TAPS;
    /* From the margin's edge, so that it is never negative. */
    const gssize wanted = (cell * EC_CELL - OVERHANG + EC_MARGIN) * PHASES +
                          (gssize)(shift * PHASES + copysignf(0.5F, shift));
    const gsize place = CLAMP(wanted, EC_TAPS_BEFORE * PHASES, last * PHASES);
    *taps = place % PHASES == 0
                ? NULL
                : (const float *)g_once(&once, make_taps, NULL) + place % PHASES * EC_N_TAPS;
    return (gssize)(place / PHASES) - EC_MARGIN;
}

EcWindow ec_locate_window(EffcodeMatrix plane, gssize row, gssize column, EcShift shift)
{
    EcWindow window;
    const gssize y = locate(row, shift.y, ec_count_cells(plane.rows) * EC_CELL, &window.taps_y);
    const gssize x =
        locate(column, shift.x, ec_count_cells(plane.columns) * EC_CELL, &window.taps_x);
    window.corner = ec_plane_at(plane, y, x);
    return window;
}

typedef struct {
    EcEstimate to;
    EcEstimate from;
    EcFlow flow;
} Warp;

/* The cell nearest to where a shift leads. */
static gsize follow(gsize cell, float shift, gsize n_cells)
{
    const float place = (float)cell + shift / EC_CELL + 0.5F;
    return (gsize)CLAMP(place, 0, (float)n_cells - 1);
}

static void warp_variances(const Warp *warp, gsize row)
{
    const EcFlow flow = warp->flow;
    float *restrict to = effcode_matrix_row(warp->to.variances, row);
    for (gsize column = 0; column < flow.columns; column++, to += EC_N_GROUPS) {
        const EcShift shift = flow.shifts[row * flow.columns + column];
        const float *from =
            effcode_matrix_row(warp->from.variances, follow(row, shift.y, flow.rows)) +
            follow(column, shift.x, flow.columns) * EC_N_GROUPS;
        memcpy(to, from, sizeof(float[EC_N_GROUPS]));
    }
}

static void warp_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Warp *warp = job;
    const EcMotionKernels *kernels = ec_motion_kernels();
    const EffcodeMatrix to = warp->to.samples;
    const gssize top = (gssize)first * EC_CELL;
    const gssize bottom = top + (gssize)count * EC_CELL;
    memset(ec_plane_at(to, top, -EC_MARGIN), 0, count * EC_CELL * to.stride * sizeof(float));

    for (gssize row = (gssize)first - 1; row <= (gssize)(first + count); row++) {
        const gssize y = row * EC_CELL - OVERHANG;
        const gssize skipped = MAX(top - y, 0);
        for (gssize column = -1; column <= (gssize)warp->flow.columns; column++) {
            const EcShift shift = ec_flow_get(warp->flow, row, column);
            kernels->add_tapered(ec_plane_at(to, y, column * EC_CELL - OVERHANG),
                                 ec_locate_window(warp->from.samples, row, column, shift),
                                 to.stride, skipped, MIN(bottom - y, EC_WINDOW) - skipped);
        }
    }
    for (gsize row = first; row < first + count; row++)
        warp_variances(warp, row);
}

void ec_warp(EcEstimate to, EcEstimate from, EcFlow flow, EcWorkers *workers)
{
    ec_workers_run_spans(workers, warp_rows, &(Warp){to, from, flow}, flow.rows, ROWS_AT_A_TIME);
    ec_plane_mirror(to.samples);
}
