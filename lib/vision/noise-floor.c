#include "vision/noise-floor.h"

#include <math.h>

#define GRID 32 /* places along each side */
#define MASK_NORM 6.0
#define MEDIAN_OF_MAGNITUDE 0.6745 /* of a standard Gaussian */
/* The median is read from a histogram of these steps, a quarter of an 8-bit level each. */
#define N_BINS 512
#define BIN_WIDTH (1 / 1020.0F)

static float second_difference(const float *middle)
{
    return middle[-1] - 2 * middle[0] + middle[1];
}

double ec_measure_noise_floor(EffcodeMatrix image)
{
    if (image.rows < 3 || image.columns < 3)
        return 0;
    guint counts[N_BINS] = {0};
    for (gsize i = 0; i < GRID; i++) {
        const float *row =
            effcode_matrix_row(image, 1 + (2 * i + 1) * (image.rows - 2) / (2 * GRID));
        for (gsize j = 0; j < GRID; j++) {
            /* Staggered, so as not to fall in step with a codec's blocks. */
            const float *at = row + 1 + (j * GRID + i) * (image.columns - 2) / (GRID * GRID);
            const float response = second_difference(at - image.stride) -
                                   2 * second_difference(at) + second_difference(at + image.stride);
            counts[(guint)fminf(fabsf(response) / BIN_WIDTH + 0.5F, N_BINS - 1)]++;
        }
    }
    guint bin = 0;
    for (guint n = counts[0]; n < GRID * GRID / 2; n += counts[bin])
        bin++;
    return bin * BIN_WIDTH / MASK_NORM / MEDIAN_OF_MAGNITUDE;
}
