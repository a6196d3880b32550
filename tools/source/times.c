#include "source/times.h"

#include <effcode/feature.h>
#include <math.h>

/* The rate is that of this many frames at the start. */
#define RATE_FRAMES 256
/* Steps within this share of the median are taken as regular. */
#define JITTER 0.25
#define LATEST 1e9 /* s */

EffcodeNpy *times_open(const char *path, gsize n_frames)
{
    g_autoptr(EffcodeNpy) times = effcode_npy_open(path, NULL);
    if (times == NULL)
        return NULL;
    const EffcodeShape shape = effcode_npy_get_shape(times);
    const gboolean fits =
        shape.rank == 1 && shape.sizes[0] <= n_frames && shape.sizes[0] + 1 >= n_frames;
    return fits ? g_steal_pointer(&times) : NULL;
}

gint64 times_get(EffcodeNpy *times, gsize frame)
{
    g_autoptr(GBytes) bytes =
        times != NULL ? effcode_npy_read_doubles(times, frame, 1, NULL) : NULL;
    const double seconds = bytes != NULL ? *(const double *)g_bytes_get_data(bytes, NULL) : -1;
    return seconds >= 0 && seconds < LATEST ? llround(seconds * 1e9) : EFFCODE_UNKNOWN_TIME;
}

static int compare_steps(const void *a, const void *b)
{
    return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

/* The median step passes over dropped frames, and the mean of those near it over rounding. */
double times_find_rate(EffcodeNpy *times)
{
    gint64 steps[RATE_FRAMES];
    gsize n_steps = 0;
    for (gint64 last = times_get(times, 0), next = 0; n_steps < RATE_FRAMES && last >= 0;
         last = next) {
        if ((next = times_get(times, n_steps + 1)) >= 0)
            steps[n_steps++] = next - last;
    }
    qsort(steps, n_steps, sizeof *steps, compare_steps);
    double sum = 0;
    double count = 0;
    for (gsize i = 0; i < n_steps; i++) {
        const gint64 median = steps[n_steps / 2];
        if (fabs((double)(steps[i] - median)) < JITTER * (double)median) {
            sum += (double)steps[i];
            count++;
        }
    }
    return count > 0 ? 1e9 * count / sum : 0;
}
