/* The panels of bilinear codes, and the picture of their model. */
#include <effcode/bilinear-coder.h>
#include <math.h>

#include "draw/image.h"
#include "draw/mosaic.h"
#include "draw/panels/table.h"
#include "draw/raster.h"
#include "draw/theme.h"

#define N_CHOSEN 5         /* tiles */
#define CHOICE_SECONDS 1.5 /* for which they stay */
#define LEAST_SHIFT 0.15F  /* pixels, for a stroke */
#define MOST_STROKES 40    /* across the picture */
#define MOST_TABLE_SIDE 16 /* styles, or contents, on a page */
#define N_SHIFTED_ATOMS 6
#define PADDING 6

static gsize get_root(gsize square)
{
    const gsize root = lround(sqrt((double)square));
    return root * root == square ? root : 0;
}

/* The shift that y stands for is its centre of mass. `n` is its side. */
static EcPoint get_shift(const float *where, gsize n)
{
    EcPoint shift = {0};
    const float middle = (float)(n - 1) / 2;
    for (gsize r = 0; r < n; r++) {
        for (gsize c = 0; c < n; c++) {
            shift.x += where[r * n + c] * ((float)c - middle);
            shift.y += where[r * n + c] * ((float)r - middle);
        }
    }
    return (EcPoint){CLAMP(shift.x, -middle, middle), CLAMP(shift.y, -middle, middle)};
}

static gboolean get_size(const EffcodeFeature *feature, EffcodeBilinearSize *size)
{
    return feature->model != NULL && effcode_bilinear_get_size(feature->model, size, NULL) &&
           get_root(size->n_values) > 0 && get_root(size->n_where) > 1;
}

static gboolean is_what(const EffcodeFeature *feature)
{
    EffcodeBilinearSize size;
    return get_size(feature, &size) && size.n_what == feature->layout.channels;
}

static gboolean is_where(const EffcodeFeature *feature)
{
    EffcodeBilinearSize size;
    return get_size(feature, &size) && size.n_where == feature->layout.channels;
}

/* Where */

static void draw_where(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeLayout layout = sight->feature->layout;
    const gsize n = get_root(layout.channels);
    const gsize skip = layout.columns / MOST_STROKES + 1;
    ec_draw_backdrop(cr, box, sight->frame, EC_BACKDROP);
    const EcRaster raster = ec_raster_of_box(cr, box);
    const EcPoint pitch = {(float)raster.columns * (float)layout.step_x /
                               (float)sight->frame->width,
                           (float)raster.rows * (float)layout.step_y / (float)sight->frame->height};
    const float gain = 1.6F * pitch.x * (float)skip / (float)(n - 1);
    for (gsize r = 0; r < layout.rows && raster.rows > 0; r += skip) {
        for (gsize c = 0; c < layout.columns; c += skip) {
            const EcPoint shift =
                get_shift(sight->feature->data + (r * layout.columns + c) * layout.channels, n);
            if (!(hypotf(shift.x, shift.y) > LEAST_SHIFT))
                continue;
            const EcPoint from = {((float)c + 0.5F) * pitch.x, ((float)r + 0.5F) * pitch.y};
            const double angle = atan2f(-shift.y, shift.x);
            ec_raster_stroke(
                raster, from, (EcPoint){from.x + gain * shift.x, from.y + gain * shift.y},
                MAX(pitch.x * (float)skip / 6, 1), EC_OPAQUE | ec_colour_of_angle(angle));
        }
    }
}

/* One tile's content under another's transformation */

typedef struct {
    gsize tiles[N_CHOSEN];
    double until; /* seconds */
} Choice;

/* In each of several bands of the picture, a strong content that has moved. */
static void choose_tiles(Choice *self, EffcodeMatrix what, EffcodeMatrix where)
{
    float most[N_CHOSEN] = {0};
    for (gsize tile = 0; tile < what.rows; tile++) {
        const gsize band = tile * N_CHOSEN / what.rows;
        float sum = 0;
        for (gsize i = 0; i < what.columns; i++)
            sum += fabsf(effcode_matrix_row(what, tile)[i]);
        const EcPoint shift = get_shift(effcode_matrix_row(where, tile), get_root(where.columns));
        sum *= LEAST_SHIFT + hypotf(shift.x, shift.y);
        self->tiles[band] = sum > most[band] ? tile : self->tiles[band];
        most[band] = MAX(sum, most[band]);
    }
}

static void draw_patch(cairo_t *cr, EcBox box, float *values, gsize side, gboolean is_grey)
{
    float peak = 1e-6F;
    for (gsize i = 0; i < side * side; i++)
        peak = MAX(fabsf(values[i]), peak);
    const EcColourMap map =
        is_grey ? ec_colour_map_grey(-peak, peak) : ec_colour_map_diverging(peak);
    ec_draw_image(cr, box, (EffcodeMatrix){values, side, side, side}, &map);
}

/* The top row has each chosen tile's y, and the left column its content at rest. On the diagonal,
 * framed, each tile is as it was seen. */
static void draw_transfer(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    Choice *self = state;
    const EffcodeMatrix what = effcode_feature_as_list(sight->feature);
    const EffcodeFeature *where = effcode_frame_find(sight->frame, EFFCODE_WHERE);
    EffcodeBilinearSize size = {0};
    get_size(sight->feature, &size);
    if (where == NULL || where->layout.channels != size.n_where ||
        effcode_feature_as_list(where).rows != what.rows) {
        ec_draw_text(cr, box, EC_ALIGN_CENTRE, ec_theme.note, "\"where\" is not attached");
        return;
    }
    if (sight->seconds >= self->until) {
        choose_tiles(self, what, effcode_feature_as_list(where));
        self->until = sight->seconds + CHOICE_SECONDS;
    }
    g_autofree float *values = g_new(float, size.n_values);
    g_autofree float *rest = g_new0(float, size.n_where);
    rest[size.n_where / 2] = 1;
    const guint n = N_CHOSEN + 1;
    box = ec_box_fit(ec_box_inset(box, PADDING, PADDING), 1);
    const double gap = box.width / 50;
    for (guint i = 1; i < n * n; i++) {
        const guint row = i / n, column = i % n;
        const EcBox cell = ec_box_cell(box, n, n, gap, i);
        float *y = column > 0 ? where->data + self->tiles[column - 1] * size.n_where : rest;
        if (row == 0) {
            draw_patch(cr, cell, y, get_root(size.n_where), FALSE);
            continue;
        }
        if (row == column)
            ec_fill_box(cr, ec_box_inset(cell, -gap / 2, -gap / 2), 0, ec_series_colour(0));
        effcode_bilinear_rebuild(sight->feature->model,
                                 effcode_matrix_row(what, self->tiles[row - 1]), y, values);
        draw_patch(cr, cell, values, get_root(size.n_values), TRUE);
    }
    const EcBox corner = ec_box_cell(box, n, n, gap, 0);
    ec_draw_text(cr, ec_box_inset(ec_box_cell(corner, 2, 1, 0, 0), -gap, 0), EC_ALIGN_CENTRE,
                 ec_theme.tick, "y →");
    ec_draw_text(cr, ec_box_inset(ec_box_cell(corner, 2, 1, 0, 1), -gap, 0), EC_ALIGN_CENTRE,
                 ec_theme.tick, "x ↓");
}

static gboolean is_image(const EffcodeFeature *feature)
{
    return feature->layout.channels == 1;
}

static void draw_steady(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeMatrix image = effcode_feature_as_image(sight->feature);
    ec_draw_whitened(cr, box, ec_rows_of_matrix(&image));
}

const EcPanel ec_transfer_panel = {
    .name = "what",
    .title = "What",
    .caption = "under each other's where",
    .feature = EFFCODE_WHAT,
    .suits = is_what,
    .aspect = 1,
    .size = 1.6,
    .rank = 1,
    .period = 0.06,
    .state_size = sizeof(Choice),
    .draw = draw_transfer,
};

const EcPanel ec_where_panel = {
    .name = "where",
    .title = "Where",
    .caption = "how far each content has moved",
    .feature = EFFCODE_WHERE,
    .suits = is_where,
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .size = 2,
    .rank = 2,
    .draw = draw_where,
};

const EcPanel ec_steady_panel = {
    .name = "steady",
    .title = "Steady",
    .caption = "whitened in space alone",
    .feature = EFFCODE_STEADY,
    .suits = is_image,
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .rank = 4,
    .period = 0.06,
    .draw = draw_steady,
};

/* The model */

static void add_mosaic(EcPage *page, cairo_t *cr, const char *title, const char *caption,
                       const EcMosaic *mosaic)
{
    const EcBox box =
        ec_page_add(page, title, caption, 1, ec_mosaic_choose_height(mosaic, EC_PAGE_WIDTH));
    ec_draw_mosaic(cr, ec_box_inset(box, PADDING, PADDING), mosaic);
}

/* Every x under every y. */
static void add_table(EcPage *page, cairo_t *cr, const EffcodeModel *model, const char *title,
                      const char *caption, const EffcodeMatrix factors[2])
{
    EffcodeBilinearSize size = {0};
    effcode_bilinear_get_size(model, &size, NULL);
    g_auto(EffcodeMatrix) cells =
        effcode_matrix_new(factors[0].rows * factors[1].rows, size.n_values);
    for (gsize i = 0; i < factors[0].rows; i++) {
        for (gsize j = 0; j < factors[1].rows; j++)
            effcode_bilinear_rebuild(model, effcode_matrix_row(factors[0], i),
                                     effcode_matrix_row(factors[1], j),
                                     effcode_matrix_row(cells, i * factors[1].rows + j));
    }
    const guint side = get_root(size.n_values);
    const EcMosaic mosaic = {cells, side > 0 ? side : 1, side > 0 ? side : size.n_values,
                             .columns = factors[1].rows};
    add_mosaic(page, cr, title, caption, &mosaic);
}

static void add_atoms(EcPage *page, cairo_t *cr, const EffcodeModel *model,
                      const EffcodeTensor *dictionary, EffcodeBilinearSize size)
{
    const gsize side = dictionary->shape.sizes[1];
    g_autofree char *caption = g_strdup_printf("%zu of %zu×%zu", size.n_what, side, side);
    add_mosaic(page, cr, "Atoms of content", caption,
               &(EcMosaic){effcode_tensor_as_matrix(dictionary), side, side, .channels = 1});
    g_auto(EffcodeMatrix) what = effcode_matrix_new(MIN(size.n_what, N_SHIFTED_ATOMS), size.n_what);
    g_auto(EffcodeMatrix) where = effcode_matrix_new(size.n_where, size.n_where);
    for (gsize i = 0; i < what.rows; i++)
        effcode_matrix_row(what, i)[i] = 1;
    for (gsize j = 0; j < where.rows; j++)
        effcode_matrix_row(where, j)[j] = 1;
    add_table(page, cr, model, "Weights", "the first atoms, each under every shift",
              (EffcodeMatrix[]){what, where});
}

static gboolean draw_model(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    const gsize any = EFFCODE_ANY_SIZE;
    EffcodeBilinearSize size;
    if (!effcode_bilinear_get_size(model, &size, error))
        return FALSE;
    if (effcode_model_get_tensor(model, "weights", EFFCODE_SHAPE(any, any, any), NULL) == NULL) {
        add_atoms(page, cr, model,
                  effcode_model_get_tensor(model, "dictionary", EFFCODE_SHAPE(any, any, any), NULL),
                  size);
        return TRUE;
    }
    const char *const names[] = {"contents", "styles"};
    const gsize ranks[] = {size.n_what, size.n_where};
    EffcodeMatrix factors[2];
    for (guint f = 0; f < 2; f++) {
        const EffcodeTensor *tensor =
            effcode_model_get_tensor(model, names[f], EFFCODE_SHAPE(any, ranks[f]), error);
        if (tensor == NULL)
            return FALSE;
        factors[f] = effcode_matrix_rows(effcode_tensor_as_matrix(tensor), 0,
                                         MIN(tensor->shape.sizes[0], MOST_TABLE_SIDE));
    }
    add_table(page, cr, model, "The table, rebuilt",
              "a content in each row, a style in each column", factors);
    return TRUE;
}

const EcPortrait ec_bilinear_portrait = {"bilinear", "Bilinear model", draw_model};
