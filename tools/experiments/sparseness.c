/* Field: the bandwidths at which Gabor responses are sparsest. And Baddeley: how much of a filter's
 * kurtosis is only the rise and fall of contrast. */
#include <complex.h>
#include <effcode/distribution.h>
#include <effcode/gabor.h>
#include <effcode/image.h>
#include <effcode/projection.h>
#include <effcode/random.h>
#include <effcode/video-whitener.h>
#include <math.h>

#include "draw/plot.h"
#include "draw/theme.h"
#include "experiments/table.h"

#define N_IMAGES 12
#define FREQUENCY 0.2
#define SIZE 63   /* holds the envelopes of all but the narrowest orientation bands */
#define SPACING 5 /* pixels between the places of a filter */
#define N_ANGLES 4
#define N_OCTAVES 8
#define N_SPREADS 8
#define N_GABORS ((gsize)N_OCTAVES * N_SPREADS * N_ANGLES)

#define N_RANDOM 8
#define RANDOM_SIZE 9
#define N_BINS 61
#define REACH 8

static const float octaves[N_OCTAVES] = {0.35F, 0.5F, 0.7F, 1, 1.4F, 2, 2.8F, 4};
static const float degrees[N_SPREADS] = {5, 10, 15, 22, 32, 45, 65, 90};

/* Bandwidths */

/* The gain of Field's log-Gabor, which is Gaussian in angle and in the logarithm of frequency. A
 * plain Gabor of over two octaves reaches down to zero, and so lacks the band that it claims. */
static double get_gain(EffcodeGabor gabor, double x, double y)
{
    const double along = 2 * log2(hypot(x, y) / gabor.frequency) / gabor.octaves;
    const double across = 2 * remainder(atan2(y, x) - gabor.angle, G_PI) / gabor.spread;
    return exp2(-along * along - across * across);
}

/* The even filter: the inverse Fourier transform of that gain, along rows and then down. */
static void fill_log_gabor(float *taps, EffcodeGabor gabor)
{
    const int half = SIZE / 2;
    double complex turns[SIZE];
    for (int i = 0; i < SIZE; i++)
        turns[i] = cexp(2 * G_PI * I * i / SIZE) / SIZE;
    for (int v = -half; v <= half; v++) {
        double complex line[SIZE] = {0};
        for (int u = -half; u <= half; u++) {
            const double gain = get_gain(gabor, (double)u / SIZE, (double)v / SIZE);
            for (int x = 0; x < SIZE; x++)
                line[x] += gain * turns[(u + SIZE) * (x - half + SIZE) % SIZE];
        }
        for (int i = 0; i < SIZE * SIZE; i++)
            taps[i] +=
                (float)creal(line[i % SIZE] * turns[(v + SIZE) * (i / SIZE - half + SIZE) % SIZE]);
    }
}

static EffcodeProjection make_gabors(void)
{
    const EffcodeProjection bank = effcode_projection_new(N_GABORS, (gsize)SIZE * SIZE, 1);
    for (gsize k = 0; k < N_GABORS; k++)
        fill_log_gabor(effcode_matrix_row(bank.filters, k),
                       (EffcodeGabor){FREQUENCY, G_PI * (double)(k % N_ANGLES) / N_ANGLES,
                                      octaves[k / N_ANGLES / N_SPREADS],
                                      degrees[k / N_ANGLES % N_SPREADS] * G_PI / 180});
    return bank;
}

/* `moments` is [N_OCTAVES * N_SPREADS]: the angles count together, as the cells of one code. */
static void measure_gabors(EffcodeMoments *moments, const EffcodeProjection *bank,
                           EffcodeMatrix image)
{
    const gsize n = (image.columns - SIZE) / SPACING + 1;
    g_auto(EffcodeMatrix) patches = effcode_matrix_new(n, (gsize)SIZE * SIZE);
    g_auto(EffcodeMatrix) responses = effcode_matrix_new(n, N_GABORS);
    g_auto(EffcodeMatrix) by_filter = effcode_matrix_new(N_GABORS, n);
    for (gsize y = 0; y + SIZE <= image.rows; y += SPACING) {
        const EffcodeMatrix band = effcode_matrix_rows(image, y, SIZE);
        for (gsize i = 0; i < n; i++)
            effcode_matrix_copy((EffcodeMatrix){effcode_matrix_row(patches, i), SIZE, SIZE, SIZE},
                                effcode_matrix_columns(band, i * SPACING, SIZE));
        effcode_projection_apply(bank, responses, patches);
        effcode_matrix_transpose(by_filter, responses);
        for (gsize k = 0; k < N_GABORS; k++)
            effcode_moments_feed(&moments[k / N_ANGLES], effcode_matrix_row(by_filter, k), n);
    }
}

static void plot_sweep(const Lab *lab, EcBox box, const char *unit, const float *x, const float *y,
                       gsize count)
{
    const EcSeries series[] = {{NULL, ec_series_colour(0), EC_MARK_LINE, x, y, count},
                               {NULL, ec_series_colour(0), EC_MARK_DOTS, x, y, count}};
    ec_draw_plot(lab->cr, box, (EcPlot){{.label = unit}, {.label = "excess kurtosis"}}, series, 2);
}

/* The mean over the pictures is geometric, so that no one of them decides. */
static void sweep_bandwidths(const Lab *lab, const GPtrArray *frames)
{
    g_auto(EffcodeProjection) bank = make_gabors();
    double logs[N_OCTAVES * N_SPREADS] = {0}, n_images = 0;
    for (guint i = 0; i < frames->len; i++) {
        g_autoptr(EffcodeFeature) image = lab_read_image(frames, i);
        EffcodeMoments moments[N_OCTAVES * N_SPREADS] = {0};
        measure_gabors(moments, &bank, effcode_feature_as_image(image));
        if (moments[0].central[2] < 1e-12)
            continue;
        for (gsize k = 0; k < G_N_ELEMENTS(logs); k++)
            logs[k] += log(effcode_moments_get_excess_kurtosis(&moments[k]) + 3);
        n_images++;
    }
    gsize best = 0;
    for (gsize k = 0; k < G_N_ELEMENTS(logs); k++)
        best = logs[k] > logs[best] ? k : best;
    const gsize width = best / N_SPREADS, spread = best % N_SPREADS;
    float by_octaves[N_OCTAVES], by_spread[N_SPREADS];
    for (gsize k = 0; k < N_OCTAVES; k++)
        by_octaves[k] = (float)exp(logs[k * N_SPREADS + spread] / n_images) - 3;
    for (gsize k = 0; k < N_SPREADS; k++)
        by_spread[k] = (float)exp(logs[width * N_SPREADS + k] / n_images) - 3;

    lab_note(lab, "best_octaves", octaves[width]);
    lab_note(lab, "best_degrees", degrees[spread]);
    lab_note(lab, "kurtosis_at_best", by_octaves[width]);
    lab_note(lab, "kurtosis_at_fewest_octaves", by_octaves[0]);
    lab_note(lab, "kurtosis_at_most_octaves", by_octaves[N_OCTAVES - 1]);
    lab_note(lab, "kurtosis_at_fewest_degrees", by_spread[0]);
    lab_note(lab, "kurtosis_at_most_degrees", by_spread[N_SPREADS - 1]);
    plot_sweep(lab, lab_add_section(lab, "Frequency bandwidth", "at %g°", degrees[spread]),
               "octaves", octaves, by_octaves, N_OCTAVES);
    plot_sweep(lab, lab_add_section(lab, "Orientation bandwidth", "at %g octaves", octaves[width]),
               "degrees", degrees, by_spread, N_SPREADS);
}

/* Contrast */

/* Each picture's responses get unit variance, so that mixing dull and vivid ones adds nothing. */
static void add_responses(EffcodeDistribution *pool, EffcodeMatrix image, EffcodeMatrix filter)
{
    const gsize rows = image.rows - filter.rows + 1, columns = image.columns - filter.columns + 1;
    g_autofree float *values = g_new(float, rows *columns);
    EffcodeMoments moments = {0};
    effcode_correlate((EffcodeMatrix){values, rows, columns, columns}, image, filter);
    effcode_moments_feed(&moments, values, rows * columns);
    if (moments.central[2] < 1e-10)
        return;
    const EffcodeTerm scaled = {values, (float)(1 / sqrt(moments.central[2]))};
    effcode_add_terms(values, &scaled, 1, rows * columns);
    effcode_distribution_feed(pool, values, rows * columns);
}

/* Fills `densities`, [N_BINS], with those of random filters. */
static gboolean study_contrast(const Lab *lab, gboolean normalize, float *densities, GError **error)
{
    EffcodeVideoWhitenerParams whitener = effcode_video_whitener_defaults();
    whitener.temporal = FALSE;
    whitener.normalize = normalize;
    g_autoptr(GPtrArray) frames = lab_copy_frames(lab, N_IMAGES);
    if (!lab_filter(lab, frames, &whitener.layer, error))
        return FALSE;

    g_autoptr(GRand) rand = g_rand_new_with_seed(lab->settings.seed);
    g_autoptr(EffcodeDistribution) random = effcode_distribution_new();
    g_autoptr(EffcodeDistribution) tuned = effcode_distribution_new();
    float taps[RANDOM_SIZE * RANDOM_SIZE];
    const EffcodeMatrix filter = {taps, RANDOM_SIZE, RANDOM_SIZE, RANDOM_SIZE};
    for (guint i = 0; i < N_RANDOM * frames->len; i++) {
        const EffcodeMatrix image = effcode_feature_as_image(
            effcode_frame_find(frames->pdata[i / N_RANDOM], EFFCODE_WHITENED));
        effcode_random_fill_normal(rand, taps, G_N_ELEMENTS(taps));
        add_responses(random, image, filter);
        effcode_gabor_fill((EffcodeGabor){FREQUENCY, G_PI * i / N_RANDOM, 1.4, G_PI_4}, 0, filter);
        add_responses(tuned, image, filter);
    }
    lab_note(lab, normalize ? "random_kurtosis_normalised" : "random_kurtosis",
             effcode_moments_get_excess_kurtosis(effcode_distribution_get_moments(random)));
    lab_note(lab, normalize ? "gabor_kurtosis_normalised" : "gabor_kurtosis",
             effcode_moments_get_excess_kurtosis(effcode_distribution_get_moments(tuned)));
    g_auto(EffcodeHistogram) histogram =
        effcode_distribution_get_histogram(random, -REACH, REACH, N_BINS);
    for (gsize bin = 0; bin < N_BINS; bin++)
        densities[bin] = (float)effcode_histogram_get_density(&histogram, bin);
    return TRUE;
}

static gboolean run(const Lab *lab, GError **error)
{
    g_autoptr(GPtrArray) frames = lab_copy_frames(lab, N_IMAGES);
    sweep_bandwidths(lab, frames);

    float densities[3][N_BINS];
    if (!study_contrast(lab, FALSE, densities[0], error) ||
        !study_contrast(lab, TRUE, densities[1], error))
        return FALSE;
    for (gsize bin = 0; bin < N_BINS; bin++)
        densities[2][bin] =
            (float)effcode_edgeworth_density(REACH * ((2 * (double)bin + 1) / N_BINS - 1), 0, 0);
    const EcSeries series[] = {
        {"whitened", ec_series_colour(0), EC_MARK_LINE, .y = densities[0], .count = N_BINS},
        {"normalised", ec_series_colour(1), EC_MARK_LINE, .y = densities[1], .count = N_BINS},
        {"Gaussian", ec_series_colour(2), EC_MARK_DASHES, .y = densities[2], .count = N_BINS},
    };
    const double edge = REACH * (1 - 1.0 / N_BINS);
    ec_draw_plot(lab->cr, lab_add_section(lab, "Random filters", "and contrast"),
                 (EcPlot){{-edge, edge, .label = "deviations"}, {1e-5, 10, .log = TRUE}}, series,
                 3);
    return TRUE;
}

const Experiment sparseness_experiment = {
    "sparseness",
    "What makes responses sparse",
    "Gabor responses are sparsest at a middling bandwidth. Contrast normalisation takes away much "
    "of "
    "a random filter's kurtosis.",
    EFFCODE_TRANSFER_LOG,
    64,
    run,
};
