/* With blocks of B frames, window j is the 2B input frames that end at (j + 1) B + lead. Part p of
 * a filter is its B taps from p B on, counted from the tap that looks `lead` ahead. Block j of the
 * output is the second half of the inverse transform of the sum over p of window[j - p] part[p]. */
#include "audio/convolver.h"

#include <string.h>

#include "audio/tiles.h"
#include "core/memory.h"
#include "core/pages.h"
#include "kernels/signal.h"
#include "transform/fft.h"

/* Frames in a run: enough to keep threads busy, and few enough to stay in the cache. */
#define BATCH 65536
#define LEAST_BATCH_BLOCKS 8

typedef struct {
    guint input;
    gsize number; /* p above */
    const float *taps;
    gsize n_taps;
    gsize n_before; /* zeros before `taps` */
} Part;

/* A bank and its time. Its parts exist from when it is first heard. */
typedef struct {
    EcFilterBank *filters;
    gint64 start;
    gint64 faded_in;
    gint64 end;        /* when a later cue has faded in */
    GArray *parts;     /* those that are not all zero, by output; a weighted sum has none */
    gsize *first_part; /* [n_outputs + 1] */
    float *spectra;    /* [parts, spectrum_size] */
} Cue;

typedef struct {
    float *signal;   /* [2 block] */
    float *spectrum; /* [spectrum_size] */
    float *incoming; /* [tile]: what is fading in */
    EcSpectrumTerm *terms;
} Scratch;

struct EcConvolver {
    EcWorkers *workers;
    const EcSignalKernels *kernels;
    guint n_inputs;
    guint n_outputs;
    gsize block;
    gsize lead;
    gsize n_parts; /* the most that a filter has */
    gsize tile;    /* frames in an item of work: whole blocks */
    gsize batch;
    gsize spectrum_size; /* floats */
    GPtrArray *cues;     /* by start */
    GPtrArray *spares;   /* the spectra of past cues: memory that has been touched already */
    Scratch *scratch;    /* per worker */

    const EcFft *fft; /* NULL until a filter needs it */
    float *windows;   /* [n_slots, n_inputs, spectrum_size]: a ring of the windows' spectra */
    gsize n_slots;
    gint64 first_window; /* the ring holds those from this */
    gint64 end_window;   /* up to this, or the last n_slots of them: all that a run can need */

    /* The run in progress. */
    EffcodeMatrix input;
    gint64 input_time;
    EffcodeMatrix output;
    gint64 output_time;
    gint64 first_new_window;
    const Cue *new_cue;
};

static void free_cue(gpointer data)
{
    Cue *cue = data;
    ec_filter_bank_unref(cue->filters);
    g_clear_pointer(&cue->parts, g_array_unref);
    g_free(cue->first_part);
    g_aligned_free(cue->spectra);
    g_free(cue);
}

EcConvolver *ec_convolver_new(const EcSchedule *schedule, EcFilterBank *filters, EcWorkers *workers)
{
    EcConvolver *self = g_new(EcConvolver, 1);
    const gsize block = schedule->block;
    *self = (EcConvolver){
        .workers = workers,
        .kernels = ec_signal_kernels(),
        .n_inputs = filters->n_inputs,
        .n_outputs = filters->n_outputs,
        .block = block,
        .lead = schedule->lead,
        .n_parts = ec_count_tiles(schedule->lead + 1 + schedule->tail, block),
        .tile = MAX(block, EC_TILE),
        .batch = MAX(LEAST_BATCH_BLOCKS * block, BATCH),
        .spectrum_size = ec_round_up(2 * block + 2, EC_SPECTRUM_STEP),
        .cues = g_ptr_array_new_with_free_func(free_cue),
        .spares = g_ptr_array_new_with_free_func(g_aligned_free),
        .scratch = g_new(Scratch, ec_workers_count(workers)),
    };
    self->n_slots = self->batch / block + self->n_parts;
    for (guint worker = 0; worker < ec_workers_count(workers); worker++)
        self->scratch[worker] = (Scratch){
            ec_floats_new(2 * block), ec_floats_new(self->spectrum_size), ec_floats_new(self->tile),
            g_new(EcSpectrumTerm, self->n_inputs * self->n_parts)};
    ec_convolver_restart(self, filters);
    return self;
}

void ec_convolver_free(EcConvolver *self)
{
    for (guint worker = 0; worker < ec_workers_count(self->workers); worker++) {
        g_aligned_free(self->scratch[worker].signal);
        g_aligned_free(self->scratch[worker].spectrum);
        g_aligned_free(self->scratch[worker].incoming);
        g_free(self->scratch[worker].terms);
    }
    g_free(self->scratch);
    g_ptr_array_unref(self->cues);
    g_ptr_array_unref(self->spares);
    g_aligned_free(self->windows);
    g_free(self);
}

gsize ec_convolver_get_batch(const EcConvolver *self)
{
    return self->batch;
}

gsize ec_convolver_get_reach(const EcConvolver *self)
{
    return self->n_parts * self->block - self->lead;
}

void ec_convolver_forget_input(EcConvolver *self)
{
    self->first_window = self->end_window = G_MININT64;
}

void ec_convolver_restart(EcConvolver *self, EcFilterBank *filters)
{
    ec_convolver_forget_input(self);
    ec_convolver_cue(self, filters, 0, 0);
}

static Cue *get_cue(const EcConvolver *self, guint index)
{
    return g_ptr_array_index(self->cues, index);
}

static void remove_cue(EcConvolver *self, guint index)
{
    if (get_cue(self, index)->spectra != NULL)
        g_ptr_array_add(self->spares, g_steal_pointer(&get_cue(self, index)->spectra));
    g_ptr_array_remove_index(self->cues, index);
}

void ec_convolver_cue(EcConvolver *self, EcFilterBank *filters, gint64 start, gsize fade)
{
    g_return_if_fail(filters->n_inputs == self->n_inputs && filters->n_outputs == self->n_outputs);

    Cue *cue = g_new(Cue, 1);
    *cue = (Cue){.filters = ec_filter_bank_ref(filters),
                 .start = start,
                 .faded_in = start > 0 ? start + (gint64)fade : 0,
                 .end = G_MAXINT64};
    while (self->cues->len > 0 &&
           (start == 0 || get_cue(self, self->cues->len - 1)->start >= start))
        remove_cue(self, self->cues->len - 1);
    g_ptr_array_add(self->cues, cue);
    for (guint i = self->cues->len - 1; i > 0; i--)
        get_cue(self, i - 1)->end = MIN(get_cue(self, i)->faded_in, get_cue(self, i)->end);
}

/* Transforms 2 blocks that are zero but for `n` values, the first of them at `place`. */
static void transform(const EcConvolver *self, const float *values, gsize place, gsize n,
                      float gain, float *spectrum, guint worker)
{
    float *signal = self->scratch[worker].signal;
    const gsize size = 2 * self->block;

    memset(signal, 0, place * sizeof(float));
    self->kernels->mix(signal + place, &(EcMixTerm){values, gain}, 1, n);
    memset(signal + place + n, 0, (size - place - n) * sizeof(float));
    memset(spectrum + size, 0, (self->spectrum_size - size) * sizeof(float));
    ec_fft_forward(self->fft, signal, spectrum);
}

/* The filters' spectra */

static gboolean is_zero(const float *values, gsize n)
{
    for (gsize i = 0; i < n; i++) {
        if (values[i] != 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_weighted_sum(const EcFilterBank *filters, guint output)
{
    const gsize lead = filters->lead;
    for (guint input = 0; input < filters->n_inputs; input++) {
        const float *taps = ec_filter_bank_taps(filters, output, input);
        if (!is_zero(taps, lead) || !is_zero(taps + lead + 1, filters->taps.columns - lead - 1))
            return FALSE;
    }
    return TRUE;
}

static void list_parts(const EcConvolver *self, Cue *cue, guint output)
{
    const EcFilterBank *filters = cue->filters;
    for (guint input = 0; input < self->n_inputs; input++) {
        for (gsize number = 0; number < self->n_parts; number++) {
            const gint64 origin = (gint64)(number * self->block + filters->lead - self->lead);
            const gint64 first = MAX(origin, 0);
            const gint64 end = MIN(origin + (gint64)self->block, (gint64)filters->taps.columns);
            if (first >= end)
                continue;
            const Part part = {input, number, ec_filter_bank_taps(filters, output, input) + first,
                               end - first, first - origin};
            if (!is_zero(part.taps, part.n_taps))
                g_array_append_val(cue->parts, part);
        }
    }
}

static void transform_part(gpointer job, gsize item, guint worker)
{
    const EcConvolver *self = job;
    const Part *part = &g_array_index(self->new_cue->parts, Part, item);
    transform(self, part->taps, part->n_before, part->n_taps, 0.5F / (float)self->block,
              self->new_cue->spectra + item * self->spectrum_size, worker);
}

static void prepare_cue(EcConvolver *self, Cue *cue)
{
    cue->parts = g_array_new(FALSE, FALSE, sizeof(Part));
    cue->first_part = g_new0(gsize, self->n_outputs + 1);
    for (guint output = 0; output < self->n_outputs; output++) {
        if (!is_weighted_sum(cue->filters, output))
            list_parts(self, cue, output);
        cue->first_part[output + 1] = cue->parts->len;
    }
    if (cue->parts->len == 0)
        return;

    if (self->fft == NULL) {
        self->fft = ec_fft_get(2 * self->block);
        self->windows = ec_floats_reserve(self->n_slots * self->n_inputs * self->spectrum_size);
    }
    const gsize most_parts = self->n_outputs * self->n_inputs * self->n_parts;
    cue->spectra = self->spares->len > 0
                       ? g_ptr_array_steal_index(self->spares, self->spares->len - 1)
                       : ec_floats_reserve(most_parts * self->spectrum_size);
    self->new_cue = cue;
    ec_share_if_large(self->workers, transform_part, self, cue->parts->len,
                      cue->parts->len * self->spectrum_size);
}

/* The input's spectra */

static float *get_window(const EcConvolver *self, gint64 number, guint input)
{
    const gsize slot = (gsize)(number + (gint64)self->n_parts) % self->n_slots;
    return self->windows + (slot * self->n_inputs + input) * self->spectrum_size;
}

static void transform_window(gpointer job, gsize item, guint worker)
{
    const EcConvolver *self = job;
    const guint input = item % self->n_inputs;
    const gint64 number = self->first_new_window + (gint64)(item / self->n_inputs);
    const gint64 block = (gint64)self->block;
    const gint64 origin = (number - 1) * block + (gint64)self->lead - self->input_time;
    const gint64 first = MAX(origin, 0);
    const gint64 end = MIN(origin + 2 * block, (gint64)self->input.columns);
    float *spectrum = get_window(self, number, input);

    if (first < end)
        transform(self, effcode_matrix_row(self->input, input) + first, first - origin, end - first,
                  1, spectrum, worker);
    else
        memset(spectrum, 0, self->spectrum_size * sizeof(float));
}

/* Makes sure that the ring holds the windows from `first` up to `end`. */
static void transform_windows(EcConvolver *self, gint64 first, gint64 end)
{
    if (first < self->first_window || first > self->end_window)
        self->first_window = self->end_window = first;
    if (end <= self->end_window)
        return;

    const gsize n_items = (end - self->end_window) * self->n_inputs;
    self->first_new_window = self->end_window;
    self->end_window = end;
    ec_share_if_large(self->workers, transform_window, self, n_items, n_items * 2 * self->block);
}

/* Readies the cues that are heard in this run, and the windows that they need. */
static void prepare_run(EcConvolver *self)
{
    const gint64 block = (gint64)self->block;
    const gint64 run_end = self->output_time + (gint64)self->output.columns;
    gint64 first = G_MAXINT64;
    gint64 end = G_MININT64;

    while (get_cue(self, 0)->end <= self->output_time)
        remove_cue(self, 0);
    for (guint i = 0; i < self->cues->len && get_cue(self, i)->start < run_end; i++) {
        Cue *cue = get_cue(self, i);
        const gint64 first_block = MAX(cue->start, self->output_time) / block;
        const gint64 end_block = (MIN(cue->end, run_end) + block - 1) / block;
        if (cue->parts == NULL)
            prepare_cue(self, cue);
        for (guint p = 0; p < cue->parts->len; p++) {
            const gint64 number = (gint64)g_array_index(cue->parts, Part, p).number;
            first = MIN(first, first_block - number);
            end = MAX(end, end_block - number);
        }
    }
    if (first < end)
        transform_windows(self, first, end);
}

/* The output. Each of these makes the times from `start` up to `end`, of one output of one cue. */

static void sum_inputs(const EcConvolver *self, const Cue *cue, guint output, gint64 start,
                       gint64 end, float *to)
{
    EcMixTerm terms[EFFCODE_MAX_CHANNELS];
    gsize n_terms = 0;
    for (guint input = 0; input < self->n_inputs; input++) {
        const float gain = ec_filter_bank_taps(cue->filters, output, input)[cue->filters->lead];
        if (gain != 0)
            terms[n_terms++] = (EcMixTerm){
                effcode_matrix_row(self->input, input) + (start - self->input_time), gain};
    }
    self->kernels->mix(to, terms, n_terms, end - start);
}

static void overlap_save(const EcConvolver *self, const Cue *cue, guint output, gint64 start,
                         gint64 end, float *to, const Scratch *scratch)
{
    const gint64 block = (gint64)self->block;
    for (gint64 number = start / block; number * block < end; number++) {
        gsize n_terms = 0;
        for (gsize p = cue->first_part[output]; p < cue->first_part[output + 1]; p++) {
            const Part *part = &g_array_index(cue->parts, Part, p);
            scratch->terms[n_terms++] =
                (EcSpectrumTerm){get_window(self, number - (gint64)part->number, part->input),
                                 cue->spectra + p * self->spectrum_size};
        }
        self->kernels->multiply_spectra(scratch->spectrum, scratch->terms, n_terms,
                                        self->spectrum_size);
        ec_fft_inverse(self->fft, scratch->spectrum, scratch->signal);

        const gint64 first = MAX(start, number * block);
        memcpy(to + (first - start), scratch->signal + block + (first - number * block),
               (MIN(end, (number + 1) * block) - first) * sizeof(float));
    }
}

static void make_tile(gpointer job, gsize item, guint worker)
{
    const EcConvolver *self = job;
    const Scratch *scratch = &self->scratch[worker];
    /* One output after another, so that its filters stay in the cache. */
    const gsize n_tiles = ec_count_tiles(self->output.columns, self->tile);
    const guint output = item / n_tiles;
    const gsize column = item % n_tiles * self->tile;
    const gint64 tile_start = self->output_time + (gint64)column;
    const gint64 tile_end = tile_start + (gint64)MIN(self->tile, self->output.columns - column);

    for (guint i = 0; i < self->cues->len && get_cue(self, i)->start < tile_end; i++) {
        const Cue *cue = get_cue(self, i);
        const gint64 start = MAX(cue->start, tile_start);
        const gint64 end = MIN(cue->end, tile_end);
        if (start >= end)
            continue;
        const gsize n_fading = CLAMP(cue->faded_in, start, end) - start;
        float *to = effcode_matrix_row(self->output, output) + (start - self->output_time);
        float *made = n_fading > 0 ? scratch->incoming : to;

        if (cue->first_part[output] == cue->first_part[output + 1])
            sum_inputs(self, cue, output, start, end, made);
        else
            overlap_save(self, cue, output, start, end, made, scratch);
        if (n_fading > 0) {
            self->kernels->fade(to, made, start - cue->start, cue->faded_in - cue->start, n_fading);
            memcpy(to + n_fading, made + n_fading, (end - start - n_fading) * sizeof(float));
        }
    }
}

void ec_convolver_run(EcConvolver *self, EffcodeMatrix input, gint64 input_time,
                      EffcodeMatrix output, gint64 output_time)
{
    self->input = input;
    self->input_time = input_time;
    self->output = output;
    self->output_time = output_time;
    prepare_run(self);
    ec_share_if_large(self->workers, make_tile, self,
                      ec_count_tiles(output.columns, self->tile) * self->n_outputs,
                      output.columns * self->n_outputs);
}
