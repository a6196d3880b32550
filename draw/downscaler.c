#include "draw/downscaler.h"

#include <effcode/image.h>
#include <math.h>
#include <string.h>

typedef float Quad __attribute__((vector_size(4 * sizeof(float))));

struct EcDownscaler {
    EcRows from;
    gsize rows;
    gsize columns;
    gsize next;

    EffcodeTerm *terms; /* for the rows under one of the result */
    gsize n_held;       /* the rows that have been fetched; the last of them is `held` */
    const float *held;
    EffcodeMatrix scratch; /* a row for each term, taken in turn */
    float *blend;          /* of those rows, and zeros after it */

    /* Column c is the sum of weights[c, k] * blend[firsts[c] + k]. Both have rows to a multiple of
     * four, as has `result`. */
    guint *firsts;
    float *weights;
    gsize n_taps; /* a multiple of four */
    float *result;
};

static const float *get_matrix_row(gconstpointer matrix, gsize row, G_GNUC_UNUSED float *scratch)
{
    return effcode_matrix_row(*(const EffcodeMatrix *)matrix, row);
}

EcRows ec_rows_of_matrix(const EffcodeMatrix *matrix)
{
    return (EcRows){matrix->rows, matrix->columns, get_matrix_row, matrix};
}

/* The share of output `to` of `n_to` that input `from` of `n_from` covers. */
static float get_overlap(gsize to, gsize n_to, gsize from, gsize n_from)
{
    const gint64 start = (gint64)MAX(to * n_from, from * n_to);
    const gint64 end = (gint64)MIN((to + 1) * n_from, (from + 1) * n_to);
    return (float)MAX(end - start, 0) / (float)n_from;
}

EcDownscaler *ec_downscaler_new(EcRows from, gsize rows, gsize columns)
{
    const gsize n_terms = (from.rows - 1) / rows + 2;
    const gsize n_taps = ((from.columns - 1) / columns + 2 + 3) / 4 * 4;
    const gsize padded = (columns + 3) / 4 * 4;
    EcDownscaler *self = g_new(EcDownscaler, 1);
    *self = (EcDownscaler){
        .from = from,
        .rows = rows,
        .columns = columns,
        .terms = g_new(EffcodeTerm, n_terms),
        .scratch = effcode_matrix_new(n_terms, from.columns),
        .blend = g_new0(float, from.columns + n_taps),
        .firsts = g_new0(guint, padded),
        .weights = g_new0(float, padded *n_taps),
        .n_taps = n_taps,
        .result = g_new(float, padded),
    };
    for (gsize c = 0; c < columns; c++) {
        self->firsts[c] = c * from.columns / columns;
        for (gsize k = 0; k < n_taps; k++)
            self->weights[c * n_taps + k] =
                get_overlap(c, columns, self->firsts[c] + k, from.columns);
    }
    return self;
}

void ec_downscaler_free(EcDownscaler *self)
{
    g_free(self->terms);
    effcode_matrix_clear(&self->scratch);
    g_free(self->blend);
    g_free(self->firsts);
    g_free(self->weights);
    g_free(self->result);
    g_free(self);
}

static inline Quad load(const float *from)
{
    Quad quad;
    memcpy(&quad, from, sizeof quad);
    return quad;
}

/* [a0 + a2, a1 + a3, b0 + b2, b1 + b3] */
static inline Quad fold(Quad a, Quad b)
{
    return __builtin_shufflevector(a, b, 0, 1, 4, 5) + __builtin_shufflevector(a, b, 2, 3, 6, 7);
}

/* Four columns at a time, each a dot product with a run of samples, which needs no gathering. */
static inline void narrow(const EcDownscaler *self, gsize n_taps)
{
    const float *weights = self->weights;
    const float *blend = self->blend;
    const guint *firsts = self->firsts;
    float *result = self->result;
    for (gsize c = 0, end = self->columns; c < end; c += 4) {
        Quad sums[4];
        for (gsize i = 0; i < 4; i++, weights += n_taps) {
            sums[i] = load(blend + firsts[c + i]) * load(weights);
            for (gsize k = 4; k < n_taps; k += 4)
                sums[i] += load(blend + firsts[c + i] + k) * load(weights + k);
        }
        const Quad low = fold(sums[0], sums[1]);
        const Quad high = fold(sums[2], sums[3]);
        const Quad four = __builtin_shufflevector(low, high, 0, 2, 4, 6) +
                          __builtin_shufflevector(low, high, 1, 3, 5, 7);
        memcpy(result + c, &four, sizeof four);
    }
}

const float *ec_downscaler_next(EcDownscaler *self)
{
    const EcRows *from = &self->from;
    const gsize row = self->next++;
    gsize n_terms = 0;
    for (gsize r = row * from->rows / self->rows; r * self->rows < (row + 1) * from->rows; r++) {
        if (r == self->n_held)
            self->held = from->get_row(
                from->data, r,
                effcode_matrix_row(self->scratch, self->n_held++ % self->scratch.rows));
        self->terms[n_terms++] =
            (EffcodeTerm){self->held, get_overlap(row, self->rows, r, from->rows)};
    }
    if (self->rows == from->rows && self->columns == from->columns)
        return self->held;
    effcode_add_terms(self->blend, self->terms, n_terms, from->columns);
    if (self->n_taps == 4)
        narrow(self, 4);
    else
        narrow(self, self->n_taps);
    return self->result;
}
