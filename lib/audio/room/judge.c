#include "audio/room/judge.h"

#include <math.h>

#include <effcode/audio-stream.h>

#include "kernels/rows.h"
#include "kernels/variance.h"
#include "linear/assignment.h"

#define TINY 1e-20F

/* Coherence is judged in every other band up to about 4 kHz, which is plenty. */
#define COHERENCE_BANDS 8

/* Frames this far under their slice's level count less: they may hold only the sensors' noise. */
#define COHERENCE_FLOOR 1e-3F

enum {
    WEIGHTS,
    PLAIN,
    LEVELLED,
    N_SUMS
};

EcContrast ec_contrast_new(const EcScene *scene, guint n_outputs)
{
    return (EcContrast){effcode_matrix_new(N_SUMS * scene->n_bands, scene->n_frames),
                        effcode_matrix_new(n_outputs, scene->n_bands), ec_scene_frame_step(scene)};
}

void ec_contrast_clear(EcContrast *self)
{
    effcode_matrix_clear(&self->sums);
    effcode_matrix_clear(&self->levels);
}

void ec_contrast_add(const EcContrast *self, gsize index, const EcBand *band)
{
    float values[EFFCODE_MAX_CHANNELS * EC_BAND_SLICES];
    const EffcodeMatrix gains = {values, band->n_outputs, EC_BAND_SLICES, EC_BAND_SLICES};
    for (guint output = 0; output < band->n_outputs; output++) {
        const float *levels = effcode_matrix_row(band->levels, output);
        for (gsize slice = 1; slice + 1 < EC_BAND_SLICES; slice++) {
            effcode_matrix_row(gains, output)[slice] =
                1 / (levels[slice - 1] + levels[slice] + levels[slice + 1] + TINY);
            effcode_matrix_row(self->levels, output)[index] += levels[slice];
        }
    }
    ec_variance_kernels()->contrast(band->power, gains, band->scene->heard.data,
                                    effcode_matrix_rows(self->sums, N_SUMS * index, N_SUMS));
}

static double average(const EcContrast *self, gsize kind, gsize first_frame, gsize end_frame)
{
    double weight = 0;
    double sum = 0;
    for (gsize row = 0; row < self->sums.rows; row += N_SUMS) {
        for (gsize t = first_frame; t < MIN(end_frame, self->sums.columns); t++) {
            weight += effcode_matrix_row(self->sums, row + WEIGHTS)[t];
            sum += effcode_matrix_row(self->sums, row + kind)[t];
        }
    }
    return weight > 0 ? sum / weight : 0;
}

double ec_contrast_get(const EcContrast *self, gsize first, gsize end)
{
    return average(self, PLAIN, first / self->frame_step, end / self->frame_step + 1);
}

double ec_contrast_get_levelled(const EcContrast *self)
{
    return average(self, LEVELLED, 0, self->sums.columns);
}

/* Filters applied to each band in turn. */
typedef struct {
    EffcodeMatrix responses;
    EcBand *bands; /* one for each worker */
    guint n_bands;
} Outputs;

static Outputs outputs_new(const EcScene *scene, const EcFilterBank *filters)
{
    Outputs self = {ec_scene_get_responses(scene, filters), NULL, ec_workers_count(scene->workers)};
    self.bands = g_new(EcBand, self.n_bands);
    for (guint worker = 0; worker < self.n_bands; worker++)
        self.bands[worker] = ec_band_new(scene, filters->n_outputs);
    return self;
}

static void outputs_clear(Outputs *self)
{
    for (guint worker = 0; worker < self->n_bands; worker++)
        ec_band_clear(&self->bands[worker]);
    g_free(self->bands);
    effcode_matrix_clear(&self->responses);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

static const EcBand *outputs_get(const Outputs *self, gsize index, guint worker)
{
    ec_band_filter(&self->bands[worker], index, self->responses);
    return &self->bands[worker];
}

typedef struct {
    const Outputs *outputs;
    const EcContrast *contrast;
} Judgement;

static void judge_band(gpointer job, gsize index, guint worker)
{
    const Judgement *judgement = job;
    const EcBand *band = outputs_get(judgement->outputs, index, worker);
    ec_band_analyse(band);
    ec_contrast_add(judgement->contrast, index, band);
}

EcContrast ec_judge(const EcScene *scene, const EcFilterBank *filters)
{
    g_auto(Outputs) outputs = outputs_new(scene, filters);
    const EcContrast contrast = ec_contrast_new(scene, filters->n_outputs);
    ec_workers_run(scene->workers, judge_band, &(Judgement){&outputs, &contrast}, scene->n_bands);
    return contrast;
}

typedef struct {
    const Outputs *outputs;
    guint n_sources;
    double sums[COHERENCE_BANDS];
    double weights[COHERENCE_BANDS];
} Coherence;

/* Brings the frames of a slice to about unit magnitude. */
static void keep_phases(const EcBand *band, guint output, gsize slice)
{
    const gsize n_frames = band->scene->n_frames;
    const float floor = COHERENCE_FLOOR * effcode_matrix_row(band->levels, output)[slice] + TINY;
    float *power = ec_band_row(band->power, output, slice);
    float *frames = ec_band_row(band->frames, output, slice);

    for (gsize t = 0; t < n_frames; t++)
        power[t] = band->scene->heard.data[t] / sqrtf(power[t] + floor);
    ec_row_kernels()->scale_pairs(frames, frames, power, n_frames);
    ec_row_kernels()->power(power, frames, n_frames);
}

static void cohere_band(gpointer job, gsize item, guint worker)
{
    Coherence *coherence = job;
    const EcRowKernels *kernels = ec_row_kernels();
    const EcBand *band = outputs_get(coherence->outputs, 2 * item, worker);
    const gsize n_frames = band->scene->n_frames;

    ec_band_analyse(band);
    for (gsize slice = 1; slice < EC_BAND_SLICES; slice++) {
        for (guint n = 0; n < coherence->n_sources; n++) {
            keep_phases(band, n, slice);
            for (guint k = 0; k < n; k++) {
                const float chance = kernels->dot(ec_band_row(band->power, n, slice),
                                                  ec_band_row(band->power, k, slice), n_frames);
                const float cross =
                    kernels->cross_power(ec_band_row(band->frames, n, slice),
                                         ec_band_row(band->frames, k, slice), n_frames);
                const float weight = sqrtf(fminf(effcode_matrix_row(band->levels, n)[slice],
                                                 effcode_matrix_row(band->levels, k)[slice]));
                coherence->sums[item] += weight * logf((cross + TINY) / (chance + TINY));
                coherence->weights[item] += weight;
            }
        }
    }
}

double ec_measure_coherence(const EcScene *scene, const EcFilterBank *filters, guint n_sources)
{
    /* Averaging logarithms discounts the few slices in which two pieces of music hold one note. By
     * chance they come to minus Euler's constant. */
    const double euler = 0.5772;
    g_auto(Outputs) outputs = outputs_new(scene, filters);
    Coherence coherence = {.outputs = &outputs, .n_sources = n_sources};
    double sum = 0;
    double weight = 0;

    ec_workers_run(scene->workers, cohere_band, &coherence,
                   MIN((scene->n_bands + 1) / 2, COHERENCE_BANDS));
    for (gsize i = 0; i < COHERENCE_BANDS; i++) {
        sum += coherence.sums[i];
        weight += coherence.weights[i];
    }
    return weight > 0 ? exp(sum / weight + euler) : 1;
}

typedef struct {
    const Outputs *old;
    const Outputs *new;
    guint n_sources;
    EffcodeMatrix products; /* [n_bands, n_sources * n_sources] */
} Matching;

/* A band counts by its amplitude, so that a few loud ones cannot decide alone. */
static void correlate_band(gpointer job, gsize index, guint worker)
{
    const Matching *matching = job;
    const EcBand *old = outputs_get(matching->old, index, worker);
    const EcBand *new = outputs_get(matching->new, index, worker);
    const float weight = 1 / sqrtf(old->scene->energies.data[index] + 1e-12F);
    for (gsize i = 0; i < matching->products.columns; i++)
        effcode_matrix_row(matching->products, index)[i] =
            weight *
            ec_row_kernels()->dot(effcode_matrix_row(old->spectra, i / matching->n_sources),
                                  effcode_matrix_row(new->spectra, i % matching->n_sources),
                                  old->spectra.columns);
}

double ec_match_outputs(const EcScene *scene, const EcFilterBank *old, const EcFilterBank *new,
                        guint n_sources, guint *order)
{
    g_auto(Outputs) old_outputs = outputs_new(scene, old);
    g_auto(Outputs) new_outputs = outputs_new(scene, new);
    g_auto(EffcodeMatrix) products =
        effcode_matrix_new(scene->n_bands, (gsize)n_sources * n_sources);
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(n_sources, n_sources);
    double total = 0;
    double agreed = 0;

    ec_workers_run(scene->workers, correlate_band,
                   &(Matching){&old_outputs, &new_outputs, n_sources, products}, scene->n_bands);
    for (gsize band = 0; band < products.rows; band++) {
        for (gsize i = 0; i < products.columns; i++) {
            effcode_matrix_row(scores, i / n_sources)[i % n_sources] +=
                effcode_matrix_row(products, band)[i];
            total += effcode_matrix_row(products, band)[i];
        }
    }
    ec_assign(scores, order);
    for (guint source = 0; source < n_sources; source++)
        agreed += effcode_matrix_row(scores, source)[order[source]];
    return total > 0 ? CLAMP(agreed / total, 0, 1) : 0;
}
