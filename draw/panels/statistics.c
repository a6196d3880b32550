/* The statistics of a scene. All is drawn from the feature's notes, any of which may be missing. */
#include "draw/panels/statistics.h"

#include <effcode/distribution.h>
#include <effcode/scene-stats.h>
#include <math.h>

#include "draw/image.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/readout.h"
#include "draw/theme.h"

#define PERIOD 0.2
#define DECADES 4.0 /* of a joint histogram, from its darkest colour to its lightest */
#define MOST_SERIES 8
#define N_FIT_POINTS 129

EffcodeMatrix ec_read_curve(const EffcodeFeature *feature, const char *key)
{
    g_autoptr(GVariant) note =
        feature->notes != NULL ? g_variant_lookup_value(feature->notes, key, G_VARIANT_TYPE("ad"))
                               : NULL;
    gsize n = 0;
    const double *numbers =
        note != NULL ? g_variant_get_fixed_array(note, &n, sizeof(double)) : NULL;
    if (n == 0)
        return (EffcodeMatrix){0};
    const EffcodeMatrix curve = effcode_matrix_new(1, n);
    for (gsize i = 0; i < n; i++)
        curve.data[i] = (float)numbers[i];
    return curve;
}

static gboolean has_note(const EffcodeFeature *feature, const char *key)
{
    return feature->notes != NULL && g_variant_lookup(feature->notes, key, "*", NULL);
}

static EcScale read_scale(const EffcodeFeature *feature, const char *key, const char *label)
{
    g_auto(EffcodeMatrix) ends = ec_read_curve(feature, key);
    return ends.columns == 2 ? (EcScale){ends.data[0], ends.data[1], .label = label}
                             : (EcScale){.label = label};
}

static EcSeries make_series(const char *label, guint colour, EcMark mark, EffcodeMatrix x,
                            EffcodeMatrix y)
{
    return (EcSeries){label,  ec_series_colour(colour),
                      mark,   x.data,
                      y.data, x.data != NULL ? MIN(x.columns, y.columns) : y.columns};
}

/* Single values */

static void draw_numbers(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    static const struct {
        const char *note, *label;
    } shown[] = {
        {"spectrum_exponent", "exponent"},          {"skewness", "skewness"},
        {"excess_kurtosis", "kurtosis − 3"},        {"shape", "shape"},
        {"entropy_bits", "entropy, bits"},          {"negentropy_bits", "negentropy"},
        {"neighbour_correlation", "neighbours' r"}, {"neighbour_information_bits", "shared bits"},
    };
    EcReadout readouts[G_N_ELEMENTS(shown)];
    for (gsize i = 0; i < G_N_ELEMENTS(shown); i++)
        readouts[i] =
            ec_readout(shown[i].label, ec_read_note(sight->feature, shown[i].note), 2, "");
    ec_draw_readouts(cr, box, readouts, G_N_ELEMENTS(shown));
}

/* Pictures are shown on a linear scale, and features, whose tails are what matters, on a log one.
 */
static void draw_distribution(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                              EcBox box)
{
    const EffcodeFeature *feature = sight->feature;
    const char *transfer = "";
    g_variant_lookup(feature->notes, "transfer", "&s", &transfer);
    const gboolean is_picture = has_note(feature, "local_contrast");
    g_autofree char *label = is_picture ? g_strconcat(transfer, " intensity", NULL) : NULL;
    g_auto(EffcodeMatrix) densities = ec_read_curve(feature, "histogram");
    EcPlot plot = {
        .x = read_scale(feature, "histogram_range", is_picture ? label : feature->source)};

    const double deviation = ec_read_note(feature, "deviation");
    const EffcodeGeneralisedGaussian fits[] = {
        {ec_read_note(feature, "mean"), G_SQRT2 * deviation, 2},
        {ec_read_note(feature, "median"), ec_read_note(feature, "scale"),
         ec_read_note(feature, "shape")}};
    float curves[2][N_FIT_POINTS], peak = 0;
    for (gsize i = 0; i < 2 * N_FIT_POINTS; i++) {
        const double share = (double)(i % N_FIT_POINTS) / (N_FIT_POINTS - 1);
        curves[i / N_FIT_POINTS][i % N_FIT_POINTS] = (float)effcode_generalised_gaussian_density(
            fits[i / N_FIT_POINTS], plot.x.low + share * (plot.x.high - plot.x.low));
    }
    for (gsize i = 0; i < densities.columns; i++)
        peak = fmaxf(peak, densities.data[i]);
    plot.y = is_picture ? (EcScale){0, 1.15 * peak, .label = "density"}
                        : (EcScale){peak * 1e-5, 2 * peak, .log = TRUE, .label = "density"};
    const EcSeries series[] = {
        make_series(NULL, 0, EC_MARK_BARS, (EffcodeMatrix){0}, densities),
        {"Gaussian", ec_series_colour(2), EC_MARK_DASHES, NULL, curves[0], N_FIT_POINTS},
        {"generalised", ec_series_colour(1), EC_MARK_LINE, NULL, curves[1], N_FIT_POINTS},
    };
    ec_draw_plot(cr, box, plot, series, G_N_ELEMENTS(series));
}

static void draw_contrast(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                          EcBox box)
{
    g_auto(EffcodeMatrix) densities = ec_read_curve(sight->feature, "contrast_histogram");
    const EcSeries series = make_series(NULL, 0, EC_MARK_BARS, (EffcodeMatrix){0}, densities);
    ec_draw_plot(cr, box,
                 (EcPlot){read_scale(sight->feature, "contrast_range", "(I − mean) / mean"),
                          {1e-3, 30, .log = TRUE, .label = "density"}},
                 &series, 1);
}

static void draw_marginals(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                           EcBox box)
{
    g_auto(EffcodeMatrix) entropies = ec_read_curve(sight->feature, "marginal_entropy_bits");
    g_auto(EffcodeMatrix) all = ec_read_curve(sight->feature, "marginal_histograms");
    const guint n = MIN(entropies.columns, MOST_SERIES);
    EcSeries series[MOST_SERIES] = {0};
    for (guint c = 0; c < n; c++) {
        const gsize n_bins = all.columns / entropies.columns;
        series[c] = make_series(NULL, c, EC_MARK_LINE, (EffcodeMatrix){0},
                                effcode_matrix_columns(all, c * n_bins, n_bins));
    }
    ec_draw_plot(cr, box,
                 (EcPlot){read_scale(sight->feature, "marginal_range", "deviations"),
                          {1e-4, 5, .log = TRUE, .label = "density"}},
                 series, n);
}

/* Correlations */

void ec_draw_spectra(cairo_t *cr, EcBox box, const EffcodeFeature *const *statistics,
                     const char *const *labels, guint count)
{
    EffcodeMatrix curves[MOST_SERIES][2];
    EcSeries series[2 * MOST_SERIES] = {0};
    float lines[MOST_SERIES][2][2] = {0};
    char words[MOST_SERIES][64];
    count = MIN(count, MOST_SERIES);
    for (guint i = 0; i < count; i++) {
        const double exponent = ec_read_note(statistics[i], "spectrum_exponent");
        g_auto(EffcodeMatrix) fitted = ec_read_curve(statistics[i], "spectrum_fitted");
        for (gsize end = 0; end < 2 && fitted.columns == 2; end++) {
            lines[i][0][end] = fitted.data[end];
            lines[i][1][end] = (float)(ec_read_note(statistics[i], "spectrum_gain") *
                                       pow(fitted.data[end], -exponent));
        }
        g_snprintf(words[i], sizeof words[i], "%s %s", labels[i],
                   ec_readout(NULL, exponent, 2, "").value);
        curves[i][0] = ec_read_curve(statistics[i], "spectrum_frequency");
        curves[i][1] = ec_read_curve(statistics[i], "spectrum_power");
        series[2 * i] =
            (EcSeries){words[i], ec_series_colour(i), EC_MARK_LINE, lines[i][0], lines[i][1], 2};
        series[2 * i + 1] = make_series(NULL, i, EC_MARK_DOTS, curves[i][0], curves[i][1]);
    }
    ec_draw_plot(cr, box,
                 (EcPlot){{0.004, 0.6, .log = TRUE, .label = "cycles a pixel"},
                          {.log = TRUE, .label = "power"}},
                 series, 2 * count);
    for (guint i = 0; i < 2 * count; i++)
        effcode_matrix_clear(&curves[i / 2][i % 2]);
}

static void draw_spectrum(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                          EcBox box)
{
    ec_draw_spectra(cr, box, &sight->feature, (const char *const[]){"exponent"}, 1);
}

static void draw_autocorrelation(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                                 EcBox box)
{
    g_auto(EffcodeMatrix) lags = ec_read_curve(sight->feature, "autocorrelation_lag");
    g_auto(EffcodeMatrix) across = ec_read_curve(sight->feature, "autocorrelation_across");
    g_auto(EffcodeMatrix) down = ec_read_curve(sight->feature, "autocorrelation_down");
    const EcSeries series[] = {make_series("across", 0, EC_MARK_LINE, lags, across),
                               make_series("down", 1, EC_MARK_LINE, lags, down)};
    ec_draw_plot(cr, box, (EcPlot){{0, 64, .label = "lag"}, {-0.25, 1.02, .label = NULL}}, series,
                 2);
}

void ec_draw_spacetime(cairo_t *cr, EcBox box, const EffcodeFeature *statistics)
{
    static const guint shown[] = {0, 2, 4, 8};
    static const char *const labels[] = {"still", "1/8", "1/4", "1/2"};
    g_auto(EffcodeMatrix) frequencies = ec_read_curve(statistics, "spacetime_frequency");
    g_auto(EffcodeMatrix) powers = ec_read_curve(statistics, "spacetime_power");
    const gsize n_bands = frequencies.columns, n_rates = powers.columns / MAX(n_bands, 1);
    if (n_bands == 0 || n_rates <= shown[G_N_ELEMENTS(shown) - 1])
        return;
    g_auto(EffcodeMatrix) by_rate = effcode_matrix_new(n_rates, n_bands);
    effcode_matrix_transpose(by_rate, (EffcodeMatrix){powers.data, n_bands, n_rates, n_rates});
    EcSeries series[G_N_ELEMENTS(shown)];
    for (guint i = 0; i < G_N_ELEMENTS(shown); i++)
        series[i] = make_series(labels[i], i, EC_MARK_LINE, frequencies,
                                effcode_matrix_rows(by_rate, shown[i], 1));
    ec_draw_plot(
        cr, box,
        (EcPlot){{.log = TRUE, .label = "cycles a pixel"}, {.log = TRUE, .label = "power"}}, series,
        G_N_ELEMENTS(shown));
}

static void draw_spacetime(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                           EcBox box)
{
    ec_draw_spacetime(cr, box, sight->feature);
}

/* Each axis as the colours along it, from mid-grey both ways. */
static void draw_colours(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    enum {
        STEPS = 9
    };
    g_auto(EffcodeMatrix) axes = ec_read_curve(sight->feature, "colour_axes");
    g_auto(EffcodeMatrix) shares = ec_read_curve(sight->feature, "colour_shares");
    for (guint i = 0; i < 3 && axes.columns == 9 && shares.columns == 3; i++) {
        EcBox line = ec_box_cell(ec_box_inset(box, 12, 12), 3, 1, 8, i);
        float colours[3 * STEPS];
        for (guint k = 0; k < 3 * STEPS; k++)
            colours[k] = axes.data[3 * i + k % 3] * (floorf((float)k / 3) / (STEPS - 1) * 2 - 1);
        ec_draw_text(cr, ec_box_cut_left(&line, 72), EC_ALIGN_LEFT, ec_theme.heading,
                     ec_readout(NULL, 100 * shares.data[i], 1, "%").value);
        ec_draw_colour_image(cr, line, (EffcodeMatrix){colours, 1, 3 * STEPS, 3 * STEPS}, -0.8F,
                             0.8F);
    }
}

/* Neighbours */

void ec_draw_joint(cairo_t *cr, EcBox box, EffcodeMatrix shares, EcScale scale, gboolean by_columns)
{
    const gsize n = shares.rows;
    g_auto(EffcodeMatrix) shown = effcode_matrix_new(n, n);
    g_autofree float *peaks = g_new0(float, n);
    for (gsize i = 0; i < n * n; i++) {
        float *peak = &peaks[by_columns ? i % n : 0];
        *peak = fmaxf(*peak, effcode_matrix_row(shares, i / n)[i % n]);
    }
    for (gsize i = 0; i < n * n; i++) {
        const float share =
            effcode_matrix_row(shares, i / n)[i % n] / peaks[by_columns ? i % n : 0];
        const float level = by_columns ? sqrtf(share) : 1 + log10f(share) / (float)DECADES;
        effcode_matrix_row(shown, n - 1 - i / n)[i % n] = fmaxf(level, 0);
    }
    const EcColourMap map = ec_colour_map_heat(0, 1);
    const EcPlot plot = {scale, {scale.low, scale.high, .label = NULL}};
    ec_draw_image(cr, ec_draw_plot(cr, ec_box_fit(box, 1), plot, NULL, 0), shown, &map);
}

static void draw_pairs(cairo_t *cr, EcBox box, const EffcodeFeature *feature, const char *key,
                       gboolean by_columns)
{
    g_auto(EffcodeMatrix) shares = ec_read_curve(feature, key);
    const gsize n = (gsize)sqrt((double)shares.columns);
    if (n > 0)
        ec_draw_joint(cr, box, (EffcodeMatrix){shares.data, n, n, n},
                      read_scale(feature, "joint_range", "deviations"), by_columns);
}

static void draw_joint(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    draw_pairs(cr, box, sight->feature, "joint_histogram", FALSE);
}

static void draw_bow_tie(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    draw_pairs(cr, box, sight->feature, "conditional_histogram", TRUE);
}

/* The panels. Each suits the statistics that have its note. */

#define PANEL(id, view, heading, words, note, shape, place)                                        \
    static gboolean suits_##id(const EffcodeFeature *feature)                                      \
    {                                                                                              \
        return has_note(feature, note);                                                            \
    }                                                                                              \
    const EcPanel ec_statistics_##id##_panel = {.name = (view),                                    \
                                                .title = (heading),                                \
                                                .caption = (words),                                \
                                                .feature = EFFCODE_STATISTICS,                     \
                                                .suits = suits_##id,                               \
                                                .aspect = (shape),                                 \
                                                .rank = (place),                                   \
                                                .period = PERIOD,                                  \
                                                .draw = draw_##id}

PANEL(numbers, "statistics", "Statistics", NULL, "skewness", 1.3, 2);
PANEL(distribution, "distribution", "Distribution", NULL, "histogram", 1.4, 1);
PANEL(contrast, "contrast", "Local contrast", NULL, "contrast_histogram", 1.4, 4);
PANEL(marginals, "marginals", "Marginals", "of the first channels", "marginal_histograms", 1.4, 3);
PANEL(spectrum, "spectrum", "Power spectrum", NULL, "spectrum_power", 1.4, 1);
PANEL(autocorrelation, "autocorrelation", "Autocorrelation", NULL, "autocorrelation_lag", 1.4, 4);
PANEL(spacetime, "spacetime", "Space-time spectrum", "by cycles a frame", "spacetime_power", 1.4,
      3);
PANEL(colours, "colours", "Principal colours", "and their shares", "colour_axes", 1.4, 4);
PANEL(joint, "joint", "Neighbours", "their joint density", "joint_histogram", 1, 3);
PANEL(bow_tie, "bow-tie", "Bow tie", "a neighbour, given the value", "conditional_histogram", 1, 2);

gboolean ec_draw_statistics(EcPage *page, cairo_t *cr, gconstpointer statistics,
                            G_GNUC_UNUSED GError **error)
{
    const EcSight sight = {.feature = statistics};
    for (const EcPanel *const *panel = ec_panels; *panel != NULL; panel++) {
        if (g_strcmp0((*panel)->feature, EFFCODE_STATISTICS) == 0 && (*panel)->suits(statistics))
            (*panel)->draw(NULL, &sight, cr,
                           ec_page_add(page, (*panel)->title, (*panel)->caption, 1.0 / 3, 300));
    }
    return TRUE;
}
