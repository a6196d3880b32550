/* A layer's settings, to and from its models. */
#pragma once

#include <effcode/layer.h>

/* In a model: the name of the feature that it was learned on. */
#define EC_READS_KEY "reads"

/* Checks the params, and fills in from their model the settings that were not chosen. */
gboolean ec_layer_params_settle(EffcodeLayerParams *self, GError **error);

/* Takes the chosen settings that may change at any time. Returns whether any did. */
gboolean ec_layer_params_follow(EffcodeLayerParams *self, const EffcodeLayerParams *other);

void ec_layer_params_store(const EffcodeLayerParams *self, EffcodeModel *model);

/* For messages: the first setting in which two chains of models differ, as "method=zca, not
 * retina". NULL if there is none. */
char *ec_find_disagreement(const EffcodeModel *expected, const EffcodeModel *found);
