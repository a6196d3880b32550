#include <effcode/matrix64.h>

#include <string.h>

EffcodeMatrix64 effcode_matrix64_new(gsize rows, gsize columns)
{
    /* BLAS wants a stride and storage even for a matrix of rank zero. */
    const gsize stride = MAX(columns, 1);
    return (EffcodeMatrix64){g_new0(double, MAX(rows, 1) * stride), rows, columns, stride};
}

EffcodeMatrix64 effcode_matrix64_identity(gsize size)
{
    const EffcodeMatrix64 identity = effcode_matrix64_new(size, size);
    for (gsize i = 0; i < size; i++)
        effcode_matrix64_row(identity, i)[i] = 1;
    return identity;
}

EffcodeMatrix64 effcode_matrix64_duplicate(EffcodeMatrix64 matrix)
{
    const EffcodeMatrix64 copy = effcode_matrix64_new(matrix.rows, matrix.columns);
    effcode_matrix64_copy(copy, matrix);
    return copy;
}

void effcode_matrix64_clear(EffcodeMatrix64 *matrix)
{
    g_free(matrix->data);
    *matrix = (EffcodeMatrix64){0};
}

void effcode_matrix64_copy(EffcodeMatrix64 to, EffcodeMatrix64 from)
{
    g_return_if_fail(to.rows == from.rows && to.columns == from.columns);

    for (gsize r = 0; r < from.rows && from.columns > 0; r++)
        memcpy(effcode_matrix64_row(to, r), effcode_matrix64_row(from, r),
               from.columns * sizeof(double));
}

EffcodeMatrix64 effcode_matrix64_from_floats(EffcodeMatrix matrix)
{
    const EffcodeMatrix64 copy = effcode_matrix64_new(matrix.rows, matrix.columns);
    for (gsize r = 0; r < matrix.rows; r++)
        for (gsize c = 0; c < matrix.columns; c++)
            effcode_matrix64_row(copy, r)[c] = effcode_matrix_row(matrix, r)[c];
    return copy;
}

EffcodeMatrix effcode_matrix64_to_floats(EffcodeMatrix64 matrix)
{
    const EffcodeMatrix copy = effcode_matrix_new(matrix.rows, matrix.columns);
    for (gsize r = 0; r < matrix.rows; r++)
        for (gsize c = 0; c < matrix.columns; c++)
            effcode_matrix_row(copy, r)[c] = (float)effcode_matrix64_row(matrix, r)[c];
    return copy;
}
