/* The library alone: mixes a tone with a sawtooth, and separates them again.
 *
 *     cc unmix.c $(pkg-config --cflags --libs effcode) -lm -o unmix
 */
#include <effcode/separator.h>
#include <math.h>

#define RATE 8000
#define N_FRAMES (2 * RATE)

static float tone[N_FRAMES];
static float microphones[N_FRAMES][2];
static float sources[N_FRAMES][2];

static double correlate_with_tone(int source)
{
    double product = 0, energy = 0, tone_energy = 0;
    for (int t = 0; t < N_FRAMES; t++) {
        product += sources[t][source] * tone[t];
        energy += sources[t][source] * sources[t][source];
        tone_energy += tone[t] * tone[t];
    }
    return fabs(product) / sqrt(energy * tone_energy);
}

int main(void)
{
    for (int t = 0; t < N_FRAMES; t++) {
        const float sawtooth = (float)(t % 51 - 25) / 100;
        tone[t] = (float)sin(2 * G_PI * 440 * t / RATE) / 4;
        microphones[t][0] = tone[t] + 0.6F * sawtooth;
        microphones[t][1] = 0.7F * tone[t] + sawtooth;
    }

    g_autoptr(GError) error = NULL;
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.method = EFFCODE_SEPARATOR_SOBI;
    g_autoptr(EffcodeSeparator) separator =
        effcode_separator_new(&params, (EffcodeAudioInput){.rate = RATE, .n_channels = 2}, &error);
    if (separator == NULL) {
        g_printerr("%s\n", error->message);
        return 1;
    }

    EffcodeAudioStream *stream = effcode_separator_get_stream(separator);
    effcode_audio_stream_feed(stream, microphones[0], N_FRAMES);
    effcode_audio_stream_drain(stream);
    effcode_audio_stream_read(stream, sources[0], N_FRAMES);
    for (int source = 0; source < 2; source++)
        g_print("source %d: %.2f like the tone\n", source, correlate_with_tone(source));
    return 0;
}
