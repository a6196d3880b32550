#include "stats/plane-transform.h"

#include <math.h>

#include "core/memory.h"
#include "kernels/signal.h"
#include "kernels/tally.h"
#include "transform/fft.h"

static float *new_window(gsize size, double taper)
{
    float *window = g_new(float, size);
    double energy = 0;
    for (gsize i = 0; i < size; i++) {
        const double inwards = ((double)MIN(i, size - 1 - i) + 0.5) / (double)size;
        window[i] = (float)pow(sin(G_PI * fmin(inwards / taper, 0.5)), 2);
        energy += (double)window[i] * window[i];
    }
    for (gsize i = 0; i < size; i++)
        window[i] /= (float)sqrt(energy);
    return window;
}

EcPlaneTransform ec_plane_transform_new(gsize rows, gsize columns, double taper)
{
    const gsize n_kept = columns / 2 + 1;
    return (EcPlaneTransform){rows,
                              columns,
                              n_kept,
                              ec_floats_new(2 * rows * n_kept),
                              ec_floats_new(rows * columns),
                              new_window(rows, taper),
                              new_window(columns, taper)};
}

void ec_plane_transform_clear(EcPlaneTransform *self)
{
    g_aligned_free(self->spectrum);
    g_aligned_free(self->tapered);
    g_free(self->down);
    g_free(self->along);
    *self = (EcPlaneTransform){0};
}

/* The mean under the window, which leaves nothing at frequency zero. It is taken about the first
 * pixel, so that a constant gives exact zeros. */
static float find_level(const EcPlaneTransform *self, EffcodeMatrix tile)
{
    const EcSignalKernels *signal = ec_signal_kernels();
    double sum = 0;
    for (gsize r = 0; r < self->rows; r++) {
        ec_tally_kernels()->taper(self->tapered, effcode_matrix_row(tile, r), tile.data[0],
                                  self->along, self->down[r], self->columns);
        sum += signal->measure(self->tapered, self->columns).mean / (double)self->rows;
    }
    return (float)(tile.data[0] + sum / signal->measure(self->down, self->rows).mean /
                                      signal->measure(self->along, self->columns).mean);
}

void ec_plane_transform_run(const EcPlaneTransform *self, EffcodeMatrix tile)
{
    const float level = find_level(self, tile);
    for (gsize r = 0; r < self->rows; r++)
        ec_tally_kernels()->taper(self->tapered + r * self->columns, effcode_matrix_row(tile, r),
                                  level, self->along, self->down[r], self->columns);
    ec_fft_forward(ec_fft_get_real_plane(self->rows, self->columns), self->tapered, self->spectrum);
}

double ec_plane_transform_get_radius(const EcPlaneTransform *self, gsize index)
{
    const double down = ec_fft_frequency(index / self->n_kept, self->rows);
    const double along = ec_fft_frequency(index % self->n_kept, self->columns);
    return sqrt(down * down + along * along);
}

/* Each lies in the middle of its share of the length. */
static gsize place_tile(gsize length, gsize size, gsize n_tiles, gsize index)
{
    return ((2 * index + 1) * length - n_tiles * size) / (2 * n_tiles);
}

EffcodeMatrix ec_plane_transform_find_tile(const EcPlaneTransform *self, EffcodeMatrix image,
                                           gsize n_down, gsize n_along, gsize index)
{
    const gsize top = place_tile(image.rows, self->rows, n_down, index / n_along);
    const gsize left = place_tile(image.columns, self->columns, n_along, index % n_along);
    return effcode_matrix_columns(effcode_matrix_rows(image, top, self->rows), left, self->columns);
}
