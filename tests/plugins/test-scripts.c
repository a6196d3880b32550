/* The scripts in pipelines/, with a file in place of the device. */
#include <glib/gstdio.h>
#include <string.h>

#include "common.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/shell.h"

#define LENGTH (8 * RATE)

static EffcodeMatrix decode(const char *input, guint n_channels)
{
    RUN("ffmpeg -v error -y %s -ar %d -f f32le floats", input, RATE);
    return test_read_floats("floats", n_channels);
}

/* Writes in.wav, and gives the sources as the first microphone hears them. */
static EffcodeMatrix record(EffcodeMatrix sources)
{
    g_autoptr(EcFilterBank) mix = test_room_mix(2, 2, RATE, 0.1, 1);
    g_auto(EffcodeMatrix) mics = test_filter(mix, sources);
    test_enter_folder();
    test_write_wav("in.wav", mics);
    return test_images(mix, sources, 0);
}

static EffcodeMatrix record_talkers(void)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, LENGTH, RATE, 1);
    return record(talkers);
}

/* Over the last quarter. Each microphone scores about 0 dB. */
static double score(EffcodeMatrix images, gsize source, EffcodeMatrix output)
{
    const gsize first = LENGTH - LENGTH / 4;
    g_assert_cmpuint(output.columns, ==, LENGTH);
    return test_si_sdr(effcode_matrix_row(images, source) + first, output.data + first, LENGTH / 4);
}

static void assert_holds_both(EffcodeMatrix images, EffcodeMatrix first, EffcodeMatrix second)
{
    const gsize source = score(images, 1, first) > score(images, 0, first);
    g_assert_cmpfloat(score(images, source, first), >, 8);
    g_assert_cmpfloat(score(images, 1 - source, second), >, 8);
}

static void test_headphones(void)
{
    g_auto(EffcodeMatrix) images = record_talkers();
    RUN("cp in.wav 'a ! b.wav' && headphones 'a ! b.wav' 0.wav && headphones in.wav 1.wav "
        "select=1");
    g_auto(EffcodeMatrix) first = decode("-i 0.wav", 1);
    g_auto(EffcodeMatrix) second = decode("-i 1.wav", 1);
    assert_holds_both(images, first, second);
}

/* Both talk at first, and then one goes on alone. */
static void test_active_talker(void)
{
    for (gsize last = 0; last < 2; last++) {
        g_auto(EffcodeMatrix) talkers = test_talkers(2, LENGTH, RATE, 1);
        memset(effcode_matrix_row(talkers, 1 - last) + 5 * RATE, 0,
               (LENGTH - 5 * RATE) * sizeof(float));
        g_auto(EffcodeMatrix) images = record(talkers);
        RUN("rm -f call.wav && virtual-microphone in.wav call.wav && recogniser in.wav | cat >raw");
        g_auto(EffcodeMatrix) call = decode("-i call.wav", 1);
        g_auto(EffcodeMatrix) words = decode("-f s16le -ar 16000 -i raw", 1);
        g_assert_cmpfloat(score(images, last, call), >, 10);
        g_assert_cmpfloat(score(images, last, words), >, 10);
    }
}

static void test_one_voice(void)
{
    g_auto(EffcodeMatrix) sources = test_talkers(2, LENGTH, RATE, 1);
    g_auto(EffcodeMatrix) fan = test_noise(1, LENGTH, 0.05, 1);
    effcode_matrix_copy(effcode_matrix_rows(sources, 1, 1), fan);
    g_auto(EffcodeMatrix) images = record(sources);
    RUN("one-voice in.wav out.wav");
    g_auto(EffcodeMatrix) voice = decode("-i out.wav", 1);
    g_assert_cmpfloat(score(images, 0, voice), >, 8);
}

static void test_file_per_talker(void)
{
    g_auto(EffcodeMatrix) images = record_talkers();
    RUN("file-per-talker in.wav 2 'a folder'");
    g_auto(EffcodeMatrix) first = decode("-i 'a folder/talker-0.wav'", 1);
    g_auto(EffcodeMatrix) second = decode("-i 'a folder/talker-1.wav'", 1);
    RUN("rm 'a folder'/talker-[01].wav && rmdir 'a folder'");
    assert_holds_both(images, first, second);
}

static void test_video(void)
{
    g_auto(EffcodeMatrix) images = record_talkers();
    RUN("ffmpeg -v error -f lavfi -i testsrc=d=8:s=64x48 -i in.wav -pix_fmt yuv420p -b:a 96k "
        "in.mp4");
    RUN("video in.mp4 out.mkv");
    RUN("sum() { ffmpeg -v error -i $1 -an -fps_mode passthrough -f md5 -; }; "
        "kept=$(sum out.mkv) && [[ $kept == $(sum in.mp4) ]]");
    g_auto(EffcodeMatrix) sound = decode("-i out.mkv -af apad,atrim=end=8", 2);
    assert_holds_both(images, sound, effcode_matrix_rows(sound, 1, 1));
}

/* The loudspeaker plays speech too, and is 6 dB the louder. Any microphone may be the reference. */
static void test_respeaker(void)
{
    g_auto(EffcodeMatrix) sources = test_talkers(2, LENGTH, RATE, 1);
    g_autoptr(EcFilterBank) room = test_room_mix(4, 2, RATE, 0.1, 1);
    test_enter_folder();
    for (guint talker = 0; talker < 2; talker++) {
        g_autoptr(EcFilterBank) mix = ec_filter_bank_new(6, 2, room->taps.columns, 0);
        effcode_matrix_copy(effcode_matrix_rows(mix->taps, 2, 8), room->taps);
        for (gsize k = 0; k < 8 * mix->taps.stride; k++)
            effcode_matrix_row(mix->taps, 2)[k] *= k / mix->taps.stride % 2 == talker ? 0.5F : 1;
        *ec_filter_bank_taps(mix, 0, 0) = *ec_filter_bank_taps(mix, 5, 1 - talker) = 1;
        g_auto(EffcodeMatrix) channels = test_filter(mix, sources);
        test_write_wav("in.wav", channels);
        RUN("rm -f out.wav && respeaker in.wav out.wav");
        g_auto(EffcodeMatrix) voice = decode("-i out.wav", 1);
        double best = -G_MAXDOUBLE;
        for (guint mic = 1; mic <= 4; mic++) {
            g_auto(EffcodeMatrix) images = test_images(mix, sources, mic);
            best = MAX(best, score(images, talker, voice));
        }
        g_assert_cmpfloat(best, >, 6);
    }
}

static void test_files(void)
{
    g_auto(EffcodeMatrix) images = record_talkers();
    RUN("ffmpeg -v error -i in.wav -b:a 96k in.m4a && separate-file in.m4a out.wav && whiten-file "
        "in.wav white.wav");
    g_auto(EffcodeMatrix) sound = decode("-i out.wav -af apad,atrim=end=8", 2);
    assert_holds_both(images, sound, effcode_matrix_rows(sound, 1, 1));

    g_assert_cmpint(test_shell("headphones in.wav out.wav 2>&1"), ==, 1);
    g_assert_cmpint(test_shell("headphones absent.wav new.wav 2>&1"), ==, 1);
    g_assert_cmpint(test_shell("headphones in.wav new.wav sources=3 2>&1"), !=, 0);
    g_assert_cmpint(test_shell("compgen -G 'new*'"), ==, 1);
}

/* The second run finds one result missing, and a file that was added since. */
static void test_batch(void)
{
    g_auto(EffcodeMatrix) images G_GNUC_UNUSED = record_talkers();
    g_setenv("ODD", "-a \"b\" 'é' {} $(touch x); .WAV", TRUE);
    RUN("mkdir -p -- '-in/sub folder' && cp -- in.wav \"-in/$ODD\" && touch -- -in/notes.txt && "
        "cp -- in.wav '-in/sub folder/b.wav' && echo broken >-in/c.mp3");
    g_assert_cmpint(test_shell("batch separate -in -out --sources 2 --method amuse"), ==, 1);
    RUN("ln -- \"-out/$ODD\" kept && rm -- -in/c.mp3 '-out/sub folder/b.wav' && "
        "batch separate -in -out --sources 2 --method amuse -- --sshlogin 2/: --joblog jobs");
    RUN("test kept -ef \"./-out/$ODD\" && cmp -- kept '-out/sub folder/b.wav' && test ! -e x && "
        "test $(wc -l <jobs) = 2 && test $(find ./-out -type f | wc -l) = 2");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scripts/headphones", test_headphones);
    g_test_add_func("/scripts/active-talker", test_active_talker);
    g_test_add_func("/scripts/one-voice", test_one_voice);
    g_test_add_func("/scripts/file-per-talker", test_file_per_talker);
    g_test_add_func("/scripts/video", test_video);
    g_test_add_func("/scripts/respeaker", test_respeaker);
    g_test_add_func("/scripts/files", test_files);
    g_test_add_func("/scripts/batch", test_batch);
    return g_test_run();
}
