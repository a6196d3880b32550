/* What the kinds slow, cca and lda check and report alike. */
#pragma once

#include <effcode/eigen.h>

#include "video/layer.h"

/* Solved for beyond the filters that are kept, so that one can keep its place against them. */
#define EC_RIVALS 8

/* effcode_match_subspace() or effcode_match_in_order(). */
typedef EffcodeMatrix64 (*EcMatcher)(EffcodeMatrix64 similarity, const double *costs,
                                     double tolerance);

/* Allocates the cheapest of the white filters that were `found`, whose values are their costs.
 * Those within 10% in cost are turned to match the old outputs. `likeness` is the covariance of the
 * old outputs with the input, [n_outputs, dimensions]: zeros, if there were none. */
EffcodeMatrix64 ec_match_filters(const EffcodeEigen *found, EffcodeMatrix64 likeness,
                                 EcMatcher matcher);

/* Notes in a model whether it is of pictures or of samples, and their channels. */
void ec_store_input_shape(EffcodeModel *model, const EffcodeLayer *layer, gsize n_channels);

/* Refuses a model of pictures for samples, and the reverse. */
gboolean ec_load_input_shape(const EffcodeModel *model, const EffcodeLayer *layer,
                             gsize *n_channels, GError **error);

/* Refuses an input without the channels of the model, or of the input so far. */
gboolean ec_check_channels(const EffcodeLayer *layer, const EffcodeFeature *input, gsize n_channels,
                           GError **error);

/* Warns of a layer that has no model and is not learning one. */
void ec_warn_if_idle(EffcodeLayer *layer);

/* The frame's EFFCODE_PARTNER, if it has these channels and a row for each of the input. One that
 * does not fit gets a warning. */
const EffcodeFeature *ec_find_partner(EffcodeLayer *layer, const EffcodeFrame *frame,
                                      const EffcodeFeature *input, gsize n_channels);

#define EC_REGULARIZATION_SUMMARY                                                                  \
    "Caution while samples are few; -1 is 1 for pictures and 0 for samples"

/* Samples are learned exactly, from fine covariances. Pictures have noise, and a ridge. */
EffcodeCovariance *ec_new_sums(gsize n_dimensions, gboolean is_fine);

static inline double ec_get_precision(gboolean is_fine)
{
    return is_fine ? EFFCODE_FINE_PRECISION : EFFCODE_USUAL_PRECISION;
}

double ec_choose_regularization(const EffcodeLayerParams *params, double setting);

/* Refuses what would take too much memory to learn, with `n_sums` covariances. */
gboolean ec_check_dimensions(const char *subject, gsize n_dimensions, guint n_sums,
                             const char *remedy, GError **error);

gboolean ec_check_components(gsize n_components, gsize most, GError **error);

/* With fewer samples than dimensions and means, and no regularization, some filter fits any
 * pattern. */
gboolean ec_check_enough_samples(double n_samples, gsize n_dimensions, gsize n_means,
                                 double regularization, GError **error);

void ec_warn_of_missing_components(EffcodeLayer *layer, gsize n_found, gsize n_components);

/* Floating arrays of doubles, for notes: the mean of each column; and a model's tensor of `length`
 * values, or zeros if `model` is NULL. */
GVariant *ec_note_means(EffcodeMatrix rows);
GVariant *ec_note_tensor(const EffcodeModel *model, const char *name, gsize length);
