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

#define LEAST_RATE 4000
#define LEAST_FRAMES 24

#define BANDWIDTH 2125 /* Hz */

/* A frame 60 dB under the mean is a gap in the recording, and lacks even the room's noise. */
#define GAP 1e-6

#define LEAST_NOVELTY 0.055
#define STEADY 0.05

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

static void separate(EcBins *bins, gboolean afresh)
{
    if (afresh)
        ec_bins_iterate(bins, EC_VARIANCE_LAPLACE, 2);
    ec_bins_iterate(bins, EC_VARIANCE_GAUSS, 2);
    for (guint i = 0; i < (afresh ? 2 : 1); i++) {
        ec_align(bins);
        ec_bins_iterate(bins, EC_VARIANCE_LOCAL, afresh ? 3 : 2);
    }
    ec_align(bins);
}

static guint count_talkers(const EffcodeTalkerCounter *self, EffcodeMatrix samples,
                           const GArray *frames)
{
    const guint rate = self->input.rate;
    g_autoptr(EcBins) bins = ec_bins_new(samples, 1, rate, samples.rows, 2 * ec_talker_step(rate),
                                         BANDWIDTH, self->workers);
    for (guint n = 2; n <= samples.rows; n++) {
        double novelties[EFFCODE_MAX_CHANNELS];
        ec_bins_use_sources(bins, n);
        separate(bins, n == 2);
        ec_measure_novelty(bins, (const gsize *)frames->data, frames->len, novelties);
        if (novelties[0] < STEADY)
            break;
        if (novelties[n - 1] < LEAST_NOVELTY * sqrt(fmin(novelties[0], 2)))
            return n - 1;
    }
    return samples.rows;
}

guint effcode_talker_counter_count(EffcodeTalkerCounter *self)
{
    const EffcodeMatrix excerpts = ec_excerpts_get(self->excerpts);
    guint mics[EFFCODE_MAX_CHANNELS];
    const guint n_mics = ec_list_channels(G_MAXUINT32 >> (32 - excerpts.rows), mics);
    if (n_mics < 2 || self->input.rate < LEAST_RATE || excerpts.columns == 0)
        return MAX(n_mics, 1);

    g_auto(EffcodeMatrix) samples = level_mics(excerpts, mics, n_mics);
    g_autoptr(GArray) frames = list_whole_frames(self, samples);
    return frames->len < LEAST_FRAMES ? n_mics : count_talkers(self, samples, frames);
}
