/* The picture of a sparse model. */
#include "draw/panels/dictionary.h"

#include <math.h>

#include "draw/gabor-fit.h"
#include "draw/mosaic.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define MOST_STRIPS 240
#define STRIP_ZOOM 2.5 /* about; in pixels a sample */
#define PLOT_HEIGHT 340
#define MOST_SPEED 2.5 /* pixels a frame */
#define PADDING 6

typedef struct {
    EffcodeMatrix atoms;
    guint n_frames;
    guint height;
    guint width;
    EcGaborFit *fits;
} Dictionary;

static const float *get_frame(const Dictionary *self, gsize atom, gsize frame)
{
    return effcode_matrix_row(self->atoms, atom) + frame * self->height * self->width;
}

static void add_stills(EcPage *page, cairo_t *cr, const Dictionary *self)
{
    const gsize n_pixels = (gsize)self->height * self->width;
    g_auto(EffcodeMatrix) stills = effcode_matrix_new(self->atoms.rows, n_pixels);
    for (gsize k = 0; k < stills.rows; k++)
        memcpy(effcode_matrix_row(stills, k), get_frame(self, k, lroundf(self->fits[k].time)),
               n_pixels * sizeof(float));
    const EcMosaic mosaic = {stills, self->height, self->width, .channels = 1};
    g_autofree char *caption =
        g_strdup_printf("%zu of %u×%u%s", stills.rows, self->width, self->height,
                        self->n_frames > 1 ? ", each in the middle of its movie" : "");
    const EcBox box =
        ec_page_add(page, "Atoms", caption, 1, ec_mosaic_choose_height(&mosaic, EC_PAGE_WIDTH));
    ec_draw_mosaic(cr, ec_box_inset(box, PADDING, PADDING), &mosaic);
}

static void add_strips(EcPage *page, cairo_t *cr, const Dictionary *self)
{
    const guint width = self->n_frames * self->width;
    g_auto(EffcodeMatrix) strips =
        effcode_matrix_new(MIN(self->atoms.rows, MOST_STRIPS), (gsize)self->height * width);
    for (gsize k = 0; k < strips.rows; k++) {
        for (gsize s = 0; s < self->n_frames; s++) {
            for (gsize r = 0; r < self->height; r++)
                memcpy(effcode_matrix_row(strips, k) + r * width + s * self->width,
                       get_frame(self, k, s) + r * self->width, self->width * sizeof(float));
        }
    }
    const EcMosaic mosaic = {strips, self->height, width,
                             .columns =
                                 (guint)CLAMP(round(EC_PAGE_WIDTH / (STRIP_ZOOM * width)), 1, 8)};
    g_autofree char *caption =
        g_strdup_printf("%u frames from left to right, of %s %zu atoms", self->n_frames,
                        strips.rows < self->atoms.rows ? "the first" : "all", strips.rows);
    const EcBox box =
        ec_page_add(page, "Movies", caption, 1, ec_mosaic_choose_height(&mosaic, EC_PAGE_WIDTH));
    ec_draw_mosaic(cr, ec_box_inset(box, PADDING, PADDING), &mosaic);
}

static void add_scatters(EcPage *page, cairo_t *cr, const Dictionary *self)
{
    const gsize n = self->atoms.rows;
    g_auto(EffcodeMatrix) points = effcode_matrix_new(6, n);
    for (gsize k = 0; k < n; k++) {
        const EcGaborFit *fit = &self->fits[k];
        const float values[] = {fit->orientation * (float)(180 / G_PI),
                                fit->frequency,
                                fit->x,
                                (float)self->height - fit->y,
                                fit->speed * cosf(fit->direction),
                                fit->speed * sinf(fit->direction)};
        for (gsize i = 0; i < points.rows; i++)
            effcode_matrix_row(points, i)[k] = values[i];
    }
    const char *const titles[] = {"Tuning", "Position", "Drift"};
    const EcPlot plots[] = {
        {{0, 180, .label = "orientation in degrees"}, {0, 0.5, .label = "cycles a pixel"}},
        {{0, self->width, .label = "pixels across"}, {0, self->height, .label = "pixels up"}},
        {{-MOST_SPEED, MOST_SPEED, .label = "pixels a frame across"},
         {-MOST_SPEED, MOST_SPEED, .label = "pixels a frame up"}},
    };
    const guint count = self->n_frames > 1 ? 3 : 2;
    for (gsize i = 0; i < count; i++) {
        const EcSeries dots = {NULL,
                               ec_series_colour(i),
                               EC_MARK_DOTS,
                               effcode_matrix_row(points, 2 * i),
                               effcode_matrix_row(points, 2 * i + 1),
                               n};
        ec_draw_plot(cr, ec_page_add(page, titles[i], "of each", 1.0 / count, PLOT_HEIGHT),
                     plots[i], &dots, 1);
    }
}

void ec_add_tuning(EcPage *page, cairo_t *cr, EffcodeMatrix filters, guint height, guint width)
{
    g_autofree EcGaborFit *fits = g_new(EcGaborFit, filters.rows);
    for (gsize k = 0; k < filters.rows; k++)
        fits[k] = ec_fit_gabor(effcode_matrix_row(filters, k), 1, height, width);
    add_scatters(page, cr, &(Dictionary){filters, 1, height, width, fits});
}

static gboolean draw_dictionary(EcPage *page, cairo_t *cr, const EffcodeModel *model,
                                GError **error)
{
    const gsize any = EFFCODE_ANY_SIZE;
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(model, "dictionary", EFFCODE_SHAPE(any, any, any, any), error);
    if (tensor == NULL)
        return FALSE;
    const gsize *sizes = tensor->shape.sizes;
    g_autofree EcGaborFit *fits = g_new(EcGaborFit, sizes[0]);
    const Dictionary self = {effcode_tensor_as_matrix(tensor), sizes[1], sizes[2], sizes[3], fits};
    for (gsize k = 0; k < sizes[0]; k++)
        fits[k] = ec_fit_gabor(get_frame(&self, k, 0), self.n_frames, self.height, self.width);

    add_stills(page, cr, &self);
    if (self.height > 1 && self.width > 1)
        add_scatters(page, cr, &self);
    if (self.n_frames > 1)
        add_strips(page, cr, &self);
    return TRUE;
}

const EcPortrait ec_dictionary_portrait = {"sparse", "Sparse dictionary", draw_dictionary};
