#include "audio/room/traits.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#include <effcode/audio-stream.h>

#include "core/memory.h"
#include "core/pages.h"
#include "kernels/rows.h"
#include "kernels/variance.h"
#include "transform/fft.h"

/* Delays are found to half a sample. */
#define OVERSAMPLING 2

#define MAX_DELAYS 4

/* Of the levels at the microphones, beside the delays between them. */
#define LEVEL_WEIGHT 0.5F

typedef struct {
    guint mics[2];
    gsize delays[MAX_DELAYS]; /* modulo the period */
    float strengths[MAX_DELAYS];
} Pair;

typedef struct {
    const EcBins *bins;
    EcTraits traits;
    float gains[EFFCODE_MAX_CHANNELS]; /* that make the microphones equally loud */
    /* [n_bins * n_sources, n_mics][re, im]: each source at each microphone, at unit length */
    EffcodeMatrix directions;
    float *strengths; /* [n_bins][n_sources]: each source's share of its bin's amplitude */
    Pair pairs[2 * EFFCODE_MAX_CHANNELS];
    guint n_pairs;
    guint n_delays;
    gsize period;         /* of the delays, in their own steps */
    float complex *turns; /* [period]: once round the unit circle */
    EffcodeMatrix scratch;
} Job;

/* Each microphone with the next, and with the one across the array. */
static void choose_pairs(Job *job)
{
    const guint n = job->bins->n_mics;
    for (guint mic = 0; mic < (n > 2 ? n : 1); mic++)
        job->pairs[job->n_pairs++] = (Pair){.mics = {mic, (mic + 1) % n}};
    for (guint mic = 0; n > 3 && mic < (n + 1) / 2; mic++)
        job->pairs[job->n_pairs++] = (Pair){.mics = {mic, mic + n / 2}};
}

static void equalise_mics(Job *job, EcBins *bins)
{
    g_auto(EffcodeMatrix) powers = ec_bins_get_powers(bins);
    for (guint mic = 0; mic < bins->n_mics; mic++) {
        float power = 1e-12F;
        for (guint source = 0; source < bins->n_sources; source++)
            power += effcode_matrix_row(powers, mic)[source];
        job->gains[mic] = 1 / sqrtf(power);
    }
}

static float complex *get_direction(const Job *job, gsize bin, guint source)
{
    return (float complex *)job->directions.data +
           (bin * job->bins->n_sources + source) * job->bins->n_mics;
}

static void find_directions(gpointer data, gsize tile, G_GNUC_UNUSED guint worker)
{
    const Job *job = data;
    const EcBins *bins = job->bins;
    for (gsize bin = tile * EC_BINS; bin < (tile + 1) * EC_BINS; bin++) {
        float *strengths = job->strengths + bin * bins->n_sources;
        float total = 0;
        for (guint source = 0; source < bins->n_sources; source++) {
            float complex *direction = get_direction(job, bin, source);
            float power = 1e-30F;
            for (guint mic = 0; mic < bins->n_mics; mic++) {
                const EcComplexBins *image = ec_bins_element(bins, bins->images, bin, source, mic);
                const float re = image->re[bin % EC_BINS] * job->gains[mic];
                const float im = image->im[bin % EC_BINS] * job->gains[mic];
                direction[mic] = re + im * I;
                power += re * re + im * im;
            }
            strengths[source] = sqrtf(power);
            total += strengths[source];
            for (guint mic = 0; mic < bins->n_mics; mic++)
                direction[mic] *= 1 / strengths[source];
        }
        for (guint source = 0; source < bins->n_sources; source++)
            strengths[source] /= total;
    }
}

/* Each source's cross-spectrum between two microphones, less the mean over the sources. */
static void get_crosses(const Job *job, gsize bin, guint a, guint b, float complex *crosses)
{
    const guint n = job->bins->n_sources;
    float complex mean = 0;
    for (guint source = 0; source < n; source++) {
        const float complex *direction = get_direction(job, bin, source);
        crosses[source] = direction[a] * conjf(direction[b]);
        mean += crosses[source] * (1.0F / (float)n);
    }
    for (guint source = 0; source < n; source++)
        crosses[source] -= mean;
}

/* A microphone of the opposite polarity turns all of the peaks over. */
static void pick_peaks(const Job *job, const float *correlation, Pair *pair)
{
    float extreme = 0;
    for (gsize delay = 0; delay < job->period; delay++)
        extreme = fabsf(correlation[delay]) > fabsf(extreme) ? correlation[delay] : extreme;

    for (gsize delay = 0; delay < job->period; delay++) {
        const float height = extreme * correlation[delay];
        if (height <= pair->strengths[job->n_delays - 1] ||
            height < extreme * correlation[(delay + 1) % job->period] ||
            height <= extreme * correlation[(delay + job->period - 1) % job->period])
            continue;
        guint place = job->n_delays - 1;
        for (; place > 0 && pair->strengths[place - 1] < height; place--) {
            pair->strengths[place] = pair->strengths[place - 1];
            pair->delays[place] = pair->delays[place - 1];
        }
        pair->strengths[place] = height;
        pair->delays[place] = delay;
    }
}

/* The sources' cross-correlations are summed, so their order does not matter, and each leaves a
 * peak at its own delay. */
static void find_delays(gpointer data, gsize index, guint worker)
{
    Job *job = data;
    const EcBins *bins = job->bins;
    Pair *pair = &job->pairs[index];
    float *correlation = effcode_matrix_row(job->scratch, worker);
    float complex *spectrum = (float complex *)(correlation + job->period);

    memset(spectrum, 0, (job->period + 2) * sizeof(float));
    for (gsize bin = 0; bin < bins->n_bins; bin++) {
        for (guint source = 0; source < bins->n_sources; source++) {
            const float complex *direction = get_direction(job, bin, source);
            spectrum[bin] += direction[pair->mics[0]] * conjf(direction[pair->mics[1]]);
        }
    }
    ec_fft_inverse(ec_fft_get(job->period), (float *)spectrum, correlation);
    pick_peaks(job, correlation, pair);
}

/* The pair with the clearest peaks gets traits of about unit length. */
static void scale_strengths(Job *job)
{
    float largest = 1e-30F;
    for (guint p = 0; p < job->n_pairs; p++) {
        float sum = 0;
        for (guint d = 0; d < job->n_delays; d++)
            sum += job->pairs[p].strengths[d];
        largest = fmaxf(largest, sum);
    }
    for (guint p = 0; p < job->n_pairs; p++) {
        for (guint d = 0; d < job->n_delays; d++)
            job->pairs[p].strengths[d] = sqrtf(job->pairs[p].strengths[d] / largest);
    }
}

/* The level at each microphone, and the agreement with each delay. */
static void describe_place(const Job *job, gsize bin)
{
    const EcBins *bins = job->bins;
    const gsize stride = job->traits.rows.stride;
    float *trait =
        effcode_matrix_row(job->traits.rows, bin * bins->n_sources) + job->traits.n_timing;
    float complex crosses[EFFCODE_MAX_CHANNELS];

    for (guint mic = 0; mic < bins->n_mics; mic++, trait++) {
        get_crosses(job, bin, mic, mic, crosses);
        for (guint source = 0; source < bins->n_sources; source++)
            trait[source * stride] = LEVEL_WEIGHT * crealf(crosses[source]);
    }
    for (const Pair *pair = job->pairs; pair < job->pairs + job->n_pairs; pair++) {
        get_crosses(job, bin, pair->mics[0], pair->mics[1], crosses);
        for (guint d = 0; d < job->n_delays; d++, trait += 2) {
            const float complex turn =
                pair->strengths[d] * job->turns[bin * pair->delays[d] % job->period];
            for (guint source = 0; source < bins->n_sources; source++) {
                trait[source * stride] = crealf(crosses[source] * turn);
                trait[source * stride + 1] = cimagf(crosses[source] * turn);
            }
        }
    }
}

static void describe_tile(gpointer data, gsize tile, guint worker)
{
    const Job *job = data;
    const EcBins *bins = job->bins;
    const gsize first = tile * EC_BINS * bins->n_sources;
    memset(effcode_matrix_row(job->traits.rows, first), 0,
           EC_BINS * bins->n_sources * job->traits.rows.stride * sizeof(float));
    ec_variance_kernels()->describe_timing(
        effcode_matrix_columns(bins->power, tile * EC_BINS, EC_BINS), job->strengths + first,
        bins->amplitude_weight,
        effcode_matrix_rows(job->traits.rows, first, EC_BINS * bins->n_sources),
        effcode_matrix_row(job->scratch, worker));
    for (gsize bin = tile * EC_BINS; bin < (tile + 1) * EC_BINS; bin++)
        describe_place(job, bin);
}

EcTraits ec_traits_new(EcBins *bins)
{
    const gsize n_rows = bins->n_bins * bins->n_sources;
    Job job = {.bins = bins,
               .n_delays = MIN(bins->n_sources, MAX_DELAYS),
               .period = ec_fft_good_size(2 * OVERSAMPLING * bins->n_bins)};
    choose_pairs(&job);
    g_auto(EffcodeMatrix) directions = effcode_matrix_new(1, 2 * n_rows * bins->n_mics);
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(
        ec_workers_count(bins->workers), MAX(2 * job.period + 2, 2 * bins->power.rows * EC_BINS));
    g_autofree float *strengths = g_new(float, n_rows);
    g_autofree float complex *turns = g_new(float complex, job.period);
    job.directions = directions;
    job.scratch = scratch;
    job.strengths = strengths;
    job.turns = turns;
    job.traits.n_timing = ec_round_up(2 * bins->n_frames, EC_ROW_STEP);
    job.traits.n_place = ec_round_up(bins->n_mics + 2 * job.n_pairs * job.n_delays, EC_ROW_STEP);
    job.traits.rows = ec_matrix_reserve(n_rows, job.traits.n_timing + job.traits.n_place);

    const double complex step = cexp(2 * G_PI * I / (double)job.period);
    double complex turn = 1;
    for (gsize i = 0; i < job.period; i++, turn *= step)
        turns[i] = (float complex)turn;

    ec_bins_describe(bins);
    equalise_mics(&job, bins);
    ec_workers_run(bins->workers, find_directions, &job, bins->n_bins / EC_BINS);
    ec_workers_run(bins->workers, find_delays, &job, job.n_pairs);
    scale_strengths(&job);
    ec_workers_run(bins->workers, describe_tile, &job, bins->n_bins / EC_BINS);
    return job.traits;
}
