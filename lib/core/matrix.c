#include <effcode/matrix.h>

#include <string.h>

#include "core/pages.h"

EffcodeMatrix effcode_matrix_new(gsize rows, gsize columns)
{
    const EffcodeMatrix matrix = ec_matrix_reserve(rows, columns);
    if (matrix.data != NULL)
        memset(matrix.data, 0, rows * matrix.stride * sizeof(float));
    return matrix;
}

void effcode_matrix_clear(EffcodeMatrix *matrix)
{
    g_aligned_free(matrix->data);
    *matrix = (EffcodeMatrix){0};
}

void effcode_matrix_copy(EffcodeMatrix to, EffcodeMatrix from)
{
    g_return_if_fail(to.rows == from.rows && to.columns == from.columns);

    for (gsize r = 0; r < from.rows && from.columns > 0; r++)
        memcpy(effcode_matrix_row(to, r), effcode_matrix_row(from, r),
               from.columns * sizeof(float));
}
