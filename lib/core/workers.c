#include "core/workers.h"

#include <stdatomic.h>

#include "core/subnormals.h"

#define MAX_THREADS 64U

typedef struct {
    EcWorkers *workers;
    GThread *thread;
    guint index;
} Helper;

struct EcWorkers {
    Helper helpers[MAX_THREADS - 1];
    guint n_helpers;

    GMutex lock; /* guards all below but next_item */
    GCond started;
    GCond finished;
    EcTask task; /* NULL while no loop is open to helpers */
    gpointer job;
    gsize n_items;
    guint64 loop; /* counts loops, so that a helper joins each once */
    guint n_busy;
    gboolean quit;
    atomic_size_t next_item;
};

static void take_items(EcWorkers *self, EcTask task, guint worker)
{
    const EcFloatMode mode = ec_flush_subnormals();
    for (gsize item; (item = atomic_fetch_add(&self->next_item, 1)) < self->n_items;)
        task(self->job, item, worker);
    ec_float_mode_set(mode);
}

static gpointer help(gpointer data)
{
    const Helper *helper = data;
    EcWorkers *self = helper->workers;
    guint64 joined = 0;

    g_mutex_lock(&self->lock);
    while (!self->quit) {
        if (self->task == NULL || self->loop == joined) {
            g_cond_wait(&self->started, &self->lock);
            continue;
        }
        const EcTask task = self->task;
        joined = self->loop;
        self->n_busy++;
        g_mutex_unlock(&self->lock);
        take_items(self, task, helper->index);
        g_mutex_lock(&self->lock);
        if (--self->n_busy == 0)
            g_cond_signal(&self->finished);
    }
    g_mutex_unlock(&self->lock);
    return NULL;
}

EcWorkers *ec_workers_new(guint n_threads)
{
    EcWorkers *self = g_new0(EcWorkers, 1);
    g_mutex_init(&self->lock);
    g_cond_init(&self->started);
    g_cond_init(&self->finished);

    const guint wanted = MIN(n_threads > 0 ? n_threads : g_get_num_processors(), MAX_THREADS);
    for (; self->n_helpers + 1 < wanted; self->n_helpers++) {
        Helper *helper = &self->helpers[self->n_helpers];
        *helper = (Helper){.workers = self, .index = self->n_helpers + 1};
        helper->thread = g_thread_try_new("effcode", help, helper, NULL);
        if (helper->thread == NULL)
            break; /* fewer threads give the same result */
    }
    return self;
}

void ec_workers_free(EcWorkers *self)
{
    g_mutex_lock(&self->lock);
    self->quit = TRUE;
    g_cond_broadcast(&self->started);
    g_mutex_unlock(&self->lock);
    for (guint i = 0; i < self->n_helpers; i++)
        g_thread_join(self->helpers[i].thread);

    g_mutex_clear(&self->lock);
    g_cond_clear(&self->started);
    g_cond_clear(&self->finished);
    g_free(self);
}

guint ec_workers_count(const EcWorkers *self)
{
    return self != NULL ? self->n_helpers + 1 : 1;
}

void ec_workers_run(EcWorkers *self, EcTask task, gpointer job, gsize n_items)
{
    if (self == NULL) {
        take_items(&(EcWorkers){.job = job, .n_items = n_items}, task, 0);
        return;
    }
    g_mutex_lock(&self->lock);
    self->job = job;
    self->n_items = n_items;
    atomic_store(&self->next_item, 0);
    if (n_items > 1) {
        self->task = task;
        self->loop++;
        g_cond_broadcast(&self->started);
    }
    g_mutex_unlock(&self->lock);

    take_items(self, task, 0);

    g_mutex_lock(&self->lock);
    self->task = NULL;
    while (self->n_busy > 0)
        g_cond_wait(&self->finished, &self->lock);
    g_mutex_unlock(&self->lock);
}

typedef struct {
    EcSpanTask task;
    gpointer job;
    gsize n_items;
    gsize span;
} Spans;

static void do_span(gpointer job, gsize item, guint worker)
{
    const Spans *spans = job;
    const gsize first = item * spans->span;
    spans->task(spans->job, first, MIN(spans->span, spans->n_items - first), worker);
}

void ec_workers_run_spans(EcWorkers *self, EcSpanTask task, gpointer job, gsize n_items, gsize span)
{
    ec_workers_run(self, do_span, &(Spans){task, job, n_items, span}, (n_items + span - 1) / span);
}
