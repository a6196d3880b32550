#include "audio/taper.h"

#include <math.h>

#include "transform/fft.h"

#define LEAST_SIZE 32

EffcodeMatrix ec_taper_new(double wanted, gsize max_size)
{
    gsize size = MIN(LEAST_SIZE, max_size);
    while (size < max_size && (double)size < wanted)
        size *= 2;

    /* The mean of sin^4 is 3/8, and a bin's power is shared by its two parts. */
    const EffcodeMatrix taper = effcode_matrix_new(1, size);
    const double gain = sqrt(16 / (3 * (double)size));
    for (gsize t = 0; t < size; t++)
        taper.data[t] = (float)(gain * pow(sin(G_PI * (double)t / (double)size), 2));
    return taper;
}

void ec_taper_transform(EffcodeMatrix taper, EffcodeMatrix frames, EffcodeMatrix spectra)
{
    const EcFft *fft = ec_fft_get(taper.columns);

    for (gsize r = 0; r < frames.rows; r++) {
        float *restrict frame = effcode_matrix_row(frames, r);
        for (gsize t = 0; t < taper.columns; t++)
            frame[t] *= taper.data[t];
        ec_fft_forward(fft, frame, effcode_matrix_row(spectra, r));
    }
}
