#include <effcode/whitener.h>

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "audio/limiter.h"
#include "audio/schedule.h"
#include "audio/stream.h"
#include "audio/whitener-learner.h"

#define KIND "whitener"

/* -30 dBFS. Whitened speech peaks at up to some 30 times its RMS. */
#define DEFAULT_LEVEL 0.03
/* Up to this level the output is for listening, and is kept within full scale. */
#define LOUDEST_LIMITED 0.25
#define FULL_SCALE 0.99
/* Times the level: the ceiling for filters that run ahead of what they have learned from. */
#define CREST 10

struct EffcodeWhitener {
    EffcodeWhitenerParams params; /* with n_components filled in */
    EcWorkers *workers;
    EffcodeAudioStream *stream;
};

EffcodeWhitenerParams effcode_whitener_defaults(void)
{
    return (EffcodeWhitenerParams){.stream = effcode_audio_params_defaults(),
                                   .method = EFFCODE_WHITENER_ZCA,
                                   .level = DEFAULT_LEVEL};
}

const char *effcode_whitener_method_name(EffcodeWhitenerMethod method)
{
    static const char *const names[] = {"zca", "pca", "cholesky", "random", "spectral"};
    return (guint)method < G_N_ELEMENTS(names) ? names[method] : NULL;
}

static gboolean check_params(const EffcodeWhitenerParams *params, EffcodeAudioInput input,
                             GError **error)
{
    if (!ec_audio_params_check(&params->stream, input, error))
        return FALSE;
    if (effcode_whitener_method_name(params->method) == NULL)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "There is no whitening method number %d", (int)params->method);
    else if (!(params->level > 0 && params->level <= EFFCODE_MAX_LEVEL))
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "level is %g: it is the output's RMS, above 0 and at most %g, which is full "
                    "scale",
                    params->level, EFFCODE_MAX_LEVEL);
    else if (params->n_components > input.n_channels)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "components is %u, but the input's channels number %u: use at most that, or 0 "
                    "for all",
                    params->n_components, input.n_channels);
    else
        return TRUE;
    return FALSE;
}

/* Model files */

static void save_settings(gconstpointer owner, EffcodeModel *file)
{
    const EffcodeWhitenerParams *params = &((const EffcodeWhitener *)owner)->params;

    ec_model_set_string(file, "method", effcode_whitener_method_name(params->method));
    ec_model_set_double(file, "level", params->level);
    ec_model_set_count(file, "seed", params->stream.seed);
}

static gboolean load_settings(const EffcodeModel *file, EffcodeWhitenerParams *saved,
                              GError **error)
{
    const char *method = effcode_model_get_string(file, "method", error);
    gsize seed = 0;
    if (method == NULL || !effcode_model_get_double(file, "level", &saved->level, error) ||
        !effcode_model_get_count(file, "seed", 0, G_MAXUINT32, &seed, error))
        return FALSE;
    if (!(saved->level > 0 && saved->level <= EFFCODE_MAX_LEVEL))
        return ec_model_refuse(file, error, "is damaged: its level is %g", saved->level);

    saved->stream.seed = seed;
    for (saved->method = 0; effcode_whitener_method_name(saved->method) != NULL; saved->method++) {
        if (strcmp(method, effcode_whitener_method_name(saved->method)) == 0)
            return TRUE;
    }
    return ec_model_refuse(file, error, "is damaged: \"method\" names no method");
}

/* Settings that were left at their defaults take the model's values. The others must fit it. */
static gboolean adopt_settings(EffcodeWhitenerParams *params, const EffcodeWhitenerParams *saved,
                               const EffcodeModel *file, GError **error)
{
    const EffcodeWhitenerParams defaults = effcode_whitener_defaults();

    if (params->method == defaults.method)
        params->method = saved->method;
    if (params->n_components == defaults.n_components)
        params->n_components = saved->n_components;
    if (params->level == defaults.level)
        params->level = saved->level;
    if (params->stream.seed == defaults.stream.seed)
        params->stream.seed = saved->stream.seed;

    if (params->method != saved->method || params->n_components != saved->n_components)
        return ec_model_refuse(
            file, error, "does not fit: it gives %u components by %s, and %u by %s are asked for",
            saved->n_components, effcode_whitener_method_name(saved->method), params->n_components,
            effcode_whitener_method_name(params->method));
    return TRUE;
}

/* The model's filters, brought to the level of `params`. */
static EcFilterBank *load_model(EffcodeWhitenerParams *params, EffcodeAudioInput input,
                                GError **error)
{
    g_autoptr(EffcodeModel) file = effcode_model_load(params->model, KIND, error);
    EffcodeWhitenerParams saved = {0};
    if (file == NULL || !load_settings(file, &saved, error))
        return NULL;
    g_autoptr(EcFilterBank) filters =
        ec_audio_stream_load_filters(file, input.n_channels, input.rate, error);
    if (filters == NULL)
        return NULL;
    if (filters->n_outputs > filters->n_inputs) {
        ec_model_refuse(file, error, "is damaged: it has more components than channels");
        return NULL;
    }
    saved.n_components = filters->n_outputs;
    if (!adopt_settings(params, &saved, file, error))
        return NULL;

    for (gsize r = 0; r < filters->taps.rows; r++)
        for (gsize k = 0; k < filters->taps.columns; k++)
            effcode_matrix_row(filters->taps, r)[k] *= (float)(params->level / saved.level);
    return g_steal_pointer(&filters);
}

/* The whitener */

static EcStage *new_limiter(const EcWhitenerSetup *setup)
{
    const double level = setup->params.level;
    double ceiling = level <= LOUDEST_LIMITED ? FULL_SCALE : INFINITY;

    if (setup->ahead_of_input)
        ceiling = fmin(ceiling, CREST * level);
    if (isinf(ceiling))
        return NULL;
    return ec_limiter_new(setup->params.n_components, setup->input.rate, (float)ceiling,
                          setup->ahead_of_input);
}

/* Takes over `model`, which may be NULL. */
static gboolean open_stream(EffcodeWhitener *self, EffcodeAudioInput input, EcFilterBank *model,
                            GError **error)
{
    const EffcodeAudioParams *stream = &self->params.stream;
    const EcWhitenerSetup whitening = {
        .params = self->params,
        .input = input,
        .ahead_of_input =
            stream->learn ? ec_choose_latency(stream, input) < EC_AMPLE_LATENCY : input.live,
        .workers = self->workers,
        .model = model,
    };
    const EcAudioStreamSetup setup = {
        .kind = KIND,
        .params = *stream,
        .input = input,
        .workers = self->workers,
        .learner = ec_whitener_learner_new(&whitening),
        .has_model = model != NULL,
        .stages = {new_limiter(&whitening)},
        .save = save_settings,
        .owner = self,
    };

    self->stream = ec_audio_stream_new(&setup, error);
    return self->stream != NULL;
}

EffcodeWhitener *effcode_whitener_new(const EffcodeWhitenerParams *params, EffcodeAudioInput input,
                                      GError **error)
{
    g_autoptr(EffcodeWhitener) self = g_new0(EffcodeWhitener, 1);
    EcFilterBank *model = NULL;

    self->params = params != NULL ? *params : effcode_whitener_defaults();
    if (!check_params(&self->params, input, error))
        return NULL;
    if (self->params.model != NULL) {
        model = load_model(&self->params, input, error);
        if (model == NULL)
            return NULL;
    }
    if (self->params.n_components == 0)
        self->params.n_components = input.n_channels;
    self->params.model = NULL;
    self->workers = ec_workers_new(self->params.stream.n_threads);
    return open_stream(self, input, model, error) ? g_steal_pointer(&self) : NULL;
}

void effcode_whitener_free(EffcodeWhitener *self)
{
    g_clear_pointer(&self->stream, ec_audio_stream_free);
    g_clear_pointer(&self->workers, ec_workers_free);
    g_free(self);
}

EffcodeAudioStream *effcode_whitener_get_stream(EffcodeWhitener *self)
{
    return self->stream;
}
