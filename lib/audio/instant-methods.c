#include "audio/instant-methods.h"

#include <effcode/eigen.h>
#include <effcode/joint-diagonalisation.h>
#include <math.h>

#include "kernels/moments.h"
#include "linear/algebra.h"
#include "linear/ica.h"
#include "stats/products.h"

/* A source 40 dB under its mean power counts as absent: what is left of it there is noise. */
#define ABSENT 1e-4
/* Once the sources are apart, they can be seen to fall further than that. */
#define WHOLLY_ABSENT 1e-5
#define POLISHING_SWEEPS 4
/* Polishing that turns a row by over 3 degrees has found another answer, not a finer one. */
#define LEAST_COSINE 0.9986
/* Well under what chance leaves between two sources in a full reservoir. */
#define JOINT_TOLERANCE 1e-6
#define ICA_TOLERANCE 0.1
/* What ICA needs to get through its stages from a start that may be far off. */
#define LEAST_COLD_ROUNDS 24
/* Of each view's lags, against all the tiles. Where sources come and go, the tiles decide even so.
 * Where they are steady tones, whose harmonics share tiles, the lags must. */
#define VIEW_WEIGHT 2
/* A lagged covariance is shrunk by this, lest the ends of a stretch push it past the plain one. */
#define LAG_SHRINK 0.99
/* An ICA shape below this is a Gaussian's, give or take chance and the leaning to loud tiles. */
#define NEARLY_GAUSSIAN 0.15

/* Allocates filters times the tiles. */
static EffcodeMatrix filter_tiles(EffcodeMatrix64 filters, EcReservoir *reservoir)
{
    const EffcodeMatrix tiles = ec_reservoir_get(reservoir);
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(filters);
    EffcodeMatrix filtered = effcode_matrix_new(filters.rows, tiles.stride);

    filtered.columns = tiles.columns;
    ec_transform(weights, tiles, filtered);
    return filtered;
}

/* Each of these is of a view of the evidence, after `filters`. */
static EffcodeMatrix64 unlagged_covariance(EffcodeCovariance *view, EffcodeMatrix64 filters)
{
    g_auto(EffcodeMatrix64) covariance = effcode_covariance_get(view);
    return ec_congruence(filters, covariance);
}

static EffcodeMatrix64 lagged_covariance(EffcodeCovariance *view, gsize index,
                                         EffcodeMatrix64 filters)
{
    g_auto(EffcodeMatrix64) covariance = effcode_covariance_get_lagged(view, index);
    return ec_congruence(filters, covariance);
}

/* Twice the negative log-likelihood of the spectra, if each source is Gaussian within a tile, is
 * the sum of these `costs`, one for each row, less 2 log |det demixing|. */
static void cost_rows(const EcInstantJob *job, EffcodeMatrix64 demixing, double *costs)
{
    g_auto(EffcodeMatrix64) filters = ec_product(demixing, job->whitening);
    g_auto(EffcodeMatrix) sources = filter_tiles(filters, job->evidence->spectra);
    g_auto(EffcodeMatrix) powers =
        effcode_matrix_new(sources.rows, sources.columns / EC_TILE_WIDTH);

    for (gsize i = 0; i < sources.rows; i++) {
        const float *source = effcode_matrix_row(sources, i);
        float *power = effcode_matrix_row(powers, i);
        ec_moment_kernels()->correlate_tiles(source, source, power, powers.columns);
        costs[i] = 0;
        for (gsize k = 0; k < powers.columns; k++)
            costs[i] += logf(power[k] + (float)ABSENT) / (double)powers.columns;
    }
}

/* Puts `row` in place of the row of `demixing` where that lowers the cost most, if anywhere. In
 * place of row i it multiplies the determinant by element i of row demixing^-1. */
static void adopt_if_better(EffcodeMatrix64 demixing, double *costs, EffcodeMatrix64 row,
                            double cost)
{
    g_auto(EffcodeMatrix64) inverse = ec_inverse(demixing);
    g_auto(EffcodeMatrix64) factors = ec_product(row, inverse);
    double best_gain = 0;
    gsize best = 0;

    for (gsize i = 0; i < demixing.rows; i++) {
        const double gain = costs[i] - cost + 2 * log(fabs(factors.data[i]));
        if (gain > best_gain) {
            best_gain = gain;
            best = i;
        }
    }
    if (best_gain > 0) {
        effcode_matrix64_copy(effcode_matrix64_rows(demixing, best, 1), row);
        costs[best] = cost;
    }
}

/* `costs` are those of the job's rows, and NaN while it has none of its own. */
static void try_each_lag(const EcInstantJob *job, EffcodeCovariance *view, double *costs)
{
    const gsize rank = job->demixing.rows;
    g_auto(EffcodeMatrix64) unlagged = unlagged_covariance(view, job->whitening);
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, unlagged);
    double new_costs[EFFCODE_MAX_CHANNELS] = {0};

    for (gsize i = 0; i < job->evidence->n_lags && whitening.rank == rank; i++) {
        g_auto(EffcodeMatrix64) lagged = lagged_covariance(view, i, job->whitening);
        g_auto(EffcodeEigen) eigen = effcode_eigen_solve(lagged, &whitening);
        const gboolean first = isnan(costs[0]);
        ec_normalise_rows(eigen.filters);
        cost_rows(job, eigen.filters, first ? costs : new_costs);
        if (first)
            effcode_matrix64_copy(job->demixing, eigen.filters);
        for (gsize r = 0; r < rank && !first; r++)
            adopt_if_better(job->demixing, costs, effcode_matrix64_rows(eigen.filters, r, 1),
                            new_costs[r]);
    }
}

/* An eigenvector is only as good as its eigenvalue is far from the others, and no one lag sets all
 * the sources apart. So each source takes its filter from the lag that suits it. */
void ec_instant_amuse(const EcInstantJob *job)
{
    double costs[EFFCODE_MAX_CHANNELS] = {NAN};

    for (gsize v = job->evidence->n_views; v-- > 0;)
        try_each_lag(job, job->evidence->views[v], costs);
}

/* matrices[:, k] += factor * matrix. */
static void add_to_column(EffcodeMatrix matrices, gsize k, double factor, EffcodeMatrix64 matrix)
{
    for (gsize r = 0; r < matrix.rows; r++)
        for (gsize c = 0; c < matrix.columns; c++)
            effcode_matrix_row(matrices, r * matrix.columns + c)[k] +=
                (float)(factor * EC_AT(matrix, r, c));
}

/* SOBI as published: whitens, then rotates to diagonalise the lagged covariances. */
static void rotate_by_lags(const EcInstantJob *job)
{
    EffcodeCovariance *view = job->evidence->views[0];
    const gsize rank = job->demixing.rows;
    g_auto(EffcodeMatrix64) unlagged = unlagged_covariance(view, job->whitening);
    g_auto(EffcodeWhitening) whitening = effcode_whitening_solve(NULL, unlagged);
    if (whitening.rank < rank)
        return;

    g_auto(EffcodeMatrix64) filters = ec_product(whitening.filters, job->whitening);
    g_auto(EffcodeMatrix) matrices = effcode_matrix_new(rank * rank, job->evidence->n_lags);
    g_auto(EffcodeMatrix64) rotation = effcode_matrix64_identity(rank);
    for (gsize i = 0; i < matrices.columns; i++) {
        g_auto(EffcodeMatrix64) lagged = lagged_covariance(view, i, filters);
        add_to_column(matrices, i, 1, lagged);
    }
    effcode_diagonalise_jointly(NULL, matrices, NULL, rotation);
    g_auto(EffcodeMatrix64) demixing = ec_product(rotation, whitening.filters);
    effcode_matrix64_copy(job->demixing, demixing);
}

/* Two columns for each lag: C(0) + C(lag) and C(0) - C(lag). They are the covariances of
 * x(t) + x(t - lag) and x(t) - x(t - lag), so they are positive, as the likelihood needs. */
static void add_lag_covariances(const EcInstantJob *job, EffcodeCovariance *view,
                                EffcodeMatrix matrices)
{
    g_auto(EffcodeMatrix64) unlagged = unlagged_covariance(view, job->whitening);
    double trace = 0;

    for (gsize i = 0; i < unlagged.rows; i++)
        trace += EC_AT(unlagged, i, i);
    for (gsize i = 0; i < job->evidence->n_lags && trace > 0; i++) {
        g_auto(EffcodeMatrix64) lagged = lagged_covariance(view, i, job->whitening);
        const double scale = (double)unlagged.rows / trace;
        for (gsize side = 0; side < 2; side++) {
            add_to_column(matrices, 2 * i + side, scale, unlagged);
            add_to_column(matrices, 2 * i + side, (side ? -LAG_SHRINK : LAG_SHRINK) * scale,
                          lagged);
        }
    }
}

static void add_tile_covariances(EffcodeMatrix white, EffcodeMatrix matrices)
{
    for (gsize r = 0; r < white.rows; r++)
        for (gsize c = 0; c < white.rows; c++)
            ec_moment_kernels()->correlate_tiles(
                effcode_matrix_row(white, r), effcode_matrix_row(white, c),
                effcode_matrix_row(matrices, r * white.rows + c), matrices.columns);
}

/* Diagonalises the covariances of the tiles, and of the lags if there are any, by their likelihood.
 * `floor` is the power at which a source counts as absent. */
static void diagonalise_covariances(const EcInstantJob *job, EffcodeMatrix white, double floor)
{
    const EcEvidence *evidence = job->evidence;
    const gsize n_tiles = white.columns / EC_TILE_WIDTH, per_view = 2 * evidence->n_lags;
    g_auto(EffcodeMatrix) matrices =
        effcode_matrix_new(white.rows * white.rows, n_tiles + evidence->n_views * per_view);
    g_autofree float *weights = g_new(float, matrices.columns);
    const EffcodeJointParams params = {.criterion = EFFCODE_JOINT_LIKELIHOOD,
                                       .max_sweeps = job->max_rounds,
                                       .tolerance = JOINT_TOLERANCE,
                                       .floor = floor};

    add_tile_covariances(white, effcode_matrix_columns(matrices, 0, n_tiles));
    for (gsize k = 0; k < n_tiles; k++)
        weights[k] = 1 / (float)n_tiles;
    for (gsize v = 0; v < evidence->n_views; v++) {
        const gsize first = n_tiles + v * per_view;
        add_lag_covariances(job, evidence->views[v],
                            effcode_matrix_columns(matrices, first, per_view));
        for (gsize k = first; k < first + per_view; k++)
            weights[k] = VIEW_WEIGHT / (float)per_view;
    }
    effcode_diagonalise_jointly(&params, matrices, weights, job->demixing);
}

void ec_instant_sobi(const EcInstantJob *job)
{
    g_auto(EffcodeMatrix) white = filter_tiles(job->whitening, job->evidence->spectra);

    if (!job->warm)
        rotate_by_lags(job);
    diagonalise_covariances(job, white, ABSENT);
}

/* Separates further the sources that `rows` give, by their waveforms. */
static void separate_waveforms(const EcInstantJob *job, EffcodeMatrix64 rows)
{
    g_auto(EffcodeMatrix64) span = ec_orthonormalised(rows);
    g_auto(EffcodeMatrix64) whitening = ec_product(span, job->whitening);
    g_auto(EffcodeMatrix) white = filter_tiles(whitening, job->evidence->waveforms);
    g_auto(EffcodeMatrix64) within = ec_product_transposed(rows, span);
    EffcodeIcaParams params = effcode_ica_defaults();

    params.max_rounds = MAX(job->max_rounds, LEAST_COLD_ROUNDS);
    params.tolerance = ICA_TOLERANCE;
    ec_ica_solve(&params, job->workers, white, within, NULL);
    g_auto(EffcodeMatrix64) result = ec_product(within, span);
    effcode_matrix64_copy(rows, result);
}

/* A Cauchy density is flat near zero, so it makes little of a source's pauses, in which the
 * faintest leak shows. The tiles' covariances make the most of them. */
static void polish(const EcInstantJob *job, EffcodeMatrix white)
{
    g_auto(EffcodeMatrix64) polished = effcode_matrix64_duplicate(job->demixing);
    EcInstantJob finer = *job;

    finer.demixing = polished;
    finer.max_rounds = POLISHING_SWEEPS;
    diagonalise_covariances(&finer, white, WHOLLY_ABSENT);
    for (gsize i = 0; i < polished.rows; i++) {
        const EffcodeMatrix64 old = effcode_matrix64_rows(job->demixing, i, 1);
        const EffcodeMatrix64 new = effcode_matrix64_rows(polished, i, 1);
        if (ec_inner(old, new) > LEAST_COSINE * sqrt(ec_inner(old, old)))
            effcode_matrix64_copy(old, new);
    }
}

/* Sound is sparsest in its spectra, which a Cauchy density fits. The tiles' covariances bring it
 * near the answer in a few cheap sweeps. But a transform makes steady noise Gaussian, whatever its
 * own density, so the sources that look so are parted by their waveforms. */
void ec_instant_ica(const EcInstantJob *job)
{
    const gsize rank = job->demixing.rows;
    const EffcodeIcaParams params = {.degrees_of_freedom = 1,
                                     .max_rounds = job->max_rounds,
                                     .tolerance = ICA_TOLERANCE,
                                     .warm = TRUE};
    g_auto(EffcodeMatrix) white = filter_tiles(job->whitening, job->evidence->spectra);
    double shapes[EFFCODE_MAX_CHANNELS];
    gsize n_gaussian = 0, n_parted = 0;

    diagonalise_covariances(job, white, ABSENT);
    g_auto(EffcodeMatrix64) found = effcode_matrix64_duplicate(job->demixing);
    ec_ica_solve(&params, job->workers, white, found, shapes);
    for (gsize i = 0; i < rank; i++) {
        const gsize place = shapes[i] < NEARLY_GAUSSIAN ? n_gaussian++ : rank - ++n_parted;
        effcode_matrix64_copy(effcode_matrix64_rows(job->demixing, place, 1),
                              effcode_matrix64_rows(found, i, 1));
    }
    polish(job, white);
    if (n_gaussian > 1)
        separate_waveforms(job, effcode_matrix64_rows(job->demixing, 0, n_gaussian));
}
