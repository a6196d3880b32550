/* A patch basis: live, and as the picture of its model. */
#include "draw/panels/basis.h"

#include <effcode/cumulants.h>
#include <math.h>

#include "draw/image.h"
#include "draw/mosaic.h"
#include "draw/panels/dictionary.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define MOST_MAPS 12
#define MAP_GAP 3
#define MAP_REACH 3 /* times the RMS */
#define PLOT_HEIGHT 300
#define PADDING 6

void ec_draw_patches(cairo_t *cr, EcBox box, EffcodeMatrix64 rows, EffcodePatchShape shape)
{
    g_auto(EffcodeMatrix) tiles = effcode_matrix64_to_floats(rows);
    ec_draw_mosaic(cr, ec_box_inset(box, PADDING, PADDING),
                   &(EcMosaic){tiles, shape.rows, shape.columns, .channels = shape.channels});
}

/* The tensor, which has an axis of components and one to three more, or NULL. */
static const EffcodeTensor *find_tensor(const EffcodeModel *model, const char *name, GError **error)
{
    const gsize any = EFFCODE_ANY_SIZE;
    EffcodeShape shape = EFFCODE_SHAPE(any, any, any, any);
    const EffcodeTensor *tensor = NULL;
    for (; tensor == NULL && shape.rank >= 2; shape.rank--)
        tensor = effcode_model_get_tensor(model, name, shape, shape.rank == 2 ? error : NULL);
    return tensor;
}

/* Channels that are no colours lie side by side, and a topography keeps its grid. */
static EcMosaic lay_out(const EffcodeModel *model, const EffcodeTensor *tensor)
{
    const EffcodeMatrix tiles = effcode_tensor_as_matrix(tensor);
    const gsize height = tensor->shape.rank > 2 ? tensor->shape.sizes[1] : 1;
    const gsize channels = tensor->shape.rank == 4 && tensor->shape.sizes[3] == 3 ? 3 : 1;
    gsize columns = 0;
    effcode_model_get_count(model, "grid-columns", 1, tiles.rows, &columns, NULL);
    return (EcMosaic){tiles, height, tiles.columns / height / channels, .channels = channels,
                      .columns = columns};
}

static void draw_tensor(cairo_t *cr, EcBox box, const EffcodeModel *model,
                        const EffcodeTensor *tensor)
{
    const EcMosaic mosaic = lay_out(model, tensor);
    if (mosaic.height > 1) {
        ec_draw_mosaic(cr, box, &mosaic);
        return;
    }
    float peak = 1e-30F;
    for (gsize i = 0; i < mosaic.tiles.rows * mosaic.tiles.columns; i++)
        peak = fmaxf(peak, fabsf(tensor->data[i]));
    const EcColourMap map = ec_colour_map_diverging(peak);
    ec_draw_image(cr, box, mosaic.tiles, &map);
}

/* Panels */

static gboolean has_basis(const EffcodeFeature *feature)
{
    return feature->model != NULL && find_tensor(feature->model, "filters", NULL) != NULL &&
           find_tensor(feature->model, "basis", NULL) != NULL;
}

static void draw_functions(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                           EcBox box)
{
    const EffcodeModel *model = sight->feature->model;
    draw_tensor(cr, box, model, find_tensor(model, "basis", NULL));
}

static void draw_filters(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeModel *model = sight->feature->model;
    draw_tensor(cr, box, model, find_tensor(model, "filters", NULL));
}

const EcPanel ec_basis_panel = {
    .name = "basis",
    .title = "Basis functions",
    .caption = "what each response stands for",
    .feature = EFFCODE_RESPONSES,
    .suits = has_basis,
    .aspect = 1,
    .rank = 1,
    .period = 0.25,
    .draw = draw_functions,
};

const EcPanel ec_filters_panel = {
    .name = "filters",
    .title = "Filters",
    .caption = "what gives each response",
    .feature = EFFCODE_RESPONSES,
    .suits = has_basis,
    .aspect = 1,
    .rank = 3,
    .period = 0.25,
    .draw = draw_filters,
};

static void draw_responses(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                           EcBox box)
{
    const EffcodeLayout layout = sight->feature->layout;
    const guint count = MIN(layout.channels, MOST_MAPS);
    const gsize n_tiles = layout.rows * layout.columns;
    const double aspect = (double)sight->frame->width / sight->frame->height;
    const guint columns = ec_box_choose_columns(box, count, aspect);
    g_auto(EffcodeMatrix) maps = effcode_matrix_new(count, n_tiles);
    effcode_matrix_transpose(
        maps, effcode_matrix_columns(effcode_feature_as_list(sight->feature), 0, count));
    for (guint k = 0; k < count; k++) {
        float *values = effcode_matrix_row(maps, k);
        EffcodeMoments moments = {0};
        effcode_moments_feed(&moments, values, n_tiles);
        const double reach = MAP_REACH * hypot(moments.mean, sqrt(moments.central[2]));
        const EcColourMap map = ec_colour_map_diverging((float)fmax(reach, 1e-6));
        const EcBox cell = ec_box_cell(box, (count + columns - 1) / columns, columns, MAP_GAP, k);
        ec_draw_image(cr, ec_box_fit(cell, aspect),
                      (EffcodeMatrix){values, layout.rows, layout.columns, layout.columns}, &map);
    }
}

const EcPanel ec_responses_panel = {
    .name = "responses",
    .title = "Responses",
    .caption = "of the first filters",
    .feature = EFFCODE_RESPONSES,
    .aspect = 1.5,
    .rank = 2,
    .period = 0.06,
    .draw = draw_responses,
};

/* The model */

static void add_tensor(EcPage *page, cairo_t *cr, const EffcodeModel *model,
                       const EffcodeTensor *tensor, const char *title)
{
    const EcMosaic mosaic = lay_out(model, tensor);
    const double width = EC_PAGE_WIDTH / 2.0;
    const double height = mosaic.height > 1 ? ec_mosaic_choose_height(&mosaic, width) : PLOT_HEIGHT;
    g_autofree char *caption =
        g_strdup_printf("%zu of %zu dimensions%s", mosaic.tiles.rows, mosaic.tiles.columns,
                        mosaic.columns > 0  ? ", on their grid"
                        : mosaic.height > 1 ? ""
                                            : ", a row each");
    draw_tensor(cr, ec_box_inset(ec_page_add(page, title, caption, 0.5, height), PADDING, PADDING),
                model, tensor);
}

static void add_strengths(EcPage *page, cairo_t *cr, EffcodeMatrix functions,
                          const float *variances)
{
    g_autofree float *strengths = g_new0(float, functions.rows);
    gboolean has_any = FALSE;
    for (gsize k = 0; k < functions.rows; k++) {
        const float *function = effcode_matrix_row(functions, k);
        for (gsize i = 0; i < functions.columns; i++)
            strengths[k] += variances[k] * function[i] * function[i];
        has_any |= strengths[k] > 0;
    }
    if (!has_any)
        return;
    const EcSeries dots = {.colour = ec_series_colour(2),
                           .mark = EC_MARK_DOTS,
                           .y = strengths,
                           .count = functions.rows};
    const EcPlot plot = {
        {0, (double)MAX(functions.rows - 1, 1), .whole = TRUE, .label = "component"},
        {.log = TRUE}};
    ec_draw_plot(cr, ec_page_add(page, "Variance", "that each component adds", 1, PLOT_HEIGHT),
                 plot, &dots, 1);
}

static gboolean draw_basis(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    const EffcodeTensor *filters = find_tensor(model, "filters", error);
    const EffcodeTensor *functions =
        filters != NULL ? effcode_model_get_tensor(model, "basis", filters->shape, error) : NULL;
    if (functions == NULL)
        return FALSE;
    const gsize *sizes = filters->shape.sizes;
    const EffcodeTensor *variances =
        effcode_model_get_tensor(model, "variances", EFFCODE_SHAPE(sizes[0]), NULL);
    add_tensor(page, cr, model, functions, "Basis functions");
    add_tensor(page, cr, model, filters, "Filters");
    if (filters->shape.rank == 3 && sizes[1] > 1 && sizes[2] > 1)
        ec_add_tuning(page, cr, effcode_tensor_as_matrix(filters), sizes[1], sizes[2]);
    if (variances != NULL)
        add_strengths(page, cr, effcode_tensor_as_matrix(functions), variances->data);
    return TRUE;
}

const EcPortrait ec_basis_portrait = {"basis", "Linear basis", draw_basis};
