/* Filtering of an image by a kernel of any width, at the cost of a small one.
 *
 * The kernel's core is applied to the image, and the rest of it, which must be smooth, to copies of
 * a quarter and a sixteenth of the size. The image counts as mirrored at its edges. */
#pragma once

#include <effcode/matrix.h>

#include "core/workers.h"

/* A kernel up to this size is applied as it is, to a hundredth of its norm. */
#define EC_EXACT_KERNEL_SIZE 15
#define EC_MAX_KERNEL_SIZE 127

typedef struct EcWideFilter EcWideFilter;

/* `kernel` is square and of odd size. Its first element weighs the pixel up and to the left. */
EcWideFilter *ec_wide_filter_new(EffcodeMatrix kernel);
void ec_wide_filter_free(EcWideFilter *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcWideFilter, ec_wide_filter_free)

/* The two have one shape, and do not overlap. */
void ec_wide_filter_apply(const EcWideFilter *self, EffcodeMatrix to, EffcodeMatrix from,
                          EcWorkers *workers);
