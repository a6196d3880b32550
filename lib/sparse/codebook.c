#include "sparse/codebook.h"

#include <string.h>

#include "core/memory.h"
#include "core/pages.h"

/* The deviation of a rough correlation's error, as a share of the signal's length: both sides are
 * rounded, by 1 / sqrt(12) in a length of about 170. */
#define ROUGH_ERROR 0.0024F

/* In a longer slice too many of the bytes would be zero. */
#define MOST_ROUGH_PIXELS 2048

/* The table has a row of blocks for each atom: its products with all atoms, lag by lag, from the
 * younger to the older. The row of a code is the part that lies over the open ages. */

static gsize count_younger_blocks(EcCodebookSize size)
{
    return MAX(size.n_frames, size.n_open) - 1;
}

static gsize count_blocks(EcCodebookSize size)
{
    return count_younger_blocks(size) + size.n_open;
}

gsize ec_codebook_measure_table(EcCodebookSize size)
{
    return count_blocks(size) * size.n_atoms * ec_round_up(size.n_atoms, EC_FIXED_STEP) *
           sizeof(gint16);
}

/* The pixels in a panel. */
static gsize get_panel_depth(const EcCodebook *self)
{
    return ec_round_up(self->size.n_pixels, 4);
}

static gboolean has_rough_panels(const EcCodebook *self)
{
    return ec_fixed_kernels()->correlate_roughly != NULL &&
           self->size.n_pixels <= MOST_ROUGH_PIXELS;
}

static gpointer reserve(gsize n_bytes)
{
    return ec_floats_reserve(n_bytes / sizeof(float));
}

static void lay_out_gram(EcCodebook *self)
{
    const gsize n_blocks = count_blocks(self->size);
    const gsize n_younger = count_younger_blocks(self->size);
    const gsize n = self->size.n_open * self->width;
    guint32 *rows = g_new0(guint32, (n_younger + 1) * self->width);
    for (gsize age = 0; age <= n_younger; age++) {
        for (gsize k = 0; k < self->size.n_atoms; k++)
            rows[age * self->width + k] = (k * n_blocks + n_younger - age) * self->width;
    }
    const gsize n_bytes = self->size.n_atoms * n_blocks * self->width * sizeof(gint16);
    self->gram = (EcGram){memset(reserve(n_bytes), 0, n_bytes), rows, g_new0(float, n), n};
}

EcCodebook *ec_codebook_new(EcCodebookSize size)
{
    EcCodebook *self = g_new0(EcCodebook, 1);
    const gsize panel = ec_fixed_kernels()->panel;
    self->size = size;
    self->width = ec_round_up(size.n_atoms, panel);
    self->depth = ec_round_up(size.n_pixels, EC_FIXED_STEP);
    const gsize n_slices = self->width * size.n_frames;
    self->slices = reserve(n_slices * self->depth * sizeof(gint16));
    self->panels = reserve(n_slices * get_panel_depth(self) * sizeof(gint16));
    if (has_rough_panels(self)) {
        self->rough_panels = reserve(n_slices * get_panel_depth(self));
        self->rough_scales = g_new0(EcRoughScale, n_slices / panel);
    }
    lay_out_gram(self);
    return self;
}

void ec_codebook_free(EcCodebook *self)
{
    g_aligned_free(self->slices);
    g_aligned_free(self->panels);
    g_aligned_free(self->rough_panels);
    g_free(self->rough_scales);
    g_aligned_free((gpointer)self->gram.table);
    g_free((gpointer)self->gram.rows);
    g_free((gpointer)self->gram.inverses);
    g_free(self);
}

/* Correlation */

EcSpan ec_span_new(const EcCodebook *like)
{
    return (EcSpan){.sums = effcode_matrix_new(EC_SPAN, like->width),
                    .bytes = reserve(EC_SPAN * like->depth)};
}

void ec_span_clear(EcSpan *self)
{
    effcode_matrix_clear(&self->sums);
    g_clear_pointer(&self->bytes, g_aligned_free);
}

void ec_span_empty(EcSpan *self)
{
    self->n_exact = self->n_rough = 0;
}

void ec_span_add(EcSpan *self, const EcCodebook *codebook, gsize row, const gint16 *values,
                 float length, float error)
{
    const float unit = length / (EC_FIXED_LENGTH * EC_FIXED_LENGTH);
    float *sums = effcode_matrix_row(self->sums, row);
    if (codebook->rough_panels == NULL || ROUGH_ERROR * length >= error) {
        self->exact[self->n_exact++] = (EcFixedRow){values, unit, sums};
        return;
    }
    guint8 *bytes = self->bytes + self->n_rough * codebook->depth;
    const float gain = ec_fixed_kernels()->narrow(bytes, values, codebook->depth, EC_ROUGH_SIGNAL);
    self->rough[self->n_rough++] = (EcFixedRow){bytes, unit * gain, sums};
}

void ec_span_correlate(const EcSpan *self, const EcCodebook *codebook, guint frame)
{
    const EcFixedKernels *kernels = ec_fixed_kernels();
    const gsize depth = get_panel_depth(codebook);
    const gsize first = frame * codebook->width;
    if (self->n_exact > 0)
        kernels->correlate(self->exact, self->n_exact, codebook->panels + first * depth, depth,
                           codebook->width);
    if (self->n_rough > 0)
        kernels->correlate_roughly(self->rough, self->n_rough,
                                   codebook->rough_panels + first * depth, depth, codebook->width,
                                   codebook->rough_scales + first / kernels->panel);
}

/* Filling */

/* In a panel each filter has four bytes in turn. */
static void interleave(gpointer panels, gsize filter, gconstpointer values, gsize n_bytes)
{
    const gsize panel = ec_fixed_kernels()->panel;
    guint8 *column = (guint8 *)panels + filter / panel * panel * n_bytes + filter % panel * 4;
    for (gsize i = 0; i < n_bytes; i += 4)
        memcpy(column + i * panel, (const guint8 *)values + i, 4);
}

static void store_slice(EcCodebook *self, gsize atom, guint frame, const float *padded,
                        gint8 *bytes)
{
    const EcFixedKernels *kernels = ec_fixed_kernels();
    const gsize depth = get_panel_depth(self);
    const gsize filter = frame * self->width + atom;
    gint16 *slice = (gint16 *)ec_codebook_get_slice(self, atom, frame);
    kernels->blend(slice, (EcTerm){0}, (EcTerm){padded, EC_FIXED_LENGTH}, self->depth);
    interleave(self->panels, filter, slice, depth * sizeof(gint16));
    if (self->rough_panels == NULL)
        return;

    EcRoughScale *scale = &self->rough_scales[filter / kernels->panel];
    scale->gains[filter % kernels->panel] =
        kernels->narrow(bytes, slice, self->depth, EC_ROUGH_FILTER);
    gint32 sum = 0;
    for (gsize i = 0; i < depth; i++)
        sum += bytes[i];
    scale->sums[filter % kernels->panel] = sum;
    interleave(self->rough_panels, filter, bytes, depth);
}

/* The block of an atom's products with those that are `lag` frames older. */
static gint16 *get_block(const EcCodebook *self, gsize atom, gssize lag)
{
    return (gint16 *)self->gram.table + self->gram.rows[atom] + lag * (gssize)self->width;
}

static void fill_younger_blocks(EcCodebook *self, EcSpan *span, gsize first, gsize count, guint lag)
{
    memset(span->sums.data, 0, count * span->sums.stride * sizeof(float));
    for (guint frame = 0; frame + lag < self->size.n_frames; frame++) {
        ec_span_empty(span);
        for (gsize k = 0; k < count; k++)
            ec_span_add(span, self, k, ec_codebook_get_slice(self, first + k, frame + lag), 1, 0);
        ec_span_correlate(span, self, frame);
    }
    for (gsize k = 0; k < count; k++)
        ec_fixed_kernels()->blend(get_block(self, first + k, -(gssize)lag), (EcTerm){0},
                                  (EcTerm){effcode_matrix_row(span->sums, k), EC_GRAM_ONE},
                                  self->width);
}

/* Those for the opposite lag are their transpose. */
static void fill_older_blocks(EcCodebook *self, gsize first, gsize count, guint lag)
{
    const gsize stride = count_blocks(self->size) * self->width;
    const gint16 *from = get_block(self, first, -(gssize)lag);
    for (gsize other = 0; other < self->size.n_atoms; other++) {
        gint16 *to = get_block(self, other, lag) + first;
        for (gsize k = 0; k < count; k++)
            to[k] = from[k * stride + other];
    }
}

static void fill_gram(EcCodebook *self)
{
    EcSpan span = ec_span_new(self);
    for (guint lag = 0; lag < self->size.n_frames; lag++) {
        for (gsize first = 0; first < self->size.n_atoms; first += EC_SPAN) {
            const gsize count = MIN(EC_SPAN, self->size.n_atoms - first);
            fill_younger_blocks(self, &span, first, count, lag);
            if (lag > 0 && lag < self->size.n_open)
                fill_older_blocks(self, first, count, lag);
        }
    }
    ec_span_clear(&span);

    float *inverses = (float *)self->gram.inverses;
    for (gsize first = 0; first < self->gram.n; first += self->width) {
        for (gsize k = 0; k < self->size.n_atoms; k++)
            inverses[first + k] = EC_GRAM_ONE / (float)MAX(get_block(self, k, 0)[k], 1);
    }
}

void ec_codebook_fill(EcCodebook *self, EffcodeMatrix atoms)
{
    const EcCodebookSize size = self->size;
    g_auto(EffcodeMatrix) padded = effcode_matrix_new(2, self->depth); /* the second stays zero */
    g_autofree gint8 *bytes = g_new(gint8, self->depth);
    for (gsize k = 0; k < self->width; k++) {
        for (guint frame = 0; frame < size.n_frames; frame++) {
            if (k < size.n_atoms)
                memcpy(padded.data, effcode_matrix_row(atoms, k) + frame * size.n_pixels,
                       size.n_pixels * sizeof(float));
            store_slice(self, k, frame, effcode_matrix_row(padded, k >= size.n_atoms), bytes);
        }
    }
    fill_gram(self);
}

float ec_codebook_find_twin(const EcCodebook *self, gsize atom, gsize *twin)
{
    const gsize n_blocks = count_blocks(self->size);
    const gint16 *block = self->gram.table + atom * n_blocks * self->width;
    int largest = 0;
    for (gsize b = 0; b < n_blocks; b++, block += self->width) {
        for (gsize k = 0; k < self->size.n_atoms; k++) {
            if (G_UNLIKELY(abs(block[k]) > largest) && k != atom) {
                largest = abs(block[k]);
                *twin = k;
            }
        }
    }
    return (float)largest / EC_GRAM_ONE;
}
