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

typedef struct EcDownscaler EcDownscaler;

/* A side may also grow, by repeating samples. */
EcDownscaler *ec_downscaler_new(EcRows from, gsize rows, gsize columns);
void ec_downscaler_free(EcDownscaler *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcDownscaler, ec_downscaler_free)

/* The next row of the result, which lasts until the next call. */
const float *ec_downscaler_next(EcDownscaler *self);
