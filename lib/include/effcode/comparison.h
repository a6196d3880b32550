/* Complete bases side by side, by the three measures of Eichhorn, Sinz and Bethge. Each basis is
 * learned on the training patches and judged on those that were held out. Bits are for each
 * component.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/patch-set.h>

G_BEGIN_DECLS

#define EFFCODE_RATE_POINTS 10

typedef struct {
    const char *name; /* of the method, or "pixels" */
    EffcodeBasis basis;
    /* How far the multi-information is below the pixels': the fall in the sum of the marginal
     * entropies, plus log2 |det filters|. */
    double reduction_bits;
    /* The mean of -log2 density, where the responses are independent generalised Gaussians. */
    double log_loss_bits;
    /* Transform coding, from coarse to fine: each basis function of unit length has its response
     * rounded to the same step. The rate is the entropy of the results. */
    double rates[EFFCODE_RATE_POINTS];
    double snrs_db[EFFCODE_RATE_POINTS];
} EffcodeBasisScore;

/* An array of EffcodeBasisScore: the pixels', and then one for each of `methods`, none of which is
 * pursuit, Gabor or steerable. `params` give the seed and the threads. It fails if the patches do
 * not vary in every direction. */
EFFCODE_API GArray *effcode_compare_bases(const EffcodeBasisParams *params,
                                          const EffcodePatches *patches,
                                          const EffcodeBasisMethod *methods, gsize n_methods,
                                          GError **error);

/* Read off the curve; NaN past its ends. */
EFFCODE_API double effcode_basis_score_get_snr(const EffcodeBasisScore *self, double rate);

G_END_DECLS
