/* effcode learn and effcode apply, and the inputs that they take. */
#include <glib/gstdio.h>
#include <math.h>

#include "arrays.h"
#include "sandbox.h"

#define FILM_SHAPE FILM_FRAMES, FILM_ROWS, FILM_COLUMNS
#define N_PIXELS (FILM_FRAMES * FILM_ROWS * FILM_COLUMNS)
#define SMALL_CODE " --atoms 6 --patch-size 4 --patch-frames 2 --init random --steps 2 "

/* Saves the film, a whitening model as w, and what that makes of the film as film.npy. */
static const Film *prepare(void)
{
    const Film *film = save_film();
    save_array("bytes.npy", EFFCODE_NPY_UINT8, EFFCODE_SHAPE(FILM_SHAPE), film->pixels);
    effcode(0, "learn whiten bytes.npy -o w");
    assert_contains(effcode(0, "apply w bytes.npy -o film.npy"), "taken for a video");
    return film;
}

static void feed_file(const char *name, const char *arguments)
{
    g_autoptr(GBytes) input = read_file(name);
    g_autoptr(GSubprocess) process = start_effcode(arguments, 0);
    finish_effcode(process, input, 0);
}

/* One scene gives the same numbers however it is stored. */
static void test_formats(void)
{
    const guint8 *pixels = prepare()->pixels[0][0];
    float floats[N_PIXELS];
    double colours[N_PIXELS][3];
    for (gsize i = 0; i < N_PIXELS; i++)
        colours[i][0] = colours[i][1] = colours[i][2] = (floats[i] = pixels[i]) / 255.0;
    save_array("floats.npy", EFFCODE_NPY_FLOAT32, EFFCODE_SHAPE(FILM_SHAPE), floats);
    save_array("colours.npy", EFFCODE_NPY_FLOAT64, EFFCODE_SHAPE(FILM_SHAPE, 3), colours);
    ffmpeg("-i film.y4m -c:v ffv1 -pix_fmt yuv420p10le limited.mkv -c:v png -pix_fmt rgb24 rgb.mkv "
           "-c:v png -vf transpose=clock -pix_fmt gray16be side.mov -c:v rawvideo -pix_fmt uyvy422 "
           "packed.avi");
    ffmpeg("-i side.mov -c copy -metadata:s:v rotate=90 turned.mov");

    assert_contains(effcode(0, "apply w film.y4m floats.npy colours.npy limited.mkv rgb.mkv "
                               "turned.mov packed.avi -o out/"),
                    "white in 'floats.npy' is taken to be 255");
    g_assert_cmpfloat(compare_arrays("film.npy", "out/film.npy"), ==, 0);
    static const char *const names[] = {"floats", "colours", "rgb", "turned", "limited", "packed"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strdup_printf("out/%s.npy", names[i]);
        g_assert_cmpfloat(compare_arrays("film.npy", name), <, i < 4 ? 1e-3 : 0.3);
    }
    feed_file("film.y4m", "apply w - -o piped.npy --threads 1");
    g_assert_cmpfloat(compare_arrays("film.npy", "piped.npy"), ==, 0);
    feed_file("bytes.npy", "apply w - -fo piped.npy");
    g_assert_cmpfloat(compare_arrays("film.npy", "piped.npy"), ==, 0);
    effcode(0, "apply w bytes.npy --stills -o stills.npy");
    g_assert_cmpfloat(compare_arrays("film.npy", "stills.npy"), >, 0.3);
}

static void test_folders(void)
{
    prepare();
    g_assert_no_errno(g_mkdir_with_parents("in/more", 0777));
    assert_contains(effcode(1, "learn whiten in -o m"), "'in' is a folder with no images");
    ffmpeg("-i film.y4m -frames 1 -pix_fmt rgb48be in/9.PNG -frames 1 -update 1 in/10%%d.bmp "
           "-frames 1 -s 17x9 in/more/small.jpg -pix_fmt gray in/more/.%%d.pgm");
    write_file("in/notes.txt", "Plain text is no picture.\n", 26);

    assert_contains(effcode(0, "apply w in -o out/"), "'in/notes.txt' is not");
    g_assert_cmpstr(list_folder("out"), ==, "10%d.npy 9.npy small.npy");
    g_assert_cmpfloat(compare_arrays("out/9.npy", "out/10%d.npy"), <, 1e-3);
    g_bytes_unref(load_array("out/small.npy", EFFCODE_SHAPE(1, 9, 17, 1)));
    assert_contains(effcode(1, "apply w in -o all.npy"),
                    "'in/more/small.jpg' has a frame of another size");
    assert_contains(effcode(1, "learn whiten in/notes.txt -o m"), "'in/notes.txt' is not");

    /* Numbered images are a video if they are given a rate. */
    g_assert_no_errno(g_mkdir("frames", 0777));
    for (int t = 0; t < FILM_FRAMES; t++) {
        g_autofree char *from = g_strdup_printf("in/more/.%d.pgm", t + 1);
        g_autofree char *to = g_strdup_printf("frames/%d.pgm", t + 7);
        g_assert_no_errno(g_rename(from, to));
    }
    effcode(0, "apply w frames --frame-rate 30 -o frames.npy");
    g_assert_cmpfloat(compare_arrays("film.npy", "frames.npy"), ==, 0);
}

static void test_chain(void)
{
    prepare();
    feed_file("film.y4m", "learn sparse - --after w --passes 2 -o s --lambda 0.5" SMALL_CODE);
    effcode(0, "apply s film.y4m -o codes.npy");
    g_bytes_unref(
        load_array("codes.npy", EFFCODE_SHAPE(FILM_FRAMES, FILM_ROWS / 4, FILM_COLUMNS / 4, 6)));

    assert_contains(effcode(0, "apply s film.npy -o again.npy"), "taken to hold \"whitened\"");
    g_assert_cmpfloat(compare_arrays("codes.npy", "again.npy"), ==, 0);
    effcode(0, "apply --lambda 1.5 s film.npy -fo again.npy");
    g_assert_cmpfloat(compare_arrays("codes.npy", "again.npy"), >, 0.1);
    assert_contains(effcode(1, "apply s film.npy --atoms 7 -fo again.npy"), "atoms=6");

    /* The sparse form holds the same floats. */
    effcode(0, "apply s bytes.npy --feature whitened -o white.csr");
    g_assert_cmpstr(list_folder("white.csr"), ==,
                    "data.npy indices.npy indptr.npy shape.npy times.npy");
    effcode(0, "apply s white.csr -fo again.npy");
    g_assert_cmpfloat(compare_arrays("codes.npy", "again.npy"), ==, 0);
    save_array("white.csr/shape.npy", EFFCODE_NPY_INT64, EFFCODE_SHAPE(3),
               (gint64[]){FILM_ROWS, 8, 1});
    assert_contains(effcode(1, "apply s white.csr -fo again.npy"), "'white.csr' is damaged");

    /* A model that is learned on a stored feature keeps the one that made it. */
    effcode(0, "learn sparse film.npy --model s -o s --steps 1");
    g_autoptr(EffcodeModel) model = effcode_model_load("s", "sparse", NULL);
    g_assert_cmpstr(effcode_model_get_kind(effcode_model_get_input(model)), ==, "whiten");
}

static void test_element_agrees(void)
{
    const Film *film = prepare();
    write_file("film.raw", film->pixels, sizeof film->pixels);
    effcode(0, "learn sparse film.npy --after w -o s --lambda 0.5" SMALL_CODE);
    effcode(0, "apply s bytes.npy -o codes.npy");
    run_program("env ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 timeout 60 "
                "gst-launch-1.0 -q filesrc location=film.raw ! rawvideoparse format=gray8 width=%d "
                "height=%d framerate=30/1 ! sparsecode model=s learn=false ! featuresink "
                "location=element.npy",
                FILM_COLUMNS, FILM_ROWS);
    g_assert_cmpfloat(compare_arrays("codes.npy", "element.npy"), ==, 0);
}

static void test_samples(void)
{
    /* More than one block of them. */
    const Sound *mix = save_mix(3, 1.1);
    g_autoptr(Sound) stored = sound_load("mix.wav");
    save_array("mix.npy", EFFCODE_NPY_FLOAT32, EFFCODE_SHAPE(mix->n_frames, 3), stored->samples);
    effcode(0, "learn sparse mix.npy -o s --atoms 4 --lambda 0.01 --init random --steps 2");
    effcode(0, "apply s mix.npy mix.wav -o out/");
    g_bytes_unref(load_array("out/mix-0.npy", EFFCODE_SHAPE(mix->n_frames, 4)));
    g_assert_cmpfloat(compare_arrays("out/mix-0.npy", "out/mix-1.npy"), ==, 0);

    save_array("pair.npy", EFFCODE_NPY_FLOAT32, EFFCODE_SHAPE(10, 2), stored->samples);
    assert_contains(effcode(1, "apply s mix.npy pair.npy -o c.npy"),
                    "'pair.npy' holds samples of 2");
    stored->samples[3 * 17000 + 1] = NAN;
    save_array("bad.npy", EFFCODE_NPY_FLOAT32, EFFCODE_SHAPE(mix->n_frames, 3), stored->samples);
    assert_contains(effcode(1, "apply s bad.npy -o c.npy"), "[17000, ...]");

    g_autoptr(GSubprocess) cramped = start_effcode("apply s mix.npy -o c.npy", 4096);
    assert_contains(finish_effcode(cramped, NULL, 1), "cannot write 'c.npy': File too large");
    g_assert_cmpstr(list_folder("."), ==, "bad.npy mix.npy mix.wav out pair.npy s");
}

static void test_usage(void)
{
    prepare();
    assert_contains(effcode(0, "learn whiten --help"), "--cutoff=VALUE");
    assert_contains(effcode(2, "learn wavelets bytes.npy -o m"), "no kind of model 'wavelets'");
    assert_contains(effcode(2, "learn whiten bytes.npy -o m --atoms 3"),
                    "not a setting of \"whiten\"");
    assert_contains(effcode(2, "learn whiten bytes.npy -o m --method dct"), "one of retina");
    assert_contains(effcode(2, "apply w bytes.npy -o x.npy --feature codes"), "luma, whitened");
    assert_contains(effcode(1, "apply w bytes.npy -o film.npy"), "--force");
    assert_contains(effcode(1, "apply w bytes.npy -fo w"), "is an input");

    effcode(0, "learn whiten --no-temporal --normalize bytes.npy --equalize true -o m");
    g_autoptr(EffcodeModel) model = effcode_model_load("m", "whiten", NULL);
    g_assert_cmpstr(effcode_model_get_string(model, "temporal", NULL), ==, "false");
    g_assert_cmpstr(effcode_model_get_string(model, "normalize", NULL), ==, "true");
    g_assert_cmpstr(effcode_model_get_string(model, "equalize", NULL), ==, "true");

    /* An option that several kinds have takes one word, whether or not this kind is among them. */
    effcode(0, "learn slow --components 2 bytes.npy --expansion linear -o slow");
    assert_contains(effcode(2, "apply w --components 2 -o x.npy bytes.npy"), "not a setting");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/layers/formats", test_formats);
    sandbox_add_test("/layers/folders", test_folders);
    sandbox_add_test("/layers/chain", test_chain);
    sandbox_add_test("/layers/element-agrees", test_element_agrees);
    sandbox_add_test("/layers/samples", test_samples);
    sandbox_add_test("/layers/usage", test_usage);
    return g_test_run();
}
