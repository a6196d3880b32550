#include <effcode/spectrogram.h>

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/subnormals.h"
#include "stats/voice-levels.h"
#include "transform/fft.h"

#define N_BANDS EFFCODE_SPECTROGRAM_BANDS
#define MAX_COLUMNS EFFCODE_SPECTROGRAM_MAX_COLUMNS
/* A cell is one channel's part of a column: its bands, then its voice levels. */
#define CELL_SIZE (N_BANDS + EC_N_VOICE_LEVELS)

/* Seconds, at least: resolves both a voice's harmonics and its syllables. */
#define WINDOW_DURATION 0.032
#define MIN_WINDOW 32
/* Shorter windows are padded to this, so that the bands sample a smooth spectrum. */
#define MIN_FFT_SIZE 512
/* Hz. The mel scale is linear well below this, and logarithmic above. */
#define MEL_KNEE 700.0
/* Hz. Rumble and hum lie below, and little of a voice's power above. */
#define VOICE_LOW 120.0
#define VOICE_HIGH 5000.0
/* Leakage is more than 6 dB under the sound that it comes from. */
#define OWN_SHARE 0.25F
/* dB per second. Leakage is mostly echoes, and in a live room they fade this slowly. */
#define ECHO_DECAY 60.0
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
    gsize window_size;
    gsize fft_size;
    const EcFft *fft;
    float *window;
    guint first_bin[N_BANDS + 1];
    guint first_voice_band;
    guint end_voice_band;

    guint64 n_fed;
    EffcodeMatrix recent; /* [n_channels, window_size]: the next frame, as far as it has come */
    gsize n_recent;
    guint64 centre; /* of the next frame, in samples from the start */

    float *signal;   /* [fft_size] */
    float *spectrum; /* [fft_size + 2] */
    float *frame;    /* [n_channels, CELL_SIZE] */
    guint leader[N_BANDS];
    float lead[N_BANDS];

    EffcodeMatrix columns;       /* [MAX_COLUMNS, n_channels * CELL_SIZE]: means over frames */
    guint n_frames[MAX_COLUMNS]; /* in each column */
    gsize n_columns;
    guint64 span;                /* samples per column */
    guint64 (*levels)[N_LEVELS]; /* [n_channels]: how many frames had each total */
};

double effcode_spectrogram_locate(const EffcodeSpectrogram *self, double hertz)
{
    return log1p(hertz / MEL_KNEE) / log1p(self->rate / 2.0 / MEL_KNEE);
}

static void lay_out_bands(EffcodeSpectrogram *self)
{
    const double top = log1p(self->rate / 2.0 / MEL_KNEE);
    for (guint band = 0; band <= N_BANDS; band++) {
        const double hertz = MEL_KNEE * expm1(top * band / N_BANDS);
        self->first_bin[band] = (guint)lround(hertz / self->rate * (double)self->fft_size);
    }
    self->first_voice_band = (guint)(N_BANDS * effcode_spectrogram_locate(self, VOICE_LOW));
    self->end_voice_band = (guint)(N_BANDS * fmin(effcode_spectrogram_locate(self, VOICE_HIGH), 1));
}

EffcodeSpectrogram *effcode_spectrogram_new(guint rate, guint n_channels)
{
    g_return_val_if_fail(rate > 0 && n_channels > 0, NULL);

    EffcodeSpectrogram *self = g_new0(EffcodeSpectrogram, 1);
    self->rate = rate;
    self->n_channels = n_channels;
    self->window_size = MIN_WINDOW;
    while ((double)self->window_size < WINDOW_DURATION * rate)
        self->window_size *= 2;
    self->fft_size = MAX(self->window_size, MIN_FFT_SIZE);
    self->fft = ec_fft_get(self->fft_size);
    lay_out_bands(self);

    /* Hann's window, scaled to sum to 2: a sine's amplitude is split between two bins. */
    const double size = (double)self->window_size;
    self->window = ec_floats_new(self->window_size);
    for (gsize t = 0; t < self->window_size; t++)
        self->window[t] = (float)((1 - cos(2 * G_PI * (double)t / size)) * 2 / size);

    self->span = self->window_size / 8;
    self->centre = self->span / 2;
    self->n_recent = self->window_size / 2 - self->centre;
    self->recent = effcode_matrix_new(n_channels, self->window_size);
    self->signal = ec_floats_new(self->fft_size);
    self->spectrum = ec_floats_new(self->fft_size + 2);
    self->frame = ec_floats_new(n_channels * CELL_SIZE);
    self->columns = effcode_matrix_new(MAX_COLUMNS, n_channels * CELL_SIZE);
    self->levels = g_malloc0_n(n_channels, sizeof *self->levels);
    return self;
}

void effcode_spectrogram_free(EffcodeSpectrogram *self)
{
    g_aligned_free(self->window);
    g_aligned_free(self->signal);
    g_aligned_free(self->spectrum);
    g_aligned_free(self->frame);
    effcode_matrix_clear(&self->recent);
    effcode_matrix_clear(&self->columns);
    g_free(self->levels);
    g_free(self);
}

/* A frame for each column, and never so few that a sound falls between them. */
static gsize hop_size(const EffcodeSpectrogram *self)
{
    return MIN(self->span, self->window_size / 2);
}

/* A band narrower than a bin takes the nearest. */
static guint count_bins(const EffcodeSpectrogram *self, guint band)
{
    return MAX(self->first_bin[band + 1] - self->first_bin[band], 1);
}

static void measure_bands(EffcodeSpectrogram *self, guint channel)
{
    const float *samples = effcode_matrix_row(self->recent, channel);
    for (gsize t = 0; t < self->window_size; t++)
        self->signal[t] = self->window[t] * samples[t];
    ec_fft_forward(self->fft, self->signal, self->spectrum);

    for (guint band = 0; band < N_BANDS; band++) {
        const float *parts = self->spectrum + 2 * self->first_bin[band];
        const guint n_bins = count_bins(self, band);
        float sum = 0;
        for (guint i = 0; i < 2 * n_bins; i++)
            sum += parts[i] * parts[i];
        self->frame[channel * CELL_SIZE + band] = sum / (float)n_bins;
    }
}

/* Notes which channel has lately been strongest in each band, and how strong. */
static void track_leaders(EffcodeSpectrogram *self)
{
    const float decay = (float)pow(10, -ECHO_DECAY / 10 * (double)hop_size(self) / self->rate);
    for (guint band = 0; band < N_BANDS; band++) {
        self->lead[band] *= decay;
        for (guint channel = 0; channel < self->n_channels; channel++) {
            if (self->frame[channel * CELL_SIZE + band] > self->lead[band]) {
                self->lead[band] = self->frame[channel * CELL_SIZE + band];
                self->leader[band] = channel;
            }
        }
    }
}

static void measure_voices(EffcodeSpectrogram *self)
{
    gboolean any_sound = FALSE;
    for (guint channel = 0; channel < self->n_channels; channel++) {
        float *cell = self->frame + channel * CELL_SIZE;
        float total = 0;
        float own = 0;
        for (guint band = self->first_voice_band; band < self->end_voice_band; band++) {
            const float power = cell[band] * (self->first_bin[band + 1] - self->first_bin[band]);
            total += power;
            if (self->leader[band] == channel || cell[band] >= OWN_SHARE * self->lead[band])
                own += power;
        }
        cell[N_BANDS + EC_VOICE_TOTAL] = total;
        cell[N_BANDS + EC_VOICE_OWN] = own;
        any_sound |= total > 0;
    }
    for (guint channel = 0; any_sound && channel < self->n_channels; channel++) {
        const float total = self->frame[channel * CELL_SIZE + N_BANDS + EC_VOICE_TOTAL];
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
    for (guint channel = 0; channel < self->n_channels; channel++)
        measure_bands(self, channel);
    track_leaders(self);
    measure_voices(self);

    if (self->centre / self->span == MAX_COLUMNS)
        merge_columns(self);
    self->n_columns = self->centre / self->span + 1;
    add_to_column(self, self->n_columns - 1, self->frame, 1);
    ec_float_mode_set(mode);

    const gsize hop = hop_size(self);
    self->centre += hop;
    self->n_recent -= hop;
    for (guint channel = 0; channel < self->n_channels; channel++) {
        float *samples = effcode_matrix_row(self->recent, channel);
        memmove(samples, samples + hop, self->n_recent * sizeof(float));
    }
}

void effcode_spectrogram_feed(EffcodeSpectrogram *self, const float *frames, gsize n_frames)
{
    self->n_fed += n_frames;
    while (n_frames > 0) {
        const gsize count = MIN(n_frames, self->window_size - self->n_recent);
        for (guint channel = 0; channel < self->n_channels; channel++) {
            float *to = effcode_matrix_row(self->recent, channel) + self->n_recent;
            for (gsize t = 0; t < count; t++) {
                const float sample = frames[t * self->n_channels + channel];
                to[t] = isfinite(sample) ? CLAMP(sample, -MAX_SAMPLE, MAX_SAMPLE) : 0;
            }
        }
        frames += count * self->n_channels;
        n_frames -= count;
        self->n_recent += count;
        if (self->n_recent == self->window_size)
            analyse_frame(self);
    }
}

void effcode_spectrogram_finish(EffcodeSpectrogram *self)
{
    while (self->centre < self->n_fed || self->n_columns * self->span < self->n_fed) {
        for (guint channel = 0; channel < self->n_channels; channel++)
            memset(effcode_matrix_row(self->recent, channel) + self->n_recent, 0,
                   (self->window_size - self->n_recent) * sizeof(float));
        self->n_recent = self->window_size;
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
                                  channel * CELL_SIZE + first, count);
}

EffcodeMatrix effcode_spectrogram_get_power(const EffcodeSpectrogram *self, guint channel)
{
    return view_cells(self, channel, 0, N_BANDS);
}

EffcodeMatrix ec_spectrogram_get_voice_levels(const EffcodeSpectrogram *self, guint channel)
{
    return view_cells(self, channel, N_BANDS, EC_N_VOICE_LEVELS);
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
