/* Immerkaer's mask, a second difference along both axes, is blind to smooth shading and to upright
 * and level edges, and its median is blind to the other edges. */
#include "vision/noise-floor.h"

#include <math.h>

#define GRID 32 /* places along each side */
#define MASK_NORM 6.0
#define MEDIAN_OF_MAGNITUDE 0.6745 /* of a standard Gaussian */
/* The median is read from a histogram of these steps, a quarter of an 8-bit level each. */
#define N_BINS 1024
#define BIN_WIDTH (1 / 1020.0F)
/* At twice the scale noise has the same power, and natural texture at least this many times more.
 */
#define TEXTURE_GROWTH 2.5

/* The mask, with each of its elements spread over `scale` by `scale` pixels. */
static float apply_mask(const float *corner, gsize stride, guint scale)
{
    static const float weights[] = {1, -2, 1};
    float sum = 0;
    for (guint y = 0; y < 3 * scale; y++) {
        for (guint x = 0; x < 3 * scale; x++)
            sum += weights[y / scale] * weights[x / scale] * corner[y * stride + x];
    }
    return sum / (float)scale;
}

static inline double measure_power(EffcodeMatrix image, guint scale)
{
    guint counts[N_BINS] = {0};
    for (gsize i = 0; i < GRID; i++) {
        const float *row = effcode_matrix_row(image, (2 * i + 1) * (image.rows - 5) / (2 * GRID));
        for (gsize j = 0; j < GRID; j++) {
            /* Staggered, so as not to fall in step with a codec's blocks. */
            const gsize column = (j * GRID + i) * (image.columns - 5) / (GRID * GRID);
            const float response = apply_mask(row + column, image.stride, scale);
            counts[(guint)MIN(fabsf(response) / BIN_WIDTH + 0.5F, N_BINS - 1)]++;
        }
    }
    guint bin = 0;
    for (guint n = counts[0]; n < GRID * GRID / 2; n += counts[bin])
        bin++;
    return pow(bin * BIN_WIDTH / MASK_NORM / MEDIAN_OF_MAGNITUDE, 2);
}

double ec_measure_noise_floor(EffcodeMatrix image)
{
    if (image.rows < 6 || image.columns < 6)
        return 0;
    const double fine = measure_power(image, 1);
    const double texture = (measure_power(image, 2) - fine) / (TEXTURE_GROWTH - 1);
    return sqrt(fine - CLAMP(texture, 0, fine));
}
