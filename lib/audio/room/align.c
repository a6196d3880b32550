/* Bins correct each other well, but a whole run of them can agree on a wrong order, and then no
 * single bin gains by changing. So two steps alternate. Bands of bins are compared each with each,
 * and any run of bands swaps two sources if that improves the agreement of the whole spectrum. Then
 * each bin takes the order that fits the bands and the bins around it. */
#include "audio/room/align.h"

#include <math.h>
#include <string.h>

#include <effcode/audio-stream.h>

#include "audio/room/traits.h"
#include "kernels/rows.h"
#include "linear/assignment.h"

/* A band is this share of its frequency wide, within these bounds in Hz. */
#define BAND_WIDTH 0.06
#define NARROWEST_BAND 12
#define WIDEST_BAND 250

/* Octaves over which the likeness of two bands falls by a factor of e. Timing differs between
 * vowels and hisses, while a place is the same at all frequencies. */
#define TIMING_REACH 0.7F
#define PLACE_REACH 2
#define PLACE_WEIGHT 5

/* Hz. Below this a bin may hold one voice's fundamental alone, and its harmonics must place it. */
#define HIGHEST_PITCH 400.0
#define HARMONIC_WEIGHT 0.75F

#define NEIGHBOURHOOD 16 /* Hz to each side of a bin */
#define NEIGHBOURHOOD_WEIGHT 0.5F

#define N_ROUNDS 2

typedef struct {
    gsize first;
    gsize end;
    float hz;
    float octave;
    float weight; /* of its timing; its place, where each bin is new evidence, gets the square */
} Band;

typedef struct {
    const EcBins *bins;
    EcTraits traits;
    GArray *bands;
    guint8 *orders; /* [n_bins][n_sources]: the row of the traits that is each source */
    guint8 *next_orders;
    EffcodeMatrix timing_links; /* [n_bands, n_bands] */
    EffcodeMatrix place_links;
    EffcodeMatrix centroids;  /* [n_bands * n_sources, traits] */
    EffcodeMatrix affinities; /* [n_bands * n_sources, n_bands * n_sources] */
    guint8 *band_orders;      /* [n_bands][n_sources]: the row of those that is each source */
    EffcodeMatrix scratch;    /* [workers * 2 * n_sources, traits] */
} Alignment;

static const Band *get_band(const Alignment *self, gsize index)
{
    return &g_array_index(self->bands, Band, index);
}

static const float *get_traits(const Alignment *self, gsize bin, guint source)
{
    const gsize first = bin * self->bins->n_sources;
    return effcode_matrix_row(self->traits.rows, first + self->orders[first + source]);
}

static guint8 *new_orders(gsize count, guint n_sources)
{
    guint8 *orders = g_new(guint8, count * n_sources);
    for (gsize i = 0; i < count * n_sources; i++)
        orders[i] = i % n_sources;
    return orders;
}

/* Bands */

static GArray *divide_spectrum(const EcBins *bins)
{
    const double bin_hz = (double)bins->rate / (double)bins->size;
    GArray *bands = g_array_new(FALSE, FALSE, sizeof(Band));
    for (Band band = {0}; band.end < bins->n_bins; g_array_append_val(bands, band)) {
        band.first = band.end;
        const double width =
            CLAMP(BAND_WIDTH * (double)band.first * bin_hz, NARROWEST_BAND, WIDEST_BAND);
        band.end = MIN(band.first + MAX((gsize)(width / bin_hz), 2), bins->n_bins);
        band.hz = (float)((double)(band.first + band.end) / 2 * bin_hz);
        band.octave = log2f(band.hz + 100);
        band.weight = sqrtf((float)((double)(band.end - band.first) * bin_hz / 100));
    }
    return bands;
}

static float harmonic_link(const Band *a, const Band *b)
{
    const float low = fminf(a->hz, b->hz);
    const float ratio = fmaxf(a->hz, b->hz) / low;
    const gboolean is_harmonic = fabsf(ratio - 2) < 0.2F || fabsf(ratio - 3) < 0.3F;
    return low < HIGHEST_PITCH && is_harmonic ? HARMONIC_WEIGHT : 0;
}

static void link_bands(const Alignment *self)
{
    for (gsize i = 0; i < self->bands->len; i++) {
        for (gsize j = 0; j < self->bands->len; j++) {
            const Band *a = get_band(self, i);
            const Band *b = get_band(self, j);
            const float octaves = fabsf(a->octave - b->octave);
            const float weight = a->weight * b->weight;
            effcode_matrix_row(self->timing_links, i)[j] =
                weight * (expf(-octaves / TIMING_REACH) + harmonic_link(a, b));
            effcode_matrix_row(self->place_links, i)[j] =
                weight * weight * expf(-octaves / PLACE_REACH);
        }
    }
}

static void average_band(gpointer job, gsize index, G_GNUC_UNUSED guint worker)
{
    const Alignment *self = job;
    const Band *band = get_band(self, index);
    for (guint source = 0; source < self->bins->n_sources; source++) {
        float *centroid =
            effcode_matrix_row(self->centroids, index * self->bins->n_sources + source);
        memset(centroid, 0, self->centroids.columns * sizeof(float));
        for (gsize bin = band->first; bin < band->end; bin++)
            ec_row_kernels()->add_scaled(centroid, get_traits(self, bin, source),
                                         1.0F / (float)(band->end - band->first),
                                         self->centroids.columns);
    }
}

static void compare_band(gpointer job, gsize index, G_GNUC_UNUSED guint worker)
{
    const Alignment *self = job;
    const EcRowKernels *kernels = ec_row_kernels();
    const gsize n = self->bins->n_sources;
    const gsize n_timing = self->traits.n_timing;
    for (gsize i = index * n; i < (index + 1) * n; i++) {
        for (gsize j = 0; j < index * n; j++) {
            const float *a = effcode_matrix_row(self->centroids, i);
            const float *b = effcode_matrix_row(self->centroids, j);
            const float affinity =
                effcode_matrix_row(self->timing_links, index)[j / n] *
                    kernels->dot(a, b, n_timing) +
                PLACE_WEIGHT * effcode_matrix_row(self->place_links, index)[j / n] *
                    kernels->dot(a + n_timing, b + n_timing, self->traits.n_place);
            effcode_matrix_row(self->affinities, i)[j] = affinity;
            effcode_matrix_row(self->affinities, j)[i] = affinity;
        }
    }
}

/* Runs of bands */

typedef struct {
    gsize first;
    gsize end;
    float gain;
} Run;

/* bonds[a][b] is what is lost if band a swaps sources i and j, and band b does not. */
static void find_bonds(const Alignment *self, guint i, guint j, EffcodeMatrix bonds)
{
    const gsize n = self->bins->n_sources;
    const guint8 *orders = self->band_orders;
    for (gsize a = 0; a < bonds.rows; a++) {
        const float *from_i = effcode_matrix_row(self->affinities, a * n + orders[a * n + i]);
        const float *from_j = effcode_matrix_row(self->affinities, a * n + orders[a * n + j]);
        for (gsize b = 0; b < bonds.columns; b++) {
            const gsize to_i = b * n + orders[b * n + i];
            const gsize to_j = b * n + orders[b * n + j];
            effcode_matrix_row(bonds, a)[b] =
                from_i[to_i] + from_j[to_j] - from_i[to_j] - from_j[to_i];
        }
    }
}

/* The run whose bonds with the other bands are the most negative. */
static Run find_best_run(EffcodeMatrix bonds, float *gains)
{
    Run best = {.gain = 1e-4F};
    for (gsize last = 0; last < bonds.rows; last++) {
        const float *row = effcode_matrix_row(bonds, last);
        float outside = 0;
        for (gsize b = 0; b < bonds.columns; b++)
            outside += row[b];
        /* gains[first] is for the run from `first` to `last`. */
        gains[last] = 0;
        for (gsize first = last + 1; first-- > 0;) {
            outside -= 2 * row[first];
            gains[first] -= outside;
            if (gains[first] > best.gain)
                best = (Run){first, last + 1, gains[first]};
        }
    }
    return best;
}

static void swap_run(const Alignment *self, Run run, guint i, guint j)
{
    for (gsize band = run.first; band < run.end; band++) {
        guint8 *order = self->band_orders + band * self->bins->n_sources;
        const guint8 was = order[i];
        order[i] = order[j];
        order[j] = was;
    }
}

/* Swapping a run is as good as swapping all but it. Of all such orders this takes the one that
 * leaves most bands as they were. */
static void keep_most(const Alignment *self)
{
    const guint n = self->bins->n_sources;
    g_auto(EffcodeMatrix) votes = effcode_matrix_new(n, n);
    guint sources[EFFCODE_MAX_CHANNELS];
    guint8 was[EFFCODE_MAX_CHANNELS];

    for (gsize row = 0; row < self->centroids.rows; row++)
        effcode_matrix_row(votes, self->band_orders[row])[row % n] += 1;
    ec_assign(votes, sources);
    for (guint8 *order = self->band_orders; order < self->band_orders + self->centroids.rows;
         order += n) {
        memcpy(was, order, n);
        for (guint source = 0; source < n; source++)
            order[source] = was[sources[source]];
    }
}

static void order_bands(const Alignment *self)
{
    const guint n = self->bins->n_sources;
    const guint most_sweeps = 16;
    g_auto(EffcodeMatrix) bonds = effcode_matrix_new(self->bands->len, self->bands->len);
    g_autofree float *gains = g_new(float, self->bands->len);

    for (guint sweep = 0, n_swaps = 1; sweep < most_sweeps && n_swaps > 0; sweep++) {
        n_swaps = 0;
        for (guint i = 1; i < n; i++) {
            for (guint j = 0; j < i; j++) {
                find_bonds(self, i, j, bonds);
                const Run run = find_best_run(bonds, gains);
                swap_run(self, run, i, j);
                n_swaps += run.end > run.first;
            }
        }
    }
    keep_most(self);
}

static void apply_band_orders(const Alignment *self)
{
    const guint n = self->bins->n_sources;
    guint8 was[EFFCODE_MAX_CHANNELS];
    for (gsize index = 0; index < self->bands->len; index++) {
        for (gsize bin = get_band(self, index)->first; bin < get_band(self, index)->end; bin++) {
            memcpy(was, self->orders + bin * n, n);
            for (guint source = 0; source < n; source++)
                self->orders[bin * n + source] = was[self->band_orders[index * n + source]];
        }
    }
}

/* Bins */

/* Adds columns `first` to `first + count` of the centroids, averaged under one band's links. */
static void add_bands(const Alignment *self, EffcodeMatrix to, const float *links, gsize first,
                      gsize count)
{
    const gsize n = self->bins->n_sources;
    float total = 0;
    for (gsize band = 0; band < self->bands->len; band++)
        total += links[band];
    for (gsize row = 0; row < self->centroids.rows; row++)
        ec_row_kernels()->add_scaled(
            effcode_matrix_row(to, row % n) + first,
            effcode_matrix_row(self->centroids, row - row % n + self->band_orders[row]) + first,
            links[row / n] / total, count);
}

/* Adds the timing of a bin's sources, if there is such a bin. */
static void add_bin(const Alignment *self, EffcodeMatrix to, gsize bin, float gain)
{
    for (guint source = 0; bin < self->bins->n_bins && source < to.rows; source++)
        ec_row_kernels()->add_scaled(effcode_matrix_row(to, source), get_traits(self, bin, source),
                                     gain, self->traits.n_timing);
}

static void add_harmonics(const Alignment *self, EffcodeMatrix to, gsize bin, float sign)
{
    if ((double)bin * self->bins->rate >= HIGHEST_PITCH * (double)self->bins->size)
        return;
    for (gsize harmonic = 2; harmonic <= 3; harmonic++) {
        for (gsize i = 0; i < 5; i++)
            add_bin(self, to, harmonic * bin + i - 2, sign * HARMONIC_WEIGHT / 5);
    }
}

static void choose_order(const Alignment *self, gsize bin, EffcodeMatrix expected)
{
    const guint n = self->bins->n_sources;
    float scores[EFFCODE_MAX_CHANNELS * EFFCODE_MAX_CHANNELS];
    guint order[EFFCODE_MAX_CHANNELS];
    for (guint i = 0; i < n * n; i++)
        scores[i] = ec_row_kernels()->dot(effcode_matrix_row(expected, i / n),
                                          effcode_matrix_row(self->traits.rows, bin * n + i % n),
                                          expected.columns);
    ec_assign((EffcodeMatrix){scores, n, n, n}, order);
    for (guint source = 0; source < n; source++)
        self->next_orders[bin * n + source] = order[source];
}

static void order_bins(gpointer job, gsize index, guint worker)
{
    const Alignment *self = job;
    const Band *band = get_band(self, index);
    const guint n = self->bins->n_sources;
    const gsize reach =
        MAX((gsize)(NEIGHBOURHOOD * (double)self->bins->size / self->bins->rate), 2);
    const float gain = NEIGHBOURHOOD_WEIGHT / (float)(2 * reach);
    const EffcodeMatrix expected = effcode_matrix_rows(self->scratch, (gsize)worker * n, n);

    memset(expected.data, 0, n * expected.stride * sizeof(float));
    add_bands(self, expected, effcode_matrix_row(self->timing_links, index), 0,
              self->traits.n_timing);
    add_bands(self, expected, effcode_matrix_row(self->place_links, index), self->traits.n_timing,
              self->traits.n_place);
    for (gsize i = 0; i < 2 * reach; i++)
        add_bin(self, expected, band->first - reach + i, gain);

    for (gsize bin = band->first; bin < band->end; bin++) {
        add_bin(self, expected, bin + reach, gain);
        add_bin(self, expected, bin, -gain);
        add_harmonics(self, expected, bin, 1);
        choose_order(self, bin, expected);
        add_harmonics(self, expected, bin, -1);
        add_bin(self, expected, bin, gain);
        add_bin(self, expected, bin - reach, -gain);
    }
}

static void run_round(Alignment *self)
{
    EcWorkers *workers = self->bins->workers;
    g_autofree guint8 *band_orders = new_orders(self->bands->len, self->bins->n_sources);

    self->band_orders = band_orders;
    ec_workers_run(workers, average_band, self, self->bands->len);
    ec_workers_run(workers, compare_band, self, self->bands->len);
    order_bands(self);
    apply_band_orders(self);
    ec_workers_run(workers, order_bins, self, self->bands->len);
    memcpy(self->orders, self->next_orders, self->traits.rows.rows);
    self->band_orders = NULL;
}

void ec_align(EcBins *bins)
{
    const guint n = bins->n_sources;
    if (n == 1)
        return;

    const EcTraits traits = ec_traits_new(bins);
    g_auto(EffcodeMatrix) rows = traits.rows;
    g_autoptr(GArray) bands = divide_spectrum(bins);
    g_autofree guint8 *orders = new_orders(bins->n_bins, n);
    g_autofree guint8 *next_orders = new_orders(bins->n_bins, n);
    g_auto(EffcodeMatrix) timing_links = effcode_matrix_new(bands->len, bands->len);
    g_auto(EffcodeMatrix) place_links = effcode_matrix_new(bands->len, bands->len);
    g_auto(EffcodeMatrix) centroids = effcode_matrix_new((gsize)bands->len * n, rows.columns);
    g_auto(EffcodeMatrix) affinities = effcode_matrix_new(centroids.rows, centroids.rows);
    g_auto(EffcodeMatrix) scratch =
        effcode_matrix_new((gsize)ec_workers_count(bins->workers) * n, rows.columns);
    Alignment self = {bins,        traits,    bands,      orders, next_orders, timing_links,
                      place_links, centroids, affinities, NULL,   scratch};

    link_bands(&self);
    for (guint round = 0; round < N_ROUNDS; round++)
        run_round(&self);
    ec_bins_reorder(bins, orders);
}
