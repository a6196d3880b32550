#include "audio/offset.h"

#include <effcode/audio-stream.h>

#include "audio/tiles.h"
#include "kernels/signal.h"

/* An offset is a mean on which this many parts of the signal agree, */
#define N_PARTS 8
/* to within a quarter of it: noise does so less than once in 50,000 times; */
#define MOST_VARIANCE (1.0 / 16)
/* that holds more of the power than this, -50 dB; */
#define LEAST_SHARE 1e-5
/* in parts long enough that it is not just a slow wave. */
#define LEAST_PART 128

typedef struct {
    EffcodeMatrix signal;
    gsize part; /* frames */
    EcLevel levels[EFFCODE_MAX_CHANNELS][N_PARTS];
} Search;

static void measure_part(gpointer job, gsize item, G_GNUC_UNUSED guint worker)
{
    Search *search = job;
    const gsize row = item / N_PARTS;
    const gsize part = item % N_PARTS;
    const float *end = effcode_matrix_row(search->signal, row) + search->signal.columns;
    search->levels[row][part] =
        ec_signal_kernels()->measure(end - (part + 1) * search->part, search->part);
}

static float find_offset(const EcLevel *parts)
{
    double mean = 0;
    double power = 0;
    double squared_means = 0;
    for (guint i = 0; i < N_PARTS; i++) {
        mean += parts[i].mean / N_PARTS;
        power += parts[i].mean_square / N_PARTS;
        squared_means += parts[i].mean * parts[i].mean / N_PARTS;
    }
    const double square = mean * mean;
    const gboolean evident =
        squared_means - square < MOST_VARIANCE * square && square > LEAST_SHARE * power;
    return evident ? (float)mean : 0;
}

gboolean ec_find_offsets(EffcodeMatrix signal, float *offsets, EcWorkers *workers)
{
    Search search = {.signal = signal, .part = signal.columns / N_PARTS};
    gboolean any = FALSE;
    if (search.part >= LEAST_PART)
        ec_share_if_large(workers, measure_part, &search, signal.rows * N_PARTS,
                          signal.rows * signal.columns);
    for (gsize row = 0; row < signal.rows; row++) {
        offsets[row] = find_offset(search.levels[row]);
        any |= offsets[row] != 0;
    }
    return any;
}

typedef struct {
    EffcodeMatrix signal;
    const float *offsets;
} Subtraction;

static void subtract_offset(gpointer job, gsize row, G_GNUC_UNUSED guint worker)
{
    const Subtraction *subtraction = job;
    float *samples = effcode_matrix_row(subtraction->signal, row);
    if (subtraction->offsets[row] != 0)
        ec_signal_kernels()->gather(samples, samples, 1, subtraction->offsets[row],
                                    subtraction->signal.columns);
}

void ec_subtract_offsets(EffcodeMatrix signal, const float *offsets, EcWorkers *workers)
{
    gsize n_rows = 0;
    for (gsize row = 0; row < signal.rows; row++)
        n_rows += offsets[row] != 0;
    ec_share_if_large(workers, subtract_offset, &(Subtraction){signal, offsets}, signal.rows,
                      n_rows * signal.columns);
}
