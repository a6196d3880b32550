/* Slow features: their traces, trail and maps, and what each unit likes. */
#include <effcode/slow.h>
#include <math.h>
#include <string.h>

#include "draw/image.h"
#include "draw/panels/slow.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define MOST_TRACES 8
#define HISTORY 300     /* frames */
#define TRAIL 90        /* frames */
#define REACH 3.0       /* standard deviations that are shown each way */
#define LEAST_LANE 26.0 /* the height of a trace */
#define LABEL_WIDTH 64.0
#define MOST_MAPS 4
#define MOST_UNITS 32
#define LIVE_UNITS 16
#define SECTION_HEIGHT 300

/* Traces and the trail */

typedef struct {
    float values[MOST_TRACES][HISTORY]; /* the newest last */
    guint count;
} History;

/* Of a map, the middle tile. */
static void observe(gpointer state, const EcSight *sight)
{
    History *self = state;
    const EffcodeLayout layout = sight->feature->layout;
    const float *values = effcode_matrix_row(effcode_feature_as_list(sight->feature),
                                             layout.rows / 2 * layout.columns + layout.columns / 2);
    for (gsize i = 0; i < MIN(layout.channels, MOST_TRACES); i++) {
        memmove(self->values[i], self->values[i] + 1, (HISTORY - 1) * sizeof(float));
        self->values[i][HISTORY - 1] = (float)(CLAMP(values[i], -REACH, REACH) / REACH);
    }
    self->count = MIN(self->count + 1, HISTORY);
}

/* NULL if the model has none of this shape. */
static const EffcodeTensor *find_tensor(const EffcodeModel *model, const char *name,
                                        EffcodeShape shape)
{
    return model != NULL ? effcode_model_get_tensor(model, name, shape, NULL) : NULL;
}

static void draw_trace(cairo_t *cr, EcBox lane, const History *self, guint index)
{
    ec_fill_box(cr, (EcBox){lane.x, lane.y + lane.height / 2, lane.width, 1}, 0, ec_theme.rule);
    for (guint t = HISTORY - self->count; t < HISTORY; t++)
        cairo_line_to(cr, lane.x + lane.width * t / (HISTORY - 1),
                      lane.y + lane.height * (1 - self->values[index][t]) / 2);
    ec_set_colour(cr, ec_series_colour(index));
    cairo_stroke(cr);
}

static void draw_traces(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const gsize n_features = sight->feature->layout.channels;
    const EffcodeTensor *slowness =
        find_tensor(sight->feature->model, "slowness", EFFCODE_SHAPE(n_features));
    box = ec_box_inset(box, 8, 4);
    const guint n_lanes = (guint)CLAMP(box.height / LEAST_LANE, 1, MIN(n_features, MOST_TRACES));
    cairo_save(cr);
    cairo_set_antialias(cr, CAIRO_ANTIALIAS_FAST);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_BEVEL);
    cairo_set_line_width(cr, 1.5);
    for (guint i = 0; i < n_lanes; i++) {
        EcBox lane = ec_box_cell(box, n_lanes, 1, 0, i);
        g_autofree char *label =
            slowness != NULL ? g_strdup_printf("Δ %.2g", slowness->data[i]) : g_strdup("Δ –");
        ec_draw_text(cr, ec_box_cut_left(&lane, LABEL_WIDTH), EC_ALIGN_LEFT, ec_theme.tick, label);
        draw_trace(cr, lane, state, i);
    }
    cairo_restore(cr);
}

const EcPanel ec_traces_panel = {
    .name = "traces",
    .title = "Slow features",
    .caption = "Δ is the mean square change in a frame",
    .feature = EFFCODE_SLOW,
    .aspect = 2,
    .size = 1.3,
    .rank = 1,
    .state_size = sizeof(History),
    .observe = observe,
    .draw = draw_traces,
};

static gboolean has_two(const EffcodeFeature *feature)
{
    return feature->layout.channels >= 2;
}

static void draw_trail(gpointer state, G_GNUC_UNUSED const EcSight *sight, cairo_t *cr, EcBox box)
{
    const History *self = state;
    const EcBox square = ec_box_fit(ec_box_inset(box, 8, 8), 1);
    const double half = square.width / 2, x = square.x + half, y = square.y + half;
    ec_fill_box(cr, (EcBox){square.x, y, square.width, 1}, 0, ec_series_colour(0));
    ec_fill_box(cr, (EcBox){x, square.y, 1, square.height}, 0, ec_series_colour(1));
    cairo_set_line_width(cr, 2);
    for (guint age = MIN(self->count, TRAIL); age-- > 1;) {
        for (guint t = HISTORY - 1 - age; t <= HISTORY - age; t++)
            cairo_line_to(cr, x + half * self->values[0][t], y - half * self->values[1][t]);
        ec_set_colour(cr,
                      ec_colour_mix(ec_theme.title.colour, ec_theme.panel, (double)age / TRAIL));
        cairo_stroke(cr);
    }
    const EcBox now = {x + half * self->values[0][HISTORY - 1] - 5,
                       y - half * self->values[1][HISTORY - 1] - 5, 10, 10};
    ec_fill_box(cr, now, 5, ec_theme.title.colour);
}

const EcPanel ec_trail_panel = {
    .name = "trail",
    .title = "Trail",
    .caption = "the two slowest",
    .feature = EFFCODE_SLOW,
    .suits = has_two,
    .aspect = 1,
    .size = 0.6,
    .rank = 2,
    .state_size = sizeof(History),
    .observe = observe,
    .draw = draw_trail,
};

/* Maps */

static gboolean is_map(const EffcodeFeature *feature)
{
    return feature->layout.rows * feature->layout.columns > 1;
}

static void draw_maps(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeLayout layout = sight->feature->layout;
    const guint side = layout.channels >= MOST_MAPS ? 2 : 1;
    const EcColourMap map = ec_colour_map_diverging(REACH);
    g_auto(EffcodeMatrix) values = effcode_matrix_new(layout.rows, layout.columns);
    for (guint unit = 0; unit < side * side; unit++) {
        const EcBox cell = ec_box_cell(box, side, side, 2, unit);
        for (gsize r = 0; r < layout.rows; r++)
            for (gsize c = 0; c < layout.columns; c++)
                effcode_matrix_row(values, r)[c] =
                    sight->feature->data[(r * layout.columns + c) * layout.channels + unit];
        ec_draw_backdrop(cr, cell, sight->frame, EC_BACKDROP);
        ec_draw_overlay(cr, cell, sight->feature, values, &map, 0.9);
    }
}

const EcPanel ec_slow_map_panel = {
    .name = "slow-map",
    .title = "Slow maps",
    .caption = "the slowest units: orange above zero, blue below",
    .feature = EFFCODE_SLOW,
    .suits = is_map,
    .aspect = EC_ASPECT_OF_FRAME,
    .rank = 1,
    .draw = draw_maps,
};

/* Optimal stimuli */

#define ANY_IMAGES EFFCODE_SHAPE(EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE, EFFCODE_ANY_SIZE)

gboolean ec_has_image_pairs(const EffcodeModel *model, const char *upper, const char *lower)
{
    const EffcodeTensor *first = find_tensor(model, upper, ANY_IMAGES);
    return first != NULL && find_tensor(model, lower, first->shape) != NULL;
}

void ec_draw_image_pairs(cairo_t *cr, EcBox box, const EffcodeModel *model, const char *upper,
                         const char *lower, guint most)
{
    const EffcodeTensor *sides[] = {find_tensor(model, upper, ANY_IMAGES),
                                    find_tensor(model, lower, ANY_IMAGES)};
    const gsize *sizes = sides[0]->shape.sizes, n_pixels = sizes[1] * sizes[2];
    const guint count = (guint)MIN(sizes[0], most);
    const double aspect = CLAMP((double)sizes[2] / (double)sizes[1], 1, 4);
    box = ec_box_inset(box, 6, 6);
    const guint columns = ec_box_choose_columns(box, count, aspect / 2);
    for (guint unit = 0; unit < count; unit++) {
        const EcBox cell = ec_box_cell(box, (count + columns - 1) / columns, columns, 5, unit);
        for (guint side = 0; side < 2; side++) {
            const EffcodeMatrix image = {sides[side]->data + unit * n_pixels, sizes[1], sizes[2],
                                         sizes[2]};
            float low = 0, high = 1e-12F;
            for (gsize i = 0; i < n_pixels; i++) {
                low = fminf(low, image.data[i]);
                high = fmaxf(high, fabsf(image.data[i]));
            }
            const EcColourMap map = ec_colour_map_grey(low < 0 ? -high : 0, high);
            ec_draw_image(cr, ec_box_cell(ec_box_fit(cell, aspect / 2), 2, 1, 1, side), image,
                          &map);
        }
    }
}

static gboolean has_stimuli(const EffcodeFeature *feature)
{
    return ec_has_image_pairs(feature->model, "excitatory", "inhibitory");
}

static void draw_stimuli(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    ec_draw_image_pairs(cr, box, sight->feature->model, "excitatory", "inhibitory", LIVE_UNITS);
}

const EcPanel ec_stimuli_panel = {
    .name = "stimuli",
    .title = "Optimal stimuli",
    .caption = "each unit's best above its worst",
    .feature = EFFCODE_SLOW,
    .suits = has_stimuli,
    .aspect = 2,
    .rank = 3,
    .period = 0.5,
    .draw = draw_stimuli,
};

/* The model */

gboolean ec_page_add_bars(EcPage *page, cairo_t *cr, const EffcodeModel *model, const char *name,
                          const char *title, GError **error)
{
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(model, name, EFFCODE_SHAPE(EFFCODE_ANY_SIZE), error);
    if (tensor == NULL)
        return FALSE;
    const EcSeries bars = {.colour = ec_series_colour(0),
                           .mark = EC_MARK_BARS,
                           .y = tensor->data,
                           .count = tensor->shape.sizes[0]};
    ec_draw_plot(
        cr, ec_page_add(page, title, NULL, 1, SECTION_HEIGHT),
        (EcPlot){.x = {-0.5, (double)bars.count - 0.5, .whole = TRUE, .label = "component"}}, &bars,
        1);
    return TRUE;
}

static gboolean draw_slow(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    if (ec_has_image_pairs(model, "excitatory", "inhibitory"))
        ec_draw_image_pairs(
            cr,
            ec_page_add(page, ec_stimuli_panel.title, ec_stimuli_panel.caption, 1, SECTION_HEIGHT),
            model, "excitatory", "inhibitory", MOST_UNITS);
    return ec_page_add_bars(page, cr, model, "slowness", "Mean square change in a step", error);
}

const EcPortrait ec_slow_portrait = {"slow", "Slow features", draw_slow};
