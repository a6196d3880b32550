/* Probes of single values: their distribution, their contrast, and each channel's. */
#include <effcode/distribution.h>
#include <math.h>

#include "core/pages.h"
#include "kernels/signal.h"
#include "kernels/tally.h"
#include "scene/light.h"
#include "scene/probe.h"
#include "stats/binning.h"

/* Fills [n_bins] with densities. */
static void read_densities(double *to, const EffcodeHistogram *histogram)
{
    for (gsize bin = 0; bin < histogram->n_bins; bin++)
        to[bin] = effcode_histogram_get_density(histogram, bin);
}

/* The distribution */

#define N_SHOWN_BINS 128
#define UNSHOWN 2e-4    /* the share of a feature's values beyond each end of its histogram */
#define MOST_SPIKE 0.01 /* the share at one value, past which there is no density to speak of */
#define N_LEVELS 256
#define HEADROOM 32            /* levels below black and above white, which video may hold */
#define MOST_VALUES (1U << 20) /* that are all read in a live frame */

typedef struct {
    EffcodeDistribution *distribution;
    EffcodeHistogram levels; /* of a picture's luma in 8 bits */
} Marginal;

static void open_marginal(gpointer state)
{
    *(Marginal *)state =
        (Marginal){effcode_distribution_new(),
                   effcode_histogram_new((-HEADROOM - 0.5) / 255, (255 + HEADROOM + 0.5) / 255,
                                         N_LEVELS + 2 * HEADROOM)};
}

static void close_marginal(gpointer state)
{
    Marginal *self = state;
    effcode_distribution_free(self->distribution);
    effcode_histogram_clear(&self->levels);
}

/* Whether each pixel's value follows from one stored byte. Counting those is four times as fast. */
static gboolean has_few_values(const EcSubject *subject)
{
    const EffcodeColours colours = subject->picture.colours;
    return subject->picture.depth == 8 &&
           (colours == EFFCODE_COLOURS_GREY ||
            (colours == EFFCODE_COLOURS_YUV && subject->transfer == EFFCODE_TRANSFER_CODED));
}

static void count_bytes(Marginal *self, const EcSubject *subject)
{
    const EffcodeLevels stored = effcode_picture_get_levels(&subject->picture, 0);
    g_auto(EffcodeHistogram) bytes = effcode_histogram_new(
        (-0.5 - stored.zero) / stored.span, (255.5 - stored.zero) / stored.span, N_LEVELS);
    effcode_histogram_feed(&bytes, subject->coded, 1);

    float values[N_LEVELS];
    for (gsize byte = 0; byte < N_LEVELS; byte++) {
        values[byte] = ((float)byte - stored.zero) / stored.span;
        self->levels.weights[HEADROOM + lrintf(255 * values[byte])] += bytes.weights[byte];
    }
    self->levels.total += bytes.total;
    ec_apply_transfer(values, values, subject->transfer, subject->picture.curve, N_LEVELS);
    effcode_distribution_feed_counted(self->distribution, values, bytes.weights, N_LEVELS);
}

static void observe_marginal(gpointer state, const EcSubject *subject)
{
    Marginal *self = state;
    effcode_distribution_forget(self->distribution, subject->retention);
    effcode_histogram_forget(&self->levels, subject->retention);
    if (has_few_values(subject)) {
        count_bytes(self, subject);
        return;
    }
    if (subject->is_picture)
        effcode_histogram_feed(&self->levels, subject->coded, 1);

    const EffcodeMatrix image = effcode_feature_as_image(subject->values);
    const gsize count = effcode_layout_count(subject->layout);
    if (subject->is_thorough || count <= MOST_VALUES) {
        effcode_distribution_feed(self->distribution, image.data, count);
        return;
    }
    for (gsize r = subject->first; r < image.rows; r += subject->step)
        effcode_distribution_feed(self->distribution, effcode_matrix_row(image, r), image.columns);
}

/* Floats that stand in for a picture may have any range, and then have no levels. */
static gboolean has_levels(const Marginal *self)
{
    const EffcodeHistogram *levels = &self->levels;
    return ec_sum_weights(levels->weights, levels->n_bins) > (1 - 1e-3) * levels->total;
}

static void report_histogram(const Marginal *self, const EcSubject *subject, GVariantBuilder *notes)
{
    double range[2];
    if (has_levels(self)) {
        float ends[] = {-0.5F / 255, 255.5F / 255};
        ec_apply_transfer(ends, ends, subject->transfer, EFFCODE_CURVE_SRGB, 2);
        range[0] = ends[0];
        range[1] = ends[1];
    } else {
        const double low = effcode_distribution_get_quantile(self->distribution, UNSHOWN);
        const double high = effcode_distribution_get_quantile(self->distribution, 1 - UNSHOWN);
        const double room = high > low ? (high - low) / 16 : fmax(fabs(high), 1);
        range[0] = low - room;
        range[1] = high + room;
    }
    g_auto(EffcodeHistogram) histogram =
        effcode_distribution_get_histogram(self->distribution, range[0], range[1], N_SHOWN_BINS);
    read_densities(histogram.weights, &histogram);
    ec_note_numbers(notes, "histogram_range", range, 2);
    ec_note_numbers(notes, "histogram", histogram.weights, histogram.n_bins);
}

/* A picture's entropies are those of its levels. Otherwise grey pictures among colour ones, whose
 * luma falls between the levels, would count as spikes in the density. */
static void report_entropies(const Marginal *self, const EcSubject *subject, GVariantBuilder *notes)
{
    const EffcodeHistogram *levels = &self->levels;
    g_autoptr(EffcodeDistribution) rounded = has_levels(self) ? effcode_distribution_new() : NULL;
    if (rounded != NULL) {
        float values[N_LEVELS + 2 * HEADROOM];
        for (gsize level = 0; level < G_N_ELEMENTS(values); level++)
            values[level] = (float)effcode_histogram_get_centre(levels, level);
        ec_apply_transfer(values, values, subject->transfer, subject->picture.curve,
                          levels->n_bins);
        effcode_distribution_feed_counted(rounded, values, levels->weights, levels->n_bins);
    }
    const EffcodeDistribution *distribution = rounded != NULL ? rounded : self->distribution;
    const double spike = rounded != NULL ? 0 : effcode_distribution_get_spike(distribution);
    const gboolean has_density = spike < MOST_SPIKE;
    const double entropy = has_density ? effcode_distribution_get_entropy(distribution) : NAN;
    const EffcodeGeneralisedGaussian fit = has_density
                                               ? effcode_distribution_fit(distribution)
                                               : (EffcodeGeneralisedGaussian){NAN, NAN, NAN};
    ec_note_number(notes, "entropy_bits",
                   rounded != NULL ? effcode_entropy(levels->weights, levels->n_bins) : entropy);
    ec_note_number(notes, "differential_entropy_bits", entropy);
    ec_note_number(notes, "negentropy_bits",
                   has_density ? effcode_distribution_get_negentropy(distribution) : NAN);
    ec_note_number(notes, "spike_share", spike);
    ec_note_number(notes, "shape", fit.shape);
    ec_note_number(notes, "scale", fit.scale);
    ec_note_number(notes, "fit_divergence_bits",
                   effcode_generalised_gaussian_entropy(fit) - entropy);
}

static void report_marginal(gpointer state, const EcSubject *subject, GVariantBuilder *notes)
{
    const Marginal *self = state;
    const EffcodeMoments *moments = effcode_distribution_get_moments(self->distribution);
    const double skewness = effcode_moments_get_skewness(moments);
    const double kurtosis = effcode_moments_get_excess_kurtosis(moments);
    double cumulants[EFFCODE_MAX_ORDER];
    for (guint order = 1; order <= EFFCODE_MAX_ORDER; order++)
        cumulants[order - 1] = effcode_moments_get_cumulant(moments, order);

    ec_note_number(notes, "mean", moments->mean);
    ec_note_number(notes, "median", effcode_distribution_get_quantile(self->distribution, 0.5));
    ec_note_number(notes, "deviation", sqrt(fmax(moments->central[2], 0)));
    ec_note_number(notes, "skewness", skewness);
    ec_note_number(notes, "excess_kurtosis", kurtosis);
    report_entropies(self, subject, notes);
    ec_note_number(notes, "edgeworth_negentropy_bits",
                   effcode_edgeworth_negentropy(skewness, kurtosis));
    ec_note_numbers(notes, "central_moments", moments->central + 2, EFFCODE_MAX_ORDER - 1);
    ec_note_numbers(notes, "cumulants", cumulants, EFFCODE_MAX_ORDER);
    report_histogram(self, subject, notes);
}

const EcProbe ec_marginal_probe = {sizeof(Marginal), NULL,           open_marginal, close_marginal,
                                   observe_marginal, report_marginal};

/* Contrast: (I - <I>) / <I>, where <I> is the mean over a square cell. It is counted plus 1. */

#define CELL 16
#define N_CONTRAST_BINS 75
#define MOST_RATIO 3.0
#define BLACK 1e-4F /* a cell that is darker has no contrast */

typedef struct {
    EffcodeHistogram ratios;
    EffcodeMoments moments;
} Contrast;

static gboolean is_picture(const EcSubject *subject)
{
    return subject->is_picture;
}

static void open_contrast(gpointer state)
{
    ((Contrast *)state)->ratios = effcode_histogram_new(0, MOST_RATIO, N_CONTRAST_BINS);
}

static void close_contrast(gpointer state)
{
    effcode_histogram_clear(&((Contrast *)state)->ratios);
}

/* `band` is a row of cells. Puts the ratios of those that are lit side by side in `to`, and returns
 * their width. */
static gsize divide_by_means(EffcodeMatrix to, EffcodeMatrix band)
{
    EcMixTerm terms[CELL];
    for (gsize r = 0; r < band.rows; r++)
        terms[r] = (EcMixTerm){effcode_matrix_row(band, r), 1 / (float)band.rows};
    g_auto(EffcodeMatrix) means = ec_matrix_reserve(1, band.columns);
    ec_signal_kernels()->mix(means.data, terms, band.rows, band.columns);

    gsize n_lit = 0;
    for (gsize left = 0; left < band.columns; left += CELL) {
        const gsize width = MIN(band.columns - left, CELL);
        const float mean = (float)ec_signal_kernels()->measure(means.data + left, width).mean;
        if (!(mean > BLACK))
            continue;
        for (gsize r = 0; r < band.rows; r++) {
            const float *restrict from = effcode_matrix_row(band, r) + left;
            float *restrict ratios = effcode_matrix_row(to, r) + n_lit;
            for (gsize c = 0; c < width; c++)
                ratios[c] = from[c] * (1 / mean);
        }
        n_lit += width;
    }
    return n_lit;
}

static void observe_contrast(gpointer state, const EcSubject *subject)
{
    Contrast *self = state;
    const EffcodeMatrix image = subject->intensity;
    g_auto(EffcodeMatrix) ratios = ec_matrix_reserve(CELL, image.columns);
    effcode_histogram_forget(&self->ratios, subject->retention);
    self->moments.weight *= subject->retention;
    for (gsize top = subject->first * CELL; top < image.rows; top += subject->step * CELL) {
        EffcodeMatrix lit = effcode_matrix_rows(ratios, 0, MIN(image.rows - top, CELL));
        lit.columns = divide_by_means(lit, effcode_matrix_rows(image, top, lit.rows));
        effcode_histogram_feed(&self->ratios, lit, 1);
        for (gsize r = 0; r < lit.rows; r++)
            effcode_moments_feed(&self->moments, effcode_matrix_row(lit, r), lit.columns);
    }
}

static void report_contrast(gpointer state, G_GNUC_UNUSED const EcSubject *subject,
                            GVariantBuilder *notes)
{
    const Contrast *self = state;
    double densities[N_CONTRAST_BINS];
    read_densities(densities, &self->ratios);
    ec_note_number(notes, "local_contrast",
                   self->moments.weight > 0 ? sqrt(self->moments.central[2]) : NAN);
    ec_note_numbers(notes, "contrast_range", (double[]){-1, MOST_RATIO - 1}, 2);
    ec_note_numbers(notes, "contrast_histogram", densities, N_CONTRAST_BINS);
}

const EcProbe ec_contrast_probe = {sizeof(Contrast), is_picture,       open_contrast,
                                   close_contrast,   observe_contrast, report_contrast};

/* Channels: the moments of each, and the distributions of the first few */

#define N_MARGINALS 8
#define N_MARGINAL_BINS 49
#define MARGINAL_REACH 6.0 /* deviations */

typedef struct {
    EffcodeDistribution *distributions[N_MARGINALS];
} Channels;

static gboolean has_channels(const EcSubject *subject)
{
    return subject->layout.channels > 1;
}

static void open_channels(gpointer state)
{
    for (gsize c = 0; c < N_MARGINALS; c++)
        ((Channels *)state)->distributions[c] = effcode_distribution_new();
}

static void close_channels(gpointer state)
{
    for (gsize c = 0; c < N_MARGINALS; c++)
        effcode_distribution_free(((Channels *)state)->distributions[c]);
}

static void observe_channels(gpointer state, const EcSubject *subject)
{
    const Channels *self = state;
    const EffcodeLayout layout = subject->layout;
    g_autofree float *values = g_new(float, layout.rows *layout.columns);
    for (gsize c = 0; c < MIN(layout.channels, N_MARGINALS); c++) {
        gsize n = 0;
        for (gsize r = subject->first; r < layout.rows; r += subject->step) {
            for (gsize i = r * layout.columns; i < (r + 1) * layout.columns; i++)
                values[n++] = subject->values->data[i * layout.channels + c];
        }
        effcode_distribution_forget(self->distributions[c], subject->retention);
        effcode_distribution_feed(self->distributions[c], values, n);
    }
}

static double get_mean(const EffcodeMoments *moments)
{
    return moments->mean;
}

static double get_deviation(const EffcodeMoments *moments)
{
    return sqrt(fmax(moments->central[2], 0));
}

static void note_each_channel(GVariantBuilder *notes, const char *key, const EcSubject *subject,
                              double (*get)(const EffcodeMoments *moments))
{
    g_autofree double *numbers = g_new(double, subject->layout.channels);
    for (gsize c = 0; c < subject->layout.channels; c++)
        numbers[c] = get(&subject->channels[c]);
    ec_note_numbers(notes, key, numbers, subject->layout.channels);
}

static void report_channels(gpointer state, const EcSubject *subject, GVariantBuilder *notes)
{
    const Channels *self = state;
    const gsize n = MIN(subject->layout.channels, N_MARGINALS);
    double entropies[N_MARGINALS], marginals[N_MARGINALS * N_MARGINAL_BINS] = {0};
    for (gsize c = 0; c < n; c++) {
        const double mean = subject->channels[c].mean;
        const double deviation = get_deviation(&subject->channels[c]);
        const double low = mean - MARGINAL_REACH * deviation;
        entropies[c] = effcode_distribution_get_spike(self->distributions[c]) < MOST_SPIKE
                           ? effcode_distribution_get_entropy(self->distributions[c])
                           : NAN;
        if (!(low < mean))
            continue;
        g_auto(EffcodeHistogram) histogram = effcode_distribution_get_histogram(
            self->distributions[c], low, 2 * mean - low, N_MARGINAL_BINS);
        read_densities(marginals + c * N_MARGINAL_BINS, &histogram);
        ec_scale_weights(marginals + c * N_MARGINAL_BINS, deviation, N_MARGINAL_BINS);
    }
    note_each_channel(notes, "channel_mean", subject, get_mean);
    note_each_channel(notes, "channel_deviation", subject, get_deviation);
    note_each_channel(notes, "channel_skewness", subject, effcode_moments_get_skewness);
    note_each_channel(notes, "channel_excess_kurtosis", subject,
                      effcode_moments_get_excess_kurtosis);
    ec_note_numbers(notes, "marginal_entropy_bits", entropies, n);
    ec_note_numbers(notes, "marginal_range", (double[]){-MARGINAL_REACH, MARGINAL_REACH}, 2);
    ec_note_numbers(notes, "marginal_histograms", marginals, n * N_MARGINAL_BINS);
}

const EcProbe ec_channel_probe = {sizeof(Channels), has_channels,     open_channels,
                                  close_channels,   observe_channels, report_channels};
