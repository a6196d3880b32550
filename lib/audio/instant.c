/* Each update separates all the dimensions that the evidence holds, keeps the strongest sources,
 * and puts them where they were before. */
#include "audio/instant.h"

#include <effcode/matching.h>
#include <math.h>

#include "audio/instant-methods.h"
#include "core/subnormals.h"
#include "linear/algebra.h"

/* An update may pass over the evidence this often for each second that is new, within bounds. */
#define ROUNDS_PER_SECOND 24
#define MIN_ROUNDS 6
#define MAX_ROUNDS 40
/* A source that has an output keeps it until another is this many times as strong. */
#define INCUMBENCY 4
/* A start is no use if its rows have come so near each other: log |det| per row. */
#define LEAST_VOLUME (-2.0)

/* Sources of unit variance. */
typedef struct {
    EffcodeMatrix64 demixing; /* [n, n_mics] */
    EffcodeMatrix64 mixing;   /* [n_mics, n] */
} Sources;

struct EcInstant {
    void (*solve)(const EcInstantJob *job);
    guint rate;
    EcWorkers *workers;
    EcEvidence *evidence;
    EffcodeMatrix64 solution; /* [rank, n_mics]: all that the last update found */
    EffcodeMatrix demixing;
    EffcodeMatrix mixing;
};

static void sources_clear(Sources *sources)
{
    effcode_matrix64_clear(&sources->demixing);
    effcode_matrix64_clear(&sources->mixing);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sources, sources_clear)

EcInstant *ec_instant_new(const EffcodeSeparatorParams *params, guint rate, EcWorkers *workers)
{
    EcInstant *self = g_new0(EcInstant, 1);

    if (params->method == EFFCODE_SEPARATOR_ICA)
        self->solve = ec_instant_ica;
    else
        self->solve = params->method == EFFCODE_SEPARATOR_SOBI ? ec_instant_sobi : ec_instant_amuse;
    self->rate = rate;
    self->workers = workers;
    self->evidence = ec_evidence_new(params, rate);
    self->demixing = effcode_matrix_new(params->n_sources, params->n_mics);
    self->mixing = effcode_matrix_new(params->n_mics, params->n_sources);
    return self;
}

void ec_instant_free(EcInstant *self)
{
    if (self == NULL)
        return;
    ec_evidence_free(self->evidence);
    effcode_matrix64_clear(&self->solution);
    effcode_matrix_clear(&self->demixing);
    effcode_matrix_clear(&self->mixing);
    g_free(self);
}

/* The last solution on the newly whitened microphones, if it still fits them. */
static gboolean start_warm(const EcInstant *self, EffcodeMatrix64 basis, EffcodeMatrix64 demixing)
{
    if (self->solution.rows != demixing.rows)
        return FALSE;

    g_auto(EffcodeMatrix64) start = ec_product(self->solution, basis);
    ec_normalise_rows(start);
    if (!(ec_log_determinant(start) > LEAST_VOLUME * (double)start.rows))
        return FALSE;
    effcode_matrix64_copy(demixing, start);
    return TRUE;
}

static Sources separate(const EcInstant *self, gsize n_new)
{
    const EffcodeWhitening *whitening = &self->evidence->whitening;
    const EffcodeMatrix64 basis = effcode_matrix64_columns(whitening->basis, 0, whitening->rank);
    g_auto(EffcodeMatrix64) demixing = effcode_matrix64_identity(whitening->rank);
    const gboolean warm = start_warm(self, basis, demixing);
    const gsize rounds = warm ? n_new * ROUNDS_PER_SECOND / self->rate : MAX_ROUNDS;
    const EcInstantJob job = {
        .evidence = self->evidence,
        .workers = self->workers,
        .whitening = effcode_matrix64_rows(whitening->filters, 0, whitening->rank),
        .demixing = demixing,
        .warm = warm,
        .max_rounds = CLAMP(rounds, MIN_ROUNDS, MAX_ROUNDS),
    };

    if (whitening->rank > 1)
        self->solve(&job);
    g_auto(EffcodeMatrix64) inverse = ec_inverse(demixing);
    return (Sources){ec_product(demixing, job.whitening), ec_product(basis, inverse)};
}

/* [n_sources, n_found]: how much of a found source an output passed, times how much of that
 * output's source the found one passes. No scale changes that, and it is 1 if they are the same
 * source. */
static EffcodeMatrix64 similarity_to_outputs(const EcInstant *self, const Sources *found)
{
    g_auto(EffcodeMatrix64) demixing = effcode_matrix64_from_floats(self->demixing);
    g_auto(EffcodeMatrix64) mixing = effcode_matrix64_from_floats(self->mixing);
    g_auto(EffcodeMatrix64) back = ec_product(found->demixing, mixing);
    const EffcodeMatrix64 similarity = ec_product(demixing, found->mixing);

    for (gsize s = 0; s < similarity.rows; s++)
        for (gsize f = 0; f < similarity.columns; f++)
            EC_AT(similarity, s, f) *= fabs(EC_AT(back, f, s));
    return similarity;
}

/* [n_sources, n_found]: picks the strongest sources, in that order, each with the sign that makes
 * it positive at its strongest microphone. */
static EffcodeMatrix64 pick_strongest(const Sources *found, EffcodeMatrix64 similarity)
{
    const EffcodeMatrix64 picks = effcode_matrix64_new(similarity.rows, similarity.columns);
    double powers[EFFCODE_MAX_CHANNELS] = {0}, peaks[EFFCODE_MAX_CHANNELS] = {0};

    for (gsize f = 0; f < picks.columns; f++) {
        double held = 0;
        for (gsize s = 0; s < picks.rows; s++)
            held += fabs(EC_AT(similarity, s, f));
        for (gsize m = 0; m < found->mixing.rows; m++) {
            const double gain = EC_AT(found->mixing, m, f);
            powers[f] += gain * gain * (held > 0.5 ? INCUMBENCY : 1);
            peaks[f] = fabs(gain) > fabs(peaks[f]) ? gain : peaks[f];
        }
    }
    for (gsize f = 0; f < picks.columns; f++) {
        gsize place = 0;
        for (gsize other = 0; other < picks.columns; other++)
            place += powers[other] > powers[f] || (powers[other] == powers[f] && other < f);
        if (place < picks.rows)
            EC_AT(picks, place, f) = copysign(1, peaks[f]);
    }
    return picks;
}

static void assign_outputs(EcInstant *self, const Sources *found)
{
    g_auto(EffcodeMatrix64) similarity = similarity_to_outputs(self, found);
    g_auto(EffcodeMatrix64) picks = pick_strongest(found, similarity);
    g_auto(EffcodeMatrix64) to_picks = ec_product_transposed(similarity, picks);
    g_auto(EffcodeMatrix64) match = effcode_match(to_picks);
    g_auto(EffcodeMatrix64) choice = ec_product(match, picks);
    g_auto(EffcodeMatrix64) demixing = ec_product(choice, found->demixing);
    g_auto(EffcodeMatrix64) mixing = ec_product_transposed(found->mixing, choice);
    g_auto(EffcodeMatrix) demixing_floats = effcode_matrix64_to_floats(demixing);
    g_auto(EffcodeMatrix) mixing_floats = effcode_matrix64_to_floats(mixing);

    ec_instant_set_model(self, demixing_floats, mixing_floats);
}

static gboolean update(EcInstant *self, const EcLesson *lesson)
{
    if (!ec_evidence_gather(self->evidence, lesson))
        return FALSE;

    g_auto(Sources) found = separate(self, lesson->n_new);
    if (!ec_all_finite(found.demixing) || !ec_all_finite(found.mixing))
        return FALSE;
    assign_outputs(self, &found);
    ec_replace(&self->solution, effcode_matrix64_duplicate(found.demixing));
    return TRUE;
}

gboolean ec_instant_learn(EcInstant *self, const EcLesson *lesson)
{
    const EcFloatMode mode = ec_flush_subnormals();
    const gboolean learned = update(self, lesson);

    ec_float_mode_set(mode);
    return learned;
}

EffcodeMatrix ec_instant_get_demixing(const EcInstant *self)
{
    return self->demixing;
}

EffcodeMatrix ec_instant_get_mixing(const EcInstant *self)
{
    return self->mixing;
}

void ec_instant_set_model(EcInstant *self, EffcodeMatrix demixing, EffcodeMatrix mixing)
{
    effcode_matrix_copy(self->demixing, demixing);
    effcode_matrix_copy(self->mixing, mixing);
    if (self->solution.data == NULL)
        self->solution = effcode_matrix64_from_floats(demixing);
}

EffcodeMatrix ec_instant_get_powers(const EcInstant *self)
{
    const EffcodeMatrix mixing = ec_instant_get_mixing(self);
    const EffcodeMatrix powers = effcode_matrix_new(mixing.rows, mixing.columns);
    for (gsize mic = 0; mic < mixing.rows; mic++) {
        for (gsize source = 0; source < mixing.columns; source++) {
            const float gain = effcode_matrix_row(mixing, mic)[source];
            effcode_matrix_row(powers, mic)[source] = gain * gain;
        }
    }
    return powers;
}

EcFilterBank *ec_instant_project_back(const EcInstant *self, const guint *mics)
{
    const EffcodeMatrix demixing = ec_instant_get_demixing(self);
    EcFilterBank *filters = ec_filter_bank_new(demixing.rows, demixing.columns, 1, 0);
    for (guint source = 0; source < filters->n_outputs; source++) {
        const float gain = effcode_matrix_row(ec_instant_get_mixing(self), mics[source])[source];
        for (guint mic = 0; mic < filters->n_inputs; mic++)
            *ec_filter_bank_taps(filters, source, mic) =
                gain * effcode_matrix_row(demixing, source)[mic];
    }
    return filters;
}
