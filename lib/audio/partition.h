/* Uniformly partitioned overlap-save, for a stretch of each filter's taps.
 *
 * With blocks of B frames, window j is the 2B input frames that end at (j + 1) B + lead. Part p of
 * a filter is its B taps from p B on, counted from the tap that looks `lead` ahead. Block j of the
 * output is the second half of the inverse transform of the sum over p of window[j - p] part[p].
 * The grid is fixed in the signal's time, so all banks share the windows' spectra, and no bit
 * depends on how the work is cut up. */
#pragma once

#include "audio/filter-bank.h"
#include "core/workers.h"
#include "kernels/signal.h"
#include "transform/fft.h"

/* A stretch of a signal that starts at time 0. It counts as zero outside these columns. */
typedef struct {
    EffcodeMatrix samples;
    gint64 time; /* of the first column */
} EcExcerpt;

/* Copies `n` frames of one row, from `time` on. */
void ec_excerpt_read(EcExcerpt self, guint row, gint64 time, gsize n, float *to);

typedef struct {
    guint n_inputs;
    gsize block;
    gint64 lead; /* negative if the stretch begins after the present tap */
    gsize n_parts;
    gint64 first_window; /* earlier ones lie before the signal, or are never heard */
    gsize spectrum_size; /* floats */
    const EcFft *fft;
    gsize n_slots;
    float *windows;        /* [n_slots, n_inputs, spectrum_size]: a ring of the windows' spectra */
    EffcodeMatrix signals; /* [workers, 2 block] */
    EffcodeMatrix spectra; /* [workers, spectrum_size] */
    EcSpectrumTerm *terms; /* [workers, n_inputs * n_parts] */
} EcPartition;

/* The ring holds the windows for `n_blocks` consecutive blocks. */
EcPartition ec_partition_new(guint n_inputs, gsize block, gint64 lead, gsize n_parts,
                             gsize n_blocks, guint n_workers);
void ec_partition_clear(EcPartition *self);

/* A bank's parts that are not all zero, by output. A weighted sum has none. */
typedef struct {
    GArray *list;
    gsize *first;   /* [n_outputs + 1] */
    float *spectra; /* [parts, spectrum_size] */
} EcParts;

/* Takes the memory of `spare`, which may be NULL. It leaves the partition alone, so it may run
 * beside the functions below. */
EcParts ec_parts_new(const EcPartition *partition, const EcFilterBank *filters, EcParts *spare,
                     EcWorkers *workers);
void ec_parts_clear(EcParts *self);

static inline gboolean ec_parts_make(const EcParts *self, guint output)
{
    return self->first[output] < self->first[output + 1];
}

void ec_partition_transform(const EcPartition *self, EcExcerpt input, gint64 window, guint row,
                            guint worker);

/* Gives a block of one output, which lasts until that worker's next call. */
const float *ec_partition_make(const EcPartition *self, const EcParts *parts, guint output,
                               gint64 block, guint worker);
