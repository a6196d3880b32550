/* The class of the kind "basis", which serves frames and samples alike. */
#pragma once

#include "video/layer.h"

extern const EcLayerClass ec_basis_class;
