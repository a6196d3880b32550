#include "audio/stream.h"

#include <effcode/error.h>

#include <math.h>
#include <string.h>

#include "audio/backlog.h"
#include "audio/convolver.h"
#include "audio/offset.h"
#include "audio/schedule.h"
#include "audio/teacher.h"
#include "audio/tiles.h"
#include "core/memory.h"
#include "core/subnormals.h"
#include "kernels/signal.h"

#define DEFAULT_MEMORY 60.0 /* s */

/* At the end of a signal, input shorter than this share of a period goes under the last answer. */
#define WORTH_A_LESSON 0.25

#define OFFSET_PERIOD 65536U /* frames */
#define OFFSET_FADE 0.02     /* s */

struct EffcodeAudioStream {
    void (*publish)(gpointer owner);
    void (*watch)(gpointer owner, EffcodeMatrix frames);
    gpointer owner;
    gboolean learns;
    EffcodeAudioInput input;
    guint channels[EFFCODE_MAX_CHANNELS];
    EcWorkers *workers;
    EcLearner *learner;
    EcSchedule schedule;
    EcConvolver *convolver;
    EcTeacher *teacher;
    EcStage *stages[EC_MAX_STAGES];
    guint n_stages;
    guint n_outputs;

    float offsets[EFFCODE_MAX_CHANNELS];     /* taken off each chosen channel as it arrives */
    float new_offsets[EFFCODE_MAX_CHANNELS]; /* the part of those that was found last */
    gsize n_fading;                          /* frames until that part is wholly off */
    gboolean is_centred;
    EcBacklog history; /* the chosen channels, up to n_fed */
    gsize n_kept;      /* frames of it that a lesson or the filters may still need */
    /* What waits for each stage, and after the last of them what is ready to read. */
    EcBacklog queues[EC_MAX_STAGES + 1];

    /* Times, in frames from the start of the signal. A break makes those before it negative. */
    gint64 n_fed;
    gint64 n_centred;
    gint64 n_filtered;
    gint64 n_taught; /* the end of the last lesson */
    gint64 next_due; /* when the schedule next has an answer due */
};

EffcodeAudioParams effcode_audio_params_defaults(void)
{
    return (EffcodeAudioParams){
        .learn = TRUE, .memory = DEFAULT_MEMORY, .latency = EFFCODE_LATENCY_AUTO};
}

gboolean ec_audio_params_check(const EffcodeAudioParams *params, EffcodeAudioInput input,
                               GError **error)
{
    if (input.rate == 0 || input.n_channels == 0)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The input has no channels or no sample rate");
    else if (input.n_channels > EFFCODE_MAX_CHANNELS)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "The input has %u channels, and the limit is %d: leave some out first",
                    input.n_channels, EFFCODE_MAX_CHANNELS);
    else if (input.rate > EFFCODE_MAX_RATE)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "The input's rate is %u Hz, and the limit is %d Hz: resample it first",
                    input.rate, EFFCODE_MAX_RATE);
    else if (!(params->memory > 0 && isfinite(params->memory)))
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "memory is %g: it must be a positive number of seconds", params->memory);
    else if (params->latency != EFFCODE_LATENCY_AUTO &&
             !(params->latency >= 0 && params->latency <= EFFCODE_MAX_LATENCY))
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "latency is %g: it must be from 0 to %g ms, or -1 to leave the choice open",
                    params->latency, EFFCODE_MAX_LATENCY);
    else
        return TRUE;
    return FALSE;
}

static EcBacklog *get_output(EffcodeAudioStream *self)
{
    return &self->queues[self->n_stages];
}

static void publish(EffcodeAudioStream *self)
{
    if (self->learner->class->publish != NULL)
        self->learner->class->publish(self->learner);
    if (self->publish != NULL)
        self->publish(self->owner);
}

/* Starts a new signal, on which lessons go on as they were to. What is ready to read stays. */
static void restart(EffcodeAudioStream *self)
{
    ec_convolver_restart(self->convolver);
    for (guint i = 0; i < self->n_stages; i++)
        self->stages[i]->class->flush(self->stages[i]);
    ec_backlog_drop(&self->history, self->history.length);
    self->n_taught -= self->n_fed;
    self->next_due -= self->n_fed;
    self->n_fed = self->n_centred = self->n_filtered = self->n_fading = 0;
}

/* Starts a new signal, and its schedule, from the model. No answer may be awaited. */
static void start_afresh(EffcodeAudioStream *self)
{
    restart(self);
    ec_convolver_cue(self->convolver, ec_teacher_recall(self->teacher), 0, 0);
    GQueue spent = ec_convolver_take_spent(self->convolver);
    ec_changes_clear(&spent);
    publish(self);
    self->is_centred = FALSE;
    self->n_taught = 0;
    self->next_due = (gint64)(self->schedule.first_answer + self->schedule.look_ahead);
}

static void allocate_signals(EffcodeAudioStream *self, const EcFilterBank *filters)
{
    const EcSchedule *schedule = &self->schedule;
    const gsize batch = ec_convolver_get_batch(self->convolver);
    /* A second's input at a time fits. */
    const gsize most_ready = schedule->latency + MAX(batch, self->input.rate);

    self->n_kept =
        MAX(schedule->look_ahead + ec_convolver_get_reach(self->convolver), OFFSET_PERIOD);
    if (!schedule->has_lessons_apart)
        self->n_kept = MAX(self->n_kept, schedule->history);
    self->history = ec_backlog_new(filters->n_inputs, 2 * self->n_kept + batch);
    self->n_outputs = filters->n_outputs;
    guint n_rows = self->n_outputs;
    for (guint i = 0; i < self->n_stages; i++) {
        self->queues[i] = ec_backlog_new(n_rows, batch);
        self->n_outputs = self->stages[i]->n_outputs;
        n_rows = self->n_outputs + self->stages[i]->n_hidden;
    }
    *get_output(self) = ec_backlog_new(n_rows, 2 * most_ready);
}

/* The stream holds a lesson several times over, and a learner of filters holds its spectra too. */
static gboolean check_memory(const EffcodeAudioStream *self, const EcFilterBank *filters,
                             GError **error)
{
    const double bytes_per_sample = self->learner->most_taps > 1 ? 72 : 32;
    const double bytes_per_tap = 48;
    const gsize n_samples = self->learns ? self->schedule.history * filters->n_inputs : 0;
    const gsize n_taps = (self->schedule.tail + 1) * filters->taps.rows;
    g_autofree char *subject =
        g_strdup_printf("Working on %u channels at %u Hz", filters->n_inputs, self->input.rate);
    return ec_check_memory(bytes_per_sample * (double)n_samples + bytes_per_tap * (double)n_taps,
                           subject, "Use fewer channels, a lower rate or a shorter memory", error);
}

EffcodeAudioStream *ec_audio_stream_new(const EcAudioStreamSetup *setup, GError **error)
{
    g_autoptr(EffcodeAudioStream) self = g_new(EffcodeAudioStream, 1);
    *self = (EffcodeAudioStream){.publish = setup->publish,
                                 .watch = setup->watch,
                                 .owner = setup->owner,
                                 .learns = setup->params.learn,
                                 .input = setup->input,
                                 .workers = ec_choose_stream_workers(setup->input, setup->workers),
                                 .learner = setup->learner};
    for (guint i = 0; i < EC_MAX_STAGES; i++) {
        if (setup->stages[i] != NULL)
            self->stages[self->n_stages++] = setup->stages[i];
    }

    g_autoptr(EcFilterBank) filters = self->learner->class->get_filters(self->learner);
    if (!ec_schedule_init(&self->schedule, setup, filters, error) ||
        !check_memory(self, filters, error))
        return NULL;
    for (guint i = 0; i < filters->n_inputs; i++)
        self->channels[i] = setup->channels != NULL ? setup->channels[i] : i;
    self->convolver = ec_convolver_new(&self->schedule, filters, self->workers);
    self->teacher =
        ec_teacher_new(setup, &self->schedule, self->convolver, filters->n_inputs, error);
    if (self->teacher == NULL)
        return NULL;
    allocate_signals(self, filters);
    start_afresh(self);
    return g_steal_pointer(&self);
}

void ec_audio_stream_free(EffcodeAudioStream *self)
{
    g_clear_pointer(&self->teacher, ec_teacher_free);
    g_clear_pointer(&self->convolver, ec_convolver_free);
    ec_learner_free(self->learner);
    for (guint i = 0; i < self->n_stages; i++)
        self->stages[i]->class->free(self->stages[i]);
    ec_backlog_clear(&self->history);
    for (guint i = 0; i <= self->n_stages; i++)
        ec_backlog_clear(&self->queues[i]);
    g_free(self);
}

guint effcode_audio_stream_get_n_outputs(const EffcodeAudioStream *self)
{
    return self->n_outputs;
}

gsize effcode_audio_stream_get_latency(const EffcodeAudioStream *self)
{
    return self->schedule.latency;
}

gsize effcode_audio_stream_get_ready(const EffcodeAudioStream *self)
{
    return self->queues[self->n_stages].length;
}

/* Between interleaved and planar */

typedef struct {
    const EffcodeAudioStream *stream;
    EffcodeMatrix planar;
    const float *from; /* interleaved */
    float *to;
} Transfer;

static void gather_tile(gpointer job, gsize tile, G_GNUC_UNUSED guint worker)
{
    const Transfer *transfer = job;
    const EffcodeAudioStream *self = transfer->stream;
    const gsize stride = self->input.n_channels;
    const gsize first = tile * EC_TILE;
    for (gsize row = 0; row < transfer->planar.rows; row++)
        ec_signal_kernels()->gather(effcode_matrix_row(transfer->planar, row) + first,
                                    transfer->from + first * stride + self->channels[row], stride,
                                    self->offsets[row],
                                    MIN(EC_TILE, transfer->planar.columns - first));
}

static void scatter_tile(gpointer job, gsize tile, G_GNUC_UNUSED guint worker)
{
    const Transfer *transfer = job;
    const gsize stride = transfer->planar.rows;
    const gsize first = tile * EC_TILE;
    for (gsize row = 0; row < stride; row++)
        ec_signal_kernels()->scatter(transfer->to + first * stride + row, stride,
                                     effcode_matrix_row(transfer->planar, row) + first,
                                     MIN(EC_TILE, transfer->planar.columns - first));
}

static void run_transfer(EcTask task, Transfer transfer)
{
    const EffcodeMatrix planar = transfer.planar;
    ec_share_if_large(transfer.stream->workers, task, &transfer,
                      ec_count_tiles(planar.columns, EC_TILE), planar.rows * planar.columns);
}

static gsize count_offset_fade(const EffcodeAudioStream *self)
{
    return (gsize)(OFFSET_FADE * self->input.rate);
}

/* Puts back a falling share of the offsets that were just found, as a step would click. */
static void fade_offsets(EffcodeAudioStream *self, EffcodeMatrix frames)
{
    for (gsize t = 0; t < frames.columns && self->n_fading > 0; t++) {
        const float share = (float)self->n_fading-- / (float)count_offset_fade(self);
        for (gsize row = 0; row < frames.rows; row++)
            effcode_matrix_row(frames, row)[t] += share * self->new_offsets[row];
    }
}

/* Appends as many of the frames as the history has room for, and returns that number. It moves only
 * when it is full, so where a frame lies in memory depends on its time alone. */
static gsize take_input(EffcodeAudioStream *self, const float *frames, gsize n_frames)
{
    EcBacklog *history = &self->history;
    if (ec_backlog_get_room(history) == 0) {
        ec_backlog_drop(history, history->length - self->n_kept);
        ec_backlog_reserve(history, 1, self->workers);
    }
    n_frames = MIN(n_frames, ec_backlog_get_room(history));
    const EffcodeMatrix taken = ec_backlog_reserve(history, n_frames, self->workers);
    run_transfer(gather_tile, (Transfer){self, taken, .from = frames});
    if (self->schedule.has_lessons_apart)
        ec_teacher_hear(self->teacher, taken);
    fade_offsets(self, taken);
    history->length += n_frames;
    self->n_fed += (gint64)n_frames;
    return n_frames;
}

gsize effcode_audio_stream_read(EffcodeAudioStream *self, float *frames, gsize max_frames)
{
    EcBacklog *output = get_output(self);
    const gsize n_frames = MIN(max_frames, output->length);
    const EffcodeMatrix all = effcode_matrix_columns(ec_backlog_view(output), 0, n_frames);
    const gsize first_watched = all.rows > self->n_outputs ? self->n_outputs : 0;
    run_transfer(scatter_tile,
                 (Transfer){self, effcode_matrix_rows(all, 0, self->n_outputs), .to = frames});
    if (self->watch != NULL)
        self->watch(self->owner, effcode_matrix_rows(all, first_watched, all.rows - first_watched));
    ec_backlog_drop(output, n_frames);
    return n_frames;
}

/* Learning */

/* Looks for DC offsets before a signal's first lesson, and then before each that comes at least
 * OFFSET_PERIOD later. Writes those that it finds. */
static void centre(EffcodeAudioStream *self, float *found)
{
    const gsize n_new = self->n_fed - self->n_centred;
    if (self->is_centred && n_new < OFFSET_PERIOD)
        return;
    self->is_centred = TRUE;
    self->n_centred = self->n_fed;
    if (!ec_find_offsets(ec_backlog_view_latest(&self->history, n_new), found, self->workers))
        return;

    for (gsize row = 0; row < self->history.store.rows; row++)
        self->offsets[row] += self->new_offsets[row] = found[row];
    if (self->schedule.is_short) {
        self->n_fading = count_offset_fade(self);
    } else {
        ec_subtract_offsets(ec_backlog_view(&self->history), found, self->workers);
        ec_convolver_forget_input(self->convolver);
    }
}

/* Where the output of the answer that is next due starts. */
static gint64 locate_next_answer(const EffcodeAudioStream *self)
{
    const gint64 start = self->next_due - (gint64)self->schedule.look_ahead;
    return (gint64)ec_round_up(MAX(start, 0), self->schedule.block);
}

/* Begins a lesson whose answer makes `n_used` frames of output from `start` on. */
static void begin_lesson(EffcodeAudioStream *self, gint64 start, gsize n_used)
{
    EcAssignment assignment = {
        .samples = ec_backlog_view_latest(&self->history, self->schedule.history),
        .learns = self->learns,
        .first_used = start - self->n_fed,
        .n_used = n_used,
        .spent = ec_convolver_take_spent(self->convolver),
    };
    assignment.n_new = MIN((gsize)(self->n_fed - self->n_taught), assignment.samples.columns);
    centre(self, assignment.offsets);
    self->n_taught = self->n_fed;
    ec_teacher_begin(self->teacher, &assignment);
}

static void begin_lesson_if_due(EffcodeAudioStream *self)
{
    if (self->n_fed == self->next_due - (gint64)self->schedule.reaction &&
        !ec_teacher_is_busy(self->teacher))
        begin_lesson(self, locate_next_answer(self), self->schedule.period);
}

static void take_answer(EffcodeAudioStream *self, gboolean wait)
{
    GQueue *changes = ec_teacher_collect(self->teacher, wait);
    if (changes == NULL)
        return;
    ec_convolver_cue(self->convolver, changes, self->n_taught, self->n_filtered);
    publish(self);
}

static void take_answer_if_due(EffcodeAudioStream *self)
{
    if (self->n_fed >= self->n_taught + (gint64)self->schedule.reaction)
        take_answer(self, FALSE);
}

static gboolean is_worth_a_last_lesson(const EffcodeAudioStream *self)
{
    const gint64 n_new = self->n_fed - self->n_taught;
    if (!self->learns || n_new == 0 || self->n_fed == 0)
        return FALSE;
    return !ec_teacher_has_model(self->teacher) ||
           (self->n_taught == 0 && self->schedule.first_answer == 0) ||
           (double)n_new >= WORTH_A_LESSON * (double)self->schedule.period;
}

/* Filtering */

/* Passes what waits for each stage through it, and at the end of a signal what it holds too. */
static void finish(EffcodeAudioStream *self, gboolean ending)
{
    for (guint i = 0; i < self->n_stages; i++) {
        EcStage *stage = self->stages[i];
        EcBacklog *in = &self->queues[i];
        EcBacklog *out = &self->queues[i + 1];
        if (in->length > 0) {
            const EffcodeMatrix room =
                ec_backlog_reserve(out, in->length + stage->delay, self->workers);
            out->length += stage->class->process(stage, ec_backlog_view(in), room);
            ec_backlog_drop(in, in->length);
        }
        if (ending && stage->delay > 0) {
            const EffcodeMatrix room = ec_backlog_reserve(out, stage->delay, self->workers);
            out->length += stage->class->drain(stage, room);
        }
    }
}

static void filter_up_to(EffcodeAudioStream *self, gint64 end)
{
    while (self->n_filtered < end) {
        const gsize n_frames =
            MIN((gsize)(end - self->n_filtered), ec_convolver_get_batch(self->convolver));
        const EcExcerpt input = {ec_backlog_view(&self->history),
                                 self->n_fed - (gint64)self->history.length};
        ec_convolver_run(self->convolver, input,
                         ec_backlog_reserve(&self->queues[0], n_frames, self->workers),
                         self->n_filtered);
        self->queues[0].length += n_frames;
        self->n_filtered += (gint64)n_frames;
        finish(self, FALSE);
    }
}

/* Makes the whole blocks for which both the input and the answer are there. */
static void filter_what_is_due(EffcodeAudioStream *self)
{
    const gint64 block = (gint64)self->schedule.block;
    const gint64 covered = (self->n_fed - (gint64)self->schedule.lead) / block * block;
    filter_up_to(self, MIN(covered, locate_next_answer(self)));
}

void effcode_audio_stream_feed(EffcodeAudioStream *self, const float *frames, gsize n_frames)
{
    const EcFloatMode mode = ec_flush_subnormals();
    take_answer_if_due(self); /* a late one */
    while (n_frames > 0) {
        const gint64 lesson = self->next_due - (gint64)self->schedule.reaction;
        const gint64 pause = self->n_fed < lesson ? lesson : self->next_due;
        const gsize n_taken = take_input(self, frames, MIN(n_frames, (gsize)(pause - self->n_fed)));
        frames += n_taken * self->input.n_channels;
        n_frames -= n_taken;
        filter_what_is_due(self);
        begin_lesson_if_due(self);
        if (self->n_fed == self->next_due) {
            take_answer_if_due(self);
            self->next_due += (gint64)self->schedule.period;
            filter_what_is_due(self);
            begin_lesson_if_due(self);
        }
    }
    ec_float_mode_set(mode);
}

static void filter_the_rest(EffcodeAudioStream *self)
{
    filter_up_to(self, self->n_fed);
    finish(self, TRUE);
}

void effcode_audio_stream_drain(EffcodeAudioStream *self)
{
    const EcFloatMode mode = ec_flush_subnormals();
    take_answer(self, TRUE);
    if (is_worth_a_last_lesson(self)) {
        begin_lesson(self, self->n_filtered, self->n_fed - self->n_filtered);
        take_answer(self, TRUE);
    }
    filter_the_rest(self);
    start_afresh(self);
    ec_float_mode_set(mode);
}

void effcode_audio_stream_interrupt(EffcodeAudioStream *self)
{
    if (!self->schedule.has_lessons_apart) {
        effcode_audio_stream_drain(self);
        return;
    }
    const EcFloatMode mode = ec_flush_subnormals();
    filter_the_rest(self);
    restart(self);
    ec_float_mode_set(mode);
}

void effcode_audio_stream_flush(EffcodeAudioStream *self)
{
    ec_backlog_drop(get_output(self), get_output(self)->length);
    if (self->schedule.has_lessons_apart)
        restart(self);
    else
        start_afresh(self);
}

void effcode_audio_stream_reset(EffcodeAudioStream *self)
{
    take_answer(self, TRUE);
    ec_teacher_forget(self->teacher);
    memset(self->offsets, 0, sizeof self->offsets);
    ec_backlog_drop(get_output(self), get_output(self)->length);
    start_afresh(self);
}

void effcode_audio_stream_set_learn(EffcodeAudioStream *self, gboolean learn)
{
    self->learns = learn;
}

/* Model files */

void ec_audio_stream_store_filters(EffcodeModel *file, const EcFilterBank *filters)
{
    ec_model_set_count(file, "lead", filters->lead);
    ec_model_set_tensor(file, "filters",
                        EFFCODE_SHAPE(filters->n_outputs, filters->n_inputs, filters->taps.columns),
                        filters->taps);
}

gboolean effcode_audio_stream_has_model(const EffcodeAudioStream *self)
{
    return ec_teacher_has_model(self->teacher);
}

gboolean effcode_audio_stream_save(const EffcodeAudioStream *self, const char *path, GError **error)
{
    g_autoptr(EffcodeModel) file = ec_teacher_copy_model(self->teacher);
    if (file == NULL)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "There is no model to save: nothing has been learned yet");
    return file != NULL && effcode_model_save(file, path, error);
}

/* Times a sample of 2^24 and any number of taps, it is still a float. */
#define MOST_IN_A_MODEL 1e20F

EcFilterBank *ec_audio_stream_load_filters(const EffcodeModel *file, guint n_inputs, guint rate,
                                           GError **error)
{
    const EffcodeTensor *tensor = effcode_model_get_tensor(
        file, "filters", EFFCODE_SHAPE(EFFCODE_ANY_SIZE, n_inputs, EFFCODE_ANY_SIZE), error);
    if (tensor == NULL)
        return NULL;

    const gsize n_outputs = tensor->shape.sizes[0];
    const gsize n_taps = tensor->shape.sizes[2];
    gsize lead = 0;
    gsize learned_at = 0;
    if (!effcode_model_get_count(file, "lead", 0, n_taps - 1, &lead, error) ||
        !effcode_model_get_count(file, "rate", 1, EFFCODE_MAX_RATE, &learned_at, error))
        return NULL;
    if (n_outputs > 2 * (gsize)EFFCODE_MAX_CHANNELS) {
        ec_model_refuse(file, error, "is damaged: its filters have %zu outputs", n_outputs);
        return NULL;
    }
    if (ec_model_find_peak(file) > MOST_IN_A_MODEL) {
        ec_model_refuse(file, error, "is damaged: it has numbers past %g", MOST_IN_A_MODEL);
        return NULL;
    }
    if (n_taps > 1 && learned_at != rate) {
        ec_model_refuse(file, error,
                        "does not fit: it was learned at %zu Hz, and this stream is at %u Hz. "
                        "Resample the stream",
                        learned_at, rate);
        return NULL;
    }
    EcFilterBank *filters = ec_filter_bank_new(n_outputs, n_inputs, n_taps, lead);
    effcode_matrix_copy(filters->taps,
                        (EffcodeMatrix){tensor->data, n_outputs * n_inputs, n_taps, n_taps});
    return filters;
}
