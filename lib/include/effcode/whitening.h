/* Whitening: filters W that turn a covariance C into the identity, W C W^T = I.
 *
 * With C = U D U^T, every such W is Q D^(-1/2) U^T for some orthogonal Q, and the methods differ in
 * Q alone. With fewer components than dimensions, each works within the strongest principal
 * components. Directions in which the data do not vary are left out, never amplified: if the rank
 * is below the number of components, W C W^T is a projection of that rank.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

typedef enum {
    /* Q = I: principal components, the strongest first. Rows past the rank are zero. */
    EFFCODE_WHITENING_PCA,
    /* Output i is as like input i as can be. With all components W is C^(-1/2), and symmetric. */
    EFFCODE_WHITENING_ZCA,
    /* Each input less what the earlier ones predict of it: at full rank W is lower triangular. An
     * input that adds nothing gives its place to a later one if there is one to spare, else zero.
     */
    EFFCODE_WHITENING_TRIANGULAR,
    /* Q is drawn evenly from the seed. For one seed W changes smoothly with C. */
    EFFCODE_WHITENING_RANDOM,
} EffcodeWhiteningMethod;

typedef struct {
    EffcodeWhiteningMethod method; /* by default PCA */
    gsize n_components;            /* 0, or more than there are dimensions, is one for each */
    /* A direction counts if its variance is above both `tolerance` times the largest and `floor`.
     * The defaults are the precision of an EffcodeCovariance, and 0. */
    double tolerance;
    double floor;
    guint32 seed;
} EffcodeWhiteningParams;

typedef struct {
    EffcodeMatrix64 filters; /* W: [n_components, n_dimensions] */
    EffcodeMatrix64 basis;   /* C W^T: [n_dimensions, n_components], which takes the outputs back */
    double *variances;       /* [n_dimensions]: the diagonal of D, the largest first */
    gsize rank;              /* directions in use; at most n_components */
} EffcodeWhitening;

EFFCODE_API EffcodeWhiteningParams effcode_whitening_defaults(void);

/* `params` may be NULL for the defaults. A covariance that is zero or not finite has rank 0. */
EFFCODE_API EffcodeWhitening effcode_whitening_solve(const EffcodeWhiteningParams *params,
                                                     EffcodeMatrix64 covariance);
EFFCODE_API void effcode_whitening_clear(EffcodeWhitening *whitening);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeWhitening, effcode_whitening_clear)

G_END_DECLS
