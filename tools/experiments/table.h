/* Every experiment. */
#pragma once

#include "experiments/lab.h"

/* Up to a NULL. */
extern const Experiment *const experiments[];

extern const Experiment spectra_experiment;
extern const Experiment neighbours_experiment;
extern const Experiment sums_experiment;
extern const Experiment bases_experiment;
extern const Experiment redundancy_experiment;
extern const Experiment sparseness_experiment;
extern const Experiment coring_experiment;
