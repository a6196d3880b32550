/* What the pictures of slow features, canonical pairs and discriminants share. */
#pragma once

#include "draw/page.h"

/* Whether the model, which may be NULL, has these two tensors, both [units, rows, columns]. */
gboolean ec_has_image_pairs(const EffcodeModel *model, const char *upper, const char *lower);

/* Draws up to `most` units of those, each as one image above the other. */
void ec_draw_image_pairs(cairo_t *cr, EcBox box, const EffcodeModel *model, const char *upper,
                         const char *lower, guint most);

/* Adds a section with a bar for each value of a tensor. */
gboolean ec_page_add_bars(EcPage *page, cairo_t *cr, const EffcodeModel *model, const char *name,
                          const char *title, GError **error);
