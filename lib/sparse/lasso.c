/* Sixteen bits cannot hold both a lambda and slopes that are thousands of times as large. So a
 * vector whose slopes are steep is solved in rounds, with a falling lambda. Each round correlates
 * the exact residual afresh, at a finer unit. */
#include "sparse/lasso.h"

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/signal.h"

/* Vectors in a thread's piece of work. The few that need more rounds go through them together. */
#define LEAST_SHARE (2 * EC_SPAN)
#define MOST_SHARE (16 * EC_SPAN)
#define WANTED_SHARES 8

#define TELLING_SHARE 0.003F  /* which leaves about 0.06% */
#define FIRST_TOLERANCE 0.16F /* from which the fast solver finds its way */
#define TOLERANCE 0.04F       /* where it usually ends */
/* The error of the correlations, in tolerances, with as many atoms as dimensions. */
#define LASSO_ERROR 0.9F
#define STRICT_ERROR 0.3F /* where the tolerance is to hold for every code */
#define RELAXATION 1.45F
#define CROWDED_RELAXATION 1.62F /* with more atoms than dimensions */
#define GRAINS_IN_TOLERANCE 1.5F /* the least, in a round */
#define LEAST_FALL 8.0F          /* of lambda from round to round, whatever the tolerance */
#define MOST_ROOM 4.0F
#define MOST_ROUNDS 16
#define STEPS_IN_A_ROUND 8192 /* over which rounding moves a slope by about two grains */

/* One thread's. */
typedef struct {
    const EffcodeLasso *lasso;
    EcEffort effort;
    float tolerance; /* that is likely to be needed */
    EcInference *inference;
    gint16 *pixels; /* [EC_SPAN, depth] */
    gint16 *slopes; /* [EC_SPAN, width] */
    EcSpan span;
    EffcodeMatrix residual; /* [1, depth] */
    guint32 *places;        /* [width] */
    EcCode *active;         /* [width] */
    EcTerm *terms;          /* [width] */

    /* The share in hand. */
    EffcodeMatrix vectors;
    EffcodeMatrix codes;
    gsize pending[MOST_SHARE];        /* its rows that are in this round */
    gboolean has_reached[MOST_SHARE]; /* for each row: a round has had the true lambda */

    /* The span in hand. */
    const gsize *rows; /* among the pending */
    gsize order[EC_SPAN];
    float lengths[EC_SPAN]; /* of their residuals */
    gboolean is_final[EC_SPAN];

    gboolean is_first_round;
} Scratch;

typedef struct {
    EffcodeMatrix vectors;
    EffcodeMatrix codes;
    EffcodeMatrix residuals;
    const EffcodeLasso *lasso;
    EcEffort effort;
    Scratch *scratch; /* of each worker, made when it is needed */
    EcTally *tallies; /* of each share */
    gsize share;
} Job;

/* Life */

static double measure_energy(const float *values, gsize n)
{
    return ec_signal_kernels()->measure(values, n).mean_square * (double)n;
}

static void take_atoms(EffcodeLasso *self, EffcodeMatrix atoms)
{
    double longest = 0;
    for (gsize k = 0; k < atoms.rows; k++)
        longest = fmax(longest, measure_energy(effcode_matrix_row(atoms, k), atoms.columns));
    self->scale = longest > 0 ? (float)sqrt(longest) : 1;
    for (gsize k = 0; k < atoms.rows; k++)
        ec_signal_kernels()->mix(effcode_matrix_row(self->atoms, k),
                                 &(EcMixTerm){effcode_matrix_row(atoms, k), 1 / self->scale}, 1,
                                 atoms.columns);
}

void ec_lasso_set_atoms(EffcodeLasso *self, EffcodeMatrix atoms)
{
    take_atoms(self, atoms);
    ec_codebook_fill(self->codebook, ec_lasso_get_atoms(self));
}

gsize ec_lasso_count_floats(gsize n_atoms, gsize n_dimensions)
{
    return n_atoms * (8 * n_dimensions + 2 * n_atoms);
}

gboolean ec_lasso_check_memory(gsize n_atoms, gsize n_dimensions, GError **error)
{
    return ec_check_memory((double)(ec_lasso_count_floats(n_atoms, n_dimensions) * sizeof(float)),
                           "The dictionary", "Use fewer atoms, or smaller ones", error);
}

EffcodeLasso *effcode_lasso_new(EffcodeMatrix atoms, GError **error)
{
    if (atoms.rows == 0 || atoms.rows > EFFCODE_MAX_ATOMS || atoms.columns == 0 ||
        atoms.columns > EFFCODE_MAX_ATOM_SIZE) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "%zu atoms of %zu numbers are past the limits: 1 to %d atoms, of 1 to %d",
                    atoms.rows, atoms.columns, EFFCODE_MAX_ATOMS, EFFCODE_MAX_ATOM_SIZE);
        return NULL;
    }
    for (gsize k = 0; k < atoms.rows; k++) {
        if (!isfinite(measure_energy(effcode_matrix_row(atoms, k), atoms.columns))) {
            g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                        "Atom %zu is not finite, or its squared length is not", k);
            return NULL;
        }
    }
    EffcodeLasso *self = g_new0(EffcodeLasso, 1);
    self->codebook = ec_codebook_new((EcCodebookSize){atoms.rows, atoms.columns, 1, 1});
    self->atoms = effcode_matrix_new(atoms.rows, self->codebook->depth);
    ec_lasso_set_atoms(self, atoms);
    return self;
}

void effcode_lasso_free(EffcodeLasso *self)
{
    ec_codebook_free(self->codebook);
    effcode_matrix_clear(&self->atoms);
    g_free(self);
}

static Scratch make_scratch(const EffcodeLasso *lasso, EcEffort effort)
{
    const EcCodebook *codebook = lasso->codebook;
    return (Scratch){
        .lasso = lasso,
        .effort = effort,
        .tolerance = effort.telling_share > 0 ? TOLERANCE : effort.tolerance,
        .inference = ec_inference_new(codebook->width),
        .pixels = (gint16 *)ec_floats_new(EC_SPAN * codebook->depth / 2),
        .slopes = (gint16 *)ec_floats_new(EC_SPAN * codebook->width / 2),
        .span = ec_span_new(codebook),
        .residual = effcode_matrix_new(1, codebook->depth),
        .places = g_new(guint32, codebook->width),
        .active = g_new(EcCode, codebook->width),
        .terms = g_new(EcTerm, codebook->width),
    };
}

static void clear_scratch(Scratch *self)
{
    g_clear_pointer(&self->inference, ec_inference_free);
    g_aligned_free(self->pixels);
    g_aligned_free(self->slopes);
    ec_span_clear(&self->span);
    effcode_matrix_clear(&self->residual);
    g_free(self->places);
    g_free(self->active);
    g_free(self->terms);
}

/* A round */

/* Lists a row's codes in `active`, for the atoms as the lasso keeps them. */
static gsize list_codes(const Scratch *self, gsize row)
{
    const float *codes = effcode_matrix_row(self->codes, row);
    const gsize n = ec_fixed_kernels()->list_active(self->places, codes, self->codes.columns);
    for (gsize i = 0; i < n; i++)
        self->active[i] = (EcCode){self->places[i], codes[self->places[i]] * self->lasso->scale};
    return n;
}

static const float *compute_residual(const Scratch *self, gsize row, gsize n_active)
{
    for (gsize i = 0; i < n_active; i++)
        self->terms[i] = (EcTerm){effcode_matrix_row(self->lasso->atoms, self->active[i].place),
                                  -self->active[i].value};
    memcpy(self->residual.data, effcode_matrix_row(self->vectors, row),
           self->vectors.columns * sizeof(float));
    ec_fixed_kernels()->add_floats(self->residual.data, self->terms, n_active,
                                   self->residual.columns);
    return self->residual.data;
}

/* Fills `sums` for the rows of this round. Returns their energy. */
static double correlate(Scratch *self, gsize n_rows)
{
    const EcCodebook *codebook = self->lasso->codebook;
    /* Errors matter more the more the atoms crowd each other. */
    const float leeway = cbrtf((float)codebook->size.n_pixels / (float)codebook->size.n_atoms);
    const float share = self->effort.telling_share > 0 ? LASSO_ERROR * leeway : STRICT_ERROR;
    const float error = share * self->tolerance * self->effort.lambda;
    ec_span_empty(&self->span);
    double energy = 0;
    for (gsize i = 0; i < n_rows; i++) {
        const gsize row = self->rows[i];
        const float *residual = self->is_first_round
                                    ? effcode_matrix_row(self->vectors, row)
                                    : compute_residual(self, row, list_codes(self, row));
        gint16 *pixels = self->pixels + i * codebook->depth;
        const float length =
            ec_fixed_kernels()->quantise(pixels, residual, codebook->size.n_pixels);
        self->lengths[i] = length;
        if (isfinite(length)) {
            ec_span_add(&self->span, codebook, i, pixels, length, error);
            energy += (double)length * length;
        }
    }
    memset(self->span.sums.data, 0, n_rows * self->span.sums.stride * sizeof(float));
    ec_span_correlate(&self->span, codebook, 0);
    return energy;
}

/* The longest take the most steps. Taken first, they do not end up running alone. */
static void choose_order(Scratch *self, gsize n_rows)
{
    gint32 keys[EC_SPAN] = {0};
    memcpy(keys, self->lengths, n_rows * sizeof(float));
    for (gint32 i = 0; i < (gint32)n_rows; i++)
        keys[i] = (keys[i] & 0x7fffff00) | i;
    for (gsize i = 0; i < n_rows; i++) {
        guint rank = 0;
        for (gsize other = 0; other < EC_SPAN; other++)
            rank += keys[other] > keys[i];
        self->order[rank] = i;
    }
}

/* Chooses the lambda, tolerance and unit of a round, and whether it is the last. */
static EcProblem plan_round(Scratch *self, gsize item, float peak)
{
    const EcEffort *effort = &self->effort;
    gboolean *has_reached = &self->has_reached[self->rows[item]];
    const gboolean is_polishing = !self->is_first_round && *has_reached;
    /* The least lambda whose tolerance the slopes can tell. */
    const float resolved =
        ec_choose_unit(peak, 0) * EC_SLOPE_GRAIN * GRAINS_IN_TOLERANCE / self->tolerance;
    const float lambda = fmaxf(effort->lambda, fminf(resolved, peak / LEAST_FALL));
    *has_reached = lambda == effort->lambda;
    self->is_final[item] = *has_reached && (is_polishing || lambda >= resolved);

    /* Near the optimum slopes are small, but where atoms are alike they grow again on the way. */
    const float most_room = self->is_first_round ? 1 : is_polishing ? MOST_ROOM / 2 : MOST_ROOM;
    return (EcProblem){
        .lambda = lambda,
        .tolerance = self->is_first_round || !*has_reached       ? effort->tolerance
                     : is_polishing && effort->telling_share > 0 ? self->tolerance / 4
                                                                 : self->tolerance,
        .unit = ec_choose_unit(CLAMP(lambda / resolved, 1, most_room) * peak, lambda),
    };
}

static gboolean pose(gpointer job, gsize turn, EcProblem *problem)
{
    Scratch *self = job;
    const gsize item = self->order[turn];
    const gsize width = self->span.sums.columns;
    const float *sums = effcode_matrix_row(self->span.sums, item);
    const float peak = ec_fixed_kernels()->find_peak(sums, width);
    if (self->is_first_round && peak <= self->effort.lambda &&
        self->effort.solver != EFFCODE_SOLVER_CAUCHY) {
        memset(effcode_matrix_row(self->codes, self->rows[item]), 0,
               self->codes.columns * sizeof(float));
        self->is_final[item] = TRUE;
        return FALSE;
    }
    *problem = plan_round(self, item, peak);
    problem->slopes = self->slopes + item * width;
    problem->codes = self->active;
    problem->n_codes = self->is_first_round ? 0 : list_codes(self, self->rows[item]);
    problem->energy = self->lengths[item] * self->lengths[item] / 2;
    for (gsize i = 0; i < problem->n_codes; i++)
        problem->energy += problem->lambda * fabsf(self->active[i].value);
    ec_fixed_kernels()->blend(problem->slopes, (EcTerm){0}, (EcTerm){sums, 1 / problem->unit},
                              width);
    return TRUE;
}

static void accept(gpointer job, gsize turn, const EcProblem *solved)
{
    Scratch *self = job;
    const gsize item = self->order[turn];
    float *codes = effcode_matrix_row(self->codes, self->rows[item]);
    const float gain = 1 / self->lasso->scale;
    memset(codes, 0, self->codes.columns * sizeof(float));
    for (gsize i = 0; i < solved->n_codes; i++)
        codes[solved->codes[i].place] = solved->codes[i].value * gain;
    self->is_final[item] &= !solved->is_cut_short;
}

/* Returns the number of rows that are still pending. */
static gsize run_round(Scratch *self, gsize n_pending, double *energy)
{
    gsize n_left = 0;
    for (gsize first = 0; first < n_pending; first += EC_SPAN) {
        const gsize n_rows = MIN(EC_SPAN, n_pending - first);
        self->rows = self->pending + first;
        const double left = correlate(self, n_rows);
        *energy += self->is_first_round ? left : 0;
        choose_order(self, n_rows);
        ec_inference_run(self->inference, &self->lasso->codebook->gram, &self->effort,
                         &(EcProblems){pose, accept, self, n_rows});
        for (gsize i = 0; i < n_rows; i++) {
            if (!self->is_final[i])
                self->pending[n_left++] = self->rows[i];
        }
    }
    return n_left;
}

static void tally_share(const Scratch *self, EffcodeMatrix residuals, EcTally *tally)
{
    for (gsize row = 0; row < self->vectors.rows; row++) {
        const gsize n_active = list_codes(self, row);
        tally->n_active += n_active;
        for (gsize i = 0; i < n_active; i++)
            tally->magnitude += fabsf(self->active[i].value) / self->lasso->scale;
        float *to = effcode_matrix_row(residuals, row);
        memcpy(to, compute_residual(self, row, n_active), residuals.columns * sizeof(float));
        const double error = measure_energy(to, residuals.columns);
        if (isfinite(error))
            tally->error += error;
        else
            memset(to, 0, residuals.columns * sizeof(float));
    }
}

static void solve_share(gpointer data, gsize first, gsize count, guint worker)
{
    const Job *job = data;
    Scratch *scratch = &job->scratch[worker];
    EcTally *tally = &job->tallies[first / job->share];
    if (scratch->lasso == NULL)
        *scratch = make_scratch(job->lasso, job->effort);
    scratch->vectors = effcode_matrix_rows(job->vectors, first, count);
    scratch->codes = effcode_matrix_rows(job->codes, first, count);
    for (gsize i = 0; i < count; i++)
        scratch->pending[i] = i;
    for (gsize round = 0, n_pending = count; round < MOST_ROUNDS && n_pending > 0; round++) {
        scratch->is_first_round = round == 0;
        n_pending = run_round(scratch, n_pending, &tally->signal);
    }
    if (job->residuals.data != NULL)
        tally_share(scratch, effcode_matrix_rows(job->residuals, first, count), tally);
}

EcTally ec_lasso_solve(const EffcodeLasso *self, const EffcodeLassoParams *params,
                       EffcodeMatrix vectors, EffcodeMatrix codes, EffcodeMatrix residuals,
                       EcWorkers *workers)
{
    const gsize share =
        CLAMP(ec_round_up(vectors.rows / WANTED_SHARES, EC_SPAN), LEAST_SHARE, MOST_SHARE);
    const gsize n_shares = vectors.rows / share + 1;
    const gboolean finds_gap = params->tolerance <= 0 && params->solver == EFFCODE_SOLVER_FAST;
    const float tolerance = params->tolerance > 0 ? (float)params->tolerance : TOLERANCE;
    const EcEffort effort = {
        .solver = params->solver,
        .lambda = (float)(params->lambda / self->scale),
        .tolerance = finds_gap ? FIRST_TOLERANCE : tolerance,
        .relaxation = codes.columns > vectors.columns ? CROWDED_RELAXATION : RELAXATION,
        .telling_share = finds_gap ? TELLING_SHARE : 0,
        .most_steps = STEPS_IN_A_ROUND,
    };
    g_autofree Scratch *scratch = g_new0(Scratch, ec_workers_count(workers));
    g_autofree EcTally *tallies = g_new0(EcTally, n_shares);
    ec_workers_run_spans(workers, solve_share,
                         &(Job){vectors, codes, residuals, self, effort, scratch, tallies, share},
                         vectors.rows, share);
    for (guint w = 0; w < ec_workers_count(workers); w++)
        clear_scratch(&scratch[w]);
    return ec_add_tallies(tallies, n_shares);
}

void effcode_lasso_solve(const EffcodeLasso *self, const EffcodeLassoParams *params,
                         EffcodeMatrix vectors, EffcodeMatrix codes, EffcodeMatrix residuals)
{
    g_return_if_fail(params->lambda > 0 && vectors.columns == self->codebook->size.n_pixels);
    g_return_if_fail(codes.rows == vectors.rows && codes.columns == self->codebook->size.n_atoms);
    g_return_if_fail(residuals.data == NULL ||
                     (residuals.rows == vectors.rows && residuals.columns == vectors.columns));

    ec_lasso_solve(self, params, vectors, codes, residuals, NULL);
}
