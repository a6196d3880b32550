/* The picture of a model: a page of sections, which flow from left to right and then down. To add a
 * kind, define an EcPortrait under panels/ and list it in panels/table.[ch]. */
#pragma once

#include <effcode/model.h>

#include "draw/canvas.h"

#define EC_PAGE_WIDTH 1216 /* between the margins */

typedef struct EcPage EcPage;

typedef struct {
    const char *kind;
    const char *title;
    /* Adds sections. A model comes from a file, so nothing about its tensors can be assumed. */
    gboolean (*draw)(EcPage *page, cairo_t *cr, const EffcodeModel *model, GError **error);
} EcPortrait;

/* Starts a section that takes `share` of the page's width, and returns the box to draw in, which
 * has been filled with the theme's panel colour. `caption` may be NULL. */
EcBox ec_page_add(EcPage *self, const char *title, const char *caption, double share,
                  double height);

typedef gboolean (*EcPageContent)(EcPage *page, cairo_t *cr, gconstpointer data, GError **error);

/* A new image of a title, a paragraph, and the sections that `content` adds. */
cairo_surface_t *ec_draw_page(const char *title, const char *words, EcPageContent content,
                              gconstpointer data, GError **error);

/* A new image of the model, and below it those that it was learned after. `name` heads it. */
cairo_surface_t *ec_draw_model(const EffcodeModel *model, const char *name, GError **error);
