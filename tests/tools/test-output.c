/* Where the sources go, and in what form. */
#include <math.h>

#include "sandbox.h"

#define LFE_BIT 0x8

static void test_folder(void)
{
    Sound *mix = save_mix(3, 1);
    g_autoptr(Sound) together = separate("mix.wav", NULL);
    effcode(0, "separate mix.wav --method amuse --reference first -o new/take.1/");
    g_assert_cmpstr(list_folder("new/take.1"), ==, "source-0.wav source-1.wav source-2.wav");

    g_autoptr(Sound) last = sound_load("new/take.1/source-2.wav");
    g_assert_cmpuint(last->n_channels, ==, 1);
    g_assert_cmpuint(last->n_frames, ==, mix->n_frames);
    for (gsize t = 0; t < last->n_frames; t++)
        g_assert_cmpfloat(last->samples[t], ==, together->samples[3 * t + 2]);

    assert_contains(effcode(0, "separate mix.wav --select 1"), "'mix-separated/'");
    g_assert_cmpstr(list_folder("mix-separated"), ==, "source-1.wav");
}

static void test_depth(void)
{
    static const struct {
        const char *arguments;
        guint bits;
        gboolean is_float;
    } cases[] = {
        {"s24.flac", 24, FALSE},
        {"s32.wav", 32, FALSE},
        {"f32.wav", 32, TRUE},
        {"f32.wav --format s16", 16, FALSE},
    };
    Sound *mix = save_mix(2, 1);
    ffmpeg("-i mix.wav -sample_fmt s32 s24.flac -c:a pcm_s32le s32.wav -c:a pcm_f32le f32.wav");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Sound) out = separate(cases[i].arguments, NULL);
        g_assert_cmpuint(out->bits, ==, cases[i].bits);
        g_assert_cmpint(out->is_float, ==, cases[i].is_float);
        g_assert_cmpfloat(sum_matches(out, mix, 0, 1, 0, 1), >, 60);
    }
}

static void test_flac_and_tags(void)
{
    save_mix(6, 1);
    ffmpeg("-i mix.wav -metadata title=Fête -metadata SCENE=12b tagged.flac");
    effcode(0, "separate tagged.flac --method amuse --reference first -o OUT.FLAC");
    const char *probe = run_program("ffprobe -v error -show_streams -show_format OUT.FLAC");
    assert_contains(probe, "codec_name=flac");
    assert_contains(probe, "channel_layout=6.0");
    assert_contains(probe, "TAG:title=Fête");
    assert_contains(probe, "TAG:SCENE=12b");

    ffmpeg("-i OUT.FLAC decoded.wav");
    g_autoptr(Sound) flac = sound_load("decoded.wav");
    g_autoptr(Sound) wav = separate("tagged.flac", NULL);
    g_assert_cmpmem(flac->samples, flac->n_frames * 6 * sizeof(float), wav->samples,
                    wav->n_frames * 6 * sizeof(float));
    assert_contains(run_program("ffprobe -v error -show_format out.wav"), "TAG:title=Fête");
}

static void test_no_lfe(void)
{
    static const guint counts[] = {3, 6, 8, 12};
    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++) {
        save_mix(counts[i], 0.3);
        g_autoptr(Sound) out = separate("mix.wav", NULL);
        g_assert_cmpuint(__builtin_popcount(out->channel_mask), ==, counts[i]);
        g_assert_cmphex(out->channel_mask & LFE_BIT, ==, 0);
    }
}

/* Late in the file, loud sources all but cancel at both microphones. */
static void test_never_clips(void)
{
    g_autoptr(Sound) mix = sound_new_mix(2, 6);
    for (gsize t = 0; t < mix->n_frames; t++) {
        float *frame = mix->samples + 2 * t;
        frame[1] = 0.9F * frame[0] + 0.1F * frame[1];
    }
    sound_save(mix, "calm.wav");
    sound_free(separate("calm.wav --sources 2 --save-model model", NULL));
    for (gsize t = 4 * RATE; t < mix->n_frames; t++)
        mix->samples[2 * t + 1] += (t < 5 * RATE ? 0.15F : 0.3F) * sinf(0.3F * (float)t);
    sound_save(mix, "mix.wav");

    const char *said = NULL;
    g_autoptr(Sound) exact = separate("mix.wav --model model --no-learn --format f32", &said);
    g_assert_null(strstr(said, "lowered"));
    g_autoptr(Sound) out = separate("mix.wav --model model --no-learn", &said);
    assert_contains(said, "lowered the level of the whole output by ");
    const double gain = pow(10, -g_ascii_strtod(strstr(said, " by ") + 4, NULL) / 20);

    double peak = 0;
    g_assert_cmpuint(out->n_frames, ==, exact->n_frames);
    for (gsize i = 0; i < 2 * out->n_frames; i++) {
        g_assert_cmpfloat_with_epsilon(out->samples[i], gain * exact->samples[i], 1.01 / 32768);
        peak = fmax(peak, fabsf(out->samples[i]));
    }
    g_assert_cmpfloat(peak, <, 32767.0 / 32768);
    g_assert_cmpfloat(peak, >, 0.9);
    g_assert_cmpstr(list_folder("."), ==, "calm.wav mix.wav model out.wav");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/output/folder", test_folder);
    sandbox_add_test("/output/depth", test_depth);
    sandbox_add_test("/output/flac-and-tags", test_flac_and_tags);
    sandbox_add_test("/output/no-lfe", test_no_lfe);
    sandbox_add_test("/output/never-clips", test_never_clips);
    return g_test_run();
}
