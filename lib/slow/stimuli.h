/* What each unit likes most and least: the tensors "excitatory" and "inhibitory" of a model, each
 * [components, rows, columns]. */
#pragma once

#include "slow/network.h"

#define EC_SIGHT_SIDE 48

/* For a hierarchy, whose units are polynomials of too high a degree to maximise: the mean of the
 * pictures, weighted by how far each drove a unit up, or down, less their plain mean. All zero is
 * empty. */
typedef struct {
    EffcodeMatrix sums; /* [up for each unit, down for each, plain][pixels, then the weight] */
} EcPreferences;

void ec_preferences_add(EcPreferences *self, const EffcodeFeature *outputs,
                        const EffcodeFeature *sight);
void ec_preferences_store(const EcPreferences *self, EffcodeModel *model);
void ec_preferences_clear(EcPreferences *self);

/* For a node on patches: the departures from the mean patch, of the usual size, that give each
 * unit's largest and smallest output (Berkes and Wiskott 2006). */
void ec_store_optimal_stimuli(const EcNetwork *network, const EcWeights *weights,
                              EffcodeModel *model);
