/* A live picture of a stream's features: the panels of all that are there, or one panel.
 *
 * Thread safety: one thread at a time per dashboard. */
#pragma once

#include "draw/panel.h"

typedef struct EcDashboard EcDashboard;

EcDashboard *ec_dashboard_new(guint width, guint height);
void ec_dashboard_free(EcDashboard *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcDashboard, ec_dashboard_free)

/* The panels keep what they have seen. */
void ec_dashboard_resize(EcDashboard *self, guint width, guint height);

/* Shows this panel alone, or with NULL, as at first, those of every feature. */
void ec_dashboard_set_view(EcDashboard *self, const EcPanel *panel);

typedef struct {
    double frame_rate;   /* the one to show, or 0 if it is not known */
    double pixel_aspect; /* the width / height of the frame's pixels; 0 means 1 */
    gboolean is_late;    /* panels are then drawn less often */
} EcCircumstances;

/* Takes in the next frame. The image belongs to the dashboard, and lasts until the next call. */
cairo_surface_t *ec_dashboard_draw(EcDashboard *self, const EffcodeFrame *frame,
                                   EcCircumstances circumstances);

/* Where a panel is in the image, in pixels. It has no width if the panel is not shown. */
EcBox ec_dashboard_find(const EcDashboard *self, const char *view);
