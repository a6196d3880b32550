#include "audio/instant-evidence.h"

#include <math.h>

#include "audio/taper.h"
#include "kernels/moments.h"
#include "stats/products.h"

/* Enough to part the harmonics of a voice. */
#define FRAME_SECONDS 0.03
#define MAX_FRAME 4096
/* These bound the work on a lesson, whatever its length and rate. */
#define MAX_FRAMES 512
#define MAX_SPECTRAL_TILES 2048
#define MAX_WAVEFORM_TILES 1024
#define WAVEFORM_TILES_PER_FRAME 4
/* A tile with this share of the mean power, or more, has full weight. */
#define LOUD 0.25F
/* With few sources wanted, this many dimensions are still separated, so that the sources left out
 * are cancelled in the others. */
#define MIN_DIMENSIONS 8

/* The default lags count in samples up to about this rate, and in the same times above it. */
#define LAG_RATE 16000.0
static const guint default_lags[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};

static void keep_lags(EcEvidence *self, const EffcodeSeparatorParams *params, guint rate)
{
    guint scaled[G_N_ELEMENTS(default_lags)];
    EffcodeCovarianceParams wanted = {self->memory, params->n_lags, params->lags};

    self->keeps_spectra = params->n_lags == 0 || params->method == EFFCODE_SEPARATOR_AMUSE;
    if (params->n_lags == 0) {
        self->difference_lag = (gsize)fmax(round(rate / LAG_RATE), 1);
        for (gsize i = 0; i < G_N_ELEMENTS(scaled); i++)
            scaled[i] = default_lags[i] * self->difference_lag;
        wanted.n_lags = G_N_ELEMENTS(scaled);
        wanted.lags = scaled;
    }
    self->n_lags = wanted.n_lags;
    self->n_views = params->n_lags > 0 ? 1 : 2;
    for (gsize v = 0; v < self->n_views; v++)
        self->views[v] = effcode_covariance_new(&wanted, params->n_mics, NULL);
}

EcEvidence *ec_evidence_new(const EffcodeSeparatorParams *params, guint rate)
{
    EcEvidence *self = g_new0(EcEvidence, 1);

    self->window = ec_taper_new(FRAME_SECONDS * rate, MAX_FRAME);
    self->memory = fmax(params->stream.memory * rate, (double)self->window.columns);
    self->keeps_spectra = TRUE;
    self->gate = ec_gate_new(rate);
    self->n_dimensions = MAX(params->n_sources + 2, MIN_DIMENSIONS);
    self->covariance = effcode_covariance_new(&(EffcodeCovarianceParams){.memory = self->memory},
                                              params->n_mics, NULL);
    self->spectra = ec_reservoir_new(params->n_mics, MAX_SPECTRAL_TILES, params->stream.seed);
    if (params->method == EFFCODE_SEPARATOR_ICA)
        self->waveforms = ec_reservoir_new(params->n_mics, MAX_WAVEFORM_TILES, params->stream.seed);
    else
        keep_lags(self, params, rate);
    return self;
}

void ec_evidence_free(EcEvidence *self)
{
    effcode_whitening_clear(&self->whitening);
    effcode_covariance_free(self->covariance);
    for (gsize v = 0; v < self->n_views; v++)
        effcode_covariance_free(self->views[v]);
    ec_reservoir_free(self->spectra);
    g_clear_pointer(&self->waveforms, ec_reservoir_free);
    effcode_matrix_clear(&self->window);
    g_free(self);
}

/* A stretch of a lesson that held sound. */
typedef struct {
    gsize first;
    gsize end;
} Span;

static void accumulate_differences(EcEvidence *self, EffcodeMatrix samples, Span span)
{
    const gsize lag = self->difference_lag;
    g_auto(EffcodeMatrix) block = effcode_matrix_new(samples.rows, MAX_FRAME);

    for (gsize first = MAX(span.first, lag); first < span.end; first += block.columns) {
        const gsize n = MIN(block.columns, span.end - first);
        for (gsize m = 0; m < samples.rows; m++) {
            const float *now = effcode_matrix_row(samples, m) + first, *before = now - lag;
            float *restrict to = effcode_matrix_row(block, m);
            for (gsize t = 0; t < n; t++)
                to[t] = now[t] - before[t];
        }
        effcode_covariance_feed(self->views[1], effcode_matrix_columns(block, 0, n));
    }
}

/* Returns whether the span held sound. ICA looks only at its last hop. */
static gboolean accumulate_span(EcEvidence *self, EffcodeMatrix samples, Span span)
{
    const gsize length = span.end - span.first;
    const gsize seen = self->n_views > 0 ? length : MIN(length, self->window.columns / 2);
    const EffcodeMatrix block = effcode_matrix_columns(samples, span.end - seen, seen);
    const gboolean sound = ec_gate_admits(&self->gate, block, length);

    if (sound) {
        effcode_covariance_skip(self->covariance, length - seen);
        effcode_covariance_feed(self->covariance, block);
    }
    for (gsize v = 0; v < self->n_views && (!sound || span.first == 0); v++)
        effcode_covariance_skip(self->views[v], 0);
    if (sound && self->n_views > 0)
        effcode_covariance_feed(self->views[0], block);
    if (sound && self->n_views > 1)
        accumulate_differences(self, samples, span);
    return sound;
}

typedef struct {
    const double *mean;      /* [n_mics] */
    EffcodeMatrix whitening; /* [rank, n_mics] */
    EffcodeMatrix centred;   /* [n_mics, frame] */
    EffcodeMatrix spectra;   /* [n_mics, frame + 2] */
    EffcodeMatrix white;     /* [rank, frame] */
} Workspace;

/* Windows `work->centred` in place. The real and imaginary parts of a bin are two samples. */
static void offer_spectra(EcEvidence *self, const Workspace *work)
{
    const gsize size = self->window.columns, n_tiles = size / EC_TILE_WIDTH;
    const EffcodeMatrix above_dc = effcode_matrix_columns(work->spectra, 2, size);
    float powers[MAX_FRAME / EC_TILE_WIDTH] = {0};

    ec_taper_transform(self->window, work->centred, work->spectra);
    ec_transform(work->whitening, above_dc, work->white);
    for (gsize i = 0; i < work->white.rows; i++)
        ec_moment_kernels()->correlate_tiles(effcode_matrix_row(work->white, i),
                                             effcode_matrix_row(work->white, i), powers, n_tiles);
    for (gsize k = 0; k < n_tiles; k++)
        ec_reservoir_offer(self->spectra,
                           effcode_matrix_columns(above_dc, k * EC_TILE_WIDTH, EC_TILE_WIDTH),
                           fminf(powers[k] / (LOUD * (float)work->white.rows), 1));
}

/* Offers tiles of the frame that ends with the span. */
static void offer_frame(EcEvidence *self, const Workspace *work, EffcodeMatrix samples, Span span)
{
    const gsize size = self->window.columns, n = MIN(size, span.end);
    const double age = (double)(span.end - span.first) / self->memory;

    ec_subtract_means(effcode_matrix_columns(samples, span.end - n, n), work->mean, work->centred);
    if (self->waveforms != NULL) {
        const gsize n_tiles = MIN(n, span.end - span.first) / EC_TILE_WIDTH;
        const gsize step = MAX(n_tiles / WAVEFORM_TILES_PER_FRAME, 1);
        ec_reservoir_age(self->waveforms, age);
        for (gsize k = 1; k <= n_tiles; k += step)
            ec_reservoir_offer(
                self->waveforms,
                effcode_matrix_columns(work->centred, n - k * EC_TILE_WIDTH, EC_TILE_WIDTH), 1);
    }
    ec_reservoir_age(self->spectra, age);
    if (n == size)
        offer_spectra(self, work);
}

static void offer_frames(EcEvidence *self, EffcodeMatrix samples, const Span *spans, gsize n_spans)
{
    const gsize size = self->window.columns, rank = self->whitening.rank;
    g_auto(EffcodeMatrix) whitening =
        effcode_matrix64_to_floats(effcode_matrix64_rows(self->whitening.filters, 0, rank));
    g_auto(EffcodeMatrix) centred = effcode_matrix_new(samples.rows, size);
    g_auto(EffcodeMatrix) spectra = effcode_matrix_new(samples.rows, size + 2);
    g_auto(EffcodeMatrix) white = effcode_matrix_new(rank, size);
    const Workspace work = {effcode_covariance_get_mean(self->covariance), whitening, centred,
                            spectra, white};

    for (gsize s = 0; s < n_spans; s++)
        offer_frame(self, &work, samples, spans[s]);
}

static void whiten(EcEvidence *self)
{
    g_auto(EffcodeMatrix64) covariance = effcode_covariance_get(self->covariance);
    EffcodeWhiteningParams params = effcode_whitening_defaults();

    params.n_components = self->n_dimensions;
    effcode_whitening_clear(&self->whitening);
    self->whitening = effcode_whitening_solve(&params, covariance);
}

gboolean ec_evidence_gather(EcEvidence *self, const EcLesson *lesson)
{
    const gsize size = self->window.columns, end = lesson->samples.columns;
    const gsize n_spans = MIN((lesson->n_new + size / 2 - 1) / (size / 2), MAX_FRAMES);
    g_autofree Span *sound = g_new(Span, n_spans);
    gsize n_sound = 0;

    for (gsize s = 0; s < n_spans; s++) {
        const Span span = {end - lesson->n_new + s * lesson->n_new / n_spans,
                           end - lesson->n_new + (s + 1) * lesson->n_new / n_spans};
        if (accumulate_span(self, lesson->samples, span))
            sound[n_sound++] = span;
    }
    if (n_sound == 0)
        return FALSE;
    whiten(self);
    if (self->whitening.rank > 0 && self->keeps_spectra)
        offer_frames(self, lesson->samples, sound, n_sound);
    return self->whitening.rank > 0;
}
