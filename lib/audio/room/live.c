/* The solver works on the recent past just as it would on a file, and causal.h then takes the
 * look-ahead out of its filters. An update costs in proportion to the sound that it goes over, so
 * they come quickly at first and then more slowly, at a steady share of one core. */
#include "audio/room/live.h"

#include <math.h>
#include <string.h>

#include "audio/room/causal.h"
#include "audio/room/follow.h"
#include "audio/room/rates.h"
#include "audio/room/recent.h"
#include "audio/room/rough.h"
#include "audio/room/solver.h"
#include "audio/room/treble.h"
#include "audio/stream.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "transform/fft.h"

/* Seconds: between lessons, until their answers take effect, and that one may hold. */
#define PERIOD 0.25
#define REACTION 0.25
#define LESSON 8.0

/* Seconds of sound that are learned from, and under which the model is in doubt. With its padding
 * the first just fits a scene of 16 s. */
#define HISTORY 15.5
#define YOUTH 12.0

/* Seconds. */
#define REACH 0.512
#define FADE 0.05

/* An update is due when this share of the recent sound is new: more where they cost more, with over
 * two sources. Once there is all the sound that it can use, the model changes little. */
#define NOVELTY 0.2
#define COSTLY_NOVELTY 0.3
#define SETTLED_NOVELTY 0.7

#define FRESH_ROUNDS 10
#define FURTHER_ROUNDS 4
#define CAUSAL_STEPS 12

/* See EcCausalFit. This is for one second of sound, and it falls with the 3/2 power of them. */
#define CAUTION 0.2

/* Each WATCH_PERIOD per microphone, the contrast of the LATEST seconds is compared with the
 * model's. Under EC_TELLING_SHARE of it, an update comes early. An update asks whether the last
 * WATCHED seconds are of another scene, and if so goes on with the last KEPT alone. */
#define WATCH_PERIOD 0.5
#define LATEST 1.5
#define WATCHED 2.2
#define KEPT 1.7

/* A loaded model that looks further ahead than the latency is refitted to this share of it. */
#define LOADED_LEAD 0.75
#define LOADED_STEPS 24

typedef struct {
    EcSeparatorLearner base;
    EffcodeSeparatorParams params;
    guint stream_rate;
    guint factor; /* all else is at the stream's rate divided by this */
    gsize lead;   /* that the latency allows, at the stream's rate */
    EcWorkers *workers;

    EcRecent *recent;
    EcSolver *solver;
    gboolean is_loaded; /* the model is from a file, and not in doubt however little was heard */
    gsize n_unlearned;  /* frames of `recent` */
    gsize n_unwatched;
    EcSoundField remembered; /* of talkers who may have been silent for all of `recent` */
    EcFilterBank *causal;
    EcFilterBank *filters; /* at the stream's rate */
} LiveLearner;

static double to_seconds(const LiveLearner *self, gsize n_frames)
{
    return (double)n_frames / self->solver->rate;
}

static gsize to_frames(const LiveLearner *self, double seconds)
{
    return (gsize)(seconds * self->solver->rate);
}

/* Filters */

static void set_filters(LiveLearner *self, const EcFilterBank *filters)
{
    g_clear_pointer(&self->filters, ec_filter_bank_unref);
    self->filters = ec_raise_rate(filters, self->factor, self->solver->model.reference.mic);
    self->base.status = ec_solver_get_status(self->solver);
}

/* Brings `filters` up to date with the solver's. */
static void make_causal(LiveLearner *self, const EcSoundField *field, float caution, guint n_steps)
{
    const EcFilterBank *ideal = self->solver->model.refined.filters;
    const guint n = self->params.n_sources;
    if (ideal->taps.columns == 1) {
        g_autoptr(EcFilterBank) matrix = ec_filter_bank_pick(ideal, NULL, n, n);
        set_filters(self, matrix);
        return;
    }
    const gsize smear = self->factor > 1 ? EC_RATE_SMEAR : 0;
    const gsize lead = MIN(MAX(self->lead / self->factor, smear) - smear, self->solver->reach);
    if (self->causal == NULL || self->causal->lead != lead) {
        g_clear_pointer(&self->causal, ec_filter_bank_unref);
        self->causal = ec_filter_bank_new(n, ideal->n_inputs, lead + self->solver->reach, lead);
    }
    ec_fit_causal(self->causal,
                  &(EcCausalFit){ideal, field, caution, self->solver->model.reference.mic, n_steps},
                  self->workers);
    set_filters(self, self->causal);
}

static void refit(LiveLearner *self, const EcScene *scene, gsize n_new)
{
    const EffcodeMatrix remembered = self->remembered.matrices;
    const float retention = (float)exp(-to_seconds(self, n_new) / self->params.stream.memory);
    g_auto(EcSoundField) field = ec_sound_field_new(self->remembered.n_mics, self->remembered.size);
    const gsize n = remembered.rows * remembered.stride;

    ec_sound_field_add(&field, scene->samples, scene->gain);
    const EcMixTerm terms[] = {{remembered.data, retention}, {field.matrices.data, 1 - retention}};
    ec_signal_kernels()->mix(remembered.data, terms, 2, n);
    ec_row_kernels()->add_scaled(field.matrices.data, remembered.data, 1, n);
    make_causal(self, &field, (float)(CAUTION / pow(scene->seconds, 1.5)), CAUSAL_STEPS);
}

/* Lessons */

static gboolean can_watch(const LiveLearner *self)
{
    return ec_solver_get_status(self->solver).method == EFFCODE_SEPARATOR_ROOM &&
           ec_recent_get(self->recent).columns >= 2 * to_frames(self, WATCHED);
}

/* Solves all that is recent. Gives the scene, or NULL if it taught nothing. */
static EcScene *solve(LiveLearner *self, gboolean has_changed)
{
    const EffcodeMatrix samples = ec_recent_get(self->recent);
    const EcLesson lesson = {.samples = samples, .n_new = MIN(self->n_unlearned, samples.columns)};
    const gboolean is_young = !self->is_loaded && to_seconds(self, samples.columns) < YOUTH;
    const EcPlan plan = {&lesson, FRESH_ROUNDS, FURTHER_ROUNDS,
                         is_young      ? EC_TRUST_NONE
                         : has_changed ? EC_TRUST_SHAKEN
                                       : EC_TRUST_COMPLETE,
                         FALSE};
    g_autoptr(EcScene) scene = ec_scene_new(samples, self->solver->rate, self->workers);

    return scene != NULL && ec_solver_update(self->solver, scene, &plan) ? g_steal_pointer(&scene)
                                                                         : NULL;
}

static gboolean update(LiveLearner *self, gboolean has_changed)
{
    g_autoptr(EcScene) scene = solve(self, has_changed);
    const EcRefinement how = ec_solver_describe_refinement(self->solver);
    const gsize n_new = self->n_unlearned;

    if (scene != NULL && can_watch(self) &&
        ec_has_moved(scene, to_frames(self, WATCHED), &self->solver->model.refined, &how)) {
        ec_recent_keep(self->recent, to_frames(self, KEPT));
        ec_sound_field_forget(&self->remembered);
        self->is_loaded = FALSE;
        ec_scene_free(scene);
        scene = solve(self, TRUE);
    }
    self->n_unlearned = self->n_unwatched = 0;
    if (scene != NULL)
        refit(self, scene, n_new);
    return scene != NULL;
}

/* Whether the contrast has just fallen, as it does when a talker moves or a new one begins. */
static gboolean watch(LiveLearner *self)
{
    const gsize n_watched = to_frames(self, WATCHED);
    const EffcodeMatrix samples = ec_recent_get(self->recent);
    if (!can_watch(self) || self->n_unwatched < to_frames(self, WATCH_PERIOD * self->params.n_mics))
        return FALSE;
    self->n_unwatched = 0;

    g_autoptr(EcScene) scene = ec_scene_new(
        effcode_matrix_columns(samples, samples.columns - 2 * n_watched, 2 * n_watched),
        self->solver->rate, self->workers);
    if (scene == NULL)
        return FALSE;
    g_auto(EcContrast) contrast = ec_judge(scene, self->solver->model.refined.filters);
    return ec_contrast_get(&contrast, 2 * n_watched - to_frames(self, LATEST), 2 * n_watched) <
           EC_TELLING_SHARE * self->base.status.contrast;
}

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    LiveLearner *self = (LiveLearner *)learner;
    const gsize n_added = ec_recent_add(
        self->recent, effcode_matrix_columns(
                          lesson->samples, lesson->samples.columns - lesson->n_new, lesson->n_new));
    const gsize n_recent = ec_recent_count(self->recent);
    self->lead = lesson->most_lead;
    self->n_unlearned += n_added;
    self->n_unwatched += n_added;

    const double novelty = n_recent >= to_frames(self, HISTORY) ? SETTLED_NOVELTY
                           : self->params.n_sources > 2         ? COSTLY_NOVELTY
                                                                : NOVELTY;
    const gboolean is_due = n_added > 0 && (double)self->n_unlearned >= novelty * (double)n_recent;
    const gboolean has_changed = watch(self);
    if (self->is_loaded && !has_changed && to_seconds(self, n_recent) < YOUTH / 2)
        return;
    if (!(is_due || has_changed) || !update(self, has_changed))
        return;

    const EcCue cue = {lesson->first_used, (gsize)(FADE * self->stream_rate),
                       ec_filter_bank_ref(self->filters)};
    g_array_append_val(cues, cue);
}

static void publish(EcLearner *learner)
{
    const EcSeparatorLearner *base = (const EcSeparatorLearner *)learner;
    const gboolean is_room = base->status.method == EFFCODE_SEPARATOR_ROOM;
    if (base->stage != NULL)
        ec_treble_set_mics(base->stage, is_room ? base->status.heard_at : NULL);
}

/* The model */

static EcFilterBank *get_filters(const EcLearner *learner)
{
    return ec_filter_bank_ref(((const LiveLearner *)learner)->filters);
}

static void save(const EcLearner *learner, EffcodeModel *file)
{
    ec_solver_save(((const LiveLearner *)learner)->solver, file);
}

static gboolean load(LiveLearner *self, const EcSeparatorSetup *setup, GError **error)
{
    g_autoptr(EcFilterBank) saved =
        ec_audio_stream_load_filters(setup->model, self->params.n_mics, self->stream_rate, error);
    if (saved == NULL)
        return FALSE;
    g_autoptr(EcFilterBank) lowered = ec_lower_rate(saved, self->factor);
    if (!ec_solver_load(self->solver, setup->model, lowered, error))
        return FALSE;

    self->is_loaded = TRUE;
    if ((double)saved->lead > setup->latency * self->stream_rate) {
        g_auto(EcSoundField) field = ec_sound_field_new(self->params.n_mics, self->remembered.size);
        ec_sound_field_infer(&field, self->solver->model.refined.filters);
        self->lead = (gsize)(LOADED_LEAD * setup->latency * self->stream_rate);
        make_causal(self, &field, 0, LOADED_STEPS);
        return TRUE;
    }
    ec_filter_bank_unref(self->filters);
    self->filters =
        ec_filter_bank_pick(saved, NULL, self->params.n_sources, self->params.n_sources);
    self->base.status = ec_solver_get_status(self->solver);
    return TRUE;
}

/* While the first filters are learned, the sources share the first microphone: half the error of
 * giving each its own. */
static EcFilterBank *new_first_filters(const EffcodeSeparatorParams *params)
{
    if (!params->stream.learn)
        return ec_filter_bank_new_identity(params->n_sources, params->n_mics);
    EcFilterBank *filters = ec_filter_bank_new(params->n_sources, params->n_mics, 1, 0);
    for (guint source = 0; source < params->n_sources; source++)
        *ec_filter_bank_taps(filters, source, 0) = 1 / (float)params->n_sources;
    return filters;
}

static void start(LiveLearner *self)
{
    const EffcodeSeparatorParams *params = &self->params;
    const guint rate = self->stream_rate / self->factor;
    const gsize reach = ec_fft_near_size(REACH * rate, EC_ROW_STEP);

    self->recent = ec_recent_new(params->n_mics, self->stream_rate,
                                 fmin(HISTORY, params->stream.memory), self->workers);
    self->solver = ec_solver_new(params, rate, reach, self->workers);
    self->remembered = ec_sound_field_new(params->n_mics, 2 * reach);
    self->filters = new_first_filters(params);
    self->base.status = ec_solver_get_status(self->solver);
    self->is_loaded = FALSE;
    self->n_unlearned = self->n_unwatched = 0;
}

static void stop(LiveLearner *self)
{
    ec_recent_free(self->recent);
    ec_solver_free(self->solver);
    ec_sound_field_clear(&self->remembered);
    g_clear_pointer(&self->causal, ec_filter_bank_unref);
    g_clear_pointer(&self->filters, ec_filter_bank_unref);
}

static void reset(EcLearner *learner)
{
    stop((LiveLearner *)learner);
    start((LiveLearner *)learner);
}

static void free_learner(EcLearner *learner)
{
    stop((LiveLearner *)learner);
    g_free(learner);
}

EcSeparatorLearner *ec_live_learner_new(const EcSeparatorSetup *setup, GError **error)
{
    static const EcLearnerClass class = {learn, get_filters, save, reset, free_learner, publish};
    LiveLearner *self = g_new(LiveLearner, 1);
    *self = (LiveLearner){.params = *setup->params,
                          .stream_rate = setup->rate,
                          .factor = ec_recent_get_factor(setup->rate),
                          .workers = setup->workers};
    start(self);

    const gsize smear = self->factor > 1 ? (gsize)self->factor * EC_RATE_SMEAR : 0;
    const gsize reach = self->factor * self->solver->reach;
    self->base.learner =
        (EcLearner){&class, PERIOD, LESSON, smear, reach, 2 * reach + smear, REACTION};
    if (setup->model != NULL && !load(self, setup, error)) {
        free_learner(&self->base.learner);
        return NULL;
    }
    self->base.stage = ec_treble_new(self->params.n_sources, setup->rate, self->factor);
    return &self->base;
}
