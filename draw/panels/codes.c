/* The panels of sparse codes. */
#include <effcode/image.h>
#include <effcode/sparse-coder.h>
#include <math.h>

#include "draw/code-history.h"
#include "draw/gabor-fit.h"
#include "draw/image.h"
#include "draw/mosaic.h"
#include "draw/panels/table.h"
#include "draw/plot.h"
#include "draw/raster.h"
#include "draw/theme.h"

#define USE_SECONDS 0.4
#define HISTOGRAM_SECONDS 2.0
#define N_BINS 61
#define BIN_WIDTH 0.5 /* standard deviations */
#define LEAST_SHARE 1e-6

#define MOVIE_PERIOD 0.13 /* seconds for each of an atom's frames */
#define REFITS_A_FRAME 2  /* atoms change slowly as they learn */

/* Pixels at a scale of 1. */
#define LEAST_CELL 6.5 /* that holds a stroke */
#define KEY_HEIGHT 24.0
#define STANDING_COLOUR 0xf4f6fa
#define LEAST_SELECTIVITY 0.35F /* of an atom that counts as drifting */
#define FULL_STRENGTH 1.5F      /* the RMS of a code's part in its tile, for a solid stroke */

typedef struct {
    EcGaborFit fit;
    float along_x; /* a unit vector along the stripes */
    float along_y;
    EcColour colour;
} Glyph;

typedef struct {
    EcCodeHistory history;
    EffcodeMatrix picture; /* the reconstruction */
    gboolean has_picture;  /* of this frame */

    float *uses; /* [atoms]: recent sums of magnitudes */
    double bins[N_BINS];
    double moments[3]; /* recent sums of the powers 0, 2 and 4 */

    Glyph *glyphs; /* [atoms], or NULL until they are drawn */
    float *levels; /* [frames, atoms]: the RMS of each frame of each atom */
    guint next_fit;
} Codes;

static void clear(gpointer state)
{
    Codes *self = state;
    ec_code_history_clear(&self->history);
    effcode_matrix_clear(&self->picture);
    g_free(self->uses);
    g_free(self->glyphs);
    g_free(self->levels);
    *self = (Codes){0};
}

static gboolean has_dictionary(const EffcodeFeature *codes)
{
    return ec_find_dictionary(codes) != NULL;
}

static void count_codes(Codes *self, const EcSight *sight)
{
    const EffcodeLayout layout = self->history.layout;
    const EcCode *codes = self->history.lists[0].codes;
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
    ec_draw_whitened(cr, box, reconstruct(state, sight));
}

static void draw_residual(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    Codes *self = state;
    const EffcodeMatrix picture = reconstruct(self, sight);
    const EffcodeFeature *source = effcode_frame_find(sight->frame, sight->feature->source);
    if (source == NULL || source->layout.rows != picture.rows ||
        source->layout.columns != picture.columns || source->layout.channels != 1) {
        ec_draw_text(cr, box, EC_ALIGN_CENTRE, ec_theme.note, "The coded picture is not attached");
        return;
    }
    for (gsize r = 0; r < picture.rows; r++) {
        float *row = effcode_matrix_row(picture, r);
        const EffcodeTerm terms[] = {{source->data + r * picture.columns, 1}, {row, -1}};
        effcode_add_terms(row, terms, 2, picture.columns);
    }
    self->has_picture = FALSE;
    ec_draw_whitened(cr, box, picture);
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
        .frame = (guint)fmod(sight->seconds / MOVIE_PERIOD, (double)sizes[1]),
        .light = light,
    };
    ec_draw_mosaic(cr, ec_box_inset(box, 3, 3), &mosaic);
}

/* The codes on the picture */

static void fit_glyph(Codes *self, gsize atom)
{
    const gsize *sizes = self->history.shape.sizes;
    const gsize n_pixels = sizes[2] * sizes[3];
    const float *values = self->history.lists[0].dictionary->data + atom * sizes[1] * n_pixels;
    const EcGaborFit fit = ec_fit_gabor(values, sizes[1], sizes[2], sizes[3]);
    self->glyphs[atom] =
        (Glyph){fit, cosf(fit.orientation), -sinf(fit.orientation),
                sizes[1] == 1                         ? ec_colour_of_angle(2 * fit.orientation)
                : fit.selectivity < LEAST_SELECTIVITY ? STANDING_COLOUR
                                                      : ec_colour_of_angle(fit.direction)};
    for (gsize s = 0; s < sizes[1]; s++) {
        float energy = 0;
        for (gsize i = s * n_pixels; i < (s + 1) * n_pixels; i++)
            energy += values[i] * values[i];
        self->levels[s * sizes[0] + atom] = sqrtf(energy / (float)n_pixels);
    }
}

static void update_glyphs(Codes *self)
{
    const gsize n_atoms = self->history.shape.sizes[0];
    const gsize count = self->glyphs == NULL ? n_atoms : REFITS_A_FRAME;
    if (self->glyphs == NULL) {
        self->glyphs = g_new0(Glyph, n_atoms);
        self->levels = g_new0(float, n_atoms * self->history.shape.sizes[1]);
    }
    for (gsize i = 0; i < count; i++) {
        fit_glyph(self, self->next_fit);
        self->next_fit = (self->next_fit + 1) % n_atoms;
    }
}

typedef struct {
    float strength; /* the RMS of what the code adds to this frame */
    guint atom;
    gsize row;
    gsize column;
} Winner;

static void challenge(const Codes *self, gsize row, gsize column, Winner *winner)
{
    const EcCodeHistory *history = &self->history;
    const gsize tile = row * history->layout.columns + column;
    for (guint s = 0; s < history->count; s++) {
        const EcCodeList *list = &history->lists[s];
        const float *levels = self->levels + s * history->layout.channels;
        for (gsize i = list->starts[tile]; i < list->starts[tile + 1]; i++) {
            const float strength = fabsf(list->codes[i].value) * levels[list->codes[i].atom];
            if (strength > winner->strength)
                *winner = (Winner){strength, list->codes[i].atom, row, column};
        }
    }
}

/* `zoom` is the raster's pixels for one of the frame's, across and down. */
static void draw_stroke(const Codes *self, EcRaster raster, Winner winner, const float zoom[2],
                        float cell)
{
    const Glyph *glyph = &self->glyphs[winner.atom];
    const EffcodeLayout layout = self->history.layout;
    const float x = ((float)(winner.column * layout.step_x) + glyph->fit.x) * zoom[0];
    const float y = ((float)(winner.row * layout.step_y) + glyph->fit.y) * zoom[1];
    const float weight = sqrtf(fminf(winner.strength / FULL_STRENGTH, 1));
    const float reach = cell * (0.25F + 0.3F * weight);
    const float dx = reach * glyph->along_x;
    const float dy = reach * glyph->along_y;
    const guint32 opacity = (guint32)(255 * fminf(1.6F * weight, 1));
    ec_raster_stroke(raster, (EcPoint){x - dx, y - dy}, (EcPoint){x + dx, y + dy},
                     fmaxf(cell * (0.06F + 0.13F * weight), 1), opacity << 24 | glyph->colour);
}

static void draw_key(cairo_t *cr, EcBox box, gboolean has_time)
{
    static const char *const arrows[] = {"→", "↗", "↑", "↖", "←", "↙", "↓", "↘"};
    static const char *const lines[] = {"―", "╱", "│", "╲"};
    const guint count = has_time ? G_N_ELEMENTS(arrows) : G_N_ELEMENTS(lines);
    const char *before = has_time ? "drifting" : "orientation";
    const char *after = has_time ? "standing" : "";
    EcTextStyle style = ec_theme.tick;
    const double step = 1.15 * style.size;
    const double widths[] = {ec_measure_text(cr, style, before) + step / 2,
                             ec_measure_text(cr, style, after) + step};
    const gboolean has_words = count * step + widths[0] + widths[1] + step < box.width;
    EcBox key = ec_box_cut_bottom(&box, KEY_HEIGHT);
    key = ec_box_cut_left(&key, (count + 1) * step + (has_words ? widths[0] + widths[1] : 0));
    ec_fill_box(cr, key, 0, ec_theme.panel);
    ec_box_cut_left(&key, step / 2);
    if (has_words)
        ec_draw_text(cr, ec_box_cut_left(&key, widths[0]), EC_ALIGN_LEFT, style, before);
    for (guint i = 0; i < count; i++) {
        const EcTextStyle mark = {style.size, ec_colour_of_angle(2 * G_PI * i / count), TRUE};
        ec_draw_text(cr, ec_box_inset(ec_box_cut_left(&key, step), -step, 0), EC_ALIGN_CENTRE, mark,
                     has_time ? arrows[i] : lines[i]);
    }
    style.colour = STANDING_COLOUR;
    if (has_words)
        ec_draw_text(cr, ec_box_inset(key, step / 2, 0), EC_ALIGN_RIGHT, style, after);
}

static void draw_codes(gpointer state, const EcSight *sight, cairo_t *cr, EcBox box)
{
    Codes *self = state;
    const EffcodeLayout layout = self->history.layout;
    update_glyphs(self);
    ec_draw_backdrop(cr, box, sight->frame, EC_BACKDROP);

    /* Where tiles are too small to draw in, a cell of several has one stroke. */
    const EcRaster raster = ec_raster_of_box(cr, box);
    const float zoom[] = {(float)raster.columns / (float)sight->frame->width,
                          (float)raster.rows / (float)sight->frame->height};
    const float pitch = zoom[0] * (float)layout.step_x;
    const gsize group = (gsize)ceil(LEAST_CELL * ec_get_scale(cr) / pitch);
    for (gsize top = 0; top < layout.rows; top += group) {
        for (gsize left = 0; left < layout.columns; left += group) {
            Winner winner = {0};
            for (gsize r = top; r < MIN(top + group, layout.rows); r++) {
                for (gsize c = left; c < MIN(left + group, layout.columns); c++)
                    challenge(self, r, c, &winner);
            }
            if (winner.strength > 0)
                draw_stroke(self, raster, winner, zoom, pitch * (float)group);
        }
    }
    draw_key(cr, box, self->history.shape.sizes[1] > 1);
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
    .rank = 2,
    .draw = draw_reconstruction,
};

const EcPanel ec_residual_panel = {
    CODES_PANEL,
    .name = "residual",
    .title = "Residual",
    .caption = "what they leave out",
    .aspect = EC_ASPECT_OF_FRAME,
    .rank = 4,
    .draw = draw_residual,
};

const EcPanel ec_codes_panel = {
    CODES_PANEL,
    .name = "codes",
    .title = "Codes",
    .caption = "the strongest atom at each place",
    .aspect = EC_ASPECT_OF_FRAME,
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
