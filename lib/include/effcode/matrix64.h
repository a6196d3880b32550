/* Matrices of doubles. Samples travel as floats; statistics, and what is solved from them, need
 * twice the digits, because a covariance squares the data's range. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

/* Row-major, and a view or an owner, just as an EffcodeMatrix is. */
typedef struct {
    double *data;
    gsize rows;
    gsize columns;
    gsize stride;
} EffcodeMatrix64;

/* Each of these three allocates: zeros, ones on the diagonal, a copy. */
EFFCODE_API EffcodeMatrix64 effcode_matrix64_new(gsize rows, gsize columns);
EFFCODE_API EffcodeMatrix64 effcode_matrix64_identity(gsize size);
EFFCODE_API EffcodeMatrix64 effcode_matrix64_duplicate(EffcodeMatrix64 matrix);

/* Frees an allocated matrix and empties the view. An empty view is left alone. */
EFFCODE_API void effcode_matrix64_clear(EffcodeMatrix64 *matrix);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeMatrix64, effcode_matrix64_clear)

/* Copies between two matrices of one shape that do not overlap. */
EFFCODE_API void effcode_matrix64_copy(EffcodeMatrix64 to, EffcodeMatrix64 from);

/* Each allocates a copy in the other precision. */
EFFCODE_API EffcodeMatrix64 effcode_matrix64_from_floats(EffcodeMatrix matrix);
EFFCODE_API EffcodeMatrix effcode_matrix64_to_floats(EffcodeMatrix64 matrix);

static inline double *effcode_matrix64_row(EffcodeMatrix64 matrix, gsize row)
{
    return matrix.data + row * matrix.stride;
}

/* A view of `count` rows from `first` on. */
static inline EffcodeMatrix64 effcode_matrix64_rows(EffcodeMatrix64 matrix, gsize first,
                                                    gsize count)
{
    matrix.data += first * matrix.stride;
    matrix.rows = count;
    return matrix;
}

/* A view of `count` columns from `first` on. */
static inline EffcodeMatrix64 effcode_matrix64_columns(EffcodeMatrix64 matrix, gsize first,
                                                       gsize count)
{
    matrix.data += first;
    matrix.columns = count;
    return matrix;
}

G_END_DECLS
