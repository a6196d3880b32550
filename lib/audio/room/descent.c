/* Preconditioned conjugate gradients on the splines of a band's leaks. */
#include "audio/room/fit.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#include "audio/room/bins.h"
#include "kernels/rows.h"
#include "kernels/signal.h"

#define POINTS_PER_KNOT (EC_KNOT_SPACING / EC_RESPONSE_SPACING)

/* Where one source sounds alone, either output predicts the other. This price on a leak's gain
 * keeps the weaker from taking the stronger's sound. */
#define DAMPING 0.1F

/* The preconditioner follows the fine shape of each spectrum, which changes slowly, down to this
 * share of its mean. */
#define LEAST_SHAPE 0.01F
#define ROUNDS_PER_SHAPE 3

#define MOST_MOMENTUM 2

static float complex *get_knots(const EcFit *self, EffcodeMatrix pairs, guint n, guint k)
{
    return (float complex *)effcode_matrix_row(pairs, (gsize)n * self->band.n_outputs + k);
}

/* The first knot that is nearer to this slice than to the one before. */
static gsize first_knot(const EcFit *self, gsize slice)
{
    if (slice == 0 || slice == EC_BAND_SLICES)
        return slice == 0 ? 0 : self->n_knots;
    return ((2 * slice + 1) * self->band.scene->hop / 2 + EC_KNOT_SPACING - 1) / EC_KNOT_SPACING +
           1;
}

static float real_dot(float complex a, float complex b)
{
    return crealf(a) * crealf(b) + cimagf(a) * cimagf(b);
}

/* Directions */

static void find_shape(const EcFit *self, guint k)
{
    const EcBand *band = &self->band;
    const float *spectrum = effcode_matrix_row(band->spectra, k);
    const float *power = effcode_matrix_row(self->scratch, EC_FIT_KNOTS);
    const float flat = (float)EC_KNOT_SPACING / (float)band->scene->hop;

    ec_spline_kernels()->correlate(&self->job->spline,
                                   effcode_matrix_row(self->scratch, EC_FIT_KNOTS), spectrum,
                                   spectrum, self->n_intervals);
    for (gsize slice = 0; slice < EC_BAND_SLICES; slice++) {
        const float scale = 1 / (effcode_matrix_row(band->levels, k)[slice] + EC_FIT_TINY);
        for (gsize i = first_knot(self, slice); i < first_knot(self, slice + 1); i++)
            effcode_matrix_row(self->shapes, k)[i] = power[2 * i] * scale + LEAST_SHAPE * flat;
    }
}

/* The weighted frames of output n, back in the spectrum: the gradient of its weighted power. */
static const float *find_score(const EcFit *self, guint n)
{
    const EcBand *band = &self->band;
    float *score = effcode_matrix_row(self->scratch, EC_FIT_SCORE);
    float *frames = effcode_matrix_row(self->scratch, EC_FIT_FRAMES);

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
static float get_prior(const EcFit *self, gsize slice, guint n, guint k)
{
    if (self->job->how->certainty.data == NULL)
        return 0;
    return *ec_fit_certainty(self, slice, n, k) * EC_KNOT_SPACING / (float)self->band.scene->hop;
}

static float get_damping(const EcFit *self, gsize slice, guint n, gsize knot)
{
    return DAMPING * ec_fit_curvatures(self, n, n)[slice] *
           effcode_matrix_row(self->shapes, n)[knot];
}

/* These are left as they are: the outputs start equal there, so chance would part them. */
static gsize count_rumbling_slices(const EcFit *self)
{
    const guint rate = self->band.scene->rate;
    if (self->index > 0 || rate < EC_LEAST_VOICE_RATE)
        return 0;
    return (gsize)lround(EC_LOWEST_VOICE * EC_BAND_HOPS / ec_scene_band_width(rate));
}

/* Products of the gradient: with its preconditioned self, the last such, and the last direction. */
typedef struct {
    float slope;
    float with_last;
    float with_direction;
} Products;

static void precondition(const EcFit *self, guint n, guint k, const float complex *gradient,
                         Products *products)
{
    float complex *scaled = get_knots(self, self->gradients, n, k);
    const float complex *direction = get_knots(self, self->directions, n, k);
    const float complex *moved = get_knots(self, self->moved, n, k);
    const float *shape = effcode_matrix_row(self->shapes, k);
    const gsize first_slice = count_rumbling_slices(self);

    memset(scaled, 0, first_knot(self, first_slice) * sizeof *scaled);
    for (gsize slice = first_slice; slice < EC_BAND_SLICES; slice++) {
        const float prior = get_prior(self, slice, n, k);
        const float curvature = ec_fit_curvatures(self, n, k)[slice];
        for (gsize i = first_knot(self, slice); i < first_knot(self, slice + 1); i++) {
            const float complex g = gradient[i] - prior * moved[i];
            products->with_last += real_dot(g, scaled[i]);
            products->with_direction += real_dot(g, direction[i]);
            scaled[i] =
                g *
                (1 / (curvature * shape[i] + get_damping(self, slice, n, i) + prior + EC_FIT_TINY));
            products->slope += real_dot(g, scaled[i]);
        }
    }
}

/* Sets the directions of output n's leaks, by Polak and Ribiere's rule. Returns their slope. */
static float choose_directions(EcFit *self, guint n)
{
    const EcBand *band = &self->band;
    const float *score = find_score(self, n);
    float *gradient = effcode_matrix_row(self->scratch, EC_FIT_KNOTS);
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
static float follow_directions(const EcFit *self, guint n)
{
    const EcBand *band = &self->band;
    const gsize n_frames = band->scene->n_frames;
    float *leak = effcode_matrix_row(self->leaks, n);
    float *frames = effcode_matrix_row(self->scratch, EC_FIT_FRAMES);
    float *power = effcode_matrix_row(self->scratch, EC_FIT_SCORE);
    float curvature = EC_FIT_TINY;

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

/* The spline's values, times `gain`, at the points of the responses that are this band's own. */
static void sample_spline(const EcFit *self, const float complex *knots, float gain, gsize row)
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
static void give_back(const EcFit *self, guint k)
{
    const EcBand *band = &self->band;
    float *spectrum = effcode_matrix_row(band->spectra, k);
    float *knots = effcode_matrix_row(self->scratch, EC_FIT_KNOTS);
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];

    for (guint n = 0; n < band->n_outputs; n++)
        terms[n] = (EcMixTerm){
            (float *)get_knots(self, self->directions, n, k),
            ec_fit_mic(self->job->how, n) == ec_fit_mic(self->job->how, k) ? self->steps[n] : 0};
    ec_signal_kernels()->mix(knots, terms, band->n_outputs, 2 * self->n_knots);
    ec_spline_kernels()->filter(&self->job->spline, spectrum, spectrum, knots, self->n_intervals);
    sample_spline(self, (float complex *)knots, 1, (gsize)k * band->n_outputs + k);
}

/* The same step, taken by the responses: the first rows of `points` are a matrix at each point. */
static void move_responses(const EcFit *self)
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
static float take_step(const EcFit *self)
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

float ec_fit_descend(EcFit *self, guint round)
{
    for (guint k = 0; k < self->band.n_outputs && round % ROUNDS_PER_SHAPE == 0; k++)
        find_shape(self, k);
    for (guint n = 0; n < self->band.n_outputs; n++) {
        const float slope = choose_directions(self, n);
        self->steps[n] = slope / follow_directions(self, n);
    }
    return take_step(self);
}
