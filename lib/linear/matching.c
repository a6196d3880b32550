#include <effcode/matching.h>

#include <math.h>

#include "linear/algebra.h"
#include "linear/assignment.h"

EffcodeMatrix64 effcode_match(EffcodeMatrix64 similarity)
{
    const EffcodeMatrix64 match = effcode_matrix64_new(similarity.rows, similarity.columns);
    g_auto(EffcodeMatrix) scores = effcode_matrix64_to_floats(similarity);
    g_autofree guint *chosen = g_new(guint, similarity.rows);

    for (gsize i = 0; i < scores.rows * scores.stride; i++)
        scores.data[i] = fabsf(scores.data[i]);
    ec_assign(scores, chosen);
    for (gsize r = 0; r < match.rows; r++) {
        if (chosen[r] != EC_UNASSIGNED)
            EC_AT(match, r, chosen[r]) = EC_AT(similarity, r, chosen[r]) < 0 ? -1 : 1;
    }
    return match;
}
