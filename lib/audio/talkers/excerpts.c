#include "audio/talkers/excerpts.h"

#include <math.h>

#include "audio/room/bins.h"
#include "core/memory.h"
#include "core/pages.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "transform/fft.h"

#define STEP 0.064 /* s */

/* 2.5 s each, and 40 s in all. One more slot holds the excerpt that is arriving. */
#define EXCERPT_STEPS 40
#define N_KEPT 16
#define N_SLOTS (N_KEPT + 1)

#define PLACE_BANDWIDTH 3000 /* Hz */

/* An excerpt 20 dB under another is three times as dispensable, so that rustles, each from a place
 * of its own, do not crowd out the talkers. */
#define LOUDNESS_EXPONENT 0.25

#define SILENCE 1e-20 /* 200 dB under full scale */

typedef struct {
    guint64 index; /* among all the excerpts of the stream */
    double power;
    EffcodeMatrix place;      /* empty until it is needed */
    float distances[N_SLOTS]; /* squared, to the other slots' places */
} Slot;

struct EcExcerpts {
    guint rate;
    EcWorkers *workers;
    gsize length;          /* of an excerpt */
    EffcodeMatrix samples; /* [n_mics, N_SLOTS * length] */
    Slot slots[N_SLOTS];
    guint n_kept;
    gsize n_arrived; /* samples in slot `n_kept` */
};

gsize ec_talker_step(guint rate)
{
    return EC_BINS * ec_fft_good_size(MAX((gsize)(STEP * rate / EC_BINS), 1));
}

EcExcerpts *ec_excerpts_new(guint n_mics, guint rate, EcWorkers *workers)
{
    const gsize length = EXCERPT_STEPS * ec_talker_step(rate);
    const gsize n = N_SLOTS * length;
    EcExcerpts *self = g_new(EcExcerpts, 1);
    *self = (EcExcerpts){.rate = rate,
                         .workers = workers,
                         .length = length,
                         .samples = {ec_floats_reserve(n_mics * n), n_mics, n, n}};
    return self;
}

void ec_excerpts_free(EcExcerpts *self)
{
    for (guint slot = 0; slot < N_SLOTS; slot++)
        effcode_matrix_clear(&self->slots[slot].place);
    effcode_matrix_clear(&self->samples);
    g_free(self);
}

static EffcodeMatrix get_samples(const EcExcerpts *self, guint slot)
{
    return effcode_matrix_columns(self->samples, slot * self->length, self->length);
}

/* Allocates [1, n]: in each bin, the microphones' covariances with their sum, at unit length. That
 * is how the loudest sound in the bin reaches them, whatever the sound is. */
static EffcodeMatrix find_place(const EcExcerpts *self, guint slot)
{
    g_autoptr(EcBins) bins = ec_bins_new(
        get_samples(self, slot), (float)(1 / sqrt(self->slots[slot].power)), self->rate, 1,
        ec_round_up(ec_talker_step(self->rate), 2 * EC_BINS), PLACE_BANDWIDTH, self->workers);
    ec_bins_describe(bins);

    const gsize n = bins->images.columns;
    const EffcodeMatrix place = effcode_matrix_new(1, bins->images.rows * n);
    for (gsize tile = 0; tile < bins->images.rows; tile++) {
        const float *images = effcode_matrix_row(bins->images, tile);
        float powers[EC_BINS] = {0};
        for (gsize i = 0; i < n; i += EC_BINS)
            ec_row_kernels()->add_product(powers, images + i, images + i, EC_BINS);
        for (gsize bin = 0; bin < EC_BINS; bin++)
            powers[bin] = 1 / sqrtf(powers[bin] + (float)SILENCE);
        for (gsize i = 0; i < n; i += EC_BINS)
            ec_row_kernels()->multiply(place.data + tile * n + i, images + i, powers, EC_BINS);
    }
    return place;
}

static void locate(EcExcerpts *self, guint slot)
{
    Slot *located = &self->slots[slot];
    located->place = find_place(self, slot);

    const gsize n = located->place.columns;
    g_auto(EffcodeMatrix) difference = effcode_matrix_new(1, n);
    for (guint other = 0; other <= slot; other++) {
        const EcMixTerm terms[] = {{located->place.data, 1}, {self->slots[other].place.data, -1}};
        ec_signal_kernels()->mix(difference.data, terms, G_N_ELEMENTS(terms), n);
        located->distances[other] = self->slots[other].distances[slot] =
            ec_row_kernels()->dot(difference.data, difference.data, n);
    }
}

/* The mean distance to the nearest neighbour: about that between two excerpts of one talker. */
static double measure_spacing(const EcExcerpts *self)
{
    double spacing = SILENCE;
    for (guint slot = 0; slot < N_SLOTS; slot++) {
        float nearest = INFINITY;
        for (guint other = 0; other < N_SLOTS; other++) {
            if (other != slot)
                nearest = fminf(nearest, self->slots[slot].distances[other]);
        }
        spacing += nearest / N_SLOTS;
    }
    return spacing;
}

static guint find_most_dispensable(const EcExcerpts *self)
{
    const double spacing = measure_spacing(self);
    guint found = 0;
    double most = 0;
    for (guint slot = 0; slot < N_SLOTS; slot++) {
        double n_alike = 0;
        for (guint other = 0; other < N_SLOTS; other++)
            n_alike += exp(-pow(self->slots[slot].distances[other] / spacing / 2, 2));
        const double dispensability = n_alike * pow(self->slots[slot].power, -LOUDNESS_EXPONENT);
        if (dispensability >= most) {
            most = dispensability;
            found = slot;
        }
    }
    return found;
}

/* Frees the last slot. Its excerpt takes the place of the most dispensable. */
static void drop_one(EcExcerpts *self)
{
    for (guint slot = 0; slot < N_SLOTS; slot++) {
        if (self->slots[slot].place.data == NULL)
            locate(self, slot);
    }
    const guint dropped = find_most_dispensable(self);
    effcode_matrix_clear(&self->slots[dropped].place);
    if (dropped == N_KEPT)
        return;

    effcode_matrix_copy(get_samples(self, dropped), get_samples(self, N_KEPT));
    self->slots[dropped] = self->slots[N_KEPT];
    for (guint slot = 0; slot < N_KEPT; slot++)
        self->slots[slot].distances[dropped] = self->slots[slot].distances[N_KEPT];
}

static void finish_excerpt(EcExcerpts *self)
{
    const EffcodeMatrix samples = get_samples(self, self->n_kept);
    Slot *slot = &self->slots[self->n_kept];
    const guint64 index = slot->index;

    for (gsize mic = 0; mic < samples.rows; mic++) {
        const EcLevel level =
            ec_signal_kernels()->measure(effcode_matrix_row(samples, mic), samples.columns);
        slot->power += level.mean_square - level.mean * level.mean;
    }
    if (slot->power > SILENCE && self->n_kept < N_KEPT)
        self->n_kept++;
    else if (slot->power > SILENCE)
        drop_one(self);
    self->slots[self->n_kept] = (Slot){.index = index + 1};
    self->n_arrived = 0;
}

EffcodeMatrix ec_excerpts_get_room(const EcExcerpts *self)
{
    return effcode_matrix_columns(get_samples(self, self->n_kept), self->n_arrived,
                                  self->length - self->n_arrived);
}

void ec_excerpts_advance(EcExcerpts *self, gsize n_written)
{
    self->n_arrived += n_written;
    if (self->n_arrived == self->length)
        finish_excerpt(self);
}

EffcodeMatrix ec_excerpts_get(const EcExcerpts *self)
{
    return effcode_matrix_columns(self->samples, 0, self->n_kept * self->length + self->n_arrived);
}

gboolean ec_excerpts_are_unbroken(const EcExcerpts *self, gsize first, gsize end)
{
    for (gsize slot = first / self->length; (slot + 1) * self->length < end; slot++) {
        if (self->slots[slot + 1].index != self->slots[slot].index + 1)
            return FALSE;
    }
    return TRUE;
}
