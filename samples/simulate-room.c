/* Plays two voices in a shoebox room and records them on two microphones.
 *
 * Usage: simulate-room VOICE.f32 VOICE.f32 MIX.f32
 * The files are raw floats at 16 kHz: the voices mono, the mix interleaved stereo. */
#include <glib.h>
#include <math.h>

#define RATE 16000
#define N_TALKERS 2
#define N_MICS 2
#define N_TAPS 4096       /* 256 ms, by which the echoes have fallen about 50 dB */
#define SINC_RADIUS 16    /* samples on each side of an echo */
#define MAX_CELL 32       /* mirrored rooms each way: enough to fill N_TAPS along the height */
#define REFLECTION 0.75   /* of the pressure, at each wall */
#define ECHO_JITTER 0.08  /* m; keeps the echoes of a perfect box from sweeping in pitch */
#define NOISE_PEAK 3e-4   /* the microphones' own noise, about 50 dB under the voices */
#define SOUND_SPEED 343.0 /* m/s */
#define GAIN 0.35         /* at 1 m; keeps two voices at full scale from clipping */

/* Metres. The microphones are 16 cm apart on a table, with a talker 1 m away on either side. */
static const double room[3] = {5.2, 4.1, 2.7};
static const double mics[N_MICS][3] = {{2.42, 1.6, 1.0}, {2.58, 1.6, 1.0}};
static const double talkers[N_TALKERS][3] = {{1.8, 2.3, 1.25}, {3.25, 2.2, 1.3}};

/* Adds an impulse between samples, as a Hann-windowed sinc. */
static void add_echo(float *response, double delay, double gain)
{
    const int last = MIN((int)delay + SINC_RADIUS, N_TAPS - 1);
    for (int tap = MAX((int)delay - SINC_RADIUS + 1, 0); tap <= last; tap++) {
        const double x = G_PI * (tap - delay);
        response[tap] += gain * (x == 0 ? 1 : sin(x) / x) * (1 + cos(x / SINC_RADIUS)) / 2;
    }
}

/* Adds what each microphone hears from the talker's mirror image in one cell of the lattice. */
static void add_image(float responses[N_MICS][N_TAPS], const double *talker, const int *cell,
                      GRand *random)
{
    const int bounces = ABS(cell[0]) + ABS(cell[1]) + ABS(cell[2]);
    double image[3];
    for (int axis = 0; axis < 3; axis++) {
        const double inside = cell[axis] % 2 == 0 ? talker[axis] : room[axis] - talker[axis];
        const double jitter = g_rand_double_range(random, -ECHO_JITTER, ECHO_JITTER);
        image[axis] = cell[axis] * room[axis] + inside + (bounces > 0 ? jitter : 0);
    }
    /* Random signs keep the many late echoes from piling up as rumble. */
    const double sign = bounces > 2 && g_rand_boolean(random) ? -1 : 1;
    for (int m = 0; m < N_MICS; m++) {
        const double distance =
            hypot(hypot(image[0] - mics[m][0], image[1] - mics[m][1]), image[2] - mics[m][2]);
        add_echo(responses[m], distance / SOUND_SPEED * RATE,
                 sign * GAIN * pow(REFLECTION, bounces) / distance);
    }
}

/* `mix` is [n_frames + N_TAPS, N_MICS] or longer. */
static void add_talker(float *mix, const float *voice, gsize n_frames, const double *talker,
                       GRand *random)
{
    float responses[N_MICS][N_TAPS] = {{0}};
    for (int x = -MAX_CELL; x <= MAX_CELL; x++)
        for (int y = -MAX_CELL; y <= MAX_CELL; y++)
            for (int z = -MAX_CELL; z <= MAX_CELL; z++)
                add_image(responses, talker, (const int[]){x, y, z}, random);

    for (gsize t = 0; t < n_frames; t++)
        for (gsize tap = 0; tap < N_TAPS; tap++)
            for (gsize m = 0; m < N_MICS; m++)
                mix[(t + tap) * N_MICS + m] += voice[t] * responses[m][tap];
}

static gboolean simulate(char **voice_paths, const char *mix_path, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) samples = g_array_new(FALSE, TRUE, sizeof(float));

    for (int k = 0; k < N_TALKERS; k++) {
        g_autofree char *voice = NULL;
        gsize n_bytes;
        if (!g_file_get_contents(voice_paths[k], &voice, &n_bytes, error))
            return FALSE;
        const gsize n_frames = n_bytes / sizeof(float);
        g_array_set_size(samples, MAX(samples->len, (n_frames + N_TAPS) * N_MICS));
        add_talker((float *)samples->data, (const float *)voice, n_frames, talkers[k], random);
    }
    for (guint i = 0; i < samples->len; i++)
        g_array_index(samples, float, i) += g_rand_double_range(random, -NOISE_PEAK, NOISE_PEAK);
    return g_file_set_contents(mix_path, samples->data, samples->len * sizeof(float), error);
}

int main(int argc, char **argv)
{
    if (argc != N_TALKERS + 2) {
        g_printerr("Usage: simulate-room VOICE.f32 VOICE.f32 MIX.f32\n");
        return 2;
    }
    g_autoptr(GError) error = NULL;
    if (!simulate(argv + 1, argv[argc - 1], &error)) {
        g_printerr("simulate-room: %s\n", error->message);
        return 1;
    }
    return 0;
}
