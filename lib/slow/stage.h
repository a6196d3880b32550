/* A stage of a slow network: a projection that every node of a grid shares. A node reads a window
 * of the grid below it, or the quadratic expansion of one entry. */
#pragma once

#include <effcode/feature.h>
#include <effcode/projection.h>

#include "core/workers.h"

typedef struct {
    guint window; /* entries a side */
    guint step;
    gboolean expands;
    gboolean by_variance; /* it keeps the principal components, not the slowest */
    gboolean is_fine;     /* its inputs may be nearly dependent; see ec_new_sums() */
    gsize n_inputs;       /* of a node */
    gsize n_outputs;
    gsize n_means; /* one for each node, or one for all */
    float limit;   /* on the size of an output */
} EcStage;

/* What its filters see: the inputs, or their monomials. */
gsize ec_stage_count_dimensions(const EcStage *self);

/* The layout of its output. An input whose entries are whole windows already is not cut again. */
EffcodeLayout ec_stage_get_layout(const EcStage *self, EffcodeLayout input);

/* Writes what nodes `first` on see, one for each row of `to`: [n, dimensions]. */
void ec_stage_gather(const EcStage *self, EffcodeMatrix to, const EffcodeFeature *input,
                     gsize first);

/* Makes its output, which is called EFFCODE_SLOW. */
EffcodeFeature *ec_stage_apply(const EcStage *self, const EffcodeProjection *weights,
                               const EffcodeFeature *input, EcWorkers *workers);
