#include "audio/instant-learner.h"

#include "audio/instant.h"
#include "audio/reference.h"

/* Seconds. The statistics are running ones, so a lesson need hold only what is new. */
#define PERIOD 0.25
#define FADE 0.02

typedef struct {
    EcSeparatorLearner base;
    EffcodeSeparatorParams params;
    guint rate;
    EcWorkers *workers;
    EcInstant *instant;
    EcReference reference;
    gboolean has_model;
} InstantLearner;

/* Output o is source s = order[o] as its microphone m hears it: mixing[m][s] demixing[s]. Without
 * a model it is microphone o. */
static EcFilterBank *project_back(const EcLearner *learner)
{
    const InstantLearner *self = (const InstantLearner *)learner;
    EcFilterBank *filters = ec_filter_bank_new(self->params.n_sources, self->params.n_mics, 1, 0);
    for (guint output = 0; output < filters->n_outputs; output++) {
        if (!self->has_model) {
            *ec_filter_bank_taps(filters, output, output) = 1;
            continue;
        }
        const guint source = self->reference.order[output];
        const float *demixing = effcode_matrix_row(ec_instant_get_demixing(self->instant), source);
        const float gain = effcode_matrix_row(ec_instant_get_mixing(self->instant),
                                              self->reference.mic[source])[source];
        for (guint mic = 0; mic < filters->n_inputs; mic++)
            *ec_filter_bank_taps(filters, output, mic) = gain * demixing[mic];
    }
    return filters;
}

static void update_status(InstantLearner *self)
{
    EffcodeSeparatorStatus *status = &self->base.status;
    status->method = self->has_model ? self->params.method : EFFCODE_SEPARATOR_AUTO;
    for (guint output = 0; output < self->params.n_sources; output++)
        status->heard_at[output] =
            self->has_model ? self->reference.mic[self->reference.order[output]] : output;
}

static void choose_reference(InstantLearner *self, gsize n_new)
{
    const EffcodeMatrix mixing = ec_instant_get_mixing(self->instant);
    g_auto(EffcodeMatrix) powers = effcode_matrix_new(mixing.rows, mixing.columns);
    for (gsize mic = 0; mic < mixing.rows; mic++) {
        for (gsize source = 0; source < mixing.columns; source++) {
            const float gain = effcode_matrix_row(mixing, mic)[source];
            effcode_matrix_row(powers, mic)[source] = gain * gain;
        }
    }
    ec_reference_update(&self->reference, powers, (double)n_new / self->rate);
}

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    InstantLearner *self = (InstantLearner *)learner;
    if (!ec_instant_learn(self->instant, lesson))
        return;
    self->has_model = TRUE;
    choose_reference(self, lesson->n_new);
    update_status(self);

    const EcCue cue = {lesson->first_used, (gsize)(FADE * self->rate), project_back(learner)};
    g_array_append_val(cues, cue);
}

static void save(const EcLearner *learner, EcModelFile *file)
{
    const InstantLearner *self = (const InstantLearner *)learner;
    ec_model_file_set_matrix(file, "demixing", ec_instant_get_demixing(self->instant));
    ec_model_file_set_matrix(file, "mixing", ec_instant_get_mixing(self->instant));
    ec_reference_save(&self->reference, file);
}

static gboolean load(InstantLearner *self, const EcModelFile *file, GError **error)
{
    const EffcodeSeparatorParams *params = &self->params;
    g_auto(EffcodeMatrix) demixing = effcode_matrix_new(params->n_sources, params->n_mics);
    g_auto(EffcodeMatrix) mixing = effcode_matrix_new(params->n_mics, params->n_sources);
    if (!ec_model_file_get_matrix(file, "demixing", demixing, error) ||
        !ec_model_file_get_matrix(file, "mixing", mixing, error) ||
        !ec_reference_load(&self->reference, file, error))
        return FALSE;
    ec_instant_set_model(self->instant, demixing, mixing);
    self->has_model = TRUE;
    update_status(self);
    return TRUE;
}

static void reset(EcLearner *learner)
{
    InstantLearner *self = (InstantLearner *)learner;
    const EffcodeSeparatorParams *params = &self->params;
    g_clear_pointer(&self->instant, ec_instant_free);
    self->instant = ec_instant_new(params, self->rate, self->workers);
    self->reference = ec_reference_new(params->reference, params->n_mics, params->n_sources);
    self->has_model = FALSE;
    update_status(self);
}

static void free_learner(EcLearner *learner)
{
    ec_instant_free(((InstantLearner *)learner)->instant);
    g_free(learner);
}

EcSeparatorLearner *ec_instant_learner_new(const EcSeparatorSetup *setup,
                                           EffcodeSeparatorMethod method, GError **error)
{
    static const EcLearnerClass class = {learn, project_back, save, reset, free_learner};
    InstantLearner *self = g_new(InstantLearner, 1);
    *self = (InstantLearner){.base.learner = {.class = &class, .period = PERIOD, .history = PERIOD},
                             .params = *setup->params,
                             .rate = setup->rate,
                             .workers = setup->workers};
    self->params.method = method;
    reset(&self->base.learner);
    if (setup->model != NULL && !load(self, setup->model, error)) {
        free_learner(&self->base.learner);
        return NULL;
    }
    return &self->base;
}
