/* Karklin and Lewicki's variance components: a layer that explains how large each coefficient of a
 * tile tends to be. See docs/second-layers.md.
 *
 * Coefficient i is a Laplace variable of the scale exp(offsets[i] + sum_j v[j] components[j, i]),
 * shrunk towards zero by thresholds[i], and v is sparse. The thresholds are learned: they account
 * for the exact zeros of sparse codes, and for dense responses they all but vanish.
 *
 * It reads the later of "codes" and "responses", and codes sparsely by itself if both are missing.
 * It attaches the likeliest v as "variances", [tile rows, tile columns, components]; that of a tile
 * of zeros is zero. Its model has the three tensors above, with components of unit length;
 * "spreads", the usual magnitude of each v[j]; and "information", which times lambda weighs |v|_1
 * against the log-likelihood. Its note is "variances_active". */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_VARIANCES "variances"

#define EFFCODE_MAX_VARIANCE_COMPONENTS 1024

typedef struct {
    EffcodeLayerParams layer;
    guint n_components;
    double lambda;      /* about how far v is shrunk towards zero */
    double pool;        /* the weight of the tile next door in a tile's evidence */
    double persistence; /* seconds for which a frame's evidence lasts */
    guint rounds;       /* of inference; 0 chooses */
    guint steps;        /* of learning, with `batch`; 0 chooses */
} EffcodeVarianceCoderParams;

EFFCODE_API EffcodeVarianceCoderParams effcode_variance_coder_defaults(void);

G_END_DECLS
