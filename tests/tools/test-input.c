/* Whatever holds the sound, the output lines up with the original. */
#include "sandbox.h"

/* Not a whole number of any codec's frames. */
#define SECONDS 3.01
/* dB. A shift of one sample would leave 17. */
#define LOSSY_MATCH 22
#define LOSSLESS_MATCH 60

static void assert_no_complaint(const char *said)
{
    g_assert_null(strstr(said, "truncated"));
    g_assert_null(strstr(said, "damaged"));
}

static void test_formats(void)
{
    static const char *const names[] = {"a.flac", "a.mp3", "a.m4a", "a.ogg", "video.mp4", "a.mka"};
    Sound *mix = save_mix(2, SECONDS);
    ffmpeg(
        "-i mix.wav -f lavfi -i color=size=32x32:duration=4 -map 0 a.flac -map 0 -b:a 128k a.mp3 "
        "-map 0 a.m4a -map 0 -q:a 6 a.ogg -map 1 -map 0 -c:v mpeg4 video.mp4 -map 0 -c:a flac "
        "a.mka");
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *said = NULL;
        g_autoptr(Sound) out = separate(names[i], &said);
        assert_no_complaint(said);
        g_assert_cmpuint(out->n_frames, ==, mix->n_frames);
        g_assert_cmpuint(out->bits, ==, 16);
        g_assert_cmpfloat(sum_matches(out, mix, 0, 1, 0, SECONDS), >, LOSSY_MATCH);
    }
}

static void test_opus(void)
{
    Sound *mix = save_mix(2, SECONDS);
    ffmpeg("-i mix.wav -ar 48000 -b:a 256k a.opus");
    const char *said = NULL;
    g_autoptr(Sound) out = separate("a.opus", &said);
    assert_no_complaint(said);
    g_assert_cmpuint(out->rate, ==, 48000);
    g_assert_cmpuint(out->n_frames, ==, 3 * mix->n_frames);

    ffmpeg("-i out.wav -ar %d back.wav", RATE);
    g_autoptr(Sound) back = sound_load("back.wav");
    g_assert_cmpfloat(sum_matches(back, mix, 0, 1, 0, SECONDS), >, LOSSY_MATCH);
}

static void test_channel_order(void)
{
    Sound *mix = save_mix(8, 1);
    ffmpeg("-i mix.wav a.flac");
    g_autoptr(Sound) out = separate("a.flac --mics 4,7", NULL);
    g_assert_cmpfloat(sum_matches(out, mix, 4, 1, 0, 1), >, LOSSLESS_MATCH);
}

static void test_pipe(void)
{
    save_mix(2, SECONDS);
    sound_free(separate("mix.wav", NULL));
    ffmpeg("-i mix.wav -seekable 0 streamed.wav a.flac");
    g_autoptr(GBytes) expected = read_file("out.wav");

    static const char *const names[] = {"mix.wav", "streamed.wav", "a.flac"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GBytes) input = read_file(names[i]);
        g_autoptr(GSubprocess) process =
            start_effcode("separate - --method amuse --reference first -f -o piped.wav", 0);
        assert_no_complaint(finish_effcode(process, input, 0));
        g_autoptr(GBytes) piped = read_file("piped.wav");
        g_assert_true(g_bytes_equal(piped, expected));
    }
}

/* On a pipe, its header tells the length of the first fragment alone. */
static void test_fragmented_pipe(void)
{
    Sound *mix = save_mix(2, 10);
    ffmpeg("-i mix.wav -aac_coder fast -frag_duration 1000000 a.mp4");
    g_autoptr(GBytes) input = read_file("a.mp4");
    g_autoptr(GSubprocess) process = start_effcode("separate - --method amuse -o out.wav", 0);
    assert_no_complaint(finish_effcode(process, input, 0));
    g_autoptr(Sound) out = sound_load("out.wav");
    g_assert_cmpuint(out->n_frames - mix->n_frames, <=, 2048);
}

static void test_odd_names(void)
{
    static const char *const names[] = {"pipe:0", "concat:a|b.wav", "-é \"10:30\" it's %d.wav"};
    g_autoptr(Sound) mix = sound_new_mix(2, 0.5);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        sound_save(mix, names[i]);
        g_autofree char *quoted = g_shell_quote(names[i]);
        g_autofree char *line = g_strdup_printf("separate -o %s.wav -- %s", quoted, quoted);
        effcode(0, line);
        g_autofree char *written = g_strconcat(names[i], ".wav", NULL);
        g_autoptr(Sound) out = sound_load(written);
        g_assert_cmpuint(out->n_frames, ==, mix->n_frames);
    }
}

static void test_unusable(void)
{
    save_mix(1, 0.5);
    ffmpeg("-f lavfi -i color=size=32x32:duration=0.2 -c:v mpeg4 mute.mp4");
    write_file("notes.wav", "no sound here", 13);
    assert_contains(effcode(1, "separate mute.mp4"), "'mute.mp4' has no sound");
    assert_contains(effcode(1, "separate notes.wav"), "'notes.wav' is not a media file");
    assert_contains(effcode(1, "separate absent.wav"), "'absent.wav': No such file");
    assert_contains(effcode(1, "separate mix.wav"), "mono");
    g_assert_cmpstr(list_folder("."), ==, "mix.wav mute.mp4 notes.wav");
}

static void test_left_out(void)
{
    const char *said = NULL;
    save_mix(2, 2);
    ffmpeg("-i mix.wav -af pan=stereo|c0=c0|c1=c0 twice.wav -af pan=3c|c1=c0|c2=c1 dead.wav");
    assert_contains(effcode(1, "separate twice.wav"), "mono");
    assert_contains(effcode(1, "separate dead.wav --sources 3"), "at most 2 sources");
    g_assert_cmpstr(list_folder("."), ==, "dead.wav mix.wav twice.wav");

    g_autoptr(Sound) out = separate("dead.wav", &said);
    assert_contains(said, "channel 0, which is dead");
}

static void test_truncated(void)
{
    static const char *const names[] = {"mix.wav", "a.flac", "a.mp3", "a.m4a", "a.ogg"};
    Sound *mix = save_mix(2, SECONDS);
    ffmpeg("-i mix.wav a.flac -b:a 128k a.mp3 -movflags faststart a.m4a -q:a 6 a.ogg");
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GBytes) whole = read_file(names[i]);
        write_file(names[i], g_bytes_get_data(whole, NULL), g_bytes_get_size(whole) * 3 / 4);

        const char *said = NULL;
        g_autoptr(Sound) out = separate(names[i], &said);
        assert_contains(said, "is truncated");
        g_assert_cmpuint(out->n_frames, <, mix->n_frames * 0.8);
        g_assert_cmpfloat(sum_matches(out, mix, 0, 1, 0, 1.9), >, LOSSY_MATCH);
    }
}

static void test_damaged(void)
{
    static const char *const names[] = {"a.flac", "a.mp3", "a.m4a", "a.ogg"};
    Sound *mix = save_mix(2, SECONDS);
    ffmpeg("-i mix.wav a.flac -b:a 128k a.mp3 a.m4a -q:a 6 -page_duration 100000 a.ogg");
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        gsize size = 0;
        g_autofree guint8 *data = g_bytes_unref_to_data(read_file(names[i]), &size);
        memset(data + size / 2, 0x55, 2000);
        write_file(names[i], data, size);

        const char *said = NULL;
        g_autoptr(Sound) out = separate(names[i], &said);
        assert_contains(said, "is damaged");
        /* An MP3's padding is found by counting its frames, so after damage it stays. */
        g_assert_cmpuint(out->n_frames - mix->n_frames, <=, strstr(names[i], "mp3") ? 576 : 0);
        g_assert_cmpfloat(sum_matches(out, mix, 0, 1, 2.2, SECONDS), >, LOSSY_MATCH);
    }
}

static void test_damaged_start(void)
{
    Sound *mix = save_mix(2, SECONDS);
    ffmpeg("-i mix.wav -metadata_header_padding 0 a.flac");
    const gsize start = g_ascii_strtoull(
        run_program("ffprobe -v error -read_intervals %%+#1 -show_entries packet=pos -of csv=p=0 "
                    "a.flac"),
        NULL, 10);
    g_autoptr(GBytes) whole = read_file("a.flac");
    const gsize size = g_bytes_get_size(whole);
    static const gsize spots[][2] = {{0, 4}, {100, 50}, {0, 5000}}; /* first byte, and count */
    for (gsize i = 0; i < G_N_ELEMENTS(spots); i++) {
        g_autofree guint8 *data = g_memdup2(g_bytes_get_data(whole, NULL), size);
        memset(data + start + spots[i][0], 0x55, spots[i][1]);
        write_file("a.flac", data, size);

        const char *said = NULL;
        g_autoptr(Sound) out = separate("a.flac", &said);
        assert_contains(said, "is damaged, first at 0.00 s");
        g_assert_cmpuint(out->n_frames, ==, mix->n_frames);
        g_assert_cmpfloat(sum_matches(out, mix, 0, 1, 1, SECONDS), >, LOSSLESS_MATCH);
    }
    /* The frames of a file that was cut without decoding keep their numbers: that is no damage. */
    write_file("a.flac", g_bytes_get_data(whole, NULL), size);
    ffmpeg("-i a.flac -ss 1 -c copy cut.flac");
    g_autoptr(Sound) cut = separate("cut.flac", NULL);
    g_assert_cmpuint(cut->n_frames, <=, mix->n_frames - RATE);
}

static void test_quiet_lossy(void)
{
    Sound *mix = save_mix(2, SECONDS);
    ffmpeg("-i mix.wav -af aformat=flt,volume=-70dB a.m4a");
    g_autoptr(Sound) out = separate("a.m4a", NULL);
    g_assert_cmpuint(out->bits, ==, 24);
    g_assert_cmpuint(out->n_frames, ==, mix->n_frames);
}

static void test_format_change(void)
{
    save_mix(2, 1);
    ffmpeg("-i mix.wav first.aac -ar 32000 -ac 1 second.aac");
    run_program("sh -c 'cat first.aac second.aac first.aac > joined.aac'");
    const char *said = NULL;
    g_autoptr(Sound) out = separate("joined.aac", &said);
    assert_contains(said, "changes to 32000 Hz and 1 channel");
    g_assert_cmpuint(out->rate, ==, RATE);

    /* Raw AAC cannot state its delay of one frame, nor its padding to whole frames of 1024. */
    g_assert_cmpuint(out->n_frames, ==, 17 * 1024 + 33 * 1024 / 2 + 17 * 1024);
}

static void test_several_inputs(void)
{
    Sound *mix = save_mix(3, 2);
    ffmpeg("-i mix.wav -af pan=mono|c0=c0 -t 1.5 short.wav "
           "-af pan=stereo|c0=c1|c1=c2 -ar 44100 -c:a pcm_s24le long.wav");
    g_autoptr(Sound) out = separate("short.wav long.wav --sources 3 --mics 2,1,0", NULL);
    g_assert_cmpuint(out->rate, ==, RATE);
    g_assert_cmpuint(out->bits, ==, 24);
    g_assert_cmpuint(out->n_channels, ==, 3);
    g_assert_cmpuint(out->n_frames, ==, 1.5 * RATE);
    g_assert_cmpfloat(sum_matches(out, mix, 2, 1, 0, 1.5), >, 40);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/input/formats", test_formats);
    sandbox_add_test("/input/left-out", test_left_out);
    sandbox_add_test("/input/opus", test_opus);
    sandbox_add_test("/input/channel-order", test_channel_order);
    sandbox_add_test("/input/pipe", test_pipe);
    sandbox_add_test("/input/fragmented-pipe", test_fragmented_pipe);
    sandbox_add_test("/input/odd-names", test_odd_names);
    sandbox_add_test("/input/unusable", test_unusable);
    sandbox_add_test("/input/truncated", test_truncated);
    sandbox_add_test("/input/damaged", test_damaged);
    sandbox_add_test("/input/damaged-start", test_damaged_start);
    sandbox_add_test("/input/quiet-lossy", test_quiet_lossy);
    sandbox_add_test("/input/format-change", test_format_change);
    sandbox_add_test("/input/several", test_several_inputs);
    return g_test_run();
}
