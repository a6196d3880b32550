#include "stats/bands.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"

#define N_BANDS EFFCODE_SPECTROGRAM_BANDS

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

double ec_bands_locate(const EcBands *self, double hertz)
{
    return log1p(hertz / MEL_KNEE) / log1p(self->rate / 2.0 / MEL_KNEE);
}

static void lay_out_bands(EcBands *self)
{
    const double top = log1p(self->rate / 2.0 / MEL_KNEE);
    for (guint band = 0; band <= N_BANDS; band++) {
        const double hertz = MEL_KNEE * expm1(top * band / N_BANDS);
        self->first_bin[band] = (guint)lround(hertz / self->rate * (double)self->fft_size);
    }
    self->first_voice_band = (guint)(N_BANDS * ec_bands_locate(self, VOICE_LOW));
    self->end_voice_band = (guint)(N_BANDS * fmin(ec_bands_locate(self, VOICE_HIGH), 1));
}

EcBands *ec_bands_new(guint rate, guint n_channels)
{
    EcBands *self = g_new0(EcBands, 1);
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

    self->recent = effcode_matrix_new(n_channels, self->window_size);
    self->signal = ec_floats_new(self->fft_size);
    self->spectrum = ec_floats_new(self->fft_size + 2);
    self->frame = ec_floats_new(n_channels * EC_CELL_SIZE);
    return self;
}

void ec_bands_free(EcBands *self)
{
    g_aligned_free(self->window);
    g_aligned_free(self->signal);
    g_aligned_free(self->spectrum);
    g_aligned_free(self->frame);
    effcode_matrix_clear(&self->recent);
    g_free(self);
}

/* A band narrower than a bin takes the nearest. */
static guint count_bins(const EcBands *self, guint band)
{
    return MAX(self->first_bin[band + 1] - self->first_bin[band], 1);
}

static void measure_bands(EcBands *self, guint channel)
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
        self->frame[channel * EC_CELL_SIZE + band] = sum / (float)n_bins;
    }
}

/* Notes which channel has lately been strongest in each band, and how strong. */
static void track_leaders(EcBands *self, gsize hop)
{
    const float decay = (float)pow(10, -ECHO_DECAY / 10 * (double)hop / self->rate);
    for (guint band = 0; band < N_BANDS; band++) {
        self->lead[band] *= decay;
        for (guint channel = 0; channel < self->n_channels; channel++) {
            if (self->frame[channel * EC_CELL_SIZE + band] > self->lead[band]) {
                self->lead[band] = self->frame[channel * EC_CELL_SIZE + band];
                self->leader[band] = channel;
            }
        }
    }
}

static void measure_voices(EcBands *self)
{
    for (guint channel = 0; channel < self->n_channels; channel++) {
        float *cell = self->frame + channel * EC_CELL_SIZE;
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
    }
}

void ec_bands_analyse(EcBands *self, gsize hop)
{
    for (guint channel = 0; channel < self->n_channels; channel++)
        measure_bands(self, channel);
    track_leaders(self, hop);
    measure_voices(self);
}

void ec_bands_advance(EcBands *self, gsize hop)
{
    self->n_recent -= hop;
    for (guint channel = 0; channel < self->n_channels; channel++) {
        float *samples = effcode_matrix_row(self->recent, channel);
        memmove(samples, samples + hop, self->n_recent * sizeof(float));
    }
}
