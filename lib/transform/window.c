#include "transform/window.h"

#include <math.h>
#include <string.h>

#include "kernels/rows.h"

EffcodeMatrix ec_sine_window_new(gsize size, gsize repeats, double gain)
{
    const EffcodeMatrix window = effcode_matrix_new(1, size * repeats);
    for (gsize i = 0; i < size; i++) {
        const float value = (float)(gain * sin(G_PI * ((double)i + 0.5) / (double)size));
        for (gsize r = 0; r < repeats; r++)
            window.data[i * repeats + r] = value;
    }
    return window;
}

void ec_take_frame(float *frame, EffcodeMatrix signal, gsize t, EffcodeMatrix window)
{
    const gsize hop = window.columns / 2;
    const gsize before = t == 0 ? hop : 0;
    const gsize first = MIN(t * hop + before - hop, signal.columns);
    const gsize length = MIN(window.columns - before, signal.columns - first);
    const float *samples = signal.data + first;

    if (length < window.columns) {
        memset(frame, 0, window.columns * sizeof(float));
        memcpy(frame + before, samples, length * sizeof(float));
        samples = frame;
    }
    ec_row_kernels()->multiply(frame, samples, window.data, window.columns);
}
