#include "kernels/fixed.h"

#include <math.h>

#include "kernels/shorts.h"

/* Rows at a time. Two sums for each, two vectors of filters and two more fill 16 registers. */
#define ROWS 6

/* Two vectors of bytes that are no longer have a product within 16 bits. Rounding needs leeway. */
#define ROUGH_LENGTH 181.0F
#define ROUGH_AIM 176.0F

typedef guint32 Words __attribute__((vector_size(sizeof(Vec))));

static float quantise(gint16 *to, const float *from, gsize n)
{
    const gsize n_whole = n / SHORT_LANES * SHORT_LANES;
    float last[EC_FIXED_STEP] = {0};
    if (n > n_whole)
        memcpy(last, from + n_whole, (n - n_whole) * sizeof(float));
    const Vec last_low = vec_load(last);
    const Vec last_high = vec_load(last + VEC_LANES);

    Vec low = last_low * last_low;
    Vec high = last_high * last_high;
    for (gsize i = 0; i < n_whole; i += SHORT_LANES) {
        low += vec_load(from + i) * vec_load(from + i);
        high += vec_load(from + i + VEC_LANES) * vec_load(from + i + VEC_LANES);
    }
    const float length = sqrtf(vec_sum(low + high));
    const float gain = length > 0 ? EC_FIXED_LENGTH / length : 0;
    for (gsize i = 0; i < n_whole; i += SHORT_LANES)
        shorts_store(to + i,
                     shorts_pack(vec_load(from + i) * gain, vec_load(from + i + VEC_LANES) * gain));
    for (gsize i = n_whole; i < n || i % EC_FIXED_STEP != 0; i += SHORT_LANES)
        shorts_store(to + i, i < n ? shorts_pack(last_low * gain, last_high * gain) : (Shorts){0});
    return length;
}

static float narrow(void *to, const gint16 *from, gsize n, EcRoughRole role)
{
    Shorts peaks = {0};
    Vec energies = {0};
    for (gsize i = 0; i < n; i += SHORT_LANES) {
        const Shorts values = shorts_load(from + i);
        peaks = shorts_max(peaks, shorts_abs(values));
        energies += __builtin_convertvector(shorts_dot_pairs(values, values), Vec);
    }
    const float most = role == EC_ROUGH_SIGNAL ? G_MAXINT8 : 64;
    const float peak = MAX(peaks[shorts_find_largest(peaks)], 1);
    const gint16 zero = role == EC_ROUGH_SIGNAL ? 128 : 0;
    float gain = MIN(most / peak, ROUGH_AIM / (sqrtf(vec_sum(energies)) + 1));

    for (;;) {
        const Shorts factor = shorts_all((gint16)MIN(gain * 0x1p15F, G_MAXINT16));
        VecInt squares = {0};
        VecInt products = {0};
        for (gsize i = 0; i < n; i += SHORT_LANES) {
            const Shorts values = shorts_load(from + i);
            const Shorts narrowed = shorts_scale(values, factor);
            const ShortBytes bytes = __builtin_convertvector(narrowed + zero, ShortBytes);
            memcpy((guint8 *)to + i, &bytes, sizeof bytes);
            squares += shorts_dot_pairs(narrowed, narrowed);
            products += shorts_dot_pairs(narrowed, values);
        }
        /* The gain that fits best, since rounding may all have gone one way. */
        const float energy = vec_sum(__builtin_convertvector(squares, Vec));
        if (energy <= ROUGH_LENGTH * ROUGH_LENGTH)
            return vec_sum(__builtin_convertvector(products, Vec)) / MAX(energy, 1);
        gain *= ROUGH_AIM / ROUGH_LENGTH;
    }
}

/* Adds the products of four bytes of signal with those of each filter. Sums of rough products wrap
 * round, in each half of a lane. */
VEC_INLINE VecInt add_products(VecInt sum, Shorts signal, Shorts filters, gboolean is_rough)
{
#ifdef SHORTS_HAVE_BYTE_PRODUCTS
    if (is_rough)
        return (VecInt)((WrappingShorts)sum +
                        (WrappingShorts)shorts_dot_byte_pairs(signal, filters));
#endif
    return is_rough ? sum : sum + shorts_dot_pairs(signal, filters);
}

VEC_INLINE Vec finish_sum(VecInt sum, const EcRoughScale *scale, gsize first)
{
    if (scale == NULL)
        return __builtin_convertvector(sum, Vec);
    /* The upper half gets both halves, less what the signal's zero of 128 has added. */
    const Words offsets = (Words)shorts_load(scale->sums + first) << 7;
    const VecInt total = (VecInt)((Words)sum + (((Words)sum - offsets) << 16)) >> 16;
    return __builtin_convertvector(total, Vec) * vec_load(scale->gains + first);
}

VEC_INLINE void correlate_panel(const EcFixedRow *rows, gsize n_rows, const gint16 *panel,
                                gsize n_bytes, gsize first, const EcRoughScale *scale,
                                gboolean is_rough)
{
    VecInt sums[ROWS][2] = {0};
    for (gsize i = 0; i < n_bytes; i += 4, panel += 2 * SHORT_LANES) {
        const Shorts low = shorts_load(panel);
        const Shorts high = shorts_load(panel + SHORT_LANES);
#pragma GCC unroll 6
        for (gsize r = 0; r < n_rows; r++) {
            gint32 four = 0;
            memcpy(&four, (const guint8 *)rows[r].values + i, sizeof four);
            const Shorts signal = (Shorts)(four - (VecInt){0});
            sums[r][0] = add_products(sums[r][0], signal, low, is_rough);
            sums[r][1] = add_products(sums[r][1], signal, high, is_rough);
        }
    }
#pragma GCC unroll 12
    for (gsize i = 0; i < 2 * n_rows; i++) {
        float *to = rows[i / 2].sums + first + i % 2 * VEC_LANES;
        vec_store(to, vec_load(to) + finish_sum(sums[i / 2][i % 2], is_rough ? scale : NULL,
                                                i % 2 * VEC_LANES) *
                                         rows[i / 2].unit);
    }
}

VEC_INLINE void correlate_panels(const EcFixedRow *rows, gsize n_rows, const void *panels,
                                 gsize n_bytes, gsize width, const EcRoughScale *scales,
                                 gboolean is_rough)
{
    for (gsize first = 0; first < width; first += SHORT_LANES) {
        const gint16 *panel = (const gint16 *)panels + first * n_bytes / 2;
        const EcRoughScale *scale = is_rough ? scales + first / SHORT_LANES : NULL;
        gsize r = 0;
        for (; r + ROWS <= n_rows; r += ROWS)
            correlate_panel(rows + r, ROWS, panel, n_bytes, first, scale, is_rough);
        for (; r + 2 <= n_rows; r += 2)
            correlate_panel(rows + r, 2, panel, n_bytes, first, scale, is_rough);
        if (r < n_rows)
            correlate_panel(rows + r, 1, panel, n_bytes, first, scale, is_rough);
    }
}

static void correlate(const EcFixedRow *rows, gsize n_rows, const gint16 *panels, gsize depth,
                      gsize width)
{
    correlate_panels(rows, n_rows, panels, depth * sizeof(gint16), width, NULL, FALSE);
}

#ifdef SHORTS_HAVE_BYTE_PRODUCTS
static void correlate_roughly(const EcFixedRow *rows, gsize n_rows, const gint8 *panels,
                              gsize depth, gsize width, const EcRoughScale *scales)
{
    correlate_panels(rows, n_rows, panels, depth, width, scales, TRUE);
}
#else
#define correlate_roughly NULL
#endif

VEC_INLINE Vec load_term(const EcTerm *term, gboolean is_fixed, gsize i)
{
    return term->gain * (is_fixed ? vec_load_shorts((const gint16 *)term->values + i)
                                  : vec_load((const float *)term->values + i));
}

#define MOST_SUMS 8

VEC_INLINE void add_part(float *to, const EcTerm *terms, gsize n_terms, gboolean is_fixed,
                         gsize first, gsize n_sums)
{
    Vec sums[MOST_SUMS];
    for (gsize i = 0; i < n_sums; i++)
        sums[i] = vec_load(to + first + i * VEC_LANES);
    for (gsize t = 0; t < n_terms; t++) {
        for (gsize i = 0; i < n_sums; i++)
            sums[i] += load_term(&terms[t], is_fixed, first + i * VEC_LANES);
    }
    for (gsize i = 0; i < n_sums; i++)
        vec_store(to + first + i * VEC_LANES, sums[i]);
}

VEC_INLINE void add_terms(float *to, const EcTerm *terms, gsize n_terms, gboolean is_fixed, gsize n)
{
    gsize i = 0;
    for (; i + MOST_SUMS * VEC_LANES <= n; i += MOST_SUMS * VEC_LANES)
        add_part(to, terms, n_terms, is_fixed, i, MOST_SUMS);
    for (; i < n; i += SHORT_LANES)
        add_part(to, terms, n_terms, is_fixed, i, 2);
}

static void add_fixed(float *to, const EcTerm *terms, gsize n_terms, gsize n)
{
    add_terms(to, terms, n_terms, TRUE, n);
}

static void add_floats(float *to, const EcTerm *terms, gsize n_terms, gsize n)
{
    add_terms(to, terms, n_terms, FALSE, n);
}

static void blend(gint16 *to, EcTerm fixed, EcTerm floats, gsize n)
{
    for (gsize i = 0; i < n; i += SHORT_LANES) {
        Vec low = {0};
        Vec high = {0};
        if (fixed.values != NULL) {
            low = load_term(&fixed, TRUE, i);
            high = load_term(&fixed, TRUE, i + VEC_LANES);
        }
        if (floats.values != NULL) {
            low += load_term(&floats, FALSE, i);
            high += load_term(&floats, FALSE, i + VEC_LANES);
        }
        shorts_store(to + i, shorts_pack(low, high));
    }
}

static float find_peak(const float *from, gsize n)
{
    Vec peaks = {0};
    for (gsize i = 0; i < n; i += SHORT_LANES)
        peaks = vec_max(
            vec_max(vec_abs(vec_load(from + i)), vec_abs(vec_load(from + i + VEC_LANES))), peaks);
    float peak = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        peak = MAX(peak, peaks[lane]);
    return peak;
}

static gsize list_active(guint32 *places, const float *from, gsize n)
{
    gsize count = 0;
    /* A word of bits at a time, so that few branches depend on the data. */
    for (gsize first = 0; first < n; first += 64) {
        guint64 bits = 0;
        for (gsize i = first; i < MIN(first + 64, n); i += VEC_LANES)
            bits |= (guint64)vec_bits(vec_load_some(from + i, n - i) != 0) << (i - first);
        for (; bits != 0; bits &= bits - 1)
            places[count++] = first + __builtin_ctzll(bits);
    }
    return count;
}

const EcFixedKernels EC_KERNEL_TABLE(ec_fixed_kernels) = {
    SHORT_LANES, quantise,   correlate, narrow,    correlate_roughly,
    add_fixed,   add_floats, blend,     find_peak, list_active,
};
