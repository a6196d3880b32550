#include "video/layer.h"

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/pool.h"
#include "core/subnormals.h"
#include "video/layer-input.h"
#include "video/layer-params.h"

/* A kind's forms of a model, some in doubles, take so many bytes for each of its numbers. */
#define BYTES_PER_WEIGHT 24
/* Features of pictures are checked if a model has numbers past the first. They may reach the
 * second, at which the next layer can still square them. */
#define TRUSTED_WEIGHT 1e4F
#define MOST_IN_A_PICTURE 1e15F

/* Life */

static const EcLayerClass *choose_class(const EffcodeLayerParams *params, GError **error)
{
    const gboolean has_samples = params->source == EFFCODE_SOURCE_SAMPLES;
    const EcLayerClass *class = has_samples ? params->kind->on_samples : params->kind->on_frames;
    if (class == NULL)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "\"%s\" works on %s",
                    params->kind->name,
                    has_samples ? "pictures, not on an array of samples"
                                : "an array of samples, not on pictures");
    return class;
}

static gboolean weigh_model(EffcodeLayer *self, GError **error)
{
    const EffcodeModel *model = self->params->model;
    if (self->params->source == EFFCODE_SOURCE_SAMPLES)
        self->most_value = G_MAXFLOAT;
    else if (model != NULL && ec_model_find_peak(model) > TRUSTED_WEIGHT)
        self->most_value = MOST_IN_A_PICTURE;
    return model == NULL || ec_check_memory(BYTES_PER_WEIGHT * (double)ec_model_count_values(model),
                                            "Using the model", "", error);
}

EffcodeLayer *effcode_layer_new(const EffcodeLayerParams *params, GError **error)
{
    const EcLayerClass *class = choose_class(params, error);
    if (class == NULL)
        return NULL;
    g_autoptr(EffcodeLayer) self = g_malloc0(class->size);
    self->class = class;
    self->params = g_memdup2(params, params->kind->params_size);
    self->params->model = params->model != NULL ? effcode_model_ref(params->model) : NULL;
    self->params->after = params->after != NULL ? effcode_model_ref(params->after) : NULL;
    self->workers = ec_workers_new(params->n_threads);
    self->pools = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ec_pool_free);
    self->warnings = g_ptr_array_new_with_free_func(g_free);
    g_mutex_init(&self->lock);

    if (!ec_layer_params_settle(self->params, error) || !weigh_model(self, error))
        return NULL;
    self->is_open = TRUE;
    if (class->open != NULL && !class->open(self, error))
        return NULL;
    return g_steal_pointer(&self);
}

static void drop_frames(GQueue *frames)
{
    g_queue_clear_full(frames, (GDestroyNotify)effcode_frame_free);
}

void effcode_layer_free(EffcodeLayer *self)
{
    ec_errand_finish(&self->errand, TRUE);
    if (self->is_open && self->class->close != NULL)
        self->class->close(self);
    g_clear_pointer(&self->prelude, effcode_layer_free);
    drop_frames(&self->held);
    drop_frames(&self->ready);

    const EffcodeModel *models[] = {self->params->model, self->params->after, self->input.model,
                                    self->learned, self->snapshot};
    for (gsize i = 0; i < G_N_ELEMENTS(models); i++) {
        if (models[i] != NULL)
            effcode_model_unref((EffcodeModel *)models[i]);
    }
    g_mutex_clear(&self->lock);
    g_ptr_array_unref(self->warnings);
    g_hash_table_unref(self->pools);
    ec_workers_free(self->workers);
    g_free(self->params);
    g_free(self);
}

/* The model */

static guint count_links(const EffcodeModel *model)
{
    return model != NULL ? 1 + count_links(model->input) : 0;
}

static void renew_snapshot(EffcodeLayer *self)
{
    if (self->learned == NULL)
        return;
    /* Until there is a frame, a model that was loaded keeps its own input. */
    const gboolean has_input = self->input.name != NULL;
    EffcodeModel *snapshot =
        ec_model_derive(self->learned, has_input ? self->input.model : self->learned->input);
    ec_layer_params_store(self->params, snapshot);
    if (has_input && self->params->source != EFFCODE_SOURCE_SAMPLES)
        ec_model_set_string(snapshot, EC_READS_KEY, self->input.name);

    g_autoptr(EffcodeModel) old G_GNUC_UNUSED = self->snapshot;
    g_mutex_lock(&self->lock);
    self->snapshot = snapshot;
    g_mutex_unlock(&self->lock);
}

void ec_layer_publish(EffcodeLayer *self, EffcodeModel *model)
{
    g_clear_pointer(&self->learned, effcode_model_unref);
    self->learned = model;
    renew_snapshot(self);
}

EffcodeModel *effcode_layer_get_model(EffcodeLayer *self)
{
    g_mutex_lock(&self->lock);
    EffcodeModel *model = self->snapshot != NULL ? effcode_model_ref(self->snapshot) : NULL;
    g_mutex_unlock(&self->lock);
    return model;
}

static void run_update(gpointer data)
{
    EffcodeLayer *self = data;
    self->class->update(self);
}

void ec_layer_begin_update(EffcodeLayer *self, double seconds)
{
    const EcErrandMode mode = self->params->real_time               ? EC_ERRAND_HUMBLY
                              : ec_workers_count(self->workers) > 1 ? EC_ERRAND_BESIDE
                                                                    : EC_ERRAND_AT_ONCE;
    self->update_due = self->clock + seconds;
    ec_errand_begin(&self->errand, run_update, self, mode);
}

static void finish_update(EffcodeLayer *self, gboolean wait)
{
    if (ec_errand_finish(&self->errand, wait))
        self->class->adopt(self);
}

/* Frames */

static void release_frames(EffcodeLayer *self, guint n_kept)
{
    while (self->held.length > n_kept)
        g_queue_push_tail(&self->ready, g_queue_pop_head(&self->held));
}

static void break_signal(EffcodeLayer *self)
{
    const EcFloatMode mode = ec_flush_subnormals();
    if (self->signal.has_begun && self->class->interrupt != NULL)
        self->class->interrupt(self);
    ec_float_mode_set(mode);
    release_frames(self, 0);
    self->signal = (EcContinuity){0};
}

/* Whether two pictures have one format and size. */
static gboolean are_alike(const EffcodePicture *a, const EffcodePicture *b)
{
    gboolean alike = a->colours == b->colours && a->depth == b->depth && a->limited == b->limited;
    for (guint c = 0; c < effcode_picture_count_components(a); c++)
        alike &= a->components[c].rows == b->components[c].rows &&
                 a->components[c].columns == b->components[c].columns;
    return alike;
}

/* Starts the kind again if the input is not like the last. */
static gboolean fit_input(EffcodeLayer *self, const EffcodeFrame *frame,
                          const EffcodeFeature *input, GError **error)
{
    const char *name = input != NULL ? input->name : g_intern_static_string(EFFCODE_PIXELS);
    const EffcodePicture picture = input != NULL ? (EffcodePicture){0} : frame->picture;
    EffcodeLayout layout = input != NULL ? input->layout : (EffcodeLayout){0};
    if (self->params->source == EFFCODE_SOURCE_SAMPLES)
        layout.rows = 0;
    if (name == self->input.name && memcmp(&layout, &self->input.layout, sizeof layout) == 0 &&
        are_alike(&picture, &self->input.picture))
        return TRUE;

    break_signal(self);
    finish_update(self, TRUE);
    self->input.name = NULL;
    if (self->class->start != NULL && !self->class->start(self, frame, input, error))
        return FALSE;
    self->input.name = name;
    self->input.layout = layout;
    self->input.picture = picture;
    renew_snapshot(self);
    return TRUE;
}

/* Keeps the model that made the input, on which this layer's own depends. */
static gboolean note_input_model(EffcodeLayer *self, const EffcodeModel *model, GError **error)
{
    if (model == self->input.model)
        return TRUE;
    if (count_links(model) >= EFFCODE_MAX_CHAIN) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "At most %d layers can each read the one before", EFFCODE_MAX_CHAIN);
        return FALSE;
    }
    const EffcodeModel *own = self->params->model;
    g_autofree char *difference = own != NULL ? ec_find_disagreement(own->input, model) : NULL;
    if (difference != NULL)
        ec_layer_warn(self, "The model was learned on \"%s\" with %s", self->input.name,
                      difference);
    g_clear_pointer(&self->input.model, effcode_model_unref);
    self->input.model = model != NULL ? effcode_model_ref(model) : NULL;
    renew_snapshot(self);
    return TRUE;
}

static gboolean check_overflow(EffcodeLayer *self, GError **error)
{
    const char *name = g_steal_pointer(&self->overflown);
    if (name != NULL)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "\"%s\" overflows: the numbers in the model or the input are too large", name);
    return name == NULL;
}

static gboolean feed(EffcodeLayer *self, EffcodeFrame *frame, GError **error)
{
    g_autoptr(EffcodeFeature) input = NULL;
    if (!ec_layer_get_input(self, frame, &input, error) || !fit_input(self, frame, input, error) ||
        !note_input_model(self, input != NULL ? input->model : NULL, error)) {
        effcode_frame_free(frame);
        return FALSE;
    }
    if (frame->after_a_gap || self->params->source == EFFCODE_SOURCE_STILLS)
        break_signal(self);
    ec_continuity_observe(&self->signal, frame, self->params->frame_rate);

    const EcFloatMode mode = ec_flush_subnormals();
    if (self->clock >= self->update_due)
        finish_update(self, !self->params->real_time);
    g_queue_push_tail(&self->held, frame);
    self->class->feed(self, frame, input);
    ec_float_mode_set(mode);
    self->clock += self->signal.duration;
    release_frames(self, self->delay);
    return check_overflow(self, error);
}

static gboolean feed_from_prelude(EffcodeLayer *self, GError **error)
{
    for (EffcodeFrame *frame; (frame = effcode_layer_pull(self->prelude)) != NULL;) {
        if (!feed(self, frame, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean empty_prelude(EffcodeLayer *self, GError **error)
{
    return self->prelude == NULL ||
           (effcode_layer_interrupt(self->prelude, error) && feed_from_prelude(self, error));
}

static gboolean check_size(const EffcodeFrame *frame, GError **error)
{
    if (frame->width > 0 && frame->height > 0 &&
        MAX(frame->width, frame->height) <= EFFCODE_MAX_FRAME_SIDE &&
        frame->width * frame->height <= EFFCODE_MAX_FRAME_PIXELS)
        return TRUE;
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                "A frame of %ux%u is past the limits: 1 to %d pixels a side, and %u in all",
                frame->width, frame->height, EFFCODE_MAX_FRAME_SIDE, EFFCODE_MAX_FRAME_PIXELS);
    return FALSE;
}

gboolean effcode_layer_push(EffcodeLayer *self, EffcodeFrame *frame, GError **error)
{
    g_autoptr(EffcodeFrame) owned = frame;
    if (self->params->source != EFFCODE_SOURCE_SAMPLES && !check_size(frame, error))
        return FALSE;
    if (!ec_layer_needs_prelude(self, frame))
        return empty_prelude(self, error) && feed(self, g_steal_pointer(&owned), error);

    if (self->prelude == NULL && (self->prelude = ec_layer_new_prelude(self, error)) == NULL)
        return FALSE;
    effcode_layer_set_pace(self->prelude, self->pace);
    return effcode_layer_push(self->prelude, g_steal_pointer(&owned), error) &&
           feed_from_prelude(self, error);
}

EffcodeFrame *effcode_layer_pull(EffcodeLayer *self)
{
    return g_queue_pop_head(&self->ready);
}

gboolean effcode_layer_interrupt(EffcodeLayer *self, GError **error)
{
    const gboolean is_fed = empty_prelude(self, error);
    break_signal(self);
    return is_fed && check_overflow(self, error);
}

gboolean effcode_layer_drain(EffcodeLayer *self, GError **error)
{
    if (!effcode_layer_interrupt(self, error))
        return FALSE;
    finish_update(self, TRUE);
    self->wants_more = FALSE;
    if (!self->params->learn || self->input.name == NULL || self->class->conclude == NULL)
        return TRUE;
    const EcFloatMode mode = ec_flush_subnormals();
    const gboolean has_concluded = self->class->conclude(self, error);
    ec_float_mode_set(mode);
    return has_concluded;
}

void effcode_layer_flush(EffcodeLayer *self)
{
    if (self->prelude != NULL)
        effcode_layer_flush(self->prelude);
    break_signal(self);
    drop_frames(&self->ready);
}

/* For the owner */

gboolean effcode_layer_wants_more(const EffcodeLayer *self)
{
    return self->wants_more;
}

void effcode_layer_update(EffcodeLayer *self, const EffcodeLayerParams *params)
{
    self->params->learn = params->learn;
    for (EffcodeLayer *layer = self; layer != NULL; layer = layer->prelude)
        layer->params->frame_rate = isfinite(params->frame_rate) ? params->frame_rate : 0;
    if (ec_layer_params_follow(self->params, params))
        renew_snapshot(self);
}

void effcode_layer_set_pace(EffcodeLayer *self, EffcodePace pace)
{
    self->pace = pace;
}

guint effcode_layer_get_delay(const EffcodeLayer *self)
{
    return self->delay + (self->prelude != NULL ? effcode_layer_get_delay(self->prelude) : 0);
}

char *effcode_layer_take_warning(EffcodeLayer *self)
{
    if (self->n_warnings_taken < self->warnings->len)
        return g_strdup(self->warnings->pdata[self->n_warnings_taken++]);
    return self->prelude != NULL ? effcode_layer_take_warning(self->prelude) : NULL;
}

/* For the kind */

double ec_layer_get_retention(const EffcodeLayer *self, double seconds)
{
    return exp(-seconds / self->params->memory);
}

guint ec_layer_choose_delay(const EffcodeLayer *self, double live_ms, guint best)
{
    const EffcodeLayerParams *params = self->params;
    if (params->source != EFFCODE_SOURCE_VIDEO)
        return 0;
    const double ms = params->latency >= 0 ? params->latency : params->live ? live_ms : INFINITY;
    /* The allowance keeps 200 ms at 30 frames a second from rounding down to 5. */
    return (guint)fmin(ms / 1000 / ec_frame_period(params->frame_rate) + 1e-6, best);
}

EffcodeFeature *ec_layer_new_feature(EffcodeLayer *self, const char *name, EffcodeLayout layout)
{
    name = g_intern_string(name);
    if (!g_hash_table_contains(self->pools, name))
        g_hash_table_insert(self->pools, (gpointer)name, ec_pool_new());
    g_autoptr(GBytes) bytes =
        ec_pool_take(g_hash_table_lookup(self->pools, name), effcode_layout_count(layout));
    return effcode_feature_new(name, layout, bytes);
}

gboolean ec_layer_check_memory(const EffcodeFrame *frame, double n_floats, const char *remedy,
                               GError **error)
{
    g_autofree char *subject =
        frame->picture.colours != EFFCODE_COLOURS_NONE
            ? g_strdup_printf("Working on frames of %ux%u", frame->width, frame->height)
            : g_strdup("Working on this input");
    return ec_check_memory(n_floats * sizeof(float), subject, remedy, error);
}

static void clear_overflows(EffcodeLayer *self, const EffcodeFeature *feature)
{
    const float most = self->most_value;
    const gsize count = effcode_layout_count(feature->layout);
    gsize n_sound = 0;
    for (gsize i = 0; i < count; i++)
        n_sound += fabsf(feature->data[i]) <= most;
    if (n_sound == count)
        return;
    memset(feature->data, 0, count * sizeof(float));
    self->overflown = feature->name;
}

void ec_layer_attach(EffcodeLayer *self, EffcodeFrame *frame, EffcodeFeature *feature,
                     GVariant *notes)
{
    if (self->most_value > 0)
        clear_overflows(self, feature);
    feature->source = self->input.name;
    feature->model = self->snapshot != NULL ? effcode_model_ref(self->snapshot) : NULL;
    feature->notes = notes != NULL ? g_variant_ref_sink(notes) : NULL;
    effcode_frame_attach(frame, feature);
}

void ec_layer_warn(EffcodeLayer *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(self->warnings, text, g_str_equal, NULL))
        g_ptr_array_add(self->warnings, g_steal_pointer(&text));
}
