/* The image is kept from one frame to the next. Headings are drawn when the set of panels changes,
 * and each panel when it is due. */
#include "draw/dashboard.h"

#include <math.h>

#include "draw/layout.h"
#include "draw/panels/table.h"
#include "draw/raster.h"
#include "draw/theme.h"

/* User units, which are pixels at 1280 x 720. */
#define USUAL_AREA (1280.0 * 720.0)
#define MARGIN 12.0
#define GAP 10.0
#define HEADING_HEIGHT 28.0
#define STRIP_HEIGHT 40.0
#define AREA_PER_PANEL 53000.0

#define USUAL_DURATION (1 / 30.0) /* of frames without times */
#define LATE_PERIOD 0.1           /* seconds between drawings, at least, when late */

/* A panel as it is shown. */
typedef struct {
    const EcPanel *panel;
    const char *feature; /* interned, or NULL */
    EffcodeLayout layout;
    gpointer state; /* counts its references */
    EcBox box;
    double drawn; /* when, in seconds */
} Pane;

struct EcDashboard {
    cairo_surface_t *image;
    cairo_t *cr;
    EcBox box;
    const EcPanel *view;

    GArray *panes;
    gboolean is_laid_out;
    guint frame_width;
    guint frame_height;
    double frame_aspect;
    gint64 time; /* of the last frame */
    EcSight sight;
};

static void clear_pane(gpointer data)
{
    Pane *pane = data;
    if (pane->state != NULL)
        g_rc_box_release_full(pane->state, pane->panel->clear);
}

static GArray *new_panes(void)
{
    GArray *panes = g_array_new(FALSE, FALSE, sizeof(Pane));
    g_array_set_clear_func(panes, clear_pane);
    return panes;
}

static Pane *get_pane(const GArray *panes, guint index)
{
    return &g_array_index(panes, Pane, index);
}

void ec_dashboard_resize(EcDashboard *self, guint width, guint height)
{
    cairo_destroy(self->cr);
    cairo_surface_destroy(self->image);
    self->image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    self->cr = cairo_create(self->image);
    /* Text shrinks more slowly than the picture, to stay legible, so small ones hold less. */
    const double size = sqrt((double)width * height / USUAL_AREA);
    const double scale = size < 1 ? pow(size, 0.45) : size < 1.5 ? pow(size, 0.75) : size / 1.107;
    cairo_scale(self->cr, scale, scale);
    self->box = (EcBox){0, 0, width / scale, height / scale};
    self->is_laid_out = FALSE;
}

EcDashboard *ec_dashboard_new(guint width, guint height)
{
    EcDashboard *self = g_new0(EcDashboard, 1);
    ec_dashboard_resize(self, width, height);
    self->panes = new_panes();
    self->time = EFFCODE_UNKNOWN_TIME;
    self->sight.duration = USUAL_DURATION;
    return self;
}

void ec_dashboard_free(EcDashboard *self)
{
    g_array_unref(self->panes);
    cairo_destroy(self->cr);
    cairo_surface_destroy(self->image);
    g_free(self);
}

void ec_dashboard_set_view(EcDashboard *self, const EcPanel *panel)
{
    self->is_laid_out &= panel == self->view;
    self->view = panel;
}

/* Choosing panels */

static gboolean shows(const EcPanel *panel, const EffcodeFeature *feature)
{
    return g_strcmp0(panel->feature, feature->name) == 0 &&
           (panel->suits == NULL || panel->suits(feature));
}

static gboolean is_other(const EffcodeFeature *feature)
{
    for (const EcPanel *const *panel = ec_panels; *panel != NULL; panel++) {
        if ((*panel)->rank > 0 && shows(*panel, feature))
            return FALSE;
    }
    return !g_str_equal(feature->name, EFFCODE_LUMA);
}

static void offer(const EcDashboard *self, GArray *panes, const EcPanel *panel,
                  const EffcodeFrame *frame)
{
    if (panel->feature == NULL) {
        g_array_append_vals(panes, &(Pane){.panel = panel}, 1);
        return;
    }
    const gboolean takes_any = g_str_equal(panel->feature, EC_OTHER_FEATURE);
    for (guint i = 0; i < frame->features->len; i++) {
        const EffcodeFeature *feature = g_ptr_array_index(frame->features, i);
        const gboolean is_wanted = !takes_any            ? shows(panel, feature)
                                   : self->view == panel ? i + 1 == frame->features->len
                                                         : is_other(feature);
        if (is_wanted && effcode_layout_count(feature->layout) > 0)
            g_array_append_vals(
                panes, &(Pane){.panel = panel, .feature = feature->name, .layout = feature->layout},
                1);
    }
}

static gboolean is_strip(const EcDashboard *self, const Pane *pane)
{
    return pane->panel->aspect == EC_ASPECT_STRIP && self->view == NULL;
}

static GArray *choose_panes(const EcDashboard *self, const EffcodeFrame *frame)
{
    GArray *panes = new_panes();
    for (const EcPanel *const *panel = ec_panels; *panel != NULL; panel++) {
        if (self->view != NULL ? *panel == self->view : (*panel)->rank > 0)
            offer(self, panes, *panel, frame);
    }
    /* Of equal ranks the earliest gives way: the later layers are what the pipeline is for. */
    const double room = self->box.width * self->box.height / AREA_PER_PANEL;
    while (panes->len > CLAMP(room, 2, EC_MOST_SLOTS)) {
        guint last = 0;
        for (guint i = 0; i < panes->len; i++)
            last = get_pane(panes, i)->panel->rank > get_pane(panes, last)->panel->rank ? i : last;
        g_array_remove_index(panes, last);
    }
    return panes;
}

static gboolean have_one_input(const Pane *a, const Pane *b)
{
    return a->feature == b->feature && memcmp(&a->layout, &b->layout, sizeof a->layout) == 0;
}

static gboolean are_same(const GArray *a, const GArray *b)
{
    gboolean same = a->len == b->len;
    for (guint i = 0; same && i < a->len; i++)
        same = get_pane(a, i)->panel == get_pane(b, i)->panel &&
               have_one_input(get_pane(a, i), get_pane(b, i));
    return same;
}

/* A reference to the state in `panes` that `pane` can share, or NULL. */
static gpointer find_state(const GArray *panes, const Pane *pane)
{
    for (guint i = 0; i < panes->len; i++) {
        const Pane *other = get_pane(panes, i);
        const gboolean is_kin =
            other->panel == pane->panel ||
            (pane->panel->observe != NULL && other->panel->observe == pane->panel->observe);
        if (other->state != NULL && is_kin && have_one_input(other, pane))
            return g_rc_box_acquire(other->state);
    }
    return NULL;
}

static void adopt_panes(EcDashboard *self, GArray *panes)
{
    for (guint i = 0; i < panes->len; i++) {
        Pane *pane = get_pane(panes, i);
        if (pane->panel->state_size == 0)
            continue;
        pane->state = find_state(self->panes, pane);
        if (pane->state == NULL)
            pane->state = find_state(panes, pane);
        if (pane->state == NULL)
            pane->state = g_rc_box_alloc0(pane->panel->state_size);
    }
    g_array_unref(self->panes);
    self->panes = g_array_ref(panes);
}

/* Drawing */

static void draw_absence(EcDashboard *self)
{
    const char *feature = self->view->feature;
    g_autofree char *text =
        g_str_equal(feature, EC_OTHER_FEATURE)
            ? g_strdup("The stream has no features")
            : g_strdup_printf("The view “%s” needs suitable “%s”", self->view->name, feature);
    ec_draw_text(self->cr, self->box, EC_ALIGN_CENTRE, ec_theme.warning, text);
}

static void lay_out(EcDashboard *self)
{
    EcBox box = ec_box_inset(self->box, MARGIN, MARGIN);
    EcSlot slots[EC_MOST_SLOTS];
    guint n_slots = 0;
    for (guint i = 0; i < self->panes->len; i++) {
        Pane *pane = get_pane(self->panes, i);
        const EcPanel *panel = pane->panel;
        pane->drawn = -INFINITY;
        if (is_strip(self, pane)) {
            pane->box = ec_box_cut_top(&box, STRIP_HEIGHT);
            ec_box_cut_top(&box, GAP / 2);
            continue;
        }
        const gboolean is_rigid = panel->aspect == EC_ASPECT_OF_FRAME;
        const double aspect = is_rigid ? self->frame_aspect : fabs(panel->aspect);
        slots[n_slots++] = (EcSlot){.aspect = CLAMP(aspect, 0.1, 10),
                                    .is_rigid = is_rigid,
                                    .size = panel->size > 0 ? panel->size : 1};
    }
    ec_lay_out(slots, n_slots, box, HEADING_HEIGHT, GAP);

    ec_fill_box(self->cr, self->box, 0, ec_theme.background);
    if (self->panes->len == 0)
        draw_absence(self);
    for (guint i = 0, slot = 0; i < self->panes->len; i++) {
        Pane *pane = get_pane(self->panes, i);
        if (is_strip(self, pane))
            continue;
        box = pane->box = slots[slot++].box;
        ec_draw_heading(self->cr, (EcBox){box.x, box.y - HEADING_HEIGHT, box.width, HEADING_HEIGHT},
                        pane->panel->title != NULL ? pane->panel->title : pane->feature,
                        pane->panel->caption);
    }
    self->is_laid_out = TRUE;
}

static void advance(EcDashboard *self, const EffcodeFrame *frame, EcCircumstances circumstances)
{
    EcSight *sight = &self->sight;
    const gboolean is_timed = self->time != EFFCODE_UNKNOWN_TIME && frame->time > self->time;
    if (is_timed && !frame->after_a_gap)
        sight->duration = (double)(frame->time - self->time) * 1e-9;
    else if (circumstances.frame_rate > 0)
        sight->duration = 1 / circumstances.frame_rate;
    sight->seconds += sight->duration;
    sight->frame = frame;
    sight->after_a_gap = frame->after_a_gap;
    sight->frame_rate = circumstances.frame_rate;
    self->time = frame->time;
}

static const EcSight *look(EcDashboard *self, const Pane *pane)
{
    self->sight.feature =
        pane->feature != NULL ? effcode_frame_find(self->sight.frame, pane->feature) : NULL;
    return &self->sight;
}

static void observe(EcDashboard *self)
{
    for (guint i = 0; i < self->panes->len; i++) {
        const Pane *pane = get_pane(self->panes, i);
        gboolean is_first = pane->panel->observe != NULL;
        for (guint j = 0; j < i; j++)
            is_first &= get_pane(self->panes, j)->state != pane->state;
        if (is_first)
            pane->panel->observe(pane->state, look(self, pane));
    }
}

static void draw_pane(EcDashboard *self, Pane *pane)
{
    const EcRaster raster = ec_raster_of_box(self->cr, pane->box);
    pane->drawn = self->sight.seconds;
    if (raster.rows == 0)
        return;
    if (!pane->panel->is_opaque)
        ec_raster_fill(raster, ec_theme.panel);
    cairo_save(self->cr);
    ec_clip(self->cr, pane->box);
    pane->panel->draw(pane->state, look(self, pane), self->cr, pane->box);
    cairo_restore(self->cr);
    ec_raster_round_corners(ec_raster_of_box(self->cr, pane->box),
                            ec_theme.radius * ec_get_scale(self->cr), ec_theme.background);
}

cairo_surface_t *ec_dashboard_draw(EcDashboard *self, const EffcodeFrame *frame,
                                   EcCircumstances circumstances)
{
    if (frame->width != self->frame_width || frame->height != self->frame_height) {
        g_array_set_size(self->panes, 0);
        self->is_laid_out = FALSE;
        self->frame_width = frame->width;
        self->frame_height = frame->height;
    }
    const double pixel_aspect = circumstances.pixel_aspect > 0 ? circumstances.pixel_aspect : 1;
    const double aspect = pixel_aspect * frame->width / frame->height;
    self->is_laid_out &= aspect == self->frame_aspect;
    self->frame_aspect = aspect;
    g_autoptr(GArray) panes = choose_panes(self, frame);
    if (!self->is_laid_out || !are_same(panes, self->panes)) {
        adopt_panes(self, panes);
        lay_out(self);
    }
    advance(self, frame, circumstances);
    observe(self);

    for (guint i = 0; i < self->panes->len; i++) {
        Pane *pane = get_pane(self->panes, i);
        const double usual = pane->panel->period / (self->view != NULL ? 2 : 1);
        const double period = circumstances.is_late ? fmax(2 * usual, LATE_PERIOD) : usual;
        if (self->sight.seconds - pane->drawn + self->sight.duration / 2 >= period)
            draw_pane(self, pane);
    }
    cairo_surface_flush(self->image);
    return self->image;
}

EcBox ec_dashboard_find(const EcDashboard *self, const char *view)
{
    for (guint i = 0; i < self->panes->len; i++) {
        if (g_str_equal(get_pane(self->panes, i)->panel->name, view))
            return ec_box_to_pixels(self->cr, get_pane(self->panes, i)->box);
    }
    return (EcBox){0};
}
