/* The design works on the n principal axes that carry sound. A matrix of filters or of spectra is
 * held as [n * n, ...], with element (r, c) in row r * n + c. */
#include "audio/whitener-filters.h"

#include <math.h>
#include <string.h>

#include "audio/taper.h"
#include "linear/algebra.h"
#include "stats/products.h"
#include "transform/fft.h"

/* A band is raised until it is this far, 70 dB, under the strongest axis's mean, and no further.
 * Below that the floats of the cross-spectra hold only their own rounding. */
#define LOADING 1e-7
/* Of the predictor's equations, whose cost is the cube of this. */
#define MAX_UNKNOWNS 512

typedef struct {
    const EcCrossSpectra *spectra;
    EffcodeMatrix64 axes; /* [n, n_channels], orthonormal */
    double loading;
    gsize size;
    EffcodeMatrix bins; /* [n * n, size + 2] */
    EffcodeMatrix taps; /* [n * n, size] */
    gsize n_taps;
    gsize lead;
} Design;

static void store_bin(const Design *design, gsize bin, EffcodeMatrix64 form)
{
    const gsize n = design->axes.rows;
    for (gsize e = 0; e < n * n; e++)
        for (gsize part = 0; part < 2; part++)
            effcode_matrix_row(design->bins, e)[2 * bin + part] =
                (float)EC_AT(form, part * n + e / n, e % n);
}

/* The upper half of the real form, [X, -Y]. */
static EffcodeMatrix64 load_bin(const Design *design, gsize bin)
{
    const gsize n = design->axes.rows;
    const EffcodeMatrix64 upper = effcode_matrix64_new(n, 2 * n);

    for (gsize e = 0; e < n * n; e++) {
        EC_AT(upper, e / n, e % n) = effcode_matrix_row(design->bins, e)[2 * bin];
        EC_AT(upper, e / n, n + e % n) = -effcode_matrix_row(design->bins, e)[2 * bin + 1];
    }
    return upper;
}

static EffcodeMatrix64 loaded_spectrum(const Design *design, gsize bin)
{
    const EffcodeMatrix64 form = ec_cross_spectra_get(design->spectra, bin, design->axes);
    double trace = 0;

    for (gsize i = 0; i < form.rows; i++)
        trace += EC_AT(form, i, i);
    for (gsize i = 0; i < form.rows; i++)
        EC_AT(form, i, i) += design->loading + LOADING * trace;
    return form;
}

/* Destroys the bins. The taps come out `size` times too large, which the last step undoes. */
static void bins_to_taps(const Design *design)
{
    for (gsize e = 0; e < design->bins.rows; e++)
        ec_fft_inverse(ec_fft_get(design->size), effcode_matrix_row(design->bins, e),
                       effcode_matrix_row(design->taps, e));
}

static EffcodeWhitening solve_zca(EffcodeMatrix64 covariance)
{
    return effcode_whitening_solve(&(EffcodeWhiteningParams){.method = EFFCODE_WHITENING_ZCA},
                                   covariance);
}

/* The spectrum is first blurred to the taps' own resolution. Else the window on the taps would
 * spread the gain of a narrow valley onto the peaks beside it. */
static void whiten_bin(gpointer job, gsize bin, G_GNUC_UNUSED guint worker)
{
    const gsize last = ((const Design *)job)->size / 2;
    g_auto(EffcodeMatrix64) spectrum = loaded_spectrum(job, bin);
    g_auto(EffcodeMatrix64) below = loaded_spectrum(job, MAX(bin, 1) - 1);
    g_auto(EffcodeMatrix64) above = loaded_spectrum(job, MIN(bin + 1, last));

    ec_add_scaled(spectrum, 1, below);
    ec_add_scaled(spectrum, 1, above);
    g_auto(EffcodeWhitening) zca = solve_zca(spectrum);
    store_bin(job, bin, zca.filters);
}

/* The responses lie around tap 0, on a circle. They are moved to lie around `lead`, and windowed.
 */
static void design_zero_phase(Design *design, EcWorkers *workers)
{
    const gsize n_taps = design->n_taps, lead = design->lead = n_taps / 2;
    g_auto(EffcodeMatrix) window = ec_taper_new((double)n_taps, n_taps);

    ec_workers_run(workers, whiten_bin, design, design->size / 2 + 1);
    bins_to_taps(design);
    for (gsize e = 0; e < design->taps.rows; e++) {
        float *taps = effcode_matrix_row(design->taps, e);
        memmove(taps + lead, taps, lead * sizeof(float));
        memcpy(taps, taps + design->size - lead, lead * sizeof(float));
        for (gsize t = 0; t < design->size; t++)
            taps[t] *= t < n_taps ? window.data[t] : 0;
    }
}

static void store_spectrum(gpointer job, gsize bin, G_GNUC_UNUSED guint worker)
{
    g_auto(EffcodeMatrix64) spectrum = loaded_spectrum(job, bin);
    store_bin(job, bin, spectrum);
}

/* The covariance of x(t), x(t - 1), ..., x(t - order), stacked. */
static EffcodeMatrix64 covariance_with_past(Design *design, gsize order, EcWorkers *workers)
{
    const gsize n = design->axes.rows;
    const EffcodeMatrix64 stacked = effcode_matrix64_new(n * (order + 1), n * (order + 1));

    ec_workers_run(workers, store_spectrum, design, design->size / 2 + 1);
    bins_to_taps(design); /* now tap k of (r, c) is the mean of x_r(t) x_c(t - k) */
    for (gsize r = 0; r < stacked.rows; r++) {
        for (gsize c = r; c < stacked.columns; c++)
            EC_AT(stacked, r, c) = EC_AT(stacked, c, r) =
                effcode_matrix_row(design->taps, r % n * n + c % n)[c / n - r / n];
        /* Those are floats, and their rounding must not make the matrix indefinite. */
        EC_AT(stacked, r, r) *= 1 + LOADING * sqrt((double)stacked.rows);
    }
    return stacked;
}

/* x(t) less its prediction from the past by least squares. */
static void design_minimum_phase(Design *design, EcWorkers *workers)
{
    const gsize n = design->axes.rows, order = MIN(design->n_taps / 4, MAX_UNKNOWNS / n);
    g_auto(EffcodeMatrix64) stacked = covariance_with_past(design, order, workers);
    const EffcodeMatrix64 with_past = effcode_matrix64_columns(stacked, n, n * order);
    g_auto(EffcodeMatrix64) predictor = ec_divided(effcode_matrix64_rows(with_past, 0, n),
                                                   effcode_matrix64_rows(with_past, n, n * order));

    for (gsize e = 0; e < n * n; e++) {
        float *taps = effcode_matrix_row(design->taps, e);
        taps[0] = e / n == e % n ? 1 : 0;
        for (gsize k = 1; k < design->size; k++)
            taps[k] = k <= order ? (float)-EC_AT(predictor, e / n, (k - 1) * n + e % n) : 0;
    }
    design->n_taps = order + 1;
}

/* Adds the covariance of the taps' output, the mean over all frequencies of the real part of
 * G S G^H, to `own`; and to `beside` the same with the S of the two neighbouring bins. */
static void sum_output(const Design *design, EffcodeMatrix64 own, EffcodeMatrix64 beside)
{
    const gsize last = design->size / 2;

    for (gsize e = 0; e < design->taps.rows; e++)
        ec_fft_forward(ec_fft_get(design->size), effcode_matrix_row(design->taps, e),
                       effcode_matrix_row(design->bins, e));
    for (gsize bin = 0; bin <= last; bin++) {
        g_auto(EffcodeMatrix64) spectrum = ec_cross_spectra_get(design->spectra, bin, design->axes);
        for (gsize at = MAX(bin, 1) - 1; at <= MIN(bin + 1, last); at++) {
            g_auto(EffcodeMatrix64) response = load_bin(design, at);
            g_auto(EffcodeMatrix64) share = ec_congruence(response, spectrum);
            const double count = at == bin && bin > 0 && bin < last ? 2 : 1;
            ec_add_scaled(at == bin ? own : beside, count / (double)design->size, share);
        }
    }
}

/* The matrix that makes the taps' output white.
 *
 * The taper spreads a sixth of each bin's power to either side, into valleys that the taps raise,
 * so the spectra overstate the output by up to a tenth. 4/3 own - 1/3 beside undoes that to first
 * order. It is not trusted where it takes off more than half, as it does on pure tones. */
static EffcodeMatrix64 correct_output(const Design *design)
{
    const gsize n = design->axes.rows;
    g_auto(EffcodeMatrix64) own = effcode_matrix64_new(n, n);
    g_auto(EffcodeMatrix64) beside = effcode_matrix64_new(n, n);

    sum_output(design, own, beside);
    g_auto(EffcodeWhitening) rough = solve_zca(own);
    ec_scale(own, 4.0 / 3);
    ec_add_scaled(own, -1.0 / 3, beside);
    g_auto(EffcodeMatrix64) left_over = ec_congruence(rough.filters, own);
    g_auto(EffcodeWhitening) fine = solve_zca(left_over);
    if (fine.variances[n - 1] < 0.5)
        return effcode_matrix64_duplicate(rough.filters);
    return ec_product(fine.filters, rough.filters);
}

/* left taps axes, tap by tap. */
static EcFilterBank *make_bank(const Design *design, EffcodeMatrix64 left)
{
    const gsize n = design->axes.rows, n_channels = design->axes.columns;
    g_auto(EffcodeMatrix64) right = ec_transposed(design->axes);
    g_auto(EffcodeMatrix) left_floats = effcode_matrix64_to_floats(left);
    g_auto(EffcodeMatrix) right_floats = effcode_matrix64_to_floats(right);
    g_auto(EffcodeMatrix) half = effcode_matrix_new(n * n_channels, design->n_taps);
    EcFilterBank *bank = ec_filter_bank_new(left.rows, n_channels, design->n_taps, design->lead);

    for (gsize r = 0; r < n; r++)
        ec_transform(right_floats, effcode_matrix_rows(design->taps, r * n, n),
                     effcode_matrix_rows(half, r * n_channels, n_channels));
    for (gsize c = 0; c < n_channels; c++)
        ec_transform(left_floats, ec_every_nth_row(half, c, n_channels),
                     ec_every_nth_row(bank->taps, c, n_channels));
    return bank;
}

EcFilterBank *ec_design_whitening_filters(const EcCrossSpectra *spectra,
                                          const EffcodeWhitening *pca, EffcodeMatrix64 rotation,
                                          gsize most_lead, EcWorkers *workers)
{
    const gsize n = pca->rank, size = ec_cross_spectra_get_size(spectra);
    g_auto(EffcodeMatrix64) axes =
        effcode_matrix64_duplicate(effcode_matrix64_rows(pca->filters, 0, n));
    g_auto(EffcodeMatrix) bins = effcode_matrix_new(n * n, size + 2);
    g_auto(EffcodeMatrix) taps = effcode_matrix_new(n * n, size);
    Design design = {.spectra = spectra,
                     .axes = axes,
                     .loading = LOADING * pca->variances[0],
                     .size = size,
                     .bins = bins,
                     .taps = taps,
                     .n_taps = ec_whitening_filter_taps(spectra)};

    ec_normalise_rows(axes);
    if (most_lead >= design.n_taps / 2)
        design_zero_phase(&design, workers);
    else
        design_minimum_phase(&design, workers);

    g_auto(EffcodeMatrix64) correction = correct_output(&design);
    g_auto(EffcodeMatrix64) left = ec_product(rotation, correction);
    return make_bank(&design, left);
}
