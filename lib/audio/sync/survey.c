#include "audio/sync/survey.h"

#include <math.h>

#include "kernels/signal.h"

/* A level is taken every 50 ms, but from no fewer frames than keep noise within 0.4 dB. */
#define LEVELS_PER_SECOND 20
#define MIN_BLOCK_FRAMES 256

/* The standard deviation of the level in dB. Speech has 5 to 20. */
#define LIVELY 1.5

typedef struct {
    double count;
    double sum;
    double squares;
} Levels;

static void add_level(Levels *levels, const float *samples, gsize n)
{
    const EcLevel level = ec_signal_kernels()->measure(samples, n);
    const double variance = level.mean_square - level.mean * level.mean;
    if (variance <= 1e-5 * level.mean_square) /* digital silence, or rounding of a constant */
        return;
    const double decibels = 10 * log10(variance);
    *levels =
        (Levels){levels->count + 1, levels->sum + decibels, levels->squares + decibels * decibels};
}

static double spread(Levels levels)
{
    const double count = MAX(levels.count, 1);
    return sqrt(MAX(levels.squares / count - pow(levels.sum / count, 2), 0));
}

/* The first channel that is at least half as lively as any. */
static void choose_channel(EcSurvey *self, const Levels *levels)
{
    double most = 0;
    for (guint c = 0; c < self->recording->n_channels; c++)
        most = MAX(most, spread(levels[c]));
    while (spread(levels[self->channel]) < most / 2)
        self->channel++;
    self->lively = most > LIVELY;
}

gboolean ec_survey(EcSurvey *self, const EffcodeRecording *recording, GError **error)
{
    const gsize n_channels = recording->n_channels;
    const gsize block = MAX(recording->rate / LEVELS_PER_SECOND, MIN_BLOCK_FRAMES);
    g_autofree float *frames = g_new(float, block *n_channels);
    g_autofree float *samples = g_new(float, block);
    Levels levels[EFFCODE_MAX_CHANNELS] = {0};

    *self = (EcSurvey){.recording = recording};
    if (!recording->rewind(recording->data, error))
        return FALSE;
    gssize count = 0;
    while ((count = recording->read(recording->data, frames, block, error)) > 0) {
        self->n_frames += count;
        for (gsize c = 0; c < n_channels && count >= MIN_BLOCK_FRAMES; c++) {
            ec_signal_kernels()->gather(samples, frames + c, n_channels, 0, count);
            add_level(&levels[c], samples, count);
        }
    }
    choose_channel(self, levels);
    return count == 0;
}
