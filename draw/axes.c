#include "draw/axes.h"

#include <math.h>

#include "draw/theme.h"

#define MARK_LENGTH 5.0
#define LABEL_GAP 4.0
#define MINUTE 60
#define HOUR 3600

char *ec_format_clock(double seconds)
{
    const long whole = lround(seconds);
    if (whole < HOUR)
        return g_strdup_printf("%ld:%02ld", whole / MINUTE, whole % MINUTE);
    return g_strdup_printf("%ld:%02ld:%02ld", whole / HOUR, whole % HOUR / MINUTE, whole % MINUTE);
}

/* The least of 1, 2 and 5 times a power of ten that is not below `value`. */
static double round_up(double value)
{
    const double power = pow(10, floor(log10(value)));
    const double digits = value / power;
    return power * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

static double round_up_time(double seconds)
{
    static const int steps[] = {15, 30, 60, 120, 300, 600, 900, 1800, HOUR};
    if (seconds <= 10)
        return round_up(seconds);
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (seconds <= steps[i])
            return steps[i];
    }
    return HOUR * round_up(seconds / HOUR);
}

static void label_number(EcTick *tick, double value)
{
    g_snprintf(tick->label, sizeof tick->label, "%s%g", value < 0 ? "−" : "", fabs(value));
}

static void label_seconds(EcTick *tick, double value)
{
    g_snprintf(tick->label, sizeof tick->label, "%g s", value);
}

static void label_clock(EcTick *tick, double value)
{
    g_autofree char *clock = ec_format_clock(value);
    g_strlcpy(tick->label, clock, sizeof tick->label);
}

static GArray *even_ticks(double low, double high, double step, void (*label)(EcTick *, double))
{
    const double rounding = 1e-9;
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(EcTick));
    if (!(high > low))
        return ticks;
    for (gint64 i = (gint64)ceil(low / step - rounding); (double)i <= high / step + rounding; i++) {
        EcTick tick = {.place = ((double)i * step - low) / (high - low)};
        label(&tick, (double)i * step);
        g_array_append_val(ticks, tick);
    }
    return ticks;
}

GArray *ec_ticks_linear(double low, double high, guint max_steps)
{
    return even_ticks(low, high, round_up((high - low) / MAX(max_steps, 1)), label_number);
}

static void label_power(EcTick *tick, double exponent)
{
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    const int size = (int)fmin(fabs(exponent), 99);
    if (exponent >= -2 && exponent <= 3)
        label_number(tick, pow(10, exponent));
    else
        g_snprintf(tick->label, sizeof tick->label, "10%s%s%s", exponent < 0 ? "⁻" : "",
                   size < 10 ? "" : raised[size / 10], raised[size % 10]);
}

GArray *ec_ticks_log(double low, double high, guint max_steps)
{
    const double decades = log10(high / low);
    if (!(decades > 0) || decades > 2.5 || 3 * decades > max_steps + 1)
        return even_ticks(log10(low), log10(high), fmax(ceil(decades / MAX(max_steps, 1)), 1),
                          label_power);
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(EcTick));
    double value = round_up(low);
    while (value <= high * 1.001) {
        EcTick tick = {.place = log10(value / low) / decades};
        label_number(&tick, value);
        g_array_append_val(ticks, tick);
        value = round_up(1.5 * value); /* 1, 2, 5, 10 */
    }
    return ticks;
}

GArray *ec_ticks_time(double seconds, guint max_steps)
{
    return even_ticks(0, seconds, round_up_time(seconds / MAX(max_steps, 1)),
                      seconds > MINUTE ? label_clock : label_seconds);
}

GArray *ec_ticks_frequency(double top, double spacing, double (*locate)(gconstpointer, double),
                           gconstpointer scale)
{
    GArray *ticks = g_array_new(FALSE, FALSE, sizeof(EcTick));
    double above = INFINITY;
    double hertz = round_up(top);
    while (locate(scale, hertz) >= spacing / 2) {
        EcTick tick = {.place = locate(scale, hertz)};
        if (hertz <= top && above - tick.place >= spacing) {
            g_snprintf(tick.label, sizeof tick.label, hertz < 1000 ? "%g Hz" : "%g kHz",
                       hertz < 1000 ? hertz : hertz / 1000);
            g_array_append_val(ticks, tick);
            above = tick.place;
        }
        hertz = round_up(hertz / 3); /* 10, 5, 2, 1 */
    }
    return ticks;
}

/* Lines one unit wide are snapped to whole units, to stay sharp. */
static double snap(double start, double length, double place)
{
    return start + round(place * (length - 1));
}

void ec_draw_axis(cairo_t *cr, EcBox plot, EcSide side, const GArray *ticks)
{
    const double width = 8 * ec_theme.tick.size;
    const double height = ec_theme.tick.size;
    const double reach = MARK_LENGTH + LABEL_GAP;
    const double right = plot.x + plot.width;
    const double bottom = plot.y + plot.height;

    for (guint i = 0; i < ticks->len; i++) {
        const EcTick *tick = &g_array_index(ticks, EcTick, i);
        const double x = snap(plot.x, plot.width, tick->place);
        const double y = snap(plot.y, plot.height, 1 - tick->place);
        const struct {
            EcBox mark;
            EcBox label;
            EcAlign align;
        } on[] = {
            [EC_SIDE_LEFT] = {{plot.x - MARK_LENGTH, y, MARK_LENGTH, 1},
                              {plot.x - reach - width, y - height / 2, width, height},
                              EC_ALIGN_RIGHT},
            [EC_SIDE_RIGHT] = {{right, y, MARK_LENGTH, 1},
                               {right + reach, y - height / 2, width, height},
                               EC_ALIGN_LEFT},
            [EC_SIDE_BOTTOM] = {{x, bottom, 1, MARK_LENGTH},
                                {x - width / 2, bottom + reach, width, height},
                                EC_ALIGN_CENTRE},
        };
        ec_fill_box(cr, on[side].mark, 0, ec_theme.rule);
        ec_draw_text(cr, on[side].label, on[side].align, ec_theme.tick, tick->label);
    }
}

void ec_draw_grid(cairo_t *cr, EcBox plot, const GArray *ticks)
{
    const EcColour colour = ec_colour_mix(ec_theme.panel, ec_theme.rule, 0.5);
    for (guint i = 0; i < ticks->len; i++) {
        const double x = snap(plot.x, plot.width, g_array_index(ticks, EcTick, i).place);
        ec_fill_box(cr, (EcBox){x, plot.y, 1, plot.height}, 0, colour);
    }
}
