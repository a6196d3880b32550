#include "audio/room/scene.h"

#include <math.h>
#include <string.h>

#include "core/pages.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "transform/fft.h"
#include "transform/window.h"

/* Hz. Frames are then 64 ms apart: fine enough for syllables, and slices for harmonics. */
#define HOP_WIDTH 7.8125

/* Seconds of zeros that keep a filter's ringing from wrapping round. */
#define PADDING 0.25

/* Seconds at the start, where the filters lack the past that they need. */
#define SETTLING_TIME 0.2

/* The spectrum ends where this share of the energy is left, and at the end of hearing. */
#define NEGLIGIBLE 3e-5
#define HIGHEST_FREQUENCY 20000.0

/* Nothing is heard 200 dB under full scale, nor in a frame 60 dB under the mean. */
#define SILENCE 1e-20
#define PAUSE 1e-6

static gsize count_hops(guint rate)
{
    return ec_fft_near_size(rate / 2.0 / HOP_WIDTH, EC_BAND_HOPS);
}

double ec_scene_band_width(guint rate)
{
    return EC_BAND_HOPS * (rate / 2.0) / (double)count_hops(rate);
}

gsize ec_scene_count_bands(guint rate)
{
    return (count_hops(rate) + EC_BAND_HOPS - 1) / EC_BAND_HOPS;
}

typedef struct {
    EcScene *scene;
    EffcodeMatrix signals;  /* [workers, size] */
    EffcodeMatrix energies; /* [n_mics, all bands] */
} Transform;

static void transform_mic(gpointer job, gsize mic, guint worker)
{
    const Transform *transform = job;
    const EcScene *self = transform->scene;
    const gsize band_floats = 2 * EC_BAND_HOPS * self->hop;
    const EcMixTerm term = {effcode_matrix_row(self->samples, mic),
                            self->gain / sqrtf((float)(self->size * self->n_frames))};
    float *signal = effcode_matrix_row(transform->signals, worker);
    float *spectrum = effcode_matrix_row(self->spectra, mic) + 2 * self->hop;
    const gsize n = self->samples.columns;

    ec_signal_kernels()->mix(signal, &term, 1, n);
    memset(signal + n, 0, (self->size - n) * sizeof(float));
    memset(spectrum - 2 * self->hop, 0, 2 * self->hop * sizeof(float));
    memset(spectrum + self->size, 0,
           (self->spectra.columns - 2 * self->hop - self->size) * sizeof(float));
    ec_fft_forward(ec_fft_get(self->size), signal, spectrum);
    for (gsize band = 0; band < transform->energies.columns; band++, spectrum += band_floats)
        effcode_matrix_row(transform->energies, mic)[band] =
            ec_row_kernels()->dot(spectrum, spectrum, band_floats);
}

/* Sets `mic_powers`, `energies` and `n_bands`. */
static void find_bandwidth(EcScene *self, EffcodeMatrix by_mic)
{
    float *energies = self->energies.data;
    double total = 0;
    for (gsize mic = 0; mic < by_mic.rows; mic++) {
        for (gsize band = 0; band < by_mic.columns; band++) {
            energies[band] += effcode_matrix_row(by_mic, mic)[band];
            self->mic_powers[mic] += effcode_matrix_row(by_mic, mic)[band];
        }
        total += self->mic_powers[mic];
    }
    for (gsize mic = 0; mic < by_mic.rows; mic++)
        self->mic_powers[mic] *= (float)((double)by_mic.rows / total);
    for (gsize band = 0; band < by_mic.columns; band++)
        energies[band] /= (float)total;

    self->n_bands =
        MIN(by_mic.columns, (gsize)ceil(HIGHEST_FREQUENCY / ec_scene_band_width(self->rate)));
    for (double left = energies[self->n_bands - 1]; left < NEGLIGIBLE && self->n_bands > 1;)
        left += energies[--self->n_bands - 1];
}

static void measure_frame(gpointer job, gsize t, G_GNUC_UNUSED guint worker)
{
    const EcScene *self = job;
    const gsize first = t * ec_scene_frame_step(self);
    for (gsize mic = 0; mic < self->samples.rows && first < self->samples.columns; mic++) {
        const gsize n = MIN(ec_scene_frame_step(self), self->samples.columns - first);
        const EcLevel level =
            ec_signal_kernels()->measure(effcode_matrix_row(self->samples, mic) + first, n);
        self->heard.data[t] += (float)(level.mean_square * (double)n);
    }
}

/* Sets `gain`, `heard` and `seconds`. Returns FALSE for silence. */
static gboolean find_sound(EcScene *self)
{
    const gsize step = ec_scene_frame_step(self);
    const gsize first = MIN((gsize)(SETTLING_TIME * self->rate), self->samples.columns / 8);
    double power = 0;

    ec_workers_run(self->workers, measure_frame, self, self->n_frames);
    for (gsize t = 0; t < self->n_frames; t++)
        power += self->heard.data[t] / (double)self->samples.columns;
    for (gsize t = 0; t < self->n_frames; t++) {
        const gboolean sounds = self->heard.data[t] > PAUSE * power * (double)step;
        self->heard.data[t] = sounds && t * step >= first ? 1 : 0;
        self->seconds += sounds ? (double)step / self->rate : 0;
    }
    self->gain = (float)sqrt((double)self->samples.rows / power);
    return power > SILENCE;
}

/* The cubic through four points. */
static EcSpline make_interpolator(void)
{
    EcSpline spline = {.spacing = EC_RESPONSE_SPACING};
    for (gsize bin = 0; bin < spline.spacing; bin++) {
        const float u = (float)bin / (float)spline.spacing;
        const float weights[] = {-u * (u - 1) * (u - 2) / 6, (u + 1) * (u - 1) * (u - 2) / 2,
                                 -(u + 1) * u * (u - 2) / 2, (u + 1) * u * (u - 1) / 6};
        ec_spline_set_weights(&spline, bin, weights);
    }
    return spline;
}

EcScene *ec_scene_new_if_louder(EffcodeMatrix samples, guint rate, double least_power,
                                EcWorkers *workers)
{
    const gsize n_hops = count_hops(rate);
    const double least_hop = ((double)samples.columns + PADDING * rate) / (double)(2 * n_hops);
    g_autoptr(EcScene) self = g_new(EcScene, 1);
    *self = (EcScene){.rate = rate,
                      .samples = samples,
                      .workers = workers,
                      .hop = 8 * ec_fft_good_size((gsize)ceil(least_hop / 8)),
                      .interpolator = make_interpolator()};
    self->n_frames = 2 * self->hop;
    self->size = n_hops * self->n_frames;
    self->heard = effcode_matrix_new(1, self->n_frames);
    if (!find_sound(self) || ec_scene_get_power(self) < least_power)
        return NULL;

    const gsize n_bands = ec_scene_count_bands(rate);
    g_auto(EffcodeMatrix) signals = ec_matrix_reserve(ec_workers_count(workers), self->size);
    g_auto(EffcodeMatrix) by_mic = effcode_matrix_new(samples.rows, n_bands);
    self->spectra = ec_matrix_reserve(samples.rows, 2 * (n_bands * EC_BAND_HOPS + 2) * self->hop);
    self->window = ec_sine_window_new(self->n_frames, 2, 1);
    self->energies = effcode_matrix_new(1, n_bands);
    ec_workers_run(workers, transform_mic, &(Transform){self, signals, by_mic}, samples.rows);
    find_bandwidth(self, by_mic);
    return g_steal_pointer(&self);
}

EcScene *ec_scene_new(EffcodeMatrix samples, guint rate, EcWorkers *workers)
{
    return ec_scene_new_if_louder(samples, rate, 0, workers);
}

void ec_scene_free(EcScene *self)
{
    effcode_matrix_clear(&self->spectra);
    effcode_matrix_clear(&self->window);
    effcode_matrix_clear(&self->heard);
    effcode_matrix_clear(&self->energies);
    g_free(self);
}

/* Responses */

typedef struct {
    const EcScene *scene;
    const EcFilterBank *filters;
    EffcodeMatrix responses;
    EffcodeMatrix scratch; /* [workers, taps and then their spectrum] */
    gsize period;
} Conversion;

static float *get_zero_hz(const Conversion *conversion, gsize row)
{
    return effcode_matrix_row(conversion->responses, row) +
           2 * (conversion->scene->hop / EC_RESPONSE_SPACING + 1);
}

static void transform_taps(gpointer job, gsize row, guint worker)
{
    const Conversion *conversion = job;
    float *taps = effcode_matrix_row(conversion->scratch, worker);
    float *spectrum = taps + conversion->period;
    float *response = get_zero_hz(conversion, row);

    ec_filter_bank_wrap(conversion->filters, row, taps, conversion->period);
    ec_fft_forward(ec_fft_get(conversion->period), taps, spectrum);
    memset(effcode_matrix_row(conversion->responses, row), 0,
           conversion->responses.stride * sizeof(float));
    memcpy(response, spectrum, (conversion->period + 2) * sizeof(float));
    /* The mirror images that interpolation needs at both ends. */
    response[-2] = response[2];
    response[-1] = -response[3];
    response[conversion->period + 2] = response[conversion->period - 2];
    response[conversion->period + 3] = -response[conversion->period - 1];
}

static void transform_response(gpointer job, gsize row, guint worker)
{
    const Conversion *conversion = job;
    float *taps = effcode_matrix_row(conversion->scratch, worker);
    float *spectrum = taps + conversion->period;

    memcpy(spectrum, get_zero_hz(conversion, row), (conversion->period + 2) * sizeof(float));
    ec_fft_inverse(ec_fft_get(conversion->period), spectrum, taps);
    ec_filter_bank_unwrap(conversion->filters, row, taps, conversion->period);
    ec_filter_bank_taper(conversion->filters, row, 1 / (float)conversion->period);
}

static void convert(const EcScene *self, EcTask task, const EcFilterBank *filters,
                    EffcodeMatrix responses)
{
    const gsize period = self->size / EC_RESPONSE_SPACING;
    g_auto(EffcodeMatrix) scratch =
        ec_matrix_reserve(ec_workers_count(self->workers), 2 * period + 2);
    ec_workers_run(self->workers, task, &(Conversion){self, filters, responses, scratch, period},
                   responses.rows);
}

EffcodeMatrix ec_scene_get_responses(const EcScene *self, const EcFilterBank *filters)
{
    const EffcodeMatrix responses = ec_matrix_reserve(
        filters->taps.rows, self->spectra.columns / EC_RESPONSE_SPACING + 2 * EC_SPLINE_TAPS);
    convert(self, transform_taps, filters, responses);
    return responses;
}

EcFilterBank *ec_scene_make_filters(const EcScene *self, EffcodeMatrix responses, gsize reach)
{
    const guint n_mics = self->samples.rows;
    reach = MIN(reach, self->size / EC_RESPONSE_SPACING / 2);
    EcFilterBank *filters =
        ec_filter_bank_reserve(responses.rows / n_mics, n_mics, 2 * reach, reach);
    convert(self, transform_response, filters, responses);
    return filters;
}
