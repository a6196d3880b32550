#include "scene/light.h"

#include <string.h>

#include "core/pages.h"
#include "kernels/signal.h"
#include "kernels/tally.h"

#define N_PROBED 256 /* pixels */
#define STEP (1.0F / 255)

/* Of red, green and blue light in luminance, for the primaries of sRGB and BT.709. */
static const float shares[3] = {0.2126F, 0.7152F, 0.0722F};

static const EcLightCurve curves[] = {
    [EFFCODE_CURVE_SRGB] = {0.04045F, 12.92F, 0.055F, 2.4F},
    [EFFCODE_CURVE_BT709] = {0.081F, 4.5F, 0.099F, 1 / 0.45F},
};

void ec_apply_transfer(float *to, const float *from, EffcodeTransfer transfer, EffcodeCurve curve,
                       gsize n)
{
    if (transfer != EFFCODE_TRANSFER_CODED && curve != EFFCODE_CURVE_LINEAR)
        ec_tally_kernels()->linearise(to, from, curves[curve], n);
    else if (to != from)
        memcpy(to, from, n * sizeof *to);
    if (transfer == EFFCODE_TRANSFER_LOG)
        ec_tally_kernels()->logarithm(to, to, EFFCODE_DARKEST, n);
}

void ec_read_colours(EffcodeMatrix to, const EffcodePicture *picture, gsize row,
                     EffcodeTransfer transfer)
{
    effcode_picture_read_rgb_row(picture, row, to);
    for (gsize c = 0; c < 3; c++)
        ec_apply_transfer(effcode_matrix_row(to, c), effcode_matrix_row(to, c), transfer,
                          picture->curve, to.columns);
}

void ec_read_luminance(EffcodeMatrix to, EffcodeMatrix luma, const EffcodePicture *picture,
                       gsize first_row)
{
    g_auto(EffcodeMatrix) rgb = ec_matrix_reserve(3, to.columns);
    for (gsize r = 0; r < to.rows; r++) {
        float *row = effcode_matrix_row(to, r);
        if (effcode_picture_count_components(picture) < 3) {
            ec_apply_transfer(row, effcode_matrix_row(luma, r), EFFCODE_TRANSFER_LINEAR,
                              picture->curve, to.columns);
            continue;
        }
        EcMixTerm terms[3];
        ec_read_colours(rgb, picture, first_row + r, EFFCODE_TRANSFER_LINEAR);
        for (gsize c = 0; c < 3; c++)
            terms[c] = (EcMixTerm){effcode_matrix_row(rgb, c), shares[c]};
        ec_signal_kernels()->mix(row, terms, 3, to.columns);
    }
}

double ec_measure_rounding(EffcodeMatrix luma, EffcodeTransfer transfer, EffcodeCurve curve)
{
    float ends[2][N_PROBED];
    for (gsize i = 0; i < N_PROBED; i++) {
        /* An odd factor visits every column of a grid once, out of step with the rows. */
        const gsize column = i * 99 % N_PROBED * luma.columns / N_PROBED;
        ends[0][i] = effcode_matrix_row(luma, i * luma.rows / N_PROBED)[column];
        ends[0][i] = CLAMP(ends[0][i], 0, 1);
        ends[1][i] = ends[0][i] + STEP;
    }
    for (gsize end = 0; end < 2; end++)
        ec_apply_transfer(ends[end], ends[end], transfer, curve, N_PROBED);
    return ec_tally_kernels()->distance(ends[0], ends[1], N_PROBED) / N_PROBED / 12;
}

EffcodeFeature *effcode_read_light(const EffcodeFrame *frame, EffcodeTransfer transfer)
{
    const EffcodeFeature *floats = effcode_frame_find(frame, EFFCODE_PIXELS);
    const gboolean has_picture = frame->picture.colours != EFFCODE_COLOURS_NONE;
    if (!has_picture && (floats == NULL || floats->layout.channels != 1))
        return NULL;
    EffcodeFeature *light = effcode_feature_new(
        EFFCODE_LUMA,
        has_picture ? effcode_layout_of_pixels(frame->width, frame->height, 1) : floats->layout,
        NULL);
    const EffcodeMatrix image = effcode_feature_as_image(light);
    if (has_picture)
        effcode_picture_read_luma(&frame->picture, 0, image);
    else
        effcode_matrix_copy(image, effcode_feature_as_image(floats));
    if (transfer != EFFCODE_TRANSFER_CODED)
        ec_read_luminance(image, image, &frame->picture, 0);
    ec_apply_transfer(image.data, image.data, transfer, EFFCODE_CURVE_LINEAR,
                      image.rows * image.columns);
    return light;
}
