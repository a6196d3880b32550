/* Simoncelli and Adelson: coring the responses of steerable filters, beside a local Wiener filter
 * and sparsedenoise. Each sees one picture at a time, and is told the noise. */
#include <effcode/coring.h>
#include <effcode/denoiser.h>
#include <effcode/random.h>
#include <math.h>

#include "draw/image.h"
#include "experiments/table.h"

#define N_IMAGES 12
#define SIGMA 10 /* 8-bit levels */
#define SHOWN_WIDTH 132
#define SHOWN_HEIGHT 93

enum {
    CLEAN,
    NOISY,
    WIENER_3,
    WIENER_5,
    CORING,
    DENOISER,
    N_VERSIONS
};

static const struct {
    const char *key;
    const char *title;
} versions[N_VERSIONS] = {
    {NULL, "Original"},
    {"noisy_psnr_db", "Noisy"},
    {"wiener_3_psnr_db", "Wiener, 3×3"},
    {"wiener_5_psnr_db", "Wiener, 5×5"},
    {"coring_psnr_db", "Steerable coring"},
    {"sparsedenoise_psnr_db", "sparsedenoise"},
};

/* The pictures clip it at black and white. */
static GPtrArray *add_noise(const Lab *lab)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(lab->settings.seed);
    GPtrArray *frames = lab_copy_frames(lab, N_IMAGES);
    for (guint i = 0; i < frames->len; i++) {
        EffcodeFrame *frame = frames->pdata[i];
        g_autoptr(EffcodeFeature) image = lab_read_image(frames, i);
        for (gsize t = 0; t < effcode_layout_count(image->layout); t++)
            image->data[t] += (float)(effcode_random_normal(rand) * SIGMA / 255);
        effcode_picture_write_luma(&frame->picture, 0, effcode_feature_as_image(image));
        frame->after_a_gap = TRUE;
    }
    return frames;
}

static double measure_psnr(const EffcodeFeature *image, const EffcodeFeature *clean)
{
    const gsize n = effcode_layout_count(clean->layout);
    double error = 0;
    for (gsize t = 0; t < n; t++)
        error += pow(CLAMP(image->data[t], 0, 1) - clean->data[t], 2);
    return 10 * log10((double)n / error);
}

static void show(const Lab *lab, guint version, const EffcodeFeature *feature, double psnr)
{
    const EffcodeMatrix image = effcode_feature_as_image(feature);
    const gsize rows = MIN(image.rows, SHOWN_HEIGHT), columns = MIN(image.columns, SHOWN_WIDTH);
    const EcColourMap map = ec_colour_map_grey(0, 1);
    const EcBox box = version == CLEAN
                          ? lab_add_section(lab, versions[version].title, "the first one's middle")
                          : lab_add_section(lab, versions[version].title, "%.2f dB", psnr);
    ec_draw_image(lab->cr, ec_box_fit(box, (double)columns / (double)rows),
                  effcode_matrix_columns(effcode_matrix_rows(image, (image.rows - rows) / 2, rows),
                                         (image.columns - columns) / 2, columns),
                  &map);
}

static gboolean run(const Lab *lab, GError **error)
{
    g_autoptr(GPtrArray) clean = lab_copy_frames(lab, N_IMAGES);
    g_autoptr(GPtrArray) noisy = add_noise(lab);
    g_autoptr(GPtrArray) denoised = add_noise(lab);
    EffcodeDenoiserParams denoiser = effcode_denoiser_defaults();
    denoiser.sigma = SIGMA;
    denoiser.quality = EFFCODE_DENOISER_BEST;
    if (!lab_filter(lab, denoised, &denoiser.layer, error))
        return FALSE;

    double means[N_VERSIONS] = {0}, n_wins = 0;
    for (guint i = 0; i < clean->len; i++) {
        EffcodeFeature *images[N_VERSIONS];
        double psnrs[N_VERSIONS];
        for (guint v = 0; v < N_VERSIONS; v++)
            images[v] = lab_read_image(v == CLEAN ? clean : v == DENOISER ? denoised : noisy, i);
        const EffcodeMatrix from = effcode_feature_as_image(images[NOISY]);
        effcode_wiener_locally(effcode_feature_as_image(images[WIENER_3]), from, SIGMA / 255.0, 3);
        effcode_wiener_locally(effcode_feature_as_image(images[WIENER_5]), from, SIGMA / 255.0, 5);
        effcode_core_steerable(effcode_feature_as_image(images[CORING]), from, SIGMA / 255.0);
        for (guint v = 0; v < N_VERSIONS; v++) {
            psnrs[v] = v == CLEAN ? 0 : measure_psnr(images[v], images[CLEAN]);
            means[v] += psnrs[v] / clean->len;
            if (i == 0)
                show(lab, v, images[v], psnrs[v]);
        }
        n_wins += psnrs[CORING] > fmax(psnrs[WIENER_3], psnrs[WIENER_5]);
        for (guint v = 0; v < N_VERSIONS; v++)
            effcode_feature_unref(images[v]);
    }
    for (guint v = NOISY; v < N_VERSIONS; v++)
        lab_note(lab, versions[v].key, means[v]);
    lab_note(lab, "coring_beats_wiener_share", n_wins / clean->len);
    return TRUE;
}

const Experiment coring_experiment = {
    "coring",
    "Denoising by coring",
    "With noise of 10 levels, coring the responses of steerable filters beats a local Wiener "
    "filter.",
    EFFCODE_TRANSFER_CODED,
    24,
    run,
};
