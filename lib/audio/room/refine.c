#include "audio/room/refine.h"

#include <math.h>
#include <string.h>

#include "audio/room/fit.h"
#include "core/pages.h"
#include "kernels/signal.h"

/* The floor under a source's variance, as a share of all outputs' level. It starts high, where the
 * fit is well conditioned, and falls each round. */
#define FIRST_FLOOR 0.01F
#define FLOOR_DECAY 0.6F
#define LAST_FLOOR 1e-4F

/* A band is done when a round moves under this share of the sound. */
#define TOLERANCE 3e-6F

/* The lowest band holds much of a voice's energy, and the microphones differ least there, so it is
 * the slowest to settle. It gets this many times the rounds, and this share of the tolerance. */
#define BASS_ROUNDS 2
#define BASS_TOLERANCE 0.1F

static void conclude(const EcFit *self)
{
    const EcRefinement *how = self->job->how;
    const guint n_outputs = self->band.n_outputs;

    ec_contrast_add(&self->job->result->contrast, self->index, &self->band);
    for (guint n = 0; n < n_outputs; n++) {
        float own = 0;
        float all = EC_FIT_TINY;
        for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
            const float level = effcode_matrix_row(self->band.levels, n)[slice];
            own += level * ec_fit_curvatures(self, n, n)[slice];
            for (guint k = 0; k < n_outputs; k++) {
                const float curvature = ec_fit_curvatures(self, n, k)[slice];
                all += level * curvature;
                if (how->certainty.data != NULL) {
                    float *certainty = ec_fit_certainty(self, slice, n, k);
                    *certainty =
                        fmaxf(*certainty, how->retention * (*certainty + how->novelty * curvature));
                }
            }
        }
        /* A share, even where a scene of a few frames has made the sums meaningless. */
        effcode_matrix_row(self->job->result->leaks, n)[self->index] =
            fminf(fmaxf(own / all, 0), 1);
    }
}

static EcFit fit_new(const EcFitJob *job, const EcScene *scene, guint n_outputs)
{
    const gsize n_pairs = (gsize)n_outputs * n_outputs;
    EcFit self = {.job = job, .band = ec_band_new(scene, n_outputs)};
    self.n_intervals = self.band.n_bins / EC_KNOT_SPACING;
    self.n_knots = self.n_intervals + EC_SPLINE_TAPS - 1;
    self.recent = effcode_matrix_new(EC_BAND_SLICES, scene->n_frames);
    self.weights = effcode_matrix_new(self.band.power.rows, scene->n_frames);
    self.curvatures = effcode_matrix_new(n_pairs, EC_BAND_SLICES);
    self.shapes = effcode_matrix_new(n_outputs, self.n_knots);
    self.gradients = effcode_matrix_new(n_pairs, 2 * self.n_knots);
    self.directions = effcode_matrix_new(n_pairs, 2 * self.n_knots);
    self.moved = effcode_matrix_new(n_pairs, 2 * self.n_knots);
    self.leaks = effcode_matrix_new(n_outputs, 2 * self.band.n_bins);
    self.scratch = effcode_matrix_new(EC_FIT_SCRATCH_ROWS, 2 * self.band.n_bins);
    self.points = effcode_matrix_new(n_pairs + n_outputs,
                                     2 * EC_BAND_HOPS * scene->hop / EC_RESPONSE_SPACING);
    return self;
}

static void fit_clear(EcFit *self)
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
    const EcFitJob *job = data;
    EcFit *self = &job->fits[worker];
    const EcBand *band = &self->band;
    const EcScene *scene = job->scene;
    /* The ear minds a quiet band more than its energy says: the tolerance goes by its amplitude. */
    const float enough = TOLERANCE * (float)scene->samples.columns / (float)scene->n_frames *
                         sqrtf(scene->energies.data[index]) * (index == 0 ? BASS_TOLERANCE : 1);
    const guint most_rounds = job->how->most_rounds * (index == 0 ? BASS_ROUNDS : 1);
    float floor = FIRST_FLOOR;

    if (self->job == NULL)
        *self = fit_new(job, scene, job->result->leaks.rows);
    self->index = index;
    memset(self->slopes, 0, sizeof self->slopes);
    memset(self->moved.data, 0, self->moved.rows * self->moved.stride * sizeof(float));
    ec_band_filter(band, index, job->responses);
    ec_band_analyse(band);
    ec_contrast_add(job->first_contrast, index, band);
    ec_fit_find_recent_power(self);
    for (guint round = 0; round < most_rounds; round++) {
        ec_fit_weigh(self, floor);
        const float energy = ec_fit_descend(self, round);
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
    EcSpline spline = {.spacing = EC_KNOT_SPACING};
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
static float get_mic_gain(const EcFitJob *job, gsize row)
{
    const EcScene *scene = job->scene;
    return sqrtf(scene->mic_powers[ec_fit_mic(job->how, row / scene->samples.rows)] + EC_FIT_TINY);
}

static void start_response(gpointer data, gsize row, G_GNUC_UNUSED guint worker)
{
    const EcFitJob *job = data;
    float *response = effcode_matrix_row(job->responses, row);
    ec_signal_kernels()->mix(response, &(EcMixTerm){response, 1 / get_mic_gain(job, row)}, 1,
                             job->responses.columns);
    effcode_matrix_copy(effcode_matrix_rows(job->refined_responses, row, 1),
                        effcode_matrix_rows(job->responses, row, 1));
}

static void finish_response(gpointer data, gsize row, G_GNUC_UNUSED guint worker)
{
    const EcFitJob *job = data;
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
    g_autofree EcFit *fits = g_new0(EcFit, n_workers);
    EcRefined result = {.contrast = ec_contrast_new(scene, filters->n_outputs),
                        .leaks = effcode_matrix_new(filters->n_outputs, scene->n_bands)};
    EcFitJob job = {scene, how, make_spline(), responses, refined, &result, &first_contrast, fits};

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
