#include "linear/projection.h"

#include "core/model.h"
#include "core/pages.h"
#include "kernels/signal.h"
#include "stats/products.h"

/* Centred rows that are still in cache when they are multiplied. */
#define ROWS_AT_A_TIME 64

EffcodeProjection effcode_projection_new(gsize n_outputs, gsize n_inputs, gsize n_means)
{
    return (EffcodeProjection){effcode_matrix_new(n_outputs, n_inputs),
                               effcode_matrix_new(n_means, n_inputs)};
}

EffcodeProjection effcode_projection_from(EffcodeMatrix64 filters, gsize n_outputs,
                                          EffcodeMatrix64 means)
{
    const EffcodeProjection self = {effcode_matrix_new(n_outputs, means.columns),
                                    effcode_matrix64_to_floats(means)};
    for (gsize r = 0; r < MIN(n_outputs, filters.rows); r++)
        for (gsize c = 0; c < filters.columns; c++)
            effcode_matrix_row(self.filters, r)[c] = (float)effcode_matrix64_row(filters, r)[c];
    return self;
}

void effcode_projection_clear(EffcodeProjection *self)
{
    effcode_matrix_clear(&self->filters);
    effcode_matrix_clear(&self->means);
}

void effcode_projection_apply(const EffcodeProjection *self, EffcodeMatrix to, EffcodeMatrix from)
{
    g_return_if_fail(from.columns == self->filters.columns && to.columns == self->filters.rows &&
                     to.rows == from.rows);

    /* The mean comes off first, or a large one would take the digits of the product. */
    g_auto(EffcodeMatrix) centred = ec_matrix_reserve(MIN(from.rows, ROWS_AT_A_TIME), from.columns);
    for (gsize first = 0; first < from.rows; first += ROWS_AT_A_TIME) {
        const gsize n = MIN(ROWS_AT_A_TIME, from.rows - first);
        for (gsize r = first; r < first + n; r++) {
            const EcMixTerm terms[] = {{effcode_matrix_row(from, r), 1},
                                       {effcode_matrix_row(self->means, r % self->means.rows), -1}};
            ec_signal_kernels()->mix(effcode_matrix_row(centred, r - first), terms, 2,
                                     from.columns);
        }
        ec_multiply(effcode_matrix_rows(to, first, n), effcode_matrix_rows(centred, 0, n),
                    self->filters, EC_TRANSPOSE_B);
    }
}

/* In a model */

static void store_rows(EffcodeModel *model, const char *prefix, const char *name,
                       EffcodeMatrix rows, EffcodeShape row)
{
    g_autofree char *full_name = g_strconcat(prefix, name, NULL);
    EffcodeShape shape = {row.rank + 1, {rows.rows}};
    for (guint axis = 0; axis < row.rank; axis++)
        shape.sizes[axis + 1] = row.sizes[axis];
    ec_model_set_tensor(model, full_name, shape, rows);
}

void ec_projection_store(const EffcodeProjection *self, EffcodeModel *model, const char *prefix,
                         EffcodeShape input)
{
    store_rows(model, prefix, "filters", self->filters, input);
    store_rows(model, prefix, "mean", self->means, input);
}

void ec_store_values(EffcodeModel *model, const char *name, const double *values, gsize n_values,
                     gsize length)
{
    float *data = ec_model_add_tensor(model, name, EFFCODE_SHAPE(length))->data;
    for (gsize i = 0; i < length; i++)
        data[i] = i < n_values ? (float)values[i] : 0;
}

static gboolean fits(gsize size, gsize wanted)
{
    return wanted == EFFCODE_ANY_SIZE ? size > 0 : size == wanted;
}

static gboolean load_rows(EffcodeMatrix *rows, const EffcodeModel *model, const char *prefix,
                          const char *name, EffcodeShape wanted, GError **error)
{
    g_autofree char *full_name = g_strconcat(prefix, name, NULL);
    const EffcodeTensor *tensor = g_tree_lookup(model->tensors, full_name);
    const EffcodeMatrix found = tensor != NULL && tensor->shape.rank >= 2
                                    ? effcode_tensor_as_matrix(tensor)
                                    : (EffcodeMatrix){0};
    if (!fits(found.rows, wanted.sizes[0]) || !fits(found.columns, wanted.sizes[1])) {
        effcode_model_get_tensor(model, full_name, wanted, error); /* names both shapes */
        return FALSE;
    }
    *rows = effcode_matrix_new(found.rows, found.columns);
    effcode_matrix_copy(*rows, found);
    return TRUE;
}

gboolean effcode_projection_load(EffcodeProjection *self, const EffcodeModel *model,
                                 const char *prefix, gsize n_outputs, gsize n_inputs,
                                 GError **error)
{
    *self = (EffcodeProjection){0};
    if (load_rows(&self->filters, model, prefix, "filters", EFFCODE_SHAPE(n_outputs, n_inputs),
                  error) &&
        load_rows(&self->means, model, prefix, "mean",
                  EFFCODE_SHAPE(EFFCODE_ANY_SIZE, self->filters.columns), error))
        return TRUE;
    effcode_projection_clear(self);
    return FALSE;
}
