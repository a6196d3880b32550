#include "audio/instant-learner.h"

#include "audio/instant.h"
#include "audio/reference.h"
#include "audio/room/verdict.h"

/* Seconds. */
#define PERIOD 0.25
#define REACTION 0.1
#define FADE 0.02

/* Seconds of sound on which the result is judged, and between judgements. */
#define JUDGED 8.0
#define JUDGING_PERIOD 60.0

typedef struct {
    EcSeparatorLearner base;
    EffcodeSeparatorParams params;
    guint rate;
    EcWorkers *workers;
    EcInstant *instant;
    EcReference reference;
    gboolean has_model;
    EcVerdict verdict;
    double until_judged; /* seconds */
} InstantLearner;

static EcFilterBank *project_back(const EcLearner *learner)
{
    const InstantLearner *self = (const InstantLearner *)learner;
    if (!self->has_model)
        return ec_filter_bank_new_identity(self->params.n_sources, self->params.n_mics);
    g_autoptr(EcFilterBank) sources = ec_instant_project_back(self->instant, self->reference.mic);
    return ec_filter_bank_pick(sources, self->reference.order, sources->n_outputs,
                               sources->n_outputs);
}

static void update_status(InstantLearner *self)
{
    EffcodeSeparatorStatus *status = &self->base.status;
    status->method = self->has_model ? self->params.method : EFFCODE_SEPARATOR_AUTO;
    status->problem = ec_verdict_get_problem(&self->verdict);
    for (guint output = 0; output < self->params.n_sources; output++)
        status->heard_at[output] =
            self->has_model ? self->reference.mic[self->reference.order[output]] : output;
}

static void judge(InstantLearner *self, const EcLesson *lesson, const EcFilterBank *filters)
{
    const gsize n = lesson->samples.columns;
    const gsize length = MIN(n, (gsize)(JUDGED * self->rate));
    /* A short latency's first lessons are brief, and those of a file hold its start. */
    self->until_judged -= (double)lesson->n_new / self->rate;
    if (self->until_judged > 0 && lesson->first_used > 0)
        return;

    g_autoptr(EcScene) scene =
        ec_scene_new(effcode_matrix_columns(lesson->samples, (n - length) / 2, length), self->rate,
                     self->workers);
    if (scene == NULL)
        return;
    g_auto(EcContrast) contrast = ec_judge(scene, filters);
    ec_verdict_add(&self->verdict, scene, &contrast,
                   ec_is_exact(scene, filters, self->params.n_sources), &self->params);
    self->base.status.contrast = ec_contrast_get(&contrast, 0, length);
    self->until_judged = JUDGING_PERIOD;
}

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    InstantLearner *self = (InstantLearner *)learner;
    if (!ec_instant_learn(self->instant, lesson))
        return;
    self->has_model = TRUE;
    g_auto(EffcodeMatrix) powers = ec_instant_get_powers(self->instant);
    ec_reference_update(&self->reference, powers, (double)lesson->n_new / self->rate);

    const EcCue cue = {lesson->first_used, (gsize)(FADE * self->rate), project_back(learner)};
    g_array_append_val(cues, cue);
    judge(self, lesson, cue.filters);
    update_status(self);
}

static void save(const EcLearner *learner, EffcodeModel *file)
{
    const InstantLearner *self = (const InstantLearner *)learner;
    ec_model_set_matrix(file, "demixing", ec_instant_get_demixing(self->instant));
    ec_model_set_matrix(file, "mixing", ec_instant_get_mixing(self->instant));
    ec_reference_save(&self->reference, file);
}

static gboolean load(InstantLearner *self, const EffcodeModel *file, GError **error)
{
    const EffcodeSeparatorParams *params = &self->params;
    g_auto(EffcodeMatrix) demixing = effcode_matrix_new(params->n_sources, params->n_mics);
    g_auto(EffcodeMatrix) mixing = effcode_matrix_new(params->n_mics, params->n_sources);
    if (!effcode_model_get_matrix(file, "demixing", demixing, error) ||
        !effcode_model_get_matrix(file, "mixing", mixing, error) ||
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
    self->verdict = (EcVerdict){0};
    self->until_judged = JUDGED;
    update_status(self);
}

static void free_learner(EcLearner *learner)
{
    ec_instant_free(((InstantLearner *)learner)->instant);
    g_free(learner);
}

EcSeparatorLearner *ec_instant_learner_new(const EcSeparatorSetup *setup, GError **error)
{
    static const EcLearnerClass class = {learn, project_back, save, reset, free_learner, NULL};
    InstantLearner *self = g_new(InstantLearner, 1);
    *self = (InstantLearner){.base.learner = {.class = &class,
                                              .period = PERIOD,
                                              .history = JUDGED,
                                              .reaction = REACTION},
                             .params = *setup->params,
                             .rate = setup->rate,
                             .workers = setup->workers};
    reset(&self->base.learner);
    if (setup->model != NULL && !load(self, setup->model, error)) {
        free_learner(&self->base.learner);
        return NULL;
    }
    return &self->base;
}
