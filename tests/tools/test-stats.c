/* effcode stats, synth, compare and reproduce, on files as people have them. */
#include <glib/gstdio.h>

#include "arrays.h"
#include "sandbox.h"

/* Runs the command with --json, and asks jq about what it printed. */
static void assert_json(const char *arguments, const char *test)
{
    g_autofree char *line = g_strconcat(arguments, " --json", NULL);
    const char *json = effcode(0, line);
    write_file("out.json", json, strlen(json));
    g_autofree char *quoted = g_shell_quote(test);
    g_assert_cmpstr(run_program("jq %s out.json", quoted), ==, "true\n");
}

static void save_flat_image(const char *name, const char *header, guint8 byte, gsize n_bytes)
{
    g_autoptr(GString) file = g_string_new(header);
    for (gsize i = 0; i < n_bytes; i++)
        g_string_append_c(file, (char)byte);
    write_file(name, file->str, file->len);
}

/* 64 grey pixels at 0.2, 32 in colour at 0.4, and 32 in 16 bits at 0.8. */
static void test_mixed_folder(void)
{
    g_assert_cmpint(g_mkdir("in", 0777), ==, 0);
    assert_contains(effcode(1, "stats in"), "'in'");
    save_flat_image("in/a.pgm", "P5 8 8 255\n", 51, 64);
    save_flat_image("in/b.ppm", "P6 8 4 255\n", 102, 96);
    save_flat_image("in/c.pgm", "P5 2 16 65535\n", 204, 64);
    assert_json("stats in --report in.png",
                ".frames == 3 and .entropy_bits == 1.5 and (.mean - 0.4 | fabs) < 1e-6");
    assert_contains(run_program("ffprobe -v error -show_streams in.png"), "width=1280");
    assert_json("stats in/a.pgm --transfer log --report flat.png",
                ".transfer == \"log\" and .entropy_bits == 0 and .skewness == null and "
                "has(\"spectrum_exponent\")");

    write_file("in/LICENCE", "words", 5);
    assert_contains(effcode(0, "stats in"), "LICENCE");
    write_file("in/broken.png", "words", 5);
    assert_contains(effcode(1, "stats in"), "broken.png");
    assert_contains(effcode(1, "stats in/a.pgm --report in.png"), "--force");
}

static void test_features(void)
{
    save_film();
    effcode(0, "learn sparse film.y4m --atoms 8 --patch-size 4 --patch-frames 1 --steps 1 -o m");
    assert_json("stats film.y4m --after m --report codes.png",
                ".input == \"codes\" and (.channel_deviation | length) == 8");
    effcode(0, "synth film.y4m --model m --deviation 0.05 -o drawn.npy");
    assert_json("stats drawn.npy", ".frames == 6 and (.deviation - 0.05 | fabs) < 0.015");
    assert_contains(effcode(2, "synth film.y4m --match model -o none.npy"), "needs a model");
}

static void test_experiments(void)
{
    static const guint8 blank[1][64][80];
    save_array("blank.npy", EFFCODE_NPY_UINT8, EFFCODE_SHAPE(1, 64, 80), blank);
    assert_contains(effcode(1, "reproduce sums blank.npy"), "blank");
    assert_contains(effcode(2, "reproduce nothing blank.npy"), "no experiment");

    ffmpeg("-f lavfi -i mandelbrot=s=96x96 -frames 20 -pix_fmt gray film.y4m");
    assert_json("reproduce spectra film.y4m -o spectra.png",
                "(.exponent - .exponent_after_ramp - 2 | fabs) < 0.3 and .phase_correlation > 0.5 "
                "and .inseparability_db > .noise_inseparability_db");
    assert_json("reproduce neighbours film.y4m",
                "(.correlation | fabs) < 0.1 and .star_if_independent > .star + 0.1");
    assert_json("reproduce sums film.y4m",
                "(.skewness_of_4 - .skewness_of_4_predicted | fabs) < 0.05 and "
                ".edgeworth_misplaces_of_32 < 0.02 and .gaussian_misplaces_of_32_cauchy > 0.15");
}

static void test_bases(void)
{
    static const guint8 blank[1][64][80];
    save_array("blank.npy", EFFCODE_NPY_UINT8, EFFCODE_SHAPE(1, 64, 80), blank);
    assert_contains(effcode(1, "compare blank.npy --patch-size 2"), "blank");
    g_assert_cmpint(g_mkdir("in", 0777), ==, 0);
    assert_contains(effcode(1, "compare in"), "'in'");
    save_flat_image("in/tiny.pgm", "P5 2 2 255\n", 9, 4);
    assert_contains(effcode(1, "compare in"), "tiny.pgm' is too small");

    ffmpeg("-f lavfi -i mandelbrot=s=31x31 -frames 1 film.png -s 64x64 -frames 1 large.png");
    assert_json("compare film.png --patch-size 4 --report bases.png",
                ".bases | length == 10 and .ica.reduction_bits > .pca.reduction_bits and "
                ".pca.reduction_bits > 0.2");
    effcode(0, "learn tica film.png --patch-size 3 --colour -o m");
    effcode(0, "show m -o m.png");
    effcode(0, "apply m large.png --step 16 -o responses.npy");
    g_bytes_unref(load_array("responses.npy", EFFCODE_SHAPE(1, 5, 5, 27)));

    assert_json("reproduce bases film.png", ".zca_neighbour < 0 and (.colour_first | min) > 0");
    assert_json("reproduce redundancy film.png", ".grey_ica_bits > .grey_second_order_bits");
    assert_json("reproduce sparseness large.png", ".random_kurtosis_normalised < .random_kurtosis");
    assert_json("reproduce coring large.png", ".coring_psnr_db > .noisy_psnr_db + 2");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/stats/mixed-folder", test_mixed_folder);
    sandbox_add_test("/stats/features", test_features);
    sandbox_add_test("/stats/experiments", test_experiments);
    sandbox_add_test("/stats/bases", test_bases);
    return g_test_run();
}
