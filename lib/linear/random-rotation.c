#include <effcode/random.h>

#include "linear/algebra.h"

/* A Gaussian matrix favours no direction, and nor does the orthonormal one that is nearest to it.
 */
EffcodeMatrix64 effcode_random_rotation(GRand *rand, gsize rows, gsize columns)
{
    g_auto(EffcodeMatrix64) draw = effcode_matrix64_new(rows, columns);
    for (gsize i = 0; i < rows * columns; i++)
        EC_AT(draw, i / columns, i % columns) = effcode_random_normal(rand);
    return ec_orthonormalised(draw);
}
