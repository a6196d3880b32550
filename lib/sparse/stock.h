/* An even sample of a stream of vectors, for learning to draw its batches from. */
#pragma once

#include <effcode/matrix.h>

typedef struct {
    EffcodeMatrix vectors; /* [capacity, dimensions] */
    gsize n_kept;
    double n_seen; /* with the forgotten ones counting less */
} EcStock;

EcStock ec_stock_new(gsize capacity, gsize n_dimensions);
void ec_stock_clear(EcStock *self);

/* The rows so far count `retention` times as much as they did. Rows that are zero or not finite are
 * left out. Returns the number kept in all. */
gsize ec_stock_observe(EcStock *self, EffcodeMatrix vectors, double retention, GRand *rand);

/* Fills each row with a random one. The stock is not empty. */
void ec_stock_draw(const EcStock *self, EffcodeMatrix to, GRand *rand);
