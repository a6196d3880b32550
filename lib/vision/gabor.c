#include <effcode/gabor.h>

#include <math.h>

/* The envelope's deviation in pixels, given its transform's half width at half height. */
static double get_deviation(double half_width)
{
    return sqrt(2 * G_LN2) / (2 * G_PI * half_width);
}

/* The band runs from f - w to f + w, whose ratio is 2^octaves. */
static double get_deviation_along(EffcodeGabor self)
{
    return get_deviation(self.frequency * tanh(self.octaves * G_LN2 / 2));
}

static double get_deviation_across(EffcodeGabor self)
{
    return get_deviation(self.frequency * tan(self.spread / 2));
}

gsize effcode_gabor_get_size(EffcodeGabor self)
{
    return 2 * (gsize)ceil(3 * fmax(get_deviation_along(self), get_deviation_across(self))) + 1;
}

/* The mean is taken out in the shape of the envelope, which keeps the filter local. */
void effcode_gabor_fill(EffcodeGabor self, double phase, EffcodeMatrix filter)
{
    const gsize n = filter.rows * filter.columns;
    g_autofree double *envelope = g_new(double, n);
    g_autofree double *taps = g_new(double, n);
    double weight = 0, sum = 0, energy = 0;
    for (gsize i = 0; i < n; i++) {
        const gsize row = i / filter.columns;
        const double x = (double)(i % filter.columns) - (double)(filter.columns - 1) / 2;
        const double y = (double)row - (double)(filter.rows - 1) / 2;
        const double along = x * cos(self.angle) + y * sin(self.angle);
        const double across = y * cos(self.angle) - x * sin(self.angle);
        const double radius =
            hypot(along / get_deviation_along(self), across / get_deviation_across(self));
        envelope[i] = exp(-radius * radius / 2);
        taps[i] = envelope[i] * cos(2 * G_PI * self.frequency * along - phase);
        weight += envelope[i];
        sum += taps[i];
    }
    for (gsize i = 0; i < n; i++) {
        taps[i] -= envelope[i] * sum / weight;
        energy += taps[i] * taps[i];
    }
    for (gsize i = 0; i < n; i++)
        effcode_matrix_row(filter, i / filter.columns)[i % filter.columns] =
            energy > 0 ? (float)(taps[i] / sqrt(energy)) : 0;
}
