#include "draw/plot.h"

#include <math.h>

#include "draw/axes.h"
#include "draw/raster.h"
#include "draw/theme.h"

#define PADDING 10.0
#define LINE_HEIGHT 20.0
#define TICK_REACH 9.0 /* from the plot to a tick's label */
#define X_TICK_SPACING 64.0
#define Y_TICK_SPACING 36.0
#define LEAST_STEPS 4 /* with fewer, a scale may be left with a single tick */
#define SWATCH_WIDTH 16.0
#define LINE_WIDTH 2.0
#define DOT_SIZE 4.0

static gboolean is_on(const EcScale *scale, double value)
{
    return isfinite(value) && (!scale->log || value > 0);
}

static void fit_scale(EcScale *scale, const EcSeries *series, guint n_series, gboolean is_y)
{
    if (is_on(scale, scale->low) && is_on(scale, scale->high) && scale->low < scale->high)
        return;
    double low = INFINITY;
    double high = -INFINITY;
    for (const EcSeries *s = series; s < series + n_series; s++) {
        for (gsize i = 0; i < s->count; i++) {
            const double value = is_y ? s->y[i] : s->x != NULL ? s->x[i] : (double)i;
            low = is_on(scale, value) ? MIN(low, value) : low;
            high = is_on(scale, value) ? MAX(high, value) : high;
        }
        if (is_y && s->mark == EC_MARK_BARS && !scale->log) {
            low = fmin(low, 0);
            high = fmax(high, 0);
        }
    }
    if (low > high)
        low = high = 1;
    /* A little room above and below, and some width for a constant. */
    const double span = scale->log ? log(high / low) : high - low;
    const double least = scale->log || high == 0 ? 1 : fabs(high);
    const double room = span <= 1e-6 * least ? least / 2 : is_y ? 0.05 * span : 0;
    scale->low = scale->log ? low * exp(-room) : low == 0 ? 0 : low - room;
    scale->high = scale->log ? high * exp(room) : high + room;
}

/* From 0 at the low end to 1, and not far past either; NaN if the value is not on the scale. */
static double locate(const EcScale *scale, double value)
{
    if (!is_on(scale, value))
        return NAN;
    const double place = scale->log ? log(value / scale->low) / log(scale->high / scale->low)
                                    : (value - scale->low) / (scale->high - scale->low);
    return CLAMP(place, -10, 10);
}

static GArray *choose_ticks(const EcScale *scale, double room)
{
    const guint steps = (guint)(scale->whole ? fmin(room, scale->high - scale->low) : room);
    if (scale->bare)
        return ec_ticks_linear(0, 0, steps);
    return (scale->log ? ec_ticks_log : ec_ticks_linear)(scale->low, scale->high, steps);
}

static double locate_x(const EcPlot *plot, const EcSeries *series, gsize i)
{
    if (series->x != NULL)
        return locate(&plot->x, series->x[i]);
    return series->mark == EC_MARK_BARS ? ((double)i + 0.5) / (double)series->count
                                        : (double)i / (double)MAX(series->count - 1, 1);
}

static void draw_bars(cairo_t *cr, EcBox box, const EcPlot *plot, const EcSeries *series)
{
    const double base = plot->y.log ? 0 : CLAMP(locate(&plot->y, 0), 0, 1);
    const gsize last = series->count - 1;
    const double pitch = last == 0
                             ? box.width / 2
                             : box.width / (double)last *
                                   fabs(locate_x(plot, series, last) - locate_x(plot, series, 0));
    const double gap = pitch * ec_get_scale(cr) >= 5 ? fmax(0.12 * pitch, 1 / ec_get_scale(cr)) : 0;
    for (gsize i = 0; i < series->count; i++) {
        const double x = box.x + box.width * locate_x(plot, series, i);
        const double y = locate(&plot->y, series->y[i]);
        if (isfinite(x + y + pitch))
            ec_fill_box(cr,
                        (EcBox){x - (pitch - gap) / 2, box.y + box.height * (1 - fmax(y, base)),
                                pitch - gap, box.height * fabs(y - base)},
                        0, series->colour);
    }
}

static void stroke(cairo_t *cr, const EcSeries *series)
{
    ec_set_colour(cr, series->colour);
    cairo_set_line_width(cr, LINE_WIDTH);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_BEVEL);
    cairo_set_dash(cr, (const double[]){5, 3}, series->mark == EC_MARK_DASHES ? 2 : 0, 0);
    cairo_stroke(cr);
}

static void draw_line(cairo_t *cr, EcBox box, const EcPlot *plot, const EcSeries *series)
{
    const EcRaster raster = ec_raster_of_box(cr, box);
    const float width = (float)(LINE_WIDTH * ec_get_scale(cr));
    EcPoint last = {NAN, NAN};
    for (gsize i = 0; i < series->count; i++) {
        const EcPoint point = {(float)((double)raster.columns * locate_x(plot, series, i)),
                               (float)((double)raster.rows * (1 - locate(&plot->y, series->y[i])))};
        if (isfinite(last.x + last.y + point.x + point.y))
            ec_raster_stroke(raster, last, point, width, EC_OPAQUE | series->colour);
        last = point;
    }
}

static void draw_points(cairo_t *cr, EcBox box, const EcPlot *plot, const EcSeries *series)
{
    for (gsize i = 0; i < series->count; i++) {
        const double x = box.x + box.width * locate_x(plot, series, i);
        const double y = box.y + box.height * (1 - locate(&plot->y, series->y[i]));
        if (!isfinite(x + y))
            cairo_new_sub_path(cr);
        else if (series->mark == EC_MARK_DOTS)
            ec_fill_box(cr, (EcBox){x - DOT_SIZE / 2, y - DOT_SIZE / 2, DOT_SIZE, DOT_SIZE},
                        DOT_SIZE / 2, series->colour);
        else
            cairo_line_to(cr, x, y);
    }
    stroke(cr, series);
}

/* From the right end of `line` leftwards, as many as fit. */
static void draw_legend(cairo_t *cr, EcBox line, const EcSeries *series, guint n_series)
{
    const double middle = line.y + line.height / 2;
    for (guint i = n_series; i-- > 0;) {
        if (series[i].label == NULL)
            continue;
        const double width = ec_measure_text(cr, ec_theme.tick, series[i].label);
        if (width + SWATCH_WIDTH + 5 > line.width)
            break;
        line.width -= width + SWATCH_WIDTH + 5;
        const double left = line.x + line.width;
        ec_draw_text(cr, (EcBox){left + SWATCH_WIDTH + 5, line.y, width + 2, line.height},
                     EC_ALIGN_LEFT, ec_theme.tick, series[i].label);
        if (series[i].mark == EC_MARK_BARS || series[i].mark == EC_MARK_DOTS) {
            ec_fill_box(cr, (EcBox){left + SWATCH_WIDTH - 10, middle - 5, 10, 10}, 0,
                        series[i].colour);
        } else {
            cairo_move_to(cr, left + 3, middle);
            cairo_rel_line_to(cr, SWATCH_WIDTH - 3, 0);
            stroke(cr, &series[i]);
        }
        line.width -= PADDING;
    }
}

/* Draws the labels and the legend, and returns what is left of `box`. */
static EcBox draw_words(cairo_t *cr, EcBox box, const EcPlot *plot, const EcSeries *series,
                        guint n_series)
{
    const gboolean is_roomy = box.height > 7 * LINE_HEIGHT;
    double legend_width = 0;
    for (guint i = 0; i < n_series; i++) {
        if (series[i].label != NULL)
            legend_width +=
                ec_measure_text(cr, ec_theme.tick, series[i].label) + SWATCH_WIDTH + 5 + PADDING;
    }
    if (legend_width > 0 || (plot->y.label != NULL && is_roomy)) {
        const EcBox line = ec_box_cut_top(&box, LINE_HEIGHT);
        draw_legend(cr, line, series, n_series);
        if (plot->y.label != NULL &&
            ec_measure_text(cr, ec_theme.tick, plot->y.label) + legend_width < line.width)
            ec_draw_text(cr, line, EC_ALIGN_LEFT, ec_theme.tick, plot->y.label);
    }
    if (plot->x.label != NULL && is_roomy)
        ec_draw_text(cr, ec_box_cut_bottom(&box, LINE_HEIGHT), EC_ALIGN_CENTRE, ec_theme.tick,
                     plot->x.label);
    return box;
}

static double measure_ticks(cairo_t *cr, const GArray *ticks)
{
    double widest = 0;
    for (guint i = 0; i < ticks->len; i++)
        widest =
            fmax(widest, ec_measure_text(cr, ec_theme.tick, g_array_index(ticks, EcTick, i).label));
    return widest;
}

/* Draws the axes and the grid within `box`, and returns the part that they span. */
static EcBox draw_axes(cairo_t *cr, EcBox box, const EcPlot *plot)
{
    ec_box_cut_top(&box, PADDING);
    ec_box_cut_bottom(&box, plot->x.bare ? PADDING / 2 : TICK_REACH + ec_theme.tick.size + 2);
    g_autoptr(GArray) y_ticks = choose_ticks(&plot->y, fmax(box.height / Y_TICK_SPACING, 2));
    ec_box_cut_left(&box, plot->y.bare ? 0 : measure_ticks(cr, y_ticks) + TICK_REACH);
    box.width = fmax(box.width - (plot->x.bare ? 0 : PADDING), 0);
    g_autoptr(GArray) x_ticks =
        choose_ticks(&plot->x, fmax(box.width / X_TICK_SPACING, LEAST_STEPS));

    const EcColour faint = ec_colour_mix(ec_theme.panel, ec_theme.rule, 0.5);
    for (guint i = 0; i < y_ticks->len; i++) {
        const double place = 1 - g_array_index(y_ticks, EcTick, i).place;
        ec_fill_box(cr, (EcBox){box.x, box.y + round(place * (box.height - 1)), box.width, 1}, 0,
                    faint);
    }
    ec_draw_grid(cr, box, x_ticks);
    ec_draw_axis(cr, box, EC_SIDE_LEFT, y_ticks);
    ec_draw_axis(cr, box, EC_SIDE_BOTTOM, x_ticks);
    return box;
}

EcBox ec_draw_plot(cairo_t *cr, EcBox box, EcPlot plot, const EcSeries *series, guint n_series)
{
    fit_scale(&plot.x, series, n_series, FALSE);
    fit_scale(&plot.y, series, n_series, TRUE);
    cairo_save(cr);
    box = draw_words(cr, ec_box_inset(box, PADDING, PADDING / 2), &plot, series, n_series);
    box = draw_axes(cr, box, &plot);
    ec_clip(cr, box);
    for (const EcSeries *s = series; s < series + n_series; s++) {
        if (s->count > 0)
            (s->mark == EC_MARK_BARS   ? draw_bars
             : s->mark == EC_MARK_LINE ? draw_line
                                       : draw_points)(cr, box, &plot, s);
    }
    cairo_restore(cr);
    return box;
}
