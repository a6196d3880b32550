/* A dictionary in the forms that solvers need. Threads may share it, except to fill it.
 *
 * An atom is `n_frames` slices. The age of a code is the number of frames since its own, so the
 * newest frame lies under the slice of that number. */
#pragma once

#include <effcode/matrix.h>

#include "kernels/descent.h"
#include "kernels/fixed.h"

/* The ages at which codes are open to revision. All zero for atoms of one frame. */
typedef struct {
    guint n_frames;
    guint first_age;
    guint last_age;
} EcWindow;

/* The window that gives the best codes with a delay of that many frames. */
EcWindow ec_window_choose(guint n_frames, guint delay);

/* The delay past which codes get little better. */
guint ec_window_best_delay(guint n_frames);

static inline guint ec_window_count_open(EcWindow window)
{
    return window.last_age - window.first_age + 1;
}

/* Bytes in the Gram table. */
gsize ec_window_measure_table(EcWindow window, gsize n_atoms);

typedef struct {
    EcWindow window;
    gsize n_atoms;
    gsize n_pixels; /* in a slice */
    gsize width;    /* the atoms, padded to whole vectors */
    gsize depth;    /* the pixels, padded to EC_FIXED_STEP */

    gint16 *slices; /* [n_atoms, n_frames, depth], times EC_FIXED_LENGTH */
    gint16 *panels; /* the same for EcFixedKernels.correlate, frame by frame */
    /* Code i is that of atom i % width, at the age first_age + i / width. `rows` goes on through
     * the closed ages that overlap the first, but their rows end after that age. */
    EcGram gram;
    EffcodeMatrix products; /* [2 width, width], for filling */
    float foresight; /* the weight of frames to come, in which the signal is taken to be zero */
} EcCodebook;

/* It is to be filled before use. */
EcCodebook *ec_codebook_new(gsize n_atoms, gsize n_pixels, EcWindow window);
void ec_codebook_free(EcCodebook *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcCodebook, ec_codebook_free)

/* `atoms` is [n_atoms, n_frames * n_pixels], and none is longer than 1. */
void ec_codebook_fill(EcCodebook *self, EffcodeMatrix atoms);

/* The largest magnitude of an atom's product with another, `twin`, at any lag in the table. */
float ec_codebook_find_twin(const EcCodebook *self, gsize atom, gsize *twin);

static inline const gint16 *ec_codebook_get_slice(const EcCodebook *self, gsize atom, guint frame)
{
    return self->slices + (atom * self->window.n_frames + frame) * self->depth;
}

/* Adds the correlations with slice `frame` of every atom to the sums of each row, [width]. */
void ec_codebook_correlate(const EcCodebook *self, guint frame, const EcFixedRow *rows,
                           gsize n_rows);

/* A row for that, from what EcFixedKernels.quantise gave. */
static inline EcFixedRow ec_fixed_row(const gint16 *values, float length, float *sums)
{
    return (EcFixedRow){values, length / (EC_FIXED_LENGTH * EC_FIXED_LENGTH), sums};
}
