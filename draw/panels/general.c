/* The panels that suit any stream. */
#include <math.h>

#include "draw/image.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/readout.h"
#include "draw/theme.h"

#define MOST_NUMBERS 32
#define NUMBER_SECONDS 0.5
#define LEVEL_SECONDS 2.0
#define MOST_BARS 256

static void draw_input(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    ec_draw_input(cr, box, sight->frame);
}

const EcPanel ec_input_panel = {
    .name = "input",
    .title = "Input",
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .rank = 1,
    .draw = draw_input,
};

/* A mean that forgets. */
typedef struct {
    double sum;
    double weight;
} Mean;

static void add_to_mean(Mean *mean, double value, double retention)
{
    mean->sum = mean->sum * retention + value;
    mean->weight = mean->weight * retention + 1;
}

static void observe_numbers(gpointer state, const EcSight *sight)
{
    Mean *means = state;
    for (guint i = 0; i < MOST_NUMBERS && ec_numbers[i].feature != NULL; i++) {
        const double value = ec_read_note(effcode_frame_find(sight->frame, ec_numbers[i].feature),
                                          ec_numbers[i].note);
        if (isfinite(value))
            add_to_mean(&means[i], value, exp(-sight->duration / NUMBER_SECONDS));
        else
            means[i] = (Mean){0};
    }
}

static void draw_numbers(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const Mean *means = state;
    g_autofree char *label = g_strdup_printf("at %u×%u", sight->frame->width, sight->frame->height);
    EcReadout readouts[MOST_NUMBERS + 1] = {
        ec_readout(label, sight->frame_rate > 0 ? sight->frame_rate : NAN, 1, " fps")};
    guint count = 1;
    for (guint i = 0; i < MOST_NUMBERS && ec_numbers[i].feature != NULL; i++) {
        const EcNumber *number = &ec_numbers[i];
        if (means[i].weight > 0)
            readouts[count++] =
                ec_readout(number->label, number->factor * means[i].sum / means[i].weight,
                           number->decimals, number->unit);
    }
    ec_draw_readouts(cr, box, readouts, count);
}

const EcPanel ec_numbers_panel = {
    .name = "numbers",
    .title = "Numbers",
    .aspect = EC_ASPECT_STRIP,
    .rank = 1,
    .period = 0.33,
    .state_size = MOST_NUMBERS * sizeof(Mean),
    .observe = observe_numbers,
    .draw = draw_numbers,
};

/* Any feature: bars if it has one tile, and else a map of its value, or of its channels' RMS. */
static void draw_feature(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeLayout layout = sight->feature->layout;
    const EffcodeMatrix list = effcode_feature_as_list(sight->feature);
    g_autofree float *values = g_new(float, list.rows);
    double total = 0;
    for (gsize i = 0; i < list.rows; i++) {
        const float *row = effcode_matrix_row(list, i);
        float energy = 0;
        for (gsize c = 0; c < list.columns; c++)
            energy += row[c] * row[c];
        energy = MIN(energy, G_MAXFLOAT) / (float)list.columns;
        values[i] = list.columns == 1 ? row[0] : sqrtf(energy);
        total += energy;
    }
    Mean *power = state;
    add_to_mean(power, total / (double)list.rows, exp(-sight->duration / LEVEL_SECONDS));
    const float reach = (float)fmax(3 * sqrt(power->sum / power->weight), 1e-12);

    if (list.rows == 1) {
        const EcSeries bars = {.colour = ec_series_colour(0),
                               .mark = EC_MARK_BARS,
                               .y = list.data,
                               .count = MIN(list.columns, MOST_BARS)};
        const EcPlot plot = {{-0.5, (double)bars.count - 0.5, .whole = TRUE, .label = "channel"},
                             {.low = -reach, .high = reach}};
        ec_draw_plot(cr, box, plot, &bars, 1);
        return;
    }
    const EcColourMap map =
        list.columns == 1 ? ec_colour_map_diverging(reach) : ec_colour_map_heat(0, reach);
    ec_draw_backdrop(cr, box, sight->frame, EC_BACKDROP);
    ec_draw_overlay(cr, box, sight->feature,
                    (EffcodeMatrix){values, layout.rows, layout.columns, layout.columns}, &map,
                    0.9);
}

const EcPanel ec_feature_panel = {
    .name = "feature",
    .feature = EC_OTHER_FEATURE,
    .aspect = EC_ASPECT_OF_FRAME,
    .rank = 2,
    .period = 0.06,
    .state_size = sizeof(Mean),
    .draw = draw_feature,
};
