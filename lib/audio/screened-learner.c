#include "audio/screened-learner.h"

#include "audio/reference.h"
#include "audio/schedule.h"
#include "audio/screening-record.h"
#include "audio/stream.h"
#include "audio/subarray.h"

/* Seconds: the least sound that is screened, and the time from one screening to the next. Until a
 * whole window has been heard, and while channels are lacking, every lesson is screened. */
#define WINDOW 4.0
#define PERIOD 1.0

/* Seconds of sound for which a finding must stand before it is told. */
#define PATIENCE 2.0

/* Seconds. A learner may lose track of its talkers in the time that it takes to find a channel
 * dead, so its successor is matched to filters that are between one and two of these old. */
#define KEEPING_PERIOD 2.5

#define FADE 0.02 /* s */

/* The learner for one set of usable channels. */
typedef struct {
    guint32 usable;
    EcSubarray array;
    EcSeparatorLearner *learner; /* NULL for a single channel, which passes as it is */
    gboolean has_model;
    EcFilterBank *kept[2]; /* earlier filters of the stream, the older first; or NULL */
    gint64 kept_at;
} Inner;

typedef struct {
    EcSeparatorLearner base;
    EffcodeSeparatorParams params;
    EcSeparatorSetup setup;
    EcLearnerMaker make;
    guint n_needed;
    EcArrayShape shape;

    EcScreener screener;
    EcScreening in_use; /* the findings that the inner learner was made for */
    Inner inner;

    /* Times, in frames of all the lessons so far. */
    gint64 now;
    gint64 screened_at;
    gint64 found_at;     /* since when `finding` has stood */
    const char *finding; /* the latest, in words */
    guint32 ever_usable;
} Screened;

static EcSeparatorLearner *make_learner(const Screened *self, const EcSubarray *array,
                                        const EffcodeModel *model, GError **error)
{
    EffcodeSeparatorParams params = self->params;
    EcSeparatorSetup setup = self->setup;
    params.n_mics = array->n_mics;
    params.n_sources = array->n_sources;
    for (guint i = 0; i < array->n_mics; i++)
        params.mics[i] = self->params.mics[array->mics[i]];
    setup.params = &params;
    setup.model = model;
    return self->make(&setup, error);
}

static Inner inner_new(const Screened *self, guint32 usable)
{
    Inner inner = {.usable = usable, .array = ec_subarray_new(self->shape, usable)};
    if (inner.array.n_mics > 1)
        inner.learner = make_learner(self, &inner.array, NULL, NULL);
    return inner;
}

/* The stream runs the first learner's stage. A later one's only holds settings for that. */
static void inner_clear(const Screened *self, Inner *inner)
{
    if (inner->learner != NULL) {
        EcStage *stage = inner->learner->stage;
        ec_learner_free(&inner->learner->learner);
        if (stage != NULL && stage != self->base.stage)
            stage->class->free(stage);
    }
    g_clear_pointer(&inner->kept[0], ec_filter_bank_unref);
    g_clear_pointer(&inner->kept[1], ec_filter_bank_unref);
    ec_subarray_clear(&inner->array);
    *inner = (Inner){0};
}

/* Takes over `narrow`. Dead channels pass to any spare outputs, so that nothing is lost in the
 * moment before one is found to be alive. */
static EcFilterBank *widen(const Screened *self, EcFilterBank *narrow)
{
    const EcSubarray *array = &self->inner.array;
    gboolean is_whole = array->n_mics == self->shape.n_mics;
    guint32 dead = 0;
    for (guint source = 0; source < array->n_sources; source++)
        is_whole &= array->places[source] == source;
    if (is_whole)
        return narrow;

    for (guint mic = 0; mic < self->shape.n_mics; mic++)
        dead |= self->in_use.kinds[mic] == EC_CHANNEL_DEAD ? 1U << mic : 0;
    EcFilterBank *wide = ec_subarray_widen(array, self->shape, narrow, dead);
    ec_filter_bank_unref(narrow);
    return wide;
}

static EcFilterBank *get_filters(const EcLearner *learner)
{
    const Screened *self = (const Screened *)learner;
    const EcSeparatorLearner *inner = self->inner.learner;
    return widen(self, inner != NULL ? inner->learner.class->get_filters(&inner->learner)
                                     : ec_filter_bank_new_identity(1, 1));
}

/* Status */

static gboolean has_enough(const Screened *self)
{
    return ec_count_channels(self->screener.found.usable) >= self->n_needed;
}

static void update_status(Screened *self, gboolean is_settled)
{
    const EcSubarray *array = &self->inner.array;
    const EffcodeSeparatorStatus inner =
        self->inner.learner != NULL ? self->inner.learner->status : (EffcodeSeparatorStatus){0};
    EffcodeSeparatorStatus status = inner;

    for (guint source = 0; source < self->shape.n_sources; source++)
        status.heard_at[array->places[source]] =
            array->mics[source < array->n_sources ? inner.heard_at[source] : 0];
    status.left_out = is_settled ? self->finding : self->base.status.left_out;
    if (is_settled && self->screener.has_heard)
        self->ever_usable |= self->screener.found.usable;
    if (ec_count_channels(self->ever_usable | self->screener.found.usable) < self->n_needed)
        status.refusal = status.left_out;
    self->base.status = status;
}

static void describe(Screened *self)
{
    const char *finding = ec_screening_describe(&self->screener.found, self->shape.n_mics,
                                                self->params.mics, self->n_needed);
    if (finding != self->finding)
        self->found_at = self->screened_at;
    self->finding = finding;
}

/* Lessons */

static gboolean looks_ahead(const Screened *self)
{
    return self->setup.latency >= EC_AMPLE_LATENCY;
}

static void screen(Screened *self, const EcLesson *lesson)
{
    const double rate = self->setup.rate;
    const gsize n = lesson->samples.columns;
    const gsize n_unseen = self->now - self->screened_at;
    const gsize n_used = n - MIN(n, lesson->first_used);
    if (!looks_ahead(self) && (double)n_unseen < PERIOD * rate &&
        (double)self->now > WINDOW * rate && has_enough(self))
        return;

    const gsize length = MIN(n, MAX((gsize)(WINDOW * rate), MAX(n_unseen, n_used)));
    const gboolean had_heard = self->screener.has_heard;
    ec_screener_update(&self->screener, effcode_matrix_columns(lesson->samples, n - length, length),
                       self->now - (gint64)length, self->now - (gint64)n);
    describe(self);
    if (!had_heard)
        self->found_at = self->screened_at;
    self->screened_at = self->now;
}

/* Appends narrow cues, and returns whether there were any. */
static gboolean teach(const Screened *self, Inner *inner, EcLesson lesson, GArray *cues)
{
    const guint n_before = cues->len;
    if (inner->learner != NULL) {
        lesson.samples = ec_subarray_select(&inner->array, &lesson, self->setup.workers);
        inner->learner->learner.class->learn(&inner->learner->learner, &lesson, cues);
    } else if (!inner->has_model) {
        const EcCue cue = {lesson.first_used, (gsize)(FADE * self->setup.rate),
                           ec_filter_bank_new_identity(1, 1)};
        g_array_append_val(cues, cue);
    }
    inner->has_model |= cues->len > n_before;
    return cues->len > n_before;
}

static void keep_filters(Screened *self)
{
    Inner *inner = &self->inner;
    if (!inner->has_model || looks_ahead(self) ||
        (double)(self->now - inner->kept_at) < KEEPING_PERIOD * self->setup.rate)
        return;
    g_clear_pointer(&inner->kept[0], ec_filter_bank_unref);
    inner->kept[0] = inner->kept[1];
    inner->kept[1] = get_filters(&self->base.learner);
    inner->kept_at = self->now;
}

/* Where talkers have a microphone each, the outputs take the microphones' order. If each channel
 * has an output, those of dead ones are kept free for talkers who are still to begin. Returns
 * whether that has settled the places. */
static gboolean follow_mics(const Screened *self, Inner *next)
{
    EcSubarray *array = &next->array;
    if (next->learner == NULL
            ? self->inner.has_model
            : !next->has_model || array->n_sources < 2 ||
                  !ec_has_own_mics(next->learner->status.heard_at, array->n_sources))
        return FALSE;
    if (self->shape.n_sources < self->shape.n_mics)
        return (self->inner.usable & ~next->usable) == 0;

    ec_list_channels(next->usable, array->places);
    ec_list_channels(ec_all_channels(self->shape.n_mics) & ~next->usable,
                     array->places + array->n_mics);
    return TRUE;
}

/* Moves to the channels that are usable now. A model stays until there is one to replace it. */
static void change_channels(Screened *self, const EcLesson *lesson, GArray *cues)
{
    Inner next = inner_new(self, self->screener.found.usable);
    EcLesson first = *lesson;
    const guint first_cue = cues->len;
    first.n_new = lesson->samples.columns;
    if (!teach(self, &next, first, cues) && self->inner.has_model) {
        inner_clear(self, &next);
        return;
    }

    if (!follow_mics(self, &next) && self->inner.has_model) {
        EcFilterBank *kept = self->inner.usable & ~next.usable ? self->inner.kept[0] : NULL;
        g_autoptr(EcFilterBank) old =
            kept != NULL ? ec_filter_bank_ref(kept) : get_filters(&self->base.learner);
        ec_subarray_succeed(&next.array, self->shape, g_array_index(cues, EcCue, first_cue).filters,
                            old, lesson->samples, self->setup.rate, self->setup.workers);
    }
    inner_clear(self, &self->inner);
    self->inner = next;
}

static void learn(EcLearner *learner, const EcLesson *lesson, GArray *cues)
{
    Screened *self = (Screened *)learner;
    const guint first_cue = cues->len;

    self->now += (gint64)lesson->n_new;
    screen(self, lesson);
    keep_filters(self);
    if (self->inner.usable == self->screener.found.usable)
        teach(self, &self->inner, *lesson, cues);
    else
        change_channels(self, lesson, cues);
    if (self->inner.usable == self->screener.found.usable)
        self->in_use = self->screener.found;

    for (guint i = first_cue; i < cues->len; i++) {
        EcCue *cue = &g_array_index(cues, EcCue, i);
        cue->filters = widen(self, cue->filters);
    }
    update_status(self, looks_ahead(self) ||
                            (double)(self->now - self->found_at) >= PATIENCE * self->setup.rate);
}

static void publish(EcLearner *learner)
{
    const Screened *self = (const Screened *)learner;
    EcSeparatorLearner *inner = self->inner.learner;
    const EcStage *settings = inner != NULL ? inner->stage : NULL;
    EcStage *stage = self->base.stage;

    if (inner != NULL && inner->learner.class->publish != NULL)
        inner->learner.class->publish(&inner->learner);
    if (stage != NULL && stage != settings && stage->class->imitate != NULL)
        stage->class->imitate(stage, settings, self->inner.array.places);
}

/* The model */

static void save(const EcLearner *learner, EffcodeModel *file)
{
    const Screened *self = (const Screened *)learner;
    const EcSeparatorLearner *inner = self->inner.learner;
    ec_screening_save(&self->in_use, self->shape.n_mics, file);
    ec_model_set_list(file, "places", self->inner.array.places, self->shape.n_sources);
    if (inner != NULL)
        inner->learner.class->save(&inner->learner, file);
}

static gboolean load_places(guint *places, guint n, const EffcodeModel *file, GError **error)
{
    guint32 taken = 0;
    if (!effcode_model_get_list(file, "places", n, n, n, places, NULL, error))
        return FALSE;
    for (guint source = 0; source < n; source++)
        taken |= 1U << places[source];
    return taken == ec_all_channels(n) ||
           ec_model_refuse(file, error, "is damaged: \"places\" repeats an output");
}

static gboolean load_learner(Screened *self, EffcodeModel *file, GError **error)
{
    g_autoptr(EcFilterBank) wide =
        ec_audio_stream_load_filters(file, self->shape.n_mics, self->setup.rate, error);
    if (wide == NULL)
        return FALSE;
    /* Another learner may have saved it, with or without a background. */
    const EcArrayShape saved = {self->shape.n_mics, self->shape.n_sources, wide->n_outputs};
    if (saved.n_outputs < saved.n_sources)
        return ec_model_refuse(file, error, "is damaged: its filters have %u outputs, not %u",
                               saved.n_outputs, saved.n_sources);

    g_autoptr(EcFilterBank) narrow = ec_subarray_narrow(&self->inner.array, saved, wide);
    ec_audio_stream_store_filters(file, narrow);
    self->inner.learner = make_learner(self, &self->inner.array, file, error);
    return self->inner.learner != NULL;
}

static gboolean load(Screened *self, EffcodeModel *file, GError **error)
{
    if (!ec_screening_load(&self->in_use, self->shape.n_mics, file, error))
        return FALSE;
    inner_clear(self, &self->inner);
    self->inner = (Inner){self->in_use.usable, ec_subarray_new(self->shape, self->in_use.usable),
                          .has_model = TRUE};
    if (!load_places(self->inner.array.places, self->shape.n_sources, file, error) ||
        (self->inner.array.n_mics > 1 && !load_learner(self, file, error)))
        return FALSE;
    ec_screener_assume(&self->screener, &self->in_use);
    describe(self);
    update_status(self, TRUE);
    return TRUE;
}

static void start_screening(Screened *self)
{
    self->screener = ec_screener_new(self->shape.n_mics, self->n_needed,
                                     MAX(self->shape.n_sources, 2), self->setup.rate);
    self->in_use = self->screener.found;
    self->now = self->screened_at = self->found_at = 0;
    self->finding = NULL;
    self->ever_usable = 0;
    update_status(self, TRUE);
}

static void reset(EcLearner *learner)
{
    Screened *self = (Screened *)learner;
    inner_clear(self, &self->inner);
    self->inner = inner_new(self, ec_all_channels(self->shape.n_mics));
    start_screening(self);
}

static void free_learner(EcLearner *learner)
{
    Screened *self = (Screened *)learner;
    inner_clear(self, &self->inner);
    g_free(self);
}

EcSeparatorLearner *ec_screened_learner_new(const EcSeparatorSetup *setup, EcLearnerMaker make,
                                            guint n_needed, EffcodeModel *model, GError **error)
{
    static const EcLearnerClass class = {learn, get_filters, save, reset, free_learner, publish};
    Screened *self = g_new(Screened, 1);
    *self = (Screened){.params = *setup->params,
                       .setup = *setup,
                       .make = make,
                       .n_needed = n_needed,
                       .shape = {setup->params->n_mics, setup->params->n_sources, 0}};

    /* The learner for all the channels sets the times, the bounds and the stage. */
    self->inner = inner_new(self, ec_all_channels(self->shape.n_mics));
    g_assert(self->inner.learner != NULL); /* the settings have two microphones or more */
    const EcLearner *whole = &self->inner.learner->learner;
    g_autoptr(EcFilterBank) filters = whole->class->get_filters(whole);
    self->shape.n_outputs = filters->n_outputs;
    self->base = *self->inner.learner;
    self->base.learner.class = &class;
    start_screening(self);

    if (model != NULL && !load(self, model, error)) {
        EcStage *stage = self->base.stage;
        free_learner(&self->base.learner);
        if (stage != NULL)
            stage->class->free(stage);
        return NULL;
    }
    return &self->base;
}
