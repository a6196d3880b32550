/* The whitened picture, and the filter that makes it. */
#include <effcode/video-whitener.h>
#include <math.h>

#include "draw/image.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define SHOWN_TAPS 15 /* each way: the rest are too small to see */
#define N_FREQUENCIES 64
#define SECTION_HEIGHT 360

static gboolean is_image(const EffcodeFeature *feature)
{
    return feature->layout.channels == 1;
}

static void draw_whitened(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                          EcBox box)
{
    const EffcodeMatrix image = effcode_feature_as_image(sight->feature);
    ec_draw_whitened(cr, box, ec_rows_of_matrix(&image));
}

const EcPanel ec_whitened_panel = {
    .name = "whitened",
    .title = "Whitened",
    .caption = "what the retina sends",
    .feature = EFFCODE_WHITENED,
    .suits = is_image,
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .rank = 2,
    .draw = draw_whitened,
};

/* The gain at `frequency` cycles a pixel, for a wave that runs at `angle`. */
static float measure_gain(EffcodeMatrix filter, double frequency, double angle)
{
    const double across = 2 * G_PI * frequency * cos(angle);
    const double down = 2 * G_PI * frequency * sin(angle);
    double re = 0;
    double im = 0;
    for (gsize r = 0; r < filter.rows; r++) {
        for (gsize c = 0; c < filter.columns; c++) {
            const double phase = across * (double)c + down * (double)r;
            re += effcode_matrix_row(filter, r)[c] * cos(phase);
            im += effcode_matrix_row(filter, r)[c] * sin(phase);
        }
    }
    return (float)hypot(re, im);
}

static void draw_gains(cairo_t *cr, EcBox box, EffcodeMatrix filter)
{
    static const char *const labels[] = {"across", "diagonal", "down"};
    float gains[3][N_FREQUENCIES];
    EcSeries series[3];
    for (guint i = 0; i < 3; i++) {
        for (guint f = 0; f < N_FREQUENCIES; f++)
            gains[i][f] = measure_gain(filter, 0.5 * f / (N_FREQUENCIES - 1), i * G_PI_4);
        series[i] =
            (EcSeries){labels[i], ec_series_colour(i), i == 2 ? EC_MARK_DASHES : EC_MARK_LINE,
                       .y = gains[i], .count = N_FREQUENCIES};
    }
    ec_draw_plot(cr, box, (EcPlot){.x = {0, 0.5, .label = "cycles a pixel"}}, series, 3);
}

static gboolean draw_whitener(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    const EffcodeTensor *tensor = effcode_model_get_tensor(
        model, "filter", EFFCODE_SHAPE(EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE), error);
    if (tensor == NULL)
        return FALSE;
    const EffcodeMatrix filter = effcode_tensor_as_matrix(tensor);
    const gsize rows = MIN(filter.rows, SHOWN_TAPS);
    const gsize columns = MIN(filter.columns, SHOWN_TAPS);
    const EffcodeMatrix middle =
        effcode_matrix_columns(effcode_matrix_rows(filter, (filter.rows - rows) / 2, rows),
                               (filter.columns - columns) / 2, columns);
    const float *centre = effcode_matrix_row(middle, rows / 2);

    /* The surround is far weaker than the centre, which is left to saturate. */
    const EcColourMap map = ec_colour_map_diverging(fmaxf(fabsf(centre[columns / 2]) / 3, 1e-9F));
    EcBox box = ec_page_add(page, "Filter", "orange above zero, blue below", 0.305, SECTION_HEIGHT);
    ec_draw_image(cr, ec_box_fit(box, (double)columns / (double)rows), middle, &map);

    const EcSeries taps = {
        .colour = ec_series_colour(1), .mark = EC_MARK_BARS, .y = centre, .count = columns};
    box = ec_page_add(page, "Its middle row", NULL, 0.305, SECTION_HEIGHT);
    ec_draw_plot(cr, box,
                 (EcPlot){.x = {-0.5 * (double)columns, 0.5 * (double)columns, .label = "pixels"}},
                 &taps, 1);
    draw_gains(cr, ec_page_add(page, "Gain", "by spatial frequency", 0.39, SECTION_HEIGHT), filter);
    return TRUE;
}

const EcPortrait ec_whitener_portrait = {"whiten", "Whitening filter", draw_whitener};
