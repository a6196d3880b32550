/* A filter over a file changes its pictures and nothing else. */
#include "arrays.h"
#include "sandbox.h"

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* All that is to be kept, in an order that does not depend on how the streams are interleaved. */
static char *describe(const char *name)
{
    g_auto(GStrv) lines = g_strsplit(
        run_program("ffprobe -v error -of csv -show_chapters -show_entries "
                    "frame=media_type,pts_time:format_tags=title:stream_tags=language:stream_side_"
                    "data=rotation:"
                    "stream=index,codec_name,width,height,pix_fmt,sample_aspect_ratio,color_range,"
                    "color_space,color_transfer,color_primaries,nb_frames %s",
                    name),
        "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        if (g_str_has_prefix(*line, "frame,") && strstr(*line, ",side_data") != NULL)
            *strstr(*line, ",side_data") = '\0'; /* the encoder's signature */
    }
    qsort(lines, g_strv_length(lines), sizeof *lines, compare_lines);
    return g_strstrip(g_strjoinv("\n", lines));
}

static void test_keeps_the_rest(void)
{
    static const char subtitles[] = "1\n00:00:00,050 --> 00:00:00,150\nHello\n";
    static const char chapters[] =
        ";FFMETADATA1\ntitle=Café\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=200\ntitle=One\n";
    save_film();
    write_file("words.srt", subtitles, strlen(subtitles));
    write_file("chapters.txt", chapters, strlen(chapters));
    ffmpeg("-i film.y4m -f lavfi -i sine=d=0.5:r=8000 -i words.srt -i chapters.txt -map_metadata 3 "
           "-vf setpts=N*N+N,setsar=4/3 -fps_mode passthrough -pix_fmt yuv420p10le -color_range tv "
           "-colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67 -c:s mov_text "
           "-metadata:s:a language=fra -preset ultrafast plain.mp4");
    ffmpeg("-i plain.mp4 -c copy -c:s mov_text -metadata:s:v rotate=90 in.mp4");

    g_assert_cmpstr(effcode(0, "whiten in.mp4 -qo out.MP4"), ==, "");
    g_autofree char *before = describe("in.mp4");
    g_autofree char *after = describe("out.MP4");
    g_assert_cmpstr(after, ==, before);
    static const char *const facts[] = {"video,1.000000", "yuv420p10le", "4:3",     ",90", "fra",
                                        "Café",           "One",         "mov_text"};
    for (gsize i = 0; i < G_N_ELEMENTS(facts); i++)
        assert_contains(after, facts[i]);

    const char *said = effcode(0, "whiten in.mp4 -o out.y4m");
    assert_contains(said, "(sound, aac) is left out");
    assert_contains(said, "varying frame rate");
    g_autoptr(GBytes) upright = read_file("out.y4m");
    assert_contains(g_bytes_get_data(upright, NULL), "W24 H32 F15:1 Ip A3:4 C420p10");
    assert_contains(effcode(2, "whiten in.mp4 -o out.webm"), "cannot hold the aac sound");
}

static void test_exactness(void)
{
    const Film *film = save_film();
    save_array("film.npy", EFFCODE_NPY_UINT8, EFFCODE_SHAPE(FILM_FRAMES, FILM_ROWS, FILM_COLUMNS),
               film->pixels);
    save_array("still.npy", EFFCODE_NPY_UINT8, EFFCODE_SHAPE(FILM_ROWS, FILM_COLUMNS),
               film->pixels);
    g_autoptr(GString) still = g_string_new("P5 32 24 255\n");
    g_string_append_len(still, (const char *)film->pixels, sizeof film->pixels[0]);
    write_file("still.pgm", still->str, still->len);

    effcode(0, "whiten film.npy -o white.npy");
    g_bytes_unref(load_array("white.npy", EFFCODE_SHAPE(FILM_FRAMES, FILM_ROWS, FILM_COLUMNS)));
    g_assert_cmpfloat(compare_arrays("film.npy", "white.npy"), >, 50);
    effcode(0, "whiten still.npy -o white-still.npy");
    g_bytes_unref(load_array("white-still.npy", EFFCODE_SHAPE(FILM_ROWS, FILM_COLUMNS)));
    effcode(0, "whiten film.y4m -o raw.y4m --threads 1");
    effcode(0, "whiten film.y4m -o ffv1.mkv");
    effcode(0, "whiten film.y4m -o exact.mp4 --lossless");
    effcode(0, "whiten film.y4m -o lossy.mp4");
    effcode(0, "whiten still.pgm -o image.png");

    effcode(0, "learn whiten film.npy -o w");
    effcode(
        0,
        "apply w --feature luma white.npy raw.y4m ffv1.mkv exact.mp4 lossy.mp4 image.png -o luma/");
    g_assert_cmpfloat(compare_arrays("luma/white.npy", "luma/raw.npy"), ==, 0);
    g_assert_cmpfloat(compare_arrays("luma/white.npy", "luma/ffv1.npy"), ==, 0);
    g_assert_cmpfloat(compare_arrays("luma/white.npy", "luma/exact.npy"), ==, 0);
    g_assert_cmpfloat(compare_arrays("luma/white.npy", "luma/lossy.npy"), <, 8.0 / 255);
    effcode(0, "apply w --feature luma --holds pixels white-still.npy -o luma/");
    g_assert_cmpfloat(compare_arrays("luma/white-still.npy", "luma/image.npy"), ==, 0);
}

/* Copies a file, with `size` bytes put in at `at`. */
static void insert_bytes(const char *to, const char *from, gssize at, const char *bytes, gsize size)
{
    g_autoptr(GBytes) plain = read_file(from);
    g_autoptr(GString) file =
        g_string_new_len(g_bytes_get_data(plain, NULL), (gssize)g_bytes_get_size(plain));
    g_string_insert_len(file, at, bytes, (gssize)size);
    write_file(to, file->str, file->len);
}

/* Orientation 6, a quarter turn to the right, in each byte order. */
#define BIG_EXIF "MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0\0\0\0\0"
#define LITTLE_EXIF "II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0"

static void test_orientation(void)
{
    static const char png[] = "\0\0\0\32eXIf" BIG_EXIF "0000";
    static const char webp[] = "EXIF\32\0\0\0" LITTLE_EXIF;
    static const char jpeg[] = "\xff\xe1\0\42Exif\0\0" BIG_EXIF;
    ffmpeg(
        "-f lavfi -i testsrc=33x17 -frames:v 1 plain.png -frames:v 1 -pix_fmt yuvj420p plain.jpg "
        "-frames:v 1 -lossless 1 plain.webp -frames:v 1 -vf transpose=clock upright.png");
    insert_bytes("in.png", "plain.png", 33, png, sizeof png - 1);
    insert_bytes("in.jpg", "plain.jpg", 2, jpeg, sizeof jpeg - 1);
    insert_bytes("in.webp", "plain.webp", 12, webp, sizeof webp - 1);
    g_autofree char *riff = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents("in.webp", &riff, &size, NULL));
    memcpy(riff + 4, &(guint32){GUINT32_TO_LE(size - 8)}, 4);
    write_file("in.webp", riff, size);
    ffmpeg("-i plain.jpg -vf format=yuvj444p,transpose=clock coded.png");

    effcode(0, "denoise upright.png --sigma 0.01 -o upright.npy");
    effcode(0, "denoise in.png --sigma 0.01 -o png.npy");
    g_assert_cmpfloat(compare_arrays("png.npy", "upright.npy"), ==, 0);
    effcode(0, "denoise in.webp --sigma 0.01 -o webp.npy");
    g_assert_cmpfloat(compare_arrays("webp.npy", "upright.npy"), ==, 0);
    effcode(0, "denoise coded.png --sigma 0.01 -o coded.npy");
    effcode(0, "denoise in.jpg --sigma 0.01 -o jpeg.npy");
    g_assert_cmpfloat(compare_arrays("jpeg.npy", "coded.npy"), <, 0.05);
    assert_contains(effcode(2, "denoise in.png -o out.gif"), "too few colours");
}

static void test_failures(void)
{
    save_film();
    assert_contains(effcode(2, "whiten film.y4m -o out.png"), "can hold one image");
    assert_contains(effcode(2, "whiten film.y4m -o out.wav"), "not that of a video");
    assert_contains(effcode(2, "whiten film.y4m -o out.mp4 --encoder-options crt=3"), "'crt=3'");
    g_autoptr(GSubprocess) cramped = start_effcode("whiten film.y4m -o out.y4m", 2048);
    assert_contains(finish_effcode(cramped, NULL, 1), "cannot write 'out.y4m'");
    g_assert_cmpstr(list_folder("."), ==, "film.y4m");

    g_autoptr(GBytes) whole = read_file("film.y4m");
    write_file("cut.y4m", g_bytes_get_data(whole, NULL), g_bytes_get_size(whole) - 100);
    assert_contains(effcode(0, "whiten cut.y4m -o out.y4m"), "'cut.y4m' is truncated");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/filter/keeps-the-rest", test_keeps_the_rest);
    sandbox_add_test("/filter/exactness", test_exactness);
    sandbox_add_test("/filter/orientation", test_orientation);
    sandbox_add_test("/filter/failures", test_failures);
    return g_test_run();
}
