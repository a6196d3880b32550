/* Makes an image smaller, a row at a time, so that neither it nor the result need be in memory as a
 * whole. Each sample of the result is the mean over the area that it covers. */
#pragma once

#include <effcode/matrix.h>

/* An image that gives its rows as they are asked for. */
typedef struct {
    gsize rows;
    gsize columns;
    /* Returns the row, which it may write to `scratch`. */
    const float *(*get_row)(gconstpointer data, gsize row, float *scratch);
    gconstpointer data;
} EcRows;

EcRows ec_rows_of_matrix(const EffcodeMatrix *matrix);

typedef struct EcShrinker EcShrinker;

/* A side may also grow, by repeating samples. */
EcShrinker *ec_shrinker_new(EcRows from, gsize rows, gsize columns);
void ec_shrinker_free(EcShrinker *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcShrinker, ec_shrinker_free)

/* The next row of the result, which lasts until the next call. */
const float *ec_shrinker_next(EcShrinker *self);
