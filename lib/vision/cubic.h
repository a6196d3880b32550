/* Interpolation between pixels. */
#pragma once

/* The weight of a pixel at a distance `x` of up to 2. It is Keys' cubic, with the parameter -3/4,
 * which keeps more of the fine detail than -1/2. */
static inline float ec_weigh_cubic(float x)
{
    return x <= 1 ? (1.25F * x - 2.25F) * x * x + 1 : -0.75F * (x - 1) * (x - 2) * (x - 2);
}
