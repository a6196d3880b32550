/* Linear codes of patches or samples: responses = filters (x - mean), and x is about mean +
 * responses basis. See docs/patch-bases.md.
 *
 * As a layer it reads the pixels, or any feature, and attaches "responses", [tile rows, tile
 * columns, components]. Its model's tensors "filters" and "basis" are [components, rows, columns],
 * with a last axis of channels if there are several, or [components, dimensions] for samples that
 * are no patches. Its notes are "rank", "updates" and "excess_kurtosis".
 *
 * Thread safety: that of a layer; the other functions have no state. */
#pragma once

#include <effcode/layer.h>
#include <effcode/matrix64.h>

G_BEGIN_DECLS

#define EFFCODE_RESPONSES "responses"

#define EFFCODE_MAX_STEERABLE_ORDER 7

typedef enum {
    EFFCODE_BASIS_PCA,
    EFFCODE_BASIS_ZCA,
    EFFCODE_BASIS_CHOLESKY,
    EFFCODE_BASIS_RANDOM,
    EFFCODE_BASIS_OPCA,
    EFFCODE_BASIS_ICA,
    EFFCODE_BASIS_TICA,
    EFFCODE_BASIS_PURSUIT,
    /* These four learn nothing. */
    EFFCODE_BASIS_DCT,
    EFFCODE_BASIS_FOURIER,
    EFFCODE_BASIS_GABOR,
    EFFCODE_BASIS_STEERABLE,
} EffcodeBasisMethod;

typedef struct {
    EffcodeLayerParams layer;
    EffcodeBasisMethod method;
    guint patch_size;             /* 0 is 12, or 1 for a feature of more than three channels */
    guint step;                   /* between tiles; 0 is the patch size */
    guint n_components;           /* 0 is all, or for pursuit 8 */
    gboolean colour;              /* it reads red, green and blue, not the luma */
    gboolean whiten;              /* principal components get unit variance */
    double frequency;             /* cycles a pixel, of the finest Gabor or steerable filters */
    double frequency_bandwidth;   /* octaves, of Gabor filters */
    double orientation_bandwidth; /* degrees */
    guint order;                  /* of the derivative that steerable filters take */
} EffcodeBasisParams;

EFFCODE_API EffcodeBasisParams effcode_basis_defaults(void);

/* The name that users type. */
EFFCODE_API const char *effcode_basis_method_name(EffcodeBasisMethod method);

/* How the dimensions of a sample are laid out. What is no patch has one row and one channel. */
typedef struct {
    gsize rows;
    gsize columns;
    gsize channels;
} EffcodePatchShape;

static inline gsize effcode_patch_shape_count(EffcodePatchShape self)
{
    return self.rows * self.columns * self.channels;
}

/* What samples of so many dimensions are taken for: square patches, if they can be. */
EFFCODE_API EffcodePatchShape effcode_basis_guess_shape(const EffcodeBasisParams *params,
                                                        gsize n_dimensions);

/* It has fewer components than were asked for if the data vary in fewer directions. */
typedef struct {
    EffcodeMatrix64 filters;   /* [components, dimensions] */
    EffcodeMatrix64 functions; /* the same: what a response of 1 stands for */
    EffcodeMatrix64 mean;      /* [1, dimensions] */
    EffcodeMatrix64 variances; /* [1, components], of the responses; 0 if nothing was learned */
    gsize rank;
} EffcodeBasis;

/* The basis of `samples`, [n, dimensions], which are finite. */
EFFCODE_API gboolean effcode_basis_learn(EffcodeBasis *self, const EffcodeBasisParams *params,
                                         EffcodePatchShape shape, EffcodeMatrix samples,
                                         GError **error);
EFFCODE_API void effcode_basis_clear(EffcodeBasis *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeBasis, effcode_basis_clear)

/* The `order` + 1 steerable filters of a scale, or their responses, summed with these `weights`
 * give exactly that of a filter at `angle`: radians from rightwards to downwards. */
EFFCODE_API void effcode_steering_weights(guint order, double angle, double *weights);

G_END_DECLS
