#include "audio/room/solver.h"

#include <math.h>

#include "audio/room/places.h"
#include "audio/room/rough.h"

/* Seconds of sound to make a model from, and to change one. */
#define LEAST_SOUND 0.5
#define LEAST_FURTHER_SOUND 1.5

/* Seconds under which fresh filters flatter themselves ever more. */
#define AMPLE_SOUND 11.0

/* Seconds under which a lone talker may be split, and seem to be at several places. */
#define LEAST_PLACING_SOUND 6.5

/* dB of contrast. The scene may have changed if refining gains this much, or the result falls this
 * far under the last. */
#define TELLING_GAIN 1.5
#define TELLING_FALL 2.0

/* dB by which fresh filters must beat the model, and within which they tie with it. */
#define CLEAR_WIN 1.0
#define TIE 0.3

/* The share of the sound on which two solutions agree if neither has a band in the wrong order, and
 * how often a model is checked for that. */
#define AGREEMENT 0.98
#define MOST_CHECKS 3

/* dB of levelled contrast. ICA has far less freedom to flatter itself, so it may trail by the
 * first. Once it has trailed by the second it is not tried again. */
#define ICA_ALLOWANCE 0.75
#define CLEAR_ROOM 3.0

/* A source's error from its leak, which also holds some of its own sound. Fitted to trials. */
#define ERROR_GAIN 0.05F
#define ERROR_EXPONENT 0.7F

static EcRefinement describe_refinement(const EcSolver *self, const EcSolution *solution,
                                        guint most_rounds)
{
    return (EcRefinement){.mics = solution->reference.mic,
                          .n_sources = self->params.n_sources,
                          .most_rounds = most_rounds,
                          .reach = self->reach};
}

static void set_contrast(EcSolution *solution)
{
    solution->contrast = ec_contrast_get(&solution->refined.contrast, 0, G_MAXSSIZE);
}

/* Fresh sources */

static EcFilterBank *project_bins(gpointer bins, const guint *mics)
{
    return ec_bins_project_back(bins, mics);
}

static EcFilterBank *project_ica(gpointer ica, const guint *mics)
{
    return ec_instant_project_back(ica, mics);
}

static EcRefined refine(const EcSolver *self, const EcScene *scene, const EcSolution *start,
                        guint most_rounds, EffcodeMatrix certainty, const EcPlan *plan)
{
    EcRefinement how = describe_refinement(self, start, most_rounds);
    how.certainty = certainty;
    how.retention =
        (float)exp(-(double)plan->lesson->n_new / self->rate / self->params.stream.memory);
    how.novelty = (float)plan->lesson->n_new / (float)scene->samples.columns;
    return ec_refine(scene, start->refined.filters, &how);
}

static EffcodeMatrix new_certainty(const EcSolver *self)
{
    const gsize n_outputs = ec_count_outputs(self->params.n_sources, self->params.n_mics);
    return effcode_matrix_new(ec_scene_count_bands(self->rate) * EC_BAND_SLICES,
                              n_outputs * n_outputs);
}

static EcSolution solve_afresh(const EcSolver *self, const EcScene *scene, const EcPlan *plan,
                               EffcodeMatrix certainty)
{
    EcBins *bins = ec_separate_roughly(scene, self->params.n_sources, NULL, plan->guides_bass);
    g_auto(EffcodeMatrix) powers = ec_bins_get_powers(bins);
    g_auto(EffcodeMatrix) places = ec_find_places(bins, powers);
    EcSolution solution = ec_solution_new(&(EcSources){powers, places, project_bins, bins}, scene,
                                          &self->model, self->places);
    ec_bins_free(bins);

    g_autoptr(EcFilterBank) rough = solution.refined.filters;
    solution.refined = refine(self, scene, &solution, plan->fresh_rounds, certainty, plan);
    set_contrast(&solution);
    return solution;
}

static EcSolution solve_by_ica(const EcSolver *self, const EcScene *scene)
{
    g_auto(EffcodeMatrix) powers = ec_instant_get_powers(self->ica);
    return ec_solution_new(&(EcSources){powers, {0}, project_ica, self->ica}, scene, &self->model,
                           self->places);
}

/* Lessons */

static void judge(EcSolution *solution, const EcScene *scene)
{
    solution->refined.contrast = ec_judge(scene, solution->refined.filters);
    set_contrast(solution);
}

static EcSolution take(EcSolution *solution)
{
    const EcSolution taken = *solution;
    *solution = (EcSolution){0};
    return taken;
}

/* The contrast is nearly blind to a band in the wrong order, and refining never mends one. So a
 * model is on probation until a later fresh solution agrees with it, and gives way to one that does
 * not. */
static gboolean fails_probation(EcSolver *self, const EcScene *scene, const EcSolution *fresh,
                                const EcSolution *kept)
{
    guint order[EFFCODE_MAX_CHANNELS];
    if (self->n_checks_left == 0 || scene->seconds < AMPLE_SOUND)
        return FALSE;
    const gboolean agrees = ec_match_outputs(scene, kept->refined.filters, fresh->refined.filters,
                                             self->params.n_sources, order) > AGREEMENT;
    self->n_checks_left = agrees ? 0 : self->n_checks_left - 1;
    return !agrees && fresh->contrast > kept->contrast - TIE;
}

static gboolean is_better(EcSolver *self, const EcScene *scene, const EcSolution *fresh,
                          const EcSolution *kept)
{
    const guint32 sounding = ec_find_sounding(&fresh->refined.contrast, self->params.n_sources);
    double needed = kept->contrast + CLEAR_WIN * fmax(1, AMPLE_SOUND / scene->seconds);

    if (fresh->corrects && scene->seconds >= LEAST_PLACING_SOUND) {
        needed = -INFINITY;
    } else if ((sounding & ~self->known) != 0) {
        needed = kept->contrast - CLEAR_WIN; /* only fresh filters give a newcomer their place */
    } else if (sounding != self->known || kept->contrast > EC_AMPLE_CONTRAST) {
        /* Fresh filters know little of talkers who are silent or mostly so, and gain by that. */
        needed = kept->contrast / EC_TELLING_SHARE;
        self->n_checks_left -= self->n_checks_left > 0;
    } else if (fresh->contrast <= needed) {
        return fails_probation(self, scene, fresh, kept);
    }
    if (fresh->contrast > needed)
        self->n_checks_left = MOST_CHECKS;
    return fresh->contrast > needed;
}

/* Whether refining has left nothing for fresh filters to find out. */
static gboolean suffices(const EcSolver *self, const EcScene *scene, const EcSolution *kept)
{
    const gboolean is_checked = self->n_checks_left == 0 || scene->seconds < AMPLE_SOUND;
    const gboolean is_placed =
        ec_has_place(self->places,
                     ec_find_strongest(&kept->refined.contrast, self->params.n_sources)) ||
        scene->seconds < LEAST_PLACING_SOUND;
    return is_checked && is_placed && kept->refined.gain < TELLING_GAIN &&
           kept->contrast > self->model.contrast - TELLING_FALL;
}

static EcSolution solve_room(EcSolver *self, const EcScene *scene, const EcPlan *plan)
{
    g_auto(EcSolution) kept = {0};
    if (plan->trust == EC_TRUST_NONE || self->model.refined.filters == NULL ||
        ec_solution_is_ica(&self->model)) {
        self->n_checks_left = MOST_CHECKS;
    } else {
        kept.refined =
            refine(self, scene, &self->model, plan->further_rounds, self->certainty, plan);
        kept.reference = self->model.reference;
        set_contrast(&kept);
        if (plan->trust == EC_TRUST_COMPLETE && suffices(self, scene, &kept))
            return take(&kept);
    }
    g_auto(EffcodeMatrix) certainty = new_certainty(self);
    g_auto(EcSolution) fresh = solve_afresh(self, scene, plan, certainty);
    if (scene->seconds >= LEAST_PLACING_SOUND)
        ec_remember_places(&self->places, fresh.places);
    if (kept.refined.filters != NULL && !is_better(self, scene, &fresh, &kept))
        return take(&kept);
    effcode_matrix_copy(self->certainty, certainty);
    self->known = ec_find_sounding(&fresh.refined.contrast, self->params.n_sources);
    return take(&fresh);
}

static EcSolution solve(EcSolver *self, const EcScene *scene, const EcPlan *plan)
{
    /* Once a room has clearly won, ICA has had its chance. */
    if (self->ica == NULL || self->is_a_room || !ec_instant_learn(self->ica, plan->lesson))
        return solve_room(self, scene, plan);

    g_auto(EcSolution) ica = solve_by_ica(self, scene);
    judge(&ica, scene);
    ica.is_exact = ec_is_exact(scene, ica.refined.filters, self->params.n_sources);
    if (ica.is_exact)
        return take(&ica);

    g_auto(EcSolution) room = solve_room(self, scene, plan);
    const double lead = ec_contrast_get_levelled(&room.refined.contrast) -
                        ec_contrast_get_levelled(&ica.refined.contrast);
    self->is_a_room = lead > CLEAR_ROOM;
    return take(lead > ICA_ALLOWANCE || !ec_is_sparse(&ica.refined.contrast) ? &room : &ica);
}

static void estimate_errors(EcSolver *self)
{
    const EffcodeMatrix leaks = self->model.refined.leaks;
    effcode_matrix_clear(&self->errors);
    if (!ec_is_one_mic(self->model.reference.mic, self->params.n_sources))
        return; /* the outputs sum to nothing that the Wiener stage could share out */
    self->errors = effcode_matrix_new(self->params.n_sources, leaks.columns);
    for (gsize source = 0; source < self->errors.rows; source++) {
        for (gsize band = 0; band < leaks.columns; band++)
            effcode_matrix_row(self->errors, source)[band] =
                ERROR_GAIN * powf(effcode_matrix_row(leaks, source)[band], ERROR_EXPONENT);
    }
}

gboolean ec_solver_update(EcSolver *self, const EcScene *scene, const EcPlan *plan)
{
    const gboolean is_sure = self->model.refined.filters != NULL && plan->trust != EC_TRUST_NONE;
    if (scene->seconds < (is_sure ? LEAST_FURTHER_SOUND : LEAST_SOUND))
        return FALSE;
    EcSolution solution = solve(self, scene, plan);
    if (plan->trust == EC_TRUST_NONE && !ec_is_sparse(&solution.refined.contrast)) {
        ec_solution_clear(&solution);
        return FALSE;
    }
    ec_solution_clear(&self->model);
    self->model = solution;

    if (plan->trust != EC_TRUST_NONE)
        ec_verdict_add(&self->verdict, scene, &solution.refined.contrast, solution.is_exact,
                       &self->params);
    estimate_errors(self);
    return TRUE;
}

EcRefinement ec_solver_describe_refinement(const EcSolver *self)
{
    return describe_refinement(self, &self->model, 0);
}

EffcodeSeparatorStatus ec_solver_get_status(const EcSolver *self)
{
    const EcSolution *model = &self->model;
    const gboolean has_model = model->refined.filters != NULL;
    EffcodeSeparatorStatus status = {
        .method = !has_model                  ? EFFCODE_SEPARATOR_AUTO
                  : ec_solution_is_ica(model) ? EFFCODE_SEPARATOR_ICA
                                              : EFFCODE_SEPARATOR_ROOM,
        .contrast = isfinite(model->contrast) ? model->contrast : 0,
        .problem = ec_verdict_get_problem(&self->verdict),
    };
    for (guint output = 0; output < self->params.n_sources; output++)
        status.heard_at[output] = has_model ? model->reference.mic[output] : output;
    return status;
}

EcSolver *ec_solver_new(const EffcodeSeparatorParams *params, guint rate, gsize reach,
                        EcWorkers *workers)
{
    EcSolver *self = g_new(EcSolver, 1);
    *self = (EcSolver){
        .params = *params,
        .rate = rate,
        .reach = reach,
        .model.reference = ec_reference_new(params->reference, params->n_mics, params->n_sources),
    };
    self->certainty = new_certainty(self);
    if (params->method == EFFCODE_SEPARATOR_AUTO) {
        EffcodeSeparatorParams for_ica = *params;
        for_ica.method = EFFCODE_SEPARATOR_ICA;
        self->ica = ec_instant_new(&for_ica, rate, workers);
    }
    return self;
}

void ec_solver_free(EcSolver *self)
{
    g_clear_pointer(&self->ica, ec_instant_free);
    ec_solution_clear(&self->model);
    effcode_matrix_clear(&self->certainty);
    effcode_matrix_clear(&self->errors);
    effcode_matrix_clear(&self->places);
    g_free(self);
}
