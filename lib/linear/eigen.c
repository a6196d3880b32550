#include <effcode/eigen.h>

#include "linear/algebra.h"

EffcodeEigen effcode_eigen_solve(EffcodeMatrix64 a, const EffcodeWhitening *b)
{
    g_return_val_if_fail(a.rows == a.columns && a.rows == b->filters.columns, (EffcodeEigen){0});

    const EffcodeMatrix64 whitening = effcode_matrix64_rows(b->filters, 0, b->rank);
    double *values = g_new(double, b->rank);
    g_auto(EffcodeMatrix64) whitened = ec_congruence(whitening, a);
    g_auto(EffcodeMatrix64) rotation = ec_eigenvectors(whitened, values);
    return (EffcodeEigen){ec_product(rotation, whitening), values};
}

void effcode_eigen_clear(EffcodeEigen *eigen)
{
    effcode_matrix64_clear(&eigen->filters);
    g_clear_pointer(&eigen->values, g_free);
}
