#include <effcode/separator.h>

#include <effcode/error.h>

#include <string.h>

#include "audio/instant-learner.h"
#include "audio/room/learner.h"
#include "audio/room/live.h"
#include "audio/schedule.h"
#include "audio/screened-learner.h"
#include "audio/select.h"
#include "audio/stream.h"
#include "audio/watch.h"

#define KIND "separator"

/* Samples, of which each microphone has to keep twice as many. */
#define LONGEST_LAG 1048576.0

struct EffcodeSeparator {
    EffcodeSeparatorParams params; /* with n_sources and the microphones filled in */
    EcWorkers *workers;
    EffcodeAudioStream *stream;
    const EcSeparatorLearner *learner; /* the stream's */
    EffcodeSeparatorStatus status;     /* the learner's, when its last answer took effect */
    EcStage *select;                   /* the stream's; NULL if every source goes out */
    EcWatch *watch;
};

EffcodeSeparatorParams effcode_separator_defaults(void)
{
    return (EffcodeSeparatorParams){.stream = effcode_audio_params_defaults(),
                                    .method = EFFCODE_SEPARATOR_AUTO,
                                    .reference = EFFCODE_REFERENCE_AUTO,
                                    .select = EFFCODE_SELECT_ALL};
}

const char *effcode_separator_method_name(EffcodeSeparatorMethod method)
{
    static const char *const names[] = {"auto", "amuse", "sobi", "ica", "room"};
    return (guint)method < G_N_ELEMENTS(names) ? names[method] : NULL;
}

static gboolean is_instant(EffcodeSeparatorMethod method)
{
    return method != EFFCODE_SEPARATOR_AUTO && method != EFFCODE_SEPARATOR_ROOM;
}

static EcSeparatorLearner *new_learner(const EcSeparatorSetup *setup, GError **error)
{
    const EffcodeSeparatorMethod method = setup->params->method;
    if (is_instant(method))
        return ec_instant_learner_new(setup, error);
    return setup->latency >= EC_AMPLE_LATENCY ? ec_room_learner_new(setup, error)
                                              : ec_live_learner_new(setup, error);
}

/* Settings */

/* Is FALSE, so that a check can return it. */
#define REFUSE(error, code, ...)                                                                   \
    (g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_##code, __VA_ARGS__), FALSE)

static gboolean check_ranges(const EffcodeSeparatorParams *params, GError **error)
{
    if (effcode_separator_method_name(params->method) == NULL)
        return REFUSE(error, SETTINGS, "method must be auto, amuse, sobi, ica or room");
    if ((guint)params->reference > EFFCODE_REFERENCE_FIRST)
        return REFUSE(error, SETTINGS, "reference must be auto or first");
    if (params->n_mics > EFFCODE_MAX_CHANNELS)
        return REFUSE(error, LIMIT, "mics names %u channels, and the limit is %d", params->n_mics,
                      EFFCODE_MAX_CHANNELS);
    if (params->n_lags > EFFCODE_MAX_LAGS)
        return REFUSE(error, LIMIT, "There are %u lags, and the limit is %d", params->n_lags,
                      EFFCODE_MAX_LAGS);
    return TRUE;
}

static gboolean check_not_mono(EffcodeAudioInput input, GError **error)
{
    return input.n_channels > 1 ||
           REFUSE(error, INPUT,
                  "The input is mono. Sources are told apart by how they differ between "
                  "microphones: record with two or more, and do not mix them down");
}

static gboolean is_repeated(const guint *values, guint index)
{
    for (guint i = 0; i < index; i++) {
        if (values[i] == values[index])
            return TRUE;
    }
    return FALSE;
}

static gboolean check_mics(const EffcodeSeparatorParams *params, guint n_channels, GError **error)
{
    for (guint i = 0; i < params->n_mics; i++) {
        if (params->mics[i] >= n_channels)
            return REFUSE(error, INPUT,
                          "mics names channel %u, but the input has %u channels: "
                          "they count from 0 to %u",
                          params->mics[i], n_channels, n_channels - 1);
        if (is_repeated(params->mics, i))
            return REFUSE(error, SETTINGS, "mics names channel %u twice: name each once",
                          params->mics[i]);
    }
    if (params->n_mics < 2)
        return REFUSE(error, SETTINGS,
                      "mics names one channel, which is mono. Sources are told apart by how they "
                      "differ between microphones: name two or more");
    if (params->n_sources > params->n_mics)
        return REFUSE(error, INPUT,
                      "%u sources cannot be separated with %u microphones: each source needs one. "
                      "Ask for at most %u sources, or record with more microphones",
                      params->n_sources, params->n_mics, params->n_mics);
    return TRUE;
}

static gboolean check_lags(const EffcodeSeparatorParams *params, guint rate, GError **error)
{
    const double longest = MIN(LONGEST_LAG, params->stream.memory * rate / 2);
    if (params->n_lags > 0 && params->method != EFFCODE_SEPARATOR_AMUSE &&
        params->method != EFFCODE_SEPARATOR_SOBI)
        return REFUSE(error, SETTINGS,
                      "lags are for the methods amuse and sobi, not %s: choose one of those, or "
                      "leave lags out",
                      effcode_separator_method_name(params->method));
    for (guint i = 0; i < params->n_lags; i++) {
        if (params->lags[i] == 0 || params->lags[i] > longest)
            return REFUSE(error, SETTINGS,
                          "A lag of %u cannot be used: lags are from 1 to %.0f samples at this "
                          "rate and memory",
                          params->lags[i], longest);
        if (is_repeated(params->lags, i))
            return REFUSE(error, SETTINGS, "lags names %u twice: name each once", params->lags[i]);
    }
    return TRUE;
}

static gboolean check_select(int select, guint n_sources, GError **error)
{
    return (select >= EFFCODE_SELECT_SPEAKING && select < (int)n_sources) ||
           REFUSE(
               error, SETTINGS,
               "select is %d, but there are %u sources: use 0 to %u for one of them, %d for all, "
               "or %d for whoever speaks",
               select, n_sources, n_sources - 1, EFFCODE_SELECT_ALL, EFFCODE_SELECT_SPEAKING);
}

/* Model files */

static void save_settings(gconstpointer owner, EffcodeModel *file)
{
    const EffcodeSeparatorParams *params = &((const EffcodeSeparator *)owner)->params;
    ec_model_set_string(file, "method", effcode_separator_method_name(params->method));
    ec_model_set_string(file, "reference",
                        params->reference == EFFCODE_REFERENCE_FIRST ? "first" : "auto");
    ec_model_set_count(file, "sources", params->n_sources);
    ec_model_set_list(file, "mics", params->mics, params->n_mics);
    ec_model_set_list(file, "lags", params->lags, params->n_lags);
}

static gboolean load_settings(const EffcodeModel *file, EffcodeSeparatorParams *saved,
                              gsize *n_channels, GError **error)
{
    gsize n_sources = 0;
    if (!effcode_model_get_count(file, "channels", 2, EFFCODE_MAX_CHANNELS, n_channels, error) ||
        !effcode_model_get_list(file, "mics", *n_channels, 2, *n_channels, saved->mics,
                                &saved->n_mics, error) ||
        !effcode_model_get_count(file, "sources", 1, saved->n_mics, &n_sources, error) ||
        !effcode_model_get_list(file, "lags", G_MAXUINT, 0, EFFCODE_MAX_LAGS, saved->lags,
                                &saved->n_lags, error))
        return FALSE;
    saved->n_sources = n_sources;

    const char *reference = effcode_model_get_string(file, "reference", error);
    const char *method = reference != NULL ? effcode_model_get_string(file, "method", error) : NULL;
    if (method == NULL)
        return FALSE;
    saved->reference =
        strcmp(reference, "first") == 0 ? EFFCODE_REFERENCE_FIRST : EFFCODE_REFERENCE_AUTO;
    for (saved->method = 0; effcode_separator_method_name(saved->method) != NULL; saved->method++) {
        if (strcmp(method, effcode_separator_method_name(saved->method)) == 0)
            return TRUE;
    }
    return ec_model_refuse(file, error, "is damaged: \"method\" names no method");
}

/* Settings that were left open take the model's values. The others must fit it. */
static gboolean adopt_model(EffcodeSeparatorParams *params, EffcodeAudioInput input,
                            const EffcodeModel *file, GError **error)
{
    EffcodeSeparatorParams saved = {0};
    gsize n_channels = 0;
    if (!load_settings(file, &saved, &n_channels, error))
        return FALSE;

    if (params->method == EFFCODE_SEPARATOR_AUTO)
        params->method = saved.method;
    if (params->reference == EFFCODE_REFERENCE_AUTO)
        params->reference = saved.reference;
    if (params->n_sources == 0)
        params->n_sources = saved.n_sources;
    if (params->n_mics == 0 && input.n_channels == n_channels) {
        params->n_mics = saved.n_mics;
        memcpy(params->mics, saved.mics, sizeof saved.mics);
    }
    if (params->n_lags == 0 && params->method == saved.method) {
        params->n_lags = saved.n_lags;
        memcpy(params->lags, saved.lags, sizeof saved.lags);
    }

    const guint n_mics = params->n_mics > 0 ? params->n_mics : input.n_channels;
    if (n_mics != saved.n_mics || params->n_sources != saved.n_sources)
        return ec_model_refuse(file, error,
                               "does not fit: it takes %u microphones to %u sources, and this "
                               "stream has %u microphones and %u sources",
                               saved.n_mics, saved.n_sources, n_mics, params->n_sources);
    if (params->method != saved.method && !(is_instant(params->method) && is_instant(saved.method)))
        return ec_model_refuse(file, error,
                               "was learned by the method %s, and %s cannot use it: "
                               "leave the method out",
                               effcode_separator_method_name(saved.method),
                               effcode_separator_method_name(params->method));
    return TRUE;
}

/* The separator */

/* Fills in what was left open, from `model` if there is one, and checks the whole. */
static gboolean complete_params(EffcodeSeparatorParams *params, EffcodeAudioInput input,
                                const EffcodeModel *model, GError **error)
{
    if (!ec_audio_params_check(&params->stream, input, error) || !check_ranges(params, error) ||
        !check_not_mono(input, error) ||
        (model != NULL && !adopt_model(params, input, model, error)))
        return FALSE;
    if (params->n_mics == 0) {
        for (; params->n_mics < input.n_channels; params->n_mics++)
            params->mics[params->n_mics] = params->n_mics;
    }
    if (params->n_sources == 0)
        params->n_sources = params->n_mics;
    params->model = NULL;
    return check_mics(params, input.n_channels, error) && check_lags(params, input.rate, error) &&
           check_select(params->select, params->n_sources, error);
}

static void publish_status(gpointer owner)
{
    EffcodeSeparator *self = owner;
    self->status = self->learner->status;
    ec_watch_publish(self->watch, &self->status);
}

static void review_lesson(gpointer owner, const EcLesson *lesson, gboolean has_new_filters)
{
    const EffcodeSeparator *self = owner;
    ec_watch_review(self->watch, self->learner, lesson, has_new_filters);
}

static void watch_sources(gpointer owner, EffcodeMatrix sources)
{
    ec_watch_listen(((EffcodeSeparator *)owner)->watch, sources);
}

static gboolean open_stream(EffcodeSeparator *self, EffcodeAudioInput input, guint n_needed,
                            EffcodeModel *model, GError **error)
{
    const EffcodeSeparatorParams *params = &self->params;
    const double latency = ec_choose_latency(&params->stream, input);
    EcWorkers *stage_workers = ec_choose_stream_workers(input, self->workers);
    EcSeparatorLearner *learner = ec_screened_learner_new(
        &(EcSeparatorSetup){params, input.rate, latency, self->workers, stage_workers, model},
        new_learner, n_needed, model, error);
    if (learner == NULL)
        return FALSE;
    self->learner = learner;
    self->watch = ec_watch_new(params, input.rate);

    if (params->select != EFFCODE_SELECT_ALL)
        self->select =
            ec_select_new(params->n_sources, input.rate, params->select,
                          latency >= EC_AMPLE_LATENCY && params->stream.learn, stage_workers);
    const EcAudioStreamSetup setup = {
        .kind = KIND,
        .params = params->stream,
        .input = input,
        .channels = params->mics,
        .workers = self->workers,
        .learner = &learner->learner,
        .has_model = model != NULL,
        .stages = {learner->stage, self->select},
        .save = save_settings,
        .publish = publish_status,
        .review = review_lesson,
        .watch = watch_sources,
        .owner = self,
    };
    self->stream = ec_audio_stream_new(&setup, error);
    return self->stream != NULL;
}

EffcodeSeparator *effcode_separator_new(const EffcodeSeparatorParams *params,
                                        EffcodeAudioInput input, GError **error)
{
    g_autoptr(EffcodeSeparator) self = g_new0(EffcodeSeparator, 1);
    g_autoptr(EffcodeModel) model = NULL;

    self->params = params != NULL ? *params : effcode_separator_defaults();
    if (self->params.model != NULL) {
        model = effcode_model_load(self->params.model, KIND, error);
        if (model == NULL)
            return NULL;
    }
    const guint n_needed = MAX(self->params.n_sources, 2);
    if (!complete_params(&self->params, input, model, error))
        return NULL;
    self->workers = ec_workers_new(self->params.stream.n_threads);
    return open_stream(self, input, n_needed, model, error) ? g_steal_pointer(&self) : NULL;
}

void effcode_separator_free(EffcodeSeparator *self)
{
    g_clear_pointer(&self->stream, ec_audio_stream_free);
    g_clear_pointer(&self->watch, ec_watch_free);
    g_clear_pointer(&self->workers, ec_workers_free);
    g_free(self);
}

EffcodeAudioStream *effcode_separator_get_stream(EffcodeSeparator *self)
{
    return self->stream;
}

gboolean effcode_separator_select(EffcodeSeparator *self, int select, GError **error)
{
    if (!check_select(select, self->params.n_sources, error))
        return FALSE;
    if ((select == EFFCODE_SELECT_ALL) != (self->select == NULL))
        return REFUSE(error, SETTINGS,
                      "select cannot change between all sources and one while running, as that "
                      "changes the number of channels: stop first");
    if (self->select != NULL)
        ec_select_choose(self->select, select);
    return TRUE;
}

EffcodeSeparatorStatus effcode_separator_get_status(const EffcodeSeparator *self)
{
    EffcodeSeparatorStatus status = self->status;
    status.n_sources = self->params.n_sources;
    status.n_mics = self->params.n_mics;
    for (guint source = 0; source < status.n_sources; source++)
        status.heard_at[source] = self->params.mics[status.heard_at[source]];
    return status;
}

void effcode_separator_set_watching(EffcodeSeparator *self, gboolean watching)
{
    ec_watch_switch(self->watch, watching);
}

EffcodeVoices effcode_separator_take_voices(EffcodeSeparator *self)
{
    return ec_watch_take_voices(self->watch);
}
