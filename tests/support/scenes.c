#include "support/scenes.h"

#include <complex.h>
#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "transform/fft.h"

#define TALKER_RMS 0.05
#define MAX_HARMONICS 24
#define DIRECT_TAPS 32 /* filters up to this long are applied without transforms */

static void scale_to_energy(float *samples, gsize n, double energy)
{
    double sum = 0;
    for (gsize t = 0; t < n; t++)
        sum += (double)samples[t] * samples[t];
    for (gsize t = 0; t < n && sum > 0; t++)
        samples[t] *= (float)sqrt(energy / sum);
}

EffcodeMatrix test_noise(guint n_channels, gsize n_frames, double rms, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    const EffcodeMatrix noise = effcode_matrix_new(n_channels, n_frames);
    for (guint channel = 0; channel < n_channels; channel++) {
        for (gsize t = 0; t < n_frames; t++)
            effcode_matrix_row(noise, channel)[t] = (float)(rms * effcode_random_normal(rand));
    }
    return noise;
}

/* Writes the first `n` of a syllable's `length` frames. Frequencies are in cycles per frame. */
static void say_syllable(float *to, gsize n, gsize length, double pitch, GRand *rand)
{
    const double glide = g_rand_double_range(rand, -0.2, 0.2);
    const double formant = g_rand_double_range(rand, 2, 10);
    const double loudness = g_rand_double_range(rand, 0.3, 1);
    const double breath = g_rand_double_range(rand, 0.05, 0.4);
    const guint n_harmonics = MIN(MAX_HARMONICS, 0.4 / pitch);
    double weights[MAX_HARMONICS];
    double phase = 0;

    for (guint h = 0; h < n_harmonics; h++)
        weights[h] =
            (g_rand_boolean(rand) ? 1 : -1) * (1.0 / (h + 1) + 1 / (2 + pow(h - formant, 2)));
    for (gsize t = 0; t < n; t++) {
        const double progress = (double)t / (double)length;
        double sum = breath * g_rand_double_range(rand, -1, 1);
        phase += 2 * G_PI * pitch * (1 + glide * progress);
        /* sin((h + 1) x) = 2 cos(x) sin(h x) - sin((h - 1) x) */
        const double twice_cosine = 2 * cos(phase);
        double harmonic = sin(phase);
        double below = 0;
        for (guint h = 0; h < n_harmonics; h++) {
            const double above = twice_cosine * harmonic - below;
            sum += weights[h] * harmonic;
            below = harmonic;
            harmonic = above;
        }
        to[t] = (float)(loudness * 4 * progress * (1 - progress) * sum);
    }
}

EffcodeMatrix test_talkers(guint n_talkers, gsize n_frames, guint rate, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    const EffcodeMatrix talkers = effcode_matrix_new(n_talkers, n_frames);
    for (guint talker = 0; talker < n_talkers; talker++) {
        float *samples = effcode_matrix_row(talkers, talker);
        const double pitch = 100 * pow(2.6, (talker + 0.5) / n_talkers) / rate;
        for (gsize t = 0; t < n_frames;) {
            const gsize length = 1 + (gsize)(g_rand_double_range(rand, 0.08, 0.3) * rate);
            say_syllable(samples + t, MIN(length, n_frames - t), length,
                         pitch * g_rand_double_range(rand, 0.85, 1.15), rand);
            t += length + (gsize)(0.3 * pow(g_rand_double(rand), 3) * rate);
        }
        scale_to_energy(samples, n_frames, TALKER_RMS * TALKER_RMS * (double)n_frames);
    }
    return talkers;
}

/* The rows of a discrete cosine transform are orthogonal, and its first is flat. */
EcFilterBank *test_matrix_mix(guint n_mics, guint n_sources, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    EcFilterBank *mix = ec_filter_bank_new(n_mics, n_sources, 1, 0);
    for (guint mic = 0; mic < n_mics; mic++) {
        for (guint source = 0; source < n_sources; source++) {
            const double basis = cos(G_PI * mic * (source + 0.5) / MAX(n_mics, n_sources));
            *ec_filter_bank_taps(mix, mic, source) =
                (float)(0.7 * basis + copysign(g_rand_double_range(rand, 0.1, 0.3), basis));
        }
    }
    return mix;
}

EcFilterBank *test_room_mix(guint n_mics, guint n_sources, guint rate, double rt60, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    const gsize step = MAX(rate / 8000, 1); /* the time that sound takes for 4 cm */
    const gsize onset = 2 * step * n_mics * n_sources;
    const gsize n_tail = (gsize)(rt60 * rate);
    EcFilterBank *mix = ec_filter_bank_new(n_mics, n_sources, onset + n_tail, 0);

    for (guint mic = 0; mic < n_mics; mic++) {
        for (guint source = 0; source < n_sources; source++) {
            float *taps = ec_filter_bank_taps(mix, mic, source);
            taps[step * (2 * source * mic + (n_sources - 1) * (n_mics - 1 - mic))] = 1;
            for (gsize k = 0; k < n_tail; k++)
                taps[onset + k] =
                    (float)(effcode_random_normal(rand) * pow(1e-3, (double)k / (double)n_tail));
            scale_to_energy(taps + onset, n_tail, 0.25);
        }
    }
    return mix;
}

static EffcodeMatrix transform_padded(const float *samples, gsize n, gsize size)
{
    g_auto(EffcodeMatrix) padded = effcode_matrix_new(1, size);
    const EffcodeMatrix spectrum = effcode_matrix_new(1, size + 2);
    memcpy(padded.data, samples, n * sizeof(float));
    ec_fft_forward(ec_fft_get(size), padded.data, spectrum.data);
    return spectrum;
}

/* Adds one filter's output to `to`. */
static void add_filtered(float *to, const float *from, gsize n, const EcFilterBank *filters,
                         const float *taps)
{
    const gsize n_taps = filters->taps.columns;
    if (n_taps <= DIRECT_TAPS) {
        for (gsize k = 0; k < n_taps; k++) {
            for (gsize t = 0; t < n; t++) {
                const gsize at = t + filters->lead - k; /* wraps before the start */
                to[t] += at < n ? taps[k] * from[at] : 0;
            }
        }
        return;
    }

    const gsize size = (gsize)1 << g_bit_storage(n + n_taps);
    g_auto(EffcodeMatrix) signal = transform_padded(from, n, size);
    g_auto(EffcodeMatrix) filter = transform_padded(taps, n_taps, size);
    g_auto(EffcodeMatrix) result = effcode_matrix_new(1, size);
    for (gsize bin = 0; bin <= size / 2; bin++)
        ((float complex *)signal.data)[bin] *= ((float complex *)filter.data)[bin];
    ec_fft_inverse(ec_fft_get(size), signal.data, result.data);
    for (gsize t = 0; t < n; t++)
        to[t] += result.data[t + filters->lead] / (float)size;
}

EffcodeMatrix test_filter(const EcFilterBank *filters, EffcodeMatrix signal)
{
    const EffcodeMatrix result = effcode_matrix_new(filters->n_outputs, signal.columns);
    for (guint output = 0; output < filters->n_outputs; output++) {
        for (guint input = 0; input < filters->n_inputs; input++)
            add_filtered(effcode_matrix_row(result, output), effcode_matrix_row(signal, input),
                         signal.columns, filters, ec_filter_bank_taps(filters, output, input));
    }
    return result;
}

EffcodeMatrix test_images(const EcFilterBank *mix, EffcodeMatrix sources, guint mic)
{
    const EffcodeMatrix images = effcode_matrix_new(sources.rows, sources.columns);
    for (guint source = 0; source < sources.rows; source++)
        add_filtered(effcode_matrix_row(images, source), effcode_matrix_row(sources, source),
                     sources.columns, mix, ec_filter_bank_taps(mix, mic, source));
    return images;
}
