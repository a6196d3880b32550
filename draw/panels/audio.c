/* The pictures of audio models, which are filters from each input to each output. */
#include <complex.h>
#include <math.h>

#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define MOST_INPUTS 8 /* as many as there are colours */
#define MOST_OUTPUTS 32
#define PLOT_HEIGHT 260
#define N_BANDS 96
#define PROBES_A_BAND 8 /* a room's filters are jagged, so the power is averaged */
#define OCTAVES 8.0
#define DECIBEL_RANGE 50

/* As a share of the sampling rate, for a place from 0 to N_BANDS. */
static double get_frequency(double place)
{
    return 0.5 * exp2(OCTAVES * (place / N_BANDS - 1));
}

static float measure_band(const float *taps, gsize n_taps, guint band)
{
    double power = 0;
    for (guint i = 0; i < PROBES_A_BAND; i++) {
        const double complex turn =
            cexp(-2 * I * G_PI * get_frequency(band + (i + 0.5) / PROBES_A_BAND));
        double complex sum = 0;
        for (gsize k = 0; k < n_taps; k++)
            sum = sum * turn + taps[k];
        power += creal(sum * conj(sum)) / PROBES_A_BAND;
    }
    return (float)(10 * log10(power));
}

static void draw_responses(cairo_t *cr, EcBox box, EffcodeMatrix filters, double rate)
{
    static const char *const labels[MOST_INPUTS] = {"input 0", "1", "2", "3", "4", "5", "6", "7"};
    const guint count = MIN(filters.rows, MOST_INPUTS);
    float hertz[N_BANDS];
    float gains[MOST_INPUTS][N_BANDS];
    EcSeries series[MOST_INPUTS];
    float most = -DECIBEL_RANGE;
    for (guint i = 0; i < count; i++) {
        for (guint b = 0; b < N_BANDS; b++) {
            hertz[b] = (float)(rate * get_frequency(b + 0.5));
            gains[i][b] = measure_band(effcode_matrix_row(filters, i), filters.columns, b);
            most = fmaxf(most, gains[i][b]);
        }
        series[i] =
            (EcSeries){labels[i], ec_series_colour(i), EC_MARK_LINE, hertz, gains[i], N_BANDS};
    }
    const double top = 10 * ceil(most / 10.0);
    const EcPlot plot = {{.log = TRUE, .label = "Hz"}, {top - DECIBEL_RANGE, top, .label = "dB"}};
    ec_draw_plot(cr, box, plot, series, count);
}

static void draw_weights(cairo_t *cr, EcBox box, EffcodeMatrix filters, guint output)
{
    const EcSeries bars = {.colour = ec_series_colour(output),
                           .mark = EC_MARK_BARS,
                           .y = filters.data,
                           .count = filters.rows};
    const EcPlot plot = {.x = {-0.5, (double)filters.rows - 0.5, .whole = TRUE, .label = "input"}};
    ec_draw_plot(cr, box, plot, &bars, 1);
}

static gboolean draw_filters(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    const gsize any = EFFCODE_ANY_SIZE;
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(model, "filters", EFFCODE_SHAPE(any, any, any), error);
    gsize rate = 0;
    if (tensor == NULL || !effcode_model_get_count(model, "rate", 1, G_MAXINT, &rate, error))
        return FALSE;
    const gsize *sizes = tensor->shape.sizes;
    for (guint o = 0; o < MIN(sizes[0], MOST_OUTPUTS); o++) {
        const EffcodeMatrix filters = {tensor->data + o * sizes[1] * sizes[2], sizes[1], sizes[2],
                                       sizes[2]};
        g_autofree char *title = g_strdup_printf("Output %u", o);
        const char *caption = sizes[2] == 1            ? "the weight of each input"
                              : sizes[1] > MOST_INPUTS ? "the gain from each of the first inputs"
                                                       : "the gain from each input";
        const EcBox box = ec_page_add(page, title, caption, sizes[0] > 1 ? 0.5 : 1, PLOT_HEIGHT);
        if (sizes[2] == 1)
            draw_weights(cr, box, filters, o);
        else
            draw_responses(cr, box, filters, (double)rate);
    }
    return TRUE;
}

const EcPortrait ec_separator_portrait = {"separator", "Audio separator", draw_filters};
const EcPortrait ec_audio_whitener_portrait = {"whitener", "Audio whitener", draw_filters};
