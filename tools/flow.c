#include "flow.h"

#include <stdatomic.h>

#include "console.h"
#include "progress.h"

/* Frames between two threads. More would only take them out of the cache. */
#define QUEUE_LENGTH 4

/* Stands for the end in a queue, and for a free place in it. */
static EffcodeFrame mark;

typedef struct {
    GAsyncQueue *frames;
    GAsyncQueue *places;
    GThread *thread; /* NULL if the stage runs on the layer's */
} Stage;

typedef struct {
    const Flow *flow;
    Stage reading;
    Stage writing;
    Progress progress;
    double done;
    _Atomic(GError *) error; /* the first; once it is set, every stage winds down */
} Run;

static void fail(Run *run, GError *error)
{
    GError *none = NULL;
    if (!atomic_compare_exchange_strong(&run->error, &none, error))
        g_error_free(error);
}

static void start_stage(Stage *stage, const char *name, GThreadFunc work, Run *run)
{
    stage->frames = g_async_queue_new();
    stage->places = g_async_queue_new();
    for (guint i = 0; i < QUEUE_LENGTH; i++)
        g_async_queue_push(stage->places, &mark);
    stage->thread = g_thread_new(name, work, run);
}

static void finish_stage(Stage *stage)
{
    g_clear_pointer(&stage->thread, g_thread_join);
    g_clear_pointer(&stage->frames, g_async_queue_unref);
    g_clear_pointer(&stage->places, g_async_queue_unref);
}

/* In both, NULL is the end. */
static void put(const Stage *stage, EffcodeFrame *frame)
{
    g_async_queue_pop(stage->places);
    g_async_queue_push(stage->frames, frame != NULL ? frame : &mark);
}

static EffcodeFrame *take(const Stage *stage)
{
    EffcodeFrame *frame = g_async_queue_pop(stage->frames);
    g_async_queue_push(stage->places, &mark);
    return frame != &mark ? frame : NULL;
}

static EffcodeFrame *read_frame(Run *run)
{
    const Flow *flow = run->flow;
    EffcodeFrame *frame = NULL;
    GError *error = NULL;
    if (run->error == NULL && !(flow->source != NULL ? source_read(flow->source, &frame, &error)
                                                     : flow->read(flow->data, &frame, &error)))
        fail(run, error);
    return frame;
}

static void write_frame(Run *run, EffcodeFrame *frame)
{
    const Flow *flow = run->flow;
    GError *error = NULL;
    if (run->error == NULL && flow->write != NULL && !flow->write(flow->data, frame, &error))
        fail(run, error);
    effcode_frame_free(frame);
}

static gpointer read_all(gpointer data)
{
    Run *run = data;
    for (gboolean more = TRUE; more;) {
        EffcodeFrame *frame = read_frame(run);
        more = frame != NULL;
        put(&run->reading, frame);
    }
    return NULL;
}

static gpointer write_all(gpointer data)
{
    Run *run = data;
    for (EffcodeFrame *frame; (frame = take(&run->writing)) != NULL;)
        write_frame(run, frame);
    return NULL;
}

static void release_frames(Run *run)
{
    EffcodeLayer *layer = run->flow->layer;
    for (char *warning; (warning = effcode_layer_take_warning(layer)) != NULL; g_free(warning))
        console_warn("warning: %s", warning);
    for (EffcodeFrame *frame; (frame = effcode_layer_pull(layer)) != NULL;) {
        if (run->writing.thread != NULL)
            put(&run->writing, frame);
        else
            write_frame(run, frame);
    }
}

/* Returns whether more will follow. */
static gboolean process_frame(Run *run)
{
    EffcodeFrame *frame = run->reading.thread != NULL ? take(&run->reading) : read_frame(run);
    const gboolean more = frame != NULL;
    const EffcodeFeature *samples = more ? effcode_frame_find(frame, EFFCODE_SAMPLES) : NULL;
    run->done += samples != NULL ? (double)samples->layout.rows : more;

    GError *error = NULL;
    if (run->error != NULL)
        g_clear_pointer(&frame, effcode_frame_free);
    else if (!(more ? effcode_layer_push(run->flow->layer, frame, &error)
                    : effcode_layer_drain(run->flow->layer, &error)))
        fail(run, error);
    release_frames(run);
    progress_update(&run->progress, run->done);
    return more;
}

gboolean flow_run(const Flow *flow, GError **error)
{
    const SourceInfo *info = flow->source != NULL ? source_get_info(flow->source) : NULL;
    Run run = {flow,
               .progress = progress_start(flow->verb, info != NULL ? info->length : flow->length)};
    run.progress.unit = info != NULL && info->type == EFFCODE_SOURCE_SAMPLES ? "samples" : "frames";
    if ((flow->n_threads > 0 ? flow->n_threads : g_get_num_processors()) > 1) {
        start_stage(&run.reading, "read", read_all, &run);
        if (flow->write != NULL)
            start_stage(&run.writing, "write", write_all, &run);
    }
    while (process_frame(&run))
        continue;
    if (run.writing.thread != NULL)
        put(&run.writing, NULL);
    finish_stage(&run.reading);
    finish_stage(&run.writing);
    progress_clear(&run.progress);

    if (run.error == NULL)
        return TRUE;
    g_propagate_error(error, run.error);
    return FALSE;
}
