/* The Hungarian method by shortest augmenting paths, on the problem padded with zeros to a square.
 * Prices keep cost(r, c) - row_price[r] - column_price[c] at zero for assigned pairs and at zero or
 * more for all others, which proves the assignment the best. */
#include "linear/assignment.h"

#include <math.h>

#define STACK_SIZE 32

typedef struct {
    double price;
    double row_price; /* of the row that holds this column */
    double distance;  /* of the shortest path found so far from the new row */
    guint row;
    guint previous; /* the column before this one on that path */
    gboolean reached;
} Column;

static double cost(EffcodeMatrix scores, guint row, guint column)
{
    if (row >= scores.rows || column >= scores.columns)
        return 0;
    const float score = effcode_matrix_row(scores, row)[column];
    return isfinite(score) ? -score : 0;
}

/* One step of Dijkstra's search: goes on from the row that holds column `from`, and returns the
 * nearest column not yet reached, with the prices moved so that the path to it costs nothing. */
static guint reach_nearest(EffcodeMatrix scores, Column *columns, guint size, guint from)
{
    guint nearest = size;

    columns[from].reached = TRUE;
    for (guint c = 0; c < size; c++) {
        if (columns[c].reached)
            continue;
        const double distance =
            cost(scores, columns[from].row, c) - columns[from].row_price - columns[c].price;
        if (distance < columns[c].distance) {
            columns[c].distance = distance;
            columns[c].previous = from;
        }
        if (nearest == size || columns[c].distance < columns[nearest].distance)
            nearest = c;
    }

    const double step = columns[nearest].distance;
    for (guint c = 0; c <= size; c++) {
        if (columns[c].reached) {
            columns[c].row_price += step;
            columns[c].price -= step;
        } else {
            columns[c].distance -= step;
        }
    }
    return nearest;
}

/* `columns` is [size + 1]. The last is where the new row waits. */
static void add_row(EffcodeMatrix scores, Column *columns, guint size, guint row)
{
    columns[size] = (Column){.row = row};
    for (guint c = 0; c < size; c++) {
        columns[c].distance = INFINITY;
        columns[c].reached = FALSE;
    }

    guint end = size;
    while (columns[end].row != EC_UNASSIGNED)
        end = reach_nearest(scores, columns, size, end);
    for (; end != size; end = columns[end].previous) {
        columns[end].row = columns[columns[end].previous].row;
        columns[end].row_price = columns[columns[end].previous].row_price;
    }
}

void ec_assign(EffcodeMatrix scores, guint *column_of_row)
{
    const guint size = MAX(scores.rows, scores.columns);
    Column on_stack[STACK_SIZE + 1];
    g_autofree Column *on_heap = size > STACK_SIZE ? g_new(Column, size + 1) : NULL;
    Column *columns = on_heap != NULL ? on_heap : on_stack;

    for (guint c = 0; c < size; c++)
        columns[c] = (Column){.row = EC_UNASSIGNED};
    for (guint r = 0; r < scores.rows; r++)
        add_row(scores, columns, size, r);
    for (guint c = 0; c < size; c++) {
        if (columns[c].row != EC_UNASSIGNED)
            column_of_row[columns[c].row] = c < scores.columns ? c : EC_UNASSIGNED;
    }
}
