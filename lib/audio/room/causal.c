#include "audio/room/causal.h"

#include <math.h>
#include <string.h>

#include <effcode/audio-stream.h>

#include "audio/reference.h"
#include "kernels/bins.h"
#include "kernels/rows.h"
#include "kernels/signal.h"
#include "transform/fft.h"
#include "transform/window.h"

/* Noise that the fit allows for, as shares of the power at each frequency and of its mean. More of
 * it in the preconditioner makes the first steps go where the sound is. */
#define NOISE 1e-5F
#define WHITE_NOISE 1e-6F
#define PRECONDITIONER_NOISE 1e-2F
#define PRECONDITIONER_WHITE_NOISE 1e-3F

/* A microphone 40 dB under the mean is made no louder than that. */
#define LEAST_LEVEL 1e-4

/* Bins to each side over which a covariance is averaged: about 250 Hz, as the field's window is
 * about a second at any rate. */
#define SMOOTHING 246

/* Bounds what is inferred for directions that no output passes. */
#define INFERENCE_LOADING 0.05F

EcSoundField ec_sound_field_new(guint n_mics, gsize size)
{
    return (EcSoundField){size, n_mics,
                          effcode_matrix_new((gsize)n_mics * n_mics, size + 2 * EC_ROW_STEP)};
}

void ec_sound_field_clear(EcSoundField *self)
{
    effcode_matrix_clear(&self->matrices);
}

void ec_sound_field_forget(const EcSoundField *self)
{
    memset(self->matrices.data, 0, self->matrices.rows * self->matrices.stride * sizeof(float));
}

/* Adds x x^H in each bin, or its conjugate. `spectra` has a row for each microphone. */
static void add_outer(const EcSoundField *self, EffcodeMatrix spectra, gboolean conjugate)
{
    for (gsize i = 0; i < self->n_mics; i++) {
        for (gsize j = 0; j < self->n_mics; j++)
            ec_row_kernels()->add_cross(effcode_matrix_row(self->matrices, i * self->n_mics + j),
                                        effcode_matrix_row(spectra, conjugate ? j : i),
                                        effcode_matrix_row(spectra, conjugate ? i : j),
                                        spectra.columns / 2);
    }
}

void ec_sound_field_add(const EcSoundField *self, EffcodeMatrix samples, float gain)
{
    const gsize size = self->size;
    g_auto(EffcodeMatrix) window = ec_sine_window_new(size, 1, gain / sqrt((double)size));
    g_auto(EffcodeMatrix) frame = effcode_matrix_new(1, size);
    g_auto(EffcodeMatrix) spectra = effcode_matrix_new(self->n_mics, self->matrices.columns);

    for (gsize t = 0; t * size / 2 < samples.columns; t++) {
        for (guint mic = 0; mic < self->n_mics; mic++) {
            ec_take_frame(frame.data, effcode_matrix_rows(samples, mic, 1), t, window);
            ec_fft_forward(ec_fft_get(size), frame.data, effcode_matrix_row(spectra, mic));
        }
        add_outer(self, spectra, FALSE);
    }
}

void ec_sound_field_infer(const EcSoundField *self, const EcFilterBank *filters)
{
    g_auto(EffcodeMatrix) taps = effcode_matrix_new(1, self->size);
    g_auto(EffcodeMatrix) responses = effcode_matrix_new(self->n_mics, self->matrices.columns);

    ec_sound_field_forget(self);
    for (gsize output = 0; output < filters->n_outputs; output++) {
        for (guint mic = 0; mic < self->n_mics; mic++) {
            ec_filter_bank_wrap(filters, output * self->n_mics + mic, taps.data, self->size);
            ec_fft_forward(ec_fft_get(self->size), taps.data, effcode_matrix_row(responses, mic));
        }
        add_outer(self, responses, TRUE);
    }
    ec_bin_kernels()->invert(self->matrices, self->matrices, self->n_mics, INFERENCE_LOADING,
                             INFERENCE_LOADING);
}

/* Conjugate gradients */

typedef struct {
    const EcFilterBank *causal;
    const EcCausalFit *how;
    gsize size;
    EffcodeMatrix elsewhere;
    EffcodeMatrix covariance; /* of that and what was heard together */
    EffcodeMatrix preconditioner;
    float levels[EFFCODE_MAX_CHANNELS]; /* the microphones' powers, averaging 1 */
} Fit;

/* `to` and `from` are the taps of one output, [n_mics, size], wrapped round. Multiplies their
 * responses by `matrices`, and keeps the taps that the causal filters have. */
static void apply(const Fit *fit, EffcodeMatrix matrices, EffcodeMatrix to, EffcodeMatrix from,
                  EffcodeMatrix scratch)
{
    const EcFft *fft = ec_fft_get(fit->size);
    const gsize n_mics = from.rows;
    const gsize n_behind = fit->causal->taps.columns - fit->causal->lead;
    float *product = effcode_matrix_row(scratch, n_mics);
    EcSpectrumTerm terms[EFFCODE_MAX_CHANNELS];

    for (gsize mic = 0; mic < n_mics; mic++)
        ec_fft_forward(fft, effcode_matrix_row(from, mic), effcode_matrix_row(scratch, mic));
    for (gsize mic = 0; mic < n_mics; mic++) {
        for (gsize other = 0; other < n_mics; other++)
            terms[other] = (EcSpectrumTerm){effcode_matrix_row(scratch, other),
                                            effcode_matrix_row(matrices, other * n_mics + mic)};
        ec_signal_kernels()->multiply_spectra(product, terms, n_mics, scratch.columns);
        ec_fft_inverse(fft, product, effcode_matrix_row(to, mic));
        memset(effcode_matrix_row(to, mic) + n_behind, 0,
               (fit->size - fit->causal->taps.columns) * sizeof(float));
    }
}

static void fit_output(gpointer job, gsize output, G_GNUC_UNUSED guint worker)
{
    const Fit *fit = job;
    const EcRowKernels *kernels = ec_row_kernels();
    const gsize n_mics = fit->causal->n_inputs;
    const gsize n = n_mics * fit->size; /* the rows of each of these lie end to end */
    g_auto(EffcodeMatrix) taps = effcode_matrix_new(n_mics, fit->size);
    g_auto(EffcodeMatrix) residual = effcode_matrix_new(n_mics, fit->size);
    g_auto(EffcodeMatrix) direction = effcode_matrix_new(n_mics, fit->size);
    g_auto(EffcodeMatrix) product = effcode_matrix_new(n_mics, fit->size);
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(n_mics + 1, fit->covariance.columns);

    for (gsize mic = 0; mic < n_mics; mic++) {
        const gsize row = output * n_mics + mic;
        ec_filter_bank_wrap(fit->causal, row, effcode_matrix_row(taps, mic), fit->size);
        ec_filter_bank_wrap(fit->how->ideal, row, effcode_matrix_row(residual, mic), fit->size);
    }
    /* With H ideal, G the taps and S the equal share: (H - G) covariance - (H - S) elsewhere. */
    effcode_matrix_copy(product, residual);
    *effcode_matrix_row(product, fit->how->mics[output]) -=
        ec_get_equal_share(fit->how->mics, fit->causal->n_outputs, output);
    kernels->add_scaled(residual.data, taps.data, -1, n);
    apply(fit, fit->covariance, residual, residual, scratch);
    apply(fit, fit->elsewhere, product, product, scratch);
    kernels->add_scaled(residual.data, product.data, -1, n);

    float last_slope = INFINITY;
    for (guint i = 0; i < fit->how->n_steps; i++) {
        apply(fit, fit->preconditioner, product, residual, scratch);
        const float slope = kernels->dot(residual.data, product.data, n);
        const EcMixTerm terms[] = {{product.data, 1}, {direction.data, slope / last_slope}};
        ec_signal_kernels()->mix(direction.data, terms, 2, n);
        apply(fit, fit->covariance, product, direction, scratch);
        const float step = slope / kernels->dot(direction.data, product.data, n);
        if (!(step > 0 && isfinite(step)))
            break;
        kernels->add_scaled(taps.data, direction.data, step, n);
        kernels->add_scaled(residual.data, product.data, -step, n);
        last_slope = slope;
    }
    for (gsize mic = 0; mic < n_mics; mic++)
        ec_filter_bank_unwrap(fit->causal, output * n_mics + mic, effcode_matrix_row(taps, mic),
                              fit->size);
}

/* A talker's covariance, averaged over frequency, is that of the room's diffuse sound. So `to` gets
 * `gain` times the moving mean of `from`, both [n_bins][re, im]. */
static void smooth(float *to, const float *from, gsize n_bins, float gain)
{
    const gsize reach = CLAMP(n_bins / 8, 1, SMOOTHING);
    double sums[2] = {0};
    for (gsize end = 0; end < n_bins + reach; end++) {
        for (gsize part = 0; part < 2; part++) {
            sums[part] += (end < n_bins ? from[2 * end + part] : 0) -
                          (end > 2 * reach ? (double)from[2 * (end - 2 * reach - 1) + part] : 0);
            if (end >= reach)
                to[2 * (end - reach) + part] = (float)sums[part] * (gain / (float)(2 * reach + 1));
        }
    }
}

/* Noise is reckoned against each microphone's own level, so that their gains do not matter. */
static void measure_levels(Fit *fit)
{
    const EffcodeMatrix heard = fit->how->field->matrices;
    const gsize n = fit->how->field->n_mics;
    double powers[EFFCODE_MAX_CHANNELS];
    double mean = 0;
    for (gsize mic = 0; mic < n; mic++) {
        powers[mic] = ec_signal_kernels()
                          ->measure(effcode_matrix_row(heard, mic * (n + 1)), heard.columns)
                          .mean;
        mean += powers[mic] / (double)n;
    }
    for (gsize mic = 0; mic < n; mic++)
        fit->levels[mic] = mean > 0 ? (float)fmax(powers[mic] / mean, LEAST_LEVEL) : 1;
}

/* Divides element (i, j) of each matrix by the root of levels i and j. `to` may be `from`. */
static void divide_by_levels(const Fit *fit, EffcodeMatrix to, EffcodeMatrix from)
{
    const gsize n = fit->how->field->n_mics;
    for (gsize row = 0; row < from.rows; row++) {
        const EcMixTerm term = {effcode_matrix_row(from, row),
                                1 / sqrtf(fit->levels[row / n] * fit->levels[row % n])};
        ec_signal_kernels()->mix(effcode_matrix_row(to, row), &term, 1, from.columns);
    }
}

/* Their mean power comes to 1 / size, which undoes the transforms' gain. */
static void prepare_covariances(const Fit *fit)
{
    const EffcodeMatrix heard = fit->how->field->matrices;
    const gsize n = fit->how->field->n_mics;
    g_auto(EffcodeMatrix) power = effcode_matrix_new(1, heard.columns);
    for (gsize mic = 0; mic < n; mic++)
        ec_row_kernels()->add_scaled(power.data, effcode_matrix_row(heard, mic * (n + 1)),
                                     1 / ((float)n * fit->levels[mic]), heard.columns);
    const double mean = 2 * ec_signal_kernels()->measure(power.data, heard.columns).mean;
    const float gain = mean > 0 ? (float)(1 / (mean * (double)fit->size)) : 0;

    for (gsize row = 0; row < heard.rows; row++) {
        float *elsewhere = effcode_matrix_row(fit->elsewhere, row);
        smooth(elsewhere, effcode_matrix_row(heard, row), heard.columns / 2,
               gain * fit->how->caution);
        for (gsize at = 0; row % (n + 1) == 0 && at < heard.columns; at += 2)
            elsewhere[at] += fit->levels[row / (n + 1)] *
                             (NOISE * gain * power.data[at] + WHITE_NOISE / (float)fit->size);
        const EcMixTerm terms[] = {{elsewhere, 1}, {effcode_matrix_row(heard, row), gain}};
        ec_signal_kernels()->mix(effcode_matrix_row(fit->covariance, row), terms, 2, heard.columns);
    }
}

void ec_fit_causal(const EcFilterBank *causal, const EcCausalFit *how, EcWorkers *workers)
{
    const EffcodeMatrix shape = how->field->matrices;
    g_auto(EffcodeMatrix) elsewhere = effcode_matrix_new(shape.rows, shape.columns);
    g_auto(EffcodeMatrix) covariance = effcode_matrix_new(shape.rows, shape.columns);
    g_auto(EffcodeMatrix) preconditioner = effcode_matrix_new(shape.rows, shape.columns);
    Fit fit = {causal, how, how->field->size, elsewhere, covariance, preconditioner, {0}};

    measure_levels(&fit);
    prepare_covariances(&fit);
    divide_by_levels(&fit, preconditioner, covariance);
    ec_bin_kernels()->invert(preconditioner, preconditioner, how->field->n_mics,
                             PRECONDITIONER_NOISE, PRECONDITIONER_WHITE_NOISE / (float)fit.size);
    divide_by_levels(&fit, preconditioner, preconditioner);
    ec_workers_run(workers, fit_output, &fit, causal->n_outputs);
}
