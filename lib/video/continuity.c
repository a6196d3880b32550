#include "video/continuity.h"

#include <math.h>
#include <string.h>

#include "kernels/signal.h"

#define USUAL_FRAME_RATE 30.0
#define JITTER 0.25       /* of a period: timestamps within this are taken as regular */
#define SKIP 1.6          /* times the last step, past which a frame is missing */
#define LONGEST_STEP 10.0 /* s; a longer one is a jump of the clock */

#define N_CELLS (EC_THUMBNAIL_ROWS * EC_THUMBNAIL_COLUMNS)
#define ROWS_IN_A_CELL 2
/* A change of 1 is that between unrelated pictures. A cut is a large one, and far above the usual.
 */
#define LEAST_CUT 0.25
#define CUT_OVER_USUAL 4.0
#define FLAT_VARIANCE 4e-4

double ec_frame_period(double frame_rate)
{
    return 1 / (frame_rate > 0 ? frame_rate : USUAL_FRAME_RATE);
}

/* The scene's brightness in a grid of cells, from a few rows. Zeros if there is no picture. */
static void make_thumbnail(const EffcodeFrame *frame, float *cells)
{
    const EffcodeFeature *luma = effcode_frame_find(frame, EFFCODE_LUMA);
    if (luma == NULL && frame->picture.colours == EFFCODE_COLOURS_NONE)
        return;
    const gsize height = luma != NULL ? luma->layout.rows : frame->height;
    const gsize width = luma != NULL ? effcode_feature_as_image(luma).columns : frame->width;
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(1, width);

    for (gsize i = 0; i < ROWS_IN_A_CELL * EC_THUMBNAIL_ROWS; i++) {
        const gsize y = (2 * i + 1) * height / (2 * ROWS_IN_A_CELL * EC_THUMBNAIL_ROWS);
        if (luma == NULL)
            effcode_picture_read_luma(&frame->picture, y, scratch);
        const float *row = luma != NULL ? luma->data + y * width : scratch.data;
        for (gsize c = 0; c < EC_THUMBNAIL_COLUMNS; c++) {
            const gsize first = c * width / EC_THUMBNAIL_COLUMNS;
            const gsize n = MAX((c + 1) * width / EC_THUMBNAIL_COLUMNS - first, 1);
            cells[i / ROWS_IN_A_CELL * EC_THUMBNAIL_COLUMNS + c] +=
                (float)ec_signal_kernels()->measure(row + first, n).mean / ROWS_IN_A_CELL;
        }
    }
}

static double get_variance(const float *cells)
{
    const EcLevel level = ec_signal_kernels()->measure(cells, N_CELLS);
    return level.mean_square - level.mean * level.mean;
}

static gboolean shows_another_scene(EcContinuity *self, const EffcodeFrame *frame)
{
    float cells[N_CELLS] = {0};
    make_thumbnail(frame, cells);
    double change = 0;
    for (gsize i = 0; i < N_CELLS; i++)
        change += (cells[i] - self->thumbnail[i]) * (cells[i] - self->thumbnail[i]) / N_CELLS;
    change =
        fmin(change / (get_variance(cells) + get_variance(self->thumbnail) + FLAT_VARIANCE), 1);
    memcpy(self->thumbnail, cells, sizeof cells);
    if (!self->has_begun)
        return TRUE;

    const gboolean is_cut = change > fmax(LEAST_CUT, CUT_OVER_USUAL * self->usual_change);
    self->usual_change += (change - self->usual_change) / CUT_OVER_USUAL;
    return is_cut;
}

void ec_continuity_observe(EcContinuity *self, const EffcodeFrame *frame, double frame_rate)
{
    const double period = ec_frame_period(frame_rate);
    const gboolean is_timed = self->has_begun && self->time >= 0 && frame->time > self->time;
    const double step = is_timed ? (double)(frame->time - self->time) * 1e-9 : period;

    self->is_cut = shows_another_scene(self, frame);
    self->is_break = self->is_cut || step > SKIP * fmax(period, self->duration);
    /* So that containers, which round their timestamps differently, give the same numbers. */
    self->duration = fabs(step - period) < JITTER * period || step > LONGEST_STEP ? period : step;
    self->time = frame->time;
    self->has_begun = TRUE;
}
