/* Olshausen's space-time sparse code: a layer that explains each tile of the whitened picture by a
 * few atoms, which are short films, and learns them.
 *
 * It reads "whitened", and whitens by itself if that is missing. It attaches "codes", [tile rows,
 * tile columns, atoms]. Its model's tensor "dictionary" is [atoms, frames, rows, columns], and each
 * atom has unit length. The code of frame t adds dictionary[k, s] to its tile in frame t + s. The
 * energy is half the squared error plus lambda times the sum of the codes' magnitudes.
 *
 * The notes of a frame are "active", the share of its codes that are not zero; "snr_db"; "energy",
 * for each pixel; and "lambda".
 *
 * On samples each vector is coded by itself, as by effcode/lasso.h, with whole atoms. */
#pragma once

#include <effcode/lasso.h>
#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_CODES "codes"

#define EFFCODE_MAX_PATCH_FRAMES 32

typedef enum {
    EFFCODE_SPARSE_INIT_BUILTIN, /* the dictionary that comes with the library, fitted to size */
    EFFCODE_SPARSE_INIT_RANDOM,
} EffcodeSparseInit;

typedef struct {
    EffcodeLayerParams layer;
    guint n_atoms;
    guint patch_size;   /* pixels along a tile */
    guint patch_frames; /* in an atom */
    double lambda;
    EffcodeSolver solver;
    double tolerance; /* as in EffcodeLassoParams; for video, 0 comes within 2% */
    EffcodeSparseInit init;
    double drift; /* pixels a frame of the eye movements that learning adds */
    /* Learning moves an atom earlier until its first frame has this share of the power of its
     * strongest, so that a short delay is enough to find it. */
    double onset;
    guint steps; /* of learning, with `batch`; 0 is enough for a good dictionary */
} EffcodeSparseCoderParams;

EFFCODE_API EffcodeSparseCoderParams effcode_sparse_coder_defaults(void);

G_END_DECLS
