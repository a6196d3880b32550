/* The solver's part of a model file. */
#include "audio/room/solver.h"

#include <math.h>

#include "audio/room/rough.h"

/* Far above what is learned; it keeps a damaged file from overflowing the fit. */
#define MOST_CERTAINTY 1e12F

void ec_solver_save(const EcSolver *self, EffcodeModel *file)
{
    ec_reference_save(&self->model.reference, file);
    if (!ec_solution_is_ica(&self->model))
        ec_model_set_matrix(file, "certainty", self->certainty);
    if (self->errors.columns > 0)
        ec_model_set_matrix(file, "errors", self->errors);
}

/* The saved one has more or fewer bands if it was learned with another latency. */
static gboolean load_certainty(EcSolver *self, const EffcodeModel *file, GError **error)
{
    const gsize n = self->certainty.columns;
    const EffcodeTensor *saved =
        effcode_model_get_tensor(file, "certainty", EFFCODE_SHAPE(EFFCODE_ANY_SIZE, n), error);
    for (gsize i = 0; saved != NULL && i < MIN(saved->shape.sizes[0], self->certainty.rows) * n;
         i++)
        effcode_matrix_row(self->certainty, i / n)[i % n] =
            CLAMP(saved->data[i], 0, MOST_CERTAINTY);
    return saved != NULL;
}

gboolean ec_solver_load(EcSolver *self, const EffcodeModel *file, const EcFilterBank *filters,
                        GError **error)
{
    const guint n = self->params.n_sources;
    if (!ec_reference_load(&self->model.reference, file, error))
        return FALSE;
    if (filters->n_outputs < n)
        return ec_model_refuse(file, error, "is damaged: its filters have %u outputs, not %u",
                               filters->n_outputs, n);

    g_autoptr(EcFilterBank) sources = ec_filter_bank_pick(filters, NULL, n, n);
    self->model.refined.filters = ec_arrange_outputs(sources, NULL, self->model.reference.mic);
    self->known = G_MAXUINT32 >> (32 - n);
    self->model.contrast = INFINITY; /* another recording may be of another scene */
    if (ec_solution_is_ica(&self->model))
        return TRUE;
    if (!load_certainty(self, file, error))
        return FALSE;
    if (!ec_is_one_mic(self->model.reference.mic, n))
        return TRUE;

    const EffcodeTensor *errors =
        effcode_model_get_tensor(file, "errors", EFFCODE_SHAPE(n, EFFCODE_ANY_SIZE), error);
    if (errors == NULL)
        return FALSE;
    self->errors = effcode_matrix_new(n, errors->shape.sizes[1]);
    return effcode_model_get_matrix(file, "errors", self->errors, error);
}
