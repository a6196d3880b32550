/* Canonical pairs: their filters, and where the two views disagree. And discriminants. */
#include <effcode/cca.h>
#include <math.h>

#include "draw/image.h"
#include "draw/panels/slow.h"
#include "draw/panels/table.h"

#define FIRST "first.filters"
#define SECOND "second.filters"
#define MOST_PAIRS 32
#define SECTION_HEIGHT 300

static gboolean has_pairs(const EffcodeFeature *feature)
{
    return feature->layout.channels % 2 == 0;
}

/* The root mean square of left less right, which is 1.4 for unrelated patches of usual contrast. */
static void draw_mismatch(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr,
                          EcBox box)
{
    const EffcodeLayout layout = sight->feature->layout;
    const gsize n_pairs = layout.channels / 2;
    const EcColourMap map = ec_colour_map_heat(0, 2);
    g_auto(EffcodeMatrix) mismatch = effcode_matrix_new(layout.rows, layout.columns);
    for (gsize tile = 0; tile < layout.rows * layout.columns; tile++) {
        const float *outputs = sight->feature->data + tile * layout.channels;
        float sum = 0;
        for (gsize i = 0; i < n_pairs; i++)
            sum += (outputs[i] - outputs[n_pairs + i]) * (outputs[i] - outputs[n_pairs + i]);
        effcode_matrix_row(mismatch, tile / layout.columns)[tile % layout.columns] =
            sqrtf(sum / (float)n_pairs);
    }
    ec_draw_backdrop(cr, box, sight->frame, EC_BACKDROP);
    /* The overlay fills its box with the frame, so it gets the left view as one. */
    EffcodeFeature left = *sight->feature;
    left.frame_width = MAX(left.frame_width / 2, 1);
    ec_draw_overlay(cr, ec_box_cut_left(&box, box.width / 2), &left, mismatch, &map, 0.9);
}

const EcPanel ec_mismatch_panel = {
    .name = "mismatch",
    .title = "Mismatch",
    .caption = "where the views do not agree as they usually do",
    .feature = EFFCODE_CANONICAL,
    .suits = has_pairs,
    .aspect = EC_ASPECT_OF_FRAME,
    .rank = 2,
    .draw = draw_mismatch,
};

static gboolean has_filters(const EffcodeFeature *feature)
{
    return ec_has_image_pairs(feature->model, FIRST, SECOND);
}

static void draw_pairs(G_GNUC_UNUSED gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    ec_draw_image_pairs(cr, box, sight->feature->model, FIRST, SECOND, MOST_PAIRS);
}

const EcPanel ec_canonical_panel = {
    .name = "canonical",
    .title = "Canonical pairs",
    .caption = "the left view's filter above the right's",
    .feature = EFFCODE_CANONICAL,
    .suits = has_filters,
    .aspect = 2,
    .rank = 1,
    .period = 0.5,
    .draw = draw_pairs,
};

static gboolean draw_cca(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    if (ec_has_image_pairs(model, FIRST, SECOND))
        ec_draw_image_pairs(
            cr, ec_page_add(page, "Filters", ec_canonical_panel.caption, 1, SECTION_HEIGHT), model,
            FIRST, SECOND, MOST_PAIRS);
    return ec_page_add_bars(page, cr, model, "correlations", "Correlation", error);
}

const EcPortrait ec_cca_portrait = {"cca", "Canonical correlation", draw_cca};

static gboolean draw_lda(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error)
{
    return ec_page_add_bars(page, cr, model, "separations",
                            "Variance between classes over that within", error);
}

const EcPortrait ec_lda_portrait = {"lda", "Fisher's discriminant", draw_lda};
