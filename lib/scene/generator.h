/* Films from a linear model with a factorial prior: on each tile, the sum of the model's functions
 * with independent weights. A function that spans several frames goes on in those that follow. */
#pragma once

#include <effcode/model.h>

#include "core/workers.h"

typedef struct EcGenerator EcGenerator;

/* Whether it has functions to draw with; see effcode/scene-synth.h. */
gboolean ec_generator_accepts(const EffcodeModel *model);

/* About what it takes to draw images of this size from a model that it accepts. */
double ec_generator_count_floats(const EffcodeModel *model, gsize rows, gsize columns);

/* The weights are generalised Gaussians of this shape. `rand` must outlive it. */
EcGenerator *ec_generator_new(double shape, GRand *rand);
void ec_generator_free(EcGenerator *self);

/* Fills the next frame, of unit variance. It follows on from the last unless `is_break`, or its
 * size or that of the functions has changed. */
void ec_generator_draw(EcGenerator *self, EffcodeMatrix image, const EffcodeModel *model,
                       gboolean is_break, EcWorkers *workers);
