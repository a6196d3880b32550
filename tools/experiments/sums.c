/* The central limit: sums of pixels that are drawn independently, and of Cauchy variables. */
#include <effcode/distribution.h>
#include <effcode/random.h>
#include <math.h>

#include "draw/plot.h"
#include "draw/theme.h"
#include "experiments/table.h"

#define N_SUMS 200000
#define N_COUNTS 6 /* of terms: 1, 2, 4 and so on */
#define SHOWN 2    /* the count whose histogram is drawn */
#define N_LEVELS 4096
#define N_BINS 48
#define REACH 6.0
#define QUARTILE 0.67449 /* of a Gaussian, in deviations; that of Cauchy's is 1 */

typedef enum {
    MEASURED,
    GAUSSIAN,
    EDGEWORTH,
    N_CURVES
} Curve;

/* The standardised sums of one number of terms. */
typedef struct {
    float densities[N_CURVES][N_BINS];
    /* The share of the probability that each curve misplaces: the total variation distance. */
    float misplaced[N_CURVES];
    EffcodeMoments moments;
} Outcome;

/* The pixels, or without `cumulative` Cauchy's distribution. */
typedef struct {
    const double *cumulative;
    EffcodeMoments moments;
} Terms;

static Outcome judge(EffcodeMatrix sums, double skewness, double kurtosis)
{
    Outcome outcome = {0};
    g_auto(EffcodeHistogram) histogram = effcode_histogram_new(-REACH, REACH, N_BINS);
    effcode_histogram_feed(&histogram, sums, 1);
    effcode_moments_feed(&outcome.moments, sums.data, sums.columns);
    const double width = 2 * REACH / N_BINS;
    double outside = 1;
    for (gsize bin = 0; bin < N_BINS; bin++) {
        const double z = effcode_histogram_get_centre(&histogram, bin);
        const double densities[N_CURVES] = {effcode_histogram_get_density(&histogram, bin),
                                            effcode_edgeworth_density(z, 0, 0),
                                            effcode_edgeworth_density(z, skewness, kurtosis)};
        for (Curve curve = MEASURED; curve < N_CURVES; curve++) {
            outcome.densities[curve][bin] = (float)densities[curve];
            outcome.misplaced[curve] +=
                (float)(fabs(densities[curve] - densities[MEASURED]) * width / 2);
        }
        outside -= densities[MEASURED] * width;
    }
    for (Curve curve = GAUSSIAN; curve < N_CURVES; curve++)
        outcome.misplaced[curve] += (float)outside / 2;
    return outcome;
}

static double draw_term(const Terms *terms, GRand *rand)
{
    if (terms->cumulative == NULL)
        return effcode_random_cauchy(rand);
    return effcode_random_inverse_cdf(rand, terms->cumulative, N_LEVELS) / N_LEVELS -
           terms->moments.mean;
}

/* Sums of pixels are brought to unit variance, and Cauchy's, which have none, to the quartiles of a
 * Gaussian. */
static void add_up(const Terms *terms, GRand *rand, Outcome outcomes[N_COUNTS])
{
    const gboolean has_pixels = terms->cumulative != NULL;
    g_auto(EffcodeMatrix) sums = effcode_matrix_new(N_COUNTS, N_SUMS);
    for (gsize i = 0; i < N_SUMS; i++) {
        double sum = 0;
        for (guint k = 0, n = 0; k < N_COUNTS; k++) {
            for (; n < 1U << k; n++)
                sum += draw_term(terms, rand);
            effcode_matrix_row(sums, k)[i] =
                (float)(sum / (has_pixels ? sqrt(n * terms->moments.central[2]) : n / QUARTILE));
        }
    }
    for (guint k = 0; k < N_COUNTS; k++)
        outcomes[k] = judge(effcode_matrix_rows(sums, k, 1),
                            effcode_moments_get_skewness(&terms->moments) / sqrt(1U << k),
                            effcode_moments_get_excess_kurtosis(&terms->moments) / (1U << k));
}

static void show_densities(const Lab *lab, EcBox box, const Outcome *outcome, guint n_curves)
{
    float centres[N_BINS];
    for (gsize bin = 0; bin < N_BINS; bin++)
        centres[bin] = (float)(REACH * (((double)bin + 0.5) * 2 / N_BINS - 1));
    const float(*curves)[N_BINS] = outcome->densities;
    const EcSeries series[] = {
        {NULL, ec_series_colour(0), EC_MARK_BARS, centres, curves[MEASURED], N_BINS},
        {"Gaussian", ec_series_colour(2), EC_MARK_DASHES, centres, curves[GAUSSIAN], N_BINS},
        {"Edgeworth", ec_series_colour(1), EC_MARK_LINE, centres, curves[EDGEWORTH], N_BINS},
    };
    ec_draw_plot(lab->cr, box,
                 (EcPlot){{-REACH, REACH, .label = "standardised sum"}, {.label = "density"}},
                 series, n_curves);
}

static void show_approach(const Lab *lab, const Outcome *pixels, const Outcome *cauchy)
{
    float counts[N_COUNTS], misplaced[3][N_COUNTS];
    for (guint k = 0; k < N_COUNTS; k++) {
        counts[k] = (float)(1U << k);
        misplaced[0][k] = cauchy[k].misplaced[GAUSSIAN];
        misplaced[1][k] = pixels[k].misplaced[GAUSSIAN];
        misplaced[2][k] = pixels[k].misplaced[EDGEWORTH];
    }
    const EcSeries series[] = {
        {"Cauchy", ec_series_colour(3), EC_MARK_LINE, counts, misplaced[0], N_COUNTS},
        {"pixels", ec_series_colour(2), EC_MARK_DASHES, counts, misplaced[1], N_COUNTS},
        {"by Edgeworth", ec_series_colour(1), EC_MARK_LINE, counts, misplaced[2], N_COUNTS},
    };
    ec_draw_plot(lab->cr, lab_add_section(lab, "Misplaced", "by a Gaussian, or the series"),
                 (EcPlot){{.log = TRUE, .label = "terms"}, {0.002, 1, .log = TRUE}}, series, 3);
}

static void note_outcomes(const Lab *lab, const Terms *terms, const Outcome *pixels,
                          const Outcome *cauchy)
{
    const guint n = 1U << SHOWN, last = N_COUNTS - 1;
    lab_note(lab, "skewness_of_4", effcode_moments_get_skewness(&pixels[SHOWN].moments));
    lab_note(lab, "skewness_of_4_predicted",
             effcode_moments_get_skewness(&terms->moments) / sqrt(n));
    lab_note(lab, "kurtosis_of_4", effcode_moments_get_excess_kurtosis(&pixels[SHOWN].moments));
    lab_note(lab, "kurtosis_of_4_predicted",
             effcode_moments_get_excess_kurtosis(&terms->moments) / n);
    lab_note(lab, "gaussian_misplaces_of_4", pixels[SHOWN].misplaced[GAUSSIAN]);
    lab_note(lab, "edgeworth_misplaces_of_4", pixels[SHOWN].misplaced[EDGEWORTH]);
    lab_note(lab, "gaussian_misplaces_of_32", pixels[last].misplaced[GAUSSIAN]);
    lab_note(lab, "edgeworth_misplaces_of_32", pixels[last].misplaced[EDGEWORTH]);
    lab_note(lab, "gaussian_misplaces_of_1_cauchy", cauchy[0].misplaced[GAUSSIAN]);
    lab_note(lab, "gaussian_misplaces_of_32_cauchy", cauchy[last].misplaced[GAUSSIAN]);
}

static gboolean run(const Lab *lab, G_GNUC_UNUSED GError **error)
{
    g_auto(EffcodeHistogram) levels = effcode_histogram_new(0, 1 + 1e-6, N_LEVELS);
    for (guint i = 0; i < lab->frames->len; i++) {
        g_autoptr(EffcodeFeature) image = lab_read_image(lab->frames, i);
        effcode_histogram_feed(&levels, effcode_feature_as_image(image), 1);
    }
    Terms terms = {.cumulative = levels.weights};
    for (gsize bin = 0; bin < N_LEVELS; bin++) {
        /* Draws are even within a bin. */
        const EffcodeMoments own = {levels.weights[bin],
                                    ((double)bin + 0.5) / N_LEVELS,
                                    {[2] = 1.0 / 12 / N_LEVELS / N_LEVELS}};
        effcode_moments_merge(&terms.moments, &own);
        levels.weights[bin] = terms.moments.weight;
    }

    g_autoptr(GRand) rand = g_rand_new_with_seed(lab->settings.seed);
    Outcome pixels[N_COUNTS], cauchy[N_COUNTS];
    add_up(&terms, rand, pixels);
    add_up(&(Terms){0}, rand, cauchy);
    note_outcomes(lab, &terms, pixels, cauchy);
    show_densities(lab, lab_add_section(lab, "Pixels", "sums of %u", 1U << SHOWN), &pixels[SHOWN],
                   N_CURVES);
    show_densities(lab,
                   lab_add_section(lab, "Cauchy variables", "sums of %u", 1U << (N_COUNTS - 1)),
                   &cauchy[N_COUNTS - 1], EDGEWORTH);
    show_approach(lab, pixels, cauchy);
    return TRUE;
}

const Experiment sums_experiment = {
    "sums",
    "The central limit",
    "Sums of pixels approach a Gaussian as the Edgeworth series says. Sums of Cauchy variables do "
    "not.",
    EFFCODE_TRANSFER_LINEAR,
    1,
    run,
};
