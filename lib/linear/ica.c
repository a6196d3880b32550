#include "linear/ica.h"

#include <math.h>

#include "linear/algebra.h"
#include "linear/likelihood.h"
#include "stats/products.h"

/* Steps that L-BFGS remembers. */
#define HISTORY 7
/* The least eigenvalue allowed in a block of the preconditioner. */
#define MIN_CURVATURE 0.05
#define MAX_HALVINGS 6
/* Times the tolerance, for the stages before the last. */
#define EARLY_SLACK 4
/* A source's density is never narrower than this share of its variance. Else one that is mostly
 * digital silence would have no best scale. */
#define NARROWEST 1e-4F
/* Its score is 4 y^3 / (1 + y^2): cubic near zero, but no outlier can take over. */
#define FLAT ((EcDensity){.tail = -4, .bowl = 4})
/* Samples from which each source's scale is first guessed. */
#define N_PROBES 256
/* With more sources than this, a pass is two or three large products, and the curvature is worth
 * renewing only now and then. */
#define MANY_SOURCES 32
#define ROUNDS_PER_CURVATURE 16

/* Quick rounds. Their steps begin at this share of Newton's, and keep MOMENTUM of the last. */
#define COLD_RATE 1.0
#define WARM_RATE 0.1
#define MOMENTUM 0.9
#define BATCH 2048
#define CURVATURE_SAMPLES 4096
/* In place of MIN_CURVATURE, which would let a batch's noise throw the flat directions far. */
#define QUICK_CURVATURE 0.3
/* Nats for each source. A round that adds so much to the loss has gone astray. */
#define ASTRAY 0.25

typedef struct {
    EffcodeMatrix64 step;   /* E, where B became (I + E) B */
    EffcodeMatrix64 change; /* of the gradient */
} Secant;

typedef struct {
    EffcodeIcaDensity density;
    EffcodeMatrix white;
    EcLikelihood *likelihood;
    EcDensity heavy;
    EcDensity *densities; /* [n] */
    double *margins;      /* [n]: how unstable a source's density must be for it to change */
    EffcodeMatrix64 demixing;
    EcFit fit;           /* at `demixing` */
    guint curvature_age; /* steps since the fit's curvature, slopes and variances were taken */
    guint n_rounds;
    Secant secants[HISTORY]; /* the newest first */
    gsize n_secants;
} Search;

EffcodeIcaParams effcode_ica_defaults(void)
{
    return (EffcodeIcaParams){.degrees_of_freedom = 3, .max_rounds = 500, .tolerance = 0.05};
}

static void forget_secants(Search *search, gsize keep)
{
    for (; search->n_secants > keep; search->n_secants--) {
        effcode_matrix64_clear(&search->secants[search->n_secants - 1].step);
        effcode_matrix64_clear(&search->secants[search->n_secants - 1].change);
    }
}

/* Takes ownership of the secant. One that does not curve upwards would spoil the estimate. */
static void remember_secant(Search *search, Secant secant)
{
    forget_secants(search, HISTORY - 1);
    for (gsize k = search->n_secants++; k > 0; k--)
        search->secants[k] = search->secants[k - 1];
    search->secants[0] = secant;
    if (!(ec_inner(secant.step, secant.change) > 0))
        forget_secants(search, 0);
}

/* y tanh y to within 3%, from y^2. */
static float pull_of_cosh(float square)
{
    return square < 9 ? square * (27 + square) / (27 + 9 * square) : sqrtf(square);
}

/* The scale of y at which the mean of G'(y) y is 1, by bisection on its logarithm. A pool pulls
 * about as log cosh does. */
static double best_scale(const Search *search, EcDensity density, const float *y, gsize n)
{
    const gboolean is_cosh = search->density != EFFCODE_ICA_STUDENT && density.tail > 0;
    double scale = 1, factor = 16;

    for (int round = 0; round < 8; round++) {
        float sum = 0;
        for (gsize t = 0; t < n; t++) {
            const float square = (float)(scale * scale) * y[t] * y[t];
            sum += is_cosh ? pull_of_cosh(square)
                           : square * (density.tail / (1 + square) + density.bowl);
        }
        scale = sum > (float)n ? scale / factor : scale * factor;
        factor = sqrt(factor);
    }
    return scale;
}

static void guess_scales(Search *search)
{
    const gsize n = search->white.rows, n_probes = MIN(N_PROBES, search->white.columns);
    g_auto(EffcodeMatrix) probes = effcode_matrix_new(n, n_probes);
    g_auto(EffcodeMatrix) sources = effcode_matrix_new(n, n_probes);

    /* Multiples of the golden ratio spread evenly and fall in with no period. */
    for (gsize t = 0; t < n_probes; t++) {
        const double place = fmod((double)t * (sqrt(5) - 1) / 2, 1) * (double)search->white.columns;
        for (gsize i = 0; i < n; i++)
            effcode_matrix_row(probes, i)[t] = effcode_matrix_row(search->white, i)[(gsize)place];
    }
    ec_normalise_rows(search->demixing);
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(search->demixing);
    ec_transform(weights, probes, sources);
    for (gsize i = 0; i < n; i++)
        ec_scale(
            effcode_matrix64_rows(search->demixing, i, 1),
            best_scale(search, search->densities[i], effcode_matrix_row(sources, i), n_probes));
}

static EcFit evaluate(const Search *search, EffcodeMatrix64 demixing, gboolean needs_curvature)
{
    return ec_likelihood_evaluate(search->likelihood, demixing, search->densities,
                                  (EcScope){0, search->white.columns, TRUE, needs_curvature});
}

/* Starts afresh from the rows' directions and the densities. */
static void restart(Search *search)
{
    guess_scales(search);
    forget_secants(search, 0);
    ec_fit_clear(&search->fit);
    search->fit = evaluate(search, search->demixing, TRUE);
    search->curvature_age = 0;
    search->n_rounds++;
}

/* E[G''] E[y^2] - E[G' y]. It is zero for a Gaussian, by Stein's lemma. Where it is negative, the
 * density would push a source that is already apart back into the mix. */
static double stability(const EcFit *fit, gsize i)
{
    return EC_AT(fit->slopes, i, 0) * EC_AT(fit->variances, i, 0) - EC_AT(fit->gradient, i, i) - 1;
}

/* Gives each unstable source the other density. Its margin doubles, so that none changes for ever.
 */
static gboolean switch_densities(Search *search)
{
    gboolean switched = FALSE;

    if (search->density == EFFCODE_ICA_TOPOGRAPHIC || search->curvature_age > 0)
        return FALSE;
    for (gsize i = 0; i < search->white.rows; i++) {
        if (stability(&search->fit, i) < -search->margins[i]) {
            search->densities[i] = search->densities[i].tail > 0 ? FLAT : search->heavy;
            search->margins[i] *= 2;
            switched = TRUE;
        }
    }
    return switched;
}

/* Solves H x = v in place. For independent sources H couples only (i, j) with (j, i), in the block
 * [[curvature_ij, 1], [1, curvature_ji]], which is made positive as if their variances were equal.
 */
static void precondition(const EcFit *fit, double least, EffcodeMatrix64 v)
{
    for (gsize i = 0; i < v.rows; i++) {
        EC_AT(v, i, i) /= fmax(EC_AT(fit->curvature, i, i) + EC_AT(fit->gradient, i, i) + 1, 0.25);
        for (gsize j = 0; j < i; j++) {
            const double ratio = (EC_AT(fit->variances, i, 0) + NARROWEST) /
                                 (EC_AT(fit->variances, j, 0) + NARROWEST);
            double a = EC_AT(fit->curvature, i, j) * ratio, b = EC_AT(fit->curvature, j, i) / ratio;
            const double lift = fmax(least - (a + b - sqrt((a - b) * (a - b) + 4)) / 2, 0);
            a = (a + lift) / ratio;
            b = (b + lift) * ratio;

            const double ij = EC_AT(v, i, j), ji = EC_AT(v, j, i);
            EC_AT(v, i, j) = (b * ij - ji) / (a * b - 1);
            EC_AT(v, j, i) = (a * ji - ij) / (a * b - 1);
        }
    }
}

/* The two loops of L-BFGS. */
static EffcodeMatrix64 choose_direction(const Search *search)
{
    const EffcodeMatrix64 direction = effcode_matrix64_duplicate(search->fit.gradient);
    double shares[HISTORY], curvatures[HISTORY];

    for (gsize k = 0; k < search->n_secants; k++) {
        const Secant *secant = &search->secants[k];
        curvatures[k] = ec_inner(secant->step, secant->change);
        shares[k] = ec_inner(secant->step, direction) / curvatures[k];
        ec_add_scaled(direction, -shares[k], secant->change);
    }
    precondition(&search->fit, MIN_CURVATURE, direction);
    for (gsize k = search->n_secants; k-- > 0;) {
        const Secant *secant = &search->secants[k];
        ec_add_scaled(direction, shares[k] - ec_inner(secant->change, direction) / curvatures[k],
                      secant->step);
    }
    ec_scale(direction, -1);
    return direction;
}

/* Shortens a step so that it adds to no source more than that source's own size. */
static void limit_step(const EcFit *fit, EffcodeMatrix64 step)
{
    double longest = 0;

    for (gsize i = 0; i < step.rows; i++) {
        double added = 0;
        for (gsize j = 0; j < step.columns; j++)
            added += EC_AT(step, i, j) * EC_AT(step, i, j) * EC_AT(fit->variances, j, 0);
        longest = fmax(longest, sqrt(added / (EC_AT(fit->variances, i, 0) + NARROWEST)));
    }
    if (longest > 1)
        ec_scale(step, 1 / longest);
}

/* Takes the step if it lowers the loss. */
static gboolean try_step(Search *search, EffcodeMatrix64 step)
{
    g_auto(EffcodeMatrix64) moved = ec_product(step, search->demixing);
    ec_add_scaled(moved, 1, search->demixing);
    const gboolean renews =
        step.rows <= MANY_SOURCES || search->curvature_age + 1 == ROUNDS_PER_CURVATURE;
    EcFit fit = evaluate(search, moved, renews);

    search->n_rounds++;
    if (!(fit.loss < search->fit.loss)) {
        ec_fit_clear(&fit);
        return FALSE;
    }
    const Secant secant = {effcode_matrix64_duplicate(step),
                           effcode_matrix64_duplicate(fit.gradient)};
    ec_add_scaled(secant.change, -1, search->fit.gradient);
    remember_secant(search, secant);
    effcode_matrix64_copy(search->demixing, moved);
    search->curvature_age = renews ? 0 : search->curvature_age + 1;
    if (!renews) {
        effcode_matrix64_copy(fit.curvature, search->fit.curvature);
        effcode_matrix64_copy(fit.slopes, search->fit.slopes);
        effcode_matrix64_copy(fit.variances, search->fit.variances);
    }
    ec_fit_clear(&search->fit);
    search->fit = fit;
    return TRUE;
}

static gboolean search_line(Search *search, EffcodeMatrix64 step, guint max_rounds)
{
    limit_step(&search->fit, step);
    for (int halving = 0; halving <= MAX_HALVINGS && search->n_rounds < max_rounds; halving++) {
        if (try_step(search, step))
            return TRUE;
        ec_scale(step, 0.5);
    }
    return FALSE;
}

/* Returns whether it converged. Chance alone gives -gradient . step about n^2 / n_samples. */
static gboolean descend(Search *search, double tolerance, guint max_rounds)
{
    const double enough =
        pow(tolerance * (double)search->white.rows, 2) / (double)search->white.columns;

    restart(search);
    while (search->n_rounds < max_rounds && isfinite(search->fit.loss)) {
        if (switch_densities(search)) {
            restart(search);
            continue;
        }
        g_auto(EffcodeMatrix64) step = choose_direction(search);
        if (-ec_inner(search->fit.gradient, step) < enough)
            return TRUE;
        if (search_line(search, step, max_rounds))
            continue;
        if (search->n_secants == 0) /* floats cannot show a lower loss */
            return search->n_rounds < max_rounds;
        forget_secants(search, 0);
    }
    return FALSE;
}

/* One pass in batches, by preconditioned gradient descent with momentum. The rate falls evenly
 * from `rate` by `fall`. */
static void hurry_once(Search *search, const EcFit *shape, EffcodeMatrix64 velocity, double rate,
                       double fall)
{
    const gsize n_samples = search->white.columns, n_batches = MAX(n_samples / BATCH, 1);

    for (gsize b = 0; b < n_batches; b++) {
        const gsize first = b * BATCH;
        const EcScope batch = {first, .count = b + 1 < n_batches ? BATCH : n_samples - first};
        g_auto(EcFit) fit =
            ec_likelihood_evaluate(search->likelihood, search->demixing, search->densities, batch);
        if (!isfinite(fit.loss))
            continue;
        precondition(shape, QUICK_CURVATURE, fit.gradient);
        ec_scale(velocity, MOMENTUM);
        ec_add_scaled(velocity, (MOMENTUM - 1) * (rate - fall * (double)b / (double)n_batches),
                      fit.gradient);
        limit_step(shape, velocity);
        g_auto(EffcodeMatrix64) change = ec_product(velocity, search->demixing);
        ec_add_scaled(search->demixing, 1, change);
    }
}

/* The rate ends at zero, which takes the batches' noise out. A round that goes astray is undone,
 * and halves it. */
static void hurry(Search *search, guint n_rounds, double rate)
{
    const gsize n = search->white.rows, n_probes = MIN(search->white.columns, CURVATURE_SAMPLES);
    g_auto(EffcodeMatrix64) velocity = effcode_matrix64_new(n, n);
    g_auto(EcFit) shape = {0};

    guess_scales(search);
    g_auto(EffcodeMatrix64) sound = effcode_matrix64_duplicate(search->demixing);
    for (guint round = 0; round <= n_rounds; round++) {
        const EcScope probes = {round % (search->white.columns / n_probes) * n_probes, n_probes,
                                TRUE, round < n_rounds};
        EcFit fit =
            ec_likelihood_evaluate(search->likelihood, search->demixing, search->densities, probes);
        if (round == 0 || fit.loss < shape.loss + ASTRAY * (double)n) {
            effcode_matrix64_copy(sound, search->demixing);
            ec_fit_clear(&shape);
            shape = fit;
        } else {
            effcode_matrix64_copy(search->demixing, sound);
            ec_replace(&velocity, effcode_matrix64_new(n, n));
            ec_fit_clear(&fit);
            rate /= 2;
        }
        if (round < n_rounds && isfinite(shape.loss))
            hurry_once(search, &shape, velocity, rate * (n_rounds - round) / n_rounds,
                       rate / n_rounds);
    }
    search->n_rounds += n_rounds;
}

/* A narrow density has a false optimum wherever a mixture happens to be sparse. A broad one has
 * none, and leaves the next stage near the true one. */
static gboolean descend_in_stages(Search *search, const EffcodeIcaParams *params)
{
    static const float bowls[] = {0.3F, 0.01F, NARROWEST};
    const gsize last = G_N_ELEMENTS(bowls) - 1;
    gboolean converged = FALSE;

    if (params->quick_rounds > 0 && params->density != EFFCODE_ICA_STUDENT)
        hurry(search, MIN(params->quick_rounds, params->max_rounds),
              params->warm ? WARM_RATE : COLD_RATE);
    const gboolean has_stages = !params->warm && params->density == EFFCODE_ICA_STUDENT;
    for (gsize stage = has_stages ? 0 : last; stage <= last; stage++) {
        if (search->n_rounds >= params->max_rounds)
            return FALSE;
        search->heavy.bowl = bowls[stage];
        for (gsize i = 0; i < search->white.rows; i++) {
            if (search->densities[i].tail > 0)
                search->densities[i] = search->heavy;
        }
        converged = descend(search, params->tolerance * (stage == last ? 1 : EARLY_SLACK),
                            params->max_rounds);
    }
    return converged;
}

EffcodeIcaOutcome ec_ica_solve(const EffcodeIcaParams *params, EcWorkers *workers,
                               EffcodeMatrix white, EffcodeMatrix64 demixing, double *shapes)
{
    const gsize n = white.rows;
    g_return_val_if_fail(demixing.rows == n && demixing.columns == n, (EffcodeIcaOutcome){0});
    g_return_val_if_fail(params->degrees_of_freedom > 0, (EffcodeIcaOutcome){0});

    for (gsize i = 0; i < n && shapes != NULL; i++)
        shapes[i] = 0;
    if (n == 0 || white.columns == 0 || params->max_rounds == 0)
        return (EffcodeIcaOutcome){0};

    g_autoptr(EcLikelihood) likelihood = ec_likelihood_new(params, white, workers);
    g_autofree EcDensity *densities = g_new(EcDensity, n);
    g_autofree double *margins = g_new(double, n);
    Search search = {.density = params->density,
                     .white = white,
                     .likelihood = likelihood,
                     .heavy = {.tail = (float)params->degrees_of_freedom + 1},
                     .densities = densities,
                     .margins = margins,
                     .demixing = demixing};
    for (gsize i = 0; i < n; i++) {
        densities[i] = search.heavy;
        margins[i] = 1 / sqrt((double)white.columns);
    }

    const gboolean converged = descend_in_stages(&search, params);
    if (shapes != NULL && (search.curvature_age > 0 || search.fit.gradient.rows == 0)) {
        ec_fit_clear(&search.fit);
        search.fit = evaluate(&search, demixing, TRUE);
    }
    for (gsize i = 0; i < n && shapes != NULL && isfinite(search.fit.loss); i++)
        shapes[i] = densities[i].tail > 0 ? stability(&search.fit, i) : -stability(&search.fit, i);
    ec_normalise_rows(demixing);
    forget_secants(&search, 0);
    ec_fit_clear(&search.fit);
    return (EffcodeIcaOutcome){search.n_rounds, converged};
}

EffcodeIcaOutcome effcode_ica_solve(const EffcodeIcaParams *params, EffcodeMatrix white,
                                    EffcodeMatrix64 demixing, double *shapes)
{
    const EffcodeIcaParams chosen = params ? *params : effcode_ica_defaults();
    g_autoptr(EcWorkers) workers = ec_workers_new(chosen.n_threads);
    return ec_ica_solve(&chosen, workers, white, demixing, shapes);
}
