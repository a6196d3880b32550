/* Bilinear models, z = sum_ij w_ij x_i y_j: a layer that parts the content of a tile or a sample,
 * x, from its transformation or style, y. See docs/second-layers.md. It attaches y as "where", and
 * then x as "what".
 *
 * On frames it is Grimes and Rao's sparse model. It reads "whitened". The tensor "dictionary" is
 * [atoms, side, side], where side is patch_size + 2 reach, and w_ij is the middle of atom i once
 * that has moved down by j / (2 reach + 1) - reach and right by j % (2 reach + 1) - reach.
 *
 * On samples it is Tenenbaum and Freeman's. It learns with `batch`, from an EFFCODE_PARTNER with
 * two columns: the style and the content of each sample. The tensors are "weights", [x, y,
 * dimensions], "styles", with a y for each style, and "contents", with an x for each content, in
 * the order of "style_labels" and "content_labels". It also attaches z, as "rebuilt". */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_WHERE "where"
#define EFFCODE_WHAT "what"
#define EFFCODE_REBUILT "rebuilt"
/* What it codes in place of a "whitened" that was whitened in time too: the same without that. */
#define EFFCODE_STEADY "steady"

#define EFFCODE_MAX_REACH 8
#define EFFCODE_MAX_STYLES 1024 /* and as many contents */

typedef struct {
    EffcodeLayerParams layer;

    /* On frames. */
    guint n_atoms;
    guint patch_size; /* pixels along a tile */
    guint reach;      /* pixels by which the content may move each way */
    double lambda;
    double hold; /* the share by which the squared error may grow before x is found again */
    guint steps; /* of learning, with `batch`; 0 chooses */

    /* On samples. */
    guint style_rank;   /* the length of y; 0 chooses */
    guint content_rank; /* the length of x; 0 chooses */
    gboolean pairs;     /* each sample is the label of a style and that of a content */
} EffcodeBilinearCoderParams;

EFFCODE_API EffcodeBilinearCoderParams effcode_bilinear_coder_defaults(void);

/* The lengths of x, y and z. */
typedef struct {
    gsize n_what;
    gsize n_where;
    gsize n_values;
} EffcodeBilinearSize;

/* Fails unless it is a bilinear model, of either form. */
EFFCODE_API gboolean effcode_bilinear_get_size(const EffcodeModel *model, EffcodeBilinearSize *size,
                                               GError **error);

/* Fills z for any x and y, which need not come from one tile. The model has such a size. */
EFFCODE_API void effcode_bilinear_rebuild(const EffcodeModel *model, const float *what,
                                          const float *where, float *values);

G_END_DECLS
