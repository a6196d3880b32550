#include "kernels/expansion.h"

#include "kernels/vec.h"

/* Each run of products is stored as whole vectors, and the next run overwrites the excess. Only the
 * last few runs have no room for that. */
static void expand(float *to, const float *x, gsize n)
{
    const float *end = to + ec_count_monomials(n);
    float padded[EC_MAX_EXPANDED + VEC_LANES];
    memcpy(padded, x, n * sizeof(float));
    vec_store(padded + n, vec_all(0));
    memcpy(to, x, n * sizeof(float));
    to += n;

    gsize i = 0;
    for (; (gsize)(end - to) >= n - i + VEC_LANES; to += n - i, i++)
        for (gsize j = i; j < n; j += VEC_LANES)
            vec_store(to + j - i, padded[i] * vec_load(padded + j));
    for (; i < n; i++)
        for (gsize j = i; j < n; j++)
            *to++ = x[i] * x[j];
}

static void clip(float *values, float limit, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec below = vec_min(vec_load_some(values + i, n - i), vec_all(limit));
        vec_store_some(values + i, vec_max(below, vec_all(-limit)), n - i);
    }
}

static void root(float *values, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES)
        vec_store_some(values + i, vec_sqrt(vec_load_some(values + i, n - i)), n - i);
}

const EcExpansionKernels EC_KERNEL_TABLE(ec_expansion_kernels) = {expand, clip, root};
