#include "pump.h"

#include <stdatomic.h>

/* 128 KiB: few calls, yet a block stays in the cache from one step to the next. */
#define BLOCK_SAMPLES 32768
/* A stream takes and releases up to its latency at once, so a queue holds as much, up to this. */
#define MAX_QUEUE_BLOCKS 160

typedef struct {
    gsize n_frames; /* 0 marks the end */
    float samples[BLOCK_SAMPLES];
} Block;

/* A bounded queue: a fixed number of blocks go round between a producer and a consumer. */
typedef struct {
    GAsyncQueue *empty;
    GAsyncQueue *full;
    gsize block_frames;
} Queue;

typedef struct {
    const Pump *pump;
    Queue in;
    Queue out;
    _Atomic(GError *) error; /* the first; once it is set, every stage winds down */
} Run;

static Queue queue_new(const Pump *pump, guint n_channels)
{
    const Queue queue = {g_async_queue_new_full(g_free), g_async_queue_new_full(g_free),
                         BLOCK_SAMPLES / n_channels};
    const gsize burst = effcode_audio_stream_get_latency(pump->stream) / queue.block_frames;
    const gsize n_blocks = pump->overlap ? MIN(burst + 4, MAX_QUEUE_BLOCKS) : 1;
    for (gsize i = 0; i < n_blocks; i++)
        g_async_queue_push(queue.empty, g_new(Block, 1));
    return queue;
}

static void queue_clear(Queue *queue)
{
    g_async_queue_unref(queue->empty);
    g_async_queue_unref(queue->full);
}

/* To the front, so that no more memory is touched than the queue's peak needs. */
static void recycle(Queue *queue, Block *block)
{
    g_async_queue_push_front(queue->empty, block);
}

static void fail(Run *run, GError *error)
{
    GError *none = NULL;
    if (!atomic_compare_exchange_strong(&run->error, &none, error))
        g_error_free(error);
}

/* Each of the three stages handles one block, and returns whether more will follow. */

static gboolean read_block(Run *run)
{
    Block *block = g_async_queue_pop(run->in.empty);
    GError *error = NULL;
    gssize n_frames = 0;
    if (run->error == NULL)
        n_frames = run->pump->read(run->pump->data, block->samples, run->in.block_frames, &error);
    if (n_frames < 0)
        fail(run, error);
    block->n_frames = MAX(n_frames, 0);
    g_async_queue_push(run->in.full, block);
    return n_frames > 0;
}

static gboolean write_block(Run *run)
{
    Block *block = g_async_queue_pop(run->out.full);
    GError *error = NULL;
    const gboolean more = block->n_frames > 0;
    if (more && run->error == NULL &&
        !run->pump->write(run->pump->data, block->samples, block->n_frames, &error))
        fail(run, error);
    recycle(&run->out, block);
    return more;
}

/* Passes on what is ready, or the end mark if nothing is. */
static void release_block(Run *run)
{
    Block *block = g_async_queue_pop(run->out.empty);
    block->n_frames =
        effcode_audio_stream_read(run->pump->stream, block->samples, run->out.block_frames);
    g_async_queue_push(run->out.full, block);
    if (!run->pump->overlap)
        write_block(run);
}

static gboolean process_block(Run *run)
{
    EffcodeAudioStream *stream = run->pump->stream;
    if (!run->pump->overlap)
        read_block(run);

    Block *block = g_async_queue_pop(run->in.full);
    const gboolean more = block->n_frames > 0;
    if (run->error == NULL && more)
        effcode_audio_stream_feed(stream, block->samples, block->n_frames);
    else if (run->error == NULL)
        effcode_audio_stream_drain(stream);
    recycle(&run->in, block);

    while (effcode_audio_stream_get_ready(stream) > 0)
        release_block(run);
    if (!more)
        release_block(run);
    return more;
}

static gpointer read_all(gpointer run)
{
    while (read_block(run))
        continue;
    return NULL;
}

static gpointer write_all(gpointer run)
{
    while (write_block(run))
        continue;
    return NULL;
}

gboolean pump_run(const Pump *pump, GError **error)
{
    Run run = {
        .pump = pump,
        .in = queue_new(pump, pump->input.n_channels),
        .out = queue_new(pump, effcode_audio_stream_get_n_outputs(pump->stream)),
    };
    GThread *reader = pump->overlap ? g_thread_new("read", read_all, &run) : NULL;
    GThread *writer = pump->overlap ? g_thread_new("write", write_all, &run) : NULL;
    while (process_block(&run))
        continue;
    g_clear_pointer(&reader, g_thread_join);
    g_clear_pointer(&writer, g_thread_join);
    queue_clear(&run.in);
    queue_clear(&run.out);

    if (run.error == NULL)
        return TRUE;
    g_propagate_error(error, run.error);
    return FALSE;
}
