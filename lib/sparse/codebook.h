/* A dictionary in the forms that solvers need. Threads may share it, except to fill it.
 *
 * An atom is `n_frames` slices. The age of a code is the number of frames since its own, so the
 * newest frame lies under the slice of that number. */
#pragma once

#include <effcode/matrix.h>

#include "kernels/descent.h"
#include "kernels/fixed.h"

typedef struct {
    gsize n_atoms;
    gsize n_pixels; /* in a slice */
    guint n_frames; /* 1 for plain vectors */
    guint n_open;   /* ages at which a code is open to revision; 1 for plain vectors */
} EcCodebookSize;

typedef struct {
    EcCodebookSize size;
    gsize width; /* the atoms, padded to whole panels */
    gsize depth; /* the pixels, padded to EC_FIXED_STEP */

    gint16 *slices; /* [width, n_frames, depth], times EC_FIXED_LENGTH */
    /* Code i is that of atom i % width at the age i / width. `rows` goes on through the closed ages
     * below n_frames, but those rows end after the age 0. */
    EcGram gram;

    /* Private. */
    gint16 *panels;             /* [n_frames, width, pixels], for EcFixedKernels.correlate */
    gint8 *rough_panels;        /* the same, for correlate_roughly */
    EcRoughScale *rough_scales; /* of each of its panels */
} EcCodebook;

/* Bytes in the Gram table. */
gsize ec_codebook_measure_table(EcCodebookSize size);

/* It is to be filled before use. */
EcCodebook *ec_codebook_new(EcCodebookSize size);
void ec_codebook_free(EcCodebook *self);

/* `atoms` is [n_atoms, n_frames * n_pixels], and none is longer than 1. */
void ec_codebook_fill(EcCodebook *self, EffcodeMatrix atoms);

/* The largest magnitude of an atom's product with another, `twin`, at any lag in the table. */
float ec_codebook_find_twin(const EcCodebook *self, gsize atom, gsize *twin);

static inline const gint16 *ec_codebook_get_slice(const EcCodebook *self, gsize atom, guint frame)
{
    return self->slices + (atom * self->size.n_frames + frame) * self->depth;
}

/* Signals that share each pass over the atoms. With their sums they fit the second-level cache. */
#define EC_SPAN 96

typedef struct {
    EffcodeMatrix sums; /* [EC_SPAN, width] */

    /* Private. */
    EcFixedRow exact[EC_SPAN];
    EcFixedRow rough[EC_SPAN];
    gsize n_exact;
    gsize n_rough;
    guint8 *bytes; /* [EC_SPAN, depth] */
} EcSpan;

/* For any codebook of the size of `like`. It is empty. */
EcSpan ec_span_new(const EcCodebook *like);
void ec_span_clear(EcSpan *self);

void ec_span_empty(EcSpan *self);

/* Adds a signal for that row of the sums, as EcFixedKernels.quantise gave it. It must last. Its
 * correlations may be wrong by about `error`, which lets them be found faster. */
void ec_span_add(EcSpan *self, const EcCodebook *codebook, gsize row, const gint16 *values,
                 float length, float error);

/* Adds each signal's correlations with slice `frame` of every atom to its sums. */
void ec_span_correlate(const EcSpan *self, const EcCodebook *codebook, guint frame);
