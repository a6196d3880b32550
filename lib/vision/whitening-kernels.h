/* The spatial filters that whiten video. Each is square and of odd size, sums to zero and has unit
 * norm, so that white noise keeps its level. Each is allocated. */
#pragma once

#include <effcode/video-whitener.h>

EffcodeMatrix ec_retina_kernel(double cutoff);

/* The running statistics from which the other two methods make their kernels. */
typedef struct EcKernelLearner EcKernelLearner;

EcKernelLearner *ec_kernel_learner_new(EffcodeVideoWhitenerMethod method, guint32 seed);
void ec_kernel_learner_free(EcKernelLearner *self);

/* Multiplies the weight of the past by `retention`, and samples `luma`: `effort` times as densely
 * as suits a stream. */
void ec_kernel_learner_observe(EcKernelLearner *self, const EffcodeFeature *luma, double retention,
                               guint effort);

/* Sets the statistics aside for ec_kernel_learner_solve(), which may run beside further observing.
 * `noise` is the standard deviation below which nothing is raised. */
void ec_kernel_learner_set_aside(EcKernelLearner *self, double noise);

/* Empty if nothing stands above the noise. */
EffcodeMatrix ec_kernel_learner_solve(const EcKernelLearner *self);
