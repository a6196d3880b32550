/* A slow network: its stages, and their weights. */
#pragma once

#include <effcode/slow.h>

#include "slow/stage.h"

#define EC_MAX_STAGES 6

typedef enum {
    EC_SLOW_ON_FRAMES,
    EC_SLOW_ON_PATCHES,
    EC_SLOW_ON_SAMPLES,
} EcSlowInput;

/* The shape of a network. */
typedef struct {
    EcSlowInput input;
    gsize n_channels; /* of the feature that it reads */
    gsize side;       /* for frames: the grid that the feature is pooled to */
    guint run;        /* for ec_moments_new() */
    guint n_stages;
    EcStage stages[EC_MAX_STAGES];
} EcNetwork;

typedef struct {
    EffcodeProjection stages[EC_MAX_STAGES];
} EcWeights;

/* Lays out a network, and fills in those of the `params` that were left to suit the input. It
 * refuses one that is too large to learn, before anything is allocated. */
gboolean ec_network_plan(EcNetwork *self, EffcodeSlowParams *params, gsize n_channels,
                         GError **error);

static inline const EcStage *ec_network_top(const EcNetwork *self)
{
    return &self->stages[self->n_stages - 1];
}

/* Allocates zeros, with which every output is zero. */
EcWeights ec_weights_new(const EcNetwork *network);
EcWeights ec_weights_duplicate(const EcWeights *self);
void ec_weights_clear(EcWeights *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcWeights, ec_weights_clear)

void ec_weights_store(const EcNetwork *network, const EcWeights *self, EffcodeModel *model);
gboolean ec_weights_load(const EcNetwork *network, EcWeights *self, const EffcodeModel *model,
                         GError **error);
