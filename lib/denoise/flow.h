/* Motion between two planes, as a shift for each cell, and its compensation. */
#pragma once

#include "denoise/plane.h"
#include "kernels/motion.h"

/* In samples, from a place in one plane to the same thing in the other. */
typedef struct {
    float x;
    float y;
} EcShift;

typedef struct {
    EcShift *shifts; /* [rows, columns] */
    gsize rows;
    gsize columns;
} EcFlow;

/* All zeros, for a plane of that size. */
EcFlow ec_flow_new(gsize rows, gsize columns);
void ec_flow_clear(EcFlow *flow);

/* Past the edges, the nearest. */
static inline EcShift ec_flow_get(EcFlow flow, gssize row, gssize column)
{
    return flow.shifts[CLAMP(row, 0, (gssize)flow.rows - 1) * flow.columns +
                       CLAMP(column, 0, (gssize)flow.columns - 1)];
}

/* The same motion in a plane that has been halved this many times along each axis. */
void ec_flow_subsample(EcFlow to, EcFlow from, guint halvings_x, guint halvings_y);

/* The window of `plane` that is centred on a cell and then shifted, held within the margin. */
EcWindow ec_locate_window(EffcodeMatrix plane, gssize row, gssize column, EcShift shift);

/* Each cell of `to` gets what its shift points at, blended with its neighbours' so that no seams
 * show. */
void ec_warp(EcEstimate to, EcEstimate from, EcFlow flow, EcWorkers *workers);
