/* The scripts for video, a real window, and what signals leave behind. */
#include <effcode/model.h>
#include <effcode/npy.h>

#include "common.h"
#include "support/shell.h"

#define SMALL "atoms=8 patch-size=4 patch-frames=2"
#define CAMERA "EFFCODE_CAMERA='videotestsrc is-live=true horizontal-speed=1"

/* Each job has a process group of its own, as in a terminal, and ends with the shell. */
#define JOBS "set -m; trap \"kill -KILL -- -\\$! 2>/dev/null || :\" EXIT; "
#define COUNT_FRAMES                                                                               \
    "ffprobe -v error -count_packets -show_entries stream=nb_read_packets -of csv=p=0 "

static void assert_model(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeModel) model = effcode_model_load(path, "sparse", &error);
    g_assert_no_error(error);
    g_assert_nonnull(
        effcode_model_get_tensor(model, "dictionary", EFFCODE_SHAPE(8, 2, 4, 4), NULL));
}

static void test_file(void)
{
    test_enter_folder();
    RUN("ffmpeg -v error -i \"$EFFCODE_SOURCE/samples/dead-leaves.mp4\" -frames 3 -s 64x48 "
        "'./-a ! b=.mp4'");
    RUN("video-file '-a ! b=.mp4' '-ü .WEBM' " SMALL " 'save-model=a \"b\" ! \\c' && "
        "[[ $(" COUNT_FRAMES "./-ü*) == 3 ]]");
    assert_model("a \"b\" ! \\c");
    RUN("cp ./*.mp4 ./-other && reproduce-sums -other -o sums.png >/dev/null 2>&1 && [[ -s "
        "sums.png ]]");
    g_assert_cmpint(test_shell("video-file ./*.mp4 ./*.WEBM 2>&1"), ==, 1);
    g_assert_cmpint(test_shell("video-file absent.mp4 new.webm 2>&1"), ==, 1);
    g_assert_cmpint(test_shell("video-file ./*.mp4 new.gif 2>&1"), ==, 2);
    g_assert_cmpint(test_shell("compgen -G 'new*'"), ==, 1);
}

/* The branch beside the denoiser waits for it, and every frame comes out twice as wide. */
static void test_denoising(void)
{
    test_enter_folder();
    RUN("ffmpeg -v error -i \"$EFFCODE_SOURCE/samples/dead-leaves.mp4\" -frames 12 -s 64x48 in.mp4 "
        "&& denoise-webcam in.mp4 out.mkv 64x48 quality=best && [[ $(" COUNT_FRAMES
        "-show_entries stream=width out.mkv) == 128,12 ]]");
}

/* Ctrl-C ends a take from an MJPEG camera, and keeps the video and the model. */
static void test_learning(void)
{
    test_enter_folder();
    RUN(JOBS CAMERA " ! jpegenc' learn-dictionary my.safetensors /dev/video0 out.mkv 64x48 " SMALL
                    " save-interval=0 & until [[ -e my.safetensors ]]; do sleep 0.05; done; "
                    "kill -INT -- -$! && wait $! && (($(" COUNT_FRAMES "out.mkv) > 0))");
    assert_model("my.safetensors");
    RUN(CAMERA " num-buffers=1' learn-dictionary my.safetensors /dev/video0 more.mkv 64x48");
    assert_model("my.safetensors");
}

/* Ctrl-C saves the model, and a kill leaves the last one whole. Both leave valid features. */
static void test_signals(void)
{
    static const char *const cases[][3] = {{"1000", "a.times.npy", "INT"}, {"0", "model", "KILL"}};
    test_enter_folder();
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        RUN(JOBS "rm -f ./*; GST_PLUGIN_PATH=$EFFCODE_BUILD/plugins gst-launch-1.0 -q videotestsrc "
                 "is-live=true ! video/x-raw,width=16,height=16 ! sparsecode " SMALL
                 " save-model=model save-interval=%s ! featuresink location=a.npy & "
                 "until [[ -e %s && $(find . -name a.npy -size +2) ]]; do sleep 0.05; done; "
                 "kill -%s $!; wait $! 2>&1 || :",
            cases[i][0], cases[i][1], cases[i][2]);
        assert_model("model");
        g_autoptr(EffcodeNpy) codes = effcode_npy_open("a.npy", NULL);
        g_assert_cmpuint(effcode_npy_get_shape(codes).sizes[0], >, 0);
    }
}

/* The screen, which begins black, comes to show a picture of many greys. */
static void test_window(void)
{
    test_enter_folder();
    RUN("xvfb-run -a -s '-screen 0 640x360x24' bash -c '" JOBS
        "EFFCODE_CAMERA=\"videotestsrc is-live=true\" webcam 64x48 " SMALL " & "
        "until (($(gst-launch-1.0 -q ximagesrc num-buffers=1 show-pointer=false ! fdsink | "
        "od -An -v -w4 -tx4 -N400000 | sort -u | wc -l) > 100)); do kill -0 $! || exit; sleep 0.2; "
        "done; kill -INT -- -$! && wait $!'");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/video-scripts/file", test_file);
    g_test_add_func("/video-scripts/denoising", test_denoising);
    g_test_add_func("/video-scripts/learning", test_learning);
    g_test_add_func("/video-scripts/signals", test_signals);
    g_test_add_func("/video-scripts/window", test_window);
    return g_test_run();
}
