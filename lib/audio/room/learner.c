/* Each lesson refines the filters that there are. The first, and any in which the scene seems to
 * have changed, also solves afresh, and the contrast decides between the two. */
#include "audio/room/learner.h"

#include <math.h>
#include <string.h>

#include "audio/instant.h"
#include "audio/reference.h"
#include "audio/room/follow.h"
#include "audio/room/rough.h"
#include "audio/room/verdict.h"
#include "audio/room/wiener.h"
#include "audio/stream.h"

/* Seconds: the most that filters reach to each side, and the least look-ahead that they work with.
 */
#define REACH 1.024
#define LEAST_LEAD 0.25

/* Seconds, where the latency is short. */
#define PERIOD 2.0
#define HISTORY 12.0
#define REACTION 0.5

/* Seconds of sound to make a model from, and to change one. */
#define LEAST_SOUND 0.5
#define LEAST_FURTHER_SOUND 1.5

#define FRESH_ROUNDS 12
#define FURTHER_ROUNDS 5

/* dB of contrast. The scene may have changed if refining gains this much, or the result falls this
 * far under the last. Fresh filters know nothing of talkers who are silent, so they must win
 * clearly. ICA need not quite win: it has far less freedom to flatter itself. */
#define TELLING_GAIN 1.5
#define TELLING_FALL 2.0
#define CLEAR_WIN 1.0
#define ICA_ALLOWANCE 0.75
#define CLEAR_ROOM 3.0

/* A lesson this far under the loudest that is remembered holds only background. */
#define BACKGROUND 1e-3

/* A source's error from its leak, which also holds some of its own sound. Fitted to trials. */
#define ERROR_GAIN 0.05F
#define ERROR_EXPONENT 0.7F

#define ICA_FADE 0.02 /* s */

typedef struct {
    EcRefined refined;     /* its leaks are empty for ICA */
    EcReference reference; /* in the order of the outputs */
    double contrast;
} Solution;

static void solution_clear(Solution *self)
{
    ec_refined_clear(&self->refined);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Solution, solution_clear)

typedef struct {
    EcSeparatorLearner base;
    EffcodeSeparatorParams params;
    guint rate;
    EcWorkers *workers;
    EcInstant *ica; /* NULL unless the method is auto */

    Solution model; /* without filters until there is one */
    EffcodeMatrix certainty;
    EffcodeMatrix errors; /* for the Wiener stage */
    double loudness;
    gboolean is_a_room;
    EcVerdict verdict;
} RoomLearner;

static gboolean is_ica(const Solution *solution)
{
    return solution->refined.filters->taps.columns == 1;
}

static EcRefinement describe_refinement(const RoomLearner *self, const Solution *solution,
                                        guint most_rounds)
{
    return (EcRefinement){.mics = solution->reference.mic,
                          .n_sources = self->params.n_sources,
                          .most_rounds = most_rounds,
                          .reach = self->base.learner.most_lead};
}

static void set_contrast(Solution *solution)
{
    solution->contrast = ec_contrast_get(&solution->refined.contrast, 0, G_MAXSSIZE);
}

/* Fresh sources */

/* Gives filters whose output n is source n at microphone mics[n]. */
typedef EcFilterBank *(*Projection)(gpointer sources, const guint *mics);

static EcFilterBank *project_bins(gpointer bins, const guint *mics)
{
    return ec_bins_project_back(bins, mics);
}

static EcFilterBank *project_ica(gpointer ica, const guint *mics)
{
    return ec_instant_project_back(ica, mics);
}

static gboolean has_own_mics(const EcReference *reference)
{
    guint32 taken = 0;
    for (guint source = 0; source < reference->n_sources; source++)
        taken |= 1U << reference->mic[source];
    return (guint)__builtin_popcount(taken) == reference->n_sources;
}

/* Puts fresh sources on the outputs that had them so far, and chooses their microphones. */
static Solution place_sources(const RoomLearner *self, const EcScene *scene, EffcodeMatrix powers,
                              Projection project, gpointer sources)
{
    const guint n = self->params.n_sources;
    EcReference fresh = ec_reference_new(self->params.reference, self->params.n_mics, n);
    ec_reference_update(&fresh, powers, INFINITY);
    Solution solution = {.reference = ec_reference_by_output(&fresh)};

    if (self->model.refined.filters != NULL) {
        if (!has_own_mics(&fresh) || !has_own_mics(&self->model.reference)) {
            g_autoptr(EcFilterBank) filters = project(sources, fresh.mic);
            ec_match_outputs(scene, self->model.refined.filters, filters, n, fresh.order);
        }
        g_auto(EffcodeMatrix) by_output = effcode_matrix_new(powers.rows, n);
        for (gsize i = 0; i < powers.rows * n; i++)
            effcode_matrix_row(by_output, i / n)[i % n] =
                effcode_matrix_row(powers, i / n)[fresh.order[i % n]];
        solution.reference = self->model.reference;
        ec_reference_update(&solution.reference, by_output, 0);
        for (guint output = 0; output < n; output++)
            fresh.mic[fresh.order[output]] = solution.reference.mic[output];
    }
    g_autoptr(EcFilterBank) filters = project(sources, fresh.mic);
    solution.refined.filters = ec_arrange_outputs(filters, fresh.order, solution.reference.mic);
    return solution;
}

static EcRefined refine(const RoomLearner *self, const EcScene *scene, const Solution *start,
                        guint most_rounds, EffcodeMatrix certainty, const EcLesson *lesson)
{
    EcRefinement how = describe_refinement(self, start, most_rounds);
    how.certainty = certainty;
    how.retention = (float)exp(-(double)lesson->n_new / self->rate / self->params.stream.memory);
    return ec_refine(scene, start->refined.filters, &how);
}

static EffcodeMatrix new_certainty(const RoomLearner *self)
{
    const gsize n_outputs = ec_count_outputs(self->params.n_sources, self->params.n_mics);
    return effcode_matrix_new(ec_scene_count_bands(self->rate) * EC_BAND_SLICES,
                              n_outputs * n_outputs);
}

static Solution solve_afresh(const RoomLearner *self, const EcScene *scene, const EcLesson *lesson,
                             EffcodeMatrix certainty)
{
    EcBins *bins = ec_separate_roughly(scene, self->params.n_sources, NULL);
    g_auto(EffcodeMatrix) powers = ec_bins_get_powers(bins);
    g_auto(Solution) rough = place_sources(self, scene, powers, project_bins, bins);
    ec_bins_free(bins);

    Solution solution = {refine(self, scene, &rough, FRESH_ROUNDS, certainty, lesson),
                         rough.reference, 0};
    set_contrast(&solution);
    return solution;
}

static Solution solve_by_ica(const RoomLearner *self, const EcScene *scene)
{
    g_auto(EffcodeMatrix) powers = ec_instant_get_powers(self->ica);
    return place_sources(self, scene, powers, project_ica, self->ica);
}

/* Lessons */

static void judge(Solution *solution, const EcScene *scene)
{
    solution->refined.contrast = ec_judge(scene, solution->refined.filters);
    set_contrast(solution);
}

static Solution take(Solution *solution)
{
    const Solution taken = *solution;
    *solution = (Solution){0};
    return taken;
}

static Solution solve_room(RoomLearner *self, const EcScene *scene, const EcLesson *lesson)
{
    g_auto(Solution) kept = {0};
    if (self->model.refined.filters != NULL && !is_ica(&self->model)) {

        kept.refined = refine(self, scene, &self->model, FURTHER_ROUNDS, self->certainty, lesson);
        kept.reference = self->model.reference;
        set_contrast(&kept);
        if (kept.contrast > self->model.contrast - TELLING_FALL && kept.refined.gain < TELLING_GAIN)
            return take(&kept);
    }
    g_auto(EffcodeMatrix) certainty = new_certainty(self);
    g_auto(Solution) fresh = solve_afresh(self, scene, lesson, certainty);
    if (kept.refined.filters != NULL && fresh.contrast < kept.contrast + CLEAR_WIN)
        return take(&kept);
    effcode_matrix_copy(self->certainty, certainty);
    return take(&fresh);
}

static Solution solve(RoomLearner *self, const EcScene *scene, const EcLesson *lesson)
{
    /* Once a room has clearly won, ICA has had its chance. */
    if (self->ica == NULL || self->is_a_room || !ec_instant_learn(self->ica, lesson))
        return solve_room(self, scene, lesson);

    g_auto(Solution) ica = solve_by_ica(self, scene);
    judge(&ica, scene);
    if (ec_is_exact(scene, ica.refined.filters, self->params.n_sources))
        return take(&ica);

    g_auto(Solution) room = solve_room(self, scene, lesson);
    const double lead = ec_contrast_get_levelled(&room.refined.contrast) -
                        ec_contrast_get_levelled(&ica.refined.contrast);
    self->is_a_room = lead > CLEAR_ROOM;
    return take(lead > ICA_ALLOWANCE ? &room : &ica);
}

static void update_status(RoomLearner *self)
{
    EffcodeSeparatorStatus *status = &self->base.status;
    const Solution *model = &self->model;
    const guint n = self->params.n_sources;

    status->method = model->refined.filters == NULL ? EFFCODE_SEPARATOR_AUTO
                     : is_ica(model)                ? EFFCODE_SEPARATOR_ICA
                                                    : EFFCODE_SEPARATOR_ROOM;
    status->contrast = isfinite(model->contrast) ? model->contrast : 0;
    status->problem = ec_verdict_get_problem(&self->verdict);
    for (guint output = 0; output < n; output++)
        status->heard_at[output] =
            model->refined.filters != NULL ? model->reference.mic[output] : output;
}

static void publish(EcLearner *learner)
{
    const RoomLearner *self = (const RoomLearner *)learner;
    ec_wiener_set_errors(self->base.stage, self->errors, ec_scene_band_width(self->rate));
}

static void estimate_errors(RoomLearner *self)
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

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    RoomLearner *self = (RoomLearner *)learner;
    g_autoptr(EcScene) scene = ec_scene_new(lesson->samples, self->rate, self->workers);
    if (scene == NULL ||
        scene->seconds < (self->model.refined.filters == NULL ? LEAST_SOUND : LEAST_FURTHER_SOUND))
        return;
    const double loudness = 1 / ((double)scene->gain * scene->gain);
    if (loudness < BACKGROUND * self->loudness)
        return;
    self->loudness = fmax(loudness, (self->loudness + loudness) / 2);

    const Solution solution = solve(self, scene, lesson);
    solution_clear(&self->model);
    self->model = solution;
    ec_verdict_add(&self->verdict, scene, solution.refined.filters, &solution.refined.contrast,
                   &self->params);
    if (is_ica(&solution)) {
        const EcCue cue = {lesson->first_used, (gsize)(ICA_FADE * self->rate),
                           ec_filter_bank_ref(solution.refined.filters)};
        g_array_append_val(cues, cue);
    } else {
        const EcRefinement how = describe_refinement(self, &solution, 0);
        ec_follow(scene, lesson, &solution.refined, &how, cues);
    }
    estimate_errors(self);
    update_status(self);
}

/* The model */

/* Without a model, output n is microphone n. */
static EcFilterBank *get_filters(const EcLearner *learner)
{
    const RoomLearner *self = (const RoomLearner *)learner;
    if (self->model.refined.filters != NULL)
        return ec_filter_bank_ref(self->model.refined.filters);

    const guint n_mics = self->params.n_mics;
    return ec_filter_bank_new_identity(ec_count_outputs(self->params.n_sources, n_mics), n_mics);
}

static void save(const EcLearner *learner, EcModelFile *file)
{
    const RoomLearner *self = (const RoomLearner *)learner;
    ec_reference_save(&self->model.reference, file);
    if (self->errors.columns > 0)
        ec_model_file_set_matrix(file, "errors", self->errors);
}

static gboolean load(RoomLearner *self, const EcModelFile *file, GError **error)
{
    const guint n = self->params.n_sources;
    const guint n_outputs = ec_count_outputs(n, self->params.n_mics);
    EcFilterBank *filters =
        ec_audio_stream_load_filters(file, self->params.n_mics, self->rate, error);

    self->model.refined.filters = filters;
    if (filters == NULL || !ec_reference_load(&self->model.reference, file, error))
        return FALSE;
    if (filters->n_outputs != n_outputs)
        return ec_model_file_refuse(file, error, "is damaged: its filters have %u outputs, not %u",
                                    filters->n_outputs, n_outputs);
    if (!is_ica(&self->model) && ec_is_one_mic(self->model.reference.mic, n)) {
        const EcTensor *errors =
            ec_model_file_get_tensor(file, "errors", EC_SHAPE(n, EC_ANY_SIZE), error);
        if (errors == NULL)
            return FALSE;
        self->errors = effcode_matrix_new(n, errors->shape.sizes[1]);
        if (!ec_model_file_get_matrix(file, "errors", self->errors, error))
            return FALSE;
    }
    self->model.contrast = INFINITY; /* another recording may be of another scene */
    update_status(self);
    return TRUE;
}

static void forget(RoomLearner *self)
{
    g_clear_pointer(&self->ica, ec_instant_free);
    solution_clear(&self->model);
    effcode_matrix_clear(&self->certainty);
    effcode_matrix_clear(&self->errors);
}

static void reset(EcLearner *learner)
{
    RoomLearner *self = (RoomLearner *)learner;
    EffcodeSeparatorParams params = self->params;

    forget(self);
    params.method = EFFCODE_SEPARATOR_ICA;
    if (self->params.method == EFFCODE_SEPARATOR_AUTO)
        self->ica = ec_instant_new(&params, self->rate, self->workers);
    self->model = (Solution){
        .reference = ec_reference_new(params.reference, params.n_mics, params.n_sources)};
    self->certainty = new_certainty(self);
    self->loudness = 0;
    self->is_a_room = FALSE;
    self->verdict = (EcVerdict){0};
    update_status(self);
}

static void free_learner(EcLearner *learner)
{
    forget((RoomLearner *)learner);
    g_free(learner);
}

EcSeparatorLearner *ec_room_learner_new(const EcSeparatorSetup *setup, GError **error)
{
    static const EcLearnerClass class = {learn, get_filters, save, reset, free_learner, publish};
    const EffcodeSeparatorParams *params = setup->params;
    const gsize reach = MAX((gsize)(REACH * setup->rate), 1);
    RoomLearner *self = g_new(RoomLearner, 1);
    *self = (RoomLearner){
        .base.learner = {&class, PERIOD, HISTORY, (gsize)(LEAST_LEAD * setup->rate), reach,
                         2 * reach, REACTION},
        .base.stage =
            ec_wiener_new(params->n_sources, ec_count_outputs(params->n_sources, params->n_mics),
                          setup->rate, setup->look_ahead, setup->stage_workers),
        .params = *params,
        .rate = setup->rate,
        .workers = setup->workers,
    };
    reset(&self->base.learner);
    if (setup->model != NULL && !load(self, setup->model, error)) {
        self->base.stage->class->free(self->base.stage);
        free_learner(&self->base.learner);
        return NULL;
    }
    return &self->base;
}
