#include "hierarchy/evidence.h"

#include <string.h>

#include "core/memory.h"
#include "kernels/scales.h"
#include "kernels/signal.h"

#define TILES_AT_A_TIME 256
#define LEAST_COUNT 0.1 /* of coefficients that are not zero, in a tile that is not blank */

gsize ec_tile_evidence_get_width(gsize n_channels)
{
    return ec_round_up(n_channels, EC_SCALE_STEP);
}

static void absorb(const EffcodeFeature *input, gsize tile, float *row, float fading)
{
    const gsize n = input->layout.channels;
    ec_scale_kernels()->absorb(row, ec_tile_evidence_get_width(n), input->data + tile * n, n,
                               fading);
}

typedef struct {
    const EcTileEvidence *evidence;
    float fading;
} Advance;

static void advance_span(gpointer data, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Advance *job = data;
    for (gsize tile = first; tile < first + count; tile++)
        absorb(job->evidence->input, tile, effcode_matrix_row(job->evidence->recent, tile),
               job->fading);
}

void ec_tile_evidence_advance(EcTileEvidence *self, const EffcodeFeature *input, float fading,
                              EcWorkers *workers)
{
    self->input = input;
    ec_workers_run_spans(workers, advance_span, &(Advance){self, fading}, self->recent.rows,
                         TILES_AT_A_TIME);
}

static void average_neighbours(const EcTileEvidence *self, gsize tile, float *row)
{
    const gsize n_columns = self->input->layout.columns;
    const gsize top = tile / n_columns, left = tile % n_columns;
    EcMixTerm terms[9] = {0};
    gsize n_terms = 0;
    float total = 0;
    for (gsize r = MAX(top, 1) - 1; r < MIN(top + 2, self->input->layout.rows); r++) {
        for (gsize c = MAX(left, 1) - 1; c < MIN(left + 2, n_columns); c++) {
            const float weight = (r == top ? 1 : self->pool) * (c == left ? 1 : self->pool);
            terms[n_terms] =
                (EcMixTerm){effcode_matrix_row(self->recent, r * n_columns + c), weight};
            n_terms += weight > 0;
            total += weight;
        }
    }
    for (gsize i = 0; i < n_terms; i++)
        terms[i].gain /= total;
    ec_signal_kernels()->mix(row, terms, n_terms, self->recent.columns);
}

gboolean ec_tile_evidence_gather(const EcTileEvidence *self, gsize tile, float *row)
{
    const gsize width = ec_tile_evidence_get_width(self->input->layout.channels);
    if (self->recent.data != NULL)
        average_neighbours(self, tile, row);
    else
        absorb(self->input, tile, row, 1);
    if (ec_signal_kernels()->measure(row, width).mean * (double)width >= LEAST_COUNT)
        return TRUE;
    memset(row, 0, 2 * width * sizeof(float));
    return FALSE;
}
