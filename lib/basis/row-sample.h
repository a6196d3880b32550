/* A bounded, even sample of all the rows that were offered, which may forget the old.
 *
 * Only the rows that are kept need be made, so a frame of patches costs as little as its share. */
#pragma once

#include <effcode/matrix.h>

typedef struct EcRowSample EcRowSample;

/* With `is_shared`, what ec_row_sample_get() gave stays as it is until the next such call, so
 * another thread can read it. That takes twice the memory. */
EcRowSample *ec_row_sample_new(gsize capacity, gsize columns, gboolean is_shared);
void ec_row_sample_free(EcRowSample *self);

/* Fills `row` with the offered row of that index. */
typedef void (*EcRowMaker)(gconstpointer data, gsize index, float *row);

/* What was offered before keeps the share `retention` of its weight. */
void ec_row_sample_offer(EcRowSample *self, gsize count, double retention, EcRowMaker make,
                         gconstpointer data, GRand *rand);

/* An EcRowMaker whose `data` is an EffcodeMatrix. */
void ec_copy_row(gconstpointer matrix, gsize index, float *row);

/* A view of the rows, in no useful order. */
EffcodeMatrix ec_row_sample_get(EcRowSample *self);
