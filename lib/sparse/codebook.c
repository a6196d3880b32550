#include "sparse/codebook.h"

#include <string.h>

#include "core/memory.h"
#include "core/pages.h"
#include "stats/products.h"

#define MOST_OPEN 7U
#define FORESIGHT 0.25F

guint ec_window_best_delay(guint n_frames)
{
    return n_frames - 1 + MIN(n_frames, MOST_OPEN) - 1;
}

EcWindow ec_window_choose(guint n_frames, guint delay)
{
    const guint last_age = MIN(delay, ec_window_best_delay(n_frames));
    const guint n_open = MIN(MIN(n_frames, MOST_OPEN), last_age + 1);
    return (EcWindow){n_frames, last_age + 1 - n_open, last_age};
}

/* The table. A block holds the products of one atom with all, for one pair of ages. */

/* If all frames under the open codes have been seen, a block depends on the lag alone. */
static gboolean goes_by_lag(EcWindow window)
{
    return window.first_age + 1 == window.n_frames;
}

static gsize count_blocks(EcWindow window)
{
    const gsize n_open = ec_window_count_open(window);
    return goes_by_lag(window) ? window.n_frames + n_open - 1
                               : n_open * n_open + window.n_frames - n_open;
}

/* The place among an atom's blocks of that for these ages, counted from the first. */
static gsize find_block(EcWindow window, guint age, guint other_age)
{
    const gsize n_open = ec_window_count_open(window);
    if (goes_by_lag(window))
        return window.n_frames - 1 + other_age - age;
    return age < n_open ? age * n_open + other_age : n_open * n_open + age - n_open;
}

gsize ec_window_measure_table(EcWindow window, gsize n_atoms)
{
    return count_blocks(window) * n_atoms * ec_round_up(n_atoms, EC_FIXED_STEP) * sizeof(gint16);
}

static gint16 *reserve_shorts(gsize count)
{
    return (gint16 *)ec_floats_reserve(count / 2);
}

static void store_blocks(const EcCodebook *self, EffcodeMatrix products, guint age, guint other_age)
{
    const gsize n_blocks = count_blocks(self->window);
    gint16 *block =
        (gint16 *)self->gram.table + find_block(self->window, age, other_age) * self->width;
    for (gsize k = 0; k < self->n_atoms; k++, block += n_blocks * self->width)
        ec_fixed_kernels()->blend(block, (EcTerm){0},
                                  (EcTerm){effcode_matrix_row(products, k), EC_GRAM_ONE},
                                  self->width);
}

/* products(i, j) += gain <slice `frame + lag` of atom i, slice `frame` of atom j> */
static void add_overlap(const EcCodebook *self, EffcodeMatrix products, guint frame, guint lag,
                        float gain)
{
    enum {
        AT_A_TIME = 60
    };
    for (gsize first = 0; first < self->n_atoms && frame + lag < self->window.n_frames;
         first += AT_A_TIME) {
        EcFixedRow rows[AT_A_TIME];
        const gsize n_rows = MIN(AT_A_TIME, self->n_atoms - first);
        for (gsize k = 0; k < n_rows; k++)
            rows[k] = ec_fixed_row(ec_codebook_get_slice(self, first + k, frame + lag), gain,
                                   effcode_matrix_row(products, first + k));
        ec_codebook_correlate(self, frame, rows, n_rows);
    }
}

/* Fills the blocks of the pairs of codes that are `lag` frames apart. */
static void fill_lag(const EcCodebook *self, guint lag, EffcodeMatrix products,
                     EffcodeMatrix transposed)
{
    const EcWindow window = self->window;
    const guint n_open = ec_window_count_open(window);
    memset(products.data, 0, products.rows * products.stride * sizeof(float));
    for (guint frame = 0; frame < window.n_frames; frame++)
        add_overlap(self, products, frame, lag, frame <= window.first_age ? 1 : self->foresight);

    const guint n_pairs = goes_by_lag(window) || lag >= n_open ? 1 : n_open - lag;
    for (guint younger = 0; younger < n_pairs; younger++) {
        if (younger > 0)
            add_overlap(self, products, window.first_age + younger, lag, 1 - self->foresight);
        store_blocks(self, products, younger + lag, younger);
        if (lag > 0 && lag < n_open) {
            effcode_matrix_transpose(transposed, products);
            store_blocks(self, transposed, younger, younger + lag);
        }
    }
}

static void lay_out_gram(EcCodebook *self)
{
    const gsize n_blocks = count_blocks(self->window);
    const gsize n = ec_window_count_open(self->window) * self->width;
    guint32 *rows = g_new0(guint32, self->window.n_frames * self->width);
    for (guint age = 0; age < self->window.n_frames; age++) {
        for (gsize k = 0; k < self->n_atoms; k++)
            rows[age * self->width + k] =
                (k * n_blocks + find_block(self->window, age, 0)) * self->width;
    }
    self->gram =
        (EcGram){reserve_shorts(self->n_atoms * n_blocks * self->width), rows, g_new0(float, n), n};
}

static void fill_gram(EcCodebook *self)
{
    float *inverses = (float *)self->gram.inverses;
    for (guint lag = 0; lag < self->window.n_frames; lag++)
        fill_lag(self, lag, effcode_matrix_rows(self->products, 0, self->width),
                 effcode_matrix_rows(self->products, self->width, self->width));
    for (gsize first = 0; first < self->gram.n; first += self->width) {
        for (gsize i = first; i < first + self->n_atoms; i++)
            inverses[i] = EC_GRAM_ONE / (float)MAX(self->gram.table[self->gram.rows[i] + i], 1);
    }
}

float ec_codebook_find_twin(const EcCodebook *self, gsize atom, gsize *twin)
{
    const gsize n_blocks = count_blocks(self->window);
    const gint16 *block = self->gram.table + atom * n_blocks * self->width;
    int largest = 0;
    for (gsize b = 0; b < n_blocks; b++, block += self->width) {
        for (gsize k = 0; k < self->n_atoms; k++) {
            if (G_UNLIKELY(abs(block[k]) > largest) && k != atom) {
                largest = abs(block[k]);
                *twin = k;
            }
        }
    }
    return (float)largest / EC_GRAM_ONE;
}

/* The atoms */

static gsize get_panel_depth(const EcCodebook *self)
{
    return ec_round_up(self->n_pixels, 2);
}

static void store_slice(EcCodebook *self, gsize atom, guint frame, const float *padded)
{
    const gsize panel = ec_fixed_kernels()->panel;
    const gsize depth = get_panel_depth(self);
    gint16 *slice = (gint16 *)ec_codebook_get_slice(self, atom, frame);
    gint16 *column =
        self->panels + (frame * self->width + atom / panel * panel) * depth + atom % panel * 2;
    ec_fixed_kernels()->blend(slice, (EcTerm){0}, (EcTerm){padded, EC_FIXED_LENGTH}, self->depth);
    for (gsize i = 0; i < depth; i += 2)
        memcpy(column + i * panel, slice + i, 2 * sizeof(gint16));
}

EcCodebook *ec_codebook_new(gsize n_atoms, gsize n_pixels, EcWindow window)
{
    EcCodebook *self = g_new0(EcCodebook, 1);
    self->window = window;
    self->n_atoms = n_atoms;
    self->n_pixels = n_pixels;
    self->width = ec_round_up(self->n_atoms, ec_fixed_kernels()->panel);
    self->depth = ec_round_up(self->n_pixels, EC_FIXED_STEP);
    self->foresight = FORESIGHT;
    self->slices = reserve_shorts(self->width * window.n_frames * self->depth);
    self->panels = reserve_shorts(self->width * window.n_frames * get_panel_depth(self));

    self->products = ec_matrix_reserve((window.n_frames > 1 ? 2 : 1) * self->width, self->width);
    lay_out_gram(self);
    return self;
}

void ec_codebook_fill(EcCodebook *self, EffcodeMatrix atoms)
{
    g_auto(EffcodeMatrix) padded = effcode_matrix_new(2, self->depth);
    for (gsize k = 0; k < self->width; k++) {
        for (guint frame = 0; frame < self->window.n_frames; frame++) {
            if (k < self->n_atoms)
                memcpy(padded.data, effcode_matrix_row(atoms, k) + frame * self->n_pixels,
                       self->n_pixels * sizeof(float));
            store_slice(self, k, frame, effcode_matrix_row(padded, k >= self->n_atoms));
        }
    }
    fill_gram(self);
}

void ec_codebook_free(EcCodebook *self)
{
    g_aligned_free(self->slices);
    g_aligned_free(self->panels);
    effcode_matrix_clear(&self->products);
    g_aligned_free((gpointer)self->gram.table);
    g_free((gpointer)self->gram.rows);
    g_free((gpointer)self->gram.inverses);
    g_free(self);
}

void ec_codebook_correlate(const EcCodebook *self, guint frame, const EcFixedRow *rows,
                           gsize n_rows)
{
    const gsize depth = get_panel_depth(self);
    ec_fixed_kernels()->correlate(rows, n_rows, self->panels + frame * self->width * depth, depth,
                                  self->width);
}
