#include "basis/sparse-axes.h"

#include <effcode/projection.h>
#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "basis/directions.h"
#include "core/pages.h"
#include "linear/algebra.h"
#include "linear/ica.h"

#define ROWS_AT_A_TIME 256
/* With fewer sources or samples than these, whole passes are quick enough. */
#define QUICK_SOURCES 32
#define QUICK_SAMPLES 4096
/* Samples that the quick rounds of a full search read, for each source. */
#define QUICK_READING 16000
#define MOST_QUICK_ROUNDS 100
#define FULL_TOLERANCE 0.02
/* More samples than these do not make a large search any stricter. */
#define AMPLE_SAMPLES 32768
#define FULL_ROUNDS 300
#define PURSUIT_ROUNDS 100
/* Rounds in an update, where they cost little. */
#define LIGHT_ROUNDS 12

typedef struct {
    EffcodeProjection projection;
    EffcodeMatrix samples;
    const guint *order;
    EffcodeMatrix white;
} Whitening;

static void whiten_span(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Whitening *self = job;
    g_auto(EffcodeMatrix) rows = ec_matrix_reserve(count, self->samples.columns);
    g_auto(EffcodeMatrix) white = ec_matrix_reserve(count, self->white.rows);
    for (gsize r = 0; r < count; r++)
        memcpy(effcode_matrix_row(rows, r),
               effcode_matrix_row(self->samples, self->order[first + r]),
               rows.columns * sizeof(float));
    effcode_projection_apply(&self->projection, white, rows);
    effcode_matrix_transpose(effcode_matrix_columns(self->white, first, count), white);
}

/* Allocates [components, samples], in random order. */
static EffcodeMatrix whiten(const EffcodeBasis *basis, const EcBasisTask *task, GRand *rand)
{
    const EffcodeMatrix samples = task->evidence.samples;
    g_autofree guint *order = g_new0(guint, samples.rows);
    for (guint i = 0; i < samples.rows; i++) {
        const gint32 other = g_rand_int_range(rand, 0, (gint32)i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    Whitening job = {effcode_projection_from(basis->filters, basis->rank, basis->mean), samples,
                     order, ec_matrix_reserve(basis->rank, samples.rows)};
    ec_workers_run_spans(task->workers, whiten_span, &job, samples.rows, ROWS_AT_A_TIME);
    effcode_projection_clear(&job.projection);
    return job.white;
}

/* The previous filters in terms of the white components. Where those do not make a sound start, as
 * after a cut to another kind of scene, it is the nearest rotation, with missing rows at random. */
static EffcodeMatrix64 choose_start(const EffcodeBasis *basis, EffcodeMatrix64 previous,
                                    gsize count, GRand *rand)
{
    EffcodeMatrix64 start = effcode_random_rotation(rand, count, basis->rank);
    const gsize n_known = MIN(previous.rows, count);
    if (n_known == 0)
        return start;
    g_auto(EffcodeMatrix64) known =
        ec_product_transposed(effcode_matrix64_rows(previous, 0, n_known), basis->functions);
    ec_normalise_rows(known);
    effcode_matrix64_copy(effcode_matrix64_rows(start, 0, n_known), known);
    if (n_known < count ||
        (count == basis->rank && !(ec_log_determinant(start) > -0.25 * (double)count)))
        ec_replace(&start, ec_orthonormalised(start));
    return start;
}

/* A topography goes on creeping for hundreds of whole passes, so quick rounds do most of it. */
static EffcodeIcaParams choose_ica(const EcBasisTask *task, EffcodeMatrix white)
{
    const gboolean is_large = white.rows > QUICK_SOURCES && white.columns >= QUICK_SAMPLES;
    EffcodeIcaParams params = effcode_ica_defaults();
    const gboolean is_topographic = task->params.method == EFFCODE_BASIS_TICA;
    params.density = is_topographic ? EFFCODE_ICA_TOPOGRAPHIC : EFFCODE_ICA_COSH;
    params.grid_columns = ec_count_grid_columns(task->params.n_components);
    params.warm = task->effort == EC_EFFORT_TRACK;
    if (task->effort == EC_EFFORT_FULL) {
        const double rounds = QUICK_READING * (double)white.rows / (double)white.columns;
        params.quick_rounds = is_large ? (guint)fmin(ceil(rounds), MOST_QUICK_ROUNDS) : 0;
        params.max_rounds =
            is_large && is_topographic ? params.quick_rounds + LIGHT_ROUNDS : FULL_ROUNDS;
        params.tolerance =
            FULL_TOLERANCE * (is_large ? sqrt(fmax((double)white.columns / AMPLE_SAMPLES, 1)) : 1);
    } else {
        params.quick_rounds = is_large ? EC_ONLINE_ROUNDS : 0;
        params.max_rounds = white.rows > QUICK_SOURCES ? EC_ONLINE_ROUNDS : LIGHT_ROUNDS;
    }
    return params;
}

static void search(EffcodeMatrix64 turn, const EffcodeBasis *basis, const EcBasisTask *task,
                   GRand *rand)
{
    g_auto(EffcodeMatrix) white = whiten(basis, task, rand);
    if (task->params.method == EFFCODE_BASIS_PURSUIT) {
        ec_pursue(white, turn, task->effort == EC_EFFORT_FULL ? PURSUIT_ROUNDS : LIGHT_ROUNDS);
        return;
    }
    const EffcodeIcaParams params = choose_ica(task, white);
    ec_ica_solve(&params, task->workers, white, turn, NULL);
}

static int compare_strengths(gconstpointer a, gconstpointer b, gpointer strengths)
{
    const double *of = strengths, first = of[*(const guint *)a], second = of[*(const guint *)b];
    return (first < second) - (first > second);
}

/* Puts the components that explain the most variance first, each with a positive peak. */
static void sort_components(EffcodeBasis *basis)
{
    const gsize k = basis->filters.rows;
    g_autofree double *strengths = g_new(double, k);
    g_autofree guint *order = g_new(guint, k);
    g_auto(EffcodeMatrix64) upright = effcode_matrix64_duplicate(basis->functions);
    g_auto(EffcodeMatrix64) shuffle = effcode_matrix64_new(k, k);
    ec_fix_signs(upright);
    for (guint r = 0; r < k; r++) {
        const EffcodeMatrix64 function = effcode_matrix64_rows(upright, r, 1);
        strengths[r] = ec_inner(function, function);
        order[r] = r;
    }
    g_qsort_with_data(order, (int)k, sizeof *order, compare_strengths, strengths);
    for (gsize r = 0; r < k; r++)
        EC_AT(shuffle, r, order[r]) =
            copysign(1, ec_inner(effcode_matrix64_rows(upright, order[r], 1),
                                 effcode_matrix64_rows(basis->functions, order[r], 1)));
    ec_replace(&basis->filters, ec_product(shuffle, basis->filters));
    ec_replace(&basis->functions, ec_product(shuffle, basis->functions));
}

void ec_turn_to_sparse_axes(EffcodeBasis *basis, const EcBasisTask *task)
{
    const gsize count = MIN(task->params.n_components, basis->rank);
    g_autoptr(GRand) rand = g_rand_new_with_seed(task->params.layer.seed);
    g_auto(EffcodeMatrix64) turn = choose_start(basis, task->previous->filters, count, rand);
    if (task->effort != EC_EFFORT_GLANCE)
        search(turn, basis, task, rand);

    /* Fewer directions than dimensions are orthonormal, and so their own inverse. */
    g_auto(EffcodeMatrix64) inverse = count == basis->rank ? ec_inverse(turn) : ec_transposed(turn);
    g_auto(EffcodeMatrix64) dual = ec_transposed(inverse);
    ec_replace(&basis->filters, ec_product(turn, basis->filters));
    ec_replace(&basis->functions, ec_product(dual, basis->functions));
    basis->rank = basis->variances.columns = count;
    if (task->params.method == EFFCODE_BASIS_ICA && task->previous->filters.rows == 0)
        sort_components(basis);
}
