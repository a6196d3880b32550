#include "draw/page.h"

#include <effcode/error.h>
#include <effcode/layer.h>
#include <math.h>

#include "draw/panels/table.h"
#include "draw/theme.h"

/* Pixels. */
#define MARGIN 32
#define GAP 16
#define TITLE_HEIGHT 40
#define HEADING_HEIGHT 32
#define FULL_WIDTH (EC_PAGE_WIDTH + 2 * MARGIN)
#define MOST_HEIGHT 16000 /* rows cost nothing until they are painted */

struct EcPage {
    cairo_t *cr;
    double used;   /* the share of the present row's width */
    double top;    /* of that row */
    double bottom; /* of all that has been drawn */
};

/* Paints the background down to `bottom`. */
static void extend(EcPage *self, double bottom)
{
    if (bottom > self->bottom)
        ec_fill_box(self->cr, (EcBox){0, self->bottom, FULL_WIDTH, bottom - self->bottom}, 0,
                    ec_theme.background);
    self->bottom = fmax(self->bottom, bottom);
}

static EcBox take(EcPage *self, double share, double height)
{
    if (self->used + share > 1.001) {
        self->used = 0;
        self->top = self->bottom;
    }
    const double left = round(self->used * (EC_PAGE_WIDTH + GAP));
    self->used += share;
    const double right = round(self->used * (EC_PAGE_WIDTH + GAP)) - GAP;
    extend(self, self->top + ceil(height));
    return (EcBox){MARGIN + left, self->top, right - left, ceil(height)};
}

EcBox ec_page_add(EcPage *self, const char *title, const char *caption, double share, double height)
{
    EcBox box = take(self, share, HEADING_HEIGHT + height + GAP);
    ec_draw_heading(self->cr, ec_box_cut_top(&box, HEADING_HEIGHT), title, caption);
    box.height -= GAP;
    ec_fill_box(self->cr, box, ec_theme.radius, ec_theme.panel);
    return box;
}

static const EcPortrait *find_portrait(const EffcodeModel *model)
{
    const EcPortrait *const *portrait = ec_portraits;
    while (*portrait != NULL && !g_str_equal((*portrait)->kind, effcode_model_get_kind(model)))
        portrait++;
    return *portrait;
}

/* "name  ·  setting value  ·  ..." */
static char *describe(const EffcodeModel *model, const char *name)
{
    GString *text = g_string_new(name);
    const EffcodeLayerKind *kind = effcode_layer_kind_find(effcode_model_get_kind(model));
    for (const EffcodeSetting *s = kind != NULL ? kind->settings : NULL; s != NULL && s->name;
         s++) {
        const char *value = effcode_model_get_string(model, s->name, NULL);
        if (value != NULL)
            g_string_append_printf(text, "  ·  %s\u00a0%s", s->name, value);
    }
    return g_string_free(text, FALSE);
}

static void add_title(EcPage *self, const char *title, const char *words)
{
    ec_draw_text(self->cr, take(self, 1, TITLE_HEIGHT), EC_ALIGN_LEFT, ec_theme.title, title);
    const double height = ec_measure_paragraph(EC_PAGE_WIDTH, ec_theme.note, words);
    ec_draw_paragraph(self->cr, take(self, 1, height + GAP), ec_theme.note, words);
}

cairo_surface_t *ec_draw_page(const char *title, const char *words, EcPageContent content,
                              gconstpointer data, GError **error)
{
    g_autoptr(cairo_surface_t) roll =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, FULL_WIDTH, MOST_HEIGHT);
    g_autoptr(cairo_t) cr = cairo_create(roll);
    EcPage page = {.cr = cr};
    take(&page, 1, MARGIN - GAP);
    add_title(&page, title, words);
    if (!content(&page, cr, data, error))
        return NULL;
    take(&page, 1, MARGIN - GAP);

    cairo_surface_t *picture = cairo_image_surface_create(CAIRO_FORMAT_RGB24, FULL_WIDTH,
                                                          (int)fmin(page.bottom, MOST_HEIGHT));
    g_autoptr(cairo_t) copier = cairo_create(picture);
    cairo_set_source_surface(copier, roll, 0, 0);
    cairo_paint(copier);
    return picture;
}

static gboolean add_chain(EcPage *page, cairo_t *cr, gconstpointer first, GError **error)
{
    for (const EffcodeModel *model = first; model != NULL; model = effcode_model_get_input(model)) {
        const EcPortrait *portrait = find_portrait(model);
        if (portrait != NULL && model != first) {
            g_autofree char *settings = describe(model, "its input");
            take(page, 1, MARGIN - GAP);
            add_title(page, portrait->title, settings);
        }
        if (portrait != NULL && !portrait->draw(page, cr, model, error))
            return FALSE;
    }
    return TRUE;
}

cairo_surface_t *ec_draw_model(const EffcodeModel *model, const char *name, GError **error)
{
    if (find_portrait(model) == NULL) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL,
                    "%s is a model of the kind \"%s\", which has no picture", name,
                    effcode_model_get_kind(model));
        return NULL;
    }
    g_autofree char *settings = describe(model, name);
    return ec_draw_page(find_portrait(model)->title, settings, add_chain, model, error);
}
