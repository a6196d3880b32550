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

typedef float Quad __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float))));

static inline void transpose_square(float *to, gsize to_stride, const float *from,
                                    gsize from_stride)
{
    Quad rows[4];
    for (gsize r = 0; r < 4; r++)
        memcpy(&rows[r], from + r * from_stride, sizeof(Quad));
    for (int pass = 0; pass < 2; pass++) {
        const Quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
        rows[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
        rows[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
        rows[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
    }
    for (gsize r = 0; r < 4; r++)
        memcpy(to + r * to_stride, &rows[r], sizeof(Quad));
}

void effcode_matrix_transpose(EffcodeMatrix to, EffcodeMatrix from)
{
    g_return_if_fail(to.rows == from.columns && to.columns == from.rows);

    const gsize band = 16; /* rows, which fill a cache line of each row of `to` */
    const gsize n_rows = from.rows / 4 * 4;
    const gsize n_columns = from.columns / 4 * 4;
    for (gsize first = 0; first < n_rows; first += band) {
        for (gsize c = 0; c < n_columns; c += 4) {
            for (gsize r = first; r < MIN(first + band, n_rows); r += 4)
                transpose_square(effcode_matrix_row(to, c) + r, to.stride,
                                 effcode_matrix_row(from, r) + c, from.stride);
        }
    }
    for (gsize r = 0; r < from.rows; r++) {
        for (gsize c = r < n_rows ? n_columns : 0; c < from.columns; c++)
            effcode_matrix_row(to, c)[r] = effcode_matrix_row(from, r)[c];
    }
}
