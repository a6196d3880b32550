#include "experiments/table.h"

/* clang-format off */

const Experiment *const experiments[] = {
    &spectra_experiment,
    &neighbours_experiment,
    &sums_experiment,
    NULL,
};
