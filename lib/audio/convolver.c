#include "audio/convolver.h"

#include <string.h>

#include "audio/ladder.h"
#include "audio/tiles.h"

/* Frames in a run: enough to keep threads busy, and few enough to stay in the cache. */
#define BATCH 65536
#define LEAST_BATCH_BLOCKS 8

/* A bank and its time. */
typedef struct {
    GList link; /* first, so that a change is its own node */
    EcFilterBank *filters;
    gint64 start;
    gint64 fade;
    gint64 end; /* when a later change has faded in */

    /* These exist once it is ready. */
    gboolean *is_a_sum; /* [n_outputs] */
    EcParts parts;
    EcLadderBank *on_ladder;
} Change;

struct EcConvolver {
    EcWorkers *workers;
    const EcSignalKernels *kernels;
    guint n_inputs;
    guint n_outputs;
    gboolean prepares_early;
    gsize tile; /* frames in an item of work: whole blocks */
    gsize batch;
    EffcodeMatrix incoming; /* [workers, tile]: what is fading in */
    GQueue changes;         /* by start */
    GQueue spent;

    /* Plain matrices need neither of these. */
    EcLadder *ladder;
    EcPartition partition;
    gint64 first_window; /* its ring holds those from this */
    gint64 end_window;   /* up to this, or the last of them: all that a run can need */

    /* The run in progress. */
    EcExcerpt input;
    EffcodeMatrix output;
    gint64 output_time;
    gint64 first_new_window;
};

EcConvolver *ec_convolver_new(const EcSchedule *schedule, const EcFilterBank *filters,
                              EcWorkers *workers)
{
    const gsize block = schedule->block;
    const gsize n_taps = schedule->lead + 1 + schedule->tail;
    const gsize tile = MAX(block, EC_TILE);
    EcConvolver *self = g_new(EcConvolver, 1);
    *self = (EcConvolver){
        .workers = workers,
        .kernels = ec_signal_kernels(),
        .n_inputs = filters->n_inputs,
        .n_outputs = filters->n_outputs,
        .prepares_early = schedule->has_lessons_apart,
        .tile = tile,
        .batch = schedule->is_short ? tile : MAX(LEAST_BATCH_BLOCKS * block, BATCH),
        .incoming = effcode_matrix_new(ec_workers_count(workers), tile),
    };
    if (n_taps > 1 && schedule->is_short)
        self->ladder = ec_ladder_new(self->n_inputs, schedule->lead, n_taps);
    else if (n_taps > 1)
        self->partition = ec_partition_new(self->n_inputs, block, (gint64)schedule->lead,
                                           ec_count_tiles(n_taps, block), self->batch / block,
                                           ec_workers_count(workers));
    ec_convolver_forget_input(self);
    return self;
}

void ec_convolver_free(EcConvolver *self)
{
    ec_changes_clear(&self->changes);
    ec_changes_clear(&self->spent);
    g_clear_pointer(&self->ladder, ec_ladder_free);
    ec_partition_clear(&self->partition);
    effcode_matrix_clear(&self->incoming);
    g_free(self);
}

gsize ec_convolver_get_batch(const EcConvolver *self)
{
    return self->batch;
}

gsize ec_convolver_get_reach(const EcConvolver *self)
{
    const EcPartition *partition = &self->partition;
    return self->ladder != NULL ? ec_ladder_get_reach(self->ladder)
                                : partition->n_parts * partition->block - partition->lead;
}

void ec_convolver_forget_input(EcConvolver *self)
{
    self->first_window = self->end_window = G_MININT64;
}

/* Changes */

static void prepare(const EcConvolver *self, Change *change, EcParts *spare, EcWorkers *workers)
{
    change->is_a_sum = g_new(gboolean, self->n_outputs);
    gboolean all_are_sums = TRUE;
    for (guint output = 0; output < self->n_outputs; output++) {
        change->is_a_sum[output] = ec_filter_bank_is_weighted_sum(change->filters, output);
        all_are_sums &= change->is_a_sum[output];
    }
    if (!all_are_sums && self->ladder != NULL)
        change->on_ladder = ec_ladder_bank_new(self->ladder, change->filters, workers);
    else if (!all_are_sums)
        change->parts = ec_parts_new(&self->partition, change->filters, spare, workers);
}

void ec_convolver_add_change(const EcConvolver *self, GQueue *changes, EcFilterBank *filters,
                             gint64 start, gsize fade, EcWorkers *workers)
{
    g_return_if_fail(filters->n_inputs == self->n_inputs && filters->n_outputs == self->n_outputs);

    Change *change = g_new(Change, 1);
    *change =
        (Change){.filters = ec_filter_bank_ref(filters), .start = start, .fade = (gint64)fade};
    if (self->prepares_early)
        prepare(self, change, NULL, workers);
    g_queue_push_tail_link(changes, &change->link);
}

static void free_change(Change *change)
{
    ec_filter_bank_unref(change->filters);
    g_free(change->is_a_sum);
    ec_parts_clear(&change->parts);
    g_clear_pointer(&change->on_ladder, ec_ladder_bank_free);
    g_free(change);
}

void ec_changes_clear(GQueue *changes)
{
    while (!g_queue_is_empty(changes))
        free_change((Change *)g_queue_pop_head_link(changes));
}

static void append(EcConvolver *self, Change *change, gint64 start)
{
    GQueue *changes = &self->changes;
    while (changes->tail != NULL && ((Change *)changes->tail)->start >= start)
        g_queue_push_tail_link(&self->spent, g_queue_pop_tail_link(changes));
    change->start = start;
    change->fade = start > 0 ? change->fade : 0;
    change->end = G_MAXINT64;
    g_queue_push_tail_link(changes, &change->link);
    for (; change->link.prev != NULL; change = (Change *)change->link.prev)
        ((Change *)change->link.prev)->end = MIN(change->start + change->fade, change->end);
}

void ec_convolver_cue(EcConvolver *self, GQueue *changes, gint64 origin, gint64 earliest)
{
    while (!g_queue_is_empty(changes)) {
        Change *change = (Change *)g_queue_pop_head_link(changes);
        append(self, change, MAX(origin + change->start, earliest));
    }
}

GQueue ec_convolver_take_spent(EcConvolver *self)
{
    GQueue spent = G_QUEUE_INIT;
    /* Where changes are prepared here, the last one's memory will serve again. */
    while (self->spent.length > (self->prepares_early ? 0 : 1))
        g_queue_push_tail_link(&spent, g_queue_pop_head_link(&self->spent));
    return spent;
}

void ec_convolver_restart(EcConvolver *self)
{
    ec_convolver_forget_input(self);
    if (self->ladder != NULL)
        ec_ladder_restart(self->ladder);
    if (self->changes.tail != NULL)
        append(self, (Change *)g_queue_pop_tail_link(&self->changes), 0);
}

/* Gives the first change that is heard before `end`, or else the one after `change`, or NULL. */
static Change *next_before(const EcConvolver *self, const Change *change, gint64 end)
{
    Change *next = (Change *)(change != NULL ? change->link.next : self->changes.head);
    return next != NULL && next->start < end ? next : NULL;
}

/* Memory that has been touched already is much the quicker to fill. */
static void prepare_in_spent_memory(EcConvolver *self, Change *change)
{
    Change *spare = NULL;
    while (spare == NULL && !g_queue_is_empty(&self->spent)) {
        spare = (Change *)g_queue_pop_tail_link(&self->spent);
        if (spare->parts.spectra == NULL)
            g_clear_pointer(&spare, free_change);
    }
    prepare(self, change, spare != NULL ? &spare->parts : NULL, self->workers);
    g_clear_pointer(&spare, free_change);
}

/* The input's spectra */

static void transform_window(gpointer job, gsize item, guint worker)
{
    const EcConvolver *self = job;
    ec_partition_transform(&self->partition, self->input,
                           self->first_new_window + (gint64)(item / self->n_inputs),
                           item % self->n_inputs, worker);
}

/* Makes sure that the ring holds the windows for the output from `start` up to `stop`. */
static void transform_windows(EcConvolver *self, gint64 start, gint64 stop)
{
    const EcPartition *partition = &self->partition;
    const gint64 block = (gint64)partition->block;
    const gint64 first =
        MAX(start / block + 1 - (gint64)partition->n_parts, partition->first_window);
    const gint64 end = (stop + block - 1) / block;
    if (first < self->first_window || first > self->end_window)
        self->first_window = self->end_window = first;
    if (end <= self->end_window)
        return;

    const gsize n_items = (end - self->end_window) * self->n_inputs;
    self->first_new_window = self->end_window;
    self->end_window = end;
    ec_share_if_large(self->workers, transform_window, self, n_items, n_items * 2 * block);
}

/* Readies the changes that are heard in this run, and the windows that they need. */
static void prepare_run(EcConvolver *self)
{
    const gint64 end = self->output_time + (gint64)self->output.columns;
    gboolean needs_windows = FALSE;

    while (((Change *)self->changes.head)->end <= self->output_time)
        g_queue_push_tail_link(&self->spent, g_queue_pop_head_link(&self->changes));
    for (Change *change = NULL; (change = next_before(self, change, end)) != NULL;) {
        if (change->is_a_sum == NULL)
            prepare_in_spent_memory(self, change);
        needs_windows |= change->parts.spectra != NULL;
    }
    if (needs_windows)
        transform_windows(self, self->output_time, end);
}

/* The output */

/* The times from `start` up to `end`, of one output. */
typedef struct {
    guint output;
    gint64 start;
    gint64 end;
    guint worker;
} Span;

static void sum_inputs(const EcConvolver *self, const EcFilterBank *filters, Span span, float *to)
{
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];
    gsize n_terms = 0;
    for (guint input = 0; input < self->n_inputs; input++) {
        const float gain = ec_filter_bank_taps(filters, span.output, input)[filters->lead];
        if (gain != 0)
            terms[n_terms++] = (EcMixTerm){effcode_matrix_row(self->input.samples, input) +
                                               (span.start - self->input.time),
                                           gain};
    }
    self->kernels->mix(to, terms, n_terms, span.end - span.start);
}

static void overlap_save(const EcConvolver *self, const EcParts *parts, Span span, float *to)
{
    const gint64 block = (gint64)self->partition.block;
    for (gint64 number = span.start / block; number * block < span.end; number++) {
        const float *made =
            ec_partition_make(&self->partition, parts, span.output, number, span.worker);
        const gint64 first = MAX(span.start, number * block);
        memcpy(to + (first - span.start), made + (first - number * block),
               (MIN(span.end, (number + 1) * block) - first) * sizeof(float));
    }
}

/* Makes a span from all the changes that are heard in it. On a ladder, it is the frames in hand. */
static void make_span(const EcConvolver *self, Span whole)
{
    for (const Change *change = NULL; (change = next_before(self, change, whole.end)) != NULL;) {
        const Span span = {whole.output, MAX(change->start, whole.start),
                           MIN(change->end, whole.end), whole.worker};
        if (span.start >= span.end)
            continue;
        const gsize n = span.end - span.start;
        const gsize n_fading = CLAMP(change->start + change->fade - span.start, 0, (gint64)n);
        float *to =
            effcode_matrix_row(self->output, span.output) + (span.start - self->output_time);
        float *made = n_fading > 0 ? effcode_matrix_row(self->incoming, span.worker) : to;

        if (change->is_a_sum[span.output])
            sum_inputs(self, change->filters, span, made);
        else if (self->ladder != NULL)
            memcpy(made,
                   ec_ladder_make(self->ladder, change->on_ladder, span.output) +
                       (span.start - whole.start),
                   n * sizeof(float));
        else
            overlap_save(self, &change->parts, span, made);
        if (n_fading > 0) {
            self->kernels->fade(to, made, span.start - change->start, change->fade, n_fading);
            memcpy(to + n_fading, made + n_fading, (n - n_fading) * sizeof(float));
        }
    }
}

/* One output after another, so that its filters stay in the cache. */
static void make_tile(gpointer job, gsize item, guint worker)
{
    const EcConvolver *self = job;
    const gsize n_tiles = ec_count_tiles(self->output.columns, self->tile);
    const gsize column = item % n_tiles * self->tile;
    const gint64 start = self->output_time + (gint64)column;
    const gint64 end = start + (gint64)MIN(self->tile, self->output.columns - column);
    make_span(self, (Span){item / n_tiles, start, end, worker});
}

static void make_steps(const EcConvolver *self)
{
    const gint64 run_end = self->output_time + (gint64)self->output.columns;
    for (gint64 start = self->output_time; start < run_end;) {
        const gint64 end = MIN((start / EC_LADDER_STEP + 1) * EC_LADDER_STEP, run_end);
        ec_ladder_move(self->ladder, self->input, start, end - start);
        for (guint output = 0; output < self->n_outputs; output++)
            make_span(self, (Span){output, start, end, 0});
        start = end;
    }
}

void ec_convolver_run(EcConvolver *self, EcExcerpt input, EffcodeMatrix output, gint64 time)
{
    self->input = input;
    self->output = output;
    self->output_time = time;
    prepare_run(self);
    if (self->ladder != NULL)
        make_steps(self);
    else
        ec_share_if_large(self->workers, make_tile, self,
                          ec_count_tiles(output.columns, self->tile) * self->n_outputs,
                          output.columns * self->n_outputs);
}
