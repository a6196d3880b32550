/* A mean and filters, y = W (x - mean): what every linear method learns.
 *
 * Thread safety: any number of threads may apply one. */
#pragma once

#include <effcode/matrix64.h>
#include <effcode/model.h>

G_BEGIN_DECLS

typedef struct {
    EffcodeMatrix filters; /* W: [n_outputs, n_inputs] */
    /* [n_means, n_inputs]. Usually there is one. Several take turns, row by row of the input: for
     * places that share the filters and differ in their means. */
    EffcodeMatrix means;
} EffcodeProjection;

/* Allocates zeros. */
EFFCODE_API EffcodeProjection effcode_projection_new(gsize n_outputs, gsize n_inputs,
                                                     gsize n_means);

/* Allocates one with `n_outputs`: the first rows of `filters`, and zeros if there are too few.
 * `means` is [n_means, n_inputs]. */
EFFCODE_API EffcodeProjection effcode_projection_from(EffcodeMatrix64 filters, gsize n_outputs,
                                                      EffcodeMatrix64 means);

/* Allocates one from a model's tensors PREFIXfilters, [outputs, ...], and PREFIXmean, [means, ...],
 * whose other axes hold the inputs. Either count may be EFFCODE_ANY_SIZE. */
EFFCODE_API gboolean effcode_projection_load(EffcodeProjection *self, const EffcodeModel *model,
                                             const char *prefix, gsize n_outputs, gsize n_inputs,
                                             GError **error);

EFFCODE_API void effcode_projection_clear(EffcodeProjection *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EffcodeProjection, effcode_projection_clear)

/* From [n, n_inputs] to [n, n_outputs]. They do not overlap. */
EFFCODE_API void effcode_projection_apply(const EffcodeProjection *self, EffcodeMatrix to,
                                          EffcodeMatrix from);

G_END_DECLS
