#include <effcode/spectrogram.h>
#include <math.h>

#define RATE 8000

/* Two channels: silence, and silence until `start` seconds, then a sine of amplitude 0.5. */
static EffcodeSpectrogram *analyse_sine(double hertz, double start, double seconds, gsize chunk)
{
    const gsize n_frames = lround(seconds * RATE);
    g_autofree float *frames = g_new0(float, 2 * n_frames);
    for (gsize t = lround(start * RATE); t < n_frames; t++)
        frames[2 * t + 1] = 0.5 * sin(2 * G_PI * hertz * (double)t / RATE);

    EffcodeSpectrogram *spectrogram = effcode_spectrogram_new(RATE, 2);
    for (gsize t = 0; t < n_frames; t += chunk)
        effcode_spectrogram_feed(spectrogram, frames + 2 * t, MIN(chunk, n_frames - t));
    effcode_spectrogram_finish(spectrogram);
    return spectrogram;
}

static float power_at(const EffcodeSpectrogram *spectrogram, guint channel, double time,
                      double hertz)
{
    const EffcodeMatrix power = effcode_spectrogram_get_power(spectrogram, channel);
    const gsize column = time / effcode_spectrogram_get_info(spectrogram).column_duration;
    const gsize band = effcode_spectrogram_locate(spectrogram, hertz) * (double)power.columns;
    g_assert_cmpuint(column, <, power.rows);
    return effcode_matrix_row(power, column)[band];
}

/* However often columns were merged, a sound keeps its time, frequency, channel and level. */
static void test_place_and_level(void)
{
    static const double lengths[] = {0.5, 10.24, 10.25, 100};
    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++) {
        const double start = 0.6 * lengths[i];
        g_autoptr(EffcodeSpectrogram) sine = analyse_sine(500, start, lengths[i], 4096);
        const EffcodeSpectrogramInfo info = effcode_spectrogram_get_info(sine);
        const gsize n_columns = effcode_spectrogram_get_power(sine, 0).rows;
        g_assert_cmpuint(n_columns, <=, EFFCODE_SPECTROGRAM_MAX_COLUMNS);
        g_assert_cmpuint(n_columns, ==, ceil(lengths[i] / info.column_duration - 1e-9));

        const double blur = 0.016 + info.column_duration;
        g_assert_cmpfloat(power_at(sine, 1, start - blur, 500), ==, 0);
        g_assert_cmpfloat_with_epsilon(power_at(sine, 1, start + blur, 500), 0.25, 0.08);
        g_assert_cmpfloat(power_at(sine, 1, start + blur, 1000), <, 1e-6);
        g_assert_cmpfloat(power_at(sine, 0, start + blur, 500), ==, 0);
    }
}

static void test_chunks(void)
{
    g_autoptr(EffcodeSpectrogram) whole = analyse_sine(777, 3, 12, G_MAXINT);
    g_autoptr(EffcodeSpectrogram) pieces = analyse_sine(777, 3, 12, 7);
    const EffcodeMatrix a = effcode_spectrogram_get_power(whole, 1);
    const EffcodeMatrix b = effcode_spectrogram_get_power(pieces, 1);
    g_assert_cmpuint(a.rows, ==, b.rows);
    for (gsize r = 0; r < a.rows; r++)
        g_assert_cmpmem(effcode_matrix_row(a, r), a.columns * sizeof(float),
                        effcode_matrix_row(b, r), b.columns * sizeof(float));
}

static void test_bad_samples(void)
{
    const float frames[] = {NAN, INFINITY, G_MAXFLOAT, -G_MAXFLOAT, 0.5F};
    g_autoptr(EffcodeSpectrogram) spectrogram = effcode_spectrogram_new(250, 1);
    effcode_spectrogram_feed(spectrogram, frames, G_N_ELEMENTS(frames));
    effcode_spectrogram_finish(spectrogram);

    const EffcodeMatrix power = effcode_spectrogram_get_power(spectrogram, 0);
    g_assert_cmpuint(power.rows, >, 0);
    for (gsize band = 0; band < power.columns; band++)
        g_assert_true(isfinite(power.data[band]));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/spectrogram/place-and-level", test_place_and_level);
    g_test_add_func("/spectrogram/chunks", test_chunks);
    g_test_add_func("/spectrogram/bad-samples", test_bad_samples);
    return g_test_run();
}
