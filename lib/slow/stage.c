#include "slow/stage.h"

#include <effcode/slow.h>

#include "core/pages.h"
#include "kernels/expansion.h"
#include "vision/patches.h"

/* No fewer than a stage has means, so that each span begins with the first of those. */
#define NODES_AT_A_TIME 64

gsize ec_stage_count_dimensions(const EcStage *self)
{
    return self->expands ? ec_count_monomials(self->n_inputs) : self->n_inputs;
}

EffcodeLayout ec_stage_get_layout(const EcStage *self, EffcodeLayout input)
{
    if (input.channels != self->n_inputs)
        return effcode_layout_of_tiles(input, self->window, self->step, self->n_outputs);
    input.channels = self->n_outputs;
    return input;
}

void ec_stage_gather(const EcStage *self, EffcodeMatrix to, const EffcodeFeature *input,
                     gsize first)
{
    const EffcodeMatrix entries = effcode_feature_as_list(input);
    if (entries.columns != self->n_inputs) {
        ec_cut_tiles(to, input, self->window, self->step, first);
    } else if (self->expands) {
        for (gsize r = 0; r < to.rows; r++)
            ec_expansion_kernels()->expand(effcode_matrix_row(to, r),
                                           effcode_matrix_row(entries, first + r), entries.columns);
    } else {
        effcode_matrix_copy(to, effcode_matrix_rows(entries, first, to.rows));
    }
}

typedef struct {
    const EcStage *stage;
    const EffcodeProjection *weights;
    const EffcodeFeature *input;
    EffcodeMatrix outputs;
} Pass;

static void apply_to_nodes(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Pass *pass = job;
    const EffcodeMatrix outputs = effcode_matrix_rows(pass->outputs, first, count);
    g_auto(EffcodeMatrix) seen = ec_matrix_reserve(count, ec_stage_count_dimensions(pass->stage));
    ec_stage_gather(pass->stage, seen, pass->input, first);
    effcode_projection_apply(pass->weights, outputs, seen);
    ec_expansion_kernels()->clip(outputs.data, pass->stage->limit, count * outputs.columns);
}

EffcodeFeature *ec_stage_apply(const EcStage *self, const EffcodeProjection *weights,
                               const EffcodeFeature *input, EcWorkers *workers)
{
    EffcodeFeature *output =
        effcode_feature_new(EFFCODE_SLOW, ec_stage_get_layout(self, input->layout), NULL);
    Pass pass = {self, weights, input, effcode_feature_as_list(output)};
    ec_workers_run_spans(workers, apply_to_nodes, &pass, pass.outputs.rows, NODES_AT_A_TIME);
    return output;
}
