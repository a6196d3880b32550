/* Fisher's linear discriminant as a layer, for samples. While it learns, EFFCODE_PARTNER holds
 * their labels, [n, 1, 1]: any numbers. The model is made at each drain.
 *
 * Once it has a model it attaches "discriminants", [n, 1, components]: with zero mean, unit
 * variance within a class, and the one that best tells the classes apart first.
 *
 * See docs/slow-features.md for its model. */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_DISCRIMINANTS "discriminants"
#define EFFCODE_MAX_CLASSES 10000

typedef struct {
    EffcodeLayerParams layer;
    guint n_components; /* 0 is all: one fewer than the classes, or as many as the dimensions */
    double regularization;
} EffcodeLdaParams;

EFFCODE_API EffcodeLdaParams effcode_lda_defaults(void);

G_END_DECLS
