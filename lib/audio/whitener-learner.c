#include "audio/whitener-learner.h"

#include <effcode/covariance.h>
#include <effcode/matching.h>
#include <math.h>

#include "audio/gate.h"
#include "audio/whitener-filters.h"
#include "linear/algebra.h"

/* Seconds. */
#define PERIOD 0.25
#define REACTION 0.05
#define FADE 0.05
#define HOP 0.016       /* between the gate's verdicts, where no spectra set the pace */
#define MODEL_WORTH 2.0 /* of sound, before which a loaded model is the better estimate */

#define LEAST_HOP 16 /* frames */
/* A variance that 16-bit rounding and dither stay under: 1.5 steps RMS, or -87 dBFS. */
#define LAST_BIT 2e-9
/* In a recording that is hardly louder than that, a direction is dead only this far under the
 * strongest. */
#define DEAD_SHARE 1e-3
/* A principal component keeps its place until a later one is this many times as strong. */
#define OVERTAKING 2.0

typedef struct {
    EcLearner base;
    EcWhitenerSetup setup;
    EcGate gate;
    EffcodeCovariance *covariance;
    EcCrossSpectra *spectra; /* NULL but for the spectral method */
    EcFilterBank *filters;   /* NULL without a model */
    double wanted;           /* frames of sound still to come before the next answer */
} Learner;

/* The hops of a lesson that held sound, by the column where each starts. */
typedef struct {
    gsize hop;
    GArray *starts;
    gsize n_frames;
} Sound;

static EffcodeMatrix hop_at(EffcodeMatrix samples, gsize start, gsize hop)
{
    return effcode_matrix_columns(samples, start, MIN(hop, samples.columns - start));
}

static void find_sound(Learner *self, const EcLesson *lesson, Sound *sound)
{
    const gsize end = lesson->samples.columns;

    for (gsize start = end - lesson->n_new; start < end; start += sound->hop) {
        const EffcodeMatrix block = hop_at(lesson->samples, start, sound->hop);
        if (ec_gate_admits(&self->gate, block, block.columns)) {
            g_array_append_val(sound->starts, start);
            sound->n_frames += block.columns;
        }
    }
}

/* All of a lesson weighs the same, so that a file which fits in one comes out exactly white. */
static void accumulate(Learner *self, EffcodeMatrix samples, const Sound *sound)
{
    const double memory = self->setup.params.stream.memory * self->setup.input.rate;
    const double kept = exp(-(double)sound->n_frames / memory);

    effcode_covariance_forget(self->covariance, kept);
    for (guint i = 0; i < sound->starts->len; i++)
        effcode_covariance_feed(
            self->covariance, hop_at(samples, g_array_index(sound->starts, gsize, i), sound->hop));
    if (self->spectra == NULL)
        return;

    const gsize size = ec_cross_spectra_get_size(self->spectra);
    const double *mean = effcode_covariance_get_mean(self->covariance);
    ec_cross_spectra_forget(self->spectra, kept);
    for (guint i = 0; i < sound->starts->len; i++) {
        const gsize end = MIN(g_array_index(sound->starts, gsize, i) + sound->hop, samples.columns);
        if (end >= size)
            ec_cross_spectra_add(self->spectra, effcode_matrix_columns(samples, end - size, size),
                                 mean);
    }
}

static EffcodeWhitening whiten(const Learner *self, EffcodeWhiteningMethod method,
                               EffcodeMatrix64 covariance)
{
    EffcodeWhiteningParams params = effcode_whitening_defaults();
    double total = 0;

    for (gsize c = 0; c < covariance.rows; c++)
        total += EC_AT(covariance, c, c);
    params.method = method;
    params.n_components = self->setup.params.n_components;
    params.seed = self->setup.params.stream.seed;
    params.floor = self->setup.ahead_of_input ? LAST_BIT : fmin(LAST_BIT, DEAD_SHARE * total);
    return effcode_whitening_solve(&params, covariance);
}

/* Whether no component that `match` puts earlier is far weaker than a later one. */
static gboolean is_roughly_sorted(EffcodeMatrix64 match, const double *variances)
{
    double weakest = INFINITY;

    for (gsize r = 0; r < match.rows; r++) {
        double variance = 0;
        for (gsize c = 0; c < match.columns; c++)
            variance += fabs(EC_AT(match, r, c)) * variances[c];
        if (variance > OVERTAKING * weakest)
            return FALSE;
        weakest = fmin(weakest, variance);
    }
    return TRUE;
}

/* The other methods are smooth functions of the covariance. Principal components are not: they have
 * no sign, and two of about one variance trade places by chance. */
static void keep_order_and_signs(const EcFilterBank *before, EffcodeWhitening *pca)
{
    g_auto(EffcodeMatrix64) previous = effcode_matrix64_new(before->n_outputs, before->n_inputs);
    for (guint o = 0; o < before->n_outputs; o++)
        for (guint i = 0; i < before->n_inputs; i++)
            EC_AT(previous, o, i) = *ec_filter_bank_taps(before, o, i);
    g_auto(EffcodeMatrix64) axes = effcode_matrix64_duplicate(pca->filters);
    ec_normalise_rows(previous);
    ec_normalise_rows(axes);

    g_auto(EffcodeMatrix64) cosines = ec_product_transposed(previous, axes);
    g_auto(EffcodeMatrix64) match = effcode_match(cosines);
    if (!is_roughly_sorted(match, pca->variances)) {
        g_auto(EffcodeMatrix64) signs = effcode_matrix64_new(match.rows, match.rows);
        for (gsize r = 0; r < match.rows; r++)
            for (gsize c = 0; c < match.columns; c++)
                EC_AT(signs, c, c) += EC_AT(match, r, c);
        effcode_matrix64_copy(match, signs);
    }
    ec_replace(&pca->filters, ec_product(match, pca->filters));
}

/* NULL if no direction holds sound. */
static EcFilterBank *design(Learner *self, gsize most_lead)
{
    static const EffcodeWhiteningMethod methods[] = {
        [EFFCODE_WHITENER_ZCA] = EFFCODE_WHITENING_ZCA,
        [EFFCODE_WHITENER_PCA] = EFFCODE_WHITENING_PCA,
        [EFFCODE_WHITENER_CHOLESKY] = EFFCODE_WHITENING_TRIANGULAR,
        [EFFCODE_WHITENER_RANDOM] = EFFCODE_WHITENING_RANDOM,
        [EFFCODE_WHITENER_SPECTRAL] = EFFCODE_WHITENING_ZCA,
    };
    const EffcodeWhitenerParams *params = &self->setup.params;
    g_auto(EffcodeMatrix64) covariance = effcode_covariance_get(self->covariance);
    g_auto(EffcodeWhitening) whitening = whiten(self, methods[params->method], covariance);
    if (whitening.rank == 0)
        return NULL;

    if (params->method == EFFCODE_WHITENER_PCA && self->filters != NULL)
        keep_order_and_signs(self->filters, &whitening);
    ec_scale(whitening.filters, params->level);
    if (self->spectra != NULL && ec_cross_spectra_settle(self->spectra)) {
        g_auto(EffcodeWhitening) pca = whiten(self, EFFCODE_WHITENING_PCA, covariance);
        g_auto(EffcodeMatrix64) rotation =
            ec_product(whitening.filters, effcode_matrix64_columns(pca.basis, 0, pca.rank));
        return ec_design_whitening_filters(self->spectra, &pca, rotation, most_lead,
                                           self->setup.workers);
    }
    g_auto(EffcodeMatrix) matrix = effcode_matrix64_to_floats(whitening.filters);
    return ec_filter_bank_new_from_matrix(matrix);
}

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    Learner *self = (Learner *)learner;
    const guint rate = self->setup.input.rate;
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(gsize));
    /* The square of a Hann window sums evenly at a quarter of its length, or a third. */
    Sound sound = {.hop = self->spectra != NULL ? ec_cross_spectra_get_size(self->spectra) / 3
                                                : MAX((gsize)(HOP * rate), LEAST_HOP),
                   .starts = starts};

    find_sound(self, lesson, &sound);
    if (sound.n_frames == 0)
        return;
    accumulate(self, lesson->samples, &sound);
    self->wanted = fmax(self->wanted - (double)sound.n_frames, 0);

    EcFilterBank *filters = self->wanted == 0 ? design(self, lesson->most_lead) : NULL;
    if (filters == NULL)
        return;
    g_clear_pointer(&self->filters, ec_filter_bank_unref);
    self->filters = filters;
    const EcCue cue = {lesson->first_used, (gsize)(FADE * rate), ec_filter_bank_ref(filters)};
    g_array_append_val(cues, cue);
}

/* Without a model, the first channels pass as they are. */
static EcFilterBank *get_filters(const EcLearner *learner)
{
    const Learner *self = (const Learner *)learner;
    if (self->filters != NULL)
        return ec_filter_bank_ref(self->filters);

    EcFilterBank *filters =
        ec_filter_bank_new(self->setup.params.n_components, self->setup.input.n_channels, 1, 0);
    for (guint o = 0; o < filters->n_outputs; o++)
        *ec_filter_bank_taps(filters, o, o) = 1;
    return filters;
}

/* The filters are the whole model, and the stream saves those. */
static void save(G_GNUC_UNUSED const EcLearner *learner, G_GNUC_UNUSED EffcodeModel *file)
{
}

static void reset(EcLearner *learner)
{
    Learner *self = (Learner *)learner;

    self->gate = ec_gate_new(self->setup.input.rate);
    effcode_covariance_reset(self->covariance);
    if (self->spectra != NULL)
        ec_cross_spectra_forget(self->spectra, 0);
    g_clear_pointer(&self->filters, ec_filter_bank_unref);
    self->wanted = 0;
}

static void free_learner(EcLearner *learner)
{
    Learner *self = (Learner *)learner;

    effcode_covariance_free(self->covariance);
    g_clear_pointer(&self->spectra, ec_cross_spectra_free);
    g_clear_pointer(&self->filters, ec_filter_bank_unref);
    g_free(self);
}

EcLearner *ec_whitener_learner_new(const EcWhitenerSetup *setup)
{
    static const EcLearnerClass class = {learn, get_filters, save, reset, free_learner, NULL};
    const EffcodeAudioInput input = setup->input;
    Learner *self = g_new(Learner, 1);

    *self = (Learner){
        .base = {.class = &class, .period = PERIOD, .history = PERIOD, .reaction = REACTION},
        .setup = *setup,
        .gate = ec_gate_new(input.rate),
        .covariance = effcode_covariance_new(NULL, input.n_channels, NULL),
        .filters = setup->model,
        .wanted = setup->model != NULL ? MODEL_WORTH * input.rate : 0};
    if (setup->params.method == EFFCODE_WHITENER_SPECTRAL) {
        self->spectra = ec_cross_spectra_new(input.n_channels, input.rate);
        self->base.most_taps = ec_whitening_filter_taps(self->spectra);
        self->base.most_lead = self->base.most_taps / 2;
        /* Designing a bank costs far more than a matrix, and the more so the more channels. */
        self->base.period = PERIOD * fmax(2, input.n_channels / 2.0);
        self->base.reaction = self->base.period / 4;
        self->base.history =
            self->base.period + (double)ec_cross_spectra_get_size(self->spectra) / input.rate;
    }
    return &self->base;
}
