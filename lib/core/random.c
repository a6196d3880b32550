#include <effcode/random.h>

#include <math.h>

double effcode_random_normal(GRand *rand)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(rand)));
    return radius * cos(2 * G_PI * g_rand_double(rand));
}
