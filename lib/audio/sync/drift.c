/* Drift turns the phase between the microphones at a steady pace, in proportion to the frequency.
 *
 * A search over all paces finds the one at which the phases are most coherent over time. Talkers
 * who take turns have different phases, which can pull that off. So it is refined by the likelihood
 * of two independent sources in each bin, which is greatest where fixed filters cancel each talker
 * best. The sources' order in a bin does not matter for that, and nor does it that there are more
 * than two, since few sound in a bin at once. */
#include "audio/sync/drift.h"

#include <complex.h>
#include <effcode/sync.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/drift.h"
#include "kernels/rows.h"
#include "transform/fft.h"
#include "transform/window.h"

/* Samples: 256 ms at 16 kHz. */
#define FRAME (2 * HOP)
#define HOP ((gsize)2048)
#define MIN_FRAMES 8

/* The tiles of bins that are used: 125 Hz to 7 kHz at 16 kHz. Resamplers and codecs cut higher. */
#define FIRST_TILE 2
#define N_TILES ((gsize)110)

/* The search has 4 steps to a ppm, and each bin's spectrum over time 4 points to a frame. */
#define STEPS_PER_PPM 4
#define N_STEPS ((gsize)(2 * EFFCODE_MAX_DRIFT * STEPS_PER_PPM) + 1)
#define OVERSAMPLING 4

/* Coherence, as a multiple of what chance gives, that shows a shared sound. */
#define COHERENT 1.5

/* If no drift at all is this nearly as coherent as the best, the refinement starts from none. So a
 * second measurement goes on from the first. */
#define NEARLY 0.7

/* A source's variance is its power plus this part of the frame's, and plus the least. */
#define FLOOR 0.01F
#define LEAST_FLOOR 1e-5F
#define TINY 1e-20F

/* Rounds of the refinement: the first ones only let the filters settle. */
#define SETTLING_ROUNDS 4
#define MAX_ROUNDS 40
#define CONVERGED 0.002 /* ppm */

/* The curvature is that of a bound on the cost, so a step to the bound's minimum falls short by two
 * to five times. Momentum makes up for the rest. */
#define STRIDE 1.5
#define MOMENTUM 0.5

/* Peaks count by the square of their excess over this part of the highest, within 25 ms of it. */
#define STRONG_PEAK 0.3F
#define PEAK_REACH 400

typedef struct {
    EffcodeMatrix pair;
    EcWorkers *workers;
    gsize n_frames;
    gsize n_points; /* of a spectrum over time */
    double drift;   /* ppm, so far */

    EffcodeMatrix window;  /* [1, FRAME] */
    EffcodeMatrix scratch; /* [2 * workers, enough for any use] */
    EcComplexBins *frames; /* [N_TILES][n_frames][2] */
    EffcodeMatrix floors;  /* [1, n_frames] */
    EffcodeMatrix scores;  /* [N_TILES, N_STEPS + 1]: the coherences, and then what chance gives */
    float *cross;          /* [FRAME / 2 + 1][re, im]: the mean phase, for the delay */
    EcDriftTile *tiles;    /* [N_TILES] */
    double slopes[N_TILES];
    double curvatures[N_TILES];
} Excerpt;

static void excerpt_clear(Excerpt *self)
{
    effcode_matrix_clear(&self->window);
    effcode_matrix_clear(&self->scratch);
    effcode_matrix_clear(&self->floors);
    effcode_matrix_clear(&self->scores);
    g_aligned_free(self->frames);
    g_aligned_free(self->cross);
    g_free(self->tiles);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Excerpt, excerpt_clear)

static float *get_scratch(const Excerpt *self, guint worker, guint which)
{
    return effcode_matrix_row(self->scratch, 2 * worker + which);
}

static EcComplexBins *get_frames(const Excerpt *self, gsize tile)
{
    return self->frames + tile * 2 * self->n_frames;
}

static gsize get_bin(gsize tile, gsize lane)
{
    return (FIRST_TILE + tile) * EC_BINS + lane;
}

/* The radians by which one ppm sets the second microphone back in each frame. */
static double get_pace(gsize tile, gsize lane)
{
    return 2e-6 * G_PI * (double)(get_bin(tile, lane) * HOP) / FRAME;
}

static void analyse_frame(gpointer job, gsize t, guint worker)
{
    const Excerpt *self = job;
    float *frame = get_scratch(self, worker, 0);
    float *spectrum = get_scratch(self, worker, 1);
    for (gsize mic = 0; mic < 2; mic++) {
        ec_row_kernels()->multiply(frame, effcode_matrix_row(self->pair, mic) + t * HOP,
                                   self->window.data, FRAME);
        ec_fft_forward(ec_fft_get(FRAME), frame, spectrum);
        ec_bin_kernels()->split(self->frames + 2 * t + mic, 2 * self->n_frames,
                                spectrum + 2 * get_bin(0, 0), N_TILES);
    }
}

/* Gives each bin of each microphone unit power, and starts W as the identity. */
static void prepare_tile(gpointer job, gsize tile, guint worker G_GNUC_UNUSED)
{
    const Excerpt *self = job;
    EcDriftTile *to = &self->tiles[tile];
    *to = (EcDriftTile){
        .frames = get_frames(self, tile), .floors = self->floors.data, .n_frames = self->n_frames};
    for (gsize mic = 0; mic < 2; mic++) {
        EcComplexBins *x = get_frames(self, tile) + mic;
        float gains[EC_BINS] = {0};
        for (gsize t = 0; t < 2 * self->n_frames; t += 2) {
            for (gsize lane = 0; lane < EC_BINS; lane++)
                gains[lane] += x[t].re[lane] * x[t].re[lane] + x[t].im[lane] * x[t].im[lane];
        }
        for (gsize lane = 0; lane < EC_BINS; lane++) {
            gains[lane] = sqrtf((float)self->n_frames / (gains[lane] + TINY));
            to->demixing[mic][mic].re[lane] = 1;
        }
        for (gsize t = 0; t < 2 * self->n_frames; t += 2) {
            ec_row_kernels()->multiply(x[t].re, x[t].re, gains, EC_BINS);
            ec_row_kernels()->multiply(x[t].im, x[t].im, gains, EC_BINS);
        }
    }
}

static void find_floor(gpointer job, gsize t, guint worker G_GNUC_UNUSED)
{
    const Excerpt *self = job;
    float sum = 0;
    for (gsize tile = 0; tile < N_TILES; tile++) {
        const float *both = (const float *)(get_frames(self, tile) + 2 * t);
        sum += ec_row_kernels()->dot(both, both, (gsize)4 * EC_BINS);
    }
    self->floors.data[t] = FLOOR * sum / (2 * N_TILES * EC_BINS) + LEAST_FLOOR;
}

/* Fills [n_points][re, im] with the phase of the first microphone against the second over time. */
static void trace_phase(const Excerpt *self, gsize tile, gsize lane, float *to)
{
    const EcComplexBins *x = get_frames(self, tile);
    memset(to, 0, 2 * self->n_points * sizeof(float));
    for (gsize t = 0; t < 2 * self->n_frames; t += 2) {
        to[t] = x[t].re[lane] * x[t + 1].re[lane] + x[t].im[lane] * x[t + 1].im[lane];
        to[t + 1] = x[t].im[lane] * x[t + 1].re[lane] - x[t].re[lane] * x[t + 1].im[lane];
    }
    ec_drift_kernels()->flatten(to, TINY, ec_round_up(self->n_frames, EC_BINS));
}

/* A bin's coherence at each pace is the power spectrum of its phase over time. */
static void score_tile(gpointer job, gsize tile, guint worker)
{
    const Excerpt *self = job;
    const gsize n = self->n_points;
    float *phases = get_scratch(self, worker, 0);
    float *spectrum = get_scratch(self, worker, 1);
    float *scores = effcode_matrix_row(self->scores, tile);
    for (gsize lane = 0; lane < EC_BINS; lane++) {
        trace_phase(self, tile, lane, phases);
        ec_fft_forward(ec_fft_get_complex(n), phases, spectrum);
        float *power = phases;
        scores[N_STEPS] += ec_row_kernels()->power(power, spectrum, n) / (float)n;

        const double points_per_ppm = get_pace(tile, lane) / (2 * G_PI) * (double)n;
        const float stride = (float)(points_per_ppm / STEPS_PER_PPM);
        const float first = (float)((double)n + 0.5 - EFFCODE_MAX_DRIFT * points_per_ppm);
        for (int step = 0; step < (int)N_STEPS; step++)
            scores[step] += power[(gsize)(int)(first + stride * (float)step) & (n - 1)];
    }
}

/* Returns whether any pace is coherent. */
static gboolean search(Excerpt *self)
{
    ec_workers_run(self->workers, score_tile, self, N_TILES);
    float *total = self->scores.data;
    for (gsize tile = 1; tile < N_TILES; tile++)
        ec_row_kernels()->add_scaled(total, effcode_matrix_row(self->scores, tile), 1,
                                     self->scores.columns);
    gsize first = 0;
    for (gsize step = 0; step < N_STEPS; step++)
        first = total[step] > total[first] ? step : first;
    gsize last = first; /* in a short excerpt, neighbouring steps are alike */
    while (last + 1 < N_STEPS && total[last + 1] == total[first])
        last++;
    self->drift = (double)(first + last) / 2 / STEPS_PER_PPM - EFFCODE_MAX_DRIFT;
    if (total[N_STEPS / 2] > NEARLY * total[first])
        self->drift = 0;
    return total[first] > COHERENT * total[N_STEPS];
}

static void fit_tile(gpointer job, gsize tile, guint worker)
{
    Excerpt *self = job;
    EcComplexBins turn;
    for (gsize lane = 0; lane < EC_BINS; lane++) {
        turn.re[lane] = (float)cos(self->drift * get_pace(tile, lane));
        turn.im[lane] = (float)sin(self->drift * get_pace(tile, lane));
    }
    const EcDriftCost cost = ec_drift_kernels()->fit(&self->tiles[tile], &turn,
                                                     (EcComplexBins *)get_scratch(self, worker, 0));
    self->slopes[tile] = self->curvatures[tile] = 0;
    for (gsize lane = 0; lane < EC_BINS; lane++) {
        const double pace = get_pace(tile, lane);
        self->slopes[tile] += pace * cost.slope[lane];
        self->curvatures[tile] += pace * pace * cost.curvature[lane];
    }
}

/* Returns the standard error. */
static double refine(Excerpt *self)
{
    double step = 0;
    double error = INFINITY;
    for (guint round = 0, n_small = 0; round < MAX_ROUNDS && n_small < 3; round++) {
        ec_workers_run(self->workers, fit_tile, self, N_TILES);
        if (round < SETTLING_ROUNDS)
            continue;
        double slope = 0;
        double squares = 0;
        double curvature = TINY;
        for (gsize tile = 0; tile < N_TILES; tile++) {
            slope += self->slopes[tile];
            squares += self->slopes[tile] * self->slopes[tile];
            curvature += self->curvatures[tile];
        }
        step = (step * slope < 0 ? MOMENTUM * step : 0) - STRIDE * slope / curvature;
        self->drift += step;
        error = sqrt(squares) / curvature;
        n_small = fabs(step) < CONVERGED ? n_small + 1 : 0;
    }
    return error;
}

static void average_tile(gpointer job, gsize tile, guint worker)
{
    const Excerpt *self = job;
    float *phases = get_scratch(self, worker, 0);
    for (gsize lane = 0; lane < EC_BINS; lane++) {
        const double angle = self->drift * get_pace(tile, lane);
        const double complex step = cexp(-I * angle);
        double complex turn = cexp(I * angle * (double)(self->n_frames - 1) / 2);
        double complex sum = 0;
        trace_phase(self, tile, lane, phases);
        for (gsize t = 0; t < self->n_frames; t++) {
            sum += (phases[2 * t] + I * phases[2 * t + 1]) * turn;
            turn *= step;
        }
        self->cross[2 * get_bin(tile, lane)] = (float)creal(sum);
        self->cross[2 * get_bin(tile, lane) + 1] = (float)-cimag(sum);
    }
}

/* With the drift taken out, the cross-correlation has a peak of either polarity for each talker.
 * Their centre of mass leaves the separator the shortest delays. */
static double find_delay(Excerpt *self)
{
    float *correlation = get_scratch(self, 0, 1);
    ec_workers_run(self->workers, average_tile, self, N_TILES);
    ec_fft_inverse(ec_fft_get(FRAME), self->cross, correlation);
    gsize peak = 0;
    for (gsize lag = 0; lag < FRAME; lag++)
        peak = fabsf(correlation[lag]) > fabsf(correlation[peak]) ? lag : peak;

    const float strong = STRONG_PEAK * fabsf(correlation[peak]);
    double mass = TINY;
    double moment = 0;
    for (int distance = -PEAK_REACH; distance <= PEAK_REACH; distance++) {
        const double excess =
            MAX(fabsf(correlation[(peak + FRAME + distance) % FRAME]) - strong, 0);
        mass += excess * excess;
        moment += excess * excess * distance;
    }
    return (double)peak - (peak < HOP ? 0.0 : (double)FRAME) + moment / mass;
}

EcDrift ec_drift_measure(EffcodeMatrix pair, EcWorkers *workers)
{
    const EcDrift unknown = {.error = INFINITY};
    if (pair.columns < (MIN_FRAMES + 1) * HOP)
        return unknown;
    const gsize n_frames = pair.columns / HOP - 1;
    const gsize n_points = (gsize)1 << g_bit_storage(OVERSAMPLING * n_frames - 1);
    g_auto(Excerpt) self = {
        .pair = effcode_matrix_columns(pair, pair.columns % HOP / 2, (n_frames + 1) * HOP),
        .workers = workers,
        .n_frames = n_frames,
        .n_points = n_points,
        .window = ec_sine_window_new(FRAME, 1, 1),
        .scratch = effcode_matrix_new((gsize)2 * ec_workers_count(workers),
                                      MAX(FRAME + 2, n_frames * 2 * EC_BINS)),
        .frames = g_aligned_alloc(N_TILES * n_frames * 2, sizeof(EcComplexBins), EC_ALIGNMENT),
        .floors = effcode_matrix_new(1, n_frames),
        .scores = effcode_matrix_new(N_TILES, ec_round_up(N_STEPS + 1, EC_ROW_STEP)),
        .cross = ec_floats_new(FRAME + 2),
        .tiles = g_new(EcDriftTile, N_TILES),
    };
    ec_row_kernels()->multiply(self.window.data, self.window.data, self.window.data, FRAME);
    ec_workers_run(workers, analyse_frame, &self, n_frames);
    ec_workers_run(workers, prepare_tile, &self, N_TILES);
    ec_workers_run(workers, find_floor, &self, n_frames);
    if (!search(&self))
        return unknown;
    const double coarse = self.drift;
    const double error = refine(&self);
    g_debug("Drift: %.2f ppm by coherence, %.3f +- %.3f by likelihood", coarse, self.drift, error);
    if (!(fabs(self.drift) < 2 * EFFCODE_MAX_DRIFT))
        return unknown;
    return (EcDrift){.drift = self.drift, .error = error, .delay = find_delay(&self)};
}
