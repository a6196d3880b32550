#include <effcode/spectrogram.h>

#include <math.h>
#include <string.h>

#include "core/subnormals.h"
#include "stats/bands.h"

#define MAX_COLUMNS EFFCODE_SPECTROGRAM_MAX_COLUMNS

/* Samples are limited to this, so that sums of their powers stay finite. */
#define MAX_SAMPLE 1e12F

/* The histogram of frame totals has steps of 1 dB from this level up. */
#define LOWEST_LEVEL (-200)
#define N_LEVELS 400
/* Even a talker who never stops is between words for this share of the time. */
#define QUIET_SHARE 0.1

struct EffcodeSpectrogram {
    guint rate;
    guint n_channels;
    EcBands *bands;
    guint64 n_fed;
    guint64 centre; /* of the next frame, in samples from the start */

    EffcodeMatrix columns;       /* [MAX_COLUMNS, n_channels * EC_CELL_SIZE]: means over frames */
    guint n_frames[MAX_COLUMNS]; /* in each column */
    gsize n_columns;
    guint64 span;                /* samples per column */
    guint64 (*levels)[N_LEVELS]; /* [n_channels]: how many frames had each total */
};

double effcode_spectrogram_locate(const EffcodeSpectrogram *self, double hertz)
{
    return ec_bands_locate(self->bands, hertz);
}

EffcodeSpectrogram *effcode_spectrogram_new(guint rate, guint n_channels)
{
    g_return_val_if_fail(rate > 0 && n_channels > 0, NULL);

    EffcodeSpectrogram *self = g_new0(EffcodeSpectrogram, 1);
    self->rate = rate;
    self->n_channels = n_channels;
    self->bands = ec_bands_new(rate, n_channels);
    self->span = self->bands->window_size / 8;
    self->centre = self->span / 2;
    self->bands->n_recent = self->bands->window_size / 2 - self->centre;
    self->columns = effcode_matrix_new(MAX_COLUMNS, n_channels * EC_CELL_SIZE);
    self->levels = g_malloc0_n(n_channels, sizeof *self->levels);
    return self;
}

void effcode_spectrogram_free(EffcodeSpectrogram *self)
{
    ec_bands_free(self->bands);
    effcode_matrix_clear(&self->columns);
    g_free(self->levels);
    g_free(self);
}

/* A frame for each column, and never so few that a sound falls between them. */
static gsize hop_size(const EffcodeSpectrogram *self)
{
    return MIN(self->span, self->bands->window_size / 2);
}

static void count_levels(EffcodeSpectrogram *self)
{
    gboolean any_sound = FALSE;
    for (guint channel = 0; channel < self->n_channels; channel++)
        any_sound |= ec_bands_get_level(self->bands, channel, EC_VOICE_TOTAL) > 0;
    for (guint channel = 0; any_sound && channel < self->n_channels; channel++) {
        const float total = ec_bands_get_level(self->bands, channel, EC_VOICE_TOTAL);
        const float step = 10 * log10f(total) - LOWEST_LEVEL;
        self->levels[channel][(guint)CLAMP(step, 0, N_LEVELS - 1)]++;
    }
}

/* Makes `column` the mean of its own frames and `n_frames` more, whose mean is `values`. */
static void add_to_column(EffcodeSpectrogram *self, gsize column, const float *values,
                          guint n_frames)
{
    float *mean = effcode_matrix_row(self->columns, column);
    self->n_frames[column] += n_frames;
    const float weight = (float)n_frames / (float)self->n_frames[column];
    for (gsize i = 0; i < self->columns.columns; i++)
        mean[i] = (1 - weight) * mean[i] + weight * values[i];
}

static void merge_columns(EffcodeSpectrogram *self)
{
    for (gsize from = 1; from < MAX_COLUMNS; from++) {
        add_to_column(self, from / 2, effcode_matrix_row(self->columns, from),
                      self->n_frames[from]);
        self->n_frames[from] = 0;
    }
    self->span *= 2;
}

static void analyse_frame(EffcodeSpectrogram *self)
{
    const EcFloatMode mode = ec_flush_subnormals();
    ec_bands_analyse(self->bands, hop_size(self));
    count_levels(self);

    if (self->centre / self->span == MAX_COLUMNS)
        merge_columns(self);
    self->n_columns = self->centre / self->span + 1;
    add_to_column(self, self->n_columns - 1, self->bands->frame, 1);
    ec_float_mode_set(mode);

    ec_bands_advance(self->bands, hop_size(self));
    self->centre += hop_size(self);
}

void effcode_spectrogram_feed(EffcodeSpectrogram *self, const float *frames, gsize n_frames)
{
    self->n_fed += n_frames;
    while (n_frames > 0) {
        const gsize count = MIN(n_frames, self->bands->window_size - self->bands->n_recent);
        for (guint channel = 0; channel < self->n_channels; channel++) {
            float *to = effcode_matrix_row(self->bands->recent, channel) + self->bands->n_recent;
            for (gsize t = 0; t < count; t++) {
                const float sample = frames[t * self->n_channels + channel];
                to[t] = isfinite(sample) ? CLAMP(sample, -MAX_SAMPLE, MAX_SAMPLE) : 0;
            }
        }
        frames += count * self->n_channels;
        n_frames -= count;
        self->bands->n_recent += count;
        if (self->bands->n_recent == self->bands->window_size)
            analyse_frame(self);
    }
}

void effcode_spectrogram_finish(EffcodeSpectrogram *self)
{
    while (self->centre < self->n_fed || self->n_columns * self->span < self->n_fed) {
        for (guint channel = 0; channel < self->n_channels; channel++)
            memset(effcode_matrix_row(self->bands->recent, channel) + self->bands->n_recent, 0,
                   (self->bands->window_size - self->bands->n_recent) * sizeof(float));
        self->bands->n_recent = self->bands->window_size;
        analyse_frame(self);
    }
}

EffcodeSpectrogramInfo effcode_spectrogram_get_info(const EffcodeSpectrogram *self)
{
    return (EffcodeSpectrogramInfo){
        .rate = self->rate,
        .n_channels = self->n_channels,
        .duration = (double)self->n_fed / self->rate,
        .column_duration = (double)self->span / self->rate,
    };
}

static EffcodeMatrix view_cells(const EffcodeSpectrogram *self, guint channel, gsize first,
                                gsize count)
{
    g_return_val_if_fail(channel < self->n_channels, (EffcodeMatrix){0});

    return effcode_matrix_columns(effcode_matrix_rows(self->columns, 0, self->n_columns),
                                  channel * EC_CELL_SIZE + first, count);
}

EffcodeMatrix effcode_spectrogram_get_power(const EffcodeSpectrogram *self, guint channel)
{
    return view_cells(self, channel, 0, EFFCODE_SPECTROGRAM_BANDS);
}

EffcodeMatrix ec_spectrogram_get_voice_levels(const EffcodeSpectrogram *self, guint channel)
{
    return view_cells(self, channel, EFFCODE_SPECTROGRAM_BANDS, EC_N_VOICE_LEVELS);
}

float ec_spectrogram_get_noise_floor(const EffcodeSpectrogram *self, guint channel)
{
    const guint64 *counts = self->levels[channel];
    guint64 n_all = 0;
    for (guint step = 0; step < N_LEVELS; step++)
        n_all += counts[step];

    int step = 0;
    for (guint64 n_below = 0; (double)n_below < QUIET_SHARE * (double)n_all; step++)
        n_below += counts[step];
    return powf(10, (float)(LOWEST_LEVEL + step) / 10);
}
