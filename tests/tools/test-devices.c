/* Several inputs: the tracks of one recorder, or the recordings of separate devices. */

#include "sandbox.h"

#define FIRST "-af pan=mono|c0=c0"
#define SECOND "-af pan=mono|c0=c1"

static double number_after(const char *said, const char *words)
{
    assert_contains(said, words);
    return g_ascii_strtod(strstr(said, words) + strlen(words), NULL);
}

/* The second phone starts a second late, stops a second early, and runs 62.5 ppm fast. */
static void test_phones(void)
{
    Sound *mix = save_mix(2, 10);
    ffmpeg("-i mix.wav " FIRST " first.wav " SECOND
           ",atrim=1:9,asetpts=N,aresample=48003:resampler=soxr,asetrate=48000 second.m4a");
    const char *said = effcode(0, "separate first.wav second.m4a --reference first -o out.wav");
    g_assert_cmpfloat_with_epsilon(number_after(said, "offset of "), 1, 0.001);
    g_assert_cmpfloat_with_epsilon(number_after(said, "drift of "), 62.5, 0.2);
    assert_contains(said, "only from 1.00 s to 9.00 s");
    assert_contains(said, "found 2 talkers");

    g_autoptr(Sound) out = sound_load("out.wav");
    g_assert_cmpuint(out->rate, ==, RATE);
    g_assert_cmpuint(out->n_frames, ==, mix->n_frames);
    g_assert_cmpfloat(sum_matches(out, mix, 0, 1, 0, 10), >, 30);
    for (gsize t = 0; t < RATE * 9 / 10; t++) {
        const gsize late = mix->n_frames - 1 - t;
        g_assert_cmpfloat_with_epsilon(out->samples[2 * t], mix->samples[2 * t] / 2, 1e-4);
        g_assert_cmpfloat_with_epsilon(out->samples[2 * late], mix->samples[2 * late] / 2, 1e-4);
    }
}

static void test_one_recorder(void)
{
    save_mix(2, 4);
    ffmpeg("-i mix.wav " FIRST " first.flac " SECOND " second.wav");
    sound_free(separate("mix.wav", NULL));
    g_autoptr(GBytes) expected = read_file("out.wav");
    g_autoptr(GBytes) input = read_file("second.wav");
    g_autoptr(GSubprocess) process =
        start_effcode("separate first.flac - --method amuse --reference first -o tracks.wav", 0);
    assert_contains(finish_effcode(process, input, 0), "'standard input' has no offset or drift");
    g_autoptr(GBytes) tracks = read_file("tracks.wav");
    g_assert_true(g_bytes_equal(tracks, expected));
}

static void test_no_room_for_pipe(void)
{
    save_mix(2, 0.5);
    g_autoptr(GBytes) input = read_file("mix.wav");
    g_autoptr(GSubprocess) process = start_effcode("separate mix.wav - -o out.wav", 1000);
    assert_contains(finish_effcode(process, input, 1), "has to be read twice");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav");
}

static void test_stranger(void)
{
    save_mix(2, 4);
    ffmpeg("-f lavfi -i anoisesrc=duration=5:seed=1 other.wav");
    assert_contains(effcode(1, "separate mix.wav other.wav"),
                    "'mix.wav' and 'other.wav' share no sound");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav other.wav");
    effcode(0, "separate mix.wav other.wav --mics 0,1 --method amuse");
}

/* Each voice of a mix is 6 dB louder at its own microphone. */
static void test_names(void)
{
    static const char *const cases[][3] = {
        {"bob.wav ann.flac", "one", "ann.wav bob.wav"},
        {"Take.flac b/take.wav", "two", "Take-0.wav take-1.wav"},
        {"ann.flac bob.wav --select 1", "three", "bob.wav"},
        {"ann.flac bob.wav --reference first", "four", "source-0.wav source-1.wav"},
        {"ann.flac b/take.wav", "b", "ann.wav take-separated.wav take.wav"},
        {"mix.wav bob.wav --mics 0,1", "five", "mix-channel-0.wav mix-channel-1.wav"},
    };
    save_mix(2, 4);
    run_program("mkdir b");
    ffmpeg("-i mix.wav " FIRST " ann.flac " FIRST " Take.flac " SECOND " bob.wav " SECOND
           " b/take.wav");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line =
            g_strdup_printf("separate --sources 2 --method ica %s -o %s", cases[i][0], cases[i][1]);
        effcode(0, line);
        g_assert_cmpstr(list_folder(cases[i][1]), ==, cases[i][2]);
    }
    assert_contains(effcode(1, "separate ann.flac bob.wav -o one"), "'one/ann.wav' exists");

    /* Bob is the same talker whichever input he is. */
    g_autoptr(Sound) bob = sound_load("one/bob.wav");
    g_autoptr(Sound) again = sound_load("three/bob.wav");
    g_assert_cmpfloat(sum_matches(again, bob, 0, 1, 0, 4), >, 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/devices/phones", test_phones);
    sandbox_add_test("/devices/one-recorder", test_one_recorder);
    sandbox_add_test("/devices/no-room-for-pipe", test_no_room_for_pipe);
    sandbox_add_test("/devices/stranger", test_stranger);
    sandbox_add_test("/devices/names", test_names);
    return g_test_run();
}
