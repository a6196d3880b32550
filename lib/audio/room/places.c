#include "audio/room/places.h"

#include <complex.h>
#include <math.h>

#include "kernels/rows.h"
#include "linear/assignment.h"

/* Frequencies in Hz. They lie on bins of most windows. */
#define N_POINTS 224
#define LOWEST 500.0
#define SPACING 15.625

/* Under this share of the strongest source, an output may hold only its echoes. */
#define FAINT 0.25F

/* A talker lies within 0.1 of their own place, and their echoes mostly within this. Different
 * talkers in a room lie 0.4 to 0.8 apart, unless the array is tiny. */
#define FAR 0.27F

/* Two places are one if they are under half as far apart as the most distant two, or, failing
 * those, under this far. */
#define NEAR 0.12F

/* How much of that the given order counts for. */
#define INERTIA 0.1F

/* A place gives way only to one with this share of its strength, so that stray echoes on an absent
 * talker's output do not wipe it out. */
#define RIVAL 0.9F

static float get_power(float complex z)
{
    return crealf(z) * crealf(z) + cimagf(z) * cimagf(z);
}

static float get_strength(EffcodeMatrix places, gsize row)
{
    const float *place = effcode_matrix_row(places, row);
    return ec_row_kernels()->dot(place, place, places.columns);
}

/* The direction of each source, with its levels compressed so that no microphone decides alone. Its
 * squared length is the source's share of the bin. */
static void describe_point(const EcBins *bins, gsize bin, EffcodeMatrix places, gsize point)
{
    float powers[EC_MAX_BIN_ROWS] = {0};
    float lengths[EC_MAX_BIN_ROWS] = {0};
    float total = 1e-30F;
    for (guint source = 0; source < bins->n_sources; source++) {
        float complex *direction =
            (float complex *)effcode_matrix_row(places, source) + point * bins->n_mics;
        for (guint mic = 0; mic < bins->n_mics; mic++) {
            const EcComplexBins *image = ec_bins_element(bins, bins->images, bin, source, mic);
            const float complex value = image->re[bin % EC_BINS] + image->im[bin % EC_BINS] * I;
            direction[mic] = value / sqrtf(sqrtf(get_power(value)) + 1e-15F);
            lengths[source] += get_power(direction[mic]);
            powers[source] += get_power(value);
        }
        total += powers[source];
    }
    for (gsize i = 0; i < (gsize)bins->n_sources * bins->n_mics; i++) {
        const gsize source = i / bins->n_mics;
        ((float complex *)effcode_matrix_row(places,
                                             source))[point * bins->n_mics + i % bins->n_mics] *=
            sqrtf(powers[source] / total / (lengths[source] + 1e-30F));
    }
}

EffcodeMatrix ec_find_places(const EcBins *bins, EffcodeMatrix by_mic)
{
    const EffcodeMatrix places = effcode_matrix_new(bins->n_sources, 2 * N_POINTS * bins->n_mics);
    float powers[EC_MAX_BIN_ROWS] = {0};
    float strongest = 0;

    for (gsize point = 0; point < N_POINTS; point++) {
        const double hz = LOWEST + SPACING * (double)point;
        const gsize bin = (gsize)round(hz * (double)bins->size / bins->rate);
        if (bin < bins->n_bins)
            describe_point(bins, bin, places, point);
    }
    for (guint source = 0; source < bins->n_sources; source++) {
        for (guint mic = 0; mic < bins->n_mics; mic++)
            powers[source] += effcode_matrix_row(by_mic, mic)[source];
        strongest = fmaxf(strongest, powers[source]);
    }
    for (guint source = 0; source < bins->n_sources; source++) {
        const float gain =
            sqrtf(powers[source] / (strongest * get_strength(places, source) + 1e-30F));
        for (gsize i = 0; i < places.columns; i++)
            effcode_matrix_row(places, source)[i] *= gain;
    }
    return places;
}

/* The mean squared sine of the angle between the directions. Negative if either place is empty. */
static float get_distance(EffcodeMatrix these, gsize row, EffcodeMatrix those, gsize other_row)
{
    const gsize n_mics = these.columns / (2 * N_POINTS);
    const float complex *a = (const float complex *)effcode_matrix_row(these, row);
    const float complex *b = (const float complex *)effcode_matrix_row(those, other_row);
    float shared = 0;
    float most = 0;
    for (gsize point = 0; point < N_POINTS; point++, a += n_mics, b += n_mics) {
        float complex product = 0;
        float powers[2] = {0};
        for (guint mic = 0; mic < n_mics; mic++) {
            product += a[mic] * conjf(b[mic]);
            powers[0] += get_power(a[mic]);
            powers[1] += get_power(b[mic]);
        }
        shared += get_power(product);
        most += powers[0] * powers[1];
    }
    return most > 0 ? fmaxf(1 - shared / most, 0) : -1;
}

guint32 ec_find_talkers(EffcodeMatrix found)
{
    guint32 talkers = 0;
    for (gsize source = 0; source < found.rows; source++) {
        const float strength = get_strength(found, source);
        gboolean is_talker = strength > FAINT;
        for (gsize other = 0; other < found.rows && is_talker; other++)
            is_talker = get_strength(found, other) <= strength ||
                        get_distance(found, source, found, other) > FAR;
        talkers |= (guint32)is_talker << source;
    }
    return talkers;
}

gboolean ec_has_place(EffcodeMatrix known, guint output)
{
    return output < known.rows && get_strength(known, output) > 0;
}

void ec_match_places(EffcodeMatrix known, EffcodeMatrix found, guint *order)
{
    const gsize n = found.rows;
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(n, n);
    float furthest = 0;
    guint n_pairs = 0;

    for (gsize output = 0; output < n; output++) {
        for (gsize source = 0; source < n; source++) {
            const float distance = get_distance(known, output, found, source);
            effcode_matrix_row(scores, output)[source] = distance;
            furthest = fmaxf(furthest, distance);
            n_pairs += distance >= 0;
        }
    }
    const float near = n_pairs > 1 && furthest > 0 ? fminf(furthest / 2, FAR) : NEAR;
    for (gsize output = 0; output < n; output++) {
        float *row = effcode_matrix_row(scores, output);
        for (gsize source = 0; source < n; source++)
            row[source] = row[source] >= 0 ? (near - row[source]) * get_strength(found, source) : 0;
        row[order[output]] += INERTIA * near * get_strength(found, order[output]);
    }
    ec_assign(scores, order);
}

EffcodeMatrix ec_order_places(EffcodeMatrix found, const guint *order)
{
    const EffcodeMatrix ordered = effcode_matrix_new(found.rows, found.columns);
    for (gsize output = 0; output < found.rows; output++)
        effcode_matrix_copy(effcode_matrix_rows(ordered, output, 1),
                            effcode_matrix_rows(found, order[output], 1));
    return ordered;
}

void ec_remember_places(EffcodeMatrix *known, EffcodeMatrix found)
{
    const guint32 talkers = ec_find_talkers(found);
    if (known->rows == 0)
        *known = effcode_matrix_new(found.rows, found.columns);
    for (gsize row = 0; row < found.rows; row++) {
        if (talkers >> row & 1 && get_strength(found, row) > RIVAL * get_strength(*known, row))
            effcode_matrix_copy(effcode_matrix_rows(*known, row, 1),
                                effcode_matrix_rows(found, row, 1));
    }
}
