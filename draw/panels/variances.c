/* The panels of variance components, and the picture of their model. */
#include <effcode/variance-coder.h>
#include <math.h>

#include "draw/gabor-fit.h"
#include "draw/image.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/raster.h"
#include "draw/theme.h"

#define GOLDEN_ANGLE 2.39996
#define HALF_OPAQUE 0.7F /* the magnitude of v at which its colour is half as strong */
#define MOST_OPACITY 200.0F

#define MOST_SHOWN 64
#define CELL_ASPECT 2.2
#define LEAST_WEIGHT 0.15F /* of a component's peak, for an atom to be drawn */
#define HIGHEST_FREQUENCY 0.45F
#define FITS_AT_A_TIME 50
#define PAGE_COLUMNS 4

/* Opposite signs of a component are different textures, and get opposite hues. */
static EcColour get_colour(gsize component, gboolean is_negative)
{
    return ec_colour_of_angle(fmod((double)component * GOLDEN_ANGLE / 2, G_PI) +
                              (is_negative ? G_PI : 0));
}

static const EffcodeTensor *get_components(const EffcodeModel *model, gsize count, GError **error)
{
    return effcode_model_get_tensor(model, "components", EFFCODE_SHAPE(count, EFFCODE_ANY_SIZE),
                                    error);
}

static gboolean has_components(const EffcodeFeature *feature)
{
    return feature->model != NULL &&
           get_components(feature->model, feature->layout.channels, NULL) != NULL;
}

static EffcodeMatrix get_matrix(const EffcodeFeature *feature)
{
    return effcode_tensor_as_matrix(get_components(feature->model, EFFCODE_ANY_SIZE, NULL));
}

/* The picture, painted */

/* The length of what is left of a unit component once its mean is taken off. */
static float measure_pattern(EffcodeMatrix components, gsize j)
{
    float sum = 0;
    for (gsize i = 0; i < components.columns; i++)
        sum += effcode_matrix_row(components, j)[i];
    return sqrtf(fmaxf(1 - sum * sum / (float)components.columns, 0));
}

/* A change of all scales alike would be the strongest everywhere, so it does not count. */
static void draw_variances(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                           EcBox box)
{
    const EffcodeMatrix components = get_matrix(sight->feature);
    const EffcodeMatrix values = effcode_feature_as_list(sight->feature);
    g_autofree float *weights = g_new(float, values.columns);
    g_autofree EcColour *colours = g_new(EcColour, 2 * values.columns);
    for (gsize j = 0; j < values.columns; j++) {
        weights[j] = measure_pattern(components, j);
        colours[2 * j] = get_colour(j, FALSE);
        colours[2 * j + 1] = get_colour(j, TRUE);
    }
    g_autofree guint32 *tints = g_new(guint32, values.rows);
    for (gsize tile = 0; tile < values.rows; tile++) {
        const float *v = effcode_matrix_row(values, tile);
        gsize strongest = 0;
        float most = 0;
        for (gsize j = 0; j < values.columns; j++) {
            const float strength = weights[j] * fabsf(v[j]);
            strongest = strength > most ? j : strongest;
            most = MAX(strength, most);
        }
        const guint32 opacity = (guint32)(MOST_OPACITY * (most / (most + HALF_OPAQUE)));
        tints[tile] = opacity << 24 | colours[2 * strongest + (v[strongest] < 0)];
    }
    ec_draw_backdrop(cr, box, sight->frame, 2 * EC_BACKDROP);
    ec_draw_tints(cr, box, sight->feature, tints, FALSE);
}

/* The components */

/* The atoms or basis functions of the first layer. */
typedef struct {
    EcGaborFit *fits; /* NULL if they are not known */
    gsize count;
    gsize n_fitted; /* the first ones */
    float height;
    float width;
    gsize next; /* to be fitted again */
} Geometry;

static void clear_geometry(gpointer state)
{
    Geometry *self = state;
    g_free(self->fits);
    *self = (Geometry){0};
}

static const EffcodeTensor *find_first_layer(const EffcodeModel *model, gsize count)
{
    const gsize any = EFFCODE_ANY_SIZE;
    const EffcodeModel *input = effcode_model_get_input(model);
    if (input == NULL)
        return NULL;
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(input, "dictionary", EFFCODE_SHAPE(count, any, any, any), NULL);
    const char *const names[] = {"basis", "dictionary"};
    for (gsize i = 0; tensor == NULL && i < G_N_ELEMENTS(names); i++)
        tensor = effcode_model_get_tensor(input, names[i], EFFCODE_SHAPE(count, any, any), NULL);
    return tensor;
}

/* Fits up to `most` atoms, in turn. To fit all of them would hold up a live frame. */
static void fit_geometry(Geometry *self, const EffcodeModel *model, gsize count, gsize most)
{
    const EffcodeTensor *tensor = find_first_layer(model, count);
    if (tensor == NULL || count != self->count)
        clear_geometry(self);
    if (tensor == NULL)
        return;
    const gsize *sizes = tensor->shape.sizes + tensor->shape.rank - 2;
    const gsize n_fits = MIN(most, count);
    if (self->fits == NULL)
        self->fits = g_new(EcGaborFit, count);
    self->count = count;
    self->n_fitted = MIN(self->n_fitted + n_fits, count);
    self->height = (float)sizes[0];
    self->width = (float)sizes[1];
    for (gsize i = 0; i < n_fits; i++, self->next = (self->next + 1) % count)
        self->fits[self->next] =
            ec_fit_gabor(effcode_matrix_row(effcode_tensor_as_matrix(tensor), self->next),
                         tensor->shape.rank == 4 ? sizes[-1] : 1, sizes[0], sizes[1]);
}

static float find_peak(const float *weights, gsize count)
{
    float peak = G_MINFLOAT;
    for (gsize i = 0; i < count; i++)
        peak = MAX(fabsf(weights[i]), peak);
    return peak;
}

/* Each atom is a stroke of its orientation: on the left at its place in the tile, and on the right
 * at its place in the spectrum. The strongest are drawn last. */
static void draw_atoms(cairo_t *cr, EcBox box, const Geometry *geometry, const float *weights)
{
    const EcRaster tile = ec_raster_of_box(cr, ec_box_cell(box, 1, 2, box.height / 25, 0));
    const EcRaster spectrum = ec_raster_of_box(cr, ec_box_cell(box, 1, 2, box.height / 25, 1));
    ec_raster_fill(tile, ec_theme.background);
    ec_raster_fill(spectrum, ec_theme.background);
    const EcColourMap map = ec_colour_map_diverging(1);
    const float peak = find_peak(weights, geometry->count);
    const float size = (float)tile.rows, width = MAX(size / 36, 1);
    for (gsize turn = 0; turn < 2 * geometry->n_fitted && size > 0; turn++) {
        const EcGaborFit *fit = &geometry->fits[turn % geometry->n_fitted];
        const float weight = weights[turn % geometry->n_fitted] / peak;
        if (fabsf(weight) < LEAST_WEIGHT || (fabsf(weight) > 0.5F) != (turn >= geometry->n_fitted))
            continue;
        const guint32 tint = EC_OPAQUE | ec_colour_map_look_up(&map, weight);
        const EcPoint along = {cosf(fit->orientation), -sinf(fit->orientation)};
        const EcPoint at = {fit->x / geometry->width * (float)tile.columns,
                            fit->y / geometry->height * size};
        const float reach = size / 11;
        ec_raster_stroke(tile, (EcPoint){at.x - reach * along.x, at.y - reach * along.y},
                         (EcPoint){at.x + reach * along.x, at.y + reach * along.y}, width, tint);
        for (int side = -1; side <= 1; side += 2) {
            const float radius = (float)side * MIN(fit->frequency / HIGHEST_FREQUENCY, 1) / 2;
            const EcPoint dot = {(0.5F - radius * along.y) * (float)spectrum.columns,
                                 (0.5F + radius * along.x) * size};
            ec_raster_stroke(spectrum, dot, (EcPoint){dot.x + 0.1F, dot.y}, 2 * width, tint);
        }
    }
}

/* Without a first layer, the channels run along the rows of a square, or along one row. */
static void draw_channels(cairo_t *cr, EcBox box, EffcodeMatrix weights)
{
    const EcColourMap map = ec_colour_map_diverging(find_peak(weights.data, weights.columns));
    const gsize side = lround(sqrt((double)weights.columns));
    if (side * side == weights.columns)
        weights = (EffcodeMatrix){weights.data, side, side, side};
    ec_draw_image(cr, box, weights, &map);
}

static void draw_grid(cairo_t *cr, EcBox box, EffcodeMatrix components, const Geometry *geometry,
                      guint n_columns)
{
    const guint count = MIN(components.rows, MOST_SHOWN);
    const guint n_rows = (count + n_columns - 1) / n_columns;
    const double gap = box.width / n_columns / 20;
    for (guint j = 0; j < count; j++) {
        EcBox cell = ec_box_fit(ec_box_cell(box, n_rows, n_columns, gap, j), CELL_ASPECT);
        EcBox key = ec_box_cut_left(&cell, cell.width - 2 * cell.height);
        key.width *= 0.7;
        ec_fill_box(cr, ec_box_cut_top(&key, key.height / 2), 0, get_colour(j, FALSE));
        ec_fill_box(cr, key, 0, get_colour(j, TRUE));
        if (geometry->fits != NULL)
            draw_atoms(cr, cell, geometry, effcode_matrix_row(components, j));
        else
            draw_channels(cr, cell, effcode_matrix_rows(components, j, 1));
    }
}

static void draw_components(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeMatrix components = get_matrix(sight->feature);
    fit_geometry(state, sight->feature->model, components.columns, FITS_AT_A_TIME);
    box = ec_box_inset(box, 4, 4);
    draw_grid(cr, box, components, state,
              ec_box_choose_columns(box, MIN(components.rows, MOST_SHOWN), CELL_ASPECT));
}

const EcPanel ec_variances_panel = {
    .name = "variances",
    .title = "Variances",
    .caption = "the strongest component, contrast aside",
    .feature = EFFCODE_VARIANCES,
    .suits = has_components,
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .size = 2,
    .rank = 1,
    .period = 0.06,
    .draw = draw_variances,
};

const EcPanel ec_variance_components_panel = {
    .name = "variance-components",
    .title = "Variance components",
    .caption = "by place and in the spectrum",
    .feature = EFFCODE_VARIANCES,
    .suits = has_components,
    .aspect = 1.3,
    .size = 2.4,
    .rank = 1,
    .period = 0.66,
    .state_size = sizeof(Geometry),
    .clear = clear_geometry,
    .draw = draw_components,
};

static gboolean draw_model(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    const EffcodeTensor *tensor = get_components(model, EFFCODE_ANY_SIZE, error);
    if (tensor == NULL)
        return FALSE;
    const EffcodeMatrix components = effcode_tensor_as_matrix(tensor);
    Geometry geometry = {0};
    fit_geometry(&geometry, model, components.columns, G_MAXSIZE);
    const gsize count = MIN(components.rows, MOST_SHOWN);
    const gsize n_rows = (count + PAGE_COLUMNS - 1) / PAGE_COLUMNS;
    g_autofree char *caption = g_strdup_printf(
        "%zu of %zu, over %s; orange raises a scale and blue lowers it", count, components.rows,
        geometry.fits != NULL ? "the atoms' places and their spectrum" : "the channels");
    const EcBox box = ec_page_add(page, "Components", caption, 1,
                                  (double)n_rows * EC_PAGE_WIDTH / PAGE_COLUMNS / CELL_ASPECT + 16);
    draw_grid(cr, ec_box_inset(box, 8, 8), components, &geometry, PAGE_COLUMNS);
    clear_geometry(&geometry);

    const EffcodeTensor *spreads =
        effcode_model_get_tensor(model, "spreads", EFFCODE_SHAPE(components.rows), NULL);
    if (spreads != NULL) {
        const EcSeries bars = {NULL, ec_series_colour(0), EC_MARK_BARS, .y = spreads->data,
                               .count = components.rows};
        const EcPlot plot = {{-0.5, (double)bars.count - 0.5, .whole = TRUE, .label = "component"},
                             {0, 1.05 * find_peak(bars.y, bars.count), .label = "mean |v|"}};
        ec_draw_plot(cr, ec_page_add(page, "Use", "of each component", 1, 200), plot, &bars, 1);
    }
    return TRUE;
}

const EcPortrait ec_variance_portrait = {"variance", "Variance components", draw_model};
