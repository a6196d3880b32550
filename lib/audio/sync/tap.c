#include "audio/sync/tap.h"

#include <effcode/error.h>
#include <math.h>
#include <soxr.h>
#include <string.h>

#include "kernels/signal.h"

#define BLOCK_FRAMES 4096

/* Of half the lower rate. Above it one microphone alone hears, and nothing can be separated. */
#define PASSBAND 0.98

struct EcTap {
    const EffcodeRecording *recording;
    int channel;
    guint n_channels; /* that go out */
    gint64 lead;      /* frames of silence still to give; if negative, frames still to drop */
    gboolean ended;
    soxr_t resampler; /* or NULL */
    float *block;     /* [BLOCK_FRAMES, the recording's channels] */
    float *picked;    /* [BLOCK_FRAMES, n_channels] */
    GError *error;    /* met while the resampler was reading */
};

/* Fills up to n_frames of all channels. Returns how many, which may be 0, or -1. */
static gssize read_some(EcTap *self, float *frames, gsize n_frames, GError **error)
{
    const EffcodeRecording *recording = self->recording;
    const gint64 lead = self->lead;
    gssize count = lead != 0 && !self->ended ? MIN((gint64)n_frames, ABS(lead)) : (gssize)n_frames;
    if (lead > 0 || self->ended) {
        memset(frames, 0, count * recording->n_channels * sizeof(float));
        self->lead -= lead > 0 ? count : 0;
        return count;
    }
    count = recording->read(recording->data, frames, count, error);
    self->ended = count == 0;
    if (lead == 0 || count < 0)
        return count;
    self->lead += count;
    return 0;
}

/* Fills up to BLOCK_FRAMES of the channels that go out. Returns how many, at least 1, or -1. */
static gssize pick(EcTap *self, float *frames, gsize n_frames, GError **error)
{
    const gboolean all = self->channel == EC_ALL_CHANNELS;
    const gboolean direct = all && self->resampler == NULL;
    gssize count = 0;
    while (count == 0)
        count = read_some(self, direct ? frames : self->block, MIN(n_frames, BLOCK_FRAMES), error);
    if (count > 0 && !direct)
        ec_signal_kernels()->gather(frames, self->block + MAX(self->channel, 0),
                                    all ? 1 : self->recording->n_channels, 0,
                                    count * self->n_channels);
    return count;
}

static size_t supply(void *data, soxr_in_t *frames, size_t n_frames)
{
    EcTap *self = data;
    const gssize count =
        self->error == NULL ? pick(self, self->picked, n_frames, &self->error) : -1;
    *frames = count > 0 ? self->picked : NULL;
    return MAX(count, 0);
}

static gboolean refuse(const EcTap *self, soxr_error_t cause, GError **error)
{
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "'%s' cannot be resampled: %s",
                self->recording->name, cause);
    return FALSE;
}

static gboolean start_resampler(EcTap *self, double from, double to, GError **error)
{
    soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, SOXR_HI_PREC_CLOCK);
    quality.passband_end = PASSBAND;
    soxr_error_t cause = NULL;
    self->resampler = soxr_create(from, to, self->n_channels, &cause, NULL, &quality, NULL);
    if (cause == NULL)
        cause = soxr_set_input_fn(self->resampler, supply, self, BLOCK_FRAMES);
    return cause == NULL || refuse(self, cause, error);
}

EcTap *ec_tap_new(const EffcodeRecording *recording, int channel, EffcodeClock clock, guint rate,
                  GError **error)
{
    const double true_rate = recording->rate * (1 + clock.drift * 1e-6);
    g_autoptr(EcTap) self = g_new0(EcTap, 1);
    self->recording = recording;
    self->channel = channel;
    self->n_channels = channel == EC_ALL_CHANNELS ? recording->n_channels : 1;
    self->lead = llround(clock.offset * true_rate);
    self->block = g_new(float, (gsize)BLOCK_FRAMES * recording->n_channels);
    self->picked = g_new(float, (gsize)BLOCK_FRAMES * self->n_channels);
    if (!recording->rewind(recording->data, error) ||
        (true_rate != rate && !start_resampler(self, true_rate, rate, error)))
        return NULL;
    return g_steal_pointer(&self);
}

void ec_tap_free(EcTap *self)
{
    g_clear_pointer(&self->resampler, soxr_delete);
    g_clear_error(&self->error);
    g_free(self->block);
    g_free(self->picked);
    g_free(self);
}

static gssize resample(EcTap *self, float *frames, gsize n_frames, GError **error)
{
    const gsize count = soxr_output(self->resampler, frames, MIN(n_frames, BLOCK_FRAMES));
    if (self->error != NULL)
        g_propagate_error(error, g_steal_pointer(&self->error));
    else if (count == 0)
        refuse(self, soxr_strerror(soxr_error(self->resampler)), error);
    else
        return (gssize)count;
    return -1;
}

gboolean ec_tap_read(EcTap *self, float *frames, gsize n_frames, GError **error)
{
    while (n_frames > 0) {
        const gssize count =
            (self->resampler != NULL ? resample : pick)(self, frames, n_frames, error);
        if (count < 0)
            return FALSE;
        frames += count * self->n_channels;
        n_frames -= count;
    }
    return TRUE;
}
