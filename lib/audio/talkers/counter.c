/* Separates roughly into ever more outputs, until one of them has no sound of its own. */
#include <effcode/talkers.h>

#include <effcode/error.h>

#include <math.h>

#include "audio/room/align.h"
#include "audio/screening.h"
#include "audio/stream.h"
#include "audio/talkers/excerpts.h"
#include "audio/talkers/novelty.h"
#include "kernels/signal.h"

/* Anything slower is not sound, and anything shorter has too few syllables: about 2 s. */
#define LEAST_RATE 4000
#define LEAST_FRAMES 24

/* Hz. Voices are strong here, and more bands cost more without counting better. */
#define BANDWIDTH 2375

/* A step 60 dB under the mean is a gap in the recording, and lacks even the room's noise. */
#define GAP 1e-6

/* Hiss is added, with this share of all the microphones' power in each Hz: -57 dB over 8 kHz.
 * Without it the spare outputs of a flawless mix fill with rounding errors, which are not steady.
 */
#define HISS_DENSITY 2.5e-10

#define FIRST_ROUNDS 2
#define BROADBAND_ROUNDS 4
#define EARLY_ALIGNMENTS 2
#define ROUNDS_PER_ALIGNMENT 2

/* Nats of novelty. Steady noise has 0.02, music from 0.3 and a talker about 2. Long pauses give
 * more than that, and make the counting no easier. */
#define STEADY 0.1
#define AMPLE 2.0

/* Of relative novelty. The last output typically has 0.03 if it holds only echoes and noise, and
 * over 0.1 if it holds a talker. Both rise once a further output takes some of the echoes. Where no
 * microphone is left for a review, it gets the benefit of the doubt. */
#define TALKER 0.08
#define TALKER_ON_REVIEW 0.135
#define TALKER_WITHOUT_REVIEW 0.06

/* No echo comes near this, however poor the separation. */
#define OBVIOUS_TALKER 0.35

struct EffcodeTalkerCounter {
    EffcodeSeparatorParams params; /* with the microphones filled in */
    EffcodeAudioInput input;
    EcWorkers *workers;
    EcExcerpts *excerpts;
};

static gboolean choose_mics(EffcodeSeparatorParams *params, guint n_channels, GError **error)
{
    if (params->n_mics == 0) {
        for (; params->n_mics < n_channels; params->n_mics++)
            params->mics[params->n_mics] = params->n_mics;
    }
    for (guint i = 0; i < params->n_mics; i++) {
        if (i == n_channels || params->mics[i] >= n_channels) {
            g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                        "mics does not fit the input, whose %u channels count from 0", n_channels);
            return FALSE;
        }
    }
    return TRUE;
}

EffcodeTalkerCounter *effcode_talker_counter_new(const EffcodeSeparatorParams *params,
                                                 EffcodeAudioInput input, GError **error)
{
    EffcodeSeparatorParams chosen = params != NULL ? *params : effcode_separator_defaults();
    if (!ec_audio_params_check(&chosen.stream, input, error) ||
        !choose_mics(&chosen, input.n_channels, error))
        return NULL;

    EffcodeTalkerCounter *self = g_new(EffcodeTalkerCounter, 1);
    *self = (EffcodeTalkerCounter){chosen, input, ec_workers_new(chosen.stream.n_threads), NULL};
    self->excerpts = ec_excerpts_new(chosen.n_mics, input.rate, self->workers);
    return self;
}

void effcode_talker_counter_free(EffcodeTalkerCounter *self)
{
    ec_excerpts_free(self->excerpts);
    ec_workers_free(self->workers);
    g_free(self);
}

void effcode_talker_counter_feed(EffcodeTalkerCounter *self, const float *frames, gsize n_frames)
{
    const gsize n_channels = self->input.n_channels;
    while (n_frames > 0) {
        const EffcodeMatrix room = ec_excerpts_get_room(self->excerpts);
        const gsize n = MIN(n_frames, room.columns);
        for (guint mic = 0; mic < self->params.n_mics; mic++)
            ec_signal_kernels()->gather(effcode_matrix_row(room, mic),
                                        frames + self->params.mics[mic], n_channels, 0, n);
        ec_excerpts_advance(self->excerpts, n);
        frames += n * n_channels;
        n_frames -= n;
    }
}

/* Allocates the usable microphones' samples, each without its offset and at unit power. */
static EffcodeMatrix level_mics(EffcodeMatrix samples, const guint *mics, guint n_mics)
{
    const EffcodeMatrix levelled = effcode_matrix_new(n_mics, samples.columns);
    for (guint mic = 0; mic < n_mics; mic++) {
        const float *from = effcode_matrix_row(samples, mics[mic]);
        float *to = effcode_matrix_row(levelled, mic);
        const EcSignalKernels *kernels = ec_signal_kernels();
        kernels->gather(to, from, 1, (float)kernels->measure(from, samples.columns).mean,
                        samples.columns);
        const double power = kernels->measure(to, samples.columns).mean_square;
        kernels->mix(to, &(EcMixTerm){to, power > 0 ? (float)(1 / sqrt(power)) : 0}, 1,
                     samples.columns);
    }
    return levelled;
}

/* The frames that have their true past and future, with no cut or gap in either. Frame t is centred
 * on the start of step t. */
static GArray *list_whole_frames(const EffcodeTalkerCounter *self, EffcodeMatrix samples)
{
    const gsize step = ec_talker_step(self->input.rate);
    const gsize span = EC_NOVELTY_PAST + EC_NOVELTY_FUTURE;
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(gsize));

    for (gsize end = 1, n_sounding = 0; end * step <= samples.columns; end++) {
        double power = 0;
        for (gsize mic = 0; mic < samples.rows; mic++) {
            const EcLevel level = ec_signal_kernels()->measure(
                effcode_matrix_row(samples, mic) + (end - 1) * step, step);
            power += level.mean_square - level.mean * level.mean;
        }
        n_sounding = power > GAP * (double)samples.rows ? n_sounding + 1 : 0;
        if (n_sounding >= span &&
            ec_excerpts_are_unbroken(self->excerpts, (end - span) * step, end * step))
            g_array_append_vals(frames, &(gsize){end - EC_NOVELTY_FUTURE}, 1);
    }
    return frames;
}

/* Each microphone gets the same hiss, too far apart in time for one frame to relate them. */
static void add_hiss(EffcodeMatrix samples, guint rate)
{
    const gsize shift = 4 * ec_talker_step(rate);
    const double peak = sqrt(3 * HISS_DENSITY * (double)samples.rows * rate / 2);
    g_auto(EffcodeMatrix) hiss = effcode_matrix_new(1, samples.columns + samples.rows * shift);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);

    for (gsize t = 0; t < hiss.columns; t++)
        hiss.data[t] = (float)(gint32)g_rand_int(rand) * 0x1p-31F;
    for (gsize mic = 0; mic < samples.rows; mic++) {
        float *row = effcode_matrix_row(samples, mic);
        const EcMixTerm terms[] = {{row, 1}, {hiss.data + mic * shift, (float)peak}};
        ec_signal_kernels()->mix(row, terms, G_N_ELEMENTS(terms), samples.columns);
    }
}

static void separate(EcBins *bins)
{
    ec_bins_iterate(bins, EC_VARIANCE_GAUSS, BROADBAND_ROUNDS);
    for (guint i = 0; i < EARLY_ALIGNMENTS; i++) {
        ec_align(bins);
        ec_bins_iterate(bins, EC_VARIANCE_LOCAL, ROUNDS_PER_ALIGNMENT);
    }
    ec_align(bins);
}

/* Noise and echoes lower the novelty of every talker, and that of the first shows by how much. */
static double get_relative(const double *novelties, guint rank)
{
    return novelties[rank] / sqrt(fmin(novelties[0], AMPLE));
}

/* A number that the talkers are sure to reach, found by doubling the outputs. A mix without delays
 * needs no more than these few rounds. */
static guint count_obvious_talkers(EcBins *bins, const GArray *frames)
{
    guint count = 1;
    while (count < bins->n_mics) {
        const guint n = MIN(2 * count, bins->n_mics);
        double novelties[EFFCODE_MAX_CHANNELS];
        ec_bins_use_sources(bins, n);
        ec_bins_iterate(bins, EC_VARIANCE_LAPLACE, FIRST_ROUNDS);
        ec_bins_iterate(bins, EC_VARIANCE_GAUSS, FIRST_ROUNDS);
        ec_measure_novelty(bins, frames, novelties);
        if (!(get_relative(novelties, n - 1) > OBVIOUS_TALKER))
            break;
        count = n;
    }
    return count;
}

/* Each further output starts beside those that there are. A faint talker may lose the last output
 * to the others' echoes, so an output that fails is reviewed once there is another. Gives 0 if all
 * the sound is steady. */
static guint count_talkers(EcBins *bins, const GArray *frames)
{
    guint count = count_obvious_talkers(bins, frames);
    for (guint n = count + 1; n <= MIN(count + 2, bins->n_mics); n++) {
        const double least = n < bins->n_mics ? TALKER : TALKER_WITHOUT_REVIEW;
        double novelties[EFFCODE_MAX_CHANNELS];
        ec_bins_use_sources(bins, n);
        separate(bins);
        ec_measure_novelty(bins, frames, novelties);
        if (!(novelties[0] > STEADY))
            return 0;
        if (count == n - 1 || get_relative(novelties, n - 2) > TALKER_ON_REVIEW)
            count = get_relative(novelties, n - 1) > least ? n : n - 1;
    }
    return count;
}

/* Gives 0 if there is nothing to count by. */
static guint count_on_mics(const EffcodeTalkerCounter *self, const guint *mics, guint n_mics)
{
    const guint rate = self->input.rate;
    const EffcodeMatrix excerpts = ec_excerpts_get(self->excerpts);
    if (n_mics < 2 || rate < LEAST_RATE || excerpts.columns == 0)
        return 0;

    g_auto(EffcodeMatrix) samples = level_mics(excerpts, mics, n_mics);
    g_autoptr(GArray) frames = list_whole_frames(self, samples);
    if (frames->len < LEAST_FRAMES)
        return 0;

    add_hiss(samples, rate);
    g_autoptr(EcBins) bins =
        ec_bins_new(samples, 1, rate, n_mics, 2 * ec_talker_step(rate), BANDWIDTH, self->workers);
    return count_talkers(bins, frames);
}

guint effcode_talker_counter_count(EffcodeTalkerCounter *self, gboolean *counted)
{
    guint mics[EFFCODE_MAX_CHANNELS];
    const guint n_mics =
        ec_list_channels(ec_screen(ec_excerpts_get(self->excerpts), self->input.rate).usable, mics);
    const guint count = count_on_mics(self, mics, n_mics);
    if (counted != NULL)
        *counted = count > 0;
    return count > 0 ? count : MAX(n_mics, 1);
}
