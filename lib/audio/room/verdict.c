#include "audio/room/verdict.h"

#include <math.h>

/* The tests are made for sound, and need a few syllables of it. */
#define LEAST_RATE 4000
#define LEAST_SECONDS 2.0

/* Unrelated noises have a levelled contrast of about this many dB, divided by their number. Poor
 * separations of talkers have twice that. */
#define CHANCE_CONTRAST 10.0
#define LEAST_OVER_CHANCE 1.5

/* What a lone talker's echoes leave in the next strongest output: 19 dB down. An exact matrix
 * leaves only rounding errors. */
#define ECHO_SHARE 0.0125
#define ROUNDING_SHARE 1e-7

/* With spare microphones or a short window the echoes come higher, but not to 13 dB down. */
#define SOUNDING_SHARE 0.05

/* dB by which the balance of two outputs must vary over the bands to tell them apart. */
#define TELLING_COLOUR 1.5

gboolean ec_is_exact(const EcScene *scene, const EcFilterBank *filters, guint n_sources)
{
    /* Exact separations measure 1 to 2.5. Rooms measure over 1 for each second. */
    /* A lone source is compared with the background. */
    return ec_measure_coherence(scene, filters, MIN(MAX(n_sources, 2), filters->n_outputs)) <
           fmin(1.6 + 0.2 * scene->seconds, 3.5);
}

static double get_power(const EcContrast *contrast, guint output)
{
    double power = 0;
    for (gsize band = 0; band < contrast->levels.columns; band++)
        power += effcode_matrix_row(contrast->levels, output)[band];
    return power;
}

guint ec_find_strongest(const EcContrast *contrast, guint n_sources)
{
    guint strongest = 0;
    for (guint source = 1; source < n_sources; source++) {
        if (get_power(contrast, source) > get_power(contrast, strongest))
            strongest = source;
    }
    return strongest;
}

/* A bit for each output that has more than `share` of the strongest one's power. */
static guint32 find_above(const EcContrast *contrast, guint n_sources, double share)
{
    const double strongest = get_power(contrast, ec_find_strongest(contrast, n_sources));
    guint32 above = 0;
    for (guint source = 0; source < n_sources; source++)
        above |= (guint32)(get_power(contrast, source) > share * strongest) << source;
    return above;
}

guint32 ec_find_sounding(const EcContrast *contrast, guint n_sources)
{
    return find_above(contrast, n_sources, SOUNDING_SHARE);
}

gboolean ec_is_sparse(const EcContrast *contrast)
{
    /* A background that is silent takes no part. */
    const int n = __builtin_popcount(find_above(contrast, contrast->levels.rows, 0));
    return n <= 1 || ec_contrast_get_levelled(contrast) > LEAST_OVER_CHANCE * CHANCE_CONTRAST / n;
}

static gboolean differ_in_colour(const EcContrast *contrast, guint n_sources)
{
    const EffcodeMatrix levels = contrast->levels;
    for (guint source = 1; source < n_sources; source++) {
        const double balance = get_power(contrast, source) / get_power(contrast, 0);
        double squares = 0;
        for (gsize band = 0; band < levels.columns; band++)
            squares += pow(
                10 * log10(effcode_matrix_row(levels, source)[band] / levels.data[band] / balance),
                2);
        if (!(sqrt(squares / (double)levels.columns) < TELLING_COLOUR))
            return TRUE;
    }
    return FALSE;
}

static EcFinding find(const EcContrast *contrast, gboolean is_exact,
                      const EffcodeSeparatorParams *params)
{
    const gboolean is_sparse = ec_is_sparse(contrast);
    const gboolean has_no_filters =
        params->method != EFFCODE_SEPARATOR_AUTO && params->method != EFFCODE_SEPARATOR_ROOM;

    if (has_no_filters && !is_exact && !is_sparse)
        return EC_FINDING_ECHOES;
    const double share = is_exact && is_sparse ? ROUNDING_SHARE : ECHO_SHARE;
    if (params->n_sources > 1 &&
        __builtin_popcount(find_above(contrast, params->n_sources, share)) <= 1)
        return EC_FINDING_ONE_SOURCE;
    if (is_sparse)
        return EC_FINDING_PARTED;
    if (!is_exact)
        return EC_FINDING_MIXED;
    /* Steady sounds can still be told by their spectra, and by ICA from their waveforms. */
    return params->method == EFFCODE_SEPARATOR_ICA || differ_in_colour(contrast, params->n_sources)
               ? EC_FINDING_PARTED
               : EC_FINDING_ALIKE;
}

void ec_verdict_add(EcVerdict *self, const EcScene *scene, const EcContrast *contrast,
                    gboolean is_exact, const EffcodeSeparatorParams *params)
{
    if (scene->rate >= LEAST_RATE && scene->seconds >= LEAST_SECONDS)
        self->seconds[find(contrast, is_exact, params)] += scene->seconds;
}

const char *ec_verdict_get_problem(const EcVerdict *self)
{
    static const char *const problems[EC_N_FINDINGS] = {
        [EC_FINDING_ONE_SOURCE] =
            "Separation has found only one source so far. If there are more, they may be at one "
            "place, or the channels may be copies of one microphone",
        [EC_FINDING_ALIKE] = "Separation has failed: the channels hold steady noise of one colour, "
                             "in which nothing tells sources apart",
        [EC_FINDING_ECHOES] = "Separation has failed: the outputs are still mixed. This method "
                              "cannot undo delays or echoes, so for microphones use auto or room",
        [EC_FINDING_MIXED] =
            "Separation has failed: the outputs are still mixed. There may be more "
            "sources than microphones, or too much noise or echo",
    };
    /* One talker may well speak alone for a while. */
    EcFinding most =
        self->seconds[EC_FINDING_PARTED] > 0 || self->seconds[EC_FINDING_ONE_SOURCE] == 0
            ? EC_FINDING_PARTED
            : EC_FINDING_ONE_SOURCE;
    for (EcFinding finding = EC_FINDING_ALIKE; finding < EC_N_FINDINGS; finding++) {
        if (self->seconds[finding] > self->seconds[most])
            most = finding;
    }
    return problems[most];
}
