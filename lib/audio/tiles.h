/* How the audio path shares its loops between threads. */
#pragma once

#include "core/workers.h"

/* Frames in one item of a loop: a few channels of them fit the first-level cache. */
#define EC_TILE 2048

/* Samples that take about as long to copy as a thread takes to wake. */
#define EC_WORTH_SHARING 32768

static inline gsize ec_count_tiles(gsize n_frames, gsize tile)
{
    return (n_frames + tile - 1) / tile;
}

/* As ec_workers_run(), but a loop over few samples stays on the calling thread, which must be
 * flushing subnormals. */
static inline void ec_share_if_large(EcWorkers *workers, EcTask task, gpointer job, gsize n_items,
                                     gsize n_samples)
{
    if (n_samples >= EC_WORTH_SHARING) {
        ec_workers_run(workers, task, job, n_items);
        return;
    }
    for (gsize item = 0; item < n_items; item++)
        task(job, item, 0);
}
