#include "slow/common.h"

#include <effcode/covariance.h>
#include <effcode/error.h>

#include "core/memory.h"
#include "linear/algebra.h"

#define MOST_CHANNELS (1U << 24)
#define ALIKE 0.1
#define SOLVER_MATRICES 8 /* at its peak, each the size of a covariance */

EffcodeMatrix64 ec_match_filters(const EffcodeEigen *found, EffcodeMatrix64 likeness,
                                 EcMatcher matcher)
{
    const gsize n = MIN(likeness.rows, found->filters.rows);
    g_auto(EffcodeMatrix64) similarity =
        ec_product_transposed(effcode_matrix64_rows(likeness, 0, n), found->filters);
    if (ec_inner(similarity, similarity) == 0)
        return effcode_matrix64_duplicate(effcode_matrix64_rows(found->filters, 0, n));
    ec_normalise_rows(similarity);
    g_auto(EffcodeMatrix64) rotation = matcher(similarity, found->values, ALIKE);
    return ec_product(rotation, found->filters);
}

static const char *name_source(const EffcodeLayer *layer)
{
    return layer->params->source == EFFCODE_SOURCE_SAMPLES ? "samples" : "pictures";
}

void ec_store_input_shape(EffcodeModel *model, const EffcodeLayer *layer, gsize n_channels)
{
    ec_model_set_string(model, "source", name_source(layer));
    ec_model_set_count(model, "channels", n_channels);
}

gboolean ec_load_input_shape(const EffcodeModel *model, const EffcodeLayer *layer,
                             gsize *n_channels, GError **error)
{
    const char *source = effcode_model_get_string(model, "source", error);
    if (source != NULL && !g_str_equal(source, name_source(layer)))
        return ec_model_refuse(model, error, "does not fit: it was learned on %s, and these are %s",
                               source, name_source(layer));
    return source != NULL &&
           effcode_model_get_count(model, "channels", 1, MOST_CHANNELS, n_channels, error);
}

gboolean ec_check_channels(const EffcodeLayer *layer, const EffcodeFeature *input, gsize n_channels,
                           GError **error)
{
    if (input->layout.channels == n_channels)
        return TRUE;
    if (layer->params->model != NULL)
        return ec_model_refuse(layer->params->model, error,
                               "does not fit: it takes [..., %zu], and \"%s\" is [..., %zu]",
                               n_channels, input->name, input->layout.channels);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                "The input was [..., %zu] until now, and \"%s\" is [..., %zu]", n_channels,
                input->name, input->layout.channels);
    return FALSE;
}

void ec_warn_if_idle(EffcodeLayer *layer)
{
    if (!layer->params->learn && layer->learned == NULL)
        ec_layer_warn(layer, "There is no model and learning is off, so \"%s\" is all zeros",
                      layer->params->kind->attaches);
}

const EffcodeFeature *ec_find_partner(EffcodeLayer *layer, const EffcodeFrame *frame,
                                      const EffcodeFeature *input, gsize n_channels)
{
    const EffcodeFeature *partner = effcode_frame_find(frame, EFFCODE_PARTNER);
    if (partner == NULL ||
        (partner->layout.channels == n_channels &&
         effcode_feature_as_list(partner).rows == effcode_feature_as_list(input).rows))
        return partner;
    ec_layer_warn(layer, "A block of the second input did not fit the first, and was left out");
    return NULL;
}

EffcodeCovariance *ec_new_sums(gsize n_dimensions, gboolean is_fine)
{
    return is_fine ? effcode_covariance_new_fine(n_dimensions, NULL)
                   : effcode_covariance_new(NULL, n_dimensions, NULL);
}

double ec_choose_regularization(const EffcodeLayerParams *params, double setting)
{
    return setting >= 0 ? setting : params->source != EFFCODE_SOURCE_SAMPLES;
}

gboolean ec_check_dimensions(const char *subject, gsize n_dimensions, guint n_sums,
                             const char *remedy, GError **error)
{
    const double bytes =
        (n_sums + SOLVER_MATRICES) * (double)n_dimensions * (double)n_dimensions * sizeof(double);
    if (bytes <= EFFCODE_MAX_COVARIANCE_BYTES)
        return ec_check_memory(bytes, subject, remedy, error);
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                "%s has %zu dimensions, which would take %.1f GB of memory to learn, and the limit "
                "is %.0f GB. %s",
                subject, n_dimensions, bytes / 1e9, EFFCODE_MAX_COVARIANCE_BYTES / 1e9, remedy);
    return FALSE;
}

gboolean ec_check_components(gsize n_components, gsize most, GError **error)
{
    if (n_components > most)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                    "%zu components were asked for, and this input allows at most %zu",
                    n_components, most);
    return n_components <= most;
}

gboolean ec_check_enough_samples(double n_samples, gsize n_dimensions, gsize n_means,
                                 double regularization, GError **error)
{
    if (n_samples >= (double)(n_dimensions + n_means) || regularization > 0)
        return TRUE;
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                "%.0f samples are too few for %zu dimensions: any pattern could be fitted. Give "
                "more samples than dimensions, or set regularization to 1 or so",
                n_samples, n_dimensions);
    return FALSE;
}

void ec_warn_of_missing_components(EffcodeLayer *layer, gsize n_found, gsize n_components)
{
    if (n_found < n_components)
        ec_layer_warn(layer, "The input holds only %zu of the %zu components; the rest are zero",
                      n_found, n_components);
}

GVariant *ec_note_means(EffcodeMatrix rows)
{
    g_autofree double *means = g_new0(double, rows.columns);
    for (gsize r = 0; r < rows.rows; r++)
        for (gsize c = 0; c < rows.columns; c++)
            means[c] += effcode_matrix_row(rows, r)[c] / (double)rows.rows;
    return g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, means, rows.columns, sizeof(double));
}

GVariant *ec_note_tensor(const EffcodeModel *model, const char *name, gsize length)
{
    const EffcodeTensor *tensor =
        model != NULL ? effcode_model_get_tensor(model, name, EFFCODE_SHAPE(length), NULL) : NULL;
    return ec_note_means(tensor != NULL ? (EffcodeMatrix){tensor->data, 1, length, length}
                                        : (EffcodeMatrix){.columns = length});
}
