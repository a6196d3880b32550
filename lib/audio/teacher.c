#define _GNU_SOURCE /* for SCHED_BATCH */

#include "audio/teacher.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "audio/backlog.h"
#include "audio/offset.h"
#include "core/subnormals.h"

struct EcTeacher {
    EcAudioStreamSetup setup;
    EcSchedule schedule;
    const EcConvolver *convolver;
    GThread *thread; /* NULL unless the input comes in real time */
    sem_t assigned;
    sem_t answered;
    GMutex model_lock; /* held while the learner changes or is copied */
    atomic_bool has_model;

    /* These belong to the stream's thread. */
    EcBacklog heard; /* since the last lesson */
    gboolean is_busy;

    /* These belong to the lesson while it is busy, and otherwise to the stream's thread. */
    EcAssignment assignment;
    gboolean quits;
    EcBacklog news; /* what `heard` was */
    EcBacklog history;
    GQueue answer;
};

/* A lesson */

static void read_news(EcTeacher *self)
{
    EcWorkers *workers = self->setup.workers;
    EcBacklog *history = &self->history;
    const EffcodeMatrix news = ec_backlog_view_latest(&self->news, self->schedule.history);

    ec_backlog_drop(history,
                    history->length - MIN(history->length, self->schedule.history - news.columns));
    effcode_matrix_copy(ec_backlog_reserve(history, news.columns, workers), news);
    history->length += news.columns;
    ec_backlog_drop(&self->news, self->news.length);

    self->assignment.samples = ec_backlog_view(history);
    self->assignment.n_new = news.columns;
    ec_subtract_offsets(self->assignment.samples, self->assignment.offsets, workers);
}

static void clear_cue(gpointer cue)
{
    ec_filter_bank_unref(((EcCue *)cue)->filters);
}

static void teach(EcTeacher *self)
{
    const EcAudioStreamSetup *setup = &self->setup;
    EcAssignment *assignment = &self->assignment;
    ec_changes_clear(&assignment->spent);
    if (self->schedule.has_lessons_apart)
        read_news(self);

    const gint64 length = (gint64)assignment->samples.columns;
    const EcLesson lesson = {assignment->samples, assignment->n_new,
                             MAX(length + assignment->first_used, 0), assignment->n_used,
                             self->schedule.lead};
    g_autoptr(GArray) cues = g_array_new(FALSE, FALSE, sizeof(EcCue));
    g_array_set_clear_func(cues, clear_cue);

    g_mutex_lock(&self->model_lock);
    if (assignment->learns)
        setup->learner->class->learn(setup->learner, &lesson, cues);
    if (cues->len > 0)
        self->has_model = TRUE;
    if (setup->review != NULL)
        setup->review(setup->owner, &lesson, cues->len > 0);
    g_mutex_unlock(&self->model_lock);

    for (guint i = 0; i < cues->len; i++) {
        const EcCue *cue = &g_array_index(cues, EcCue, i);
        ec_convolver_add_change(self->convolver, &self->answer, cue->filters,
                                (gint64)cue->start - length, cue->fade, setup->workers);
    }
}

/* The thread */

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

static gpointer work(gpointer data)
{
    EcTeacher *self = data;
    /* Otherwise it takes the core from the thread that wakes it. This is only a hint. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    ec_flush_subnormals();
    for (wait_for(&self->assigned); !self->quits; wait_for(&self->assigned)) {
        teach(self);
        sem_post(&self->answered);
    }
    return NULL;
}

EcTeacher *ec_teacher_new(const EcAudioStreamSetup *setup, const EcSchedule *schedule,
                          const EcConvolver *convolver, guint n_inputs, GError **error)
{
    EcTeacher *self = g_new(EcTeacher, 1);
    *self = (EcTeacher){*setup, *schedule, convolver, .has_model = setup->has_model};
    sem_init(&self->assigned, FALSE, 0);
    sem_init(&self->answered, FALSE, 0);
    g_mutex_init(&self->model_lock);
    if (schedule->has_lessons_apart) {
        self->heard = ec_backlog_new(n_inputs, schedule->history + schedule->period);
        self->news = ec_backlog_new(n_inputs, schedule->history + schedule->period);
        self->history = ec_backlog_new(n_inputs, 2 * schedule->history);
    }
    if (setup->input.real_time) {
        self->thread = g_thread_try_new("effcode-learn", work, self, error);
        if (self->thread == NULL)
            g_clear_pointer(&self, ec_teacher_free);
    }
    return self;
}

void ec_teacher_free(EcTeacher *self)
{
    ec_teacher_collect(self, TRUE);
    if (self->thread != NULL) {
        self->quits = TRUE;
        sem_post(&self->assigned);
        g_thread_join(self->thread);
    }
    ec_changes_clear(&self->answer);
    ec_backlog_clear(&self->heard);
    ec_backlog_clear(&self->news);
    ec_backlog_clear(&self->history);
    g_mutex_clear(&self->model_lock);
    sem_destroy(&self->assigned);
    sem_destroy(&self->answered);
    g_free(self);
}

/* The stream's side */

void ec_teacher_hear(EcTeacher *self, EffcodeMatrix frames)
{
    /* An answer that is later than a whole history costs what was heard meanwhile. */
    EcBacklog *heard = &self->heard;
    if (frames.columns > ec_backlog_get_room(heard))
        ec_backlog_drop(heard, heard->length);
    effcode_matrix_copy(ec_backlog_reserve(heard, frames.columns, NULL), frames);
    heard->length += frames.columns;
}

gboolean ec_teacher_is_busy(const EcTeacher *self)
{
    return self->is_busy;
}

void ec_teacher_begin(EcTeacher *self, const EcAssignment *assignment)
{
    const EcBacklog emptied = self->news;
    self->news = self->heard;
    self->heard = emptied;
    self->assignment = *assignment;
    self->is_busy = TRUE;
    if (self->thread != NULL)
        sem_post(&self->assigned);
    else
        teach(self);
}

GQueue *ec_teacher_collect(EcTeacher *self, gboolean wait)
{
    if (!self->is_busy)
        return NULL;
    if (self->thread != NULL && wait)
        wait_for(&self->answered);
    else if (self->thread != NULL && sem_trywait(&self->answered) != 0)
        return NULL;
    self->is_busy = FALSE;
    return &self->answer;
}

/* The model */

GQueue *ec_teacher_recall(EcTeacher *self)
{
    const EcLearner *learner = self->setup.learner;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->model_lock);
    g_autoptr(EcFilterBank) filters = learner->class->get_filters(learner);
    ec_convolver_add_change(self->convolver, &self->answer, filters, 0, 0, self->setup.workers);
    return &self->answer;
}

void ec_teacher_forget(EcTeacher *self)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->model_lock);
    self->setup.learner->class->reset(self->setup.learner);
    self->has_model = FALSE;
    ec_backlog_drop(&self->heard, self->heard.length);
    ec_backlog_drop(&self->history, self->history.length);
}

gboolean ec_teacher_has_model(const EcTeacher *self)
{
    return self->has_model;
}

EffcodeModel *ec_teacher_copy_model(EcTeacher *self)
{
    const EcAudioStreamSetup *setup = &self->setup;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->model_lock);
    if (!self->has_model)
        return NULL;

    EffcodeModel *file = ec_model_new(setup->kind);
    g_autoptr(EcFilterBank) filters = setup->learner->class->get_filters(setup->learner);
    ec_model_set_count(file, "rate", setup->input.rate);
    ec_model_set_count(file, "channels", setup->input.n_channels);
    ec_model_set_double(file, "memory", setup->params.memory);
    ec_audio_stream_store_filters(file, filters);
    if (setup->save != NULL)
        setup->save(setup->owner, file);
    setup->learner->class->save(setup->learner, file);
    return file;
}
