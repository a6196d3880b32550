#include "sparse/lasso.h"

#include <effcode/error.h>
#include <effcode/random.h>
#include <effcode/sparse-coder.h>
#include <math.h>
#include <string.h>

#include "sparse/atoms.h"
#include "stats/products.h"
#include "support/scenes.h"

#define N_ATOMS 45
#define N_DIMENSIONS 23

typedef struct {
    EffcodeMatrix atoms, vectors, codes, slopes;
    double energy;
    double dual; /* a bound below the least energy */
} Solution;

static void solution_clear(Solution *self)
{
    effcode_matrix_clear(&self->atoms);
    effcode_matrix_clear(&self->vectors);
    effcode_matrix_clear(&self->codes);
    effcode_matrix_clear(&self->slopes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Solution, solution_clear)

static void measure_row(Solution *self, const float *residual, gsize row, double lambda)
{
    double steepest = lambda, error = 0, product = 0;
    for (gsize k = 0; k < N_ATOMS; k++) {
        steepest = fmax(steepest, fabsf(effcode_matrix_row(self->slopes, row)[k]));
        self->energy += lambda * fabsf(effcode_matrix_row(self->codes, row)[k]);
    }
    for (gsize i = 0; i < N_DIMENSIONS; i++) {
        error += residual[i] * residual[i];
        product += residual[i] * effcode_matrix_row(self->vectors, row)[i];
    }
    self->energy += error / 2;
    self->dual += product * lambda / steepest - error / 2 * pow(lambda / steepest, 2);
}

/* The atoms have lengths about `length`, and are not all alike in that; at 0 they have 1. */
static Solution solve(EffcodeLassoParams params, float length)
{
    Solution self = {
        test_noise(N_ATOMS, N_DIMENSIONS, (length > 0 ? length : 1) / sqrtf(N_DIMENSIONS), 1),
        test_noise(110, N_DIMENSIONS, 1, 2),
        effcode_matrix_new(110, N_ATOMS),
        effcode_matrix_new(110, N_ATOMS),
        0,
        0};
    g_auto(EffcodeMatrix) residuals = effcode_matrix_new(110, N_DIMENSIONS);
    g_auto(EffcodeMatrix) whole = effcode_matrix_new(110, N_DIMENSIONS);
    if (length == 0)
        ec_normalise_atoms(self.atoms);
    g_autoptr(EffcodeLasso) lasso = effcode_lasso_new(self.atoms, NULL);
    effcode_lasso_solve(lasso, &params, self.vectors, self.codes, residuals);

    effcode_matrix_copy(whole, residuals);
    ec_multiply(whole, self.codes, self.atoms, EC_ACCUMULATE);
    for (gsize i = 0; i < whole.rows * whole.stride; i++)
        g_assert_cmpfloat_with_epsilon(whole.data[i], self.vectors.data[i], 1e-4);
    ec_multiply(self.slopes, residuals, self.atoms, EC_TRANSPOSE_B);
    for (gsize row = 0; row < residuals.rows; row++)
        measure_row(&self, effcode_matrix_row(residuals, row), row, params.lambda);
    return self;
}

static void test_gap(void)
{
    const struct {
        double lambda;
        float length;
    } cases[] = {{1, 1}, {0.2, 1}, {0.03, 1}, {500, 1000}, {5e-4, 1e-3F}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Solution) best = solve(
            (EffcodeLassoParams){.lambda = cases[i].lambda, .tolerance = 0.002}, cases[i].length);
        g_auto(Solution) usual =
            solve((EffcodeLassoParams){.lambda = cases[i].lambda}, cases[i].length);

        g_assert_cmpfloat(best.energy / best.dual, <, 1.01);
        g_assert_cmpfloat(usual.energy / best.energy, <, 1.001);
    }
}

/* Each solver ends where the slope of the error balances that of its penalty. */
static void test_fixed_point(gconstpointer data)
{
    const EffcodeSolver solver = GPOINTER_TO_INT(data);
    const double lambda = 0.8;
    const double slack = 0.06 * lambda;
    g_auto(Solution) found = solve((EffcodeLassoParams){solver, lambda, 0.02}, 0);
    gsize n_active = 0;
    for (gsize i = 0; i < found.codes.rows * found.codes.stride; i++) {
        const double code = found.codes.data[i], slope = found.slopes.data[i];
        n_active += code != 0;
        g_assert_cmpfloat(fabs(slope), <, lambda + slack);
        if (code == 0 || solver == EFFCODE_SOLVER_PURSUIT)
            continue;
        const double v = code / (lambda / 4);
        const double balance = solver == EFFCODE_SOLVER_CAUCHY     ? 2 * lambda * v / (1 + v * v)
                               : solver == EFFCODE_SOLVER_LCA_HARD ? 0
                                                                   : copysign(lambda, code);
        g_assert_cmpfloat_with_epsilon(slope, balance,
                                       solver == EFFCODE_SOLVER_CAUCHY ? 3 * slack : slack);
    }
    g_assert_cmpuint(n_active, >, 3 * found.codes.rows);
}

static void test_bad_numbers(void)
{
    g_autoptr(GError) error = NULL;
    g_auto(EffcodeMatrix) atoms = test_noise(4, 3, 1, 1);
    g_auto(EffcodeMatrix) vectors = test_noise(4, 3, 1, 2);
    g_auto(EffcodeMatrix) codes = test_noise(4, 4, 1, 3);
    memset(effcode_matrix_row(atoms, 1), 0, 3 * sizeof(float));
    effcode_matrix_copy(effcode_matrix_rows(atoms, 2, 1), effcode_matrix_rows(atoms, 0, 1));
    effcode_matrix_row(vectors, 0)[1] = NAN;
    effcode_matrix_row(vectors, 1)[2] = INFINITY;
    memset(effcode_matrix_row(vectors, 2), 0, 3 * sizeof(float));
    g_autoptr(EffcodeLasso) lasso = effcode_lasso_new(atoms, NULL);
    effcode_lasso_solve(lasso, &(EffcodeLassoParams){.lambda = 1e-9}, vectors, codes,
                        (EffcodeMatrix){0});
    for (gsize i = 0; i < 16; i++) {
        const float code = effcode_matrix_row(codes, i / 4)[i % 4];
        g_assert_true(i < 12 || i == 13 ? code == 0 : isfinite(code));
    }
    g_assert_cmpfloat(effcode_matrix_row(codes, 3)[3], !=, 0);

    g_assert_null(effcode_lasso_new(vectors, &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT);
    g_clear_error(&error);
    g_assert_null(effcode_lasso_new(effcode_matrix_rows(atoms, 0, 0), &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT);
}

/* Samples that each hold three of the atoms. */
static EffcodeFrame *make_block(EffcodeMatrix atoms, gsize n, GRand *rand)
{
    g_auto(EffcodeMatrix) codes = effcode_matrix_new(n, atoms.rows);
    for (gsize i = 0; i < 3 * n; i++)
        effcode_matrix_row(codes, i / 3)[g_rand_int_range(rand, 0, (gint32)atoms.rows)] =
            (float)effcode_random_normal(rand);
    EffcodeFeature *samples =
        effcode_feature_new(EFFCODE_SAMPLES, effcode_layout_of_pixels(1, n, atoms.columns), NULL);
    ec_multiply(effcode_feature_as_list(samples), codes, atoms, EC_AS_THEY_ARE);
    EffcodeFrame *frame = effcode_frame_new(0, 0);
    effcode_frame_attach(frame, samples);
    return frame;
}

static EffcodeModel *learn(EffcodeMatrix atoms, gboolean batch, guint n_threads)
{
    EffcodeSparseCoderParams params = effcode_sparse_coder_defaults();
    params.layer.source = EFFCODE_SOURCE_SAMPLES;
    params.layer.batch = batch;
    params.layer.n_threads = n_threads;
    params.init = batch ? EFFCODE_SPARSE_INIT_BUILTIN : EFFCODE_SPARSE_INIT_RANDOM;
    params.n_atoms = atoms.rows;
    params.lambda = 0.2;
    params.steps = 250;
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    for (guint i = 0; i < (batch ? 4 : 120); i++)
        g_assert_true(effcode_layer_push(layer, make_block(atoms, 800, rand), NULL));
    g_assert_true(effcode_layer_drain(layer, NULL));

    g_autoptr(GError) error = NULL;
    g_assert_false(effcode_layer_push(
        layer, make_block(effcode_matrix_columns(atoms, 0, 5), 1, rand), &error));
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT);
    return effcode_layer_get_model(layer);
}

static void test_atoms_come_back(gconstpointer batch)
{
    g_auto(EffcodeMatrix) atoms = test_noise(32, N_DIMENSIONS, 1, 4);
    ec_normalise_atoms(atoms);
    const EffcodeShape shape = EFFCODE_SHAPE(32, 1, 1, N_DIMENSIONS);
    g_autoptr(EffcodeModel) model = learn(atoms, GPOINTER_TO_INT(batch), 1);
    g_autoptr(EffcodeModel) again = learn(atoms, GPOINTER_TO_INT(batch), 3);
    const EffcodeTensor *learned = effcode_model_get_tensor(model, "dictionary", shape, NULL);
    const gsize n_bytes = 32 * N_DIMENSIONS * sizeof(float);
    g_assert_cmpmem(learned->data, n_bytes,
                    effcode_model_get_tensor(again, "dictionary", shape, NULL)->data, n_bytes);

    g_auto(EffcodeMatrix) cosines = effcode_matrix_new(32, 32);
    ec_multiply(cosines, atoms, effcode_tensor_as_matrix(learned), EC_TRANSPOSE_B);
    guint n_found = 0;
    for (gsize k = 0; k < 32; k++)
        n_found += ec_fixed_kernels()->find_peak(effcode_matrix_row(cosines, k), 32) > 0.98;
    g_assert_cmpuint(n_found, >=, 30);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lasso/gap", test_gap);
    const char *paths[] = {"/lasso/fast", "/lasso/lca-soft", "/lasso/lca-hard", "/lasso/cauchy",
                           "/lasso/pursuit"};
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++)
        g_test_add_data_func(paths[i], GINT_TO_POINTER(i), test_fixed_point);
    g_test_add_func("/lasso/bad-numbers", test_bad_numbers);
    g_test_add_data_func("/lasso/learning/batch", GINT_TO_POINTER(TRUE), test_atoms_come_back);
    g_test_add_data_func("/lasso/learning/online", GINT_TO_POINTER(FALSE), test_atoms_come_back);
    return g_test_run();
}
