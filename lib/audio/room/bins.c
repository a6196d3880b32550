#include "audio/room/bins.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#include "audio/reference.h"
#include "core/pages.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "transform/fft.h"
#include "transform/window.h"

#define FLOATS_PER_TILE (sizeof(EcComplexBins) / sizeof(float))

/* Parts of a source's variance, which averages 1: its broadband power ties the bins together, and
 * the floor keeps silence from weighing too much. */
#define BROADBAND_SHARE 0.03F
#define FLOOR 1e-3F

#define AMPLITUDE_WEIGHT 0.7F

#define HIGHEST_BASS 500.0 /* Hz */

static gsize count_bins_under(const EcBins *self, double hz)
{
    return self->rate >= EC_LEAST_VOICE_RATE ? (gsize)ceil(hz * (double)self->size / self->rate)
                                             : 0;
}

static EcBinTile get_tile(const EcBins *self, gsize tile)
{
    return (EcBinTile){(EcComplexBins *)effcode_matrix_row(self->frames, tile),
                       (EcComplexBins *)effcode_matrix_row(self->roots, tile),
                       (EcComplexBins *)effcode_matrix_row(self->demixing, tile),
                       self->n_frames,
                       self->n_mics,
                       self->n_sources};
}

static void for_each_tile(const EcBins *self, EcTask task, gpointer job)
{
    ec_workers_run(self->workers, task, job, self->n_bins / EC_BINS);
}

/* A worker's scratch starts with a frame and its spectrum. */
static float *get_spectrum(const EcBins *self, guint worker)
{
    return effcode_matrix_row(self->scratch, worker) + self->size;
}

static float complex get_value(const EcComplexBins *tile, gsize bin)
{
    return tile->re[bin % EC_BINS] + tile->im[bin % EC_BINS] * I;
}

/* Analysis */

typedef struct {
    const EcBins *bins;
    EffcodeMatrix samples;
    EffcodeMatrix window;
} Analysis;

static void transform_frame(gpointer job, gsize t, guint worker)
{
    const Analysis *analysis = job;
    const EcBins *self = analysis->bins;
    float *frame = effcode_matrix_row(self->scratch, worker);
    for (guint mic = 0; mic < self->n_mics; mic++) {
        ec_take_frame(frame, effcode_matrix_rows(analysis->samples, mic, 1), t, analysis->window);
        ec_fft_forward(ec_fft_get(self->size), frame, get_spectrum(self, worker));
        ec_bin_kernels()->split(get_tile(self, 0).frames + t * self->n_mics + mic,
                                self->frames.stride / FLOATS_PER_TILE, get_spectrum(self, worker),
                                self->n_bins / EC_BINS);
    }
}

static void seed_tile(gpointer job, gsize tile, G_GNUC_UNUSED guint worker)
{
    const EcBins *self = job;
    ec_bin_kernels()->seed(get_tile(self, tile),
                           ec_bins_element(self, self->rows, tile * EC_BINS, 0, 0));
}

static void start_tile(gpointer job, gsize tile, guint worker)
{
    const EcBins *self = job;
    ec_bin_kernels()->whiten(get_tile(self, tile));
    for (guint source = 0; source < self->n_sources; source++) {
        for (gsize bin = 0; bin < EC_BINS; bin++)
            ec_bins_element(self, self->rows, tile * EC_BINS, source, source)->re[bin] = 1;
    }
    seed_tile(job, tile, worker);
}

EcBins *ec_bins_new(EffcodeMatrix samples, float gain, guint rate, guint n_sources, gsize size,
                    double bandwidth, EcWorkers *workers)
{
    const guint n_mics = samples.rows;
    const gsize n_frames = samples.columns / (size / 2) + 1;
    const gsize n_tiles =
        CLAMP((gsize)ceil(bandwidth / rate * (double)size / EC_BINS), 1, size / 2 / EC_BINS);
    const gsize per_source = n_mics * FLOATS_PER_TILE;
    EcBins *self = g_new(EcBins, 1);
    *self = (EcBins){
        .rate = rate,
        .n_mics = n_mics,
        .n_sources = n_sources,
        .size = size,
        .n_bins = n_tiles * EC_BINS,
        .n_frames = n_frames,
        .amplitude_weight = AMPLITUDE_WEIGHT,
        .workers = workers,
        .frames = ec_matrix_reserve(n_tiles, n_frames * per_source),
        .roots = effcode_matrix_new(n_tiles, n_mics * per_source),
        .demixing = effcode_matrix_new(n_tiles, n_sources * per_source),
        .rows = effcode_matrix_new(n_tiles, n_sources * per_source),
        .images = effcode_matrix_new(n_tiles, n_sources * per_source),
        .guarded_power = ec_matrix_reserve(n_frames * n_sources, (n_tiles + 2) * EC_BINS),
        .scratch =
            effcode_matrix_new(ec_workers_count(workers),
                               MAX(2 * size + 2, ec_bin_scratch_size(n_frames, n_mics, n_sources))),
    };
    self->power = effcode_matrix_columns(self->guarded_power, EC_BINS, self->n_bins);

    g_auto(EffcodeMatrix) window = ec_sine_window_new(size, 1, gain / sqrt((double)size));
    ec_workers_run(workers, transform_frame, &(Analysis){self, samples, window}, n_frames);
    for_each_tile(self, start_tile, self);
    return self;
}

void ec_bins_free(EcBins *self)
{
    effcode_matrix_clear(&self->frames);
    effcode_matrix_clear(&self->roots);
    effcode_matrix_clear(&self->demixing);
    effcode_matrix_clear(&self->rows);
    effcode_matrix_clear(&self->images);
    effcode_matrix_clear(&self->guarded_power);
    effcode_matrix_clear(&self->scratch);
    g_free(self);
}

/* Learning */

static void measure_tile(gpointer job, gsize tile, G_GNUC_UNUSED guint worker)
{
    const EcBins *self = job;
    ec_bin_kernels()->measure(get_tile(self, tile),
                              effcode_matrix_columns(self->power, tile * EC_BINS, EC_BINS));
}

typedef struct {
    const EcBins *bins;
    EcVariance variance;
    float *shared; /* [n_frames][n_sources] */
} Round;

static void share_frame(gpointer job, gsize t, G_GNUC_UNUSED guint worker)
{
    const Round *round = job;
    const EcBins *self = round->bins;
    for (gsize row = t * self->n_sources; row < (t + 1) * self->n_sources; row++) {
        float *powers = effcode_matrix_row(self->power, row);
        const float power = (float)ec_signal_kernels()->measure(powers, self->n_bins).mean;
        powers[-1] = powers[self->n_bins] = 0; /* the neighbours of the bins at the ends */
        round->shared[row] = round->variance == EC_VARIANCE_LAPLACE ? sqrtf(power + FLOOR)
                             : round->variance == EC_VARIANCE_GAUSS
                                 ? power + FLOOR
                                 : BROADBAND_SHARE * power + FLOOR;
    }
}

static float get_local_share(const Round *round, gsize tile)
{
    const gboolean is_bass = tile * EC_BINS < count_bins_under(round->bins, HIGHEST_BASS);
    if (round->variance != EC_VARIANCE_LOCAL)
        return 0;
    return is_bass ? 1 - round->bins->guidance : 1;
}

static void project_tile(gpointer job, gsize tile, guint worker)
{
    const Round *round = job;
    const EcBins *self = round->bins;
    const EcBinVariances variances = {effcode_matrix_columns(self->power, tile * EC_BINS, EC_BINS),
                                      round->shared, get_local_share(round, tile), self->caution};
    ec_bin_kernels()->project(get_tile(self, tile), &variances,
                              effcode_matrix_row(self->scratch, worker));
}

void ec_bins_iterate(EcBins *self, EcVariance variance, guint n_rounds)
{
    g_autofree float *shared = g_new(float, self->power.rows);
    Round round = {self, variance, shared};
    for (guint i = 0; i < n_rounds; i++) {
        for_each_tile(self, measure_tile, self);
        ec_workers_run(self->workers, share_frame, &round, self->n_frames);
        for_each_tile(self, project_tile, &round);
    }
}

static void unwhiten_tile(gpointer job, gsize tile, G_GNUC_UNUSED guint worker)
{
    const EcBins *self = job;
    ec_bin_kernels()->unwhiten(get_tile(self, tile),
                               ec_bins_element(self, self->rows, tile * EC_BINS, 0, 0),
                               ec_bins_element(self, self->images, tile * EC_BINS, 0, 0));
}

void ec_bins_describe(EcBins *self)
{
    for_each_tile(self, measure_tile, self);
    for_each_tile(self, unwhiten_tile, self);
}

typedef struct {
    const EcBins *bins;
    const guint8 *orders;
} Reordering;

static void reorder_tile(gpointer job, gsize tile, guint worker)
{
    const Reordering *reordering = job;
    const EcBins *self = reordering->bins;
    EcComplexBins *demixing = get_tile(self, tile).demixing;
    EcComplexBins *old = (EcComplexBins *)effcode_matrix_row(self->scratch, worker);

    memcpy(old, demixing, self->demixing.columns * sizeof(float));
    for (gsize bin = 0; bin < EC_BINS; bin++) {
        const guint8 *order = reordering->orders + (tile * EC_BINS + bin) * self->n_sources;
        for (guint source = 0; source < self->n_sources; source++) {
            for (guint mic = 0; mic < self->n_mics; mic++) {
                const EcComplexBins *from = &old[order[source] * self->n_mics + mic];
                demixing[source * self->n_mics + mic].re[bin] = from->re[bin];
                demixing[source * self->n_mics + mic].im[bin] = from->im[bin];
            }
        }
    }
}

void ec_bins_reorder(EcBins *self, const guint8 *orders)
{
    for_each_tile(self, reorder_tile, &(Reordering){self, orders});
}

/* To and from filters */

EffcodeMatrix ec_bins_get_powers(EcBins *self)
{
    const EffcodeMatrix powers = effcode_matrix_new(self->n_mics, self->n_sources);
    for_each_tile(self, unwhiten_tile, self);
    for (gsize bin = 0; bin < self->n_bins; bin += EC_BINS) {
        for (guint source = 0; source < self->n_sources; source++) {
            for (guint mic = 0; mic < self->n_mics; mic++) {
                const float *image = ec_bins_element(self, self->images, bin, source, mic)->re;
                effcode_matrix_row(powers, mic)[source] +=
                    ec_row_kernels()->dot(image, image, FLOATS_PER_TILE);
            }
        }
    }
    return powers;
}

typedef struct {
    const EcBins *bins;
    const EcFilterBank *filters;
    const guint *mics;
} Conversion;

static void seed_row(gpointer job, gsize row, guint worker)
{
    const Conversion *conversion = job;
    const EcBins *self = conversion->bins;
    float *frame = effcode_matrix_row(self->scratch, worker);

    ec_filter_bank_wrap(conversion->filters, row, frame, self->size);
    ec_fft_forward(ec_fft_get(self->size), frame, get_spectrum(self, worker));
    ec_bin_kernels()->split(ec_bins_element(self, self->rows, 0, 0, 0) + row,
                            self->rows.stride / FLOATS_PER_TILE, get_spectrum(self, worker),
                            self->n_bins / EC_BINS);
}

void ec_bins_seed(EcBins *self, const EcFilterBank *filters)
{
    ec_workers_run(self->workers, seed_row, &(Conversion){self, filters, NULL},
                   (gsize)self->n_sources * self->n_mics);
    for_each_tile(self, seed_tile, self);
}

static void project_row(gpointer job, gsize row, guint worker)
{
    const Conversion *conversion = job;
    const EcBins *self = conversion->bins;
    const guint source = row / self->n_mics;
    const guint mic = row % self->n_mics;
    const guint reference = conversion->mics[source];
    float complex *response = (float complex *)get_spectrum(self, worker);
    float *frame = effcode_matrix_row(self->scratch, worker);
    const float share =
        mic == reference ? ec_get_equal_share(conversion->mics, self->n_sources, source) : 0;

    for (gsize bin = 0; bin < self->n_bins; bin++)
        response[bin] =
            get_value(ec_bins_element(self, self->images, bin, source, reference), bin) *
            get_value(ec_bins_element(self, self->rows, bin, source, mic), bin);
    for (gsize bin = 0; bin < count_bins_under(self, EC_LOWEST_VOICE); bin++)
        response[bin] = share;
    for (gsize bin = self->n_bins; bin <= self->size / 2; bin++)
        response[bin] = share;
    ec_fft_inverse(ec_fft_get(self->size), (float *)response, frame);
    ec_filter_bank_unwrap(conversion->filters, row, frame, self->size);
    ec_filter_bank_taper(conversion->filters, row, 1 / (float)self->size);
}

EcFilterBank *ec_bins_project_back(EcBins *self, const guint *mics)
{
    EcFilterBank *filters =
        ec_filter_bank_reserve(self->n_sources, self->n_mics, self->size, self->size / 2);
    for_each_tile(self, unwhiten_tile, self);
    ec_workers_run(self->workers, project_row, &(Conversion){self, filters, mics},
                   filters->taps.rows);
    return filters;
}
