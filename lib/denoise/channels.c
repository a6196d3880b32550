#include "denoise/channels.h"

#include <math.h>

#include "denoise/plane.h"

#define ROWS_AT_A_TIME 64

static const float to_opponents[3][3] = {
    {1 / 3.0F, 1 / 3.0F, 1 / 3.0F}, {0.5F, 0, -0.5F}, {0.25F, -0.5F, 0.25F}};
static const float to_rgb[3][3] = {{1, 1, 2 / 3.0F}, {1, 0, -4 / 3.0F}, {1, -1, 2 / 3.0F}};

float ec_get_level_variance(const EffcodePicture *picture, guint plane)
{
    /* Full range is stretched to more bits, and limited range is shifted. */
    const float level = picture->limited ? (float)(1U << (picture->depth - 8))
                                         : (float)((1U << picture->depth) - 1) / 255;
    const float step = level / effcode_picture_get_levels(picture, plane).span;
    const float *shares = to_opponents[plane];
    if (picture->colours != EFFCODE_COLOURS_RGB)
        return step * step;
    return step * step * (shares[0] * shares[0] + shares[1] * shares[1] + shares[2] * shares[2]);
}

void ec_get_ends(const EffcodePicture *picture, float ends[2])
{
    const EffcodeLevels levels = effcode_picture_get_levels(picture, 0);
    ends[0] = -levels.zero / levels.span;
    ends[1] = ((float)((1U << picture->depth) - 1) - levels.zero) / levels.span;
}

typedef struct {
    const EffcodePicture *picture;
    const EffcodeMatrix *planes;
    float deviations[2];
} Transfer;

/* A plane's share of a span of the first plane's rows. `first` becomes its own first row. */
static EffcodeMatrix get_rows(const Transfer *transfer, guint plane, gsize *first, gsize count)
{
    const EffcodeMatrix own = transfer->planes[plane];
    const gsize end = (*first + count) * own.rows / transfer->planes[0].rows;
    *first = *first * own.rows / transfer->planes[0].rows;
    return effcode_matrix_rows(own, *first, end - *first);
}

static void mix_colours(const EffcodeMatrix *planes, gsize first, gsize count, const float m[3][3])
{
    for (gsize y = first; y < first + count; y++) {
        float *restrict a = effcode_matrix_row(planes[0], y);
        float *restrict b = effcode_matrix_row(planes[1], y);
        float *restrict c = effcode_matrix_row(planes[2], y);
        for (gsize x = 0; x < planes[0].columns; x++) {
            const float from[3] = {a[x], b[x], c[x]};
            a[x] = m[0][0] * from[0] + m[0][1] * from[1] + m[0][2] * from[2];
            b[x] = m[1][0] * from[0] + m[1][1] * from[1] + m[1][2] * from[2];
            c[x] = m[2][0] * from[0] + m[2][1] * from[1] + m[2][2] * from[2];
        }
    }
}

static void read_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Transfer *transfer = job;
    for (guint p = 0; p < effcode_picture_count_components(transfer->picture); p++) {
        gsize own_first = first;
        const EffcodeMatrix rows = get_rows(transfer, p, &own_first, count);
        effcode_picture_read(transfer->picture, p, own_first, rows);
    }
    if (transfer->picture->colours == EFFCODE_COLOURS_RGB)
        mix_colours(transfer->planes, first, count, to_opponents);
}

void ec_read_planes(const EffcodeMatrix *planes, const EffcodePicture *picture, EcWorkers *workers)
{
    ec_workers_run_spans(workers, read_rows, &(Transfer){picture, planes, {0, 0}}, planes[0].rows,
                         ROWS_AT_A_TIME);
    for (guint p = 0; p < effcode_picture_count_components(picture); p++)
        ec_plane_mirror(planes[p]);
}

static void write_rows(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Transfer *transfer = job;
    const EffcodePicture *picture = transfer->picture;
    const gboolean is_rgb = picture->colours == EFFCODE_COLOURS_RGB;
    const float scale = is_rgb ? sqrtf(3) : 1;
    EcClipping clipping = {
        .deviations = {scale * transfer->deviations[0], scale * transfer->deviations[1]}};
    ec_get_ends(picture, clipping.ends);
    const gsize width = transfer->planes[0].columns;
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(EC_MAX_PLANES, width);
    EffcodeMatrix rows[EC_MAX_PLANES];
    for (guint p = 0; p < EC_MAX_PLANES; p++)
        rows[p] = effcode_matrix_rows(scratch, p, 1);

    /* Chroma is far from its ends, and is written as it is. */
    const guint n_clipped = is_rgb ? 3 : 1;
    for (gsize y = first; y < first + count; y++) {
        for (guint p = 0; p < n_clipped; p++)
            effcode_matrix_copy(rows[p], effcode_matrix_rows(transfer->planes[p], y, 1));
        if (is_rgb)
            mix_colours(rows, 0, 1, to_rgb);
        for (guint p = 0; p < n_clipped; p++) {
            ec_shrinkage_kernels()->unclip(rows[p].data, clipping, width);
            effcode_picture_write(picture, p, y, rows[p]);
        }
    }
    for (guint p = n_clipped; p < effcode_picture_count_components(picture); p++) {
        gsize own_first = first;
        const EffcodeMatrix chroma = get_rows(transfer, p, &own_first, count);
        effcode_picture_write(picture, p, own_first, chroma);
    }
}

void ec_write_planes(const EffcodePicture *picture, const EffcodeMatrix *planes,
                     const float deviations[2], EcWorkers *workers)
{
    ec_workers_run_spans(workers, write_rows,
                         &(Transfer){picture, planes, {deviations[0], deviations[1]}},
                         planes[0].rows, ROWS_AT_A_TIME);
}
