#include "experiments/table.h"

/* clang-format off */

const Experiment *const experiments[] = {
    &spectra_experiment,
    &neighbours_experiment,
    &sums_experiment,
    &bases_experiment,
    &redundancy_experiment,
    &sparseness_experiment,
    &coring_experiment,
    NULL,
};
