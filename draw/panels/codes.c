/* The panels of sparse codes. */
#include <effcode/image.h>
#include <effcode/sparse-coder.h>
#include <math.h>

#include "draw/code-strokes.h"
#include "draw/image.h"
#include "draw/mosaic.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/theme.h"

#define USE_SECONDS 0.4
#define HISTOGRAM_SECONDS 2.0
#define N_BINS 61
#define BIN_WIDTH 0.5 /* standard deviations */
#define LEAST_SHARE 1e-6

#define PICTURE_PERIOD 0.06
#define MOVIE_PERIOD (2 / 15.0) /* seconds for each of an atom's frames */

typedef struct {
    EcCodeHistory history;
    EffcodeMatrix picture; /* the reconstruction */
    gboolean has_picture;  /* of this frame */

    float *uses; /* [atoms]: recent sums of magnitudes */
    double bins[N_BINS];
    double moments[3]; /* recent sums of the powers 0, 2 and 4 */

    EcCodeStrokes *strokes; /* NULL until they are drawn */
} Codes;

static void clear(gpointer state)
{
    Codes *self = state;
    ec_code_history_clear(&self->history);
    effcode_matrix_clear(&self->picture);
    g_free(self->uses);
    g_clear_pointer(&self->strokes, ec_code_strokes_free);
    *self = (Codes){0};
}

static gboolean has_dictionary(const EffcodeFeature *codes)
{
    return ec_find_dictionary(codes) != NULL;
}

static void count_codes(Codes *self, const EcSight *sight)
{
    const EffcodeLayout layout = self->history.layout;
    const EcActiveCode *codes = self->history.lists[0].codes;
    const gsize count = self->history.lists[0].starts[layout.rows * layout.columns];
    const double retention = exp(-sight->duration / HISTOGRAM_SECONDS);
    const float use_retention = (float)exp(-sight->duration / USE_SECONDS);
    for (gsize k = 0; k < layout.channels; k++)
        self->uses[k] = self->uses[k] > 1e-20F ? self->uses[k] * use_retention : 0;

    double sums[3] = {(double)effcode_layout_count(layout)};
    for (gsize i = 0; i < count; i++) {
        const double square = (double)codes[i].value * codes[i].value;
        self->uses[codes[i].atom] += fabsf(codes[i].value);
        sums[1] += square;
        sums[2] += square * square;
    }
    for (guint m = 0; m < 3; m++)
        self->moments[m] = self->moments[m] * retention + sums[m];

    for (guint b = 0; b < N_BINS; b++)
        self->bins[b] *= retention;
    self->bins[N_BINS / 2] += sums[0] - (double)count;
    const double gain = 1 / (BIN_WIDTH * sqrt(self->moments[1] / self->moments[0]));
    for (gsize i = 0; i < count; i++) {
        const double bin = codes[i].value * gain + N_BINS / 2.0;
        if (bin >= 0 && bin < N_BINS)
            self->bins[(guint)bin]++;
    }
}

static void observe(gpointer state, const EcSight *sight)
{
    Codes *self = state;
    if (ec_find_dictionary(sight->feature)->shape.sizes[1] != self->history.shape.sizes[1]) {
        clear(self);
        self->uses = g_new0(float, sight->feature->layout.channels);
    }
    ec_code_history_add(&self->history, sight->feature, sight->after_a_gap);
    self->has_picture = FALSE;
    count_codes(self, sight);
    if (self->strokes != NULL)
        ec_code_strokes_advance(self->strokes, &self->history);
}

/* The reconstruction and the residual */

static EffcodeMatrix reconstruct(Codes *self, const EcSight *sight)
{
    if (self->picture.data == NULL)
        self->picture = effcode_matrix_new(sight->frame->height, sight->frame->width);
    if (!self->has_picture)
        ec_code_history_reconstruct(&self->history, self->picture);
    self->has_picture = TRUE;
    return self->picture;
}

static void draw_reconstruction(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeMatrix picture = reconstruct(state, sight);
    ec_draw_whitened(cr, box, ec_rows_of_matrix(&picture));
}

/* `data` is two matrices. */
static const float *subtract_row(gconstpointer data, gsize row, float *scratch)
{
    const EffcodeMatrix *pair = data;
    const EffcodeTerm terms[] = {{effcode_matrix_row(pair[0], row), 1},
                                 {effcode_matrix_row(pair[1], row), -1}};
    effcode_add_terms(scratch, terms, G_N_ELEMENTS(terms), pair[0].columns);
    return scratch;
}

static void draw_residual(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const EffcodeMatrix picture = reconstruct(state, sight);
    const EffcodeFeature *source = effcode_frame_find(sight->frame, sight->feature->source);
    if (source == NULL || source->layout.rows != picture.rows ||
        source->layout.columns != picture.columns || source->layout.channels != 1) {
        ec_fill_box(cr, box, 0, ec_theme.panel);
        ec_draw_text(cr, box, EC_ALIGN_CENTRE, ec_theme.note, "The coded picture is not attached");
        return;
    }
    const EffcodeMatrix pair[] = {effcode_feature_as_image(source), picture};
    ec_draw_whitened(cr, box, (EcRows){picture.rows, picture.columns, subtract_row, pair});
}

/* The atoms */

static void draw_atoms(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    const Codes *self = state;
    const gsize *sizes = self->history.shape.sizes;
    g_autofree float *light = g_new(float, sizes[0]);
    float total = 0;
    for (gsize k = 0; k < sizes[0]; k++)
        total += self->uses[k];
    /* An atom in average use is half lit. */
    for (gsize k = 0; k < sizes[0]; k++)
        light[k] = total > 0 ? self->uses[k] / (self->uses[k] + total / (float)sizes[0]) : 0;
    const EcMosaic mosaic = {
        .tiles = effcode_tensor_as_matrix(self->history.lists[0].dictionary),
        .height = sizes[2],
        .width = sizes[3],
        .frame = (guint)fmod(sight->seconds / MOVIE_PERIOD + 0.1, (double)sizes[1]),
        .is_staggered = TRUE,
        .light = light,
    };
    ec_draw_mosaic(cr, ec_box_inset(box, 3, 3), &mosaic);
}

/* The codes on the picture */

static void draw_codes(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    Codes *self = state;
    if (self->strokes == NULL)
        self->strokes = ec_code_strokes_new(&self->history);
    ec_draw_backdrop(cr, box, sight->frame, EC_BACKDROP);
    ec_code_strokes_draw(self->strokes, cr, box, sight->frame->width, sight->frame->height);
}

/* The histogram */

static void draw_histogram(gpointer state, G_GNUC_UNUSED const EcSight *sight, cairo_t *cr,
                           EcBox box)
{
    const Codes *self = state;
    const double reach = BIN_WIDTH * N_BINS / 2;
    float shares[N_BINS];
    float gaussian[N_BINS + 1]; /* the share in a bin round each of the bins' edges */
    for (guint b = 0; b <= N_BINS; b++) {
        const double x = fabs(b * BIN_WIDTH - reach);
        gaussian[b] =
            (float)(erfc((x - BIN_WIDTH / 2) / G_SQRT2) - erfc((x + BIN_WIDTH / 2) / G_SQRT2)) / 2;
        if (b < N_BINS)
            shares[b] = (float)(self->bins[b] / self->moments[0]);
    }
    const EcSeries series[] = {
        {"codes", ec_series_colour(0), EC_MARK_BARS, .y = shares, .count = N_BINS},
        {"Gaussian", ec_series_colour(1), EC_MARK_LINE, .y = gaussian, .count = N_BINS + 1},
    };
    const double kurtosis = self->moments[2] * self->moments[0] / pow(self->moments[1], 2);
    g_autofree char *label = isfinite(kurtosis) ? g_strdup_printf("kurtosis %.0f", kurtosis) : NULL;
    const EcPlot plot = {{-reach, reach, .label = "standard deviations"},
                         {LEAST_SHARE, 1, .log = TRUE, .label = label}};
    ec_draw_plot(cr, box, plot, series, G_N_ELEMENTS(series));
}

#define CODES_PANEL                                                                                \
    .feature = EFFCODE_CODES, .suits = has_dictionary, .state_size = sizeof(Codes),                \
    .observe = observe, .clear = clear

const EcPanel ec_reconstruction_panel = {
    CODES_PANEL,
    .name = "reconstruction",
    .title = "Reconstruction",
    .caption = "from the codes",
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .rank = 2,
    .period = PICTURE_PERIOD,
    .draw = draw_reconstruction,
};

const EcPanel ec_residual_panel = {
    CODES_PANEL,
    .name = "residual",
    .title = "Residual",
    .caption = "what they leave out",
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .rank = 4,
    .period = PICTURE_PERIOD,
    .draw = draw_residual,
};

const EcPanel ec_codes_panel = {
    CODES_PANEL,
    .name = "codes",
    .title = "Codes",
    .caption = "the strongest atom at each place",
    .aspect = EC_ASPECT_OF_FRAME,
    .is_opaque = TRUE,
    .size = 2.6,
    .rank = 1,
    .draw = draw_codes,
};

const EcPanel ec_atoms_panel = {
    CODES_PANEL,        .name = "atoms", .title = "Atoms", .caption = "lit by their use",
    .aspect = 1.1,      .size = 2.2,     .rank = 1,        .period = MOVIE_PERIOD,
    .draw = draw_atoms,
};

const EcPanel ec_histogram_panel = {
    CODES_PANEL,
    .name = "histogram",
    .title = "Sparseness",
    .caption = "share of codes by size",
    .aspect = 1.1,
    .size = 1.4,
    .rank = 3,
    .period = 0.3,
    .draw = draw_histogram,
};
