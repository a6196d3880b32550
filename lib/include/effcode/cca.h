/* Canonical correlation analysis as a layer: pairs of filters, one for each of two views, whose
 * outputs agree best. It attaches "canonical", without delay: the first view's `components`
 * outputs, then the second's. Its note "correlations" has one for each pair.
 *
 * In a frame the views lie side by side, and it compares the patches at the same place in each.
 * The feature is [tile rows, tile columns, 2 * components], with tiles over the left view.
 *
 * For samples the second view is EFFCODE_PARTNER. The feature is [n, 1, 2 * components], or without
 * a partner [n, 1, components].
 *
 * See docs/slow-features.md for its model. */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_CANONICAL "canonical"

typedef struct {
    EffcodeLayerParams layer;
    guint n_components;    /* pairs; 0 is 16, or as many as a view has dimensions */
    guint patch_size;      /* pixels */
    double regularization; /* below 0: some for pictures, none for samples */
} EffcodeCcaParams;

EFFCODE_API EffcodeCcaParams effcode_cca_defaults(void);

G_END_DECLS
