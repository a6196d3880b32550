#include "draw/code-strokes.h"

#include <math.h>

#include "draw/colour-map.h"
#include "draw/gabor-fit.h"
#include "draw/raster.h"
#include "draw/theme.h"

#define FADING 0.5F        /* of a mark's energy, from one frame to the next */
#define FULL_ENERGY 1.5F   /* for each pixel of a tile, at which a stroke is boldest */
#define LEAST_ENERGY 2e-3F /* the same, below which there is none */
#define LEAST_DRIFT 0.3F   /* on balance, for a stroke to have a colour */
#define STANDING_COLOUR 0xf4f6fa
#define N_HUES 64

/* User units. */
#define LEAST_CELL 7.0 /* that holds a stroke */
#define KEY_HEIGHT 24.0

/* What is drawn of an atom. */
typedef struct {
    EcPoint centre;   /* in its tile */
    EcPoint along;    /* a unit vector along the stripes */
    EcPoint drift;    /* its direction, upwards in y, as long as its selectivity */
    guint delay;      /* frames from its code to its middle */
    EcColour hue;     /* of its orientation */
    gboolean is_flat; /* it is mostly its mean, and so has no orientation to draw */
} Glyph;

/* The codes of a tile, in sum. An energy is a code's square. */
typedef struct {
    float most; /* the energy of the strongest */
    guint32 atom;
    float energy;
    EcPoint drift; /* weighted by energy */
} Mark;

struct EcCodeStrokes {
    EffcodeLayout layout;
    guint n_frames;
    Glyph *glyphs;
    guint next_fit;
    Mark *marks; /* [n_frames, tiles]: a ring of this frame and those to come */
    guint now;
    EcColour hues[N_HUES];
};

static void fit_glyph(EcCodeStrokes *self, const EffcodeTensor *dictionary, gsize atom)
{
    const gsize *sizes = dictionary->shape.sizes;
    const EcGaborFit fit =
        ec_fit_gabor(effcode_matrix_row(effcode_tensor_as_matrix(dictionary), atom), sizes[1],
                     sizes[2], sizes[3]);
    self->glyphs[atom] = (Glyph){
        .centre = {fit.x, fit.y},
        .along = {cosf(fit.orientation), -sinf(fit.orientation)},
        .drift = {fit.selectivity * cosf(fit.direction), fit.selectivity * sinf(fit.direction)},
        .delay = lroundf(fit.time),
        .hue = ec_colour_of_angle(2 * fit.orientation),
        .is_flat = fit.tuning == 0,
    };
}

static Mark *get_marks(const EcCodeStrokes *self, guint ahead)
{
    const guint frame = self->now + ahead;
    return self->marks + (frame < self->n_frames ? frame : frame - self->n_frames) *
                             self->layout.rows * self->layout.columns;
}

static inline void merge(Mark *to, Mark from)
{
    to->atom = from.most > to->most ? from.atom : to->atom;
    to->most = from.most > to->most ? from.most : to->most;
    to->energy += from.energy;
    to->drift.x += from.drift.x;
    to->drift.y += from.drift.y;
}

/* Each code is put down for the frame in which its atom is strongest. It is `age` frames old. */
static void mark_codes(EcCodeStrokes *self, const EcCodeList *list, guint age)
{
    for (gsize tile = 0; tile < self->layout.rows * self->layout.columns; tile++) {
        for (gsize i = list->starts[tile]; i < list->starts[tile + 1]; i++) {
            const EcActiveCode code = list->codes[i];
            const Glyph *glyph = &self->glyphs[code.atom];
            const float energy = code.value * code.value;
            if (glyph->delay >= age && !glyph->is_flat)
                merge(get_marks(self, glyph->delay - age) + tile,
                      (Mark){energy,
                             code.atom,
                             energy,
                             {energy * glyph->drift.x, energy * glyph->drift.y}});
        }
    }
}

EcCodeStrokes *ec_code_strokes_new(const EcCodeHistory *history)
{
    const EffcodeLayout layout = history->layout;
    EcCodeStrokes *self = g_new0(EcCodeStrokes, 1);
    self->layout = layout;
    self->n_frames = history->shape.sizes[1];
    self->glyphs = g_new(Glyph, layout.channels);
    self->marks = g_new0(Mark, self->n_frames * layout.rows * layout.columns);
    for (guint i = 0; i < N_HUES; i++)
        self->hues[i] = ec_colour_of_angle(2 * G_PI * i / N_HUES);
    for (gsize k = 0; k < layout.channels; k++)
        fit_glyph(self, history->lists[0].dictionary, k);
    for (guint age = 0; age < history->count; age++)
        mark_codes(self, &history->lists[age], age);
    return self;
}

void ec_code_strokes_free(EcCodeStrokes *self)
{
    g_free(self->glyphs);
    g_free(self->marks);
    g_free(self);
}

static float get_energy_unit(const EcCodeStrokes *self)
{
    return (float)self->layout.tile_width * (float)self->layout.tile_height;
}

void ec_code_strokes_advance(EcCodeStrokes *self, const EcCodeHistory *history)
{
    const gsize n_tiles = self->layout.rows * self->layout.columns;
    if (history->count == 1)
        memset(self->marks, 0, self->n_frames * n_tiles * sizeof(Mark));
    Mark *past = get_marks(self, 0);
    self->now = (self->now + 1) % self->n_frames;
    Mark *present = get_marks(self, 0);
    const float least = LEAST_ENERGY * get_energy_unit(self);
    for (gsize i = 0; i < n_tiles; i++) {
        const Mark old = past[i];
        past[i] = (Mark){0};
        if (old.energy > least && isfinite(old.energy))
            merge(&present[i], (Mark){FADING * old.most,
                                      old.atom,
                                      FADING * old.energy,
                                      {FADING * old.drift.x, FADING * old.drift.y}});
    }
    /* Atoms change slowly as they learn, so they are fitted again in turn. */
    fit_glyph(self, history->lists[0].dictionary, self->next_fit);
    self->next_fit = (self->next_fit + 1) % self->layout.channels;
    mark_codes(self, &history->lists[0], 0);
}

static EcColour choose_colour(const EcCodeStrokes *self, Mark mark)
{
    if (self->n_frames == 1)
        return self->glyphs[mark.atom].hue;
    const float x = mark.drift.x / mark.energy;
    const float y = mark.drift.y / mark.energy;
    if (!(x * x + y * y > LEAST_DRIFT * LEAST_DRIFT))
        return STANDING_COLOUR;
    return self->hues[(int)(N_HUES * (1 + atan2f(y, x) / (2 * (float)G_PI)) + 0.5F) % N_HUES];
}

/* Where tiles are too small to draw in, a cell of several has one stroke. */
typedef struct {
    EcRaster raster;
    EcPoint zoom; /* the raster's pixels for one of the frame's */
    gsize group;  /* tiles along a cell */
    float cell;   /* its width in the raster */
} Grid;

static void draw_cell(const EcCodeStrokes *self, const Grid *grid, gsize top, gsize left)
{
    const EffcodeLayout *layout = &self->layout;
    const Mark *marks = get_marks(self, 0);
    Mark sum = {0};
    EcPoint corner = {0};
    for (gsize r = top; r < MIN(top + grid->group, layout->rows); r++) {
        for (gsize c = left; c < MIN(left + grid->group, layout->columns); c++) {
            if (marks[r * layout->columns + c].most > sum.most)
                corner = (EcPoint){(float)(c * layout->step_x), (float)(r * layout->step_y)};
            merge(&sum, marks[r * layout->columns + c]);
        }
    }
    const float energy = sum.energy / get_energy_unit(self) / (float)grid->group;
    if (!(energy > LEAST_ENERGY))
        return;
    const Glyph *glyph = &self->glyphs[sum.atom];
    const float x = (corner.x + glyph->centre.x) * grid->zoom.x;
    const float y = (corner.y + glyph->centre.y) * grid->zoom.y;
    const float weight = sqrtf(sqrtf(MIN(energy / FULL_ENERGY, 1)));
    const float reach = grid->cell * (0.15F + 0.35F * weight);
    const float dx = reach * glyph->along.x;
    const float dy = reach * glyph->along.y;
    const float width = grid->cell * 0.22F * weight;
    const guint32 opacity = (guint32)(255 * MIN(1.4F * weight, 1));
    ec_raster_stroke(grid->raster, (EcPoint){x - dx, y - dy}, (EcPoint){x + dx, y + dy},
                     MAX(width, 1), opacity << 24 | choose_colour(self, sum));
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

void ec_code_strokes_draw(const EcCodeStrokes *self, cairo_t *cr, EcBox box, guint frame_width,
                          guint frame_height)
{
    Grid grid = {.raster = ec_raster_of_box(cr, box)};
    if (grid.raster.rows == 0)
        return;
    grid.zoom = (EcPoint){(float)grid.raster.columns / (float)frame_width,
                          (float)grid.raster.rows / (float)frame_height};
    const float pitch = grid.zoom.x * (float)self->layout.step_x;
    grid.group = (gsize)ceil(LEAST_CELL * ec_get_scale(cr) / pitch);
    grid.cell = pitch * (float)grid.group;
    for (gsize top = 0; top < self->layout.rows; top += grid.group) {
        for (gsize left = 0; left < self->layout.columns; left += grid.group)
            draw_cell(self, &grid, top, left);
    }
    draw_key(cr, box, self->n_frames > 1);
}
