/* Matrices of floats, passed by value as views. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

/* Row-major: element (r, c) is data[r * stride + c]. A view does not own its data, unless it came
 * from effcode_matrix_new(). Signals are [channels, samples]. */
typedef struct {
    float *data;
    gsize rows;
    gsize columns;
    gsize stride;
} EffcodeMatrix;

/* Allocates a matrix of zeros whose rows start on 64-byte boundaries. */
EFFCODE_API EffcodeMatrix effcode_matrix_new(gsize rows, gsize columns);

/* Frees a matrix from effcode_matrix_new() and empties the view. An empty view is left alone. */
EFFCODE_API void effcode_matrix_clear(EffcodeMatrix *matrix);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeMatrix, effcode_matrix_clear)

/* Copies between two matrices of one shape that do not overlap. */
EFFCODE_API void effcode_matrix_copy(EffcodeMatrix to, EffcodeMatrix from);

/* The same, where `to` has a row for each column of `from`. */
EFFCODE_API void effcode_matrix_transpose(EffcodeMatrix to, EffcodeMatrix from);

static inline float *effcode_matrix_row(EffcodeMatrix matrix, gsize row)
{
    return matrix.data + row * matrix.stride;
}

/* A view of `count` rows from `first` on. */
static inline EffcodeMatrix effcode_matrix_rows(EffcodeMatrix matrix, gsize first, gsize count)
{
    matrix.data += first * matrix.stride;
    matrix.rows = count;
    return matrix;
}

/* A view of `count` columns from `first` on. */
static inline EffcodeMatrix effcode_matrix_columns(EffcodeMatrix matrix, gsize first, gsize count)
{
    matrix.data += first;
    matrix.columns = count;
    return matrix;
}

G_END_DECLS
