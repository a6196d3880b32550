/* The stream only pools its input, applies the weights and keeps lessons. Statistics and solving
 * are the trainer's, beside the stream, and each new set of weights is faded in. */
#include <effcode/slow.h>

#include <effcode/error.h>
#include <math.h>

#include "kernels/signal.h"
#include "kinds.h"
#include "slow/common.h"
#include "slow/senses.h"
#include "video/layer.h"

/* Between updates is this share of what is known already, within these seconds. A review takes time
 * in proportion to what is known, so its cost for each frame stays the same. */
#define LESSON_SHARE 0.25
#define FIRST_LESSON 0.5
#define SHORTEST_LESSON 1.0
/* The first stage's outputs have a variance of 1. At this much something new is going on, and the
 * share is smaller. */
#define SURPRISE 3.0
#define SURPRISED_SHARE 0.06
/* An update is given this long, and a review this share of what is known as well. */
#define UPDATE_SECONDS 0.25
#define REVIEW_SHARE 0.01
#define FADE_SECONDS 0.5

/* Bytes at which a lesson is studied at once, and past which a late trainer misses frames. */
#define FULL_LESSON ((gsize)8 << 20)
#define OVERFULL_LESSON (4 * FULL_LESSON)
/* With `batch`, a signal of up to this many is learned in one pass. */
#define FULL_BATCH ((gsize)256 << 20)

#define MOST_HISTORY (1U << 22) /* floats that a window spans */

typedef struct {
    EffcodeLayer layer;
    EcNetwork network; /* without stages until the input's channels are known */
    EcSenses senses;

    EcWeights weights;
    EcWeights old_weights; /* empty unless they are fading out */
    double faded;          /* from 0 to 1 */

    EcLesson lesson;
    double since_solved; /* seconds of lessons */
    double excitement;   /* the first stage's mean square, summed over those */
    double evidence;     /* the trainer's, at the last update */
    double head_start;   /* seconds of lessons still to come before a loaded model gives way */
    guint pass;          /* with `batch`: the stage that is learning */
    gboolean takes_passes;

    /* An update's own. */
    EcTrainer *trainer;
    EcLesson studied;
    gboolean solves;
    EffcodeModel *next_model;
} Slow;

static EffcodeSlowParams *get_params(const Slow *self)
{
    return (EffcodeSlowParams *)self->layer.params;
}

/* Learning */

static EcTrainer *get_trainer(Slow *self)
{
    if (self->trainer == NULL)
        self->trainer = ec_trainer_new(&self->network, get_params(self), &self->weights);
    return self->trainer;
}

static void make_next_model(Slow *self)
{
    if (self->trainer->n_found == 0)
        return;
    self->next_model = ec_trainer_make_model(self->trainer);
    ec_store_input_shape(self->next_model, &self->layer, self->network.n_channels);
}

static void update(EffcodeLayer *layer)
{
    Slow *self = (Slow *)layer;
    ec_trainer_study(self->trainer, &self->studied, self->solves, NULL);
    if (self->solves)
        make_next_model(self);
}

static void adopt(EffcodeLayer *layer)
{
    Slow *self = (Slow *)layer;
    self->evidence = self->trainer->evidence;
    if (self->next_model == NULL)
        return;
    ec_weights_clear(&self->old_weights);
    self->old_weights = self->weights;
    self->weights = ec_weights_duplicate(&self->trainer->weights);
    self->faded = layer->params->batch;
    ec_layer_publish(layer, g_steal_pointer(&self->next_model));
}

static gboolean is_due(const Slow *self)
{
    const gboolean is_surprised = self->excitement > SURPRISE * self->since_solved;
    return self->since_solved >=
           fmax((is_surprised ? SURPRISED_SHARE : LESSON_SHARE) * self->evidence,
                self->evidence > 0 ? SHORTEST_LESSON : FIRST_LESSON);
}

static void set_lesson_aside(Slow *self, gboolean solves)
{
    get_trainer(self);
    self->head_start -= self->lesson.seconds;
    self->solves = solves && self->head_start <= 0;
    self->studied = self->lesson;
    self->lesson = (EcLesson){0};
    if (solves)
        self->since_solved = self->excitement = 0;
}

static void learn_online(Slow *self)
{
    if (ec_layer_is_updating(&self->layer) || !(is_due(self) || self->lesson.bytes >= FULL_LESSON))
        return;
    set_lesson_aside(self, is_due(self));
    const gboolean reviews = self->solves && ec_network_reviews(&self->network);
    ec_layer_begin_update(&self->layer,
                          UPDATE_SECONDS + (reviews ? REVIEW_SHARE * self->evidence : 0));
}

/* A signal that is too long to hold takes a pass for each stage. */
static void learn_in_batch(Slow *self)
{
    self->takes_passes |= self->network.n_stages == 1 || self->lesson.bytes >= FULL_BATCH;
    if (self->takes_passes)
        ec_trainer_study_stage(get_trainer(self), &self->lesson, self->pass, FALSE,
                               self->layer.workers);
}

static gboolean check_batch(const Slow *self, GError **error)
{
    const EcTrainer *trainer = self->trainer;
    const EffcodeSlowParams *params = get_params(self);
    const gsize n_dimensions = ec_stage_count_dimensions(ec_network_top(&self->network));
    if (trainer->n_changes == 0)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "Slowness is measured between frames or samples that follow one another, and "
                    "the input has none");
    else if (!ec_check_enough_samples(trainer->n_changes + 1, n_dimensions, 1,
                                      params->regularization, error))
        return FALSE;
    else if (trainer->n_found == 0)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The input never changes, so it has no slow features");
    return trainer->n_changes > 0 && trainer->n_found > 0;
}

static gboolean conclude_batch(Slow *self, GError **error)
{
    EffcodeLayer *layer = &self->layer;
    const guint n_passes = self->network.n_stages + (self->network.input == EC_SLOW_ON_FRAMES);
    if (self->takes_passes)
        ec_trainer_study_stage(get_trainer(self), &self->lesson, self->pass, TRUE, layer->workers);
    else
        ec_trainer_study(get_trainer(self), &self->lesson, TRUE, layer->workers);
    layer->wants_more = self->takes_passes && self->pass + 1 < n_passes;
    if (layer->wants_more) {
        self->pass++;
        g_rand_set_seed(self->senses.rand, layer->params->seed);
        return TRUE;
    }
    if (!check_batch(self, error))
        return FALSE;
    make_next_model(self);
    adopt(layer);
    ec_warn_of_missing_components(layer, self->trainer->n_found, get_params(self)->n_components);
    return TRUE;
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Slow *self = (Slow *)layer;
    if (layer->params->batch)
        return conclude_batch(self, error);
    if (self->since_solved > 0) {
        set_lesson_aside(self, TRUE);
        update(layer);
        adopt(layer);
    }
    return TRUE;
}

/* The frame */

/* `excitement` gets the mean square of the first stage's outputs. */
static EffcodeFeature *run_network(const Slow *self, const EcWeights *weights,
                                   const EffcodeFeature *seen, double *excitement)
{
    EffcodeFeature *signal = effcode_feature_ref(seen);
    for (guint i = 0; i < self->network.n_stages; i++) {
        g_autoptr(EffcodeFeature) below = signal;
        signal = ec_stage_apply(&self->network.stages[i], &weights->stages[i], below,
                                self->layer.workers);
        if (i == 0 && self->network.input == EC_SLOW_ON_FRAMES)
            *excitement = ec_signal_kernels()
                              ->measure(signal->data, effcode_layout_count(signal->layout))
                              .mean_square;
    }
    return signal;
}

static EffcodeFeature *respond(Slow *self, const EffcodeFeature *seen, double *excitement)
{
    EffcodeFeature *output = run_network(self, &self->weights, seen, excitement);
    self->faded += self->layer.signal.duration / FADE_SECONDS;
    if (self->faded >= 1) {
        ec_weights_clear(&self->old_weights);
        return output;
    }
    g_autoptr(EffcodeFeature) old = run_network(self, &self->old_weights, seen, &(double){0});
    const EcMixTerm terms[] = {{output->data, (float)self->faded},
                               {old->data, 1 - (float)self->faded}};
    ec_signal_kernels()->mix(output->data, terms, 2, effcode_layout_count(output->layout));
    return output;
}

static void attach(Slow *self, EffcodeFrame *frame, EffcodeFeature *output)
{
    const gsize n_components = output->layout.channels;
    if (self->network.input == EC_SLOW_ON_FRAMES)
        output->layout = (EffcodeLayout){
            1, 1, n_components, frame->width, frame->height, frame->width, frame->height};

    GVariantDict notes;
    g_variant_dict_init(&notes, NULL);
    if (self->network.input != EC_SLOW_ON_SAMPLES)
        g_variant_dict_insert_value(&notes, "values",
                                    ec_note_means(effcode_feature_as_list(output)));
    g_variant_dict_insert_value(&notes, "slowness",
                                ec_note_tensor(self->layer.learned, "slowness", n_components));
    ec_layer_attach(&self->layer, frame, output, g_variant_dict_end(&notes));
}

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Slow *self = (Slow *)layer;
    const gboolean is_batch = layer->params->batch && layer->params->learn;
    const gboolean learns = ec_layer_learns(layer) &&
                            (!layer->params->real_time || self->lesson.bytes < OVERFULL_LESSON);
    if (layer->signal.is_break && self->network.input != EC_SLOW_ON_SAMPLES)
        ec_senses_break(&self->senses);
    g_autoptr(EffcodeFeature) seen = ec_senses_read(&self->senses, input);
    double excitement = 0;
    if (!is_batch)
        attach(self, frame, respond(self, seen, &excitement));
    if (!learns) {
        ec_senses_skip(&self->senses);
        return;
    }
    ec_senses_teach(&self->senses, &self->lesson, frame, input, seen, layer->signal.duration);
    self->excitement += excitement * layer->signal.duration;
    self->since_solved += layer->signal.duration;
    if (is_batch)
        learn_in_batch(self);
    else
        learn_online(self);
}

static void interrupt(EffcodeLayer *layer)
{
    ec_senses_break(&((Slow *)layer)->senses);
}

/* The layer */

static void close_slow(EffcodeLayer *layer)
{
    Slow *self = (Slow *)layer;
    g_clear_pointer(&self->trainer, ec_trainer_free);
    g_clear_pointer(&self->next_model, effcode_model_unref);
    ec_lesson_clear(&self->lesson);
    ec_senses_clear(&self->senses);
    ec_weights_clear(&self->weights);
    ec_weights_clear(&self->old_weights);
}

static gboolean build(Slow *self, gsize n_channels, GError **error)
{
    EffcodeSlowParams *params = get_params(self);
    EcNetwork network;
    if (!ec_network_plan(&network, params, n_channels, error))
        return FALSE;
    if (network.input == EC_SLOW_ON_SAMPLES &&
        (gsize)(params->window - 1) * params->lag * n_channels > MOST_HISTORY) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "A window of %u samples at a lag of %u spans more than %u values",
                    params->window, params->lag, MOST_HISTORY);
        return FALSE;
    }
    self->network = network;
    self->senses = ec_senses_new(&self->network, params);
    self->weights = ec_weights_new(&network);
    self->faded = 1;
    return TRUE;
}

static gboolean open_slow(EffcodeLayer *layer, GError **error)
{
    Slow *self = (Slow *)layer;
    const EffcodeModel *model = layer->params->model;
    gsize n_channels = 0;
    double evidence = 0;
    if (model == NULL)
        return TRUE;
    if (!ec_load_input_shape(model, layer, &n_channels, error) ||
        !effcode_model_get_double(model, "evidence", &evidence, error) ||
        !build(self, n_channels, error) ||
        !ec_weights_load(&self->network, &self->weights, model, error) ||
        effcode_model_get_tensor(model, "slowness", EFFCODE_SHAPE(get_params(self)->n_components),
                                 error) == NULL)
        return FALSE;
    self->head_start = fmin(evidence, layer->params->memory);
    ec_layer_publish(layer, effcode_model_ref(model));
    return TRUE;
}

/* Two copies of the input, and each stage's output while new weights are faded in. */
static double count_floats(const Slow *self, EffcodeLayout input)
{
    const gsize window = self->network.input == EC_SLOW_ON_SAMPLES ? get_params(self)->window : 1;
    double count = 2.0 * (double)(effcode_layout_count(input) * window);
    if (self->network.input == EC_SLOW_ON_PATCHES) {
        const guint size = get_params(self)->patch_size;
        for (guint i = 0; i < self->network.n_stages; i++)
            count += (EC_FEATURES_IN_FLIGHT + 1.0) *
                     (double)effcode_layout_count(effcode_layout_of_tiles(
                         input, size, size, self->network.stages[i].n_outputs));
    }
    return count;
}

static gboolean start(EffcodeLayer *layer, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error)
{
    Slow *self = (Slow *)layer;
    if (self->network.n_stages == 0) {
        ec_warn_if_idle(layer);
        if (get_params(self)->pooling == EFFCODE_POOLING_AUTO)
            get_params(self)->pooling = ec_choose_pooling(get_params(self), input);
        if (!build(self, input->layout.channels, error))
            return FALSE;
    }
    return ec_check_channels(layer, input, self->network.n_channels, error) &&
           ec_layer_check_memory(frame, count_floats(self, input->layout), "", error);
}

static const EffcodeChoice scopes[] = {
    {"frame", "A few numbers for each frame, from a hierarchy of nodes"},
    {"patch", "A map, from one node that sees every patch"},
    {0},
};

static const EffcodeChoice expansions[] = {
    {"auto", "Quadratic for pictures, linear for samples"},
    {"linear", "Weighted sums of the input"},
    {"quadratic", "Weighted sums of the input and of its products"},
    {0},
};

static const EffcodeChoice poolings[] = {
    {"auto", "Energy for codes, responses and other signed features, else the mean"},
    {"mean", "The local mean"},
    {"energy", "The local root mean square"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeSlowParams, __VA_ARGS__)
#define BINDING .flags = EFFCODE_SETTING_BINDING
static const EffcodeSetting settings[] = {
    {SETTING(scope, CHOICE, "scope", "What each feature sees of a picture"), .choices = scopes,
     BINDING},
    {SETTING(expansion, CHOICE, "expansion", "The functions to choose from"), .choices = expansions,
     BINDING},
    {SETTING(n_components, COUNT, "components",
             "Slow features; 0 is 8 for a frame, 16 for a patch and up to 32 for samples"),
     .most = 4096, BINDING},
    {SETTING(
         n_expanded, COUNT, "reduce",
         "Dimensions that go into the last expansion; 0 is 32 for pictures and all for samples"),
     .most = 4096, BINDING},
    {SETTING(pooling, CHOICE, "pooling", "How neighbouring entries of the input are merged"),
     .choices = poolings, BINDING},
    {SETTING(patch_size, COUNT, "patch-size",
             "Side of a patch; 0 is 16 pixels, or 2 tiles of a feature with several channels"),
     .most = 256, BINDING},
    {SETTING(drift, COUNT, "drift",
             "Pixels by which patches wander between frames while learning, as an eye does"),
     .most = 64, .flags = EFFCODE_SETTING_SAVED},
    {SETTING(window, COUNT, "window",
             "Samples that each output sees; 0 is 32 for one channel, else 1"),
     .most = 4096, BINDING},
    {SETTING(lag, COUNT, "lag", "Samples between those of a window"), .least = 1, .most = 65536,
     BINDING},
    {SETTING(regularization, NUMBER, "regularization", EC_REGULARIZATION_SUMMARY), .least = -1,
     .most = 1e6, .flags = EFFCODE_SETTING_SAVED},
    {0},
};

static const EffcodeSlowParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_slow_kind, 30),
    .drift = 3,
    .lag = 1,
    .regularization = -1,
};

EffcodeSlowParams effcode_slow_defaults(void)
{
    return defaults;
}

static const EcLayerClass class = {.size = sizeof(Slow),
                                   .open = open_slow,
                                   .close = close_slow,
                                   .start = start,
                                   .feed = feed,
                                   .interrupt = interrupt,
                                   .update = update,
                                   .adopt = adopt,
                                   .conclude = conclude};

const EffcodeLayerKind ec_slow_kind = {
    .name = "slow",
    .summary = "Finds the features that change most slowly",
    .attaches = EFFCODE_SLOW,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .reads = (const char *const[]){"*", NULL},
    .on_frames = &class,
    .on_samples = &class,
};
