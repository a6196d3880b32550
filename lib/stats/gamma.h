/* The gamma function. */
#pragma once

#include <math.h>

/* For x > 0. lgamma() itself writes a global. */
static inline double ec_log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}
