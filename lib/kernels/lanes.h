/* How kernels go through a tile of frequency bins, a vector at a time. */
#pragma once

#include "kernels/bins.h"
#include "kernels/vec.h"

#define EACH_LANE(lane) for (gsize lane = 0; lane < EC_BINS; lane += VEC_LANES)

VEC_INLINE VecComplex get(const EcComplexBins *from, gsize lane)
{
    return (VecComplex){vec_load(from->re + lane), vec_load(from->im + lane)};
}

VEC_INLINE void put(EcComplexBins *to, gsize lane, VecComplex z)
{
    vec_store(to->re + lane, z.re);
    vec_store(to->im + lane, z.im);
}
