#include "audio/room/learner.h"

#include <math.h>

#include "audio/room/follow.h"
#include "audio/room/rough.h"
#include "audio/room/solver.h"
#include "audio/room/wiener.h"
#include "audio/stream.h"

/* Seconds: the most that filters reach to each side, and the least look-ahead that they need. */
#define REACH 1.024
#define LEAST_LEAD 0.25

/* Seconds, where the latency is only a few of them. */
#define PERIOD 2.0
#define HISTORY 16.0
#define REACTION 0.5

#define FRESH_ROUNDS 12
#define FURTHER_ROUNDS 5

/* A lesson this far under the loudest that is remembered holds only background. */
#define BACKGROUND 1e-3

#define ICA_FADE 0.02 /* s */

typedef struct {
    EcSeparatorLearner base;
    EcWorkers *workers;
    EcSolver *solver;
    double loudness;
} RoomLearner;

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    RoomLearner *self = (RoomLearner *)learner;
    EcSolver *solver = self->solver;
    const EcPlan plan = {lesson, FRESH_ROUNDS, FURTHER_ROUNDS, EC_TRUST_COMPLETE, TRUE};
    g_autoptr(EcScene) scene = ec_scene_new_if_louder(lesson->samples, solver->rate,
                                                      BACKGROUND * self->loudness, self->workers);
    if (scene == NULL)
        return;
    const double loudness = ec_scene_get_power(scene);
    self->loudness = fmax(loudness, (self->loudness + loudness) / 2);
    if (!ec_solver_update(solver, scene, &plan))
        return;

    self->base.status = ec_solver_get_status(solver);
    if (self->base.status.method == EFFCODE_SEPARATOR_ICA) {
        const EcCue cue = {lesson->first_used, (gsize)(ICA_FADE * solver->rate),
                           ec_filter_bank_ref(solver->model.refined.filters)};
        g_array_append_val(cues, cue);
    } else {
        const EcRefinement how = ec_solver_describe_refinement(solver);
        ec_follow(scene, lesson, &solver->model.refined, &how, cues);
    }
}

static void publish(EcLearner *learner)
{
    const RoomLearner *self = (const RoomLearner *)learner;
    ec_wiener_set_errors(self->base.stage, self->solver->errors,
                         ec_scene_band_width(self->solver->rate));
}

/* Without a model, output n is microphone n. */
static EcFilterBank *get_filters(const EcLearner *learner)
{
    const EcSolver *solver = ((const RoomLearner *)learner)->solver;
    const guint n_mics = solver->params.n_mics;
    if (solver->model.refined.filters != NULL)
        return ec_filter_bank_ref(solver->model.refined.filters);
    return ec_filter_bank_new_identity(ec_count_outputs(solver->params.n_sources, n_mics), n_mics);
}

static void save(const EcLearner *learner, EffcodeModel *file)
{
    ec_solver_save(((const RoomLearner *)learner)->solver, file);
}

static void reset(EcLearner *learner)
{
    RoomLearner *self = (RoomLearner *)learner;
    EcSolver *old = self->solver;
    self->solver = ec_solver_new(&old->params, old->rate, old->reach, self->workers);
    self->base.status = ec_solver_get_status(self->solver);
    self->loudness = 0;
    ec_solver_free(old);
}

static void free_learner(EcLearner *learner)
{
    ec_solver_free(((RoomLearner *)learner)->solver);
    g_free(learner);
}

static gboolean load(EcSolver *solver, const EffcodeModel *file, GError **error)
{
    g_autoptr(EcFilterBank) filters =
        ec_audio_stream_load_filters(file, solver->params.n_mics, solver->rate, error);
    return filters != NULL && ec_solver_load(solver, file, filters, error);
}

EcSeparatorLearner *ec_room_learner_new(const EcSeparatorSetup *setup, GError **error)
{
    static const EcLearnerClass class = {learn, get_filters, save, reset, free_learner, publish};
    const EffcodeSeparatorParams *params = setup->params;
    const gsize reach = MAX((gsize)(REACH * setup->rate), 1);
    EcSolver *solver = ec_solver_new(params, setup->rate, reach, setup->workers);
    if (setup->model != NULL && !load(solver, setup->model, error)) {
        ec_solver_free(solver);
        return NULL;
    }

    RoomLearner *self = g_new(RoomLearner, 1);
    *self = (RoomLearner){
        .base.learner = {&class, PERIOD, HISTORY, (gsize)(LEAST_LEAD * setup->rate), reach,
                         2 * reach, REACTION},
        .base.stage =
            ec_wiener_new(params->n_sources, ec_count_outputs(params->n_sources, params->n_mics),
                          setup->rate, setup->stage_workers),
        .base.status = ec_solver_get_status(solver),
        .workers = setup->workers,
        .solver = solver,
    };
    return &self->base;
}
