/* The options, and what they do to the result. */
#include "sandbox.h"

static void assert_same_samples(const Sound *a, const Sound *b)
{
    g_assert_cmpmem(a->samples, a->n_frames * a->n_channels * sizeof(float), b->samples,
                    b->n_frames * b->n_channels * sizeof(float));
}

static void test_usage(void)
{
    static const char *const mistakes[][2] = {
        {"", "Commands:"},
        {"mingle", "no command 'mingle'"},
        {"separate", "no input"},
        {"separate mix.wav --loud", "--loud"},
        {"separate mix.wav --sources two", "--sources takes a whole number"},
        {"separate mix.wav --mics 0,,1", "--mics"},
        {"separate mix.wav --method magic", "amuse|sobi|ica"},
        {"separate mix.wav --memory -3", "memory"},
        {"separate mix.wav --no-learn", "--model"},
        {"separate mix.wav -o out.mp3", "cannot write .mp3"},
        {"separate mix.wav -o out.flac --format f32", "FLAC holds"},
        {"separate mix.wav --report out.pdf", ".png"},
    };
    save_mix(2, 0.5);
    for (gsize i = 0; i < G_N_ELEMENTS(mistakes); i++)
        assert_contains(effcode(2, mistakes[i][0]), mistakes[i][1]);
    g_assert_cmpstr(list_folder("."), ==, "mix.wav");

    assert_contains(effcode(0, "separate --help"), "--save-model");
    assert_contains(effcode(0, "--version"), EFFCODE_VERSION);
}

/* With a short latency the queues are short too, and go round many times. */
static void test_threads(void)
{
    Sound *mix = save_mix(4, 8);
    const char *said = NULL;
    g_autoptr(Sound) one = separate("mix.wav --latency 500 --format f32 --threads 1", NULL);
    g_autoptr(Sound) three = separate("mix.wav --latency 500 --format f32 --threads 3 -q", &said);
    g_assert_cmpuint(one->n_frames, ==, mix->n_frames);
    assert_same_samples(one, three);
    g_assert_cmpstr(said, ==, "");
}

static void test_same_as_element(void)
{
    static const char *const settings[][2] = {
        {"", ""},
        {"--method sobi --sources 2 --reference first --mics 2,0,1 --lags 1,3,9 --latency 1000 "
         "--memory 2 --seed 7",
         "method=sobi sources=2 reference=first mics=<2,0,1> lags=<1,3,9> latency=1000 memory=2 "
         "seed=7"},
    };
    /* The plugin may be built with sanitizers, and GStreamer is not: its other plugins are scanned
     * without it, and the check of link order is off. */
    run_program("env -u GST_PLUGIN_PATH gst-inspect-1.0 --exists wavenc");
    save_mix(3, 3);
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *line = g_strconcat(
            "separate mix.wav --format f32 -f -o command.wav --sources 0 ", settings[i][0], NULL);
        effcode(0, line);
        run_program("env ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 timeout 60 "
                    "gst-launch-1.0 -q filesrc location=mix.wav ! wavparse ! audioseparate %s ! "
                    "audioconvert ! audio/x-raw,format=F32LE ! wavenc ! "
                    "filesink location=element.wav",
                    settings[i][1]);
        g_autoptr(Sound) command = sound_load("command.wav");
        g_autoptr(Sound) element = sound_load("element.wav");
        assert_same_samples(command, element);
    }
}

static void test_model(void)
{
    Sound *mix = save_mix(2, 2);
    g_autoptr(Sound) learned = separate("mix.wav --save-model room", NULL);
    mix->n_frames = 100; /* too little to learn from */
    sound_save(mix, "start.wav");
    g_autoptr(Sound) applied = separate("start.wav --model room --no-learn", NULL);
    for (gsize i = 0; i < 2 * mix->n_frames; i++)
        g_assert_cmpfloat_with_epsilon(applied->samples[i], learned->samples[i], 1e-3);

    /* A model may be updated in place. */
    effcode(0, "separate mix.wav --method amuse -o again.wav --model room --save-model room");
}

static void test_silence(void)
{
    g_autoptr(Sound) mix = sound_new_mix(2, 1);
    memset(mix->samples, 0, 2 * mix->n_frames * sizeof(float));
    sound_save(mix, "mix.wav");
    const char *said = NULL;
    g_autoptr(Sound) out = separate("mix.wav --save-model model --quiet", &said);
    assert_same_samples(out, mix);
    assert_contains(said, "'model' is not written");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav out.wav");
}

static void test_problem(void)
{
    g_autoptr(Sound) mix = sound_new_mix(2, 2);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (gsize i = 0; i < 2 * mix->n_frames; i++) /* white noises, which no lag tells apart */
        mix->samples[i] = g_rand_double_range(random, -0.1, 0.1);
    sound_save(mix, "mix.wav");
    const char *said = NULL;
    g_autoptr(Sound) out = separate("mix.wav --quiet", &said);
    assert_contains(said, "warning: ");
    g_assert_cmpuint(out->n_frames, ==, mix->n_frames);
}

/* The third channel is a mixdown of the others, but for its noise. */
static void test_count(void)
{
    save_mix(2, 4);
    ffmpeg("-i mix.wav -af aeval=val(0)|val(1)|0.3*val(0)-0.6*val(1)+0.001*random(0) three.wav");
    const char *said = NULL;
    g_autoptr(Sound) counted = separate("three.wav", &said);
    assert_contains(said, "found 2 talkers");
    g_assert_cmpuint(counted->n_channels, ==, 2);

    ffmpeg("-i mix.wav -t 1 brief.wav");
    sound_free(separate("brief.wav", &said));
    assert_contains(said, "cannot count talkers");

    g_autoptr(Sound) asked = separate("three.wav --sources 1 --save-model model", &said);
    g_assert_null(strstr(said, "found"));
    g_autoptr(Sound) modelled = separate("three.wav --model model", &said);
    g_assert_null(strstr(said, "found"));
    g_assert_cmpuint(modelled->n_channels, ==, 1);
}

static void test_report(void)
{
    save_mix(2, 1);
    effcode(0, "separate mix.wav -o talkers/ --report talkers/report.PNG");
    g_assert_cmpstr(list_folder("talkers"), ==, "report.PNG source-0.wav source-1.wav");
    assert_contains(run_program("ffprobe -v error -show_streams talkers/report.PNG"), "width=1500");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/separate/usage", test_usage);
    sandbox_add_test("/separate/threads", test_threads);
    sandbox_add_test("/separate/same-as-element", test_same_as_element);
    sandbox_add_test("/separate/model", test_model);
    sandbox_add_test("/separate/silence", test_silence);
    sandbox_add_test("/separate/problem", test_problem);
    sandbox_add_test("/separate/count", test_count);
    sandbox_add_test("/separate/report", test_report);
    return g_test_run();
}
