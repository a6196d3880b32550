#include "scene/waves.h"

#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/pages.h"
#include "kernels/signal.h"
#include "transform/fft.h"

/* A wave with less power than this has no phase to speak of. Rounding to 16 bits leaves 2e-11. */
#define LEAST_POWER 1e-12F

static gsize count_waves(const EcWaves *self)
{
    return self->image.rows * self->n_kept;
}

static gsize count_floats(const EcWaves *self)
{
    return ec_round_up(2 * count_waves(self), EC_SPECTRUM_STEP);
}

static float count_pixels(const EcWaves *self)
{
    return (float)(self->image.rows * self->image.columns);
}

static gboolean is_own_mirror(const EcWaves *self, gsize column)
{
    return column == 0 || 2 * column == self->image.columns;
}

EcWaves ec_waves_new(gsize rows, gsize columns)
{
    EcWaves self = {.image = {ec_floats_reserve(rows * columns), rows, columns, columns},
                    .n_kept = columns / 2 + 1};
    self.spectrum = ec_floats_new(count_floats(&self));
    self.turns = ec_floats_new(count_floats(&self));
    self.turned = ec_floats_reserve(count_floats(&self));
    return self;
}

void ec_waves_clear(EcWaves *self)
{
    g_aligned_free(self->image.data);
    g_aligned_free(self->spectrum);
    g_aligned_free(self->turns);
    g_aligned_free(self->turned);
    g_free(self->amplitudes);
    *self = (EcWaves){0};
}

/* Gives the turns the length that undoes the transforms' gain, and the symmetry of a real image. In
 * the columns that are their own mirrors, opposite waves are conjugate, and one that is its own
 * opposite stays as it is. */
static void settle_turns(const EcWaves *self)
{
    const gsize rows = self->image.rows;
    const float length = 1 / count_pixels(self);
    float *restrict turns = self->turns;
    for (gsize i = 0, n = count_waves(self); i < n; i++) {
        const float re = turns[2 * i] + copysignf(1e-18F, turns[2 * i]), im = turns[2 * i + 1];
        const float gain = length / sqrtf(re * re + im * im);
        turns[2 * i] = re * gain;
        turns[2 * i + 1] = im * gain;
    }
    for (gsize x = 0; x < self->n_kept; x++) {
        for (gsize y = 0; is_own_mirror(self, x) && 2 * y <= rows; y++) {
            const float *wave = turns + 2 * (y * self->n_kept + x);
            float *opposite = turns + 2 * ((y > 0 ? rows - y : 0) * self->n_kept + x);
            opposite[0] = opposite == wave ? length : wave[0];
            opposite[1] = opposite == wave ? 0 : -wave[1];
        }
    }
}

void ec_waves_draw_turns(const EcWaves *self, GRand *rand)
{
    effcode_random_fill_normal(rand, self->turns, 2 * count_waves(self));
    settle_turns(self);
}

void ec_waves_copy_turns(const EcWaves *self, const EcWaves *finer)
{
    const gsize rows = self->image.rows;
    for (gsize y = 0; y < rows; y++) {
        const gsize same = 2 * y < rows ? y : finer->image.rows - (rows - y);
        memcpy(self->turns + 2 * y * self->n_kept, finer->turns + 2 * same * finer->n_kept,
               2 * self->n_kept * sizeof(float));
    }
    settle_turns(self);
}

static const EcFft *get_fft(const EcWaves *self)
{
    return ec_fft_get_real_plane(self->image.rows, self->image.columns);
}

void ec_waves_turn(const EcWaves *self)
{
    ec_fft_forward(get_fft(self), self->image.data, self->spectrum);
    ec_signal_kernels()->multiply_spectra(
        self->turned, &(EcSpectrumTerm){self->spectrum, self->turns}, 1, count_floats(self));
    ec_fft_inverse(get_fft(self), self->turned, self->image.data);
}

/* Their squares, with the mirrored ones, sum to the inverse of the number of pixels. */
static float *new_amplitudes(const EcWaves *self, double exponent)
{
    float *amplitudes = g_new0(float, count_waves(self));
    double energy = 0;
    for (gsize i = 1; i < count_waves(self); i++) {
        const double down = ec_fft_frequency(i / self->n_kept, self->image.rows);
        const double along = ec_fft_frequency(i % self->n_kept, self->image.columns);
        const gboolean is_mirrored = !is_own_mirror(self, i % self->n_kept);
        amplitudes[i] = powf((float)(down * down + along * along), (float)-exponent / 4);
        energy += (double)amplitudes[i] * amplitudes[i] * (1 + is_mirrored);
    }
    for (gsize i = 1; i < count_waves(self); i++)
        amplitudes[i] /= (float)sqrt(energy * count_pixels(self));
    return amplitudes;
}

void ec_waves_impose_power_law(EcWaves *self, double exponent, gboolean flattens)
{
    if (self->amplitudes == NULL)
        self->amplitudes = new_amplitudes(self, exponent);
    /* The transform would round a constant into false waves. */
    const float level = flattens ? self->image.data[0] : 0;
    for (gsize i = 0, n = self->image.rows * self->image.columns; i < n; i++)
        self->image.data[i] -= level;
    ec_fft_forward(get_fft(self), self->image.data, self->spectrum);

    const float own = (float)flattens / count_pixels(self), least = flattens ? LEAST_POWER : 1;
    float *restrict waves = self->spectrum;
    const float *restrict amplitudes = self->amplitudes;
    for (gsize i = 0, n = count_waves(self); i < n; i++) {
        const float power = waves[2 * i] * waves[2 * i] + waves[2 * i + 1] * waves[2 * i + 1];
        const float gain = amplitudes[i] / sqrtf(own * power + least);
        waves[2 * i] *= gain;
        waves[2 * i + 1] *= gain;
    }
    ec_fft_inverse(get_fft(self), self->spectrum, self->image.data);
}
