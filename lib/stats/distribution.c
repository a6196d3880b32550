/* A sample's bin is the top half of the float that holds its distance from the origin. To read the
 * bins they are joined into cells, which tile the line and within which the density counts as even.
 */
#include <effcode/distribution.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/sort.h"
#include "stats/binning.h"
#include "stats/gamma.h"

#define N_BINS 65536
#define GROUP 128   /* bins: an octave */
#define N_TRIED 255 /* of the first samples, for their median */

/* Samples in a cell. More would blur the tails; fewer would make the entropy's bias hard to undo.
 */
#define CELL_SAMPLES 8.0
/* A cell for the fit holds this share of the weight between it and the nearer of the median and an
 * end. The median counts as PEAK_SHARE of all the weight further off. */
#define COARSE_SHARE (1.0 / 16)
#define PEAK_SHARE 0.005
#define SPREAD 0.75 /* of a histogram's bin: how far a value may spread each way */
/* A spike has at most this share of its weight, or of all the rest, in the cell on either side. */
#define SPIKE_FLANK 0.02
#define FIT_STEPS 20 /* of the golden section, which leave the shape within 0.03% */

/* New weight grows instead of the old one shrinking, until it is this large. */
#define LARGEST_UNIT 1e6
#define FORGOTTEN 1e-6 /* of a sample */

struct EffcodeDistribution {
    EffcodeMoments moments;
    float origin;
    double unit;     /* what a new sample adds to its bin */
    double *bins;    /* [N_BINS], from the lowest value up */
    guint8 *is_used; /* [N_BINS / GROUP] */
};

EffcodeDistribution *effcode_distribution_new(void)
{
    EffcodeDistribution *self = g_new(EffcodeDistribution, 1);
    *self = (EffcodeDistribution){
        .unit = 1, .bins = g_new0(double, N_BINS), .is_used = g_new0(guint8, N_BINS / GROUP)};
    return self;
}

void effcode_distribution_free(EffcodeDistribution *self)
{
    g_free(self->bins);
    g_free(self->is_used);
    g_free(self);
}

/* Feeding */

static inline guint32 find_bin(float distance)
{
    guint32 bits;
    memcpy(&bits, &distance, sizeof bits);
    /* Negative floats run the other way. */
    return (bits ^ ((guint32)((gint32)bits >> 31) | 0x80000000U)) >> 16;
}

/* A bin's middle, as a distance from the origin. It is finite even for the bins of infinity. */
static double get_middle(guint bin)
{
    const guint32 size = bin >= N_BINS / 2 ? bin - N_BINS / 2 : N_BINS / 2 - 1 - bin;
    const guint32 bits = MIN(size, 0x7f7fU) << 16 | (size > 0 ? 0x8000U : 0);
    float middle;
    memcpy(&middle, &bits, sizeof middle);
    return bin >= N_BINS / 2 ? middle : -middle;
}

static float guess_median(const float *samples, gsize n)
{
    float tried[N_TRIED];
    const gsize count = MIN(n, N_TRIED);
    for (gsize i = 0; i < count; i++)
        tried[i] = samples[i * n / count];
    ec_sort_floats(tried, count);
    return tried[count / 2];
}

void effcode_distribution_feed(EffcodeDistribution *self, const float *samples, gsize n)
{
    if (self->moments.weight == 0 && n > 0)
        self->origin = guess_median(samples, n);
    const float origin = self->origin;
    const double unit = self->unit;
    double *restrict weights = self->bins;
    guint8 *restrict is_used = self->is_used;
    for (gsize first = 0; first < n; first += EC_BINNING_BLOCK) {
        const gsize count = MIN(n - first, EC_BINNING_BLOCK);
        guint32 bins[EC_BINNING_BLOCK];
        for (gsize i = 0; i < count; i++)
            bins[i] = find_bin(samples[first + i] - origin + 0.0F);
        for (gsize i = 0; i < count; i++) {
            weights[bins[i]] += unit;
            is_used[bins[i] / GROUP] = TRUE;
        }
    }
    effcode_moments_feed(&self->moments, samples, n);
}

void effcode_distribution_feed_counted(EffcodeDistribution *self, const float *values,
                                       const double *counts, gsize n)
{
    double below = -ec_sum_weights(counts, n) / 2;
    for (gsize i = 0; i < n && self->moments.weight == 0 && below < 0; i++) {
        self->origin = values[i];
        below += counts[i];
    }
    for (gsize i = 0; i < n; i++) {
        const guint32 bin = find_bin(values[i] - self->origin + 0.0F);
        self->bins[bin] += counts[i] * self->unit;
        self->is_used[bin / GROUP] = TRUE;
        effcode_moments_merge(&self->moments, &(EffcodeMoments){counts[i], values[i], {0}});
    }
}

void effcode_distribution_forget(EffcodeDistribution *self, double factor)
{
    self->moments.weight *= factor;
    if (factor * LARGEST_UNIT > self->unit) {
        self->unit /= factor;
        return;
    }
    for (gsize bin = 0; bin < N_BINS; bin++) {
        if (self->is_used[bin / GROUP]) {
            const double weight = self->bins[bin] * factor / self->unit;
            self->bins[bin] = weight > FORGOTTEN ? weight : 0;
        }
    }
    self->unit = 1;
}

/* Reading */

/* Distances are from the origin, and weights in samples. */
typedef struct {
    double low;
    double high;
    double weight;
} Cell;

static void add_cell(GArray *cells, Cell cell, double least)
{
    Cell *last = cells->len > 0 ? &g_array_index(cells, Cell, cells->len - 1) : NULL;
    if (last != NULL && last->weight < least)
        *last = (Cell){last->low, cell.high, last->weight + cell.weight};
    else
        g_array_append_val(cells, cell);
}

/* Each cell reaches half way to the next, and the outer ones as far outwards, but by at most
 * `reach`.
 */
static void close_gaps(Cell *cells, gsize n, double reach)
{
    for (gsize i = 1; i < n; i++) {
        const double middle = (cells[i - 1].high + cells[i].low) / 2;
        const double growth = MIN(middle - cells[i - 1].high, reach);
        cells[0].low -= i == 1 ? growth : 0;
        cells[i].high += i == n - 1 ? growth : 0;
        cells[i - 1].high = MIN(middle, cells[i - 1].high + reach);
        cells[i].low = MAX(middle, cells[i].low - reach);
    }
}

/* Each cell but the last holds at least `least` samples. Those of a constant have no width. */
static GArray *make_cells(const EffcodeDistribution *self, double least, double reach)
{
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    for (guint group = 0; group < N_BINS / GROUP; group++) {
        for (guint bin = group * GROUP; self->is_used[group] && bin < (group + 1) * GROUP; bin++) {
            if (self->bins[bin] > FORGOTTEN * self->unit)
                add_cell(cells,
                         (Cell){get_middle(bin), get_middle(bin), self->bins[bin] / self->unit},
                         least);
        }
    }
    close_gaps((Cell *)cells->data, cells->len, reach);
    return cells;
}

/* Small samples are cut into at least four cells. */
static GArray *make_even_cells(const EffcodeDistribution *self)
{
    return make_cells(self, fmin(CELL_SAMPLES, self->moments.weight / 4), INFINITY);
}

const EffcodeMoments *effcode_distribution_get_moments(const EffcodeDistribution *self)
{
    return &self->moments;
}

static double find_quantile(const GArray *cells, double weight)
{
    for (guint i = 0; i < cells->len; i++) {
        const Cell cell = g_array_index(cells, Cell, i);
        if (weight <= cell.weight || i + 1 == cells->len)
            return cell.low + (cell.high - cell.low) * fmin(weight / cell.weight, 1);
        weight -= cell.weight;
    }
    return NAN;
}

double effcode_distribution_get_quantile(const EffcodeDistribution *self, double share)
{
    double weight = share * self->moments.weight * self->unit, found = NAN;
    for (guint group = 0; group < N_BINS / GROUP; group++) {
        for (guint bin = group * GROUP; self->is_used[group] && bin < (group + 1) * GROUP; bin++) {
            if (!(self->bins[bin] > FORGOTTEN * self->unit))
                continue;
            found = self->origin + get_middle(bin);
            if ((weight -= self->bins[bin]) <= 0)
                return found;
        }
    }
    return found;
}

EffcodeHistogram effcode_distribution_get_histogram(const EffcodeDistribution *self, double low,
                                                    double high, gsize n_bins)
{
    EffcodeHistogram histogram = effcode_histogram_new(low, high, n_bins);
    g_autoptr(GArray) cells = make_cells(self, 0, SPREAD * (high - low) / (double)n_bins);
    const double gain = (double)n_bins / (high - low), offset = (self->origin - low) * gain;
    for (guint i = 0; i < cells->len && histogram.n_bins > 0; i++) {
        const Cell cell = g_array_index(cells, Cell, i);
        const double from = cell.low * gain + offset, to = cell.high * gain + offset;
        for (gsize bin = (gsize)CLAMP(from, 0, n_bins); bin < n_bins && (double)bin <= to; bin++) {
            const double inside = MIN(to, (double)bin + 1) - MAX(from, (double)bin);
            histogram.weights[bin] += cell.weight * (to > from ? inside / (to - from) : 1);
        }
    }
    histogram.total = self->moments.weight;
    return histogram;
}

double effcode_distribution_get_spike(const EffcodeDistribution *self)
{
    g_autoptr(GArray) array = make_even_cells(self);
    const Cell *cells = (const Cell *)array->data;
    double spike = 0;
    for (guint i = 0; i < array->len; i++) {
        const double flank =
            MAX(i > 0 ? cells[i - 1].weight : 0, i + 1 < array->len ? cells[i + 1].weight : 0);
        if (flank < SPIKE_FLANK * MIN(cells[i].weight, self->moments.weight - cells[i].weight))
            spike = MAX(spike, cells[i].weight / self->moments.weight);
    }
    return spike;
}

/* The log of a width that k samples span falls short of that of its mean by ln k - digamma(k),
 * which is near 1 / 2k. */
double effcode_distribution_get_entropy(const EffcodeDistribution *self)
{
    g_autoptr(GArray) cells = make_even_cells(self);
    const double total = self->moments.weight;
    double nats = 0;
    for (guint i = 0; i < cells->len; i++) {
        const Cell cell = g_array_index(cells, Cell, i);
        nats += cell.weight * log((cell.high - cell.low) * total / cell.weight) +
                MIN(cell.weight, 1) / 2;
    }
    return cells->len > 1 && isfinite(nats) ? nats / total / G_LN2 : NAN;
}

double effcode_distribution_get_negentropy(const EffcodeDistribution *self)
{
    const double gaussian = log2(2 * G_PI * G_E * self->moments.central[2]) / 2;
    return gaussian - effcode_distribution_get_entropy(self);
}

/* The generalised Gaussian */

double effcode_generalised_gaussian_density(EffcodeGeneralisedGaussian self, double x)
{
    const double power = pow(fabs(x - self.centre) / self.scale, self.shape);
    return exp(-power - ec_log_gamma(1 + 1 / self.shape)) / (2 * self.scale);
}

double effcode_generalised_gaussian_entropy(EffcodeGeneralisedGaussian self)
{
    return (1 / self.shape + log(2 * self.scale) + ec_log_gamma(1 + 1 / self.shape)) / G_LN2;
}

/* The edge between two cells, for the fit. */
typedef struct {
    double distance; /* from the centre, over the greatest such */
    double log_size; /* of that */
    double density;  /* up to the next edge */
} Edge;

typedef struct {
    GArray *edges;
    double centre;
    double reach;
} Profile;

/* Joins cells where the weight is, so that a few hundred are left, and the peak and tails stay
 * sharp. */
static Profile make_profile(const GArray *fine, double total)
{
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    double below = 0;
    for (guint i = 0; i < fine->len; i++) {
        const double side =
            MIN(MIN(below, total - below), fabs(below - total / 2) + PEAK_SHARE * total);
        add_cell(cells, g_array_index(fine, Cell, i), COARSE_SHARE * side);
        below += g_array_index(fine, Cell, i).weight;
    }
    const Cell *all = (const Cell *)cells->data;
    Profile profile = {g_array_new(FALSE, FALSE, sizeof(Edge)), find_quantile(fine, total / 2), 0};
    profile.reach = fmax(profile.centre - all[0].low, all[cells->len - 1].high - profile.centre);
    for (guint i = 0; i <= cells->len; i++) {
        const Cell cell = i < cells->len ? all[i] : (Cell){all[i - 1].high, INFINITY, 0};
        const double distance = (cell.low - profile.centre) / profile.reach;
        const double width = (cell.high - cell.low) / profile.reach;
        const Edge edge = {distance, log(fabs(distance)),
                           width > 0 ? cell.weight / total / width : 0};
        g_array_append_val(profile.edges, edge);
    }
    return profile;
}

/* The likeliest scale at one shape is (shape * the mean of |x|^shape)^(1 / shape). */
static EffcodeGeneralisedGaussian fit_scale(const Profile *profile, double log_shape)
{
    const double shape = exp(log_shape);
    double mean = 0, last = 0, density = 0;
    for (guint i = 0; i < profile->edges->len; i++) {
        const Edge edge = g_array_index(profile->edges, Edge, i);
        const double integral = edge.distance * exp(shape * edge.log_size) / (shape + 1);
        mean += density * (integral - last);
        last = integral;
        density = edge.density;
    }
    return (EffcodeGeneralisedGaussian){profile->centre,
                                        profile->reach * pow(shape * mean, 1 / shape), shape};
}

static double get_loss(const Profile *profile, double log_shape)
{
    return effcode_generalised_gaussian_entropy(fit_scale(profile, log_shape));
}

EffcodeGeneralisedGaussian effcode_distribution_fit(const EffcodeDistribution *self)
{
    g_autoptr(GArray) cells = make_even_cells(self);
    if (cells->len < 2)
        return (EffcodeGeneralisedGaussian){NAN, NAN, NAN};
    const Profile profile = make_profile(cells, self->moments.weight);

    /* The golden section. `near` is the end that is nearer to `best`. */
    const double golden = (sqrt(5) - 1) / 2;
    double near = log(EFFCODE_MOST_SHAPE), far = log(EFFCODE_LEAST_SHAPE);
    double best = far + golden * (near - far), least = get_loss(&profile, best);
    for (guint step = 0; step < FIT_STEPS; step++) {
        const double tried = near + golden * (far - near), loss = get_loss(&profile, tried);
        if (loss < least) {
            near = best;
            best = tried;
            least = loss;
        } else {
            far = near;
            near = tried;
        }
    }
    EffcodeGeneralisedGaussian fit = fit_scale(&profile, best);
    fit.centre += self->origin;
    g_array_unref(profile.edges);
    return fit;
}
