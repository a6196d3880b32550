#include <effcode/random.h>

#include <math.h>

#include "kernels/noise.h"
#include "stats/gamma.h"

/* Draws made with one key, so few that the kernels' counters never come round. */
#define KEYED_RUN ((gsize)1 << 20)

/* Up to this mean, events are counted one by one. Above it a leap is of at least 27. */
#define FEW_EVENTS 150

/* Above 0, and at most 1. */
static double draw_share(GRand *rand)
{
    return 1 - g_rand_double(rand);
}

double effcode_random_normal(GRand *rand)
{
    const double radius = sqrt(-2 * log(draw_share(rand))); /* Box and Muller */
    return radius * cos(2 * G_PI * g_rand_double(rand));
}

/* Marsaglia and Tsang's method, for an order of at least 1 and unit scale. */
static double draw_gamma(GRand *rand, double order)
{
    const double d = order - 1.0 / 3;
    for (;;) {
        const double x = effcode_random_normal(rand);
        const double root = 1 + x / sqrt(9 * d);
        const double v = root * root * root;
        if (v > 0 && log(draw_share(rand)) < x * x / 2 + d * (1 - v + log(v)))
            return d * v;
    }
}

/* The density is a mixture of uniform ones, whose half-widths to the power of the shape have a
 * gamma distribution. */
double effcode_random_generalised_gaussian(GRand *rand, double shape)
{
    const double scale = exp((ec_log_gamma(1 / shape) - ec_log_gamma(3 / shape)) / 2);
    const double reach = pow(draw_gamma(rand, 1 + 1 / shape), 1 / shape);
    return scale * reach * g_rand_double_range(rand, -1, 1);
}

double effcode_random_cauchy(GRand *rand)
{
    return tan(G_PI * (g_rand_double(rand) - 0.5));
}

/* Counts the events of a process of unit rate up to the time `mean`. The time of the kth has a
 * gamma distribution, so most are passed in leaps. A leap stops ten deviations short of the end,
 * and so overshoots less than once in 10^16 times. */
guint64 effcode_random_poisson(GRand *rand, double mean)
{
    guint64 count = 0;
    while (mean > FEW_EVENTS) {
        const double leap = floor(mean - 10 * sqrt(mean));
        mean -= draw_gamma(rand, leap);
        count += (guint64)leap;
    }
    const double end = exp(-mean);
    double product = draw_share(rand);
    for (; product > end; count++)
        product *= draw_share(rand);
    return count;
}

double effcode_random_inverse_cdf(GRand *rand, const double *cumulative, gsize n_bins)
{
    const double target = g_rand_double(rand) * cumulative[n_bins - 1];
    gsize bin = 0;
    for (gsize last = n_bins - 1; bin < last;) {
        const gsize middle = (bin + last) / 2;
        if (cumulative[middle] > target)
            last = middle;
        else
            bin = middle + 1;
    }
    const double below = bin > 0 ? cumulative[bin - 1] : 0;
    const double place = (double)bin + (target - below) / (cumulative[bin] - below);
    return fmin(place, nextafter((double)bin + 1, 0));
}

void effcode_random_sphere(GRand *rand, double *point, gsize n_dimensions)
{
    double square = 0;
    while (square == 0 && n_dimensions > 0) {
        for (gsize i = 0; i < n_dimensions; i++) {
            point[i] = effcode_random_normal(rand);
            square += point[i] * point[i];
        }
    }
    for (gsize i = 0; i < n_dimensions; i++)
        point[i] /= sqrt(square);
}

static EcNoiseKey draw_key(GRand *rand)
{
    const guint32 inner = g_rand_int(rand);
    return (EcNoiseKey){inner, g_rand_int(rand)};
}

void effcode_random_fill_bits(GRand *rand, guint32 *to, gsize n)
{
    for (gsize first = 0; first < n; first += KEYED_RUN)
        ec_noise_kernels()->bits(to + first, draw_key(rand), MIN(n - first, KEYED_RUN));
}

void effcode_random_fill_normal(GRand *rand, float *to, gsize n)
{
    for (gsize first = 0; first < n; first += KEYED_RUN)
        ec_noise_kernels()->normal(to + first, draw_key(rand), MIN(n - first, KEYED_RUN));
}
