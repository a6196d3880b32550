#include "draw/comparison.h"

#include <math.h>

#include "draw/panels/basis.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define SECTION_HEIGHT 320
#define MOSAIC_HEIGHT 230
#define MOSAICS_ACROSS 5
#define MOST_FILTERS 64
#define LABEL_WIDTH 80
#define PADDING 10
#define MOST_RATE 3
#define N_COLOURS 8

static const EffcodeBasisScore *get_score(const GArray *scores, guint index)
{
    return &g_array_index(scores, EffcodeBasisScore, index);
}

static double get_bits(const GArray *scores, guint index, gboolean is_loss)
{
    const EffcodeBasisScore *score = get_score(scores, index);
    return is_loss ? score->log_loss_bits : score->reduction_bits;
}

/* The pixels are so far from the rest that they would hide the differences, so the dots span only
 * the others. */
static void draw_dots(cairo_t *cr, EcBox box, const GArray *scores, gboolean is_loss)
{
    double low = INFINITY, high = -INFINITY;
    for (guint i = 1; i < scores->len; i++) {
        low = fmin(low, get_bits(scores, i, is_loss));
        high = fmax(high, get_bits(scores, i, is_loss));
    }
    for (guint i = 0; i < scores->len; i++) {
        const double bits = get_bits(scores, i, is_loss);
        g_autofree char *number = g_strdup_printf("%.3f", bits);
        EcBox line = ec_box_cell(ec_box_inset(box, PADDING, PADDING), scores->len, 1, 0, i);
        ec_draw_text(cr, ec_box_cut_left(&line, LABEL_WIDTH), EC_ALIGN_LEFT, ec_theme.note,
                     get_score(scores, i)->name);
        ec_draw_text(cr, ec_box_cut_left(&line, LABEL_WIDTH), EC_ALIGN_LEFT, ec_theme.note, number);
        if (i == 0 || !isfinite(bits))
            continue;
        const double middle = line.y + line.height / 2,
                     share = (bits - low) / fmax(high - low, 1e-9);
        ec_fill_box(cr, (EcBox){line.x, middle, line.width, 1}, 0, ec_theme.rule);
        ec_fill_box(cr,
                    (EcBox){line.x + share * (line.width - PADDING), middle - PADDING / 2.0,
                            PADDING, PADDING},
                    PADDING / 2.0, ec_series_colour(i));
    }
}

static void draw_curves(cairo_t *cr, EcBox box, const GArray *scores)
{
    g_auto(EffcodeMatrix) points = effcode_matrix_new(2 * (gsize)scores->len, EFFCODE_RATE_POINTS);
    g_autofree EcSeries *series = g_new(EcSeries, scores->len);
    for (guint i = 0; i < scores->len; i++) {
        const EffcodeBasisScore *score = get_score(scores, i);
        float *x = effcode_matrix_row(points, 2 * (gsize)i), *y = x + points.stride;
        gsize count = 0;
        for (; count < EFFCODE_RATE_POINTS && (count == 0 || x[count - 1] < MOST_RATE); count++) {
            const double snr = effcode_basis_score_get_snr(score, MOST_RATE);
            x[count] = (float)fmin(score->rates[count], MOST_RATE);
            y[count] = (float)(x[count] < MOST_RATE ? score->snrs_db[count] : snr);
        }
        series[i] = (EcSeries){
            score->name, ec_series_colour(i), i < N_COLOURS ? EC_MARK_LINE : EC_MARK_DASHES, x, y,
            count};
    }
    ec_draw_plot(cr, box,
                 (EcPlot){{0, MOST_RATE, .label = "bits a component"}, {.label = "SNR, dB"}},
                 series, scores->len);
}

void ec_add_scores(EcPage *page, cairo_t *cr, const GArray *scores, const char *caption)
{
    /* A long legend needs a row of its own. */
    const double share = scores->len > N_COLOURS ? 0.5 : 0.26;
    const double rest = share < 0.5 ? 1 - 2 * share : 1;
    draw_dots(cr, ec_page_add(page, "Multi-information removed", "bits", share, SECTION_HEIGHT),
              scores, FALSE);
    draw_dots(cr, ec_page_add(page, "Log-loss", "bits; less is better", share, SECTION_HEIGHT),
              scores, TRUE);
    draw_curves(cr, ec_page_add(page, "Rate and distortion", caption, rest, SECTION_HEIGHT),
                scores);
}

void ec_add_compared_filters(EcPage *page, cairo_t *cr, const GArray *scores,
                             EffcodePatchShape shape)
{
    if (shape.rows == 1 || (shape.channels != 1 && shape.channels != 3))
        return;
    for (guint i = 1; i < scores->len; i++) {
        const EffcodeMatrix64 filters = get_score(scores, i)->basis.filters;
        ec_draw_patches(cr,
                        ec_page_add(page, get_score(scores, i)->name, "filters",
                                    1.0 / MOSAICS_ACROSS, MOSAIC_HEIGHT),
                        effcode_matrix64_rows(filters, 0, MIN(filters.rows, MOST_FILTERS)), shape);
    }
}
