/* Probes of correlations: across space, across time, and between colours. */
#include <effcode/covariance.h>
#include <effcode/spectrum.h>
#include <math.h>

#include "core/pages.h"
#include "linear/algebra.h"
#include "scene/light.h"
#include "scene/probe.h"
#include "stats/binning.h"

/* The radial spectrum */

#define LIVE_PIXELS 600000 /* that are transformed in a frame */

typedef struct {
    EffcodeSpectrum *spectrum;
    EffcodeMoments rounding; /* its mean is the variance that rounding adds */
} Spectrum;

static void open_spectrum(gpointer state)
{
    ((Spectrum *)state)->spectrum = effcode_spectrum_new();
}

static void close_spectrum(gpointer state)
{
    effcode_spectrum_free(((Spectrum *)state)->spectrum);
}

static gboolean is_image(const EcSubject *subject)
{
    return subject->layout.channels == 1;
}

static void observe_spectrum(gpointer state, const EcSubject *subject)
{
    Spectrum *self = state;
    effcode_spectrum_forget(self->spectrum, subject->retention);
    if (is_image(subject))
        effcode_spectrum_feed(self->spectrum, effcode_feature_as_image(subject->values),
                              subject->is_thorough ? G_MAXSIZE : LIVE_PIXELS);
    /* Any picture may have been in 8 bits once, so its depth makes no difference. */
    const EffcodeMoments rounding = {
        (double)effcode_layout_count(subject->layout),
        subject->is_picture
            ? ec_measure_rounding(subject->coded, subject->transfer, subject->picture.curve)
            : 0,
        {0}};
    self->rounding.weight *= subject->retention;
    effcode_moments_merge(&self->rounding, &rounding);
}

static void report_spectrum(gpointer state, G_GNUC_UNUSED const EcSubject *subject,
                            GVariantBuilder *notes)
{
    const Spectrum *self = state;
    const EffcodePowerCurve curve = effcode_spectrum_get(self->spectrum, self->rounding.mean);
    ec_note_number(notes, "spectrum_exponent", curve.exponent);
    if (curve.end == curve.first)
        return;
    ec_note_number(notes, "spectrum_gain", curve.gain);
    ec_note_numbers(notes, "spectrum_fitted",
                    (double[]){curve.frequency[curve.first], curve.frequency[curve.end - 1]}, 2);
    ec_note_numbers(notes, "spectrum_frequency", curve.frequency, curve.n_bands);
    ec_note_numbers(notes, "spectrum_power", curve.power, curve.n_bands);
}

const EcProbe ec_spectrum_probe = {sizeof(Spectrum), NULL,           open_spectrum, close_spectrum,
                                   observe_spectrum, report_spectrum};

/* The space-time spectrum */

static gboolean is_film(const EcSubject *subject)
{
    return is_image(subject) && subject->params->layer.source == EFFCODE_SOURCE_VIDEO;
}

static void open_spacetime(gpointer state)
{
    *(EffcodeSpacetime **)state = effcode_spacetime_new();
}

static void close_spacetime(gpointer state)
{
    effcode_spacetime_free(*(EffcodeSpacetime **)state);
}

static void observe_spacetime(gpointer state, const EcSubject *subject)
{
    EffcodeSpacetime *spacetime = *(EffcodeSpacetime **)state;
    effcode_spacetime_forget(spacetime, subject->retention);
    effcode_spacetime_feed(spacetime, effcode_feature_as_image(subject->values), subject->is_break);
}

static void report_spacetime(gpointer state, G_GNUC_UNUSED const EcSubject *subject,
                             GVariantBuilder *notes)
{
    const EffcodeSpacetimePowers powers = effcode_spacetime_get(*(EffcodeSpacetime **)state);
    if (powers.n_bands == 0)
        return;
    double rates[EFFCODE_N_RATES];
    for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++)
        rates[rate] = (double)rate / EFFCODE_BLOCK_FRAMES;
    ec_note_number(notes, "inseparability_db", powers.inseparability);
    ec_note_number(notes, "temporal_exponent", powers.temporal_exponent);
    ec_note_numbers(notes, "spacetime_frequency", powers.frequency, powers.n_bands);
    ec_note_numbers(notes, "spacetime_rate", rates, EFFCODE_N_RATES);
    ec_note_numbers(notes, "spacetime_power", (const double *)powers.power,
                    powers.n_bands * EFFCODE_N_RATES);
    ec_note_numbers(notes, "spacetime_exponents", powers.exponents, EFFCODE_N_RATES);
    ec_note_numbers(notes, "temporal_power", powers.temporal, EFFCODE_N_RATES);
}

const EcProbe ec_spacetime_probe = {
    sizeof(EffcodeSpacetime *), is_film,         open_spacetime, close_spacetime,
    observe_spacetime,          report_spacetime};

/* The autocorrelation */

static void observe_autocorrelation(gpointer state, const EcSubject *subject)
{
    effcode_autocorrelation_forget(state, subject->retention);
    effcode_autocorrelation_feed(state, subject->values, subject->first, subject->step);
}

static void report_autocorrelation(gpointer state, const EcSubject *subject, GVariantBuilder *notes)
{
    double variance = 0, lags[EFFCODE_N_LAGS], along[EFFCODE_N_LAGS], down[EFFCODE_N_LAGS];
    for (gsize c = 0; c < subject->layout.channels; c++)
        variance += subject->channels[c].central[2] / (double)subject->layout.channels;
    for (guint i = 0; i < EFFCODE_N_LAGS; i++) {
        lags[i] = effcode_autocorrelation_get_lag(i);
        along[i] = effcode_autocorrelation_get(state, EFFCODE_ALONG_ROWS, i, variance);
        down[i] = effcode_autocorrelation_get(state, EFFCODE_DOWN_COLUMNS, i, variance);
    }
    ec_note_numbers(notes, "autocorrelation_lag", lags, EFFCODE_N_LAGS);
    ec_note_numbers(notes, "autocorrelation_across", along, EFFCODE_N_LAGS);
    ec_note_numbers(notes, "autocorrelation_down", down, EFFCODE_N_LAGS);
}

const EcProbe ec_autocorrelation_probe = {sizeof(EffcodeAutocorrelation),
                                          .observe = observe_autocorrelation,
                                          .report = report_autocorrelation};

/* The principal components of colour */

static gboolean has_colour(const EcSubject *subject)
{
    return effcode_picture_count_components(&subject->picture) == 3;
}

static void open_colour(gpointer state)
{
    *(EffcodeCovariance **)state = effcode_covariance_new(NULL, 3, NULL);
}

static void close_colour(gpointer state)
{
    effcode_covariance_free(*(EffcodeCovariance **)state);
}

static void observe_colour(gpointer state, const EcSubject *subject)
{
    EffcodeCovariance *covariance = *(EffcodeCovariance **)state;
    g_auto(EffcodeMatrix) planes = ec_matrix_reserve(3, subject->layout.columns);
    effcode_covariance_forget(covariance, subject->retention);
    for (gsize r = subject->first; r < subject->layout.rows; r += subject->step) {
        ec_read_colours(planes, &subject->picture, r, subject->transfer);
        effcode_covariance_feed(covariance, planes);
    }
}

static void report_colour(gpointer state, G_GNUC_UNUSED const EcSubject *subject,
                          GVariantBuilder *notes)
{
    double shares[3];
    g_auto(EffcodeMatrix64) covariance = effcode_covariance_get(*(EffcodeCovariance **)state);
    g_auto(EffcodeMatrix64) axes = ec_eigenvectors(covariance, shares);
    const double total = ec_sum_weights(shares, 3);
    for (gsize i = 0; i < 3; i++)
        shares[i] = total > 0 ? fmax(shares[i] / total, 0) : NAN;
    ec_note_numbers(notes, "colour_shares", shares, 3);
    ec_note_numbers(notes, "colour_axes", axes.data, 9);
}

const EcProbe ec_colour_probe = {sizeof(EffcodeCovariance *),
                                 has_colour,
                                 open_colour,
                                 close_colour,
                                 observe_colour,
                                 report_colour};
