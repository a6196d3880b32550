#include "kernels/retina.h"

#include "kernels/vec.h"

static void adapt(float *signal, float *memory, EcAdaptation adaptation, gsize n)
{
    const float floor = adaptation.noise * adaptation.noise;
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec now = vec_load_some(signal + i, n - i);
        const Vec past = vec_load_some(memory + i, n - i);
        const Vec change = now - past;
        const Vec trusted = change * (change * change / (change * change + floor));
        vec_store_some(signal + i,
                       adaptation.still_gain * now + (1 - adaptation.still_gain) * trusted, n - i);
        vec_store_some(memory + i, past + adaptation.fading * change, n - i);
    }
}

static void divide(float *signal, const float *power, float weight, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec contrast = vec_sqrt(1 + vec_load_some(power + i, n - i) * weight);
        vec_store_some(signal + i, vec_load_some(signal + i, n - i) / contrast, n - i);
    }
}

#define MOST_RESULTS 4
#define MOST_VECS 3

/* A block of results, of `n_vecs` vectors from column `c` on, of which `n` floats are there. */
VEC_INLINE void weigh_block(EffcodeMatrix to, const float *const *rows, const float *weights,
                            gsize n_rows, gsize c, gsize n_vecs, gsize n)
{
    Vec sums[MOST_RESULTS][MOST_VECS] = {0};
    for (gsize i = 0; i < n_rows; i++) {
        for (gsize v = 0; v < n_vecs; v++) {
            const Vec samples = vec_load_some(rows[i] + c + v * VEC_LANES, n);
            for (gsize k = 0; k < to.rows; k++)
                sums[k][v] += weights[k * n_rows + i] * samples;
        }
    }
    for (gsize k = 0; k < to.rows; k++) {
        for (gsize v = 0; v < n_vecs; v++)
            vec_store_some(effcode_matrix_row(to, k) + c + v * VEC_LANES, sums[k][v], n);
    }
}

VEC_INLINE void weigh_group(EffcodeMatrix to, const float *const *rows, const float *weights,
                            gsize n_rows)
{
    gsize c = 0;
    for (; c + MOST_VECS * VEC_LANES <= to.columns; c += MOST_VECS * VEC_LANES)
        weigh_block(to, rows, weights, n_rows, c, MOST_VECS, VEC_LANES);
    for (; c < to.columns; c += VEC_LANES)
        weigh_block(to, rows, weights, n_rows, c, 1, to.columns - c);
}

static void weigh_rows(EffcodeMatrix to, const float *const *rows, const float *weights,
                       gsize n_rows)
{
    for (gsize k = 0; k < to.rows; k += MOST_RESULTS, weights += MOST_RESULTS * n_rows) {
        if (to.rows - k == 1)
            weigh_group(effcode_matrix_rows(to, k, 1), rows, weights, n_rows);
        else if (to.rows - k == 2)
            weigh_group(effcode_matrix_rows(to, k, 2), rows, weights, n_rows);
        else if (to.rows - k == 3)
            weigh_group(effcode_matrix_rows(to, k, 3), rows, weights, n_rows);
        else
            weigh_group(effcode_matrix_rows(to, k, MOST_RESULTS), rows, weights, n_rows);
    }
}

static void square(float *to, const float *from, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec value = vec_load_some(from + i, n - i);
        vec_store_some(to + i, value * value, n - i);
    }
}

const EcRetinaKernels EC_KERNEL_TABLE(ec_retina_kernels) = {adapt, divide, weigh_rows, square};
