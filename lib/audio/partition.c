#include "audio/partition.h"

#include <string.h>

#include "audio/tiles.h"
#include "core/memory.h"
#include "core/pages.h"

typedef struct {
    guint output;
    guint input;
    gsize number;
} Part;

void ec_excerpt_read(EcExcerpt self, guint row, gint64 time, gsize n, float *to)
{
    const gint64 origin = time - self.time;
    const gint64 first = CLAMP(-origin, 0, (gint64)n);
    const gint64 end = CLAMP((gint64)self.samples.columns - origin, first, (gint64)n);

    memset(to, 0, first * sizeof(float));
    if (first < end)
        memcpy(to + first, effcode_matrix_row(self.samples, row) + (origin + first),
               (end - first) * sizeof(float));
    memset(to + end, 0, (n - end) * sizeof(float));
}

EcPartition ec_partition_new(guint n_inputs, gsize block, gint64 lead, gsize n_parts,
                             gsize n_blocks, guint n_workers)
{
    const gsize spectrum_size = ec_round_up(2 * block + 2, EC_SPECTRUM_STEP);
    const gsize n_slots = n_blocks + n_parts - 1;
    const gint64 first_with_signal =
        lead > 0 ? -(gint64)ec_count_tiles(lead, block) : -lead / (gint64)block;
    return (EcPartition){
        .n_inputs = n_inputs,
        .block = block,
        .lead = lead,
        .n_parts = n_parts,
        .first_window = MAX(first_with_signal, 1 - (gint64)n_parts),
        .spectrum_size = spectrum_size,
        .fft = ec_fft_get(2 * block),
        .n_slots = n_slots,
        .windows = ec_floats_reserve(n_slots * n_inputs * spectrum_size),
        .signals = effcode_matrix_new(n_workers, 2 * block),
        .spectra = effcode_matrix_new(n_workers, spectrum_size),
        .terms = g_new(EcSpectrumTerm, n_parts * n_inputs * n_workers),
    };
}

void ec_partition_clear(EcPartition *self)
{
    g_aligned_free(self->windows);
    effcode_matrix_clear(&self->signals);
    effcode_matrix_clear(&self->spectra);
    g_free(self->terms);
}

static void transform(const EcPartition *self, const float *signal, float *spectrum)
{
    const gsize size = 2 * self->block;
    memset(spectrum + size, 0, (self->spectrum_size - size) * sizeof(float));
    ec_fft_forward(self->fft, signal, spectrum);
}

/* The filters' spectra */

typedef struct {
    const EcPartition *partition;
    const EcFilterBank *filters;
    EcParts parts;
    EffcodeMatrix signals; /* [workers, 2 block]; the second half stays zero */
} Division;

static const float *read_part(const Division *self, Part part, guint worker)
{
    const EcPartition *partition = self->partition;
    const EcExcerpt taps = {self->filters->taps, partition->lead - (gint64)self->filters->lead};
    float *signal = effcode_matrix_row(self->signals, worker);
    ec_excerpt_read(taps, part.output * partition->n_inputs + part.input,
                    (gint64)(part.number * partition->block), partition->block, signal);
    return signal;
}

static void list_parts(Division *self, guint output)
{
    const EcPartition *partition = self->partition;
    const gint64 block = (gint64)partition->block;
    for (guint input = 0; input < partition->n_inputs; input++) {
        for (gsize number = 0; number < partition->n_parts; number++) {
            const gint64 first =
                (gint64)number * block + (gint64)self->filters->lead - partition->lead;
            const Part part = {output, input, number};
            if (!ec_filter_bank_is_zero(self->filters, output, input, first, first + block))
                g_array_append_val(self->parts.list, part);
        }
    }
}

static void transform_part(gpointer job, gsize item, guint worker)
{
    const Division *self = job;
    const EcPartition *partition = self->partition;
    const EcMixTerm scaled = {read_part(self, g_array_index(self->parts.list, Part, item), worker),
                              0.5F / (float)partition->block};
    float *signal = effcode_matrix_row(self->signals, worker);
    ec_signal_kernels()->mix(signal, &scaled, 1, partition->block);
    transform(partition, signal, self->parts.spectra + item * partition->spectrum_size);
}

EcParts ec_parts_new(const EcPartition *partition, const EcFilterBank *filters, EcParts *spare,
                     EcWorkers *workers)
{
    Division division = {partition, filters,
                         .parts = {g_array_new(FALSE, FALSE, sizeof(Part)),
                                   g_new0(gsize, filters->n_outputs + 1), NULL}};
    EcParts *parts = &division.parts;
    for (guint output = 0; output < filters->n_outputs; output++) {
        if (!ec_filter_bank_is_weighted_sum(filters, output))
            list_parts(&division, output);
        parts->first[output + 1] = parts->list->len;
    }
    if (parts->list->len == 0)
        return *parts;

    const gsize most_parts = filters->taps.rows * partition->n_parts;
    g_auto(EffcodeMatrix) signals =
        effcode_matrix_new(ec_workers_count(workers), 2 * partition->block);
    division.signals = signals;
    parts->spectra = spare != NULL && spare->spectra != NULL
                         ? g_steal_pointer(&spare->spectra)
                         : ec_floats_reserve(most_parts * partition->spectrum_size);
    ec_share_if_large(workers, transform_part, &division, parts->list->len,
                      parts->list->len * partition->spectrum_size);
    return *parts;
}

void ec_parts_clear(EcParts *self)
{
    g_clear_pointer(&self->list, g_array_unref);
    g_clear_pointer(&self->first, g_free);
    g_clear_pointer(&self->spectra, g_aligned_free);
}

/* The signal */

static float *get_window(const EcPartition *self, gint64 number, guint input)
{
    const gsize slot = (gsize)(number - self->first_window) % self->n_slots;
    return self->windows + (slot * self->n_inputs + input) * self->spectrum_size;
}

void ec_partition_transform(const EcPartition *self, EcExcerpt input, gint64 window, guint row,
                            guint worker)
{
    float *signal = effcode_matrix_row(self->signals, worker);
    ec_excerpt_read(input, row, (window - 1) * (gint64)self->block + self->lead, 2 * self->block,
                    signal);
    transform(self, signal, get_window(self, window, row));
}

const float *ec_partition_make(const EcPartition *self, const EcParts *parts, guint output,
                               gint64 block, guint worker)
{
    EcSpectrumTerm *terms = self->terms + self->n_parts * self->n_inputs * worker;
    float *spectrum = effcode_matrix_row(self->spectra, worker);
    float *signal = effcode_matrix_row(self->signals, worker);
    gsize n_terms = 0;

    for (gsize p = parts->first[output]; p < parts->first[output + 1]; p++) {
        const Part *part = &g_array_index(parts->list, Part, p);
        const gint64 window = block - (gint64)part->number;
        if (window >= self->first_window)
            terms[n_terms++] = (EcSpectrumTerm){get_window(self, window, part->input),
                                                parts->spectra + p * self->spectrum_size};
    }
    ec_signal_kernels()->multiply_spectra(spectrum, terms, n_terms, self->spectrum_size);
    ec_fft_inverse(self->fft, spectrum, signal);
    return signal + self->block;
}
