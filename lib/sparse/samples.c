/* The sparse coder on samples. */
#include <effcode/error.h>
#include <math.h>

#include "core/memory.h"
#include "sparse/atoms.h"
#include "sparse/lasso.h"
#include "sparse/layers.h"
#include "sparse/vector-learner.h"

#define BATCH_SAMPLE_BYTES ((gsize)256 << 20)
#define ONLINE_SAMPLE_SIZE (32 * EC_VECTOR_BATCH)
#define VECTOR_BATCH_STEPS 800

typedef struct {
    EffcodeLayer layer;
    EffcodeShape shape;  /* of the dictionary */
    EffcodeLasso *lasso; /* NULL while there are no atoms */
    EcVectorLearner *learner;
    gsize n_kept;      /* by the learner */
    gsize n_unlearned; /* samples for which no step has been taken */
    gsize n_steps;
} Samples;

static gsize count_dimensions(const Samples *self)
{
    return ec_shape_count(self->shape) / self->shape.sizes[0];
}

static void use_atoms(Samples *self, EffcodeMatrix atoms)
{
    if (self->lasso == NULL)
        self->lasso = effcode_lasso_new(atoms, NULL);
    else
        ec_lasso_set_atoms(self->lasso, atoms);
    ec_layer_publish(&self->layer, ec_make_sparse_model(atoms, self->shape, self->n_steps));
}

/* Learning */

static void observe(Samples *self, EffcodeMatrix vectors)
{
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(&self->layer);
    if (self->learner == NULL) {
        const gsize most = BATCH_SAMPLE_BYTES / sizeof(float) / ec_round_up(vectors.columns, 16);
        self->learner = ec_vector_learner_new(
            params->n_atoms, vectors.columns,
            params->layer.batch ? most : MIN(most, ONLINE_SAMPLE_SIZE), params->layer.seed);
        if (self->lasso != NULL)
            ec_vector_learner_set_atoms(self->learner, ec_lasso_get_atoms(self->lasso));
    }
    const double retention =
        params->layer.batch ? 1 : ec_layer_get_retention(&self->layer, self->layer.signal.duration);
    self->n_kept = ec_vector_learner_observe(self->learner, vectors, retention);
    self->n_unlearned += vectors.rows;
}

/* Returns the tally of all the steps. */
static EcTally learn(Samples *self, gsize n_steps)
{
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(&self->layer);
    EcTally total = {0};
    if (self->n_kept == 0 || n_steps == 0)
        return total;
    for (gsize i = 0; i < n_steps; i++, self->n_steps++) {
        const EcTally tally = ec_vector_learner_step(
            self->learner, params->lambda, params->layer.batch ? i : self->n_steps,
            params->layer.batch ? n_steps : 0, self->layer.workers);
        total = ec_add_tallies((EcTally[]){total, tally}, 2);
    }
    self->n_unlearned = 0;
    use_atoms(self, ec_vector_learner_get_atoms(self->learner));
    return total;
}

static gboolean conclude(EffcodeLayer *layer, GError **error)
{
    Samples *self = (Samples *)layer;
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    if (!layer->params->batch)
        return TRUE;
    if (self->n_kept == 0) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "There is nothing to learn from: every sample is zero");
        return FALSE;
    }
    const gsize n_steps = params->steps > 0 ? params->steps : VECTOR_BATCH_STEPS;
    const EcTally tally = learn(self, n_steps);
    if (tally.n_active == 0)
        g_set_error(
            error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
            "With a lambda of %g every code is zero, so nothing is learned. Set it near "
            "the samples' root mean square, which is %.2g",
            params->lambda,
            sqrt(tally.signal / (double)(n_steps * EC_VECTOR_BATCH * count_dimensions(self))));
    return tally.n_active > 0;
}

/* Coding */

static void feed(EffcodeLayer *layer, EffcodeFrame *frame, const EffcodeFeature *input)
{
    Samples *self = (Samples *)layer;
    const EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    const EffcodeMatrix vectors = effcode_feature_as_list(input);
    if (ec_layer_learns(layer)) {
        observe(self, vectors);
        if (params->layer.batch)
            return;
        learn(self, MAX(self->n_unlearned / EC_VECTOR_BATCH, self->lasso == NULL));
    }
    EffcodeLayout layout = input->layout;
    layout.channels = params->n_atoms;
    EffcodeFeature *codes = self->lasso != NULL ? ec_layer_new_feature(layer, EFFCODE_CODES, layout)
                                                : effcode_feature_new(EFFCODE_CODES, layout, NULL);
    if (self->lasso != NULL)
        ec_lasso_solve(self->lasso,
                       &(EffcodeLassoParams){params->solver, params->lambda, params->tolerance},
                       vectors, effcode_feature_as_list(codes), (EffcodeMatrix){0}, layer->workers);
    ec_layer_attach(layer, frame, codes, NULL);
}

/* The layer */

static gboolean open_samples(EffcodeLayer *layer, GError **error)
{
    Samples *self = (Samples *)layer;
    EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    const EffcodeModel *model = layer->params->model;
    if (model == NULL)
        return TRUE;
    const EffcodeTensor *tensor = ec_get_dictionary(model, params, error);
    if (tensor == NULL)
        return FALSE;
    self->lasso = effcode_lasso_new(effcode_tensor_as_matrix(tensor), error);
    if (self->lasso == NULL)
        return FALSE;
    params->n_atoms = tensor->shape.sizes[0];
    self->shape = tensor->shape;
    self->n_steps = ec_count_model_steps(model);
    ec_layer_publish(layer, effcode_model_ref(model));
    return TRUE;
}

static void close_samples(EffcodeLayer *layer)
{
    Samples *self = (Samples *)layer;
    g_clear_pointer(&self->lasso, effcode_lasso_free);
    g_clear_pointer(&self->learner, ec_vector_learner_free);
}

/* Atoms are patches if the number of dimensions allows it: with the frames that were asked for,
 * with the size that was asked for, or as one square. */
static EffcodeShape choose_shape(EffcodeSparseCoderParams *params, gsize n_dimensions)
{
    const gsize area = (gsize)params->patch_size * params->patch_size;
    const gboolean has_size = params->patch_size != effcode_sparse_coder_defaults().patch_size;
    const gsize n_frames[] = {params->patch_frames, has_size ? n_dimensions / area : 0, 1};
    for (gsize i = 0; i < G_N_ELEMENTS(n_frames); i++) {
        const gsize size =
            n_frames[i] > 0 ? lround(sqrt((double)n_dimensions / (double)n_frames[i])) : 0;
        if (size * size * n_frames[i] == n_dimensions && n_frames[i] <= EFFCODE_MAX_PATCH_FRAMES) {
            params->patch_frames = n_frames[i];
            params->patch_size = size;
            return EFFCODE_SHAPE(params->n_atoms, n_frames[i], size, size);
        }
    }
    params->patch_frames = params->patch_size = 1;
    return EFFCODE_SHAPE(params->n_atoms, 1, 1, n_dimensions);
}

static gboolean start(EffcodeLayer *layer, G_GNUC_UNUSED const EffcodeFrame *frame,
                      const EffcodeFeature *input, GError **error)
{
    Samples *self = (Samples *)layer;
    EffcodeSparseCoderParams *params = ec_get_sparse_params(layer);
    const gsize n_dimensions = input->layout.channels;
    if (self->shape.rank > 0) {
        if (count_dimensions(self) == n_dimensions)
            return TRUE;
        g_autofree char *shape = ec_shape_describe(self->shape);
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "The dictionary is %s, for samples of %zu dimensions, and these have %zu",
                    shape, count_dimensions(self), n_dimensions);
        return FALSE;
    }
    if (n_dimensions == 0 || n_dimensions > EFFCODE_MAX_ATOM_SIZE) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "Samples of %zu dimensions are past the limits: 1 to %d", n_dimensions,
                    EFFCODE_MAX_ATOM_SIZE);
        return FALSE;
    }
    if (!ec_lasso_check_memory(params->n_atoms, n_dimensions, error))
        return FALSE;
    self->shape = choose_shape(params, n_dimensions);
    const gboolean is_patch = self->shape.sizes[2] == self->shape.sizes[3];
    if (params->init == EFFCODE_SPARSE_INIT_BUILTIN && (layer->params->learn || !is_patch))
        return TRUE; /* samples will seed the atoms */
    g_auto(EffcodeMatrix) atoms = effcode_matrix_new(params->n_atoms, n_dimensions);
    self->n_steps = ec_make_first_atoms(atoms, params);
    use_atoms(self, atoms);
    return TRUE;
}

const EcLayerClass ec_sparse_samples_class = {
    .size = sizeof(Samples),
    .open = open_samples,
    .close = close_samples,
    .start = start,
    .feed = feed,
    .conclude = conclude,
};
