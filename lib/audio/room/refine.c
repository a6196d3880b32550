#include "audio/room/refine.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#include <effcode/audio-stream.h>

#include "core/pages.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "kernels/variance.h"

/* Bins between knots. So a longer scene gets longer filters: a sixteenth of its length. */
#define KNOT_SPACING 16
#define POINTS_PER_KNOT (KNOT_SPACING / EC_RESPONSE_SPACING)

/* A source's variance is its own power nearby, plus these shares: of its level times its activity
 * over the band; of all outputs' recent power, as that much leaks; and of all outputs' level. The
 * last starts high, where the fit is well conditioned, and falls each round. */
#define BAND_SHARE 0.05F
#define LEAK_SHARE 0.01F
#define FIRST_FLOOR 0.01F
#define FLOOR_DECAY 0.6F
#define LAST_FLOOR 1e-4F

/* The power of the variance by which frames are divided. A source is a little less sparse than its
 * estimate; the background is taken to be steady. */
#define SPARSENESS 0.85F

/* What is left of the recent power after a frame: about a room's reverberation. */
#define RECENT_DECAY 0.8F

/* Where one source sounds alone, either output predicts the other. This price on a leak's gain
 * keeps the weaker from taking the stronger's sound. */
#define DAMPING 0.1F

/* A band is done when a round moves under this share of the sound. */
#define TOLERANCE 3e-6F

/* The preconditioner follows the fine shape of each spectrum, which changes slowly, down to this
 * share of its mean. */
#define LEAST_SHAPE 0.01F
#define ROUNDS_PER_SHAPE 3

#define MOST_MOMENTUM 2
#define TINY 1e-20F

typedef struct {
    const EcScene *scene;
    const EcRefinement *how;
    EcSpline spline;
    EffcodeMatrix responses;
    EffcodeMatrix refined_responses;
    const EcRefined *result;
    const EcContrast *first_contrast;
    struct Fit *fits; /* one for each worker, made when it starts */
} Job;

/* The fit of one band. A pair (n, k) is the leak from output k into output n, in row n * n_outputs
 * + k of each matrix that has pairs. */
typedef struct Fit {
    const Job *job;
    EcBand band;
    gsize index;
    gsize n_intervals;
    gsize n_knots;

    EffcodeMatrix recent;     /* [EC_BAND_SLICES, n_frames] */
    EffcodeMatrix weights;    /* [n_outputs * EC_BAND_SLICES, n_frames] */
    EffcodeMatrix curvatures; /* [pairs, EC_BAND_SLICES]: the weighted power of output k */
    EffcodeMatrix shapes;     /* [n_outputs, n_knots]: a knot's part in its slice's power */
    EffcodeMatrix gradients;  /* [pairs, n_knots][re, im], preconditioned */
    EffcodeMatrix directions; /* the same shape */
    EffcodeMatrix moved;      /* the sum of the steps so far */
    EffcodeMatrix leaks;      /* [n_outputs, n_bins][re, im]: what the directions take out */
    EffcodeMatrix scratch;    /* [N_SCRATCH_ROWS, n_bins][re, im] */
    EffcodeMatrix points;     /* [2 * n_outputs + pairs, points][re, im] */
    float slopes[EFFCODE_MAX_CHANNELS]; /* each output's last gradient, times its preconditioned */
    float steps[EFFCODE_MAX_CHANNELS];
} Fit;

enum {
    SCORE,
    FRAMES,
    KNOTS,
    N_SCRATCH_ROWS
};

static float complex *get_knots(const Fit *self, EffcodeMatrix pairs, guint n, guint k)
{
    return (float complex *)effcode_matrix_row(pairs, (gsize)n * self->band.n_outputs + k);
}

static float *get_curvatures(const Fit *self, guint n, guint k)
{
    return effcode_matrix_row(self->curvatures, (gsize)n * self->band.n_outputs + k);
}

static float *get_certainty(const Fit *self, gsize slice, guint n, guint k)
{
    return effcode_matrix_row(self->job->how->certainty, self->index * EC_BAND_SLICES + slice) +
           n * self->band.n_outputs + k;
}

/* The first knot that is nearer to this slice than to the one before. */
static gsize first_knot(const Fit *self, gsize slice)
{
    if (slice == 0 || slice == EC_BAND_SLICES)
        return slice == 0 ? 0 : self->n_knots;
    return ((2 * slice + 1) * self->band.scene->hop / 2 + KNOT_SPACING - 1) / KNOT_SPACING + 1;
}

static float real_dot(float complex a, float complex b)
{
    return crealf(a) * crealf(b) + cimagf(a) * cimagf(b);
}

/* The source model */

static void find_recent_power(const Fit *self)
{
    const EcBand *band = &self->band;
    memset(self->recent.data, 0, self->recent.rows * self->recent.stride * sizeof(float));
    for (gsize row = 0; row < band->power.rows; row++)
        ec_row_kernels()->add_scaled(effcode_matrix_row(self->recent, row % EC_BAND_SLICES),
                                     effcode_matrix_row(band->power, row),
                                     LEAK_SHARE * (1 - RECENT_DECAY), self->recent.columns);
    for (gsize t = 1; t < self->recent.columns; t++) {
        for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
            float *recent = effcode_matrix_row(self->recent, slice);
            recent[t] += RECENT_DECAY * recent[t - 1];
        }
    }
}

static void weigh_frames(const Fit *self, guint n, float floor)
{
    const EcBand *band = &self->band;
    const gsize n_frames = band->scene->n_frames;
    const float *levels = effcode_matrix_row(band->levels, n);
    float *activity = effcode_matrix_row(self->scratch, FRAMES);

    memset(activity, 0, n_frames * sizeof(float));
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++)
        ec_row_kernels()->add_scaled(activity, ec_band_row(band->power, n, slice),
                                     BAND_SHARE / EC_BAND_SLICES / (levels[slice] + TINY),
                                     n_frames);
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        float all_levels = TINY;
        for (guint k = 0; k < band->n_outputs; k++)
            all_levels += effcode_matrix_row(band->levels, k)[slice];
        const EcSliceVariance variance = {
            .power = {ec_band_row(band->power, n, slice > 0 ? slice - 1 : slice),
                      ec_band_row(band->power, n, slice),
                      ec_band_row(band->power, n, MIN(slice + 1, EC_BAND_SLICES - 1))},
            .activity = activity,
            .leak = effcode_matrix_row(self->recent, slice),
            .heard = band->scene->heard.data,
            .level = levels[slice] + 1e-6F * all_levels,
            .floor = floor * all_levels,
            .exponent = n < self->job->how->n_sources ? SPARSENESS : 0,
        };
        float *weights = ec_band_row(self->weights, n, slice);
        ec_variance_kernels()->weigh(weights, &variance, n_frames);
        for (guint k = 0; k < band->n_outputs; k++)
            get_curvatures(self, n, k)[slice] =
                ec_row_kernels()->dot(weights, ec_band_row(band->power, k, slice), n_frames);
    }
}

/* Conjugate gradients */

static void find_shape(const Fit *self, guint k)
{
    const EcBand *band = &self->band;
    const float *spectrum = effcode_matrix_row(band->spectra, k);
    const float *power = effcode_matrix_row(self->scratch, KNOTS);
    const float flat = (float)KNOT_SPACING / (float)band->scene->hop;

    ec_spline_kernels()->correlate(&self->job->spline, effcode_matrix_row(self->scratch, KNOTS),
                                   spectrum, spectrum, self->n_intervals);
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        const float scale = 1 / (effcode_matrix_row(band->levels, k)[slice] + TINY);
        for (gsize i = first_knot(self, slice); i < first_knot(self, slice + 1); i++)
            effcode_matrix_row(self->shapes, k)[i] = power[2 * i] * scale + LEAST_SHAPE * flat;
    }
}

/* The weighted frames of output n, back in the spectrum: the gradient of its weighted power. */
static const float *find_score(const Fit *self, guint n)
{
    const EcBand *band = &self->band;
    float *score = effcode_matrix_row(self->scratch, SCORE);
    float *frames = effcode_matrix_row(self->scratch, FRAMES);

    memset(score, 0, 2 * band->n_bins * sizeof(float));
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        ec_row_kernels()->scale_pairs(frames, ec_band_row(band->frames, n, slice),
                                      ec_band_row(self->weights, n, slice), band->scene->n_frames);
        ec_band_add_frames(band, frames, slice, score);
    }
    return score;
}

/* What a knot of the pair costs per squared gain, apart from the frames: the damping, and how sure
 * earlier scenes were. */
static float get_prior(const Fit *self, gsize slice, guint n, guint k)
{
    if (self->job->how->certainty.data == NULL)
        return 0;
    return *get_certainty(self, slice, n, k) * KNOT_SPACING / (float)self->band.scene->hop;
}

static float get_damping(const Fit *self, gsize slice, guint n, gsize knot)
{
    return DAMPING * get_curvatures(self, n, n)[slice] * effcode_matrix_row(self->shapes, n)[knot];
}

/* Products of the gradient: with its preconditioned self, the last such, and the last direction. */
typedef struct {
    float slope;
    float with_last;
    float with_direction;
} Products;

static void precondition(const Fit *self, guint n, guint k, const float complex *gradient,
                         Products *products)
{
    float complex *scaled = get_knots(self, self->gradients, n, k);
    const float complex *direction = get_knots(self, self->directions, n, k);
    const float complex *moved = get_knots(self, self->moved, n, k);
    const float *shape = effcode_matrix_row(self->shapes, k);

    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        const float prior = get_prior(self, slice, n, k);
        const float curvature = get_curvatures(self, n, k)[slice];
        for (gsize i = first_knot(self, slice); i < first_knot(self, slice + 1); i++) {
            const float complex g = gradient[i] - prior * moved[i];
            products->with_last += real_dot(g, scaled[i]);
            products->with_direction += real_dot(g, direction[i]);
            scaled[i] =
                g * (1 / (curvature * shape[i] + get_damping(self, slice, n, i) + prior + TINY));
            products->slope += real_dot(g, scaled[i]);
        }
    }
}

/* Sets the directions of output n's leaks, by Polak and Ribiere's rule. Returns their slope. */
static float choose_directions(Fit *self, guint n)
{
    const EcBand *band = &self->band;
    const float *score = find_score(self, n);
    float *gradient = effcode_matrix_row(self->scratch, KNOTS);
    Products products = {0};

    for (guint k = 0; k < band->n_outputs; k++) {
        if (k == n)
            continue;
        ec_spline_kernels()->correlate(&self->job->spline, gradient, score,
                                       effcode_matrix_row(band->spectra, k), self->n_intervals);
        precondition(self, n, k, (const float complex *)gradient, &products);
    }
    const float momentum =
        self->slopes[n] > 0
            ? CLAMP((products.slope - products.with_last) / self->slopes[n], 0, MOST_MOMENTUM)
            : 0;
    for (guint k = 0; k < band->n_outputs; k++) {
        float *direction = (float *)get_knots(self, self->directions, n, k);
        const EcMixTerm terms[] = {{(float *)get_knots(self, self->gradients, n, k), 1},
                                   {direction, momentum}};
        ec_signal_kernels()->mix(direction, terms, 2, 2 * self->n_knots);
    }
    self->slopes[n] = products.slope;
    return products.slope + momentum * products.with_direction;
}

/* Sets output n's row of `leaks`. Returns the curvature along its directions. */
static float follow_directions(const Fit *self, guint n)
{
    const EcBand *band = &self->band;
    const gsize n_frames = band->scene->n_frames;
    float *leak = effcode_matrix_row(self->leaks, n);
    float *frames = effcode_matrix_row(self->scratch, FRAMES);
    float *power = effcode_matrix_row(self->scratch, SCORE);
    float curvature = TINY;

    memset(leak, 0, 2 * band->n_bins * sizeof(float));
    for (guint k = 0; k < band->n_outputs; k++) {
        const float complex *direction = get_knots(self, self->directions, n, k);
        if (k == n)
            continue;
        ec_spline_kernels()->filter(&self->job->spline, leak, effcode_matrix_row(band->spectra, k),
                                    (const float *)direction, self->n_intervals);
        for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
            const float prior = get_prior(self, slice, n, k);
            for (gsize i = first_knot(self, slice); i < first_knot(self, slice + 1); i++)
                curvature +=
                    (get_damping(self, slice, n, i) + prior) * real_dot(direction[i], direction[i]);
        }
    }
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        ec_band_to_frames(band, leak, slice, frames);
        ec_row_kernels()->power(power, frames, n_frames);
        curvature += ec_row_kernels()->dot(power, ec_band_row(self->weights, n, slice), n_frames);
    }
    return curvature;
}

/* Steps */

static guint get_mic(const EcRefinement *how, guint output)
{
    return how->mics[output < how->n_sources ? output : 0];
}

/* The spline's values, times `gain`, at the points of the responses that are this band's own. */
static void sample_spline(const Fit *self, const float complex *knots, float gain, gsize row)
{
    const gsize first = self->band.scene->hop / EC_RESPONSE_SPACING;
    float complex *points = (float complex *)effcode_matrix_row(self->points, row);
    for (gsize i = 0; i < self->points.columns / 2; i++) {
        const float complex *near = knots + (first + i) / POINTS_PER_KNOT;
        points[i] = (first + i) % POINTS_PER_KNOT == 0
                        ? (near[0] + 4 * near[1] + near[2]) * (gain / 6)
                        : (near[0] + near[3] + 23 * (near[1] + near[2])) * (gain / 48);
    }
}

/* Gives output k what leaked from it into the others. */
static void give_back(const Fit *self, guint k)
{
    const EcBand *band = &self->band;
    float *spectrum = effcode_matrix_row(band->spectra, k);
    float *knots = effcode_matrix_row(self->scratch, KNOTS);
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];

    for (guint n = 0; n < band->n_outputs; n++)
        terms[n] = (EcMixTerm){
            (float *)get_knots(self, self->directions, n, k),
            get_mic(self->job->how, n) == get_mic(self->job->how, k) ? self->steps[n] : 0};
    ec_signal_kernels()->mix(knots, terms, band->n_outputs, 2 * self->n_knots);
    ec_spline_kernels()->filter(&self->job->spline, spectrum, spectrum, knots, self->n_intervals);
    sample_spline(self, (float complex *)knots, 1, (gsize)k * band->n_outputs + k);
}

/* The same step, taken by the responses: the first rows of `points` are a matrix at each point. */
static void move_responses(const Fit *self)
{
    const gsize n_outputs = self->band.n_outputs;
    const gsize n_mics = self->band.scene->spectra.rows;
    const gsize length = self->points.columns;
    const gsize first =
        self->index * length + 2 * (self->band.scene->hop / EC_RESPONSE_SPACING + 1);
    const EffcodeMatrix responses =
        effcode_matrix_columns(self->job->refined_responses, first, length);
    const EffcodeMatrix changes =
        effcode_matrix_rows(self->points, n_outputs * n_outputs, n_outputs);
    EcSpectrumTerm terms[EFFCODE_MAX_CHANNELS];

    for (gsize mic = 0; mic < n_mics; mic++) {
        for (gsize n = 0; n < n_outputs; n++) {
            for (gsize k = 0; k < n_outputs; k++)
                terms[k] = (EcSpectrumTerm){effcode_matrix_row(responses, k * n_mics + mic),
                                            effcode_matrix_row(self->points, n * n_outputs + k)};
            ec_signal_kernels()->multiply_spectra(effcode_matrix_row(changes, n), terms, n_outputs,
                                                  length);
        }
        for (gsize n = 0; n < n_outputs; n++)
            ec_row_kernels()->add_scaled(effcode_matrix_row(responses, n * n_mics + mic),
                                         effcode_matrix_row(changes, n), 1, length);
    }
}

/* Returns the energy that moved. */
static float take_step(const Fit *self)
{
    const EcBand *band = &self->band;
    const EcRowKernels *kernels = ec_row_kernels();
    float energy = 0;

    for (guint n = 0; n < band->n_outputs; n++) {
        const float *leak = effcode_matrix_row(self->leaks, n);
        const float step = self->steps[n];
        give_back(self, n);
        kernels->add_scaled(effcode_matrix_row(band->spectra, n), leak, -step, 2 * band->n_bins);
        energy += step * step * kernels->dot(leak, leak, 2 * band->n_bins);
        for (guint k = 0; k < band->n_outputs; k++) {
            const float complex *direction = get_knots(self, self->directions, n, k);
            if (k == n)
                continue;
            sample_spline(self, direction, -step, (gsize)n * band->n_outputs + k);
            kernels->add_scaled((float *)get_knots(self, self->moved, n, k),
                                (const float *)direction, step, self->moved.stride);
        }
    }
    move_responses(self);
    return energy;
}

/* Bands */

static void conclude(const Fit *self)
{
    const EcRefinement *how = self->job->how;
    const guint n_outputs = self->band.n_outputs;

    ec_contrast_add(&self->job->result->contrast, self->index, &self->band);
    for (guint n = 0; n < n_outputs; n++) {
        float own = 0;
        float all = TINY;
        for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
            const float level = effcode_matrix_row(self->band.levels, n)[slice];
            own += level * get_curvatures(self, n, n)[slice];
            for (guint k = 0; k < n_outputs; k++) {
                const float curvature = get_curvatures(self, n, k)[slice];
                all += level * curvature;
                if (how->certainty.data != NULL) {
                    float *certainty = get_certainty(self, slice, n, k);
                    *certainty =
                        fmaxf(*certainty, how->retention * (*certainty + how->novelty * curvature));
                }
            }
        }
        effcode_matrix_row(self->job->result->leaks, n)[self->index] = own / all;
    }
}

static Fit fit_new(const Job *job, const EcScene *scene, guint n_outputs)
{
    const gsize n_pairs = (gsize)n_outputs * n_outputs;
    Fit self = {.job = job, .band = ec_band_new(scene, n_outputs)};
    self.n_intervals = self.band.n_bins / KNOT_SPACING;
    self.n_knots = self.n_intervals + EC_SPLINE_TAPS - 1;
    self.recent = effcode_matrix_new(EC_BAND_SLICES, scene->n_frames);
    self.weights = effcode_matrix_new(self.band.power.rows, scene->n_frames);
    self.curvatures = effcode_matrix_new(n_pairs, EC_BAND_SLICES);
    self.shapes = effcode_matrix_new(n_outputs, self.n_knots);
    self.gradients = effcode_matrix_new(n_pairs, 2 * self.n_knots);
    self.directions = effcode_matrix_new(n_pairs, 2 * self.n_knots);
    self.moved = effcode_matrix_new(n_pairs, 2 * self.n_knots);
    self.leaks = effcode_matrix_new(n_outputs, 2 * self.band.n_bins);
    self.scratch = effcode_matrix_new(N_SCRATCH_ROWS, 2 * self.band.n_bins);
    self.points = effcode_matrix_new(n_pairs + n_outputs,
                                     2 * EC_BAND_HOPS * scene->hop / EC_RESPONSE_SPACING);
    return self;
}

static void fit_clear(Fit *self)
{
    EffcodeMatrix *const owned[] = {
        &self->recent,     &self->weights, &self->curvatures, &self->shapes,  &self->gradients,
        &self->directions, &self->moved,   &self->leaks,      &self->scratch, &self->points};
    for (gsize i = 0; i < G_N_ELEMENTS(owned); i++)
        effcode_matrix_clear(owned[i]);
    ec_band_clear(&self->band);
}

static void refine_band(gpointer data, gsize index, guint worker)
{
    const Job *job = data;
    Fit *self = &job->fits[worker];
    const EcBand *band = &self->band;
    const EcScene *scene = job->scene;
    /* The ear minds a quiet band more than its energy says: the tolerance goes by its amplitude. */
    const float enough = TOLERANCE * (float)scene->samples.columns / (float)scene->n_frames *
                         sqrtf(scene->energies.data[index]);
    float floor = FIRST_FLOOR;

    if (self->job == NULL)
        *self = fit_new(job, scene, job->result->leaks.rows);
    self->index = index;
    memset(self->slopes, 0, sizeof self->slopes);
    memset(self->moved.data, 0, self->moved.rows * self->moved.stride * sizeof(float));
    ec_band_filter(band, index, job->responses);
    ec_band_analyse(band);
    ec_contrast_add(job->first_contrast, index, band);
    find_recent_power(self);
    for (guint round = 0; round < job->how->most_rounds; round++) {
        for (guint n = 0; n < band->n_outputs; n++) {
            weigh_frames(self, n, floor);
            if (round % ROUNDS_PER_SHAPE == 0)
                find_shape(self, n);
        }
        for (guint n = 0; n < band->n_outputs; n++) {
            const float slope = choose_directions(self, n);
            self->steps[n] = slope / follow_directions(self, n);
        }
        const float energy = take_step(self);
        ec_band_analyse(band);
        if (energy < enough)
            break;
        floor = fmaxf(floor * FLOOR_DECAY, LAST_FLOOR);
    }
    conclude(self);
}

/* The cubic B-spline. */
static EcSpline make_spline(void)
{
    EcSpline spline = {.spacing = KNOT_SPACING};
    for (gsize bin = 0; bin < spline.spacing; bin++) {
        const float u = (float)bin / (float)spline.spacing;
        const float v = 1 - u;
        const float weights[] = {v * v * v / 6, 2.0F / 3 - u * u * (1 - u / 2),
                                 2.0F / 3 - v * v * (1 - v / 2), u * u * u / 6};
        ec_spline_set_weights(&spline, bin, weights);
    }
    return spline;
}

/* The fit compares the outputs' powers, so their microphones' gains are taken out for it. */
static float get_mic_gain(const Job *job, gsize row)
{
    const EcScene *scene = job->scene;
    return sqrtf(scene->mic_powers[get_mic(job->how, row / scene->samples.rows)] + TINY);
}

static void start_response(gpointer data, gsize row, G_GNUC_UNUSED guint worker)
{
    const Job *job = data;
    float *response = effcode_matrix_row(job->responses, row);
    ec_signal_kernels()->mix(response, &(EcMixTerm){response, 1 / get_mic_gain(job, row)}, 1,
                             job->responses.columns);
    effcode_matrix_copy(effcode_matrix_rows(job->refined_responses, row, 1),
                        effcode_matrix_rows(job->responses, row, 1));
}

static void finish_response(gpointer data, gsize row, G_GNUC_UNUSED guint worker)
{
    const Job *job = data;
    float *response = effcode_matrix_row(job->refined_responses, row);
    ec_signal_kernels()->mix(response, &(EcMixTerm){response, get_mic_gain(job, row)}, 1,
                             job->responses.columns);
}

EcRefined ec_refine(const EcScene *scene, const EcFilterBank *filters, const EcRefinement *how)
{
    const guint n_workers = ec_workers_count(scene->workers);
    g_auto(EffcodeMatrix) responses = ec_scene_get_responses(scene, filters);
    g_auto(EffcodeMatrix) refined = ec_matrix_reserve(responses.rows, responses.columns);
    g_auto(EcContrast) first_contrast = ec_contrast_new(scene, filters->n_outputs);
    g_autofree Fit *fits = g_new0(Fit, n_workers);
    EcRefined result = {.contrast = ec_contrast_new(scene, filters->n_outputs),
                        .leaks = effcode_matrix_new(filters->n_outputs, scene->n_bands)};
    Job job = {scene, how, make_spline(), responses, refined, &result, &first_contrast, fits};

    ec_workers_run(scene->workers, start_response, &job, responses.rows);
    ec_workers_run(scene->workers, refine_band, &job, scene->n_bands);
    ec_workers_run(scene->workers, finish_response, &job, responses.rows);
    for (guint worker = 0; worker < n_workers; worker++)
        fit_clear(&fits[worker]);
    result.gain = ec_contrast_get(&result.contrast, 0, scene->size) -
                  ec_contrast_get(&first_contrast, 0, scene->size);
    result.filters = ec_scene_make_filters(scene, refined, how->reach);
    return result;
}

void ec_refined_clear(EcRefined *self)
{
    g_clear_pointer(&self->filters, ec_filter_bank_unref);
    ec_contrast_clear(&self->contrast);
    effcode_matrix_clear(&self->leaks);
}
