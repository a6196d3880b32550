/* Second-order statistics: the power law, what whitening does to it, and what it leaves out. */
#include <effcode/cumulants.h>
#include <effcode/joint.h>
#include <effcode/scene-synth.h>
#include <effcode/video-whitener.h>
#include <math.h>

#include "draw/image.h"
#include "draw/panels/statistics.h"
#include "draw/readout.h"
#include "draw/theme.h"
#include "experiments/table.h"

#define NO_CUTOFF 10.0 /* cycles a pixel */

typedef enum {
    SCENE,
    RAMP,
    ADAPTED,
    RETINA,
    NOISE,
    NOISE_RETINA,
    SCRAMBLED_RAMP,
    N_CONDITIONS
} Condition;

static gboolean synthesise(const Lab *lab, GPtrArray *frames, EffcodeMatch match, double exponent,
                           GError **error)
{
    EffcodeSceneSynthParams params = effcode_scene_synth_defaults();
    params.match = match;
    params.exponent = exponent;
    return lab_filter(lab, frames, &params.layer, error);
}

static EffcodeFeature *measure(const Lab *lab, Condition condition, GError **error)
{
    g_autoptr(GPtrArray) frames = lab_copy_frames(lab, G_MAXUINT);
    const gboolean is_noise = condition == NOISE || condition == NOISE_RETINA;
    if ((is_noise || condition == SCRAMBLED_RAMP) &&
        !synthesise(lab, frames, is_noise ? EFFCODE_MATCH_POWER_LAW : EFFCODE_MATCH_SPECTRUM, 0,
                    error))
        return NULL;

    EffcodeVideoWhitenerParams whitener = effcode_video_whitener_defaults();
    whitener.cutoff = NO_CUTOFF;
    whitener.temporal = (condition == RETINA || condition == NOISE_RETINA) &&
                        lab->settings.source == EFFCODE_SOURCE_VIDEO;
    if (condition == ADAPTED)
        whitener.method = EFFCODE_VIDEO_WHITENER_ADAPTIVE;
    if (condition != SCENE && condition != NOISE &&
        !lab_filter(lab, frames, &whitener.layer, error))
        return NULL;
    return lab_measure(lab, frames, error);
}

static void show_space(const Lab *lab, const EffcodeFeature *const *found)
{
    const char *const key = "spectrum_exponent";
    lab_note(lab, "exponent", ec_read_note(found[SCENE], key));
    lab_note(lab, "exponent_after_ramp", ec_read_note(found[RAMP], key));
    lab_note(lab, "exponent_after_adaptive", ec_read_note(found[ADAPTED], key));
    lab_note(lab, "noise_exponent", ec_read_note(found[NOISE], key));
    lab_note(lab, "noise_exponent_after_retina", ec_read_note(found[NOISE_RETINA], key));
    ec_draw_spectra(lab->cr, lab_add_section(lab, "Power spectrum", "and its exponent"),
                    found + SCENE, (const char *const[]){"scene"}, 1);
    ec_draw_spectra(lab->cr, lab_add_section(lab, "Whitened", "by two filters"), found + RAMP,
                    (const char *const[]){"|f|", "adaptive"}, 2);
    ec_draw_spectra(lab->cr, lab_add_section(lab, "White noise", "through the retina filter"),
                    found + NOISE, (const char *const[]){"before", "after"}, 2);
}

/* Each against its power at rate 2, the first that is clear of what stands still. */
static void show_rates(const Lab *lab, const char *title, const char *key,
                       const EffcodeFeature *before, const EffcodeFeature *after)
{
    g_auto(EffcodeMatrix) rates = ec_read_curve(before, "spacetime_rate");
    EffcodeMatrix powers[2];
    EcSeries series[2];
    double exponents[2];
    for (guint i = 0; i < 2; i++) {
        powers[i] = ec_read_curve(i ? after : before, "temporal_power");
        exponents[i] = ec_read_note(i ? after : before, "temporal_exponent");
        for (gsize rate = powers[i].columns; rate-- > 2;)
            powers[i].data[rate] /= powers[i].data[2];
        series[i] = (EcSeries){i ? "after" : "before", ec_series_colour(i), EC_MARK_LINE,
                               rates.data + 2,         powers[i].data + 2,  rates.columns - 2};
        g_autofree char *name = g_strconcat(key, i ? "_after_retina" : "", NULL);
        lab_note(lab, name, exponents[i]);
    }
    ec_draw_plot(
        lab->cr,
        lab_add_section(lab, title, "exponent %.2f, then %.2f", exponents[0], exponents[1]),
        (EcPlot){{.log = TRUE, .label = "cycles a frame"},
                 {0.01, 10, .log = TRUE, .label = "power"}},
        series, 2);
    for (guint i = 0; i < 2; i++)
        effcode_matrix_clear(&powers[i]);
}

static void show_time(const Lab *lab, const EffcodeFeature *const *found)
{
    const Condition needed[] = {SCENE, RETINA, NOISE, NOISE_RETINA};
    for (gsize i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (isnan(ec_read_note(found[needed[i]], "temporal_exponent")))
            return;
    }
    g_auto(EffcodeMatrix) exponents = ec_read_curve(found[SCENE], "spacetime_exponents");
    const double misfit = ec_read_note(found[SCENE], "inseparability_db");
    lab_note(lab, "inseparability_db", misfit);
    lab_note(lab, "noise_inseparability_db", ec_read_note(found[NOISE], "inseparability_db"));
    lab_note(lab, "exponent_when_still", exponents.data[0]);
    lab_note(lab, "exponent_when_fastest", exponents.data[exponents.columns - 1]);
    ec_draw_spacetime(lab->cr,
                      lab_add_section(lab, "Space and time", "%.1f dB from separable", misfit),
                      found[SCENE]);
    show_rates(lab, "The film in time", "temporal_exponent", found[SCENE], found[RETINA]);
    show_rates(lab, "Noise in time", "noise_temporal_exponent", found[NOISE], found[NOISE_RETINA]);
}

static void show_image(const Lab *lab, EcBox box, const EffcodeFeature *image)
{
    const EffcodeMatrix pixels = effcode_feature_as_image(image);
    EffcodeMoments moments = {0};
    effcode_moments_feed(&moments, pixels.data, pixels.rows * pixels.columns);
    const double reach = 2.2 * sqrt(moments.central[2]) + 1e-3;
    const EcColourMap map = ec_colour_map_grey(fmax(moments.mean - reach, 0), moments.mean + reach);
    ec_draw_image(lab->cr, ec_box_fit(box, (double)pixels.columns / (double)pixels.rows), pixels,
                  &map);
}

/* The first frame, with only its amplitudes or only its phases. */
static gboolean show_part(const Lab *lab, const EffcodeFeature *original, EffcodeMatch match,
                          GError **error)
{
    g_autoptr(GPtrArray) frames = lab_copy_frames(lab, 1);
    if (!synthesise(lab, frames, match, 2, error))
        return FALSE;
    g_autoptr(EffcodeFeature) image = lab_read_image(frames, 0);
    g_autoptr(EffcodeJoint) joint = effcode_joint_new(1, 1);
    effcode_joint_feed(joint, original->data, image->data, effcode_layout_count(image->layout), 1);
    const double correlation = effcode_joint_get_dependence(joint).correlation;
    const gboolean is_phase = match == EFFCODE_MATCH_PHASE;
    lab_note(lab, is_phase ? "phase_correlation" : "amplitude_correlation", correlation);
    show_image(lab,
               lab_add_section(lab, is_phase ? "Its phases" : "Its amplitudes", "correlation %.2f",
                               correlation),
               image);
    return TRUE;
}

static gboolean run(const Lab *lab, GError **error)
{
    g_autoptr(GPtrArray) owner =
        g_ptr_array_new_with_free_func((GDestroyNotify)effcode_feature_unref);
    for (Condition condition = SCENE; condition < N_CONDITIONS; condition++) {
        EffcodeFeature *statistics = measure(lab, condition, error);
        if (statistics == NULL)
            return FALSE;
        g_ptr_array_add(owner, statistics);
    }
    const EffcodeFeature *const *found = (const EffcodeFeature *const *)owner->pdata;
    show_space(lab, found);
    show_time(lab, found);

    lab_note(lab, "whitened_kurtosis", ec_read_note(found[RAMP], "excess_kurtosis"));
    lab_note(lab, "whitened_kurtosis_without_phase",
             ec_read_note(found[SCRAMBLED_RAMP], "excess_kurtosis"));
    g_autoptr(EffcodeFeature) first = lab_read_image(lab->frames, 0);
    show_image(lab, lab_add_section(lab, "A picture", "as measured"), first);
    return show_part(lab, first, EFFCODE_MATCH_SPECTRUM, error) &&
           show_part(lab, first, EFFCODE_MATCH_PHASE, error);
}

const Experiment spectra_experiment = {
    "spectra",
    "Power spectra, whitening and phase",
    "Natural scenes have about 1/f² power, which is not separable in space and time. The retina "
    "filter flattens it, but not white noise. The structure lies in the phase.",
    EFFCODE_TRANSFER_LOG,
    32,
    run,
};
