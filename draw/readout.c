#include "draw/readout.h"

#include <math.h>

#include "draw/theme.h"

#define LOW_BOX 64.0
#define TILE_ASPECT 2.0
#define LEAST_TILE 80.0 /* the width below which a label cannot be read */
#define GAP 8.0
#define VALUE_SIZE 22.0

EcReadout ec_readout(const char *label, double value, int decimals, const char *unit)
{
    EcReadout readout = {label, "–"};
    if (isfinite(value))
        g_snprintf(readout.value, sizeof readout.value, "%s%.*f%s",
                   round(value * pow(10, decimals)) < 0 ? "−" : "", decimals, fabs(value), unit);
    return readout;
}

static void draw_line(cairo_t *cr, EcBox box, const EcReadout *readouts, guint count)
{
    const EcTextStyle style = {VALUE_SIZE, ec_theme.title.colour, TRUE};
    /* The room for a value depends on its length alone, so that labels keep still. */
    g_autofree double *rooms = g_new(double, count);
    double total = 0;
    guint shown = 0;
    for (; shown < count; shown++) {
        rooms[shown] = 0.72 * VALUE_SIZE * (double)MAX(g_utf8_strlen(readouts[shown].value, -1), 5);
        const double width =
            rooms[shown] + 2 * GAP + ec_measure_text(cr, ec_theme.note, readouts[shown].label);
        if (total + width > box.width)
            break;
        total += width;
    }
    const double space = (box.width - total) / (shown + 1);
    for (guint i = 0; i < shown; i++) {
        ec_box_cut_left(&box, space);
        ec_draw_text(cr, ec_box_cut_left(&box, rooms[i]), EC_ALIGN_RIGHT, style, readouts[i].value);
        ec_box_cut_left(&box, GAP);
        EcBox label =
            ec_box_cut_left(&box, GAP + ec_measure_text(cr, ec_theme.note, readouts[i].label));
        label.y += 2; /* onto the value's baseline */
        ec_draw_text(cr, label, EC_ALIGN_LEFT, ec_theme.note, readouts[i].label);
    }
}

static double measure_tile(EcBox box, guint count)
{
    const guint columns = ec_box_choose_columns(box, count, TILE_ASPECT);
    const EcBox cell = ec_box_cell(box, (count + columns - 1) / columns, columns, GAP, 0);
    return ec_box_fit(cell, TILE_ASPECT).width;
}

void ec_draw_readouts(cairo_t *cr, EcBox box, const EcReadout *readouts, guint count)
{
    if (box.height < LOW_BOX) {
        draw_line(cr, box, readouts, count);
        return;
    }
    box = ec_box_inset(box, GAP, GAP);
    while (count > 1 && measure_tile(box, count) < LEAST_TILE)
        count--;
    const guint columns = ec_box_choose_columns(box, count, TILE_ASPECT);
    for (guint i = 0; i < count; i++) {
        const EcBox cell = ec_box_cell(box, (count + columns - 1) / columns, columns, GAP, i);
        const double size = fmin(cell.width / 6.5, cell.height / 2.6);
        EcTextStyle note = ec_theme.tick;
        note.size = fmax(0.4 * size, fmin(note.size, 0.8 * size));
        EcBox lines = ec_box_inset(cell, 0, (cell.height - 1.3 * (size + note.size)) / 2);
        ec_draw_text(cr, ec_box_cut_top(&lines, 1.3 * size), EC_ALIGN_CENTRE,
                     (EcTextStyle){size, ec_theme.title.colour, TRUE}, readouts[i].value);
        ec_draw_text(cr, lines, EC_ALIGN_CENTRE, note, readouts[i].label);
    }
}

double ec_read_note(const EffcodeFeature *feature, const char *key)
{
    if (feature == NULL || feature->notes == NULL)
        return NAN;
    g_autoptr(GVariant) note = g_variant_lookup_value(feature->notes, key, NULL);
    switch (note != NULL ? g_variant_classify(note) : G_VARIANT_CLASS_MAYBE) {
    case G_VARIANT_CLASS_DOUBLE:
        return g_variant_get_double(note);
    case G_VARIANT_CLASS_INT32:
        return g_variant_get_int32(note);
    case G_VARIANT_CLASS_UINT32:
        return g_variant_get_uint32(note);
    case G_VARIANT_CLASS_INT64:
        return (double)g_variant_get_int64(note);
    case G_VARIANT_CLASS_UINT64:
        return (double)g_variant_get_uint64(note);
    default:
        return NAN;
    }
}
