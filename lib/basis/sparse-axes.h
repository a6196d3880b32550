/* ICA, topographic ICA and projection pursuit, as bases. */
#pragma once

#include "basis/solve.h"

/* `basis` holds white principal components, at least one, and gets those of the task's method. */
void ec_turn_to_sparse_axes(EffcodeBasis *basis, const EcBasisTask *task);
