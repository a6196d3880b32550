/* The ends of arrays go through the same vector arithmetic as the rest, since scalar code may be
 * rounded differently. */
#include "kernels/signal.h"

#include "kernels/vec.h"

/* Spectra seldom fit the cache, and the processor fetches ahead in only a few arrays at a time. */
#define TERMS_AT_ONCE 4

VEC_INLINE Vec load_lanes(const float *from, gsize stride, gsize n_lanes)
{
    Vec v = {0};
    if (stride == 1 && n_lanes == VEC_LANES)
        return vec_load(from);
#pragma GCC unroll 16
    for (gsize lane = 0; lane < n_lanes; lane++)
        v[lane] = from[lane * stride];
    return v;
}

VEC_INLINE void store_lanes(float *to, Vec v, gsize n_lanes)
{
    memcpy(to, &v, n_lanes * sizeof(float));
}

VEC_INLINE VecInt lane_numbers(void)
{
    VecInt numbers = {0};
    for (int lane = 0; lane < VEC_LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

VEC_INLINE Vec sanitise(Vec v, float offset)
{
    return vec_select(vec_abs(v) <= EC_LARGEST_SAMPLE, v - offset, vec_all(0));
}

static void gather(float *to, const float *from, gsize stride, float offset, gsize n)
{
    gsize t = 0;
    for (; t + VEC_LANES <= n; t += VEC_LANES)
        vec_store(to + t, sanitise(load_lanes(from + t * stride, stride, VEC_LANES), offset));
    if (t < n)
        store_lanes(to + t, sanitise(load_lanes(from + t * stride, stride, n - t), offset), n - t);
}

static void scatter(float *to, gsize stride, const float *from, gsize n)
{
    gsize t = 0;
    for (; t + VEC_LANES <= n; t += VEC_LANES) {
        const Vec v = vec_load(from + t);
#pragma GCC unroll 16
        for (gsize lane = 0; lane < VEC_LANES; lane++)
            to[(t + lane) * stride] = v[lane];
    }
    for (; t < n; t++)
        to[t * stride] = from[t];
}

VEC_INLINE void mix_lanes(float *to, const EcMixTerm *terms, gsize n_terms, gsize t, gsize n_lanes)
{
    Vec sum = {0};
    for (gsize i = 0; i < n_terms; i++)
        sum += terms[i].gain * load_lanes(terms[i].signal + t, 1, n_lanes);
    store_lanes(to + t, sum, n_lanes);
}

/* Several sums at once, as each addition has to wait for the one before. */
#define MOST_SUMS 8

VEC_INLINE void mix_vectors(float *to, const EcMixTerm *terms, gsize n_terms, gsize t, gsize n_vecs)
{
    Vec sums[MOST_SUMS] = {0};
    for (gsize i = 0; i < n_terms; i++) {
        for (gsize v = 0; v < n_vecs; v++)
            sums[v] += terms[i].gain * vec_load(terms[i].signal + t + v * VEC_LANES);
    }
    for (gsize v = 0; v < n_vecs; v++)
        vec_store(to + t + v * VEC_LANES, sums[v]);
}

static void mix(float *to, const EcMixTerm *terms, gsize n_terms, gsize n)
{
    gsize t = 0;
    for (; t + MOST_SUMS * VEC_LANES <= n; t += MOST_SUMS * VEC_LANES)
        mix_vectors(to, terms, n_terms, t, MOST_SUMS);
    for (; t + 2 * VEC_LANES <= n; t += 2 * VEC_LANES)
        mix_vectors(to, terms, n_terms, t, 2);
    for (; t + VEC_LANES <= n; t += VEC_LANES)
        mix_lanes(to, terms, n_terms, t, VEC_LANES);
    if (t < n)
        mix_lanes(to, terms, n_terms, t, n - t);
}

VEC_INLINE void fade_lanes(float *to, const float *from, gsize position, float step, gsize n_lanes)
{
    const Vec place = __builtin_convertvector(lane_numbers() + (gint32)position, Vec) + 0.5F;
    const Vec old = load_lanes(to, 1, n_lanes);
    store_lanes(to, old + (load_lanes(from, 1, n_lanes) - old) * (place * step), n_lanes);
}

static void fade(float *to, const float *from, gsize position, gsize length, gsize n)
{
    const float step = 1.0F / (float)length;
    gsize t = 0;
    for (; t + VEC_LANES <= n; t += VEC_LANES)
        fade_lanes(to + t, from + t, position + t, step, VEC_LANES);
    if (t < n)
        fade_lanes(to + t, from + t, position + t, step, n - t);
}

/* For (a + bi)(c + di), `straight` sums (ac, bd) and `crossed` sums (bc, ad). */
VEC_INLINE void add_products(float *to, const EcSpectrumTerm *terms, gsize n_terms, gsize n)
{
    const VecInt is_real = (lane_numbers() & 1) == 0;
    EcSpectrumTerm own[TERMS_AT_ONCE]; /* which no store can change */
    memcpy(own, terms, n_terms * sizeof *terms);

    for (gsize at = 0; at < n; at += VEC_LANES) {
        Vec straight = {0};
        Vec crossed = {0};
        for (gsize i = 0; i < n_terms; i++) {
            const Vec signal = vec_load(own[i].signal + at);
            const Vec filter = vec_load(own[i].filter + at);
            straight += signal * filter;
            crossed += vec_swap_pairs(signal) * filter;
        }
        vec_store(to + at,
                  vec_load(to + at) + vec_select(is_real, straight - vec_swap_pairs(straight),
                                                 crossed + vec_swap_pairs(crossed)));
    }
}

static void multiply_spectra(float *to, const EcSpectrumTerm *terms, gsize n_terms, gsize n)
{
    gsize i = 0;
    memset(to, 0, n * sizeof(float));
    for (; i + TERMS_AT_ONCE <= n_terms; i += TERMS_AT_ONCE)
        add_products(to, terms + i, TERMS_AT_ONCE, n);
    for (; i < n_terms; i++)
        add_products(to, terms + i, 1, n);
}

static EcLevel measure(const float *from, gsize n)
{
    const gsize run = 1024; /* summed in floats, which lose little over so few */
    EcLevel total = {0};
    for (gsize first = 0; first < n; first += run) {
        const gsize end = MIN(first + run, n);
        Vec sum = {0};
        Vec squares = {0};
        for (gsize t = first; t < end; t += VEC_LANES) {
            const Vec v =
                t + VEC_LANES <= end ? vec_load(from + t) : load_lanes(from + t, 1, end - t);
            sum += v;
            squares += v * v;
        }
        total.mean += vec_sum(sum);
        total.mean_square += vec_sum(squares);
    }
    return (EcLevel){total.mean / (double)n, total.mean_square / (double)n};
}

const EcSignalKernels EC_KERNEL_TABLE(ec_signal_kernels) = {
    .gather = gather,
    .scatter = scatter,
    .mix = mix,
    .fade = fade,
    .multiply_spectra = multiply_spectra,
    .measure = measure,
};
