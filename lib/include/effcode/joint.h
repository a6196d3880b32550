/* The running joint histogram of two variables, and how they depend on each other.
 *
 * Both should have about zero mean and unit variance. What is undefined is NaN.
 *
 * Thread safety: one thread at a time per object. */
#pragma once

#include <effcode/matrix64.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_JOINT_BINS 255

typedef struct {
    /* Of all the pairs. */
    double correlation;
    double magnitude_correlation; /* of |a| and |b|: what opens the bow tie */
    /* Of those within the histogram. */
    double mutual_information; /* bits */
    /* The mean of cos(4 angle) over the ring from a radius of about 1 to the histogram's reach. It
     * is 0 for a round density, and rises to 1 for a star with its points on the axes. */
    double star;
    double star_if_independent; /* the same for the product of the marginals */
} EffcodeDependence;

typedef enum {
    EFFCODE_JOINT_MEASURED,    /* p(a, b) */
    EFFCODE_JOINT_INDEPENDENT, /* p(a) p(b) */
    EFFCODE_JOINT_CONDITIONAL, /* p(b | a): each column sums to 1, or is empty */
} EffcodeJointView;

typedef struct EffcodeJoint EffcodeJoint;

/* Each axis has `n_bins` from -reach to reach. An odd number puts zero in the middle of one. */
EFFCODE_API EffcodeJoint *effcode_joint_new(gsize n_bins, double reach);
EFFCODE_API void effcode_joint_free(EffcodeJoint *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeJoint, effcode_joint_free)

/* Counts each pair `weight` times. */
EFFCODE_API void effcode_joint_feed(EffcodeJoint *self, const float *a, const float *b, gsize n,
                                    double weight);

/* Multiplies the weight of all that was fed so far by `factor`. */
EFFCODE_API void effcode_joint_forget(EffcodeJoint *self, double factor);

/* Allocates probabilities, [bins of b, bins of a], each from the lowest up and without gaps. */
EFFCODE_API EffcodeMatrix64 effcode_joint_get(const EffcodeJoint *self, EffcodeJointView view);

EFFCODE_API EffcodeDependence effcode_joint_get_dependence(const EffcodeJoint *self);

G_END_DECLS
