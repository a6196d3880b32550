/* What learners need of projections, beyond the public header. */
#pragma once

#include <effcode/covariance.h>
#include <effcode/projection.h>

/* Adds the tensors that effcode_projection_load() reads. `input` is the shape of one input, such as
 * [rows, columns] for patches. */
void ec_projection_store(const EffcodeProjection *self, EffcodeModel *model, const char *prefix,
                         EffcodeShape input);

/* Adds a tensor, [length], of the `n_values` and then zeros. */
void ec_store_values(EffcodeModel *model, const char *name, const double *values, gsize n_values,
                     gsize length);

/* A view, [1, n_dimensions], of effcode_covariance_get_mean(). */
static inline EffcodeMatrix64 ec_mean_as_row(EffcodeCovariance *covariance, gsize n_dimensions)
{
    return (EffcodeMatrix64){(double *)effcode_covariance_get_mean(covariance), 1, n_dimensions,
                             n_dimensions};
}
