#include "transform/window.h"

#include <math.h>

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
