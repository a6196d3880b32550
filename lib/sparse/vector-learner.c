#include "sparse/vector-learner.h"

#include "core/memory.h"
#include "kernels/signal.h"
#include "sparse/atoms.h"
#include "sparse/lasso.h"
#include "sparse/learner.h"
#include "sparse/stock.h"

#define VECTOR_TOLERANCE 0.1 /* the gradient needs no better codes */
#define VECTOR_LIKENESS 0.99
#define SEED_NOISE 0.1F /* parts atoms that were seeded from the same vector */

struct EcVectorLearner {
    GRand *rand;
    EcStock stock;

    EcLearner *learner; /* NULL until there are atoms */
    EffcodeLasso *lasso;
    EffcodeMatrix vectors;
    EcBatch batch;
};

EcVectorLearner *ec_vector_learner_new(gsize n_atoms, gsize n_dimensions, gsize capacity,
                                       guint32 seed)
{
    EcVectorLearner *self = g_new0(EcVectorLearner, 1);
    self->rand = g_rand_new_with_seed(seed);
    self->stock = ec_stock_new(capacity, n_dimensions);
    self->vectors = effcode_matrix_new(EC_VECTOR_BATCH, n_dimensions);
    self->batch.codes = effcode_matrix_new(EC_VECTOR_BATCH, n_atoms);
    self->batch.residuals = effcode_matrix_columns(
        effcode_matrix_new(EC_VECTOR_BATCH, ec_round_up(n_dimensions, EC_FIXED_STEP)), 0,
        n_dimensions);
    return self;
}

void ec_vector_learner_free(EcVectorLearner *self)
{
    g_clear_pointer(&self->learner, ec_learner_free);
    g_clear_pointer(&self->lasso, effcode_lasso_free);
    ec_stock_clear(&self->stock);
    effcode_matrix_clear(&self->vectors);
    effcode_matrix_clear(&self->batch.codes);
    effcode_matrix_clear(&self->batch.residuals);
    g_rand_free(self->rand);
    g_free(self);
}

void ec_vector_learner_set_atoms(EcVectorLearner *self, EffcodeMatrix atoms)
{
    g_clear_pointer(&self->learner, ec_learner_free);
    self->learner = ec_learner_new(atoms, g_rand_int(self->rand));
    if (self->lasso == NULL)
        self->lasso = effcode_lasso_new(ec_learner_get_atoms(self->learner), NULL);
}

EffcodeMatrix ec_vector_learner_get_atoms(const EcVectorLearner *self)
{
    return self->learner != NULL ? ec_learner_get_atoms(self->learner) : (EffcodeMatrix){0};
}

gsize ec_vector_learner_observe(EcVectorLearner *self, EffcodeMatrix vectors, double retention)
{
    return ec_stock_observe(&self->stock, vectors, retention, self->rand);
}

static void seed_atoms(EcVectorLearner *self)
{
    g_auto(EffcodeMatrix) atoms =
        effcode_matrix_new(self->batch.codes.columns, self->vectors.columns);
    g_auto(EffcodeMatrix) noise = effcode_matrix_new(atoms.rows, atoms.columns);
    ec_stock_draw(&self->stock, atoms, self->rand);
    ec_normalise_atoms(atoms);
    ec_draw_noise_atoms(noise, self->rand);
    ec_signal_kernels()->mix(atoms.data, (EcMixTerm[]){{atoms.data, 1}, {noise.data, SEED_NOISE}},
                             2, atoms.rows * atoms.stride);
    ec_vector_learner_set_atoms(self, atoms);
}

EcTally ec_vector_learner_step(EcVectorLearner *self, double lambda, gsize step, gsize n_steps,
                               EcWorkers *workers)
{
    if (self->learner == NULL)
        seed_atoms(self);
    const EffcodeLassoParams params = {.lambda = lambda, .tolerance = VECTOR_TOLERANCE};
    ec_lasso_set_atoms(self->lasso, ec_learner_get_atoms(self->learner));
    ec_stock_draw(&self->stock, self->vectors, self->rand);
    const EcTally tally = ec_lasso_solve(self->lasso, &params, self->vectors, self->batch.codes,
                                         self->batch.residuals, workers);
    ec_learner_step(self->learner, &self->batch, ec_choose_rate(step, n_steps), workers);
    if (ec_is_time_to_reseed(step, n_steps))
        ec_learner_reseed(self->learner, &self->batch, self->lasso->codebook, VECTOR_LIKENESS);
    return tally;
}
